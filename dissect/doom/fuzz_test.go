package doom_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// FuzzServer reads its input as the datagrams at a server. Each has a byte for
// its direction, its client and the time before it, a length, and the payload.
func FuzzServer(f *testing.F) {
	for _, p := range []plan{{tics: 4, extratics: 1}, {players: 3, tics: 3, lowres: true, hosted: true, observers: 1, leaves: map[int]int{1: 1}}} {
		s := play(p)
		s.capture("server") // sorts what it saw
		var all, duringPlay []byte
		for _, d := range s.seen["server"] {
			control := byte(d.src.Port()&3) << 1
			if d.src == s.server() {
				control = byte(d.dst.Port()&3)<<1 | 1
			}
			record := append([]byte{control, byte(len(d.data))}, d.data...)
			if all = append(all, record...); d.at >= s.timeOf(0) {
				duringPlay = append(duringPlay, record...)
			}
		}
		f.Add(all)
		f.Add(duringPlay)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		c, now := prototest.Capture{Name: "fuzz"}, time.Duration(0)
		for len(script) >= 2 {
			control, size := script[0], min(int(script[1]), len(script)-2)
			ends := [2]netip.AddrPort{netip.AddrPortFrom(client.Addr(), client.Port()+uint16(control>>1&3)), server}
			now += time.Millisecond + time.Duration(control>>3)*700*time.Millisecond
			c.UDP(now, ends[control&1], ends[control&1^1], script[2:2+size])
			script = script[2+size:]
		}
		checkFields(t, prototest.Run(t, analyze.Options{DecodeAs: []string{"udp:2342=doom"}}, c))
	})
}

// endless returns a function that feeds the next packet of a match that goes
// on for ever, as its server sees it.
func endless(t testing.TB) (next func()) {
	const loop = 512
	s := play(plan{players: 3, extratics: 1, tics: 2*loop + 10})
	for _, inputs := range s.inputs {
		copy(inputs[loop:], inputs[:loop])
	}
	s.seen = map[string][]datagram{}
	s.lobby()
	s.game()
	analysis, err := analyze.New(analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c, err := analysis.Capture("endless")
	if err != nil {
		t.Fatal(err)
	}
	packets, frame := s.between("server", 0, s.timeOf(2*loop)).Packets, 0
	repeatFrom, i := len(packets)-2*s.players*loop, 0
	next = func() {
		frame++
		p := &packets[i]
		p.Frame = frame
		c.Packet(p)
		p.Time = p.Time.Add(s.timeOf(loop) - s.timeOf(0))
		if i++; i == len(packets) {
			i = repeatFrom
		}
	}
	for range 2 * len(packets) {
		next()
	}
	if alerts := c.Summary().Alerts; len(alerts) > 0 {
		t.Fatalf("the match raises %v", alerts)
	}
	return next
}

func TestGameDataAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(5000, endless(t)); allocations > 0 {
		t.Errorf("%v allocations a packet", allocations)
	}
}

func BenchmarkGameData(b *testing.B) {
	next := endless(b)
	b.ReportAllocs()
	for b.Loop() {
		next()
	}
}
