package tui

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/fold"
	"github.com/tickshark/tickshark/tui/internal/history"
)

// diffPane shows the verdict over one lane of the comparison, aligned by tick.
type diffPane struct {
	*scene
	list
	result *desync.Result
	lanes  []matchLane
	chosen int
	// isChosen keeps the user's lane when a new result comes.
	isChosen bool

	notesPage  page
	peersPage  peersPage
	lines      []fold.Line
	linesOf    *desync.Lane
	isUnfolded bool
	isLoading  bool
	// pending picks the row to select once the lane has been read again.
	pending func(desync.Row) bool
	synced  cursor // where the shared cursor was when the selection last agreed with it
}

// The indexes of a match's pages that are no lanes.
const (
	notesIndex = -1 // as for a difference that no lane shows
	peersIndex = -2
)

// matchLane is a lane, or with none another page of a match.
type matchLane struct {
	match *desync.Match
	lane  *desync.Lane
	index int
}

func (l matchLane) title() string {
	switch l.index {
	case notesIndex:
		return "notes and network"
	case peersIndex:
		return "ticks by peers"
	}
	return l.lane.Title
}

// pageOf returns the index of the page that shows a difference best.
func pageOf(d *desync.Difference) int {
	if d.Peers != nil {
		return peersIndex
	}
	return d.Lane
}

func (p *diffPane) hints() []hint {
	if len(p.lanes) == 0 {
		return nil
	}
	fold := "unfold"
	if p.isUnfolded {
		fold = "fold"
	}
	return []hint{hintFor("packets", open), hintFor("difference", nextMark, previousMark), hintFor("stream", left, right), hintFor(fold, toggleFolds), hintFor("go to", askGoTo)}
}

// takeResult starts at the first difference.
func (p *diffPane) takeResult() {
	if p.result == p.Result {
		return
	}
	var old matchLane
	if len(p.lanes) > 0 {
		old = p.lanes[p.chosen]
	}
	wasDesync := p.result != nil && p.result.Verdict == desync.Desync
	p.result, p.lanes, p.chosen = p.Result, nil, 0
	for i := range p.result.Matches {
		m := &p.result.Matches[i]
		if len(m.Differences) > 0 && m.Differences[0].Peers != nil {
			p.lanes = append(p.lanes, matchLane{m, nil, peersIndex})
		}
		for k := range m.Lanes {
			p.lanes = append(p.lanes, matchLane{m, &m.Lanes[k], k})
		}
		p.lanes = append(p.lanes, matchLane{m, nil, notesIndex})
	}
	switch {
	case old.match != nil && (p.isChosen || wasDesync):
		p.chosen = max(slices.IndexFunc(p.lanes, func(l matchLane) bool { return l.title() == old.title() }), 0)
	case len(p.lanes) > 0 && len(p.lanes[0].match.Differences) > 0 && p.cursor.jumps == 0:
		first := &p.lanes[0].match.Differences[0]
		p.goToDifference(p.lanes[0].match, first, pageOf(first))
	default:
		p.chooseLaneAtCursor()
	}
}

// chooseLaneAtCursor prefers the difference that the cursor is on, and then the first.
func (p *diffPane) chooseLaneAtCursor() {
	for i, l := range slices.Backward(p.lanes) {
		if ds := l.match.Differences; len(ds) > 0 && pageOf(&ds[0]) == l.index {
			p.chosen = i
		}
	}
	row, ok := p.History.Row(p.cursor.Pos)
	if !ok || p.provedBy(&row) == nil {
		return
	}
	for i, l := range p.lanes {
		for k := range l.match.Differences {
			if d := &l.match.Differences[k]; pageOf(d) == l.index && p.provedBy(&row).tick == &d.Tick {
				p.chosen, p.pending = i, func(r desync.Row) bool { return r.Tick >= d.Tick }
			}
		}
	}
}

func (p *diffPane) goToDifference(m *desync.Match, d *desync.Difference, page int) {
	if at := slices.IndexFunc(p.lanes, func(l matchLane) bool { return l.match == m && l.index == page }); at >= 0 {
		p.chosen, p.pending = at, func(r desync.Row) bool { return r.Tick >= d.Tick }
	}
}

func (p *diffPane) act(a action) bool {
	if len(p.lanes) == 0 {
		return p.notesPage.scroll(a)
	}
	switch a {
	case left, previousItem:
		p.chosen, p.isChosen = (p.chosen+len(p.lanes)-1)%len(p.lanes), true
	case right, nextItem:
		p.chosen, p.isChosen = (p.chosen+1)%len(p.lanes), true
	case nextMark:
		p.stepDifference(history.Forward)
	case previousMark:
		p.stepDifference(history.Backward)
	default:
		switch l := p.lanes[p.chosen]; {
		case l.index == notesIndex:
			return p.notesPage.scroll(a)
		case l.index == peersIndex && a == open:
			p.reveal(p.findingOfDifference(l.match, &l.match.Differences[0]))
			return true
		case l.index == peersIndex:
			return p.peersPage.move(a)
		}
		return len(p.lines) > 0 && p.actOnLines(a)
	}
	return true
}

func (p *diffPane) actOnLines(a action) bool {
	line := p.lines[p.selected]
	switch {
	case a == toggleFolds, a == open && line.Count > 1:
		p.isUnfolded = !p.isUnfolded || a == open
		p.pending = func(r desync.Row) bool { return r.Tick >= line.First.Tick }
	case a == open:
		p.reveal(p.findingOf(line.First))
	case p.move(a):
		p.leadCursor()
		line = p.lines[p.selected]
		if p.isUnfolded && line.Count > 1 { // the edge of what is unfolded
			tick := line.First.Tick
			if a == up || a == pageUp {
				tick = line.Last.Tick
			}
			p.pending = func(r desync.Row) bool { return r.Tick >= tick }
		}
	default:
		return false
	}
	return true
}

