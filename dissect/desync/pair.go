package desync

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// The share of a direction's packets that two captures must have in common.
const (
	certainShare  = 0.95
	possibleShare = 0.2 // the samples then decide
	reliableShare = 0.5 // where samples cannot
	oneWayShare   = 0.8 // if the other direction has nothing in common
	fewPackets    = 3
)

// samePlace is the round trip below which two captures were taken at one spot.
const samePlace = time.Microsecond

// linkPair is one flow in two captures. Its sides are those of a's flow.
type linkPair struct {
	a, b    *link
	flip    dissect.Side // turns a's sides into b's
	offset  time.Duration
	shared  int
	share   float64
	both    span // by a's clock
	oneSpot bool
	// If oriented, a was taken nearer to side aNear, and b nearer to the other.
	oriented bool
	aNear    dissect.Side
	traffic  []Direction // by sending side, if measured
}

// pairLinks finds the flows that several captures show.
func pairLinks(links []*link) []*linkPair {
	var found []*linkPair
	for _, c := range findCandidates(links) {
		p := &linkPair{a: links[c.a], b: links[c.b], flip: c.flip}
		if p.examine() {
			found = append(found, p)
		}
	}
	slices.SortStableFunc(found, func(p, q *linkPair) int {
		return cmp.Or(cmp.Compare(q.share*float64(q.shared), p.share*float64(p.shared)), q.sameAddresses()-p.sameAddresses())
	})
	var kept []*linkPair
	byLink := map[*link][]*linkPair{}
	for _, p := range found {
		if !slices.ContainsFunc(byLink[p.a], p.excludes) && !slices.ContainsFunc(byLink[p.b], p.excludes) {
			kept = append(kept, p)
			byLink[p.a], byLink[p.b] = append(byLink[p.a], p), append(byLink[p.b], p)
		}
	}
	return kept
}

func (p *linkPair) sameAddresses() (count int) {
	for side := range dissect.Side(2) {
		if p.a.flow.Ends[side] == p.b.flow.Ends[side^p.flip] {
			count++
		}
	}
	return count
}

// excludes reports whether two pairs claim the same stretch of a link. One
// capture may show in pieces what the other shows whole.
func (p *linkPair) excludes(q *linkPair) bool {
	if p.a.source != q.a.source || p.b.source != q.b.source {
		return false
	}
	common := p.both.within(q.both)
	if p.b == q.b {
		common = p.both.moved(p.offset).within(q.both.moved(q.offset))
	}
	return common.from <= common.to || (p.offset-q.offset).Abs() > time.Second
}

// examine reports whether the links are one flow, and if so measures it.
func (p *linkPair) examine() bool {
	var ways [2]*crossing
	var medians []time.Duration
	for side := range dissect.Side(2) {
		if !p.samePlayers(side) {
			return false
		}
		ways[side] = newCrossing(p.a.packets[side].read(), p.b.packets[side^p.flip].read())
		if p.shared += ways[side].shared; ways[side].shared > 0 {
			medians = append(medians, median(durationsOf(ways[side].lags)))
		}
	}
	if len(medians) == 0 {
		return false
	}
	p.offset = medians[0] + (medians[len(medians)-1]-medians[0])/2
	p.both = spanOf(ways[0].packets[0], ways[1].packets[0]).within(spanOf(ways[0].packets[1], ways[1].packets[1]).moved(-p.offset))
	if !p.isOneFlow(ways, (medians[len(medians)-1] - medians[0]).Abs()) {
		return false
	}
	if len(medians) == 2 {
		p.orient(ways)
		p.measure(ways)
	} else {
		p.oneSpot = isConstant(ways[0].lags) && isConstant(ways[1].lags)
	}
	return true
}

func isConstant(lags []lag) bool {
	return !slices.ContainsFunc(lags, func(l lag) bool { return l.by != 0 })
}

func spanOf(directions ...[]packet) (s span) {
	started := false
	for _, packets := range directions {
		if len(packets) == 0 {
			continue
		}
		own := span{packets[0].time, packets[len(packets)-1].time}
		if started {
			own = span{min(s.from, own.from), max(s.to, own.to)}
		}
		s, started = own, true
	}
	return s
}

// samePlayers rules out flows whose senders are known to be different players.
func (p *linkPair) samePlayers(side dissect.Side) bool {
	ours, theirs := p.a.namedInputs(side), p.b.namedInputs(side^p.flip)
	return len(ours) == 0 || len(theirs) == 0 || slices.ContainsFunc(ours, func(s *stream) bool {
		return slices.ContainsFunc(theirs, func(t *stream) bool { return s.Player == t.Player })
	})
}

func (p *linkPair) isOneFlow(ways [2]*crossing, roundTrip time.Duration) bool {
	const longestRoundTrip = 10 * time.Second
	if roundTrip > longestRoundTrip {
		return false
	}
	slack := roundTrip + time.Millisecond
	both := span{p.both.from.Add(-slack), p.both.to.Add(slack)}
	var shares [2]float64
	var sizes [2]int
	for side := range dissect.Side(2) {
		shares[side], sizes[side] = ways[side].share(both, p.offset)
	}
	p.share = (shares[0] + shares[1]) / 2
	if p.shared < min(fewPackets, max(1, sizes[0]+sizes[1])) {
		return false
	}
	fits := func(side dissect.Side) bool {
		return shares[side] >= certainShare || sizes[side] < fewPackets && sizes[side.Other()] > 0 && !p.isRelay() || p.samplesFit(side, shares[side])
	}
	fit := [2]bool{fits(0), fits(1)}
	if fit[0] && fit[1] {
		return max(shares[0], shares[1]) >= possibleShare
	}
	// One direction may be spoilt from the first tick on. That is believed
	// only if the players are named, since a host may send alike to two peers.
	good := dissect.Side(0)
	if fit[1] {
		good = 1
	}
	if !fit[good] || shares[good] < oneWayShare || p.isRelay() || len(p.a.namedInputs(good.Other())) == 0 {
		return false
	}
	l, _ := p.likeness(good)
	return l.agreed >= tellingChanges && l.isAlike() && ways[good.Other()].shared > 0
}

func (p *linkPair) isRelay() bool { return p.a.carriesRelayed(0) || p.a.carriesRelayed(1) }

// samplesFit tells a lossy or damaged flow from another match with some equal packets.
func (p *linkPair) samplesFit(side dissect.Side, share float64) bool {
	if share < possibleShare {
		return false
	}
	l, numbered := p.likeness(side)
	if !numbered {
		return share >= reliableShare
	}
	return l.isAlike() || l.changes() < tellingChanges && share >= oneWayShare
}

func (p *linkPair) likeness(side dissect.Side) (l likeness, numbered bool) {
	const enoughChanges = 256
	period := max(p.a.match.info.TickPeriod, p.b.match.info.TickPeriod)
	for _, s := range p.a.inputs(side) {
		for _, t := range p.b.inputs(side ^ p.flip) {
			if s.Player == t.Player && !s.Unnumbered {
				v, w := newView(s, borrowed), newView(t, borrowed)
				l.add(resemble(v.load(), w.load(), shiftTo(v, w, p.offset, period), enoughChanges).likeness)
				numbered = true
			}
		}
	}
	return l, numbered
}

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
