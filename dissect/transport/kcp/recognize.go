package kcp

import (
	"encoding/binary"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
)

// enoughSegments is how many different data segments prove a flow that shows
// no acknowledgement. One has 38 bits that are fixed by its length.
const enoughSegments = 3

type dissector struct{ layer *transport.Layer }

// survey is what the held datagrams of a flow show.
type survey struct {
	conv          uint32
	fits, misfits int
	pushed        []pushed
	isAnswered    bool
}

type pushed struct {
	from   dissect.Side
	sn, ts uint32
}

func surveyOf(packets []dissect.Packet) (s survey) {
	for i := range packets {
		p := &packets[i]
		if s.fits == 0 && resembles(p.Data) {
			s.conv = binary.LittleEndian.Uint32(p.Data)
		}
		if resembles(p.Data) && s.add(p) {
			s.fits++
		} else {
			s.misfits++
		}
	}
	return s
}

// add reports whether segments of the conversation fill the datagram.
func (s *survey) add(p *dissect.Packet) bool {
	var seg segment
	for offset := 0; offset < len(p.Data); {
		var err error
		offset, err = seg.read(p.Data, offset)
		if err != nil || seg.conv != s.conv || seg.cmd != push && len(seg.data) > 0 {
			return false
		}
		piece := pushed{p.From, seg.sn, seg.ts}
		switch {
		case seg.cmd == ack:
			piece.from = p.From.Other()
			s.isAnswered = s.isAnswered || slices.Contains(s.pushed, piece)
		case len(seg.data) > 0 && len(s.pushed) < 64 && !slices.Contains(s.pushed, piece):
			s.pushed = append(s.pushed, piece)
		}
	}
	return true
}

// Recognize implements dissect.Dissector. A game may send datagrams of its own
// on KCP's socket, so not all need fit.
func (dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if !resembles(p.Packets[0].Data) {
		return dissect.No
	}
	switch s := surveyOf(p.Packets); {
	case s.fits == 0 || s.misfits > 4*s.fits:
		return dissect.No
	case s.isAnswered, len(s.pushed) >= enoughSegments, p.Final && len(s.pushed) > 0 && s.misfits == 0:
		return dissect.Yes
	}
	return dissect.Maybe
}

// Open implements dissect.Dissector.
func (d dissector) Open(p dissect.Probe) dissect.Decoder {
	s := surveyOf(p.Packets)
	c := &conversation{Conn: transport.Conn{Layer: d.layer, Flow: p.Flow}, conv: s.conv, hasConv: s.fits > 0}
	for side := range c.sides {
		c.sides[side].queue = transport.NewQueue(&c.Conn, c.join)
	}
	return c
}
