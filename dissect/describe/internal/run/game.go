package run

import (
	"cmp"
	"container/list"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// A description says nothing of where a match begins and ends. The comparison
// decides that, but cannot see a narrow tick start over once it has been counted
// on through its wraps. So the rules here say which samples share one count. In
// doubt they keep flows apart, and the comparison may join them again.
const (
	// pause is longer than any delay of a packet.
	pause = 2 * time.Second
	// nearTicks is how far apart the players of one match can be.
	nearTicks = 128
	// recentGames is how many of the newest games a flow may join.
	recentGames = 64
)

const caveat = "This many contradictions can also come of a mistake in the description, so first check its tick, order and player."

// game is a match in one capture. Flows that have an end in common share it.
type game struct {
	serial int
	id     identity
	ends   [2]netip.AddrPort // that all its flows have; the others are zero
	flows  int
	listed *list.Element // in dissector.games
	match  dissect.Match
	info   dissect.MatchInfo

	clock   clock
	clocks  map[identity]*clock // by player, if each has its own
	origins map[string]route    // on which each player's inputs first came
	reached map[delivery]bool
	// began and last are the times of its first and latest ticks.
	began, last capture.Time
}

type route struct{ from, to netip.AddrPort }

// delivery says that a host has got a player's values.
type delivery struct {
	player string
	to     netip.AddrPort
}

// isRelayed guesses whether a player's values are being passed on. A host that
// has not got them, and comes to the same place with nothing else, is rather
// the same player of another match.
func (g *game) isRelayed(player string, way route, hasOwn bool) bool {
	if g.origins == nil {
		g.origins, g.reached = map[string]route{}, map[delivery]bool{}
	}
	g.reached[delivery{player, way.to}] = true
	origin, isKnown := g.origins[player]
	if !isKnown {
		g.origins[player] = way
		return false
	}
	return origin.from != way.from && (hasOwn || origin.to != way.to || g.reached[delivery{player, way.from}])
}

// clock extends tick numbers that wrap.
type clock struct {
	highest   int64
	isRunning bool
	// shift moves ticks of the widest sort to where narrower ones, which came
	// first, have set the clock.
	shift    int64
	hasShift bool
}

func (c *clock) peek(t *Timing, s *sample) int64 {
	unused := 64 - s.role.TickBits
	if !c.isRunning {
		return int64(s.number << unused >> unused)
	}
	if !c.hasShift {
		unused = 64 - t.Narrowest
	}
	tick := c.highest + (int64(s.number)+c.shift-c.highest)<<unused>>unused
	if whole := period(64 - unused); whole > 1<<16 && tick < -whole/4 { // a leap of over half the period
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
	if !c.isRunning || tick > c.highest && !c.leaps(t, tick) {
		c.highest, c.isRunning = tick, true
	}
	return tick + s.offset
}

// join finds the game of the flow's first sample, or starts one.
func (f *flow) join(s *sample, now capture.Time) {
	listed := f.games.Front()
	for range min(f.games.Len(), recentGames) {
		g := listed.Value.(*game)
		if g.serial <= f.lastSerial {
			break
		}
		if f.belongsIn(g, s, now) {
			f.game = g
			break
		}
		listed = listed.Next()
	}
	if f.game == nil {
		f.game = f.newGame(s)
	}
	g := f.game
	for i, end := range g.ends {
		if !f.hasEnd(end) {
			g.ends[i] = netip.AddrPort{}
		}
	}
	g.flows, f.lastSerial = g.flows+1, g.serial
}

func (f *flow) hasEnd(end netip.AddrPort) bool { return end == f.info.Ends[0] || end == f.info.Ends[1] }

func (f *flow) belongsIn(g *game, s *sample, now capture.Time) bool {
	switch {
	case g.id != s.match:
		return false
	case f.MatchID != nil:
		return slices.ContainsFunc(g.ends[:], func(end netip.AddrPort) bool {
			return end.Addr() == f.info.Ends[0].Addr() || end.Addr() == f.info.Ends[1].Addr()
		})
	case !f.NamesPlayers || !f.hasEnd(g.ends[0]) && !f.hasEnd(g.ends[1]):
		return false
	case g.began == 0 || now.Sub(g.began) < pause:
		return true
	case s.role == nil || s.role.Tick == nil || now.Sub(g.last) > pause:
		return false
	}
	distance := g.clock.peek(&f.Timing, s) - g.clock.highest
	// Near half a period apart, a tick could lie on either side.
	return f.OwnClocks || max(distance, -distance) <= min(nearTicks, cmp.Or(period(f.Narrowest)/4, nearTicks))
}

func (f *flow) newGame(s *sample) *game {
	info := dissect.MatchInfo{Identity: f.machine.name(s.match), OwnClocks: f.OwnClocks, Prelude: !f.HasTicks, TickPeriod: period(f.Narrowest)}
	info.Guessed, info.Caveat = f.MatchID == nil && f.HasTicks, caveat
	f.serial++
	g := &game{match: f.out.Match(info), info: info, serial: f.serial, id: s.match, ends: f.info.Ends}
	if f.OwnClocks {
		g.clocks = map[identity]*clock{}
	}
	g.listed = f.games.PushFront(g)
	return g
}

// period returns the modulus of ticks of a width, or 0 if they never wrap.
func period(bits int) int64 {
	if bits == 0 || bits > 62 {
		return 0
	}
	return 1 << bits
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

// leave ends the flow's part in its game.
func (f *flow) leave() {
	for side := range dissect.Side(2) {
		f.settleComplaint(side)
	}
	g := f.game
	if f.game = nil; g == nil {
		return
	}
	if g.flows--; g.flows == 0 {
		g.match.Close()
		f.games.Remove(g.listed)
	}
}

// restart moves the flow on to another match. What the other side still sends
// of the old one is passed over until it follows.
func (f *flow) restart(p *dissect.Packet) {
	old := f.game.id
	f.leave()
	f.link = f.out.Link(f.info)
	f.previous = previous{id: old, until: p.Time.Add(pause)}
	if f.MatchID == nil {
		f.previous.side, f.previous.lanes = p.From.Other(), f.sides[p.From.Other()].lanes
	}
	for i := range f.sides {
		f.sides[i] = side{}
	}
}

// previous is what is needed to tell the stragglers of the last match.
type previous struct {
	id    identity
	until capture.Time
	side  dissect.Side
	lanes []*lane // of that side
}

func (f *flow) isStraggler(p *dissect.Packet, s *sample) bool {
	old := &f.previous
	switch {
	case p.Time >= old.until:
		return false
	case f.MatchID != nil:
		return s.match == old.id
	case p.From != old.side:
		return false
	case s.role == nil || s.role.Tick == nil: // it has followed, but for packets that were overtaken
		old.until = min(old.until, p.Time.Add(pause/16))
		return false
	}
	return slices.ContainsFunc(old.lanes, func(l *lane) bool {
		unused := 64 - min(s.role.TickBits, f.Narrowest)
		distance := (int64(s.number) - l.highest) << unused >> unused
		return l.hasTick && p.Time.Sub(l.last) < pause && l.kind == s.role.Kind && max(distance, -distance) <= nearTicks/2 && l.highest-l.lowest > nearTicks
	})
}

// beginsAnother reports whether a sample belongs to a later match than its
// lane: it is a setup that has changed or follows a pause, or its tick starts
// over after a pause or a setup.
func (f *flow) beginsAnother(p *dissect.Packet, s *sample, l *lane) bool {
	sender := &f.sides[p.From]
	switch {
	case s.role.Kind == dissect.Setup:
		return f.isAnotherSetup(p, s, l)
	case !l.hasTick || s.role.Tick == nil || s.role.Kind != dissect.Input && sender.hasInputs:
		return false
	}
	silence := p.Time.Sub(l.last)
	if silence <= pause && sender.lastSetup <= l.last {
		return false
	}
	// After a hole in the capture, nobody knows how often narrow ticks have wrapped.
	if rate := float64(l.highest-l.lowest) / float64(l.last.Sub(l.first)+time.Second); silence > pause && rate*float64(silence) > math.Ldexp(0.4, s.role.TickBits) {
		return true
	}
	tick := l.clock.peek(&f.Timing, s) + s.offset
	for i := range f.machine.samples { // a packet may repeat old ticks before its new ones
		if other := &f.machine.samples[i]; other.role == s.role && other.player == l.player {
			tick = max(tick, l.clock.peek(&f.Timing, other)+other.offset)
		}
	}
	return tick < l.highest-nearTicks || tick <= l.lowest && tick < l.highest-nearTicks/4 && sender.lastSetup > l.last
}

func (f *flow) isAnotherSetup(p *dissect.Packet, s *sample, l *lane) bool {
	lastTick := f.sides[p.From].lastTick
	if lastTick == 0 && f.HasTicks {
		return false
	}
	isChanged := l.value != nil && string(l.value) != string(s.value)
	return isChanged && p.Time.Sub(l.first) > pause/4 || f.HasTicks && p.Time.Sub(lastTick) > pause
}
