package infer

import (
	"cmp"
	"net/netip"
	"slices"
)

// provingBits is how much must be equal at two peers, in a row, to rule out chance.
const provingBits = 40

// state is a field that is equal at all peers at a tick, until they part.
type state struct {
	span
	key  string // in place of the span, in JSON or MessagePack
	tick *counter
	agreement
}

// agreement is how a value compares between peers, under one numbering of ticks.
type agreement struct {
	equal, different int
	longest          int   // the most new values in a row that were equal
	turns            int   // between being equal and not
	startsApart      bool  // it is equal only after it has differed
	shifted          int   // different values that the other peer has at another tick
	parted           int64 // the first tick that differs, if any does
	zeros, values    int   // rows with 0, which stands for none, and the others
	// stutters counts a value that outlasts its tick, and conflicts the opposite.
	stutters, conflicts int
}

// joined is two peers' rows of the same ticks, in the order of the ticks.
type joined [][2]int

// join pairs the peers' rows by tick.
func join(tick *counter) (joins []joined) {
	for _, pair := range tick.pairs(arePeers) {
		a, b := pair[0], pair[1]
		left, right, shift := tick.byTick(a), tick.byTick(b), tick.shift(a, b)
		var rows joined
		for len(left) > 0 && len(right) > 0 {
			order := cmp.Compare(tick.values[left[0]], tick.values[right[0]]+shift)
			if order == 0 {
				rows = append(rows, [2]int{left[0], right[0]})
			}
			left, right = left[count(order <= 0):], right[count(order >= 0):]
		}
		if len(rows) > 0 {
			joins = append(joins, rows)
		}
	}
	return joins
}

// byTick returns the last row of each tick of a run.
func (c *counter) byTick(r run) []int {
	rows := make([]int, 0, r.end-r.start)
	for i := r.start; i < r.end; i++ {
		if i+1 == r.end || c.values[i+1] != c.values[i] {
			rows = append(rows, i)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(c.values[a], c.values[b]) })
	return slices.CompactFunc(rows, func(a, b int) bool { return c.values[a] == c.values[b] })
}

// longestEqual returns the most new values in a row that two peers share.
func longestEqual(joins []joined, value func(row int) uint64) (longest int) {
	for _, rows := range joins {
		length, previous := 0, uint64(0)
		for _, pair := range rows {
			switch a, b := value(pair[0]), value(pair[1]); {
			case a == 0 || b == 0:
			case a != b:
				length = 0
			case a != previous:
				length, previous = length+1, a
				longest = max(longest, length)
			}
		}
	}
	return longest
}

// compare takes a value for each row.
func compare(tick *counter, joins []joined, values []uint64) agreement {
	a := agreement{longest: longestEqual(joins, func(row int) uint64 { return values[row] })}
	for _, rows := range joins {
		a.addPeers(tick, rows, values)
	}
	for _, r := range tick.runs {
		for i := r.start; i < r.end; i++ {
			a.zeros, a.values = a.zeros+count(values[i] == 0), a.values+count(values[i] != 0)
			if i > r.start && values[i] != 0 && values[i-1] != 0 {
				isSameTick, isSameValue := tick.values[i] == tick.values[i-1], values[i] == values[i-1]
				a.stutters += count(isSameValue && !isSameTick)
				a.conflicts += count(isSameTick && !isSameValue)
			}
		}
	}
	return a
}

func (a *agreement) addPeers(tick *counter, rows joined, values []uint64) {
	var left, right []uint64 // of the ticks that differ
	turns, wasEqual, before := 0, true, a.equal
	for _, pair := range rows {
		x, y := values[pair[0]], values[pair[1]]
		if x == 0 || y == 0 {
			continue
		}
		turns += count(wasEqual != (x == y))
		a.startsApart = a.startsApart || x == y && a.equal == before && len(left) > 0
		wasEqual = x == y
		if wasEqual {
			a.equal++
			continue
		}
		if at := tick.values[pair[0]]; a.different == 0 || at < a.parted {
			a.parted = at
		}
		a.different++
		left, right = append(left, x), append(right, y)
	}
	a.turns = max(a.turns, turns)
	slices.Sort(right)
	for _, x := range left {
		_, isThere := slices.BinarySearch(right, x)
		a.shifted += count(isThere)
	}
}

