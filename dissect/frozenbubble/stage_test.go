package frozenbubble_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// said is a game message that a player sends.
type said struct {
	at     time.Duration
	player int
	body   string
}

// recorded returns what the two players of a real match sent, the leader as player 0.
func recorded(t testing.TB, leadersCapture string) (script []said) {
	t.Helper()
	var leader byte
	var start capture.Time
	for _, m := range prototest.Run(t, analyze.Options{}, prototest.Sample(t, "frozen-bubble/"+leadersCapture)).Messages {
		if !m.HasTick && m.Kind != "keep-alive" {
			continue
		}
		if leader == 0 {
			leader, start = m.Data[0], m.Time
		}
		s := said{at: m.Time.Sub(start), body: string(m.Data[1 : len(m.Data)-1])}
		if m.Data[0] != leader {
			s.player = 1
		}
		script = append(script, s)
		if s.body == "p" { // the other player's never reach the leader
			script = append(script, said{s.at, 1, "p"})
		}
	}
	return script
}

// withThird adds a player 2 who plays exactly as player 1 does.
func withThird(script []said) (three []said) {
	for _, s := range script {
		if three = append(three, s); s.player == 1 {
			three = append(three, said{s.at, 2, s.body})
		}
	}
	return three
}

// nth returns the tick of a player's nth message with this code.
func nth(script []said, player int, code byte, n int) (tick int64) {
	for _, s := range script {
		if s.player != player || s.body == "p" {
			continue
		}
		if tick++; s.body[0] == code {
			if n--; n == 0 {
				return tick
			}
		}
	}
	panic("the script has no such message")
}

// tampering changes one message on its way from the server to one player.
type tampering struct {
	from, to int
	tick     int64
	change   func(body string) string // to "" to remove it
}

func remove(string) string { return "" }

// stage plays a script through a server, and captures it at every host.
type stage struct {
	script    []said
	ids       string // one byte a player
	version   string
	options   string
	port      uint16
	firstPort uint16 // of the clients, above 40000
	webSocket bool
	tamper    tampering
	chop      *rand.Rand // if set, cuts lines into segments at random
}

var nicks = []string{"ada", "bo", "cyd"}

const lag = 2 * time.Millisecond

// play returns each player's capture, and then the server's.
func (s stage) play() []prototest.Capture {
	s.ids = cmp.Or(s.ids, "\x05\x06")
	tag := "FB/" + cmp.Or(s.version, "1.2") + " "
	captures := make([]prototest.Capture, len(s.ids)+1)
	captures[len(s.ids)].Name = "server.pcap"
	var roster []string
	for i := range len(s.ids) {
		roster = append(roster, s.ids[i:i+1]+nicks[i])
	}
	var links []*tcpLink
	for i := range len(s.ids) {
		captures[i].Name = nicks[i] + ".pcap"
		l := connect(&captures[i], &captures[len(s.ids)], i, s.firstPort, cmp.Or(s.port, 1511))
		l.chop = s.chop
		if s.webSocket {
			l.upgrade()
		}
		enter := "JOIN ada " + nicks[i]
		if i == 0 {
			enter = "CREATE ada"
		}
		l.send(100*time.Millisecond, down, tag+"PUSH: SERVER_READY stage zz\n")
		l.send(200*time.Millisecond, up, tag+enter+"\n")
		l.send(300*time.Millisecond, down, tag+strings.Fields(enter)[0]+": OK\n"+
			tag+"PUSH: OPTIONS: "+cmp.Or(s.options, "CHAINREACTION:0")+",PROTOCOLLEVEL:2\n"+
			tag+"PUSH: GAME_CAN_START: "+strings.Join(roster, ",")+"\n")
		l.send(400*time.Millisecond, up, tag+"OK_GAME_START \n")
		l.send(500*time.Millisecond, down, tag+"OK_GAME_START: OK\n")
		links = append(links, l)
	}
	s.relay(links)
	for _, c := range captures {
		slices.SortStableFunc(c.Packets, func(a, b capture.Packet) int { return cmp.Compare(a.Time, b.Time) })
	}
	return captures
}

