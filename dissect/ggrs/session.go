package ggrs

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// The links of one match stay this close to each other, or GGRS gives one up.
const (
	maxLead    = 256 // ticks
	maxSilence = 10 * time.Second
)

// session is one match: the links that meet at a host.
type session struct {
	match   dissect.Match
	flows   int
	players int
	hosts   map[int]netip.AddrPort // by player
	outputs map[int][]dissect.Stream
	cutOffs map[int]int64
	tick    int64 // where it has come to
	time    capture.Time
}

// departure is a host's word that it uses a player's inputs only up to a tick.
type departure struct {
	last      int64
	sightings int
}

func (s *stream) sender() netip.AddrPort { return s.flow.info.Ends[s.from] }

// neighbours yields the open flows that share a host with f, and f itself.
func (f *flow) neighbours(yield func(*flow) bool) {
	for _, end := range f.info.Ends {
		for _, other := range f.flowsAt[end] {
			if !yield(other) {
				return
			}
		}
	}
}

// join puts the flow of a stream that is settling into a session.
func (s *stream) join() {
	f, l := s.flow, &s.layout
	if f.session == nil {
		f.session = s.findSession()
		f.session.flows++
		for player, d := range f.gone {
			f.session.cutOff(player, d)
		}
	}
	if !l.isRelayed {
		for _, player := range l.seated {
			f.session.hosts[player] = s.sender()
		}
	}
}

func (s *stream) findSession() *session {
	for other := range s.flow.neighbours {
		if other.session != nil && other.session.admits(s) {
			return other.session
		}
	}
	return &session{
		match: s.flow.out.Match(dissect.MatchInfo{}), players: s.layout.players, tick: s.newest, time: s.newestAt,
		hosts: map[int]netip.AddrPort{}, outputs: map[int][]dissect.Stream{}, cutOffs: map[int]int64{},
	}
}

// admits keeps apart the matches that a relay carries on one port, and those
// that one host plays in turn.
func (n *session) admits(s *stream) bool {
	l := &s.layout
	if l.players != n.players || !n.isNear(s) {
		return false
	}
	for _, player := range l.seated {
		if host, ok := n.hosts[player]; ok && !l.isRelayed && host != s.sender() {
			return false
		}
	}
	return true
}

func (n *session) isNear(s *stream) bool {
	return max(n.tick-s.newest, s.newest-n.tick) <= maxLead && s.newestAt.Sub(n.time).Abs() <= maxSilence
}

func (f *flow) leave() {
	if f.session == nil {
		return
	}
	for other := range f.neighbours { // which could not join once the session has ended
		if f.session.flows == 1 && other.session == nil && (f.session.isNear(&other.streams[0]) || f.session.isNear(&other.streams[1])) {
			other.settle()
		}
	}
	f.session.flows--
	if f.session.flows == 0 {
		f.session.match.Close()
	}
	f.session = nil
}

func (n *session) open(link dissect.Link, info dissect.StreamInfo, player int) dissect.Stream {
	out := n.match.Stream(link, info)
	n.outputs[player] = append(n.outputs[player], out)
	if last, ok := n.cutOffs[player]; ok {
		out.CutOff(last, cutOffReason(player))
	}
	return out
}

// cutOff keeps the lowest tick, which is the one that the others converge on.
func (n *session) cutOff(player int, d *departure) {
	if last, ok := n.cutOffs[player]; !d.isBelieved() || ok && last <= d.last {
		return
	}
	n.cutOffs[player] = d.last
	for _, out := range n.outputs[player] {
		out.CutOff(d.last, cutOffReason(player))
	}
}

func cutOffReason(player int) string { return fmt.Sprintf("player %d was disconnected", player) }

// isBelieved wants two messages, since a damaged flag would hide every later difference.
func (d *departure) isBelieved() bool { return d.sightings >= 2 }

func (f *flow) noteDepartures(p *dissect.Packet, m *message) {
	for player := range m.status.players() {
		if !m.status.isGone(player) {
			continue
		}
		if f.gone == nil {
			f.gone = map[int]*departure{}
		}
		d, last := f.gone[player], m.status.tick(player)
		if d == nil {
			d = &departure{}
			f.gone[player] = d
		}
		wasBelieved := d.isBelieved()
		d.sightings++
		if !wasBelieved || last < d.last {
			d.last = last
		}
		if !wasBelieved && d.isBelieved() {
			f.out.Alert(p.Place, disconnectAlert, fmt.Sprintf("%s has disconnected player %d, and uses its inputs up to tick %d", p.Src(), player, last))
		}
		if f.session != nil {
			f.session.cutOff(player, d)
		}
	}
}
