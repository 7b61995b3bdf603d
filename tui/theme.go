package tui

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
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

// palette tells things of one kind apart.
var palette = []screen.Color{blue, teal, violet, screen.RGB(0x5f8700), screen.RGB(0xd75f00), screen.RGB(0x5f5fff), screen.RGB(0xaf5f87), screen.RGB(0x5f87af)}

func (s *scene) protocolStyle(name string) screen.Style {
	i := slices.IndexFunc(s.Protocols, func(info dissect.Info) bool { return info.Name == name })
	return screen.Style{Fg: palette[max(i, 0)%len(palette)]}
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
