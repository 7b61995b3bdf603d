package ggpo

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// session is one match: the links that meet at a host, whose links all
// share its port.
type session struct {
	match   dissect.Match
	flows   []*flow
	hosts   [slots]netip.AddrPort
	outputs [slots][]dissect.Stream
	cutOffs [slots]cutOff
	tick    int64 // where it has come to
	time    capture.Time
}

// cutOff is the last tick for which a host uses a player's input.
type cutOff struct {
	last      int64
	sightings int
	isSet     bool
}

func (s *stream) sender() netip.AddrPort { return s.flow.info.Ends[s.from] }

func (s *session) isAnothers(slot int, host netip.AddrPort) bool {
	return s.hosts[slot].IsValid() && s.hosts[slot] != host
}

// findSession returns the match that one of the flow's hosts is playing at
// about this tick and time, or nil.
func (f *flow) findSession(now *rebuilt) *session {
	for _, s := range f.sessions {
		if max(s.tick-now.tick, now.tick-s.tick) > 2*window || now.time.Sub(s.time).Abs() > timeout {
			continue
		}
		if slices.ContainsFunc(s.flows, func(other *flow) bool {
			return slices.Contains(other.info.Ends[:], f.info.Ends[0]) || slices.Contains(other.info.Ends[:], f.info.Ends[1])
		}) && !s.rulesOut(f) {
			return s
		}
	}
	return nil
}

// rulesOut reports whether a host of the flow could have no slot in the
// session, as when a relay carries several matches on one port.
func (s *session) rulesOut(f *flow) bool {
	for side := range f.streams {
		stream := &f.streams[side]
		if !stream.identity.toPlayer || !stream.inputs.started {
			continue
		}
		misses, hasRoom := stream.identity.misses, false
		for slot := range misses {
			hasRoom = hasRoom || misses[slot] == slices.Min(misses[:]) && !s.isAnothers(slot, stream.sender())
		}
		if !hasRoom {
			return true
		}
	}
	return false
}

func (f *flow) enter(now *rebuilt) {
	f.session = f.findSession(now)
	if f.session == nil {
		f.session = &session{match: f.out.Match(dissect.MatchInfo{}), tick: now.tick, time: now.time}
		f.sessions = append(f.sessions, f.session)
	}
	f.session.flows = append(f.session.flows, f)
	for slot, c := range f.cutOffs {
		if c.isSet {
			f.session.cut(slot, c.last)
		}
	}
}

func (f *flow) leave(s *session) {
	s.flows = slices.DeleteFunc(s.flows, func(other *flow) bool { return other == f })
	if len(s.flows) == 0 {
		s.match.Close()
		f.sessions = slices.DeleteFunc(f.sessions, func(other *session) bool { return other == s })
	}
}

func (s *session) add(player int, out dissect.Stream) {
	s.outputs[player] = append(s.outputs[player], out)
	if c := s.cutOffs[player]; c.isSet {
		out.CutOff(c.last, disconnectReason(player))
	}
}

// cut keeps the lowest cut-off, which is the one that the survivors converge on.
func (s *session) cut(player int, last int64) {
	if c := &s.cutOffs[player]; !c.isSet || last < c.last {
		*c = cutOff{last: last, isSet: true}
		for _, out := range s.outputs[player] {
			out.CutOff(last, disconnectReason(player))
		}
	}
}

func disconnectReason(player int) string {
	return fmt.Sprintf("player %d was disconnected, and the others play zero input for it from there", player)
}

// noteDisconnects believes a lone flag only on its second sighting, since a
// damaged one would hide every later difference.
func (s *stream) noteDisconnects(p *dissect.Packet, m *message) {
	f := s.flow
	s.disconnected = s.disconnected || m.disconnectRequest
	for slot, status := range m.status {
		c := &f.cutOffs[slot]
		if !status.flag() || c.isSet && c.last <= status.tick() {
			continue
		}
		c.sightings++
		if c.sightings < 2 && !m.disconnectRequest {
			continue
		}
		if !c.isSet {
			f.out.Alert(p.Place, disconnectAlert, fmt.Sprintf("%s has disconnected player %d, and uses zero input for it after tick %d", p.Src(), slot, status.tick()))
		}
		c.last, c.isSet = status.tick(), true
		if f.session != nil {
			f.session.cut(slot, c.last)
		}
	}
}
