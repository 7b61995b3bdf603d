package judge

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Case is the judgement on all the observers.
type Case struct {
	Verdict   desync.Verdict
	Observers []*record.Observer
	Matches   []*Match
	// Outsiders share no match with any other observer.
	Outsiders []*record.Observer
	// Unmatched is two observers that each hold play which the other was not
	// seen to hold. It may be the same play, with a fault that spoilt the proof.
	Unmatched []*record.Observer
	// Alone counts the matches with play that only one of several observers holds.
	Alone int
	// Forgotten counts the matches beyond an observer's limit.
	Forgotten int
}

// All judges the matches together.
func All(observers []*record.Observer, matches []*Match) *Case {
	c := &Case{Observers: observers, Matches: matches}
	for _, o := range observers {
		c.Forgotten = max(c.Forgotten, o.Forgotten)
	}
	if len(observers) > 1 {
		c.findLoose()
	}
	c.Verdict = c.verdict()
	return c
}

func (c *Case) findLoose() {
	hasJoined := map[*record.Observer]bool{}
	alone, surplus := map[string][]*record.Observer{}, map[string][]*record.Observer{} // by protocol
	note := func(list map[string][]*record.Observer, m *Match, o *record.Observer) {
		if !slices.Contains(list[m.Protocol], o) {
			list[m.Protocol] = append(list[m.Protocol], o)
		}
	}
	for _, m := range sets.Filter(c.Matches, func(m *Match) bool { return m.HasPlay() || len(m.Observers) > 1 }) {
		for _, o := range m.Observers {
			hasJoined[o] = hasJoined[o] || len(m.Observers) > 1
			if len(m.Observers) == 1 {
				c.Alone++
				note(alone, m, o)
			}
			if len(m.Observers) == 1 || m.Compared.surplus[o] > InFlight {
				note(surplus, m, o)
			}
		}
	}
	c.Outsiders = sets.Filter(c.Observers, func(o *record.Observer) bool { return !hasJoined[o] })
	for _, m := range c.Matches {
		for a, b := range sets.Pairs(alone[m.Protocol], surplus[m.Protocol]) {
			if a != b {
				c.Unmatched = []*record.Observer{a, b}
				return
			}
		}
	}
}
