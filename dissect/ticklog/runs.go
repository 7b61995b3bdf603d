package ticklog

import (
	"fmt"
	"slices"
)

const (
	// shortestRun is how far the ticks must fall for the game to have started over.
	shortestRun = 64
	// fewestCells follow a new start. Fewer may be late corrections.
	fewestCells = 16
)

// keepLastRun drops what a game logged before it started over, as in a file that
// it appends to. A tick that only an earlier run reached would pass for a
// desync. The cells must still be in the order of their rows.
func (r *recording) keepLastRun(sh *sheet) error {
	type course struct {
		lowest, last int64
		isShuffled   bool
	}
	type owner struct {
		match  uint8
		player uint16
	}
	courses, starts := map[owner]*course{}, map[owner]int32{}
	var start int32
	for i, c := range sh.cells {
		who := owner{c.match, c.player}
		own := courses[who]
		if own == nil {
			own = &course{lowest: c.tick, last: c.tick}
			courses[who] = own
		}
		switch {
		case own.last-c.tick < shortestRun || own.isShuffled:
		case c.tick > own.lowest || !rises(sh.cells[i:], c):
			own.isShuffled = own.last-c.tick > deepestRollback
		case isNearWrap(own.last):
			return fmt.Errorf("%s: row %d: the ticks go from %d to %d; if they wrap, log the full number, or else split the log there", sh.log.name, c.row, own.last, c.tick)
		default:
			starts[who], start = c.row, c.row
		}
		own.lowest, own.last = min(own.lowest, c.tick), c.tick
	}
	if start > 0 {
		for _, row := range starts {
			start = min(start, row)
		}
		r.warnf("%s: the ticks start over at row %d, and only the run from there on is compared", sh.log.name, start)
		sh.cells = slices.DeleteFunc(sh.cells, func(c cell) bool { return c.row < starts[owner{c.match, c.player}] })
	}
	return nil
}

// rises reports whether a player's next cells count on from its first.
func rises(cells []cell, first cell) bool {
	found, last := 0, first.tick
	for _, c := range cells[:min(len(cells), fewestCells*maxLabels)] {
		if c.player != first.player || c.match != first.match {
			continue
		}
		if c.tick <= last-fewestCells {
			return false
		}
		if found, last = found+1, c.tick; found == fewestCells {
			return true
		}
	}
	return false
}

// isNearWrap reports whether a tick is among the last that 8 or 16 bits hold.
func isNearWrap(tick int64) bool { return tick>>4 == 0xf || tick>>8 == 0xff }
