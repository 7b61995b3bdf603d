package ggpo

import (
	"strconv"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	unknownSlot = -1
	// maxWaiting is how many ticks wait for their sender to be known before
	// the likeliest one is taken.
	maxWaiting = 2048
	// A slot is the sender's once every other has missed this much more often,
	// so that one damaged packet decides nothing.
	clearLead = 2
)

// identity is whose inputs a stream carries. No message says so, but the
// sender's own slot always stands at its newest record.
type identity struct {
	misses     [slots]int
	players    int
	toPlayer   bool // the recipient sends inputs, or its status is a player's
	toWatcher  bool
	unanswered bool // ticks were acknowledged, and yet the sender has received none

	slot    int
	outputs []dissect.Stream // one, or for a spectator one for each player
	isKnown bool
	waiting []rebuilt
	scratch rebuilt // lends its bytes to a sample, so that none is allocated
}

// rebuilt is one tick's input.
type rebuilt struct {
	tick             int64
	frame            int
	time             capture.Time
	value, unknown   inputBits
	afterGap, unsure bool
}

func (s *stream) watchRole(m *message) {
	own, other := &s.identity, &s.opposite().identity
	switch {
	case m.kind == inputAck, m.kind == input && m.records == 0 && m.status == [slots]flaggedTick{}:
		other.toWatcher = true
	case m.records > 0:
		other.toPlayer, own.toPlayer = true, own.toPlayer || m.ack >= 0
		own.unanswered = m.ack < 0 && m.start > s.origin.first
	}
	if own.isKnown || m.records == 0 || m.disconnectRequest {
		return
	}
	for slot, status := range m.status {
		if status.tick() != m.last() {
			own.misses[slot]++
		}
		if status.tick() >= 0 || status.flag() {
			own.players = max(own.players, slot+1)
		}
	}
}

func (s *stream) emit(r rebuilt) {
	id := &s.identity
	if id.isKnown {
		s.addSample(r)
		return
	}
	id.waiting = append(id.waiting, r)
	s.identify(len(id.waiting) >= maxWaiting)
}

func (s *stream) addSample(r rebuilt) {
	id := &s.identity
	id.scratch = r
	for i, out := range id.outputs {
		size := s.inputs.size / len(id.outputs)
		sample := dissect.Sample{Tick: r.tick, Frame: r.frame, Time: r.time, AfterGap: r.afterGap, Unsure: r.unsure, Value: id.scratch.value[i*size : (i+1)*size]}
		if r.unknown != (inputBits{}) {
			sample.Unknown = id.scratch.unknown[i*size : (i+1)*size]
		}
		out.Add(sample)
	}
	if session := s.flow.session; session != nil {
		session.tick, session.time = r.tick, r.time
	}
}

// identify opens the stream's outputs once its sender is clear. If final is
// set, the likeliest must do.
func (s *stream) identify(final bool) {
	id := &s.identity
	if id.isKnown || len(id.waiting) == 0 {
		return
	}
	newest := &id.waiting[len(id.waiting)-1]
	switch slot, isClear := s.likeliestSlot(newest); {
	case !id.toPlayer && (id.toWatcher || final && id.unanswered):
		if id.players > 0 && s.inputs.size%id.players == 0 {
			for player := range id.players {
				s.open(player, true, newest)
			}
		}
	case final && id.players == 0: // only disconnect requests were seen, which name no sender
	case id.toPlayer && isClear, final:
		id.slot = slot
		s.open(slot, false, newest)
	default:
		return
	}
	id.isKnown = true
	for _, r := range id.waiting {
		s.addSample(r)
	}
	id.waiting = nil
}

// likeliestSlot leaves out the slots that other hosts are known to have.
func (s *stream) likeliestSlot(now *rebuilt) (best int, isClear bool) {
	id, session := &s.identity, s.flow.session
	if session == nil {
		session = s.flow.findSession(now)
	}
	best = unknownSlot
	for slot, misses := range id.misses {
		if slot == s.opposite().identity.slot || misses == 0 && session != nil && session.isAnothers(slot, s.sender()) {
			continue
		}
		switch {
		case best == unknownSlot:
			best, isClear = slot, true
		case misses < id.misses[best]:
			best, isClear = slot, id.misses[best]-misses >= clearLead
		case misses-id.misses[best] < clearLead:
			isClear = false
		}
	}
	return max(best, 0), isClear
}

func (s *stream) open(player int, relayed bool, now *rebuilt) {
	f := s.flow
	if f.session == nil {
		f.enter(now)
	}
	out := f.session.match.Stream(f.link, dissect.StreamInfo{
		Kind: dissect.Input, From: s.from, Player: strconv.Itoa(player), Relayed: relayed, Deltas: true,
	})
	s.identity.outputs = append(s.identity.outputs, out)
	if !relayed {
		f.session.hosts[player] = s.sender()
	}
	f.session.add(player, out)
}
