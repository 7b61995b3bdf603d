// Package fold shortens a lane of a comparison to the lines worth reading. Its
// memory is bounded however many ticks the lane has.
package fold

import (
	"iter"

	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	// context is how many rows stay visible at each end of a run of one status.
	context = 3
	// differingHead rows stay visible at the start of a run that differs.
	differingHead = 12
	// window is how many rows on each side of the focus can be unfolded.
	window = 2000
	// maxRuns bounds the runs that are told apart. Later rows make one fold,
	// except near the focus.
	maxRuns = 5000
)

// Line is a row, or a fold over Count rows of one status.
type Line struct {
	First, Last desync.Row // the same unless it is a fold
	Index       int        // of First, in the lane
	Count       int
	IsMixed     bool // its rows have several statuses
	StartsRun   bool
}

// Lines folds the middle of every long run. With a focus of 0 or more, the rows
// within window of that index are not folded.
func Lines(rows iter.Seq[desync.Row], focus int) []Line {
	var lines []Line
	runs, inRun, index := 0, 0, 0
	var status desync.Status
	for row := range rows {
		if index == 0 || row.Status != status {
			runs, inRun, status = runs+1, 0, row.Status
		}
		lines = append(lines, Line{First: row, Last: row, Index: index, Count: 1, StartsRun: inRun == 0})
		index, inRun = index+1, inRun+1

		head := context
		if status == desync.Differs {
			head = differingHead
		}
		// The row before the newest context rows joins the line before it.
		at := len(lines) - 1 - context
		if at < 1 || inRun < head+context+2 && runs <= maxRuns+context+1 {
			continue
		}
		previous, next := &lines[at-1], &lines[at]
		if focus >= 0 && next.Index >= focus-window && previous.Index+previous.Count <= focus+window {
			continue
		}
		previous.IsMixed = previous.IsMixed || next.First.Status != previous.First.Status
		previous.Last, previous.Count = next.Last, previous.Count+1
		lines = append(lines[:at], lines[at+1:]...)
	}
	return lines
}
