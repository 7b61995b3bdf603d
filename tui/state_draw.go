package tui

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// statePlot is one field at the ticks around one.
type statePlot struct {
	of        plotKey
	rows      []desync.Moment
	isLoading bool
}

type plotKey struct {
	state   *desync.GameState
	path    string
	tick    int64
	columns int
}

func (p *statePane) draw(a screen.Area) {
	p.takeResult()
	if len(p.states) == 0 {
		if p.Result == nil && p.config.OpenDiff {
			explain(a, "Comparing…", "")
		} else {
			explain(a, "No state", "Give `tickshark diff --format tui` a log or a state dump from each peer.")
		}
		return
	}
	p.goToWantedTick()
	m := p.states[p.chosen]
	style := map[desync.Verdict]screen.Style{desync.Desync: bad, desync.Agree: good, desync.Inconclusive: warning}[m.Verdict]
	_, a = a.SplitTop(a.Inset(1).Paragraph(0, style, p.brief(m.Summary)))
	a = rule(a, p.title())
	const plotHeight, leastTree = 6, 10
	if a.H >= plotHeight+leastTree && !p.state().NoTicks && len(p.lines) > 0 {
		var below screen.Area
		a, below = a.SplitTop(a.H - plotHeight)
		defer p.drawPlot(below)
	}
	p.drawTree(a.Inset(1))
}

func (p *statePane) title() string {
	title := "state"
	if !p.state().NoTicks {
		title = "tick " + strconv.FormatInt(p.tick, 10)
	}
	if len(p.states) > 1 {
		title += fmt.Sprintf(" · match %d of %d", p.chosen+1, len(p.states))
	}
	if p.isLoading {
		title += " · reading…"
	}
	return title
}

// shownPeers returns as many peers as fit, first those that differ at the selected line.
func (p *statePane) shownPeers(width int) (peers []int) {
	const narrowest = 14
	var cells []desync.PeerCell
	if p.selected < len(p.lines) {
		cells = p.lines[p.selected].Cells
	}
	var rest []int
	for peer := range p.state().Peers {
		if cells != nil && cells[peer].Value != "" && !slices.ContainsFunc(peers, func(other int) bool { return cells[other].Value == cells[peer].Value }) {
			peers = append(peers, peer)
		} else {
			rest = append(rest, peer)
		}
	}
	peers = append(peers, rest...)
	peers = peers[:min(len(peers), max(2, width/narrowest))]
	slices.Sort(peers)
	return peers
}

func (p *statePane) drawTree(a screen.Area) {
	head, body := a.SplitTop(1)
	from, to := p.window(len(p.lines), body.H)
	nameWidth := 16
	for _, l := range p.lines[from:to] {
		nameWidth = max(nameWidth, 2*l.depth+screen.Width(l.Path[len(l.Path)-1])+6)
	}
	nameWidth = min(nameWidth, 2*a.W/5)
	peers := p.shownPeers(a.W - nameWidth)
	width := (a.W - nameWidth) / len(peers)
	for i, peer := range peers {
		head.Text(nameWidth+i*width, 0, peerStyle(peer), shorten(p.sourceName(p.state().Peers[peer]), width-2))
	}
	if more := len(p.state().Peers) - len(peers); more > 0 {
		head.Text(0, 0, faint, dissect.Counted(more, "more peer"))
	}
	for y, l := range p.lines[from:to] {
		name, style, showsCells := p.describe(l)
		body.Text(0, y, style, screen.Cut(name, nameWidth-1))
		for i := 0; showsCells && i < len(peers); i++ {
			cell, own := l.Cells[peers[i]], style
			if l.Differs && !cell.Odd && slices.ContainsFunc(l.Cells, func(c desync.PeerCell) bool { return c.Odd }) {
				own = plain
			}
			body.Text(nameWidth+i*width, y, own, screen.Cut(cell.Value, width-2))
		}
	}
	p.highlight(body, selected)
	p.onClick(body, p.keep)
}

func peerStyle(peer int) screen.Style {
	return screen.Style{Fg: palette[peer%len(palette)], Attributes: screen.Bold}
}

