package desync

import (
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
)

// Two clients of a server share no flow. Their captures are tied by the
// inputs, which each holds for every player.
const (
	changesPerTrial = 128
	maxShiftsTried  = 4096
	maxContentGames = 256 // the search is quadratic
)

// kinship is the case for one tie.
type kinship struct {
	tie
	likeness
}

func (gr *grouping) joinByContent() {
	games := slices.DeleteFunc(gr.remaining(), func(g *game) bool { return len(g.namedInputs()) == 0 })
	games = games[:min(len(games), maxContentGames)]
	var cases []kinship
	for i, g := range games {
		for _, other := range games[i+1:] {
			if !g.mayJoin(other) {
				continue
			}
			if k, ok := kinshipOf(g, other); ok {
				cases = append(cases, k)
			}
		}
	}
	slices.SortStableFunc(cases, func(a, b kinship) int { return (b.agreed - b.differed) - (a.agreed - a.differed) })
	for _, k := range cases {
		if g, other := gr.gameOf[k.a], gr.gameOf[k.b]; g != other && g.mayJoin(other) {
			gr.join(k.tie)
		}
	}
}

func (g *game) namedInputs() (streams []*stream) {
	for _, m := range g.parts {
		for _, s := range m.streams {
			if s.Kind == dissect.Input && s.Player != "" && s.samples.total > 0 {
				streams = append(streams, s)
			}
		}
	}
	return streams
}

// mayJoin reports whether two games could be one, seen from both sides of a relay.
func (g *game) mayJoin(other *game) bool {
	ours, theirs := g.info().Identity, other.info().Identity
	if g.protocol() != other.protocol() || ours != theirs && ours != "" && theirs != "" {
		return false
	}
	for _, m := range g.parts {
		if slices.ContainsFunc(other.parts, func(n *localMatch) bool { return n.source == m.source }) {
			return false
		}
	}
	return slices.ContainsFunc(slices.Concat(g.namedInputs(), other.namedInputs()), func(s *stream) bool { return s.Relayed })
}

// trackPair is one player's inputs in two matches.
type trackPair struct {
	a, b *track
	// way is 1 if the inputs travel from a's host to b's, -1 for the reverse,
	// and 0 if they come to both from elsewhere.
	way int
}

func kinshipOf(g, other *game) (k kinship, ok bool) {
	fullest := func(g *game) *localMatch {
		return slices.MaxFunc(g.parts, func(a, b *localMatch) int { return a.samples - b.samples })
	}
	k.a, k.b = fullest(g), fullest(other)
	pairs := commonPlayers(k.a, k.b)
	if len(pairs) == 0 {
		return k, false
	}
	shifts := shiftsToTry(pairs[0], max(k.a.info.TickPeriod, k.b.info.TickPeriod))
	var best []resemblance
	for _, shift := range shifts {
		var sum likeness
		each := make([]resemblance, len(pairs))
		for i, p := range pairs {
			each[i] = resemble(p.a, p.b, shift, changesPerTrial)
			sum.add(each[i].likeness)
		}
		if best == nil || sum.agreed-sum.differed > k.agreed-k.differed {
			best, k.likeness = each, sum
		}
	}
	if best == nil {
		return k, false
	}
	k.offset = offsetFrom(pairs, best)
	sameIdentity := k.a.info.Identity != "" && k.a.info.Identity == k.b.info.Identity
	return k, k.isOneMatch(best, len(shifts) == 1, sameIdentity && !pairs[0].a.view.Unnumbered)
}

// isOneMatch asks for more where several numberings were tried, since one of
// them may fit by chance, and for less where the matches look alike otherwise.
func (k *kinship) isOneMatch(players []resemblance, oneNumbering, sameIdentity bool) bool {
	switch {
	case !oneNumbering:
		return k.agreed >= tellingChanges && k.agreed >= 3*k.differed
	case k.agreed >= tellingOpening && k.agreed >= k.differed:
		return true
	case sameIdentity && k.changes() < tellingChanges && k.agreed >= k.differed:
		return true
	case !sameIdentity && len(players) > 1 && !slices.ContainsFunc(players, func(r resemblance) bool { return r.agreed >= r.differed }):
		return false // scripted players open alike in any match, and one fault does not spoil them all
	}
	return !slices.ContainsFunc(players, func(r resemblance) bool { return r.changes() > 0 && r.opening < tellingOpening }) && k.opening > 0
}

func commonPlayers(a, b *localMatch) (pairs []trackPair) {
	nearestSource := func(m *localMatch, player string) (best *stream) {
		for _, s := range m.streams {
			if s.Kind == dissect.Input && s.Player == player && s.samples.total > 0 && (best == nil || best.Relayed && !s.Relayed) {
				best = s
			}
		}
		return best
	}
	for _, s := range a.streams {
		t := nearestSource(b, s.Player)
		if s.Player == "" || t == nil || s != nearestSource(a, s.Player) {
			continue
		}
		p := trackPair{a: newView(s, borrowed).load(), b: newView(t, borrowed).load()}
		if s.Unnumbered {
			realign([]*track{p.a, p.b})
		}
		if s.Relayed != t.Relayed {
			if p.way = 1; s.Relayed {
				p.way = -1
			}
		}
		if len(p.a.entries) > 0 && len(p.b.entries) > 0 {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

// shiftsToTry lists the multiples of the period under which the tracks overlap.
func shiftsToTry(p trackPair, period int64) (shifts []int64) {
	if period <= 0 || p.a.view.Unnumbered {
		return []int64{0}
	}
	as, bs := p.a.entries, p.b.entries
	lowest, highest := as[0].tick-bs[len(bs)-1].tick, as[len(as)-1].tick-bs[0].tick
	for shift := lowest / period * period; shift <= highest && len(shifts) < maxShiftsTried; shift += period {
		shifts = append(shifts, shift)
	}
	if len(shifts) == 1 { // it is still a guess
		shifts = append(shifts, shifts[0]+period)
	}
	return shifts
}

// offsetFrom estimates how far b's clock is ahead, taking the inputs of both
// hosts to be equally long on their way.
func offsetFrom(pairs []trackPair, found []resemblance) time.Duration {
	lags := map[int][]time.Duration{}
	var all []time.Duration
	for i, p := range pairs {
		own := found[i].lags
		if len(own) == 0 && p.a.entries[0].tick == p.b.entries[0].tick && !p.b.entries[0].is(neverCame) {
			own = []time.Duration{p.b.entries[0].time.Sub(p.a.entries[0].time)}
		}
		lags[p.way], all = append(lags[p.way], own...), append(all, own...)
	}
	switch {
	case len(lags[1]) > 0 && len(lags[-1]) > 0:
		there := median(lags[1])
		return there + (median(lags[-1])-there)/2
	case len(all) > 0:
		return median(all)
	}
	return 0
}
