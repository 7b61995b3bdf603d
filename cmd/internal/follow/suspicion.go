package follow

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickshark/tickshark/cmd/internal/live"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
)

const (
	// settleFor lets the other sources' word on a desync arrive, which may show
	// an earlier cause, or who is at fault.
	settleFor = 250 * time.Millisecond
	// A capture that is behind a desync is awaited until it has been silent for
	// awaitCause, and for awaitSlow at most.
	awaitCause = 2 * time.Second
	// tellAfter this long, the user hears why a difference is not reported.
	tellAfter = time.Second
	// A log is taken to go back by rollbackMargin times its deepest rollback so far,
	// or as far as any game predicts.
	rollbackMargin = 2
	// tyingChanges in a value that both have alike show that logs are of one match.
	// Two matches may well begin in the same state.
	tyingChanges = 8
	// So does being written in step for playedTogether, with no pause of longestLull.
	// That outlasts the ticks which a peer plays by itself before it joins.
	playedTogether = 5 * time.Second
	longestLull    = 2 * time.Second
)

// suspicion is a desync that has been seen, and is not yet reported.
type suspicion struct {
	since time.Time // zero if there is none
	// reservation says how more of a log could undo it. It is empty if none can.
	reservation string
	isTold      bool
	isProven    bool
}

func (s *suspicion) isOpen() bool     { return !s.since.IsZero() && !s.isReserved() }
func (s *suspicion) isReserved() bool { return s.reservation != "" }

// suspect takes the latest result.
func (f *Follower) suspect(isFinal bool) {
	if f.result.Verdict != desync.Desync {
		f.suspicion = suspicion{}
		return
	}
	reservation := f.reservationOn(&f.result.Matches[0])
	if f.suspicion.since.IsZero() {
		f.suspicion = suspicion{since: time.Now()}
	}
	f.suspicion.reservation = reservation
	f.suspicion.isProven = isFinal || f.isRipe()
}

// isRipe reports whether a desync has stood for long enough to know its cause.
func (f *Follower) isRipe() bool {
	if !f.suspicion.isOpen() {
		return false
	}
	isComing := func(s *source) bool {
		isAlive := time.Since(s.heardAt) < awaitCause || time.Since(s.newsAt) < awaitCause
		return isAlive && f.isBehind(s, &f.result.Matches[0].Differences[0])
	}
	stood := time.Since(f.suspicion.since)
	return stood >= awaitSlow || stood >= settleFor && !slices.ContainsFunc(f.sources, isComing)
}

// tellReservation says once why a difference that lasts is not reported.
func (f *Follower) tellReservation() {
	s := &f.suspicion
	if !s.isReserved() || s.isTold || time.Since(s.since) < tellAfter {
		return
	}
	s.isTold = true
	if f.show == nil {
		f.job.Warn("so far, " + s.reservation + "; Ctrl-C gives the verdict on what has come")
		return
	}
	f.show(&desync.Result{Verdict: desync.Inconclusive, Summary: "So far, " + s.reservation + ".", Sources: f.result.Sources}, f.progress())
}

// isBehind reports whether an open source that may be a capture has yet to reach
// a difference whose cause is not known.
func (f *Follower) isBehind(s *source, d *desync.Difference) bool {
	if s.Kind() == live.Log || s.hasEnded || d.Blame != desync.BlameUnknown {
		return false
	}
	return slices.ContainsFunc(d.Views, func(v desync.View) bool {
		holder := f.named(v.Source)
		switch {
		case holder == nil || holder == s || v.Time == 0:
			return false
		case !s.isAligned || !holder.isAligned:
			return s.allTicks() < holder.allTicks()
		}
		return s.aligned(s.now) < holder.aligned(mark{frame: v.Frame, position: int64(v.Time)})
	})
}

// named returns the source that a result calls so, or nil.
func (f *Follower) named(name string) *source {
	if at := slices.IndexFunc(f.sources, func(s *source) bool { return s.printable() == name }); at >= 0 {
		return f.sources[at]
	}
	return nil
}

// reservationOn says how more of a log could undo a match's first difference, or returns "".
func (f *Follower) reservationOn(m *desync.Match) string {
	d := &m.Differences[0]
	for _, v := range d.Views {
		s := f.named(v.Source)
		switch {
		case s == nil || s.log == nil || s.hasEnded:
		case !isTied(m) && !f.together.isProven():
			return "the logs differ from their start, but " + v.Source + " may begin with an earlier run"
		case d.HasTick() && s.log.mayRepeat(d.Tick) && !followsEqualInputs(m, s.log):
			return fmt.Sprintf("tick %d differs, but %s may yet run it again", d.Tick, v.Source)
		}
	}
	return ""
}

// followsEqualInputs reports whether no rollback can mend a difference, since the logs
// themselves show equal inputs up to it. A log that has gone back may be amid doing so again.
func followsEqualInputs(m *desync.Match, w *logWindow) bool {
	d := &m.Differences[0]
	return len(m.Flows) == 0 && d.Cause == desync.State && d.Blame == desync.BlameGame && w.rollback == 0 && w.tick > d.Tick
}

// together is for how long the logs have been written in step, as no earlier run's can be.
type together struct{ since, until time.Time }

func (t *together) note(sources []*source) {
	logs := slices.DeleteFunc(slices.Clone(sources), func(s *source) bool { return s.log == nil })
	isApart := slices.ContainsFunc(logs, func(s *source) bool {
		hasBacklog := time.Since(s.dryAt) > longestLull
		lead := s.log.tick - logs[0].log.tick
		return hasBacklog || time.Since(s.newsAt) > longestLull || max(lead, -lead) > deepestRollback
	})
	now := time.Now()
	if isApart || len(logs) < 2 || now.Sub(t.until) > longestLull {
		t.since = now
	}
	t.until = now
}

func (t *together) isProven() bool { return t.until.Sub(t.since) >= playedTogether }

// mayRepeat reports whether a rollback can still reach a tick. One far above the
// latest is an earlier match's.
func (w *logWindow) mayRepeat(tick int64) bool {
	past := w.tick - tick
	return past >= -deepestRollback && past < max(rollbackMargin*w.rollback, run.DeepestPrediction)
}

// isTied reports whether the peers agreed before their first difference.
func isTied(m *desync.Match) bool {
	d := &m.Differences[0]
	if d.Lane < 0 && d.LastAgreed != nil { // the other fields have no lanes
		return true
	}
	return slices.ContainsFunc(m.Lanes, func(lane desync.Lane) bool {
		changes, last := -1, ""
		for row := range lane.Rows {
			if changes == tyingChanges || d.HasTick() && row.Tick >= d.Tick {
				break
			}
			if value := row.Left().Value; row.Status == desync.Equal && value != last {
				changes, last = changes+1, value
			}
		}
		return changes == tyingChanges
	})
}
