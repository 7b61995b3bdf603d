package place_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

type world = worldtest.World

// firstEnd returns where the first run's observer stood.
func firstEnd(runs []*record.Run) (dissect.Side, place.Basis) {
	m := align.Matches(runs, clock.Relate(pair.Ties(runs)))[0]
	return place.Find(compare.Compare(m)).End(runs[0])
}

// blurred hides the delay in the clocks' grain.
func blurred(w world) world {
	w.Delay = 100 * time.Microsecond
	w.Clock = func(host int, t time.Duration) time.Duration {
		return (t + time.Duration(host)*time.Millisecond).Truncate(15625 * time.Microsecond)
	}
	return w
}

func TestWhatProvesAnEnd(t *testing.T) {
	for name, test := range map[string]struct {
		world
		hosts []int
		side  dissect.Side
		basis place.Basis
	}{
		"one capture":             {world{}, []int{0}, 0, place.Unproven},
		"two":                     {world{}, []int{1, 0}, 1, place.Timing},
		"two with coarse clocks":  {blurred(world{}), []int{1, 0}, 0, place.Unproven},
		"the user's word":         {world{TakenAt: map[int]netip.AddrPort{0: worldtest.Address(1)}}, []int{0, 1}, 1, place.Told},
		"the word on the other":   {world{TakenAt: map[int]netip.AddrPort{0: worldtest.Address(0)}}, []int{1, 0}, 1, place.Exclusion},
		"a host of several flows": {world{Players: 3}, []int{1}, 1, place.Flows},
		"two clients of a server": {world{HasServer: true}, []int{0, 1}, 0, place.Flows},
		"a client, or a filtered capture of its server": {blurred(world{HasServer: true}), []int{0, worldtest.Server}, 0, place.Unproven},
		"an echo of a changed input":                    {blurred(world{HasEchoes: true, Change: worldtest.Flips(0, 1, 50)}), []int{1, 0}, 1, place.Echoes},
	} {
		if side, basis := firstEnd(test.Runs(test.hosts...)); side != test.side || basis != test.basis {
			t.Errorf("%s: side %d on basis %d, want %d on %d", name, side, basis, test.side, test.basis)
		}
	}
}

func TestTheNearerHostMustAnswerClearlySooner(t *testing.T) {
	for _, test := range []struct {
		near, far time.Duration
		replies   int
		want      place.Basis
	}{{660, 1000, 3, place.Replies}, {670, 1000, 3, place.Unproven}, {100, 1000, 2, place.Unproven}, {0, 1000, 3, place.Unproven}} {
		runs := world{}.Runs(1)
		runs[0].Replies = [2][]time.Duration{slices.Repeat([]time.Duration{test.far}, test.replies), slices.Repeat([]time.Duration{test.near}, test.replies)}
		if side, basis := firstEnd(runs); basis != test.want || basis != place.Unproven && side != 1 {
			t.Errorf("%+v: side %d on basis %d", test, side, basis)
		}
	}
}

func TestOpposedFlagsProveTwoPlacesButNoEnd(t *testing.T) {
	ways := map[bool]capture.Direction{false: capture.Inbound, true: capture.Outbound}
	for name, test := range map[string]struct {
		flags func(host, from int) capture.Direction
		want  clock.Distance
	}{
		"one at each peer":    {func(host, from int) capture.Direction { return ways[host == from] }, clock.Apart},
		"both mirrored":       {func(host, from int) capture.Direction { return ways[host != from] }, clock.Apart},
		"both as at one peer": {func(_, from int) capture.Direction { return ways[from == 0] }, clock.Unknown},
		"at a mirror port":    {func(host, from int) capture.Direction { return ways[host+from == 0] }, clock.Unknown},
		"in one capture only": {func(host, from int) capture.Direction { return ways[host == from] * capture.Direction(host) }, clock.Unknown},
	} {
		runs := blurred(world{Flags: test.flags}).Runs(0, 1)
		places := place.Find(compare.Compare(align.Matches(runs, clock.Relate(pair.Ties(runs)))[0]))
		if _, basis := places.End(runs[0]); places.Distance(runs[0].Observer, runs[1].Observer) != test.want || basis != place.Unproven {
			t.Errorf("%s: distance %d, basis %d", name, places.Distance(runs[0].Observer, runs[1].Observer), basis)
		}
	}
}
