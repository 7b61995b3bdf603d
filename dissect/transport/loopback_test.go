package transport_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/xtaci/kcp-go/v5"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// chatter returns messages that repeat one another in part, a few of them long.
func chatter(count int) (messages [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		message := fmt.Appendf(nil, `{"tick":%d,"units":[`, i)
		for range []int{0, 3, 40, 200, 1, 0, 2, 9000}[i%8] {
			message = fmt.Appendf(message, "%d,", random.IntN(50))
		}
		messages = append(messages, append(message, "0]}"...))
	}
	return messages
}

// sentBy returns the data of the messages of one side of a made-up capture.
func sentBy(found prototest.Findings, isClient bool) (data [][]byte) {
	for _, m := range found.Messages {
		if (m.Src() == prototest.Client) == isClient {
			data = append(data, m.Data)
		}
	}
	return data
}

func expectMessages(t *testing.T, got, want [][]byte) {
	t.Helper()
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %d messages, want %d others", len(got), len(want))
	}
}

// tappedConn records a client's connection as a capture at the client would.
type tappedConn struct {
	net.Conn
	mutex  sync.Mutex
	record *prototest.Connection
}

func (c *tappedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.record.Send(1, data[:n])
	return n, err
}

func (c *tappedConn) Write(data []byte) (int, error) {
	c.mutex.Lock()
	c.record.Send(0, data)
	c.mutex.Unlock()
	return c.Conn.Write(data)
}

func (c *tappedConn) capture() prototest.Capture {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.record.Keep(func(int) bool { return true })
}

// echo has a server on loopback echo the messages over a real WebSocket.
func echo(t *testing.T, messages [][]byte, mode websocket.CompressionMode, secure *tls.Config) prototest.Capture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: mode, CompressionThreshold: 24}))
		defer func() { _ = c.CloseNow() }()
		c.SetReadLimit(-1)
		for kind, data, err := c.Read(ctx); err == nil; kind, data, err = c.Read(ctx) {
			_ = c.Write(ctx, kind, data) // the client reports a failure
		}
	}))
	defer server.Close()
	tap := &tappedConn{record: prototest.Connect()}
	client := &http.Transport{TLSClientConfig: secure, DialContext: func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		tap.Conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return tap, err
	}}
	if secure != nil {
		server.StartTLS()
		secure.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	} else {
		server.Start()
	}
	c, _, err := websocket.Dial(ctx, server.URL+"/match?token=hush", &websocket.DialOptions{HTTPClient: &http.Client{Transport: client}, CompressionMode: mode, CompressionThreshold: 24})
	if err != nil {
		t.Fatal(err)
	}
	c.SetReadLimit(-1)
	for _, message := range messages {
		w := must(c.Writer(ctx, websocket.MessageText))
		for piece := range slices.Chunk(message, 5000) { // each is a frame
			must(w.Write(piece))
		}
		must(0, w.Close())
		if _, _, err := c.Read(ctx); err != nil {
			t.Fatal(err)
		}
	}
	must(0, c.Close(websocket.StatusNormalClosure, ""))
	return tap.capture()
}

// logWriter adds what crypto/tls logs to a key log.
type logWriter struct{ keylog.Log }

func (w *logWriter) Write(line []byte) (int, error) {
	w.Add(line)
	return len(line), nil
}

func TestARealWebSocket(t *testing.T) {
	messages := chatter(24)
	for name, mode := range map[string]websocket.CompressionMode{
		"plain": websocket.CompressionDisabled, "with history": websocket.CompressionContextTakeover, "without": websocket.CompressionNoContextTakeover,
	} {
		t.Run(name, func(t *testing.T) {
			found := prototest.Run(t, analyze.Options{}, echo(t, messages, mode, nil))
			expectMessages(t, sentBy(found, true), messages)
			expectMessages(t, sentBy(found, false), messages)
			want := "WebSocket to /match, closed by 192.0.2.1:40000 with code 1000"
			if mode != websocket.CompressionDisabled {
				want = "WebSocket to /match, permessage-deflate, closed by 192.0.2.1:40000 with code 1000"
			}
			if facts := found.Summaries[0].Flows[0].Facts; facts[0] != want || len(found.Alerts) > 0 {
				t.Errorf("got %q and %v", facts, found.Codes())
			}
		})
	}
}

func TestAGapInTheDeflateHistoryIsADoubt(t *testing.T) {
	whole := echo(t, chatter(40), websocket.CompressionContextTakeover, nil)
	late := whole.Keep(func(i int) bool { return i > 8 })
	reported := prototest.Run(t, analyze.Options{}, late)
	if reported.Codes()["websocket.unread"] != 1 || !bytes.Contains([]byte(reported.Alerts[0].Text), []byte("deflate history")) {
		t.Errorf("got %v", reported.Alerts)
	}
	for _, m := range reported.Messages {
		if !slices.ContainsFunc(chatter(40), func(sent []byte) bool { return bytes.Equal(sent, m.Data) }) {
			t.Errorf("nobody sent %q", m.Data)
		}
	}
}

