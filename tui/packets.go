package tui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// packetsPane lists the messages, over the fields and bytes of the one at the cursor.
type packetsPane struct {
	*scene
	detail   detail
	inDetail bool // the keys go to the field tree

	columns []fieldName // shown before the summary

	line, height int // of the cursor in the list, and of the list
	shown        []history.Pos
}

func (p *packetsPane) act(a action) bool {
	if do, ok := map[action]func(){filterOnField: p.filterOnField, toggleColumn: p.toggleColumn}[a]; ok {
		do()
		return true
	}
	if p.inDetail {
		if a == back || a == left && p.detail.isAtRoot() {
			p.inDetail = false
			return true
		}
		return p.detail.act(a)
	}
	switch a {
	case up:
		p.step(history.Backward, 1)
	case down:
		p.step(history.Forward, 1)
	case pageUp:
		p.step(history.Backward, max(p.height-1, 1))
	case pageDown:
		p.step(history.Forward, max(p.height-1, 1))
	case open, right:
		p.inDetail = p.hasPackets
	default:
		return false
	}
	return true
}

func (p *packetsPane) hints() []hint {
	if p.inDetail {
		return []hint{hintFor("list", back), hintFor("filter on it", filterOnField), hintFor("as a column", toggleColumn), hintFor("field", up, down), hintFor("close, open", left, right), hintFor("packet", stepBack, stepForward)}
	}
	return []hint{hintFor("fields", open), hintFor("filter", askFilter), hintFor("go to", askGoTo), p.playHint(), hintFor("next alert", nextMark), hintFor("save", askSave)}
}

func (p *packetsPane) draw(a screen.Area) {
	if p.explainNoPackets(a) {
		return
	}
	if matches, checked, held := p.History.FilterProgress(); p.filter != nil && matches == 0 {
		if checked < held && p.IsDone {
			explain(a, "Looking…", "")
		} else {
			explain(a, "Nothing passes the filter", "Press "+keyFor(askFilter)+" to change it, or "+keyFor(back)+" to clear it.")
		}
		return
	}
	row, ok := p.rowToShow(p.cursor.Pos)
	if !ok {
		explain(a, "Reading…", "")
		return
	}
	share := 9
	if p.inDetail {
		share = 5
	}
	lines, rest := a.SplitTop(max(a.H*share/20, 3))
	p.drawList(lines)
	p.detail.load(p.scene, &row, nil)
	p.detail.drawBeside(rule(rest, p.describe(&row)), p.inDetail, func() { p.inDetail = true })
}

// describe says in full where a row is and between whom.
func (s *scene) describe(r *history.Row) string {
	name := s.History.Sources[r.Source].Name
	file, frame := s.inFile(name, r.Frame)
	text := "frame " + strconv.Itoa(frame)
	if s.hasSeveralFiles() {
		text += " of " + s.sourceName(file)
	}
	if at := placeOf(r, name); at.Src().IsValid() {
		text += ": " + at.Src().String() + " → " + at.Dst().String()
	}
	return text
}

// around returns the rows to show. The list scrolls only when the cursor
// would leave it.
func (p *packetsPane) around() []history.Pos {
	if at := slices.Index(p.shown, p.cursor.Pos); at >= 0 {
		p.line = at
	} else if p.player.mode != paused {
		p.line = p.height
	}
	margin := min(1, p.height/3)
	walk := func(d history.Direction) (rows []history.Pos) {
		for at, ok := p.History.Step(p.cursor.Pos, d); ok && len(rows) < p.height; at, ok = p.History.Step(at, d) {
			rows = append(rows, at)
		}
		return rows
	}
	before, after := walk(history.Backward), walk(history.Forward)
	p.line = clamp(max(clamp(p.line, margin, p.height-1-margin), p.height-1-len(after)), 0, len(before))
	before = before[:p.line]
	slices.Reverse(before)
	rows := slices.Concat(before, []history.Pos{p.cursor.Pos}, after)
	return rows[:min(len(rows), p.height)]
}

