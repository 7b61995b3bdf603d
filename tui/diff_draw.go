package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

var verdictLooks = map[desync.Verdict]span{
	desync.Agree:        {"= AGREE", good},
	desync.Desync:       {"≠ DESYNC", bad},
	desync.Inconclusive: {"? INCONCLUSIVE", warning},
}

func (p *diffPane) draw(a screen.Area) {
	if p.Result == nil {
		if !p.explainNoPackets(a) {
			explain(a, "Reading…", "The peers are compared once the captures have been read.")
		}
		return
	}
	p.takeResult()
	if len(p.lanes) == 0 && hasUnknown(p.Result) {
		p.notesPage.draw(a.Inset(1), p.unknownNotes())
		return
	}
	if len(p.lanes) == 0 {
		explain(a, verdictLooks[p.Result.Verdict].text, p.brief(strings.Join(slices.Concat([]string{p.Result.Summary}, doubtSentences(p.Result.Doubts)), " "))+
			" A verdict needs a match in a protocol with inputs or checksums, best captured at each peer.")
		return
	}
	if p.cursor.jumps != p.synced.jumps && p.synced != (cursor{}) {
		if row, ok := p.History.Row(p.cursor.Pos); ok && p.provedBy(&row) != nil {
			p.chooseLaneAtCursor()
		}
	}
	l := p.lanes[p.chosen]
	a = p.drawVerdict(a, l.match)
	if l.lane == nil {
		p.lines, p.linesOf, p.pending, p.wantedTick = nil, nil, nil, nil
	}
	switch l.index {
	case notesIndex:
		p.notesPage.draw(rule(a, p.laneTitle(l.title())).Inset(1), slices.Concat([]span{p.advice(l.match)}, p.notes(l.match)))
	case peersIndex:
		first := &l.match.Differences[0]
		title, a := a.SplitTop(1)
		table, rest := a.SplitTop(p.roomForTable(a, l.match, p.peersPage.height(first)))
		rule(title, p.laneTitle(l.title()+p.peersPage.draw(table, first, p.brief)))
		p.drawFooter(rest, l.match, nil)
	default:
		p.keepLoaded(l.lane)
		p.drawLane(rule(a, p.laneTitle(p.brief(l.lane.Title))), l)
	}
}

func doubtSentences(phrases []string) (sentences []string) {
	for _, phrase := range phrases {
		sentences = append(sentences, "Doubt: "+strings.TrimSuffix(phrase, ".")+".")
	}
	return sentences
}

func (p *diffPane) drawLane(a screen.Area, l matchLane) {
	if p.linesOf == nil || p.linesOf.Title != l.lane.Title {
		p.lines = nil
		explain(a, "Aligning…", "")
		return
	}
	if p.cursor != p.synced && len(p.lines) > 0 && !p.isLoading {
		p.followCursor()
	}
	ticks, rest := a.SplitTop(p.roomForTable(a, l.match, len(p.lines)+headingRows))
	var inFull []span
	if isCut := p.drawLines(ticks, l.lane); isCut && p.lines[p.selected].Count == 1 {
		row := p.lines[p.selected].First
		inFull = []span{
			{string(row.Left().Role) + ": " + screen.Cut(row.Left().Value, 2*a.W-20), strong},
			{string(row.Right().Role) + ": " + screen.Cut(row.Right().Value, 2*a.W-20), strong},
			{describeChanges(row.Changes()), rowLooks[row.Status].style},
		}
	}
	p.drawFooter(rest, l.match, inFull)
}

// roomForTable leaves the advice all the lines that it needs, and the notes some.
func (p *diffPane) roomForTable(a screen.Area, m *desync.Match, wanted int) int {
	const leastTable, linesOfNotes = headingRows + 1, 3
	advice, notes := len(wrap([]span{p.advice(m)}, a.W-2)), len(wrap(p.notes(m), a.W-2))
	footer := 1 + max(advice, min(advice+notes, advice+linesOfNotes, a.H/2), min(advice+notes, a.H/3))
	return min(wanted, max(a.H-footer, leastTable))
}

// drawFooter draws the advice, and then as many whole paragraphs as fit.
func (p *diffPane) drawFooter(a screen.Area, m *desync.Match, inFull []span) {
	title, paragraphs := "", slices.Concat([]span{p.advice(m)}, inFull, p.notes(m))
	lines := wrap(paragraphs[:1], a.W-2)
	for _, paragraph := range paragraphs[1:] {
		more := wrap([]span{paragraph}, a.W-2)
		if len(lines)+len(more) >= a.H {
			title = "more on the match's last page"
			break
		}
		lines = append(lines, more...)
	}
	drawNotes(rule(a, title).Inset(1), lines)
}

func (p *diffPane) laneTitle(title string) string {
	if len(p.lanes) == 1 {
		return title
	}
	return fmt.Sprintf("◄ %d of %d ► %s", p.chosen+1, len(p.lanes), title)
}

