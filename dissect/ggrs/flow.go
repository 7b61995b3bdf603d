package ggrs

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	// magicRun packets in a row with another magic begin a match whose handshake
	// the capture missed.
	magicRun = 8

	stallAfter   = time.Second
	stallLead    = 4 // ticks ahead of the other host
	stallRepeats = 3 // of the last message, so that a clock's step is no stall
)

// flow decodes the link between two hosts.
type flow struct {
	*dissector
	info      *dissect.Flow
	link      dissect.Link
	streams   [2]stream
	retired   [2]uint16 // the magics of the match before, whose packets may linger
	session   *session  // nil until a stream has settled
	gone      map[int]*departure
	opening   opening
	message   message
	lastFrame int
}

// stream is one direction of a link.
type stream struct {
	flow *flow
	from dissect.Side

	magic, rival uint16
	rivalRun     int
	// awaited is the newest requests. A slow link has several under way.
	awaited [8]request
	asked   int

	newest   int64 // the last tick sent, at newestAt
	newestAt capture.Time
	repeats  int
	stalled  bool

	layout   layout
	receiver receiver
	inputs   []dissect.Stream // one for each share of a record
	states   dissect.Stream
	checksum [checksumSize]byte // lends its bytes to a sample
}

// request is a nonce or clock that has had no reply yet.
type request struct {
	token  uint64
	time   capture.Time
	isOpen bool
}

func (f *flow) beginMatch() {
	f.link, f.session, f.gone, f.opening = f.out.Link(f.info), nil, nil, opening{}
	for side := range dissect.Side(2) {
		f.retired[side] = f.streams[side].magic
		f.streams[side] = stream{flow: f, from: side, newest: noTick}
	}
}

func (f *flow) endMatch() {
	f.settle()
	for side := range f.streams {
		f.streams[side].receiver.flush()
	}
	f.leave()
}

