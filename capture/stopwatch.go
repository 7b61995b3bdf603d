package capture

import "time"

// maxLeap is the most that a Stopwatch counts of one change of time.
const maxLeap = time.Second

// Stopwatch measures waits in capture time, which may step at any packet. A
// step cannot be told from a silence, so it counts either as a second at most:
// nothing is given up merely because the clock was set. Its zero is ready.
type Stopwatch struct {
	last    Time
	elapsed time.Duration
}

// At moves on to a time, and returns the reading.
func (s *Stopwatch) At(now Time) time.Duration {
	s.elapsed += min(max(now.Sub(s.last), -maxLeap), maxLeap)
	s.last = now
	return s.elapsed
}
