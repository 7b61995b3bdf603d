package filter

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tickshark/tickshark/dissect"
)

// Completion is what could stand at the cursor.
type Completion struct {
	// Start and End bound the characters, counted from 0, that a candidate's
	// Name replaces.
	Start, End int
	Candidates []dissect.FieldInfo // the best first
}

var (
	wordBefore = regexp.MustCompile(`"?[\pL\pN_.][-\pL\pN_.]*$|"?$`)
	wordAfter  = regexp.MustCompile(`^[-\pL\pN_.]*`)
	// comparedField finds the field whose value is being typed.
	comparedField = regexp.MustCompile(`([\w.]+)\s*(?:[=!<>]=|[=<>]|\s(?:eq|ne|lt|le|gt|ge|contains|matches)\s|\sin\s*\{[^}]*)\s*$`)
	// endsOperand finds text that an operator must follow.
	endsOperand = regexp.MustCompile(`[\pL\pN_")}]\s+$`)
	endsKeyword = regexp.MustCompile(`(?:^|\W)(?:and|or|xor|not)\s+$`)
)

var operatorWords = []dissect.FieldInfo{
	{Name: "and", Help: "Both hold; also &&"},
	{Name: "or", Help: "Either holds; also ||"},
	{Name: "contains", Help: "Text or bytes hold this part"},
	{Name: "matches", Help: "Text fits a regular expression"},
	{Name: "in", Help: "One of a set, such as {1, 2, 5..9}"},
}

// Complete offers the fields, values or operators that fit the word at the
// cursor, which counts characters from 0.
func Complete(text string, cursor int, infos []dissect.Info) Completion {
	runes := []rune(text)
	cursor = max(0, min(cursor, len(runes)))
	head := string(runes[:cursor])
	typed := wordBefore.FindString(head)
	before := head[:len(head)-len(typed)]
	done := Completion{
		Start: utf8.RuneCountInString(before),
		End:   cursor + utf8.RuneCountInString(wordAfter.FindString(string(runes[cursor:]))),
	}
	names := newCatalog(infos)
	compared := comparedField.FindStringSubmatch(before)
	switch {
	case strings.Count(before, `"`)%2 == 1:
	case compared != nil && names.fields[compared[1]].choices != nil:
		if strings.HasPrefix(typed, `"`) && done.End < len(runes) && runes[done.End] == '"' {
			done.End++
		}
		for _, choice := range slices.Compact(slices.Sorted(slices.Values(names.fields[compared[1]].choices))) {
			if strings.HasPrefix(choice, strings.TrimPrefix(typed, `"`)) {
				done.Candidates = append(done.Candidates, dissect.FieldInfo{Name: strconv.Quote(choice), Type: dissect.TextField})
			}
		}
	case compared != nil && !strings.Contains(typed, "."): // most likely a value
	case compared == nil && endsOperand.MatchString(before) && !endsKeyword.MatchString(before):
		for _, word := range operatorWords {
			if strings.HasPrefix(word.Name, typed) {
				done.Candidates = append(done.Candidates, word)
			}
		}
	default:
		done.Candidates = names.startingWith(strings.ToLower(typed))
	}
	return done
}

// startingWith returns the fields that start with typed, the shallowest first,
// and then those of which a later part does.
func (c catalog) startingWith(typed string) []dissect.FieldInfo {
	var first, later []dissect.FieldInfo
	for _, name := range c.names() {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, typed) {
			first = append(first, c.fields[name].FieldInfo)
		} else if strings.Contains(lower, "."+typed) {
			later = append(later, c.fields[name].FieldInfo)
		}
	}
	slices.SortStableFunc(first, func(a, b dissect.FieldInfo) int { return strings.Count(a.Name, ".") - strings.Count(b.Name, ".") })
	return append(first, later...)
}
