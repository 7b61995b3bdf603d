package ticklog

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// lineFilter leaves out the lines that hold an ignored text.
type lineFilter struct{ texts [][]byte }

// newLineFilter keeps those ignored texts that name no field of the log.
func newLineFilter(c choice, start []byte) (f lineFilter) {
	for _, text := range c.schema.options.Ignore {
		isField := false
		switch format := c.format.(type) {
		case *table:
			isField = isWord(text) || slices.ContainsFunc(format.names, func(name string) bool { return PlainName(name) == PlainName(text) })
		case *patterns:
			isField = slices.ContainsFunc(format.all, func(p *Pattern) bool {
				return slices.ContainsFunc(p.holes, func(h hole) bool { return h.name == text })
			})
		default:
			asName, err := regexp.Compile(`(?i)\b` + regexp.QuoteMeta(text) + `(?:["']? ?[:=]| -?\d)`)
			isField = err != nil || asName.Match(start) || isWord(text) && !bytes.Contains(start, []byte(text))
		}
		if !isField && text != "" {
			f.texts = append(f.texts, []byte(text))
		}
	}
	return f
}

// drops reports whether to leave out a line. One that opens a bracket stays, or
// the rest would lose its shape. So does one in which the text names one value of several.
func (f lineFilter) drops(line []byte, s *skimmed) bool {
	line = bytes.TrimSpace(line)
	if len(line) == 0 || s.lines > 1 || nesting[line[len(line)-1]] > 0 {
		return false
	}
	return slices.ContainsFunc(f.texts, func(text []byte) bool { return holdsWhole(line, text) && !isOneOfSeveral(line, text) })
}

func isOneOfSeveral(line, name []byte) bool {
	before, after, _ := bytes.Cut(line, name)
	after = bytes.TrimLeft(after, `"' `)
	if len(after) == 0 || after[0] != '=' && after[0] != ':' {
		return false
	}
	_, arePairs := splitPairs(string(line))
	return arePairs && after[0] == '=' || bytes.Contains(before, []byte("{"))
}

// holdsWhole reports whether text stands in line, and not only within a longer word.
func holdsWhole(line, text []byte) bool {
	for at := 0; ; at++ {
		i := bytes.Index(line[at:], text)
		if i < 0 {
			return false
		}
		at += i
		end := at + len(text)
		if (at == 0 || !isLetter(line[at-1]) || !isLetter(text[0])) && (end == len(line) || !isLetter(line[end]) || !isLetter(line[end-1])) {
			return true
		}
	}
}

// kept returns the lines of a text that are not left out, each under its own number.
func (f lineFilter) kept(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if !f.drops([]byte(line), &skimmed{}) {
			kept.WriteString(line)
		} else {
			kept.WriteByte('\n')
		}
	}
	return kept.String()
}
