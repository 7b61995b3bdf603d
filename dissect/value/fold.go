package value

import (
	"iter"
	"slices"
)

// A tree takes some thirty times the memory of its text. So ReadPrinted leaves a
// branch folded, as its text, if it has over longestBranch items or begins behind
// mostUnfolded values. The functions of this package see through that; code that
// goes through Items itself calls [Value.All] or [Value.Unfold].
const (
	longestBranch = 1 << 13
	mostUnfolded  = 1 << 16
)

// unread is the kind of a folded branch's only item, which holds its text.
// That item's End counts the items.
const unread = Map + 1

// Folded returns the text of a branch that is folded, or else "".
func (v Value) Folded() string {
	if len(v.Items) == 1 && v.Items[0].Kind == unread {
		return v.Items[0].Text
	}
	return ""
}

// All yields the items of a branch. It reads those of a folded one as it goes.
func (v Value) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		text := v.Folded()
		if text == "" {
			slices.Values(v.Items)(yield)
			return
		}
		r := printedReader{text: text, offset: v.Items[0].Start}
		_, _ = r.items(0, yield) // ReadPrinted has reported any error
	}
}

// Unfold returns v with its Items, which may themselves be folded.
func (v Value) Unfold() Value {
	if v.Folded() != "" {
		v.Items = slices.Collect(v.All())
	}
	return v
}

// isLong reports whether v is folded for having many items.
func (v Value) isLong() bool { return v.Folded() != "" && v.Items[0].End > longestBranch }

// inStep yields the first item of each version, then the second, and so on.
// The slice is reused, and has Missing for a version that has ended.
func inStep(versions ...Value) iter.Seq[[]Value] {
	return func(yield func([]Value) bool) {
		nexts, items := make([]func() (Value, bool), len(versions)), make([]Value, len(versions))
		for side, v := range versions {
			next, stop := iter.Pull(v.All())
			defer stop()
			nexts[side] = next
		}
		for {
			for side, next := range nexts {
				items[side], _ = next()
			}
			if !slices.ContainsFunc(items, Value.Exists) || !yield(items) {
				return
			}
		}
	}
}

// unfoldAll unfolds the versions of a branch. Of a long one it keeps only the items
// that differ from those at the same place, and returns those places. Of
// plain values in a list it keeps the first longestBranch.
func unfoldAll(versions []Value) (unfolded []Value, places []int) {
	unfolded = slices.Clone(versions)
	if !slices.ContainsFunc(versions, Value.isLong) {
		for side, v := range versions {
			unfolded[side] = v.Unfold()
		}
		return unfolded, nil
	}
	for side := range unfolded {
		unfolded[side].Items = nil
	}
	place := -1
	for items := range inStep(versions...) {
		place++
		if !slices.ContainsFunc(items[1:], func(v Value) bool { return v.Name != items[0].Name || !Equal(v, items[0]) }) {
			continue
		}
		if len(places) >= longestBranch && versions[0].Kind == List && !slices.ContainsFunc(items, Value.IsBranch) {
			break
		}
		places = append(places, place)
		for side, item := range items {
			if item.Exists() {
				unfolded[side].Items = append(unfolded[side].Items, item)
			}
		}
	}
	return unfolded, places
}
