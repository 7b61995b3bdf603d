package desync

import "time"

// Progress is how far a comparison of live sources has come.
type Progress struct {
	// LastAgreed is the latest tick up to which the first match agrees, or nil.
	LastAgreed *int64
	Sources    []Lag
}

// Lag is how far one live source is behind the foremost of its kind.
type Lag struct {
	Name  string
	Time  time.Duration // of a capture, on the shared clock
	Ticks int64         // of a log
	// HeardAt is when something last came from it, or the zero time.
	HeardAt  time.Time
	HasEnded bool
}
