package report

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const columnGap = "  "

// table is columns of text that wrap to fit the page.
type table struct {
	headings []string // may be nil
	right    []int    // the columns that hold numbers
	rows     []tableRow
}

type tableRow struct {
	cells []string
	tint  tint
	mark  bool // with ">" in the margin
	// heading stands across all columns, in place of cells.
	heading string
	note    string // goes below, from the second column to the edge of the page
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, tableRow{cells: cells}) }

// section writes a table under a heading, or nothing if it has no rows.
func (p *page) section(heading string, t table) {
	if len(t.rows) > 0 {
		p.heading(heading)
		p.table(t)
	}
}

func (p *page) table(t table) {
	rows := t.rows
	if t.headings != nil {
		rows = slices.Insert(slices.Clone(rows), 0, tableRow{cells: t.headings, tint: faint})
	}
	widths := columnWidths(rows)
	for _, row := range rows {
		margin := "  "
		if row.heading != "" {
			p.hang(margin, broken(row.heading, pageWidth-len(margin)))
		}
		if row.mark {
			margin = "> "
		}
		for _, line := range t.layOut(row.cells, widths) {
			p.line(p.paint(row.tint, margin+line))
			margin = "  "
		}
		if row.note != "" {
			p.hang(margin+strings.Repeat(" ", widths[0])+columnGap, row.note)
		}
	}
}

// layOut returns the lines of one row.
func (t *table) layOut(cells []string, widths []int) []string {
	wrapped := make([][]string, len(cells))
	height := 0
	for i, cell := range cells {
		wrapped[i] = wrap(cell, widths[i])
		height = max(height, len(wrapped[i]))
	}
	lines := make([]string, height)
	for n := range lines {
		pieces := make([]string, len(cells))
		for i, cell := range wrapped {
			if n < len(cell) {
				pieces[i] = cell[n]
			}
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(pieces[i]))
			if slices.Contains(t.right, i) {
				pieces[i] = padding + pieces[i]
			} else {
				pieces[i] += padding
			}
		}
		lines[n] = strings.TrimRight(strings.Join(pieces, columnGap), " ")
	}
	return lines
}

// columnWidths narrows the widest columns until the rows fit the page, but
// none below its longest word.
func columnWidths(rows []tableRow) []int {
	var widths, least []int
	for _, row := range rows {
		for i, cell := range row.cells {
			if i == len(widths) {
				widths, least = append(widths, 0), append(least, 0)
			}
			widths[i] = min(max(widths[i], ansi.StringWidth(cell)), pageWidth)
			for word := range strings.FieldsSeq(cell) {
				least[i] = max(least[i], ansi.StringWidth(word))
			}
		}
	}
	excess := -pageWidth
	for i := range widths {
		widths[i] = max(widths[i], least[i])
		excess += len(columnGap) + widths[i]
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, width := range widths {
			if width > least[i] && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}
