package ticklog

import (
	"cmp"
	"iter"
	"slices"
)

// deepestRollback is how many ticks a game may go back without a warning.
const deepestRollback = 250

// cell is a value of a log. Its player is an index into the names that all
// the logs share.
type cell struct {
	text   string
	tick   int64
	row    int32
	player uint16
	match  uint8
}

func byTick(a, b *cell) int {
	return cmp.Or(cmp.Compare(a.match, b.match), cmp.Compare(a.tick, b.tick))
}

func byKey(a, b *cell) int { return cmp.Or(byTick(a, b), cmp.Compare(a.player, b.player)) }

// sheet is one series of one log.
type sheet struct {
	log   *Log
	cells []cell // sorted by key, with only the last row of each
	style style
	// isJoint means that its cells belong to no player.
	isJoint bool
}

func (r *recording) newSheet(l *Log, s series) (*sheet, error) {
	sh := &sheet{log: l, cells: make([]cell, 0, len(l.rows))}
	players := r.enrol(l)
	for _, row := range l.rows {
		if row.values[s] != "" {
			sh.cells = append(sh.cells, cell{row.values[s], row.tick, row.number, players[row.player], row.match})
		}
	}
	if err := r.keepLastRun(sh); err != nil {
		return nil, err
	}
	sh.sort()
	if sh.isJoint = s == states && !sh.differsByPlayer(); sh.isJoint {
		for i := range sh.cells {
			sh.cells[i].player = 0
		}
		sh.sort()
	}
	r.keepLastRows(sh)
	for i := range sh.cells {
		sh.style.note(sh.cells[i].text)
	}
	return sh, nil
}

func (sh *sheet) sort() {
	slices.SortFunc(sh.cells, func(a, b cell) int { return cmp.Or(byKey(&a, &b), cmp.Compare(a.row, b.row)) })
}

func (r *recording) keepLastRows(sh *sheet) {
	kept, warned := sh.cells[:0], false
	for _, c := range sh.cells {
		if len(kept) == 0 || byKey(&kept[len(kept)-1], &c) != 0 {
			kept = append(kept, c)
			continue
		}
		old := &kept[len(kept)-1]
		if !warned && old.text != c.text && int(c.row-old.row) > deepestRollback*len(sh.log.players) && sh.log.highestBefore(c.row)-c.tick > deepestRollback {
			warned = true
			r.warnf("%s: row %d goes far back, and replaces tick %d of row %d; if that is another match or a wrap, and no rollback, split the log there", sh.log.name, c.row, c.tick, old.row)
		}
		*old = c
	}
	sh.cells = kept
}

// highestBefore returns the highest tick of the rows a little above one.
func (l *Log) highestBefore(number int32) (tick int64) {
	end, _ := slices.BinarySearchFunc(l.rows, number, func(r row, number int32) int { return cmp.Compare(r.number, number) })
	for _, r := range l.rows[max(0, end-2*len(l.players)):end] {
		tick = max(tick, r.tick)
	}
	return tick
}

// ticks yields the cells of each tick.
func (sh *sheet) ticks() iter.Seq[[]cell] {
	return func(yield func([]cell) bool) {
		for rest := sh.cells; len(rest) > 0; {
			n := 1
			for n < len(rest) && byTick(&rest[0], &rest[n]) == 0 {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// differsByPlayer reports whether two players' rows of one tick carry different
// values. A tick that a rollback logged again does not count, nor a cut row.
func (sh *sheet) differsByPlayer() bool {
	for cells := range sh.ticks() {
		differs, isUnsure := false, false
		for i, c := range cells {
			differs = differs || !same(&sh.style, c.text, &sh.style, cells[0].text)
			isUnsure = isUnsure || i > 0 && c.player == cells[i-1].player || sh.log.mayBeCut(c.row)
		}
		if differs && !isUnsure {
			return true
		}
	}
	return false
}

func (sh *sheet) playersEverAgree() bool {
	for cells := range sh.ticks() {
		if slices.ContainsFunc(cells[1:], func(c cell) bool { return c.text == cells[0].text }) {
			return true
		}
	}
	return false
}

func (l *Log) mayBeCut(number int32) bool { return l.isCut && number == l.rows[len(l.rows)-1].number }

// shared yields the cells that two sheets have for the same key.
func shared(a, b *sheet) iter.Seq2[*cell, *cell] {
	order := byKey
	if a.isJoint != b.isJoint {
		order = byTick
	}
	return func(yield func(*cell, *cell) bool) {
		for i, j := 0, 0; i < len(a.cells) && j < len(b.cells); {
			x, y := &a.cells[i], &b.cells[j]
			sign := order(x, y)
			if sign == 0 && x.text != "" && y.text != "" && !yield(x, y) {
				return
			}
			if sign <= 0 {
				i++
			}
			if sign >= 0 {
				j++
			}
		}
	}
}
