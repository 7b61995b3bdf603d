package frozenbubble

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

var errTooManyPlayers = wire.Errorf(0, "the game has more than %d players; the others are not followed", maxPlayers)

// sender is one player's messages on one direction of a connection.
type sender struct {
	id       byte
	from     dissect.Side
	stream   dissect.Stream
	ticks    int64
	afterGap bool
	// ceiling is from its last landing. Being random, it tells one match's aiming from another's.
	ceiling []byte
}

func (c *connection) startGame(at dissect.Place, r *roster) {
	if c.roster != nil {
		return
	}
	if len(r.ids) > maxPlayers {
		c.out.Malformed(at, errTooManyPlayers)
		r.ids, r.nicks = r.ids[:maxPlayers], r.nicks[:maxPlayers]
	}
	c.roster, c.inLobby = r, false
	for _, id := range r.ids {
		c.ids.add(id)
		c.table.seat(id)
	}
	if i := slices.Index(r.nicks, c.nick); i >= 0 && c.room != "" {
		c.self = r.ids[i]
	}
	c.switchToGame(c.server)
	c.switchToGame(c.server.Other())
	c.joinGame(at)
	c.game.name(r)
	c.introduce(at)
}

// switchToGame notes a line that comes before any game message from that side.
func (c *connection) switchToGame(from dissect.Side) {
	c.inLobby = false
	if len(c.senders) == 0 {
		c.sides[from].whole = true
		c.table.unbroken = c.sides[0].whole && c.sides[1].whole
		c.table.deal.whole = c.table.unbroken
	}
}

func (c *connection) joinGame(at dissect.Place) {
	if c.game == nil {
		c.game, c.link = c.join(c, at.Time), c.out.Link(c.flow)
	}
}

// introduce tells the roster and the boards who the client is.
func (c *connection) introduce(at dissect.Place) {
	c.viewer = c.clientAddress().String()
	if c.self != 0 {
		c.viewer = dissect.Printable(c.roster.name(c.self))
	}
	if !c.ended {
		c.setState(at, statePlaying)
	}
}

// loseMoves notes that the capture lacks game messages from a side.
func (c *connection) loseMoves(from dissect.Side) {
	c.sides[from].whole = false
	for _, s := range c.senders {
		s.afterGap = s.afterGap || s.from == from
	}
	c.table.lose(func(id byte) bool { return c.self == 0 || (id == c.self) == (from != c.server) })
}

// move takes a game message.
func (c *connection) move(p *dissect.Packet, data []byte) {
	line := lineOf(data)
	body := line.from(1)
	var m move
	err := m.parse(body)
	id, refusal := c.originator(p, line.data[0])
	message := dissect.Message{Place: p.Place, Kind: m.kind(), Data: data, Memo: uint64(id), View: moveView{c.roster}}

	var s *sender
	var broken *fault
	if refusal == nil && c.isPlayersOwn(p, id, &m) {
		s = c.sender(p, id)
		if s != nil {
			s.ticks++
			message.Tick, message.HasTick = s.ticks, true
		}
	}
	if s != nil || m.code == 'l' && c.table.find(id) != nil {
		broken = c.apply(&message, id, &m, err)
	}
	c.out.Message(message)

	switch {
	case refusal != nil:
		c.out.Alert(p.Place, refusal.alert, refusal.text)
	case err != nil && (m.grammar != nil || !c.version13): // 1.3 has more kinds than are known here
		c.out.Malformed(p.Place, err)
	}
	if s != nil {
		if err == nil && m.code == 's' {
			s.ceiling = append(s.ceiling[:0], m.spans[3].data...)
		}
		c.record(p, s, body.data, broken)
	} else if refusal == nil && m.isKeepAlive() && c.game != nil { // which shows for how long the client waited
		c.notePacket(p, id, nil, body.data)
	}
}

// originator returns the player that a message comes from, and learns the
// client's id from its first one.
func (c *connection) originator(p *dissect.Packet, id byte) (byte, *fault) {
	fromClient := p.From != c.server
	if fromClient && c.self != 0 && c.version13 { // the server fills in the id
		return c.self, nil
	}
	if _, isListed := c.roster.nick(id); c.roster != nil && !isListed {
		return id, &fault{alert: strangerAlert, text: fmt.Sprintf("id %d is not in the roster", id)}
	}
	c.ids.add(id)
	if fromClient && c.self == 0 {
		c.self = id
		c.introduce(p.Place)
	} else if c.viewer == "" {
		c.introduce(p.Place)
	}
	if fromClient && id != c.self {
		return id, &fault{alert: strangerAlert, text: fmt.Sprintf("%s sends a message with the id of %s", c.viewer, c.roster.name(id))}
	}
	return id, nil
}

