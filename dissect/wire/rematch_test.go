package wire_test

import (
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/wire"
)

var narrow = wire.Protocol{Name: "narrow", Read: func(m *wire.Message) {
	m.Expect("magic", "N!")
	m.Tick("tick", 1)
	m.Input("keys", 1)
	m.State("sum", 1)
}}

var north, south = netip.MustParseAddrPort("192.0.2.1:7000"), netip.MustParseAddrPort("192.0.2.2:7000")

// matchesOf plays matches of these lengths back to back, with the second peer
// three packets behind. Its sum is wrong at the packet that is given.
func matchesOf(wrongAt int, lengths ...int) (c prototest.Capture) {
	const lag, step = 3, 16 * time.Millisecond
	c.Name = "north.pcap"
	random := rand.New(rand.NewPCG(1, 2))
	var payloads [][]byte
	for _, length := range lengths {
		for tick := range length {
			payloads = append(payloads, []byte{'N', '!', byte(tick), byte(random.Uint32()), byte(random.Uint32())})
		}
	}
	for i, payload := range payloads {
		c.UDP(time.Duration(i)*step, north, south, payload)
		if i-lag == wrongAt {
			payloads[wrongAt][4]++
		}
		if i >= lag {
			c.UDP(time.Duration(i)*step+step/2, south, north, payloads[i-lag])
		}
	}
	return c
}

func TestARematchWithNarrowTicksIsNoDesync(t *testing.T) {
	const never = -10
	options := with(narrow)
	options.TakenAt = map[string]netip.AddrPort{"north.pcap": north}
	for length := 20; length < 300; length += 3 {
		if result := prototest.Diff(t, options, matchesOf(never, length, 200)); result.Verdict == desync.Desync {
			t.Errorf("after %d ticks: %s", length, result.Summary)
		}
	}
}

func TestAWrapIsNoRematch(t *testing.T) {
	result := prototest.Diff(t, with(narrow), matchesOf(258, 400))
	if result.Verdict != desync.Desync || result.Matches[0].Differences[0].Tick != 258 {
		t.Errorf("got %s, want a desync at tick 258", result.Summary)
	}
}

func TestSendingEachTickTwiceIsNoRematch(t *testing.T) {
	const altered = 260
	captures := [2]prototest.Capture{{Name: "north.pcap"}, {Name: "south.pcap"}}
	for i := range 800 {
		tick, at := i/2, time.Duration(i)*8*time.Millisecond
		sent := []byte{'N', '!', byte(tick), byte(tick * tick / 7), 0}
		captures[0].UDP(at, north, south, sent)
		if tick == altered {
			sent[3]++
		}
		captures[1].UDP(at+time.Millisecond, north, south, sent)
	}
	options := with(narrow)
	options.TakenAt = map[string]netip.AddrPort{"north.pcap": north, "south.pcap": south}
	result := prototest.Diff(t, options, captures[:]...)
	if result.Verdict != desync.Desync || result.Matches[0].Differences[0].Tick != altered {
		t.Errorf("got %s, want a desync at tick %d", result.Summary, altered)
	}
}
