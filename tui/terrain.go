package tui

import (
	"fmt"
	"image"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// Both scales get lighter with height, so they need no sense of hue.
var (
	heightColors = []color.RGBA{{24, 48, 96, 255}, {32, 112, 128, 255}, {96, 160, 96, 255}, {208, 192, 112, 255}, {255, 250, 235, 255}}
	heightGlyphs = []rune(".:-=+*#%@")
)

// terrain draws a height map, beside the types of its points.
type terrain struct {
	dissect.HeightMap
	history   *history.History
	at        history.Pos
	low, high float64
	types     map[uint8]int // how many points have each
}

func (t *terrain) load(h *history.History, r *history.Row) {
	if t.history == h && t.at == r.Pos {
		return
	}
	*t = terrain{HeightMap: r.Message.View.(dissect.HeightMapView).HeightMap(&r.Message), history: h, at: r.Pos, types: map[uint8]int{}}
	t.low, t.high = math.Inf(1), math.Inf(-1)
	for _, height := range t.Heights {
		if !math.IsNaN(height) && !math.IsInf(height, 0) {
			t.low, t.high = min(t.low, height), max(t.high, height)
		}
	}
	for _, kind := range t.Types {
		t.types[kind]++
	}
}

// level returns a point's height from 0 to 1.
func (t *terrain) level(x, y int) float64 {
	n := t.EdgePoints
	level := (t.Heights[clamp(y, 0, n-1)*n+clamp(x, 0, n-1)] - t.low) / (t.high - t.low)
	if math.IsNaN(level) {
		return 0.5
	}
	return min(max(level, 0), 1)
}

// shade lights a point from the top left.
func (t *terrain) shade(x, y int) screen.Color {
	slope := (t.level(x+1, y+1) - t.level(x-1, y-1)) * float64(t.EdgePoints)
	return heightColor(t.level(x, y), 1+0.2*math.Tanh(slope/8))
}

func heightColor(level, light float64) screen.Color {
	position := level * float64(len(heightColors)-1)
	i := min(int(position), len(heightColors)-2)
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + (float64(b)-float64(a))*(position-float64(i))) }
	a, b := heightColors[i], heightColors[i+1]
	return screen.ColorOf(lit(color.RGBA{R: mix(a.R, b.R), G: mix(a.G, b.G), B: mix(a.B, b.B)}, light))
}

func heightGlyph(level float64) string {
	return string(heightGlyphs[int(level*float64(len(heightGlyphs)-1)+0.5)])
}

func typeLook(kind uint8) span {
	text := "+"
	if kind < 36 {
		text = strconv.FormatInt(int64(kind), 36)
	}
	if kind == 0 {
		return span{text, faint}
	}
	return span{text, screen.Style{Fg: palette[int(kind)%len(palette)], Attributes: screen.Bold}}
}

func (t *terrain) draw(p *boardPane, a screen.Area, pic *picture) {
	t.load(p.History, &pic.row)
	n := t.EdgePoints
	if n <= 0 || len(t.Heights) < n*n || len(t.Types) < n*n {
		explain(a, "Empty terrain", t.Name)
		return
	}
	p.cell = image.Pt(clamp(p.cell.X, 0, n-1), clamp(p.cell.Y, 0, n-1))
	drawSpans(a, 1, 0, span{"terrain " + t.Name, strong}, span{"  sent to " + p.viewerOf(pic) + ", " + pic.when(), faint})
	rows := max(min(a.H-5, (a.W-2-boardGap)/4), 1)
	heights, types := a.Sub(1, 2, 2*rows, rows), a.Sub(1+2*rows+boardGap, 2, 2*rows, rows)
	a.Text(1, 1, faint, "heights")
	a.Text(1+2*rows+boardGap, 1, faint, "types")
	point := func(cell int) int { return cell * n / (2 * rows) } // a character is one wide and two high
	for y := range rows {
		for x := range 2 * rows {
			if p.hasColor {
				heights.Text(x, y, screen.Style{Fg: t.shade(point(x), point(2*y)), Bg: t.shade(point(x), point(2*y+1))}, "▀")
			} else {
				heights.Text(x, y, plain, heightGlyph(t.level(point(x), point(2*y))))
			}
			drawSpans(types, x, y, typeLook(t.Types[point(2*y)*n+point(x)]))
		}
	}
	for _, area := range []screen.Area{heights, types} {
		area.Text((2*p.cell.X+1)*rows/n, (2*p.cell.Y+1)*rows/n/2, plain.With(screen.Reverse|screen.Bold), "+")
		area.OnClick(func(x, y int) { p.inspect(image.Pt(point(x), point(2*y))) })
	}

	_, foot := a.SplitTop(2 + rows)
	at := p.cell.Y*n + p.cell.X
	foot = rule(foot, fmt.Sprintf("%s: column %d, row %d has height %g and type %d", p.position(), p.cell.X, p.cell.Y, t.Heights[at], t.Types[at])).Inset(1)
	t.drawScale(foot.Line(0), p.hasColor)
	x := foot.Text(0, 1, faint, "types ")
	for _, kind := range slices.Sorted(maps.Keys(t.types)) {
		x = drawSpans(foot, x, 1, span{strconv.Itoa(int(kind)), typeLook(kind).style}, span{": " + dissect.Counted(t.types[kind], "point") + "  ", faint})
	}
}

func (t *terrain) drawScale(line screen.Area, hasColor bool) {
	const steps = 18
	x := drawSpans(line, 0, 0, span{"heights ", faint}, span{amount(t.low) + " ", plain})
	for i := range steps {
		if level := float64(i) / (steps - 1); hasColor {
			x = line.Text(x, 0, screen.Style{Bg: heightColor(level, 1)}, " ")
		} else {
			x = line.Text(x, 0, plain, heightGlyph(level))
		}
	}
	drawSpans(line, x, 0, span{" " + amount(t.high), plain},
		span{fmt.Sprintf("   %d × %d points, edge length %s", t.EdgePoints, t.EdgePoints, amount(t.EdgeLength)), faint})
}
