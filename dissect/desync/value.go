package desync

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

// value is a sample's bytes, and nil or a mask of the bits that are not known.
type value struct{ bytes, unknown []byte }

func (v value) unknownAt(i int) byte {
	if v.unknown == nil {
		return 0
	}
	return v.unknown[i]
}

// overlap reports whether some bit is known in both values, and whether all
// such bits are equal.
func (v value) overlap(w value) (some, equal bool) {
	if v.unknown == nil && w.unknown == nil {
		return true, bytes.Equal(v.bytes, w.bytes)
	}
	if len(v.bytes) != len(w.bytes) {
		return false, true
	}
	for i := range v.bytes {
		known := ^(v.unknownAt(i) | w.unknownAt(i))
		if (v.bytes[i]^w.bytes[i])&known != 0 {
			return true, false
		}
		some = some || known != 0
	}
	return some, true
}

func (v value) compare(w value, n *dissect.Notation) Status {
	switch some, equal := v.overlap(w); {
	case !some:
		return Unchecked
	case equal:
		return Equal
	case n.Parts == nil:
		return Differs
	}
	return statusOf(v.changes(w, n))
}

func statusOf(changes []Change) Status {
	switch {
	case len(changes) == 0:
		return Equal
	case slices.ContainsFunc(changes, func(c Change) bool { return !c.Cosmetic }):
		return Differs
	}
	return Harmless
}

// filled returns the bytes with each unknown bit taken from fill.
func (v value) filled(fill func(i int) byte) []byte {
	if v.unknown == nil {
		return v.bytes
	}
	out := make([]byte, len(v.bytes))
	for i, b := range v.bytes {
		out[i] = b&^v.unknown[i] | fill(i)&v.unknown[i]
	}
	return out
}

// changes names the parts whose known bits differ.
func (v value) changes(w value, n *dissect.Notation) []Change {
	from, to := v.bytes, w.bytes
	if len(from) == len(to) {
		from = v.filled(func(i int) byte { return w.bytes[i] })
		to = w.filled(func(i int) byte { return from[i] })
	}
	return changesBetween(n.Split(from), n.Split(to))
}

// changesBetween pairs parts by name. A part that one side lacks is a change.
func changesBetween(from, to []dissect.Part) []Change {
	var changes []Change
	add := func(name, from, to string, cosmetic bool) {
		changes = append(changes, Change{dissect.Printable(name), dissect.Printable(from), dissect.Printable(to), cosmetic})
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

// isCosmetic reports whether the game would be the same without the value.
func (v value) isCosmetic(n *dissect.Notation) bool {
	return n.Parts != nil && statusOf(changesBetween(n.Parts(v.bytes), nil)) != Differs
}

// extremes returns the value with its unknown bits all 0, and all 1.
func (v value) extremes() (low, high []byte) {
	return v.filled(func(int) byte { return 0 }), v.filled(func(int) byte { return 0xff })
}

// format writes the value with a question mark for what is unknown.
func (v value) format(n *dissect.Notation) string {
	if v.unknown == nil {
		return dissect.Printable(n.Format(v.bytes))
	}
	low, high := v.extremes()
	text, other := []byte(n.Format(low)), n.Format(high)
	if len(text) != len(other) {
		return listParts(v.parts(n))
	}
	for i := range text {
		if text[i] != other[i] {
			text[i] = '?'
		}
	}
	return dissect.Printable(string(text))
}

// parts splits the value. A part that is not wholly known reads "?".
func (v value) parts(n *dissect.Notation) []dissect.Part {
	low, high := v.extremes()
	parts := n.Split(low)
	if v.unknown == nil {
		return parts
	}
	others := n.Split(high)
	for i := range parts {
		if i >= len(others) || others[i] != parts[i] {
			parts[i].Text = "?"
		}
	}
	return parts
}

func listParts(parts []dissect.Part) string {
	words := make([]string, len(parts))
	for i, p := range parts {
		words[i] = p.Name + "=" + p.Text
	}
	return dissect.Printable(strings.Join(words, " "))
}
