// Package screen is a grid of character cells for the panes to draw on.
//
// All drawing is clipped, so no window is too small, and all text is escaped
// on its way in, so none can drive the terminal.
package screen

import (
	"image"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tickshark/tickshark/dissect"
)

// cell holds one grapheme. The right half of a wide one has no text.
type cell struct {
	text  string
	style Style
}

type target struct {
	bounds image.Rectangle
	click  func(x, y int)
}

// Screen is one frame.
type Screen struct {
	width, height int
	cells         []cell
	targets       []target
}

// Reset blanks the screen and returns the whole of it.
func (s *Screen) Reset(width, height int) Area {
	s.width, s.height = max(width, 0), max(height, 0)
	s.cells = slices.Grow(s.cells[:0], s.width*s.height)[:s.width*s.height]
	for i := range s.cells {
		s.cells[i] = cell{text: " "}
	}
	s.targets = nil
	return Area{screen: s, W: s.width, H: s.height}
}

// Click calls the last function that [Area.OnClick] put at this place.
func (s *Screen) Click(x, y int) {
	for _, t := range slices.Backward(s.targets) {
		if image.Pt(x, y).In(t.bounds) {
			t.click(x-t.bounds.Min.X, y-t.bounds.Min.Y)
			return
		}
	}
}

// Render returns the lines of the frame.
func (s *Screen) Render(e *Encoder) string {
	var b strings.Builder
	b.Grow(3 * len(s.cells))
	for y := range s.height {
		if y > 0 {
			b.WriteByte('\n')
		}
		var current Style
		for _, c := range s.cells[y*s.width : (y+1)*s.width] {
			if c.style != current {
				current = c.style
				b.WriteString(e.sequence(current))
			}
			b.WriteString(c.text)
		}
		if current != (Style{}) {
			b.WriteString(e.sequence(Style{}))
		}
	}
	return b.String()
}

// set replaces a cell, and blanks the other half of a wide character there.
func (s *Screen) set(x, y int, c cell) {
	row := s.cells[y*s.width : (y+1)*s.width]
	if row[x].text == "" && c.text != "" {
		row[x-1].text = " "
	}
	if x+1 < s.width && row[x+1].text == "" {
		row[x+1].text = " "
	}
	row[x] = c
}

// Area is a rectangle of a Screen, with coordinates of its own.
type Area struct {
	screen *Screen
	x, y   int
	W, H   int
}

// Sub returns the part of a rectangle that lies within a. Negative
// coordinates count as 0.
func (a Area) Sub(x, y, w, h int) Area {
	x, y = min(max(x, 0), a.W), min(max(y, 0), a.H)
	return Area{a.screen, a.x + x, a.y + y, min(max(w, 0), a.W-x), min(max(h, 0), a.H-y)}
}

// Line returns one row.
func (a Area) Line(y int) Area { return a.Sub(0, y, a.W, 1) }

// SplitTop returns the first n rows, and the rest.
func (a Area) SplitTop(n int) (top, rest Area) { return a.Sub(0, 0, a.W, n), a.Sub(0, n, a.W, a.H) }

// SplitLeft returns the first n columns, and the rest.
func (a Area) SplitLeft(n int) (left, rest Area) { return a.Sub(0, 0, n, a.H), a.Sub(n, 0, a.W, a.H) }

// Inset returns a without n columns at either side.
func (a Area) Inset(n int) Area { return a.Sub(n, 0, a.W-2*n, a.H) }

// OnClick makes the area answer the mouse until the next frame.
func (a Area) OnClick(click func(x, y int)) {
	a.screen.targets = append(a.screen.targets, target{image.Rect(a.x, a.y, a.x+a.W, a.y+a.H), click})
}

// Text writes one line and returns the column after it. Text that does not fit
// ends in an ellipsis.
func (a Area) Text(x, y int, style Style, text string) int {
	if y < 0 || y >= a.H || x < 0 || x >= a.W {
		return x
	}
	for text = dissect.Printable(text); text != ""; {
		grapheme, width := firstGrapheme(text)
		text = text[len(grapheme):]
		if width == 0 {
			continue
		}
		if x+width > a.W {
			a.screen.set(a.x+a.W-1, a.y+y, cell{"…", style})
			return a.W
		}
		a.screen.set(a.x+x, a.y+y, cell{grapheme, style})
		for i := 1; i < width; i++ {
			a.screen.set(a.x+x+i, a.y+y, cell{"", style})
		}
		x += width
	}
	return x
}

func firstGrapheme(text string) (grapheme string, width int) {
	if text[0] < 0x80 && (len(text) == 1 || text[1] < 0x80) {
		return text[:1], 1
	}
	return ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
}

// Right writes text against the right edge and returns its first column.
func (a Area) Right(y int, style Style, text string) int {
	x := max(a.W-Width(text), 0)
	a.Text(x, y, style, text)
	return x
}

// Center writes text in the middle of a row.
func (a Area) Center(y int, style Style, text string) {
	a.Text(max(a.W-Width(text), 0)/2, y, style, text)
}

// Paragraph wraps text from row y on, and returns the row after it.
func (a Area) Paragraph(y int, style Style, text string) int {
	for _, line := range Wrap(text, a.W) {
		if y > a.H {
			a.Right(a.H-1, style, "…")
			break
		}
		a.Text(0, y, style, line)
		y++
	}
	return y
}

// Put draws one narrow character of the program's own. Charts use it, since
// [Area.Text] spends most of its time on escaping and measuring.
func (a Area) Put(x, y int, style Style, character string) {
	if y >= 0 && y < a.H && x >= 0 && x < a.W {
		a.screen.set(a.x+x, a.y+y, cell{character, style})
	}
}

// Fill puts one narrow character in every cell.
func (a Area) Fill(style Style, character string) {
	for y := range a.H {
		for x := range a.W {
			a.screen.set(a.x+x, a.y+y, cell{character, style})
		}
	}
}

// Restyle changes the look of what has been drawn.
func (a Area) Restyle(change func(Style) Style) {
	for y := range a.H {
		row := a.screen.cells[(a.y+y)*a.screen.width+a.x:]
		for x := range a.W {
			row[x].style = change(row[x].style)
		}
	}
}

// Paint gives one style to what has been drawn.
func (a Area) Paint(style Style) { a.Restyle(func(Style) Style { return style }) }

// Width returns the columns that text takes.
func Width(text string) int { return ansi.StringWidth(dissect.Printable(text)) }

// Cut ends text in an ellipsis if it is too wide.
func Cut(text string, width int) string { return ansi.Truncate(dissect.Printable(text), width, "…") }

// Wrap breaks text into lines of at most width columns.
func Wrap(text string, width int) []string {
	if text == "" {
		return nil
	}
	const unbreakable = "\u2011" // keeps --flags and file-names whole
	text = ansi.Wrap(strings.ReplaceAll(dissect.Printable(text), "-", unbreakable), max(width, 1), "")
	return strings.Split(strings.ReplaceAll(text, unbreakable, "-"), "\n")
}
