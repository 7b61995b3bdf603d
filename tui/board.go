package tui

import (
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const boardGap = 3

// boardPane draws the boards and terrains as they stand at the cursor.
type boardPane struct {
	*scene
	pictures []picture
	chosen   int
	choice   pictureName // keeps the choice while boards come and go
	isAlone  bool        // zoomed in on the chosen board
	cell     image.Point // under the inspector
	// Until isInspecting is set, the inspector goes to a difference by itself.
	isInspecting bool
	terrain      terrain
}

func (p *boardPane) hints() []hint {
	zoom := hintFor("one board", zoomIn)
	if p.isAlone {
		zoom = hintFor("all boards", zoomOut)
	}
	return []hint{p.playHint(), hintFor("step", stepBack, stepForward), hintFor("board", previousItem, nextItem), zoom, hintFor("inspect", left, up, down, right)}
}

func (p *boardPane) act(a action) bool {
	switch a {
	case left, right, up, down:
		p.inspect(p.cell.Add(map[action]image.Point{left: {-1, 0}, right: {1, 0}, up: {0, -1}, down: {0, 1}}[a]))
	case nextItem:
		p.choose(p.chosen + 1)
	case previousItem:
		p.choose(p.chosen + len(p.pictures) - 1)
	case zoomIn, zoomOut, zoomFit:
		p.isAlone = a == zoomIn
	case stepForward:
		p.stepPicture(history.Forward)
	case stepBack:
		p.stepPicture(history.Backward)
	case open:
		if len(p.pictures) > 0 {
			p.jump(p.pictures[p.chosen].row.Pos)
			p.show(packetsView)
		}
	default:
		return false
	}
	return true
}

func (p *boardPane) inspect(cell image.Point) { p.cell, p.isInspecting = cell, true }

func (p *boardPane) choose(i int) {
	if len(p.pictures) > 0 {
		p.chosen = i % len(p.pictures)
		p.choice = p.pictures[p.chosen].name()
	}
}

// stepPicture goes to the chosen board's next update.
func (p *boardPane) stepPicture(d history.Direction) {
	if len(p.pictures) == 0 {
		return
	}
	chosen := &p.pictures[p.chosen]
	entry := chosen.entry + int(d)
	if chosen.isAhead {
		entry--
	}
	if entry >= 0 && entry < len(chosen.track.Frames) {
		p.choose(p.chosen)
		p.jump(chosen.track.Row(entry).Pos)
	}
}

// gather reports whether there is a picture at the cursor.
func (p *boardPane) gather() bool {
	p.pictures = p.picturesAtCursor()
	p.chosen = max(slices.IndexFunc(p.pictures, func(pic picture) bool { return pic.name() == p.choice }), 0)
	return len(p.pictures) > 0
}

func (p *boardPane) draw(a screen.Area) {
	switch {
	case p.explainNoPackets(a):
	case !p.gather():
		explain(a, "No boards", "No message here carries a board or a terrain. If one should, name its port with --decode-as. Press "+keyFor(showDiff)+" for the players' inputs.")
	case p.pictures[p.chosen].track.IsTerrain:
		p.terrain.draw(p, a, &p.pictures[p.chosen])
	default:
		p.drawBoards(a)
	}
}

// position says which picture is chosen, for a title.
func (p *boardPane) position() string {
	boards := p.countBoards()
	if p.chosen >= boards {
		return fmt.Sprintf("terrain %d of %d", p.chosen-boards+1, len(p.pictures)-boards)
	}
	text := fmt.Sprintf("board %d of %d", p.chosen+1, boards)
	if boards < len(p.pictures) {
		text += ", then " + dissect.Counted(len(p.pictures)-boards, "terrain")
	}
	return text
}

func (p *boardPane) countBoards() int {
	if n := slices.IndexFunc(p.pictures, func(pic picture) bool { return pic.track.IsTerrain }); n >= 0 {
		return n
	}
	return len(p.pictures)
}

// onScreen returns the range of boards to show: all if they fit, and otherwise
// versions of the chosen one.
func (p *boardPane) onScreen(width int) (from, to int) {
	grid := &p.pictures[p.chosen].grid
	room := max((width+boardGap)/(max(gridWidth(grid, cellSize(grid, 0, 0).X), leastTitleWidth)+boardGap), 1)
	if p.isAlone {
		room = 1
	}
	to = p.countBoards()
	if to > room {
		from, to = versionsAround(p.pictures, p.chosen)
		from += (p.chosen - from) / room * room
		to = min(to, from+room)
	}
	return from, to
}

// drawing prepares picture i, beside the other versions of its board.
func (p *boardPane) drawing(i int, size image.Point) (picture, gridDrawing) {
	from, to := versionsAround(p.pictures, i)
	versions := slices.Clone(p.pictures[from:to])
	p.align(versions)
	self := versions[i-from]
	d := gridDrawing{grid: &self.grid, size: size}
	if before, ok := p.shifted(&self, -1); ok {
		d.before = &before.grid
	}
	for k := range versions {
		if v := &versions[k]; k != i-from && v.grid.Step == self.grid.Step && (v.grid.Step != 0 || v.row.Time.Sub(self.row.Time).Abs() < sameMoment) {
			d.others = append(d.others, &v.grid)
		}
	}
	return self, d
}

func (p *boardPane) drawBoards(a screen.Area) {
	from, to := p.onScreen(a.W)
	grid := &p.pictures[p.chosen].grid
	size := cellSize(grid, (a.W+boardGap)/(to-from)-boardGap, a.H-5)
	if !p.isInspecting {
		_, d := p.drawing(p.chosen, size)
		p.cell = append(d.differences(), image.Pt(grid.Columns/2, len(grid.Rows)/2))[0]
	}
	p.cell = image.Pt(clamp(p.cell.X, 0, grid.Columns-1), clamp(p.cell.Y, 0, len(grid.Rows)-1))
	height := 0
	for _, pic := range p.pictures[from:to] {
		height = max(height, len(pic.grid.Rows)*size.Y)
	}
	boards, inspector := a.SplitTop(min(height+2, max(a.H-3, 3)))
	slot := min((a.W+boardGap)/(to-from), max(gridWidth(grid, size.X), 2*leastTitleWidth)+boardGap)
	left := max(a.W-(to-from)*slot+boardGap, 0) / 2
	var inspected []string
	var doubts []span
	for i := from; i < to; i++ {
		pic, d := p.drawing(i, size)
		area := boards.Sub(left+(i-from)*slot, 0, slot-boardGap, boards.H)
		titles, cells := area.SplitTop(2)
		p.drawTitles(titles, &pic, len(d.differences()), i == p.chosen)
		area.OnClick(func(int, int) { p.choose(i) })
		if pic.isVersionOf(&p.pictures[p.chosen]) {
			d.inspected = &p.cell
			inspected = append(inspected, p.viewerOf(&pic)+": "+describeCell(&pic.grid, p.cell))
			if pic.grid.Doubt != "" && (i == p.chosen || grid.Doubt == "") {
				doubts = []span{{"? May be wrong: " + pic.grid.Doubt, warning}}
			}
		}
		d.draw(cells, func(cell image.Point) { p.choose(i); p.inspect(cell) })
	}

	title := fmt.Sprintf("%s: column %d, row %d", p.position(), p.cell.X, p.cell.Y)
	inspector = rule(inspector, title).Inset(1)
	if y := drawNotes(inspector, append([]span{{strings.Join(inspected, "  │  "), plain}}, doubts...)); y < inspector.H {
		drawGridLegend(inspector.Line(y), grid, size)
	}
}

func (p *boardPane) drawTitles(a screen.Area, pic *picture, differences int, isChosen bool) {
	name := span{shorten(pic.grid.Name, a.W), strong}
	if isChosen && len(p.pictures) > 1 {
		name.style = selected.With(screen.Bold)
	}
	drawSpans(a, 0, 0, name)
	var flags []span
	if differences > 0 {
		flags = append(flags, span{fmt.Sprintf(" ≠%d", differences), bad})
	}
	if pic.grid.Doubt != "" {
		flags = append(flags, span{" ?", warning})
	}
	room := a.W
	for _, flag := range flags {
		room -= screen.Width(flag.text)
	}
	viewer := p.viewerOf(pic)
	if screen.Width("seen by "+viewer) <= room {
		viewer = "seen by " + viewer
	}
	x := drawSpans(a, a.Text(0, 1, plain, shorten(viewer, room)), 1, flags...)
	if frame := " " + pic.when(); x+len(frame) <= a.W {
		a.Text(x, 1, faint, frame)
	}
}

// drawGlance draws the chosen board for the side of another view.
func (p *boardPane) drawGlance(a screen.Area) {
	if !p.gather() || p.pictures[0].track.IsTerrain {
		return
	}
	i := p.chosen
	if p.pictures[i].track.IsTerrain {
		i = 0
	}
	from, to := versionsAround(p.pictures, i)
	y := 0
	for i := from; i < to && (y == 0 || y+len(p.pictures[i].grid.Rows)+2 <= a.H); i++ {
		pic, d := p.drawing(i, cellSize(&p.pictures[i].grid, a.W, 0))
		titles, cells := a.Sub(0, y, a.W, len(pic.grid.Rows)+2).SplitTop(2)
		p.drawTitles(titles, &pic, len(d.differences()), false)
		d.draw(cells, func(cell image.Point) { p.choose(i); p.inspect(cell); p.show(boardView) })
		y += len(pic.grid.Rows) + 3
	}
}

func describeCell(g *dissect.Grid, at image.Point) string {
	switch cell, ok := cellAt(g, at); {
	case !ok:
		return "outside the board"
	case cell.Detail != "":
		return cell.Detail
	case cell.Hidden:
		return "not known"
	case cell.Symbol != 0:
		return string(cell.Symbol)
	}
	return "empty"
}
