package redact

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// The secrets are made of ~, which nothing else here is.
const (
	login    = `{"type":"login","token":"~~~~~~~~~~~~"}`
	request  = "GET /play?t=~~~~ HTTP/1.1\r\nUpgrade: websocket\r\nCookie: id=~~~~\r\nAuthorization: ~~~~\r\n\r\n"
	response = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nSet-Cookie: id=~~~~\r\n\r\n"
)

func move(n int) string { return fmt.Sprintf(`{"type":"move","token":%d}`, n) }

// framed returns a WebSocket's text frame, whose mask changes nothing.
func framed(text string) string {
	return "\x81" + string([]byte{0x80 | byte(len(text)), 0, 0, 0, 0}) + text
}

func game(t *testing.T, layout string) analyze.Options {
	t.Helper()
	p, err := describe.Parse("game.yaml", []byte("protocol: game\n"+layout))
	if err != nil {
		t.Fatal(err)
	}
	return analyze.Options{Protocols: []dissect.Protocol{p}, DecodeAs: []string{"tcp:7000=game"}}
}

// passOn returns a capture as it is after redaction, with all its payloads, and what was removed.
func passOn(t *testing.T, options analyze.Options, c prototest.Capture) (kept prototest.Capture, payloads, removed string) {
	t.Helper()
	analysis, err := analyze.New(options)
	if err != nil {
		t.Fatal(err)
	}
	r, found := New(analysis.Protocols()), prototest.Run(t, options, c)
	kept.Packets = slices.Clone(c.Packets)
	for i := range kept.Packets {
		kept.Packets[i].Frame = i + 1
		r.Packet(&kept.Packets[i])
	}
	for i := range found.Messages {
		r.Message(&found.Messages[i])
	}
	for _, a := range found.Alerts {
		r.Alert(a)
	}
	for _, flow := range found.Summaries[0].Flows {
		r.Flow(&flow.Flow)
	}
	for i := range kept.Packets {
		r.Redact(&kept.Packets[i])
		payloads += string(kept.Packets[i].Transported().Data)
	}
	return kept, payloads, r.Removed()
}

func TestNoPieceOfASecretIsKeptWhateverTCPDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	lines, webSocket := game(t, "transport: tcp\nencoding: json"), game(t, "transport: websocket\nencoding: json")
	for round := range 300 {
		options, stream, c := lines, "", prototest.Connect()
		for _, text := range []string{move(1), move(2), login, move(3), move(4)} {
			stream += []string{text, framed(text)}[round%2]
		}
		if round%2 == 1 {
			options, stream = webSocket, request+stream
		}
		for stream = stream[:len(stream)-random.IntN(80)]; stream != ""; {
			n := min(1+random.IntN(50), len(stream))
			c.Send(0, []byte(stream[:n]))
			stream = stream[n:]
		}
		for range random.IntN(3) {
			i, j := 2+random.IntN(len(c.Packets)-2), 2+random.IntN(len(c.Packets)-2)
			switch a, b := &c.Packets[i], &c.Packets[j]; random.IntN(3) {
			case 0: // overtaken
				a.Data, a.Length, b.Data, b.Length = b.Data, b.Length, a.Data, a.Length
			case 1: // one is lost, and another comes twice
				a.Data, a.Length = b.Data, b.Length
			default: // sent again
				c.Packets = append(c.Packets, *a)
			}
		}
		isKnown := len(prototest.Run(t, options, c.Capture).Summaries[0].Flows) > 0
		if _, payloads, _ := passOn(t, options, c.Capture); isKnown && strings.Contains(payloads, "~") {
			t.Fatalf("round %d keeps %q", round, payloads)
		}
	}
}

func TestASecretWhoseNameWasLostIsNeitherShownNorKept(t *testing.T) {
	options, c := game(t, "transport: tcp\nencoding: json"), prototest.Connect()
	for _, text := range []string{move(1), `{"type":"login","token":`, `"~~~~~~~~~~~~"`, "}", move(2)} {
		c.Send(0, []byte(text))
	}
	c.Packets = slices.Delete(c.Packets, 3, 4)
	for _, m := range prototest.Run(t, options, c.Capture).Messages {
		if strings.Contains(string(m.Data), "~") {
			t.Errorf("frame %d shows %s", m.Frame, m.Data)
		}
	}
	if _, payloads, _ := passOn(t, options, c.Capture); payloads != move(1)+move(2) {
		t.Errorf("the file keeps %q", payloads)
	}
}

func TestAStreamOfBareValuesIsFoundAgainAfterAGap(t *testing.T) {
	c := prototest.Connect()
	for _, text := range []string{`"one"`, `"lost"`, `"doubted"`, `"four"`, `"five"`} {
		c.Send(0, []byte(text))
	}
	c.Packets = slices.Delete(c.Packets, 3, 4)
	var got string
	for _, m := range prototest.Run(t, game(t, "transport: tcp\nencoding: json"), c.Capture).Messages {
		got += string(m.Data)
	}
	if got != `"one""four""five"` {
		t.Errorf("got %s", got)
	}
}

