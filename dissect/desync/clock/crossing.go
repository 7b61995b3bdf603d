package clock

import (
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// reach is how many packets from its expected place one is looked for, and
	// twinReach how far apart its equal copies are.
	reach     = 64
	twinReach = 6
	maxOnly   = 1 << 16 // packets of one side that are listed as in one run only
	// packetsPerPiece is enough for a median, and few enough to follow a drift.
	packetsPerPiece = 512
	// leastStep is a change of lag that no network explains.
	leastStep = time.Second
)

// Crossing is every packet of a flow in two runs, 0 for A and 1 for B.
type Crossing struct {
	packets [2]*record.Packets
	flip    dissect.Side
	// Partners holds, for each run's packets, the index of the same packet in the
	// other, or -1.
	Partners [2][]int32
	// Overlap is the stretch of each run's packets during which both ran.
	Overlap  [2]record.Span
	reliable bool
	anchors  int // of the side that has fewer
}

// Cross finds each packet's partner, in a tie of one flow.
func Cross(t *pair.Tie) *Crossing {
	c := &Crossing{packets: [2]*record.Packets{&t.A.Packets, &t.B.Packets}, flip: t.Flow.Flip}
	c.reliable = t.A.Flow.Transport == capture.TCP || t.A.Flow.Over != ""
	c.anchors = min(len(t.Flow.Anchors[0]), len(t.Flow.Anchors[1]))
	for run, packets := range c.packets {
		c.Partners[run] = make([]int32, packets.Len())
		for i := range c.Partners[run] {
			c.Partners[run][i] = -1
		}
		c.Overlap[run] = record.Span{First: int64(packets.Len()), Last: -1}
	}
	for side, anchors := range t.Flow.Anchors {
		if len(anchors) > 0 {
			c.follow(dissect.Side(side), anchors)
		}
	}
	return c
}

// ID returns that of a run's packet, with A's sides.
func (c *Crossing) ID(run, i int) record.ID {
	return c.packets[run].ID(i) ^ record.ID(dissect.Side(run)&c.flip)
}

// lag is how much later B stamped A's packet i than A did, offset included.
func (c *Crossing) lag(i int) time.Duration {
	return c.packets[1].Time(int(c.Partners[0][i])).Sub(c.packets[0].Time(i))
}

// follow pairs one side's packets. Each is looked for as far from the last pair
// in A as it is in B, and failing that, as far from the next anchor.
func (c *Crossing) follow(side dissect.Side, anchors []pair.Anchor) {
	lagOf := func(a pair.Anchor) time.Duration { return c.packets[1].Time(a.B).Sub(c.packets[0].Time(a.A)) }
	last, usual := anchors[0], lagOf(anchors[0])
	for j := max(0, last.B-last.A-reach); j < c.packets[1].Len(); j++ {
		if c.ID(1, j).From() != side {
			continue
		}
		next := anchors[0]
		if next.B == j {
			last, usual, anchors = next, lagOf(next), anchors[min(1, len(anchors)-1):]
		}
		i := c.find(j, last.A+j-last.B, usual)
		if i < 0 && next.A-next.B != last.A-last.B {
			i = c.find(j, next.A+j-next.B, lagOf(next))
		}
		if i < 0 {
			continue
		}
		last = pair.Anchor{A: i, B: j}
		if displaced := c.pair(i, j); displaced >= 0 {
			if other := c.find(displaced, i, usual); other >= 0 && c.Partners[0][other] < 0 {
				c.pair(other, displaced)
			}
		}
	}
}

// pair returns the packet of B that was A's partner until now, or -1.
func (c *Crossing) pair(i, j int) (displaced int) {
	displaced = int(c.Partners[0][i])
	if displaced >= 0 {
		c.Partners[1][displaced] = -1
	}
	c.Partners[0][i], c.Partners[1][j] = int32(j), int32(i)
	for run, at := range [2]int64{int64(i), int64(j)} {
		c.Overlap[run] = record.Span{First: min(c.Overlap[run].First, at), Last: max(c.Overlap[run].Last, at)}
	}
	return displaced
}

