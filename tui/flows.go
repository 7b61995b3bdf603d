package tui

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tickshark/tickshark/dissect/unknown"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const (
	// habitRows is how many payloads on each side of the cursor say what a byte does.
	habitRows = 128
	// mostSkipped bounds the payloads that are looked through for those that pass the filter.
	mostSkipped = 8192
	frameWidth  = 8
)

var habitMarks = [...]mark{
	unknown.Constant: {"==", "constant", faint},
	unknown.Counting: {"++", "counting", heading},
	unknown.Changing: {"~~", "changing", screen.Style{Fg: amber}},
}

// flowsPane lists the flows, over an unknown one's payloads as rows of hex.
type flowsPane struct {
	*scene
	list
	flows  []*history.Flow
	chosen *history.Flow // nil for the busiest

	rows      []history.Row // around the cursor
	at        int           // the cursor's, among them
	firstByte int
	pageRows  int
}

func (p *flowsPane) hints() []hint {
	return []hint{hintFor("flow", previousItem, nextItem), hintFor("packet", up, down), hintFor("bytes", left, right), hintFor("fields", open), hintFor("filter", askFilter)}
}

func (p *flowsPane) act(a action) bool {
	const sideways = 8
	if len(p.flows) == 0 {
		return false
	}
	flow := p.flows[p.selected]
	distance, isMove := map[action]int{up: -1, down: 1, pageUp: -p.pageRows, pageDown: p.pageRows}[a]
	switch {
	case a == nextItem || a == down && !flow.IsUnknown():
		p.choose(p.selected + 1)
	case a == previousItem || a == up && !flow.IsUnknown():
		p.choose(p.selected - 1)
	case isMove && len(p.rows) > 0:
		p.jump(p.rows[clamp(p.at+distance, 0, len(p.rows)-1)].Pos)
	case a == left || a == right:
		p.firstByte += map[action]int{left: -sideways, right: sideways}[a]
	case a == open && len(p.rows) > 0:
		p.jump(p.rows[p.at].Pos)
		p.show(packetsView)
	case a == open:
		if p.jumpToFrame(flow.Source.Name, flow.Frame) {
			p.show(packetsView)
		}
	default:
		return false
	}
	return true
}

func (p *flowsPane) choose(i int) {
	p.chosen, p.firstByte = p.flows[clamp(i, 0, len(p.flows)-1)], 0
}

// gather lists the flows, the unknown ones first, and those by how busy they are.
func (p *flowsPane) gather() {
	p.flows = p.flows[:0]
	for _, source := range p.History.Sources {
		p.flows = append(p.flows, source.Flows...)
	}
	weight := func(f *history.Flow) int { // coarse, so that a live list stands still
		if !f.IsUnknown() {
			return 0
		}
		return len(strconv.Itoa(f.Messages))
	}
	slices.SortStableFunc(p.flows, func(a, b *history.Flow) int { return weight(b) - weight(a) })
	p.selected = max(slices.Index(p.flows, p.chosen), 0)
}

func (p *flowsPane) draw(a screen.Area) {
	if p.explainNoPackets(a) {
		return
	}
	p.gather()
	if len(p.flows) == 0 {
		explain(a, "No flows", "No UDP or TCP data has been seen.")
		return
	}
	lines, rest := a.SplitTop(min(max(a.H/4, 3), len(p.flows)+1))
	p.drawList(lines)
	flow := p.flows[p.selected]
	p.findRows(flow)
	rest = rule(rest, fmt.Sprintf("flow %d of %s", p.selected+1, count(len(p.flows))))
	switch {
	case !flow.IsUnknown():
		explain(rest, "This flow is "+flow.Flow.Protocol, "Press "+keyFor(open)+" to see its messages.")
	case len(p.rows) == 0:
		explain(rest, "None of its packets near the cursor passes the filter", "Press "+keyFor(askFilter)+" to change it, or "+keyFor(back)+" to clear it.")
	case len(p.rows[p.at].Message.Data) == 0 && !flow.Flow.IsStream():
		explain(rest, "The bytes are hidden for the flow's first 30 s", "It may yet prove to be of a protocol with secrets. --show-secrets shows them at once.")
	case len(p.rows[p.at].Message.Data) == 0:
		explain(rest, "The bytes of a TCP stream are hidden", "Nothing can mask a secret in a stream that is not understood. --show-secrets shows them.")
	default:
		p.drawRows(rest)
	}
}

