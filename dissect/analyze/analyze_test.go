package analyze_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/lockstep"
)

func host(n int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}), 7471)
}

// pingPong appends a lockstep packet: the nth of the match between hosts 2m and 2m+1.
func pingPong(c *prototest.Capture, match, n int, at time.Duration) {
	status := lockstep.Status{Word: uint16(n % 16), Signum: uint32(1000 + 10*n)}
	if n > 0 {
		status.Echo, status.EchoSignum = uint16((n-1)%16), status.Signum-10
	}
	payload, _ := status.AppendBinary(nil)
	c.UDP(at, host(2*match+n%2), host(2*match+1-n%2), payload)
}

func TestMessagesComeInFrameOrderThoughFlowsAreRecognisedLate(t *testing.T) {
	var c prototest.Capture
	for n := range 30 {
		for match := range min(n/2+1, 5) {
			pingPong(&c, match, n-2*match, time.Duration(n)*10*time.Millisecond)
		}
	}
	messages := prototest.Run(t, analyze.Options{}, c).Messages
	if len(messages) != len(c.Packets) || !slices.IsSortedFunc(messages, func(a, b dissect.Message) int { return a.Frame - b.Frame }) {
		t.Errorf("%d messages for %d packets, or out of order", len(messages), len(c.Packets))
	}
}

func TestAnUndecidedFlowHoldsOutputForTwoSecondsAtMost(t *testing.T) {
	var c prototest.Capture
	pingPong(&c, 1, 0, 0)
	for n := range 400 {
		pingPong(&c, 0, n, time.Duration(n)*10*time.Millisecond)
	}
	var fed int
	var longest time.Duration
	analysis, _ := analyze.New(analyze.Options{Observer: analyze.Observer{Message: func(m *dissect.Message) {
		longest = max(longest, c.Packets[fed].Time.Sub(m.Time))
	}}})
	run, _ := analysis.Capture("made")
	for fed = range c.Packets {
		c.Packets[fed].Frame = fed + 1
		run.Packet(&c.Packets[fed])
	}
	if longest < time.Second || longest > 2*time.Second {
		t.Errorf("a message waited %s", longest)
	}
}

func TestAMatchSurvivesAFloodOfFlows(t *testing.T) {
	const flows = 40_000
	var c prototest.Capture
	for n := range flows {
		at := time.Duration(n) * 100 * time.Microsecond
		if n%100 == 0 {
			pingPong(&c, 0, n/100, at)
		}
		c.UDP(at, host(100+n), host(99), []byte("no game"))
	}
	found := prototest.Run(t, analyze.Options{}, c)
	if s := found.Summaries[0]; s.Messages["lockstep"] != flows/100 || s.OtherFlows != flows || found.Codes()["capture.limit"] != 1 {
		t.Errorf("messages %v, %d other flows, alerts %v", s.Messages, s.OtherFlows, found.Codes())
	}
}

func TestAnOrdinaryPacketAllocatesNothing(t *testing.T) {
	const warmUp, batch = 4000, 1000
	var c prototest.Capture
	for n := range warmUp + 6*batch {
		pingPong(&c, 0, n, time.Duration(n)*10*time.Millisecond)
	}
	analysis, _ := analyze.New(analyze.Options{})
	run, _ := analysis.Capture("made")
	feed := func(n int) {
		for i := range n {
			run.Packet(&c.Packets[i])
		}
		c.Packets = c.Packets[n:]
	}
	feed(warmUp)
	if allocations := testing.AllocsPerRun(5, func() { feed(batch) }); allocations > 1 {
		t.Errorf("%v allocations for %d packets", allocations, batch)
	}
}

func TestBadOptionsNameTheCause(t *testing.T) {
	for want, options := range map[string]analyze.Options{
		"there is no setting \"board.encodng\"": {Settings: map[string]string{"board.encodng": "raw"}},
		"want one of auto, raw, rle":            {Settings: map[string]string{"board.encoding": "zip"}},
		"want a positive duration":              {Settings: map[string]string{"lockstep.stall-after": "1"}},
		"want udp:PORT=PROTOCOL":                {DecodeAs: []string{"7471=lockstep"}},
		"there is no protocol \"quake\"":        {DecodeAs: []string{"udp:7471=quake"}},
		"lockstep does not run over tcp":        {DecodeAs: []string{"tcp:7471=lockstep"}},
	} {
		analysis, err := analyze.New(options)
		if err == nil {
			_, err = analysis.Capture("made")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
