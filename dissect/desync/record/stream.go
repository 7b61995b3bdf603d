package record

import (
	"time"

	"github.com/tickshark/tickshark/dissect"
)

const (
	maxContradictions = 4096 // kept for one stream
	// A packet may reach back slackSteps inputs further than the stream's window
	// as a rule, and deepestResend at most. One that reaches further starts over.
	slackSteps    = 2
	deepestResend = 128
	// PreludeOverlap is how long the last of a prelude may trail the first tick.
	PreludeOverlap = time.Second
)

// stream is the record behind a dissect.Stream. What every sample needs stands
// first, here and in a link, so that it shares few lines of the cache.
type stream struct {
	link *link
	watched
	held
	info dissect.StreamInfo
}

// held is what a stream holds of the current run.
type held struct {
	// The ticks have risen so many times, from first to highest.
	rises          int64
	first, highest int64
	// window is the widest range of ticks in one packet. The latest packet is
	// frame, and its first tick opening.
	window, opening int64
	frame           int

	log            Log
	contradictions []Contradiction
	cutOff         *CutOff
}

// Add implements dissect.Stream.
func (s *stream) Add(sample dissect.Sample) {
	l, m := s.link, s.link.match
	if s.goesOn(&sample) {
		s.frame, s.opening = sample.Frame, sample.Tick
	} else {
		s.enter(&sample)
	}
	digest := digestOf(&sample)
	isRepeat, isConflict := s.note(sample.Tick, digest)
	if isRepeat {
		return
	}
	s.log.add(&sample, digest, 0)
	if s.log.open.count == 1 && l.observer.options.KeepSamples != AllSamples {
		s.log.keepLatest(l.observer.options.KeepSamples, l.observer.isLent)
	}
	m.samples++
	if s.info.Kind != dissect.Setup && (s.rises == 0 || sample.Tick > s.highest) {
		s.rise(&sample)
	}
	if isConflict || m.IsSuspect {
		m.suspect(s, &sample, isConflict)
	}
}

// goesOn reports whether a sample is plainly the next of the current run.
func (s *stream) goesOn(sample *dissect.Sample) bool {
	l := s.link
	return sample.Tick > s.highest && s.rises > 0 && sample.Frame != s.frame && sample.Frame <= l.extent.LastFrame && !l.wasSilent && !l.match.info.Prelude
}

// enter notes a sample's frame, in another run if it may be of another match.
func (s *stream) enter(sample *dissect.Sample) {
	l := s.link
	before := l.extent // a sample may come before its packet was recorded
	l.pass(sample.Frame, sample.Time)
	if s.beginsAnother(sample) {
		l.extent = before
		l.breakOff()
		l.pass(sample.Frame, sample.Time)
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
	if l.observer.options.KeepPackets && s.info.Kind == dissect.Input && l.match.info.TickPeriod > 0 {
		l.packets.reach(s.info.From, sample.Tick, l.match.info.TickPeriod)
	}
}

// beginsAnother reports whether a sample may not be of the current run's match:
// its tick starts over; it does not go on from before a silence, and nothing on
// the wire names the match; or it is a prelude's, and a match has begun meanwhile.
func (s *stream) beginsAnother(sample *dissect.Sample) bool {
	l := s.link
	if l.match.info.Prelude {
		return l.observer.playBegan(l.flow, l.extent.Start, sample.Time.Add(-PreludeOverlap))
	}
	if sample.Frame == s.frame {
		s.window = max(s.window, sample.Tick-s.opening, s.opening-sample.Tick)
		return false
	}
	s.frame, s.opening = sample.Frame, sample.Tick
	isInDoubt := l.wasSilent && l.match.info.Guessed
	if !l.hasPlayed() { // players may wait long in a lobby, but keep their setup
		l.wasSilent = l.wasSilent && s.info.Kind == dissect.Setup
		return isInDoubt && s.last.seenOn != 0 && s.last.digest != digestOf(sample)
	}
	if s.rises < 2 || sample.Tick >= s.highest && !l.wasSilent {
		return isInDoubt && (s.rises == 0 || sample.Tick <= s.highest)
	}
	l.wasSilent = false
	step := float64(s.highest-s.first) / float64(s.rises-1)
	behind := float64(s.highest-s.window-sample.Tick) / step
	switch {
	case isInDoubt:
		return behind > slackSteps || sample.Tick <= s.first || float64(sample.Tick-s.highest)/step > slackSteps
	case s.info.Kind != dissect.Input:
		return false
	}
	return behind > deepestResend || behind > slackSteps && sample.Tick <= s.first+s.window && l.match.info.Guessed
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
