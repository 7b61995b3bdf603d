package ggrs

import "github.com/tickshark/tickshark/dissect"

// opening is the evidence that a capture holds the first tick of a flow's
// streams, whose base is zeros. A low tick proves nothing: input delay moves the
// first one, and an ack moves a message's start.
type opening struct {
	hasHandshake bool
	// isBroken means that a message spoke of ticks before the first one seen.
	isBroken bool
	firsts   [2]firstInput
}

// firstInput describes a stream's first input message in the capture.
type firstInput struct {
	isSeen   bool
	start    int64
	isSingle bool // it has one record
	isGrown  bool // a later message has the same start, and more records
}

func (o *opening) watch(from dissect.Side, m *message, records int) {
	own, other := &o.firsts[from], &o.firsts[from.Other()]
	if m.isHandshake() && !own.isSeen && !other.isSeen {
		o.hasHandshake = true
	}
	if (m.kind == input || m.kind == inputAck) && m.ack != noTick && (!other.isSeen || m.ack < other.start) {
		o.isBroken = true
	}
	switch {
	case m.kind != input:
	case !own.isSeen:
		*own = firstInput{isSeen: true, start: m.start, isSingle: records == 1}
	case m.start < own.start:
		o.isBroken = true
	case m.start == own.start && records > 1:
		own.isGrown = true
	}
}

// beginsAt reports whether the side's stream has no tick before this one.
func (o *opening) beginsAt(from dissect.Side, tick int64) bool {
	own, other := o.firsts[from], o.firsts[from.Other()]
	if tick == 0 {
		return true
	}
	if !o.hasHandshake || o.isBroken || tick != own.start {
		return false
	}
	// Where an ack takes longer than a tick, only the first message has one record.
	return own.isSingle && own.isGrown || other.isSeen && other.start == tick
}
