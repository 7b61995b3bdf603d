package frozenbubble

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// The states of a roster entry.
const (
	stateServer  = "server"
	stateIdle    = "available"
	stateInRoom  = "in a room"
	statePlaying = "playing"
	stateLeft    = "left"
)

const (
	serverNickLength = 10 // the server cuts nicks to this
	maxOpenRequests  = 16
	maxServers       = 4096 // as many as a roster holds
)

// lobby is what a connection has said outside the game.
type lobby struct {
	inLobby   bool // the capture shows that the game has not begun
	version   string
	version13 bool
	nick      string
	room      string
	requests  []request // those that await a reply, oldest first
	pingTime  capture.Time
	roundTrip time.Duration
}

// request is a NICK, CREATE or JOIN, which counts once the server accepts it.
type request struct{ command, nick, room string }

func (c *connection) lobbyLine(p *dissect.Packet, data []byte) {
	l, err := parseLobbyLine(lineOf(data), p.From == c.server)
	if err != nil {
		c.out.Message(dissect.Message{Place: p.Place, Kind: kindUnknown, Data: data, View: lobbyView{}})
		c.out.Malformed(p.Place, err)
		return
	}
	c.out.Message(dissect.Message{Place: p.Place, Kind: l.kind, Data: data, View: lobbyView{}})
	switch l.kind {
	case kindCommand:
		c.command(p.Place, &l)
	case kindReply:
		c.reply(p.Place, &l)
	case kindPush:
		c.push(p.Place, &l)
	}
	if p.From == c.server {
		c.version13 = l.isVersion13()
		c.table.anyDeal = c.version13
	}
	if reason := l.closingReason(); reason != "" {
		c.out.Alert(p.Place, closedAlert, fmt.Sprintf("the server closes the connection of %s: %s", c.clientAddress(), reason))
	}
}

func (c *connection) command(at dissect.Place, l *lobbyLine) {
	if !l.version.is(c.version) {
		c.version = l.version.String()
	}
	first, second := l.rest.cut(' ')
	switch string(l.word.data) {
	case "PING":
		if c.pingTime == 0 {
			c.pingTime = at.Time
		}
	case "NICK":
		c.await(request{command: "NICK", nick: first.String()})
	case "CREATE":
		c.await(request{command: "CREATE", nick: first.String(), room: first.String()})
	case "JOIN":
		c.await(request{command: "JOIN", nick: second.String(), room: first.String()})
	case "OK_GAME_START":
		c.switchToGame(at.From)
	}
}

func (c *connection) await(r request) {
	if len(c.requests) == maxOpenRequests {
		c.requests = slices.Delete(c.requests, 0, 1)
	}
	c.requests = append(c.requests, r)
}

func (c *connection) reply(at dissect.Place, l *lobbyLine) {
	switch string(l.word.data) {
	case "PING":
		if c.pingTime != 0 {
			c.roundTrip, c.pingTime = at.Time.Sub(c.pingTime), 0
			c.out.Measure(at, dissect.RoundTrip(0), dissect.Milliseconds(c.roundTrip))
		}
	case "NICK", "CREATE", "JOIN":
		c.settle(at, l)
	case "PART":
		if !l.isError() {
			c.leaveRoom(at)
		}
	case "OK_GAME_START":
		if l.isError() {
			c.inLobby = c.game == nil
		} else {
			c.switchToGame(at.From)
		}
	}
}

// settle takes the reply to a request.
func (c *connection) settle(at dissect.Place, l *lobbyLine) {
	i := slices.IndexFunc(c.requests, func(r request) bool { return l.word.is(r.command) })
	if i < 0 {
		return
	}
	r := c.requests[i]
	c.requests = slices.Delete(c.requests, 0, i+1)
	if !l.rest.is("OK") || r.room == "" && c.room != "" {
		return
	}
	c.nick, c.room = r.nick[:min(len(r.nick), serverNickLength)], r.room
	if r.room == "" {
		c.setState(at, stateIdle)
	} else {
		c.setState(at, stateInRoom)
	}
}

func (c *connection) leaveRoom(at dissect.Place) {
	c.room, c.table.rules = "", rules{}
	c.setState(at, stateIdle)
}

func (c *connection) push(at dissect.Place, l *lobbyLine) {
	switch string(l.word.data) {
	case "SERVER_READY":
		c.inLobby = c.game == nil
		if len(c.greeted) < maxServers {
			c.greeted[c.serverAddress()] = true
		}
		name, language := l.rest.cut(' ')
		c.out.Host(dissect.Host{
			Place: at, Address: c.serverAddress(), Name: name.String(), Version: l.version.String(),
			State: stateServer, Detail: "language " + language.String(),
		})
	case "KICKED":
		if l.rest.isEmpty() {
			c.leaveRoom(at)
		}
	case "OPTIONS":
		c.table.rules = parseRules(l.rest)
	case "GAME_CAN_START":
		c.startGame(at, parseRoster(l.rest))
	}
}

// setState updates the client's entry in the roster, once it has a name.
func (c *connection) setState(at dissect.Place, state string) {
	if c.nick == "" && c.self == 0 {
		return
	}
	host := dissect.Host{Place: at, Address: c.clientAddress(), Name: c.nick, Version: c.version, State: state, RoundTrip: c.roundTrip}
	var details []string
	if c.self != 0 {
		host.Name = c.roster.name(c.self)
		details = append(details, "id "+playerKey(c.self))
	}
	if c.roster != nil {
		details = append(details, "game of "+strings.Join(c.roster.nicks, ", "))
	} else if c.room != "" {
		details = append(details, "room of "+c.room)
	}
	host.Detail = strings.Join(details, "; ")
	c.out.Host(host)
}
