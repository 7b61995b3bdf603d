package run

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// checksumsKept is how many of a side's latest states a mismatch may be about.
const checksumsKept = 16

// checksumSent is a state that a side has sent.
type checksumSent struct {
	tick  int64
	frame int
	gaps  int // that the side had then
}

// complaint is a mismatch that names no tick. One direction of a stream may be
// held up behind a hole, so it waits until the other side is read past its frame.
type complaint struct {
	lane   *lane
	sample dissect.Sample
}

func (s *side) noteChecksum(sent checksumSent) {
	if len(s.checksums) == checksumsKept {
		s.checksums = slices.Delete(s.checksums, 0, 1)
	}
	s.checksums = append(s.checksums, sent)
}

// mismatch takes a peer's report that its checksum differs from the one that it was sent.
func (f *flow) mismatch(p *dissect.Packet, s *sample, l *lane, tick int64) {
	report := dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time}
	if s.role.Tick != nil {
		l.stream.Add(report)
		return
	}
	f.settleComplaint(p.From)
	f.sides[p.From].complaint = &complaint{l, report}
}

// settleComplaint gives a side's complaint the tick of the last checksum that it
// had been sent. If the capture may lack that one, it gives the newest tick of
// the game, by which the peers had surely parted.
func (f *flow) settleComplaint(from dissect.Side) {
	c := f.sides[from].complaint
	if c == nil {
		return
	}
	f.sides[from].complaint = nil
	c.sample.Tick, c.sample.AfterGap = c.lane.clock.highest, true
	gaps := f.gaps[from.Other()]
	for _, sent := range slices.Backward(f.sides[from.Other()].checksums) {
		if sent.frame > c.sample.Frame {
			c.sample.Tick, gaps = sent.tick, sent.gaps
			continue
		}
		if sent.gaps == gaps {
			c.sample.Tick, c.sample.AfterGap = sent.tick, false
		}
		break
	}
	c.lane.stream.Add(c.sample)
}
