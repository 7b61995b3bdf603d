package tui

import (
	"slices"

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

// palette tells things of one kind apart. Red and amber are kept for alerts.
var palette = []screen.Color{blue, teal, violet, screen.RGB(0x5f8700), screen.RGB(0x5f5fff), screen.RGB(0x5f87af)}

// listProtocols orders the protocols that have been seen, those with ticks first.
func (s *scene) listProtocols() {
	s.seenProtocols = s.seenProtocols[:0]
	for _, hasTicks := range []bool{true, false} {
		for _, source := range s.History.Sources {
			for _, lane := range source.Lanes {
				if lane.HasTicks == hasTicks && !slices.Contains(s.seenProtocols, lane.Protocol) {
					s.seenProtocols = append(s.seenProtocols, lane.Protocol)
				}
			}
		}
	}
}

func (s *scene) protocolStyle(name string) screen.Style {
	return screen.Style{Fg: palette[max(slices.Index(s.seenProtocols, name), 0)%len(palette)]}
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
