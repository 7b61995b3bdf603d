package judge

import (
	"math"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// dropWindow is how near in time a packet that a capture provably dropped makes
	// it likely that it dropped another: drops come in bursts.
	dropWindow = 300 * time.Millisecond
	// resendAfter is how long a sender must stand at a tick to send it again.
	resendAfter = 50 * time.Millisecond
)

// fault is the proven, or the doubtful, differences of one track.
type fault struct {
	track     *align.Track
	isInDoubt bool
}

// isInDoubt reports whether the receiver may have used another copy than a wrong
// one. Where values build on each other, a bit that has differed before is as
// sure as it was then.
func (m *Match) isInDoubt(p *Path, sent, wrong *compare.Copy, hasRightCopy bool) bool {
	var bits []byte
	if info := wrong.Track.Info; info.Deltas || info.Sticky {
		bits = compare.DifferingBits(sent, wrong)
	}
	for _, isInDoubt := range [2]bool{false, true} {
		if earlier := p.faults[fault{wrong.Track, isInDoubt}]; bits != nil && slices.Equal(union(earlier, bits), earlier) {
			return isInDoubt
		}
	}
	own := fault{wrong.Track, m.mayLackACopy(p, sent, wrong, hasRightCopy) && !m.checksumsPartAfter(p, wrong.Tick)}
	if p.faults == nil {
		p.faults = map[fault][]byte{}
	}
	p.faults[own] = union(p.faults[own], bits)
	return own.isInDoubt
}

func union(a, b []byte) []byte {
	bits := make([]byte, max(len(a), len(b)))
	copy(bits, a)
	for i := range b {
		bits[i] |= b[i]
	}
	return bits
}

// checksumsPartAfter reports whether the checksums of a path's two ends agreed up
// to a tick, and differ at the next that is known. That shows which copy was used.
func (m *Match) checksumsPartAfter(p *Path, tick int64) bool {
	if m.States == nil || len(m.States.Conflicts) == 0 || m.Info.OwnClocks {
		return false
	}
	c := &m.States.Conflicts[0]
	checksumsOf := func(h *align.Host) []compare.Copy {
		return sets.Filter(c.Copies, func(own compare.Copy) bool { return own.Track.Player == h.Plays })
	}
	ours, theirs := checksumsOf(p.From), checksumsOf(p.To)
	return c.LastAgreed != nil && *c.LastAgreed <= tick && tick <= c.Number && ours != nil && theirs != nil && find(ours, theirs) == nil
}

// mayLackACopy reports whether a capture may lack the copy that decides: the
// receiver's first, or the sender's correction.
func (m *Match) mayLackACopy(p *Path, sent, wrong *compare.Copy, hasRightCopy bool) bool {
	info := wrong.Track.Info
	changed := func() int { return m.onlyNear(wrong, sent.Track.Observer, p.From) }
	switch {
	case wrong.Is(record.Unsure), sent.Is(record.Unsure) && m.Places.Position(sent.Track) != place.AtSender:
		return true
	case info.Copies != dissect.FirstCopy || info.Unnumbered || wrong.Track.Runs[0].Flow.Transport == capture.TCP:
	case !info.Deltas && followsAGap(wrong, hasRightCopy || m.States != nil && len(m.States.Conflicts) == 0):
		return true
	case sent.Track.Route == wrong.Track.Route && m.isResent(p, sent, wrong):
		return hasRightCopy || changed() < 2 // unless every copy was changed
	}
	return hasRightCopy && (m.onlyNear(sent, wrong.Track.Observer, p.To) > 0 || info.Copies == dissect.LastCopy && changed() > 1)
}

// followsAGap reports whether a copy's own track shows that it may lack an earlier
// packet with its tick. The copy is then not the newest in its packet, and that
// packet is the first or follows a hole; or, if more speaks for another copy, it brings more ticks
// than one of the next few.
func followsAGap(c *compare.Copy, isSuspect bool) bool {
	const looked = 4 // packets
	if firstAt(c.Track, c.Tick+1).Frame != c.Frame {
		return false
	}
	newest, before := newestWith(c.Track, c.Tick), c.Tick-1
	for firstAt(c.Track, before).Frame == c.Frame {
		before--
	}
	if firstAt(c.Track, before).Frame == 0 {
		return true
	}
	for n, last := 0, newest; n < looked && isSuspect; n++ {
		next := newestWith(c.Track, last+1)
		if next-last <= newest-c.Tick {
			return true
		}
		last = next
	}
	return false
}

// firstAt returns a track's first sighting of a tick. Its Frame is 0 if there is none.
func firstAt(t *align.Track, tick int64) record.Sighting {
	cursor := t.StartAt(tick)
	if copies := cursor.Next(); len(copies) > 0 && copies[0].Tick == tick {
		return copies[0]
	}
	return record.Sighting{Tick: tick}
}

// isResent reports whether a wrong copy may have come in a later packet than the
// first that carried its tick.
func (m *Match) isResent(p *Path, sent, wrong *compare.Copy) bool {
	newest := newestWith(wrong.Track, wrong.Tick)
	if !wrong.Track.Info.Deltas && newest > newestWith(sent.Track, sent.Tick) { // with deltas, the protocol follows its receiver and says so
		return true
	}
	// A sender that stood at one tick may have sent it again. One of the packets
	// that did not arrive as they left is the wrong copy's.
	wentOn, cursor := capture.Time(math.MaxInt64), sent.Track.StartAt(newest+1)
	if next := cursor.Next(); len(next) > 0 {
		wentOn = next[0].Time
	}
	return wentOn.Sub(sent.Time) >= resendAfter && m.onlyBetween(sent.Track, wrong.Track.Observer, p.From, sent.Time, wentOn-1) > 1
}

// newestWith returns the highest tick that first came in the same packet as another.
func newestWith(t *align.Track, tick int64) int64 {
	frame, cursor := firstAt(t, tick).Frame, t.StartAt(tick+1)
	for copies := cursor.Next(); len(copies) > 0 && copies[0].Frame == frame; copies = cursor.Next() {
		tick = copies[0].Tick
	}
	return tick
}

// onlyNear is onlyBetween for about the time of a copy.
func (m *Match) onlyNear(near *compare.Copy, lacking *record.Observer, from *align.Host) int {
	return m.onlyBetween(near.Track, lacking, from, near.Time.Add(-dropWindow), near.Time.Add(dropWindow))
}

// onlyBetween counts the packets from a host, in a stretch of time, that a track's
// observer saw and another lacks. If the other stood at that host, its capture
// dropped them or they were changed.
func (m *Match) onlyBetween(t *align.Track, lacking *record.Observer, from *align.Host, first, last capture.Time) (count int) {
	for _, f := range m.Flows {
		runs := [2]*record.Run{f.A, f.B}
		for i, r := range runs {
			if !slices.Contains(t.Runs, r) || runs[1-i].Observer != lacking {
				continue
			}
			for _, at := range f.Only[i][sets.One(m.HostAt(f.A, 1) == from)] {
				count += sets.One(first <= at && at <= last)
			}
		}
	}
	return count
}
