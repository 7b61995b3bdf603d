// Package stages runs the comparison of captures. Each stage is a package that
// imports only those before it:
//
//	record   what each observer saw, as runs
//	pair     which runs are of one match, and the proof
//	clock    how two observers' clocks relate
//	align    the matches, each with one numbering
//	compare  the conflicts, and what was covered
//	place    where each observer stood
//	judge    the verdict, the cause and the blame
//	explain  the words
package stages

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/explain"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Result compares everything that the observers hold. Their names and their
// order change no verdict. The result stays valid while they go on.
func Result(observers []*record.Observer) *desync.Result {
	var each [][]*record.Run
	for _, o := range observers {
		if runs := withSightings(o.Runs()); len(runs) > 0 {
			each = append(each, runs)
		}
	}
	slices.SortStableFunc(each, func(a, b []*record.Run) int {
		return cmp.Or(cmp.Compare(a[0].Start, b[0].Start), len(a)-len(b), a[0].Passed-b[0].Passed, cmp.Compare(a[0].End, b[0].End), cmp.Compare(a[0].Observer.Name, b[0].Observer.Name))
	})
	return explain.Result(judge.All(observers, judgeRuns(slices.Concat(each...))))
}

func withSightings(runs []*record.Run) []*record.Run {
	return sets.Filter(runs, func(r *record.Run) bool { return len(r.Streams) > 0 })
}

func judgeRuns(runs []*record.Run) (all []*judge.Match) {
	for _, m := range align.Matches(runs, clock.Relate(pair.Ties(runs))) {
		whole := judgeMatch(m)
		if !whole.RestsOnAGuess() {
			all = append(all, whole)
			continue
		}
		var parts []*judge.Match
		for _, part := range m.Proven() {
			parts = append(parts, judgeMatch(part))
		}
		if whole.IsBorneOut(parts) {
			parts = []*judge.Match{whole}
		}
		all = append(all, parts...)
	}
	return all
}

func judgeMatch(m *align.Match) *judge.Match {
	var preludes []*judge.Match
	for _, prelude := range m.Preludes {
		preludes = append(preludes, judgeMatch(prelude))
	}
	compared := compare.Compare(m)
	return judge.One(compared, place.Find(compared), preludes)
}
