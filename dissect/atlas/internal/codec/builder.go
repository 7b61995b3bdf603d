package codec

import (
	"slices"
	"unsafe"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// builder makes the tree of one message in memory that the next one reuses.
type builder struct {
	// levels holds the values of each depth, so the items of a container lie
	// side by side, and an open container is the last value of its level.
	levels [][]value.Value
	open   []container
	text   []byte // the keys and scalars that do not stand in the message as they are
	count  int    // of values
	room   int    // for values, in all the memory that the tree refers to
}

// container is an unfinished map or list.
type container struct {
	first     int // where its items begin in their level
	kind      Kind
	secrecy   dissect.Secrecy
	isPartial bool   // Binary1: another piece follows
	left      uint64 // Binary1: items still to come in this piece
}

// borrow returns a string that shares the memory of b.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (b *builder) clear() {
	b.open, b.text, b.count, b.room = b.open[:0], b.text[:0], 0, 0
	for i, level := range b.levels {
		b.levels[i] = level[:0]
		b.room += cap(level)
	}
}

func (b *builder) root() *value.Value { return &b.levels[0][0] }

func (b *builder) top() *container { return &b.open[len(b.open)-1] }

// inside returns the kind of the innermost container, or Missing.
func (b *builder) inside() Kind {
	if len(b.open) == 0 {
		return Missing
	}
	return b.top().kind
}

// newest returns the last value of a depth.
func (b *builder) newest(depth int) *value.Value { return &b.levels[depth][len(b.levels[depth])-1] }

// push adds a value to the innermost container.
func (b *builder) push(kind Kind, key, text string, start, end int) {
	depth := len(b.open)
	if depth == len(b.levels) || len(b.levels[depth]) == cap(b.levels[depth]) {
		b.grow(depth)
	}
	level := &b.levels[depth]
	*level = (*level)[:len(*level)+1]
	v := &(*level)[len(*level)-1]
	v.Kind, v.Name, v.Text, v.Items, v.Start, v.End = valueKinds[kind], key, text, nil, start, end
	b.count++
}

// grow moves the items of the innermost container to a larger level. Those of
// closed containers stay where they are.
func (b *builder) grow(depth int) {
	if depth == len(b.levels) {
		b.levels = append(b.levels, nil)
	}
	old, first := b.levels[depth], 0
	if depth > 0 {
		first, b.top().first = b.top().first, 0
	}
	if first == 0 {
		b.room -= cap(old)
	}
	b.levels[depth] = append(make([]value.Value, 0, max(1, 2*cap(old))), old[first:]...)
	b.room += cap(b.levels[depth])
}

// pushOpen adds a container, and makes it the innermost.
func (b *builder) pushOpen(kind Kind, key string, start int) {
	b.push(kind, key, "", start, start)
	b.open = append(b.open, container{kind: kind})
	if depth := len(b.open); depth == len(b.levels) {
		b.grow(depth)
	}
	b.top().first = len(b.levels[len(b.open)])
}

// pop closes the innermost container, and returns it.
func (b *builder) pop(end int) *value.Value {
	depth := len(b.open) - 1
	v := b.newest(depth)
	v.Items, v.End = slices.Clip(b.levels[depth+1][b.top().first:]), end
	b.open = b.open[:depth]
	return v
}
