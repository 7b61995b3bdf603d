package frozenbubble

import (
	"bytes"
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

var (
	errTooLong    = wire.Errorf(maxLine, "a line is longer than %d bytes, and is skipped", maxLine)
	errUnfinished = wire.Errorf(0, "the connection ends inside a line")
)

// connection decodes what passes between one client and the server.
type connection struct {
	*dissector
	flow   *dissect.Flow
	server dissect.Side
	sides  [2]direction
	ended  bool
	lobby

	roster *roster
	self   byte  // the client's id; 0 until it is known
	ids    idSet // of the players heard of
	viewer string
	table  table

	game     *game // nil until the game starts
	link     dissect.Link
	senders  []*sender
	identity []byte // reused for each message
}

// direction is one half of a connection.
type direction struct {
	lines splitter
	heard bool
	// resuming means that the next line may lack its start.
	resuming bool
	// whole means that the capture has every game message sent this way.
	whole bool
}

func (c *connection) serverAddress() netip.AddrPort { return c.flow.Ends[c.server] }

func (c *connection) clientAddress() netip.AddrPort { return c.flow.Ends[c.server.Other()] }

// Decode implements dissect.Decoder.
func (c *connection) Decode(p *dissect.Packet) {
	d := &c.sides[p.From]
	d.heard = true
	if p.Gap {
		c.skip(p.From)
	}
	for data := p.Data; len(data) > 0; {
		line, tooLong := d.lines.next(&data)
		switch {
		case tooLong:
			c.out.Malformed(p.Place, errTooLong)
			c.loseMoves(p.From)
		case line != nil:
			c.line(p, line)
			d.resuming = false
		}
	}
	c.checkStall(p.Place)
	if p.End {
		if len(d.lines.partial) > 0 && !d.resuming {
			c.out.Malformed(p.Place, errUnfinished)
		}
		c.end(p.Place)
	}
}

// skip notes that bytes are missing before the next ones from a side.
func (c *connection) skip(from dissect.Side) {
	d := &c.sides[from]
	d.lines.reset()
	d.resuming, c.inLobby, c.pingTime = true, false, 0
	c.loseMoves(from)
}

func (c *connection) line(p *dissect.Packet, data []byte) {
	line := lineOf(data)
	if c.sides[p.From].resuming && !c.isWholeLine(line) {
		return
	}
	if i := bytes.IndexByte(data, 0); i >= 0 {
		c.out.Malformed(p.Place, wire.Errorf(i, "a line may not hold a zero byte"))
		return
	}
	if isLobbyLine(data) || c.inLobby || len(line.data) < 2 {
		c.lobbyLine(p, data)
	} else {
		c.move(p, data)
	}
}

// isWholeLine tells a line from the tail of one.
func (c *connection) isWholeLine(line span) bool {
	var m move
	return isLobbyLine(line.data) || len(line.data) >= 2 && c.ids.has(line.data[0]) && m.parse(line.from(1)) == nil
}

// end notes that one side has closed.
func (c *connection) end(at dissect.Place) {
	if !c.ended {
		c.ended = true
		c.setState(at, stateLeft)
	}
}

// Close implements dissect.Decoder.
func (c *connection) Close(capture.Time) {
	if c.game != nil {
		c.leave(c.game, c, c.serverAddress())
	}
}

// Facts implements dissect.FactFinder.
func (c *connection) Facts() (facts []string) {
	if c.version != "" {
		facts = append(facts, "version "+c.version)
	}
	if c.self != 0 {
		facts = append(facts, "plays as "+c.roster.name(c.self))
	}
	if c.table.round > 0 {
		facts = append(facts, "rounds dealt: "+string(appendNumber(nil, int(c.table.round))))
	}
	return facts
}
