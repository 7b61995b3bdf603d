package tui

import (
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const leastGutter = 17

func (p *timelinePane) laneLabel(l peerLane) string {
	name := p.History.NameOf(l.Address)
	if name == "" {
		return l.Address.String()
	}
	return name
}

func (p *timelinePane) gutterWidth(width int) int {
	const mostLookedAt = 64
	widest := leastGutter
	for _, l := range p.lanes[:min(len(p.lanes), mostLookedAt)] {
		widest = max(widest, screen.Width(p.laneLabel(l))+len(l.Protocol)+3)
	}
	return min(widest, max(width/3, leastGutter), width/2)
}

func (p *timelinePane) drawLanes(a screen.Area, gutter int, hasTickRows bool) {
	from, to := p.window(len(p.lanes), a.H)
	frames := map[*history.Source][]int{}
	for _, source := range p.History.Sources {
		frames[source] = p.axis.frames(source)
	}
	y := 0
	for i := from; i < to; i++ {
		l := p.lanes[i]
		label, chart := a.Line(y).SplitLeft(gutter)
		label = label.Sub(0, 0, label.W-1, 1)
		room := label.W - 1
		if room > len(l.Protocol)+6 {
			room = label.Right(0, p.protocolStyle(l.Protocol), l.Protocol) - 2
		}
		label.Text(1, 0, plain, shorten(p.laneLabel(l), room))
		label.OnClick(func(int, int) { p.choose(i) })
		if i == p.selected {
			label.Paint(selected)
		}
		if i == from && from > 0 {
			label.Text(0, 0, heading, "↑")
		} else if i == to-1 && to < len(p.lanes) {
			label.Text(0, 0, heading, "↓")
		}
		sent := l.Sent.Histogram(frames[l.Source])
		p.drawTraffic(chart, l.Lane, frames[l.Source], sent)
		for gravity := range history.Gravity(len(marks)) { // the gravest on top
			for _, version := range l.versions {
				p.drawAlerts(chart, &version.Alerts, frames[version.Source], gravity)
			}
		}
		p.drawDifferences(chart, &l)
		y++
		if hasTickRows && l.HasTicks {
			p.drawTicks(a.Line(y), gutter, l.Lane, frames[l.Source], sent)
			y++
		}
	}
}

func (p *timelinePane) drawTraffic(chart screen.Area, l *history.Lane, frames, sent []int) {
	stalled := l.Stalled.Histogram(frames)
	most, style := max(slices.Max(sent), 2), p.protocolStyle(l.Protocol)
	for x, n := range sent {
		if stalled[x]*2 > n {
			chart.Put(x, 0, warning, "░")
		} else if n > 0 {
			chart.Put(x, 0, style, eighths[(6*n+most-1)/most]) // short of the lane above
		}
	}
}

// drawAlerts marks the columns whose gravest alert is at least this grave.
func (p *timelinePane) drawAlerts(chart screen.Area, alerts *history.Series, frames []int, least history.Gravity) {
	for x := 0; x < len(frames)-1 && len(alerts.Frames) > 0; x++ {
		if gravity, ok := alerts.Max(frames[x], frames[x+1]); ok && history.Gravity(gravity) >= least {
			chart.Text(x, 0, marks[int(gravity)].style, marks[int(gravity)].symbol)
		}
	}
}

// drawDifferences marks the packets of a lane that prove a desync, or with no
// lane all of them.
func (p *timelinePane) drawDifferences(chart screen.Area, l *peerLane) {
	for _, f := range p.desyncs() {
		row, ok := p.place(f)
		if ok && (l == nil || row.IsMessage() && l.has(laneName{row.Message.Src(), row.Message.Flow.Protocol})) {
			chart.Text(p.axis.column(row.Time), 0, alarm, marks[history.Desync].symbol)
		}
	}
}

// tickBefore returns the tick of one of a lane's last messages before a frame.
func tickBefore(l *history.Lane, frame int) (int64, bool) {
	const mostLookedAt = 8
	n := l.Sent.Before(frame)
	for _, frame := range slices.Backward(l.Sent[max(n-mostLookedAt, 0):n]) {
		for _, row := range slices.Backward(l.Source.RowsOf(int(frame))) {
			if row.Message.HasTick {
				return row.Message.Tick, true
			}
		}
	}
	return 0, false
}

// drawTicks writes the lane's tick at the cursor, and its ticks along the axis.
func (p *timelinePane) drawTicks(line screen.Area, gutter int, l *history.Lane, frames, sent []int) {
	label, chart := line.SplitLeft(gutter)
	if tick, ok := tickBefore(l, p.frameAfterCursor(l.Source)); ok {
		drawSpans(label, 2, 0, span{"tick ", faint}, span{strconv.FormatInt(tick, 10), plain})
	}
	previous := ""
	for x := 0; x < len(sent); x++ {
		if sent[x] == 0 {
			continue
		}
		tick, ok := tickBefore(l, frames[x+1])
		if text := "└" + strconv.FormatInt(tick, 10); ok && text != previous && x+screen.Width(text) < chart.W {
			x, previous = chart.Text(x, 0, faint, text)+2, text
		}
	}
}
