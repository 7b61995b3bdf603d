package infer

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Fields are looked for this far from a message's start, and from its end if
// the size varies.
const frontBytes, backBytes = 128, 48

// span is where a field lies in a message. A negative offset counts from the end.
type span struct{ offset, size int }

func (s span) end() int { return s.offset + s.size }

func (s span) isIn(headerSize int) bool { return 0 <= s.offset && s.offset < headerSize }

func (s span) holds(offset int) bool { return s.offset <= offset && offset < s.end() }

func (s span) covers(other span) bool { return s.offset <= other.offset && other.end() <= s.end() }

func (s span) overlaps(other span) bool { return s.offset < other.end() && other.offset < s.end() }

// within returns the span as counted from the start of a message of that size.
func (s span) within(size int) span {
	if s.offset < 0 {
		s.offset += size
	}
	return s
}

func (s span) of(data []byte) []byte {
	s = s.within(len(data))
	return data[s.offset:s.end()]
}

// byteOrder says at which end a number has its lowest byte.
type byteOrder bool

const bigEndian, littleEndian byteOrder = false, true

var byteOrders = []byteOrder{bigEndian, littleEndian}

// read keeps the low 64 bits of a longer number.
func (o byteOrder) read(data []byte) (n uint64) {
	for i, b := range data {
		if o == littleEndian {
			n |= uint64(b) << (8 * i)
		} else {
			n = n<<8 | uint64(b)
		}
	}
	return n
}

// number returns the span of a number whose lowest byte is at low.
func (o byteOrder) number(low, size int) span {
	return span{either(o == littleEndian, low, low-size+1), size}
}

// low returns the offset of a number's lowest byte.
func (o byteOrder) low(s span) int { return either(o == littleEndian, s.offset, s.end()-1) }

// digest stands for bytes where they are only compared. It is 0 for zeros alone.
func digest(data []byte) (sum uint64) {
	for _, b := range data {
		sum = sum*0x100000001b3 + uint64(b)
	}
	return sum
}

// noPlayer is the player of messages that name none.
const noPlayer = -1

// lane is the rows that one player's values took along one path, in the order
// of the capture, within one block of the sample.
type lane struct {
	path
	block, player int
	start, end    int
}

// table is messages of one kind, sorted into lanes.
type table struct {
	rows  []*message
	lanes []lane
	sizes tally[int]
	// The least size of a row, the greatest and the commonest.
	shortest, longest, usual int
}

// newTable takes messages in the order of their captures. playerOf may be nil.
func newTable(messages []*message, playerOf func(*message) int) *table {
	t := &table{sizes: tally[int]{}, rows: make([]*message, 0, len(messages))}
	var keys []lane
	var rows [][]*message
	indexes := map[lane]int{}
	for _, m := range messages {
		key := lane{path: m.path, block: m.block, player: noPlayer}
		if playerOf != nil {
			key.player = playerOf(m)
		}
		i, ok := indexes[key]
		if !ok {
			i, indexes[key] = len(keys), len(keys)
			keys, rows = append(keys, key), append(rows, nil)
		}
		rows[i] = append(rows[i], m)
		t.sizes[len(m.data)]++
	}
	for i, l := range keys {
		l.start = len(t.rows)
		t.rows = append(t.rows, rows[i]...)
		l.end = len(t.rows)
		t.lanes = append(t.lanes, l)
	}
	t.shortest, t.longest, t.usual = slices.Min(t.sizes.keys()), slices.Max(t.sizes.keys()), t.sizes.commonest()
	return t
}

func (t *table) isFixed() bool { return len(t.sizes) == 1 }

// offsets lists the bytes that every row has.
func (t *table) offsets() (offsets []int) {
	for offset := range min(t.shortest, frontBytes) {
		offsets = append(offsets, offset)
	}
	for offset := -min(t.shortest, backBytes); offset < 0 && !t.isFixed(); offset++ {
		offsets = append(offsets, offset)
	}
	return offsets
}

// has reports whether every row has the span, where it is counted from the same end as anchor.
func (t *table) has(s span, anchor int) bool {
	if anchor < 0 {
		return -t.shortest <= s.offset && s.end() <= 0
	}
	return 0 <= s.offset && s.end() <= t.shortest
}

