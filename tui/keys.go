package tui

import "slices"

// action is something that a key asks for.
type action int

const (
	noAction action = iota

	showTimeline
	showPackets
	showBoard
	showLobby
	showDiff
	showAlerts
	showFlows
	showState
	nextView
	previousView
	showEvidence
	showHelp
	askFilter
	filterOnField
	toggleColumn
	askGoTo
	askSave
	suspend
	quit

	togglePlay
	stepForward
	stepBack
	seekForward
	seekBack
	faster
	slower

	up
	down
	left
	right
	pageUp
	pageDown
	toStart
	toEnd
	open
	back
	nextMark
	previousMark
	firstDifference
	nextItem
	previousItem
	zoomIn
	zoomOut
	zoomFit
	toggleFolds
)

type binding struct {
	section string
	action  action
	keys    []string // as bubbletea names them
	help    string
}

// bindings is the one table of keys. The help screen, the hints and the table
// in docs/tui.md all come from it.
var bindings = []binding{
	{"Views", showTimeline, []string{"1"}, "Timeline"},
	{"Views", showPackets, []string{"2"}, "Packets"},
	{"Views", showBoard, []string{"3"}, "Board"},
	{"Views", showLobby, []string{"4"}, "Lobby"},
	{"Views", showDiff, []string{"5"}, "Diff"},
	{"Views", showAlerts, []string{"6"}, "Alerts"},
	{"Views", showFlows, []string{"7"}, "Flows"},
	{"Views", showState, []string{"8"}, "State"},
	{"Views", nextView, []string{"tab"}, "Next view"},
	{"Views", previousView, []string{"shift+tab"}, "Previous view"},
	{"Views", nextItem, []string{"]"}, "Next lane, board, flow"},
	{"Views", previousItem, []string{"["}, "Previous one"},
	{"Views", showEvidence, []string{"e"}, "Evidence of the desync"},
	{"Views", showHelp, []string{"?"}, "Help"},

	{"Commands", askFilter, []string{"/"}, "Filter"},
	{"Commands", filterOnField, []string{"f"}, "Filter on this field"},
	{"Commands", toggleColumn, []string{"c"}, "This field as a column"},
	{"Commands", askGoTo, []string{":"}, "Go to frame, tick, time"},
	{"Commands", askSave, []string{"s"}, "Save the held packets"},
	{"Commands", suspend, []string{"ctrl+z"}, "Suspend"},
	{"Commands", quit, []string{"q", "ctrl+c"}, "Quit"},

	{"Zoom", zoomIn, []string{"+", "="}, "Zoom in"},
	{"Zoom", zoomOut, []string{"-"}, "Zoom out"},
	{"Zoom", zoomFit, []string{"0"}, "Show everything"},
	{"Zoom", toggleFolds, []string{"z"}, "Fold ticks, or lanes"},

	{"Time", togglePlay, []string{" ", "p"}, "Play, pause, or freeze"},
	{"Time", stepForward, []string{"."}, "Step forward"},
	{"Time", stepBack, []string{","}, "Step back"},
	{"Time", seekForward, []string{"L", "shift+right"}, "5 seconds forward"},
	{"Time", seekBack, []string{"H", "shift+left"}, "5 seconds back"},
	{"Time", faster, []string{">"}, "Faster"},
	{"Time", slower, []string{"<"}, "Slower"},
	{"Time", nextMark, []string{"n"}, "Next alert or difference"},
	{"Time", previousMark, []string{"N"}, "Previous one"},
	{"Time", firstDifference, []string{"F"}, "Field's first difference"},

	{"Moving", up, []string{"up", "k"}, "Up"},
	{"Moving", down, []string{"down", "j"}, "Down"},
	{"Moving", left, []string{"left", "h"}, "Left, or close a branch"},
	{"Moving", right, []string{"right", "l"}, "Right, or open a branch"},
	{"Moving", pageUp, []string{"pgup", "ctrl+u"}, "A page up"},
	{"Moving", pageDown, []string{"pgdown", "ctrl+d"}, "A page down"},
	{"Moving", toStart, []string{"g", "home"}, "To the start"},
	{"Moving", toEnd, []string{"G", "end"}, "To the end"},
	{"Moving", open, []string{"enter"}, "Open what is selected"},
	{"Moving", back, []string{"esc"}, "Back, or clear filter"},
}

func actionOf(key string) action {
	for _, b := range bindings {
		if slices.Contains(b.keys, key) {
			return b.action
		}
	}
	return noAction
}

var keySymbols = map[string]string{
	" ": "space", "pgdown": "pgdn", "up": "↑", "down": "↓", "left": "←", "right": "→", "shift+left": "shift+←", "shift+right": "shift+→",
}

// names returns the keys as people write them.
func (b binding) names() []string {
	names := slices.Clone(b.keys)
	for i, key := range names {
		if symbol, ok := keySymbols[key]; ok {
			names[i] = symbol
		}
	}
	return names
}

// keyFor returns the first key of an action, as people write it.
func keyFor(a action) string {
	return bindings[slices.IndexFunc(bindings, func(b binding) bool { return b.action == a })].names()[0]
}

// hint reminds the user of some keys on the bottom line.
type hint struct {
	keys, text string
}

func hintFor(text string, actions ...action) hint {
	h := hint{text: text}
	for _, a := range actions {
		h.keys += keyFor(a)
	}
	return h
}
