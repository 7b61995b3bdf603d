package retroarch

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	defaultPort = 55435
	// tickRun inputs or noinputs for ticks in a row show a connection whose
	// greetings the capture missed.
	tickRun = 4
	// maxUnmatched is the bytes that may pass without such a run. A savestate can be
	// longer, but the flow is then tried again.
	maxUnmatched = 32 << 10
)

// sighting is what the held packets of a flow show.
type sighting struct {
	sides   [2]sideSighting
	bytes   int
	isOther bool // a direction opens with something else
}

type sideSighting struct {
	hasGreeting bool
	asHost      int // commands that only a host sends, less those that only a client does
	client      int // of its last input
	ticks       [maxClients]int64
	successions int
}

func survey(packets []dissect.Packet) (seen sighting) {
	var splitters [2]splitter
	for i := range packets {
		p := &packets[i]
		s, segment := &splitters[p.From], p.Data
		seen.bytes += len(segment)
		if p.Gap {
			s.lose(segment)
		}
		isFirst := !s.isGreeted && len(s.partial) == 0 && len(segment) > 0
		if isFirst && segment[0] != signature[0] && !seen.sides[p.From.Other()].hasGreeting {
			seen.isOther = true
			return seen
		}
		for piece, ok := s.next(&segment); ok; piece, ok = s.next(&segment) {
			seen.sides[p.From].add(piece)
			seen.isOther = seen.isOther || piece.isGreeting && !seen.sides[0].hasGreeting && !seen.sides[1].hasGreeting
		}
	}
	return seen
}

func (s *sideSighting) add(p piece) {
	r := wire.New(p.data, wire.BigEndian)
	if p.isGreeting {
		s.addGreeting(&r)
		return
	}
	var c command
	if p.err != nil || c.parse(&r, p.header, 0) != nil {
		return
	}
	switch {
	case c.from == onlyHost, c.code == input && c.client == hostClient:
		s.asHost++
	case c.from == onlyClient:
		s.asHost--
	}
	if c.code == input || c.code == noInput {
		if c.tick == s.ticks[c.client]+1 {
			s.successions++
		}
		s.ticks[c.client], s.client = c.tick, c.client
	}
}

// addGreeting knows a client by its range of versions, where a host has 0 or a
// random salt. Before version 6 the two look alike.
func (s *sideSighting) addGreeting(r *wire.Reader) {
	const mostVersions = 255
	var g greeting
	g.parse(r, false)
	s.hasGreeting = isGreeting(g.signature)
	if s.hasGreeting && g.version <= g.highest && g.highest <= mostVersions {
		s.asHost--
	}
}

func (s *sighting) knowsHost() bool { return s.sides[0].asHost != s.sides[1].asHost }

func (s *sighting) likeliestHost(flow *dissect.Flow) dissect.Side {
	if s.sides[0].asHost > s.sides[1].asHost || !s.knowsHost() && flow.Ends[0].Port() == defaultPort {
		return 0
	}
	return 1
}

// Recognize implements dissect.Dissector.
func (*dissector) Recognize(p dissect.Probe) dissect.Recognition {
	seen := survey(p.Packets)
	a, b := &seen.sides[0], &seen.sides[1]
	isGreeted := a.hasGreeting || b.hasGreeting
	isPlaying := a.successions+b.successions >= tickRun
	switch {
	case (isGreeted || isPlaying) && (seen.knowsHost() || p.Final):
		return dissect.Yes
	case seen.isOther, !isGreeted && !isPlaying && seen.bytes > maxUnmatched:
		return dissect.No
	}
	return dissect.Maybe
}
