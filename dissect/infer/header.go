package infer

import (
	"math/bits"
	"slices"
	"time"
)

// envelope is what all the messages have, however they are sorted into kinds.
type envelope struct {
	messages []*message // in the order of their captures, without a trailer
	all      columns
	frames   *framing
	guard    *guard
	guarded  int // messages, with those that fail the guard
	length   *field
	counters []*counter // that go through all the messages, or most
}

func newEnvelope(messages []*message, frames *framing) *envelope {
	e := &envelope{messages: messages, frames: frames, guarded: len(messages)}
	framed := 0
	if frames != nil {
		framed = frames.end()
	}
	e.all = newTable(messages, nil).columns()
	e.guard = findGuard(e.all.table, framed)
	if e.guard != nil {
		e.messages = e.guard.strip(messages)
		e.all = newTable(e.messages, nil).columns()
	}
	e.counters = findCounters(e.all)
	switch {
	case frames == nil:
		e.length = findLength(e.all.table, e.trailerSize())
	case frames.size > 0:
		e.length = lengthField(frames.span, frames.uncounted, len(messages))
		e.length.widest, e.length.order = 0, &frames.order
	}
	return e
}

func (e *envelope) trailerSize() int {
	if e.guard == nil {
		return 0
	}
	return max(0, -e.guard.offset)
}

// claims lists the parts of the header that are known before its kinds are.
func (e *envelope) claims() (spans []span) {
	if e.length != nil {
		spans = append(spans, e.length.span)
	}
	if e.guard != nil && e.guard.offset >= 0 {
		spans = append(spans, e.guard.span)
	}
	return spans
}

func (e *envelope) isFree(s span) bool { return !slices.ContainsFunc(e.claims(), s.overlaps) }

func (e *envelope) mayHoldKind(s span) bool {
	return e.isFree(s) && !slices.ContainsFunc(spansOf(e.counters), s.overlaps)
}

// header is the fields that come first in every kind of message.
type header struct {
	size     int
	counters []*counter
	// sequences are those of the counters that count the messages of all kinds.
	sequences []*counter
}

// findHeader goes on past the kind for as long as all kinds look alike.
func (r *reading) findHeader(s split) (h header) {
	const widestGap = 4 // of bytes that make no sense, before a counter that does
	h.size = max(0, s.offset+1)
	for _, claim := range r.claims() {
		h.size = max(h.size, claim.end())
	}
	if s.offset < 0 {
		return h
	}
	least := h.size
	for _, c := range r.counters {
		onward, byOne := r.acrossKinds(c, s)
		if c.offset < 0 || c.holds(s.offset) || !r.isFree(c.span) {
			continue
		}
		for h.size < c.offset && r.isCommon(h.size) {
			h.size++
		}
		if c.offset >= least && (!onward || c.offset > h.size+widestGap) {
			break
		}
		h.counters, h.size = append(h.counters, c), max(h.size, c.end())
		least = h.size
		if byOne {
			h.sequences = append(h.sequences, c)
		}
	}
	for h.size = least; h.size < r.all.shortest && r.isCommon(h.size); {
		h.size++
	}
	// Zeros may be the upper bytes of the numbers that the bodies start with.
	for r.order == bigEndian && h.size > least && r.all.at(h.size-1).isZero() {
		h.size--
	}
	return h
}

// isCommon reports whether a byte stands still in all kinds, or has mostly ones
// in all, as the bits do that acknowledge earlier packets.
func (r *reading) isCommon(offset int) bool {
	const fewest, leastOnes = 8, 5
	judged := 0
	for _, k := range r.kinds {
		ones := 0
		for _, m := range k.messages {
			ones += bits.OnesCount8(m.at(offset))
		}
		if len(k.messages) >= fewest && ones < leastOnes*len(k.messages) {
			return r.all.at(offset).changes == 0
		}
		judged += count(len(k.messages) >= fewest)
	}
	return judged > 1 || r.all.at(offset).changes == 0
}

// acrossKinds reports whether a counter goes on from each kind of message to
// the others, and whether it does so by one.
func (r *reading) acrossKinds(c *counter, s split) (onward, byOne bool) {
	var turns, forward [256]int
	all, ones := 0, 0
	for i := range r.all.steps() {
		before, after := r.all.rows[i-1].at(s.offset), r.all.rows[i].at(s.offset)
		if before == after {
			continue
		}
		step := c.values[i] - c.values[i-1]
		all, ones = all+1, ones+count(step == 1)
		for _, kind := range []byte{before, after} {
			turns[kind]++
			forward[kind] += count(step >= 0 && (step < 4*furthestBack || c.unit != 0 && isTimely(r.all.table, c, i)))
		}
	}
	for kind := range turns {
		if 4*forward[kind] < 3*turns[kind] {
			return false, false
		}
	}
	return true, all > 0 && 4*ones >= 3*all
}

// isTimely reports whether a clock has moved by about as much as the capture's.
func isTimely(t *table, c *counter, row int) bool {
	passed := t.rows[row].time.Sub(t.rows[row-1].time)
	return (time.Duration(c.values[row]-c.values[row-1])*c.unit - passed).Abs() < passed/8+100*time.Millisecond
}

// findOrder takes the byte order from counters that carry, or else from the
// side on which they have zeros.
func (r *reading) findOrder() {
	var counters []*counter
	zeros := 0
	for _, k := range r.kinds {
		counters = append(counters, k.counters...)
		for _, c := range k.counters {
			isZero := func(offset int) bool { return k.has(span{offset, 1}, c.offset) && k.at(offset).isZero() }
			zeros += count(isZero(c.end())) - count(isZero(c.offset-1))
		}
	}
	order, isShown := orderOf(counters)
	switch {
	case isShown:
		r.order, r.orderNote = order, note(certain, "counters carry that way")
	case r.frames != nil && r.frames.size > 1:
		r.order, r.orderNote = r.frames.order, note(likely, "that of the length")
	case r.guard != nil && r.guard.size > 1:
		r.order, r.orderNote = r.guard.order, note(likely, "that of the CRC")
	case zeros != 0:
		r.order, r.orderNote = zeros > 0, note(likely, "counters have their zeros on that side")
	default:
		r.order, r.orderNote = littleEndian, note(unsure, "no number shows it")
	}
}
