package desync_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

func TestVerdicts(t *testing.T) {
	hoursApart := func(host int, t time.Duration) time.Duration { return t + time.Duration(host)*3*time.Hour }
	divergesAt := func(odd int, from int64) func(int, int64) byte {
		return func(player int, tick int64) byte {
			if player == odd && tick >= from {
				tick++
			}
			return byte(tick)
		}
	}
	everyTick := make([]int64, ticks)
	for i := range everyTick {
		everyTick[i] = int64(i)
	}
	tests := map[string]struct {
		world
		hosts []int
		want  string
	}{
		"equal inputs":          {world{players: 2, clock: hoursApart}, []int{0, 1}, "agree"},
		"one view":              {world{players: 2, change: flips(0, 1, 50)}, []int{1}, "inconclusive"},
		"a server's view alone": {world{players: 2, hasServer: true}, []int{server}, "inconclusive"},
		"every range": {
			world{players: 2, change: flips(0, 1, 50, 51, 200), clock: hoursApart}, []int{0, 1},
			"desync; altered 50-51 by 0 sent@0 received@1, between player 0 (0) and player 1 (1); altered 200-200 by 0 sent@0 received@1, between player 0 (0) and player 1 (1)",
		},
		"an unnamed player spoilt from the first tick on": {
			world{players: 2, anonymous: true, takenAt: map[int]netip.AddrPort{0: address(0), 1: address(1)}, change: flips(0, 1, everyTick...)}, []int{0, 1},
			"desync; altered 0-299 by 192.0.2.10:7000 sent@0 received@1, between 192.0.2.10:7000 (0) and 192.0.2.11:7000 (1)",
		},
		"two receivers without the sender": {
			world{players: 3, change: flips(0, 2, 50)}, []int{1, 2},
			"desync; altered 50-50 by 0 received@1 received@2, between player 1 (1) and player 2 (2)",
		},
		"the hop up to a server": {
			world{players: 3, hasServer: true, change: flips(0, server, 50)}, []int{0, 1, 2, server},
			"desync; altered 50-50 by 0 sent@0 relayed@9 relayed@9 received@1, between player 0 (0) and the server (9)",
		},
		"the hop down from a server": {
			world{players: 3, hasServer: true, change: flips(server, 2, 50), clock: hoursApart}, []int{0, 1, 2, server},
			"desync; altered 50-50 by 0 sent@0 relayed@9 relayed@9 received@2, between the server (9) and player 2 (2)",
		},
		"clients that share no flow, one joining after a wrap": {
			world{players: 2, hasServer: true, period: 64, begins: map[int]int64{1: 140}, change: flips(server, 1, 250), clock: hoursApart}, []int{0, 1},
			"desync; altered 250-250 by 0 sent@0 received@1, between player 0 (0) and player 1 (1)",
		},
		"peers, one joining after a wrap": {world{players: 2, period: 64, begins: map[int]int64{0: 140}, clock: hoursApart}, []int{0, 1}, "agree"},
		"the odd checksum out": {
			world{players: 3, checksum: divergesAt(0, 275)}, []int{0, 1, 2},
			"desync; state 280-290 by 0 reported@0 reported@1",
		},
		"checksums in one capture": {world{players: 2, checksum: divergesAt(1, 290)}, []int{0}, "desync; state 290-290 by 1 reported@0 reported@0"},
		"checksums that an input explains": {
			world{players: 2, checksum: divergesAt(1, 100), change: flips(0, 1, 100)}, []int{0, 1},
			"desync; altered 100-100 by 0 sent@0 received@1, between player 0 (0) and player 1 (1)",
		},
		"ends named by the user": {
			world{players: 2, change: flips(0, 1, 50), takenAt: map[int]netip.AddrPort{0: address(1)}}, []int{0, 1},
			"desync; altered 50-50 by 0 sent@1 received@0, between player 0 (1) and player 1 (0)",
		},
	}
	for name, test := range tests {
		for range 2 {
			if got := outline(test.diff(test.hosts...)); got != test.want {
				t.Errorf("%s, captures %v:\n got %s\nwant %s", name, test.hosts, got, test.want)
			}
			slices.Reverse(test.hosts)
		}
	}
}

func TestDifferentMatchesAreInconclusive(t *testing.T) {
	for _, hasServer := range []bool{false, true} {
		for seed := range uint64(20) {
			collector := newCollector()
			world{players: 2, hasServer: hasServer, period: 64, seed: seed}.record(collector, 0)
			world{players: 2, hasServer: hasServer, period: 64, seed: seed + 100}.record(collector, 1)
			if result := collector.Result(); result.Verdict != desync.Inconclusive || !strings.Contains(result.Summary, "no match in common") {
				t.Errorf("server %t, seed %d: %s", hasServer, seed, result.Summary)
			}
		}
	}
}

