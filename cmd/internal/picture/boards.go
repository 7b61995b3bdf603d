package picture

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	cellSize      = 36
	roundRowPitch = 31 // discs in a honeycomb
	gridPadding   = 4
	minPanelWidth = 296
	rowWidth      = 1900 // panels wrap beyond this
	titleHeight   = 36
	headerHeight  = 24 + lineHeight + 6
	doubtLines    = 3
	footerHeight  = 6 + (1+doubtLines)*lineHeight
)

func ring(distance func(x, y float64) float64, radius, thickness float64) *image.Alpha {
	return newShape(cellSize+2*gridPadding, func(x, y float64) float64 { return thickness/2 - math.Abs(distance(x, y)-radius) })
}

func squareDistance(x, y float64) float64 { return max(math.Abs(x), math.Abs(y)) }

// arrow points along an axis, from the edge of a cell.
func arrow(dx, dy float64) *image.Alpha {
	return newShape(cellSize, func(x, y float64) float64 {
		along, across := x*dx+y*dy, math.Abs(x*dy+y*dx)
		return min(along-10.5, (16.5-along-across)/math.Sqrt2)
	})
}

// stamps are the shapes of one kind of cell.
type stamps struct {
	body, fog, halo, mark *image.Alpha
}

func newStamps(distance func(x, y float64) float64) stamps {
	const radius = cellSize/2 - 1
	return stamps{
		body: newShape(cellSize, func(x, y float64) float64 { return radius - distance(x, y) }),
		fog: newShape(cellSize, func(x, y float64) float64 {
			return min(radius-distance(x, y), 0.8-math.Abs(math.Remainder(x+y, 9)))
		}),
		halo: ring(distance, radius, 8),
		mark: ring(distance, radius+1, 4),
	}
}

// painter draws boards.
type painter struct {
	*canvas
	boards        *Boards
	round, square stamps
	arrows        map[dissect.Arrows]*image.Alpha
	flag          *image.Alpha
}

func newPainter(b *Boards) *painter {
	return &painter{
		canvas: newCanvas(), boards: b, round: newStamps(math.Hypot), square: newStamps(squareDistance),
		arrows: map[dissect.Arrows]*image.Alpha{
			dissect.North: arrow(0, -1), dissect.South: arrow(0, 1), dissect.East: arrow(1, 0), dissect.West: arrow(-1, 0),
		},
		flag: newShape(cellSize, func(x, y float64) float64 { return min(17-squareDistance(x, y), (x-y-20)/math.Sqrt2) }),
	}
}

// Still draws the boards as they stand at a moment. At least one must have begun.
func (b *Boards) Still(t capture.Time) image.Image {
	begun := slices.DeleteFunc(slices.Clone(b.subjects), func(s *subject) bool {
		return !slices.ContainsFunc(s.panelsAt(t), func(p panel) bool { return p.state != nil })
	})
	return newPainter(b).scene(begun, t)
}

// Caption says in words what Still draws.
func (b *Boards) Caption(t capture.Time) string {
	when := t.UTC().Format("2006-01-02 15:04:05.000 UTC")
	switch first, differs := b.FirstDifference(); {
	case differs && t == first:
		return "The first difference, at " + when
	case differs && t > first:
		return fmt.Sprintf("%s, %.1f s after the first difference", when, t.Sub(first).Seconds())
	}
	return "At " + when
}

func (s *subject) gridSize() image.Point {
	height := s.rows * cellSize
	if s.round {
		height = (s.rows-1)*roundRowPitch + cellSize
	}
	return image.Pt(s.columns*cellSize+2*gridPadding, height+2*gridPadding)
}

// layOut places each version's panel. Those of one board stay in one row if they can.
func layOut(subjects []*subject) (places [][]image.Rectangle, size image.Point) {
	at := image.Pt(margin, margin+titleHeight)
	size = image.Pt(minPanelWidth+2*margin, at.Y)
	for _, s := range subjects {
		panel := image.Pt(max(s.gridSize().X, minPanelWidth), headerHeight+s.gridSize().Y+footerHeight)
		var row []image.Rectangle
		for i := range s.versions {
			needed := panel.X
			if i == 0 {
				needed = len(s.versions) * (panel.X + margin)
			}
			if at.X > margin && at.X+needed > rowWidth {
				at = image.Pt(margin, size.Y)
			}
			r := image.Rectangle{Min: at, Max: at.Add(panel)}
			row, at.X = append(row, r), r.Max.X+margin
			size = image.Pt(max(size.X, r.Max.X+margin), max(size.Y, r.Max.Y+margin/2))
		}
		places, at.X = append(places, row), at.X+margin
	}
	return places, size
}

