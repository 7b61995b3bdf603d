package desync

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// logLanes compares each player's inputs between the logs. A log is never
// compared with the wire, since a game may write its inputs down in any form.
func (c *cast) logLanes(lastTick int64) (lanes []*lane) {
	roles := []Role{Reported, Reported}
	for _, views := range byPlayer(c.viewsOf(dissect.Input, true)) {
		p := views[0].player
		add := func(pair ...*view) *lane {
			l := &lane{
				Lane:     Lane{Title: "logged inputs of " + p.label, Player: p.ID, Kind: dissect.Input, Left: pair[0].source, Right: "no other log"},
				views:    pair,
				lastTick: lastTick,
				newJudge: func(z *zipper) judge { return &pathJudge{z: z, roles: roles} },
			}
			l.subject = "the " + l.Title
			lanes = append(lanes, l)
			return l
		}
		if len(views) == 1 {
			l := add(views[0])
			l.unseen = fmt.Sprintf("%s are only in %s; another peer's log of that player would check them", l.subject, views[0].source)
		}
		eachPair(len(views), func(i, j int) { add(views[i], views[j]).Right = views[j].source })
	}
	return lanes
}

// unrelatedLogs explains why the logs cannot be compared, or returns "".
// Checksums that differ cannot show that: a desync may spoil them from the start.
func unrelatedLogs(logs []*localMatch) string {
	for _, other := range logs[1:] {
		a, b := logs[0].source.name, other.source.name
		inputs, states := commonSeries(logs[0], other, dissect.Input), commonSeries(logs[0], other, dissect.State)
		if shift := exactShift(states); shift != 0 {
			return misnumbered("checksums", a, b, shift)
		}
		// One player's inputs that come a tick late are a true desync.
		if shift := exactShift(inputs); shift != 0 && len(inputs) > 1 && len(states) == 0 {
			return misnumbered("inputs", a, b, shift)
		}
		if l := likenessOf(inputs, 0); l.isUnrelated() && likenessOf(states, 0).agreed < tellingOpening {
			return fmt.Sprintf("the inputs in %s and %s differ at %d of the %d ticks where one changes, from the start on, so the logs are of different matches, or number their ticks or write their inputs differently",
				a, b, l.differed, l.changes())
		}
	}
	return ""
}

func commonSeries(a, b *localMatch, kind dissect.SampleKind) (pairs []trackPair) {
	for _, s := range a.streams {
		for _, t := range b.streams {
			if s.Kind == kind && t.Kind == kind && s.Player == t.Player && min(s.samples.total, t.samples.total) > 0 {
				pairs = append(pairs, trackPair{a: newView(s, borrowed).load(), b: newView(t, borrowed).load()})
			}
		}
	}
	return pairs
}

func likenessOf(pairs []trackPair, shift int64) (sum likeness) {
	for _, p := range pairs {
		sum.add(resemble(p.a, p.b, shift, allChanges).likeness)
	}
	return sum
}

// exactShift returns what must be added to b's ticks to make series that differ
// wholly equal, or 0.
func exactShift(pairs []trackPair) int64 {
	if l := likenessOf(pairs, 0); l.conflicts == 0 || l.opening >= tellingOpening {
		return 0
	}
	for _, shift := range []int64{1, -1, 2, -2} {
		if l := likenessOf(pairs, shift); l.conflicts == 0 && l.agreed >= tellingChanges {
			return shift
		}
	}
	return 0
}

func misnumbered(what, a, b string, shift int64) string {
	return fmt.Sprintf("the %s in %s at each tick t are those in %s at t%+d, so the logs number their ticks differently", what, a, b, -shift)
}

// attachLogs adds the logs to the captures' game if there is just one, and
// otherwise makes them a game of their own.
func attachLogs(games []*game, logs []*localMatch) []*game {
	played := slices.DeleteFunc(slices.Clone(games), func(g *game) bool { return !g.hasTicks() })
	if len(played) == 1 && unrelatedLogs(logs) == "" {
		played[0].logs = logs
		return games
	}
	return append(games, &game{logs: logs})
}

func (g *game) hasTicks() bool {
	return slices.ContainsFunc(g.parts, func(m *localMatch) bool {
		return slices.ContainsFunc(m.streams, func(s *stream) bool { return s.Kind != dissect.Setup && s.samples.total > 0 })
	})
}
