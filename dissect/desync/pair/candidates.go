package pair

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Trying every run against every other would cost their square. Instead a few
// keys of each run serve as probes, which one pass looks for everywhere.
const (
	spreadProbes = 32  // of a run, evenly spread
	edgeProbes   = 8   // and at each end, for captures that barely overlap
	maxHolders   = 256 // a key that more runs hold tells nothing
	maxRivals    = 4   // candidates that are tried for a run in each other observer
)

// candidate is two runs, by their indexes, that share some keys.
type candidate struct {
	a, b int
	flip dissect.Side
	// votes counts the shared probes of each of a's sides. A rare key counts for more.
	votes [2]float64
}

func (c candidate) total() float64 { return c.votes[0] + c.votes[1] }

func byVotes(c, d candidate) int {
	return cmp.Or(cmp.Compare(d.total(), c.total()), c.a-d.a, c.b-d.b, int(c.flip)-int(d.flip))
}

// probeAt returns the indexes of a run's probes, among n keys.
func probeAt(n int) (indexes []int) {
	for i := range min(n, edgeProbes) {
		indexes = append(indexes, i, n-1-i)
	}
	for i := range min(n, spreadProbes) {
		indexes = append(indexes, i*n/min(n, spreadProbes))
	}
	return indexes
}

// index finds the runs that hold a probe. A key's lowest bit is its side.
type index struct {
	probes  [][]uint32
	holders map[uint32][]holder
	// filter turns away most keys more cheaply than the map would.
	filter []uint64
}

type holder struct {
	run  int32
	side dissect.Side
}

func newIndex(probes [][]uint32) *index {
	x := &index{probes: probes, holders: map[uint32][]holder{}}
	for run, keys := range probes {
		slices.Sort(keys)
		probes[run] = slices.Compact(keys)
		for _, key := range probes[run] {
			x.holders[key>>1] = nil
		}
	}
	x.filter = make([]uint64, 1<<bits.Len(uint(len(x.holders))))
	for key := range x.holders {
		x.filter[key>>6&uint32(len(x.filter)-1)] |= 1 << (key & 63)
	}
	return x
}

// add takes one of a run's keys. Runs come one after another.
func (x *index) add(run int, key uint32) {
	h := holder{int32(run), dissect.Side(key & 1)}
	key >>= 1
	if x.filter[key>>6&uint32(len(x.filter)-1)]>>(key&63)&1 == 0 {
		return
	}
	if known, ok := x.holders[key]; ok && len(known) <= maxHolders && !slices.Contains(known[max(0, len(known)-2):], h) {
		x.holders[key] = append(known, h)
	}
}

// candidates returns the runs that share probes with one, the likeliest first.
func (x *index) candidates(run int, admits func(other int) bool) (found []candidate) {
	at := map[holder]int{}
	for _, key := range x.probes[run] {
		holders, side := x.holders[key>>1], dissect.Side(key&1)
		for _, h := range holders {
			if len(holders) > maxHolders || int(h.run) == run || !admits(int(h.run)) {
				continue
			}
			h.side ^= side
			if _, ok := at[h]; !ok {
				at[h] = len(found)
				found = append(found, candidate{a: run, b: int(h.run), flip: h.side})
			}
			found[at[h]].votes[side] += 1 / float64(len(holders))
		}
	}
	slices.SortFunc(found, byVotes)
	return found
}

// packetCandidates returns runs of different observers that may be one flow.
func packetCandidates(runs []*record.Run) (all []candidate) {
	probes := make([][]uint32, len(runs))
	for i, r := range runs {
		probes[i] = packetProbes(&r.Packets)
	}
	x := newIndex(probes)
	for i, r := range runs {
		for n := range r.Packets.Len() {
			x.add(i, uint32(r.Packets.ID(n)))
		}
	}
	isListed := map[candidate]bool{}
	for i, r := range runs {
		found := x.candidates(i, func(other int) bool { return runs[other].Observer != r.Observer })
		// A host may send the same bytes to all, so what fits both ways outranks what fits one.
		if best := slices.IndexFunc(found, func(c candidate) bool { return min(c.votes[0], c.votes[1]) > 0 }); best >= 0 {
			found = append(found[:best], slices.DeleteFunc(found[best:], func(c candidate) bool { return min(c.votes[0], c.votes[1]) == 0 })...)
		}
		for _, rivals := range sets.GroupBy(found, func(c candidate) *record.Observer { return runs[c.b].Observer }) {
			for _, c := range rivals[:min(len(rivals), maxRivals)] {
				pair := candidate{a: min(c.a, c.b), b: max(c.a, c.b), flip: c.flip}
				if !isListed[pair] && maxRivals*c.total() >= rivals[0].total() {
					isListed[pair] = true
					all = append(all, pair)
				}
			}
		}
	}
	return all
}

// packetProbes takes with each probe the next packet of the other side.
func packetProbes(packets *record.Packets) (probes []uint32) {
	const reach = 64
	for _, i := range probeAt(packets.Len()) {
		id := packets.ID(i)
		probes = append(probes, uint32(id))
		for n := i + 1; n < min(i+reach, packets.Len()); n++ {
			if answer := packets.ID(n); answer.From() != id.From() {
				probes = append(probes, uint32(answer))
				break
			}
		}
	}
	return probes
}
