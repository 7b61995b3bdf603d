package metaserver

import (
	"encoding/binary"

	"github.com/tickshark/tickshark/dissect"
)

const metaserverPort = 8453

// Recognize implements dissect.Dissector. Small numbers open many a datagram, so
// away from a known metaserver every message must parse and go the right way,
// and two of them must belong together.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if p.Forced {
		return dissect.Yes
	}
	var e evidence
	for i := range p.Packets {
		packet := &p.Packets[i]
		if len(packet.Data) == 0 {
			continue
		}
		m, ok := parseLikely(packet.Data)
		if !ok {
			return dissect.No
		}
		side := packet.From
		if m.way == toMetaserver {
			side = side.Other()
		}
		if end := p.Flow.Ends[side]; end.Port() == metaserverPort || d.metaservers[end] {
			return dissect.Yes
		}
		e.add(&m, side)
		if e.isMetaserver[0] && e.isMetaserver[1] {
			return dissect.No
		}
	}
	if e.proofs > 0 || e.answers >= 3 || p.Final && e.answers > 0 {
		return dissect.Yes
	}
	return dissect.Maybe
}

// parseLikely turns most other traffic away without the cost of an error.
func parseLikely(data []byte) (message, bool) {
	if len(data) < wordSize || data[0] != 0 || messageTypes[binary.BigEndian.Uint32(data)].way == neverSent {
		return message{}, false
	}
	m, err := parse(data)
	return m, err == nil
}

type evidence struct {
	isMetaserver [2]bool
	awaited      uint32
	nonce        uint32
	answers      int // that followed their request
	proofs       int // repeated nonces, and answers whose lengths add up
}

func (e *evidence) add(m *message, metaserver dissect.Side) {
	e.isMetaserver[metaserver] = true
	switch {
	case m.answer != 0:
		e.awaited = m.answer
	case m.number == e.awaited:
		e.awaited, e.answers = 0, e.answers+1
		if len(m.addresses) > 0 || m.number == dnsResponse {
			e.proofs++
		}
	case (m.number == serverShake || m.number == clientShake) && m.nonce != 0 && m.nonce == e.nonce:
		e.proofs++
	}
	if m.number == handshake {
		e.nonce = m.nonce
	}
}
