package tui

import (
	"net/netip"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
	"github.com/tickshark/tickshark/tui/internal/session"
)

// scene is what the panes share.
type scene struct {
	session.State
	config        Config
	extent        history.Extent // if hasPackets
	hasPackets    bool
	seenProtocols []string // in the order of their colours
	hasColor      bool

	view, tab     view // tab is the last view that has one
	hasChosenView bool
	welcome       string
	cursor        cursor
	player        player
	filter        *activeFilter // nil shows everything
	evidence      *finding      // what the evidence view shows
	notice        notice
	// wantedTick is where the user has asked the Diff view to go.
	wantedTick *int64

	groupedResult *desync.Result // which grouped was made from
	grouped       []findingGroup
	proofs        map[frameName]*finding
	markedFor     desyncsKey // which marked was made from
	marked        []*finding

	gridCache   gridCache
	isFiltering bool // a Filterer is at work
	filterer    history.Filterer
	isSaving    bool
	saves       sync.WaitGroup
	saveErr     error     // not yet shown; it belongs to the save while isSaving
	commands    []tea.Cmd // to start at the end of this update
}

// notice takes the place of the hints until the next key.
type notice struct {
	text    string
	style   screen.Style
	isWhole bool // it may cover the view, so that none of it is cut
}

func newScene(config Config, state session.State, hasColor bool) *scene {
	s := &scene{State: state, config: config, hasColor: hasColor, welcome: config.Welcome, player: player{speed: 1}}
	switch {
	case config.Speed > 0:
		s.player.speed, s.player.mode = config.Speed, playing
	case config.IsStream:
		s.player.mode = following
	}
	if config.OpenDiff {
		s.show(diffView)
	} else if config.Filter != "" {
		s.show(packetsView)
	}
	return s
}

func (s *scene) show(v view) {
	s.view, s.hasChosenView = v, true
	if int(v) < len(tabTitles) {
		s.tab = v
	}
}

func (s *scene) tell(text string)     { s.notice = notice{text, strong, false} }
func (s *scene) complain(text string) { s.notice = notice{"× " + text, bad, true} }

// later does work in the background, where it must not touch the scene. The
// function that it returns runs in the foreground.
func (s *scene) later(work func() (done func())) {
	s.commands = append(s.commands, func() tea.Msg { return doneMsg(work()) })
}

// peer names an address as briefly as tells it from the other end of its flow.
func (s *scene) peer(address, other netip.AddrPort, withPort bool) string {
	name := s.History.NameOf(address)
	switch {
	case !address.IsValid():
		return "?"
	case name != "" && name != s.History.NameOf(other):
		return name
	case !withPort && address.Addr() != other.Addr() || address.Port() == 0:
		return address.Addr().String()
	}
	return address.String()
}

// explainNoPackets fills an area if there are no packets, and reports whether it did.
func (s *scene) explainNoPackets(a screen.Area) bool {
	switch {
	case s.hasPackets:
		return false
	case len(s.History.Sources) == 0:
		explain(a, "No packets", "Only logs were given. Press "+keyFor(showDiff)+" to compare them.")
	case s.IsDone:
		explain(a, "No packets", "The capture holds none. Check that it ran on the interface that the game uses.")
	case s.config.IsStream:
		explain(a, "Waiting for packets", "Start the game. If nothing comes, try `tickshark sniff -i any`, or another of `tickshark interfaces`.")
	default:
		explain(a, "Reading…", "")
	}
	return true
}
