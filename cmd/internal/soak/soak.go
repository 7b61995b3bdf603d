// Package soak judges many matches at once, each in a folder of its own, as a
// night of automated play leaves them.
package soak

import (
	"fmt"
	"iter"
	"math"
	"runtime"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// Failed is the verdict on a folder that could not be compared.
const Failed desync.Verdict = "error"

// Folder is the comparison of one folder.
type Folder struct {
	Name      string
	Result    *desync.Result // nil if Err is set
	Summaries []analyze.Summary
	Warnings  []string
	Err       error
}

// Verdict is the result's, or [Failed].
func (f *Folder) Verdict() desync.Verdict {
	if f.Err != nil {
		return Failed
	}
	return f.Result.Verdict
}

// Compare compares the folders on every core, and yields them in the order
// given. It holds only a few at a time, however many there are.
func Compare(names []string, compare func(*Folder) error) iter.Seq[*Folder] {
	return func(yield func(*Folder) bool) {
		cores := runtime.GOMAXPROCS(0)
		running := make(chan struct{}, cores)
		var pending []chan *Folder
		for len(names)+len(pending) > 0 {
			// The folders that wait keep the cores busy behind a slow one.
			for len(names) > 0 && len(pending) < 2*cores {
				done, folder := make(chan *Folder, 1), &Folder{Name: names[0]}
				names, pending = names[1:], append(pending, done)
				running <- struct{}{}
				go func() {
					folder.Err = guarded(folder, compare)
					<-running
					done <- folder
				}()
			}
			if !yield(<-pending[0]) {
				return
			}
			pending = pending[1:]
		}
	}
}

// guarded keeps a crash on one folder from losing the verdicts on the others.
func guarded(folder *Folder, compare func(*Folder) error) (err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("tickshark crashed, which is a fault of its own: %v", crash)
		}
	}()
	return compare(folder)
}

// reachOf is a match's coverage, or that of its checksums if logs stand beside
// captures and it is less: whole captures must not make up for a log that stops.
func reachOf(m *desync.Match) (compared, held int) {
	if m.State == nil || len(m.Flows) == 0 {
		return m.ComparedTicks, m.HeldTicks
	}
	for _, lane := range m.Lanes {
		if lane.Kind != dissect.State {
			continue
		}
		checked, all := 0, 0
		for row := range lane.Rows {
			all++
			if row.Status != desync.Unchecked {
				checked++
			}
		}
		if held == 0 || checked*held > compared*all {
			compared, held = checked, all
		}
	}
	if held == 0 || m.ComparedTicks*held < compared*m.HeldTicks {
		return m.ComparedTicks, m.HeldTicks
	}
	return compared, held
}

// RequireCoverage returns the result with every match that agrees on less than
// this share of its ticks made inconclusive.
func RequireCoverage(result *desync.Result, least float64) *desync.Result {
	required := *result
	required.Matches = slices.Clone(result.Matches)
	for i := range required.Matches {
		m := &required.Matches[i]
		if m.Verdict != desync.Agree || least == 0 {
			continue
		}
		compared, held := reachOf(m)
		if held == 0 || float64(compared)/float64(held) >= least {
			continue
		}
		m.ComparedTicks, m.HeldTicks, m.Complete = compared, held, false
		m.Verdict = desync.Inconclusive
		m.Summary = fmt.Sprintf("Inconclusive: the peers agree on only %d of %d ticks, which is under the %g%% of --min-coverage.",
			m.ComparedTicks, m.HeldTicks, math.Round(least*1e6)/1e4)
		m.Advice = "Find out why a peer's capture or log lacks the other ticks: its game may have crashed or hung."
		if required.Verdict == desync.Agree {
			required.Verdict, required.Summary = m.Verdict, m.Summary
		}
	}
	return &required
}
