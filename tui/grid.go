package tui

import (
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const (
	leastTitleWidth = 17
	// sameMoment is how close in time two versions of a board that has no step
	// numbers must be for their cells to be compared.
	sameMoment = 250 * time.Millisecond
	// numbersWidth is the least cell that has room for an amount in figures.
	numbersWidth = 5
)

// arrowSymbols is indexed by dissect.Arrows. Several directions make a junction.
var arrowSymbols = []rune(" ↑↓↕→└┌├←┘┐┤↔┴┬┼")

// cellWidths lists the ways to draw a grid, the roomiest first.
func cellWidths(g *dissect.Grid) []int {
	if g.Round {
		return []int{4, 2}
	}
	return []int{6, numbersWidth, 3, 2}
}

func gridWidth(g *dissect.Grid, cellWidth int) int {
	if slices.ContainsFunc(g.Rows, func(r dissect.Row) bool { return r.Shifted && len(r.Cells) >= g.Columns }) {
		return g.Columns*cellWidth + cellWidth/2
	}
	return g.Columns * cellWidth
}

func cellAt(g *dissect.Grid, at image.Point) (dissect.Cell, bool) {
	if g == nil || at.Y >= len(g.Rows) || at.X >= len(g.Rows[at.Y].Cells) {
		return dissect.Cell{}, false
	}
	return g.Rows[at.Y].Cells[at.X], true
}

// gridDrawing is a board with what it is compared to.
type gridDrawing struct {
	grid      *dissect.Grid
	before    *dissect.Grid   // nil for the first
	others    []*dissect.Grid // other viewers' versions at the same moment
	inspected *image.Point
	cellWidth int
	hasColor  bool
}

func differsFrom(cell dissect.Cell, at image.Point, grids ...*dissect.Grid) bool {
	return slices.ContainsFunc(grids, func(g *dissect.Grid) bool {
		other, ok := cellAt(g, at)
		return ok && cell.Differs(other)
	})
}

func (d *gridDrawing) differences() (n int) {
	for y, row := range d.grid.Rows {
		for x, cell := range row.Cells {
			if differsFrom(cell, image.Pt(x, y), d.others...) {
				n++
			}
		}
	}
	return n
}

// draw scrolls to the inspected cell if the board does not fit.
func (d *gridDrawing) draw(a screen.Area, click func(image.Point)) {
	var first image.Point
	if d.inspected != nil {
		first = image.Pt(max(d.inspected.X+1-max(a.W/d.cellWidth, 1), 0), max(d.inspected.Y+1-a.H, 0))
	}
	most := 1
	for _, row := range d.grid.Rows {
		for _, cell := range row.Cells {
			most = max(most, cell.Amount)
		}
	}
	for y := first.Y; y < min(len(d.grid.Rows), first.Y+a.H); y++ {
		row := d.grid.Rows[y]
		for x := first.X; x < len(row.Cells); x++ {
			at, left := image.Pt(x, y), (x-first.X)*d.cellWidth
			if row.Shifted {
				left += d.cellWidth / 2
			}
			area := a.Sub(left, y-first.Y, d.cellWidth, 1)
			drawSpans(area, 0, 0, d.look(row.Cells[x], at, most)...)
			area.OnClick(func(int, int) { click(at) })
		}
	}
}

func (d *gridDrawing) look(cell dissect.Cell, at image.Point, most int) []span {
	style, flag := faint, ""
	if cell.Symbol != 0 {
		color := screen.ColorOf(cell.Color)
		style = screen.Style{Fg: color.Ink(), Bg: color}
	}
	if differsFrom(cell, at, d.before) {
		style = style.With(screen.Bold | screen.Underline)
	}
	switch {
	case differsFrom(cell, at, d.others...):
		flag = "≠"
	case cell.Fault:
		flag = "!"
	}
	text, tail := d.text(cell, most), span{style: style}
	switch last := len(text) - 1; {
	case flag != "":
		text, tail = text[:last], span{flag, alarm}
	case d.grid.Round: // a gap makes it a disc
		text, tail = text[:last], span{string(text[last]), faint}
	}
	if d.inspected != nil && *d.inspected == at {
		style = plain.With(screen.Reverse | screen.Bold)
	}
	return []span{{string(text), style}, tail}
}

// text returns exactly one cell's width.
func (d *gridDrawing) text(cell dissect.Cell, most int) []rune {
	symbol, arrow, bar := "·", string(arrowSymbols[cell.Arrows&15]), " "
	if cell.Symbol != 0 {
		if symbol = string(cell.Symbol); screen.Width(symbol) != 1 {
			symbol = "?"
		}
	}
	if cell.Amount > 0 {
		bar = eighths[1+cell.Amount*5/most] // low enough to leave the owner's colour
	}
	var text string
	switch {
	case cell.Hidden && cell.Symbol == 0:
		text = strings.Repeat("░", d.cellWidth)
	case d.grid.Round && d.cellWidth > 2 && cell.Symbol != 0:
		text = "(" + symbol + ")"
	case d.grid.Round && d.cellWidth > 2:
		text = " " + symbol
	case d.cellWidth >= numbersWidth && cell.Amount > 0 && cell.Amount < 100:
		text = fmt.Sprintf("%s:%-2d%s", symbol, cell.Amount, arrow)
	case d.cellWidth == 2 && cell.Arrows != 0:
		text = symbol + arrow
	default:
		text = symbol + bar + arrow
	}
	return []rune(text + strings.Repeat(" ", d.cellWidth))[:d.cellWidth]
}

func drawGridLegend(line screen.Area, g *dissect.Grid, cellWidth int) {
	var legend []span
	switch {
	case g.Round:
	case cellWidth >= numbersWidth:
		legend = []span{{"1:12→", plain}, {" owner, amount, moves  ", faint}}
	default:
		legend = []span{{"1▃→", plain}, {" owner, amount, moves  ", faint}}
	}
	drawSpans(line, 0, 0, append(legend, span{"░", faint}, span{" unseen  ", faint}, span{"changed", strong.With(screen.Underline)}, span{"  ", plain},
		span{"≠", alarm}, span{" differs  ", faint}, span{"!", alarm}, span{" breaks a rule", faint})...)
}
