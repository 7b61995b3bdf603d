package follow

import (
	"math"
	"time"

	"github.com/tickshark/tickshark/cmd/internal/live"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

// source is one input, and how far it has been read.
type source struct {
	*live.Input
	batch    *live.Batch // nil when it has run dry
	at       int         // in the batch's packets
	hasEnded bool
	heardAt  time.Time // of its last batch
	dryAt    time.Time // when it last had nothing to read
	newsAt   time.Time // of its last new tick

	capture   *analyze.Capture // nil unless it is one
	offset    time.Duration    // how far its clock is ahead of the first capture's
	isAligned bool             // the offset is known
	ring      *ring
	log       *logWindow // nil unless it is one

	// now is how far it has been read, and newer and older where its last two strides ended.
	now, newer, older mark
	strides           int
	// ticks is the most that any one of its series has had in this stride.
	ticks     int
	hasFilled bool // a stride, ever
	heldAt    time.Time
}

// mark is a place in a source.
type mark struct {
	frame int // or row; 0 before the first
	// position is a capture's time, or a log's tick.
	position int64
	offset   int64 // in a log
}

func (s *source) printable() string { return dissect.Printable(s.Name) }

// aligned returns a mark's position on a scale that all sources of a kind share.
func (s *source) aligned(m mark) int64 {
	if m.frame == 0 {
		return math.MinInt64
	}
	return m.position - int64(s.offset)
}

// allTicks is about how many ticks a capture has had.
func (s *source) allTicks() int { return s.strides*strideTicks + s.ticks }

func (s *source) isFull() bool {
	if s.log != nil {
		return s.ticks >= logStrideTicks || s.now.offset-s.newer.offset >= logStrideBytes
	}
	return s.ticks >= strideTicks
}

// countTicks returns the counter of one of a capture's series.
func (s *source) countTicks() func(tick int64) {
	// A tick this far back is no packet sent again, but another match's.
	const deepestResend = 256
	highest, repeats, ticks, stride := int64(math.MinInt64), 0, 0, 0
	return func(tick int64) {
		if tick <= highest {
			repeats++
			if tick == highest || repeats < deepestResend {
				return
			}
		}
		if stride != s.strides {
			stride, ticks = s.strides, 0
		}
		highest, repeats, ticks = tick, 0, ticks+1
		s.ticks = max(s.ticks, ticks)
	}
}

// readPackets reads the batch, up to the end of the stride.
func (s *source) readPackets(forget func(source string, frame int)) error {
	b, before := s.batch, s.ticks
	if b.Piece != nil && s.at == 0 {
		s.capture.AddPiece(*b.Piece)
	}
	for ; s.at < len(b.Packets) && !s.isFull(); s.at++ {
		p := &b.Packets[s.at]
		if s.ring != nil {
			if hasForgotten, err := s.ring.add(p); err != nil {
				return err
			} else if hasForgotten && forget != nil {
				forget(s.Name, s.ring.firstFrame())
			}
		}
		s.capture.Packet(p)
		s.now = mark{frame: p.Frame, position: int64(p.Time)}
	}
	if s.ticks > before {
		s.newsAt = time.Now()
	}
	if s.at == len(b.Packets) {
		s.Recycle(b)
		s.batch = nil
	}
	return nil
}

func (s *source) readLog() {
	if ticks := s.log.add(s.batch); ticks > 0 {
		s.ticks, s.now, s.newsAt = s.ticks+ticks, s.log.lastTick, time.Now()
	}
	s.batch = nil
}
