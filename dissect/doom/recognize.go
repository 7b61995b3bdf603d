package doom

import (
	"encoding/binary"

	"github.com/tickshark/tickshark/dissect"
)

// Before the game, messages have signatures. During it they have none, and the
// evidence is that datagrams parse to their last byte while their tics rise.
// The two directions have different layouts, which tells the server.

const (
	enoughSteps = 6
	longestStep = 8 // tics
)

// evidence is what the held packets of a flow show, if one side is the server.
type evidence struct {
	server         dissect.Side
	valid, invalid int
	signed         bool // some message has a signature
	steps          int  // times that the tics of one direction rose a little
	queries        int
	widthVotes     int
}

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition {
	first := p.Packets[0].Data
	if !p.Forced && (len(first) < 2 || kind(binary.BigEndian.Uint16(first)&^reliableBit) >= kindCount) {
		return dissect.No
	}
	e := d.weigh(p)
	address := p.Flow.Ends[e.server]
	switch isSound := e.valid > 0 && e.invalid <= e.valid/4; {
	case e.signed,
		isSound && e.steps >= enoughSteps,
		isSound && d.servers[address] != nil,
		e.invalid == 0 && p.Final && e.steps >= 2,
		e.invalid == 0 && e.queries > 0 && (address.Port() == defaultPort || d.roster.hasSearched(p.Flow.Ends[e.server.Other()])):
		return dissect.Yes
	case e.invalid > e.valid && !p.Forced:
		return dissect.No
	}
	return dissect.Maybe
}

// weigh returns the evidence for the side that is likelier to be the server.
func (d *dissector) weigh(p dissect.Probe) evidence {
	score := func(e evidence) int {
		points := 4 * (e.valid + e.steps)
		if address := p.Flow.Ends[e.server]; d.servers[address] != nil {
			points += 2
		} else if address.Port() == defaultPort {
			points++
		}
		return points
	}
	sender, recipient := d.weighAs(0, p.Packets), d.weighAs(1, p.Packets)
	if score(sender) > score(recipient) {
		return sender
	}
	return recipient
}

func (d *dissector) weighAs(server dissect.Side, packets []dissect.Packet) evidence {
	e, m := evidence{server: server}, &d.message
	newest := [2]int{-1, -1}
	for i := range packets {
		data, way := packets[i].Data, up
		if packets[i].From == server {
			way = down
		}
		fits := m.fits(data, reading{direction: way}) || m.kind == kindGameData && m.fits(data, reading{direction: way, lowres: true})
		if !fits || !m.isUsual(way) {
			e.invalid++
			continue
		}
		e.valid++
		e.signed = e.signed || m.isSigned(way, e.queries > 0)
		switch m.kind {
		case kindQuery:
			e.queries++
		case kindGameData:
			last := int(m.tics.first) + m.tics.count
			if step := uint8(last - newest[way]); newest[way] >= 0 && step > 0 && step <= longestStep {
				e.steps++
			}
			newest[way] = last
			e.widthVotes += widthVote(m, data, way)
		}
	}
	return e
}

// isUsual reports whether the game would have sent the message in this form.
func (m *message) isUsual(d direction) bool {
	switch m.kind {
	case kindSyn:
		return m.reliable == (d == down)
	case kindGameStart:
		return m.reliable && (d == down || m.settings.rules.players == 1)
	case kindLaunch, kindConsoleMessage:
		return m.reliable
	case kindGameData:
		return !m.reliable && m.tics.count > 0
	}
	return !m.reliable
}

func (m *message) isSigned(d direction, wasQueried bool) bool {
	switch m.kind {
	case kindSyn:
		return d == up || m.hello.speaksDoom
	case kindQueryResponse:
		return m.hello.speaksDoom || wasQueried
	case kindWaitingData:
		l := &m.lobby
		return l.count > 0 && l.count <= l.limit && l.limit <= maxPlayers && len(l.addresses[0]) > 0
	}
	return false
}
