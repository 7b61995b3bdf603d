package ggpo

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// nearby is how far apart the sequence numbers of two packets seen in a row may be.
const nearby = 1024

// evidence is what the held packets of a flow show. A short message alone is
// none, since other traffic often has its form.
type evidence struct {
	valid, invalid int
	inputs         int // messages with records
	echoes         int // sync replies that repeat a nonce of the other side
	unanswered     int // sync requests that are numbered from 0 up
}

// Recognize implements dissect.Dissector.
func (*dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if p.Forced {
		return dissect.Yes
	}
	switch e := weigh(dissect.Split(p.Packets, partsOf)); {
	case e.valid == 0 || e.invalid > e.valid+2:
		return dissect.No
	case e.inputs >= 3 || e.echoes >= 2 || e.unanswered >= 5,
		p.Final && e.invalid == 0 && e.valid >= 2 && e.inputs > 0:
		return dissect.Yes
	}
	return dissect.Maybe
}

func weigh(packets []dissect.Packet) (e evidence) {
	var m message
	var previous [2]struct{ magic, sequence uint16 }
	var nonces [2][]uint32
	for i := range packets {
		from, r := packets[i].From, wire.Quiet(packets[i].Data, wire.LittleEndian)
		before := &previous[from]
		if m.parse(&r) != nil || m.isHandshake() && m.token > 0xffff ||
			before.magic != 0 && (m.magic != before.magic || m.sequence-before.sequence+nearby > 2*nearby) {
			e.invalid++
			continue
		}
		e.valid++
		if before.magic != 0 && m.sequence == before.sequence {
			continue
		}
		before.magic, before.sequence = m.magic, m.sequence
		switch {
		case m.records > 0:
			e.inputs++
		case m.kind == syncRequest:
			if int(m.sequence) == e.unanswered && !slices.Contains(nonces[from], m.token) {
				e.unanswered++
			}
			nonces[from] = append(nonces[from], m.token)
		case m.kind == syncReply && slices.Contains(nonces[from.Other()], m.token):
			e.echoes++
		}
	}
	return e
}