// overlap reports whether two spans share a byte of the usual row.
func (t *table) overlap(a, b span) bool { return a.within(t.usual).overlaps(b.within(t.usual)) }

// steps yields each row that follows another in its lane.
func (t *table) steps() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, l := range t.lanes {
			for i := l.start + 1; i < l.end; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

func (t *table) stepCount() int { return len(t.rows) - len(t.lanes) }

func (t *table) longestLane() []*message {
	l := slices.MaxFunc(t.lanes, func(a, b lane) int { return (a.end - a.start) - (b.end - b.start) })
	return t.rows[l.start:l.end]
}

func (m *message) at(offset int) byte {
	if offset < 0 {
		offset += len(m.data)
	}
	return m.data[offset]
}

func (t *table) numbers(s span, order byteOrder) []uint64 {
	numbers := make([]uint64, len(t.rows))
	for i, m := range t.rows {
		numbers[i] = order.read(s.of(m.data))
	}
	return numbers
}

func (t *table) digests(spans ...span) []uint64 {
	digests := make([]uint64, len(t.rows))
	for i, m := range t.rows {
		for _, s := range spans {
			digests[i] = digests[i]*31 + digest(s.of(m.data))
		}
	}
	return digests
}

// column is how one byte behaves down a table.
type column struct {
	values   int // how many different ones it has
	first    byte
	changes  int // from one row of a lane to the next
	distance int // the sum of those changes' sizes
	backward int // the changes by which it falls further than a counter would
}

func (t *table) column(offset int) column {
	c := column{first: t.rows[0].at(offset)}
	var seen [256]bool
	for _, l := range t.lanes {
		previous := t.rows[l.start].at(offset)
		for _, m := range t.rows[l.start:l.end] {
			b := m.at(offset)
			if !seen[b] {
				seen[b] = true
				c.values++
			}
			if step := int(int8(b - previous)); step != 0 {
				c.changes++
				c.distance += max(step, -step)
				c.backward += count(step < -furthestBack)
			}
			previous = b
		}
	}
	return c
}

func (c column) isConstant() bool { return c.values == 1 }
func (c column) isZero() bool     { return c.values == 1 && c.first == 0 }

// isScattered reports whether the byte's changes are those of noise, however rare they are.
func (c column) isScattered() bool {
	const leastMeanDistance = 24 // noise has 64
	return c.changes > 0 && c.distance >= leastMeanDistance*c.changes && c.values >= min(c.changes/8, 8)
}

// isRandom reports whether the byte is noise in so many steps.
func (c column) isRandom(steps int) bool { return c.isScattered() && 4*c.changes >= 3*steps }

// columns works out each column once.
type columns struct {
	*table
	known map[int]column
}

func (t *table) columns() columns { return columns{t, map[int]column{}} }

func (c columns) at(offset int) column {
	found, ok := c.known[offset]
	if !ok {
		found = c.column(offset)
		c.known[offset] = found
	}
	return found
}

// all reports whether every byte of the span passes.
func (c columns) all(s span, passes func(column) bool) bool {
	for offset := s.offset; offset < s.end(); offset++ {
		if !passes(c.at(offset)) {
			return false
		}
	}
	return true
}

// tally counts how often each value occurs.
type tally[K cmp.Ordered] map[K]int

func (t tally[K]) keys() []K { return slices.Sorted(maps.Keys(t)) }

// ranked lists the values, the commonest first.
func (t tally[K]) ranked() []K {
	keys := t.keys()
	slices.SortStableFunc(keys, func(a, b K) int { return t[b] - t[a] })
	return keys
}

func (t tally[K]) commonest() (best K) {
	for key, n := range t {
		if n > t[best] || n == t[best] && key < best {
			best = key
		}
	}
	return best
}

func count(holds bool) int { return either(holds, 1, 0) }

func either[T any](holds bool, yes, no T) T {
	if holds {
		return yes
	}
	return no
}

func every[T any](items []T, passes func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !passes(item) })
}

func filter[T any](items []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !passes(item) })
}

// spread returns at most so many items, evenly from the list.
func spread[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	chosen := make([]T, most)
	for i := range chosen {
		chosen[i] = items[i*len(items)/most]
	}
	return chosen
}
