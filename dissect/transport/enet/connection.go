package enet

import (
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	unknownCompressor = "a compressor other than ENet's range coder"
	otherConnection   = "a second ENet connection on the same ports"
	// maxStrangers datagrams in a row for another slot or session mean that the
	// peers have connected anew, and the capture lacks the handshake.
	maxStrangers = 8
)

// connection decodes one flow.
type connection struct {
	transport.Conn
	expander *expander

	hasChecksum, isCRC bool
	isRangeCoded       bool
	id                 connectID
	hasID              bool
	// hasHandshake means that the capture shows the start, so channels count from 1.
	hasHandshake bool
	sides        [2]direction
	last         capture.Time
	strangers    int
	piece        transport.Piece
}

// direction is what one side sends.
type direction struct {
	address  address
	channels []*channel // by number; nil until used
	groups   groups
	// isEarly means that its receiver is a listener whose VERIFY has not been
	// acknowledged, and which therefore drops data.
	isEarly bool
}

// Resigns implements dissect.Resigner, for ports that serve a new connection.
func (c *connection) Resigns(p *dissect.Packet) bool {
	if c.strangers >= maxStrangers {
		return true
	}
	var d datagram
	if !d.split(p.Data, false) || d.hasSlot() || c.last == 0 {
		return false
	}
	for _, hasChecksum := range []bool{false, true} {
		if d.split(p.Data, hasChecksum) && d.expandsToCommands(c.expander) && commandType(d.body[0]&0x0f) == connect {
			first := command{head: d.body}
			return !c.hasID || first.connectID() != c.id
		}
	}
	return false
}

// Decode implements dissect.Decoder.
func (c *connection) Decode(p *dissect.Packet) {
	var d datagram
	if !c.admit(p, &d) {
		return
	}
	c.last, c.strangers = p.Time, 0
	var cmd command
	for offset := 0; offset < len(d.body); {
		next, err := cmd.read(d.body, offset)
		if err != nil {
			c.Out.Malformed(p.Place, err)
			return
		}
		if cmd.wantsAck() {
			c.Sent(p.Place, cmd.key(cmd.number()), uint32(d.sentTime))
		}
		if cmd.isData() && c.sides[p.From].isEarly {
			return
		}
		if err := c.command(p, &cmd); err != nil {
			c.Out.Malformed(p.Place, wire.Errorf(offset, "%v", err))
			return
		}
		offset = next
	}
}

// admit reports whether the receiver reads a datagram, and expands its body.
func (c *connection) admit(p *dissect.Packet, d *datagram) bool {
	if !d.split(p.Data, c.hasChecksum) {
		c.Out.Malformed(p.Place, wire.Errorf(len(p.Data), "the datagram ends before its first command"))
		return false
	}
	address := &c.sides[p.From].address
	if address.isSet && !address.admits(d) {
		c.stranger(p, d)
		return false
	}
	if d.isCompressed() && !c.expand(p, d) {
		return false
	}
	if c.isCRC && !d.passes(c.id) {
		c.Out.Alert(p.Place, checksumAlert, fmt.Sprintf("a datagram from %s fails its CRC, so %s dropped it", p.Src(), p.Dst()))
		return false
	}
	if !address.isSet && d.isFilled() {
		address.admits(d)
	}
	return true
}

// stranger reports a datagram for another slot or session.
func (c *connection) stranger(p *dissect.Packet, d *datagram) {
	if d.expandsToCommands(c.expander) && (!c.isCRC || d.solve() != c.id) {
		c.strangers++
		c.Unread(p.Place, otherConnection)
		return
	}
	c.Out.Malformed(p.Place, wire.Errorf(0, "the slot and session are %#04x, not %#04x", d.word&addressBits, c.sides[p.From].address.bits))
}

// expand tells a damaged datagram from a foreign compressor by whether any of
// the flow's has expanded before. Nothing on the wire names the compressor.
func (c *connection) expand(p *dissect.Packet, d *datagram) bool {
	if !c.isRangeCoded {
		c.isRangeCoded = d.expandsToCommands(c.expander)
		if !c.isRangeCoded {
			c.Unread(p.Place, unknownCompressor)
		}
		return c.isRangeCoded
	}
	body, ok := c.expander.expand(d.body, maxBody)
	if !ok {
		c.Out.Malformed(p.Place, wire.Errorf(len(p.Data)-len(d.body), "the body does not expand"))
	}
	d.body = body
	return ok
}

func (c *connection) command(p *dissect.Packet, cmd *command) error {
	own, other := &c.sides[p.From], &c.sides[p.From.Other()]
	switch cmd.kind() {
	case connect:
		c.shakeHands(cmd, own)
		return nil
	case verify:
		c.shakeHands(cmd, other)
		return nil
	case acknowledge:
		c.acknowledge(p, cmd)
	case unsequenced:
		if own.groups.admit(cmd.second()) {
			c.Deliver(&c.pieceOf(p, cmd, dissect.Unsequenced).Packet)
		}
	case reliable, unreliable, fragment, unreliableFragment:
		if err := c.sequenced(p, cmd); err != nil {
			return err
		}
	}
	other.isEarly = false // a listener sends nothing but its VERIFY until it is connected
	return nil
}

func (c *connection) shakeHands(cmd *command, connector *direction) {
	if !c.hasHandshake && len(c.sides[0].channels)+len(c.sides[1].channels) == 0 {
		c.hasHandshake, connector.isEarly = true, true
	}
	if !c.hasID {
		c.id, c.hasID = cmd.connectID(), true
	}
}

func (c *connection) acknowledge(p *dissect.Packet, cmd *command) {
	c.Acked(p.Place, cmd.key(cmd.second()), uint32(cmd.ackedTime()))
	channels := c.sides[p.From.Other()].channels
	switch number := int(cmd.channel()); {
	case number == connectionChannel:
		c.sides[p.From].isEarly = false
	case c.hasHandshake || number < len(channels) && channels[number] != nil:
		c.channel(p.From.Other(), cmd.channel()).acked(cmd.second())
	}
}

func (c *connection) pieceOf(p *dissect.Packet, cmd *command, delivery dissect.Delivery) *transport.Piece {
	c.piece = transport.Piece{Packet: *p}
	c.piece.Data, c.piece.Channel, c.piece.Delivery = cmd.data, cmd.channel(), delivery
	return &c.piece
}

func (c *connection) eachChannel(do func(*channel)) {
	for side := range c.sides {
		for _, ch := range c.sides[side].channels {
			if ch != nil {
				do(ch)
			}
		}
	}
}

// Advance implements dissect.Timer.
func (c *connection) Advance(now capture.Time) {
	c.eachChannel(func(ch *channel) { ch.queue.Advance(now) })
}

// Close implements dissect.Decoder.
func (c *connection) Close(capture.Time) {
	c.eachChannel(func(ch *channel) {
		ch.queue.Close(c.last)
		ch.forget(c.Layer, func(*partial) bool { return true })
	})
}

// Facts implements dissect.FactFinder.
func (c *connection) Facts() []string {
	name := "ENet"
	switch {
	case c.isCRC:
		name += ", CRC"
	case c.hasChecksum:
		name += ", a checksum of the game's own, not checked"
	}
	if c.isRangeCoded {
		name += ", range coder"
	}
	return append([]string{name}, c.Resends("reliable commands")...)
}
