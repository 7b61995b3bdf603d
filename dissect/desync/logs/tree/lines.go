package tree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// slot is one line as several versions of a block have it.
type slot struct {
	line   value.Value // the first version's that has it
	places []int
}

// pairLines aligns the lines under several versions of a heading.
func pairLines(versions []value.Value) (pairings []Pairing, isReordered bool) {
	repeated := repeatedNames(versions)
	var slots []*slot
	for side, version := range versions {
		known := make([]value.Value, len(slots))
		for i, s := range slots {
			known[i] = s.line
		}
		partners, hasMoved := align(known, version.Items, repeated)
		isReordered = isReordered || hasMoved
		slots = merge(slots, version.Items, partners, side, len(versions))
	}
	counts := map[string]int{}
	for _, s := range slots {
		p := Pairing{Places: s.places, Pairing: value.Pairing{Values: make([]value.Value, len(versions))}}
		for side, place := range s.places {
			if place >= 0 {
				p.Values[side] = versions[side].Items[place]
			}
		}
		p.Step.Name = nameOf(s.line, p.Values, repeated)
		counts[p.Step.Name]++
		if counts[p.Step.Name] > 1 || repeated[p.Step.Name] && p.Step.Name == s.line.Name {
			p.Step.Name += "#" + strconv.Itoa(counts[p.Step.Name])
		}
		pairings = append(pairings, p)
	}
	return pairings, isReordered
}

// repeatedNames returns the names that stand on several lines of one version.
func repeatedNames(versions []value.Value) map[string]bool {
	repeated, seen := map[string]bool{"": true}, map[string]bool{}
	for _, version := range versions {
		clear(seen)
		for _, line := range version.Items {
			if seen[line.Name] {
				repeated[line.Name] = true
			}
			seen[line.Name] = true
		}
	}
	return repeated
}

// merge adds a version's lines to the slots. A new slot follows that of the line before.
func merge(slots []*slot, lines []value.Value, partners []int, side, sides int) []*slot {
	added, before := map[int][]*slot{}, -1
	for i, line := range lines {
		if partners[i] >= 0 {
			before = partners[i]
			slots[before].places[side] = i
			continue
		}
		s := &slot{line: line, places: slices.Repeat([]int{-1}, sides)}
		s.places[side] = i
		added[before] = append(added[before], s)
	}
	merged := added[-1]
	for i, s := range slots {
		merged = append(append(merged, s), added[i]...)
	}
	return merged
}

var (
	upToNumber = regexp.MustCompile(`^\D*\d+`)
	number     = regexp.MustCompile(`-?\d[\d.]*`)
)

// identity is what a line shares with its other versions, if all is well.
func identity(line value.Value, repeated map[string]bool) string {
	switch {
	case !repeated[line.Name]:
		return line.Name
	case line.IsBranch() && !ticklog.IsHeading(line):
		if id := value.IDName(value.Value{Kind: value.List, Items: []value.Value{line}}); id != "" {
			return line.Name + "\n" + line.Get(id).Text
		}
		return line.Name + "\n" + strconv.FormatUint(line.Hash(), 16)
	}
	return line.Name + "\n" + line.Text
}

// likeness is what a line shares with a version in which a value has changed. A
// heading's first number is taken for the ID of what stands under it.
func likeness(line value.Value) string {
	switch {
	case ticklog.IsHeading(line):
		id := upToNumber.FindString(line.Text)
		return line.Name + "\n" + id + number.ReplaceAllString(line.Text[len(id):], "")
	case line.Name != "" || line.IsBranch():
		return line.Name
	}
	first, _, _ := strings.Cut(line.Text, " ")
	return "\n" + number.ReplaceAllString(first, "")
}

