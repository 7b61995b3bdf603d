package ticklog

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// SharedColumn gives a column the spelling and the place that it has for all logs.
type SharedColumn func(own string) (name string, place int)

// asOutline rewrites a dump in XML, INI or CSV as indented lines, so that each value
// stands under its entity. Lines keep their numbers as far as they can.
func asOutline(text string, shared SharedColumn) (_ string, firstTableLine int) {
	for _, rewrite := range []func(string) (string, bool){outlineOfXML, outlineOfINI} {
		if outline, ok := rewrite(text); ok {
			return outline, 0
		}
	}
	return outlineOfTable(text, shared)
}

// isIDName reports whether a name is one that tells entities apart.
func isIDName(name string) bool {
	return hasID(value.Value{Kind: value.Map, Items: []value.Value{value.OfInt(0).Named(name)}})
}

var section = regexp.MustCompile(`^\[([^][=,]+|[^][]+=[^][]+)\]\s*$`)

func outlineOfINI(text string) (string, bool) {
	var outline strings.Builder
	hasSection := false
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case line[0] == '[' && section.MatchString(line):
			hasSection, line = true, strings.ReplaceAll(trimmed[1:len(trimmed)-1], "=", " ")+"\n"
		case hasSection:
			outline.WriteByte(' ')
		case trimmed != "" && !strings.ContainsAny(trimmed[:1], ";#") && !strings.Contains(trimmed, "="), outline.Len() > firstBuffer:
			return "", false
		}
		outline.WriteString(line)
	}
	return outline.String(), hasSection
}

// outlineOfTable writes each row as a tree, named like "id 7". Other text stays as it is.
func outlineOfTable(text string, shared SharedColumn) (_ string, firstLine int) {
	const mostTitles = 8
	var titles string
	rest := text
	for i := range mostTitles {
		var header string
		header, rest, _ = strings.Cut(rest, "\n")
		if t := tableOver(header, rest); t != nil && !t.isTitleOver(rest) {
			return titles + "\n" + t.outline(rest, t.share(shared)), i + 1
		}
		titles += strings.TrimRight(separatorHint.ReplaceAllString(header, ""), ",;\t\r") + "\n"
	}
	return text, 0
}

// isTitleOver reports whether what passes for a header is a title: a spreadsheet has
// padded it with empty cells, or only the next line names a key.
func (t *table) isTitleOver(rows string) bool {
	if t.hasKey() {
		return false
	}
	header, rest, _ := strings.Cut(strings.TrimLeft(rows, "\r\n"), "\n")
	next := tableOver(header, rest)
	return next != nil && next.hasKey() || !slices.ContainsFunc(t.names[1:], func(name string) bool { return !strings.HasPrefix(name, unnamedColumn) })
}

func (t *table) hasKey() bool { return slices.ContainsFunc(t.names, isKeyName) }

func isKeyName(name string) bool { return isIDName(name) || PlainName(name) == "unit" }

// share respells the columns, and returns the one that tells the rows apart in all logs, or -1.
func (t *table) share(shared SharedColumn) (key int) {
	key, keyPlace := -1, 0
	for i := range t.names {
		place := i
		if shared != nil {
			t.names[i], place = shared(t.names[i])
		}
		if isKeyName(t.names[i]) && (key < 0 || place < keyPlace) {
			key, keyPlace = i, place
		}
	}
	return key
}

// separatorHint is a first line that spreadsheets heed.
var separatorHint = regexp.MustCompile(`^sep=.`)

// tableOver returns nil unless a line names the columns of the first rows under it.
func tableOver(header, rows string) *table {
	const triedRows = 3
	isOther := func(name string) bool { return !isLetter(name[0]) || strings.ContainsAny(name, ":={}") }
	for _, separator := range []byte(",;\t") {
		t := &table{separator: separator}
		t.names = t.namesIn([]byte(strings.TrimRight(header, "\r")))
		fits := len(t.names) > 1 && header[0] > ' ' && rows != "" && !slices.ContainsFunc(t.names, isOther)
		for i, rest := 0, rows; fits && i < triedRows && rest != ""; i++ {
			var row string
			row, rest, _ = strings.Cut(rest, "\n")
			t.split([]byte(row), byQuotes, len(t.names))
			fits = len(t.cells) == len(t.names) || strings.TrimSpace(row) == ""
		}
		if fits {
			return t
		}
	}
	return nil
}

