package tui

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const (
	longestValue = 256 // bytes of a text or of bytes that the tree shows
	diagramBits  = 32
)

func drawField(a screen.Area, line *treeLine, isMarked bool) {
	branch := "  "
	switch {
	case isMarked:
		branch = "≠ "
	case line.isOpen:
		branch = "▼ "
	case len(line.field.Children) > 0:
		branch = "► "
	}
	name, value, note := span{line.name + " ", accent}, span{valueOf(line.field), plain}, span{line.field.Note, faint}
	if line.root.isHeader {
		name.style = faint.With(screen.Bold)
	}
	if isMarked {
		name.style, value.style = bad, bad
	}
	if value.text != "" {
		value.text += " "
	}
	drawSpans(a, 1+min(2*line.depth, a.W/2), 0, span{branch, name.style}, span{bitDiagram(line), faint}, name, value, note)
}

func valueOf(f *dissect.Field) string {
	switch v := f.Value.(type) {
	case nil:
		return map[dissect.Form]string{dissect.Scalar: "null", dissect.List: "(" + strconv.Itoa(len(f.Children)) + ")"}[f.Form]
	case uint64:
		if width := cmp.Or(f.Width, f.Bits); width%8 == 0 && width > 0 && width <= 64 && (v > 9 || len(f.Children) > 0) {
			return fmt.Sprintf("%d (0x%0*x)", v, width/4, v)
		}
	case string:
		return `"` + v[:min(len(v), longestValue)] + `"`
	case []byte:
		return fmt.Sprintf("%x", v[:min(len(v), longestValue)])
	}
	return fmt.Sprint(f.Value)
}

// bitDiagram shows the bits of a field that does not fill its bytes, in wire
// order among those of its parent: ".... .1.. ".
func bitDiagram(line *treeLine) string {
	f, data := line.field, line.root.data
	if f.Bits <= 0 || f.Offset < 0 || f.Offset%8 == 0 && f.Bits%8 == 0 {
		return ""
	}
	from, to := f.Offset, f.Offset+f.Bits
	if p := line.parent; p != nil && p.Bits <= diagramBits/2 && p.Offset >= 0 && p.Offset <= from && to <= p.Offset+p.Bits {
		from, to = p.Offset, p.Offset+p.Bits
	}
	from, to = from/8*8, (to+7)/8*8
	if to-from > diagramBits || to > 8*len(data) {
		return ""
	}
	var b strings.Builder
	for bit := from; bit < to; bit++ {
		if bit < f.Offset || bit >= f.Offset+f.Bits {
			b.WriteByte('.')
		} else {
			b.WriteByte('0' + data[bit/8]>>(7-bit%8)&1)
		}
		if bit%4 == 3 {
			b.WriteByte(' ')
		}
	}
	return b.String()
}
