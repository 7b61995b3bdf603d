package desync

// deltaFiller compares Deltas streams whose bits are not all known. Such a bit
// has not changed since the last gap. So if both sides are taken to agree where
// an unbroken run begins, a change on one side alone is a difference, and
// nothing else is.
type deltaFiller struct {
	tick        int64
	first, last int
	running     bool
	// pinned marks the bits whose value at the start of the run has come out,
	// and start holds those values.
	pinned, start []byte
}

// fill completes the sides' values as far as it can. It reports whether there
// was anything to complete.
func (d *deltaFiller) fill(tick int64, first, last int, afterGap bool, sides *[2]cell) bool {
	a, b := sides[0].value, sides[1].value
	if a.unknown == nil && b.unknown == nil || len(a.bytes) != len(b.bytes) {
		d.running = false
		return false
	}
	begins := !d.running || afterGap || tick != d.tick+1 || first != d.first || last != d.last || len(d.pinned) != len(a.bytes)
	d.running, d.tick, d.first, d.last = true, tick, first, last
	if begins {
		d.pinned, d.start = make([]byte, len(a.bytes)), make([]byte, len(a.bytes))
	}
	for i := range a.bytes {
		onlyA, onlyB := ^a.unknownAt(i)&b.unknownAt(i), a.unknownAt(i)&^b.unknownAt(i)
		fresh, shown := (onlyA|onlyB)&^d.pinned[i], a.bytes[i]&onlyA|b.bytes[i]&onlyB
		if !begins { // the bit came out by changing
			shown = ^shown
		}
		d.pinned[i] |= fresh
		d.start[i] |= shown & fresh
	}
	for k := range sides {
		sides[k].value = d.completed(sides[k].value)
	}
	return true
}

func (d *deltaFiller) completed(v value) value {
	if v.unknown == nil {
		return v
	}
	filled := value{bytes: v.filled(func(i int) byte { return d.start[i] })}
	for i, unknown := range v.unknown {
		if unknown &^= d.pinned[i]; unknown != 0 {
			if filled.unknown == nil {
				filled.unknown = make([]byte, len(v.unknown))
			}
			filled.unknown[i] = unknown
		}
	}
	return filled
}

// status counts a tick at which neither side changed as equal, even if no bit is known.
func (*deltaFiller) status(sides *[2]cell) Status {
	if status := sides[0].value.compare(sides[1].value, &sides[0].view.Notation); status != Unchecked {
		return status
	}
	return Equal
}
