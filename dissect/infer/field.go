package infer

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

// sureness is how far a finding can be trusted.
type sureness string

const (
	certain sureness = "sure"   // chance is ruled out
	likely  sureness = "likely" // it fits, and so would something rarer
	unsure  sureness = "guess"
)

func note(s sureness, format string, args ...any) string {
	return string(s) + ": " + fmt.Sprintf(format, args...)
}

// field is a line of a description.
type field struct {
	span
	name     string
	isNumber bool
	order    *byteOrder // if it may differ from the protocol's
	// widest is how many bytes a number may have, with upper ones that never changed.
	widest  int
	counts  bool
	kind    string   // its type, if the size does not give it
	keys    []string // others than the type, as YAML
	members []*field // of a group
	note    string
}

func (f *field) noted(s sureness, format string, args ...any) *field {
	f.note = note(s, format, args...)
	return f
}

// sizedField is a number if it has the size of one, and else bytes.
func sizedField(s span, name string) *field {
	return &field{span: s, name: name, isNumber: slices.Contains([]int{1, 2, 4, 8}, s.size)}
}

func counterField(c *counter) *field {
	f := &field{span: c.span, name: "counter", isNumber: true, counts: true}
	if c.size > 1 {
		f.order = &c.order
	}
	if !c.wraps {
		f.widest = either(c.size > 4, 8, 4)
	}
	return f
}

// widened returns a number's span with the upper bytes that it probably has:
// zeros, or in a counter also other bytes that stand still.
func (r *reading) widened(c columns, f *field, isFree func(span) bool) span {
	order := r.order
	if f.order != nil {
		order = *f.order
	}
	low := order.low(f.span)
	for size := f.widest; size > f.size; size /= 2 {
		wide := order.number(low, size)
		upper := span{wide.offset + f.size*count(order == littleEndian), size - f.size}
		if !c.has(wide, low) || !isFree(upper) {
			continue
		}
		top := c.at((!order).low(wide))
		isOdd := f.size > 2 && c.all(upper, func(c column) bool { return c.changes == 0 })
		isHigh := c.all(upper, column.isConstant) && (top.isZero() || r.split.offset >= 0 && r.isOwn(upper))
		if c.all(upper, column.isZero) || f.counts && (isOdd || isHigh) {
			return wide
		}
	}
	return f.span
}

// isOwn reports whether a constant is one kind's own, and no part of the header after all.
func (r *reading) isOwn(s span) bool {
	return r.isBody(s) && (s.offset < 0 || !r.all.has(s, 0) || !r.all.all(s, column.isConstant))
}

// tile returns the fields of a part of the rows: those claimed, widened, and
// others for what lies between them.
func (r *reading) tile(c columns, part span, claimed []*field) (fields []*field) {
	claimed = filter(claimed, func(f *field) bool { return part.covers(f.span) })
	slices.SortStableFunc(claimed, func(a, b *field) int { return a.offset - b.offset })
	for _, f := range claimed {
		f.span = r.widened(c, f, func(s span) bool {
			return part.covers(s) && !slices.ContainsFunc(claimed, func(f *field) bool { return f.overlaps(s) })
		})
	}
	at := part.offset
	for _, f := range claimed {
		fields = append(append(fields, fill(c, span{at, f.offset - at})...), f)
		at = f.end()
	}
	return append(fields, fill(c, span{at, part.end() - at})...)
}

// habit is what bytes that have no known meaning do.
type habit uint8

const (
	constant habit = iota
	perSender
	random
	changing
)

// fewestToGeneralise is how many messages it takes to say what a byte always does.
const fewestToGeneralise = 24

func habitOf(c columns, offset int) habit {
	switch column := c.at(offset); {
	case column.isConstant():
		return constant
	case column.changes == 0:
		return perSender
	case column.isRandom(c.stepCount()):
		return random
	}
	return changing
}

// fill describes bytes that nothing has claimed.
func fill(c columns, gap span) (fields []*field) {
	if gap.size <= 0 {
		return nil
	}
	if text := findText(c, gap); text != nil {
		before, after := span{gap.offset, text.offset - gap.offset}, span{text.end(), gap.end() - text.end()}
		return slices.Concat(fill(c, before), []*field{text}, fill(c, after))
	}
	if len(c.rows) < fewestToGeneralise || gap.size > frontBytes {
		return []*field{fewField(c, gap)}
	}
	for at := gap.offset; at < gap.end(); {
		s, h := span{at, 1}, habitOf(c, at)
		for s.end() < gap.end() && habitOf(c, s.end()) == h {
			s.size++
		}
		fields, at = append(fields, habitField(c, s, h)), s.end()
	}
	return fields
}

func fewField(c columns, s span) *field {
	f := sizedField(s, "data")
	if c.all(s, column.isConstant) && !c.all(s, column.isZero) && slices.ContainsFunc(c.lanes, func(l lane) bool { return arePeers(l, c.lanes[0]) }) {
		f.name = "shared"
		return f.noted(unsure, "equal at both peers, as a seed is; if so, add it to `setup`")
	}
	return f.noted(unsure, "nothing shows what it is")
}

