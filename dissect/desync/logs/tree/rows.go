package tree

import (
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// asLine returns a line whose text is what a row says in words, such as who made a call.
func asLine(row value.Value) value.Value {
	if row.Kind != value.Map {
		return value.OfString(row.String())
	}
	var words []string
	for _, member := range row.Items {
		if member.Kind == value.String && !strings.ContainsAny(member.Text[:min(1, len(member.Text))], "-0123456789") {
			words = append(words, member.Text)
		}
	}
	return value.OfString(strings.Join(words, " "))
}

// isShifted reports whether one list of rows has more than another, and not only at its end.
func isShifted(versions []value.Value) bool {
	first := versions[0]
	return IsRows(first) && first.Kind == value.List && slices.ContainsFunc(versions, func(v value.Value) bool {
		n := min(len(v.Items), len(first.Items))
		return len(v.Items) != len(first.Items) && !slices.EqualFunc(v.Items[:n], first.Items[:n], func(a, b value.Value) bool { return asLine(a).Text == asLine(b).Text })
	})
}

// pairRows aligns lists of rows by their words, so that one row more is one change.
func pairRows(versions []value.Value) []Pairing {
	lines := make([]value.Value, len(versions))
	for side, v := range versions {
		for _, row := range v.Items {
			lines[side].Items = append(lines[side].Items, asLine(row))
		}
	}
	pairings, _ := pairLines(lines)
	for i := range pairings {
		p := &pairings[i]
		p.Step = value.Step{Kind: value.ByPosition, Index: i}
		for side, place := range p.Places {
			if place >= 0 {
				p.Values[side] = versions[side].Items[place]
			}
		}
	}
	return pairings
}