// settle makes the best of what the streams have shown so far.
func (f *flow) settle() {
	for side := range f.streams {
		f.streams[side].survey()
	}
	for side := range f.streams {
		f.streams[side].settle(true)
	}
}

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) {
	f.endMatch()
	for _, end := range f.info.Ends {
		f.flowsAt[end] = slices.DeleteFunc(f.flowsAt[end], func(other *flow) bool { return other == f })
		if len(f.flowsAt[end]) == 0 {
			delete(f.flowsAt, end)
		}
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
	m, s := &f.message, &f.streams[p.From]
	r := wire.New(p.Data, wire.LittleEndian)
	err := m.parse(&r)
	if err != nil && dissect.DecodeAll(f, partsOf(p)) {
		return
	}
	if err == nil && m.kind == input {
		f.entries, err = m.unpack(f.entries)
	}
	if err != nil {
		f.out.Malformed(p.Place, err)
		if m.magic == s.magic && (m.kind == input || m.kind == checksumReport) {
			f.out.Unread(p.Place, "a malformed "+kindNames[m.kind]+" message")
		}
		return
	}
	if f.belongs(p, m) {
		s.take(p, m)
	} else {
		s.show(p, m)
	}
}

// belongs checks a packet's magic, and starts anew if it opens another match.
func (f *flow) belongs(p *dissect.Packet, m *message) bool {
	s := &f.streams[p.From]
	switch {
	case m.magic == s.magic:
		s.rivalRun = 0
		return true
	case m.magic == f.retired[p.From] && !m.isHandshake():
		return false
	case s.magic == 0:
		s.magic = m.magic
		return true
	case m.magic != s.rival:
		s.rival, s.rivalRun = m.magic, 0
	}
	s.rivalRun++
	if m.isHandshake() || s.rivalRun == magicRun {
		f.endMatch()
		f.beginMatch()
		s.magic = m.magic
		return true
	}
	if s.rivalRun == 1 {
		f.out.Alert(p.Place, magicAlert, fmt.Sprintf("the magic is 0x%04x and should be 0x%04x; the receiver drops the packet", m.magic, s.magic))
	}
	return false
}

// show reports a message, and returns the number of its records.
func (s *stream) show(p *dissect.Packet, m *message) (records int) {
	shown := dissect.Message{Place: p.Place, Kind: kindNames[m.kind], Data: p.Data, View: view{}}
	switch m.kind {
	case input:
		packing := s.layout.likeliestPacking()
		records = packing.count(s.flow.entries)
		shown.Tick, shown.HasTick, shown.Memo = m.start+int64(records)-1, records > 0, uint64(packing)
	case checksumReport:
		shown.Tick, shown.HasTick = m.tick, true
	}
	s.flow.out.Message(shown)
	return records
}

// take reads a message that has the stream's magic.
func (s *stream) take(p *dissect.Packet, m *message) {
	f := s.flow
	f.lastFrame = p.Frame
	if m.kind == input {
		s.layout.vote(m, f.entries)
	}
	records := s.show(p, m)
	if m.kind != keepAlive { // those are all alike
		f.link.Packet(p, p.Data)
	}
	f.opening.watch(p.From, m, records)
	switch m.kind {
	case syncRequest:
		s.ask(p, m.token)
	case qualityReport:
		s.ask(p, m.token)
		f.out.Measure(p.Place, frameAdvantage, float64(m.advantage))
	case syncReply, qualityReply:
		s.opposite().answer(p, m.token)
	case inputAck:
		s.opposite().deliver(&event{kind: inputAck, tick: m.ack})
	case checksumReport:
		s.deliver(&event{kind: checksumReport, at: p.Place, tick: m.tick, data: m.checksum[:]})
	case input:
		f.noteDepartures(p, m)
		s.watchForStall(p, m, m.start+int64(records)-1)
		s.opposite().deliver(&event{kind: inputAck, tick: m.ack})
		s.deliver(&event{kind: input, at: p.Place, tick: m.start, data: f.entries, status: m.status})
	}
}

func (s *stream) ask(p *dissect.Packet, token uint64) {
	isCopy := slices.ContainsFunc(s.awaited[:], func(r request) bool { return r.token == token })
	if !isCopy {
		s.awaited[s.asked%len(s.awaited)] = request{token, p.Time, true}
		s.asked++
	}
}

func (s *stream) answer(p *dissect.Packet, token uint64) {
	i := slices.IndexFunc(s.awaited[:], func(r request) bool { return r.isOpen && r.token == token })
	if i < 0 {
		return
	}
	s.awaited[i].isOpen = false
	if delay := p.Time.Sub(s.awaited[i].time); delay >= 0 {
		s.flow.link.Reply(p, delay)
		s.flow.out.Measure(p.Place, dissect.RoundTrip(0), dissect.Milliseconds(delay))
	}
}

func (s *stream) watchForStall(p *dissect.Packet, m *message, last int64) {
	if last != s.newest {
		s.newest, s.newestAt, s.repeats, s.stalled = last, p.Time, 0, false
		return
	}
	s.repeats++
	// A host that has all the other's inputs is paused or has finished, and one
	// that has none waits for the match to begin.
	isAhead := m.ack != noTick && last-m.ack >= stallLead && !m.quit
	if waited := p.Time.Sub(s.newestAt); isAhead && !s.stalled && s.repeats >= stallRepeats && waited >= stallAfter {
		s.stalled = true
		s.flow.out.Alert(p.Place, stallAlert, fmt.Sprintf("%s has stood at tick %d for %s, with the inputs of %s up to tick %d",
			p.Src(), last, waited.Round(100*time.Millisecond), p.Dst(), m.ack))
	}
}

// Facts implements dissect.FactFinder.
func (f *flow) Facts() []string {
	for side := range f.streams {
		switch packing := f.streams[side].layout.packing; {
		case packing == chained:
			return []string{"packed as from release 0.12"}
		case packing != unknownPacking:
			return []string{"packed as up to release 0.11"}
		}
	}
	return nil
}