// align returns for each line of b its partner in a, or -1.
func align(a, b []value.Value, repeated map[string]bool) (partners []int, hasMoved bool) {
	al := aligner{a: a, b: b, partners: slices.Repeat([]int{-1}, len(b)), isTaken: make([]bool, len(a))}
	if len(a) == 0 {
		return al.partners, false
	}
	idsA, idsB := identities(a, repeated), identities(b, repeated)
	gaps := lcs.DiffLines(idsA, idsB)
	i, j := 0, 0
	for _, gap := range append(slices.Clone(gaps), lcs.Diff{Start: len(a)}) {
		for ; i < gap.Start; i, j = i+1, j+1 {
			al.partners[j], al.isTaken[i] = i, true
		}
		i, j = gap.End, gap.ReplEnd
	}
	whole := lcs.Diff{End: len(a), ReplEnd: len(b)}
	counts := map[string]int{}
	for _, id := range slices.Concat(idsA, idsB) {
		counts[id]++
	}
	unique := func(ids []string) func(int) string {
		return func(i int) string {
			if counts[ids[i]] == 2 {
				return ids[i]
			}
			return ""
		}
	}
	al.pairBy(whole, unique(idsA), unique(idsB))
	hasMoved = !al.isInOrder()
	for _, gap := range gaps {
		al.pairBy(gap, func(i int) string { return idsA[i] }, func(j int) string { return idsB[j] })
		al.pairBy(gap, func(i int) string { return " " + likeness(a[i]) }, func(j int) string { return " " + likeness(b[j]) })
	}
	wasInOrder := al.isInOrder()
	al.pairBy(whole, func(i int) string { return idsA[i] }, func(j int) string { return idsB[j] })
	return al.partners, hasMoved || wasInOrder && !al.isInOrder() || len(gaps) > 0 && al.isAllEqual(idsA, idsB)
}

func identities(lines []value.Value, repeated map[string]bool) []string {
	ids := make([]string, len(lines))
	for i, line := range lines {
		ids[i] = identity(line, repeated)
	}
	return ids
}

type aligner struct {
	a, b     []value.Value
	partners []int
	isTaken  []bool
}

// pairBy pairs the free lines of a stretch that have the same key, in order.
func (al *aligner) pairBy(stretch lcs.Diff, keyA, keyB func(int) string) {
	waiting := map[string][]int{}
	for i := stretch.Start; i < stretch.End; i++ {
		if !al.isTaken[i] {
			key := keyA(i)
			waiting[key] = append(waiting[key], i)
		}
	}
	delete(waiting, "")
	for j := stretch.ReplStart; j < stretch.ReplEnd && len(waiting) > 0; j++ {
		if al.partners[j] >= 0 {
			continue
		}
		if key := keyB(j); len(waiting[key]) > 0 {
			al.partners[j], al.isTaken[waiting[key][0]], waiting[key] = waiting[key][0], true, waiting[key][1:]
		}
	}
}

func (al *aligner) isInOrder() bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(al.partners), func(i int) bool { return i < 0 }))
}

// isAllEqual reports whether each line has found one of its own identity.
func (al *aligner) isAllEqual(idsA, idsB []string) bool {
	for j, i := range al.partners {
		if i < 0 || idsA[i] != idsB[j] {
			return false
		}
	}
	return len(idsA) == len(idsB)
}

// nameOf names a line in a path: by its own name, or else by what its versions share.
func nameOf(line value.Value, versions []value.Value, repeated map[string]bool) string {
	const longest = 60
	if line.Name != "" && !ticklog.IsHeading(line) || line.Name != "" && line.Text == "" {
		return line.Name
	}
	if line.IsBranch() && !ticklog.IsHeading(line) {
		if id := value.IDName(value.Value{Kind: value.List, Items: []value.Value{line}}); id != "" {
			return "[" + id + "=" + line.Get(id).Text + "]"
		}
		return "line"
	}
	words := strings.Fields(line.Text)
	for _, other := range versions {
		if other.Text == line.Text {
			continue
		}
		otherWords, shared := strings.Fields(other.Text), 0
		for shared < min(len(words), len(otherWords)) && words[shared] == otherWords[shared] {
			shared++
		}
		if other.Exists() {
			words = words[:shared]
		}
	}
	text := strings.TrimRight(strings.Join(words, " "), ".:")
	text = strings.ToValidUTF8(text[:min(len(text), longest)], "")
	switch {
	case line.Name == "" && text == "":
		return "line"
	case line.Name == "":
		return text
	case text != "" && (repeated[line.Name] || strings.EqualFold(line.Name, "id") || value.EndsInID(line.Name)):
		return "[" + line.Name + "=" + words[0] + "]"
	}
	return line.Name
}
