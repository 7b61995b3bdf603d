// Package sets groups things.
package sets

import "iter"

// Forest is disjoint sets whose members stand at known distances from each
// other, as the numberings of tied runs do. The zero value has every key alone.
type Forest[K comparable] struct {
	parents map[K]parent[K]
}

type parent[K any] struct {
	key K
	by  int64
}

// Find returns the root of k's set, and what turns k's numbers into the root's.
func (f *Forest[K]) Find(k K) (root K, by int64) {
	p, ok := f.parents[k]
	if !ok {
		return k, 0
	}
	root, by = f.Find(p.key)
	if root != p.key {
		f.parents[k] = parent[K]{root, p.by + by}
	}
	return root, p.by + by
}

// Root returns the root of k's set.
func (f *Forest[K]) Root(k K) K {
	root, _ := f.Find(k)
	return root
}

// Same reports whether two keys are in one set.
func (f *Forest[K]) Same(a, b K) bool { return f.Root(a) == f.Root(b) }

// Join puts b's set under a's root. Adding by to b's numbers gives a's. If they
// are in one set already, the earlier distance stands.
func (f *Forest[K]) Join(a, b K, by int64) {
	rootA, byA := f.Find(a)
	rootB, byB := f.Find(b)
	if rootA == rootB {
		return
	}
	if f.parents == nil {
		f.parents = map[K]parent[K]{}
	}
	f.parents[rootB] = parent[K]{rootA, by + byA - byB}
}

// GroupBy splits items by a key, keeping their order.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i = len(groups)
			index[k] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Filter returns the items that pass a test.
func Filter[T any](items []T, passes func(T) bool) (kept []T) {
	for _, item := range items {
		if passes(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Pairs yields every item of a with every item of b.
func Pairs[T any](a, b []T) iter.Seq2[T, T] {
	return func(yield func(T, T) bool) {
		for _, x := range a {
			for _, y := range b {
				if !yield(x, y) {
					return
				}
			}
		}
	}
}

// One is 1 for true and 0 for false, for counting and sorting.
func One(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
