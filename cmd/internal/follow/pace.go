package follow

import (
	"slices"
	"time"

	"github.com/tickshark/tickshark/cmd/internal/live"
)

// A source that is a whole stride ahead waits for another that has been without
// a new tick for less than awaitSilent, and for awaitSlow at most. Then it goes
// on, and what it leaves behind is counted as not compared.
const (
	awaitSilent = 5 * time.Second
	awaitSlow   = 30 * time.Second
)

// next returns the earliest source of a kind that has something to read, or nil.
// Each first fills a stride, from which the comparison can relate their clocks.
func (f *Follower) next(kind live.Kind) (next *source) {
	for _, s := range f.sources {
		if s.batch == nil || s.Kind() != kind {
			continue
		}
		s.hasFilled = s.hasFilled || s.isFull()
		if next == nil || next.hasFilled && !s.hasFilled ||
			next.hasFilled == s.hasFilled && s.aligned(s.now) < next.aligned(next.now) {
			next = s
		}
	}
	return next
}

// awaitsAnother reports whether a full source must wait, since another has yet to
// pass the stride that it would leave behind.
func (f *Follower) awaitsAnother(full *source) bool {
	if full.heldAt.IsZero() {
		full.heldAt = time.Now()
	}
	return time.Since(full.heldAt) < awaitSlow && slices.ContainsFunc(f.sources, func(s *source) bool {
		isPeer := s.Kind() == full.Kind() || s.Kind() == live.Unknown
		isAlive := !s.hasEnded && time.Since(s.newsAt) < awaitSilent
		return isPeer && isAlive && s.aligned(s.now) < full.aligned(full.newer)
	})
}

// endStride compares, counts the stride before the one that ends, and makes room.
func (f *Follower) endStride(kind live.Kind) error {
	wasSuspect := f.suspicion.isOpen()
	if err := f.compare(false); err != nil {
		return err
	}
	if wasSuspect && f.suspicion.isOpen() { // its proof would slide out of the window
		f.suspicion.isProven = true
	}
	if f.suspicion.isProven {
		return nil
	}
	// One that is held back, being far ahead, keeps its marks until the others come.
	moving := slices.DeleteFunc(slices.Clone(f.sources), func(s *source) bool {
		return s.Kind() != kind || s.batch != nil && s.now == s.newer
	})
	f.totals.add(f.result, moving, kind)
	for _, s := range moving {
		if s.log != nil && (!f.suspicion.isReserved() || len(s.log.text) > mostReservedBytes) {
			s.log.forget(s.older)
			f.totals.hasLostDifference = f.totals.hasLostDifference || f.suspicion.isReserved()
		}
		s.older, s.newer, s.ticks, s.heldAt = s.newer, s.now, 0, time.Time{}
		s.strides++
	}
	return nil
}
