package picture

import (
	"cmp"
	"image"
	"slices"
	"sort"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Boards without steps are matched by content, among this many states on each
// side of the moment, and no further from it than nearTime.
const (
	nearStates = 2
	nearTime   = 2 * time.Second
)

// overlay returns the cells in which two boards differ, as column and row, and
// counts the occupied cells that both show alike.
func overlay(a, b dissect.Grid) (differing []image.Point, alike int) {
	for y := range max(len(a.Rows), len(b.Rows)) {
		for x := range max(a.Columns, b.Columns) {
			if p, q := cellAt(a, x, y), cellAt(b, x, y); p.Differs(q) {
				differing = append(differing, image.Pt(x, y))
			} else if p.Symbol != 0 && q.Symbol != 0 {
				alike++
			}
		}
	}
	return differing, alike
}

func cellAt(g dissect.Grid, x, y int) dissect.Cell {
	if y < len(g.Rows) && x < len(g.Rows[y].Cells) {
		return g.Rows[y].Cells[x]
	}
	return dissect.Cell{}
}

// after returns the index of the first state later than t.
func (v *version) after(t capture.Time) int {
	return sort.Search(len(v.states), func(i int) bool { return v.states[i].time > t })
}

// at returns nil before the first state.
func (v *version) at(t capture.Time) *state {
	if i := v.after(t); i > 0 {
		return v.states[i-1]
	}
	return nil
}

// counterpart returns the state that should equal one of the first version,
// and where it does not. It returns nil if the version has no such state.
func (v *version) counterpart(first *state, grid dissect.Grid) (found *state, differing []image.Point) {
	if first.step != 0 {
		found = v.byStep[first.step]
		if found != nil {
			differing, _ = overlay(grid, found.grid())
		}
		return found, differing
	}
	when := first.time.Add(v.shift)
	i := v.after(when)
	if grid.Doubt != "" || i == 0 || i == len(v.states) && v.states[i-1].time < when {
		return nil, nil
	}
	for _, s := range v.states[max(0, i-nearStates):min(len(v.states), i+nearStates)] {
		other := s.grid()
		if s.time.Sub(when).Abs() > nearTime || other.Doubt != "" {
			continue
		}
		cells, _ := overlay(grid, other)
		if found == nil || cmp.Or(len(cells)-len(differing), cmp.Compare(s.time.Sub(when).Abs(), found.time.Sub(when).Abs())) < 0 {
			found, differing = s, cells
		}
	}
	return found, differing
}

// findShift looks for the state that is most like the middle one of another
// version, since nothing else tells how their captures' clocks compare.
func (v *version) findShift(first *version) {
	middle := first.states[len(first.states)/2]
	if middle.step != 0 || middle.message.Flow.Source == v.states[0].message.Flow.Source {
		return
	}
	grid, best := middle.grid(), 0
	for _, s := range v.states {
		differing, alike := overlay(grid, s.grid())
		score, shift := alike-2*len(differing), s.time.Sub(middle.time)
		if score > best || score == best && shift.Abs() < v.shift.Abs() {
			best, v.shift = score, shift
		}
	}
}

func (s *subject) align() {
	first, others := s.versions[0], s.versions[1:]
	if len(others) == 0 {
		return
	}
	for _, v := range others {
		v.findShift(first)
	}
	for _, now := range first.states {
		grid := now.grid()
		for _, v := range others {
			if _, differing := v.counterpart(now, grid); len(differing) > 0 {
				s.firstDiffers = now
				return
			}
		}
	}
}

// panel is a version as a picture shows it.
type panel struct {
	*version
	state     *state // nil if the version has not begun
	grid      dissect.Grid
	differing []image.Point
	compared  bool
}

// panelsAt returns the first version at a moment, and its counterparts.
func (s *subject) panelsAt(t capture.Time) []panel {
	panels := make([]panel, len(s.versions))
	first := &panels[0]
	for i, v := range s.versions {
		p := &panels[i]
		p.version = v
		if i > 0 && first.state != nil {
			p.state, p.differing = v.counterpart(first.state, first.grid)
			p.compared = p.state != nil
			first.compared, first.differing = first.compared || p.compared, append(first.differing, p.differing...)
		}
		p.state = cmp.Or(p.state, v.at(t.Add(v.shift)))
		if p.state != nil {
			p.grid = p.state.grid()
		}
	}
	slices.SortFunc(first.differing, func(a, b image.Point) int { return cmp.Or(a.Y-b.Y, a.X-b.X) })
	first.differing = slices.Compact(first.differing)
	return panels
}

// moments returns the times at which the picture changes, in order.
func (b *Boards) moments() (times []capture.Time) {
	for _, s := range b.subjects {
		first := s.versions[0].states
		for i, v := range s.versions {
			for _, now := range v.states {
				t := now.time.Add(-v.shift)
				if i == 0 || t < first[0].time.Add(-nearTime) || t > first[len(first)-1].time.Add(nearTime) {
					times = append(times, t)
				}
			}
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// FirstDifference returns the first moment at which two versions of a board differ.
func (b *Boards) FirstDifference() (first capture.Time, found bool) {
	for _, s := range b.subjects {
		if d := s.firstDiffers; d != nil && (!found || d.time < first) {
			first, found = d.time, true
		}
	}
	return first, found
}

// Telling returns the first moment at which versions differ, or else the last one.
func (b *Boards) Telling() capture.Time {
	if first, found := b.FirstDifference(); found {
		return first
	}
	return slices.Max(b.moments())
}

// AtFrame returns the moment of the last change in a capture up to a frame.
func (b *Boards) AtFrame(source string, frame int) (latest capture.Time, found bool) {
	for _, s := range b.subjects {
		for _, v := range s.versions {
			for _, now := range v.states {
				if t := now.time.Add(-v.shift); now.message.Flow.Source == source && now.message.Frame <= frame && (!found || t > latest) {
					latest, found = t, true
				}
			}
		}
	}
	return latest, found
}
