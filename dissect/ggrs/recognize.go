package ggrs

import (
	"bytes"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// Recognize implements dissect.Dissector. A short message fits other traffic too
// easily, so it counts only with its answer, or among several that differ.
func (*dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if p.Forced {
		return dissect.Yes
	}
	var (
		m              message
		magics         [2]uint16
		previous       [2][]byte
		nonces         [2]uint64
		valid, invalid int
		inputs, echoes int
		requests       int
	)
	for _, packet := range dissect.Split(p.Packets, partsOf) {
		from, r := packet.From, wire.Quiet(packet.Data, wire.LittleEndian)
		if m.parse(&r) != nil || magics[from] != 0 && m.magic != magics[from] {
			invalid++
			continue
		}
		if bytes.Equal(packet.Data, previous[from]) {
			continue
		}
		magics[from], previous[from] = m.magic, packet.Data
		valid++
		switch {
		case m.kind == input:
			inputs++
		case m.kind == syncRequest && isRandom(m.token, nonces[from]):
			nonces[from] = m.token
			requests++
		case m.kind == syncReply && m.token != 0 && m.token == nonces[from.Other()]:
			echoes++
		}
	}
	switch {
	case valid == 0 || invalid > valid+2:
		return dissect.No
	case inputs >= 2, echoes >= 2, requests >= 8 && requests == valid && invalid == 0, p.Final && inputs > 0 && invalid == 0:
		return dissect.Yes
	}
	return dissect.Maybe
}

// isRandom tells a nonce from a counter, whose upper or lower half stands still.
func isRandom(nonce, before uint64) bool {
	return uint16(nonce) != uint16(before) && nonce>>16 != before>>16
}
