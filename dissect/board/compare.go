package board

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// What one capture keeps for comparison: over four hours of one client.
	maxKeptFrames = 32768
	maxKeptFlows  = 16

	maxDifferAlerts = 100 // for a pair of flows
	// Two views are aligned by the changes that both show. A change that recurs
	// more often than maxRecurrences says little, and is left out.
	maxRecurrences = 8
	enoughChanges  = 4
)

// history is the frames that one client got.
type history struct{ frames []keptFrame }

type keptFrame struct {
	dissect.Place
	cells Frame
}

func (f *flow) remember(at dissect.Place, frame *Frame) {
	if f.keptFrames == maxKeptFrames || f.history == nil && len(f.histories) == maxKeptFlows {
		f.keepsHistory = false
		f.out.Alert(at, skippedAlert, fmt.Sprintf("boards from here on are not compared with other captures: the limit is %d frames of %d flows", maxKeptFrames, maxKeptFlows))
		return
	}
	if f.history == nil {
		f.history = new(history)
		f.histories = append(f.histories, f.history)
	}
	frames := f.history.frames
	if n := len(frames); n > 0 && (at.Time < frames[n-1].Time || frames[n-1].cells == *frame && at.Time.Sub(frames[n-1].Time) < duplicateTime) {
		return
	}
	f.history.frames = append(f.history.frames, keptFrame{at, *frame})
	f.keptFrames++
}

// CrossCheck implements dissect.CrossChecker.
func (d *dissector) CrossCheck(other dissect.Dissector) {
	for _, ours := range d.histories {
		for _, theirs := range other.(*dissector).histories {
			d.compare(ours, theirs)
		}
	}
}

// mismatch is the first pair of frames of a stretch in which two views differ.
type mismatch struct {
	ours, theirs *keptFrame
	cells        cellTally
}

func (d *dissector) compare(ours, theirs *history) {
	for _, m := range mismatches(ours, theirs) {
		cell := m.cells.first
		file, frame := m.theirs.InFile()
		d.out.Alert(m.ours.Place, differAlert, fmt.Sprintf("%s is (%s) for %s, and (%s) for %s in frame %d of %s%s",
			position(cell), d.view.content(m.ours.cells[cell]), m.ours.Dst(),
			d.view.content(m.theirs.cells[cell]), m.theirs.Dst(), frame, file, m.cells.others()))
	}
}

func mismatches(ours, theirs *history) (found []mismatch) {
	tolerance := min(ours.period(), theirs.period()) * 2 / 5
	offset, isAligned := clockOffset(ours, theirs, tolerance)
	if !isAligned && ours.frames[0].Src() != theirs.frames[0].Src() {
		return nil // nothing says that they show one game
	}
	// A cell or two a frame may differ even where no occupied cell is alike.
	const excusedCells = 2
	// A frame that was held up for a whole period meets the wrong counterpart,
	// so frames that are mostly unlike count only once several in a row are.
	const enoughUnlike = 3
	likeness, unlike, wasDifferent := 0, 0, false
	for i := range ours.frames {
		due := ours.frames[i].Time.Add(offset)
		j := theirs.nearest(due)
		if theirs.frames[j].Time.Sub(due).Abs() > tolerance || !ours.isOnTime(i, tolerance) || !theirs.isOnTime(j, tolerance) {
			continue
		}
		differing, alike := differences(ours, i, theirs, j)
		margin := max(alike, excusedCells) - differing.count
		likeness += margin
		unlike++
		if margin >= 0 {
			unlike = 0
		} else if unlike < enoughUnlike {
			continue
		}
		if differing.count > 0 && !wasDifferent && len(found) < maxDifferAlerts {
			found = append(found, mismatch{&ours.frames[i], &theirs.frames[j], differing})
		}
		wasDifferent = differing.count > 0
	}
	if likeness < 0 {
		return nil // they are more likely to show different moments
	}
	return found
}