// find returns the packet of A that B's packet j is, or -1. Of equal packets it
// takes the one whose lag is nearest to the usual, even from a partner that fits worse.
func (c *Crossing) find(j, around int, usual time.Duration) int {
	a, partners, id := c.packets[0], c.Partners[0], c.ID(1, j)
	misfit := func(i, j int) time.Duration { return (c.packets[1].Time(j).Sub(a.Time(i)) - usual).Abs() }
	isOpen := func(i int) bool {
		return uint(i) < uint(len(partners)) && a.ID(i) == id && (partners[i] < 0 || misfit(i, j) < misfit(i, int(partners[i])))
	}
	best := -1
	for step := 0; step <= reach && best < 0 && -reach <= around && around < len(partners)+reach; step++ {
		if isOpen(around - step) {
			best = around - step
		} else if isOpen(around + step) {
			best = around + step
		}
	}
	for i, end := best-twinReach, best+twinReach; best >= 0 && i <= end; i++ {
		if i != best && isOpen(i) && misfit(i, j) < misfit(best, j) {
			best = i
		}
	}
	return best
}

// hasTwin reports whether an equal packet lies near a run's packet i.
func (c *Crossing) hasTwin(run, i, within int, isPaired bool) bool {
	packets := c.packets[run]
	for n := max(0, i-within); n < min(packets.Len(), i+within+1); n++ {
		if n != i && packets.ID(n) == packets.ID(i) && (!isPaired || c.Partners[run][n] >= 0) {
			return true
		}
	}
	return false
}

// IsOnly reports whether the other run has neither a run's packet i nor its like.
func (c *Crossing) IsOnly(run, i int) bool {
	return c.Partners[run][i] < 0 && !c.hasTwin(run, i, reach/2, true)
}

func (c *Crossing) only() (only [2][2][]capture.Time) {
	for run, w := range c.Overlap {
		for i := int(w.First); i <= int(w.Last); i++ {
			if c.Partners[run][i] >= 0 {
				continue
			}
			if times := &only[run][c.ID(run, i).From()]; len(*times) < maxOnly && c.IsOnly(run, i) {
				*times = append(*times, c.packets[run].Time(i))
			}
		}
	}
	return only
}

// pieces bounds the offset by each stretch's median lags, widened by the grain.
func (c *Crossing) pieces(grain time.Duration) (pieces []Piece) {
	const stride = 8 // in a long run, a median needs only some of the packets
	var lags [2][]time.Duration
	var previous time.Duration
	var counts [2]int
	first := int(c.Overlap[0].First)
	finish := func(next int) {
		medians := sortedMedians(lags)
		if len(medians) == 2 || len(medians) == 1 && len(pieces) == 0 {
			pieces = append(pieces, Piece{first, medians[0] - grain, medians[len(medians)-1] + grain})
		}
		first, lags[0], lags[1], counts = next, lags[0][:0], lags[1][:0], [2]int{}
	}
	for i := first; i <= int(c.Overlap[0].Last); i++ {
		if c.Partners[0][i] < 0 {
			continue
		}
		lag, side := c.lag(i), c.ID(0, i).From()
		isFull := counts[0]+counts[1] >= packetsPerPiece && int(c.Overlap[0].Last)-i > packetsPerPiece/2
		if isFull || (lag-previous).Abs() > leastStep+grain && counts != [2]int{} {
			finish(i)
		}
		if counts[side]%stride == 0 || len(pieces) < stride {
			lags[side] = append(lags[side], lag)
		}
		counts[side]++
		previous = lag
	}
	finish(0)
	return pieces
}

// sortedMedians has one for each side that has lags.
func sortedMedians(lags [2][]time.Duration) (medians []time.Duration) {
	for _, own := range lags {
		if len(own) > 0 {
			medians = append(medians, Quantile(own, 0.5))
		}
	}
	if len(medians) == 2 && medians[0] > medians[1] {
		return []time.Duration{medians[1], medians[0]}
	}
	return medians
}
