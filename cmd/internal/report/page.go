// Package report writes what an analysis found as text, JSON, CSV or HTML. It
// analyses nothing itself.
package report

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// pageWidth is what text is wrapped to. A single word may exceed it, since an
// address or a path is of no use once cut.
const pageWidth = 80

// Palette colours text, or leaves it plain if false. Colour only ever repeats
// what the words say.
type Palette bool

// tint is the parameter of an SGR escape sequence. The terminal's own sixteen
// colours suit light and dark backgrounds alike.
type tint string

const (
	plain  tint = ""
	bold   tint = "1"
	faint  tint = "2"
	red    tint = "1;31"
	green  tint = "1;32"
	yellow tint = "1;33"
	cyan   tint = "36"
)

func (p Palette) appendTinted(line []byte, t tint, text string) []byte {
	if !p || t == plain || text == "" {
		return append(line, text...)
	}
	line = append(append(append(line, "\x1b["...), t...), 'm')
	return append(append(line, text...), "\x1b[0m"...)
}

func (p Palette) paint(t tint, text string) string { return string(p.appendTinted(nil, t, text)) }

// page lays out a text report. What it is given must be safe for a terminal.
type page struct {
	Palette
	text strings.Builder
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}

func (p *page) line(text string) {
	p.text.WriteString(strings.ReplaceAll(strings.TrimRight(text, " "), glue, " "))
	p.text.WriteByte('\n')
}

// gap leaves an empty line, except at the top.
func (p *page) gap() {
	if p.text.Len() > 0 {
		p.line("")
	}
}

func (p *page) heading(text string) {
	p.gap()
	for _, line := range wrap(text, pageWidth) {
		p.line(p.paint(bold, line))
	}
}

// hang wraps the text into the space to the right of its lead.
func (p *page) hang(lead, text string) {
	indent := ansi.StringWidth(lead)
	for _, line := range wrap(text, pageWidth-indent) {
		p.line(lead + line)
		lead = strings.Repeat(" ", indent)
	}
}

func (p *page) paragraph(text string) { p.hang("  ", text) }

// list writes nothing, not even its heading, if there are no items.
func (p *page) list(heading string, items []string) {
	if len(items) > 0 {
		p.heading(heading)
	}
	for _, item := range items {
		p.hang("  - ", item)
	}
}

// glue stands for a space at which no line may break, until the line is written.
const glue = "\ue000"

func unbroken(text string) string { return strings.ReplaceAll(text, " ", glue) }

// wrap breaks text at spaces only: libraries also break at hyphens, which
// splits file names and flags. It returns at least one line.
func wrap(text string, width int) []string {
	if ansi.StringWidth(text) <= width {
		return []string{text}
	}
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		last := &lines[len(lines)-1]
		switch {
		case *last == "":
			*last = word
		case ansi.StringWidth(*last)+1+ansi.StringWidth(word) <= width:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}
