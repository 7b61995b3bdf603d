package ggpo

import (
	"fmt"
	"math/bits"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/resend"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	window        = 64  // ticks that a sender can have unacknowledged
	maxFrameDelay = 255 // up to which the unsent ticks at the start are filled in
)

// rebuilder turns a stream's records into inputs. A tick is held back until no
// more copies of it can come, since a conflict decides what it is worth.
type rebuilder struct {
	started      bool
	size         int
	oldest, next int64 // the ticks held
	held         []heldTick
	ledger       resend.Ledger

	hasValue       bool
	afterGap       bool
	value, unknown inputBits // of the tick before oldest
}

type heldTick struct {
	record
	frame     int
	time      capture.Time
	confirmed bool // by another copy

	rival      record // a later copy that differs, if rivalFrame is not 0
	rivalFrame int
}

func (r *rebuilder) at(tick int64) *heldTick { return &r.held[tick%window] }

// take follows the receiver: the first accepted copy of a tick wins.
func (s *stream) take(p *dissect.Packet, m *message) {
	r := &s.inputs
	switch {
	case !r.started:
		r.started, r.size, r.oldest, r.next, r.held = true, m.size, m.start, m.start, make([]heldTick, window)
	case m.size != r.size:
		s.flow.out.Malformed(p.Place, wire.Errorf(m.bitsOffset-1, "input_size is %d, and was %d before", m.size, r.size))
		s.flow.out.Unread(p.Place, "a malformed input message")
		return
	case m.start > r.next:
		s.flow.out.Alert(p.Place, gapAlert, fmt.Sprintf("the capture lacks ticks %d to %d from %s", r.next, m.start-1, p.Src()))
		s.flush()
		r.oldest, r.next, r.hasValue = m.start, m.start, false
	}
	// If more packets are missing than it has older ticks that are new, this one
	// may only repeat one of them.
	if s.skipped <= m.last()-r.next {
		r.ledger.Saw(m.last())
	}
	s.skipped = 0
	for b, tick := m.bits, m.start; b.more(); tick++ {
		switch copied := b.record(); {
		case tick == r.next:
			if r.next-r.oldest == window {
				s.release()
			}
			*r.at(tick) = heldTick{record: copied, frame: p.Frame, time: p.Time}
			r.next++
		case tick < r.oldest:
		case copied == r.at(tick).record:
			r.at(tick).confirmed = true
		default:
			s.conflict(p, tick, &copied)
		}
	}
	for r.oldest < m.start {
		s.release()
	}
}

func (s *stream) conflict(p *dissect.Packet, tick int64, copied *record) {
	held := s.inputs.at(tick)
	if held.rivalFrame != 0 {
		return
	}
	held.rival, held.rivalFrame = *copied, p.Frame
	s.flow.out.Alert(p.Place, conflictAlert, fmt.Sprintf("this copy of tick %d from %s differs from the one in %s, so one of them was altered; the receiver skips the later copy",
		tick, p.Src(), p.Cite(held.frame)))
}

func (s *stream) flush() {
	for s.inputs.oldest < s.inputs.next {
		s.release()
	}
}

// release turns the oldest held tick into a sample.
func (s *stream) release() {
	r := &s.inputs
	tick, held := r.oldest, r.at(r.oldest)
	r.oldest++
	if !r.hasValue {
		s.restart(tick, held)
	}
	s.checkRedundancy(tick, held)
	before, unknownBefore := r.value, r.unknown
	held.apply(&r.value, &r.unknown, r.size)
	// Copies that all agree stand for those that the capture lacks.
	isUnsure := r.ledger.MayLack(tick) && (held.rivalFrame != 0 || !held.confirmed)
	s.emit(rebuilt{tick, held.frame, held.time, r.value, r.unknown, r.afterGap, isUnsure})
	r.afterGap = false
	switch {
	case held.rivalFrame == 0:
	case isUnsure: // either copy may be the altered one, so no later tick may rest on them
		r.afterGap = true
		for i := range r.size {
			r.unknown[i] |= held.assigned[i] ^ held.rival.assigned[i] | held.on[i] ^ held.rival.on[i]
		}
	case unknownBefore == (inputBits{}): // unknown bits are compared by their changes, which need one value a tick
		held.rival.apply(&before, &unknownBefore, r.size)
		s.emit(rebuilt{tick: tick, frame: held.rivalFrame, time: held.time, value: before})
	}
}

func (c *record) apply(value, unknown *inputBits, size int) {
	for i := range size {
		value[i], unknown[i] = value[i]&^c.assigned[i]|c.on[i], unknown[i]&^c.assigned[i]
	}
}

// restart sets the input before the first tick of an unbroken run.
func (s *stream) restart(tick int64, first *heldTick) {
	r := &s.inputs
	r.hasValue, r.value, r.unknown = true, inputBits{}, inputBits{}
	r.afterGap = !s.origin.startsAt(tick)
	if r.afterGap {
		for i := range r.size {
			r.unknown[i] = 0xff
		}
		return
	}
	if tick <= maxFrameDelay { // every host plays zero for the ticks that frame delay skips
		for skipped := range tick {
			s.emit(rebuilt{tick: skipped, frame: first.frame, time: first.time})
		}
	}
}

func (s *stream) checkRedundancy(tick int64, held *heldTick) {
	r := &s.inputs
	for i := range r.size {
		if same := held.assigned[i] &^ r.unknown[i] &^ (held.on[i] ^ r.value[i]); same != 0 {
			at := dissect.Place{Flow: s.flow.info, From: s.from, Frame: held.frame, Time: held.time}
			s.flow.out.Alert(at, redundantAlert, fmt.Sprintf("tick %d from %s gives bit %d the value that it has, so a record up to here was altered",
				tick, at.Src(), 8*i+bits.TrailingZeros8(same)))
			return
		}
	}
}
