package compare

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/record"
)

// filler completes streams in which a bit that is unknown has not been set since
// the last gap, though in Deltas it may be seen to flip. The tracks are taken to
// agree where an unbroken run begins. So such a bit takes its value from any
// track that knows it, and while none does, it must change in all or in none.
type filler struct {
	tracks []filled
	// value holds the bits that some track knows at this tick.
	value, known []byte
}

// filled is what is known of one track's unknown bits.
type filled struct {
	tick   int64
	before record.Value // as recorded; no bytes if it had no unknown bit
	// A pinned bit is its recorded value XOR key. A spent one has differed, and
	// tells no more.
	pinned, key, spent []byte
}

// fill completes a tick's copies. Holders gives the track of each.
func (f *filler) fill(t *Tick, holders []int) {
	var active []int // copies that have or have just had unknown bits
	for i := range t.Copies {
		c, own := &t.Copies[i], &f.tracks[holders[i]]
		isOnlyCopy := (i == 0 || holders[i-1] != holders[i]) && (i+1 == len(holders) || holders[i+1] != holders[i])
		isUnbroken := own.tick == t.Number-1 && len(own.before.Bytes) == len(c.Bytes) && own.before.Unknown != nil && !c.Is(record.AfterGap)
		switch {
		case !isOnlyCopy || c.Unknown == nil && !isUnbroken:
			own.before = record.Value{}
			continue
		case isUnbroken:
			own.goOn(c)
		default:
			size := len(c.Bytes)
			*own = filled{before: c.Value, pinned: make([]byte, size), key: make([]byte, size), spent: make([]byte, size)}
		}
		own.tick = t.Number
		active = append(active, i)
	}
	if len(active) == 0 {
		return
	}
	f.gather(t, holders)
	for _, i := range active {
		own := &f.tracks[holders[i]]
		for _, j := range active {
			for n, bits := range movedApart(&t.Copies[i], &t.Copies[j]) {
				own.spent[n] |= bits
			}
		}
		own.pin(&t.Copies[i], f)
	}
}

// goOn completes a copy from what its track's run has shown so far.
func (own *filled) goOn(c *Copy) {
	recorded, size := c.Value, len(c.Bytes)
	masks := make([]byte, 4*size)
	c.open, c.moved = masks[:size], masks[size:2*size]
	c.Value = record.Value{Bytes: masks[2*size : 3*size], Unknown: masks[3*size:]}
	for i := range size {
		was, is := own.before.Unknown[i], recorded.UnknownAt(i)
		c.open[i] = was &^ own.pinned[i] &^ own.spent[i]
		c.moved[i] = was &^ is
		if c.Track.Info.Deltas {
			c.moved[i], _ = recorded.Moved(own.before, i, true)
		}
		c.moved[i] &= c.open[i]
		own.pinned[i] &= is
		c.Bytes[i] = recorded.Bytes[i]&^own.pinned[i] | (flipsOf(c, recorded, i)^own.key[i])&own.pinned[i]
		c.Unknown[i] = is &^ own.pinned[i]
	}
	if record.AllZero(c.Unknown) {
		c.Unknown = nil
	}
	if record.AllZero(c.open) {
		c.open, c.moved = nil, nil
	}
	own.before = recorded
}

// flipsOf returns what a key is added to: the flips so far, which only Deltas show.
func flipsOf(c *Copy, recorded record.Value, i int) byte {
	if c.Track.Info.Deltas {
		return recorded.Bytes[i]
	}
	return 0
}

// gather collects the bits that the tracks know. A track with several copies has no say.
func (f *filler) gather(t *Tick, holders []int) {
	size := len(t.Copies[0].Bytes)
	f.value, f.known = append(f.value[:0], make([]byte, size)...), append(f.known[:0], make([]byte, size)...)
	for i := range t.Copies {
		c := &t.Copies[i]
		if len(c.Bytes) != size || i > 0 && holders[i-1] == holders[i] || i+1 < len(holders) && holders[i+1] == holders[i] {
			continue
		}
		for n := range size {
			news := ^c.UnknownAt(n) &^ f.known[n]
			f.value[n] |= c.Bytes[n] & news
			f.known[n] |= news
		}
	}
}

// pin takes over the bits that other tracks know.
func (own *filled) pin(c *Copy, f *filler) {
	if c.Unknown == nil || len(c.Bytes) != len(f.known) {
		return
	}
	c.Value = record.Value{Bytes: slices.Clone(c.Bytes), Unknown: slices.Clone(c.Unknown)}
	for i, known := range f.known {
		news := c.Unknown[i] & known &^ own.spent[i]
		own.pinned[i] |= news
		own.key[i] = own.key[i]&^news | (f.value[i]^flipsOf(c, own.before, i))&news
		c.Bytes[i] = c.Bytes[i]&^news | f.value[i]&news
		c.Unknown[i] &^= news
	}
	if record.AllZero(c.Unknown) {
		c.Unknown = nil
	}
}

// movedApart returns the bits that nobody knew, and that have changed in only
// one of two copies; or nil.
func movedApart(a, b *Copy) (apart []byte) {
	if len(a.moved) != len(b.moved) {
		return nil
	}
	for i := range a.moved {
		bits := (a.moved[i] ^ b.moved[i]) & a.open[i] & b.open[i]
		if bits != 0 && apart == nil {
			apart = make([]byte, len(a.moved))
		}
		if bits != 0 {
			apart[i] = bits
		}
	}
	return apart
}