// isPlayersOwn reports whether a message is part of the series that a player
// sends to the others, which is what every capture must show alike.
func (c *connection) isPlayersOwn(p *dissect.Packet, id byte, m *move) bool {
	switch {
	case m.isKeepAlive(), m.code == 'l':
		return false
	case m.code != '!' || p.From != c.server:
		return true
	case c.self != 0:
		return id != c.self // the server returns "!" to its sender too
	}
	return slices.ContainsFunc(c.senders, func(s *sender) bool { return s.id == id })
}

// sender returns nil when there are too many.
func (c *connection) sender(p *dissect.Packet, id byte) *sender {
	for _, s := range c.senders {
		if s.id == id && s.from == p.From {
			return s
		}
	}
	if len(c.senders) >= maxPlayers {
		c.out.Malformed(p.Place, errTooManyPlayers)
		return nil
	}
	c.joinGame(p.Place)
	s := &sender{id: id, from: p.From, afterGap: !c.sides[p.From].whole}
	s.stream = c.game.match.Stream(c.link, dissect.StreamInfo{
		Kind: dissect.Input, From: p.From, Player: playerKey(id), Relayed: p.From == c.server,
		Notation: notation, Unnumbered: true,
	})
	c.senders = append(c.senders, s)
	return s
}

// apply plays a move on the client's table, and gives the message the boards if they changed.
func (c *connection) apply(message *dissect.Message, id byte, m *move, parseError error) *fault {
	if parseError != nil {
		if m.grammar == nil && !c.version13 || m.grammar != nil && !m.grammar.cosmetic {
			c.table.lose(func(other byte) bool { return other == id })
		}
		return nil
	}
	if m.code == 'T' && c.self != 0 { // without a roster, the client may not have a seat yet
		c.table.seat(c.self)
	}
	changed, broken := c.table.play(c.table.seat(id), m, message.Place)
	if changed {
		message.View = &boardView{moveView{c.roster}, c.viewer, c.table.snapshots()}
	}
	return broken
}

// notePacket names the connection in a message's identity, since the same message
// crosses every connection of the game.
func (c *connection) notePacket(p *dissect.Packet, id byte, ceiling, body []byte) {
	toServer := byte(p.From ^ c.server)
	c.identity = append(append(append(c.identity[:0], toServer, c.self, id), ceiling...), body...)
	c.link.Packet(p, c.identity)
}

func (c *connection) record(p *dissect.Packet, s *sender, body []byte, broken *fault) {
	c.game.active = p.Time
	if c.self != 0 && (s.ceiling != nil || c.sides[p.From].whole) {
		c.notePacket(p, s.id, s.ceiling, body)
	}
	sample := dissect.Sample{Tick: s.ticks, Frame: p.Frame, Time: p.Time, Value: body, AfterGap: s.afterGap}
	s.afterGap = false
	s.stream.Add(sample)
	if broken == nil {
		return
	}
	text := c.roster.name(s.id) + " " + broken.text
	if c.game.isNew(raisedFault{broken.alert.Code, s.id, s.ticks}) {
		c.out.Alert(p.Place, broken.alert, text)
	}
	if broken.contradiction {
		s.stream.Contradict(sample, text)
	}
}

// checkStall runs on packets rather than on a timer: a waiting client still
// sends keep-alives, so silence is a hole in the capture.
func (c *connection) checkStall(at dissect.Place) {
	t := &c.table
	if t.barrier.code == 0 || at.Time.Sub(t.barrier.since) < answerWithin {
		return
	}
	if t.unbroken && !c.ended && c.sides[0].heard && c.sides[1].heard {
		var late []string
		for _, p := range t.players {
			if t.isAwaited(p) {
				late = append(late, c.roster.name(p.id))
			}
		}
		if t.barrier.code == '!' {
			late = []string{"the leader"}
		}
		c.out.Alert(at, stallAlert, fmt.Sprintf("%s has waited %v for the %s message (%c) of %s; the game gives up after about 10s",
			c.viewer, answerWithin, grammars[t.barrier.code].kind, t.barrier.code, strings.Join(late, " and ")))
	}
	t.barrier = barrier{}
}
