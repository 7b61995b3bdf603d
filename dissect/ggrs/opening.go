package ggrs

import "github.com/tickshark/tickshark/dissect"

// opening is the evidence that a capture holds the first tick of a flow's
// streams, whose base is zeros. A low tick proves nothing: input delay moves the
// first one, and an ack moves a message's start.
type opening struct {
	hasHandshake bool
	// isBroken means that a message spoke of early ticks that the capture lacks.
	isBroken bool
	firsts   [2]firstInput
}

// firstInput describes a stream's first input message in the capture.
type firstInput struct {
	isSeen   bool
	start    int64
	isSingle bool  // it has one record
	isGrown  bool  // a later message has the same start, and more records
	newest   int64 // the last tick of any message
}

func (o *opening) watch(from dissect.Side, m *message, records int) {
	own, other := &o.firsts[from], &o.firsts[from.Other()]
	if m.isHandshake() && !own.isSeen && !other.isSeen {
		o.hasHandshake = true
	}
	if (m.kind == input || m.kind == inputAck) && m.ack != noTick {
		isUnseen := !other.isSeen || m.ack < other.start || m.ack > other.newest && !own.isSeen
		o.isBroken = o.isBroken || isUnseen
	}
	if m.kind == input {
		own.newest = max(own.newest, m.start+int64(records)-1)
	}
	switch {
	case m.kind != input:
	case !own.isSeen:
		own.isSeen, own.start, own.isSingle = true, m.start, records == 1
	case m.start < own.start:
		o.isBroken = true
	case m.start == own.start && records > 1:
		own.isGrown = true
	}
}

// beginsAt reports whether the stream has no tick before this one. A spectator's
// has them all.
func (s *stream) beginsAt(tick int64) bool {
	o := &s.flow.opening
	own, other := o.firsts[s.from], o.firsts[s.from.Other()]
	if tick == 0 {
		return true
	}
	if !o.hasHandshake || o.isBroken || tick != own.start || s.layout.isRelayed {
		return false
	}
	// Where an ack takes longer than a tick, only the first message has one record.
	return own.isSingle && own.isGrown || other.isSeen && other.start == tick
}
