package doom

import (
	"bytes"
	"fmt"
	"math"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// trackSlots holds the tics that wait behind a gap, and as many again
	// against which late copies are checked.
	trackSlots = 2 * spread
	never      = math.MaxInt64
)

// track rebuilds one player's inputs from the diffs on one direction of one
// connection. Diffs apply in tic order, so those behind a gap wait for it to
// be filled. The game cannot get further than spread beyond a gap; a gap that
// is older is the capture's own, and leaves the fields unknown.
type track struct {
	stream sink
	width  *turnWidth

	slots   [trackSlots]slot
	next    int64   // the first tic that is not yet reported
	highest int64   // of those seen
	latest  rebuilt // the input of the tic before next
	leftAt  int64   // the first tic whose mask lacks the player
	skipped int64   // tics that the capture lacks
	isShaky bool    // latest has lost fields since it was reported

	value, mask input // buffers for a sample
}

// slot is one tic of a track.
type slot struct {
	tic      int64
	frame    int // 0 in an unused slot
	time     capture.Time
	diff     diff
	before   rebuilt  // the input of the tic before, once this one is reported
	doubt    fieldSet // in which its copies differed while it waited
	isUnsure bool     // its first copy in the capture is no mainCopy
}

// newTrack returns a track whose first tic is the one given.
func newTrack(stream sink, width *turnWidth, first int64, fromStart bool) *track {
	t := &track{stream: stream, width: width, leftAt: never}
	if !fromStart {
		t.next, t.highest = first, first
		t.forget(keptFields)
	}
	return t
}

func (t *track) forget(fields fieldSet) {
	t.latest.forget(fields)
	t.isShaky = true
}

func (t *track) slot(tic int64) *slot { return &t.slots[uint64(tic)%trackSlots] }

func (s *slot) holds(tic int64) bool { return s.frame != 0 && s.tic == tic }

// copyKind is what a copy of a tic is to its recipient.
type copyKind uint8

const (
	mainCopy copyKind = iota // the newest of its message, or one that was asked for
	// A spareCopy is sent in case the main one was lost. If a capture lacks that one,
	// the recipient may have used it all the same.
	spareCopy
	lateCopy // the recipient has used the tic, so it changes nothing
)

// add takes a copy of a tic, and returns the earlier copy if that differs.
func (t *track) add(at *dissect.Place, tic int64, d *diff, kind copyKind) (differing *slot) {
	s := t.slot(tic)
	switch {
	case s.holds(tic) && s.diff == *d:
		return nil
	case s.holds(tic):
		if kind != lateCopy {
			t.addRival(at, s, d)
		}
		return s
	case tic < t.next:
		return nil
	}
	t.highest = max(t.highest, tic)
	t.reportBefore(tic - spread)
	*s = slot{tic: tic, frame: at.Frame, time: at.Time, diff: *d, isUnsure: kind != mainCopy}
	t.reportBefore(t.next)
	return nil
}

// flush reports the tics that still wait.
func (t *track) flush() {
	skipped := t.skipped
	t.reportBefore(t.highest)
	t.skipped = skipped // the game may never have had the last ones either
}

// reportBefore reports every tic that is ready, giving up on gaps before limit.
func (t *track) reportBefore(limit int64) {
	for misses := 0; ; t.next++ {
		s := t.slot(t.next)
		switch {
		case s.holds(t.next):
			t.report(s)
			continue
		case t.next >= limit:
			return
		}
		t.forget(keptFields)
		t.skipped++
		misses++
		if misses > trackSlots { // nothing waits any more
			t.skipped += limit - 1 - t.next
			t.next = limit - 1
		}
	}
}

func (t *track) report(s *slot) {
	s.before = t.latest
	t.latest = s.before.after(&s.diff)
	if s.doubt != 0 {
		t.forget(s.doubt)
	}
	sample := t.sample(s.tic, s.frame, s.time, &t.latest)
	sample.AfterGap, sample.Unsure, t.isShaky = t.isShaky, s.isUnsure, false
	t.stream.Add(sample)

	// The game flags a field only when its value changes. If the wire shows no
	// change, the change was in the byte that low-resolution turning leaves out.
	repeatsTurn := s.diff.flags&hasTurn != 0 && (s.before.unknown|s.doubt)&hasTurn == 0 && s.before.input.turn() == s.diff.values.turn()
	if repeatsTurn && t.width.lowres() && t.width.isSure() && s.tic < t.leftAt {
		t.stream.Contradict(sample, fmt.Sprintf(
			"angleturn is flagged as changed but stays %d, so the player runs finer turns than it sends, from this tic or an earlier one (one player records with -longtics and another without)",
			s.diff.values.turn()))
	}
}

func (t *track) sample(tic int64, frame int, at capture.Time, r *rebuilt) dissect.Sample {
	t.value = r.input
	return dissect.Sample{Tick: tic, Frame: frame, Time: at, Value: t.value[:], Unknown: r.mask(&t.mask)}
}

// addRival takes a differing copy that the recipient may have used in place of
// the first. Tics that are already reported get a second value, and from there
// on whatever depends on the choice is unknown.
func (t *track) addRival(at *dissect.Place, s *slot, d *diff) {
	if s.tic >= t.next {
		s.doubt |= s.diff.flags ^ d.flags | s.diff.values.differences(&d.values)
		return
	}
	rival := s.before.after(d)
	t.stream.Add(t.sample(s.tic, at.Frame, at.Time, &rival))
	for tic := s.tic + 1; tic < t.next; tic++ {
		later := t.slot(tic)
		if !later.holds(tic) {
			return
		}
		rival = rival.after(&later.diff)
		t.stream.Add(t.sample(tic, at.Frame, at.Time, &rival))
	}
	t.forget(rival.unknown | rival.input.differences(&t.latest.input))
}

// sink is the part of a dissect.Stream that a track feeds.
type sink interface {
	Add(dissect.Sample)
	Contradict(s dissect.Sample, reason string)
}

// backlog is a sink that keeps its samples until it is known whose they are.
type backlog struct {
	entries []backlogEntry
}

type backlogEntry struct {
	sample dissect.Sample
	reason string // of a contradiction
}

func (b *backlog) Add(s dissect.Sample) { b.Contradict(s, "") }

func (b *backlog) Contradict(s dissect.Sample, reason string) {
	s.Value, s.Unknown = bytes.Clone(s.Value), bytes.Clone(s.Unknown)
	b.entries = append(b.entries, backlogEntry{s, reason})
}

func (b *backlog) passOn(to dissect.Stream) {
	for _, e := range b.entries {
		if e.reason == "" {
			to.Add(e.sample)
		} else {
			to.Contradict(e.sample, e.reason)
		}
	}
}
