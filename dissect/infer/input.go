package infer

import "slices"

// fewestChanges is how often inputs must change before they are known for inputs.
const fewestChanges = 4

// input is what a message says that a player did.
type input struct {
	tick   *counter
	window *window // nil if a message has one tick's input
	parts  []span  // of that one input
	keys   []string
	// hasTail means that the input goes on to where a message of varying size ends.
	hasTail bool
	history
}

// slide says which ticks the items of a list belong to.
type slide struct {
	isNewestFirst bool
	isTickOfLast  bool // the message's tick is that of its last item, not of its first
}

// slides lists the ways to try. If the length is fixed, the last two look like the first two.
func slides(isFixed bool) []slide {
	return []slide{{false, false}, {true, false}, {false, true}, {true, true}}[:either(isFixed, 2, 4)]
}

// oldest returns the lowest tick of a list of n items.
func (s slide) oldest(tick int64, n int) int64 {
	return either(s.isNewestFirst == s.isTickOfLast, tick, tick-int64(n)+1)
}

// history is the inputs by tick that a reading of the messages gives.
type history struct {
	series    []series
	ticks     int
	changes   int // from one tick to the next
	confirmed int // changes that a second message shows at the same tick
	conflicts int // ticks with two values in one lane
	clean     int // series with no conflict
	// skips counts the newest ticks that do not follow the one before, and
	// repeats those that equal it.
	skips, repeats int
}

// series is one run's inputs, by tick.
type series struct {
	run
	first  int64
	values []uint64
	copies []uint8
}

// itemsOf gives a row's inputs in the order of the wire. The slice is valid until the next call.
type itemsOf func(row int) []uint64

func single(values []uint64) itemsOf { return func(row int) []uint64 { return values[row : row+1] } }

// newHistory lays out each run's items by tick.
func newHistory(tick *counter, s slide, items itemsOf) (h history) {
	const longestList, sparsest = 1024, 64
	for _, r := range tick.runs {
		lowest, highest := slices.Min(tick.values[r.start:r.end]), slices.Max(tick.values[r.start:r.end])
		if highest-lowest > int64(sparsest*(r.end-r.start)) || r.end-r.start < 2 {
			continue
		}
		lists := make([][]uint64, 0, r.end-r.start)
		var all []uint64
		longest := 1
		for i := r.start; i < r.end; i++ {
			list := items(i)
			list = list[:min(len(list), longestList)]
			all = append(all, list...)
			lists, longest = append(lists, all[len(all)-len(list):]), max(longest, len(list))
		}
		size := int(highest-lowest) + 2*longest
		h.add(series{run: r, first: lowest - int64(longest), values: make([]uint64, size), copies: make([]uint8, size)}, tick, s, lists)
	}
	return h
}

func (h *history) add(to series, tick *counter, s slide, lists [][]uint64) {
	conflicts := map[int]bool{}
	var newest int64
	for row, list := range lists {
		oldest := s.oldest(tick.values[to.start+row], len(list))
		for i, value := range list {
			if s.isNewestFirst {
				i = len(list) - 1 - i
			}
			at := int(oldest-to.first) + i
			if to.copies[at] == 0 {
				to.values[at] = value
			} else if to.values[at] != value {
				conflicts[at] = true
			}
			to.copies[at] = min(to.copies[at]+1, 2)
		}
		step := oldest + int64(len(list)) - newest
		newest += step
		h.skips += count(row > 0 && (step < 0 || step > tick.step))
		h.repeats += count(row > 0 && step == 0)
	}
	previous := -1
	for at, copies := range to.copies {
		if copies == 0 {
			continue
		}
		isChange := previous >= 0 && to.values[at] != to.values[previous]
		h.ticks++
		h.changes += count(isChange)
		h.confirmed += count(isChange && copies > 1 && to.copies[previous] > 1)
		previous = at
	}
	h.conflicts += len(conflicts)
	h.clean += count(len(conflicts) == 0)
	h.series = append(h.series, to)
}

