package infer

import (
	"cmp"
	"math"
	"slices"
)

const (
	mostKinds = 48
	// kindReach is how far into a message its kind may stand.
	kindReach = 40
)

// split is a way to sort messages into kinds.
type split struct {
	offset int // of the byte that tells them apart, or bySize or asOne
	gain   float64
}

const bySize, asOne = -1, -2

// of returns a message's kind, or false if it is too short to have one.
func (s split) of(m *message) (kind int, ok bool) {
	switch {
	case s.offset == asOne:
		return 0, true
	case s.offset == bySize:
		return len(m.data), true
	case s.offset < len(m.data):
		return int(m.data[s.offset]), true
	}
	return 0, false
}

// splits lists the ways worth trying, the likeliest first. A kind says how long
// a message is; failing that, it says which earlier message this one resembles.
func splits(all columns, isFree func(span) bool) []split {
	const looks, leastGain = 4096, 8
	rows := evenRuns(all.table, looks)
	sizeCost, likeness := costOfSizes(rows, split{offset: asOne}), resemblance(rows, split{offset: asOne})
	var bySizes, byLikeness, counts []split
	for offset := range min(reachOfMost(all.table), kindReach) {
		s := split{offset: offset}
		if kinds := len(s.tally(all.rows)); kinds < 2 || kinds > mostKinds || !isFree(span{offset, 1}) || !s.recurs(all.table) {
			continue
		}
		sizeGain := sizeCost - costOfSizes(rows, s)
		s.gain = max(sizeGain, 0) + float64(resemblance(rows, s)-likeness)/8
		switch r := relationAt(rows, offset); {
		case r != nil && r.values > 2 && r.isDense && 2*r.fits > len(rows):
			counts = append(counts, s)
		case sizeGain >= leastGain:
			bySizes = append(bySizes, s)
		case s.gain >= leastGain:
			byLikeness = append(byLikeness, s)
		}
	}
	best := func(found []split, most int) []split {
		slices.SortStableFunc(found, func(a, b split) int { return cmp.Compare(b.gain, a.gain) })
		return found[:min(len(found), most)]
	}
	// A field of the commonest bodies may say nearly as much, or more, but it comes later.
	earliest := slices.Clone(bySizes[:min(len(bySizes), 1)])
	bySizes = best(bySizes, 2)
	if len(bySizes) == 2 && bySizes[1].offset < bySizes[0].offset && bySizes[1].gain > 0.8*bySizes[0].gain {
		slices.Reverse(bySizes)
	}
	if len(earliest) > 0 && len(earliest[0].tally(all.rows)) < len(bySizes[0].tally(all.rows)) {
		bySizes = slices.Concat(earliest, slices.DeleteFunc(bySizes, func(s split) bool { return s == earliest[0] }))
	}
	found := slices.Concat(bySizes, []split{{offset: asOne}}, best(byLikeness, 1), best(counts, 1))
	found = append(found, byDirection(all, isFree)...)
	if len(all.sizes) > 1 && len(all.sizes) <= mostKinds/4 {
		found = append(found, split{offset: bySize})
	}
	return found
}

// recurs reports whether one kind goes on through most of the longest lane. The
// upper byte of a counter has few values too, but each only for a while.
func (s split) recurs(t *table) bool {
	rows := t.longestLane()
	commonest := s.tally(rows).commonest()
	first, last := -1, 0
	for i, m := range rows {
		if kind, ok := s.of(m); ok && kind == commonest {
			last = i
			if first < 0 {
				first = i
			}
		}
	}
	return 5*(last-first+1) >= 3*len(rows)
}

// byDirection returns the first byte that says no more than who sent the message.
func byDirection(all columns, isFree func(span) bool) []split {
	for offset := range min(all.shortest, kindReach) {
		if c := all.at(offset); c.changes == 0 && c.values == 2 && !all.isFixed() && isFree(span{offset, 1}) {
			return []split{{offset: offset}}
		}
	}
	return nil
}

// evenRuns returns the start of each lane, about so many rows in all, and every
// row of a size that is rare.
func evenRuns(t *table, most int) (rows []*message) {
	const rare = 64
	for _, l := range t.lanes {
		share := 1 + (l.end-l.start)*most/len(t.rows)
		for i, m := range t.rows[l.start:l.end] {
			if i < share || t.sizes[len(m.data)] < rare {
				rows = append(rows, m)
			}
		}
	}
	return rows
}

// reachOfMost returns the size that all rows have but for a few strays, such as
// those that open a hole in a NAT.
func reachOfMost(t *table) int {
	shorter := 0
	for _, size := range t.sizes.keys() {
		shorter += t.sizes[size]
		if size > 4 || 100*shorter > len(t.rows) {
			return size
		}
	}
	return t.shortest
}

func (s split) tally(rows []*message) tally[int] {
	var counts [256]int
	for _, m := range rows {
		if s.offset < len(m.data) {
			counts[m.data[s.offset]]++
		}
	}
	kinds := tally[int]{}
	for kind, n := range counts {
		if n > 0 {
			kinds[kind] = n
		}
	}
	return kinds
}

// costOfSizes is the bits that it takes to state the rows' sizes, given their
// senders and kinds, with the table that does so. Rows are in lanes.
func costOfSizes(rows []*message, s split) (bits float64) {
	const bitsForCell = 8
	known := map[[2]int]bool{}
	for len(rows) > 0 {
		cells, kinds := map[[2]int]int{}, tally[int]{}
		for sender := rows[0].path; len(rows) > 0 && rows[0].path == sender; rows = rows[1:] {
			kind, _ := s.of(rows[0])
			cells[[2]int{kind, len(rows[0].data)}]++
			kinds[kind]++
		}
		for cell, n := range cells {
			known[cell] = true
			bits += math.Round(16*float64(n)*math.Log2(float64(kinds[cell[0]])/float64(n))) / 16 // exact in any order
		}
	}
	return bits + bitsForCell*float64(len(known))
}

// resemblance counts the bytes that equal those of the sender's last message of the same kind.
func resemblance(rows []*message, s split) (equal int) {
	var last [256]*message
	for i, m := range rows {
		kind, _ := s.of(m)
		previous := last[kind]
		last[kind] = m
		if previous == nil || previous.path != m.path {
			previous = rows[max(i-1, 0)]
		}
		for offset := range min(len(m.data), len(previous.data), kindReach) {
			equal += count(m.data[offset] == previous.data[offset])
		}
	}
	return equal
}
