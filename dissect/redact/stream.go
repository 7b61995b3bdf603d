package redact

import (
	"cmp"
	"math"
	"slices"

	"github.com/tickshark/tickshark/capture"
)

// span is a range of a TCP direction's bytes, counted from the first one seen.
type span struct{ start, end int64 }

// suspect is a span that is not to be passed on.
type suspect struct {
	span
	reason reason
}

// stream is one direction of TCP. It goes by sequence numbers, so that a
// segment that is sent again or overtaken shares the fate of its bytes.
type stream struct {
	opensWithMessage bool // the first byte seen begins one
	hasBegun         bool
	sequence         uint32 // of the last segment,
	position         int64  // and its start
	reached          int64  // the end of the furthest
	upgrade
	suspects []suspect // in order and apart, once settled
}

// add places the next segment, and reports whether it lies beyond all before it.
func (s *stream) add(t capture.Transported) (bytes span, isNew bool) {
	if s.hasBegun {
		s.position += int64(int32(t.Sequence - s.sequence))
	}
	s.hasBegun, s.sequence = true, t.Sequence
	s.gather(s.position, t.Data)
	bytes = span{s.position, s.position + int64(len(t.Data))}
	isNew = bytes.start >= s.reached
	s.reached = max(s.reached, bytes.end)
	return bytes, isNew
}

// settleStreams finds the suspect bytes of each guarded direction of TCP.
func settleStreams(frames []frame) {
	segments := map[*direction][]*frame{}
	for i := range frames {
		if f := &frames[i]; f.tcp != nil && f.tcp.isGuarded {
			segments[f.tcp] = append(segments[f.tcp], f)
		}
	}
	for d, own := range segments {
		slices.SortStableFunc(own, func(a, b *frame) int { return cmp.Compare(a.span.start, b.span.start) })
		d.settle(own)
	}
}

// settle takes the segments in the order of their bytes. Only those that
// complete messages are known to hold a message's edge, so a suspect message
// taints all from the one before it up to the one after it.
func (s *stream) settle(segments []*frame) {
	from, reached := int64(math.MinInt64), int64(math.MinInt64)
	if s.opensWithMessage || s.head != nil {
		reached = int64(len(s.head))
		from = reached
	}
	hasHole, last := false, reason("")
	for _, f := range segments {
		hasHole = hasHole || f.span.start > reached
		reached = max(reached, f.span.end)
		if !f.hasMessage {
			continue
		}
		if last != "" {
			s.taint(span{from, f.span.start}, last)
		}
		switch {
		case f.isSecret:
			last = nearSecret
		case hasHole:
			last = notDecoded
		default:
			last = ""
		}
		if last != "" {
			s.taint(span{from, f.span.end}, last)
		}
		from, hasHole = f.span.start, false
	}
	// The last message may be followed by one that never ended.
	s.taint(span{from, math.MaxInt64}, notDecoded)
}

func (s *stream) taint(bytes span, why reason) {
	if len(s.suspects) > 0 {
		bytes.start = max(bytes.start, s.suspects[len(s.suspects)-1].end)
	}
	if bytes.start < bytes.end {
		s.suspects = append(s.suspects, suspect{bytes, why})
	}
}

// reasonFor returns why these bytes must be cut, or "".
func (s *stream) reasonFor(bytes span) reason {
	next, _ := slices.BinarySearchFunc(s.suspects, bytes.start+1, func(s suspect, at int64) int { return cmp.Compare(s.end, at) })
	switch {
	case bytes.start < 0: // it was overtaken by the first segment seen
		return notDecoded
	case s.suspects[next].start < bytes.end: // the last one never ends
		return s.suspects[next].reason
	}
	return ""
}
