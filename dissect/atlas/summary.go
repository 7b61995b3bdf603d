package atlas

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
	"github.com/tickshark/tickshark/dissect/value"
)

// How much of a message its summary shows.
const (
	summaryNesting    = 3
	summaryArguments  = 2
	summaryAttributes = 2
	summaryItems      = 4
	summaryName       = 40  // characters
	summaryText       = 100 // characters
)

// AppendSummary writes, for instance, `sound from 230: talk from 230: "hello"`.
func (operationView) AppendSummary(line []byte, m *dissect.Message) []byte {
	o, notes, r := reread(m)
	defer r.Close()
	line = appendObject(line, o, 1)
	if o.Serialno != 0 {
		line = fmt.Appendf(line, " [#%d]", o.Serialno)
	}
	if o.Refno != 0 || notes.requestFrame != 0 {
		line = append(line, " [reply"...)
		if o.Refno != 0 {
			line = fmt.Appendf(line, " to #%d", o.Refno)
		}
		if notes.hasLatency() {
			line = fmt.Appendf(line, " in %.1f ms", dissect.Milliseconds(notes.latency))
		}
		line = append(line, ']')
	}
	return line
}

func appendObject(line []byte, o object.Object, depth int) []byte {
	isTypeOnly := depth == 1 && o.TypeMember.Exists() && !o.Category.Exists()
	if !o.IsOperation() && !isTypeOnly {
		return appendEntity(line, o)
	}
	line = appendName(line, cmp.Or(o.Type(), untypedKind))
	for _, key := range [...]string{"from", "to"} {
		if id := codec.TextOf(o.Get(key)); id != "" {
			line = appendName(append(append(append(line, ' '), key...), ' '), id)
		}
	}
	count := 0
	for argument := range o.Arguments {
		count++
		if count > summaryArguments || depth >= summaryNesting {
			continue
		}
		separator := "; "
		if count == 1 {
			separator = ": "
		}
		line = appendObject(append(line, separator...), argument, depth+1)
	}
	if count > summaryArguments && depth < summaryNesting {
		line = fmt.Appendf(line, "; and %d more", count-summaryArguments)
	}
	return line
}

// dullKeys are shown elsewhere in a summary, or not worth the room.
var dullKeys = []string{"id", "name", "username", "parent", "parents", "type", "objtype", "category", "stamp", "loc"}

// appendEntity writes, for instance, `settler 230 "Ylva" pos=[1 2 3] ...`.
func appendEntity(line []byte, o object.Object) []byte {
	for _, key := range [...]string{"say", "message"} {
		if text := o.Get(key); text.Kind == value.String {
			return appendBrief(line, text)
		}
	}
	start := len(line)
	if o.IsDefinition() {
		line = append(appendName(line, o.Category.Text), ' ')
	} else if o.Type() != "" {
		line = append(appendName(line, o.Type()), ' ')
	}
	if id := codec.TextOf(o.Get("id")); id != "" {
		line = append(appendName(line, id), ' ')
	}
	for _, key := range [...]string{"name", "username"} {
		if name := o.Get(key); name.Exists() {
			line = append(appendBrief(line, name), ' ')
			break
		}
	}
	line = appendAttributes(line, o)
	if len(line) == start {
		return append(line, "{}"...)
	}
	return line[:len(line)-1]
}

// appendAttributes puts a space after each one.
func appendAttributes(line []byte, o object.Object) []byte {
	count := 0
	for _, member := range o.Items {
		if slices.Contains(dullKeys, member.Name) {
			continue
		}
		count++
		if count > summaryAttributes {
			return append(line, "... "...)
		}
		line = append(appendBrief(append(appendName(line, member.Name), '='), member), ' ')
	}
	return line
}

func appendName(line []byte, name string) []byte {
	if len(name) <= summaryName {
		return append(line, name...)
	}
	return fmt.Appendf(line, "%.*s...", summaryName, name)
}

func appendBrief(line []byte, v value.Value) []byte {
	switch codec.KindOf(&v) {
	case codec.Int:
		return strconv.AppendInt(line, codec.IntOf(&v), 10)
	case codec.Float:
		f, _ := v.Float()
		return appendShort(line, f)
	case codec.String:
		text := fmt.Sprintf("%.*s", summaryText, v.Text)
		line = strconv.AppendQuote(line, text)
		if len(text) < len(v.Text) {
			line = append(line, "..."...)
		}
		return line
	case codec.Map:
		return append(line, "{...}"...)
	case codec.List:
		return appendItems(line, v.Items)
	}
	return append(line, "none"...)
}

func appendItems(line []byte, items []value.Value) []byte {
	line = append(line, '[')
	for i, item := range items {
		if i > 0 {
			line = append(line, ' ')
		}
		if i == summaryItems || item.IsBranch() {
			return append(line, "...]"...)
		}
		line = appendBrief(line, item)
	}
	return append(line, ']')
}
