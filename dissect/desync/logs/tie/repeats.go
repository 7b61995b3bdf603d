package tie

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/run"
)

// takeInRepeats finds the lone runs that agree with a match of which their log has
// the run before or after: a peer went back, to a saved state or to replay from the start.
func takeInRepeats(groups []*Group) []*Group {
	isTaken := map[*Group]bool{}
	take := func(lone *Group) {
		if len(lone.Runs) == 1 && !isTaken[lone] {
			isTaken[lone] = slices.ContainsFunc(groups, func(g *Group) bool { return len(g.Runs) > 1 && g.takeIn(lone.Runs[0]) })
		}
	}
	// Each run that is taken in makes the one beyond it a neighbour.
	for _, lone := range groups {
		take(lone)
	}
	for _, lone := range slices.Backward(groups) {
		take(lone)
	}
	return slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool { return isTaken[g] })
}

func (g *Group) takeIn(r *run.Run) bool {
	i := slices.IndexFunc(g.Runs, func(own *run.Run) bool { return own.Log == r.Log })
	if i < 0 {
		return false
	}
	first, second := g.Runs[i], r
	if first.Number > second.Number {
		first, second = second, first
	}
	isReloaded := second.MayContinue && first.LastNumber()+1 == second.Number
	isBefore := func(pass *Group) bool { return pass.Runs[i].Log == r.Log && pass.Runs[i].Number == r.Number+1 }
	if !isReloaded && !isBefore(g) && !slices.ContainsFunc(g.Superseded, isBefore) {
		return false
	}
	others := Group{Runs: slices.Delete(slices.Clone(g.Runs), i, i+1)}
	partner := others.partner(r)
	l := compare(partner, r)
	if l.isApart() || l.Agreed == 0 || r == first && l.Agreed <= 2*tellingChanges {
		return false
	}
	if isReloaded {
		g.Runs[i] = first.Join(second)
	}
	earlier := &Group{Runs: slices.Insert(others.Runs, i, first), Basis: ByOpening}
	switch {
	case !isReloaded:
	case first.IsBeyondRollback(second.First()):
		// A log that begins only with the saved state may be of a peer that loaded it too.
		if second.First()-partner.First() > partner.Stride() {
			earlier.Basis = g.Basis
		}
	case first.Predicts():
		return true
	}
	g.Superseded = append(g.Superseded, earlier)
	return true
}
