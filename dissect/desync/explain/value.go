package explain

import (
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

func viewOf(w *judge.Witness) desync.View {
	view := desync.View{Role: w.Role}
	if w.Track != nil {
		view.Source, view.Frame, view.Time = w.Track.Observer.Name, w.Frame, w.Time
	}
	switch {
	case w.Frame == 0:
	case w.Track.Kind == dissect.Mismatch:
		view.Value = "mismatch"
	default:
		view.Value = format(w.Value, &w.Track.Info.Notation)
	}
	return view
}

// extremes returns a value with its unknown bits all 0, and all 1.
func extremes(v record.Value) (low, high []byte) {
	return v.Filled(func(int) byte { return 0 }), v.Filled(func(int) byte { return 0xff })
}

// format writes a value with a question mark for what is unknown.
func format(v record.Value, n *dissect.Notation) string {
	if v.Unknown == nil {
		return dissect.Printable(n.Format(v.Bytes))
	}
	low, high := extremes(v)
	text, other := []byte(n.Format(low)), n.Format(high)
	if len(text) != len(other) {
		return listParts(partsOf(v, n))
	}
	for i := range text {
		if text[i] != other[i] {
			text[i] = '?'
		}
	}
	return dissect.Printable(string(text))
}

// partsOf splits a value. A part that is not wholly known reads "?".
func partsOf(v record.Value, n *dissect.Notation) []dissect.Part {
	low, high := extremes(v)
	parts := n.Split(low)
	if v.Unknown == nil {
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
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.Name + "=" + p.Text
	}
	return dissect.Printable(strings.Join(texts, " "))
}

// essence writes a value without its cosmetic parts, so that two exports differ
// only where the game does.
func essence(v record.Value, n *dissect.Notation) string {
	if n.Parts == nil {
		return format(v, n)
	}
	parts := partsOf(v, n)
	all := len(parts)
	parts = slices.DeleteFunc(parts, func(p dissect.Part) bool { return p.Cosmetic })
	if len(parts) < all {
		return listParts(parts)
	}
	return format(v, n)
}

// contrast returns two differing values for a sentence. Of long ones, and of
// those that are not wholly known, it keeps the parts that differ.
func contrast(from, to string, changes []desync.Change) [2]string {
	const longest, mostParts = 18, 3
	changes = slices.DeleteFunc(slices.Clone(changes), func(c desync.Change) bool { return c.Cosmetic })
	isPlain := max(len(from), len(to)) <= longest && !strings.Contains(from+to, "?")
	if isPlain || len(changes) == 0 || len(changes) > mostParts && from != to || len(changes) == 1 && changes[0].From == from ||
		slices.ContainsFunc(changes, func(c desync.Change) bool { return c.From == "" || c.To == "" }) {
		return [2]string{from, to}
	}
	var sides [2][]string
	for _, c := range changes[:min(len(changes), mostParts)] {
		if c.From == compare.Unchanged && c.To != compare.Changed {
			c.To = compare.Changed + " to " + c.To
		} else if c.To == compare.Unchanged && c.From != compare.Changed {
			c.From = compare.Changed + " to " + c.From
		}
		sides[0], sides[1] = append(sides[0], c.Name+" "+c.From), append(sides[1], c.Name+" "+c.To)
	}
	return [2]string{strings.Join(sides[0], ", "), strings.Join(sides[1], ", ")}
}
