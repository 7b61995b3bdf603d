package ticklog

import "slices"

const (
	// deepestPrediction is how many ticks a game runs ahead of what it knows, at most.
	deepestPrediction = 32
	// fewestRollbacks show that a game predicts. Fewer may be corrections by hand.
	fewestRollbacks = 3
)

// dropPredictions forgets the last ticks of a rollback game's log, from the
// first that differs: the log may have ended before the game corrected them.
// Checksums that differ after equal inputs stay, as no prediction explains them.
func (r *recording) dropPredictions() {
	for i, l := range r.logs {
		reach := l.reach()
		if reach == 0 {
			continue
		}
		in, state := r.sheets[inputs][i], r.sheets[states][i]
		for j, other := range r.logs {
			if j == i {
				continue
			}
			first, isShared := firstDifferences(in, r.sheets[inputs][j])
			if !isShared {
				first, _ = firstDifferences(state, r.sheets[states][j])
			}
			for _, d := range first {
				if match, from := d.a.match, d.a.tick; !in.reaches(match, from+reach) && !state.reaches(match, from+reach) {
					r.warnf("%s differs from %s at tick %d, but is compared only before it: this log rolls back by up to %d ticks, so its end may be a prediction that was never corrected", l.name, other.name, from, reach)
					in.forget(match, from)
					state.forget(match, from)
				}
			}
		}
	}
}

// reach returns the most ticks that a log went back over and logged again, or
// 0 if its game does not predict.
func (l *Log) reach() (ticks int64) {
	type owner struct{ match, player uint8 }
	type course struct {
		last      int64
		recent    [deepestPrediction]int64 // the ticks logged, by their low bits
		rollbacks int
	}
	courses, predicts := map[owner]*course{}, false
	for _, r := range l.rows {
		own := courses[owner{r.match, r.player}]
		if own == nil {
			own = &course{last: r.tick}
			courses[owner{r.match, r.player}] = own
		}
		slot := &own.recent[uint64(r.tick)%deepestPrediction]
		if depth := own.last - r.tick + 1; *slot == r.tick && depth > 1 && depth <= deepestPrediction {
			own.rollbacks++
			ticks, predicts = max(ticks, depth), predicts || own.rollbacks >= fewestRollbacks
		}
		own.last, *slot = r.tick, r.tick
	}
	if !predicts {
		return 0
	}
	return ticks
}

func (sh *sheet) reaches(match uint8, tick int64) bool {
	return slices.ContainsFunc(sh.cells, func(c cell) bool { return c.match == match && c.tick >= tick })
}

func (sh *sheet) forget(match uint8, from int64) {
	for i, c := range sh.cells {
		if c.match == match && c.tick >= from {
			sh.cells[i].text = ""
		}
	}
}
