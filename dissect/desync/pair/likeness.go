package pair

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// provingChanges equal changes of input do not come by chance.
	provingChanges = 8
	// tellingChanges distinct ones are no script's either.
	tellingChanges = 16
	// faultChanges is how many changes one altered input makes: there and back.
	faultChanges = 2
	maxMoments   = 64 // of one series
	// holeTicks in a row that a stream lacks may hide the end of one match and the start of another.
	holeTicks = 8
)

// changes counts those that two streams have alike, by their weight, and those that they do not.
type changes struct{ agreed, differed int }

// likeness is the evidence that two streams are of one match. Only ticks at
// which a value changes count, since idle players look alike in any match.
type likeness struct {
	changes
	beforeHole *changes // the last before the first change that differs, if there is one
	opening    int      // what agreed before the first change that did not
	// debt is by how much the differing changes lead over the latest stretch,
	// and worst is its peak.
	debt, worst int
	endsApart   bool // the last tick differs, and no change has agreed since the first that did not
	conflicts   int  // ticks that differ, with a change or not
	moments     []Moment
	hasEqual    bool
	// distinct counts the agreed changes that were unlike all before them. A script
	// that goes round has few, and runs alike in every match.
	distinct int
	seen     [16]uint64
	lastTick int64
}

func (l *likeness) noteDistinct(s *record.Sighting, before record.Value) {
	key := (xxhash.Sum64(s.Bytes) + 3*xxhash.Sum64(before.Bytes) + uint64(s.Tick-l.lastTick)) * mixer >> 54
	if word, bit := &l.seen[key/64], uint64(1)<<(key%64); *word&bit == 0 {
		*word |= bit
		l.distinct++
	}
	l.lastTick = s.Tick
}

func (l *likeness) agree(weight int) {
	l.agreed += weight
	l.debt = max(0, l.debt-weight)
	if l.differed == 0 {
		l.opening += weight
	}
}

func (l *likeness) differ() {
	l.differed++
	l.debt++
	l.worst = max(l.worst, l.debt)
}

// isAlien means that the streams mostly differ, and never ran alike.
func (l *likeness) isAlien() bool {
	return l.differed > faultChanges && l.differed > l.agreed && l.opening < provingChanges
}

// isSpoilt means that the streams differ for long, as after a lasting fault, or
// as in two matches that opened alike.
func (l *likeness) isSpoilt() bool {
	return l.worst >= provingChanges || l.differed > faultChanges && 3*l.differed > l.agreed
}

func (l *likeness) note(s series, a, b *record.Sighting) {
	if len(l.moments) < maxMoments && s.a.Kind == dissect.Input {
		l.moments = append(l.moments, Moment{[2]*record.Stream{s.a, s.b}, [2]record.Sighting{*a, *b}})
	}
}

// series is what two runs hold of one thing, such as a player's inputs.
type series struct {
	a, b *record.Stream
	// fault is equal for series that one fault could spoil together.
	fault string
}

// trial says how two numbered streams are held against each other.
type trial struct {
	shift int64 // added to b's ticks
	// exact refuses changes that are equal but lead to different values. A bit
	// that is stuck looks like that, and so does a wrong wrap.
	exact bool
	limit int // of ticks; 0 for all
}

func (s series) likeness(t trial) likeness {
	switch {
	case s.a.Kind == dissect.Setup:
		return s.setupLikeness()
	case s.a.Unnumbered:
		return s.sequenceLikeness()
	}
	var l likeness
	var before [2]record.Value
	isRunning, ticks, lacked := false, 0, 0
	isAfterGap := func(own *record.Sighting) bool { return own != nil && s.a.Deltas && own.Is(record.AfterGap) }
	for a, b := range record.Together(s.a.Sightings, s.b.Sightings, t.shift) {
		isRunning = isRunning && !isAfterGap(a) && !isAfterGap(b)
		lacked++
		if a != nil && b != nil {
			if lacked > holeTicks && l.differed == 0 {
				l.beforeHole = new(l.changes)
			}
			l.step(s, t, a, b, &before, isRunning)
			before, isRunning, lacked = [2]record.Value{a.Value, b.Value}, true, 0
		}
		ticks++
		if ticks == t.limit || l.differed >= 2*provingChanges+2*l.agreed {
			break
		}
	}
	return l
}

