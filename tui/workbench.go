package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/unknown"
	"github.com/tickshark/tickshark/tui/internal/history"
)

const (
	mostColumns = 6
	mostItems   = 16 // of a list, in a column
)

// fieldName is a field of a protocol's messages, by the names in its tree.
type fieldName struct {
	protocol string
	path     string // with the numbers of items, as in "pads.[2].keys"
}

// title is the name as people write it.
func (n fieldName) title() string { return strings.ReplaceAll(n.path, ".[", "[") }

// in returns the field of a row's message, or nil.
func (n fieldName) in(r *history.Row) *dissect.Field {
	if !r.IsMessage() || r.Message.Flow.Protocol != n.protocol {
		return nil
	}
	return findField(r.Message.Fields(), n.path)
}

func findField(fields []dissect.Field, path string) *dissect.Field {
	for i := range fields {
		rest, isOnPath := strings.CutPrefix(path, nameInTree(&fields[i], i))
		if isOnPath && rest == "" {
			return &fields[i]
		}
		if isOnPath && rest[0] == '.' {
			return findField(fields[i].Children, rest[1:])
		}
	}
	return nil
}

// cellOf writes a field's value as briefly as it can be.
func cellOf(f *dissect.Field) string {
	switch {
	case f == nil:
		return ""
	case f.Value == nil && len(f.Children) > 0:
		var items []string
		for i := range f.Children[:min(len(f.Children), mostItems)] {
			items = append(items, cellOf(&f.Children[i]))
		}
		return strings.Join(items, " ")
	}
	text, _, _ := strings.Cut(valueOf(f), " (0x")
	return text
}

// selectedField returns the message's field that the tree has selected, or says why there is none.
func (p *packetsPane) selectedField() (name fieldName, f *dissect.Field) {
	row, ok := p.History.Row(p.cursor.Pos)
	if !p.inDetail || p.detail.selected >= len(p.detail.lines) {
		p.tell("Press " + keyFor(open) + " and select a field first.")
		return name, nil
	}
	line := p.detail.lines[p.detail.selected]
	if !ok || !row.IsMessage() || line.root.isHeader {
		p.tell("That is for a message's fields. For addresses and ports, press " + keyFor(askFilter) + " and type ip. or udp.")
		return name, nil
	}
	return fieldName{row.Message.Flow.Protocol, line.path}, line.field
}

func (p *packetsPane) toggleColumn() {
	name, f := p.selectedField()
	switch i := slices.Index(p.columns, name); {
	case f == nil:
	case i >= 0:
		p.columns = slices.Delete(p.columns, i, i+1)
	default:
		p.columns = append(p.columns[max(0, len(p.columns)+1-mostColumns):], name)
	}
}

// filterOnField narrows the filter to the messages that have the selected field's value.
func (p *packetsPane) filterOnField() {
	name, f := p.selectedField()
	if f == nil {
		return
	}
	text := name.test(f)
	switch before := p.filter.text(); {
	case strings.HasSuffix(before, text):
		return
	case strings.ContainsAny(before, "|^") || strings.Contains(strings.ToLower(before), "or "):
		text = "(" + before + ") && " + text
	case before != "":
		text = before + " && " + text
	}
	if err := p.setFilter(text); err != nil {
		p.complain("No filter can name this field: " + err.Error())
		return
	}
	p.filter.wantsCursor = false // it is on a match
}

// test returns a filter for the field's value, or if it has none for its presence.
func (n fieldName) test(f *dissect.Field) string {
	// A filter names the items of a list all at once.
	steps := slices.DeleteFunc(strings.Split(n.path, "."), func(step string) bool { return strings.HasPrefix(step, "[") })
	name := n.protocol + "." + strings.Join(steps, ".")
	if n.protocol == unknown.Name {
		name = n.title()
	}
	switch v := f.Value.(type) {
	case nil:
		return name
	case string:
		return name + " == " + strconv.Quote(v)
	case []byte:
		var quoted strings.Builder
		for _, b := range v {
			fmt.Fprintf(&quoted, `\x%02x`, b)
		}
		return name + ` == "` + quoted.String() + `"`
	}
	return fmt.Sprint(name, " == ", f.Value)
}
