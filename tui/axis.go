package tui

import (
	"math"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// axis maps the timeline's columns to the shared clock.
type axis struct {
	start   capture.Time
	step    time.Duration // of one column
	columns int
}

func (x axis) span() time.Duration          { return x.step * time.Duration(x.columns) }
func (x axis) time(column int) capture.Time { return x.start.Add(x.step * time.Duration(column)) }

// column returns -1 for a time outside the window.
func (x axis) column(t capture.Time) int {
	if t < x.start || t >= x.time(x.columns) {
		return -1
	}
	return int(t.Sub(x.start) / x.step)
}

// frame returns a capture's first frame from the start of a column on.
func (x axis) frame(s *history.Source, column int) int { return s.FrameFrom(x.time(column)) }

// frames returns the frames at which the columns start, and one more for the end.
func (x axis) frames(s *history.Source) []int {
	frames := make([]int, x.columns+1)
	for i := range frames {
		frames[i] = max(x.frame(s, i), frames[max(i-1, 0)]) // absurd times can wrap round
	}
	return frames
}

// placeAxis shows everything, or a window that holds the cursor.
func (p *timelinePane) placeAxis(columns int) {
	x := &p.axis
	x.columns = max(columns, 1)
	if p.zoom == 0 {
		whole := max(p.extent.Last.Sub(p.extent.First), 0)
		if p.config.IsStream && !p.IsDone { // growing by leaps keeps the picture still
			whole = time.Duration(float64(time.Second) * math.Pow(1.5, math.Ceil(math.Log(max(whole.Seconds(), 5))/math.Log(1.5))))
		}
		x.start, x.step = p.extent.First, max(whole/time.Duration(x.columns), 0)+1
		return
	}
	x.step = max(p.zoom/time.Duration(x.columns), 1)
	if x.column(p.now()) < 0 {
		x.start = p.now().Add(-x.span() / 2)
	}
	x.start = max(x.start, p.extent.First)
}

func (p *timelinePane) drawAxis(line screen.Area, gutter int) {
	const leastGap = 9
	x := p.axis
	line.Sub(0, 0, gutter, 1).Text(1, 0, faint, "seconds")
	_, line = line.SplitLeft(gutter)
	line = line.Sub(0, 0, x.columns, 1)
	line.Fill(faint, "─")

	every := time.Duration(1)
	for i := 0; every/leastGap < x.step && every < math.MaxInt64/5; i++ { // 1, 2, 5, 10...
		every = every * [...]time.Duration{4, 5, 4}[i%3] / 2
	}
	decimals := max(9-len(strconv.FormatInt(int64(every), 10))+1, 0)
	since := x.start.Sub(p.extent.Origin)
	end := 0
	for i := range time.Duration(x.columns + 1) {
		n := since/every + i
		label := "┬" + strconv.FormatFloat((n*every).Seconds(), 'f', decimals, 64)
		if column := x.column(p.extent.Origin.Add(n * every)); column >= end && column+screen.Width(label) <= line.W {
			end = line.Text(column, 0, faint, label) + 1
		}
	}
	line.Text(x.column(p.now()), 0, strong, "▼")
	for _, source := range p.History.Sources { // so that lanes out of sight hide no error
		p.drawAlerts(line, &source.Alerts, x.frames(source), history.Error)
	}
	p.drawDifferences(line, nil)
}

// drawCursor brings out its column of the charts, and lets the mouse move it.
func (p *timelinePane) drawCursor(charts screen.Area) {
	if column := p.axis.column(p.now()); column >= 0 {
		charts.Sub(column, 0, 1, charts.H).Restyle(func(s screen.Style) screen.Style {
			if s.Attributes == 0 { // no alert
				s.Fg = 0
			}
			return s
		})
	}
	charts.OnClick(func(x, _ int) { p.scrub(p.axis.time(x).Add(p.axis.step / 2)) })
}
