package infer

import "slices"

const (
	largestItem = 32
	// slideLooks is how many pairs of messages say where a window lies.
	slideLooks = 600
	// missWeight is how many bytes must slide to make up for one that does not.
	missWeight = 4
)

// window is a list of inputs that slides by from one message to the next.
type window struct {
	slide
	start  int // bytes before it
	suffix int // bytes after it
	item   int // bytes of one input
	// reach is the ticks from the first item to the last, if the length is fixed.
	reach int64
	// anchor is then the evidence for which item the tick belongs to, if there is any.
	anchor string
}

func (w *window) length(m *message) int { return (len(m.data) - w.start - w.suffix) / w.item }

// leaves reports whether a field can stand beside the window.
func (w *window) leaves(t *table, s span) bool {
	if t.isFixed() {
		return s.end() <= w.start || s.offset >= t.usual-w.suffix
	}
	return s.offset >= 0 && s.end() <= w.start || s.offset < 0 && s.offset >= -w.suffix
}

// holdsTick reports whether each item holds its own tick.
func (in *input) holdsTick() bool {
	return in.window != nil && span{in.window.start, in.window.item}.holds(in.tick.offset)
}

func (w *window) items(t *table) itemsOf {
	var list []uint64
	return func(row int) []uint64 {
		data := t.rows[row].data
		list = list[:0]
		for item := range slices.Chunk(data[w.start:len(data)-w.suffix], w.item) {
			list = append(list, digest(item))
		}
		return list
	}
}

// windowSearch looks for windows in one table.
type windowSearch struct {
	columns
	from  int    // where the header ends
	taken []span // by counters and checksums, which slide without being inputs
	order byteOrder
	count *relation // nil unless a field gives the size
}

func (s windowSearch) isFree(offset int) bool {
	return !slices.ContainsFunc(s.taken, func(taken span) bool { return taken.holds(offset) })
}

// find returns the consistent windows under each tick.
func (s windowSearch) find(ticks []*counter) (found []*input) {
	for _, tick := range ticks {
		pairs := s.movingPairs(tick)
		for _, item := range s.itemSizes() {
			before := len(found)
			for _, way := range slides(s.isFixed()) {
				if in := s.try(tick, pairs, window{slide: way, item: item}); in != nil {
					found = append(found, in)
				}
			}
			if len(found) > before {
				break
			}
		}
	}
	return found
}

func (s windowSearch) itemSizes() (sizes []int) {
	unit := 0
	for size := range s.sizes {
		for rest := size - s.shortest; rest != 0; {
			unit, rest = rest, unit%rest
		}
	}
	for item := 1; item <= largestItem && 2*item <= s.longest-s.from; item++ {
		if unit%item == 0 {
			sizes = append(sizes, item)
		}
	}
	return sizes
}

// movingPairs returns rows that differ from the one before in what may be an input.
func (s windowSearch) movingPairs(tick *counter) (rows []int) {
	var calm []int
	for offset := s.from; offset < min(s.shortest, frontBytes); offset++ {
		if column := s.at(offset); column.changes > 0 && s.isFree(offset) && !column.isRandom(s.stepCount()) {
			calm = append(calm, offset)
		}
	}
	for _, r := range tick.runs {
		for i := r.start + 1; i < r.end; i++ {
			p, q := s.rows[i-1].data, s.rows[i].data
			common := min(len(p), len(q))
			if !slices.Equal(p[s.shortest:common], q[s.shortest:common]) || len(calm) == 0 || slices.ContainsFunc(calm, func(offset int) bool { return p[offset] != q[offset] }) {
				rows = append(rows, i)
			}
		}
	}
	return spread(rows, slideLooks)
}

// try places a window of the given item size and slide, and checks it on every row.
func (s windowSearch) try(tick *counter, pairs []int, w window) *input {
	start, suffix, ok := s.bounds(tick, pairs, w)
	if !ok {
		return nil
	}
	for _, w := range s.placings(w, start, suffix) {
		in := &input{tick: tick, window: &w}
		if !w.leaves(s.table, tick.span) && (!in.holdsTick() || w.isTickOfLast) {
			continue
		}
		in.history = newHistory(tick, w.slide, w.items(s.table))
		if in.isConsistent() && in.confirmed >= fewestChanges {
			return in
		}
	}
	return nil
}

