package websocket

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	unknownExtension = "a WebSocket extension other than permessage-deflate"
	historyGap       = "a gap in the deflate history"
	badDeflate       = "a message that does not inflate"
)

// connection decodes one flow.
type connection struct {
	transport.Conn
	inflater          *inflater
	request, response handshake
	sides             [2]direction
	isDeflated        bool
	closed            string // who closed it, and why
	packet            dissect.Packet
}

type stage uint8

const (
	atStart stage = iota
	inHandshake
	inFrames
	unaligned
	finished
)

// direction is what one side sends.
type direction struct {
	stage   stage
	aligner aligner
	pending []byte // of the handshake, or of a frame's header

	frame     header
	inPayload bool
	control   []byte

	first     header // of the message
	inMessage bool
	message   transport.Buffer
	// isBroken means that the rest of the message is of no use, and isGap that
	// the next one follows some that were lost.
	isBroken, isGap bool

	history history

	pinged   []byte
	pingedAt capture.Time
}

// Decode implements dissect.Decoder.
func (c *connection) Decode(p *dissect.Packet) {
	c.MeasureTCP(p)
	d := &c.sides[p.From]
	switch {
	case d.stage == atStart && mayBeHTTP(p.Data):
		d.stage = inHandshake
	case d.stage != finished && (p.Gap || d.stage == atStart):
		c.lose(d)
	}
	data := p.Data
	if d.stage == inHandshake {
		data = c.readHandshake(p, d, data)
	}
	if d.stage == unaligned {
		data = d.aligner.add(data)
		if data != nil {
			d.stage = inFrames
		}
	}
	for d.stage == inFrames && len(data) > 0 {
		var err error
		if data, err = c.readFrame(p, d, data); err != nil {
			c.Out.Malformed(p.Place, err)
			c.lose(d)
		}
	}
	if p.End {
		if d.stage == inFrames && (d.inPayload || d.inMessage && !d.isBroken) {
			c.Out.Malformed(p.Place, errEnd)
		}
		c.packet = dissect.Packet{Place: p.Place, Direction: p.Direction, End: true}
		c.Deliver(&c.packet)
	}
}

// lose starts again where the edges of frames are unknown. The next frame may
// be the middle of a message.
func (c *connection) lose(d *direction) {
	d.message.Reset(c.Layer)
	d.history.forget()
	*d = direction{stage: unaligned, isBroken: true, isGap: true, history: d.history}
}

func (c *connection) readHandshake(p *dissect.Packet, d *direction, data []byte) (rest []byte) {
	from := max(0, len(d.pending)-len(handshakeEnd))
	d.pending = append(d.pending, data...)
	end := bytes.Index(d.pending[from:], handshakeEnd)
	if end < 0 {
		if len(d.pending) > maxHandshake {
			c.Out.Malformed(p.Place, wire.Errorf(maxHandshake, "the handshake does not end"))
			c.lose(d)
		}
		return nil
	}
	end += from + len(handshakeEnd)
	h, rest := parseHandshake(d.pending[:end]), d.pending[end:]
	d.stage, d.pending = inFrames, nil
	if h.isRequest {
		c.request = h
		return rest
	}
	c.response = h
	if !h.isUpgrade {
		c.sides[0].stage, c.sides[1].stage = finished, finished
	}
	return rest
}

// readFrame takes bytes up to the end of a frame at most, and returns the rest.
func (c *connection) readFrame(p *dissect.Packet, d *direction, data []byte) (rest []byte, err error) {
	if !d.inPayload {
		had := len(d.pending)
		d.pending = append(d.pending, data[:min(len(data), maxHeader-had)]...)
		size, err := d.frame.read(d.pending)
		if size == 0 {
			return nil, err
		}
		data, d.pending = data[size-had:], d.pending[:0]
		if err := d.begin(); err != nil {
			return nil, err
		}
	}
	size := int(min(d.frame.length, uint64(len(data))))
	c.readPayload(p, d, data[:size])
	d.frame.length -= uint64(size)
	if d.frame.length > 0 {
		return nil, nil
	}
	d.inPayload = false
	switch {
	case d.frame.isControl():
		c.obey(p, d)
	case d.frame.isFinal:
		c.finish(p, d)
	}
	return data[size:], nil
}

