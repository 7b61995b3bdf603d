package run

import (
	"cmp"
	"container/list"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// A description says nothing of which flows are one match. The comparison
// decides that from their inputs. A game is only the guess that it starts from,
// and that live alerts need. In doubt it keeps flows apart.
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
	tick := g.clock.peek(&f.Timing, s)
	// Near half a period apart, a tick could lie on either side.
	isNear := abs(tick-g.clock.highest) <= min(nearTicks, cmp.Or(period(f.Narrowest)/4, nearTicks))
	return f.OwnClocks || isNear && !g.clock.isNearStart(tick+s.offset, 1, s.role.TickBits)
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

// leave ends the flow's part in its game.
func (f *flow) leave() {
	for side := range dissect.Side(2) {
		f.settleComplaint(side)
	}
	g := f.game
	if g == nil {
		return
	}
	f.game = nil
	g.flows--
	if g.flows == 0 {
		g.match.Close()
		f.games.Remove(g.listed)
	}
}
