package tui

import (
	"runtime"
	"strings"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/filter"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// activeFilter is the filter in force. It judges the rows in the background.
type activeFilter struct {
	*filter.Filter
	// wantsCursor moves the cursor to the first match, once there is one.
	wantsCursor bool
}

func (f *activeFilter) text() string {
	if f == nil {
		return ""
	}
	return f.String()
}

func (s *scene) filterPrompt() *prompt {
	p := newPrompt("Filter", s.filter.text(), `Such as alert, tick >= 412, or ip.src == 192.0.2.10. Tab lists the fields.`, func(text string) error {
		err := s.setFilter(text)
		if err == nil && s.filter != nil && s.view != flowsView {
			s.show(packetsView)
		}
		return err
	})
	p.complete = func(text string, cursor int) filter.Completion { return filter.Complete(text, cursor, s.Protocols) }
	return p
}

func (s *scene) setFilter(text string) error {
	if strings.TrimSpace(text) == "" {
		s.filter = nil
		s.History.SetFilter(nil, 0)
		return nil
	}
	compiled, err := filter.Compile(text, s.Protocols)
	if err != nil {
		return err
	}
	s.filter = &activeFilter{Filter: compiled, wantsCursor: true}
	sources, pieces := s.History.Sources, s.config.Analysis.Pieces
	s.History.SetFilter(func(r *history.Row) bool {
		name := sources[r.Source].Name
		subject := filter.Subject{Place: placeOf(r, name), Alerts: r.Alerts}
		if r.IsMessage() {
			subject.Message = &r.Message
		} else {
			subject.Place.Flow.Pieces = pieces[name]
		}
		return compiled.Match(subject)
	}, s.now())
	return nil
}

// keepFiltering starts the next stretch of work, if rows are waiting.
func (s *scene) keepFiltering() {
	if s.filter == nil {
		return
	}
	_, checked, held := s.History.FilterProgress()
	if s.filter.wantsCursor && s.player.mode == paused && s.hasPackets {
		at, ok := s.History.Seek(s.now(), history.Forward)
		if !ok && checked == held {
			at, ok = s.History.Seek(s.now(), history.Backward)
		}
		if ok {
			s.jump(at)
		}
	}
	if checked == held || s.isFiltering {
		return
	}
	s.isFiltering = true
	h, isGrowing := s.History, !s.IsDone
	s.later(func() func() {
		until := time.Now().Add(refreshPause)
		for hasMore := true; hasMore && time.Now().Before(until); {
			hasMore = s.filterer.FilterSome(h)
			runtime.Gosched() // or a key may wait out this goroutine's time slice
		}
		if isGrowing { // or each packet would cause a frame
			time.Sleep(time.Until(until))
		}
		return func() { s.isFiltering = false }
	})
}

func (s *scene) drawFilter(line screen.Area) {
	matches, checked, held := s.History.FilterProgress()
	outcome := count(matches) + " of " + dissect.Counted(held, "packet")
	if percent := 100 * checked / max(held, 1); percent < 99 && held > 0 {
		outcome = count(matches) + " so far " + progressBar(percent)
	}
	line = line.Inset(1)
	line = line.Sub(0, 0, line.Right(0, faint, outcome)-1, 1)
	line.Text(line.Text(0, 0, heading, "Filter: "), 0, plain, s.filter.text())
}
