package retroarch

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// tickSlack is how far apart the connections of one host may stand. RetroArch
	// stops for a player that is 60 ticks behind.
	tickSlack = 120
	// shortestTick allows for cores that run at up to 120 ticks a second.
	shortestTick = time.Second / 120
)

// session is one match: the connections that a host has at one time.
type session struct {
	match       dissect.Match
	connections []*connection
	tick        int64 // where the host has come to
	time        capture.Time
}

// setting is something that an end declares before play, and that should be
// the same at the other.
type setting struct {
	name, value string
	at          dissect.Place
}

var settingNotation = dissect.Notation{Text: func(value []byte) string { return string(value) }}

func (c *connection) hostAddress() netip.AddrPort { return c.flow.Ends[c.host] }

// player is the client as a [dissect.StreamInfo] names it.
func (c *connection) player() string {
	if c.client == hostClient {
		return ""
	}
	return strconv.Itoa(c.client)
}

// advance notes the tick that the host has come to.
func (c *connection) advance(p *dissect.Packet, tick int64) {
	c.hostTick = tick
	c.join(p, tick)
	if tick > c.session.tick {
		c.session.tick, c.session.time = tick, p.Time
	}
}

// join puts the connection into the match that its host plays at this tick.
func (c *connection) join(p *dissect.Packet, tick int64) {
	if c.session != nil {
		return
	}
	sessions := c.sessions[c.hostAddress()]
	if i := slices.IndexFunc(sessions, func(s *session) bool { return s.admits(c, tick, p.Time) }); i >= 0 {
		c.session = sessions[i]
	} else {
		c.session = &session{match: c.out.Match(dissect.MatchInfo{}), tick: tick, time: p.Time}
		c.sessions[c.hostAddress()] = append(sessions, c.session)
	}
	c.session.connections = append(c.session.connections, c)
	for client, nick := range c.nicks {
		c.session.match.Name(strconv.Itoa(client), nick)
	}
	c.addSetup(c.host, strconv.Itoa(hostClient))
	c.addSetup(c.host.Other(), c.player())
}

// admits tells a client that joins from the first of a host's next match, when
// the capture has not seen the old connections end.
func (s *session) admits(c *connection, tick int64, now capture.Time) bool {
	isTaken := c.isSynced && tick < s.tick && slices.ContainsFunc(s.connections, func(other *connection) bool { return other.client == c.client })
	reach := tickSlack + int64(now.Sub(s.time).Abs()/shortestTick)
	if now < s.time { // this connection was held back behind a hole
		return !isTaken && s.tick-reach <= tick && tick <= s.tick+tickSlack
	}
	return !isTaken && s.tick-tickSlack <= tick && tick <= s.tick+reach
}

func (c *connection) leave() {
	s, host := c.session, c.hostAddress()
	if s == nil {
		return
	}
	s.connections = slices.DeleteFunc(s.connections, func(other *connection) bool { return other == c })
	if len(s.connections) > 0 {
		return
	}
	s.match.Close()
	c.sessions[host] = slices.DeleteFunc(c.sessions[host], func(other *session) bool { return other == s })
	if len(c.sessions[host]) == 0 {
		delete(c.sessions, host)
	}
}

func (c *connection) name(client int, nick []byte) {
	if c.nicks == nil {
		c.nicks = map[int]string{}
	}
	c.nicks[client] = string(nick)
	if c.session != nil {
		c.session.match.Name(strconv.Itoa(client), string(nick))
	}
}

// declare takes an end's first word on a setting, and sets it against the other's.
func (c *connection) declare(p *dissect.Packet, name, value string) {
	own, other := &c.sides[p.From], &c.sides[p.From.Other()]
	hasName := func(s setting) bool { return s.name == name }
	if slices.ContainsFunc(own.setup, hasName) {
		return
	}
	own.setup = append(own.setup, setting{name, value, p.Place})
	if i := slices.IndexFunc(other.setup, hasName); i >= 0 && other.setup[i].value != value {
		c.out.Alert(p.Place, setupAlert, fmt.Sprintf("the %s is %q at %s, and %q at %s", name, value, p.Src(), other.setup[i].value, p.Dst()))
	}
}

// addSetup reports an end's settings. RetroArch plays on when they differ, and
// checksums show whether that did harm.
func (c *connection) addSetup(from dissect.Side, player string) {
	for _, s := range c.sides[from].setup {
		info := dissect.StreamInfo{Kind: dissect.Setup, From: from, Player: player, Name: s.name, Weight: dissect.Advisory, Notation: settingNotation}
		c.session.match.Stream(c.link, info).Add(dissect.Sample{Frame: s.at.Frame, Time: s.at.Time, Value: []byte(s.value)})
	}
}
