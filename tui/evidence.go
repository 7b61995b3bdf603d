package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const (
	longestChange       = 60 // of either of its values
	leastEvidenceWidth  = 39
	leastEvidenceHeight = 11 // of the packets, beside the advice
)

// evidencePane puts the packets of a finding side by side.
type evidencePane struct {
	*scene
	shown   *finding
	details []detail // by view
	chosen  int
	first   int // the leftmost view on the screen
}

func (p *evidencePane) act(a action) bool {
	views := p.evidence.views
	if len(views) == 0 {
		return false
	}
	switch a {
	case left:
		p.choose(p.chosen - 1)
	case right:
		p.choose(p.chosen + 1)
	case open:
		if p.jumpToFrame(views[p.chosen].Source, views[p.chosen].Frame) {
			p.show(packetsView)
		}
	default:
		return p.details[p.chosen].move(a)
	}
	return true
}

func (p *evidencePane) choose(i int) {
	p.chosen = clamp(i, 0, len(p.evidence.views)-1)
	if row, ok := p.rowOf(p.evidence.views[p.chosen]); ok {
		p.jump(row.Pos)
	}
}

func (p *evidencePane) hints() []hint {
	return []hint{hintFor("back", back), hintFor("packet", left, right), hintFor("field", up, down), hintFor("in the list", open), hintFor("ticks", showDiff)}
}

// rowOf prefers, among a packet's messages, the one of the finding's tick.
func (p *evidencePane) rowOf(v desync.View) (history.Row, bool) {
	source := p.History.Source(v.Source)
	if source == nil {
		return history.Row{}, false
	}
	rows := source.RowsOf(v.Frame)
	if len(rows) == 0 {
		return history.Row{}, false
	}
	at := slices.IndexFunc(rows, func(r history.Row) bool {
		return r.Message.HasTick && (p.evidence.tick == nil || r.Message.Tick >= *p.evidence.tick)
	})
	return rows[max(at, 0)], true
}

func (p *evidencePane) draw(a screen.Area) {
	f := p.evidence
	if p.shown != f {
		p.shown, p.details = f, make([]detail, len(f.views))
		// Start at the hop on which the value changed.
		p.chosen = max(slices.IndexFunc(f.views, func(v desync.View) bool { return v.Value != f.views[0].Value }), min(1, len(f.views)-1), 0)
		p.first = max(p.chosen-1, 0)
	}
	top := a.Sub(1, 0, a.W-2, a.H/3)
	style := strong
	if f.gravity == history.Desync {
		style = bad
	}
	y := top.Paragraph(0, style, f.text)
	if len(f.changes) > 0 {
		y = top.Paragraph(y, plain, "Differs: "+describeChanges(f.changes))
	}
	_, a = a.SplitTop(min(y, top.H))
	if lines := len(screen.Wrap(f.advice, a.W-2)); lines > 0 && a.H-lines > leastEvidenceHeight {
		var advice screen.Area
		a, advice = a.SplitTop(a.H - lines - 1)
		rule(advice, "what to do next").Inset(1).Paragraph(0, plain, f.advice)
	}

	columns := clamp(a.W/leastEvidenceWidth, 1, len(f.views))
	p.first = clamp(clamp(p.first, p.chosen-columns+1, p.chosen), 0, len(f.views)-columns)
	for i := p.first; i < min(p.first+columns, len(f.views)); i++ {
		column := a
		if left := p.first + columns - i; left > 1 {
			column, a = divide(a, a.W/left)
		}
		column.OnClick(func(int, int) { p.choose(i) })
		p.drawView(column, i, columns < len(f.views))
	}
}

func (p *evidencePane) drawView(a screen.Area, i int, isNumbered bool) {
	v, d := p.evidence.views[i], &p.details[i]
	title, a := a.SplitTop(1)
	title.Paint(unfocused)
	text := cmp.Or(strings.TrimSpace(string(v.Role)+" "+v.Value), p.cite(v.Source, v.Frame))
	if isNumbered {
		text = fmt.Sprintf("%d/%d %s", i+1, len(p.details), text)
	}
	title.Text(1, 0, unfocused, text)
	if i == p.chosen {
		title.Paint(selected.With(screen.Bold))
	}
	row, ok := p.rowOf(v)
	if !ok {
		a.Inset(1).Paragraph(1, plain, p.whyNoPacket(v))
		return
	}
	head, at := a.Inset(1), placeOf(&row, v.Source)
	file, frame := p.inFile(v.Source, v.Frame)
	drawSpans(head, 0, 0, span{fmt.Sprintf("%s frame %d", p.sourceName(file), frame), strong}, span{" at " + p.clock(row.Time) + " s", faint})
	head.Text(0, 1, plain, p.peer(at.Src(), at.Dst(), false)+" → "+p.peer(at.Dst(), at.Src(), false))
	y := 2
	if row.IsMessage() {
		head.Sub(0, y, head.W, 2).Paragraph(0, faint, row.Message.Summary())
		y += 2
	}
	_, a = a.SplitTop(y)

	if d.loaded.Pos != row.Pos || d.loaded.history != p.History {
		d.load(p.scene, &row, p.marker(i, &row))
		d.selected = max(slices.IndexFunc(d.lines, func(l treeLine) bool { return d.isMarked(&l) }), 0)
	}
	perLine := bytesPerLine(head.W)
	tree, bytes := a.SplitTop(min(len(d.lines), a.H-1-clamp((len(d.roots[0].data)+perLine-1)/perLine, 1, a.H/4)))
	d.drawTree(tree, false)
	if d.selected >= d.top {
		tree.Line(d.selected - d.top).Restyle(func(s screen.Style) screen.Style { return s.With(screen.Bold) })
		tree.Text(0, d.selected-d.top, heading, "▌")
	}
	d.onClick(tree, func() { p.choose(i) })
	d.drawBytes(rule(bytes, "").Inset(1), func() { p.choose(i) })
}

func (p *evidencePane) whyNoPacket(v desync.View) string {
	switch {
	case v.Frame == 0:
		return p.sourceName(v.Source) + " does not hold this value."
	case p.isLog(v.Source):
		return fmt.Sprintf("Row %d of the log %s.", v.Frame, p.sourceName(v.Source))
	}
	file, frame := p.inFile(v.Source, v.Frame)
	return fmt.Sprintf("Frame %d of %s has been let go to stay within memory.", frame, p.sourceName(file))
}

func describeChanges(changes []desync.Change) string {
	parts := make([]string, len(changes))
	for i, c := range changes {
		parts[i] = fmt.Sprintf("%s %s→%s", c.Name, screen.Cut(c.From, longestChange), screen.Cut(c.To, longestChange))
		if c.Cosmetic {
			parts[i] += " (cosmetic)"
		}
	}
	return strings.Join(parts, ", ")
}
