package lockstep_test

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/lockstep"
)

var hosts = [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.10:7471"), netip.MustParseAddrPort("192.0.2.20:7471")}

// script writes the capture of a ping-pong match, taken at host 0.
type script struct {
	prototest.Capture
	now       time.Duration
	roundTrip time.Duration
	last      [2]lockstep.Status
}

func newScript() *script {
	return &script{Capture: prototest.Capture{Name: "made"}, now: 5 * time.Second, roundTrip: 10 * time.Millisecond}
}

func (s *script) send(from int, status lockstep.Status) {
	s.now += time.Millisecond + time.Duration(from)*s.roundTrip
	payload, _ := status.AppendBinary(nil)
	s.UDP(s.now, hosts[from], hosts[1-from], payload)
	s.last[from] = status
}

// next is a host's next word, with the right echo.
func (s *script) next(from int) lockstep.Status {
	other := s.last[1-from]
	return lockstep.Status{Word: uint16(len(s.Packets) % 16), Signum: uint32(s.now.Milliseconds()) + uint32(from)*1e6, Echo: other.Word, EchoSignum: other.Signum}
}

func (s *script) play(rounds int) *script {
	for i := range 2 * rounds {
		s.send(i%2, s.next(i%2))
	}
	return s
}

func TestAlerts(t *testing.T) {
	tests := map[string]struct {
		play func(*script)
		want map[string]int
	}{
		"a sound match": {func(*script) {}, map[string]int{}},
		"bad parity": {func(s *script) {
			s.send(1, s.last[1])
			data := s.Packets[len(s.Packets)-1].Data
			data[len(data)-13] ^= 1
		}, map[string]int{"lockstep.parity": 1}},
		"a wrong length": {func(s *script) { s.UDP(s.now, hosts[0], hosts[1], []byte("hello")) }, map[string]int{"lockstep.malformed": 1}},
		"a wrong echo before a right one": {func(s *script) {
			s.send(0, s.next(0))
			right := s.next(1)
			wrong := right
			wrong.Echo ^= 4
			s.send(1, wrong)
			s.send(1, right)
		}, map[string]int{"lockstep.bad-echo": 1}},
		"only a wrong echo": {func(s *script) {
			s.send(0, s.next(0))
			wrong := s.next(1)
			wrong.Echo ^= 4
			s.send(1, wrong)
		}, map[string]int{"lockstep.desync": 1}},
		"no echo": {func(s *script) { s.send(0, s.next(0)) }, map[string]int{"lockstep.unechoed": 1}},
		"two own words under one signum": {func(s *script) {
			s.send(0, s.next(0))
			other := s.last[0]
			other.Word ^= 1
			answer := s.next(1)
			s.send(0, other)
			s.send(1, answer)
		}, map[string]int{"lockstep.two-words": 1, "lockstep.desync": 1}},
		"two words from afar, of which one may be damaged": {func(s *script) {
			right := s.last[1]
			other := right
			other.Word ^= 1
			s.send(1, other)
			s.last[1] = right
		}, map[string]int{"lockstep.two-words": 1}},
		"slow answers": {func(s *script) {
			s.roundTrip = 60 * time.Millisecond
			s.play(30)
		}, map[string]int{"lockstep.slow": 1}},
		"resends for two seconds": {func(s *script) {
			for range 20 {
				s.now += 100 * time.Millisecond
				s.send(1, s.last[1])
			}
		}, map[string]int{"lockstep.stall": 1}},
		"one side stuck while the other goes on": {func(s *script) {
			stuck := s.last[1]
			for range 20 {
				s.now += 100 * time.Millisecond
				s.send(0, s.next(0))
				stuck.Echo, stuck.EchoSignum = s.last[0].Word, s.last[0].Signum
				s.send(1, stuck)
			}
		}, map[string]int{"lockstep.stall": 1}},
		"a silence": {func(s *script) { s.now += 5 * time.Second }, map[string]int{}},
		"multiplying duplicates": {func(s *script) {
			for range 20 {
				s.play(1)
				for range 20 {
					s.UDP(s.now, hosts[1], hosts[0], s.Packets[len(s.Packets)-1].Data[28:])
				}
			}
		}, map[string]int{"lockstep.storm": 1}},
	}
	for name, test := range tests {
		s := newScript().play(40)
		test.play(s)
		if diff := cmp.Diff(test.want, prototest.Run(t, analyze.Options{}, s.play(10).Capture).Codes()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAWrongEchoIsDecidedOnceTheStallIsLongEnough(t *testing.T) {
	s := newScript().play(40)
	s.send(0, s.next(0))
	wrong := s.next(1)
	wrong.Echo ^= 4
	since := s.now
	for range 30 {
		s.send(1, wrong)
		s.now += 50 * time.Millisecond
		s.send(0, s.last[0])
	}
	alerts := prototest.Run(t, analyze.Options{}, s.Capture).Alerts
	i := slices.IndexFunc(alerts, func(a dissect.Alert) bool { return a.Code == "lockstep.desync" })
	if i < 0 {
		t.Fatalf("no desync among %v", alerts)
	}
	if waited := alerts[i].Time.Sub(prototest.Epoch.Add(since)); waited < 900*time.Millisecond || waited > 1400*time.Millisecond {
		t.Errorf("the alert came after %s", waited)
	}
	if diff := cmp.Diff([]int{81, 82}, alerts[i].Evidence); diff != "" {
		t.Error(diff)
	}
	if !slices.ContainsFunc(alerts, func(a dissect.Alert) bool {
		return a.Code == "lockstep.stall" && strings.Contains(a.Text, "192.0.2.10:7471 waits for 192.0.2.20:7471")
	}) {
		t.Errorf("no stall says who waits: %v", alerts)
	}
}

func TestARematchOnTheSamePortsIsAnotherMatch(t *testing.T) {
	s := newScript().play(40)
	s.now, s.last = s.now+3*time.Second, [2]lockstep.Status{}
	result := prototest.Diff(t, analyze.Options{}, s.play(40).Capture)
	if len(result.Matches) != 2 || result.Verdict != desync.Agree {
		t.Errorf("%d matches: %s", len(result.Matches), result.Summary)
	}
}

func TestAStatusSurvivesEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		sent := lockstep.Status{Word: uint16(random.Uint32()), Echo: uint16(random.Uint32()), Signum: random.Uint32(), EchoSignum: random.Uint32()}
		data, _ := sent.AppendBinary(nil)
		var got lockstep.Status
		if err := got.UnmarshalBinary(data); err != nil || got != sent {
			t.Fatalf("%+v came back as %+v, %v", sent, got, err)
		}
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		if got.UnmarshalBinary(data) == nil {
			t.Fatalf("% x passes with a flipped bit", data)
		}
	}
}

// FuzzMatch splits its input into a capture at each end. Each packet takes 13
// bytes, the last of which says who sends it and which captures hold it.
func FuzzMatch(f *testing.F) {
	var seed []byte
	for i, p := range newScript().play(12).Packets {
		seed = append(append(seed, p.Data[28:40]...), byte(i%2))
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		captures := []prototest.Capture{{Name: "a"}, {Name: "b"}}
		var now time.Duration
		for ; len(data) >= 13; data = data[13:] {
			payload, control := append(slices.Clone(data[:12]), 0), int(data[12])
			for _, b := range data[:12] {
				payload[12] ^= b
			}
			from := control & 1
			now += time.Millisecond << (control >> 4)
			for at := range captures {
				if control>>(1+at)&1 == 0 {
					captures[at].UDP(now+time.Duration(at^from)*time.Millisecond/4, hosts[from], hosts[1-from], payload)
				}
			}
		}
		options := analyze.Options{DecodeAs: []string{"udp:7471=lockstep"}}
		one, other := prototest.Run(t, options, captures...).Result, prototest.Diff(t, options, captures[1], captures[0])
		if one.Summary != other.Summary {
			t.Errorf("the order of the files matters:\n%s\n%s", one.Summary, other.Summary)
		}
	})
}

func TestAnAlertCitesThePieceThatHoldsAFrame(t *testing.T) {
	s := newScript().play(40)
	other := s.last[1]
	other.Word ^= 1
	s.send(1, other)
	pieces := map[string]capture.Pieces{"made": {{Name: "made"}, {Name: "made1", Before: 50}, {Name: "made2", Before: 80}}}
	alerts := prototest.Run(t, analyze.Options{Pieces: pieces}, s.Capture).Alerts
	if len(alerts) == 0 || !strings.HasSuffix(alerts[0].Text, " in frame 30 of made1") {
		t.Errorf("got %+v", alerts)
	}
}
