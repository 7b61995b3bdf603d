package kcp

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
	"github.com/tickshark/tickshark/dissect/wire"
)

// restartAfter is the silence after which a first segment that knows nothing
// of the conversation starts a new one. A copy of the old first comes sooner.
const restartAfter = 2 * time.Second

// conversation decodes one flow.
type conversation struct {
	transport.Conn
	conv    uint32
	hasConv bool
	sides   [2]direction
	last    capture.Time
	piece   transport.Piece
	// foreign counts the datagrams that are not KCP, and strangers those of
	// another conversation since the last of this one.
	foreign, strangers int
	hasFragments       bool
}

// direction is what one side sends.
type direction struct {
	queue   *transport.Queue
	window  int64 // the largest that its receiver has offered
	isAcked bool  // its receiver has taken some

	message transport.Buffer
	place   dissect.Place // of the latest segment in message
	// isBroken means that the segments up to the end of a message are of no use.
	isBroken, isGap bool
}

// Resigns implements dissect.Resigner, for ports that serve a new conversation.
func (c *conversation) Resigns(p *dissect.Packet) bool {
	const maxStrangers = 8
	var s segment
	if !resembles(p.Data) || !c.hasConv {
		return false
	}
	if _, err := s.read(p.Data, 0); err != nil {
		return false
	}
	isFirst := s.cmd == push && s.sn == 0 && s.una == 0
	if s.conv != c.conv {
		return isFirst || c.strangers >= maxStrangers
	}
	return isFirst && c.sides[p.From].isAcked && p.Time.Sub(c.last) >= restartAfter
}

// Decode implements dissect.Decoder.
func (c *conversation) Decode(p *dissect.Packet) {
	if !resembles(p.Data) {
		c.foreign++
		return
	}
	if !c.hasConv {
		c.conv, c.hasConv = binary.LittleEndian.Uint32(p.Data), true
	}
	var s segment
	for offset := 0; offset < len(p.Data); {
		next, err := s.read(p.Data, offset)
		if err == nil && s.conv != c.conv {
			c.strangers++
			err = wire.Errorf(offset, "the conversation is %d, not %d", s.conv, c.conv)
		}
		if err != nil {
			c.Out.Malformed(p.Place, err)
			return
		}
		c.last, c.strangers, offset = p.Time, 0, next
		c.hear(p, &s)
		if s.cmd == push {
			c.push(p, &s)
		}
	}
}

// hear takes what a segment says about the other direction.
func (c *conversation) hear(p *dissect.Packet, s *segment) {
	other := &c.sides[p.From.Other()]
	other.window = max(other.window, int64(s.wnd))
	due := other.queue.Unwrap(s.una, 32)
	other.isAcked = other.isAcked || due != 0
	other.queue.Start(due, due != 0)
	other.queue.Due(due, p.Time)
	if s.cmd == ack {
		c.Acked(p.Place, s.sn, s.ts)
	}
}

func (c *conversation) push(p *dissect.Packet, s *segment) {
	d := &c.sides[p.From]
	c.Sent(p.Place, s.sn, s.ts)
	number := d.queue.Unwrap(s.sn, 32)
	if d.window > 0 && d.queue.Ahead(number, p.Time) >= d.window {
		return
	}
	if number == 0 {
		d.queue.Start(0, false)
	}
	c.piece = transport.Piece{Packet: *p, First: number, Last: number, More: s.frg}
	c.piece.Data = s.data
	d.queue.Add(&c.piece)
}

// join takes the segments in order. After a gap, the first may be the tail of
// a message, so that message is left out.
func (c *conversation) join(s *transport.Piece) {
	d := &c.sides[s.From]
	if s.Gap {
		d.message.Reset(c.Layer)
		d.isBroken, d.isGap = true, true
	}
	c.hasFragments = c.hasFragments || s.More > 0
	if !d.isBroken && (s.More > 0 || len(d.message.Data) > 0) {
		c.gather(d, s)
	}
	if s.More > 0 {
		return
	}
	if !d.isBroken {
		s.Gap, d.isGap = d.isGap, false
		c.Deliver(&s.Packet)
	}
	d.message.Reset(c.Layer)
	d.isBroken = false
}

// gather adds a segment to its message, and makes it stand for all so far.
func (c *conversation) gather(d *direction, s *transport.Piece) {
	if len(d.message.Data) == 0 || s.Frame > d.place.Frame {
		d.place = s.Place
	}
	if !d.message.Append(c.Layer, s.Data) {
		c.Unread(s.Place, transport.TooLarge)
		d.isBroken, d.isGap = true, true
	}
	s.Place, s.Data = d.place, d.message.Data
}

// Advance implements dissect.Timer.
func (c *conversation) Advance(now capture.Time) {
	for side := range c.sides {
		c.sides[side].queue.Advance(now)
	}
}

// Close implements dissect.Decoder.
func (c *conversation) Close(capture.Time) {
	for side := range c.sides {
		c.sides[side].queue.Close(c.last)
		c.sides[side].message.Reset(c.Layer)
	}
}

// Facts implements dissect.FactFinder.
func (c *conversation) Facts() []string {
	name := fmt.Sprintf("KCP conversation %d", c.conv)
	if c.hasFragments {
		name += ", in message mode"
	}
	facts := append([]string{name}, c.Resends("segments")...)
	if c.foreign > 0 {
		facts = append(facts, fmt.Sprintf("datagrams that are not KCP: %d", c.foreign))
	}
	return facts
}
