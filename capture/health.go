package capture

import "time"

// Health says how one direction of a TCP connection has fared.
type Health struct {
	// Resends counts the segments whose bytes the capture had shown before, and
	// Resending is how long the receiver had by then left bytes unacknowledged.
	Resends   int
	Resending time.Duration
	// RoundTrip is how long the receiver took to acknowledge a segment, or 0.
	RoundTrip time.Duration
	// HeldUp is how long later segments have waited for this one, or 0.
	HeldUp time.Duration
}

// gauge measures a stream's Health. It times one segment at a time.
type gauge struct {
	Health
	timed    sequence // the end of that segment
	timedAt  Time     // 0 if there is none
	isResent bool     // since then, so that an acknowledgement may be of either copy
}

// sent takes a segment before the stream does.
func (g *gauge) sent(s *stream, seg *segment) {
	switch {
	case seg.end.minus(s.next) <= 0:
		if isKeepAlive := seg.end.minus(seg.start) <= 1 && s.acked == s.next; isKeepAlive || seg.start == seg.end {
			return
		}
		g.Resends++
		g.isResent = true
		if g.timedAt != 0 {
			g.Resending = seg.time.Sub(g.timedAt)
		}
	case len(s.held) > 0 && seg.start.minus(s.next) <= 0:
		g.HeldUp = seg.time.Sub(s.held[0].time)
	case g.timedAt == 0 && seg.start == s.next:
		g.timed, g.timedAt, g.isResent = seg.end, seg.time, false
	}
}

func (g *gauge) acknowledged(ack sequence, at Time) {
	if g.timedAt == 0 || ack.minus(g.timed) < 0 {
		return
	}
	if !g.isResent {
		g.RoundTrip = at.Sub(g.timedAt)
	}
	g.timedAt = 0
}

// read returns what has been measured since the last call.
func (g *gauge) read() Health {
	health := g.Health
	g.Health = Health{}
	return health
}