func (p *diffPane) findingOf(r desync.Row) *finding {
	l := p.lanes[p.chosen]
	for k := range l.match.Differences {
		if d := &l.match.Differences[k]; d.Lane == l.index && d.Tick == r.Tick {
			return p.findingOfDifference(l.match, d)
		}
	}
	f := &finding{text: fmt.Sprintf("Tick %d of the %s: %s.", r.Tick, p.brief(l.lane.Title), rowLooks[r.Status].word),
		tick: &r.Tick, views: []desync.View{r.Left(), r.Right()}, changes: r.Changes()}
	if r.Status == desync.Differs {
		f.gravity = history.Desync
	}
	return f
}

// stepDifference goes to the next range that differs in this lane, or else in another.
func (p *diffPane) stepDifference(d history.Direction) {
	for i := p.selected + int(d); i >= 0 && i < len(p.lines); i += int(d) {
		if line := &p.lines[i]; line.StartsRun && (line.First.Status == desync.Differs || line.First.Status == desync.Harmless) {
			p.selected = i
			p.leadCursor()
			return
		}
	}
	for i := p.chosen + int(d); i >= 0 && i < len(p.lanes); i += int(d) {
		l := p.lanes[i]
		differences := slices.Clone(l.match.Differences)
		if d == history.Backward {
			slices.Reverse(differences)
		}
		if k := slices.IndexFunc(differences, func(d desync.Difference) bool { return d.Lane == l.index && d.Lane >= 0 }); k >= 0 {
			p.goToDifference(l.match, &differences[k], l.index)
			p.isChosen = true
			return
		}
	}
	p.tell("No further difference in that direction.")
}

// leadCursor takes the shared cursor to the selected row.
func (p *diffPane) leadCursor() {
	row := p.lines[p.selected].First
	f := &finding{views: []desync.View{row.Right(), row.Left()}}
	if row.Status == desync.Differs { // where its mark is
		f = p.findingOf(row)
	}
	if held, ok := p.place(f); ok {
		p.jump(held.Pos)
	}
	p.synced = p.cursor
}

// rowClock returns a function, safe in the background, that gives a row's time
// on the shared clock. Logs have none.
func (p *diffPane) rowClock() func(desync.Row) (capture.Time, bool) {
	sources := p.result.Sources
	return func(r desync.Row) (capture.Time, bool) {
		for _, side := range []func() desync.View{r.Left, r.Right} {
			v := side()
			if at := slices.IndexFunc(sources, func(s desync.Source) bool { return s.Name == v.Source }); at >= 0 && v.Frame != 0 && v.Time != 0 {
				return v.Time.Add(-sources[at].ClockOffset), true
			}
		}
		return 0, false
	}
}

// followCursor selects the last line that had been sent at the shared cursor.
func (p *diffPane) followCursor() {
	p.synced = p.cursor
	clock, now := p.rowClock(), p.now()
	if _, hasTimes := clock(p.lines[0].First); !hasTimes && len(p.History.Sources) == 0 {
		return
	}
	at, _ := slices.BinarySearchFunc(p.lines, now, func(l fold.Line, now capture.Time) int {
		if t, ok := clock(l.First); ok && t > now {
			return 1
		}
		return -1
	})
	p.selected = max(at-1, 0)
	isAtCursor := func(v desync.View) bool {
		return v.Frame == p.cursor.Frame && v.Source == p.History.Sources[p.cursor.Source].Name
	}
	for i := p.selected; p.cursor.lead == 0 && p.hasPackets && i >= max(at-64, 0); i-- { // one packet can carry many ticks
		if l := &p.lines[i]; l.Count == 1 && (isAtCursor(l.First.Left()) || isAtCursor(l.First.Right())) {
			p.selected = i
			if l.StartsRun && l.First.Status == desync.Differs {
				break
			}
		}
	}
}

// keepLoaded reads the lane in the background, since it may have millions of ticks.
func (p *diffPane) keepLoaded(lane *desync.Lane) {
	if p.wantedTick != nil {
		tick := *p.wantedTick
		p.wantedTick, p.isUnfolded, p.pending = nil, true, func(r desync.Row) bool { return r.Tick >= tick }
	}
	if p.isLoading || lane == p.linesOf && p.pending == nil {
		return
	}
	isWanted, isUnfolded, leads := p.pending, p.isUnfolded, p.pending != nil
	if clock, now := p.rowClock(), p.now(); !leads && isUnfolded {
		isWanted = func(r desync.Row) bool { t, ok := clock(r); return ok && t >= now }
	}
	p.isLoading, p.pending = true, nil
	p.later(func() func() {
		focus, window := indexOf(lane.Rows, isWanted), -1
		if isUnfolded {
			window = focus
		}
		lines := fold.Lines(lane.Rows, window)
		return func() {
			p.isLoading, p.lines, p.linesOf, p.synced = false, lines, lane, cursor{}
			p.selected = max(slices.IndexFunc(lines, func(l fold.Line) bool { return l.Index+l.Count > focus }), 0)
			if leads && len(lines) > 0 {
				p.top = p.selected - max(p.height, 12)/2
				p.leadCursor()
			}
		}
	})
}

// indexOf returns the first row that is wanted, or else the last.
func indexOf(rows iter.Seq[desync.Row], isWanted func(desync.Row) bool) (index int) {
	if isWanted == nil {
		return 0
	}
	for row := range rows {
		if isWanted(row) {
			return index
		}
		index++
	}
	return max(index-1, 0)
}
