// Package run splits a log into the runs of its game, and keeps the last pass
// over each tick. It sees only the index, and parses nothing.
package run

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/tickshark/tickshark/dissect/ticklog"
)

// DeepestPrediction is how many ticks a game runs ahead of what it knows, at most.
const DeepestPrediction = 32

const fewestRollbacks = 3

// Run is what one log holds of one match.
type Run struct {
	Log *ticklog.Log
	// Number counts the runs of the log from 1, of Count.
	Number, Count int
	Label         string // from its match column
	// MayContinue means that it may instead be a deep rollback of the run before.
	MayContinue bool
	// Setup holds the entries before the first tick.
	Setup []int32
	// Rollbacks counts the times that it went back to correct predictions,
	// and Reach is the most ticks that it went back, for that or for a single tick.
	Rollbacks int
	Reach     int64
	// Landings are the ticks to which it went back, in order of ticks.
	Landings []int64

	// redoneUpTo is where a last pass stops short, in a game that has no habit of rollbacks.
	redoneUpTo int64

	end     int64   // its last tick, before any were left out
	joined  int     // how many later runs it has taken in
	written []int32 // its entries as they stand in the file
	entries []int32 // those that count, by tick
}

// Name is the log's, with the run's number if it has several.
func (r *Run) Name() string {
	if r.Count > 1 {
		return fmt.Sprintf("run %d of %s", r.Number, r.Log.Name)
	}
	return r.Log.Name
}

// LastNumber is Number, unless it has been joined with later runs.
func (r *Run) LastNumber() int { return r.Number + r.joined }

// Entries returns the entries that count, by tick and then as they were written.
func (r *Run) Entries() []int32 { return r.entries }

// Tick returns the tick of the i-th of the Entries.
func (r *Run) Tick(i int) int64 { return r.Log.Tick(int(r.entries[i])) }

// IsEmpty reports whether it holds no tick.
func (r *Run) IsEmpty() bool { return len(r.entries) == 0 }

// First returns the lowest tick of a run that is not empty.
func (r *Run) First() int64 { return r.Tick(0) }

// Last returns the highest tick of a run that is not empty.
func (r *Run) Last() int64 { return r.Tick(len(r.entries) - 1) }

// Spans reports whether it holds the tick, or ticks on both sides of it.
func (r *Run) Spans(tick int64) bool { return !r.IsEmpty() && r.First() <= tick && tick <= r.Last() }

// Search returns the place among the Entries of the first at or after a tick.
func (r *Run) Search(tick int64) int {
	return sort.Search(len(r.entries), func(i int) bool { return r.Tick(i) >= tick })
}

// At returns the entries of a tick.
func (r *Run) At(tick int64) []int32 {
	if tick == ticklog.SetupTick {
		return r.Setup
	}
	return r.entries[r.Search(tick):r.Search(tick+1)]
}

// Step returns the next tick that it holds, or the one before if by is negative.
func (r *Run) Step(tick int64, by int) (int64, bool) {
	i := r.Search(tick + 1)
	if by < 0 {
		i = r.Search(tick) - 1
	}
	if i < 0 || i >= len(r.entries) {
		return 0, false
	}
	return r.Tick(i), true
}

