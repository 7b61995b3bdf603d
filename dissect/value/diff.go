package value

import (
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Change is a place at which the versions of a tree differ.
type Change struct {
	Path   Path
	Values []Value // one for each version; Missing where it has nothing there
	// Reordered means that the Values are lists whose common items stand in
	// another order.
	Reordered bool
}

// Diff returns the innermost places at which the versions differ, in the order
// of the tree. Items pair up as in [Pair]. The order of a Map's members and the
// spelling of a Number make no difference, but the sign of zero and leading zeros do.
func Diff(versions ...Value) []Change { return appendChanges(nil, nil, versions) }

func appendChanges(changes []Change, path Path, versions []Value) []Change {
	if !slices.ContainsFunc(versions, func(v Value) bool { return !Equal(v, versions[0]) }) {
		return changes
	}
	first := versions[0]
	if !first.IsBranch() || slices.ContainsFunc(versions, func(v Value) bool { return v.Kind != first.Kind || v.Text != first.Text }) {
		return append(changes, Change{Path: path, Values: versions})
	}
	versions, places := unfoldAll(versions)
	if first.Kind == List {
		id := IDName(versions...)
		if id == "" && sameItems(versions) {
			return append(changes, Change{Path: path, Values: versions, Reordered: true})
		}
		if id != "" && !sameOrder(id, versions) {
			changes = append(changes, Change{Path: path, Values: versions, Reordered: true})
		}
	}
	for _, p := range pair(versions, places) {
		changes = appendChanges(changes, path.With(p.Step), p.Values)
	}
	return changes
}

// sameItems reports whether the lists hold the same items in some order.
func sameItems(lists []Value) bool {
	sum := func(list Value) (total uint64) {
		for _, item := range list.Items {
			total += item.Hash()
		}
		return total
	}
	first := sum(lists[0])
	return !slices.ContainsFunc(lists[1:], func(v Value) bool { return sum(v) != first })
}

// sameOrder reports whether the items that each list shares with the first
// stand in the same order.
func sameOrder(id string, lists []Value) bool {
	places := map[string]int{}
	for i, item := range lists[0].Items {
		places[IDText(item.Get(id))] = i
	}
	for _, list := range lists[1:] {
		last := -1
		for _, item := range list.Items {
			if place, shared := places[IDText(item.Get(id))]; shared {
				if place < last {
					return false
				}
				last = place
			}
		}
	}
	return true
}

// Equal reports whether [Diff] finds no change between a and b.
func Equal(a, b Value) bool {
	switch {
	case a.Kind != b.Kind:
		return false
	case a.Kind == Number:
		return a.Text == b.Text || identity(a.Text) == identity(b.Text)
	case a.Text != b.Text:
		return false
	case a.Folded() != "" || b.Folded() != "":
		if a.Folded() == b.Folded() {
			return true
		}
		unfolded, _ := unfoldAll([]Value{a, b})
		return Equal(unfolded[0], unfolded[1])
	case len(a.Items) != len(b.Items):
		return false
	case a.Kind == Map && !slices.EqualFunc(a.Items, b.Items, func(x, y Value) bool { return x.Name == y.Name }):
		return !slices.ContainsFunc(Pair(a, b), func(p Pairing) bool { return !Equal(p.Values[0], p.Values[1]) })
	}
	return slices.EqualFunc(a.Items, b.Items, Equal)
}

// Hash returns a digest that equal values share. The value's own name is no part of it.
func (v Value) Hash() uint64 {
	if v.Kind == Number {
		d := identity(v.Text)
		sum := mix(xxhash.Sum64String(d.Digits), uint64(d.Point))
		if d.Negative {
			return mix(sum, 1)
		}
		return sum
	}
	sum := mix(xxhash.Sum64String(v.Text), uint64(v.Kind)<<32)
	if len(v.Items) == 0 {
		return sum
	}
	return v.hashItems(sum)
}

func (v Value) hashItems(sum uint64) uint64 {
	for item := range v.All() {
		if v.Kind == Map {
			sum += mix(xxhash.Sum64String(item.Name), item.Hash())
		} else {
			sum = mix(sum, item.Hash())
		}
	}
	return sum
}

func mix(a, b uint64) uint64 {
	x := (a*0x9e3779b97f4a7c15 ^ b) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>31) * 0x94d049bb133111eb
	return x ^ x>>29
}
