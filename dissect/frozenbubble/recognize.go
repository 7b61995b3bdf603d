package frozenbubble

import (
	"bytes"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	usualPort = 1511
	// A game joined midway is claimed on this much evidence. A message with
	// numbers in it counts for tellingWeight, and one without for 1.
	enoughEvidence = 12
	lastEvidence   = 6 // when the capture has no more
	tellingWeight  = 3
	longestUnended = 256 // of a game message; longer chat only delays recognition
)

// Recognize implements dissect.Dissector.
func (*dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if p.Flow.Transport == capture.UDP {
		if _, err := parseDatagram(p.Packets[0].Data); err != nil {
			return dissect.No
		}
		return dissect.Yes
	}
	if first := p.Packets[0].Data; !p.Flow.IsStream() && !isLobbyLine(first) && bytes.IndexByte(first, '\n') < 0 {
		return dissect.No // a WebSocket message holds whole lines
	}
	s := surveyOf(p)
	switch {
	case s.tagged:
		return dissect.Yes
	case s.foreign:
		return dissect.No
	case s.evidence >= enoughEvidence && s.serverKnown, s.evidence >= lastEvidence && p.Final:
		return dissect.Yes
	}
	return dissect.Maybe
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	if p.Flow.Transport == capture.UDP {
		return discovery{d}
	}
	s := surveyOf(p)
	return &connection{dissector: d, flow: p.Flow, server: s.server, ids: s.ids}
}

// survey is what the first payloads of a TCP flow show.
type survey struct {
	tagged      bool // a lobby line
	foreign     bool // something that is no part of the protocol
	evidence    int
	server      dissect.Side
	serverKnown bool
	ids         idSet
	lastID      [2]byte // by side
}

func surveyOf(p dissect.Probe) (s survey) {
	if ends := p.Flow.Ends; ends[1].Port() == usualPort || ends[0].Port() != usualPort && ends[1].Port() < ends[0].Port() {
		s.server = 1
	}
	s.serverKnown = p.Flow.Ends[s.server].Port() == usualPort
	var sides [2]direction
	for i := 0; i < len(p.Packets) && !s.tagged && !s.foreign; i++ {
		s.read(&p.Packets[i], &sides[p.Packets[i].From])
	}
	return s
}

func (s *survey) setServer(side dissect.Side) { s.server, s.serverKnown = side, true }

func (s *survey) read(p *dissect.Packet, d *direction) {
	data := p.Data
	if p.Gap {
		d.lines.reset()
		d.resuming = true
	}
	for len(data) > 0 && !s.tagged && !s.foreign {
		line, tooLong := d.lines.next(&data)
		if line == nil {
			unended := d.lines.partial
			s.foreign = tooLong || bytes.IndexByte(unended, 0) >= 0 || len(unended) > longestUnended && !isLobbyLine(unended) && !d.resuming
			continue
		}
		s.foreign = !s.weigh(lineOf(line), p.From) && !d.resuming || bytes.IndexByte(line, 0) >= 0
		d.resuming = false
	}
}

// weigh reports whether a line belongs to the protocol.
func (s *survey) weigh(line span, from dissect.Side) bool {
	if l, err := parseLobbyLine(line, false); err == nil {
		s.tagged = true
		if !l.cutColon() {
			from = from.Other()
		}
		s.setServer(from)
		return true
	}
	var m move
	if len(line.data) < 2 || m.parse(line.from(1)) != nil {
		return false
	}
	id := line.data[0]
	s.ids.add(id)
	switch {
	case strings.IndexByte("abfsmM", m.code) >= 0:
		s.evidence += tellingWeight
	case id < ' ' && id != '\t' && id != '\r': // text never starts a line so
		s.evidence++
	}
	switch {
	case m.isKeepAlive():
		s.setServer(from.Other())
	case m.code == 'l', s.lastID[from] != 0 && s.lastID[from] != id:
		s.setServer(from)
	}
	s.lastID[from] = id
	return true
}