// differences returns the cells in which frame i of ours and j of theirs differ,
// and the number of occupied cells in which they agree.
func differences(ours *history, i int, theirs *history, j int) (differing cellTally, alike int) {
	for cell := range cellCount {
		x, y := ours.frames[i].cells[cell], theirs.frames[j].cells[cell]
		if disagree(x, y) && (!theirs.mayShowNear(j, cell, x) || !ours.mayShowNear(i, cell, y)) {
			differing.add(cell)
		} else if x == y && x.Player() != 0 {
			alike++
		}
	}
	return differing, alike
}

func disagree(a, b Cell) bool {
	return a.Visible() && b.Visible() && (a.Player() != b.Player() || a.Player() != 0 && a>>2 != b>>2)
}

// mayShowNear reports whether a frame next to frame i may hold this value in
// the cell, so that the views are only one frame apart.
func (h *history) mayShowNear(i, cell int, value Cell) bool {
	return i > 0 && !disagree(h.frames[i-1].cells[cell], value) ||
		i+1 < len(h.frames) && !disagree(h.frames[i+1].cells[cell], value)
}

// isOnTime is false for a frame that came in a burst: it was held up, and its
// time does not say which frame of the other view it belongs with.
func (h *history) isOnTime(i int, tolerance time.Duration) bool {
	return (i == 0 || h.frames[i].Time.Sub(h.frames[i-1].Time) > tolerance) &&
		(i+1 == len(h.frames) || h.frames[i+1].Time.Sub(h.frames[i].Time) > tolerance)
}

// period returns the median time between frames.
func (h *history) period() time.Duration {
	if len(h.frames) < 2 {
		return time.Second / 2
	}
	gaps := make([]time.Duration, len(h.frames)-1)
	for i := range gaps {
		gaps[i] = h.frames[i+1].Time.Sub(h.frames[i].Time)
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}

func (h *history) nearest(t capture.Time) int {
	i, _ := slices.BinarySearchFunc(h.frames, t, func(f keptFrame, t capture.Time) int { return cmp.Compare(f.Time, t) })
	if i == len(h.frames) || i > 0 && t.Sub(h.frames[i-1].Time) < h.frames[i].Time.Sub(t) {
		return i - 1
	}
	return i
}

// change is a visible cell's step from one value to another.
type change struct {
	cell     uint8
	from, to Cell
}

// changes returns when each change was seen.
func (h *history) changes() map[change][]capture.Time {
	const maxChanges = 1 << 18
	times := map[change][]capture.Time{}
	for i := 1; i < len(h.frames) && len(times) < maxChanges; i++ {
		for cell, to := range &h.frames[i].cells {
			if from := h.frames[i-1].cells[cell]; disagree(from, to) {
				if key := (change{uint8(cell), from, to}); len(times[key]) <= maxRecurrences {
					times[key] = append(times[key], h.frames[i].Time)
				}
			}
		}
	}
	maps.DeleteFunc(times, func(_ change, seen []capture.Time) bool { return len(seen) > maxRecurrences })
	return times
}

// clockOffset returns how much later their capture shows the changes that both
// show, if most of those changes agree on it.
func clockOffset(ours, theirs *history, tolerance time.Duration) (offset time.Duration, ok bool) {
	var offsets []time.Duration
	shared, theirChanges := 0, theirs.changes()
	for key, times := range ours.changes() {
		shared += min(len(times), len(theirChanges[key]))
		for _, theirTime := range theirChanges[key] {
			for _, ourTime := range times {
				offsets = append(offsets, theirTime.Sub(ourTime))
			}
		}
	}
	slices.Sort(offsets)
	var densest []time.Duration
	for first, last := 0, 0; last < len(offsets); last++ {
		for offsets[last]-offsets[first] > tolerance {
			first++
		}
		if last+1-first > len(densest) {
			densest = offsets[first : last+1]
		}
	}
	if len(densest) < enoughChanges || 2*len(densest) < shared {
		return 0, false
	}
	return densest[len(densest)/2], true
}
