package desync

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// Comparing every link with every other would cost their square. Instead a few
// packets of each link serve as probes, which one pass looks for everywhere.
const (
	spreadProbes    = 32 // of each direction, evenly spread
	edgeProbes      = 6  // and at each end, for captures that barely overlap
	maxProbeOwners  = 32 // a packet that more links share tells nothing
	maxRivals       = 8  // candidates that are tried for a link in each other source
	probeFilterBits = 22
)

// candidate is two links, of different captures, that share some packets.
type candidate struct {
	a, b int          // indexes, a before b
	flip dissect.Side // 1 if a's side 0 is b's side 1
}

type probeOwner struct {
	link int
	side dissect.Side
}

// probeIndex finds the owners of a probe. The bit set turns away most packets
// more cheaply than the map would.
type probeIndex struct {
	filter [1 << probeFilterBits / 64]uint64
	owners map[uint32][]probeOwner
}

func (x *probeIndex) bit(id uint32) (*uint64, uint64) {
	slot := id >> (32 - probeFilterBits)
	return &x.filter[slot/64], 1 << (slot % 64)
}

func (x *probeIndex) add(packets []packet, owner probeOwner) {
	edge := min(edgeProbes, len(packets))
	for _, p := range slices.Concat(packets[:edge], thinned(packets, spreadProbes), packets[len(packets)-edge:]) {
		if owners := x.owners[p.id]; len(owners) <= maxProbeOwners && !slices.Contains(owners, owner) {
			word, bit := x.bit(p.id)
			*word |= bit
			x.owners[p.id] = append(owners, owner)
		}
	}
}

func (x *probeIndex) vote(links []*link, voter probeOwner, packets []packet, votes map[candidate]int) {
	own, counted := links[voter.link], map[uint32]bool{}
	for _, p := range packets {
		if word, bit := x.bit(p.id); *word&bit == 0 || counted[p.id] {
			continue
		}
		owners := x.owners[p.id]
		if len(owners) == 0 || len(owners) > maxProbeOwners {
			continue
		}
		counted[p.id] = true
		for _, o := range owners {
			if other := links[o.link]; other.source != own.source && other.match.protocol == own.match.protocol {
				votes[candidate{min(o.link, voter.link), max(o.link, voter.link), o.side ^ voter.side}]++
			}
		}
	}
}

// findCandidates returns the likeliest first.
func findCandidates(links []*link) []candidate {
	var packets []packet
	eachDirection := func(visit func(probeOwner)) {
		for i, l := range links {
			for side := range dissect.Side(2) {
				packets = l.packets[side].appendTo(packets[:0])
				visit(probeOwner{i, side})
			}
		}
	}
	index, votes := &probeIndex{owners: map[uint32][]probeOwner{}}, map[candidate]int{}
	eachDirection(func(o probeOwner) { index.add(packets, o) })
	eachDirection(func(o probeOwner) { index.vote(links, o, packets, votes) })

	all := slices.SortedFunc(maps.Keys(votes), func(c, d candidate) int {
		return cmp.Or(votes[d]-votes[c], c.a-d.a, c.b-d.b, int(c.flip)-int(d.flip))
	})
	// A contest is for one link's partner in one other capture.
	type contest struct {
		link  int
		rival *Recorder
	}
	type standing struct{ mostVotes, entrants int }
	standings := map[contest]standing{}
	hasChance := func(c contest, count int) bool {
		s := standing{max(standings[c].mostVotes, count), standings[c].entrants + 1}
		standings[c] = s
		return s.entrants <= maxRivals && 3*count >= s.mostVotes
	}
	return slices.DeleteFunc(all, func(c candidate) bool {
		forA, forB := hasChance(contest{c.a, links[c.b].source}, votes[c]), hasChance(contest{c.b, links[c.a].source}, votes[c])
		return votes[c] < 2 || !forA && !forB // one shared id is a chance collision
	})
}