func TestTheSimulationIsBlamedOnlyWithEveryDirectionSeen(t *testing.T) {
	blames := func(r *desync.Result) bool { return strings.Contains(r.Matches[0].Advice, "game's simulation") }
	diverges := func(player int, tick int64) byte { return byte(tick + int64(player)*(tick/100)) }
	for name, test := range map[string]struct {
		result *desync.Result
		want   bool
	}{
		"all three captured":        {world{players: 3}.diff(0, 1, 2), true},
		"two of three captured":     {world{players: 3}.diff(0, 1), false},
		"checksums with the inputs": {world{players: 2, checksum: diverges}.diff(0, 1), true},
		"checksums without them":    {world{players: 2, checksum: diverges}.diff(0), false},
		"inputs seen only later":    {world{players: 2, checksum: diverges, begins: map[int]int64{1: 150}}.diff(0, 1), false},
	} {
		if blames(test.result) != test.want {
			t.Errorf("%s: %s", name, test.result.Matches[0].Advice)
		}
	}
}

func TestNetworkFigures(t *testing.T) {
	const offset = -41500 * time.Millisecond
	result := world{
		players: 2,
		clock:   func(host int, t time.Duration) time.Duration { return t + time.Duration(host)*offset },
		change: func(from, _, _ int, tick int64, value []byte) []byte {
			if from == 0 && tick%10 == 5 {
				return nil
			}
			return value
		},
	}.diff(0, 1)
	if got := result.Sources[1]; got.ClockOffset != offset || got.TakenAt != "192.0.2.11" {
		t.Errorf("the second source is %+v", got)
	}
	for i, wantLost := range []int{ticks / 10, 0} {
		if d := result.Matches[0].Directions[i]; d.Sent != ticks || d.Lost != wantLost || d.Delay != delay || d.Duplicated+d.Reordered+d.Unmatched != 0 {
			t.Errorf("direction %d: %+v", i, d)
		}
	}
}

func TestEndsAreFoundWhileClocksDrift(t *testing.T) {
	for _, drift := range []time.Duration{-50, 50} { // a second for each 50, far above any crystal
		w := world{players: 2, change: flips(0, 1, 50), clock: func(host int, t time.Duration) time.Duration { return t + time.Duration(host)*t/drift }}
		if got := outline(w.diff(0, 1)); !strings.Contains(got, "sent@0 received@1") {
			t.Errorf("drift 1/%d: %s", drift, got)
		}
	}
}

func TestRowsShowUnknownBitsAndNameTheChange(t *testing.T) {
	collector := newCollector()
	for i, sample := range []dissect.Sample{
		{Tick: 7, Frame: 1, Value: []byte{0x00, 0x01}, Unknown: []byte{0xf0, 0}},
		{Tick: 7, Frame: 1, Value: []byte{0x50, 0x05}},
	} {
		collector.Log(string(rune('a'+i))).Stream(nil, dissect.StreamInfo{Player: "0", Notation: dissect.Word("left", "right", "fire")}).Add(sample)
	}
	rows := slices.Collect(collector.Result().Matches[0].Lanes[0].Rows)
	if len(rows) != 1 || rows[0].Left().Value != "0x?001" || !slices.Equal(rows[0].Changes(), []desync.Change{{Name: "fire", From: "0", To: "1"}}) {
		t.Errorf("%d rows: %+v, %+v", len(rows), rows[0].Left(), rows[0].Changes())
	}
}

func TestAResultOutlivesItsCollector(t *testing.T) {
	collector := desync.NewCollector(desync.Options{KeepSamples: 500})
	recorder := collector.Capture("live", netip.AddrPort{}, nil)
	stream := recorder.Match("made", dissect.MatchInfo{}).Stream(recorder.Link(&dissect.Flow{}), dissect.StreamInfo{Player: "0"})
	add := func(from, to int64) {
		for tick := from; tick < to; tick++ {
			stream.Add(dissect.Sample{Tick: tick, Frame: int(tick + 1), Value: []byte{byte(tick)}})
		}
	}
	add(0, 5000)
	lane := collector.Result().Matches[0].Lanes[0]
	add(5000, 10000)
	rows := slices.Collect(lane.Rows)
	if len(rows) < 400 || len(rows) > 1000 || rows[len(rows)-1].Tick != 4999 {
		t.Errorf("%d rows, up to tick %d", len(rows), rows[len(rows)-1].Tick)
	}
}

func TestLogsThatAreNumberedApartAreNoDesync(t *testing.T) {
	for name, test := range map[string]struct {
		kind dissect.SampleKind
		late [2]int64 // in the second log, for each player
		want desync.Verdict
	}{
		"checksums":           {dissect.State, [2]int64{1, 1}, desync.Inconclusive},
		"everyone's inputs":   {dissect.Input, [2]int64{-1, -1}, desync.Inconclusive},
		"one player's inputs": {dissect.Input, [2]int64{0, 1}, desync.Desync},
	} {
		collector := newCollector()
		for i, source := range []string{"a.csv", "b.csv"} {
			log := collector.Log(source)
			for player, late := range test.late {
				stream := log.Stream(nil, dissect.StreamInfo{Kind: test.kind, Player: string(rune('0' + player))})
				for tick := range int64(ticks) {
					stream.Add(dissect.Sample{Tick: 1 + tick + int64(i)*late, Frame: int(tick + 1), Value: world{}.input(player, tick)})
				}
			}
		}
		if result := collector.Result(); result.Verdict != test.want || test.want == desync.Inconclusive && !strings.Contains(result.Summary, "those in b.csv at t") {
			t.Errorf("%s: %s", name, result.Summary)
		}
	}
}