// isConsistent allows for copies that changed on the way, which the sender's
// own capture does not show. A wrong tick has conflicts in every capture.
func (h *history) isConsistent() bool {
	return h.changes >= fewestChanges && 2*h.clean >= len(h.series) && h.conflicts <= 1+h.changes/16
}

func (h *history) changesSeldom() bool { return 5*h.changes <= 3*h.ticks }

// overlap is how two series compare over the ticks that both hold.
type overlap struct {
	equal, different int
	changes          int   // of the first series
	parted           int64 // the first tick that differs
}

func (a *series) against(b *series, shift int64) (o overlap) {
	for at := range a.values {
		other := int(a.first + int64(at) - shift - b.first)
		if other < 0 || other >= len(b.values) || a.copies[at] == 0 || b.copies[other] == 0 {
			continue
		}
		o.changes += count(at > 0 && a.values[at] != a.values[at-1])
		if a.values[at] == b.values[other] {
			o.equal++
			continue
		}
		if o.different == 0 {
			o.parted = a.first + int64(at)
		}
		o.different++
	}
	return o
}

// isCopy reports whether the series are one player's, but for a few faults.
func (o overlap) isCopy() bool { return o.changes >= fewestChanges && 20*o.different <= o.equal }

// overlaps compares the series whose lanes pass a test.
func (in *input) overlaps(belong func(a, b lane) bool) (found []overlap) {
	of := map[run]*series{}
	for i := range in.series {
		of[in.series[i].run] = &in.series[i]
	}
	for _, pair := range in.tick.pairs(belong) {
		if a, b := of[pair[0]], of[pair[1]]; a != nil && b != nil {
			found = append(found, a.against(b, in.tick.shift(pair[0], pair[1])))
		}
	}
	return found
}

// bestInput chooses among readings that are each consistent. taken is the
// checksum's tick, if there is one.
func bestInput(t *table, found []*input, taken *counter, headerSize int) *input {
	if len(found) == 0 {
		return nil
	}
	const noise = 50 // skips, as one in so many rows, that are no evidence
	fewest := slices.MinFunc(found, func(a, b *input) int { return a.skips - b.skips }).skips
	rank := map[*input][]int{}
	for _, in := range found {
		// Without a header, a sequence number that is ahead of the tick would pass for it.
		isAck := headerSize > 0 && slices.ContainsFunc(found, func(other *input) bool {
			return other.tick != taken && !other.tick.isIn(headerSize) && in.tick.isJustBehind(other.tick)
		})
		rank[in] = []int{
			in.conflicts, count(!in.tick.isShared()), in.itemSize(), count(in.skips > fewest+len(t.rows)/noise),
			count(in.tick == taken), count(in.tick.isIn(headerSize)), count(isAck), t.distance(in.tick.span, in.span(t)), in.skips + in.repeats,
		}
	}
	return slices.MinFunc(found, func(a, b *input) int { return slices.Compare(rank[a], rank[b]) })
}

// isJustBehind reports whether the counter is a little below another in nearly every row.
func (c *counter) isJustBehind(other *counter) bool {
	behind := 0
	for i, value := range c.values {
		lag := difference(uint64(other.values[i]), uint64(value), min(c.bits, other.bits))
		behind += count(lag > 0 && lag < furthestBack)
	}
	return 10*behind >= 9*len(c.values)
}

// span is where the input lies in the usual row.
func (in *input) span(t *table) span {
	switch {
	case in.window != nil:
		return span{in.window.start, t.usual - in.window.start - in.window.suffix}
	case len(in.parts) > 0:
		return in.parts[0]
	}
	return span{}
}

func (in *input) itemSize() (size int) {
	if in.window != nil {
		return in.window.item
	}
	for _, part := range in.parts {
		size += part.size
	}
	return size
}

