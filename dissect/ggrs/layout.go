package ggrs

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const (
	// surveyBases is how many bases a stream's messages must have had before its
	// packing is judged. On one base, a button that is held can pass for a length.
	surveyBases = 16
	// sharedBases is how long a stream that may have several players waits for the
	// other streams to claim some.
	sharedBases = 64
	// maxBacklog is the bytes of events that may wait for a stream's layout.
	maxBacklog    = 1 << 20
	eventOverhead = 128
)

// layout is how a stream's messages divide into ticks and players. No message
// says so, and its events wait until many together have.
type layout struct {
	votes         packingVotes
	forSpectators int   // messages that look so
	bases         int   // that the messages have had
	newestStart   int64 // of a message
	backlog       []event
	backlogSize   int
	surveyedAt    int // the number of bases

	packing packing
	size    int // of the first record
	players int // in the match
	// candidates is the players whose newest tick at the sender is that of the
	// last record: its own, and on a fast link those of hosts that run just ahead.
	candidates []int
	seated     []int // whose inputs a record holds; nil if that cannot be told
	isRelayed  bool  // the recipient is a spectator
	isSettled  bool
}

// event is a stream's input or checksum, or the recipient's ack of it.
type event struct {
	kind   kind
	at     dissect.Place
	tick   int64  // the start, the checksum's tick, or the ack
	data   []byte // the entries, or the checksum
	status statusList
}

func (l *layout) vote(m *message, entries []byte) {
	if l.isSettled {
		return
	}
	l.votes.add(m, entries)
	if m.isForSpectator() {
		l.forSpectators++
	}
	if m.start != l.newestStart {
		l.newestStart = m.start
		l.bases++
	}
}

func (l *layout) likeliestPacking() packing {
	if l.isSettled {
		return l.packing
	}
	return l.votes.leader()
}

// deliver acts on an event, or keeps a copy until the layout is settled.
func (s *stream) deliver(e *event) {
	l := &s.layout
	if l.isSettled {
		s.act(e)
		return
	}
	if l.votes.messages == 0 && e.kind == inputAck { // of which only the newest matters
		l.backlog, l.backlogSize = l.backlog[:0], 0
	}
	l.backlog = append(l.backlog, event{e.kind, e.at, e.tick, bytes.Clone(e.data), bytes.Clone(e.status)})
	l.backlogSize += eventOverhead + len(e.data) + len(e.status)
	if isFull := l.backlogSize >= maxBacklog; isFull || l.bases >= l.surveyedAt+surveyBases {
		l.surveyedAt = l.bases
		s.survey()
		s.settle(isFull)
	}
}

// survey works out what the stream's own backlog shows.
func (s *stream) survey() {
	l := &s.layout
	if l.isSettled {
		return
	}
	l.packing, l.isRelayed = l.votes.leader(), isNearlyAll(l.forSpectators, l.votes.messages)
	var atLast []int
	for _, e := range l.backlog {
		if e.kind != input || l.packing.count(e.data) == 0 {
			continue
		}
		if atLast == nil {
			first, _ := l.packing.cut(e.data)
			l.size, l.players, atLast = len(first), e.status.players(), make([]int, e.status.players())
		}
		last := e.tick + int64(l.packing.count(e.data)) - 1
		for player := range min(l.players, e.status.players()) {
			if e.status.tick(player) == last {
				atLast[player]++
			}
		}
	}
	l.candidates = nil
	for player, count := range atLast {
		if l.isRelayed || count == slices.Max(atLast) && isNearlyAll(count, l.votes.messages) {
			l.candidates = append(l.candidates, player)
		}
	}
}

// settle ends the wait if the layout is clear, or if it is final.
func (s *stream) settle(final bool) {
	l := &s.layout
	if l.isSettled {
		return
	}
	l.seated = s.seatedPlayers(final)
	if l.seated == nil && !final {
		return
	}
	l.isSettled = true
	if l.packing != unknownPacking {
		s.receiver = receiver{stream: s, acked: noTick, kept: defaultKept, records: make([]record, maxRecords+1)}
		s.openInputs()
	}
	for i := range l.backlog {
		s.act(&l.backlog[i])
	}
	l.backlog, l.votes.sizes = nil, nil
}

// seatedPlayers returns whose inputs a record holds, or nil if that is not clear.
func (s *stream) seatedPlayers(final bool) []int {
	l, players := &s.layout, s.unclaimedCandidates()
	switch {
	case len(players) == 0 || l.size%len(players) != 0:
		return nil
	case len(players) == 1 || l.isRelayed:
		return players
	case l.bases < sharedBases && !final:
		return nil
	}
	other := s.opposite()
	if other.layout.size*len(players) != l.size*len(other.unclaimedCandidates()) { // all players' inputs have one size
		return nil
	}
	return players
}

func (s *stream) unclaimedCandidates() []int {
	if s.layout.isRelayed {
		return s.layout.candidates
	}
	return slices.DeleteFunc(slices.Clone(s.layout.candidates), s.isAnothers)
}

// isAnothers reports whether a candidate sits at a host that runs ahead of the
// sender. Such a host's stream has fewer candidates.
func (s *stream) isAnothers(player int) bool {
	for f := range s.flow.neighbours {
		for side := range f.streams {
			other := &f.streams[side]
			theirs := other.layout.candidates
			if other.sender() != s.sender() && len(theirs) < len(s.layout.candidates) && slices.Contains(theirs, player) {
				return true
			}
		}
	}
	return false
}
