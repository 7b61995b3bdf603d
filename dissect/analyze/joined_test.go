package analyze_test

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/wire"
)

// datagramIn leaves out a frame's padding.
func datagramIn(p *capture.Packet) (route [2]netip.AddrPort, payload []byte) {
	const udpHeader = 8
	o := capture.Headers(p)
	udp := p.Data[o.Payload-udpHeader:]
	return [2]netip.AddrPort{o.Src, o.Dst}, udp[udpHeader:binary.BigEndian.Uint16(udp[4:])]
}

// offloaded joins each datagram to the one before it where a network card could.
func offloaded(c prototest.Capture) (joined prototest.Capture) {
	for i := 0; i < len(c.Packets); i++ {
		route, payload := datagramIn(&c.Packets[i])
		if i+1 < len(c.Packets) && c.Packets[i+1].Time.Sub(c.Packets[i].Time) < 100*time.Millisecond {
			if nextRoute, next := datagramIn(&c.Packets[i+1]); nextRoute == route && len(next) <= len(payload) {
				payload = slices.Concat(payload, next)
				i++
			}
		}
		joined.UDP(c.Packets[i].Time.Sub(c.Packets[0].Time), route[0], route[1], payload)
	}
	return joined
}

func TestDatagramsThatOffloadingJoinedAreSplit(t *testing.T) {
	for _, name := range []string{"core/lockstep-clean/a.pcap", "doom/lossy/alice.pcap", "ggpo/lossy/A.pcap", "ggrs/two-local/A.pcap"} {
		sample := prototest.Sample(t, name)
		joined := offloaded(sample)
		if len(joined.Packets) == len(sample.Packets) {
			t.Errorf("%s: nothing was joined", name)
		}
		want, got := prototest.Run(t, analyze.Options{}, sample), prototest.Run(t, analyze.Options{}, joined)
		isSame := func(a, b dissect.Message) bool { return bytes.Equal(a.Data, b.Data) }
		if !slices.EqualFunc(want.Messages, got.Messages, isSame) {
			t.Errorf("%s: got %d messages and %v, want the same %d", name, len(got.Messages), got.Codes(), len(want.Messages))
		}
	}
}

func TestOnlyALengthDoesNotSplitADatagram(t *testing.T) {
	for magic, want := range map[string]int{"P": 3, "": 0} {
		protocol := wire.Protocol{Name: "own", Port: host(0).Port(), Read: func(m *wire.Message) {
			m.Expect("magic", magic)
			m.U16("value")
		}}
		var c prototest.Capture
		c.UDP(time.Second, host(0), host(1), []byte(strings.Repeat(magic+"ab", 3)))
		found := prototest.Run(t, analyze.Options{Protocols: []dissect.Protocol{protocol}}, c)
		if len(found.Messages) != want {
			t.Errorf("with the magic %q: got %d messages, want %d", magic, len(found.Messages), want)
		}
	}
}
