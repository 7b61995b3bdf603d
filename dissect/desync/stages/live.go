package stages

import (
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/explain"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// The stages are too slow to run for every sample. They run on a match's latest
// samples, and only for a while after two values of a tick were not identical.
const (
	latestSamples = 256 // of each stream, at least
	// A suspect match is compared after each of its next promptChecks packets with
	// news. From then on that waits for a backlog, so that the cost stays in step
	// with the samples, and for the conflict to settle.
	promptChecks = 8
	checkBacklog = latestSamples
	// settleMargin lets the stages see that an echo's patience has run out.
	settleMargin = 100 * time.Millisecond
)

// Alerter raises the desyncs that one observer proves by itself, once for each
// player and cause, at the packet that settles them.
type Alerter struct {
	observer *record.Observer
	raise    func(dissect.Alert)
	suspects []*suspect
	raised   map[*record.Match]map[finding]bool
}

type finding struct {
	player string
	cause  desync.Cause
}

type suspect struct {
	*record.Match
	checks int
	// isWaiting means that only more samples can tell which flows are one match.
	isWaiting bool
}

// NewAlerter begins to watch an observer.
func NewAlerter(o *record.Observer, raise func(dissect.Alert)) *Alerter {
	a := &Alerter{observer: o, raise: raise, raised: map[*record.Match]map[finding]bool{}}
	o.OnSuspect = func(m *record.Match) { a.suspects = append(a.suspects, &suspect{Match: m}) }
	o.OnClose = func(m *record.Match) {
		if m.IsSuspect {
			a.check(&suspect{Match: m})
			m.IsSuspect = false
		}
		delete(a.raised, m)
	}
	return a
}

// Advance raises what the latest packet, or the passing of time, has proved.
func (a *Alerter) Advance(now capture.Time) {
	a.observer.Advance(now)
	if len(a.suspects) > 0 {
		a.review(now)
	}
}

func (a *Alerter) review(now capture.Time) {
	a.suspects = slices.DeleteFunc(a.suspects, func(s *suspect) bool {
		// A clock that stepped back must not leave the conflict open for that long.
		isSettled := now.Sub(s.SettledAt) >= settleMargin || s.SettledAt.Sub(now) > time.Minute
		isDue := s.Backlog > 0 && s.checks < promptChecks || s.Backlog >= checkBacklog || isSettled && !s.isWaiting
		if s.IsSuspect && isDue {
			a.check(s)
			s.IsSuspect = s.IsSuspect && (!isSettled || s.isWaiting)
		}
		return !s.IsSuspect
	})
}

func (a *Alerter) check(s *suspect) {
	s.checks++
	s.isWaiting = false
	s.Compared()
	matches := judgeRuns(withSightings(s.Runs(latestSamples)))
	for _, m := range matches {
		s.isWaiting = s.isWaiting || m.IsContested
		for _, d := range explain.Differences(m) {
			// The stages see only the latest ticks, and so may not know that the
			// checksums differ because an input did.
			key := finding{d.Player, d.Cause}
			if a.raised[s.Match][key] || d.Cause == desync.State && len(a.raised[s.Match]) > 0 {
				continue
			}
			if a.raised[s.Match] == nil {
				a.raised[s.Match] = map[finding]bool{}
			}
			a.raised[s.Match][key], s.IgnoresStates = true, true
			s.IsSuspect = s.IsSuspect && d.Cause != desync.State
			a.raise(alertOn(s.Match, &d))
		}
	}
}

func alertOn(m *record.Match, d *desync.Difference) dissect.Alert {
	alert := dissect.Alert{Place: m.Latest, Code: m.Protocol + ".desync", Severity: dissect.Error, Text: d.Summary}
	for _, v := range d.Views {
		if v.Frame != 0 && !slices.Contains(alert.Evidence, v.Frame) {
			alert.Evidence = append(alert.Evidence, v.Frame)
		}
	}
	return alert
}
