package compare

import (
	"bytes"
	"iter"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// maxCopies is how many different copies of a tick count in one track.
const maxCopies = 64

// Copy is one sighting of a tick. Copies of one Version are the same to the game.
type Copy struct {
	record.Sighting
	Track   *align.Track
	Version int
	// IsVaried means that it differs from its version's first copy, in a cosmetic part.
	IsVaried bool
	// open marks the bits that no track knew at the tick before, and moved those
	// of them that have changed in this track.
	open, moved []byte
}

// Absent is the Version of a copy that stands for a sample which never came.
const Absent = -1

// Tick is every copy of one tick, by track and then in the order in which they came.
type Tick struct {
	Number   int64
	Copies   []Copy
	Versions int
}

// Of returns one track's copies.
func (t *Tick) Of(track *align.Track) []Copy {
	first := slices.IndexFunc(t.Copies, func(c Copy) bool { return c.Track == track })
	if first < 0 {
		return nil
	}
	end := first + 1
	for end < len(t.Copies) && t.Copies[end].Track == track {
		end++
	}
	return t.Copies[first:end]
}

// Walk yields each tick that any of the tracks holds, from one on. The Tick is reused.
func Walk(tracks []*align.Track, from int64) iter.Seq[*Tick] {
	return func(yield func(*Tick) bool) {
		for w := newWalker(tracks, from); w.next(); {
			if !yield(&w.tick) {
				return
			}
		}
	}
}

// At returns the first tick that any of the tracks holds, from one on. It has no
// copies if there is none.
func At(tracks []*align.Track, from int64) *Tick {
	w := newWalker(tracks, from)
	w.next()
	return &w.tick
}

type walker struct {
	tracks  []*align.Track
	cursors []record.Cursor
	pending [][]record.Sighting // each track's next tick
	tick    Tick
	holders []int // the track of each copy
	filler  filler
	firsts  []Copy // of each version, with the bits that any of its copies knows
}

func newWalker(tracks []*align.Track, from int64) *walker {
	w := &walker{tracks: tracks, cursors: make([]record.Cursor, len(tracks)), pending: make([][]record.Sighting, len(tracks))}
	for i, t := range tracks {
		w.cursors[i] = t.StartAt(from)
		w.pending[i] = w.cursors[i].Next()
		if t.Info.Deltas || t.Info.Sticky {
			w.filler.tracks = make([]filled, len(tracks))
		}
	}
	return w
}

func (w *walker) next() bool {
	t, isFound := &w.tick, false
	for _, copies := range w.pending {
		if len(copies) > 0 && (!isFound || copies[0].Tick < t.Number) {
			t.Number, isFound = copies[0].Tick, true
		}
	}
	t.Copies, w.holders = t.Copies[:0], w.holders[:0]
	for i, copies := range w.pending {
		if len(copies) > 0 && copies[0].Tick == t.Number {
			w.take(i, copies)
			w.pending[i] = w.cursors[i].Next()
		}
	}
	if w.filler.tracks != nil {
		w.filler.fill(t, w.holders)
	}
	w.sortIntoVersions()
	return isFound
}

// take adds a track's copies, but for those that repeat the one before.
func (w *walker) take(track int, copies []record.Sighting) {
	for n, taken := 0, 0; n < len(copies) && taken < maxCopies; n++ {
		s := &copies[n]
		if n > 0 && !copies[n-1].Is(record.Inserted) && !s.Is(record.Skipped) && bytes.Equal(s.Bytes, copies[n-1].Bytes) && bytes.Equal(s.Unknown, copies[n-1].Unknown) {
			continue
		}
		w.tick.Copies = append(w.tick.Copies, Copy{Sighting: *s, Track: w.tracks[track]})
		w.holders = append(w.holders, track)
		taken++
	}
}

func (w *walker) sortIntoVersions() {
	t := &w.tick
	t.Versions = 1
	if t.isUniform() {
		return
	}
	w.firsts = w.firsts[:0]
	for i := range t.Copies {
		c := &t.Copies[i]
		if c.Is(record.Skipped | record.Overdue) {
			c.Version = Absent
			continue
		}
		for c.Version = 0; c.Version < len(w.firsts); c.Version++ {
			if status := statusOf(&w.firsts[c.Version], c); status != desync.Differs {
				c.IsVaried = status == desync.Harmless
				if c.Unknown == nil && w.firsts[c.Version].Unknown == nil || len(t.Of(c.Track)) > 1 {
					break // one of a track's several copies may be an unused one
				}
				w.firsts[c.Version].learnFrom(c)
				break
			}
		}
		if c.Version == len(w.firsts) {
			w.firsts = append(w.firsts, *c)
		}
	}
	t.Versions = len(w.firsts)
}

// isUniform is the quick test for an ordinary tick.
func (t *Tick) isUniform() bool {
	for i := range t.Copies {
		c := &t.Copies[i]
		if c.Unknown != nil || c.moved != nil || c.Is(record.Skipped|record.Overdue) || !bytes.Equal(c.Bytes, t.Copies[0].Bytes) {
			return false
		}
	}
	return true
}

func (c *Copy) learnFrom(other *Copy) {
	if c.Unknown == nil || len(c.Bytes) != len(other.Bytes) {
		return
	}
	unknown := make([]byte, len(c.Bytes))
	for i := range unknown {
		unknown[i] = c.Unknown[i] & other.UnknownAt(i)
	}
	c.Value = record.Value{Bytes: c.Filled(func(i int) byte { return other.Bytes[i] }), Unknown: unknown}
}

func statusOf(a, b *Copy) desync.Status {
	if b.Track.Kind == dissect.State { // a checksum has no parts that do not matter
		return a.Compare(b.Value, &dissect.Notation{})
	}
	if movedApart(a, b) != nil {
		return record.StatusOf(Changes(a, b))
	}
	return a.Compare(b.Value, &b.Track.Info.Notation)
}

// A part whose value no capture shows reads as whether it stayed the same.
const (
	Unchanged = "unchanged"
	Changed   = "changed"
)

// Changes names the parts in which two copies differ.
func Changes(a, b *Copy) []desync.Change {
	notation := &a.Track.Info.Notation
	changes := a.Changes(b.Value, notation)
	apart := movedApart(a, b)
	if apart == nil {
		return changes
	}
	for side, c := range [2]*Copy{a, b} {
		for _, known := range [2]bool{true, false} {
			mask := make([]byte, len(apart))
			for i := range mask {
				mask[i] = apart[i] & c.moved[i] & c.UnknownAt(i)
				if known {
					mask[i] ^= apart[i] & c.moved[i]
				}
			}
			for _, change := range c.PartsAt(mask, notation) {
				texts := [2]string{Unchanged, Unchanged}
				texts[side] = change.To
				if !known {
					texts[side] = Changed
				}
				change.From, change.To = texts[0], texts[1]
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// DifferingBits returns a mask of the bits in which two copies are seen to
// differ, or nil if their lengths do.
func DifferingBits(a, b *Copy) []byte {
	if len(a.Bytes) != len(b.Bytes) {
		return nil
	}
	bits := make([]byte, len(a.Bytes))
	copy(bits, movedApart(a, b))
	for i := range bits {
		bits[i] |= (a.Bytes[i] ^ b.Bytes[i]) &^ a.UnknownAt(i) &^ b.UnknownAt(i)
	}
	return bits
}
