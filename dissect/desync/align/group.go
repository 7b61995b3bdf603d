package align

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// grouping accepts ties, the best-proven first, unless they would put runs into
// one match that cannot be of one.
type grouping struct {
	runs []*record.Run
	// inMatch and inFlow hold the runs of each match and of each flow.
	inMatch, inFlow partition
	numbering       numbering
	accepted        []*clock.Relation
	flowsOf         map[*record.Run][]*clock.Relation
	// refused holds a run of each match that a sound tie by content could not join.
	refused                []*record.Run
	isContested, isGuessed map[*record.Run]bool
}

// partition is disjoint sets of runs that can list their members.
type partition struct {
	sets.Forest[*record.Run]
	members map[*record.Run][]*record.Run // by root, if there are several
}

func (p *partition) with(r *record.Run) []*record.Run {
	if members := p.members[p.Root(r)]; members != nil {
		return members
	}
	return []*record.Run{r}
}

func (p *partition) merge(a, b *record.Run) {
	if p.Same(a, b) {
		return
	}
	if p.members == nil {
		p.members = map[*record.Run][]*record.Run{}
	}
	large, small := p.with(a), p.with(b)
	if len(large) < len(small) {
		a, b, large, small = b, a, small, large
	}
	delete(p.members, p.Root(b))
	p.Join(a, b, 0)
	p.members[p.Root(a)] = append(large, small...)
}

func isProven(t *clock.Relation) bool { return t.Proof > pair.Guess }

// group leaves out the ties by content of the contested runs.
func group(runs []*record.Run, ties []*clock.Relation, contested map[*record.Run]bool) *grouping {
	g := &grouping{runs: runs, flowsOf: map[*record.Run][]*clock.Relation{}, isContested: map[*record.Run]bool{}, isGuessed: map[*record.Run]bool{}}
	for _, session := range sets.GroupBy(runs, func(r *record.Run) *record.Session { return r.Session }) {
		for _, r := range session {
			g.isContested[r] = contested[r]
			if !r.Session.Info.Guessed {
				g.inMatch.merge(session[0], r)
			}
		}
	}
	ties = slices.Clone(ties)
	slices.SortStableFunc(ties, func(a, b *clock.Relation) int {
		return cmp.Or(rank(b)-rank(a), equalAddresses(b)-equalAddresses(a), isSimultaneous(b)-isSimultaneous(a), b.Weight-a.Weight)
	})
	for _, t := range ties {
		if t.Flow != nil && !g.mayBeOneFlow(t) {
			t = asContent(t)
		}
		if t != nil && (t.Flow != nil || !contested[t.A] && !contested[t.B]) {
			g.try(t)
		}
	}
	return g
}

// rank puts ties by changes before those by packets alone, and of each the flows
// first. Among idle flows, the one with a conflict is no likelier than its rivals.
func rank(t *clock.Relation) int {
	switch {
	case t.Flow == nil:
		return int(t.Proof)
	case t.Proof >= pair.Opening:
		return int(pair.Changes) + 1
	}
	return int(pair.Packets)
}

// isSimultaneous only chooses between ties whose packets are alike, as in idle
// or replayed matches.
func isSimultaneous(t *clock.Relation) int {
	offset, ok := t.Offset()
	return sets.One(ok && t.Flow != nil && offset.Abs() < record.ShortestMatch)
}

// equalAddresses only chooses between ties that are each proven, as when a relay
// passes packets on unchanged.
func equalAddresses(t *clock.Relation) (count int) {
	for side := range dissect.Side(2) {
		count += sets.One(t.Flow != nil && t.A.Flow.Ends[side] == t.B.Flow.Ends[side^t.Flow.Flip])
	}
	return count
}

// asContent returns what is left of a tie whose runs are not one flow, or nil.
func asContent(t *clock.Relation) *clock.Relation {
	isNamed := func(s *record.Stream) bool { return s.Kind == dissect.Input && s.Player != "" }
	if t.Proof < pair.Changes || !slices.ContainsFunc(t.A.Streams, isNamed) || pair.LookAlike(t.A, t.B) {
		return nil
	}
	content := *t.Tie
	content.Flow = nil
	return &clock.Relation{Tie: &content, Pieces: t.Pieces}
}

// mayBeOneFlow refuses a tie that would make one flow of two that an observer
// saw side by side, or that claims packets which another tie has explained.
func (g *grouping) mayBeOneFlow(t *clock.Relation) bool {
	runs := [2]*record.Run{t.A, t.B}
	for i, r := range runs {
		for _, other := range g.flowsOf[r] {
			own, partner := sets.One(other.B == r), other.B
			if own == 1 {
				partner = other.A
			}
			if partner.Observer == runs[1-i].Observer && other.Flow.Windows[own].MostlyOverlaps(t.Flow.Windows[i]) {
				return false
			}
		}
	}
	if g.inFlow.Same(t.A, t.B) {
		return true
	}
	for a, b := range sets.Pairs(g.inFlow.with(t.A), g.inFlow.with(t.B)) {
		if a.IsBeside(b) {
			return false
		}
	}
	return true
}

