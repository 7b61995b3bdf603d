package follow

import (
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	// settleFor lets the other sources' word on a desync arrive, which may show
	// an earlier cause, or who is at fault.
	settleFor = 250 * time.Millisecond
	// A desync waits longer for a capture that is coming along behind it, and so
	// do logs that never agreed, since one may begin with an earlier match.
	awaitCause = 2 * time.Second
	// A field of a log with no checksum may differ by design, which shows only as
	// it comes and goes. It is watched for fieldTicks, or for watchFieldsFor.
	fieldTicks     = 32
	watchFieldsFor = 2 * time.Second
	// rollbackMargin times the deepest rollback so far, a tick is taken as final.
	rollbackMargin = 2
	leastRollback  = 8
)

// suspicion is a desync that has been seen, and is not yet reported.
type suspicion struct {
	since    time.Time // zero if there is none
	lasts    time.Duration
	isProven bool
}

func (s *suspicion) isOpen() bool { return !s.since.IsZero() }
func (s *suspicion) isRipe() bool { return s.isOpen() && time.Since(s.since) >= s.lasts }

// suspect takes the latest result.
func (f *Follower) suspect(isFinal bool) {
	if f.result.Verdict != desync.Desync {
		f.suspicion = suspicion{}
		return
	}
	lasts, isSettled := f.patienceFor(&f.result.Matches[0].Differences[0])
	switch {
	case !isSettled:
		f.suspicion = suspicion{}
	case !f.suspicion.isOpen():
		f.suspicion.since = time.Now()
	}
	f.suspicion.lasts = lasts
	f.suspicion.isProven = isFinal || f.suspicion.isRipe()
}

// isBehind reports whether an open capture has yet to reach a difference whose
// cause is not known.
func (f *Follower) isBehind(s *source, d *desync.Difference) bool {
	if s.capture == nil || s.hasEnded || d.Blame != desync.BlameUnknown {
		return false
	}
	return slices.ContainsFunc(d.Views, func(v desync.View) bool {
		at := slices.IndexFunc(f.sources, func(holder *source) bool { return holder.printable() == v.Source })
		return at >= 0 && v.Time != 0 && s.aligned(s.now) < f.sources[at].aligned(mark{frame: v.Frame, position: int64(v.Time)})
	})
}

// patienceFor says how long a difference must stand, unless a log may yet run
// its tick again.
func (f *Follower) patienceFor(d *desync.Difference) (lasts time.Duration, isSettled bool) {
	lasts = settleFor
	for _, s := range f.sources {
		if f.isBehind(s, d) && time.Since(s.heardAt) < awaitCause/2 {
			lasts = awaitCause
		}
		w := s.log
		if w == nil || s.hasEnded || !d.HasTick() || !slices.ContainsFunc(d.Views, func(v desync.View) bool { return v.Source == s.printable() }) {
			continue
		}
		since := w.tick - d.Tick
		if since < -deepestRollback { // another match has begun
			continue
		}
		if w.rollback > 0 && since < max(rollbackMargin*w.rollback, leastRollback) {
			return 0, false
		}
		if !w.HasRoles && d.LastAgreed == nil && since < leastRollback { // so that it can be seen to differ from the start
			return 0, false
		}
		if d.Cause == desync.State && d.LastAgreed == nil {
			lasts = awaitCause
		}
		if !w.HasRoles && since < fieldTicks {
			lasts = watchFieldsFor
		}
	}
	return lasts, true
}
