package tui

import (
	"strings"

	"github.com/tickshark/tickshark/tui/internal/screen"
)

// helpPane lists the keys, in as many columns as fit.
type helpPane struct {
	top, height int
}

func (p *helpPane) act(a action) bool {
	distance, ok := map[action]int{up: -1, down: 1, pageUp: -p.height, pageDown: p.height}[a]
	p.top += distance
	return ok
}

func (p *helpPane) hints() []hint { return []hint{hintFor("back", back), hintFor("scroll", up, down)} }

func (p *helpPane) draw(a screen.Area) {
	const columnWidth = 39
	var lines [][]span
	for i, b := range bindings {
		if i == 0 || b.section != bindings[i-1].section {
			lines = append(lines, []span{{b.section, strong}})
		}
		lines = append(lines, []span{{" " + strings.Join(b.names(), " "), heading}, {b.help, plain}})
	}
	columns := [][][]span{lines}
	if a.W >= 2*columnWidth {
		middle := len(lines) / 2
		for len(lines[middle]) > 1 { // break before a heading
			middle--
		}
		columns = [][][]span{lines[:middle], lines[middle:]}
	}
	p.height, p.top = a.H, clamp(p.top, 0, len(columns[len(columns)-1])-a.H)
	x := 1
	for _, column := range columns {
		area := a.Sub(x, 0, columnWidth+4, a.H)
		drawTable(area, column[min(p.top, len(column)):], 1)
		x += clamp(a.W/2-2, 0, columnWidth+8)
	}
	if p.top+a.H < len(columns[len(columns)-1]) {
		a.Right(a.H-1, faint, "↓ more ")
	}
}
