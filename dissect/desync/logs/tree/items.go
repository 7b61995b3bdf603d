package tree

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// evenItems serves lists as YAML writes them, where an item's first member is the heading
// of its others. An item that only begins with another member becomes the first version's.
// The result is the order of the members in one such item, or nil if there is none.
func evenItems(versions []value.Value) (orders []value.Value) {
	for side := 1; side < len(versions); side++ {
		items, isCopy := versions[side].Items, false
		for place, first := range versions[0].Items[:min(len(items), len(versions[0].Items))] {
			if !beginsOtherwise(first, items[place]) {
				continue
			}
			if orders == nil {
				orders = slices.Repeat([]value.Value{orderOf(first)}, len(versions))
				orders[side] = orderOf(items[place])
			}
			if !isCopy { // the caller's tree stays as it is
				items, isCopy = slices.Clone(items), true
			}
			items[place] = first
		}
		versions[side].Items = items
	}
	return orders
}

// beginsOtherwise reports whether two items have the same lines, but not the same first one.
func beginsOtherwise(a, b value.Value) bool {
	if a.Name == b.Name || !ticklog.IsHeading(a) || !ticklog.IsHeading(b) {
		return false
	}
	// This spares reading all below two blocks that have nothing to do with each other.
	if !slices.ContainsFunc(ticklog.Unfold(a).Items, func(line value.Value) bool { return line.Name == b.Name }) {
		return false
	}
	return slices.Equal(slices.Sorted(slices.Values(allLines(a))), slices.Sorted(slices.Values(allLines(b))))
}

func orderOf(item value.Value) value.Value {
	order := value.Value{Kind: value.List, MayBeSet: true}
	for _, line := range allLines(item) {
		order.Items = append(order.Items, value.OfString(line))
	}
	return order
}

// allLines returns a line and those below it, without their nesting.
func allLines(line value.Value) []string {
	if !ticklog.IsHeading(line) {
		return []string{line.Name + ": " + line.String()}
	}
	lines := []string{line.Name + ": " + line.Text}
	for _, below := range ticklog.Unfold(line).Items {
		lines = append(lines, allLines(below)...)
	}
	return lines
}
