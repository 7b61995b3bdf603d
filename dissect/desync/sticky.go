package desync

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// stickyFiller compares Sticky streams whose bits are not all known. A bit that
// is unknown was not set at that tick, so it is a difference if the other side
// changes it. The sides are taken to agree where an unbroken run begins.
type stickyFiller struct {
	tick        int64
	first, last int
	running     bool
	sides       [2]stickySide
}

// stickySide sorts the bits that one side has not known since the run began.
type stickySide struct {
	// held has the values of the pinned bits, which the other side knew then.
	pinned, held []byte
	open         []byte // the other side has not known them either, so far
}

// differs reports whether one side has changed a part that the other has left
// alone, and if so completes the latter as far as it can.
func (s *stickyFiller) differs(tick int64, first, last int, afterGap bool, sides *[2]cell) bool {
	values := [2]value{sides[0].value, sides[1].value}
	if values[0].unknown == nil && values[1].unknown == nil || len(values[0].bytes) != len(values[1].bytes) {
		s.running = false
		return false
	}
	if !s.running || afterGap || tick != s.tick+1 || first != s.first || last != s.last || len(s.sides[0].held) != len(values[0].bytes) {
		s.sides[0].begin(values[0], values[1])
		s.sides[1].begin(values[1], values[0])
	}
	s.running, s.tick, s.first, s.last = true, tick, first, last

	completed, isContested := *sides, false
	for k := range completed {
		isContested = s.sides[k].complete(&completed[k], values[1-k]) || isContested
	}
	if !isContested || statusOf(changesOf(&completed[0], &completed[1])) != Differs {
		return false
	}
	*sides = completed
	return true
}

func (s *stickySide) begin(own, other value) {
	s.pinned, s.open, s.held = s.pinned[:0], s.open[:0], append(s.held[:0], other.bytes...)
	for i := range own.bytes {
		s.pinned = append(s.pinned, own.unknownAt(i)&^other.unknownAt(i))
		s.open = append(s.open, own.unknownAt(i)&other.unknownAt(i))
	}
}

// complete reports whether the other side has changed a bit that c has not, and
// then fills in what c must hold.
func (s *stickySide) complete(c *cell, other value) (isContested bool) {
	own := c.value
	for i := range own.bytes {
		s.pinned[i] &= own.unknownAt(i)
		s.open[i] &= own.unknownAt(i)
		changed := s.open[i] | s.pinned[i]&(s.held[i]^other.bytes[i])
		isContested = isContested || changed&^other.unknownAt(i) != 0
	}
	if !isContested {
		return false
	}
	c.value = value{bytes: slices.Clone(own.bytes), unknown: slices.Clone(own.unknown)}
	c.unchanged = make([]byte, len(own.bytes))
	for i, pinned := range s.pinned {
		c.value.bytes[i] = own.bytes[i]&^pinned | s.held[i]&pinned
		c.value.unknown[i] &^= pinned
		c.unchanged[i] = s.open[i] &^ other.unknownAt(i)
		s.open[i] &= other.unknownAt(i)
	}
	if allZero(c.value.unknown) {
		c.value.unknown = nil
	}
	return true
}

// changesOf names the parts in which two cells differ. A part that one of them
// left alone, with a value that no capture shows, reads "unchanged".
func changesOf(left, right *cell) []Change {
	notation := &left.view.Notation
	changes := left.value.changes(right.value, notation)
	for _, c := range left.unchangedParts(right.value, notation) {
		changes = append(changes, Change{c.Name, "unchanged", c.To, c.Cosmetic})
	}
	for _, c := range right.unchangedParts(left.value, notation) {
		changes = append(changes, Change{c.Name, c.To, "unchanged", c.Cosmetic})
	}
	return changes
}

// unchangedParts returns the parts that the cell left alone, with the other
// side's value as To.
func (c *cell) unchangedParts(other value, notation *dissect.Notation) []Change {
	if allZero(c.unchanged) {
		return nil
	}
	flipped := slices.Clone(other.bytes)
	for i, bits := range c.unchanged {
		flipped[i] ^= bits
	}
	return changesBetween(notation.Split(flipped), notation.Split(other.bytes))
}

// traceSticky is trace for sides that were completed. A view between them counts
// for the side whose value it does not contradict.
func (j *pathJudge) traceSticky(first, last int, f *finding) {
	z := j.z
	f.trail, f.hop = []cell{f.sides[0]}, [2]*view{z.tracks[first].view, z.tracks[last].view}
	found := false
	for i := first + 1; i < last; i++ {
		if len(z.copies[i]) == 0 {
			continue
		}
		between := j.cell(i, &z.copies[i][0])
		f.trail = append(f.trail, between)
		differsFrom := func(end *cell) bool {
			return between.value.compare(end.value, &end.view.Notation) == Differs
		}
		switch {
		case found || len(z.copies[i]) > 1:
		case differsFrom(&f.sides[0]):
			f.hop[1], found = between.view, true
		case differsFrom(&f.sides[1]):
			f.hop[0] = between.view
		}
	}
	f.trail = append(f.trail, f.sides[1])
}
