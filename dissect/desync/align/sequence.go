package align

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect/desync/record"
)

// An Unnumbered stream is aligned by content. Its values repeat often, so
// every decision rests on a run of samples, never on one.
const (
	anchorLength   = 12 // samples that must match, once only, to go on after a gap
	anchorVariety  = 4  // different values among them
	convincingRun  = 16 // equal samples that settle how a difference ends
	plausibleRun   = 4
	maxRewritten   = 8   // samples that one difference replaces by others
	maxLostOrAdded = 256 // samples that one difference removes or inserts

	// Cosmetic samples, such as a sweep of the aim, recur in long runs, and the
	// other copies may lie in the gaps. An anchor that has some must be borne
	// out by its lag, or by enough bytes of landmarks in the equal samples
	// around it.
	landmarkBytes = 20
	landmarkReach = 256
	lagTolerance  = 100 * time.Millisecond

	// overdueAfter is how long a receiver must run on without a last sample.
	overdueAfter = 2 * time.Second
)

// sequence is a track's sightings in the order in which they came.
type sequence struct {
	track     *Track
	sightings []record.Sighting
	digests   []uint64
	uses      map[uint64]int // of each digest
	anchors   map[uint64]int // where each run begins, or -1 if it occurs twice
}

func sequenceOf(t *Track, sightings []record.Sighting) *sequence {
	s := &sequence{track: t, sightings: sightings, digests: make([]uint64, len(sightings))}
	for i := range sightings {
		s.digests[i] = xxhash.Sum64(sightings[i].Bytes)
	}
	if t.IsTrimmed() && len(sightings) > 0 {
		sightings[0].Flags |= record.AfterGap
	}
	return s
}

func (s *sequence) unmoved() (all []moved) {
	for _, own := range s.sightings {
		all = append(all, moved{own, own.Tick})
	}
	return all
}

// breaksAt reports whether the sequence ends, or has a gap, just before i.
func (s *sequence) breaksAt(i int) bool {
	return i >= len(s.sightings) || s.sightings[i].Is(record.AfterGap)
}

// unbroken counts the samples from i up to the next break, and at most limit.
func (s *sequence) unbroken(i, limit int) int {
	n := 1
	for n < limit && !s.breaksAt(i+n) {
		n++
	}
	return n
}

// runAt identifies the anchorLength samples from i on, if they can serve as an anchor.
func (s *sequence) runAt(i int) (id uint64, ok bool) {
	if s.unbroken(i, anchorLength) < anchorLength {
		return 0, false
	}
	run, variety := s.digests[i:i+anchorLength], 0
	for k, digest := range run {
		id = id*1099511628211 + digest
		if slices.Index(run, digest) == k {
			variety++
		}
	}
	return id, variety >= anchorVariety
}

func (s *sequence) anchor(id uint64) int {
	if s.anchors == nil {
		s.anchors = map[uint64]int{}
		for i := range s.sightings {
			if id, ok := s.runAt(i); ok {
				if _, twice := s.anchors[id]; twice {
					i = -1
				}
				s.anchors[id] = i
			}
		}
	}
	if i, ok := s.anchors[id]; ok {
		return i
	}
	return -1
}

func (s *sequence) isCosmetic(i int) bool {
	return s.sightings[i].IsCosmetic(&s.track.Info.Notation)
}

// isLandmark reports whether a sample occurs only once, and matters to the game.
func (s *sequence) isLandmark(i int) bool {
	if s.uses == nil {
		s.uses = map[uint64]int{}
		for _, digest := range s.digests {
			s.uses[digest]++
		}
	}
	return s.uses[s.digests[i]] == 1 && !s.isCosmetic(i)
}

// aligner gives the sightings of got the ticks of those that were sent.
type aligner struct {
	sent, got *sequence
	i, j      int // the next sample of each
	out       []moved
	rest      []record.Sighting // of got, that fit nowhere
	lead      int64             // what the ticks of sent lack, if got was seen from its start
	lag       time.Duration     // of the last pair
}

func (a *aligner) run() {
	for a.i < len(a.sent.sightings) && a.j < len(a.got.sightings) {
		switch {
		case a.sent.breaksAt(a.i) || a.got.breaksAt(a.j):
			if !a.resume() {
				a.i = len(a.sent.sightings)
			}
		case a.sent.digests[a.i] == a.got.digests[a.j]:
			a.pair()
		default:
			a.skip(a.explain())
		}
	}
	a.leave(len(a.got.sightings))
	a.noteOverdue()
}

func (a *aligner) pair() {
	sent, got := &a.sent.sightings[a.i], a.got.sightings[a.j]
	a.lag = got.Time.Sub(sent.Time)
	a.out = append(a.out, moved{got, got.Tick})
	a.out[len(a.out)-1].Tick = sent.Tick
	a.i++
	a.j++
}

// leave gives up on the sightings of got before j.
func (a *aligner) leave(j int) {
	if a.j < j {
		a.rest = append(a.rest, a.got.sightings[a.j:j]...)
		a.rest[len(a.rest)-(j-a.j)].Flags |= record.AfterGap
		a.j = j
	}
}

// noteOverdue marks the first sample that matters among those after got's
// last, if the receiver's flow went on for long without it.
func (a *aligner) noteOverdue() {
	run := a.got.track.Runs[len(a.got.track.Runs)-1]
	for ; len(a.out) > 0 && !a.sent.breaksAt(a.i); a.i++ {
		if sent := &a.sent.sightings[a.i]; !a.sent.isCosmetic(a.i) && run.End.Sub(sent.Time) > a.lag+overdueAfter {
			a.out = append(a.out, moved{Sighting: record.Sighting{Tick: sent.Tick, Flags: record.Overdue}})
			return
		}
	}
}

