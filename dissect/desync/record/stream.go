package record

import (
	"time"

	"github.com/tickshark/tickshark/dissect"
)

const (
	maxContradictions = 4096 // kept for one stream
	// deepestResend is how many inputs back a packet can reach. A tick that falls
	// further starts over.
	deepestResend = 256
	// PreludeOverlap is how long the last of a prelude may trail the first tick.
	PreludeOverlap = time.Second
)

// stream is the record behind a dissect.Stream.
type stream struct {
	link *link
	info dissect.StreamInfo
	held
	watched
}

// held is what a stream holds of the current run.
type held struct {
	log            Log
	contradictions []Contradiction
	cutOff         *CutOff
	// The ticks have risen so many times, from first to highest.
	rises          int64
	first, highest int64
}

// Add implements dissect.Stream.
func (s *stream) Add(sample dissect.Sample) {
	l, m := s.link, s.link.match
	if s.beginsAnother(&sample) {
		l.breakOff()
	}
	l.pass(sample.Frame, sample.Time)
	isRepeat, isConflict := s.note(&sample)
	if isRepeat {
		return
	}
	sighting := Sighting{Tick: sample.Tick, Time: sample.Time, Frame: sample.Frame, Value: Value{sample.Value, sample.Unknown}}
	if sample.AfterGap {
		sighting.Flags |= AfterGap
	}
	if sample.Unsure {
		sighting.Flags |= Unsure
	}
	s.log.Add(&sighting)
	if keep := m.observer.options.KeepSamples; keep != AllSamples {
		s.log.keepLatest(keep, m.observer.isLent)
	}
	m.samples++
	if s.info.Kind != dissect.Setup && (s.rises == 0 || sample.Tick > s.highest) {
		s.rise(&sample)
	}
	if isConflict || m.IsSuspect {
		m.suspect(s, &sample, isConflict)
	}
}

func (s *stream) rise(sample *dissect.Sample) {
	l := s.link
	if s.rises == 0 {
		s.first = sample.Tick
	}
	if !l.hasPlayed() {
		l.observer.notePlay(l.flow, sample.Time)
	}
	s.rises, s.highest = s.rises+1, sample.Tick
	l.lastNews[s.info.From] = sample.Frame
	if period := l.match.info.TickPeriod; period > 0 && s.info.Kind == dissect.Input && l.observer.options.KeepPackets {
		l.packets.reach(s.info.From, sample.Tick, period)
	}
}

// beginsAnother reports whether a sample cannot be of the current run's match:
// its tick starts over, or it is a prelude's and a match has begun meanwhile.
func (s *stream) beginsAnother(sample *dissect.Sample) bool {
	l := s.link
	if l.match.info.Prelude {
		return l.extent.Passed > 0 && l.observer.playBegan(l.flow, l.extent.Start, sample.Time.Add(-PreludeOverlap))
	}
	if sample.Tick >= s.highest || s.rises < 2 || s.info.Kind != dissect.Input || sample.Frame <= l.extent.LastFrame {
		return false
	}
	step := float64(s.highest-s.first) / float64(s.rises-1)
	return float64(s.highest-sample.Tick) > deepestResend*step
}

// Contradict implements dissect.Stream.
func (s *stream) Contradict(sample dissect.Sample, reason string) {
	if len(s.contradictions) < maxContradictions {
		s.contradictions = append(s.contradictions, Contradiction{sample.Tick, dissect.Printable(reason)})
		s.link.match.suspect(s, &sample, true)
	}
}

// CutOff implements dissect.Stream.
func (s *stream) CutOff(last int64, reason string) {
	if s.cutOff == nil || last < s.cutOff.Last {
		s.cutOff = &CutOff{last, dissect.Printable(reason)}
	}
}

// stream gives out what is held, with offset added to each tick.
func (h *held) stream(info *dissect.StreamInfo, offset int64) *Stream {
	s := &Stream{StreamInfo: *info, Sightings: Sightings{}.With(h.log.Sightings(), offset)}
	for _, c := range h.contradictions {
		s.Contradictions = append(s.Contradictions, Contradiction{c.Tick + offset, c.Reason})
	}
	if h.cutOff != nil {
		s.CutOff = &CutOff{h.cutOff.Last + offset, h.cutOff.Reason}
	}
	return s
}
