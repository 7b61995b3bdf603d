package ticklog

import (
	"regexp"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// IsHeading reports whether v is a line of an outline with lines under it. Its
// Name and Text are the line's own name and value, either of which may be empty.
func IsHeading(v value.Value) bool { return v.Kind == value.Map && v.End == headingMark }

// IsUnclosed reports whether v is a tree in an outline whose text ends within it.
func IsUnclosed(v value.Value) bool { return v.End == unclosedMark }

// The nodes of an outline have no range of bytes, and these stand in its place.
const (
	headingMark  = -1
	unclosedMark = -3
)

// timePrefix is what a logger puts before each line of a dump.
var timePrefix = regexp.MustCompile(`^\[?(?:[\d./-]{5,10}[T -])?\d\d[:.]\d\d[:.]\d\d(?:[.,:]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]? ?`)

// Outline turns free text into a heading over its lines. A line stands under the
// last one that is less indented. What follows "name:" or "name =" is its value,
// and JSON there is a tree, however it is indented. A line's Start is its number, from 0.
func (l *Log) Outline(text string) value.Value {
	o := outliner{rest: text, schema: l.schema}
	o.advance()
	root := value.Value{Kind: value.Map, End: headingMark, Items: o.block(-1, 0)}
	if !l.schema.options.ShowSecrets && dissect.IsSecretName(text) {
		conceal(root.Items)
	}
	return root
}

type outliner struct {
	schema *schema
	rest   string // from the start of line on
	line   string // without its indentation; empty at the end
	indent int
	number int // of the line, from 0
	next   int // where in rest the next line starts
}

// advance goes to the next line that is not empty.
func (o *outliner) advance() {
	for o.line = ""; o.line == "" && o.next < len(o.rest); {
		o.number += strings.Count(o.rest[:o.next], "\n")
		o.rest = o.rest[o.next:]
		if len(o.rest) > 1 && (o.rest[0] == '[' || o.rest[0]-'0' <= 9) && o.rest[1]-'0' <= 9 {
			o.rest = o.rest[len(timePrefix.FindString(o.rest[:min(len(o.rest), 40)])):]
		}
		body := strings.TrimLeft(o.rest, " \t")
		o.indent = len(o.rest) - len(body)
		if strings.HasPrefix(body, "- ") { // an item stands under a line of the same indentation
			body, o.indent = body[2:], o.indent+1
		}
		line, _, _ := strings.Cut(body, "\n")
		o.rest, o.next, o.line = body, len(line)+1, strings.TrimSpace(line)
	}
}

// block reads the lines that are indented more than their heading.
func (o *outliner) block(indent, depth int) (lines []value.Value) {
	for o.line != "" && o.indent > indent {
		own := o.indent
		number := o.number
		line := o.entry()
		line.Start = number
		o.advance()
		if o.line != "" && o.indent > own && depth < value.MaxDepth {
			if line.IsBranch() {
				line.Text = line.String()
			}
			line.Kind, line.End, line.Items = value.Map, headingMark, o.block(own, depth+1)
		}
		lines = append(lines, line)
	}
	return lines
}

// entry reads the line's name and value.
func (o *outliner) entry() value.Value {
	name, text := splitLine(o.line)
	if strings.ContainsAny(text, "{[") && (text[0] == '{' || text[0] == '[' || strings.HasSuffix(text, "{")) {
		start := len(o.line) - len(text)
		tree, err := value.ReadPrinted(o.rest[start:])
		after, _, _ := strings.Cut(o.rest[start+tree.End:], "\n")
		end := start + tree.End + len(after) + 1
		isUnclosed := err != nil && end >= len(o.rest) && end > o.next
		if tree.IsBranch() && (isUnclosed || err == nil && strings.Trim(after, " \t\r,;") == "") {
			if o.next = end; isUnclosed {
				tree.End = unclosedMark
			}
			if len(o.schema.ignored) > 0 {
				tree = o.schema.pruned(tree, dotted(name))
			}
			return tree.Named(name)
		}
	}
	return value.OfString(text).Named(name)
}

// splitLine parts a line at the first sign that can end a name.
func splitLine(line string) (name, text string) {
	const longestName = 120
	for i := 1; i < min(len(line), longestName) && line[0] != '{'; i++ {
		c := line[i]
		if c == '=' || c == ':' && (i+1 == len(line) || line[i+1] == ' ' || line[i+1] == '\t') {
			return strings.Trim(line[:i], ` "`), strings.TrimSpace(line[i+1:])
		}
	}
	return "", line
}
