package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
)

// guardNames are parts of the names of fields that guard a packet. They change
// with any other field, and so are never what the user is looking for.
var guardNames = []string{"crc", "checksum", "parity", "hash", "digest", "signature"}

// node is a field with its place in its message.
type node struct {
	*dissect.Field
	path string // as in a treeLine
	// isAtTick marks the item that stands for the finding's tick, and all below
	// it. An outermost list is taken to end with the message's tick.
	isAtTick bool
}

// nodes lists the fields of a row's message, at every depth.
func (f *finding) nodes(row *history.Row) (nodes []node) {
	if !row.IsMessage() {
		return nil
	}
	var walk func(n node, isInList bool)
	walk = func(n node, isInList bool) {
		nodes = append(nodes, n)
		for i := range n.Children {
			child := node{&n.Children[i], n.path + "." + nameInTree(&n.Children[i], i), n.isAtTick}
			if m := &row.Message; n.Form == dissect.List && !isInList && m.HasTick && f.tick != nil {
				child.isAtTick = m.Tick-int64(len(n.Children)-1-i) == *f.tick
			}
			walk(child, isInList || n.Form == dissect.List)
		}
	}
	fields := row.Message.Fields()
	for i := range fields {
		walk(node{Field: &fields[i], path: fields[i].Name}, false)
	}
	return nodes
}

// marker picks the fields to point at in view i, by their paths.
func (p *evidencePane) marker(i int, row *history.Row) map[string]bool {
	f := p.evidence
	own := f.nodes(row)
	picked := f.holders(i, own)
	if k, theirs := p.copyOf(i, row); theirs != nil {
		picked = pickAgainstCopy(own, picked, theirs, f.holders(k, theirs))
	} else if len(picked) > 1 && picked[0].Name != picked[1].Name && valueOf(picked[0].Field) == valueOf(picked[1].Field) {
		picked = nil // one of them holds the value by chance
	}
	picked = prefer(picked, func(n node) bool { return n.isAtTick })
	paths, whole := map[string]bool{}, ""
	for _, n := range picked {
		if whole == "" || !strings.HasPrefix(n.path, whole) { // a field says enough without its parts
			paths[n.path], whole = true, n.path+"."
		}
	}
	return paths
}

// copyOf returns the fields of the first view with another value, if that is a
// message of the same kind and tick.
func (p *evidencePane) copyOf(i int, row *history.Row) (view int, fields []node) {
	views := p.evidence.views
	k := slices.IndexFunc(views, func(v desync.View) bool { return v.Value != views[i].Value })
	if k < 0 {
		return 0, nil
	}
	other, ok := p.rowOf(views[k])
	if !ok || row.Message.Kind != other.Message.Kind || row.Message.Tick != other.Message.Tick {
		return 0, nil
	}
	return k, p.evidence.nodes(&other)
}

// pickAgainstCopy narrows the fields that hold a value to those that differ in
// the copy, or finds where a value is encoded.
func pickAgainstCopy(own, holders, theirs, theirHolders []node) []node {
	if len(holders) > 0 {
		return prefer(holders, unlike(theirs))
	}
	isCandidate := func(n node) bool { return n.Value != nil && !isGuard(n.Name) }
	differing := keep(keep(own, isCandidate), unlike(theirs))
	if len(theirHolders) > 0 {
		differing = nil // so the value is not encoded, but left out
	} else {
		theirHolders = keep(keep(theirs, isCandidate), unlike(own))
	}
	if slices.ContainsFunc(differing, func(n node) bool { return n.isAtTick }) {
		return differing
	}
	// Where only the copy spells the value out, point at the tick in the same list.
	if at := slices.IndexFunc(theirHolders, func(n node) bool { return n.isAtTick }); at >= 0 {
		list, _, _ := strings.Cut(theirHolders[at].path, "[")
		return keep(own, func(n node) bool { return n.isAtTick && strings.HasPrefix(n.path, list) })
	}
	return differing
}

func unlike(others []node) func(node) bool {
	values := map[string]string{}
	for _, n := range others {
		values[n.path] = valueOf(n.Field)
	}
	return func(n node) bool { return values[n.path] != valueOf(n.Field) }
}

func keep(nodes []node, isWanted func(node) bool) []node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !isWanted(n) })
}

// prefer keeps the nodes that are wanted, if any are.
func prefer(nodes []node, isWanted func(node) bool) []node {
	if wanted := keep(nodes, isWanted); len(wanted) > 0 {
		return wanted
	}
	return nodes
}

func isGuard(name string) bool {
	return slices.ContainsFunc(guardNames, func(part string) bool { return strings.Contains(strings.ToLower(name), part) })
}

func (f *finding) holders(i int, nodes []node) []node {
	return keep(nodes, func(n node) bool { return n.Value != nil && f.isShownBy(i, n.Field) })
}

// isShownBy reports whether a field holds the value of view i, or a part of it that differs.
func (f *finding) isShownBy(i int, field *dissect.Field) bool {
	value := f.views[i].Value
	switch v := field.Value.(type) {
	case bool: // which is too likely to agree by chance
		return false
	case uint64:
		if value == fmt.Sprintf("0x%0*x", (field.Bits+3)/4, v) {
			return true
		}
	case []byte:
		if strings.TrimPrefix(value, "0x") == fmt.Sprintf("%x", v) && len(v) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(f.changes, func(c desync.Change) bool {
		text := c.To
		if value == f.views[0].Value {
			text = c.From
		}
		figure, _, _ := strings.Cut(text, " ")
		name := c.Name[strings.LastIndexByte(c.Name, '.')+1:]
		return strings.EqualFold(name, field.Name) && (figure == fmt.Sprint(field.Value) || text == field.Note || text == valueOf(field))
	})
}
