package tui

import (
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// Text colours are of middle lightness, so that one set reads on light and on
// dark terminals and the terminal need not be asked which it is. A colour
// never stands alone: a symbol or a word says the same.
var (
	blue   = screen.RGB(0x0087d7)
	teal   = screen.RGB(0x008787)
	amber  = screen.RGB(0xaf8700)
	red    = screen.RGB(0xff005f)
	violet = screen.RGB(0xaf5fd7)
	grey   = screen.RGB(0x808080)
	white  = screen.RGB(0xffffff)
)

var (
	plain   = screen.Style{}
	strong  = screen.Style{Attributes: screen.Bold}
	faint   = screen.Style{Fg: grey}
	accent  = screen.Style{Fg: blue}
	heading = screen.Style{Fg: blue, Attributes: screen.Bold}
	good    = screen.Style{Fg: teal, Attributes: screen.Bold}
	warning = screen.Style{Fg: amber, Attributes: screen.Bold}
	bad     = screen.Style{Fg: red, Attributes: screen.Bold}

	selected  = screen.Style{Fg: white, Bg: screen.RGB(0x005faf), Attributes: screen.Highlight}
	unfocused = screen.Style{Fg: white, Bg: screen.RGB(0x626262), Attributes: screen.Bold}
	statusBar = screen.Style{Fg: white, Bg: screen.RGB(0x444444), Attributes: screen.Highlight}
	alarm     = screen.Style{Fg: white, Bg: screen.RGB(0xd7005f), Attributes: screen.Bold | screen.Highlight}
)

var protocolColors = []screen.Color{blue, teal, violet, screen.RGB(0x5f8700), screen.RGB(0xd75f00), screen.RGB(0x5f5fff)}

// protocolStyle tells the protocols apart in the order in which they appeared.
func (s *scene) protocolStyle(name string) screen.Style {
	if _, ok := s.colorOf[name]; !ok {
		s.colorOf[name] = protocolColors[len(s.colorOf)%len(protocolColors)]
	}
	return screen.Style{Fg: s.colorOf[name]}
}

// mark is how alerts of one gravity look.
type mark struct {
	symbol, word string
	style        screen.Style
}

var marks = [...]mark{
	history.Note:    {"i", "note", accent},
	history.Warning: {"!", "warning", warning},
	history.Error:   {"×", "error", bad},
	history.Desync:  {"≠", "desync", alarm},
}

// eighths are the bars from nothing to a whole cell.
var eighths = [...]string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}
