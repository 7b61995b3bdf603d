package desync

import (
	"time"

	"github.com/tickshark/tickshark/capture"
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
	if gap.Abs() < samePlace { // timestamps may be coarser than the delay
		for _, g := range gaps {
			gap += g / time.Duration(len(gaps))
		}
	}
	p.oneSpot = gap.Abs() < samePlace
	if p.oriented = !p.oneSpot; gap < 0 {
		p.aNear = 1
	}
	aSide, aTold := p.a.sideAt(p.a.source.takenAt)
	bSide, bTold := p.b.sideAt(p.b.source.takenAt)
	switch bSide ^= p.flip; {
	case aTold && bTold && aSide == bSide:
		p.oriented, p.oneSpot = false, true
	case p.oneSpot:
	case aTold:
		p.aNear = aSide
	case bTold:
		p.aNear = bSide.Other()
	}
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
