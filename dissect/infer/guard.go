package infer

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tickshark/tickshark/dissect/internal/checksum"
)

// guard is a CRC or a sum that a message holds of its own bytes.
type guard struct {
	span
	order     byteOrder
	name      string
	algorithm checksum.Algorithm
	over      string // as in a description: before, after or all
	from      int    // the first byte covered
	good      int
}

// algorithms are built once, since each CRC has a table.
var algorithms = sync.OnceValue(func() map[byteOrder][]guard {
	all := map[byteOrder][]guard{}
	for _, order := range byteOrders {
		for _, name := range checksum.Names() {
			algorithm, _ := checksum.Named(name, bool(order))
			all[order] = append(all[order], guard{order: order, name: name, algorithm: algorithm})
		}
	}
	return all
})

func (g *guard) holds(data []byte) bool {
	at := g.within(len(data))
	if at.offset < g.from || at.end() > len(data) {
		return false
	}
	var sum uint64
	switch g.over {
	case "before":
		sum = g.algorithm.Sum(data[g.from:at.offset], at.offset-g.from, at.offset-g.from)
	case "after":
		sum = g.algorithm.Sum(data[at.end():], len(data)-at.end(), len(data)-at.end())
	default:
		sum = g.algorithm.Sum(data, at.offset, at.end())
	}
	return sum&(1<<(8*g.size)-1) == g.order.read(g.of(data))
}

// findGuard tries each algorithm at the end of the messages and in their header.
// framed is the size of a stream's length prefix, which a guard may leave out.
func findGuard(t *table, framed int) *guard {
	const looks, furthest = 32, 24
	var changed []int
	for i := range t.steps() {
		if !slices.Equal(t.rows[i].data, t.rows[i-1].data) {
			changed = append(changed, i)
		}
	}
	var tried []*message // in pairs that follow one another, and differ
	for _, i := range spread(changed, looks) {
		tried = append(tried, t.rows[i-1], t.rows[i])
	}
	if len(tried) < fewestMessages {
		return nil
	}
	for _, size := range []int{4, 2, 1} {
		places := []guard{{span: span{-size, size}, over: "before"}, {span: span{-size, size}, over: "before", from: framed}}
		for offset := range furthest {
			places = append(places, guard{span: span{offset, size}, over: "after"}, guard{span: span{offset, size}, over: "all"})
		}
		for _, place := range places {
			if g := guardAt(place, tried); g != nil {
				return g
			}
		}
	}
	return nil
}

// guardAt takes only a field that changes with its message: the XOR of a window
// of equal inputs is one of them.
func guardAt(place guard, tried []*message) *guard {
	moved := 0
	for pair := range slices.Chunk(tried, 2) {
		if min(len(pair[0].data), len(pair[1].data)) >= max(place.end(), -place.offset) {
			moved += 2 * count(!slices.Equal(place.of(pair[0].data), place.of(pair[1].data)))
		}
	}
	if 4*moved < 3*len(tried) {
		return nil
	}
	for _, order := range byteOrders {
		for _, g := range algorithms()[order] {
			g.span, g.over, g.from = place.span, place.over, place.from
			width := g.algorithm.Width
			if (width == 0 || width == 8*g.size || width == 32 && g.name != "adler32") && g.holdsForMost(tried) {
				return &g
			}
		}
	}
	return nil
}

// holdsForMost allows for a few packets that were damaged on the way.
func (g *guard) holdsForMost(messages []*message) bool {
	failures := 0
	for _, m := range messages {
		failures += count(!g.holds(m.data))
		if failures > len(messages)/8 {
			return false
		}
	}
	return true
}

// strip returns the messages that pass, without the guard if it ends them.
func (g *guard) strip(messages []*message) (good []*message) {
	for _, m := range messages {
		if g.holds(m.data) {
			kept := *m
			kept.data = m.data[:len(m.data)+min(g.offset, 0)]
			good = append(good, &kept)
		}
	}
	g.good = len(good)
	return good
}

func (g *guard) field(messages int) *field {
	f := &field{span: g.span, name: "crc", isNumber: true, order: &g.order, keys: []string{"checksum: " + g.name}}
	if g.over != "before" {
		f.keys = append(f.keys, "over: "+g.over)
	}
	if g.from > 0 {
		f.keys = append(f.keys, fmt.Sprint("from: ", g.from))
	}
	return f.noted(certain, "right in %d of %d messages", g.good, messages)
}
