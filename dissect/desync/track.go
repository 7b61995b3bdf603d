package desync

import (
	"cmp"
	"math"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// trimMargin is how many of its oldest samples a trimmed view gives up, since
// other copies of their ticks may be gone.
const trimMargin = 16

type entryFlags uint8

const (
	partlyUnknown entryFlags = 1 << iota // the mask follows the value
	followsGap
	pastCutOff
	selfContradicting
	neverCame // stands for a sample that a reliable stream skipped
	neverSent // a reliable stream gained this sample on the way
)

// entry is one sample of a track. It holds no pointer, so that the garbage
// collector need not look at millions of them.
type entry struct {
	tick     int64
	time     capture.Time
	frame    int
	at, size uint32 // of the value in track.data
	flags    entryFlags
}

func (e *entry) is(flags entryFlags) bool { return e.flags&flags != 0 }

// track is a view's samples by tick. Copies of a tick keep their order.
type track struct {
	view    *view
	entries []entry
	data    []byte
}

func (v *view) load() *track {
	t := &track{view: v, entries: make([]entry, 0, len(v.chunks)*samplesPerChunk)}
	contradicted := map[int64]bool{}
	for _, c := range v.contradictions {
		contradicted[c.Tick] = true
	}
	inOrder, highest := true, int64(math.MinInt64)
	for _, chunk := range v.chunks {
		readChunk(chunk, func(s *dissect.Sample) bool {
			e := t.store(s)
			if v.cutOff != nil && s.Tick > v.cutOff.last {
				e.flags |= pastCutOff
			}
			if len(contradicted) > 0 && contradicted[s.Tick] {
				e.flags |= selfContradicting
			}
			inOrder, highest = inOrder && e.tick >= highest, e.tick
			t.entries = append(t.entries, e)
			return true
		})
	}
	if !inOrder {
		slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.tick, b.tick) })
	}
	if v.trimmed {
		t.dropOldest()
	}
	return t
}

func (t *track) store(s *dissect.Sample) entry {
	e := entry{tick: s.Tick + t.view.shift, time: s.Time, frame: s.Frame, at: uint32(len(t.data)), size: uint32(len(s.Value))}
	t.data = append(t.data, s.Value...)
	if s.Unknown != nil {
		t.data = append(t.data, s.Unknown...)
		e.flags |= partlyUnknown
	}
	if s.AfterGap {
		e.flags |= followsGap
	}
	return e
}

func (t *track) dropOldest() {
	keep := min(trimMargin, len(t.entries))
	for keep < len(t.entries) && t.entries[keep].tick == t.entries[keep-1].tick {
		keep++
	}
	if t.entries = t.entries[keep:]; len(t.entries) > 0 {
		t.entries[0].flags |= followsGap
	}
}

func (t *track) value(e *entry) value {
	end := e.at + e.size
	v := value{bytes: t.data[e.at:end:end]}
	if e.is(partlyUnknown) {
		v.unknown = t.data[end : end+e.size]
	}
	return v
}

func (t *track) cell(e *entry, role Role) cell {
	if e.is(neverCame) {
		return cell{view: t.view, role: role}
	}
	return cell{view: t.view, role: role, frame: e.frame, time: e.time, value: t.value(e)}
}

// zipper walks several tracks together, tick by tick.
type zipper struct {
	tracks []*track
	tick   int64
	copies [][]entry // of tick, in each track
	rest   [][]entry // after it
}

func zip(tracks ...*track) *zipper {
	z := &zipper{tracks: tracks, copies: make([][]entry, len(tracks)), rest: make([][]entry, len(tracks))}
	for i, t := range tracks {
		z.rest[i] = t.entries
	}
	return z
}

func loadAll(views []*view) []*track {
	tracks := make([]*track, len(views))
	for i, v := range views {
		tracks[i] = v.load()
	}
	return tracks
}

// next moves to the next tick that any track holds.
func (z *zipper) next() bool {
	found := false
	for _, rest := range z.rest {
		if len(rest) > 0 && (!found || rest[0].tick < z.tick) {
			z.tick, found = rest[0].tick, true
		}
	}
	for i, rest := range z.rest {
		n := 0
		for n < len(rest) && rest[n].tick == z.tick {
			n++
		}
		z.copies[i], z.rest[i] = rest[:n], rest[n:]
	}
	return found
}

// holders returns the first and the last of the tracks from..to-1 that hold
// the tick, or -1 twice.
func (z *zipper) holders(from, to int) (first, last int) {
	first, last = -1, -1
	for i := from; i < to; i++ {
		if len(z.copies[i]) == 0 {
			continue
		}
		if last = i; first < 0 {
			first = i
		}
	}
	return first, last
}

// anyIs reports whether some track's copy of the tick has one of the flags.
func (z *zipper) anyIs(flags entryFlags) bool {
	for _, copies := range z.copies {
		if len(copies) > 0 && copies[0].is(flags) {
			return true
		}
	}
	return false
}

// used returns the copies of the tick that a receiver may have acted on.
func (z *zipper) used(i int) []entry {
	copies := z.copies[i]
	switch z.tracks[i].view.Copies {
	case dissect.FirstCopy:
		return copies[:1]
	case dissect.LastCopy:
		return copies[len(copies)-1:]
	}
	return copies
}

// stated returns the copies of the tick that may have been passed on. Only a
// log can take one back.
func (z *zipper) stated(i int) []entry {
	if z.tracks[i].view.isLog {
		return z.used(i)
	}
	return z.copies[i]
}

// closest returns the two copies, one of each track, that agree best.
func closest(a *track, as []entry, b *track, bs []entry) (bestA, bestB *entry, best Status) {
	const maxCopies = 64 // keeps a flood of copies from costing its square
	for i := range as[:min(len(as), maxCopies)] {
		for j := range bs[:min(len(bs), maxCopies)] {
			status := a.value(&as[i]).compare(b.value(&bs[j]), &a.view.Notation)
			if status == Equal {
				return &as[i], &bs[j], Equal
			}
			if bestA == nil || best == Differs && status != Differs {
				bestA, bestB, best = &as[i], &bs[j], status
			}
		}
	}
	return bestA, bestB, best
}
