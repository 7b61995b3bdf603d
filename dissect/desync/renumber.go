package desync

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// sameMoment is how near in time two samples must be to relate two
	// numberings without help from the tick rate.
	sameMoment = 250 * time.Millisecond
	maxLeaps   = 64 // over holes, in search of such samples
)

// renumber makes the ticks of the parts, given as their views, wrap equally
// often. The first part sets the numbering. Each other one waits, if it can,
// for a part that was captured at the same time.
func (c *cast) renumber(parts [][]*view, periods []int64) {
	var settled []*view
	var waiting []int
	for i, views := range parts {
		if i == 0 || periods[i] <= 0 {
			settled = append(settled, views...)
		} else {
			waiting = append(waiting, i)
		}
	}
	for len(waiting) > 0 {
		next, best, bestGap := 0, map[*player]wraps(nil), time.Duration(math.MaxInt64)
		for k, i := range waiting {
			if found, gap := c.wrapsOf(parts[i], settled, periods[i]); gap < bestGap {
				next, best, bestGap = k, found, gap
			}
			if bestGap <= sameMoment {
				break
			}
		}
		for _, v := range parts[waiting[next]] {
			if v.Kind != dissect.Setup && !v.Unnumbered {
				v.shift += best[c.clockOf(v)].shift
			}
		}
		settled = append(settled, parts[waiting[next]]...)
		waiting = slices.Delete(waiting, next, next+1)
	}
}

// clockOf returns the same for views whose ticks share a numbering.
func (c *cast) clockOf(v *view) *player {
	if c.info.OwnClocks {
		return v.player
	}
	return nil
}

// wraps turns one view's ticks into another's.
type wraps struct {
	shift int64         // a multiple of the period
	gap   time.Duration // between the two samples that it rests on
}

// wrapsOf relates each clock of a part to the settled views, and returns the
// least gap among them.
func (c *cast) wrapsOf(views, settled []*view, period int64) (map[*player]wraps, time.Duration) {
	found, least := map[*player]wraps{}, time.Duration(math.MaxInt64)
	// Inputs go first, since they are dense enough to be placed by their time.
	for _, kind := range []dissect.SampleKind{dissect.Input, dissect.Echo, dissect.State} {
		for _, v := range views {
			for _, w := range settled {
				known, ok := found[c.clockOf(v)]
				if ok && known.gap <= sameMoment || v.Kind != kind || v.Unnumbered || w.Kind != kind || w.player != v.player {
					continue
				}
				if other := wrapsBetween(w, v, v.ahead-w.ahead, period); !ok || other.gap < known.gap {
					found[c.clockOf(v)], least = other, min(least, other.gap)
				}
			}
		}
	}
	return found, least
}

// shiftTo returns the multiple of the period that turns b's ticks into a's,
// given how far b's clock is ahead.
func shiftTo(a, b *view, bAhead time.Duration, period int64) int64 {
	if period <= 0 {
		return 0
	}
	return wrapsBetween(a, b, bAhead, period).shift
}

func wrapsBetween(a, b *view, bAhead time.Duration, period int64) wraps {
	var apart int64
	gap, at := time.Duration(math.MaxInt64), firstOf(b.chunks[0]).Time.Add(-bAhead)
	for range maxLeaps {
		aTick, aTime := a.sampleAt(at)
		bTick, bTime := b.sampleAt(max(at, aTime).Add(bAhead))
		bTime = bTime.Add(-bAhead)
		if later := bTime.Sub(aTime); later.Abs() < gap.Abs() {
			apart, gap = aTick-bTick, later
		}
		if gap.Abs() <= sameMoment || bTime <= at {
			break
		}
		at = bTime
	}
	if gap.Abs() > sameMoment {
		apart += int64(cmp.Or(a.tickRate(), b.tickRate()) * gap.Seconds())
	}
	apart += period / 2
	return wraps{apart - (apart%period+period)%period, gap.Abs()}
}

// sampleAt returns the first sample from a time on, or else the last one before it.
func (v *view) sampleAt(t capture.Time) (tick int64, at capture.Time) {
	after := sort.Search(len(v.chunks), func(i int) bool { return firstOf(v.chunks[i]).Time > t })
	found := false
	for _, chunk := range v.chunks[max(after-1, 0):min(after+1, len(v.chunks))] {
		readChunk(chunk, func(s *dissect.Sample) bool {
			if !found {
				tick, at, found = s.Tick+v.shift, s.Time, s.Time >= t
			}
			return !found
		})
	}
	return tick, at
}

// tickRate returns the ticks in a second, or 0 if the view is too short to tell.
func (v *view) tickRate() float64 {
	first := firstOf(v.chunks[0])
	tick, at := v.sampleAt(math.MaxInt64)
	if at.Sub(first.Time) < time.Second {
		return 0
	}
	return float64(tick-v.shift-first.Tick) / at.Sub(first.Time).Seconds()
}
