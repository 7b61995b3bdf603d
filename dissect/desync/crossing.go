package desync

import (
	"time"

	"github.com/tickshark/tickshark/capture"
)

// maxLags bounds the packets that a median is taken over.
const maxLags = 1024

// crossing is one direction of a flow in two captures, a and b.
type crossing struct {
	packets [2][]packet
	// next chains the packets of a that have one id, and heads[i] is the first
	// of them for b's packet i. Both hold -1 for none.
	next, heads []int32
	lags        []lag // of packets that are surely the same, by a's time
	shared      int   // ids in both
	// If isAnchored, packets are the same only when about offset apart.
	isAnchored bool
	offset     time.Duration
}

// lag is how much later b stamped a packet than a, clock offset included.
type lag struct {
	at capture.Time // by a's clock
	by time.Duration
}

// idTable is an open-addressed map from the ids of packets to their first
// index. Ids are hashes already, and this is most of the cost of a diff.
type idTable struct {
	packets []packet
	slots   []int32 // an index + 1
}

func (t *idTable) slot(id uint32) *int32 {
	for i := int(id); ; i++ {
		if slot := &t.slots[i&(len(t.slots)-1)]; *slot == 0 || t.packets[*slot-1].id == id {
			return slot
		}
	}
}

func newCrossing(a, b []packet) *crossing {
	c := &crossing{packets: [2][]packet{a, b}, next: make([]int32, len(a)), heads: make([]int32, len(b))}
	size := 4
	for size < 2*len(a) {
		size *= 2
	}
	table := idTable{a, make([]int32, size)}
	for i := len(a) - 1; i >= 0; i-- {
		slot := table.slot(a[i].id)
		c.next[i], *slot = *slot-1, int32(i+1)
	}
	const repeated = 1 << 31
	firstInB := make([]uint32, len(a)) // an index + 1
	for i, p := range b {
		head := *table.slot(p.id) - 1
		switch c.heads[i] = head; {
		case head < 0:
		case firstInB[head] == 0:
			firstInB[head] = uint32(i + 1)
			c.shared++
		default:
			firstInB[head] |= repeated
		}
	}
	// Packets that occur once in each capture are surely the same. If they are
	// rare, the first occurrences of the others must do.
	var unique, firsts []lag
	stride := 1 + c.shared/(4*maxLags)
	for i := 0; i < len(a); i += stride {
		for i < len(a)-1 && firstInB[i] == 0 {
			i++
		}
		if at := firstInB[i]; at != 0 {
			l := lag{a[i].time, b[at&^repeated-1].time.Sub(a[i].time)}
			if firsts = append(firsts, l); at&repeated == 0 && c.next[i] < 0 {
				unique = append(unique, l)
			}
		}
	}
	if len(unique) < max(3, len(firsts)/8) {
		unique = firsts
	}
	c.lags = thinned(unique, maxLags)
	return c
}

func durationsOf(lags []lag) []time.Duration {
	durations := make([]time.Duration, len(lags))
	for i, l := range lags {
		durations[i] = l.by
	}
	return durations
}

// span is a stretch of capture time.
type span struct{ from, to capture.Time }

func (s span) holds(t capture.Time) bool { return s.from <= t && t <= s.to }

func (s span) moved(by time.Duration) span { return span{s.from.Add(by), s.to.Add(by)} }

func (s span) within(other span) span { return span{max(s.from, other.from), min(s.to, other.to)} }

// share returns the part of the sparser capture's packets that the other holds
// too, over the time that both ran, and how many that one has there.
func (c *crossing) share(both span, offset time.Duration) (share float64, of int) {
	var inA, inB, found int
	for _, p := range c.packets[0] {
		if both.holds(p.time) {
			inA++
		}
	}
	both = both.moved(offset)
	for i, p := range c.packets[1] {
		if both.holds(p.time) {
			if inB++; c.heads[i] >= 0 {
				found++
			}
		}
	}
	of = min(inA, inB)
	return min(1, float64(found)/float64(max(of, 1))), of
}

// partners returns, for each packet of b, the index of the same packet in a or
// -1. Among equal packets it takes the earliest free one that fits in time.
func (c *crossing) partners(drift func(capture.Time) time.Duration) []int32 {
	a, b := c.packets[0], c.packets[1]
	partners := make([]int32, len(b))
	residues := []time.Duration{0}
	for _, l := range c.lags {
		residues = append(residues, l.by-drift(l.at))
	}
	if len(residues) > 1 {
		residues = residues[1:]
	}
	usual := median(residues)
	tolerance := 2*time.Millisecond + 2*(quantile(residues, 0.95)-quantile(residues, 0.05))
	latest := make([]int32, len(a)) // by head: the last one taken, + 1
	for i, p := range b {
		head := c.heads[i]
		if partners[i] = head; head < 0 {
			continue
		}
		due := p.time.Add(-usual - drift(p.time.Add(-drift(a[head].time))))
		at := head
		if last := latest[head] - 1; last >= 0 {
			if at = c.next[last]; at < 0 || a[at].time > due.Add(tolerance) {
				partners[i] = last
				continue
			}
		}
		for a[at].time < due.Add(-tolerance) && c.next[at] >= 0 && a[c.next[at]].time <= due.Add(tolerance) {
			at = c.next[at]
		}
		partners[i], latest[head] = at, at+1
	}
	return partners
}

// reversed returns the crossing with a and b exchanged.
func (c *crossing) reversed() *crossing {
	back := newCrossing(c.packets[1], c.packets[0])
	if c.isAnchored {
		back.anchor(-c.offset)
	}
	return back
}