func (p *flowsPane) drawList(a screen.Area) {
	from, to := p.window(len(p.flows), a.H-1)
	file := ""
	if p.hasSeveralFiles() {
		file = "File"
	}
	table := [][]span{{{file, faint}, {"From", faint}, {"To", faint}, {"Messages", faint}, {"Size", faint}, {"Protocol", faint}}}
	for _, f := range p.flows[from:to] {
		protocol := span{f.Flow.Protocol, p.protocolStyle(f.Flow.Protocol)}
		if f.IsUnknown() {
			protocol = span{"unknown " + f.Flow.Transport.String(), plain}
		}
		if p.hasSeveralFiles() {
			file = p.fileStem(f.Source.Name)
		}
		table = append(table, []span{
			{file, faint}, {f.Src().String(), plain}, {f.Dst().String(), plain},
			{count(f.Messages), plain}, {humanize.Bytes(uint64(f.Bytes)), plain}, protocol,
		})
	}
	drawTable(a.Inset(1), table, 2, 3, 4)
	_, a = a.SplitTop(1)
	p.highlight(a, unfocused)
	p.onClick(a, func() { p.choose(p.selected) })
}

// findRows gathers the flow's payloads around the cursor that pass the filter.
func (p *flowsPane) findRows(f *history.Flow) {
	middle := f.Frames.Before(p.frameAfterCursor(f.Source))
	walk := func(from, step int) (rows []history.Row) {
		for i := from; i >= 0 && i < len(f.Frames) && len(rows) < habitRows && (i-from)*step < mostSkipped; i += step {
			if row, ok := p.rowToShow(f.Source.Pos(int(f.Frames[i]))); ok && row.IsMessage() && p.History.Passes(row.Pos) {
				rows = append(rows, row)
			}
		}
		return rows
	}
	before := walk(middle-1, -1)
	slices.Reverse(before)
	p.rows, p.at = slices.Concat(before, walk(middle, 1)), max(len(before)-1, 0)
}

func (p *flowsPane) drawRows(a screen.Area) {
	var payloads [][]byte
	longest := 0
	for i := range p.rows {
		payloads, longest = append(payloads, p.rows[i].Message.Data), max(longest, len(p.rows[i].Message.Data))
	}
	habits, isUsual := unknown.Habits(payloads)
	columns := max((a.W-frameWidth-1)/3, 1)
	p.firstByte = clamp(p.firstByte, 0, longest-columns)
	a, legend := a.SplitTop(a.H - 1)
	p.drawLegend(legend.Inset(1))
	top, a := a.SplitTop(2)
	top.Sub(0, 1, frameWidth-1, 1).Right(0, faint, "Frame")
	for offset := p.firstByte; offset < min(longest, p.firstByte+columns); offset++ {
		x := frameWidth + 3*(offset-p.firstByte)
		if offset < 100 || offset%2 == 0 {
			top.Text(x, 0, faint, strconv.Itoa(offset))
		}
		if offset < len(habits) {
			top.Text(x, 1, habitMarks[habits[offset]].style, habitMarks[habits[offset]].symbol)
		}
	}
	p.pageRows = max(a.H-1, 1)
	first := clamp(p.at-a.H/2, 0, len(p.rows)-a.H)
	for y := 0; y < a.H && first+y < len(p.rows); y++ {
		row := &p.rows[first+y]
		if isUsual(row.Message.Data) {
			p.drawRow(a.Line(y), row, habits, columns)
		} else {
			p.drawRow(a.Line(y), row, nil, columns)
		}
	}
	a.Line(p.at - first).Paint(selected)
	a.OnClick(func(_, y int) { p.jump(p.rows[min(first+y, len(p.rows)-1)].Pos) })
}

// drawRow takes no habits for a payload of a rare size.
func (p *flowsPane) drawRow(line screen.Area, row *history.Row, habits []unknown.Habit, columns int) {
	_, frame := p.inFile(p.History.Sources[row.Source].Name, row.Frame)
	line.Sub(0, 0, frameWidth-1, 1).Right(0, faint, strconv.Itoa(frame))
	if habits == nil {
		line.Text(0, 0, faint, "*")
	}
	data := row.Message.Data
	for offset := p.firstByte; offset < min(len(data), p.firstByte+columns); offset++ {
		style := plain
		if offset < len(habits) {
			style = habitMarks[habits[offset]].style
		}
		line.Text(frameWidth+3*(offset-p.firstByte), 0, style, fmt.Sprintf("%02x", data[offset]))
	}
	if len(data) > p.firstByte+columns {
		line.Right(0, faint, "→")
	}
}

func (p *flowsPane) drawLegend(line screen.Area) {
	var legend []span
	for _, m := range habitMarks {
		legend = append(legend, span{m.symbol, m.style}, span{" " + m.word + "  ", faint})
	}
	x := drawSpans(line, 0, 0, append(legend, span{"* rare size", faint})...)
	if next := "next: tickshark infer"; x+len(next)+2 <= line.W {
		line.Right(0, faint, next)
	}
}