// habitField never gives a long constant's value, which may be a session's key.
func habitField(c columns, s span, h habit) *field {
	f := sizedField(s, "unknown")
	switch {
	case c.all(s, column.isZero):
		f.name = "_"
		return f.noted(certain, "always 0")
	case h == constant && s.size <= 4:
		f.name = "constant"
		return f.noted(certain, "always % x", s.of(c.rows[0].data))
	case h == constant:
		f.name = "constant"
		return f.noted(certain, "never changes")
	case h == perSender:
		f.name = "sender"
		return f.noted(unsure, "each sender keeps to its own value")
	case h == random:
		f.name = "random"
		return f.noted(unsure, "looks random, and the peers' differ")
	}
	return f.noted(unsure, "changes in %d%% of the messages", 100*c.at(s.offset).changes/max(c.stepCount(), 1))
}

func isLetter(b byte) bool    { return b|0x20 >= 'a' && b|0x20 <= 'z' }
func isPrintable(b byte) bool { return b >= ' ' && b <= '~' }

// textLength returns the length of the text that data starts with, or 0.
func textLength(data []byte) int {
	const shortest = 3
	length, letters := 0, 0
	for ; length < len(data) && isPrintable(data[length]); length++ {
		letters += count(isLetter(data[length]))
	}
	isText := letters >= shortest && 2*letters > length && isLetter(data[0]) && (length == len(data) || data[length] == 0)
	return either(isText, length, 0)
}

// findText returns the first text in a gap of fixed size, with the zeros that pad it.
func findText(c columns, gap span) *field {
	rows := spread(c.rows, 64)
	for offset := gap.offset; offset < min(gap.end(), gap.offset+frontBytes); offset++ {
		s, rest := span{offset, 0}, span{offset, gap.end() - offset}
		if !every(rows, func(m *message) bool { return textLength(rest.of(m.data)) > 0 }) {
			continue
		}
		for _, m := range rows {
			s.size = max(s.size, textLength(rest.of(m.data)))
		}
		for s.end() < gap.end() && c.at(s.end()).isZero() {
			s.size++
		}
		return (&field{span: s, name: "text", kind: fmt.Sprintf("text[%d]", s.size)}).noted(likely, "letters in every message")
	}
	return nil
}

// findLastText returns a text that every row ends with, from some offset on.
func findLastText(c columns, from int) *field {
	for offset := from; offset < min(c.shortest, frontBytes); offset++ {
		isText := func(m *message) bool {
			rest := m.data[offset:]
			return textLength(rest) > 0 && textLength(rest) == len(bytes.TrimRight(rest, "\x00"))
		}
		isCounted := func(m *message) bool { return offset > from && int(m.data[offset-1]) == len(m.data)-offset }
		switch f := (&field{span: span{offset, 0}, name: "text", kind: "text"}); {
		case every(c.rows, isText) && every(c.rows, isCounted):
			f.offset, f.keys = offset-1, []string{"size: u8"}
			return f.noted(likely, "a length, and that many letters")
		case every(c.rows, isText):
			return f.noted(likely, "letters to the end")
		}
	}
	return nil
}

// holdsText reports whether most rows have a word in the span.
func holdsText(t *table, s span) bool {
	const word = 4
	rows, worded := spread(t.rows, 64), 0
	for _, m := range rows {
		letters := 0
		worded += count(slices.ContainsFunc(s.of(m.data), func(b byte) bool {
			letters = (letters + 1) * count(b >= 'a' && b <= 'z')
			return letters == word
		}))
	}
	return 2*worded > len(rows)
}

// explainCounter names a counter that is no tick. others are the counters that it may acknowledge.
func explainCounter(t *table, c *counter, others []*counter) *field {
	f := counterField(c)
	if c.unit != 0 {
		f.name = "clock"
		return f.noted(certain, "keeps time with the capture, in %s", either(c.unit == time.Millisecond, "milliseconds", "microseconds"))
	}
	ones := 0
	for i := range t.steps() {
		ones += count(c.values[i]-c.values[i-1] == 1)
	}
	for _, other := range others {
		if other != c && other.unit == 0 && c.trails(t, other) && !other.trails(t, c) {
			f.name = "ack"
			return f.noted(likely, "trails a counter of the other direction")
		}
	}
	if 10*ones >= 8*t.stepCount() {
		f.name = "sequence"
		return f.noted(likely, "one more in each message")
	}
	return f.noted(unsure, "rises by %.3g a second", c.rate(t))
}

// trails reports whether the counter stays at or just below the latest value
// that another has had in the opposite direction.
func (c *counter) trails(t *table, other *counter) bool {
	var behind, all int
	for _, a := range t.lanes {
		i := slices.IndexFunc(t.lanes, func(b lane) bool { return b.flow == a.flow && b.from != a.from && b.block == a.block })
		if i < 0 {
			continue
		}
		latest := t.lanes[i].start
		for row := a.start; row < a.end; row++ {
			for latest+1 < t.lanes[i].end && t.rows[latest+1].time <= t.rows[row].time {
				latest++
			}
			lag := difference(uint64(other.values[latest]), uint64(c.values[row]), min(c.bits, other.bits))
			behind, all = behind+count(lag >= 0 && lag < furthestBack), all+1
		}
	}
	return all > 0 && 10*behind >= 8*all
}
