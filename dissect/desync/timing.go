package desync

import (
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// samePlace is the round trip below which two captures were taken at one spot.
const samePlace = time.Microsecond

// orient works out the ends. A packet from a's end reaches b late and one from
// b's end reaches a late, so the direction with the larger lag leaves a's end.
// Lags are set against their neighbours in time, in case the clocks drift.
func (p *linkPair) orient(ways [2]*crossing) {
	back := ways[1].lags
	gaps := make([]time.Duration, len(ways[0].lags))
	for i, l := range ways[0].lags {
		for len(back) > 1 && back[1].at.Sub(l.at).Abs() <= back[0].at.Sub(l.at).Abs() {
			back = back[1:]
		}
		gaps[i] = l.by - back[0].by
	}
	gap := median(gaps)
	if gap.Abs() <= resolution(ways) { // the delay then shows only in how often a packet crosses a step of the clock
		base := ways[0].lags[0].by
		gap, p.isRough = meanLag(ways[0].lags, base)-meanLag(ways[1].lags, base), true
	}
	if p.oriented = gap.Abs() >= samePlace; gap < 0 {
		p.aNear = 1
	}
	if p.isRough {
		p.orientByEchoes()
	}
	p.oneSpot = !p.oriented && !p.hasConflicts()
	aSide, aTold := p.a.sideAt(p.a.source.takenAt)
	bSide, bTold := p.b.sideAt(p.b.source.takenAt)
	switch bSide ^= p.flip; {
	case aTold && bTold && aSide == bSide:
		p.oriented, p.oneSpot = false, true
	case !p.oriented:
	case aTold:
		p.aNear = aSide
	case bTold:
		p.aNear = bSide.Other()
	}
}

// orientByEchoes needs no clock. A receiver echoes what reached it, so a capture
// that alone shows wrong echoes was taken nearer to the inputs' sender.
func (p *linkPair) orientByEchoes() {
	for side := range dissect.Side(2) {
		if atA, atB := p.a.hasWrongEchoes(side), p.b.hasWrongEchoes(side^p.flip); atA != atB {
			if p.oriented, p.aNear = true, side; atB {
				p.aNear = side.Other()
			}
			return
		}
	}
}

func (l *link) hasWrongEchoes(of dissect.Side) bool {
	for _, offers := range l.inputs(of) {
		for _, s := range l.streams {
			if s.Kind == dissect.Echo && s.From != of && s.Player == offers.Player &&
				resemble(newView(offers, borrowed).load(), newView(s, borrowed).load(), 0, allChanges).conflicts > 0 {
				return true
			}
		}
	}
	return false
}

// resolution returns the step of the coarser capture's timestamps, to a power of ten.
func resolution(ways [2]*crossing) (coarsest time.Duration) {
	for _, packets := range ways[0].packets {
		step := time.Second
		for _, p := range thinned(packets, maxLags) {
			for p.time.Sub(packets[0].time)%step != 0 {
				step /= 10
			}
		}
		coarsest = max(coarsest, step)
	}
	return coarsest
}

// meanLag counts from base, so that the sum cannot overflow.
func meanLag(lags []lag, base time.Duration) time.Duration {
	var sum time.Duration
	for _, l := range lags {
		sum += l.by - base
	}
	return sum / time.Duration(len(lags))
}

func (p *linkPair) measure(ways [2]*crossing) {
	if !p.oriented {
		return
	}
	offset := p.driftingOffset(ways)
	reliable := p.a.flow.Transport == capture.TCP
	p.traffic = make([]Direction, 2)
	p.traffic[p.aNear] = ways[p.aNear].traffic(offset, p.both, reliable)
	backwards := func(t capture.Time) time.Duration { return -offset(t.Add(-p.offset)) }
	p.traffic[p.aNear.Other()] = ways[p.aNear.Other()].reversed().traffic(backwards, p.both.moved(p.offset), reliable)
}

// driftingOffset returns the clock offset by a's time. In a long capture two
// clocks can drift apart by more than a LAN's delay.
func (p *linkPair) driftingOffset(ways [2]*crossing) func(capture.Time) time.Duration {
	const minLags, minSpan, maxDrift = 30, 30 * time.Second, 500e-6
	var slope float64
	for _, way := range ways {
		third := len(way.lags) / 3
		if len(way.lags) < minLags || p.both.to.Sub(p.both.from) < minSpan {
			slope = 0
			break
		}
		early, late := way.lags[:third], way.lags[2*third:]
		if apart := late[len(late)/2].at.Sub(early[third/2].at); apart > 0 {
			slope += float64(median(durationsOf(late))-median(durationsOf(early))) / float64(apart) / 2
		}
	}
	if slope > maxDrift || slope < -maxDrift {
		slope = 0
	}
	middle := ways[0].lags[len(ways[0].lags)/2].at
	return func(t capture.Time) time.Duration { return p.offset + time.Duration(slope*float64(t.Sub(middle))) }
}
