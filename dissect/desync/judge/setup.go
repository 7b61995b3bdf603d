package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// statement is all the values of one setup that a track holds. A peer that has
// stated several agrees with any of them.
type statement []compare.Copy

func (s statement) track() *align.Track { return s[0].Track }

func (s statement) latest() *compare.Copy { return &s[len(s)-1] }

func (s statement) run() *record.Run { return s.track().Runs[0] }

// isNamed reports whether the wire shows which match the statement is of.
func (s statement) isNamed() bool {
	info := &s.run().Session.Info
	return !info.Guessed && (!info.Prelude || info.Identity != "")
}

// isFresh reports whether the capture ran on unbroken from the statement, to its
// run's first tick or its end.
func (s statement) isFresh() bool { return s.latest().Frame >= s.run().ResumedAt }

// judgeSetup finds the values that two peers began with and do not share.
func (m *Match) judgeSetup() {
	for _, tracks := range m.Setups {
		all := m.statements(tracks)
		a, b, isProven := m.differingSetup(all)
		if a == nil {
			continue
		}
		f := &Finding{Cause: desync.Setup, Blame: desync.BlameSetup, Count: 1, Player: b.track().Player, Of: m}
		f.Trail = []Witness{{a[0], desync.Reported}, {b[0], desync.Reported}}
		var peers []Peer
		for _, own := range sets.GroupBy(all, func(s statement) *align.Player { return s.track().Player }) {
			if t := own[0].track(); !t.Relayed && !t.From.IsServer() {
				peers = append(peers, Peer{Host: t.From, Player: t.Player, Version: own[0][0].Version})
			}
		}
		f.Odd = oddOneOut(peers)
		switch {
		case a.track().Info.Weight == dissect.Advisory:
			m.Advisories = append(m.Advisories, f)
		case isProven:
			m.Findings = append(m.Findings, f)
		case m.Compared.States == 0: // or else the checksums have the last word
			m.OpenSetup = cmp.Or(m.OpenSetup, f)
		}
	}
}

// statements returns none if all are alike. The players' own come first.
func (m *Match) statements(tracks []*align.Track) (all []statement) {
	tracks = slices.Clone(tracks)
	slices.SortStableFunc(tracks, func(a, b *align.Track) int {
		return cmp.Or(sets.One(a.Relayed)-sets.One(b.Relayed), align.CompareIDs(a.Player.ID, b.Player.ID), m.distanceDown(a)-m.distanceDown(b))
	})
	tick := compare.At(tracks, math.MinInt64)
	if tick.Versions < 2 {
		return nil
	}
	for _, copies := range sets.GroupBy(tick.Copies, func(c compare.Copy) *align.Track { return c.Track }) {
		all = append(all, copies)
	}
	return all
}

// differingSetup prefers statements that are provably of one match, and then two
// peers' to two sightings of one peer's.
func (m *Match) differingSetup(all []statement) (a, b statement, isProven bool) {
	best := -1
	for i, ours := range all {
		for _, theirs := range all[i+1:] {
			if find(ours, theirs) != nil {
				continue
			}
			isOneStart := m.isOneStart(ours, theirs, all)
			if rank := 2*sets.One(isOneStart) + sets.One(ours.track().Player != theirs.track().Player); rank > best {
				best, a, b, isProven = rank, ours, theirs, isOneStart
			}
		}
	}
	return a, b, isProven
}

// isOneStart reports whether two statements are provably of the same match. Where
// nothing on the wire names it, a capture may lack a whole match between them, and
// two captures may be of one script that was played twice.
func (m *Match) isOneStart(a, b statement, all []statement) bool {
	ours, theirs := a.track().Observer, b.track().Observer
	switch {
	case a.isNamed() && b.isNamed():
		return true
	case m.States != nil && len(m.States.Conflicts) > 0 && m.States.Conflicts[0].LastAgreed == nil && m.sawStart():
		return true
	case areUnanimous(all, ours) && areUnanimous(all, theirs):
		return false
	case areNear(a.latest(), b.latest()), a.run() == b.run() && a.isFresh() && b.isFresh():
		return true
	}
	return areNear(m.playAfter(a), m.playAfter(b)) || ours == theirs && isSeenTwice(a, b, all)
}

// areNear goes by the captures' own clocks, since a replayed script would fit at any offset.
func areNear(a, b *compare.Copy) bool {
	return a != nil && b != nil && a.Time.Sub(b.Time).Abs() < record.ShortestMatch
}

// playAfter returns the first input of the match, if a capture ran unbroken from a
// statement to there; or else nil.
func (m *Match) playAfter(s statement) *compare.Copy {
	var tracks []*align.Track
	for _, series := range m.Inputs {
		tracks = append(tracks, series.Tracks...)
	}
	own := compare.At(sets.Filter(tracks, func(t *align.Track) bool { return t.Observer == s.track().Observer }), math.MinInt64)
	isLate := func(t *align.Track) bool { return own.Number-t.Lowest > InFlight }
	if len(own.Copies) == 0 || slices.ContainsFunc(tracks, isLate) || !s.isFresh() {
		return nil
	}
	return &own.Copies[0]
}

// isSeenTwice reports whether another observer holds both of two statements. Two
// captures do not lack the same match between them.
func isSeenTwice(a, b statement, all []statement) bool {
	others := sets.Filter(all, func(s statement) bool { return s.track().Observer != a.track().Observer })
	for ours, theirs := range sets.Pairs(others, others) {
		if ours.track().Observer == theirs.track().Observer && find(ours, a) != nil && find(theirs, b) != nil && find(ours, theirs) == nil {
			return true
		}
	}
	return false
}

// areUnanimous reports whether an observer saw several hosts state a setup, all alike.
func areUnanimous(all []statement, o *record.Observer) bool {
	own := sets.Filter(all, func(s statement) bool { return s.track().Observer == o })
	hasSeveral := slices.ContainsFunc(own, func(s statement) bool { return s.track().From != own[0].track().From })
	return hasSeveral && !slices.ContainsFunc(own, func(s statement) bool { return find(s, own[0]) == nil })
}