func (g *grouping) try(t *clock.Relation) bool {
	if !g.inMatch.Same(t.A, t.B) {
		if g.hasRivals(t) {
			if t.Flow == nil && t.Proof == pair.Changes {
				g.refused = append(g.refused, t.A, t.B)
			}
			return false
		}
		g.inMatch.merge(t.A, t.B)
		g.isGuessed[t.A] = g.isGuessed[t.A] || !isProven(t)
	}
	for _, s := range t.Shifts {
		g.numbering.Join(counterOf(s.A), counterOf(s.B), s.By)
	}
	if t.Flow != nil {
		g.inFlow.merge(t.A, t.B)
		g.flowsOf[t.A], g.flowsOf[t.B] = append(g.flowsOf[t.A], t), append(g.flowsOf[t.B], t)
	}
	g.accepted = append(g.accepted, t)
	return true
}

// hasRivals reports whether a tie would join runs that hold the same ticks in
// a way that one match cannot: one after the other in one observer, from the
// same seat, or alike in two observers without being one flow.
func (g *grouping) hasRivals(t *clock.Relation) bool {
	for a, b := range sets.Pairs(g.inMatch.with(t.A), g.inMatch.with(t.B)) {
		mayBeRivals := t.Flow == nil && t.A.Observer != t.B.Observer && pair.LookAlike(a, b) && !slices.ContainsFunc(g.inFlow.with(a), isRelayed)
		if a.Observer == b.Observer {
			mayBeRivals = !a.IsBeside(b) || shareASeat(a, b)
		}
		if mayBeRivals && g.numbering.overlap(a, b, t) {
			return true
		}
	}
	return false
}

func isRelayed(r *record.Run) bool {
	return slices.ContainsFunc(r.Streams, func(s *record.Stream) bool { return s.Relayed })
}

// shareASeat reports whether one player's own inputs come to one host on both runs.
func shareASeat(a, b *record.Run) bool {
	for s, t := range sets.Pairs(a.Streams, b.Streams) {
		if s.IsOwnInput() && t.IsOwnInput() && s.Player == t.Player && s.Receiver() == t.Receiver() {
			return true
		}
	}
	return false
}

// contested returns the runs of the matches that their inputs do not tell apart.
func (g *grouping) contested() map[*record.Run]bool {
	contested := map[*record.Run]bool{}
	for _, r := range g.refused {
		if contested[r] {
			continue
		}
		for _, member := range g.inMatch.with(r) {
			contested[member] = true
		}
	}
	return contested
}

// guess joins what no proof has placed but nothing rules out: a run to the one
// that it follows, and the lone runs of a guessed session to its largest part.
func (g *grouping) guess() {
	present := map[*record.Run]bool{}
	for _, r := range g.runs {
		present[r] = true
		hasSetup := slices.ContainsFunc(r.Streams, func(s *record.Stream) bool { return s.Kind == dissect.Setup })
		if present[r.Follows] && !hasSetup && !g.inMatch.Same(r, r.Follows) && goesOn(r) {
			g.tryGuess(r.Follows, r)
		}
	}
	for _, parts := range g.guessedSessions() {
		largest := slices.MaxFunc(parts, func(a, b []*record.Run) int { return len(a) - len(b) })
		for _, part := range parts {
			if r := part[0]; len(part) == 1 && r != largest[0] && (g.isContested[r] || !g.tryGuess(largest[0], r)) {
				g.isContested[r] = true
				g.isContested[largest[0]] = g.isContested[largest[0]] || len(largest) == 1
			}
		}
	}
}

// goesOn reports whether a run's ticks take up where those of the run before it stopped.
func goesOn(r *record.Run) bool {
	ticks, _ := r.Ticks()
	before, _ := r.Follows.Ticks()
	return ticks.Last >= before.Last && (before.Last-before.First < fewTicks || !ticks.MostlyOverlaps(before))
}

// tryGuess ties two runs whose ticks one protocol has counted alike.
func (g *grouping) tryGuess(a, b *record.Run) bool {
	t := &pair.Tie{A: a, B: b, Proof: pair.Guess}
	for s, u := range sets.Pairs(a.Streams, b.Streams) {
		if ours, theirs := counterOf(s), counterOf(u); ours.player == theirs.player && ours.address == theirs.address {
			t.Shifts = append(t.Shifts, pair.Shift{A: s, B: u})
		}
	}
	return g.try(&clock.Relation{Tie: t})
}

// guessedSessions returns each guessed session that has come apart, as its runs by match.
func (g *grouping) guessedSessions() (sessions [][][]*record.Run) {
	guessed := sets.Filter(g.runs, func(r *record.Run) bool { return r.Session.Info.Guessed })
	for _, session := range sets.GroupBy(guessed, func(r *record.Run) *record.Session { return r.Session }) {
		if parts := sets.GroupBy(session, g.inMatch.Root); len(parts) > 1 {
			sessions = append(sessions, parts)
		}
	}
	return sessions
}

// strays returns the runs that nothing ties to any other of their guessed session.
func (g *grouping) strays() (strays []*record.Run) {
	for _, parts := range g.guessedSessions() {
		for _, part := range parts {
			if len(part) == 1 {
				strays = append(strays, part[0])
			}
		}
	}
	return strays
}

func (g *grouping) matches() (matches []*Match) {
	ties := map[*record.Run][]*clock.Relation{}
	for _, t := range g.accepted {
		root := g.inMatch.Root(t.A)
		ties[root] = append(ties[root], t)
	}
	for _, runs := range sets.GroupBy(g.runs, g.inMatch.Root) {
		m := newMatch(runs, ties[g.inMatch.Root(runs[0])], &g.numbering)
		for _, r := range runs {
			m.HasGuesses = m.HasGuesses || g.isGuessed[r]
			m.IsContested = m.IsContested || g.isContested[r]
		}
		matches = append(matches, m)
	}
	return matches
}
