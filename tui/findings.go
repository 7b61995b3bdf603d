package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
)

// finding is an alert, a difference that the comparison found, or one tick of it.
type finding struct {
	gravity history.Gravity
	text    string
	advice  string
	tick    *int64
	// views are the packets that show it. The last one held is where it shows first.
	views   []desync.View
	changes []desync.Change
}

func (f *finding) when() string {
	if f.tick == nil {
		return ""
	}
	return fmt.Sprintf(" at tick %d", *f.tick)
}

func findingOfAlert(a *dissect.Alert) *finding {
	f := &finding{gravity: history.GravityOf(a), text: a.Text}
	frames := a.Evidence
	if len(frames) == 0 {
		frames = []int{a.Frame}
	}
	for _, frame := range frames {
		f.views = append(f.views, desync.View{Source: a.Flow.Source, Frame: frame})
	}
	return f
}

func (s *scene) findingOfDifference(m *desync.Match, d *desync.Difference) *finding {
	f := &finding{gravity: history.Desync, text: s.brief(d.Summary), advice: s.brief(m.Advice), views: d.Views, changes: d.Changes}
	if d.HasTick() {
		f.tick = &d.Tick
	}
	return f
}

// place returns the row at which a finding is listed and marked.
func (s *scene) place(f *finding) (history.Row, bool) {
	for _, v := range slices.Backward(f.views) {
		if source := s.History.Source(v.Source); source != nil {
			if row, ok := s.History.Row(source.Pos(v.Frame)); ok {
				return row, true
			}
		}
	}
	return history.Row{}, false
}

// findingGroup is the findings of one code.
type findingGroup struct {
	code        string
	gravity     history.Gravity
	differences []*finding
	alerts      []dissect.Alert
	unlisted    int
}

func (g *findingGroup) listed() int { return len(g.differences) + len(g.alerts) }
func (g *findingGroup) count() int  { return g.listed() + g.unlisted }

func (g *findingGroup) at(i int) *finding {
	if i < len(g.differences) {
		return g.differences[i]
	}
	return findingOfAlert(&g.alerts[i-len(g.differences)])
}

// differenceGroups returns the comparison's differences, by protocol.
func (s *scene) differenceGroups() []findingGroup {
	if s.Result == s.groupedResult {
		return s.grouped
	}
	s.groupedResult, s.grouped, s.proofs = s.Result, nil, map[frameName]*finding{}
	for i := 0; s.Result != nil && i < len(s.Result.Matches); i++ {
		m := &s.Result.Matches[i]
		code := m.Protocol + ".desync"
		for k := range m.Differences {
			at := slices.IndexFunc(s.grouped, func(g findingGroup) bool { return g.code == code })
			if at < 0 {
				at, s.grouped = len(s.grouped), append(s.grouped, findingGroup{code: code, gravity: history.Desync})
			}
			if g := &s.grouped[at]; len(g.differences) < history.MaxAlerts {
				f := s.findingOfDifference(m, &m.Differences[k])
				g.differences = append(g.differences, f)
				for _, v := range f.views {
					if name := (frameName{v.Source, v.Frame}); s.proofs[name] == nil { // one packet can carry several
						s.proofs[name] = f
					}
				}
			} else {
				g.unlisted++
			}
		}
	}
	return s.grouped
}

type frameName struct {
	source string
	frame  int
}

// provedBy returns the difference of which a row's packet is evidence, or nil.
func (s *scene) provedBy(r *history.Row) *finding {
	s.differenceGroups()
	return s.proofs[frameName{s.History.Sources[r.Source].Name, r.Frame}]
}

