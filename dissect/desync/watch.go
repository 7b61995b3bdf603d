package desync

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Live alerts come from the same comparison as a Result. It is too slow to run
// for every sample, so it runs only for a while after two values of one tick
// have failed to be identical.

const (
	recentSlots = 128
	// A player that waits for echoes has hardly more than one tick in flight,
	// and a small table stays in the cache.
	echoedSlots = 8
	// A suspect match is compared after each of its next promptChecks packets
	// with news, and from then on once a checkInterval or checkBacklog samples.
	promptChecks  = 16
	checkInterval = 250 * time.Millisecond
	checkBacklog  = samplesPerChunk / 2
)

// recentValues remembers the latest values of something that several streams
// should agree on.
type recentValues struct {
	streams int
	// newest is the highest tick's. It is kept apart so that no late packet
	// can displace it.
	newest recentValue
	slots  []recentValue
}

type recentValue struct {
	tick   int64
	digest uint64
	seenOn uint64 // a bit for each stream, and inUse
}

const inUse = 1 << 63

// note reports whether the stream has shown this value before, and whether
// some stream has shown another one for the tick.
func (r *recentValues) note(tick int64, digest, streamBit uint64) (repeat, conflict bool) {
	slot, mask := &r.newest, len(r.slots)-1
	switch {
	case slot.seenOn == 0:
	case tick > slot.tick:
		r.slots[int(slot.tick)&mask] = *slot
	case tick < slot.tick:
		slot = &r.slots[int(tick)&mask]
	}
	sameTick := slot.tick == tick && slot.seenOn != 0
	if sameTick && slot.digest == digest {
		repeat = slot.seenOn&streamBit != 0
		slot.seenOn |= streamBit
		return repeat, false
	}
	*slot = recentValue{tick, digest, streamBit | inUse}
	return false, sameTick
}

type subjectKey struct {
	kind    dissect.SampleKind
	name    string
	address netip.AddrPort
}

type raisedKey struct {
	player string
	cause  Cause
}

type watch struct {
	subjects map[subjectKey]*recentValues
	raised   map[raisedKey]bool

	suspect   bool
	until     capture.Time // when it stops being suspect
	latest    dissect.Place
	touched   bool // by the packet being decoded
	backlog   int  // samples since the last comparison
	checks    int  // since it became suspect
	lastCheck capture.Time

	isCrowd, hasInputs, hasDiffered bool
	lastEnrolled                    capture.Time // when the latest link, stream of inputs or doubt of a crowd began
}

func (w *watch) enrol(s *stream) {
	key, slots := subjectKey{dissect.Input, s.Player, s.playerAddress()}, recentSlots
	switch s.Kind {
	case dissect.Input:
		w.hasInputs, w.lastEnrolled = true, s.match.source.now
	case dissect.State:
		key = subjectKey{kind: dissect.State}
	case dissect.Setup:
		key, slots = subjectKey{kind: dissect.Setup, name: s.Name}, 1
	}
	if w.subjects == nil {
		w.subjects, w.raised = map[subjectKey]*recentValues{}, map[raisedKey]bool{}
	}
	if w.subjects[key] == nil {
		w.subjects[key] = &recentValues{slots: make([]recentValue, slots)}
	}
	s.recent = w.subjects[key]
	if s.Kind == dissect.Echo {
		s.recent.slots = s.recent.slots[:echoedSlots]
	}
	s.recentBit = 1 << s.recent.streams &^ inUse // 0 from the 64th stream on, whose repeats are then stored
	s.recent.streams++
}

// end frees what only a running match needs.
func (w *watch) end() {
	for _, recent := range w.subjects {
		recent.slots = make([]recentValue, 1)
	}
}

// suspect notes a sample that conflicts with another, or that follows such a one.
func (m *localMatch) suspect(s *stream, sample *dissect.Sample, conflict bool) {
	r, w := m.source, &m.watch
	if r.alert == nil || s.link == nil || w.isCrowd {
		return
	}
	if !w.suspect {
		w.suspect, w.checks = true, 0
		r.suspects = append(r.suspects, m)
	}
	if conflict {
		w.until = max(w.until, max(r.now, sample.Time).Add(patienceOf(&s.StreamInfo)+2*checkInterval))
	}
	w.touch(r, dissect.Place{Flow: s.link.flow, From: s.From, Frame: sample.Frame, Time: sample.Time})
	w.touch(r, s.link.latest)
	w.backlog++
}

// touch notes a packet of a suspect match. An alert belongs to the packet that
// settles it, so that output stays in frame order.
func (w *watch) touch(r *Recorder, at dissect.Place) {
	if at.Frame >= w.latest.Frame && at.Flow != nil {
		w.latest = at
	}
	w.touched, r.due = true, true
}

// PacketDone raises the alerts that the packet just decoded has proved.
func (r *Recorder) PacketDone(now capture.Time) {
	r.now = now
	if r.due {
		r.checkSuspects()
	}
}

// Advance raises the alerts that the passing of time has proved.
func (r *Recorder) Advance(now capture.Time) {
	r.now = now
	r.checkSuspects()
}

func (r *Recorder) checkSuspects() {
	r.due = false
	r.suspects = slices.DeleteFunc(r.suspects, func(m *localMatch) bool {
		w := &m.watch
		if !w.suspect {
			return true
		}
		expired := r.now >= w.until
		prompt := w.backlog > 0 && w.checks < promptChecks
		if expired || w.touched && (prompt || w.backlog >= checkBacklog || r.now.Sub(w.lastCheck) >= checkInterval) {
			m.check()
		}
		w.suspect, w.touched = r.now < w.until && !w.isCrowd, false
		return !w.suspect
	})
}

// check raises an alert for the first difference of each player and cause.
func (m *localMatch) check() {
	w := &m.watch
	w.backlog, w.lastCheck = 0, m.source.now
	w.checks++
	for _, d := range compareAlone(m) {
		key := raisedKey{d.Player, d.Cause}
		// The comparison sees only recent ticks, and so may not know that the
		// checksums differ because an input did.
		if w.raised[key] || d.Cause == State && len(w.raised) > 0 {
			continue
		}
		if m.holdsBack() {
			return
		}
		w.raised[key] = true
		alert := dissect.Alert{Place: w.latest, Code: m.protocol + ".desync", Severity: dissect.Error, Text: d.Summary}
		for _, v := range d.Views {
			if v.Frame != 0 && !slices.Contains(alert.Evidence, v.Frame) {
				alert.Evidence = append(alert.Evidence, v.Frame)
			}
		}
		m.source.alert(alert)
	}
}
