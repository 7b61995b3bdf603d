package tui

import (
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/tickshark/tickshark/tui/internal/screen"
	"github.com/tickshark/tickshark/tui/internal/session"
)

// refreshPause is the least time between two frames that no key asked for.
const refreshPause = 100 * time.Millisecond

// view names a pane. The first eight have tabs, and the others lie over them.
type view int

const (
	timelineView view = iota
	packetsView
	boardView
	lobbyView
	diffView
	alertsView
	flowsView
	stateView
	evidenceView
	helpView
)

var tabTitles = [...]string{"Timeline", "Packets", "Board", "Lobby", "Diff", "Alerts", "Flows", "State"}

// pane is one view. Its methods run with the history locked.
type pane interface {
	// act reports whether the pane took the action. If not, the model does.
	act(action) bool
	draw(screen.Area)
	hints() []hint
}

// The model's own messages.
type (
	changedMsg struct{} // the session has news
	// doneMsg ends a piece of background work; see [scene.later].
	doneMsg func()
)

// model is the root of the program.
type model struct {
	*scene
	session *session.Session
	panes   [helpView + 1]pane
	prompt  *prompt // nil unless the user is typing

	width, height int
	screen        screen.Screen
	encoder       *screen.Encoder
	frame         string
}

func newModel(config Config, profile termenv.Profile) (*model, error) {
	session, err := newSession(config)
	if err != nil {
		return nil, err
	}
	encoder := screen.NewEncoder(profile)
	s := newScene(config, session.State(), encoder.HasColor())
	if err := s.setFilter(config.Filter); err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	board := &boardPane{scene: s}
	return &model{scene: s, session: session, encoder: encoder, panes: [...]pane{
		timelineView: &timelinePane{scene: s, board: board},
		packetsView:  &packetsPane{scene: s},
		boardView:    board,
		lobbyView:    &lobbyPane{scene: s},
		diffView:     &diffPane{scene: s},
		alertsView:   &alertsPane{scene: s},
		flowsView:    &flowsPane{scene: s},
		stateView:    &statePane{scene: s},
		evidenceView: &evidencePane{scene: s},
		helpView:     &helpPane{},
	}}, nil
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd { return m.awaitChange(refreshPause / 4) }

func (m *model) awaitChange(pause time.Duration) tea.Cmd {
	return func() tea.Msg {
		time.Sleep(pause)
		<-m.session.Changed()
		return changedMsg{}
	}
}

// Update implements tea.Model. It also draws, since a pane may find while
// drawing that it needs background work.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	previous := m.State
	m.State = m.session.State()
	m.History.Lock()
	defer m.History.Unlock()
	m.catchUp(previous)

	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyMsg:
		m.press(msg)
	case tea.MouseMsg:
		m.point(msg)
	case tea.ResumeMsg:
		m.commands = append(m.commands, tea.EnableMouseCellMotion)
	case changedMsg:
		m.commands = append(m.commands, m.awaitChange(refreshPause))
	case doneMsg:
		msg()
	}
	m.settleCursor()
	m.keepFiltering()
	m.draw()
	m.frame = m.screen.Render(m.encoder)
	commands := m.commands
	m.commands = nil
	return m, tea.Batch(commands...)
}

// View implements tea.Model.
func (m *model) View() string { return m.frame }

func (m *model) press(key tea.KeyMsg) {
	// Keys that come faster than they are read arrive as one message.
	if key.Type == tea.KeyRunes && len(key.Runes) > 1 && !key.Paste {
		for _, r := range key.Runes {
			m.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		}
		return
	}
	// Windows marks what AltGr types as Alt, such as [ on a German keyboard.
	// Of the characters, only a to z mean something else with Alt.
	if len(key.Runes) == 1 && (key.Runes[0] < 'a' || key.Runes[0] > 'z') {
		key.Alt = false
	}
	m.notice, m.welcome = notice{}, ""
	if m.prompt != nil && key.Type != tea.KeyCtrlC {
		if isOver := m.prompt.press(key); isOver {
			m.prompt = nil
		}
		return
	}
	m.do(actionOf(key.String()))
}

