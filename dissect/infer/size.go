package infer

import "slices"

// relation says that a byte gives the size of messages: base, and unit for each that it counts.
type relation struct {
	span
	unit, base int
	fits       int  // messages
	values     int  // that the byte has in them
	isDense    bool // they leave few numbers out, as those of a count do
	// extra is what the commonest other messages have beyond that size, and longer how many they are.
	extra, longer int
}

// relationAt returns the relation that most messages fit, or nil.
func relationAt(messages []*message, offset int) *relation {
	const mostCells, largestUnit = 512, 64
	cells := tally[int]{} // of size<<8 | value
	for _, m := range messages {
		if max(offset+1, -offset) <= len(m.data) {
			cells[len(m.data)<<8|int(m.at(offset))]++
		}
		if len(cells) > mostCells {
			return nil
		}
	}
	ranked := cells.ranked()
	var best *relation
	for _, cell := range ranked[min(1, len(ranked)):min(8, len(ranked))] {
		rise, run := cell>>8-ranked[0]>>8, cell&0xff-ranked[0]&0xff
		if run == 0 || rise%run != 0 || rise/run < 1 || rise/run > largestUnit {
			continue
		}
		if next := fitRelation(cells, rise/run); best == nil || next.fits+next.longer > best.fits+best.longer {
			best = next
		}
	}
	if best != nil {
		best.span = span{offset, 1}
	}
	return best
}

func fitRelation(cells tally[int], unit int) *relation {
	bases, values := tally[int]{}, map[int][]int{}
	for cell, n := range cells {
		base := cell>>8 - unit*(cell&0xff)
		bases[base] += n
		values[base] = append(values[base], cell&0xff)
	}
	ranked := bases.ranked()
	r := &relation{unit: unit, base: ranked[0]}
	if len(ranked) == 2 {
		r.base = slices.Min(ranked)
		r.extra, r.longer = slices.Max(ranked)-r.base, bases[slices.Max(ranked)]
	}
	r.fits, r.values = bases[r.base], len(values[r.base])
	r.isDense = slices.Max(values[r.base])-slices.Min(values[r.base]) < 2*r.values
	return r
}

// findCount returns the byte that gives every row's size, but for an optional end, or nil.
func findCount(c columns, isFree func(span) bool) (best *relation) {
	const mostValues = 128
	if c.isFixed() {
		return nil
	}
	for _, offset := range c.offsets() {
		column := c.at(offset)
		if column.isConstant() || column.values > min(mostValues, len(c.sizes)) || !isFree(span{offset, 1}) {
			continue
		}
		r := relationAt(c.rows, offset)
		if r != nil && r.fits+r.longer == len(c.rows) && r.values > 1 && (r.longer == 0 || len(c.sizes) > 2) && (best == nil || r.fits > best.fits) {
			best = r
		}
	}
	return best
}

// findLength returns the field that holds the size of every datagram, or nil.
func findLength(t *table, trailer int) *field {
	const furthest = 24
	if len(t.sizes) < 3 {
		return nil
	}
	for offset := range min(t.shortest, furthest) {
		first := t.rows[0]
		uncounted := int(int8(byte(len(first.data)) - first.at(offset)))
		misfits := func(m *message) bool { return byte(len(m.data)-uncounted) != m.at(offset) }
		if -trailer <= uncounted && uncounted <= t.shortest && !slices.ContainsFunc(t.rows, misfits) {
			return lengthField(span{offset, 1}, uncounted+trailer, len(t.rows))
		}
	}
	return nil
}

func lengthField(s span, uncounted, messages int) *field {
	f := &field{span: s, name: "length", isNumber: true, widest: 4}
	if uncounted == 0 {
		return f.noted(certain, "the size of all %d messages", messages)
	}
	return f.noted(certain, "the size of all %d messages, less %d", messages, uncounted)
}
