package tui

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
)

// tabs lists the views that have something to show, and the one that is open.
func (s *scene) tabs() (tabs []view) {
	inAny := func(has func(*history.Source) bool) bool { return slices.ContainsFunc(s.History.Sources, has) }
	hasContent := [len(tabTitles)]bool{
		timelineView: s.hasLanes(),
		packetsView:  s.hasPackets,
		boardView:    inAny(func(s *history.Source) bool { return len(s.Pictures) > 0 }),
		lobbyView:    inAny((*history.Source).HasRoster),
		diffView:     s.Result != nil && (len(s.Result.Matches) > 0 || hasUnknown(s.Result)),
		alertsView:   len(s.alertGroups()) > 0,
		flowsView:    s.mostUnknown() > 0,
		stateView:    len(statesOf(s.Result)) > 0,
	}
	for v, has := range hasContent {
		if has || view(v) == s.tab {
			tabs = append(tabs, view(v))
		}
	}
	return tabs
}

func (s *scene) hasLanes() bool {
	return slices.ContainsFunc(s.History.Sources, func(s *history.Source) bool { return len(s.Lanes) > 0 })
}

// mostUnknown returns the payloads of the busiest flow that no protocol has claimed.
func (s *scene) mostUnknown() (most int) {
	for _, source := range s.History.Sources {
		most = max(most, source.MostUnknown)
	}
	return most
}

// showBeside opens the tab so many places on.
func (s *scene) showBeside(step int) {
	tabs := s.tabs()
	s.show(tabs[(slices.Index(tabs, s.tab)+step+len(tabs))%len(tabs)])
}

// openOnFlows leaves an empty timeline that the user has not asked for, once it
// is plain that the traffic is of no known protocol.
func (s *scene) openOnFlows() {
	const busy = 200
	if !s.hasChosenView && !s.hasLanes() && (s.IsDone && s.mostUnknown() > 0 || s.config.IsStream && s.mostUnknown() >= busy) {
		s.show(flowsView)
	}
}

// openOnState leaves the Diff view for the trees, if those are what the logs have to show.
func (s *scene) openOnState() {
	if s.view != diffView || s.Result == nil || len(s.Result.Matches) == 0 {
		return
	}
	if m := &s.Result.Matches[0]; m.State != nil && (len(m.State.Fields) > 0 || len(m.Lanes) == 0 && m.Verdict == desync.Agree) {
		s.show(stateView)
	}
}
