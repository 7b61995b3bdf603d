package desync

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
)

// vantage is where on a flow's way a capture was taken.
type vantage struct {
	// near marks the end that it was taken at. Both mean between two other
	// captures, and neither that it cannot be told.
	near [2]bool
	// byReplies marks an end that rests only on who answers sooner, which a
	// game that polls once a frame can get wrong.
	byReplies bool
	spot      string
}

func (v vantage) side() (side dissect.Side, ok bool) {
	if v.near[1] {
		side = 1
	}
	return side, v.near[0] != v.near[1]
}

func (v vantage) position(from dissect.Side) position {
	switch side, ok := v.side(); {
	case !ok:
		return onTheWay
	case side == from:
		return atSender
	}
	return atReceiver
}

// locate finds the vantage of each link of the game: by timing where two
// captures share the flow, and otherwise from what one capture gives away.
func (g *game) locate() map[*link]*vantage {
	found := map[*link]*vantage{}
	for _, m := range g.parts {
		for _, l := range m.links {
			found[l] = &vantage{spot: m.source.name}
		}
	}
	for _, p := range g.pairs {
		if p.oriented && !p.isOverruled() {
			found[p.a].near[p.aNear] = true
			found[p.b].near[p.aNear.Other()^p.flip] = true
		}
		if p.oneSpot {
			spot := min(found[p.a].spot, found[p.b].spot)
			found[p.a].spot, found[p.b].spot = spot, spot
		}
	}
	for _, m := range g.parts {
		homes := homesOf(m, found)
		for _, l := range m.links {
			v := found[l]
			side, ok := l.sideAt(m.source.takenAt)
			if !ok && v.near == [2]bool{} {
				if side, ok = g.guessEnd(l, homes); !ok {
					side, ok = l.endByReplies()
					v.byReplies = true
				}
			}
			if ok {
				v.near[side], v.near[side.Other()] = true, false
			}
		}
	}
	g.dropRivalGuesses(found)
	return found
}

// isOverruled reports whether a capture by itself tells other ends than rough
// timing does.
func (p *linkPair) isOverruled() bool {
	isElsewhere := func(l *link, timed dissect.Side) bool {
		side, ok := l.endByDirection()
		if !ok {
			side, ok = l.endInCommon()
		}
		return ok && side != timed
	}
	return p.isRough && (isElsewhere(p.a, p.aNear) || isElsewhere(p.b, p.aNear.Other()^p.flip))
}

// dropRivalGuesses forgets the ends of a flow that two captures both claim.
func (g *game) dropRivalGuesses(found map[*link]*vantage) {
	for _, p := range g.pairs {
		a, aKnown := found[p.a].side()
		b, bKnown := found[p.b].side()
		if !p.oriented && !p.oneSpot && aKnown && bKnown && a == b^p.flip {
			found[p.a].near, found[p.b].near = [2]bool{}, [2]bool{}
		}
	}
}

// homesOf lists the addresses at which timing has placed a match's capture.
func homesOf(m *localMatch, found map[*link]*vantage) (homes []netip.AddrPort) {
	for _, l := range m.links {
		if side, ok := found[l].side(); ok {
			homes = append(homes, l.flow.Ends[side])
		}
	}
	return homes
}

func (g *game) guessEnd(l *link, homes []netip.AddrPort) (dissect.Side, bool) {
	if side, ok := l.endByDirection(); ok {
		return side, true
	}
	for _, home := range homes {
		if side, ok := l.sideAt(home); ok {
			return side, true
		}
	}
	if side, ok := l.endInCommon(); ok {
		return side, true
	}
	// A relay's capture would hold the other peers' flows too.
	if first, second := l.carriesRelayed(0), l.carriesRelayed(1); first != second && len(g.parts) > 1 {
		if first {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// endByDirection uses the capture's own record of what was sent and received.
func (l *link) endByDirection() (dissect.Side, bool) {
	for side := range dissect.Side(2) {
		other := side.Other()
		if l.sentHere[side] > 0 && l.cameHere[side] == 0 && l.sentHere[other] == 0 {
			return side, true
		}
	}
	return 0, false
}

// endInCommon finds the one host that all of a match's several flows share.
func (l *link) endInCommon() (side dissect.Side, ok bool) {
	isShared := func(end netip.AddrPort) bool {
		return !slices.ContainsFunc(l.match.links, func(other *link) bool { return !slices.Contains(other.flow.Ends[:], end) })
	}
	first, second := isShared(l.flow.Ends[0]), isShared(l.flow.Ends[1])
	if second {
		side = 1
	}
	return side, first != second
}

// endByReplies finds the host that clearly answers sooner: the other's answers
// have to cross the network twice.
func (l *link) endByReplies() (dissect.Side, bool) {
	const minReplies = 3
	if min(len(l.replies[0]), len(l.replies[1])) < minReplies {
		return 0, false
	}
	var prompt [2]time.Duration
	for side, replies := range l.replies {
		prompt[side] = quantile(slices.Clone(replies), 0.25)
	}
	for side := range dissect.Side(2) {
		if far := prompt[side.Other()]; far > 0 && prompt[side]*5 <= far*4 {
			return side, true
		}
	}
	return 0, false
}