func (p *statePane) describe(l stateLine) (name string, style screen.Style, showsCells bool) {
	indent, name := strings.Repeat("  ", l.depth), l.Path[len(l.Path)-1]
	branch := "  "
	if l.Children != nil {
		branch = "► "
	}
	switch {
	case l.folded > 0:
		return "  " + indent + "► " + count(l.folded) + " equal", faint, false
	case p.opens(l.stateNode):
		return "  " + indent + "▼ " + name, plain, false
	case l.Differs:
		return "≠ " + indent + branch + name, bad, true
	case l.IsSetAside:
		return "~ " + indent + branch + name, faint, true
	}
	return "  " + indent + branch + name, plain, true
}

// drawPlot draws the selected field over time: its numbers if it has any, and below them where it differs.
func (p *statePane) drawPlot(a screen.Area) {
	const gutter = 12
	line := p.lines[clamp(p.selected, 0, len(p.lines)-1)]
	a = rule(a, strings.ReplaceAll(strings.Join(line.Path, "."), ".[", "[")+" over time").Inset(1)
	labels, chart := a.SplitLeft(gutter)
	key := plotKey{p.state(), pathKey(line.Path), p.tick, chart.W}
	p.loadPlot(key, line.Path)
	rows := p.plot.rows
	if p.plot.of.path != key.path || len(rows) == 0 {
		return
	}
	chart, axis := chart.SplitTop(chart.H - 2)
	if low, high := boundsOf(rows); low <= high {
		labels.Sub(0, 0, gutter-1, chart.H).Right(0, faint, strconv.FormatFloat(high, 'g', 5, 64))
		labels.Sub(0, 0, gutter-1, chart.H).Right(chart.H-1, faint, strconv.FormatFloat(low, 'g', 5, 64))
		drawNumbers(chart, rows, low, high)
	}
	labels.Sub(0, chart.H, gutter-1, 1).Right(0, faint, "differs")
	for x, row := range rows {
		if row.Differs {
			axis.Put(x, 0, bad, "≠")
		} else {
			axis.Put(x, 0, faint, "·")
		}
	}
	first, last := strconv.FormatInt(rows[0].Tick, 10), strconv.FormatInt(rows[len(rows)-1].Tick, 10)
	axis.Text(0, 1, faint, first)
	axis.Text(max(len(rows)-len(last), len(first)+1), 1, faint, last)
	if x := slices.IndexFunc(rows, func(row desync.Moment) bool { return row.Tick == p.tick }); x >= 0 {
		axis.Text(x, 1, strong, "▲")
	}
}

// loadPlot reads one plot at a time, so that quick keys leave no queue behind.
func (p *statePane) loadPlot(key plotKey, path []string) {
	if p.plot.of == key || p.plot.isLoading {
		return
	}
	p.plot.isLoading = true
	p.later(func() func() {
		rows := key.state.Trees.History(path, key.tick, key.columns)
		return func() { p.plot = statePlot{of: key, rows: rows} }
	})
}

func numberIn(cell desync.PeerCell) (float64, bool) {
	f, err := strconv.ParseFloat(cell.Value, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// boundsOf returns a low above its high unless most values are numbers.
func boundsOf(rows []desync.Moment) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	lead := 0
	for _, row := range rows {
		for _, cell := range row.Cells {
			if f, ok := numberIn(cell); ok {
				low, high, lead = min(low, f), max(high, f), lead+1
			} else if cell.Value != "" {
				lead--
			}
		}
	}
	if lead <= 0 {
		return 1, 0
	}
	return low, high
}

// drawNumbers draws a line for each peer, with three heights to a cell. Where
// they agree it has no colour.
func drawNumbers(chart screen.Area, rows []desync.Moment, low, high float64) {
	heights := [...]string{"_", "─", "‾"}
	steps := len(heights)*chart.H - 1
	for x, row := range rows {
		for peer, cell := range slices.Backward(row.Cells) {
			f, ok := numberIn(cell)
			if !ok {
				continue
			}
			level, style := steps/2, plain
			if high > low {
				level = clamp(int((f/2-low/2)/(high/2-low/2)*float64(steps)+0.5), 0, steps)
			}
			if row.Differs {
				style = peerStyle(peer)
			}
			chart.Put(x, chart.H-1-level/len(heights), style, heights[level%len(heights)])
		}
	}
}
