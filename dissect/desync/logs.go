package desync

import (
	"fmt"
	"math"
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

// unrelatedLogs explains why the logs cannot be of one match, or returns "".
// Checksums alone cannot show that: a desync may spoil them from the start.
func unrelatedLogs(logs []*localMatch) string {
	for _, other := range logs[1:] {
		var inputs, states likeness
		for _, s := range logs[0].streams {
			for _, t := range other.streams {
				if s.Kind != t.Kind || s.Player != t.Player {
					continue
				}
				sum := &inputs
				if s.Kind == dissect.State {
					sum = &states
				}
				sum.add(resemble(newView(s, borrowed).load(), newView(t, borrowed).load(), 0, math.MaxInt32).likeness)
			}
		}
		if inputs.isUnrelated() && states.agreed < tellingOpening {
			return fmt.Sprintf("the inputs in %s and %s differ at %d of the %d ticks where one changes, from the start on, so the logs are of different matches, or number their ticks or write their inputs differently",
				logs[0].source.name, other.source.name, inputs.differed, inputs.changes())
		}
	}
	return ""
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