// bounds returns the narrowest part of the messages in which changes slide as
// the window says. Bytes that never change may widen it at either end.
func (s windowSearch) bounds(tick *counter, pairs []int, w window) (start, suffix int, ok bool) {
	side := min(s.shortest, frontBytes) + 1
	// gains[a*side+b] is for the bytes that have a bytes before them and b after them.
	gains := make([]int32, side*side)
	total := 0
	for _, row := range pairs {
		p, q := s.rows[row-1].data, s.rows[row].data
		shift := w.shift(tick.values[row]-tick.values[row-1], len(q)-len(p))
		for i := max(s.from, s.from-shift); i < min(len(q), len(p)-shift, frontBytes*4); i++ {
			j := i + shift
			before, after := min(i, j, side-1), min(len(q)-1-i, len(p)-1-j, side-1)
			if q[i] != p[j] {
				gains[before*side+after] -= missWeight
			} else if hasMoved(p, q, i) && s.isFree(i) && s.isFree(i-len(q)) {
				gains[before*side+after]++
				total++
			}
		}
	}
	if total < fewestChanges {
		return 0, 0, false
	}
	return bestCorner(gains, side, s.from)
}

// hasMoved reports whether a byte of q was another in p, counted from either end.
func hasMoved(p, q []byte, i int) bool {
	fromEnd := i + len(p) - len(q)
	return i < len(p) && q[i] != p[i] && fromEnd >= 0 && q[i] != p[fromEnd]
}

// shift returns how much further on a byte of a message stood in the one before.
func (w *window) shift(ticks int64, grown int) int {
	shift := int(max(-1<<16, min(ticks, 1<<16))) * w.item
	if w.isNewestFirst {
		shift = -shift
	}
	return shift - grown*count(w.isTickOfLast)
}

// bestCorner returns the a and b from which on the gains sum highest; of equals, the greatest.
func bestCorner(gains []int32, side, least int) (bestA, bestB int, ok bool) {
	sums := make([]int32, side)
	best := int32(fewestChanges - 1)
	for a := side - 1; a >= least; a-- {
		var row int32
		for b := side - 1; b >= 0; b-- {
			row += gains[a*side+b]
			sums[b] += row
			if sums[b] > best {
				best, bestA, bestB, ok = sums[b], a, b, true
			}
		}
	}
	return bestA, bestB, ok
}

// placings widens the bounds to whole items in each possible way, the likeliest
// first: as a count says, and with the idle bytes at the upper end of a number.
func (s windowSearch) placings(w window, start, suffix int) (placings []window) {
	var slacks []int
	if s.count != nil && s.count.unit == w.item && start+suffix >= s.count.base {
		slacks = append(slacks, start+suffix-s.count.base)
	}
	slack := ((start+suffix-s.shortest)%w.item + w.item) % w.item
	slack += max(0, start+suffix-slack-s.shortest)
	for _, slack := range slices.Compact(append(slacks, slack)) {
		for i := range slack + 1 {
			before := either(s.order == bigEndian, slack-i, i)
			w.start, w.suffix = start-before, suffix-(slack-before)
			if w.start >= s.from && w.suffix >= 0 && (s.count == nil || w.leaves(s.table, s.count.span)) {
				placings = append(placings, w)
			}
		}
	}
	return placings
}

// anchorFixed decides which item of a window of fixed length its tick belongs
// to. The slide does not show it, so without other evidence it is the first.
func (in *input) anchorFixed(length int, sum *state) {
	const atStart = "the match then starts at tick 0"
	w := in.window
	w.reach = int64(length - 1)
	lowest := slices.Min(in.tick.values)
	altered, isAltered := in.firstAltered()
	hasOwnTick := sum != nil && sum.tick != in.tick
	hasParted, startsAtZero := hasOwnTick && sum.different > 0 && isAltered, w.reach > 1
	if hasOwnTick {
		startsAtZero = slices.Min(sum.tick.values) != lowest
	}
	switch {
	case lowest == w.reach && !w.isNewestFirst && startsAtZero:
		w.isTickOfLast, w.anchor = true, atStart
	case hasParted && !w.isNewestFirst && altered > sum.parted && altered-w.reach <= sum.parted,
		hasParted && w.isNewestFirst && altered+w.reach == sum.parted && lowest != w.reach && sum.tick.step == 1:
		w.isTickOfLast, w.anchor = true, "the checksums then part with the input that was altered"
	case lowest == either(w.isNewestFirst, w.reach, 0):
		w.anchor = atStart
	}
}

// firstAltered returns the first tick at which two captures of one player's inputs differ.
func (in *input) firstAltered() (tick int64, ok bool) {
	for _, o := range in.overlaps(func(a, b lane) bool { return a.flow != b.flow && a.player == b.player }) {
		if o.isCopy() && o.different > 0 && (!ok || o.parted < tick) {
			tick, ok = o.parted, true
		}
	}
	return tick, ok
}

// newest returns the tick of the newest input, for a message that gives the oldest's.
func (in *input) newest(t *table) *counter {
	newest := *in.tick
	newest.of, newest.values = in.tick, slices.Clone(newest.values)
	for i, m := range t.rows {
		newest.values[i] += int64(in.window.length(m) - 1)
	}
	return &newest
}