// isSteady reports whether nearly every tick has a message, as one that holds a
// single input must.
func (in *input) isSteady() bool {
	const fewestTicks = 32
	return in.ticks >= fewestTicks && 2*in.skips <= in.ticks
}

// findSingles reads what is left of a message as the input of one tick, under each tick.
func findSingles(c columns, ticks []*counter, isFree func(span) bool, hasHeader bool) (found []*input) {
	in := input{hasTail: !c.isFixed()}
	hasSeldom := false
	for offset := range min(c.shortest, frontBytes) {
		column := c.at(offset)
		isLabel := column.changes == 0 && !column.isZero() && !hasHeader // a magic number, or the sender's id
		if !isFree(span{offset, 1}) || column.isRandom(c.stepCount()) || isLabel {
			continue
		}
		hasSeldom = hasSeldom || column.changes >= fewestChanges && 2*column.changes <= c.stepCount()
		if last := len(in.parts) - 1; last >= 0 && in.parts[last].end() == offset {
			in.parts[last].size++
		} else {
			in.parts = append(in.parts, span{offset, 1})
		}
	}
	in.parts = slices.DeleteFunc(in.parts, func(s span) bool { return c.all(s, func(c column) bool { return c.changes == 0 }) })
	if !hasSeldom || in.hasTail && !hasRareItems(c.table) && !hasOwnSizes(c.table) || slices.ContainsFunc(in.parts, func(s span) bool { return holdsText(c.table, s) }) {
		return nil
	}
	values := c.digests(in.parts...)
	for _, tick := range ticks {
		next := in
		next.tick, next.history = tick, newHistory(tick, slide{}, single(values))
		if tick.offset >= 0 && next.conflicts == 0 && next.isConsistent() && next.isSteady() && tick.isShared() {
			found = append(found, &next)
		}
	}
	return found
}

// hasOwnSizes reports whether each player keeps to one size, as with pads of different kinds.
func hasOwnSizes(t *table) bool {
	for i := range t.steps() {
		if len(t.rows[i].data) != len(t.rows[i-1].data) {
			return false
		}
	}
	return t.lanes[0].player != noPlayer
}

// hasRareItems reports whether the rows end with a counted list that is mostly
// empty. Any other end may well be a window that was not understood.
func hasRareItems(t *table) bool {
	if 4*t.sizes[t.shortest] < 3*len(t.rows) {
		return false
	}
	longest := slices.MaxFunc(t.rows, func(a, b *message) int { return len(a.data) - len(b.data) })
	for offset := range min(t.shortest, frontBytes) {
		for size := 1; size <= 2 && offset+size <= t.shortest; size++ {
			for _, order := range byteOrders {
				items := func(m *message) int { return int(order.read(m.data[offset : offset+size])) }
				unit := (len(longest.data) - t.shortest) / max(items(longest), 1)
				if every(t.rows, func(m *message) bool { return len(m.data) == t.shortest+unit*items(m) }) {
					return true
				}
			}
		}
	}
	return false
}

// isPlayed reports whether two peers each change the value seldom, and on their own.
func (in *input) isPlayed() bool {
	movers := 0
	for _, s := range in.series {
		movers += count(s.against(&s, 0).changes >= fewestChanges)
	}
	areApart := func(o overlap) bool { return 4*o.different > o.equal }
	return in.changesSeldom() && movers >= 2 && slices.ContainsFunc(in.overlaps(arePeers), areApart)
}

// joins reports whether a second kind of message has the same inputs: in a
// window too, or on other paths, as when a relay passes them on.
func (in *input) joins(other *input) bool {
	sharesPath := slices.ContainsFunc(in.series, func(a series) bool {
		return slices.ContainsFunc(other.series, func(b series) bool { return a.path == b.path })
	})
	return (in.window != nil || !sharesPath) && in.itemSize() == other.itemSize() && in.hasTail == other.hasTail && in.holdsTick() == other.holdsTick() &&
		max(len(in.parts), 1) == max(len(other.parts), 1) && slices.Equal(in.keys, other.keys)
}