func (t *table) outline(rows string, key int) string {
	var outline strings.Builder
	for row := range strings.Lines(rows) {
		line := []byte(strings.TrimRight(row, "\r\n"))
		if strings.Trim(row, " \"\r\n"+string(t.separator)) == "" {
			outline.WriteByte('\n')
			continue
		}
		t.split(line, byQuotes, len(t.names))
		if len(t.cells) != len(t.names) {
			outline.WriteString(row)
			continue
		}
		title := "row"
		if key >= 0 {
			title = t.names[key] + " " + label(string(t.cell(line, key)))
		}
		outline.WriteString(withoutSigns.Replace(title) + ": {")
		for i, name := range t.names {
			if i != key && len(t.cell(line, i)) > 0 {
				fmt.Fprintf(&outline, "%q:%q,", name, t.cell(line, i))
			}
		}
		outline.WriteString("}\n")
	}
	return outline.String()
}

// withoutSigns keeps a title from being read as a name with a value.
var withoutSigns = strings.NewReplacer("=", " ", ": ", " ", "\n", " ")

// outlineOfXML writes an element as its name and ID, with its attributes and its content under that.
func outlineOfXML(text string) (string, bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "<") {
		return "", false
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict, decoder.CharsetReader = false, func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var o xmlOutline
	for {
		start := decoder.InputOffset()
		row, _ := decoder.InputPos()
		token, err := decoder.RawToken()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				o.text.WriteString("\n" + text[start:]) // it is still compared
			}
			return o.text.String(), o.hasClosed
		}
		o.add(token, row)
	}
}

type xmlOutline struct {
	text        strings.Builder
	depth, rows int
	isBare      bool // the last line is an element's name, with no value
	hasClosed   bool
}

func (o *xmlOutline) add(token xml.Token, row int) {
	switch token := token.(type) {
	case xml.StartElement:
		title := token.Name.Local
		// XML gives attributes no order.
		slices.SortStableFunc(token.Attr, func(a, b xml.Attr) int { return strings.Compare(a.Name.Local, b.Name.Local) })
		if id := idAmong(token); id >= 0 {
			title += " " + token.Attr[id].Value
			token.Attr = slices.Delete(token.Attr, id, id+1)
		}
		o.line(withoutSigns.Replace(title)+":", row)
		o.depth, o.isBare = o.depth+1, true
		for _, a := range token.Attr {
			o.line(a.Name.Local+": "+strings.ReplaceAll(a.Value, "\n", `\n`), row)
		}
	case xml.EndElement:
		o.depth, o.isBare, o.hasClosed = max(o.depth-1, 0), false, true
	case xml.CharData:
		content := strings.TrimSpace(string(token))
		if o.isBare && content != "" && !strings.Contains(content, "\n") {
			o.text.WriteString(" " + content)
			o.isBare = false
			return
		}
		for line := range strings.Lines(content) {
			o.line(strings.TrimSpace(line), row)
		}
	}
}

// idAmong returns the attribute that best tells elements apart, or -1. One that
// names a secret goes first, so that all under it is masked. A unit's unit_id goes before its owner_id.
func idAmong(element xml.StartElement) int {
	var own, others []value.Value
	for i, a := range element.Attr {
		id := value.OfString(a.Value).Named(a.Name.Local)
		switch {
		case !isIDName(id.Name):
		case dissect.SecrecyOf(id.Text) != dissect.Public:
			return i
		case strings.HasPrefix(strings.ToLower(id.Name), strings.ToLower(element.Name.Local)):
			own = append(own, id)
		default:
			others = append(others, id)
		}
	}
	ids := value.Value{Kind: value.Map, Items: append(own, others...)}
	name := value.IDName(value.Value{Kind: value.List, Items: []value.Value{ids}})
	return slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name })
}

func (o *xmlOutline) line(text string, row int) {
	ends := max(row-1-o.rows, min(o.text.Len(), 1))
	o.rows, o.isBare = o.rows+ends, false
	o.text.WriteString(strings.Repeat("\n", ends) + strings.Repeat(" ", min(o.depth, value.MaxDepth)) + text)
}
