package atlas

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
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
	if o.Serialno.Int() != 0 {
		line = fmt.Appendf(line, " [#%d]", o.Serialno.Int())
	}
	if o.Refno.Int() != 0 || notes.requestFrame != 0 {
		line = append(line, " [reply"...)
		if o.Refno.Int() != 0 {
			line = fmt.Appendf(line, " to #%d", o.Refno.Int())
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
	if line = appendName(line, o.Type()); len(o.Type()) == 0 {
		line = append(line, untypedKind...)
	}
	for _, key := range [...]string{"from", "to"} {
		if id := o.Get(key); len(id.Text()) > 0 {
			line = appendName(append(append(append(line, ' '), key...), ' '), id.Text())
		}
	}
	count := 0
	for argument := range o.Arguments {
		if count++; count > summaryArguments || depth >= summaryNesting {
			continue
		}
		separator := "; "
		if count == 1 {
			separator = ": "
		}
		line = appendObject(append(line, separator...), object.Of(argument), depth+1)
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
		if text := o.Get(key); text.Kind() == codec.String {
			return appendBrief(line, text)
		}
	}
	start := len(line)
	if o.IsDefinition() {
		line = append(appendName(line, o.Category.Text()), ' ')
	} else if len(o.Type()) > 0 {
		line = append(appendName(line, o.Type()), ' ')
	}
	if id := o.Get("id").Text(); len(id) > 0 {
		line = append(appendName(line, id), ' ')
	}
	for _, key := range [...]string{"name", "username"} {
		if name := o.Get(key); name.Exists() {
			line = append(appendBrief(line, name), ' ')
			break
		}
	}
	if line = appendAttributes(line, o); len(line) == start {
		return append(line, "{}"...)
	}
	return line[:len(line)-1]
}

// appendAttributes puts a space after each one.
func appendAttributes(line []byte, o object.Object) []byte {
	count := 0
	for member := range o.All {
		if slices.ContainsFunc(dullKeys, func(key string) bool { return key == string(member.Key()) }) {
			continue
		}
		if count++; count > summaryAttributes {
			return append(line, "... "...)
		}
		line = append(appendBrief(append(appendName(line, member.Key()), '='), member), ' ')
	}
	return line
}

func appendName(line, name []byte) []byte {
	if len(name) <= summaryName {
		return append(line, name...)
	}
	return fmt.Appendf(line, "%.*s...", summaryName, name)
}

func appendBrief(line []byte, value codec.Value) []byte {
	switch value.Kind() {
	case codec.Int:
		return strconv.AppendInt(line, value.Int(), 10)
	case codec.Float:
		return appendShort(line, value.Float())
	case codec.String:
		text := fmt.Sprintf("%.*s", summaryText, value.Text())
		if line = strconv.AppendQuote(line, text); len(text) < len(value.Text()) {
			line = append(line, "..."...)
		}
		return line
	case codec.Map:
		return append(line, "{...}"...)
	case codec.List:
		return appendItems(line, value)
	}
	return append(line, "none"...)
}

func appendItems(line []byte, list codec.Value) []byte {
	line = append(line, '[')
	count := 0
	for item := range list.All {
		if count++; count > 1 {
			line = append(line, ' ')
		}
		if count > summaryItems || item.Kind() >= codec.List {
			return append(line, "...]"...)
		}
		line = appendBrief(line, item)
	}
	return append(line, ']')
}
