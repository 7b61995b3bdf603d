// Package tree sets versions of a tick's state side by side, where that takes
// more than package value knows: lines of free text, and rows that a file may
// have lost.
package tree

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// maxChanges is how many changes Diff looks for.
const maxChanges = 10_000

const rowsMark = -2

// Rows returns an empty branch for items that each were a row of a log: a List,
// or a Map whose members are named by their keys, in brackets.
func Rows(kind value.Kind, name string) value.Value {
	return value.Value{Kind: kind, Name: name, End: rowsMark}
}

// IsRows reports whether Rows made v.
func IsRows(v value.Value) bool { return v.End == rowsMark }

// Pairing is one item of several versions of a branch.
type Pairing struct {
	value.Pairing
	Places []int // its index in each version, or -1; nil if that is not known
}

// Pair sets the items of several versions side by side. It reports whether
// lines that they share stand in another order.
func Pair(versions []value.Value) (pairings []Pairing, isReordered bool) {
	if slices.ContainsFunc(versions, ticklog.IsHeading) {
		return pairLines(unfolded(versions))
	}
	if isShifted(versions) {
		return pairRows(versions), false
	}
	for _, p := range value.Pair(versions...) {
		pairings = append(pairings, Pairing{Pairing: p})
	}
	return pairings, false
}

func unfolded(versions []value.Value) []value.Value {
	all := make([]value.Value, len(versions))
	for side, v := range versions {
		all[side] = ticklog.Unfold(v)
	}
	return all
}

// Change is a place at which the versions differ.
type Change struct {
	value.Change
	// IsAtEnd says for each version that nothing follows this place in it, so that
	// the end of its file could have caused the change.
	IsAtEnd []bool
	// IsOfHeading means that the values stand on the own line of a heading.
	IsOfHeading bool
	// IsRow means that the values are whole rows, which some versions lack.
	IsRow bool
	// Lines gives for each version the line of its free text on which the place starts, from 0.
	Lines []int
	// Parent holds the versions of the row in a list in which it stands, if any.
	Parent []value.Value
}

// Diff returns the places at which the versions differ, with paths below a root.
func Diff(root value.Path, versions []value.Value) []Change {
	var d differ
	d.diff(root, versions, slices.Repeat([]bool{true}, len(versions)), false)
	return d.changes
}

type differ struct{ changes []Change }

func (d *differ) diff(path value.Path, versions []value.Value, isAtEnd []bool, isRow bool) {
	if len(d.changes) >= maxChanges || areEqual(versions) {
		return
	}
	isOpen := func(v value.Value) bool { return ticklog.IsHeading(v) || IsRows(v) }
	isClosed := func(v value.Value) bool { return !v.Exists() || v.IsBranch() && !isOpen(v) }
	if len(path) > value.MaxDepth || !slices.ContainsFunc(versions, isOpen) || slices.ContainsFunc(versions, isClosed) {
		d.addWhole(path, versions, isAtEnd, isRow)
		return
	}
	if versions[0].Kind == value.List {
		if changes := value.Diff(versions...); len(changes) == 1 && changes[0].Reordered && len(changes[0].Path) == 0 {
			d.addReordered(path, versions)
			return
		}
	}
	versions = unfolded(versions)
	d.addOwnText(path, versions, isAtEnd)
	order := evenItems(versions)
	pairings, isReordered := Pair(versions)
	if isReordered {
		order = orders(pairings, versions)
	}
	if order != nil {
		d.addReordered(path, order)
	}
	findPlaces(pairings, versions)
	shared := lastShared(pairings, len(versions))
	for _, p := range pairings {
		if areEqual(p.Values) {
			continue
		}
		below := make([]bool, len(versions))
		for side, place := range p.Places {
			owner := slices.IndexFunc(p.Places, func(place int) bool { return place >= 0 })
			below[side] = isAtEnd[side] && (place >= 0 && place == len(versions[side].Items)-1 || place < 0 && p.Places[owner] > shared[side][owner])
		}
		first := len(d.changes)
		d.diff(path.With(p.Step), p.Values, below, IsRows(versions[0]))
		for i := first; i < len(d.changes) && !IsRows(versions[0]); i++ {
			if d.changes[i].Lines == nil {
				d.changes[i].Lines = linesOf(p.Values, versions)
			}
		}
	}
}

// linesOf returns where some lines stand, or else their headings.
func linesOf(lines, headings []value.Value) []int {
	numbers := make([]int, len(lines))
	for side, line := range lines {
		numbers[side] = line.Start
		if !line.Exists() {
			numbers[side] = headings[side].Start
		}
	}
	return numbers
}

func areEqual(versions []value.Value) bool {
	return !slices.ContainsFunc(versions[1:], func(v value.Value) bool { return !isEqual(v, versions[0]) })
}

