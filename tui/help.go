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
	const columnWidth, keysWidth = 40, 14
	var lines [][]span
	section := ""
	for _, b := range bindings {
		if b.action <= showAlerts { // the tabs show their own keys
			continue
		}
		if b.section != section {
			section, lines = b.section, append(lines, []span{{b.section, strong}})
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
	longest := len(columns[len(columns)-1])
	p.height, p.top = a.H, clamp(p.top, 0, longest-a.H)
	for i, column := range columns {
		for y, line := range column {
			for k, cell := range line {
				a.Text(1+i*min(a.W/2, columnWidth+8)+k*keysWidth, y-p.top, cell.style, cell.text)
			}
		}
	}
	if p.top+a.H < longest {
		a.Right(a.H-1, faint, "↓ more ")
	}
}
