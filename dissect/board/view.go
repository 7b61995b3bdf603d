package board

import (
	"fmt"
	"image/color"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

// playerColors are Okabe and Ito's, which colour-blind readers can tell apart.
var playerColors = [...]color.RGBA{
	1: {0xe6, 0x9f, 0x00, 0xff}, 2: {0x56, 0xb4, 0xe9, 0xff}, 3: {0x00, 0x9e, 0x73, 0xff}, 4: {0xf0, 0xe4, 0x42, 0xff},
	5: {0x00, 0x72, 0xb2, 0xff}, 6: {0xd5, 0x5e, 0x00, 0xff}, 7: {0xcc, 0x79, 0xa7, 0xff},
}

var arrows = map[rune]dissect.Arrows{'n': dissect.North, 's': dissect.South, 'e': dissect.East, 'w': dissect.West}

// frameView shows a frame. Its Memo is the encoding.
type frameView struct {
	directions string // of a cell's bits 5 to 2
}

func frameOf(m *dissect.Message) (f Frame) {
	_, _ = f.read(m.Data, encoding(m.Memo)) // only frames that parse become messages
	return f
}

func (v *frameView) vectors(c Cell) string {
	var letters []byte
	for i := range len(v.directions) {
		if c.Vectors()&(8>>i) != 0 {
			letters = append(letters, v.directions[i])
		}
	}
	return string(letters)
}

// content says what is in a cell, whether or not it is visible.
func (v *frameView) content(c Cell) string {
	text := "unoccupied"
	if c.Player() != 0 {
		text = fmt.Sprintf("player %d, troops %d", c.Player(), c.Troops())
	}
	if c.Vectors() != 0 {
		text += ", moving " + v.vectors(c)
	}
	return text
}

func (v *frameView) describe(c Cell) string {
	switch {
	case c == 0:
		return "fog"
	case c.leaks():
		return "fog, which leaks: " + v.content(c)
	case c.hasStrayBits():
		return fmt.Sprintf("%s, with stray bits (0x%04x)", v.content(c), uint16(c))
	}
	return v.content(c)
}

func (v *frameView) AppendSummary(line []byte, m *dissect.Message) []byte {
	var visible, leaking int
	var cells, troops [len(playerColors)]int
	for _, c := range frameOf(m) {
		if c.Visible() {
			visible++
			cells[c.Player()]++
			troops[c.Player()] += c.Troops()
		} else if c.leaks() {
			leaking++
		}
	}
	number := func(before string, n int) { line = strconv.AppendInt(append(line, before...), int64(n), 10) }
	line = append(line, encoding(m.Memo).String()...)
	number(" ", len(m.Data))
	number(" bytes, ", visible)
	line = append(line, " cells visible"...)
	if leaking > 0 {
		number(", ", leaking)
		line = append(line, " leaking"...)
	}
	for player := 1; player < len(cells); player++ {
		if cells[player] > 0 {
			number("; player ", player)
			number(" has ", troops[player])
			number(" on ", cells[player])
		}
	}
	return line
}

// layout says where each decoded byte of a frame stands on the wire.
type layout [rawSize]struct {
	offset int
	isRun  bool
}

func layoutOf(m *dissect.Message) *layout {
	l := new(layout)
	for offset, decoded := 0, 0; offset < len(m.Data); {
		_, count, size := token(m.Data[offset:], encoding(m.Memo))
		for range count {
			l[decoded].offset, l[decoded].isRun = offset, size == 2
			decoded++
		}
		offset += size
	}
	return l
}

// place gives a field the wire's range for some decoded bits. A bit of a run
// stands for the whole run.
func (l *layout) place(field dissect.Field, first, bits int) dissect.Field {
	last := first + bits - 1
	field.Offset = 8*l[first/8].offset + first%8
	if l[first/8].isRun {
		field.Offset = 8 * l[first/8].offset
	}
	end := 8*l[last/8].offset + last%8 + 1
	if l[last/8].isRun {
		end = 8*l[last/8].offset + 16
	}
	field.Bits = end - field.Offset
	return field
}

func (v *frameView) Fields(m *dissect.Message) []dissect.Field {
	l := layoutOf(m)
	cells := make([]dissect.Field, cellCount)
	for i, c := range frameOf(m) {
		start := 16 * i
		parts := []dissect.Field{
			l.place(dissect.Field{Name: "visible", Value: c.Visible()}, start, 1),
			l.place(dissect.Field{Name: "player", Value: uint64(c.Player())}, start+1, 3),
			l.place(dissect.Field{Name: "troops", Value: uint64(c.Troops())}, start+4, 6),
			l.place(dissect.Field{Name: "vectors", Value: v.vectors(c)}, start+10, 4),
		}
		if c&3 != 0 {
			parts = append(parts, l.place(dissect.Field{Name: "spare", Value: uint64(c & 3)}, start+14, 2))
		}
		cells[i] = l.place(dissect.Field{Form: dissect.Group, Note: position(i) + ": " + v.describe(c), Children: parts}, start, 16)
	}
	return []dissect.Field{
		{Name: "encoding", Value: encoding(m.Memo).String()},
		{Name: "cells", Form: dissect.List, Bits: 8 * len(m.Data), Children: cells},
	}
}

// Grids implements dissect.GridView.
func (v *frameView) Grids(m *dissect.Message) []dissect.Grid {
	grid := dissect.Grid{Name: "board of " + m.Src().String(), Viewer: m.Dst().String(), Columns: Size, Rows: make([]dissect.Row, Size)}
	for i, c := range frameOf(m) {
		cell := dissect.Cell{Hidden: !c.Visible(), Fault: c.leaks() || c.hasStrayBits(), Amount: c.Troops(), Detail: v.describe(c)}
		if c.Player() != 0 {
			cell.Symbol, cell.Color = rune('0'+c.Player()), playerColors[c.Player()]
		}
		for _, letter := range v.vectors(c) {
			cell.Arrows |= arrows[letter]
		}
		grid.Rows[i/Size].Cells = append(grid.Rows[i/Size].Cells, cell)
	}
	return []dissect.Grid{grid}
}