func (m *model) point(mouse tea.MouseMsg) {
	switch {
	case m.prompt != nil || mouse.Action == tea.MouseActionRelease:
	case mouse.Button == tea.MouseButtonLeft:
		m.screen.Click(mouse.X, mouse.Y)
	case mouse.Button == tea.MouseButtonWheelUp:
		m.do(wheelActions[m.view == timelineView][0])
	case mouse.Button == tea.MouseButtonWheelDown:
		m.do(wheelActions[m.view == timelineView][1])
	}
}

// wheelActions are what the wheel does, by whether the view zooms.
var wheelActions = map[bool][2]action{false: {up, down}, true: {zoomIn, zoomOut}}

func (m *model) do(a action) {
	m.draw() // panes act on what they last showed, and a burst of keys has no frames between
	if m.panes[m.view].act(a) || m.moveInTime(a) {
		return
	}
	switch a {
	case showTimeline, showPackets, showBoard, showLobby, showDiff, showAlerts, showFlows, showState:
		m.show(view(a - showTimeline))
	case nextView:
		m.showBeside(1)
	case previousView:
		m.showBeside(-1)
	case showEvidence:
		m.showFirstDesync()
	case showHelp:
		if m.view == helpView {
			m.show(m.tab)
		} else {
			m.show(helpView)
		}
	case back:
		if m.view != m.tab {
			m.show(m.tab)
		} else {
			_ = m.setFilter("") // a blank filter is always right
		}
	case askFilter:
		m.prompt = m.filterPrompt()
	case askGoTo:
		m.prompt = m.goToPrompt()
	case askSave:
		m.prompt = m.savePrompt()
	case suspend:
		if m.config.NoSuspend != "" {
			m.tell(m.config.NoSuspend)
		} else {
			m.commands = append(m.commands, tea.Suspend)
		}
	case quit:
		m.commands = append(m.commands, tea.Quit)
	}
	m.settleCursor()
}

func (m *model) draw() {
	whole := m.screen.Reset(m.width, m.height)
	tabs, rest := whole.SplitTop(1)
	body, bottom := rest.SplitTop(rest.H - 2)
	m.drawTabs(tabs)
	if m.ReloadErr != nil {
		_, body = body.SplitTop(body.Inset(1).Paragraph(0, bad, "× Not reloaded: "+m.ReloadErr.Error()))
	}
	body = m.drawProgress(body)
	if m.filter != nil && (m.view == packetsView || m.view == flowsView) {
		m.drawFilter(body.Line(0))
		_, body = body.SplitTop(1)
	}
	m.panes[m.view].draw(body)
	m.drawStatus(bottom.Line(0))
	if m.prompt != nil {
		m.prompt.draw(body, bottom.Line(1))
	} else {
		m.drawHints(body, bottom.Line(1))
	}
}

// catchUp takes in what has changed in the session.
func (m *model) catchUp(previous session.State) {
	m.extent, m.hasPackets = m.History.Extent()
	m.listProtocols()
	if previous.Result == nil {
		m.openOnState()
	}
	m.openOnFlows()
	if m.History != previous.History {
		m.tell("Reloaded the descriptions.")
		if err := m.setFilter(m.filter.text()); err != nil {
			_ = m.setFilter("") // a blank filter is always right
			m.complain("Reloaded, and the filter no longer fits: " + err.Error())
		}
	}
	if m.Err != nil && previous.Err == nil {
		m.complain(m.Err.Error())
	}
	m.stopAtDesync(previous)
	isUntouched := m.player.mode == paused && m.cursor.jumps == 0 && m.cursor.lead == 0
	if first := m.firstDesync(); first != nil && isUntouched && m.IsDone && !previous.IsDone {
		if row, ok := m.place(first); ok {
			m.jump(row.Pos)
		}
	}
	m.settleCursor()
}
