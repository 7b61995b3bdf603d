package doom

import (
	"time"

	"github.com/tickshark/tickshark/capture"
)

const (
	ticPeriod = 256 // the wire holds a tic's low byte
	// spread is how far apart the tics on their way at one time can be: the
	// server stops 40 beyond the slowest client, and a client 8 beyond itself.
	spread = 64
	// longestQuiet is the longest that a live connection sends nothing.
	longestQuiet = 1500 * time.Millisecond
	// pace is how closely tics must fit a guess about a hole in the capture.
	pace = 12
	// maxStrays is the run of misfits after which the count is taken to be wrong.
	maxStrays = 16
)

// clock gives the tics of one match their full numbers. The low byte wraps in
// 7.3 s, so it uses capture time to notice when it may have missed a wrap.
type clock struct {
	highest int64
	running bool // it has seen a tic
	// fromStart means that tic 0 is the match's first. Otherwise offset is what
	// the numbers lack, once hasOffset is set.
	fromStart bool
	hasOffset bool
	offset    int64
	ticdup    int64 // 0 if unknown

	lastHeard capture.Time
	blind     time.Duration // for how long the game may have run since the last tic
	strays    int
}

// placement is how well a tic's number could be told.
type placement uint8

const (
	placed placement = iota
	stray            // it does not fit the others: damaged, or long delayed
	lost             // the count cannot be followed any further
)

// hear takes the time of any packet of the match. Other packets are no sign that
// the game stands still, since a snap length may have cut just those with tics;
// but a keepalive is sent only after a second with nothing to say.
//
// The first packets of a flow are decoded late, once it is recognised. Time
// goes back only if it does so within a flow, whose last packet was at previous.
func (c *clock) hear(now, previous capture.Time, isKeepalive bool) {
	if now < c.lastHeard && now >= previous {
		return
	}
	passed := min(now.Sub(c.lastHeard), time.Hour)
	if isKeepalive {
		passed -= time.Second
	}
	c.blind, c.lastHeard = min(c.blind+max(passed, 0), time.Hour), now
}

// isBlind reports whether the game may have moved on unseen.
func (c *clock) isBlind() bool { return c.blind > longestQuiet }

func (c *clock) ticsIn(d time.Duration) int64 {
	return int64(d*ticsPerSecond/time.Second) / max(1, c.ticdup)
}

// nearest returns the tic with this low byte that is closest to the highest.
func (c *clock) nearest(low uint8) int64 { return c.highest + int64(int8(low-uint8(c.highest))) }

// place numbers the newest tic of a packet.
func (c *clock) place(low uint8, now capture.Time) (int64, placement) {
	if !c.running {
		if c.fromStart && int64(low)+ticPeriod <= spread+c.ticsIn(c.blind) {
			return int64(low), lost
		}
		c.running, c.highest, c.blind = true, int64(low), 0
		return c.highest, placed
	}
	step := int64(low-uint8(c.highest)+spread) - spread
	switch reach := spread + c.ticsIn(c.blind); {
	case step > reach || c.lastHeard.Sub(now) > longestQuiet:
		c.strays++
		if c.strays >= maxStrays {
			return c.nearest(low), lost
		}
		return c.nearest(low), stray
	case step+ticPeriod <= reach:
		var ok bool
		step, ok = c.acrossHole(step)
		if !ok {
			return c.nearest(low), lost
		}
	}
	tic := c.highest + step
	c.highest, c.blind, c.strays = max(c.highest, tic), 0, 0
	return tic, placed
}

// acrossHole tells how many wraps a long silence hid, if the game ran on at full
// speed. A step that would also fit a game that stood still tells nothing.
func (c *clock) acrossHole(step int64) (int64, bool) {
	expected := c.ticsIn(c.blind)
	miss := int64(int8(step - expected))
	ranOn, stood := max(miss, -miss) <= pace, max(step, -step) <= pace
	return expected + miss, c.ticdup != 0 && ranOn && !stood
}

// learn takes the full number of a tic that is being asked for, and reports
// whether that has given the offset.
func (c *clock) learn(full uint32) bool {
	isNear := func(tic int64) bool { return max(tic-c.highest, c.highest-tic) <= spread }
	if c.fromStart || c.hasOffset {
		if isNear(int64(full) - c.offset) { // so the game has stood still
			c.blind = min(c.blind, longestQuiet)
		}
		return false
	}
	tic := c.nearest(uint8(full))
	if !c.running || c.isBlind() || !isNear(tic) || int64(full) < tic {
		return false
	}
	c.offset, c.hasOffset = int64(full)-tic, true
	return true
}

// gameTic converts a wire tic to what verdicts and the game itself call it.
func (c *clock) gameTic(tic int64) int64 { return (tic + c.offset) * max(1, c.ticdup) }
