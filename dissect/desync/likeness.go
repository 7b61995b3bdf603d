package desync

import (
	"cmp"
	"slices"
	"time"
)

// likeness is the evidence that two series come from one match. Only ticks at
// which a value changes count, since idle players look alike in any match.
type likeness struct {
	agreed, differed int
	opening          int // the changes that agreed before the first that did not
	conflicts        int // ticks that differ, with a change or not
}

const (
	// tellingChanges is how many changes can show that two series are unrelated.
	tellingChanges = 16
	// tellingOpening equal changes show one match, whatever follows them.
	tellingOpening = 8
)

func (l *likeness) note(agreed bool) {
	if !agreed {
		l.differed++
		return
	}
	if l.agreed++; l.differed == 0 {
		l.opening++
	}
}

func (l *likeness) add(other likeness) {
	l.agreed, l.differed, l.opening = l.agreed+other.agreed, l.differed+other.differed, max(l.opening, other.opening)
	l.conflicts += other.conflicts
}

func (l likeness) changes() int { return l.agreed + l.differed }

func (l likeness) isAlike() bool { return l.agreed >= l.differed || l.opening >= tellingOpening }

// isClose asks for more than chance gives, even if the inputs have two values.
func (l likeness) isClose() bool {
	return l.agreed >= tellingOpening+3*l.differed || l.opening >= tellingChanges
}

func (l likeness) isUnrelated() bool { return l.changes() >= tellingChanges && !l.isAlike() }

// resemblance is how two tracks relate under one numbering.
type resemblance struct {
	likeness
	lags []time.Duration // b's time less a's, where they agree
}

// resemble compares up to limit changes, with shift added to b's ticks.
func resemble(a, b *track, shift int64, limit int) (r resemblance) {
	if len(a.entries) == 0 || len(b.entries) == 0 {
		return r
	}
	from := func(t *track, tick int64) []entry {
		i, _ := slices.BinarySearchFunc(t.entries, tick, func(e entry, tick int64) int { return cmp.Compare(e.tick, tick) })
		return t.entries[i:]
	}
	as, bs := from(a, b.entries[0].tick+shift), from(b, a.entries[0].tick-shift)
	var lastA, lastB value
	for started, steps := false, 0; len(as) > 0 && len(bs) > 0 && r.changes() < limit && steps < 64*limit; steps++ {
		switch ea, eb := &as[0], &bs[0]; {
		case ea.tick < eb.tick+shift:
			as = as[1:]
		case ea.tick > eb.tick+shift || eb.is(neverCame):
			bs = bs[1:]
		default:
			va, vb := a.value(ea), b.value(eb)
			some, equal := va.overlap(vb)
			if !equal {
				r.conflicts++
			}
			if some && started && (va.changedFrom(lastA, vb) || vb.changedFrom(lastB, va)) && a.tellsApart(va) {
				if r.note(equal); equal {
					r.lags = append(r.lags, eb.time.Sub(ea.time))
				}
			}
			lastA, lastB, started = va, vb, true
			as, bs = as[1:], bs[1:]
		}
	}
	return r
}

// changedFrom reports whether v differs from the value before it in a bit that
// the other series knows. A change that it cannot see agrees with anything.
func (v value) changedFrom(before, other value) bool {
	if len(v.bytes) != len(before.bytes) || len(v.bytes) != len(other.bytes) {
		_, same := v.overlap(before)
		return !same
	}
	for i, b := range v.bytes {
		if (b^before.bytes[i])&^(v.unknownAt(i)|before.unknownAt(i)|other.unknownAt(i)) != 0 {
			return true
		}
	}
	return false
}

// tellsApart reports whether a value says anything of which match it is in.
// Aligning by content finds the same cosmetic runs in any two matches.
func (t *track) tellsApart(v value) bool {
	return !t.view.Unnumbered || !v.isCosmetic(&t.view.Notation)
}

// median reorders its argument, which must not be empty.
func median(durations []time.Duration) time.Duration { return quantile(durations, 0.5) }

func quantile(durations []time.Duration, q float64) time.Duration {
	slices.Sort(durations)
	return durations[int(q*float64(len(durations)-1)+0.5)]
}

// thinned returns at most limit items, evenly spread.
func thinned[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	kept := make([]T, limit)
	for i := range kept {
		kept[i] = items[i*len(items)/limit]
	}
	return kept
}
