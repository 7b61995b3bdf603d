package ggpo

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	handshakeRounds = 5
	// After a silence this long, GGPO has given the stream up. If it goes on
	// all the same, it is the capture that had a hole.
	timeout    = 5 * time.Second
	stallAfter = time.Second
	stallLead  = 4 // ticks ahead of the other host
)

// flow decodes one link between two hosts.
type flow struct {
	*dissector
	info      *dissect.Flow
	link      dissect.Link
	streams   [2]stream
	session   *session  // nil until a stream's sender is known
	retired   [2]uint16 // the magics of the session before, whose packets may linger
	cutOffs   [slots]cutOff
	message   message
	lastFrame int
}

// stream is one direction of a link.
type stream struct {
	flow *flow
	from dissect.Side

	magic        uint16
	accepted     uint16 // the sequence number that the receiver last took
	acceptedAt   capture.Time
	strangers    int // packets in a row with another magic
	shaking      bool
	rounds       int // of its sender's handshake
	request      awaited
	report       awaited
	highestAck   int64
	newestAt     capture.Time // when it last had a new tick
	stallTold    bool
	disconnected bool
	skipped      int64 // sequence numbers left out since the last records

	origin   origin
	identity identity
	inputs   rebuilder
}

// awaited is a request that has had no reply yet.
type awaited struct {
	token  uint32
	time   capture.Time
	isOpen bool
}

func (f *flow) begin() {
	f.link, f.session, f.cutOffs = f.out.Link(f.info), nil, [slots]cutOff{}
	for side := range dissect.Side(2) {
		f.retired[side] = f.streams[side].magic
		f.streams[side] = stream{flow: f, from: side, highestAck: -1, identity: identity{slot: unknownSlot}}
	}
}

func (s *stream) opposite() *stream { return &s.flow.streams[s.from.Other()] }

// partsOf takes joined datagrams apart: messages that have one magic.
func partsOf(p *dissect.Packet) []dissect.Packet {
	first, whole := message{}, wire.Quiet(p.Data, wire.LittleEndian)
	_ = first.parse(&whole) // it fails where a second message begins
	return p.Parts(whole.Offset(), func(data []byte) bool {
		m, r := message{}, wire.Quiet(data, wire.LittleEndian)
		return m.parse(&r) == nil && m.magic == first.magic
	})
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	m, r := &f.message, wire.New(p.Data, wire.LittleEndian)
	if err := m.parse(&r); err != nil {
		if dissect.DecodeAll(f, partsOf(p)) {
			return
		}
		f.out.Malformed(p.Place, err)
		if m.kind == input && m.magic == f.streams[p.From].magic {
			f.out.Unread(p.Place, "a malformed input message")
		}
		return
	}
	if !f.out.Count(p.Flow) {
		f.out.Message(dissect.Message{Place: p.Place, Kind: kindNames[m.kind], Data: p.Data, Tick: m.last(), HasTick: m.records > 0, View: view{}})
	}
	if !f.belongs(p, m) {
		return
	}
	s := &f.streams[p.From]
	f.lastFrame = p.Frame
	identity := p.Data
	if m.records > 0 { // the last byte may end in junk, which a relay need not keep
		identity = identity[:len(identity)-1]
	}
	f.link.Packet(p, identity)
	s.watchOrigin(m)
	s.watchRole(m)
	s.timeReplies(p, m)
	if !s.accepts(p, m) {
		if m.records > 0 {
			s.inputs.ledger.Saw(m.last())
		}
		return
	}
	if m.hasAck() && m.ack > s.highestAck {
		s.highestAck = m.ack
		s.opposite().inputs.ledger.Acked(m.ack)
	}
	if m.kind == input {
		s.noteDisconnects(p, m)
	}
	if m.records > 0 {
		s.watchForStall(p, m)
		s.take(p, m)
	}
}

