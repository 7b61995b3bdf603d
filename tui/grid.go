package tui

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strconv"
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

// cellSize picks the roomiest way to draw a grid within a space, in characters.
func cellSize(g *dissect.Grid, width, height int) image.Point {
	sizes := []image.Point{{5, 2}, {4, 2}, {6, 1}, {numbersWidth, 1}, {3, 1}, {2, 1}}
	if g.Round {
		sizes = []image.Point{{4, 1}, {2, 1}}
	}
	for _, size := range sizes {
		if gridWidth(g, size.X) <= width && (size.Y == 1 || len(g.Rows)*size.Y <= height) {
			return size
		}
	}
	return sizes[len(sizes)-1]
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
	size      image.Point // of a cell
}

func differsFrom(cell dissect.Cell, at image.Point, grids ...*dissect.Grid) bool {
	return slices.ContainsFunc(grids, func(g *dissect.Grid) bool {
		other, ok := cellAt(g, at)
		return ok && cell.Differs(other)
	})
}

func (d *gridDrawing) differences() (cells []image.Point) {
	for y, row := range d.grid.Rows {
		for x, cell := range row.Cells {
			if differsFrom(cell, image.Pt(x, y), d.others...) {
				cells = append(cells, image.Pt(x, y))
			}
		}
	}
	return cells
}

// draw scrolls to the inspected cell if the board does not fit.
func (d *gridDrawing) draw(a screen.Area, click func(image.Point)) {
	var first image.Point
	if d.inspected != nil {
		first = image.Pt(max(d.inspected.X+1-max(a.W/d.size.X, 1), 0), max(d.inspected.Y+1-max(a.H/d.size.Y, 1), 0))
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
			at, left := image.Pt(x, y), (x-first.X)*d.size.X
			if row.Shifted {
				left += d.size.X / 2
			}
			area := a.Sub(left, (y-first.Y)*d.size.Y, d.size.X, d.size.Y)
			d.drawCell(area, row.Cells[x], at, most)
			area.OnClick(func(int, int) { click(at) })
		}
	}
}

func (d *gridDrawing) drawCell(a screen.Area, cell dissect.Cell, at image.Point, most int) {
	style := faint
	if cell.Symbol != 0 {
		style = screen.Style{Fg: screen.ColorOf(cell.Color).Ink(), Bg: screen.ColorOf(cell.Color)}
		if cell.Amount > 0 { // fuller cells are brighter
			style.Bg = screen.ColorOf(lit(cell.Color, 0.7+0.3*math.Sqrt(float64(cell.Amount)/float64(most))))
		}
	}
	if d.inspected != nil && *d.inspected == at {
		style = plain.With(screen.Reverse | screen.Bold)
	}
	switch {
	case cell.Hidden && cell.Symbol == 0:
		a.Fill(style, "░")
	case d.grid.Round: // a gap makes it a disc
		a.Sub(0, 0, d.size.X-1, 1).Fill(style, " ")
		a.Text(0, 0, style, d.disc(cell))
	default:
		a.Fill(style, " ")
		d.drawSquare(a, style, cell, most)
	}
	if differsFrom(cell, at, d.before) {
		a.Sub(strings.Index(d.disc(cell), symbolOf(cell)), 0, 1, 1).Paint(style.With(screen.Bold | screen.Underline))
	}
	if differsFrom(cell, at, d.others...) {
		a.Text(d.size.X-1, 0, alarm, "≠")
	} else if cell.Fault {
		a.Text(d.size.X-1, 0, alarm, "!")
	}
}

func symbolOf(cell dissect.Cell) string {
	switch {
	case cell.Symbol == 0:
		return "·"
	case screen.Width(string(cell.Symbol)) != 1:
		return "?"
	}
	return string(cell.Symbol)
}

// disc puts brackets round the symbol of a round cell, where there is room.
func (d *gridDrawing) disc(cell dissect.Cell) string {
	switch {
	case !d.grid.Round || d.size.X <= 2:
		return symbolOf(cell)
	case cell.Symbol == 0:
		return " " + symbolOf(cell)
	}
	return "(" + symbolOf(cell) + ")"
}

func (d *gridDrawing) drawSquare(a screen.Area, style screen.Style, cell dissect.Cell, most int) {
	arrow, bar, figures := string(arrowSymbols[cell.Arrows&15]), " ", ""
	if cell.Amount > 0 {
		bar, figures = eighths[1+cell.Amount*5/most], strconv.Itoa(cell.Amount)
	}
	a.Text(0, 0, style, symbolOf(cell))
	switch {
	case d.size.Y > 1:
		a.Text(2, 0, style, arrow)
		a.Text(1, 1, style, figures)
	case d.size.X >= numbersWidth && cell.Amount > 0 && cell.Amount < 100:
		a.Text(1, 0, style, fmt.Sprintf(":%-2s%s", figures, arrow))
	case d.size.X > 2:
		a.Text(1, 0, style, bar+arrow)
	case cell.Arrows != 0:
		a.Text(1, 0, style, arrow)
	default:
		a.Text(1, 0, style, bar)
	}
}

// lit makes a colour darker or lighter.
func lit(c color.RGBA, light float64) color.RGBA {
	scale := func(v uint8) uint8 { return uint8(min(float64(v)*light, 255)) }
	return color.RGBA{scale(c.R), scale(c.G), scale(c.B), c.A}
}

func drawGridLegend(line screen.Area, g *dissect.Grid, size image.Point) {
	var legend []span
	switch {
	case g.Round:
	case size.Y > 1:
		legend = []span{{"1 →", plain}, {" owner and moves, over the amount  ", faint}}
	case size.X >= numbersWidth:
		legend = []span{{"1:12→", plain}, {" owner, amount, moves  ", faint}}
	default:
		legend = []span{{"1▃→", plain}, {" owner, amount, moves  ", faint}}
	}
	drawSpans(line, 0, 0, append(legend, span{"░", faint}, span{" unseen  ", faint}, span{"1", strong.With(screen.Underline)}, span{" changed  ", faint},
		span{"≠", alarm}, span{" differs  ", faint}, span{"!", alarm}, span{" breaks a rule", faint})...)
}
