package ggpo

// origin is the evidence that a capture holds a stream's very first tick,
// before which the input is zero. A low start_frame proves nothing: frame delay
// moves the first tick, and an ack moves start_frame.
type origin struct {
	sequence uint16 // of the last packet seen
	seen     bool
	// silent and unacking hold while the stream has provably sent no input, and
	// no ack, through an unbroken run of packets.
	silent, unacking bool
	hasAcked         bool

	first    int64 // the lowest start_frame seen
	hasFirst bool
	// proven means that first is the stream's first tick. It is hopeful while
	// the opposite stream's next packet may still prove that.
	proven, hopeful bool
}

func (s *stream) watchOrigin(m *message) {
	o, other := &s.origin, &s.opposite().origin
	unbroken := o.seen && m.sequence-o.sequence <= 1
	o.sequence, o.seen = m.sequence, true
	o.silent, o.unacking = o.silent && unbroken, o.unacking && unbroken

	acksNothing := m.hasAck() && m.ack < 0 && !o.hasAcked
	if other.hasFirst && (other.hopeful && o.unacking || acksNothing) {
		other.proven = true
	}
	other.hopeful = false
	if m.hasAck() && m.ack >= 0 {
		o.hasAcked, o.unacking = true, false
	}
	o.unacking = o.unacking || acksNothing || m.kind == syncRequest && !o.hasAcked

	switch {
	case m.records == 0:
		o.silent = o.silent || !o.hasFirst && (m.kind == syncRequest || m.kind == input)
	case !o.hasFirst:
		o.first, o.hasFirst = m.start, true
		o.proven, o.hopeful = o.silent || m.start == 0, other.unacking
	}
}

// startsAt reports whether the input before this tick is known to be zero.
func (o *origin) startsAt(tick int64) bool { return tick == 0 || o.proven && tick == o.first }
