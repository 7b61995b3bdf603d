package ggpo

import (
	"fmt"
	"math/bits"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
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

	hasValue       bool
	afterGap       bool
	value, unknown inputBits // of the tick before oldest
}

type heldTick struct {
	record
	frame int
	time  capture.Time
	last  int64 // of the message that it came in
	// secondHand means that the receiver had taken a copy that the capture lacks.
	secondHand bool
	// afterSkip means that an earlier packet is missing, which the network lost
	// unless the capture did.
	afterSkip bool
	confirmed bool // by another copy

	rival      record // a later copy that differs, if rivalFrame is not 0
	rivalFrame int
}

func (r *rebuilder) at(tick int64) *heldTick { return &r.held[tick%window] }

// take follows the receiver: the first accepted copy of a tick wins.
func (s *stream) take(p *dissect.Packet, m *message) {
	r := &s.inputs
	isFirst := !r.started
	switch {
	case isFirst:
		*r = rebuilder{started: true, size: m.size, oldest: m.start, next: m.start, held: make([]heldTick, window)}
	case m.size != r.size:
		s.flow.out.Malformed(p.Place, wire.Errorf(m.bitsOffset-1, "input_size is %d, and was %d before", m.size, r.size))
		s.flow.out.Unread(p.Place, "a malformed input message")
		return
	case m.start > r.next:
		s.flow.out.Alert(p.Place, gapAlert, fmt.Sprintf("the capture lacks ticks %d to %d from %s", r.next, m.start-1, p.Src()))
		s.flush()
		r.oldest, r.next, r.hasValue = m.start, m.start, false
	}
	for b, tick := m.bits, m.start; b.more(); tick++ {
		switch copied := b.record(); {
		case tick == r.next:
			if r.next-r.oldest == window {
				s.release()
			}
			secondHand := tick <= s.opposite().highestAck || isFirst && !s.origin.startsAt(m.start)
			*r.at(tick) = heldTick{record: copied, frame: p.Frame, time: p.Time, last: m.last(), secondHand: secondHand, afterSkip: s.skippedSinceInput}
			r.next++
		case tick < r.oldest:
		case copied == r.at(tick).record:
			r.at(tick).confirmed = true
		default:
			s.conflict(p, tick, &copied)
		}
	}
	s.skippedSinceInput = false
	for r.oldest < m.start {
		s.release()
	}
}

// acknowledge takes the receiver's newest tick. One that ends none of the
// capture's messages came in a message that the capture lacks.
func (r *rebuilder) acknowledge(ack int64) {
	if ack < r.oldest || ack >= r.next || r.at(ack).last == ack {
		return
	}
	for tick := ack; tick >= r.oldest && r.at(tick).frame == r.at(ack).frame; tick-- {
		r.at(tick).secondHand = true
	}
}

func (s *stream) conflict(p *dissect.Packet, tick int64, copied *record) {
	held := s.inputs.at(tick)
	if held.rivalFrame != 0 {
		return
	}
	held.rival, held.rivalFrame = *copied, p.Frame
	s.flow.out.Alert(p.Place, conflictAlert, fmt.Sprintf("this copy of tick %d from %s differs from the one in frame %d, so one of them was altered; the receiver skips the later copy",
		tick, p.Src(), held.frame))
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
	// A receiver's own packets can be missing only from its capture, so where some
	// are, a packet to it may be too.
	isDoubtful := held.secondHand || held.afterSkip && s.opposite().hasSkipped
	isUnsure := isDoubtful && (held.rivalFrame != 0 || !held.confirmed)
	s.emit(rebuilt{tick, held.frame, held.time, r.value, r.unknown, r.afterGap, isUnsure})
	// Unknown bits are compared by their changes, which need one value a tick.
	if held.rivalFrame != 0 && !isDoubtful && unknownBefore == (inputBits{}) {
		held.rival.apply(&before, &unknownBefore, r.size)
		s.emit(rebuilt{tick, held.rivalFrame, held.time, before, unknownBefore, r.afterGap, false})
	}
	r.afterGap = isUnsure
	if isUnsure {
		r.discount(held)
	}
}

// discount keeps later ticks from resting on a copy that the receiver may not have used.
func (r *rebuilder) discount(held *heldTick) {
	if held.rivalFrame == 0 {
		r.forget()
		return
	}
	for i := range r.size { // either copy may be the altered one
		r.unknown[i] |= held.assigned[i] ^ held.rival.assigned[i] | held.on[i] ^ held.rival.on[i]
	}
}

func (r *rebuilder) forget() {
	for i := range r.size {
		r.value[i], r.unknown[i] = 0, 0xff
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
	if r.afterGap = !s.origin.startsAt(tick); r.afterGap {
		r.forget()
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
			s.flow.out.Alert(at, redundantAlert, fmt.Sprintf("tick %d from %s gives bit %d the value that it has, so this record or an earlier one was altered",
				tick, at.Src(), 8*i+bits.TrailingZeros8(same)))
			return
		}
	}
}