// Stride returns the usual step from one of its ticks to the next.
func (r *Run) Stride() int64 {
	const sampled = 1024
	var steps []int64
	for i := 1; i < len(r.entries) && len(steps) < sampled; i++ {
		if step := r.Tick(i) - r.Tick(i-1); step > 0 {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 {
		return 1
	}
	slices.Sort(steps)
	return steps[(len(steps)-1)/2]
}

// Without returns the run less its ticks from one up to, but not including, another.
func (r *Run) Without(from, until int64) *Run {
	part := *r
	part.entries = slices.Concat(r.entries[:r.Search(from)], r.entries[r.Search(until):])
	return &part
}

// Predicts reports whether its game rolls back. Once or twice may be a correction by hand.
func (r *Run) Predicts() bool {
	return r.Rollbacks >= fewestRollbacks
}

// IsNearEnd reports whether a tick is so near its end that no rollback may have come for it yet.
func (r *Run) IsNearEnd(tick int64) bool { return r.Reach > 0 && tick > r.end-r.Reach }

// MayBeReplaced reports whether the run may have been about to do a tick again when it ended.
func (r *Run) MayBeReplaced(tick int64) bool { return tick > r.redoneUpTo }

// IsBeyondRollback reports whether a tick lies further back from its end than any game predicts.
func (r *Run) IsBeyondRollback(tick int64) bool { return r.Last()-tick >= deepestRollback }

// Join returns one run for r and the next, which was a rollback after all.
func (r *Run) Join(next *Run) *Run {
	joined := *r
	joined.joined += next.joined + 1
	joined.written = slices.Concat(r.written, next.written)
	joined.keepLastPasses(false)
	return &joined
}

// keepLastPasses drops what a rollback has replaced, and sorts the rest.
func (r *Run) keepLastPasses(isShuffled bool) {
	r.entries, r.Rollbacks, r.Landings, r.redoneUpTo = r.written, 0, nil, math.MaxInt64
	byTick := func(a, b int32) int { return cmp.Compare(r.Log.Tick(int(a)), r.Log.Tick(int(b))) }
	if slices.IsSortedFunc(r.written, byTick) {
		return
	}
	isVoid := make([]bool, len(r.written))
	if !isShuffled {
		r.voidReplaced(isVoid)
	}
	r.entries = make([]int32, 0, len(r.written))
	for i, entry := range r.written {
		if !isVoid[i] {
			r.entries = append(r.entries, entry)
		}
	}
	if !slices.IsSortedFunc(r.entries, byTick) {
		slices.SortFunc(r.entries, func(a, b int32) int { return cmp.Or(byTick(a, b), cmp.Compare(a, b)) })
	}
	slices.Sort(r.Landings)
	r.end = r.Last()
}

// course is how one lane has gone so far.
type course struct {
	standing        []int32 // places in written, by tick
	rollbacks, deep int
}

// voidReplaced marks the entries that a later return to their tick, or to an
// earlier one, has made void.
func (r *Run) voidReplaced(isVoid []bool) {
	log, courses := r.Log, map[int]*course{}
	lastPlaces := make([]int, len(log.Lanes))
	for place, entry := range r.written {
		lastPlaces[log.Lane(int(entry))] = place
	}
	tickAt := func(place int32) int64 { return log.Tick(int(r.written[place])) }
	for place, entry := range r.written {
		lane, tick := log.Lane(int(entry)), log.Tick(int(entry))
		own := courses[lane]
		if own == nil {
			own = &course{}
			courses[lane] = own
		}
		if n := len(own.standing); n > 0 && tickAt(own.standing[n-1]) > tick && !log.Lanes[lane].Follows {
			head := tickAt(own.standing[n-1])
			kept := sort.Search(n, func(i int) bool { return tickAt(own.standing[i]) >= tick })
			if isCorrection(log, r.written[place:], head) {
				if tickAt(own.standing[kept]) == tick && head-tick < DeepestPrediction {
					r.Reach = max(r.Reach, head-tick+1)
				}
				continue
			}
			// A last pass that stops short may be lines that were sent again, and replaces only its own ticks.
			upTo := int64(math.MaxInt64)
			if !r.Predicts() && head-tick < shortestRun {
				upTo = reachBelow(log, r.written[place:lastPlaces[lane]+1], head)
				r.redoneUpTo = min(r.redoneUpTo, upTo)
			}
			for i := int(own.standing[kept]); i < place; i++ {
				other := log.Lane(int(r.written[i]))
				isOfEarlierRun := lastPlaces[other] < place && own.rollbacks == 0
				goesAlong := other == lane || isOfEarlierRun || log.Lanes[other].Follows || isPlain(log.Lanes[other]) && courses[other].rollbacks > 0
				isOfNewPass := i > int(own.standing[n-1]) && tickAt(int32(i)) < head
				isVoid[i] = isVoid[i] || !isOfNewPass && goesAlong && tickAt(int32(i)) >= tick && tickAt(int32(i)) <= upTo
			}
			own.standing, r.Landings = own.standing[:kept], append(r.Landings, tick)
			r.noteRollback(own, head-tick)
		}
		own.standing = append(own.standing, int32(place))
	}
}

func (r *Run) noteRollback(lane *course, depth int64) {
	if depth >= DeepestPrediction {
		lane.deep++
	}
	if depth < DeepestPrediction || depth < deepestRollback && lane.deep > 1 {
		lane.rollbacks++
		r.Rollbacks, r.Reach = max(r.Rollbacks, lane.rollbacks), max(r.Reach, depth+1)
	}
}

// isPlain reports whether a lane holds only the game's own state or events.
func isPlain(lane ticklog.Lane) bool {
	return lane.Player == "" && lane.Inputs == 0 && lane.Checksums == 0
}

// reachBelow returns the highest tick of the first entry's lane if it never gets back to its head, and else no bound.
func reachBelow(log *ticklog.Log, entries []int32, head int64) int64 {
	lane, highest := log.Lane(int(entries[0])), int64(math.MinInt64)
	for _, entry := range entries {
		if log.Lane(int(entry)) == lane {
			highest = max(highest, log.Tick(int(entry)))
		}
		if highest >= head {
			return math.MaxInt64
		}
	}
	return highest
}

// isCorrection reports whether the first entry, whose tick is below its lane's
// head, comes late or mends a single tick: the lane soon goes on from its head,
// without passing through the ticks between.
func isCorrection(log *ticklog.Log, entries []int32, head int64) bool {
	const lookedAt, furthestOn = 1024, 4
	lane, from := log.Lane(int(entries[0])), log.Tick(int(entries[0]))
	again, last := int64(0), from-1
	for _, entry := range entries[:min(len(entries), lookedAt)] {
		tick := log.Tick(int(entry))
		switch {
		case log.Lane(int(entry)) != lane || tick < from || tick == last:
		case tick == head || 2*again > head-from+1:
			return false
		case tick > head:
			return tick-head <= furthestOn
		default:
			again, last = again+1, tick
		}
	}
	return false
}
