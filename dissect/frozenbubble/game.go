package frozenbubble

import (
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	maxPlayers = 32 // of one game; 1.2 admits 5, and 1.3 admits 20
	// joinWithin is how long a game may have been silent when another of its
	// connections turns up. A server drops a player after half of that.
	joinWithin = 10 * time.Second
	// rememberedFaults is how many alerts a game keeps, so as not to repeat one
	// for each connection that the message crosses.
	rememberedFaults = 16
)

// idSet is a set of players' ids.
type idSet [4]uint64

func (s *idSet) add(id byte) { s[id>>6] |= 1 << (id & 63) }

func (s *idSet) has(id byte) bool { return s[id>>6]>>(id&63)&1 == 1 }

// sharesServerWideID reports whether both sets hold an id that is unique on
// its server. Version 1.3 gives the same letters to the players of every room.
func (s *idSet) sharesServerWideID(other *idSet) bool {
	return s[0]&other[0]|s[2]&other[2]|s[3]&other[3] != 0
}

// roster is the players that a game began with. It never changes. A nil roster
// stands for one that the capture lacks.
type roster struct {
	wire  string
	ids   []byte
	nicks []string
}

func parseRoster(list span) *roster {
	r := &roster{wire: list.String()}
	for id, nick := range rosterEntries(list) {
		r.ids, r.nicks = append(r.ids, id.data[0]), append(r.nicks, nick.String())
	}
	return r
}

func (r *roster) nick(id byte) (string, bool) {
	if r != nil {
		if i := slices.Index(r.ids, id); i >= 0 {
			return r.nicks[i], true
		}
	}
	return "", false
}

func (r *roster) appendName(line []byte, id byte) []byte {
	if nick, ok := r.nick(id); ok {
		return append(line, nick...)
	}
	return appendNumber(append(line, "player "...), int(id))
}

func (r *roster) name(id byte) string { return string(r.appendName(nil, id)) }

// playerKey spells a player alike in captures with and without the roster.
func playerKey(id byte) string { return strconv.Itoa(int(id)) }

// game is the connections of one capture that play together. A client's capture
// has one of them, and the server's has all.
type game struct {
	match   dissect.Match
	roster  *roster
	members []*connection
	active  capture.Time
	faults  []raisedFault
}

type raisedFault struct {
	code string
	id   byte
	tick int64
}

func matchInfo(r *roster) dissect.MatchInfo {
	info := dissect.MatchInfo{OwnClocks: true, ByName: true}
	if r != nil {
		info.Identity = r.wire
	}
	return info
}

// join finds the connection's game, or starts one.
func (d *dissector) join(c *connection, now capture.Time) *game {
	server := c.serverAddress()
	i := slices.IndexFunc(d.games[server], func(g *game) bool { return g.admits(c, now) })
	if i < 0 {
		i = len(d.games[server])
		d.games[server] = append(d.games[server], &game{match: d.out.Match(matchInfo(nil))})
	}
	g := d.games[server][i]
	g.members, g.active = append(g.members, c), now
	return g
}

func (g *game) admits(c *connection, now capture.Time) bool {
	isSamePlayer := func(member *connection) bool { return c.self != 0 && member.self == c.self }
	if now.Sub(g.active) > joinWithin || len(g.members) >= maxPlayers || slices.ContainsFunc(g.members, isSamePlayer) {
		return false
	}
	if g.roster != nil && c.roster != nil {
		return g.roster.wire == c.roster.wire
	}
	return slices.ContainsFunc(g.members, func(member *connection) bool { return member.ids.sharesServerWideID(&c.ids) })
}

func (g *game) name(r *roster) {
	g.roster = r
	g.match.Update(matchInfo(r))
	for i, id := range r.ids {
		g.match.Name(playerKey(id), r.nicks[i])
	}
}

func (d *dissector) leave(g *game, c *connection, server netip.AddrPort) {
	g.members = slices.DeleteFunc(g.members, func(member *connection) bool { return member == c })
	if len(g.members) > 0 {
		return
	}
	g.match.Close()
	d.games[server] = slices.DeleteFunc(d.games[server], func(other *game) bool { return other == g })
	if len(d.games[server]) == 0 {
		delete(d.games, server)
	}
}

// isNew reports whether a fault has yet to be raised, and notes it.
func (g *game) isNew(f raisedFault) bool {
	if slices.Contains(g.faults, f) {
		return false
	}
	if len(g.faults) == rememberedFaults {
		g.faults = slices.Delete(g.faults, 0, 1)
	}
	g.faults = append(g.faults, f)
	return true
}
