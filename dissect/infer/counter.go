package infer

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// furthestBack is how far a counter may fall from one message to the next,
	// by reordering or by a window that grows at its old end.
	furthestBack = 32
	fewestMoves  = 4
)

// counter is a field that rises: a tick, a sequence number, an ack or a clock.
type counter struct {
	// span is the bytes that were seen to count. The field may have more.
	span
	order byteOrder // it means nothing for one byte
	key   string    // in place of the span, in JSON or MessagePack
	bits  int
	of    *counter // the field, if this is the tick at the far end of its window

	values []int64 // by row, unwrapped within each run
	runs   []run
	step   int64 // the commonest move
	moves  int
	wild   int           // moves too far back
	wraps  bool          // it was seen to overflow, so it has no more bytes
	unit   time.Duration // of a clock; else 0
}

// run is a part of a lane in which a counter does not start over.
type run struct {
	lane
	epoch int // how often it has started over in the lane
}

func spansOf(counters []*counter) (spans []span) {
	for _, c := range counters {
		spans = append(spans, c.span)
	}
	return spans
}

// difference returns a - b, for numbers that wrap at so many bits.
func difference(a, b uint64, bits int) int64 {
	return int64(a-b) << (64 - bits) >> (64 - bits)
}

// newCounter returns nil unless the numbers, one for each row, rise.
func newCounter(t *table, numbers []uint64, bits int) *counter {
	c := &counter{bits: bits, values: make([]int64, len(numbers))}
	steps := tally[int64]{}
	for _, l := range t.lanes {
		c.values[l.start] = int64(numbers[l.start])
		for i := l.start + 1; i < l.end; i++ {
			step := difference(numbers[i], numbers[i-1], bits)
			c.values[i] = c.values[i-1] + step
			c.moves += count(step != 0)
			c.wraps = c.wraps || step > 0 && numbers[i] < numbers[i-1]
			if step > 0 && c.moves < 1024 {
				steps[step]++
			}
		}
	}
	c.step = steps.commonest()
	c.cut(t, numbers)
	rematches := either(c.moves > 40*len(t.lanes), len(t.lanes), 0) // one to a lane that is long enough
	if c.moves < fewestMoves || c.wild > rematches+c.moves/20 || !c.rises() {
		return nil
	}
	c.unit = c.clockUnit(t)
	return c
}

// cut ends a run wherever the counter falls far, as at a rematch.
func (c *counter) cut(t *table, numbers []uint64) {
	limit := int64(furthestBack)
	if c.bits > 8 {
		limit = 4*furthestBack + 2*c.step
	}
	for _, l := range t.lanes {
		current, shift := run{lane: l}, int64(0)
		for i := l.start + 1; i < l.end; i++ {
			c.values[i] += shift
			if c.values[i]-c.values[i-1] >= -limit {
				continue
			}
			c.wild++
			current.end = i
			c.runs = append(c.runs, current)
			current.start, current.end, current.epoch = i, l.end, current.epoch+1
			shift += int64(numbers[i]) - c.values[i]
			c.values[i] = int64(numbers[i])
		}
		c.runs = append(c.runs, current)
	}
}

// hasStrays reports whether it starts over for only a few rows, which are then
// messages of another kind.
func (c *counter) hasStrays() bool {
	for i, r := range c.runs {
		isCut := r.epoch > 0 || i+1 < len(c.runs) && c.runs[i+1].epoch > 0
		if isCut && r.end-r.start < fewestMoves {
			return true
		}
	}
	return false
}

// rises compares values that lie many moves apart, which tells a counter that
// jitters from a value that wanders.
func (c *counter) rises() bool {
	var up, all int
	var moved []int64
	for _, r := range c.runs {
		moved = slices.Compact(append(moved[:0], c.values[r.start:r.end]...))
		lag := min(1+len(moved)/8, 2*furthestBack)
		for i := lag; i < len(moved); i++ {
			up += count(moved[i] > moved[i-lag])
			all++
		}
	}
	return all >= fewestMoves && 20*up >= 19*all
}

// rate returns by how much it rises in a second.
func (c *counter) rate(t *table) float64 {
	var rise, seconds float64
	for _, r := range c.runs {
		rise += float64(c.values[r.end-1] - c.values[r.start])
		seconds += t.rows[r.end-1].time.Sub(t.rows[r.start].time).Seconds()
	}
	if seconds <= 0 {
		return 0
	}
	return rise / seconds
}

func (c *counter) clockUnit(t *table) time.Duration {
	const tolerance = 0.015
	rate := c.rate(t)
	// Not nanoseconds: a tick of 60 a second, above three bytes of anything, rises as fast.
	for _, unit := range []time.Duration{time.Millisecond, time.Microsecond} {
		if math.Abs(rate*unit.Seconds()-1) < tolerance {
			return unit
		}
	}
	return 0
}

// findCounters returns the counters of a table, in the order of their offsets.
func findCounters(c columns) []*counter {
	var found []*counter
	for _, low := range c.offsets() {
		if c.at(low).changes >= fewestMoves {
			found = append(found, countersAt(c, low)...)
		}
	}
	// The upper bytes of a counter count too, and so does a field as seen from
	// the wrong end of messages that nearly all have one size.
	slices.SortStableFunc(found, func(a, b *counter) int { return cmp.Or(b.size-a.size, a.wild-b.wild, b.moves-a.moves) })
	var kept []*counter
	for _, next := range found {
		if !slices.ContainsFunc(kept, func(k *counter) bool { return c.overlap(k.span, next.span) }) {
			kept = append(kept, next)
		}
	}
	slices.SortFunc(kept, func(a, b *counter) int { return a.within(c.usual).offset - b.within(c.usual).offset })
	return kept
}

