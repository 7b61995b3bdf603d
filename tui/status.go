package tui

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

func (m *model) drawTabs(line screen.Area) {
	x, groups := 0, m.alertGroups()
	tabs := m.tabs()
	for _, v := range tabs {
		start, isCurrent := x, v == m.tab
		x = line.Text(x, 0, faint, " "+keyFor(showTimeline+action(v))+" ")
		if isCurrent || line.W >= 11*len(tabs) {
			x = line.Text(x, 0, plain, tabTitles[v]+" ")
		}
		if v == alertsView && len(groups) > 0 {
			total := 0
			for _, g := range groups {
				total += g.count()
			}
			x = line.Text(x, 0, marks[min(groups[0].gravity, history.Error)].style, count(total)+" ")
		}
		tab := line.Sub(start, 0, x-start, 1)
		tab.OnClick(func(int, int) { m.show(v) })
		if isCurrent {
			tab.Paint(selected.With(screen.Bold))
		}
	}
	_, rest := line.SplitLeft(x + 1)
	if text := m.brief(strings.Join(m.sourceNames(), " ")) + " "; screen.Width(text) <= rest.W {
		rest.Right(0, faint, text)
	}
}

// sourceNames lists the captures and the logs.
func (s *scene) sourceNames() (names []string) {
	for _, source := range s.History.Sources {
		names = append(names, s.piecesOf(source.Name).Names(source.Name)...)
	}
	for i := 0; s.Result != nil && i < len(s.Result.Sources); i++ {
		if name := s.Result.Sources[i].Name; s.History.Source(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// sourceName leaves out a source's folder, unless that tells it from another.
func (s *scene) sourceName(name string) string {
	if slices.ContainsFunc(s.sourceNames(), func(other string) bool { return other != name && filepath.Base(other) == filepath.Base(name) }) {
		return name
	}
	return filepath.Base(name)
}

// brief shortens the sources' names within a sentence of the comparison.
func (s *scene) brief(text string) string {
	for _, name := range s.sourceNames() {
		text = strings.ReplaceAll(text, name, s.sourceName(name))
	}
	return text
}

func (m *model) drawStatus(line screen.Area) {
	line.Fill(statusBar, " ")
	room := line.W
	if first := m.firstDesync(); first != nil {
		room = line.Right(0, alarm, " ≠ DESYNC"+first.when()+" ")
		line.Sub(room, 0, line.W, 1).OnClick(func(int, int) { m.showFirstDesync() })
	} else if m.Result != nil && m.Result.Verdict == desync.Agree {
		room = line.Right(0, statusBar, "= no desync found ")
	}
	if len(m.config.Inputs) == 0 || m.config.Follow != nil && !m.hasPackets { // logs have no time to play
		line.Sub(0, 0, room, 1).Text(1, 0, statusBar, dissect.Counted(len(m.sourceNames()), "source"))
		return
	}
	x := line.Sub(0, 0, room, 1).Text(1, 0, statusBar.With(screen.Bold), m.playState())
	line.Sub(0, 0, x, 1).OnClick(func(int, int) { m.do(togglePlay) })
	for _, fact := range m.statusFacts() {
		if x+2+screen.Width(fact) < room {
			x = line.Text(x+2, 0, statusBar, fact)
		}
	}
}

func (s *scene) playState() string {
	speed := amount(s.player.speed) + "×"
	switch {
	case s.player.mode == following:
		return "● live"
	case s.player.mode == playing:
		return "► " + speed
	case s.config.IsStream && !s.IsDone:
		return "■ frozen"
	case s.player.speed != 1:
		return "■ paused " + speed
	}
	return "■ paused"
}

// statusFacts come in the order in which they matter, since few may fit.
func (s *scene) statusFacts() (facts []string) {
	var isLive bool
	var dropped, forgotten, packets int
	var read, size int64
	for i, input := range s.config.Inputs {
		status, source := input.Source.Status(), s.History.Sources[i]
		isLive, dropped, read, size = isLive || status.Live, dropped+status.Dropped, read+status.Read, size+status.Size
		forgotten, packets = forgotten+source.Forgotten, packets+source.Packets
	}
	if isLive || dropped > 0 {
		facts = append(facts, count(dropped)+" dropped")
	}
	if forgotten > 0 {
		facts = append(facts, "oldest "+count(forgotten)+" let go")
	}
	switch {
	case s.Err != nil:
		facts = append(facts, "× read failed")
	case slices.ContainsFunc(s.History.Alerts, func(g *history.AlertGroup) bool { return g.Code == "capture.damaged" }):
		facts = append(facts, "! damaged file")
	case s.IsReplaying:
		facts = append(facts, "reloading")
	case s.IsDone && s.config.IsStream:
		facts = append(facts, "ended")
	case !s.IsDone && size > 0 && !s.config.IsStream:
		facts = append(facts, "reading "+progressBar(int(min(100*read/size, 99))))
	}
	if s.hasPackets {
		facts = append(facts, s.clock(s.now())+" s", s.cite(s.History.Sources[s.cursor.Source].Name, s.cursor.Frame))
	}
	if s.filter != nil {
		facts = append(facts, "filtered")
	}
	return append(facts, dissect.Counted(packets, "packet"))
}

func (m *model) drawHints(body, line screen.Area) {
	if lines := screen.Wrap(m.notice.text, body.W-2); m.notice.isWhole && len(lines) > 1 {
		popUp(body, len(lines), "").Paragraph(0, m.notice.style, m.notice.text)
	} else if m.notice.text != "" {
		line.Text(1, 0, m.notice.style, m.notice.text)
		return
	}
	hints := m.panes[m.view].hints()
	if m.view == m.tab && m.firstDesync() != nil {
		hints = slices.Insert(hints, 0, hintFor("evidence", showEvidence))
	}
	always := []hint{hintFor("help", showHelp), hintFor("quit", quit)}
	width := func(h hint) int { return screen.Width(h.keys+h.text) + 3 }
	room := line.W - width(always[0]) - width(always[1])
	x := 1
	for i, h := range slices.Concat(hints, always) {
		if i >= len(hints) || x+width(h) <= room {
			x = drawSpans(line, x, 0, span{h.keys, heading}, span{" " + h.text, faint}) + 2
		}
	}
}

// playHint says what the key that plays would do now.
func (s *scene) playHint() hint {
	switch {
	case s.player.mode == following:
		return hintFor("freeze", togglePlay)
	case s.player.mode == playing:
		return hintFor("pause", togglePlay)
	case s.config.IsStream && !s.IsDone:
		return hintFor("follow", togglePlay)
	}
	return hintFor("play", togglePlay)
}
