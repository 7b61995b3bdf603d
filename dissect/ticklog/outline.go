package ticklog

import (
	"fmt"
	"regexp"
	"slices"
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
var timePrefix = regexp.MustCompile(`^\[?(?:[\d./-]{5,10}[T -]\d\d[:.]\d\d[:.]|\d\d:\d\d:)\d\d(?:[.,:]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]? ?`)

// Outline turns free text into a heading over its lines. A line stands under the
// last one that is less indented. What follows "name:" or "name =" is its value,
// and JSON there is a tree, however it is indented. A line's Start is its number, from 0.
//
// Most of a dump is equal at all peers, so a heading may hold its lines as text
// until [Unfold] is called.
func (l *Log) Outline(text string) value.Value {
	options := l.schema.options
	hasSecrets := !options.ShowSecrets && dissect.SecretNameEnd(text) >= 0
	hasIgnored := slices.ContainsFunc(options.Ignore, func(name string) bool {
		return strings.Contains(strings.ToLower(text), strings.ToLower(lastName(name)))
	})
	if !hasSecrets && !hasIgnored {
		return value.Value{Kind: value.Map, End: headingMark, Items: []value.Value{{Kind: value.Bytes, Text: text}}}
	}
	o := outliner{text: text, schema: l.schema}
	o.advance()
	root := value.Value{Kind: value.Map, End: headingMark, Items: o.block(-1, 0)}
	if hasSecrets {
		conceal("", root.Items)
	}
	return root
}

func isFolded(v value.Value) bool {
	return IsHeading(v) && len(v.Items) == 1 && v.Items[0].Kind == value.Bytes
}

// Unfold returns a heading with the lines right under it as its items, and any other value as it is.
func Unfold(v value.Value) value.Value {
	if isFolded(v) {
		o := outliner{text: v.Items[0].Text, number: v.Items[0].Start}
		o.advance()
		v.Items = o.block(-1, 0)
	}
	return v
}

// LinesUnder counts the lines under a heading.
func LinesUnder(v value.Value) int {
	if isFolded(v) {
		return strings.Count(strings.TrimSpace(v.Items[0].Text), "\n") + 1
	}
	return len(v.Items)
}

type outliner struct {
	schema *schema // nil to leave the headings folded
	text   string
	start  int    // of the line
	rest   string // from its first word on
	line   string // without its indentation; empty at the end
	indent int
	number int // of the line, from 0
	next   int // where in text the next line starts
}

// advance goes to the next line that is not empty.
func (o *outliner) advance() {
	for o.line = ""; o.line == "" && o.next < len(o.text); {
		o.number += strings.Count(o.text[o.start:o.next], "\n")
		o.start, o.rest = o.next, o.text[o.next:]
		if len(o.rest) > 1 && (o.rest[0] == '[' || o.rest[0]-'0' <= 9) && o.rest[1]-'0' <= 9 {
			o.rest = o.rest[len(timePrefix.FindString(o.rest[:min(len(o.rest), 40)])):]
		}
		for o.indent = 0; o.indent < len(o.rest) && (o.rest[o.indent] == ' ' || o.rest[o.indent] == '\t'); {
			o.indent++
		}
		o.rest = o.rest[o.indent:]
		if strings.HasPrefix(o.rest, "- ") { // an item stands under a line of the same indentation
			o.rest, o.indent = o.rest[2:], o.indent+1
		}
		line, _, _ := strings.Cut(o.rest, "\n")
		o.line = strings.TrimRight(line, " \t\r")
		o.passTo(len(line))
	}
}

// passTo makes the next line the one after a line end in rest.
func (o *outliner) passTo(end int) { o.next = min(len(o.text), len(o.text)-len(o.rest)+end+1) }

// block reads the lines that are indented more than their heading.
func (o *outliner) block(indent, depth int) (lines []value.Value) {
	for o.line != "" && o.indent > indent {
		own, number := o.indent, o.number
		line := o.entry()
		line.Start = number
		o.advance()
		if o.line != "" && o.indent > own && depth < value.MaxDepth {
			if line.IsBranch() {
				line.Text = line.String()
			}
			line.Kind, line.End = value.Map, headingMark
			if o.schema == nil {
				line.Items = []value.Value{o.folded(own)}
			} else {
				line.Items = o.block(own, depth+1)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// folded passes over a block, and returns its text.
func (o *outliner) folded(indent int) value.Value {
	start, block := o.start, value.Value{Kind: value.Bytes, Start: o.number}
	for end := start; ; o.advance() {
		if o.line == "" || o.indent <= indent {
			block.Text = o.text[start:end]
			return block
		}
		if last := o.line[len(o.line)-1]; last == '{' || last == '[' {
			o.passTo(endOfBrackets(o.rest, len(o.line)))
		}
		end = o.next
	}
}

// endOfBrackets returns the end of the line that closes the bracket at the end of the first.
func endOfBrackets(text string, firstEnd int) int {
	depth, isQuoted := 1, false
	for i := firstEnd; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' && depth <= 0:
			return i
		case c == '\n' || c == '"':
			isQuoted = c == '"' && !isQuoted
		case c == '\\':
			i++
		case !isQuoted && c != '(' && c != ')':
			depth += int(nesting[c])
		}
	}
	return len(text)
}

// isPicture reports whether a line draws a row of a board, whose indentation is part of the state.
func isPicture(line string) bool {
	return strings.Trim(line, "#@. ") == "" && strings.Count(line, "#")+strings.Count(line, "@") > 1
}

// entry reads the line's name and value.
func (o *outliner) entry() value.Value {
	if pairs, ok := splitPairs(o.line); ok {
		return o.pruned(pairs)
	}
	if o.indent > 0 && isPicture(o.line) {
		return value.OfString(fmt.Sprintf("%s column=%d", o.line, o.indent+1))
	}
	name, text := splitLine(o.line)
	if strings.ContainsAny(text, "{[") && (text[0] == '{' || text[0] == '[' || strings.HasSuffix(text, "{")) {
		start := len(o.line) - len(text)
		tree, err := value.ReadPrinted(o.rest[start:])
		after, _, _ := strings.Cut(o.rest[start+tree.End:], "\n")
		end := start + tree.End + len(after)
		isUnclosed := err != nil && end+1 >= len(o.rest) && end > len(o.line)+1
		if tree.IsBranch() && (isUnclosed || err == nil && strings.Trim(after, " \t\r,;") == "") {
			o.passTo(end)
			if isUnclosed {
				tree.End = unclosedMark
			}
			return o.pruned(tree.Named(name))
		}
	}
	return value.OfString(text).Named(name)
}

func (o *outliner) pruned(line value.Value) value.Value {
	if o.schema == nil || len(o.schema.ignored) == 0 {
		return line
	}
	return o.schema.pruned(line, dotted(line.Name))
}

// splitPairs reads a line such as "unit 7 x=1 hp=2", whose first words are its name.
func splitPairs(line string) (pairs value.Value, ok bool) {
	if strings.Count(line, "=") < 2 || strings.ContainsAny(line, "{[") {
		return pairs, false
	}
	pairs.Kind = value.Map
	for word := range strings.FieldsSeq(line) {
		name, text, isPair := strings.Cut(strings.TrimRight(word, ",;"), "=")
		switch n := len(pairs.Items); {
		case isPair && name != "" && text != "":
			pairs.Items = append(pairs.Items, value.OfString(text).Named(name))
		case n > 0:
			pairs.Items[n-1].Text += " " + word
		default:
			pairs.Name = strings.TrimSpace(pairs.Name + " " + strings.TrimSuffix(word, ":"))
		}
	}
	return pairs, len(pairs.Items) > 1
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
