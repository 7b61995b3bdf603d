package desync

import (
	"cmp"
	"slices"
	"time"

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

// allChanges lets a likeness rest on a whole match.
const allChanges = 1 << 24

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
	// isRough means that timestamps too coarse for the delay gave the ends.
	isRough bool
	traffic []Direction // by sending side, if measured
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
	if ours, theirs := p.a.match.info.Identity, p.b.match.info.Identity; ours != theirs && ours != "" && theirs != "" {
		return false
	}
	var ways [2]*crossing
	for side := range dissect.Side(2) {
		if !p.samePlayers(side) {
			return false
		}
		ways[side] = newCrossing(p.a.packets[side].read(), p.b.packets[side^p.flip].read())
	}
	isAnchored := p.mayRecur() && p.anchor(ways)
	p.shared = ways[0].shared + ways[1].shared
	medians := medianLags(ways)
	if len(medians) == 0 {
		return false
	}
	p.offset = medians[0] + (medians[len(medians)-1]-medians[0])/2
	p.both = spanOf(ways[0].packets[0], ways[1].packets[0]).within(spanOf(ways[0].packets[1], ways[1].packets[1]).moved(-p.offset))
	if !p.isOneFlow(ways, (medians[len(medians)-1] - medians[0]).Abs()) {
		return false
	}
	if p.mayRecur() && !isAnchored && p.mayBeAWrapApart() {
		return false
	}
	if len(medians) == 2 {
		p.orient(ways)
		p.measure(ways)
	} else {
		p.oneSpot = isConstant(ways[0].lags) && isConstant(ways[1].lags) && !p.hasConflicts()
	}
	return true
}

// medianLags has one for each direction of which the captures share packets.
func medianLags(ways [2]*crossing) (medians []time.Duration) {
	for _, way := range ways {
		if way.shared > 0 {
			medians = append(medians, median(durationsOf(way.lags)))
		}
	}
	return medians
}

// hasConflicts reports whether the captures show different inputs, which two
// that were taken at one spot cannot.
func (p *linkPair) hasConflicts() bool {
	return p.likenessOver(0, allChanges).conflicts+p.likenessOver(1, allChanges).conflicts > 0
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
	isStuck := min(shares[0], shares[1]) >= certainShare // each side may repeat one packet for ever
	if p.shared < min(fewPackets, max(1, sizes[0]+sizes[1])) && !isStuck {
		return false
	}
	fits := func(side dissect.Side) bool {
		return sizes[side] < fewPackets && sizes[side.Other()] > 0 && !p.isRelay() || p.samplesFit(side, shares[side])
	}
	fit := [2]bool{fits(0), fits(1)}
	if fit[0] && fit[1] {
		return max(shares[0], shares[1]) >= possibleShare
	}
	// One direction may be spoilt from the first tick on. A host may send alike
	// to two peers, so names or addresses must show that the peer is the same.
	good := dissect.Side(0)
	if fit[1] {
		good = 1
	}
	isSamePeer := p.sameAddresses() == 2 || len(p.a.namedInputs(good.Other())) > 0 && ways[good.Other()].shared > 0
	if !fit[good] || shares[good] < oneWayShare || !isSamePeer {
		return false
	}
	l := p.likeness(good)
	// One wrong change spoils every later value, and leaves later packets alike.
	isDeltas := slices.ContainsFunc(p.a.inputs(good.Other()), func(s *stream) bool { return s.Deltas })
	return l.agreed >= tellingChanges && l.isAlike() && !p.isRelay() || isDeltas && l.conflicts == 0 && shares[good.Other()] >= possibleShare
}

func (p *linkPair) isRelay() bool { return p.a.carriesRelayed(0) || p.a.carriesRelayed(1) }

// samplesFit tells a lossy or damaged flow from another match with some equal
// packets. Without tick numbers, most packets of any two matches may be equal.
func (p *linkPair) samplesFit(side dissect.Side, share float64) bool {
	isNumbered := !slices.ContainsFunc(p.a.inputs(side), func(s *stream) bool { return s.Unnumbered })
	if share < possibleShare || share >= certainShare && isNumbered && !p.mayRecur() {
		return share >= possibleShare
	}
	l := p.likeness(side)
	if l.changes() == 0 {
		return share >= reliableShare
	}
	return l.isClose() || l.isAlike() && !p.mayRecur() || l.changes() < tellingChanges && share >= oneWayShare
}

func (p *linkPair) likeness(side dissect.Side) likeness {
	const enoughChanges = 256
	return p.likenessOver(side, enoughChanges)
}

func (p *linkPair) likenessOver(side dissect.Side, changes int) (l likeness) {
	for _, s := range p.a.inputs(side) {
		for _, t := range p.b.inputs(side ^ p.flip) {
			if s.Player != t.Player {
				continue
			}
			v, w := newView(s, borrowed), newView(t, borrowed)
			tracks := []*track{v.load(), w.load()}
			if s.Unnumbered {
				realign(tracks)
			}
			l.add(resemble(tracks[0], tracks[1], shiftTo(v, w, p.offset, p.period()), changes).likeness)
		}
	}
	return l
}
