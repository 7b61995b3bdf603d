package tui

import (
	"fmt"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// A group starts open if it has no more than this many alerts, or is a desync.
const smallGroup = 3

// alertsPane lists the alerts by code, the gravest first.
type alertsPane struct {
	*scene
	list
	isOpen map[string]bool // by code, where the user has chosen
	groups []findingGroup
	// chosen keeps the selection on its alert while groups grow above it.
	chosen struct {
		code  string
		index int
	}
}

// alertLine is an alert, or its group's heading if index is -1.
type alertLine struct {
	group *findingGroup
	index int
}

func (p *alertsPane) shown(g *findingGroup) int {
	isOpen, ok := p.isOpen[g.code]
	if isOpen || !ok && (g.count() <= smallGroup || g.gravity == history.Desync && g.count() <= 3*smallGroup) {
		return g.listed()
	}
	return 0
}

func (p *alertsPane) line(n int) alertLine {
	for i := range p.groups {
		g := &p.groups[i]
		if n <= p.shown(g) {
			return alertLine{g, n - 1}
		}
		n -= 1 + p.shown(g)
	}
	return alertLine{}
}

// finding returns the line's alert, or the first of its group.
func (l alertLine) finding() *finding { return l.group.at(max(l.index, 0)) }

func (p *alertsPane) act(a action) bool {
	if len(p.groups) == 0 {
		return false
	}
	line := p.line(p.selected)
	switch {
	case p.move(a):
		p.choose()
	case a == open:
		p.reveal(line.finding())
	case a == left || a == right:
		if p.isOpen == nil {
			p.isOpen = map[string]bool{}
		}
		p.isOpen[line.group.code] = a == right
		p.chosen.code, p.chosen.index = line.group.code, -1
	default:
		return false
	}
	return true
}

// choose moves the shared cursor to the selected alert.
func (p *alertsPane) choose() {
	line := p.line(p.selected)
	p.chosen.code, p.chosen.index = line.group.code, line.index
	if row, ok := p.place(line.finding()); ok {
		p.jump(row.Pos)
	}
}

func (p *alertsPane) hints() []hint {
	return []hint{hintFor("show the packets", open), hintFor("select", up, down), hintFor("close, open a group", left, right)}
}

func (p *alertsPane) draw(a screen.Area) {
	p.groups = p.alertGroups()
	if len(p.groups) == 0 {
		explain(a, "No alerts", "No packet has broken a rule of its protocol. Press "+keyFor(showDiff)+
			" to see what could be compared. `tickshark protocols` lists every alert.")
		return
	}
	length := 0
	for i := range p.groups {
		if g := &p.groups[i]; g.code == p.chosen.code {
			p.selected = length + min(p.chosen.index+1, p.shown(g))
		}
		length += 1 + p.shown(&p.groups[i])
	}
	lines, detail := a.SplitTop(min(max(a.H-7, a.H/2), length))
	from, to := p.window(length, lines.H)
	for n := from; n < to; n++ {
		p.drawLine(lines.Line(n-from), p.line(n))
	}
	p.highlight(lines, selected)
	p.onClick(lines, p.choose)

	line := p.line(p.selected)
	f := line.finding()
	detail = rule(detail, fmt.Sprintf("%s, %d of %s", line.group.code, max(line.index, 0)+1, count(line.group.count()))).Inset(1)
	y := detail.Paragraph(0, strong, f.text)
	y = detail.Paragraph(y, plain, f.advice)
	detail.Paragraph(y, faint, p.meaning(line.group.code, f))
}

func (p *alertsPane) drawLine(a screen.Area, line alertLine) {
	g, f := line.group, line.finding()
	if line.index >= 0 {
		where := ""
		if row, ok := p.place(f); ok {
			file, frame := p.inFile(p.History.Sources[row.Source].Name, row.Frame)
			where = fmt.Sprintf("%8s s  frame %-5d", p.clock(row.Time), frame)
			if p.hasSeveralFiles() {
				where += " " + p.sourceName(file)
			}
		}
		drawSpans(a, 3, 0, span{where + "  ", faint}, span{f.text, plain})
		return
	}
	branch, mark := "►", marks[g.gravity]
	if p.shown(g) > 0 {
		branch = "▼"
	}
	x := drawSpans(a, 1, 0, span{branch + " ", faint}, span{mark.symbol, mark.style}, span{" " + g.code, strong},
		span{"  " + dissect.Counted(g.count(), mark.word) + "  ", marks[min(g.gravity, history.Error)].style})
	if p.shown(g) == 0 {
		a.Text(x, 0, faint, f.text)
	} else if g.unlisted > 0 {
		a.Text(x, 0, faint, "the first "+count(g.listed())+" are listed")
	}
}

// meaning says when the protocol raises an alert.
func (p *alertsPane) meaning(code string, f *finding) string {
	for _, info := range p.Protocols {
		for _, kind := range info.Alerts {
			if kind.Code == code && f.gravity != history.Desync {
				return kind.Help
			}
		}
	}
	return ""
}