// isState reports whether a value of so many bits behaves as a state's checksum.
// One that comes and goes, or that returns at other ticks, would give false desyncs.
func (a agreement) isState(bits int) bool {
	const mostTurns = 5 // a desync, and two repairs or chance meetings
	return a.longest >= 2 && a.longest*bits >= provingBits && a.turns <= mostTurns && !a.startsApart &&
		4*a.shifted <= a.different && a.conflicts <= either(a.equal > 100, 2, 0) && 4*a.stutters <= a.values
}

// findStates returns the checksums that each of the ticks would give, the best first.
func findStates(c columns, ticks []*counter, isFree func(span) bool, headerSize int) (found []*state) {
	var scattered []int
	for _, offset := range c.offsets() {
		if isFree(span{offset, 1}) && c.at(offset).isScattered() {
			scattered = append(scattered, offset)
		}
	}
	if len(scattered) == 0 {
		return nil
	}
	for _, tick := range ticks {
		joins := join(tick)
		for _, s := range agreeingSpans(c.table, joins, scattered) {
			next := &state{span: s, tick: tick, agreement: compare(tick, joins, c.digests(s))}
			if s.size > 1 && !tick.hasStrays() && next.isState(8*s.size) && !sumsPacket(c.table, joins, s) {
				found = append(found, next)
			}
		}
	}
	return ranked(c.table, found, headerSize)
}

// ranked sorts the checksums, the best first. A counter that only happens to
// equal the tick for a while makes fewer values meet.
func ranked(t *table, found []*state, headerSize int) []*state {
	most := 0
	for _, s := range found {
		most = max(most, s.longest)
	}
	slices.SortStableFunc(found, func(a, b *state) int {
		return cmp.Or(
			a.conflicts-b.conflicts, count(5*a.longest < 4*most)-count(5*b.longest < 4*most), a.turns-b.turns, a.stutters-b.stutters, b.size-a.size,
			count(a.tick.isIn(headerSize))-count(b.tick.isIn(headerSize)),
			t.distance(a.tick.span, a.span)-t.distance(b.tick.span, b.span))
	})
	return found
}

// distance is least for a tick that stands just before its value.
func (t *table) distance(tick, value span) int {
	const comingAfter = 4 // more than the upper bytes of a tick, which its span leaves out
	tick, value = tick.within(t.usual), value.within(t.usual)
	if tick.offset < value.offset {
		return max(0, value.offset-tick.end())
	}
	return max(0, tick.offset-value.end()) + comingAfter
}

// agreeingSpans joins neighbouring bytes that are equal at the peers for about
// as long as any byte is.
func agreeingSpans(t *table, joins []joined, offsets []int) (spans []span) {
	lengths := make([]int, len(offsets))
	for i, offset := range offsets {
		lengths[i] = longestEqual(joins, func(row int) uint64 { return uint64(t.rows[row].at(offset)) })
	}
	least := max(2, slices.Max(lengths)/2)
	for i, offset := range offsets {
		switch last := len(spans) - 1; {
		case lengths[i] < least:
		case last >= 0 && spans[last].end() == offset && offset != 0:
			spans[last].size++
		default:
			spans = append(spans, span{offset, 1})
		}
	}
	return spans
}

// sumsPacket reports whether the span differs between the peers just when the
// rest of their messages does, as a packet's CRC of an unknown kind would.
func sumsPacket(t *table, joins []joined, s span) bool {
	differences := 0
	for _, rows := range joins {
		for _, pair := range rows {
			a, b := t.rows[pair[0]].data, t.rows[pair[1]].data
			at := s.within(len(a))
			isRestSame := len(a) == len(b) && slices.Equal(a[:at.offset], b[:at.offset]) && slices.Equal(a[at.end():], b[at.end():])
			if isRestSame != slices.Equal(s.of(a), s.of(b)) {
				return false
			}
			differences += count(!isRestSame)
		}
	}
	return differences > 0
}

// isAnswer reports whether one host has every value first in every capture, as
// when the other only sends it back.
func (s *state) isAnswer(t *table) bool {
	first := map[netip.AddrPort]bool{}
	for _, rows := range join(s.tick) {
		for _, pair := range rows {
			a, b := t.rows[pair[0]], t.rows[pair[1]]
			if b.time < a.time {
				a, b = b, a
			}
			first[a.sender()] = true
			if a.flow != b.flow || first[b.sender()] {
				return false
			}
		}
	}
	return s.different == 0
}
