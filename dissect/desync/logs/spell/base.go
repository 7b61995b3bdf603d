package spell

import (
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// spelling is what a column's values show of their base.
type spelling struct {
	hasLetters, hasPrefix, hasOther, isPadded bool
}

func (s *spelling) note(text string) {
	digits, hasPrefix := strings.CutPrefix(strings.ToLower(text), "0x")
	switch {
	case text == "":
	case strings.Trim(digits, "0123456789abcdef?") != "":
		s.hasOther = s.hasOther || value.IsNumber(text) && !strings.HasSuffix(text, ".0")
	case hasPrefix:
		s.hasPrefix = true
	case !value.IsNumber(text):
		s.hasLetters = true
	default:
		s.isPadded = s.isPadded || len(text) > 1 && text[0] == '0'
	}
}

// Bases decides for each log whether the plain digits of a field are hex. Each
// row holds the logs' texts of one value, empty where a log lacks it. Beside a
// log that is plainly in hex, the reading that agrees with it wins.
func Bases(rows [][]string, logs int) (isHex []bool) {
	spellings := make([]spelling, logs)
	for _, row := range rows {
		for i, text := range row {
			spellings[i].note(text)
		}
	}
	isPadded := slices.ContainsFunc(spellings, func(s spelling) bool { return s.isPadded })
	reference := slices.IndexFunc(spellings, func(s spelling) bool { return s.hasLetters && !s.hasOther || s.hasPrefix })
	for i, s := range spellings {
		switch {
		case s.hasOther || s.hasLetters || s.hasPrefix:
			isHex = append(isHex, s.hasLetters && !s.hasOther)
		case reference < 0:
			isHex = append(isHex, isPadded && !slices.ContainsFunc(spellings, func(s spelling) bool { return s.hasOther }))
		default:
			style := Style{IsHex: spellings[reference].hasLetters}
			lead := leadOfHex(rows, i, reference, style)
			isHex = append(isHex, lead > 0 || lead == 0 && (style.IsHex || s.isPadded))
		}
	}
	return isHex
}

// leadOfHex counts how much more often a log agrees with another if it is read as hex.
func leadOfHex(rows [][]string, log, other int, otherStyle Style) (lead int) {
	for _, row := range rows {
		want, ok := Whole(row[other], otherStyle)
		if n, isWhole := Whole(row[log], Style{IsHex: true}); ok && isWhole && n.Cmp(want) == 0 {
			lead++
		}
		if n, isWhole := Whole(row[log], Style{}); ok && isWhole && n.Cmp(want) == 0 {
			lead--
		}
	}
	return lead
}
