package desync

import (
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Rotations holds the files of the sources that are rotated captures, by the
// sources' names. The comparison sees only a name, and frames that run on.
type Rotations map[string]capture.Pieces

// NewRotations takes the pieces by names as they were typed.
func NewRotations(pieces map[string]capture.Pieces) Rotations {
	rotations := Rotations{}
	for name, list := range pieces {
		list = slices.Clone(list)
		for i := range list {
			list[i].Name = dissect.Printable(list[i].Name)
		}
		rotations[dissect.Printable(name)] = list
	}
	return rotations
}

// view returns v under the file that holds its frame.
func (r Rotations) view(v View) View {
	v.Source, v.Frame = r[v.Source].Locate(v.Source, v.Frame)
	return v
}

// Result returns a copy in which every view stands under its file.
func (r Rotations) Result(result *Result) *Result {
	if len(r) == 0 {
		return result
	}
	placed := *result
	placed.Matches = slices.Clone(result.Matches)
	for i := range placed.Matches {
		m := &placed.Matches[i]
		m.Differences, m.Lanes = slices.Clone(m.Differences), slices.Clone(m.Lanes)
		for i := range m.Differences {
			m.Differences[i].Views = r.views(m.Differences[i].Views)
		}
		for i, lane := range m.Lanes {
			m.Lanes[i].Rows = func(yield func(Row) bool) {
				lane.Rows(func(row Row) bool {
					row.Sides = placedSides{row.Sides, r}
					return yield(row)
				})
			}
		}
	}
	placed.Flows = slices.Clone(result.Flows)
	for i := range placed.Flows {
		changed := slices.Clone(placed.Flows[i].Changed)
		for i := range changed {
			changed[i].Views = [2]View(r.views(changed[i].Views[:]))
		}
		placed.Flows[i].Changed = changed
	}
	if g := result.Guess; g != nil && g.First != nil {
		guess, first := *g, *g.First
		first.Views = r.views(first.Views)
		guess.First, placed.Guess = &first, &guess
	}
	return &placed
}

// Rows puts the rows' views under their files, in place.
func (r Rotations) Rows(rows []Row) []Row {
	for i, row := range rows {
		rows[i].Sides = placedSides{row.Sides, r}
	}
	return rows
}

func (r Rotations) views(views []View) []View {
	views = slices.Clone(views)
	for i, v := range views {
		views[i] = r.view(v)
	}
	return views
}

type placedSides struct {
	Sides
	rotations Rotations
}

func (s placedSides) Left() View  { return s.rotations.view(s.Sides.Left()) }
func (s placedSides) Right() View { return s.rotations.view(s.Sides.Right()) }
