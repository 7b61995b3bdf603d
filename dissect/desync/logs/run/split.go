package run

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/ticklog"
)

const (
	// shortestRun is how far the ticks must fall, short of the first, for a game
	// to have started over from a saved state.
	shortestRun = 64
	// shortestFall is the same for a fall to the first tick, in a log that has no rollbacks.
	shortestFall = 8
	// deepestRollback holds for a game that often goes back by more than DeepestPrediction.
	deepestRollback = 250
	// mostRuns is how many a log may have. Ticks that fall more often are in no order.
	mostRuns = 4096
)

// Split returns the runs of each log, of which there is at least one.
func Split(logs []*ticklog.Log) (runs [][]*Run) {
	// Most runs are a stretch of their log as it stands, and share this list.
	longest := 0
	for _, log := range logs {
		longest = max(longest, log.Len())
	}
	entries := make([]int32, longest)
	for i := range entries {
		entries[i] = int32(i)
	}
	for _, log := range logs {
		runs = append(runs, split(log, entries[:log.Len():log.Len()]))
	}
	return runs
}

func split(log *ticklog.Log, entries []int32) (runs []*Run) {
	start := 0
	for start < len(entries) && log.Tick(start) == ticklog.SetupTick {
		start++
	}
	setup := slices.Clone(entries[:start])
	labels, byLabel := []string{}, map[string][]int32{}
	for end := start; start < len(entries); start = end {
		label := log.Lanes[log.Lane(start)].Match
		for end < len(entries) && log.Lanes[log.Lane(end)].Match == label {
			end++
		}
		if earlier, known := byLabel[label]; known {
			byLabel[label] = append(earlier, entries[start:end]...)
		} else {
			labels, byLabel[label] = append(labels, label), entries[start:end:end]
		}
	}
	for _, label := range labels {
		runs = append(runs, splitWhereTicksFall(log, label, byLabel[label])...)
	}
	if len(runs) == 0 {
		runs = []*Run{{Log: log}}
	}
	runs[0].Setup = withoutLeftovers(log, setup)
	for i, r := range runs {
		r.Number, r.Count = i+1, len(runs)
	}
	return runs
}

// withoutLeftovers drops the inputs and checksums of a tick whose own line stood
// before the file began.
func withoutLeftovers(log *ticklog.Log, setup []int32) []int32 {
	recurs := make([]bool, len(log.Lanes))
	for entry := len(setup); entry < log.Len() && len(setup) > 0; entry++ {
		lane := log.Lane(entry)
		recurs[lane] = log.Lanes[lane].Inputs+log.Lanes[lane].Checksums > 0
	}
	return slices.DeleteFunc(setup, func(entry int32) bool { return recurs[log.Lane(int(entry))] })
}

func splitWhereTicksFall(log *ticklog.Log, label string, entries []int32) []*Run {
	type course struct{ lowest, last int64 }
	runs := []*Run{{Log: log, Label: label}}
	isShuffled, falls, rollsDeep := countFalls(log, entries)
	// A game that never goes back to another tick does not roll back to its first tick.
	deepest, shortest := int64(DeepestPrediction), int64(shortestRun)
	if falls == 0 {
		deepest = shortestFall
	} else if rollsDeep {
		deepest, shortest = deepestRollback, deepestRollback
	}
	courses, start := map[int]*course{}, 0
	for place := 0; place < len(entries) && !isShuffled; place++ {
		lane, tick := log.Lane(int(entries[place])), log.Tick(int(entries[place]))
		own := courses[lane]
		if own != nil && tick < own.last {
			_, isUnderHeader := slices.BinarySearch(log.Restarts, int(entries[place]))
			isAnew := tick <= own.lowest && (own.last-tick > deepest || isUnderHeader)
			if (isAnew || own.last-tick >= shortest) && !isCorrection(log, entries[place:], own.last) {
				runs[len(runs)-1].written = entries[start:place]
				runs = append(runs, &Run{Log: log, Label: label, MayContinue: !isAnew && !isUnderHeader})
				courses, start, own = map[int]*course{}, place, nil
			}
		}
		if own == nil {
			own = &course{lowest: tick}
			courses[lane] = own
		}
		own.lowest, own.last = min(own.lowest, tick), tick
	}
	if len(runs) > mostRuns {
		runs, start, isShuffled = runs[:1], 0, true
	}
	runs[len(runs)-1].written = entries[start:]
	for _, r := range runs {
		r.keepLastPasses(isShuffled)
	}
	return runs
}

// countFalls counts the falls that stop short of the first tick. It also reports whether
// many are deep, and whether the rows stand in no order of time, as after a
// spreadsheet has sorted them by another column or in reverse.
func countFalls(log *ticklog.Log, entries []int32) (isShuffled bool, rollbacks int, rollsDeep bool) {
	const fewest = 4
	last := make([]int64, len(log.Lanes))
	isSeen := make([]bool, len(log.Lanes))
	var rises, falls, deepFalls, deepRollbacks, shortOfFirst int
	for _, entry := range entries {
		lane, tick := log.Lane(int(entry)), log.Tick(int(entry))
		switch {
		case !isSeen[lane] || tick == last[lane]:
		case tick > last[lane]:
			rises++
		case last[lane]-tick > DeepestPrediction:
			deepFalls++
			if last[lane]-tick < deepestRollback && tick > log.Tick(int(entries[0])) {
				deepRollbacks++
			}
		default:
			falls++
		}
		if isSeen[lane] && tick < last[lane] && tick > log.Tick(int(entries[0])) {
			shortOfFirst++
		}
		last[lane], isSeen[lane] = tick, true
	}
	return deepFalls > max(fewest, rises/8) || falls > max(fewest, 2*rises), shortOfFirst, deepRollbacks >= 2*len(log.Lanes)
}