func TestARealWebSocketInsideTLS(t *testing.T) {
	messages := chatter(16)
	for name, config := range map[string]*tls.Config{
		"TLS 1.3":                    {MinVersion: tls.VersionTLS13},
		"TLS 1.2, AES-128-GCM":       {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256}},
		"TLS 1.2, AES-256-GCM":       {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384}},
		"TLS 1.2, ChaCha20-Poly1305": {MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256}},
	} {
		t.Run(name, func(t *testing.T) {
			keys := new(logWriter)
			config.KeyLogWriter = keys
			c := echo(t, messages, websocket.CompressionContextTakeover, config)
			found := prototest.Run(t, analyze.Options{Keys: &keys.Log}, c)
			expectMessages(t, sentBy(found, true), messages)
			expectMessages(t, sentBy(found, false), messages)
			if f := found.Summaries[0].Flows[0]; f.Over != dissect.TLS || f.Facts[0][:len(name)] != name || len(found.Alerts) > 0 {
				t.Errorf("got %q and %v", f.Facts, found.Codes())
			}

			found = prototest.Run(t, analyze.Options{}, c)
			if s := found.Summaries[0]; s.RecognisedFlows > 0 || s.Busiest[0].Protocol != "tls" || found.Codes()["tls.no-keys"] != 1 {
				t.Errorf("with no keys: got %v and %v", s.Busiest, found.Codes())
			}
		})
	}
}

func TestACipherThatIsNoAEADIsNamed(t *testing.T) {
	keys := new(logWriter)
	config := &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA}, KeyLogWriter: keys}
	found := prototest.Run(t, analyze.Options{Keys: &keys.Log}, echo(t, chatter(3), websocket.CompressionDisabled, config))
	if len(found.Alerts) != 1 || !bytes.Contains([]byte(found.Alerts[0].Text), []byte("another cipher")) {
		t.Errorf("got %v", found.Alerts)
	}
}

// lossySocket drops some datagrams on their way out, and records the rest as a
// capture at the server would.
type lossySocket struct {
	net.PacketConn
	isClient bool
	wire     *lossyWire
}

type lossyWire struct {
	sync.Mutex
	prototest.Capture
	random *rand.Rand
	start  time.Time
}

func (s lossySocket) WriteTo(data []byte, to net.Addr) (int, error) {
	s.wire.Lock()
	defer s.wire.Unlock()
	isLost := s.wire.random.IntN(12) == 0
	if !s.isClient {
		s.wire.UDP(time.Since(s.wire.start), prototest.Server, prototest.Client, data)
	} else if !isLost {
		s.wire.UDP(time.Since(s.wire.start), prototest.Client, prototest.Server, data)
	}
	if isLost {
		return len(data), nil
	}
	return s.PacketConn.WriteTo(data, to)
}

func lossyPair(t *testing.T) (client, server lossySocket, captured func() prototest.Capture) {
	wire := &lossyWire{random: rand.New(rand.NewPCG(3, 4)), start: time.Now()}
	client = lossySocket{must(net.ListenPacket("udp", "127.0.0.1:0")), true, wire}
	server = lossySocket{must(net.ListenPacket("udp", "127.0.0.1:0")), false, wire}
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server, func() prototest.Capture {
		wire.Lock()
		defer wire.Unlock()
		return wire.Keep(func(int) bool { return true })
	}
}

func TestARealKCPInStreamMode(t *testing.T) {
	client, server, captured := lossyPair(t)
	sender, receiver := must(kcp.NewConn3(7, server.LocalAddr(), nil, 0, 0, client)), must(kcp.NewConn3(7, client.LocalAddr(), nil, 0, 0, server))
	for _, s := range []*kcp.UDPSession{sender, receiver} {
		s.SetNoDelay(1, 10, 2, 1)
		s.SetStreamMode(true) //nolint:staticcheck // games still use it
		must(0, s.SetDeadline(time.Now().Add(time.Minute)))
		t.Cleanup(func() { s.Close() })
	}
	messages := chatter(24)
	go func() {
		for _, message := range messages {
			_, _ = sender.Write(message) // the reader reports a failure
		}
	}()
	stream := make([]byte, len(slices.Concat(messages...)))
	must(io.ReadFull(receiver, stream))
	found := prototest.Run(t, analyze.Options{}, captured())
	if got := slices.Concat(sentBy(found, true)...); !bytes.Equal(got, stream) {
		t.Errorf("got %d bytes, want %d others", len(got), len(stream))
	}
}

func TestARealKCPInMessageMode(t *testing.T) {
	client, server, captured := lossyPair(t)
	sockets := [2]lossySocket{client, server}
	var peers [2]*kcp.KCP
	for i, socket := range sockets {
		peers[i] = kcp.NewKCP(7, func(data []byte, size int) { must(socket.WriteTo(data[:size], sockets[1-i].LocalAddr())) })
		peers[i].NoDelay(1, 10, 2, 1)
		peers[i].WndSize(128, 128)
	}
	messages := chatter(24)
	for _, message := range messages {
		peers[0].Send(message)
	}
	var delivered [][]byte
	buffer := make([]byte, 1<<16)
	for end := time.Now().Add(time.Minute); len(delivered) < len(messages) && time.Now().Before(end); {
		for i, socket := range sockets {
			peers[i].Update()
			must(0, socket.SetReadDeadline(time.Now().Add(time.Millisecond)))
			if n, _, err := socket.ReadFrom(buffer); err == nil {
				peers[i].Input(buffer[:n], true, false)
			}
		}
		for n := peers[1].Recv(buffer); n >= 0; n = peers[1].Recv(buffer) {
			delivered = append(delivered, bytes.Clone(buffer[:n]))
		}
	}
	expectMessages(t, delivered, messages)
	found := prototest.Run(t, analyze.Options{}, captured())
	expectMessages(t, sentBy(found, true), delivered)
	if series := found.Summaries[0].Flows[0].Series; len(series) != 2 {
		t.Errorf("want round trips and waits, got %v", series)
	}
}
