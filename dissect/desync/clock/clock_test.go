package clock_test

import (
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/pair"
)

type world = worldtest.World

const windowsGrain = 15625 * time.Microsecond

func relate(t *testing.T, a, b world, hostB int) *clock.Relation {
	t.Helper()
	relations := clock.Relate(pair.Ties(append(a.Runs(0), b.Runs(hostB)...)))
	if len(relations) != 1 {
		t.Fatalf("%d ties", len(relations))
	}
	return relations[0]
}

func coarse(grain time.Duration) func(int, time.Duration) time.Duration {
	return func(host int, t time.Duration) time.Duration {
		return (t + time.Duration(host)*grain/3).Truncate(grain)
	}
}

func TestEndsAreProvenOrUnknown(t *testing.T) {
	for name, test := range map[string]struct {
		world
		want clock.Distance
	}{
		"a cable's delay": {world{Delay: 5 * time.Microsecond}, clock.Apart},
		"three ticks":     {world{Ticks: 3}, clock.Apart},
		"two ticks":       {world{Ticks: 2}, clock.Unknown},
		"drift":           {world{Clock: func(host int, t time.Duration) time.Duration { return t + time.Duration(host)*t/50 }}, clock.Apart},
		"a step back": {world{Clock: func(host int, t time.Duration) time.Duration {
			return t - time.Duration(host)*(t/(3*time.Second))*time.Hour
		}}, clock.Apart},
		"a delay above the grain":  {world{Clock: coarse(time.Millisecond)}, clock.Apart},
		"a delay within the grain": {world{Clock: coarse(windowsGrain), Delay: 100 * time.Microsecond}, clock.Unknown},
		"packets that cross":       {world{Clock: coarse(time.Second), Delay: 15 * time.Millisecond}, clock.Apart},
	} {
		if r := relate(t, test.world, test.world, 1); r.Distance != test.want || r.Near != 0 {
			t.Errorf("%s: distance %d from side %d", name, r.Distance, r.Near)
		}
	}
}

func TestTwoSniffersAtOneEndAreTogether(t *testing.T) {
	for _, jitter := range []time.Duration{0, 3, 80} {
		late := world{Clock: func(_ int, t time.Duration) time.Duration {
			return t + time.Hour + t/time.Microsecond*7919%(jitter+1)*time.Microsecond
		}}
		if r := relate(t, world{}, late, 0); r.Distance != clock.Together {
			t.Errorf("jitter of %d µs: distance %d", jitter, r.Distance)
		}
	}
}

func TestTheBoundsHoldTheOffset(t *testing.T) {
	const offset = -41500 * time.Millisecond
	for _, grain := range []time.Duration{time.Microsecond, time.Millisecond, windowsGrain} {
		w := world{Clock: func(host int, t time.Duration) time.Duration { return t.Truncate(grain) + time.Duration(host)*offset }}
		r := relate(t, w, w, 1)
		if p := r.Pieces[0]; p.Low > offset || p.High < offset || clock.Grain(r.A) != grain {
			t.Errorf("grain %v: read as %v, with bounds %+v", grain, clock.Grain(r.A), p)
		}
	}
}

func TestNetworkFigures(t *testing.T) {
	w := world{
		Clock: func(host int, t time.Duration) time.Duration {
			return t + time.Duration(host)*(1+t/(3*time.Second))*time.Hour
		},
		Change: func(from, _, _ int, tick int64, value []byte) []byte {
			if from == 0 && tick%10 == 5 {
				return nil
			}
			return value
		},
	}
	for side, d := range relate(t, w, w, 1).Traffic(0) {
		if d.Sent != worldtest.Ticks || d.Lost != (1-side)*worldtest.Ticks/10 || d.DelayP95 != worldtest.Delay || d.Duplicated+d.Reordered+d.Unmatched != 0 {
			d.Series = nil
			t.Errorf("side %d: %+v", side, d)
		}
	}
}
