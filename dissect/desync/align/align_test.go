package align_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

type world = worldtest.World

func matchesOf(runs []*record.Run) []*align.Match {
	return align.Matches(runs, clock.Relate(pair.Ties(runs)))
}

func TestTheCaptureThatBeganFirstSetsTheNumbering(t *testing.T) {
	for _, hosts := range [][]int{{0, 1}, {1, 0}} {
		w := world{Info: dissect.MatchInfo{TickPeriod: 64}, Begins: map[int]int64{1: 140}}
		matches := matchesOf(w.Runs(hosts...))
		for _, track := range matches[0].Inputs[0].Tracks {
			if len(matches) != 1 || track.Highest != worldtest.Ticks-1 {
				t.Errorf("%d matches; the ticks of %s end at %d", len(matches), track.Observer.Name, track.Highest)
			}
		}
	}
}

func TestHostsAreTheSameUnderAnyAddress(t *testing.T) {
	runs := world{HasServer: true}.Runs(0, 1, worldtest.Server)
	runs[0].Flow.Ends = [2]netip.AddrPort{worldtest.Address(50), worldtest.Address(51)}
	m := matchesOf(runs)[0]
	own, server := m.HostAt(runs[0], 0), m.HostAt(runs[0], 1)
	if own.Plays.ID != "0" || !server.IsServer() || server != m.HostAt(runs[1], 1) || len(m.Flows) != 2 {
		t.Errorf("the hosts are %+v and %+v", own, server)
	}
}

func TestAGuessedSessionHoldsTogetherOnlyByProof(t *testing.T) {
	guessed := world{Players: 3, Info: dissect.MatchInfo{Guessed: true}}
	if m := matchesOf(guessed.Runs(0)); len(m) != 1 || m[0].HasGuesses {
		t.Errorf("with changes: %d matches", len(m))
	}
	guessed.Input = func(int, int64) byte { return 0 }
	m := matchesOf(guessed.Runs(0))
	if parts := m[0].Proven(); len(m) != 1 || !m[0].HasGuesses || len(parts) != 2 || !parts[0].IsContested {
		t.Errorf("with idle players: %d matches of %d parts", len(m), len(parts))
	}
}

// numbered returns the ticks that a receiver's messages get, with those that it
// lacks as negative.
func numbered(t *testing.T, edit func(messages []int) []int, ranOn int) (ticks []int64) {
	t.Helper()
	sent := make([]int, 60)
	for i := range sent {
		sent[i] = i + 1
	}
	o := record.NewObserver("relay", record.Options{KeepSamples: record.AllSamples})
	match := o.Match("made", dissect.MatchInfo{})
	for host, messages := range [][]int{sent, edit(slices.Clone(sent))} {
		link := o.Link(&dissect.Flow{Ends: [2]netip.AddrPort{worldtest.Address(host), worldtest.Address(host + 1)}})
		stream := match.Stream(link, dissect.StreamInfo{Player: "0", Unnumbered: true, Relayed: host == 1})
		for i, n := range messages {
			stream.Add(dissect.Sample{Tick: int64(i + 1), Frame: i + 1, Time: capture.Time(n) * 1e6, Value: []byte{byte(n)}})
		}
		link.Packet(&dissect.Packet{Place: dissect.Place{Frame: 100, Time: capture.Time(60+ranOn) * 1e6}}, nil)
	}
	for _, s := range matchesOf(o.Runs())[0].Inputs[0].Tracks[1].All() {
		if s.Is(record.Skipped | record.Overdue) {
			ticks = append(ticks, -s.Tick)
		} else if s.Tick != int64(s.Bytes[0]) {
			ticks = append(ticks, s.Tick)
		}
	}
	return ticks
}

func TestMessagesWithoutTicksAreNumberedByContent(t *testing.T) {
	withoutLast := func(m []int) []int { return m[:59] }
	for name, test := range map[string]struct {
		edit  func([]int) []int
		ranOn int // ms
		want  []int64
	}{
		"one is lost":           {func(m []int) []int { return slices.Delete(m, 20, 21) }, 0, []int64{-21}},
		"one is changed":        {func(m []int) []int { m[20] = 200; return m }, 0, []int64{21}},
		"one is added":          {func(m []int) []int { return slices.Insert(m, 20, 200) }, 0, []int64{21}},
		"the last is in flight": {withoutLast, 1900, nil},
		"the last is overdue":   {withoutLast, 2100, []int64{-60}},
	} {
		if got := numbered(t, test.edit, test.ranOn); !slices.Equal(got, test.want) {
			t.Errorf("%s: %v, want %v", name, got, test.want)
		}
	}
}
