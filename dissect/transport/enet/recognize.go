package enet

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
)

// A flow with no handshake is known by its data commands, whose lengths fill
// their datagrams. Fewer do once an ACK has named a command and its send time.
const (
	enoughData       = 8
	enoughIfAnswered = 2
	enoughAtLast     = 4
	// maxOpaque is how many compressed datagrams may fail to expand for each that fits.
	maxOpaque = 16
)

// survey is what the held datagrams of a flow show, if read with or without checksums.
type survey struct {
	hasChecksum bool
	// Opaque datagrams are compressed in some other way.
	fits, misfits, opaque int
	withData              int
	opaqueAnswered        int // ACKs have named their send times
	addresses             [2]address
	asked                 []asked
	isAnswered            bool
	hasConnect            bool

	ids []connectID // what each datagram's checksum implies
	id  connectID
	// hasID means that the checksum is ENet's own CRC, and id is the connection's.
	hasID bool
}

// address is the session and slot that one side puts on all its datagrams.
type address struct {
	bits  uint16
	isSet bool
}

// admits learns the address from the first datagram that has one.
func (a *address) admits(d *datagram) bool {
	if !d.hasSlot() {
		return true
	}
	if !a.isSet {
		*a = address{d.word & addressBits, true}
	}
	return a.bits == d.word&addressBits
}

// asked is a command that wants an ACK.
type asked struct {
	from     dissect.Side
	key      uint32
	sentTime uint16
}

// opaqueKey stands for any command of an opaque datagram.
const opaqueKey = 1 << 31

// surveyOf returns the reading under which more fits.
func (d *dissector) surveyOf(packets []dissect.Packet) survey {
	both := [2]survey{{}, {hasChecksum: true}}
	for i := range packets {
		p := &packets[i]
		if !slices.ContainsFunc(packets[:i], func(q dissect.Packet) bool { return bytes.Equal(q.Data, p.Data) }) {
			both[0].add(p, &d.expander)
			both[1].add(p, &d.expander)
		}
	}
	if both[1].fits > both[0].fits {
		return both[1]
	}
	return both[0]
}

func (s *survey) add(p *dissect.Packet, e *expander) {
	var d datagram
	switch {
	case !d.split(p.Data, s.hasChecksum) || !s.addresses[p.From].admits(&d):
		s.misfits++
	case d.expandsToCommands(e):
		s.fits++
		s.weigh(p.From, &d)
	case d.isCompressed():
		s.opaque++
		s.asked = append(s.asked, asked{p.From, opaqueKey, d.sentTime})
	default:
		s.misfits++
	}
}

// expandsToCommands reports whether commands such as the library sends fill
// the body, which it expands if need be.
func (d *datagram) expandsToCommands(e *expander) bool {
	if d.isCompressed() {
		start, _ := e.expand(d.body, 1) // most other data ends here, cheaply
		if len(start) == 0 || !isUsualCode(start[0]) {
			return false
		}
		var ok bool
		d.body, ok = e.expand(d.body, maxBody)
		if !ok {
			return false
		}
	}
	return d.isFilled()
}

func (d *datagram) isFilled() bool {
	var c command
	for offset := 0; offset < len(d.body); {
		if !isUsualCode(d.body[offset]) {
			return false
		}
		var err error
		if offset, err = c.read(d.body, offset); err != nil {
			return false
		}
		isOnChannel := c.channel() != connectionChannel
		if c.kind() != acknowledge && c.isData() != isOnChannel || c.wantsAck() && d.word&timeFlag == 0 {
			return false
		}
	}
	return len(d.body) > 0
}

// weigh takes the evidence in a datagram that fits.
func (s *survey) weigh(from dissect.Side, d *datagram) {
	var c command
	hasData := false
	for offset := 0; offset < len(d.body); {
		offset, _ = c.read(d.body, offset) // it fits
		hasData = hasData || len(c.data) > 0
		switch {
		case c.kind() == acknowledge:
			s.isAnswered = s.isAnswered || slices.Contains(s.asked, asked{from.Other(), c.key(c.second()), c.ackedTime()})
			if at := slices.Index(s.asked, asked{from.Other(), opaqueKey, c.ackedTime()}); at >= 0 && c.ackedTime() != 0 {
				s.asked = slices.Delete(s.asked, at, at+1)
				s.opaqueAnswered++
			}
		case c.kind() == connect && !d.hasSlot() && c.number() == 1:
			s.hasConnect = true
			if s.hasChecksum && d.passes(connectID{}) {
				s.id, s.hasID = c.connectID(), true
			}
		}
		if c.wantsAck() && len(s.asked) < 256 {
			s.asked = append(s.asked, asked{from, c.key(c.number()), d.sentTime})
		}
	}
	if hasData {
		s.withData++
	}
	if s.hasChecksum && d.hasSlot() && !s.hasID {
		s.id = d.solve()
		s.hasID = slices.Contains(s.ids, s.id)
		s.ids = append(s.ids, s.id)
	}
}

// mayStart is a quick test of a flow's first datagram.
func (d *dissector) mayStart(data []byte) bool {
	var g datagram
	for _, hasChecksum := range []bool{false, true} {
		if g.split(data, hasChecksum) && (g.word == timeFlag|compressedFlag|noSlot || g.expandsToCommands(&d.expander)) {
			return true
		}
	}
	return false
}

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if !p.Forced && !d.mayStart(p.Packets[0].Data) {
		return dissect.No
	}
	s := d.surveyOf(p.Packets)
	if s.misfits > s.fits || s.opaque > maxOpaque*(s.fits+1) {
		return dissect.No
	}
	// A checksum that is not proven after a few datagrams is the game's own.
	isSettled := !s.hasChecksum || s.hasID || s.fits >= enoughData || p.Final
	isProven := s.hasConnect || s.hasID || s.withData >= enoughData || s.opaqueAnswered >= enoughAtLast ||
		s.isAnswered && s.withData >= enoughIfAnswered || p.Final && s.withData >= enoughAtLast && s.misfits == 0
	if isSettled && isProven {
		return dissect.Yes
	}
	return dissect.Maybe
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	s := d.surveyOf(p.Packets)
	return &connection{
		Conn: transport.Conn{Layer: d.layer, Flow: p.Flow}, expander: &d.expander,
		hasChecksum: s.hasChecksum, isCRC: s.hasID, id: s.id, hasID: s.hasID,
	}
}
