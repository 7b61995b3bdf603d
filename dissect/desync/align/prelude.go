package align

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// attachPreludes gives each prelude to the next match between the same hosts,
// unless another prelude comes between them.
func attachPreludes(matches []*Match) []*Match {
	if !slices.ContainsFunc(matches, func(m *Match) bool { return m.Info.Prelude }) {
		return matches
	}
	type start struct {
		match *Match
		run   *record.Run
		at    capture.Time
	}
	var starts []start
	for _, m := range matches {
		for _, r := range m.Runs {
			at := r.Start
			if !m.Info.Prelude {
				at = min(at.Add(record.PreludeOverlap), max(at, r.End))
			}
			starts = append(starts, start{m, r, at})
		}
	}
	slices.SortStableFunc(starts, func(a, b start) int { return cmp.Compare(a.at, b.at) })
	type hosts struct {
		observer *record.Observer
		record.Hosts
	}
	waiting, isAttached := map[hosts]*Match{}, map[*Match]bool{}
	for _, s := range starts {
		key := hosts{s.run.Observer, record.HostsOf(s.run.Flow)}
		if s.match.Info.Prelude {
			waiting[key] = s.match
			continue
		}
		if prelude := waiting[key]; prelude != nil && !isAttached[prelude] {
			s.match.Preludes, isAttached[prelude] = append(s.match.Preludes, prelude), true
		}
		delete(waiting, key)
	}
	return slices.DeleteFunc(matches, func(m *Match) bool { return isAttached[m] })
}
