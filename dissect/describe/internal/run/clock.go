package run

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// period returns the modulus of ticks of a width, or 0 if they never wrap.
func period(bits int) int64 {
	if bits == 0 || bits > 62 {
		return 0
	}
	return 1 << bits
}

// lead returns how far a is ahead of b, for numbers that wrap at so many bits.
func lead(a, b int64, bits int) int64 { return (a - b) << (64 - bits) >> (64 - bits) }

func abs(n int64) int64 { return max(n, -n) }

// clock counts ticks on through their wraps. How often they had wrapped before
// the capture began is for the comparison to say.
type clock struct {
	first, highest int64
	isRunning      bool
	// shift moves ticks of the widest sort to where narrower ones, which came
	// first, have set the clock.
	shift    int64
	hasShift bool
}

// peek returns the tick of a sample's number, without its offset.
func (c *clock) peek(t *Timing, s *sample) int64 {
	bits := s.role.TickBits
	if !c.isRunning {
		return int64(s.number << (64 - bits) >> (64 - bits))
	}
	if !c.hasShift {
		bits = t.Narrowest
	}
	tick := c.highest + lead(int64(s.number)+c.shift, c.highest, bits)
	if whole := period(bits); whole > 1<<16 && tick < -whole/4 { // a leap of over half the period
		tick += whole
	}
	return tick
}

// leaps reports whether a tick is so far ahead that, counted from there, the
// present ones would seem to have wrapped.
func (c *clock) leaps(t *Timing, tick int64) bool {
	return period(t.Widest) > 0 && tick-c.highest >= period(t.Widest)/2
}

func (c *clock) read(t *Timing, s *sample) int64 {
	tick := c.peek(t, s)
	if s.role.TickBits == t.Widest && !c.hasShift {
		c.shift, c.hasShift = tick-int64(s.number), true
	}
	switch {
	case !c.isRunning:
		c.first, c.highest, c.isRunning = tick+s.offset, tick, true
	case tick > c.highest && !c.leaps(t, tick):
		c.highest = tick
	}
	return tick + s.offset
}

// isNearStart reports whether a tick stands on the wire as one of the first few
// of a match would: a little after 0, or after the first that the clock saw.
func (c *clock) isNearStart(tick, few int64, bits int) bool {
	fromZero := lead(tick-c.shift, 0, bits)
	return fromZero >= 0 && fromZero <= few || abs(lead(tick, c.first, bits)) <= few
}

func (f *flow) clockOf(from dissect.Side, s *sample) *clock {
	switch {
	case !f.OwnClocks:
		return &f.game.clock
	case s.player.kind != expr.None:
		if f.game.clocks[s.player] == nil {
			f.game.clocks[s.player] = new(clock)
		}
		return f.game.clocks[s.player]
	case s.role.Kind == dissect.Echo:
		from = from.Other()
	}
	return &f.sides[from].clock
}

// readTick also numbers the game's ticks in full, once one of the widest sort has come.
func (f *flow) readTick(c *clock, s *sample) int64 {
	hadShift := c.hasShift
	tick := c.read(&f.Timing, s)
	if g := f.game; c == &g.clock && c.hasShift && !hadShift && f.Narrowest < f.Widest {
		g.info.TickPeriod, g.info.TickOffset = period(f.Widest), -c.shift
		g.match.Update(g.info)
	}
	return tick
}