// countersAt returns the counters whose lowest byte may be this one.
func countersAt(c columns, low int) (found []*counter) {
	var narrow *counter
	if column := c.at(low); column.backward <= len(c.lanes)+column.changes/20 {
		narrow = counterIn(c.table, span{low, 1}, bigEndian)
	}
	for _, order := range byteOrders {
		if narrow != nil {
			found = append(found, grow(c, narrow, order))
		}
		if narrow != nil && found[len(found)-1].size > 1 {
			continue
		}
		for _, size := range []int{2, 4} {
			if wide := stridingCounter(c.table, order.number(low, size), low, order); wide != nil {
				found = append(found, grow(c, wide, order))
				break
			}
		}
	}
	return found
}

func counterIn(t *table, s span, order byteOrder) *counter {
	c := newCounter(t, t.numbers(s, order), 8*s.size)
	if c != nil {
		c.span, c.order = s, order
	}
	return c
}

// grow adds the upper bytes into which a counter is seen to carry.
func grow(t columns, c *counter, order byteOrder) *counter {
	for low := c.order.low(c.span); c.wraps && c.size < 8; {
		s := order.number(low, c.size+1)
		if !t.has(s, low) || !carries(t.table, c, t.numbers(s, order)) {
			break
		}
		wider := counterIn(t.table, s, order)
		if wider == nil {
			break
		}
		c = wider
	}
	return c
}

// carries reports whether numbers that are a byte wider move as the counter does.
func carries(t *table, c *counter, wider []uint64) bool {
	var carried, lost, stray int
	for i := range t.steps() {
		narrow, wide := difference(wider[i], wider[i-1], c.bits), difference(wider[i], wider[i-1], c.bits+8)
		switch isUpperSame := wider[i]>>c.bits == wider[i-1]>>c.bits; {
		case narrow == wide:
			carried += count(!isUpperSame)
		case isUpperSame:
			lost++
		default:
			stray++
		}
	}
	return carried > lost && stray <= len(t.lanes)+carried/4
}

// stridingCounter finds a counter whose steps are too long for its lowest byte
// to show: a fine clock, or the tick of a rare message. Any other byte below a
// counter looks like that too, so it must be a clock or keep its step through a carry.
func stridingCounter(t *table, s span, low int, order byteOrder) *counter {
	if !t.has(s, low) || !mayStride(t, s, order) {
		return nil
	}
	c := counterIn(t, s, order)
	if c == nil || c.unit != 0 && c.keepsTime(t, low) {
		return c
	}
	c.unit = 0
	var even, carried int
	for i := range t.steps() {
		if step := c.values[i] - c.values[i-1]; step > 0 && t.rows[i].at(low) < t.rows[i-1].at(low) {
			even += count(step%c.step == 0)
			carried++
		}
	}
	if c.step < 64 || c.step%256 == 0 || carried < 2 || 10*even < 9*carried {
		return nil
	}
	return c
}

// keepsTime reports whether a clock's lowest byte runs, and its single steps
// are as long as the capture's. Noise below a tick only has the right mean.
func (c *counter) keepsTime(t *table, low int) bool {
	exact := 0
	for i := range t.steps() {
		passed := t.rows[i].time.Sub(t.rows[i-1].time)
		moved := time.Duration(c.values[i]-c.values[i-1]) * c.unit
		exact += count((moved-passed).Abs() < passed/8 && t.rows[i].at(low) != t.rows[i-1].at(low))
	}
	return 5*exact >= 2*c.moves
}

// mayStride is a quick look at the first moves.
func mayStride(t *table, s span, order byteOrder) bool {
	const looks = 32
	var moves, back int
	for i := range t.steps() {
		step := difference(order.read(s.of(t.rows[i].data)), order.read(s.of(t.rows[i-1].data)), 8*s.size)
		moves, back = moves+count(step != 0), back+count(step < 0)
		if moves == looks {
			break
		}
	}
	return 5*back <= moves
}

// orderOf returns the byte order that most of the counters show.
func orderOf(counters []*counter) (order byteOrder, isShown bool) {
	votes := 0
	for _, c := range counters {
		votes += count(c.size > 1) * either(c.order == littleEndian, 1, -1)
	}
	return votes > 0, votes != 0
}

// shift returns what to add to the values of run b, to number them as those of
// run a: each run has unwrapped the counter from its own start.
func (c *counter) shift(a, b run) int64 {
	first, other := c.values[a.start], c.values[b.start]
	return first - other + difference(uint64(other), uint64(first), c.bits)
}

// pairs lists the runs that cover the same part of the captures and pass a test.
func (c *counter) pairs(belong func(a, b lane) bool) (pairs [][2]run) {
	const most = 64
	for i, a := range c.runs {
		for _, b := range c.runs[i+1:] {
			if a.block == b.block && a.epoch == b.epoch && belong(a.lane, b.lane) {
				pairs = append(pairs, [2]run{a, b})
			}
		}
		if len(pairs) >= most {
			break
		}
	}
	return pairs
}

// arePeers reports whether two lanes provably hold different peers' values.
// Addresses prove nothing between captures: they may have been translated.
func arePeers(a, b lane) bool {
	if a.player != noPlayer && b.player != noPlayer {
		return a.player != b.player
	}
	return a.flow == b.flow && a.from != b.from
}

// isShared reports whether the peers count alike, as they do ticks.
func (c *counter) isShared() bool {
	const lead = 64
	var near, all int
	for _, pair := range c.pairs(func(a, b lane) bool { return a.flow == b.flow && arePeers(a, b) }) {
		a, b := pair[0], pair[1]
		apart := c.values[b.end-1] + c.shift(a, b) - c.values[a.end-1]
		near += count(max(apart, -apart) <= lead+2*c.step)
		all++
	}
	return 2*near >= all
}
