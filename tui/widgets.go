package tui

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// span is text in one style.
type span struct {
	text  string
	style screen.Style
}

func drawSpans(a screen.Area, x, y int, spans ...span) int {
	for _, s := range spans {
		x = a.Text(x, y, s.style, s.text)
	}
	return x
}

// drawTable lines up columns, and gives the last one the width that is left.
// Columns that are empty throughout take no room. It reports whether the last
// column was cut.
func drawTable(a screen.Area, rows [][]span, gap int, rightAligned ...int) (isCut bool) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = min(max(widths[i], screen.Width(cell.text)), a.W/3)
		}
	}
	for y, row := range rows {
		x := 0
		for i, cell := range row {
			switch {
			case i == len(row)-1:
				a.Text(x, y, cell.style, cell.text)
				isCut = isCut || cell.text != "" && x+screen.Width(cell.text) > a.W
			case slices.Contains(rightAligned, i):
				a.Sub(x, y, widths[i], 1).Right(0, cell.style, cell.text)
			default:
				a.Text(x, y, cell.style, shorten(cell.text, widths[i]))
			}
			if widths[i] > 0 {
				x += widths[i] + gap
			}
		}
	}
	return isCut
}

// shorten cuts the middle out of text that is too wide, since addresses and
// file names mostly differ at their ends.
func shorten(text string, width int) string {
	if screen.Width(text) <= width {
		return text
	}
	runes := []rune(text)
	for keep := min(width-1, len(runes)); keep > 0; keep-- {
		if short := string(runes[:keep/3]) + "…" + string(runes[len(runes)-keep+keep/3:]); screen.Width(short) <= width {
			return short
		}
	}
	return ""
}

// rule draws a line across the top of an area and returns the rest.
func rule(a screen.Area, title string) screen.Area {
	line, rest := a.SplitTop(1)
	line.Fill(faint, "─")
	if title != "" {
		line.Text(1, 0, faint, " "+title+" ")
	}
	return rest
}

// divide draws a line down an area at a column and returns both sides.
func divide(a screen.Area, x int) (left, right screen.Area) {
	left, right = a.SplitLeft(x)
	line, right := right.SplitLeft(1)
	line.Fill(faint, "│")
	return left, right
}

// explain says why a view is empty, and what to try.
func explain(a screen.Area, title, advice string) {
	lines := screen.Wrap(advice, min(a.W-4, 64))
	y := max(a.H-len(lines)-2, 0) / 2
	a.Center(y, strong, title)
	for i, line := range lines {
		a.Center(y+2+i, plain, line)
	}
}

// wrap breaks paragraphs into lines.
func wrap(paragraphs []span, width int) (lines []span) {
	for _, p := range paragraphs {
		for _, line := range screen.Wrap(p.text, width) {
			lines = append(lines, span{line, p.style})
		}
	}
	return lines
}

// drawNotes draws paragraphs and returns the lines that they need.
func drawNotes(a screen.Area, notes []span) int {
	lines := wrap(notes, a.W)
	for y, line := range lines {
		drawSpans(a, 0, y, line)
	}
	return len(lines)
}

// page is the scrolling of text in which nothing can be selected.
type page struct {
	top, height int
}

func (p *page) scroll(a action) bool {
	distance, ok := map[action]int{up: -1, down: 1, pageUp: -p.height, pageDown: p.height}[a]
	p.top += distance
	return ok
}

// place fits the page to its area, and says so if more lines follow.
func (p *page) place(a screen.Area, lines int) {
	p.height, p.top = a.H, clamp(p.top, 0, lines-a.H)
	if p.top+a.H < lines {
		a.Right(a.H-1, faint, "↓")
	}
}

func (p *page) draw(a screen.Area, paragraphs []span) {
	lines := wrap(paragraphs, a.W-1)
	p.place(a, len(lines))
	for y, line := range lines {
		drawSpans(a, 0, y-p.top, line)
	}
}

// list is the selection and the scrolling of a list of lines.
type list struct {
	selected, top  int
	length, height int // when it was last drawn
}

// move takes the actions that move through a list.
func (l *list) move(a action) bool {
	distance, ok := map[action]int{
		up: -1, down: 1, pageUp: -max(l.height-1, 1), pageDown: max(l.height-1, 1), toStart: -l.length, toEnd: l.length,
	}[a]
	l.selected = clamp(l.selected+distance, 0, l.length-1)
	return ok
}

// window returns the range of lines to show.
func (l *list) window(length, height int) (from, to int) {
	height = max(height, 0)
	l.length, l.height = length, height
	l.selected = clamp(l.selected, 0, length-1)
	margin := min(2, max(height-1, 0)/2)
	l.top = clamp(clamp(l.top, l.selected-height+1+margin, l.selected-margin), 0, length-height)
	return min(l.top, length), min(l.top+height, length)
}

// highlight marks the selected line of an area that shows the window.
func (l *list) highlight(a screen.Area, style screen.Style) {
	if l.length > 0 {
		a.Line(l.selected - l.top).Paint(style)
	}
}

// onClick selects the line under the mouse, and then calls then.
func (l *list) onClick(a screen.Area, then func()) {
	a.OnClick(func(_, y int) {
		if l.top+y < l.length {
			l.selected = l.top + y
			then()
		}
	})
}

// clamp prefers low if the bounds cross.
func clamp(n, low, high int) int { return max(min(n, high), low) }

func count(n int) string { return humanize.Comma(int64(n)) }

func progressBar(percent int) string {
	const width = 10
	done := clamp(percent*width/100, 0, width)
	return fmt.Sprintf("%s%s %d%%", strings.Repeat("█", done), strings.Repeat("░", width-done), percent)
}

// clock writes a time as seconds from the first packet.
func (s *scene) clock(t capture.Time) string {
	return strconv.FormatFloat(t.Sub(s.extent.Origin).Seconds(), 'f', 3, 64)
}

// amount writes a number with about three digits.
func amount(value float64) string {
	if size := math.Abs(value); size >= 100 && size < 1e9 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func milliseconds(d time.Duration) string {
	return amount(float64(d)/float64(time.Millisecond)) + " ms"
}
