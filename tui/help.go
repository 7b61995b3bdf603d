package tui

import (
	"strings"

	"github.com/tickshark/tickshark/tui/internal/screen"
)

// helpPane lists the keys, in as many columns as fit.
type helpPane struct{ page }

func (p *helpPane) act(a action) bool { return p.scroll(a) }

func (p *helpPane) hints() []hint { return []hint{hintFor("back", back), hintFor("scroll", up, down)} }

func (p *helpPane) draw(a screen.Area) {
	const columnWidth, keysWidth = 40, 14
	var lines [][]span
	section := ""
	for _, b := range bindings {
		if b.action <= showState { // the tabs show their own keys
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
	p.place(a, len(columns[len(columns)-1]))
	for i, column := range columns {
		for y, line := range column {
			for k, cell := range line {
				a.Text(1+i*min(a.W/2, columnWidth+8)+k*keysWidth, y-p.top, cell.style, cell.text)
			}
		}
	}
}