func (p *diffPane) drawVerdict(a screen.Area, m *desync.Match) (rest screen.Area) {
	top, look := a.Sub(1, 0, a.W-2, a.H/2), verdictLooks[m.Verdict]
	compared := dissect.Counted(m.Inputs, "input") + " and " + dissect.Counted(m.States, "checksum")
	if m.Inputs+m.States == 0 && m.State != nil {
		compared = dissect.Counted(m.ComparedTicks, "tick")
	}
	x := drawSpans(top, 0, 0, look, span{"  " + m.Protocol, strong}, span{": " + compared + " compared", faint})
	if p.config.IsStream && !p.IsDone {
		x = top.Text(x, 0, faint, " so far")
	}
	if m.Verdict != p.Result.Verdict {
		drawSpans(top, x, 0, span{"; all matches: ", faint}, verdictLooks[p.Result.Verdict])
	}
	y := top.Paragraph(1, plain, p.brief(m.Summary))
	var facts []string
	for _, fact := range m.Standing() {
		facts = append(facts, fact.Label+": "+p.brief(fact.Text)+".")
	}
	if len(facts) > 0 {
		y = top.Paragraph(y, strong, strings.Join(facts, " "))
	}
	_, rest = a.SplitTop(min(y, top.H))
	return rest
}

func (p *diffPane) advice(m *desync.Match) span { return span{p.brief(m.Advice), plain} }

// notes are the rest of what the comparison says about a match.
func (p *diffPane) notes(m *desync.Match) []span {
	var notes []span
	for _, text := range doubtSentences(slices.Concat(p.Result.Doubts, m.Doubts)) {
		notes = append(notes, span{text, warning})
	}
	for _, text := range m.Warnings {
		notes = append(notes, span{"! " + text, warning})
	}
	for _, d := range m.Directions {
		notes = append(notes, span{directionText(d), faint})
	}
	for _, text := range m.Unchecked {
		notes = append(notes, span{"Unchecked: " + text, faint})
	}
	for i := range notes {
		notes[i].text = p.brief(notes[i].text)
	}
	return notes
}

var rowLooks = [...]mark{
	desync.Equal:     {"=", "equal", faint},
	desync.Differs:   {"≠", "different", bad},
	desync.Harmless:  {"~", "harmlessly different", warning},
	desync.Unchecked: {"?", "unchecked", faint},
}

const headingRows = 2

// headings gives a side's title two rows, as in "sent" over "a.pcap", so that
// short values leave room for what differs.
func (p *diffPane) headings(c desync.Column, width int) (upper, lower []span) {
	where := "Frame"
	if c.Source != "" && p.isLog(c.Source) {
		where = "Row" // of a log
	}
	return []span{{shorten(p.brief(c.Title), width), strong}, {}}, []span{{shorten(p.brief(c.Aside()), width), faint}, {where, faint}}
}

// drawLines reports whether any value or change was too wide for its column.
func (p *diffPane) drawLines(a screen.Area, lane *desync.Lane) (isCut bool) {
	from, to := p.window(len(p.lines), a.H-headingRows)
	if from == to {
		return false
	}
	valueWidth := max(min((a.W-36)/2-a.W/20, (a.W-2)/3), 8)
	var rows []desync.Row
	for _, line := range p.lines[from:to] {
		rows = append(rows, line.First)
	}
	left, right := lane.Columns(desync.NewRotations(p.config.Analysis.Pieces).Rows(rows))
	leftUpper, leftLower := p.headings(left, valueWidth)
	rightUpper, rightLower := p.headings(right, valueWidth)
	blank := []span{{}}
	table := [][]span{
		slices.Concat(blank, leftUpper, blank, rightUpper, blank),
		slices.Concat([]span{{"Tick", faint}}, leftLower, blank, rightLower, blank),
	}
	for _, line := range p.lines[from:to] {
		if line.Count > 1 {
			table = append(table, nil)
			continue
		}
		look, style := rowLooks[line.First.Status], plain
		if line.First.Status == desync.Differs || line.First.Status == desync.Harmless {
			style = look.style
		}
		side := func(v desync.View, column desync.Column) []span {
			if v.Frame == 0 {
				return []span{{cmp.Or(v.Value, "-"), style}, {}}
			}
			isCut = isCut || screen.Width(v.Value) > valueWidth
			file, number := p.inFile(v.Source, v.Frame)
			frame := strconv.Itoa(number)
			if file != column.Source {
				frame += " in " + p.sourceName(file)
			}
			return []span{{screen.Cut(v.Value, valueWidth), style}, {frame, faint}}
		}
		table = append(table, slices.Concat([]span{{strconv.FormatInt(line.First.Tick, 10), style}}, side(line.First.Left(), left),
			[]span{{look.symbol, look.style}}, side(line.First.Right(), right), []span{{describeChanges(line.First.Changes()), style}}))
	}
	isCut = drawTable(a.Inset(1), table, 1+a.W/120, 0, 2, 5) || isCut
	_, a = a.SplitTop(headingRows)
	for y, line := range p.lines[from:to] {
		if look := rowLooks[line.First.Status]; line.Count > 1 {
			if line.IsMixed {
				look = mark{"", "further", faint}
			}
			a.Text(3, y, look.style, fmt.Sprintf("··· %s %s ticks, %d to %d ···", count(line.Count), look.word, line.First.Tick, line.Last.Tick))
		}
	}
	p.highlight(a, selected)
	p.onClick(a, p.leadCursor)
	return isCut
}
