package judge_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

type world = worldtest.World

const server = worldtest.Server

var flips, diverges = worldtest.Flips, worldtest.Diverges

func judged(runs []*record.Run) *judge.Match {
	m := compare.Compare(align.Matches(runs, clock.Relate(pair.Ties(runs)))[0])
	return judge.One(m, place.Find(m), nil)
}

func outline(m *judge.Match) string {
	text := string(m.Verdict)
	if len(m.Findings) > 0 {
		f := m.Findings[0]
		text = fmt.Sprintf("%s %d-%d %s", f.Cause, f.Tick, f.Last, f.Blame)
	}
	if m.Compared.IsComplete {
		text += " complete"
	}
	return text
}

// lacks makes some hosts' captures drop player 0's packets of a range of ticks.
func lacks(first, last int64, hosts ...int) func(int, int, dissect.SampleKind, int64) bool {
	return func(host, from int, _ dissect.SampleKind, tick int64) bool {
		return slices.Contains(hosts, host) && from == 0 && tick >= first && tick <= last
	}
}

// losesOne loses player 0's input of tick 50.
func losesOne(from, _, _ int, tick int64, value []byte) []byte {
	if from == 0 && tick == 50 {
		return nil
	}
	return value
}

func TestVerdictsAndBlame(t *testing.T) {
	both, all := []int{0, 1}, []int{0, 1, 2, server}
	relayed := func(change func(int, int, int, int64, []byte) []byte) world {
		return world{Players: 3, HasServer: true, Change: change}
	}
	blurred := func(_ int, t time.Duration) time.Duration { return t.Truncate(15625 * time.Microsecond) }
	for name, test := range map[string]struct {
		world
		hosts []int
		want  string
	}{
		"equal inputs":                     {world{}, both, "agree complete"},
		"one view":                         {world{Change: flips(0, 1, 50)}, []int{1}, "inconclusive"},
		"a server's view alone":            {relayed(nil), []int{server}, "inconclusive"},
		"two views of unproven places":     {world{Delay: 50 * time.Microsecond, Clock: blurred}, both, "inconclusive"},
		"a conflict needs no places":       {world{Delay: 50 * time.Microsecond, Clock: blurred, Change: flips(0, 1, 50)}, both, "altered 50-50 network complete"},
		"a peer without a capture":         {world{Players: 3}, both, "agree"},
		"inputs in flight at the end":      {world{Drops: lacks(300-judge.InFlight, 300, 1)}, both, "agree complete"},
		"more than that":                   {world{Drops: lacks(299-judge.InFlight, 300, 1)}, both, "agree"},
		"a tick that no capture holds":     {world{Drops: lacks(100, 100, 0, 1)}, both, "agree"},
		"a change on the way":              {world{Change: flips(0, 1, 50, 51)}, both, "altered 50-51 network complete"},
		"on the way up":                    {relayed(flips(0, server, 50)), all, "altered 50-50 network complete"},
		"on the way down":                  {relayed(flips(server, 2, 50)), all, "altered 50-50 network complete"},
		"somewhere past a server":          {relayed(flips(server, 2, 50)), all[:3], "altered 50-50 unknown complete"},
		"between two receivers":            {world{Players: 3, Change: flips(0, 2, 50)}, []int{1, 2}, "altered 50-50 unknown"},
		"checksums after equal inputs":     {world{Checksum: diverges(1, 275)}, both, "state 280-290 game complete"},
		"checksums alone":                  {world{Checksum: diverges(1, 275)}, []int{0}, "state 280-290 unknown"},
		"a hole before they last agree":    {world{Checksum: diverges(1, 275), Drops: lacks(269, 269, 1)}, both, "state 280-290 game"},
		"a hole after that":                {world{Checksum: diverges(1, 275), Drops: lacks(271, 271, 0, 1)}, both, "state 280-290 unknown"},
		"a peer behind a relay":            {world{HasServer: true, Checksum: diverges(1, 275)}, []int{0}, "inconclusive"},
		"checksums that an input explains": {world{Checksum: diverges(1, 100), Change: flips(0, 1, 100)}, both, "altered 100-100 network complete"},
		"a wrong echo in one capture":      {world{HasEchoes: true, Change: flips(0, 1, 50)}, []int{0}, "altered 50-50 unknown"},
		"an input that was skipped":        {world{HasEchoes: true, Change: losesOne}, both, "missing 50-50 game complete"},
		"the same in one capture":          {world{HasEchoes: true, Change: losesOne}, []int{0}, "inconclusive"},
		"the same beside a drop":           {world{HasEchoes: true, Change: losesOne, Drops: lacks(53, 53, 1)}, both, "inconclusive"},
		"the same far from a drop":         {world{HasEchoes: true, Change: losesOne, Drops: lacks(150, 150, 1)}, both, "missing 50-50 game complete"},
		"the same where all drop often": {world{HasEchoes: true, Change: losesOne, Drops: func(host, from int, _ dissect.SampleKind, tick int64) bool {
			return tick > 100 && (tick+int64(2*host+from))%5 == 0
		}}, both, "inconclusive"},
	} {
		if got := outline(judged(test.Runs(test.hosts...))); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestUnreadPacketsNarrowOrVoidAgreement(t *testing.T) {
	for _, test := range []struct {
		unread int
		world
		want string
	}{{5, world{Drops: lacks(100, 104, 0, 1)}, "agree"}, {6, world{Drops: lacks(100, 105, 0, 1)}, "inconclusive"}, {100, world{}, "agree"}} {
		runs := test.Runs(0, 1)
		runs[0].Unread = test.unread
		if got := outline(judged(runs)); got != test.want {
			t.Errorf("%d unread: %s, want %s", test.unread, got, test.want)
		}
	}
}

func TestTheOddOneOutAmongAnyNumberOfPeers(t *testing.T) {
	const players = 12
	if f := judged(world{Players: players, Ticks: 60, Checksum: diverges(players-1, 30)}.Runs(0)).Findings; len(f) != 1 || f[0].Odd.Player.ID != "11" || len(f[0].Peers) != players {
		t.Errorf("%+v", f)
	}
	if f := judged(world{Checksum: diverges(1, 30)}.Runs(0)).Findings; f[0].Odd != nil {
		t.Errorf("of two peers, %+v is the odd one", f[0].Odd)
	}
}
