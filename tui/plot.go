package tui

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// plot is one metric of one lane.
type plot struct {
	lane peerLane
	// series come from every capture, since only the far end sees a whole round trip.
	series []*history.Measured
	of     []*history.Source
}

func (p plot) metric() dissect.Metric { return p.series[0].Metric }

// metrics returns a plot of each metric: the selected lane's, or else that of
// the first lane that has it.
func (p *timelinePane) metrics() (plots []plot) {
	for _, l := range slices.Concat(p.lanes[p.selected:p.selected+1], p.lanes) {
		for _, version := range l.versions {
			for _, m := range version.Metrics {
				i := slices.IndexFunc(plots, func(known plot) bool { return known.metric().Name == m.Name })
				if i < 0 {
					i, plots = len(plots), append(plots, plot{lane: l})
				}
				if known := &plots[i]; known.lane.Lane == l.Lane && !slices.Contains(known.series, m) {
					known.series, known.of = append(known.series, m), append(known.of, version.Source)
				}
			}
		}
	}
	slices.SortStableFunc(plots, func(a, b plot) int { // those with a limit first
		return cmp.Or(cmp.Compare(min(b.metric().Limit, 1e-9), min(a.metric().Limit, 1e-9)), cmp.Compare(a.metric().Name, b.metric().Name))
	})
	return plots
}

// values returns the highest value in each column, or NaN. A value stands
// until the next, if that comes soon.
func (p *timelinePane) values(pl plot) []float64 {
	const standsFor = 1500 * time.Millisecond
	values := slices.Repeat([]float64{math.NaN()}, p.axis.columns)
	for i, m := range pl.series {
		frames := p.axis.frames(pl.of[i])
		for x := range values {
			value, ok := m.Max(frames[x], frames[x+1])
			if next := m.Frames.Before(frames[x]); !ok && next > 0 && next < len(m.Frames) {
				from, _ := pl.of[i].TimeOf(int(m.Frames[next-1]))
				to, _ := pl.of[i].TimeOf(int(m.Frames[next]))
				value, ok = m.Values[next-1], to.Sub(from) < standsFor
			}
			if ok && !(values[x] > float64(value)) {
				values[x] = float64(value)
			}
		}
	}
	return values
}

// drawPlot draws bars under a dashed line at the limit. What rises above it is also red.
func (p *timelinePane) drawPlot(a screen.Area, gutter int, pl plot) {
	metric, values := pl.metric(), p.values(pl)
	label, chart := a.SplitLeft(gutter)
	chart = chart.Sub(0, 0, p.axis.columns, chart.H)
	highest := 0.0
	for _, v := range values {
		if v > highest {
			highest = v
		}
	}
	// The limit runs through the middle of a row, and the scale follows from that.
	top, limitRow := max(highest, 1e-9)*float64(chart.H)/(float64(chart.H)-0.5), -1
	if metric.Limit > 0 {
		limitRow = clamp(int(metric.Limit/max(highest, metric.Limit)*float64(chart.H)-0.5), 1, chart.H-1)
		top = metric.Limit * float64(chart.H) / (float64(limitRow) + 0.5)
		chart.Line(chart.H-1-limitRow).Fill(faint, "-")
	}
	for x, v := range values {
		if math.IsNaN(v) {
			continue
		}
		style := p.protocolStyle(pl.lane.Protocol)
		height := clamp(int(min(v/top, 1)*float64(8*chart.H)+0.5), 1, 8*chart.H)
		for row := 0; 8*row < height; row++ {
			if row == limitRow && v > metric.Limit {
				style = screen.Style{Fg: red}
			}
			chart.Put(x, chart.H-1-row, style, eighths[min(height-8*row, 8)])
		}
		if v > top*1.05 {
			chart.Text(x, 0, style, "▲")
		}
	}

	label = label.Inset(1)
	label.Text(0, 0, strong, metric.Name)
	now := span{"-", faint}
	if x := p.axis.column(p.now()); x >= 0 && !math.IsNaN(values[x]) {
		now = span{amount(values[x]) + " " + metric.Unit, plain}
		if metric.Limit > 0 && values[x] > metric.Limit {
			now = span{now.text + "!", bad}
		}
	}
	who, room := p.laneLabel(pl.lane), label.Right(1, now.style, now.text)-1
	if who == pl.lane.Address.String() && len(who) > room {
		who = pl.lane.Address.Addr().String()
	}
	label.Text(0, 1, plain, shorten(who, room))
	notes := []string{"highest " + amount(highest) + " " + metric.Unit}
	if metric.Limit > 0 {
		notes = slices.Insert(notes, 0, "-- "+amount(metric.Limit)+" "+metric.Unit)
		if long := "-- limit" + notes[0][2:]; len(long) <= label.W {
			notes[0] = long
		}
	}
	for i, note := range notes {
		label.Text(0, 2+i, faint, note)
	}
}