// alertGroups returns everything that the Alerts view lists, the gravest first.
// A desync that one capture proved gives way to the comparison's account of it.
func (s *scene) alertGroups() []findingGroup {
	groups := slices.Clone(s.differenceGroups())
	for _, raised := range s.History.Alerts {
		g := findingGroup{code: raised.Code, gravity: raised.Gravity, alerts: raised.Alerts, unlisted: raised.Count - len(raised.Alerts)}
		if g.gravity == history.Desync && len(s.grouped) > 0 {
			g.alerts = slices.DeleteFunc(slices.Clone(g.alerts), func(a dissect.Alert) bool { return s.givesWay(&a) })
		}
		if at := slices.IndexFunc(groups, func(g findingGroup) bool { return g.code == raised.Code }); at >= 0 {
			groups[at].alerts = g.alerts
		} else if len(g.alerts) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

// givesWay reports whether an alert is of a desync that the comparison lists too.
// That of a lone stream may have moved on from the alert's ticks.
func (s *scene) givesWay(a *dissect.Alert) bool {
	if history.GravityOf(a) != history.Desync || len(s.differenceGroups()) == 0 {
		return false
	}
	isProof := func(frame int) bool { return s.proofs[frameName{a.Flow.Source, frame}] != nil }
	return !s.config.IsStream || len(s.config.Inputs) > 1 || slices.ContainsFunc(a.Evidence, isProof)
}

// desyncs returns the first desyncs, each of them once, for marking.
func (s *scene) desyncs() []*finding {
	const mostOfACode = 512
	key := desyncsKey{history: s.History, result: s.Result}
	for _, g := range s.History.Alerts {
		if g.Gravity == history.Desync {
			key.alerts += min(g.Count, mostOfACode)
		}
	}
	if key != s.markedFor {
		s.markedFor, s.marked = key, nil
		for _, g := range s.alertGroups() {
			for i := 0; g.gravity == history.Desync && i < min(g.listed(), mostOfACode); i++ {
				s.marked = append(s.marked, g.at(i))
			}
		}
	}
	return s.marked
}

// desyncsKey changes whenever the desyncs may have.
type desyncsKey struct {
	history *history.History
	result  *desync.Result
	alerts  int
}

// firstDesync returns nil if there is none.
func (s *scene) firstDesync() *finding {
	if groups := s.differenceGroups(); len(groups) > 0 {
		return groups[0].differences[0]
	}
	if alerts := s.History.Alerts; len(alerts) > 0 && alerts[0].Gravity == history.Desync {
		return findingOfAlert(&alerts[0].Alerts[0])
	}
	return nil
}

func (s *scene) showFirstDesync() {
	if first := s.firstDesync(); first != nil {
		s.reveal(first)
	} else {
		s.tell("No desync has been found. Press " + keyFor(showDiff) + " to see what was compared.")
	}
}

// reveal shows a finding's packets: side by side, or in the list if it has only one.
func (s *scene) reveal(f *finding) {
	if len(f.views) == 1 && f.gravity != history.Desync {
		if s.jumpToFrame(f.views[0].Source, f.views[0].Frame) {
			s.show(packetsView)
		}
		return
	}
	if row, ok := s.place(f); ok {
		s.jump(row.Pos)
	}
	s.evidence = f
	s.show(evidenceView)
}

// jumpToMark goes to the nearest packet with an alert or a difference.
func (s *scene) jumpToMark(d history.Direction) {
	var best history.Row
	var text string
	here := history.Row{Pos: s.cursor.Pos, Time: s.now()}
	order := func(a, b *history.Row) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Frame, b.Frame))
	}
	consider := func(row history.Row, about string) {
		if order(&row, &here) == int(d) && (text == "" || order(&best, &row) == int(d)) {
			best, text = row, about
		}
	}
	for _, g := range s.alertGroups() {
		for i := 0; g.gravity == history.Desync && i < g.listed(); i++ {
			if row, ok := s.place(g.at(i)); ok {
				consider(row, g.at(i).text)
			}
		}
	}
	for _, source := range s.History.Sources {
		frames, after := source.Alerts.Frames, s.frameAfterCursor(source)
		for _, i := range []int{frames.Before(after-1) - 1, frames.Before(after) - 1, frames.Before(after)} {
			if i >= 0 && i < len(frames) {
				row, _ := s.History.Row(source.Pos(int(frames[i])))
				consider(row, row.Alerts[0].Code+": "+row.Alerts[0].Text)
			}
		}
	}
	if text == "" {
		s.tell("No further alert in that direction.")
		return
	}
	s.jump(best.Pos)
	s.tell(text)
}