// isEqual is value.Equal, but the order of lines counts.
func isEqual(a, b value.Value) bool {
	if !ticklog.IsHeading(a) {
		return value.Equal(a, b)
	}
	return a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, func(x, y value.Value) bool { return x.Name == y.Name && isEqual(x, y) })
}

func (d *differ) addWhole(path value.Path, versions []value.Value, isAtEnd []bool, isRow bool) {
	changes := value.Diff(versions...)
	for _, c := range changes[:min(len(changes), maxChanges-len(d.changes))] {
		change := Change{Change: c, IsAtEnd: isAtEnd, IsRow: isRow && len(c.Path) == 0}
		if len(c.Path) > 0 {
			// A tree that was read whole has not been cut.
			change.IsAtEnd = make([]bool, len(versions))
			for side, v := range versions {
				change.IsAtEnd[side] = isAtEnd[side] && (isRow || ticklog.IsUnclosed(v))
			}
		}
		if isRow && path[len(path)-1].Kind == value.ByPosition {
			change.Parent = versions
		}
		change.Path = slices.Concat(path, c.Path)
		d.changes = append(d.changes, change)
	}
}

func (d *differ) addReordered(path value.Path, lists []value.Value) {
	d.changes = append(d.changes, Change{Change: value.Change{Path: path, Values: lists, Reordered: true}, IsAtEnd: make([]bool, len(lists))})
}

// addOwnText compares what stands on a heading's own line.
func (d *differ) addOwnText(path value.Path, versions []value.Value, isAtEnd []bool) {
	if !slices.ContainsFunc(versions, func(v value.Value) bool { return v.Text != versions[0].Text }) {
		return
	}
	change := Change{Change: value.Change{Path: path}, IsOfHeading: true}
	for side, v := range versions {
		change.Values = append(change.Values, value.OfString(v.Text))
		change.IsAtEnd = append(change.IsAtEnd, isAtEnd[side] && len(v.Items) == 0)
	}
	d.changes = append(d.changes, change)
}

// orders lists for each version the names of the lines that all have.
func orders(pairings []Pairing, versions []value.Value) []value.Value {
	shared := slices.DeleteFunc(slices.Clone(pairings), func(p Pairing) bool { return slices.Contains(p.Places, -1) })
	lists := make([]value.Value, len(versions))
	areKeys := movesOnlyKeys(shared, repeatedNames(versions))
	for side := range lists {
		slices.SortFunc(shared, byPlaceIn(side))
		lists[side].Kind, lists[side].MayBeSet = value.List, areKeys
		for _, p := range shared {
			lists[side].Items = append(lists[side].Items, value.OfString(p.Step.Name))
		}
	}
	return lists
}

func byPlaceIn(side int) func(a, b Pairing) int {
	return func(a, b Pairing) int { return a.Places[side] - b.Places[side] }
}

// movesOnlyKeys reports whether the lines that change places could be the members of
// a map. Each has a name of its own. Blocks that are only numbered are a list of entities.
func movesOnlyKeys(shared []Pairing, repeated map[string]bool) bool {
	if len(shared) == 0 {
		return false
	}
	first := slices.SortedFunc(slices.Values(shared), byPlaceIn(0))
	sorts := map[string]bool{}
	for side := 1; side < len(first[0].Places); side++ {
		for i, p := range slices.SortedFunc(slices.Values(shared), byPlaceIn(side)) {
			if p.Places[0] == first[i].Places[0] {
				continue
			}
			name := p.Values[0].Name
			if repeated[name] {
				return false
			}
			if p.Values[0].IsBranch() {
				name = number.ReplaceAllString(name, "")
			}
			sorts[name] = true
		}
	}
	return len(sorts) > 1
}

// findPlaces fills in the places of rows, whose Start holds them.
func findPlaces(pairings []Pairing, versions []value.Value) {
	for i, p := range pairings {
		for side := len(p.Places); side < len(versions); side++ {
			place := -1
			if p.Values[side].Exists() {
				place = p.Values[side].Start
			}
			pairings[i].Places = append(pairings[i].Places, place)
		}
	}
}

// Append adds a row to a branch that Rows made.
func Append(rows *value.Value, row value.Value) {
	row.Start = len(rows.Items)
	rows.Items = append(rows.Items, row)
}

// lastShared returns for each two versions the last place in the second of an item that both have.
func lastShared(pairings []Pairing, sides int) [][]int {
	last := make([][]int, sides)
	for side := range last {
		last[side] = slices.Repeat([]int{-1}, sides)
	}
	for _, p := range pairings {
		for side, place := range p.Places {
			for other := 0; other < sides && place >= 0; other++ {
				last[side][other] = max(last[side][other], p.Places[other])
			}
		}
	}
	return last
}