// resume finds the next place after a gap where both sequences surely match.
func (a *aligner) resume() bool {
	for i := a.i; i < len(a.sent.sightings); i++ {
		id, ok := a.sent.runAt(i)
		if !ok || a.sent.anchor(id) != i || a.got.anchor(id) < a.j {
			continue
		}
		j := a.got.anchor(id)
		if !a.isSure(i, j) {
			continue
		}
		i, j = a.rewind(i, j)
		if len(a.out) == 0 && a.sent.breaksAt(0) && !a.got.breaksAt(0) {
			a.lead = a.got.sightings[j].Tick - a.sent.sightings[i].Tick
		}
		a.i = i
		a.leave(j)
		a.pair()
		return true
	}
	return false
}

// isSure reports whether an anchor is one place of the stream, not two alike.
func (a *aligner) isSure(i, j int) bool {
	if lag := a.got.sightings[j].Time.Sub(a.sent.sightings[i].Time); len(a.out) > 0 && (lag-a.lag).Abs() < lagTolerance {
		return true
	}
	back, _ := a.equalBefore(i, j, landmarkReach)
	landmarks := 0
	for k := -back; k < landmarkReach && landmarks < landmarkBytes; k++ {
		if k > 0 && (a.sent.breaksAt(i+k) || a.got.breaksAt(j+k) || a.sent.digests[i+k] != a.got.digests[j+k]) {
			break
		}
		if a.sent.isLandmark(i + k) {
			landmarks += len(a.sent.sightings[i+k].Bytes)
		}
	}
	for k := 0; k < anchorLength && landmarks < landmarkBytes; k++ {
		if a.sent.isCosmetic(i + k) {
			return false
		}
	}
	return true
}

// equalBefore counts the equal samples just before i and j, and reports whether
// it stopped only because a sequence has no earlier one.
func (a *aligner) equalBefore(i, j, limit int) (run int, exhausted bool) {
	for ; run < limit; run++ {
		if i-run <= a.i || j-run <= a.j || a.sent.breaksAt(i-run) || a.got.breaksAt(j-run) {
			return run, true
		}
		if a.sent.digests[i-run-1] != a.got.digests[j-run-1] {
			break
		}
	}
	return run, false
}

// rewind goes back from an anchor as far as both sequences are unbroken, and
// over differences of one sample, so that those are found too.
func (a *aligner) rewind(i, j int) (int, int) {
	for {
		run, exhausted := a.equalBefore(i, j, i+1)
		i, j = i-run, j-run
		if exhausted {
			return i, j
		}
		best, step := 0, [2]int{}
		for _, d := range [][2]int{{1, 1}, {1, 0}, {0, 1}} {
			if run, exhausted := a.equalBefore(i-d[0], j-d[1], convincingRun); run > best && (run >= plausibleRun || exhausted) {
				best, step = run, d
			}
		}
		if best == 0 {
			return i, j
		}
		i, j = i-step[0], j-step[1]
	}
}

// explain returns how many samples of each sequence the difference at hand
// covers: the fewest after which they go on alike.
func (a *aligner) explain() (sent, got int) {
	sentLeft, gotLeft := a.sent.unbroken(a.i, maxLostOrAdded+convincingRun), a.got.unbroken(a.j, maxLostOrAdded+convincingRun)
	sent, got = 1, 1
	best := 0
	try := func(di, dj int) {
		room := min(sentLeft-di, gotLeft-dj, convincingRun)
		run := 0
		for run < room && a.sent.digests[a.i+di+run] == a.got.digests[a.j+dj+run] {
			run++
		}
		if run > best && (run >= plausibleRun || run == room && max(di, dj) == 1) {
			best, sent, got = run, di, dj
		}
	}
	for size := 1; size <= maxLostOrAdded && best < convincingRun; size++ {
		if size <= maxRewritten {
			for other := size; other > 0; other-- {
				try(size, other)
				try(other, size)
			}
		}
		try(size, 0)
		try(0, size)
	}
	return sent, got
}

func (a *aligner) skip(sent, got int) {
	for ; sent > 0 && got > 0; sent, got = sent-1, got-1 {
		a.pair()
	}
	for ; sent > 0; sent-- {
		a.out = append(a.out, moved{Sighting: record.Sighting{Tick: a.sent.sightings[a.i].Tick, Flags: record.Skipped}})
		a.i++
		if sent == 1 {
			a.moveSkipBack()
		}
	}
	for ; got > 0; got-- {
		extra := moved{a.got.sightings[a.j], a.got.sightings[a.j].Tick}
		extra.Tick, extra.Flags = a.sent.sightings[a.i].Tick, extra.Flags|record.Inserted
		a.out = append(a.out, extra)
		a.j++
	}
}

// moveSkipBack lets the times say which of some equal samples in a row was the
// one just skipped. If they do not, it stays the last, up to which nothing differs.
func (a *aligner) moveSkipBack() {
	if a.sent.breaksAt(a.i) || a.got.breaksAt(a.j) {
		return
	}
	lag := a.got.sightings[a.j].Time.Sub(a.sent.sightings[a.i].Time)
	for i, n := a.i-1, len(a.out)-1; n > 0 && !a.sent.breaksAt(i) && a.sent.digests[i-1] == a.sent.digests[i]; i, n = i-1, n-1 {
		came, skipped := a.out[n-1], a.out[n]
		misfit := func(i int) time.Duration { return (came.Time.Sub(a.sent.sightings[i].Time) - lag).Abs() }
		if came.Frame == 0 || came.Is(record.Inserted) || 2*misfit(i) >= misfit(i-1) {
			return
		}
		came.Tick, skipped.Tick = skipped.Tick, came.Tick
		a.out[n-1], a.out[n] = skipped, came
	}
}
