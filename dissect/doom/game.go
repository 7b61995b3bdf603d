package doom

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// maxConnections is twice what a server accepts. Any more form another match.
	maxConnections = 32
	// dropAfter is the silence after which the game drops a connection.
	dropAfter = 30 * time.Second
	// lateAfter is the longest that a packet is taken to be on its way.
	lateAfter = 3 * time.Second
)

// game is one match at one server.
type game struct {
	out         dissect.Output
	match       dissect.Match
	clock       clock
	connections []*connection
	began       capture.Time
	identity    string
	names       [maxPlayers]string

	lastNews capture.Time // when the highest tic last rose
	stalled  bool
}

// join puts the connection into the server's current match, or into a new one.
// s is the seat that the server has just given it, if any.
func (c *connection) join(now capture.Time, s seat) {
	g := c.server.game
	if g == nil || !g.admits(c, now, s) {
		g = &game{out: c.out, began: now, lastNews: now}
		g.clock.lastHeard = now
		if c.sawLobby {
			g.clock.fromStart, g.clock.lastHeard = true, c.lastInLobby
		}
		g.match = g.out.Match(g.info())
		c.server.game = g
	}
	g.clock.hear(now, c.lastPacket, false)
	c.game = g
	g.connections = append(g.connections, c)
}

// admits reports whether a connection that begins to play belongs to the match.
func (g *game) admits(c *connection, now capture.Time, s seat) bool {
	isPlaying := func(other *connection) bool { return !other.hasLeft }
	quiet := now.Sub(g.clock.lastHeard)
	switch {
	case len(g.connections) >= maxConnections || len(g.connections) == 0:
		return false
	case c.client != nil && c.client.time > g.began: // a server at play accepts nobody
		return false
	case s >= 0 && g.seated()&(1<<s) != 0:
		return false
	case c.sawLobby: // no match gets far before every client has started
		return g.clock.highest < 2*spread && quiet < dropAfter && slices.ContainsFunc(g.connections, isPlaying)
	}
	return quiet < lateAfter && slices.ContainsFunc(g.connections, isPlaying)
}

// seated returns a bit for each player whose connection is known.
func (g *game) seated() (mask uint8) {
	for _, c := range g.connections {
		if c.seat >= 0 {
			mask |= 1 << c.seat
		}
	}
	return mask
}

// guessSeat finds the number of a client whose start the capture missed. The
// server sends it every player but itself. Where the other connections do not
// show which one is missing, it is the lowest, unless a player left earlier.
func (g *game) guessSeat(c *connection) seat {
	if c.everSent == 0 {
		return unknownSeat
	}
	var present uint8
	for _, other := range g.connections {
		if c.takesOverFrom(other) {
			return other.seat
		}
		if !other.hasLeft {
			present |= other.lastSent
		}
	}
	free := ^(c.everSent | g.seated())
	if free&present != 0 {
		free &= present
		if bits.OnesCount8(free) > 1 {
			return unknownSeat
		}
	}
	if free == 0 {
		return unknownSeat
	}
	return seat(bits.TrailingZeros8(free))
}

// takesOverFrom reports whether the connection is another's client at a new
// port: it is sent the same players, and the other has fallen silent.
func (c *connection) takesOverFrom(other *connection) bool {
	return other != c && other.seat >= 0 && !other.hasLeft && other.lastSent == c.everSent && other.sent[up]+seatAfter/2 <= c.sent[up]
}

func (g *game) info() dissect.MatchInfo {
	info := dissect.MatchInfo{Identity: g.identity, TickScale: g.clock.ticdup, TickOffset: g.clock.offset}
	if !g.clock.fromStart && !g.clock.hasOffset {
		info.TickPeriod = ticPeriod
	}
	return info
}

func (g *game) name(s seat, name string) {
	if s >= 0 && name != "" {
		g.names[s] = name
		g.match.Name(s.id(), name)
	}
}

// label names a player for an alert.
func (g *game) label(s seat) string {
	if s >= 0 && g.names[s] != "" {
		return fmt.Sprintf("%s (%s)", g.names[s], s)
	}
	return s.String()
}

// recount goes on as if the capture began here, in a new match.
func (g *game) recount(p *dissect.Packet) {
	if g.clock.running {
		g.out.Alert(p.Place, holeAlert, fmt.Sprintf(
			"the wire holds only a tic's low byte, and the capture does not show how often that wrapped after tic %d; what follows is counted afresh",
			g.clock.gameTic(g.clock.highest)))
		for _, c := range g.connections {
			c.endTracks()
			c.link = g.out.Link(c.flow)
		}
		g.match.Close()
		g.match = g.out.Match(dissect.MatchInfo{})
		for s, name := range g.names {
			g.name(seat(s), name)
		}
	}
	g.clock = clock{ticdup: g.clock.ticdup, lastHeard: p.Time}
	g.match.Update(g.info())
}

// leave takes a connection out of the match, which ends with its last one.
func (g *game) leave(c *connection) {
	c.endTracks()
	g.connections = slices.DeleteFunc(g.connections, func(other *connection) bool { return other == c })
	if len(g.connections) == 0 {
		g.match.Close()
	}
}

// watchStall is called for each packet of a connection that is still open.
func (g *game) watchStall(p *dissect.Packet, stallAfter time.Duration) {
	if g.clock.isBlind() {
		return
	}
	waited := p.Time.Sub(g.lastNews)
	if g.stalled || waited < stallAfter || !g.clock.running {
		return
	}
	g.stalled = true
	g.out.Alert(p.Place, stallAlert, fmt.Sprintf("no tic after %d for %s while packets flow%s",
		g.clock.gameTic(g.clock.highest), waited.Round(100*time.Millisecond), g.whoLags()))
}

// whoLags names the player whose inputs are furthest behind in this capture.
func (g *game) whoLags() string {
	var reached [maxPlayers]int64 // the first tic not seen; 0 for no player
	for _, c := range g.connections {
		if c.own != nil && c.seat >= 0 && !c.hasLeft {
			reached[c.seat] = max(reached[c.seat], c.own.next)
		}
	}
	for _, c := range g.connections {
		for s, t := range c.relayed {
			if t != nil && t.leftAt == never && !c.hasLeft {
				reached[s] = max(reached[s], t.next)
			}
		}
	}
	slowest, ties := unknownSeat, 0
	for s, next := range reached {
		switch {
		case next == 0:
		case slowest < 0 || next < reached[slowest]:
			slowest, ties = seat(s), 0
		case next == reached[slowest]:
			ties++
		}
	}
	switch {
	case slowest < 0 || reached[slowest] > g.clock.highest:
		return ""
	case ties > 0:
		return fmt.Sprintf("; several players' inputs for tic %d have not come", g.clock.gameTic(reached[slowest]))
	}
	return fmt.Sprintf("; the input of %s for tic %d has not come", g.label(slowest), g.clock.gameTic(reached[slowest]))
}
