package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// widestPeerCell keeps long digests from crowding out the other peers.
const widestPeerCell = 22

// peersPage is the Diff view's table of ticks by peers.
type peersPage struct {
	list
	shown *desync.PeerTable
}

func (p *peersPage) height(d *desync.Difference) int { return len(d.Peers.Rows) + 1 }

// draw returns what to add to the page's title.
func (p *peersPage) draw(a screen.Area, d *desync.Difference, brief func(string) string) (aside string) {
	t := d.Peers
	if p.shown != t {
		p.shown = t
		p.selected = max(slices.IndexFunc(t.Rows, func(r desync.PeerRow) bool { return r.Tick == d.Tick }), 0)
	}
	from, to := p.window(len(t.Rows), a.H-1)
	table := [][]span{{{"Tick", faint}}}
	for _, row := range t.Rows[from:to] {
		table = append(table, []span{{strconv.FormatInt(row.Tick, 10), plain}})
	}
	room, columns := a.W-2-screen.Width(table[len(table)-1][0].text)-len("Tick"), 0
	for _, peer := range oddFirst(t, a.W/widestPeerCell) {
		column := peerColumn(brief(t.Peers[peer]), t.Rows[from:to], peer)
		widest := slices.MaxFunc(column, func(a, b span) int { return screen.Width(a.text) - screen.Width(b.text) })
		room -= screen.Width(widest.text) + 1
		if room < 0 && columns > 0 {
			aside = fmt.Sprintf(" (%d of %d fit)", columns, len(t.Peers))
			break
		}
		columns++
		for y := range table {
			table[y] = append(table[y], column[y])
		}
	}
	drawTable(a.Inset(1), table, 1, 0)
	_, a = a.SplitTop(1)
	p.highlight(a, selected)
	p.onClick(a, func() {})
	return aside
}

// oddFirst orders the peers so that the odd ones are in sight, unless all are sure to fit.
func oddFirst(t *desync.PeerTable, sureToFit int) []int {
	var odd, others []int
	for peer := range t.Peers {
		if len(t.Peers) > sureToFit && slices.ContainsFunc(t.Rows, func(r desync.PeerRow) bool { return r.Cells[peer].Odd }) {
			odd = append(odd, peer)
		} else {
			others = append(others, peer)
		}
	}
	return append(odd, others...)
}

func peerColumn(heading string, rows []desync.PeerRow, peer int) []span {
	column := []span{{"  " + shorten(heading, widestPeerCell-2), strong}}
	for _, row := range rows {
		cell, mark, style := row.Cells[peer], "  ", plain
		if cell.Odd {
			mark, style = "≠ ", bad
		}
		column = append(column, span{mark + screen.Cut(cmp.Or(cell.Value, "-"), widestPeerCell-2), style})
	}
	return column
}
