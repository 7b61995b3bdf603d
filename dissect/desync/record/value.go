package record

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

// Value is a sample's bytes, and nil or a mask of the bits that are not known.
type Value struct{ Bytes, Unknown []byte }

// UnknownAt returns the bits of byte i that are not known.
func (v Value) UnknownAt(i int) byte {
	if v.Unknown == nil {
		return 0
	}
	return v.Unknown[i]
}

// Overlap reports whether some bit is known in both values, and whether all
// such bits are equal.
func (v Value) Overlap(w Value) (some, equal bool) {
	if v.Unknown == nil && w.Unknown == nil {
		return true, bytes.Equal(v.Bytes, w.Bytes)
	}
	if len(v.Bytes) != len(w.Bytes) {
		return false, true
	}
	for i := range v.Bytes {
		known := ^(v.UnknownAt(i) | w.UnknownAt(i))
		if (v.Bytes[i]^w.Bytes[i])&known != 0 {
			return true, false
		}
		some = some || known != 0
	}
	return some, true
}

// Compare says how two values differ for the game.
func (v Value) Compare(w Value, n *dissect.Notation) desync.Status {
	switch some, equal := v.Overlap(w); {
	case !some:
		return desync.Unchecked
	case equal:
		return desync.Equal
	case n.Parts == nil:
		return desync.Differs
	}
	return StatusOf(v.Changes(w, n))
}

// StatusOf says what changes amount to.
func StatusOf(changes []desync.Change) desync.Status {
	switch {
	case len(changes) == 0:
		return desync.Equal
	case slices.ContainsFunc(changes, func(c desync.Change) bool { return !c.Cosmetic }):
		return desync.Differs
	}
	return desync.Harmless
}

// Filled returns the bytes with each unknown bit taken from fill.
func (v Value) Filled(fill func(i int) byte) []byte {
	if v.Unknown == nil {
		return v.Bytes
	}
	filled := make([]byte, len(v.Bytes))
	for i, b := range v.Bytes {
		filled[i] = b&^v.Unknown[i] | fill(i)&v.Unknown[i]
	}
	return filled
}

// Changes names the parts whose known bits differ.
func (v Value) Changes(w Value, n *dissect.Notation) []desync.Change {
	from, to := v.Bytes, w.Bytes
	if len(from) == len(to) {
		from = v.Filled(func(i int) byte { return w.Bytes[i] })
		to = w.Filled(func(i int) byte { return from[i] })
	}
	return changesBetween(n.Split(from), n.Split(to))
}

// PartsAt names the parts that hold some bits of a mask. To is their text.
func (v Value) PartsAt(mask []byte, n *dissect.Notation) []desync.Change {
	flipped := slices.Clone(v.Bytes)
	for i, bits := range mask {
		flipped[i] ^= bits
	}
	return changesBetween(n.Split(flipped), n.Split(v.Bytes))
}

// IsCosmetic reports whether the game would be the same without the value.
func (v Value) IsCosmetic(n *dissect.Notation) bool {
	return n.Parts != nil && !slices.ContainsFunc(n.Parts(v.Bytes), func(p dissect.Part) bool { return !p.Cosmetic })
}

// changesBetween pairs parts by name. A part that one side lacks is a change.
func changesBetween(from, to []dissect.Part) (changes []desync.Change) {
	add := func(name, from, to string, cosmetic bool) {
		changes = append(changes, desync.Change{Name: dissect.Printable(name), From: dissect.Printable(from), To: dissect.Printable(to), Cosmetic: cosmetic})
	}
	to = slices.Clone(to)
	for _, p := range from {
		i := slices.IndexFunc(to, func(q dissect.Part) bool { return q.Name == p.Name })
		if i < 0 {
			add(p.Name, p.Text, "", p.Cosmetic)
			continue
		}
		if q := to[i]; q.Text != p.Text {
			add(p.Name, p.Text, q.Text, p.Cosmetic && q.Cosmetic)
		}
		to[i] = to[0]
		to = to[1:]
	}
	for _, q := range to {
		add(q.Name, "", q.Text, q.Cosmetic)
	}
	return changes
}

// Moved returns the bits of byte i that have changed since the value before,
// and the bits of which that can be told. In a stream of deltas, an unknown bit
// shows its flips, and one that has become known has flipped.
func (v Value) Moved(before Value, i int, deltas bool) (moved, told byte) {
	was, is := before.UnknownAt(i), v.UnknownAt(i)
	flipped := v.Bytes[i] ^ before.Bytes[i]
	if deltas {
		told = ^(is &^ was)
		return (flipped | was&^is) & told, told
	}
	told = ^(was | is)
	return flipped & told, told
}
