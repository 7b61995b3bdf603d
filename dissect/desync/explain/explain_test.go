package explain_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/stages"
)

type world = worldtest.World

const server = worldtest.Server

func TestTheFirstSentence(t *testing.T) {
	ones := func(_ int, tick int64) byte { return byte(tick/3%2) + 1 }
	flip := worldtest.Flips(0, 1, 48)
	blurred := func(_ int, t time.Duration) time.Duration { return t.Truncate(15625 * time.Microsecond) }
	stopsEarly := func(host, _ int, _ dissect.SampleKind, tick int64) bool { return host == 1 && tick >= 49 }
	for want, result := range map[string]*desync.Result{
		"The peers agree on the 600 inputs that could be compared.":                                                         stages.Result(world{}.Observers(0, 1)),
		"The peers agree on the 98 inputs that could be compared, at 49 ticks of 900.":                                      stages.Result(world{Ticks: 900, Drops: stopsEarly}.Observers(0, 1)),
		"Desync at tick 48: player 0 sent 01, but player 1 received 05.":                                                    stages.Result(world{Input: ones, Change: flip}.Observers(0, 1)),
		"Desync at tick 48: for the input of player 0, 0 has 01 and 1 has 05.":                                              stages.Result(world{Input: ones, Change: flip, Delay: 50 * time.Microsecond, Clock: blurred}.Observers(0, 1)),
		"Inconclusive: 0 holds only one view of each input.":                                                                stages.Result(world{}.Observers(0)),
		"Inconclusive: 2 shares no match with the other captures.":                                                          stages.Result(append(world{}.Observers(0, 1), world{Players: 3, Seed: 5}.Observers(2)...)),
		"Desync at tick 30: the checksum is 1e for player 1 and 1 other, and 1f for player 0; they last agreed at tick 20.": stages.Result(world{Players: 3, Checksum: worldtest.Diverges(0, 30)}.Observers(0)),
	} {
		if result.Summary != want {
			t.Errorf("got  %s\nwant %s", result.Summary, want)
		}
	}
}

func TestTheHopAndTheTableOfPeers(t *testing.T) {
	w := world{Players: 3, HasServer: true, Change: worldtest.Flips(server, 2, 50)}
	m := stages.Result(w.Observers(0, 1, 2, server)).Matches[0]
	d := m.Differences[0]
	var roles []desync.Role
	for _, v := range d.Views {
		roles = append(roles, v.Role)
	}
	if d.Hop != "between the server (99) and player 2 (2)" || d.OddOneOut != "2" || !slices.Equal(roles, []desync.Role{desync.Sent, desync.Relayed, desync.Relayed, desync.Received}) {
		t.Errorf("hop %q, odd one %q, roles %v", d.Hop, d.OddOneOut, roles)
	}
	for _, row := range d.Peers.Rows {
		if odd := slices.IndexFunc(row.Cells, func(c desync.PeerCell) bool { return c.Odd }); (odd == 2) != (row.Tick == 50) || len(d.Peers.Rows) != 8 {
			t.Errorf("%+v", row)
		}
	}
	for row := range m.Lanes[d.Lane].Rows {
		if (row.Status == desync.Differs) != (row.Tick == 50) || row.Left().Source != "0" || row.Right().Source != "2" {
			t.Fatalf("tick %d has status %d, between %+v and %+v", row.Tick, row.Status, row.Left(), row.Right())
		}
	}
}

func TestInputsInTwoUnplacedCapturesAreNotSaidToBeInOne(t *testing.T) {
	blurred := func(_ int, at time.Duration) time.Duration { return at.Truncate(15625 * time.Microsecond) }
	r := stages.Result(world{Delay: 50 * time.Microsecond, Clock: blurred}.Observers(0, 1))
	if got := r.Matches[0].Unchecked[0]; !strings.Contains(got, "captures that may be from one place") {
		t.Error(got)
	}
}
