package tui

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/screen"
	"github.com/tickshark/tickshark/tui/internal/session"
)

// silentAfter is how long a source is not heard from before that is said.
const silentAfter = 2 * time.Second

// drawProgress says how far live sources agree and how each lags, and returns
// the rest of the area.
func (s *scene) drawProgress(a screen.Area) screen.Area {
	if s.Progress == nil {
		return a
	}
	items := []span{{"Nothing has agreed yet", faint}}
	if tick := s.Progress.LastAgreed; tick != nil {
		items[0] = span{fmt.Sprintf("Agreed up to tick %d", *tick), good}
	}
	for _, lag := range s.Progress.Sources {
		item := s.lagOf(lag)
		item.text = s.sourceName(lag.Name) + ": " + item.text
		items = append(items, item)
	}
	x, y := 1, 0
	for _, item := range items {
		if x > 1 && x+screen.Width(item.text) >= a.W {
			x, y = 1, y+1
		}
		x = a.Sub(0, 0, a.W, a.H/4).Text(x, y, item.style, item.text) + 3
	}
	_, rest := a.SplitTop(min(y+1, a.H/4))
	return rest
}

func (s *scene) lagOf(lag desync.Lag) span {
	text := "lag " + amount(lag.Time.Round(10*time.Millisecond).Seconds()) + " s"
	if s.isLog(lag.Name) {
		text = "lag " + dissect.Counted(int(lag.Ticks), "tick")
	}
	switch silence := time.Since(lag.HeardAt); {
	case lag.HeardAt.IsZero():
		return span{"nothing yet", warning}
	case lag.HasEnded:
		return span{"ended", faint}
	case silence >= silentAfter && !s.IsDone:
		return span{fmt.Sprintf("%s, silent for %d s", text, int(silence.Seconds())), warning}
	}
	return span{text, plain}
}

// isLog takes a live source with no packets for one, since it may have begun too late to tell.
func (s *scene) isLog(source string) bool {
	held := s.History.Source(source)
	return !s.isPiece(source) && (held == nil || held.Packets == 0)
}

// stopAtDesync goes to the desync at which following has ended.
func (s *scene) stopAtDesync(previous session.State) {
	if s.config.Follow == nil || !s.IsDone || previous.IsDone || s.firstDesync() == nil {
		return
	}
	s.player.mode = paused
	if row, ok := s.place(s.firstDesync()); ok {
		s.jump(row.Pos)
	}
	s.show(diffView)
}