func (s stage) relay(links []*tcpLink) {
	ticks := make([]int64, len(links))
	for _, m := range s.script {
		at, id := time.Second+m.at, s.ids[m.player:m.player+1]
		links[m.player].send(at, up, id+m.body+"\n")
		if m.body == "p" {
			continue
		}
		ticks[m.player]++
		for to, l := range links {
			body := m.body
			if t := s.tamper; t.from == m.player && t.to == to && t.tick == ticks[m.player] {
				body = t.change(body)
			}
			if body != "" && (to != m.player || body == "!") {
				l.send(at+lag, down, id+body+"\n")
			}
		}
	}
}

// The directions of a tcpLink.
const (
	up = iota
	down
)

// tcpLink is a connection that both of its ends capture.
type tcpLink struct {
	ends      [2]netip.AddrPort
	captures  [2]*prototest.Capture
	sequence  [2]uint32
	webSocket bool
	chop      *rand.Rand
}

func connect(client, server *prototest.Capture, number int, clientPort, port uint16) *tcpLink {
	l := &tcpLink{
		ends: [2]netip.AddrPort{
			netip.MustParseAddrPort(fmt.Sprintf("192.0.2.%d:%d", 10+number, 40000+int(clientPort)+number)),
			netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port),
		},
		captures: [2]*prototest.Capture{client, server},
	}
	const syn, synAck = 0x02, 0x12
	l.segment(0, up, syn, nil)
	l.segment(lag, down, synAck, nil)
	l.sequence = [2]uint32{1, 1}
	return l
}

func (l *tcpLink) upgrade() {
	l.send(10*time.Millisecond, up, "GET / HTTP/1.1\r\nHost: stage\r\nUpgrade: WebSocket\r\n\r\n")
	l.send(20*time.Millisecond, down, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n")
	l.webSocket = true
}

func (l *tcpLink) send(at time.Duration, from int, text string) {
	const ack = 0x10
	data := []byte(text)
	if l.webSocket {
		data = webSocketFrame(data, from == up)
	}
	for len(data) > 0 {
		size := len(data)
		if l.chop != nil {
			size = 1 + l.chop.IntN(size)
		}
		l.segment(at, from, ack, data[:size])
		data = data[size:]
	}
}

func webSocketFrame(payload []byte, masked bool) []byte {
	frame := []byte{0x82, byte(len(payload))}
	if len(payload) > 125 {
		frame = binary.BigEndian.AppendUint16([]byte{0x82, 126}, uint16(len(payload)))
	}
	if masked {
		key := []byte{0x37, 0xfa, 0x21, 0x3d}
		frame[1] |= 0x80
		frame = append(frame, key...)
		for i := range payload {
			payload[i] ^= key[i%4]
		}
	}
	return append(frame, payload...)
}

func (l *tcpLink) segment(at time.Duration, from int, flags byte, payload []byte) {
	const rawIP = 101
	src, dst := l.ends[from], l.ends[1-from]
	data := binary.BigEndian.AppendUint16([]byte{0x45, 0}, uint16(40+len(payload)))
	data = append(data, 0, 0, 0, 0, 64, byte(capture.TCP), 0, 0)
	data = slices.Concat(data, src.Addr().AsSlice(), dst.Addr().AsSlice())
	data = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(data, src.Port()), dst.Port())
	data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(data, l.sequence[from]), l.sequence[1-from])
	data = append(append(data, 0x50, flags, 0xff, 0xff, 0, 0, 0, 0), payload...)
	l.sequence[from] += uint32(len(payload))
	for end, delay := range map[int]time.Duration{from: 0, 1 - from: lag} {
		c := l.captures[end]
		c.Packets = append(c.Packets, capture.Packet{Time: prototest.Epoch.Add(at + delay), Link: rawIP, Length: len(data), Data: data})
	}
}

// conversation returns a client's capture of lines. Those that start with ">"
// are its own, and the rest are the server's.
func conversation(lines ...string) prototest.Capture {
	client := prototest.Capture{Name: "client.pcap"}
	l := connect(&client, new(prototest.Capture), 0, 0, 4242)
	for i, line := range lines {
		text, isOwn := strings.CutPrefix(line, ">")
		from := down
		if isOwn {
			from = up
		}
		l.send(time.Duration(i+1)*10*time.Millisecond, from, text+"\n")
	}
	return client
}
