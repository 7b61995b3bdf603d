package value

import (
	"slices"
	"unsafe"
)

// keptMemory is the most that a Builder holds on to for its next trees.
const keptMemory = 4 << 20

// Builder makes trees in memory that it uses again, so that reading an ordinary
// message allocates nothing. The trees, and every string in them, live until the
// next Reset: whoever keeps a string beyond that clones it.
type Builder struct {
	// Bytes backs the names and texts. Append to it, and call TextFrom.
	Bytes []byte

	// levels holds the values of each depth, so the items of a branch lie side by
	// side, and an open branch is the last value of its level.
	levels []level
	depth  int
	count  int // of values
	room   int // for values, in all the memory that the trees refer to

	// The readers' own memory.
	json    *jsonSource
	records []record
}

type level struct {
	values []Value
	first  int // where the items of the open branch begin
}

// Reset ends the life of the trees so far.
func (b *Builder) Reset() {
	if b.Memory() > keptMemory {
		*b = Builder{}
	}
	b.Bytes, b.depth, b.count, b.room = b.Bytes[:0], 0, 0, 0
	for i := range b.levels {
		l := &b.levels[i]
		l.values, l.first = l.values[:0], 0
		b.room += cap(l.values)
	}
}

// Memory returns about how many bytes the Builder holds.
func (b *Builder) Memory() int {
	return cap(b.Bytes) + b.room*int(unsafe.Sizeof(Value{})) + cap(b.records)*int(unsafe.Sizeof(record{}))
}

// Count returns how many values have been added since Reset.
func (b *Builder) Count() int { return b.count }

// TextFrom returns what has been appended to Bytes since it had this length.
func (b *Builder) TextFrom(start int) string {
	return unsafe.String(unsafe.SliceData(b.Bytes[start:]), len(b.Bytes)-start)
}

// keep returns a copy of raw.
func (b *Builder) keep(raw []byte) string {
	b.Bytes = append(b.Bytes, raw...)
	return b.TextFrom(len(b.Bytes) - len(raw))
}

// Newest returns the last value of a depth. That of a root is 0.
func (b *Builder) Newest(depth int) *Value {
	values := b.levels[depth].values
	return &values[len(values)-1]
}

// Add adds a value to the innermost open branch, or else as a root.
func (b *Builder) Add(kind Kind, name, text string, start, end int) {
	if b.depth == len(b.levels) {
		b.levels = append(b.levels, level{})
	}
	l := &b.levels[b.depth]
	n := len(l.values)
	if n == cap(l.values) {
		n = b.grow(l)
	}
	l.values = l.values[:n+1]
	v := &l.values[n]
	v.Kind, v.Name, v.Text, v.Items, v.Start, v.End = kind, name, text, nil, start, end
	b.count++
}

// grow moves the items of the open branch to a larger level, and returns how
// many they are. Those of closed branches stay where they are.
func (b *Builder) grow(l *level) int {
	if l.first == 0 {
		b.room -= cap(l.values)
	}
	l.values, l.first = append(make([]Value, 0, max(1, 2*cap(l.values))), l.values[l.first:]...), 0
	b.room += cap(l.values)
	return len(l.values)
}

// Open adds a List or a Map, which takes the values that come until Close.
func (b *Builder) Open(kind Kind, name string, start int) {
	b.Add(kind, name, "", start, start)
	b.depth++
	if b.depth == len(b.levels) {
		b.levels = append(b.levels, level{})
	}
	l := &b.levels[b.depth]
	l.first = len(l.values)
}

// Close ends the innermost open branch, and returns it.
func (b *Builder) Close(end int) *Value {
	l := &b.levels[b.depth]
	b.depth--
	v := b.Newest(b.depth)
	v.Items, v.End = slices.Clip(l.values[l.first:]), end
	return v
}

// root returns the tree that a reader has begun since the Builder had so many
// values, as far as it came.
func (b *Builder) root(count, end int) Value {
	if b.count == count {
		return Value{}
	}
	for b.depth > 0 {
		b.Close(end)
	}
	return *b.Newest(0)
}
