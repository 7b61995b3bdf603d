package frozenbubble

import (
	"fmt"
	"image/color"
	"math/bits"

	"github.com/tickshark/tickshark/dissect"
)

const (
	columns   = 8
	losingRow = 12 // a bubble that rests here or lower loses the round
	maxRows   = 16
	minGroup  = 3 // bubbles of one colour that pop
)

var colours = [...]struct {
	name string
	rgba color.RGBA
}{
	{"black", color.RGBA{0x4a, 0x4a, 0x52, 0xff}},
	{"white", color.RGBA{0xe8, 0xe8, 0xe8, 0xff}},
	{"blue", color.RGBA{0x4a, 0x72, 0xe8, 0xff}},
	{"green", color.RGBA{0x4c, 0xc0, 0x5c, 0xff}},
	{"yellow", color.RGBA{0xf0, 0xdc, 0x3c, 0xff}},
	{"purple", color.RGBA{0xb0, 0x52, 0xdc, 0xff}},
	{"red", color.RGBA{0xe0, 0x44, 0x4c, 0xff}},
	{"orange", color.RGBA{0xf4, 0x94, 0x30, 0xff}},
}

// bubble is a colour plus one. 0 is no bubble or, in a queue, an unknown one.
type bubble uint8

func bubbleOf(colour int) bubble { return bubble(colour + 1) }

func (b bubble) String() string { return colours[b-1].name }

type cell struct{ column, row int }

func (c cell) String() string { return fmt.Sprintf("column %d, row %d", c.column, c.row) }

// cellSet has a bit for each column of each row.
type cellSet [maxRows]uint8

func (s *cellSet) has(c cell) bool { return s[c.row]>>c.column&1 == 1 }

func (s *cellSet) size() (n int) {
	for _, row := range s {
		n += bits.OnesCount8(row)
	}
	return n
}

// board is a honeycomb of bubbles that hang from row 0.
type board struct {
	cells [maxRows][columns]bubble
	flip  int // 1 if row 0 is short
}

// isShort reports whether a row has one cell less and is shifted to the right.
func (b *board) isShort(row int) bool { return (row+b.flip)&1 == 1 }

func (b *board) width(row int) int { return columns - (row+b.flip)&1 }

func (b *board) contains(c cell) bool {
	return c.row >= 0 && c.row < maxRows && c.column >= 0 && c.column < b.width(c.row)
}

func (b *board) at(c cell) *bubble { return &b.cells[c.row][c.column] }

// gather adds to set the bubbles connected to c: those like only, or any if it is 0.
func (b *board) gather(set *cellSet, c cell, only bubble) {
	if !b.contains(c) || set.has(c) || *b.at(c) == 0 || only != 0 && *b.at(c) != only {
		return
	}
	set[c.row] |= 1 << c.column
	diagonal := c.column - 1
	if b.isShort(c.row) {
		diagonal = c.column + 1
	}
	for _, next := range [...]cell{
		{c.column - 1, c.row}, {c.column + 1, c.row},
		{c.column, c.row - 1}, {diagonal, c.row - 1},
		{c.column, c.row + 1}, {diagonal, c.row + 1},
	} {
		b.gather(set, next, only)
	}
}

// remove empties the cells that are in the set, or those that are not.
func (b *board) remove(set *cellSet, members bool) (removed int) {
	for row := range maxRows {
		for column := range columns {
			if c := (cell{column, row}); *b.at(c) != 0 && set.has(c) == members {
				*b.at(c) = 0
				removed++
			}
		}
	}
	return removed
}

// land sticks a shot in a cell of the board, and removes what that sets off.
func (b *board) land(c cell, shot bubble) (popped, fallen int) {
	*b.at(c) = shot
	var group, hanging cellSet
	b.gather(&group, c, shot)
	if group.size() < minGroup {
		return 0, 0
	}
	popped = b.remove(&group, true)
	for column := range columns {
		b.gather(&hanging, cell{column, 0}, 0)
	}
	return popped, b.remove(&hanging, false)
}

// lower moves everything down under a new top row, given as on the wire.
func (b *board) lower(ceiling []byte) {
	copy(b.cells[1:], b.cells[:])
	b.cells[0], b.flip = [columns]bubble{}, b.flip^1
	for column := range b.width(0) {
		b.cells[0][column] = bubbleOf(int(ceiling[2*column] - '0'))
	}
}

// rows draws the board down to the losing row, or to its lowest bubble. If the
// board is partial, its empty cells are hidden, since they may not be empty.
func (b *board) rows(partial bool) []dissect.Row {
	count := maxRows
	for count > losingRow+1 && b.cells[count-1] == [columns]bubble{} {
		count--
	}
	rows := make([]dissect.Row, count)
	for row := range rows {
		rows[row] = dissect.Row{Shifted: b.isShort(row), Cells: make([]dissect.Cell, b.width(row))}
		for column := range rows[row].Cells {
			drawn := &rows[row].Cells[column]
			here := b.cells[row][column]
			if here == 0 {
				drawn.Hidden = partial
				continue
			}
			*drawn = dissect.Cell{Symbol: '0' + rune(here-1), Color: colours[here-1].rgba, Detail: here.String()}
			if row >= losingRow {
				drawn.Detail += ", below the line: the round is lost"
			}
		}
	}
	return rows
}

// snapshot is a player's board at one moment.
type snapshot struct {
	board
	id      byte
	step    int64
	partial bool // the capture lacks the bubbles that were there before
	doubt   string
}

// boardView shows a game message that changes a board.
type boardView struct {
	moveView
	viewer string
	boards []*snapshot
}

// Grids implements dissect.GridView.
func (v *boardView) Grids(*dissect.Message) []dissect.Grid {
	grids := make([]dissect.Grid, len(v.boards))
	for i, s := range v.boards {
		grids[i] = dissect.Grid{
			Name: dissect.Printable(v.roster.name(s.id)), Viewer: v.viewer, Step: s.step,
			Columns: columns, Rows: s.rows(s.partial), Round: true, Doubt: s.doubt,
		}
	}
	return grids
}