func (p *packetsPane) drawList(a screen.Area) {
	const roomForPorts = 130
	p.height = max(a.H-1, 0)
	p.shown = p.around()
	source := ""
	if p.hasSeveralFiles() {
		source = "File"
	}
	table := [][]span{{{" ", plain}, {source, faint}, {"Frame", faint}, {"Time", faint}, {"From", faint}, {}, {"To", faint}, {"Protocol", faint}, {"Summary", faint}}}
	for _, at := range p.shown {
		row, _ := p.rowToShow(at)
		table = append(table, p.cells(&row, a.W >= roomForPorts))
	}
	const protocolColumn, summaryColumn = 7, 8
	if rows := table[1:]; a.W < 100 && len(rows) > 0 && !slices.ContainsFunc(rows, func(r []span) bool { return r[protocolColumn] != rows[0][protocolColumn] }) {
		table[0][summaryColumn] = rows[0][protocolColumn] // said once, it leaves room for the summary
		for _, r := range table {
			r[protocolColumn] = span{}
		}
	}
	for i := range table {
		table[i] = slices.Insert(table[i], summaryColumn, p.fieldCells(i-1)...)
	}
	drawTable(a, table, 1+a.W/roomForPorts, 2, 3)

	_, lines := a.SplitTop(1)
	if p.inDetail || !p.History.Passes(p.cursor.Pos) {
		lines.Line(p.line).Paint(unfocused)
	} else {
		lines.Line(p.line).Paint(selected)
	}
	lines.OnClick(func(_, y int) {
		p.inDetail = false
		if y < len(p.shown) {
			p.jump(p.shown[y])
		}
	})
}

// fieldCells returns the chosen fields of a line of the list, or for -1 their headings.
func (p *packetsPane) fieldCells(line int) (cells []span) {
	for _, name := range p.columns {
		if line < 0 {
			cells = append(cells, span{name.title(), faint})
			continue
		}
		row, _ := p.rowToShow(p.shown[line])
		cells = append(cells, span{cellOf(name.in(&row)), accent})
	}
	return cells
}

// fileStem names a file as briefly as tells it from the others.
func (s *scene) fileStem(name string) string {
	short := s.sourceName(name)
	stem, _, _ := strings.Cut(short, ".pcap")
	if slices.ContainsFunc(s.sourceNames(), func(other string) bool { return other != name && strings.HasPrefix(s.sourceName(other), stem+".pcap") }) {
		return short
	}
	return stem
}

func (p *packetsPane) cells(r *history.Row, withPorts bool) []span {
	name, frame := p.inFile(p.History.Sources[r.Source].Name, r.Frame)
	at, source := placeOf(r, name), ""
	if p.hasSeveralFiles() {
		source = p.fileStem(name)
	}
	var protocol, summary span
	if r.IsMessage() {
		protocol, summary = span{at.Flow.Protocol, p.protocolStyle(at.Flow.Protocol)}, span{r.Message.Summary(), plain}
	} else {
		protocol, summary = summariseHeaders(&r.Packet)
		if len(r.Alerts) > 0 {
			summary = span{r.Alerts[0].Text, plain}
		}
	}
	return []span{
		p.markOf(r), {source, faint}, {strconv.Itoa(frame), faint}, {p.clock(r.Time), faint},
		{p.peer(at.Src(), at.Dst(), withPorts), plain}, {"→", faint}, {p.peer(at.Dst(), at.Src(), withPorts), plain}, protocol, summary,
	}
}

func summariseHeaders(p *capture.Packet) (protocol, summary span) {
	o := capture.Headers(p)
	if len(o.Headers) == 0 {
		return span{"?", faint}, span{dissect.Counted(p.Length, "byte"), faint}
	}
	last := o.Headers[len(o.Headers)-1]
	return span{last.Name, faint}, span{last.Summary, faint}
}

// markOf returns the symbol of the gravest thing that is known about a row.
func (s *scene) markOf(r *history.Row) span {
	gravest := history.Gravity(-1)
	for i := range r.Alerts {
		if !s.givesWay(&r.Alerts[i]) {
			gravest = max(gravest, history.GravityOf(&r.Alerts[i]))
		}
	}
	if s.provedBy(r) != nil {
		gravest = history.Desync
	}
	if gravest < 0 {
		return span{}
	}
	return span{marks[gravest].symbol, marks[gravest].style}
}