// begin starts on the payload of a frame.
func (d *direction) begin() error {
	d.inPayload = true
	switch {
	case d.frame.isControl():
		d.control = d.control[:0]
	case d.frame.opcode == continuation:
		if !d.inMessage && !d.isBroken {
			return errContinuation
		}
	case d.inMessage:
		return errUnfinished
	default:
		d.first, d.inMessage, d.isBroken = d.frame, true, false
	}
	return nil
}

func (c *connection) readPayload(p *dissect.Packet, d *direction, piece []byte) {
	switch {
	case d.frame.isControl():
		d.control = append(d.control, piece...)
		d.frame.unmask(d.control[len(d.control)-len(piece):])
	case d.isBroken:
	case d.message.Append(c.Layer, piece):
		d.frame.unmask(d.message.Data[len(d.message.Data)-len(piece):])
	default:
		c.skip(p, d, transport.TooLarge)
	}
}

// skip gives up the message that is being read.
func (c *connection) skip(p *dissect.Packet, d *direction, reason string) {
	c.Unread(p.Place, reason)
	d.isBroken, d.isGap = true, true
	if d.first.reserved != 0 {
		d.history.forget()
	}
}

// finish hands up the message that has just ended.
func (c *connection) finish(p *dissect.Packet, d *direction) {
	data := d.message.Data
	if !d.isBroken && d.first.reserved != 0 {
		data = c.inflate(p, d)
	}
	if !d.isBroken {
		c.packet = dissect.Packet{Place: p.Place, Direction: p.Direction, Data: data, Channel: uint8(d.first.opcode), Gap: d.isGap}
		d.isGap = false
		c.Deliver(&c.packet)
	}
	d.message.Reset(c.Layer)
	d.inMessage, d.isBroken = false, false
}

func (c *connection) inflate(p *dissect.Packet, d *direction) (data []byte) {
	if d.first.reserved != deflateBit || c.response.lacksDeflate {
		c.skip(p, d, unknownExtension)
		return nil
	}
	c.isDeflated = true
	isAlone := c.response.isAlone[btoi(d.first.isMasked)]
	var err error
	if isAlone {
		data, err = c.inflater.inflate(d.message.Data, nil)
	} else {
		data, err = c.inflater.follow(d.message.Data, &d.history)
	}
	switch {
	case errors.Is(err, errTooLarge):
		c.skip(p, d, transport.TooLarge)
	case err != nil && d.history.hasGap && !isAlone:
		c.skip(p, d, historyGap)
	case err != nil:
		c.skip(p, d, badDeflate)
	}
	return data
}

// obey takes a control frame.
func (c *connection) obey(p *dissect.Packet, d *direction) {
	other := &c.sides[p.From.Other()]
	switch {
	case d.frame.opcode == ping:
		d.pinged, d.pingedAt = append(d.pinged[:0], d.control...), p.Time
	case d.frame.opcode == pong && other.pingedAt != 0 && bytes.Equal(other.pinged, d.control):
		c.Out.Measure(p.Place, pingMetric, dissect.Milliseconds(p.Time.Sub(other.pingedAt)))
		other.pingedAt = 0
	case d.frame.opcode == closing && c.closed == "":
		c.closed = fmt.Sprintf("closed by %s", p.Src())
		if len(d.control) >= 2 {
			c.closed += fmt.Sprintf(" with code %d", binary.BigEndian.Uint16(d.control))
		}
	}
}

var pingMetric = dissect.Metric{Name: "ping answered after", Unit: "ms"}

// Close implements dissect.Decoder.
func (c *connection) Close(capture.Time) {
	for side := range c.sides {
		c.sides[side].message.Reset(c.Layer)
		c.inflater.release(&c.sides[side].history)
	}
}

// Facts implements dissect.FactFinder.
func (c *connection) Facts() []string {
	name := "WebSocket"
	if c.request.path != "" {
		name += " to " + c.request.path
	}
	if c.isDeflated {
		name += ", permessage-deflate"
	}
	if c.response.status != "" && !c.response.isUpgrade {
		name += ", refused with " + c.response.status
	}
	if c.closed != "" {
		name += ", " + c.closed
	}
	return append([]string{name}, c.Resends("segments")...)
}
