package clock

import (
	"math"
	"time"

	"github.com/tickshark/tickshark/dissect"
)

const (
	maxVotes = 4096
	// fineGrain is the most that still shows the delay of a cable.
	fineGrain = 10 * time.Microsecond
	// A side wins with leastVotes against none, or with a lead of leastSigmas
	// over what tossing a coin would give.
	leastVotes  = 3
	leastSigmas = 4
)

// poll counts the packets that show A to be nearer to each side.
type poll struct {
	votes     [2]int
	abstained int
}

// winner returns the side that the votes prove.
func (p poll) winner() (side dissect.Side, ok bool) {
	if p.votes[1] > p.votes[0] {
		side = 1
	}
	won, lost := p.votes[side], p.votes[side.Other()]
	isClear := float64(won-lost) >= leastSigmas*math.Sqrt(float64(won+lost)) && won >= 2*lost
	return side, won >= leastVotes && (lost == 0 || isClear)
}

// distance finds out which end each observer stood nearer to. A packet from A's
// end reaches B late, and one from B's end reaches A late, so the direction with
// the larger lag leaves A's end.
func (c *Crossing) distance(grain time.Duration) (Distance, dissect.Side) {
	paired := c.sample()
	noise := c.noise(paired, grain)
	byLag := c.pollLags(paired, noise)
	isFine := noise <= fineGrain && byLag.votes[0]+byLag.votes[1]+byLag.abstained >= leastVotes
	if side, ok := byLag.winner(); ok && (!isFine || byLag.votes[side] > byLag.abstained) {
		return Apart, side
	}
	if side, ok := c.pollOrder().winner(); ok {
		return Apart, side
	}
	if isFine && grain <= fineGrain {
		return Together, 0
	}
	return Unknown, 0
}

// sample returns the packets of A that have partners, from a few stretches of a
// long run. One of several equal packets may have the wrong partner, so those
// count only where there are hardly any others, and the flow does more than repeat itself.
func (c *Crossing) sample() []int {
	const stretches = 16
	var all, sure []int
	var sides [2]int
	first, last := int(c.Overlap[0].First), int(c.Overlap[0].Last)
	for start := first; start <= last; start += max(maxVotes, last-first) / stretches {
		for i := start; i < min(start+maxVotes/stretches, last+1); i++ {
			if c.Partners[0][i] < 0 {
				continue
			}
			all = append(all, i)
			if c.isSure(i) {
				sure = append(sure, i)
				sides[c.ID(0, i).From()]++
			}
		}
	}
	if min(sides[0], sides[1]) < leastSigmas*leastSigmas && c.anchors >= leastVotes {
		return all
	}
	return sure
}

func (c *Crossing) isSure(i int) bool {
	return !c.hasTwin(0, i, twinReach, false) && !c.hasTwin(1, int(c.Partners[0][i]), twinReach, false)
}

// noise is by how much the grain can move a lag. Where lags hold steady, the
// stamps' common divisor comes of regular traffic, not of a coarse clock.
func (c *Crossing) noise(paired []int, grain time.Duration) time.Duration {
	var low, high [2]time.Duration
	var isSeen [2]bool
	for _, i := range paired {
		lag, side := c.lag(i), c.ID(0, i).From()
		if !isSeen[side] {
			low[side], high[side], isSeen[side] = lag, lag, true
		}
		low[side], high[side] = min(low[side], lag), max(high[side], lag)
	}
	if spread := high[0] - low[0] + high[1] - low[1]; spread < grain/4 {
		return max(spread, 2*time.Microsecond)
	}
	return grain
}

// pollLags sets each packet's lag against the other side's lag at that moment,
// as the packets before and after it give it, so that drift does no harm.
func (c *Crossing) pollLags(paired []int, noise time.Duration) (p poll) {
	before, after := [2]int{-1, -1}, [2]int{}
	for n, i := range paired {
		side := c.ID(0, i).From()
		other := side.Other()
		before[side] = i
		for after[other] < len(paired) && (after[other] <= n || c.ID(0, paired[after[other]]).From() != other) {
			after[other]++
		}
		if before[other] < 0 || after[other] == len(paired) {
			continue
		}
		switch gap := c.lag(i) - c.lagBetween(before[other], paired[after[other]], i); {
		case gap >= noise:
			p.votes[side]++
		case -gap >= noise:
			p.votes[other]++
		default:
			p.abstained++
		}
	}
	return p
}

// lagBetween interpolates two packets' lags to the time of a third.
func (c *Crossing) lagBetween(first, last, at int) time.Duration {
	a := c.packets[0]
	part := float64(a.Time(at).Sub(a.Time(first))) / float64(max(a.Time(last).Sub(a.Time(first)), 1))
	return c.lag(first) + time.Duration(min(max(part, 0), 1)*float64(c.lag(last)-c.lag(first)))
}

// pollOrder needs no clock. Of two packets that crossed on the way, each
// observer saw the one from its own end first.
func (c *Crossing) pollOrder() (p poll) {
	for i := int(c.Overlap[0].First); i < int(c.Overlap[0].Last) && p.votes[0]+p.votes[1] < maxVotes; i++ {
		first, second, side := c.Partners[0][i], c.Partners[0][i+1], c.ID(0, i).From()
		if second < 0 || first < second || c.ID(0, i+1).From() == side {
			continue
		}
		if c.isSure(i) && c.isSure(i+1) {
			p.votes[side]++
		}
	}
	return p
}
