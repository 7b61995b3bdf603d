package desync

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
)

// When ticks wrap and inputs have few values, the same packets come again with
// every wrap. Equal packets then show neither that two captures are of one flow
// nor how their clocks relate, so the changes of the inputs must.
const (
	// shortPeriod ticks wrap within seconds.
	shortPeriod = 1024
	// anchorWindow is longer than any delay of a packet.
	anchorWindow = 2 * time.Second
)

func (p *linkPair) period() int64 { return max(p.a.match.info.TickPeriod, p.b.match.info.TickPeriod) }

// mayRecur reports whether either capture may hold packets of several wraps.
func (p *linkPair) mayRecur() bool {
	period := p.period()
	return period > 0 && (period <= shortPeriod || slices.ContainsFunc(slices.Concat(p.a.streams, p.b.streams), func(s *stream) bool {
		return !s.Unnumbered && int64(s.samples.total) > period
	}))
}

// anchor ties both directions to the wrap at which the inputs fit, if there is one.
func (p *linkPair) anchor(ways [2]*crossing) bool {
	guesses := medianLags(ways)
	if len(guesses) == 0 {
		return false
	}
	offset, ok := p.offsetByInputs(guesses[0])
	if ok {
		ways[0].anchor(offset)
		ways[1].anchor(offset)
	}
	return ok
}

// offsetByInputs finds the wrap at which some player's inputs fit, and returns
// how far b's clock is then ahead, give or take the delay. Scripted inputs fit
// at many wraps, and of those it takes the nearest to a guess.
func (p *linkPair) offsetByInputs(guess time.Duration) (offset time.Duration, ok bool) {
	var fits []resemblance
	for side := range dissect.Side(2) {
		for _, s := range p.a.inputs(side) {
			for _, t := range p.b.inputs(side ^ p.flip) {
				if s.Player == t.Player && !s.Unnumbered {
					fits = append(fits, fittingWraps(trackPair{a: newView(s, borrowed).load(), b: newView(t, borrowed).load()}, p.period())...)
				}
			}
		}
	}
	if len(fits) == 0 {
		return 0, false
	}
	most := slices.MaxFunc(fits, func(a, b resemblance) int { return cmp.Compare(a.agreed, b.agreed) }).agreed
	for _, r := range fits {
		if lag := median(r.lags); 2*r.agreed >= most && (!ok || (lag-guess).Abs() < (offset-guess).Abs()) {
			offset, ok = lag, true
		}
	}
	return offset, ok
}

func fittingWraps(p trackPair, period int64) (fits []resemblance) {
	if len(p.a.entries) == 0 || len(p.b.entries) == 0 {
		return nil
	}
	for _, shift := range shiftsToTry(p, period) {
		if r := resemble(p.a, p.b, shift, changesPerTrial); r.isClose() {
			fits = append(fits, r)
		}
	}
	return fits
}

// anchor makes packets count as the same only if b's is about offset later than a's.
func (c *crossing) anchor(offset time.Duration) {
	a, b := c.packets[0], c.packets[1]
	c.offset, c.isAnchored = offset, true
	var lags []lag
	nearest := make([]int32, len(a)) // by head: the last one found, + 1
	for i, p := range b {
		head, due := c.heads[i], p.time.Add(-offset)
		if head < 0 {
			continue
		}
		at := max(head, nearest[head]-1)
		for c.next[at] >= 0 && a[c.next[at]].time.Sub(due).Abs() <= a[at].time.Sub(due).Abs() {
			at = c.next[at]
		}
		if nearest[head] = at + 1; a[at].time.Sub(due).Abs() > anchorWindow {
			c.heads[i] = -1
			continue
		}
		lags = append(lags, lag{a[at].time, p.time.Sub(a[at].time)})
	}
	c.shared, c.lags = len(lags), thinned(lags, maxLags)
	slices.SortStableFunc(c.lags, func(l, k lag) int { return cmp.Compare(l.at, k.at) })
}

// mayBeAWrapApart reports whether samples differ although no wrap was found at
// which the inputs fit. Idle players look alike at any wrap, so such a
// difference is not believed.
func (p *linkPair) mayBeAWrapApart() bool {
	l := p.likeness(0)
	l.add(p.likeness(1))
	return l.conflicts > 0 && !l.isClose()
}
