package redact

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const headersSize = 40

// segment returns a raw IP packet from 192.0.2.1:1 to 192.0.2.2:2.
func segment(frame int, payload string) *capture.Packet {
	const linkRaw = 101
	data := append([]byte{0x45, 0, 0, 0, 0, 0, 0, 0, 64, 6, 0, 0, 192, 0, 2, 1, 192, 0, 2, 2, 0, 1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0x50, 0x10, 0, 0, 0x12, 0x34, 0, 0}, payload...)
	binary.BigEndian.PutUint16(data[2:], uint16(len(data)))
	return &capture.Packet{Frame: frame, Link: linkRaw, Length: len(data), Data: data}
}

type lineView struct{}

func (lineView) AppendSummary(line []byte, m *dissect.Message) []byte { return append(line, m.Data...) }
func (lineView) Fields(*dissect.Message) []dissect.Field              { return nil }

// passOn decodes segments as lines, in which each ~ is part of a secret, and
// returns what is left of their payloads.
func passOn(segments []string) (kept []string) {
	flow := &dissect.Flow{Protocol: "game", Transport: capture.TCP, Ends: [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:1"), netip.MustParseAddrPort("192.0.2.2:2")}}
	r, unfinished := New([]dissect.Info{{Name: "game", Secrets: true}}), ""
	r.Flow(flow)
	for i, text := range segments {
		lines := strings.SplitAfter(unfinished+text, "\n")
		for _, line := range lines[:len(lines)-1] {
			masked := strings.ReplaceAll(line, "~~~~~~~~", dissect.SecretMask)
			r.Message(&dissect.Message{Place: dissect.Place{Flow: flow, Frame: i + 1}, Data: []byte(masked), View: lineView{}})
		}
		unfinished = lines[len(lines)-1]
	}
	var router capture.Router
	for i, text := range segments {
		p := segment(i+1, text)
		r.Cut(p, router.Route(p))
		kept = append(kept, string(p.Data[headersSize:]))
	}
	return kept
}

func TestNoPieceOfASecretIsKeptHoweverItIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		stream := "move 1\nmove 2\nlogin ~~~~~~~~\nmove 3\nmove 4\n"
		stream = stream[:len(stream)-random.IntN(25)] // the capture may end anywhere
		var segments []string
		for len(stream) > 0 {
			n := min(1+random.IntN(12), len(stream))
			segments, stream = append(segments, stream[:n]), stream[n:]
		}
		if kept := passOn(segments); strings.Contains(strings.Join(kept, ""), "~") {
			t.Fatalf("of %q, %q is kept", segments, kept)
		}
	}
}

func TestWhatHoldsNoSecretIsKept(t *testing.T) {
	for want, segments := range map[string][]string{
		"move 1\n||move 2\n":       {"move 1\n", "login ~~~~~~~~\n", "move 2\n"},
		"move 1\nmo|ve 2\n|stop\n": {"move 1\nmo", "ve 2\n", "stop\n"},
		"\x16\x03hello|ciphered":   {"\x16\x03hello", "ciphered"},
	} {
		if got := strings.Join(passOn(segments), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzUpgrade(f *testing.F) {
	const request = "GET /play?t=abc HTTP/1.1\r\nUpgrade: websocket\r\nCookie: id=7\r\n\r\n"
	if got := string(maskedUpgrade([]byte(request))); got != "GET /********** HTTP/1.1\r\nUpgrade: websocket\r\nCookie: ****\r\n\r\n" {
		f.Errorf("got %q", got)
	}
	f.Add(request)
	f.Fuzz(func(t *testing.T, payload string) {
		sum := func(p *capture.Packet) (sum int) {
			for i, b := range p.Data {
				sum += int(b) << (8 * (1 - i%2))
			}
			return sum % 0xffff
		}
		if upgrade := maskedUpgrade([]byte(payload)); upgrade != nil && len(payload) < 1<<15 {
			p := segment(1, payload)
			o, before := capture.Headers(p), sum(p)
			if overwrite(p, &o, upgrade); sum(p) != before || !bytes.HasPrefix(p.Data[headersSize:], upgrade) {
				t.Errorf("the checksum or the payload of %q is wrong", p.Data)
			}
		}
	})
}
