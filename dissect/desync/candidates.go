package desync

import (
	"cmp"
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

func (x *probeIndex) add(log *packetLog, owner probeOwner) {
	n, next, stride := 0, 0, max(1, log.count/spreadProbes)
	log.each(func(p packet) {
		if n == next || n < edgeProbes || n >= log.count-edgeProbes {
			if owners := x.owners[p.id]; len(owners) <= maxProbeOwners && !slices.Contains(owners, owner) {
				word, bit := x.bit(p.id)
				*word |= bit
				x.owners[p.id] = append(owners, owner)
			}
		}
		if n++; n > next {
			next += stride
		}
	})
}

// findCandidates returns the likeliest first.
func findCandidates(links []*link) []candidate {
	index := &probeIndex{owners: map[uint32][]probeOwner{}}
	for i, l := range links {
		for side := range dissect.Side(2) {
			index.add(&l.packets[side], probeOwner{i, side})
		}
	}
	votes := map[candidate]int{}
	for i, l := range links {
		for side := range dissect.Side(2) {
			index.vote(links, probeOwner{i, side}, &l.packets[side], votes)
		}
	}
	all := make([]candidate, 0, len(votes))
	for c, count := range votes {
		// One shared id among many packets is a chance collision.
		if count > 1 {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(c, d candidate) int {
		return cmp.Or(votes[d]-votes[c], c.a-d.a, c.b-d.b, int(c.flip)-int(d.flip))
	})
	type contest struct {
		link  int
		rival *Recorder
	}
	tried := map[contest]int{}
	return slices.DeleteFunc(all, func(c candidate) bool {
		forA, forB := contest{c.a, links[c.b].source}, contest{c.b, links[c.a].source}
		tried[forA]++
		tried[forB]++
		return tried[forA] > maxRivals && tried[forB] > maxRivals
	})
}

func (x *probeIndex) vote(links []*link, voter probeOwner, log *packetLog, votes map[candidate]int) {
	own, counted := links[voter.link], map[uint32]bool{}
	log.each(func(p packet) {
		if word, bit := x.bit(p.id); *word&bit == 0 || counted[p.id] {
			return
		}
		owners := x.owners[p.id]
		if len(owners) == 0 || len(owners) > maxProbeOwners {
			return
		}
		counted[p.id] = true
		for _, o := range owners {
			if other := links[o.link]; other.source != own.source && other.match.protocol == own.match.protocol {
				votes[candidate{min(o.link, voter.link), max(o.link, voter.link), o.side ^ voter.side}]++
			}
		}
	})
}
