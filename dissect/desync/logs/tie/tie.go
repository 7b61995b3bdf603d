// Package tie says which runs of the logs are of one match. It goes by their
// values, and by their order within each log, but never by a file's name.
package tie

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// nearestRuns is how many matches a run is tried against.
const nearestRuns = 32

// Group is the runs of one match.
type Group struct {
	Runs  []*run.Run
	Basis Basis
	// Superseded holds the match again with each run that a later one of its log replaces.
	Superseded []*Group
	// Stranger is a run of another group, and Likeness says why it is not of this one.
	Stranger *run.Run
	Likeness Likeness

	fromEnd int // how many runs follow its first in that one's log
}

// Basis is what says that the runs of a group are of one match.
type Basis uint8

// The bases.
const (
	ByValues  Basis = iota
	ByOrder         // only their places in their logs tie some of them
	ByOpening       // one opens as the others do, but may be predictions or another match
)

// partner returns the run that shares the most ticks with another.
func (g *Group) partner(r *run.Run) *run.Run {
	overlap := func(own *run.Run) int64 {
		if own.IsEmpty() || r.IsEmpty() {
			return -1 << 62
		}
		return min(own.Last(), r.Last()) - max(own.First(), r.First())
	}
	return slices.MaxFunc(g.Runs, func(a, b *run.Run) int { return cmp.Compare(overlap(a), overlap(b)) })
}

// Groups sorts the runs of each log into matches. Each group keeps the order of the logs.
func Groups(logs [][]*run.Run) (groups []*Group) {
	places := map[*ticklog.Log]int{}
	for i, runs := range logs {
		places[runs[0].Log] = i
	}
	// The fullest logs go first, so that the others have something to be tried against.
	size := func(runs []*run.Run) int { return runs[0].Log.Len() }
	for _, runs := range slices.SortedStableFunc(slices.Values(logs), func(a, b []*run.Run) int { return cmp.Or(len(b)-len(a), size(b)-size(a)) }) {
		groups = add(groups, runs)
	}
	for _, g := range groups {
		slices.SortStableFunc(g.Runs, func(a, b *run.Run) int { return places[a.Log] - places[b.Log] })
	}
	return takeInRepeats(groups)
}

// candidate is a run beside a group.
type candidate struct {
	run, group int
	distance   int // between their places from the ends of their logs
	Likeness
}

func add(groups []*Group, runs []*run.Run) []*Group {
	candidates := candidatesOf(groups, runs)
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(b.Agreed-a.Agreed, min(b.Shared, 1)-min(a.Shared, 1), a.distance-b.distance)
	})
	var chosen []candidate
	isPlain := len(runs) == 1 && !slices.ContainsFunc(groups, func(g *Group) bool { return g.Runs[0].Count > 1 })
	for _, c := range candidates {
		// Matches are played in one order, so two ties cannot cross.
		crosses := slices.ContainsFunc(chosen, func(other candidate) bool {
			return other.run == c.run || other.group == c.group || (other.run < c.run) != (other.group < c.group)
		})
		if crosses || c.isApart() || !isPlain && c.Agreed == 0 && c.distance > 0 {
			continue
		}
		// The order is proof enough right after a match that the logs are known to share.
		followsTie := slices.ContainsFunc(chosen, func(other candidate) bool {
			return other.run == c.run-1 && other.group == c.group-1 && other.distance+c.distance == 0 && groups[other.group].Basis == ByValues
		})
		if !isPlain && c.Agreed < tellingChanges && !followsTie && runs[c.run].Label == "" {
			groups[c.group].Basis = ByOrder
		}
		chosen = append(chosen, c)
	}
	for i, r := range runs {
		if k := slices.IndexFunc(chosen, func(c candidate) bool { return c.run == i }); k >= 0 {
			groups[chosen[k].group].Runs = append(groups[chosen[k].group].Runs, r)
			continue
		}
		own := &Group{Runs: []*run.Run{r}, fromEnd: len(runs) - 1 - i}
		if k := slices.IndexFunc(candidates, func(c candidate) bool { return c.run == i && c.isApart() }); k >= 0 {
			own.Stranger, own.Likeness = groups[candidates[k].group].partner(r), candidates[k].Likeness
		}
		groups = append(groups, own)
	}
	return groups
}

func candidatesOf(groups []*Group, runs []*run.Run) (all []candidate) {
	for i, r := range runs {
		var own []candidate
		for k, g := range groups {
			c := candidate{run: i, group: k, distance: max(g.fromEnd-(len(runs)-1-i), len(runs)-1-i-g.fromEnd)}
			if r.Label != "" && r.Label == g.Runs[0].Label {
				c.distance = 0
			}
			own = append(own, c)
		}
		slices.SortStableFunc(own, func(a, b candidate) int { return a.distance - b.distance })
		for n, c := range own {
			if partner := groups[c.group].partner(r); !partner.IsEmpty() && !r.IsEmpty() {
				c.Likeness = compare(partner, r)
			}
			all = append(all, c)
			if c.isAlike() || n >= nearestRuns && len(runs) > 1 {
				break
			}
		}
	}
	return all
}