func TestAWebSocketLosesOnlyItsSecrets(t *testing.T) {
	options, c := game(t, "transport: websocket\nencoding: json"), prototest.Connect()
	c.Send(0, []byte(request[:40]))
	c.Send(0, []byte(request[40:]))
	c.Send(1, []byte(response))
	c.Send(0, []byte(framed(move(0))))
	c.Send(0, []byte(framed(login)))
	c.Send(0, []byte(framed(`{"password":"~"}`)))
	for n := 1; n < 20; n++ {
		text := framed(move(n))
		if n == 10 {
			c.Send(0, []byte(text[:9]))
			text = text[9:]
		}
		c.Send(0, []byte(text))
	}
	kept, payloads, removed := passOn(t, options, c.Capture)
	const want = "made-up values for the secrets in 1 packet, and only the headers of 1 packet that may hold passwords or other secrets, and stars for a WebSocket's URL and for headers such as Cookie"
	if got := prototest.Run(t, options, kept).Messages; len(got) != 21 || strings.Contains(payloads, "~") || removed != want {
		t.Errorf("%d of 21 messages are left, with %s: %q", len(got), removed, payloads)
	}
}

func TestAStreamThatBeginsAsTLSDoesIsSearchedToo(t *testing.T) {
	options, c := game(t, "transport: tcp\nfields: {size: u8, kind: u8, password: {type: text, size: size}}"), prototest.Connect()
	c.Send(0, []byte("\x16\x03"+strings.Repeat("~", 0x16)))
	if _, payloads, _ := passOn(t, options, c.Capture); strings.Contains(payloads, "~") {
		t.Errorf("%q is kept", payloads)
	}
}

func TestACompressedSecretThatIsSentAgainWithTheNextMessageIsCut(t *testing.T) {
	stored := func(text string) string { // deflate's block without compression, and the start of an empty one
		return "\xc1" + framed("\x00" + string([]byte{byte(len(text)), 0, ^byte(len(text)), 0xff}) + text + "\x00")[1:]
	}
	const deflate = "Sec-WebSocket-Extensions: permessage-deflate\r\nUpgrade"
	play := func(segment string) *prototest.Connection {
		c := prototest.Connect()
		c.Send(0, []byte(strings.Replace(request, "Upgrade", deflate, 1)))
		c.Send(1, []byte(strings.Replace(response, "Upgrade", deflate, 1)))
		c.Send(0, []byte(segment))
		return c
	}
	options := game(t, "transport: websocket\nencoding: json")
	c, again := play(stored(login)), play(stored(login)+stored(move(1)))
	c.Packets = append(c.Packets, again.Packets[len(again.Packets)-1])
	if got := prototest.Run(t, options, c.Capture).Messages; len(got) != 2 {
		t.Fatalf("got %d messages", len(got))
	}
	if _, payloads, _ := passOn(t, options, c.Capture); strings.Contains(payloads, "~") {
		t.Errorf("%q is kept", payloads)
	}
}

// pushed returns a segment of KCP.
func pushed(number int, text string) string {
	header := []byte{1, 0, 0, 0, 81, 0, 128, 0, 0, 0, 0, 0}
	for _, word := range []int{number, 0, len(text)} {
		header = binary.LittleEndian.AppendUint32(header, uint32(word))
	}
	return string(header) + text
}

func TestDatagramsLoseOnlyTheirSecrets(t *testing.T) {
	const header = "packet_header: {token: 'text[8]'}\n"
	for _, c := range []struct {
		layout string
		sent   []string
		isCut  bool
	}{
		{"encoding: json", []string{move(1), login, login, move(2)}, false},
		{"encoding: msgpack", []string{"\x81\xa6ticket\xa6~~~~~~"}, false},
		{header + "repeat: rest\nfields: {n: u8}\nmatch: token", []string{"~~~~~~~~12", "~~~~~~~~3"}, false},
		{"fields: {ticket: u64, password: {type: text, size: u8}, secret: cstring}", []string{"~~~~~~~~\x06~~~~~~~~~~~~\x00"}, false},
		{"encoding: json\nsetup: [move]", []string{`{"move":{"token":"~~~~~~"}}`, `{"move":1}`}, true},
		{"encoding: json", []string{`{"token":"~~~\/~~~~~~"}`, move(1)}, true},
		{header + "fields: {n: u8}\nsetup: [token]", []string{"~~~~~~~~1"}, true},
		{"fields: {token: u64, n: {value: token & 1}}", []string{"~~~~~~~~"}, true},
		{"fields: {token: u64, sum: {type: u8, checksum: xor}}", []string{"~~~~~~~~\x00"}, true},
		{"transport: kcp\nencoding: json", []string{pushed(0, login), pushed(1, move(1)), pushed(0, login), pushed(2, move(2)), pushed(3, move(3))}, true},
	} {
		options, sent := game(t, c.layout), prototest.Capture{}
		options.DecodeAs = []string{"udp:7000=game"}
		want := ""
		for i, payload := range c.sent {
			sent.UDP(time.Duration(i)*time.Second/10, prototest.Client, prototest.Server, []byte(payload))
			if !c.isCut || !strings.Contains(payload, "~") {
				want += payload
			}
		}
		_, payloads, _ := passOn(t, options, sent)
		isRight := func(got, want byte) bool {
			return want == '~' && got >= 'a' && got <= 'z' || want != '~' && got == want
		}
		if !slices.EqualFunc([]byte(payloads), []byte(want), isRight) {
			t.Errorf("%s: %q is kept, want %q", c.layout, payloads, want)
		}
	}
}

func FuzzUpgrade(f *testing.F) {
	f.Add(request)
	f.Fuzz(func(t *testing.T, payload string) {
		c, u := prototest.Connect(), upgrade{}
		c.Send(0, []byte(payload))
		p := &c.Packets[len(c.Packets)-1]
		carried := p.Transported()
		u.gather(0, carried.Data)
		u.maskUpgrade(p, carried, span{0, int64(len(carried.Data))})
		if !bytes.HasPrefix(p.Data[carried.Offset:], u.head) || len(p.Transported().Data) != len(carried.Data) {
			t.Errorf("the payload of %q is wrong", p.Data)
		}
	})
}
