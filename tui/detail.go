package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// A branch starts open if it is this shallow and this short.
const (
	openDepth    = 3
	openChildren = 8
)

// detail is the field tree and the bytes of one row.
type detail struct {
	list
	isOpen map[string]bool // by path, where the user has chosen; it carries over to other rows

	loaded detailKey
	alerts []span
	roots  []root
	lines  []treeLine
	// marked, if set, has the paths of the fields to point at. Only their branches start open.
	marked map[string]bool
}

type detailKey struct {
	history *history.History
	history.Pos
	isMessage bool
	hidden    string
}

// root is a top-level field with the bytes to which its offsets refer.
type root struct {
	dissect.Field
	data     []byte
	hidden   string // why data stops short
	isHeader bool
}

type treeLine struct {
	field, parent *dissect.Field
	root          *root
	name, path    string
	depth         int
	isOpen        bool
}

func (d *detail) load(s *scene, r *history.Row, marked map[string]bool) {
	d.alerts = d.alerts[:0]
	if f := s.provedBy(r); f != nil && marked == nil {
		d.alerts = append(d.alerts, span{"≠ " + f.text, bad})
	}
	for i := range r.Alerts {
		a := &r.Alerts[i]
		if gravity := history.GravityOf(a); marked == nil && (gravity != history.Desync || s.provedBy(r) == nil) {
			d.alerts = append(d.alerts, span{marks[gravity].symbol + " " + a.Code + ": " + a.Text, marks[min(gravity, history.Error)].style})
		}
	}
	outline := capture.Headers(&r.Packet)
	key := detailKey{s.History, r.Pos, r.IsMessage(), s.whyHidden(r, &outline)}
	if key == d.loaded {
		return
	}
	d.loaded, d.marked, d.roots = key, marked, nil
	if r.IsMessage() {
		for _, f := range r.Message.Fields() {
			d.roots = append(d.roots, root{Field: f, data: r.Message.Data})
		}
	}
	d.roots = append(d.roots, headerRoots(r, &outline, key.hidden)...)
	d.flatten()
}

func headerRoots(r *history.Row, o *capture.Outline, hidden string) (roots []root) {
	p := &r.Packet
	data := p.Data
	if hidden != "" {
		data = data[:o.Payload]
	}
	add := func(f dissect.Field) { roots = append(roots, root{f, data, hidden, true}) }
	if rest := len(p.Data) - o.Payload; rest > 0 && !r.IsMessage() {
		add(dissect.Field{Name: "Payload", Form: dissect.Group, Note: dissect.Counted(rest, "byte") + ", in no message", Offset: 8 * o.Payload, Bits: 8 * rest})
	}
	for _, h := range slices.Backward(o.Headers) {
		header := dissect.Field{Name: h.Name, Form: dissect.Group, Note: h.Summary, Offset: 8 * h.Start, Bits: 8 * (h.End - h.Start)}
		for _, f := range h.Fields {
			header.Children = append(header.Children, dissect.Field{Name: f.Name, Form: dissect.Group, Note: f.Value, Offset: 8 * f.Start, Bits: 8 * (f.End - f.Start)})
		}
		add(header)
	}
	size := dissect.Counted(p.Length, "byte")
	if len(p.Data) < p.Length {
		size += fmt.Sprintf(", cut to %d in the file", len(p.Data))
	}
	add(dissect.Field{Name: "Frame", Form: dissect.Group, Note: size + ", " + p.Time.String()})
	return roots
}

func (d *detail) flatten() {
	d.lines = d.lines[:0]
	for i := range d.roots {
		r := &d.roots[i]
		d.add(treeLine{field: &r.Field, root: r, name: r.Name, path: r.Name})
	}
}

func (d *detail) add(line treeLine) {
	children := line.field.Children
	isOpen, isChosen := d.isOpen[line.path]
	switch {
	case isChosen:
	case d.marked != nil:
		for path := range d.marked {
			isOpen = isOpen || strings.HasPrefix(path, line.path+".")
		}
	default:
		isOpen = !line.root.isHeader && line.depth < openDepth && len(children) <= openChildren
	}
	line.isOpen = isOpen && len(children) > 0
	d.lines = append(d.lines, line)
	for i := 0; line.isOpen && i < len(children); i++ {
		name := nameInTree(&children[i], i)
		d.add(treeLine{field: &children[i], parent: line.field, root: line.root, name: name, path: line.path + "." + name, depth: line.depth + 1})
	}
}

// nameInTree numbers the items of a list.
func nameInTree(f *dissect.Field, index int) string {
	if f.Name == "" {
		return "[" + strconv.Itoa(index) + "]"
	}
	return f.Name
}

func (d *detail) isMarked(line *treeLine) bool { return !line.root.isHeader && d.marked[line.path] }

// isAtRoot reports whether there is nothing left to close.
func (d *detail) isAtRoot() bool {
	return d.selected >= len(d.lines) || d.lines[d.selected].depth == 0 && !d.lines[d.selected].isOpen
}

func (d *detail) act(a action) bool {
	if d.move(a) {
		return true
	}
	if d.selected >= len(d.lines) || a != left && a != right && a != open {
		return false
	}
	line := d.lines[d.selected]
	if a == left && !line.isOpen {
		for d.selected > 0 && d.lines[d.selected].depth >= max(line.depth, 1) {
			d.selected--
		}
		return true
	}
	if d.isOpen == nil {
		d.isOpen = map[string]bool{}
	}
	d.isOpen[line.path] = a == right || a == open && !line.isOpen
	d.flatten()
	return true
}

// drawBeside puts the tree beside the bytes, under the row's alerts.
func (d *detail) drawBeside(a screen.Area, hasFocus bool, focus func()) {
	const leastTree = 40
	notes, y := a.Sub(1, 0, a.W-2, a.H/3), 0
	for _, alert := range d.alerts {
		y = notes.Paragraph(y, alert.style, alert.text)
	}
	_, a = a.SplitTop(min(y, notes.H))
	tree, bytes := divide(a, min(a.W-hexWidth(bytesPerLine(a.W-leastTree))-2, 2*leastTree))
	d.drawTree(tree, hasFocus)
	d.onClick(tree, focus)
	d.drawBytes(bytes.Sub(1, 0, bytes.W, bytes.H), focus)
}

func (d *detail) drawTree(a screen.Area, hasFocus bool) {
	from, to := d.window(len(d.lines), a.H)
	for y := range to - from {
		line := &d.lines[from+y]
		drawField(a.Line(y), line, d.isMarked(line))
	}
	if hasFocus {
		d.highlight(a, selected)
	}
	if to < len(d.lines) {
		a.Right(a.H-1, faint, "↓")
	}
}

// drawBytes lights the bytes of the selected field. A click selects a byte's field.
func (d *detail) drawBytes(a screen.Area, focus func()) {
	if d.selected >= len(d.lines) {
		return
	}
	line := d.lines[d.selected]
	if line.root.hidden != "" {
		var note screen.Area
		a, note = a.SplitTop(a.H - len(screen.Wrap(line.root.hidden, a.W)))
		note.Paragraph(0, warning, line.root.hidden)
	}
	from, to := line.field.Offset/8, (line.field.Offset+line.field.Bits+7)/8
	if line.field.Bits == 0 {
		from, to = 0, 0
	}
	drawHex(a, line.root.data, from, to, func(offset int) {
		for i, l := range d.lines { // the last is the deepest
			if f := l.field; l.root.isHeader == line.root.isHeader && f.Offset <= 8*offset && 8*offset+8 <= f.Offset+f.Bits {
				d.selected = i
			}
		}
		focus()
	})
}
