package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	if p.takeResult(); len(p.lanes) == 0 {
		explain(a, verdictLooks[p.Result.Verdict].text, p.brief(p.Result.Summary)+" A verdict needs a match in a protocol with inputs or checksums, best captured at each peer.")
		return
	}
	if p.cursor.jumps != p.synced.jumps && p.synced != (cursor{}) {
		if row, ok := p.History.Row(p.cursor.Pos); ok && p.provedBy(&row) != nil {
			p.chooseLaneAtCursor()
		}
	}
	l := p.lanes[p.chosen]
	a = p.drawVerdict(a, l.match)
	notes := p.notes(l.match)
	if l.lane == nil {
		p.lines, p.linesOf, p.pending, p.wantedTick = nil, nil, nil, nil
		p.notesPage.draw(rule(a, p.laneTitle(l.title())).Inset(1), notes)
		return
	}
	p.keepLoaded(l.lane)
	a = rule(a, p.laneTitle(p.brief(l.lane.Title)))
	if p.linesOf == nil || p.linesOf.Title != l.lane.Title {
		p.lines = nil
		explain(a, "Aligning…", "")
		return
	}
	if p.cursor != p.synced && len(p.lines) > 0 && !p.isLoading {
		p.followCursor()
	}
	ticks, rest := a.SplitTop(min(len(p.lines)+headingRows, a.H-min(len(wrap(notes, a.W-2))+1, a.H/3)))
	if isCut := p.drawLines(ticks, l.lane); isCut && p.lines[p.selected].Count == 1 {
		row := p.lines[p.selected].First
		notes = slices.Insert(notes, 0, span{string(row.Left().Role) + ": " + row.Left().Value, strong},
			span{string(row.Right().Role) + ": " + row.Right().Value, strong}, span{describeChanges(row.Changes()), rowLooks[row.Status].style})
	}
	title := ""
	if len(wrap(notes, a.W-2)) >= rest.H {
		title = "more on the match's last page"
	}
	drawNotes(rule(rest, title).Inset(1), notes)
}

func (p *diffPane) laneTitle(title string) string {
	if len(p.lanes) == 1 {
		return title
	}
	return fmt.Sprintf("◄ %d of %d ► %s", p.chosen+1, len(p.lanes), title)
}

func (p *diffPane) drawVerdict(a screen.Area, m *desync.Match) (rest screen.Area) {
	top, look := a.Sub(1, 0, a.W-2, a.H/3), verdictLooks[m.Verdict]
	x := drawSpans(top, 0, 0, look, span{"  " + m.Protocol, strong}, span{fmt.Sprintf(": %s and %s compared", counted(m.Inputs, "input"), counted(m.States, "checksum")), faint})
	if p.config.IsStream && !p.IsDone {
		x = top.Text(x, 0, faint, " so far")
	}
	if m.Verdict != p.Result.Verdict {
		drawSpans(top, x, 0, span{"; all matches: ", faint}, verdictLooks[p.Result.Verdict])
	}
	_, rest = a.SplitTop(min(top.Paragraph(1, plain, p.brief(m.Summary)), top.H))
	return rest
}

// notes are the rest of what the comparison says about a match.
func (p *diffPane) notes(m *desync.Match) []span {
	notes := []span{{m.Advice, plain}}
	for _, text := range m.Warnings {
		notes = append(notes, span{"! " + text, warning})
	}
	for _, d := range m.Directions {
		text := fmt.Sprintf("%s → %s: %s sent", d.From, d.To, count(d.Sent))
		if !d.Reliable {
			text += fmt.Sprintf(", %d lost, %d duplicated, %d reordered", d.Lost, d.Duplicated, d.Reordered)
		}
		notes = append(notes, span{text + ", delay " + milliseconds(d.Delay), faint})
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
func (p *diffPane) headings(title string, v desync.View, width int) (upper, lower []span) {
	role, source, _ := strings.Cut(strings.TrimSuffix(p.brief(title), ")"), " (")
	where := "Frame"
	if v.Source != "" && p.History.Source(v.Source) == nil {
		where = "Row" // of a log
	}
	return []span{{shorten(role, width), strong}, {}}, []span{{shorten(source, width), faint}, {where, faint}}
}

// drawLines reports whether any value or change was too wide for its column.
func (p *diffPane) drawLines(a screen.Area, lane *desync.Lane) (isCut bool) {
	from, to := p.window(len(p.lines), a.H-headingRows)
	if from == to {
		return false
	}
	valueWidth := max(min((a.W-36)/2-a.W/20, (a.W-2)/3), 8)
	leftUpper, leftLower := p.headings(lane.Left, p.lines[from].First.Left(), valueWidth)
	rightUpper, rightLower := p.headings(lane.Right, p.lines[from].First.Right(), valueWidth)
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
		side := func(v desync.View) []span {
			if v.Frame == 0 {
				return []span{{cmp.Or(v.Value, "-"), style}, {}}
			}
			isCut = isCut || screen.Width(v.Value) > valueWidth
			return []span{{screen.Cut(v.Value, valueWidth), style}, {strconv.Itoa(v.Frame), faint}}
		}
		table = append(table, slices.Concat([]span{{strconv.FormatInt(line.First.Tick, 10), style}}, side(line.First.Left()),
			[]span{{look.symbol, look.style}}, side(line.First.Right()), []span{{describeChanges(line.First.Changes()), style}}))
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
