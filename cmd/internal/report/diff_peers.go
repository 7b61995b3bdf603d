package report

import (
	"slices"
	"strconv"

	"github.com/charmbracelet/x/ansi"

	"github.com/tickshark/tickshark/dissect/desync"
)

// oddMark follows a value that differs from the majority's.
const oddMark = "*"

// peerTable shows every peer's values around a difference. Peers that do not
// fit the page go on in further tables.
func (p *diffPage) peerTable(d *desync.Difference) {
	ticks := []string{"tick"}
	for _, row := range d.Peers.Rows {
		ticks = append(ticks, strconv.FormatInt(row.Tick, 10))
	}
	p.heading("Ticks by peers")
	columns, hasOdd := [][]string{ticks}, false
	for i, peer := range d.Peers.Peers {
		column := []string{p.short(peer)}
		for _, row := range d.Peers.Rows {
			cell := valueCell(desync.View{Value: row.Cells[i].Value}, halfWord)
			if row.Cells[i].Odd {
				cell, hasOdd = cell+glue+oddMark, true
			}
			column = append(column, cell)
		}
		if len(columns) > 1 && widthOf(append(columns, column)) > pageWidth {
			p.peerColumns(d, columns)
			p.gap()
			columns = [][]string{ticks}
		}
		columns = append(columns, column)
	}
	p.peerColumns(d, columns)
	if hasOdd {
		p.paragraph(oddMark + " differs from the majority")
	}
}

// widthOf allows for the wrapping of long cells.
func widthOf(columns [][]string) (width int) {
	for _, column := range columns {
		width += len(columnGap) + min(slices.Max(mapped(column, ansi.StringWidth)), max(ansi.StringWidth(column[0]), halfWord+2))
	}
	return width
}

func (p *diffPage) peerColumns(d *desync.Difference, columns [][]string) {
	line := func(n int) []string { return mapped(columns, func(column []string) string { return column[n] }) }
	t := table{headings: line(0), right: []int{0}}
	for i, row := range d.Peers.Rows {
		shown := tableRow{cells: line(i + 1)}
		if row.Tick == d.Tick {
			shown.mark, shown.tint = true, red
		}
		t.rows = append(t.rows, shown)
	}
	p.table(t)
}