// belongs checks a packet's magic, and starts anew if it opens another session.
func (f *flow) belongs(p *dissect.Packet, m *message) bool {
	const convincing = 8 // packets in a row, if the capture missed the handshake
	s := &f.streams[p.From]
	opens := m.kind == syncRequest && m.sequence == 0
	isRepeat := opens && s.inputs.started && p.Time.Sub(s.acceptedAt) > timeout // a game that never seeds its generator
	switch {
	case m.magic == s.magic && !isRepeat:
		s.strangers = 0
		return true
	case m.magic == f.retired[p.From] && !m.isHandshake():
		return false
	case s.magic == 0:
	case m.isHandshake() && m.sequence < 4*handshakeRounds, s.strangers >= convincing:
		f.Close(p.Time)
		f.begin()
	default:
		s.strangers++
		if s.strangers == 1 {
			f.out.Alert(p.Place, magicAlert, fmt.Sprintf("the magic is 0x%04x and should be 0x%04x; the receiver drops the packet", m.magic, s.magic))
		}
		return false
	}
	s.magic = m.magic
	return true
}

// accepts applies the receiver's rules: nothing before its own handshake has
// ended, and nothing older than what it has taken.
func (s *stream) accepts(p *dissect.Packet, m *message) bool {
	switch {
	case m.kind == syncRequest:
		s.shaking = s.rounds < handshakeRounds
	case !m.isHandshake():
		s.shaking, s.rounds = false, handshakeRounds
		isStale := s.acceptedAt != 0 && m.sequence-s.accepted > 1<<15 && p.Time.Sub(s.acceptedAt) < timeout
		if s.opposite().shaking || isStale {
			return false
		}
	}
	if s.acceptedAt != 0 && m.sequence-s.accepted > 1 {
		s.skipped += int64(m.sequence - s.accepted - 1)
	}
	s.accepted, s.acceptedAt = m.sequence, p.Time
	return true
}

func (s *stream) timeReplies(p *dissect.Packet, m *message) {
	other, out := s.opposite(), s.flow.out
	answer := func(a *awaited) bool {
		if !a.isOpen || a.token != m.token {
			return false
		}
		a.isOpen = false
		s.flow.link.Reply(p, p.Time.Sub(a.time))
		out.Measure(p.Place, dissect.RoundTrip(0), dissect.Milliseconds(p.Time.Sub(a.time)))
		return true
	}
	switch {
	case m.kind == syncRequest && m.token != s.request.token:
		s.request = awaited{m.token, p.Time, true}
	case m.kind == syncReply && answer(&other.request):
		other.rounds++
		if other.rounds >= handshakeRounds {
			other.shaking = false
		}
	case m.kind == qualityReport && m.token != s.report.token:
		s.report = awaited{m.token, p.Time, true}
		out.Measure(p.Place, frameAdvantage, float64(m.advantage))
	case m.kind == qualityReply:
		answer(&other.report)
	}
}

func (s *stream) watchForStall(p *dissect.Packet, m *message) {
	if m.last() >= s.inputs.next || !s.inputs.started {
		s.newestAt, s.stallTold = p.Time, false
		return
	}
	const second = capture.Time(time.Second)
	waited, isCoarse := p.Time.Sub(s.newestAt), p.Time%second == 0 && s.newestAt%second == 0
	// A host that has all the other's inputs is paused or has finished, and one
	// that has none waits for the match to begin.
	isWaiting := m.ack >= 0 && m.last()-m.ack >= stallLead && !s.disconnected && !s.opposite().disconnected
	if !isWaiting || waited < stallAfter || isCoarse && waited < 2*stallAfter || s.stallTold {
		return
	}
	s.stallTold = true
	s.flow.out.Alert(p.Place, stallAlert, fmt.Sprintf("%s has sent no new tick since %d for %s; it has the inputs of %s up to tick %d",
		p.Src(), m.last(), waited.Round(100*time.Millisecond), p.Dst(), m.ack))
}

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) {
	for side := range f.streams {
		f.streams[side].flush()
	}
	for side := range f.streams {
		f.streams[side].identify(true)
	}
	if f.session != nil {
		f.leave(f.session)
	}
}