// step weighs one tick that both streams hold.
func (l *likeness) step(s series, t trial, a, b *record.Sighting, before *[2]record.Value, hasBefore bool) {
	_, isEqual := a.Overlap(b.Value)
	l.hasEqual = l.hasEqual || isEqual
	inA, inB, isSame := changesAt(a.Value, b.Value, before, s.a.Deltas)
	if !isEqual || hasBefore && !isSame && s.a.Deltas {
		l.conflicts++
	}
	switch {
	case !hasBefore || !inA && !inB:
	case !inA || !inB || !isEqual && (t.exact || !isSame) || s.a.Deltas && !isSame:
		l.differ()
	case s.a.Kind == dissect.State:
		l.agree(weightOf(a.Bytes))
	default:
		l.agree(1)
		l.note(s, a, b)
		if l.distinct < tellingChanges {
			l.noteDistinct(a, before[0])
		}
	}
	l.endsApart = !isEqual && l.differed > 0 && l.agreed == l.opening
}

// changesAt reports whether each value has changed in a bit that both can tell,
// and whether they have changed in the same bits.
func changesAt(a, b record.Value, before *[2]record.Value, deltas bool) (inA, inB, isSame bool) {
	size := len(a.Bytes)
	if size != len(b.Bytes) || size != len(before[0].Bytes) || size != len(before[1].Bytes) {
		return !bytes.Equal(a.Bytes, before[0].Bytes), !bytes.Equal(b.Bytes, before[1].Bytes), false
	}
	isSame = true
	for i := range size {
		movedA, toldA := a.Moved(before[0], i, deltas)
		movedB, toldB := b.Moved(before[1], i, deltas)
		movedA, movedB = movedA&toldB, movedB&toldA
		inA, inB, isSame = inA || movedA != 0, inB || movedB != 0, isSame && movedA == movedB
	}
	return inA, inB, isSame
}

// setupLikeness counts no change, since many matches have equal setup.
func (s series) setupLikeness() likeness {
	stated := map[string]bool{}
	for _, a := range s.a.All() {
		stated[string(a.Bytes)] = true
	}
	for _, b := range s.b.All() {
		if stated[string(b.Bytes)] {
			return likeness{hasEqual: true}
		}
	}
	return likeness{conflicts: 1}
}

// sequenceLikeness compares streams without tick numbers by the fingerprints
// that occur once in each. Those that only one has count against them where
// both have such, and neither has a gap.
func (s series) sequenceLikeness() (l likeness) {
	prints := [2][]fingerprint{uniquePrints(s.a), uniquePrints(s.b)}
	inB := make(map[uint32]int, len(prints[1]))
	for j, p := range prints[1] {
		inB[p.key] = j
	}
	var shared []Anchor
	for i, p := range prints[0] {
		if j, ok := inB[p.key]; ok {
			shared = append(shared, Anchor{i, j})
		}
	}
	var next, gaps [2]int
	skipTo := func(ends [2]int) {
		var unshared [2]int
		for n, own := range prints {
			for i := next[n]; i < ends[n] && own[i].gaps == gaps[n]; i++ {
				unshared[n]++
			}
		}
		for range min(unshared[0], unshared[1]) / printsPerFault {
			l.differ()
		}
	}
	for _, at := range longestChain(shared) {
		a, b := &prints[0][at.A], &prints[1][at.B]
		skipTo([2]int{at.A, at.B})
		l.agree(weightOf(a.last.Bytes))
		l.note(s, &a.last, &b.last)
		l.distinct++
		next, gaps = [2]int{at.A + 1, at.B + 1}, [2]int{a.gaps, b.gaps}
	}
	skipTo([2]int{len(prints[0]), len(prints[1])})
	l.conflicts = l.differed
	return l
}

// weightOf is what an equal checksum or message counts for, beside a change of input.
func weightOf(value []byte) int { return min(max(len(value), 1), provingChanges/2) }
