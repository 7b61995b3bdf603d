package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	stripBands     = 200
	pageRowsBefore = 5
	pageRowsAfter  = 6
)

// statusClasses lists the statuses from the least telling to the most, with their styles.
var statusClasses = []struct {
	status desync.Status
	class  string
}{{desync.Unchecked, "unchecked"}, {desync.Equal, "equal"}, {desync.Harmless, "harmless"}, {desync.Differs, "differs"}}

func rankOf(status desync.Status) uint8 {
	for rank, s := range statusClasses {
		if s.status == status {
			return uint8(rank)
		}
	}
	return 0
}

// laneStrip is a whole lane at a glance, and its rows around the most telling tick.
type laneStrip struct {
	*desync.Lane
	Open                    bool
	FirstTick, LastTick     int64
	Counts                  string
	Bands                   []band
	Width                   int // in bands
	Window                  []stripRow
	LeftColumn, RightColumn desync.Column
}

// band is a run of a strip in one style.
type band struct {
	X, Width int
	Class    string
}

type stripRow struct {
	desync.Row
	Class, Note string
	Cells       [2]stripCell
}

type stripCell struct {
	desync.View
	IsElsewhere bool // than in the column's source
}

// newLaneStrip shows the rows around a tick, or else around the first of the most telling status.
func newLaneStrip(lane *desync.Lane, around *int64) laneStrip {
	strip := laneStrip{Lane: lane}
	var ranks []uint8
	counts := make([]int, len(statusClasses))
	focus := 0
	for r := range lane.Rows {
		if len(ranks) == 0 {
			strip.FirstTick = r.Tick
		}
		rank := rankOf(r.Status)
		ranks, strip.LastTick = append(ranks, rank), r.Tick
		counts[rank]++
		if rank > ranks[focus] && (around == nil || r.Tick >= *around) {
			focus = len(ranks) - 1
		}
	}
	var texts []string
	for rank, count := range counts {
		if count > 0 {
			texts = append([]string{statusClasses[rank].class + ": " + grouped(count)}, texts...)
		}
	}
	strip.Counts = strings.Join(texts, ", ")
	strip.Bands, strip.Width = bandsOf(ranks)
	strip.Window = rowsAround(lane, focus)
	strip.LeftColumn, strip.RightColumn = lane.Columns(mapped(strip.Window, func(r stripRow) desync.Row { return r.Row }))
	for i, r := range strip.Window {
		left, right := r.Left(), r.Right()
		strip.Window[i].Cells = [2]stripCell{{left, left.Source != strip.LeftColumn.Source}, {right, right.Source != strip.RightColumn.Source}}
	}
	return strip
}

// bandsOf gives each stretch of rows the style of its most telling one.
func bandsOf(ranks []uint8) (bands []band, width int) {
	width = min(len(ranks), stripBands)
	highest := make([]uint8, width)
	for i, rank := range ranks {
		x := i * width / len(ranks)
		highest[x] = max(highest[x], rank)
	}
	for x, rank := range highest {
		if x > 0 && rank == highest[x-1] {
			bands[len(bands)-1].Width++
		} else {
			bands = append(bands, band{x, 1, statusClasses[rank].class})
		}
	}
	return bands, width
}

func rowsAround(lane *desync.Lane, focus int) (rows []stripRow) {
	i := 0
	for r := range lane.Rows {
		if i >= focus-pageRowsBefore {
			row := stripRow{Row: r, Class: statusClasses[rankOf(r.Status)].class}
			if r.Status == desync.Harmless || r.Status == desync.Differs && lane.Kind != dissect.State {
				row.Note = changesText(r.Changes())
			}
			rows = append(rows, row)
		}
		i++
		if i > focus+pageRowsAfter {
			break
		}
	}
	return rows
}

// The plotting area of a networkPlot, in the units of html.tmpl's viewBox.
const (
	plotWidth   = 400.0
	delayHeight = 90.0
	lossHeight  = 36.0
)

// networkPlot is one direction's delay as a line, above its loss as bars.
type networkPlot struct {
	*desync.Direction
	Line                      string // an SVG path
	Bars                      []lossBar
	TopDelay, TopLoss, Length string // the ends of the axes
}

type lossBar struct {
	X, Width, Height float64
	Title            string
}

// networkPlots gives all the plots the same scales, so that they can be compared.
func networkPlots(directions []desync.Direction) (plots []networkPlot) {
	topDelay, topLoss := 0.0, 0.0
	for _, d := range directions {
		for _, interval := range d.Series {
			topDelay, topLoss = max(topDelay, dissect.Milliseconds(interval.Delay)), max(topLoss, lossOf(interval))
		}
	}
	topDelay, topLoss = roundUp(max(topDelay, 0.1)), roundUp(max(topLoss, 1))
	for i := range directions {
		if len(directions[i].Series) > 0 {
			plots = append(plots, newNetworkPlot(&directions[i], topDelay, topLoss))
		}
	}
	return plots
}

// lossOf returns a percentage.
func lossOf(i desync.Interval) float64 { return 100 * float64(i.Lost) / float64(max(i.Sent, 1)) }

// roundUp returns the next number that is 1, 2, 3 or 5 times a power of ten.
func roundUp(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 3, 5} {
		if v <= factor*unit {
			return factor * unit
		}
	}
	return 10 * unit
}

func newNetworkPlot(d *desync.Direction, topDelay, topLoss float64) networkPlot {
	plot := networkPlot{Direction: d, TopDelay: rounded(topDelay) + " ms", TopLoss: rounded(topLoss) + "%"}
	count := len(d.Series)
	if count > 1 {
		plot.Length = span((d.Series[count-1].Start + d.Series[1].Start - d.Series[0].Start).Round(100 * time.Millisecond))
	}
	width := plotWidth / float64(count)
	var line strings.Builder
	command := 'M'
	for i, interval := range d.Series {
		x := float64(i) * width
		switch {
		case interval.Sent > interval.Lost:
			y := delayHeight * (1 - max(0, dissect.Milliseconds(interval.Delay))/topDelay)
			fmt.Fprintf(&line, "%c%.1f %.1fh0", command, x+width/2, y) // h0 makes a lone point a dot
			command = 'L'
		case interval.Lost > 0:
			command = 'M'
		}
		if interval.Lost > 0 {
			plot.Bars = append(plot.Bars, lossBar{
				X: x, Width: width, Height: max(1, lossHeight*lossOf(interval)/topLoss),
				Title: fmt.Sprintf("at %s: %d of %d lost", span(interval.Start), interval.Lost, interval.Sent),
			})
		}
	}
	plot.Line = line.String()
	return plot
}