func (p *painter) scene(subjects []*subject, t capture.Time) *image.RGBA {
	places, size := layOut(subjects)
	p.clear(size)
	p.write(p.large, image.Pt(margin, margin), size.X-2*margin, ink, p.boards.Caption(t))
	for i, s := range subjects {
		for j, panel := range s.panelsAt(t) {
			p.panel(places[i][j], s, &panel)
		}
	}
	return p.RGBA
}

func (p *painter) panel(r image.Rectangle, s *subject, panel *panel) {
	width := r.Dx()
	p.write(p.large, r.Min, width, ink, dissect.Printable(panel.name+", as "+panel.viewer+" sees it"))
	origin := r.Min.Add(image.Pt(0, headerHeight))
	p.fill(image.Rectangle{Min: origin, Max: origin.Add(s.gridSize())}, ground)
	file, where := panel.states[0].message.Flow.Source, ", not begun yet"
	if panel.state != nil {
		var frame int
		file, frame = panel.state.message.InFile()
		where = ", frame " + strconv.Itoa(frame)
	}
	if panel.grid.Step != 0 {
		where += ", step " + strconv.FormatInt(panel.grid.Step, 10)
	}
	source := p.small.fit(p.boards.label(file), width-p.small.width(where)-2)
	p.write(p.small, r.Min.Add(image.Pt(0, 24)), width, faint, source+where)
	if panel.state == nil {
		return
	}
	faults := p.grid(origin.Add(image.Pt(gridPadding, gridPadding)), panel)

	at := origin.Add(image.Pt(0, s.gridSize().Y+6))
	say := func(colour color.RGBA, text string) {
		p.write(p.small, at, width, colour, text)
		at.Y += lineHeight
	}
	if len(s.versions) > 1 {
		say(panel.finding())
	}
	if faults > 0 {
		say(amber, "Cells that break a rule, with a corner flag: "+strconv.Itoa(faults))
	}
	if panel.grid.Doubt != "" {
		for _, line := range p.small.wrap("Uncertain: "+dissect.Printable(panel.grid.Doubt), width, doubtLines) {
			say(amber, line)
		}
	}
}

func (p *panel) finding() (color.RGBA, string) {
	how := ""
	if p.grid.Step == 0 {
		how = ", between the boards most alike at this time"
	}
	switch n := len(p.differing); {
	case !p.compared:
		return faint, "Not compared: no version matches it in time"
	case n == 0:
		return faint, "No difference" + how
	case n == 1:
		return alarm, fmt.Sprintf("1 cell differs (column %d, row %d)%s", p.differing[0].X, p.differing[0].Y, how)
	default:
		return alarm, fmt.Sprintf("%d cells differ%s", n, how)
	}
}

// grid draws a panel's cells, and counts those that are at fault.
func (p *painter) grid(origin image.Point, panel *panel) (faults int) {
	g, shapes, pitch := panel.grid, p.square, cellSize
	if g.Round {
		shapes, pitch = p.round, roundRowPitch
	}
	place := func(x, y int) image.Point {
		at := origin.Add(image.Pt(x*cellSize, y*pitch))
		if y < len(g.Rows) && g.Rows[y].Shifted {
			at.X += cellSize / 2
		}
		return at
	}
	for y, row := range g.Rows {
		for x, c := range row.Cells {
			p.cell(place(x, y), c, shapes)
			if c.Fault {
				p.stamp(place(x, y), p.flag, amber)
				faults++
			}
		}
	}
	for _, layer := range []struct {
		shape  *image.Alpha
		colour color.RGBA
	}{{shapes.halo, paper}, {shapes.mark, alarm}} {
		for _, c := range panel.differing {
			p.stamp(place(c.X, c.Y).Sub(image.Pt(gridPadding, gridPadding)), layer.shape, layer.colour)
		}
	}
	return faults
}

func (p *painter) cell(at image.Point, c dissect.Cell, shapes stamps) {
	colour := mix(ground, rule, 0.5)
	switch {
	case c.Symbol != 0:
		colour = c.Color
	case c.Hidden:
		colour = paper
	}
	p.stamp(at, shapes.body, colour)
	if c.Hidden {
		p.stamp(at, shapes.fog, rule)
	}
	for direction, shape := range p.arrows {
		if c.Arrows&direction != 0 {
			p.stamp(at, shape, legibleOn(colour))
		}
	}
	centred := func(text string) {
		p.write(p.small, at.Add(image.Pt((cellSize-p.small.width(text))/2, 10)), cellSize, legibleOn(colour), text)
	}
	switch {
	case c.Amount != 0:
		centred(strconv.Itoa(c.Amount))
		if c.Symbol != 0 {
			p.write(p.tiny, at.Add(image.Pt(3, 2)), cellSize, legibleOn(colour), string(c.Symbol))
		}
	case c.Symbol != 0:
		centred(string(c.Symbol))
	}
}
