package spell

import (
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// isQuoted reports whether a value is a text in a notation that has types, such as
// JSON. A cell or a word is a String too, but has no range of bytes.
func isQuoted(v value.Value) bool { return v.Kind == value.String && v.End > 0 }

// isLiteral reports whether a value needs no quotes. Writers do put them around
// what is not finite, or too long for a float64.
func isLiteral(v value.Value) bool {
	text := v.String()
	return text == "true" || text == "false" || text == "null" || value.IsNumber(text) && !isNotFinite(text) && len(text) <= digitsOfSpreadsheet
}

// DifferInQuotes reports whether a literal stands in quotes, and the other value is one without.
func DifferInQuotes(text, other value.Value) bool {
	return isQuoted(text) && other.Kind != value.String && !other.IsBranch() && isLiteral(text) && isLiteral(other)
}

// RestsOnQuotes reports whether two values that [Compare] finds the Same are so only if
// a quoted text is a number. Checksums and hex are written in quotes for want of another way.
func RestsOnQuotes(a value.Value, styleA Style, b value.Value, styleB Style) bool {
	x, y := a.Text, b.Text
	switch {
	case styleA.IsChecksum || styleA.IsHex || styleB.IsHex || withoutPrefix(x) != x || withoutPrefix(y) != y:
		return false
	case isQuoted(a) && isQuoted(b):
		return !strings.EqualFold(x, y) && !strings.Contains(x+y, "?") && !isNotFinite(x)
	}
	return DifferInQuotes(a, b) || DifferInQuotes(b, a)
}

// ByQuotes settles such values as [ByHabits] does: they are the Same only if the
// two logs write the field differently throughout.
func ByQuotes(a value.Value, ofA Habit, b value.Value, ofB Habit) Outcome {
	if !isQuoted(a) {
		a, ofA, b, ofB = b, ofB, a, ofA
	}
	switch {
	case isQuoted(b) && (ofA.texts[b.Text] || ofB.texts[a.Text]), !isQuoted(b) && ofA.bare+ofB.quoted > 0:
		return Respelt
	case isQuoted(b) && ofA.hasOwnTexts(ofB) && ofB.hasOwnTexts(ofA), !isQuoted(b) && ofA.quoted > 1:
		return Same
	}
	return Quoted
}

// hasOwnTexts reports whether a log has several texts that another never writes. One may be a version.
func (h *Habit) hasOwnTexts(other Habit) bool {
	const several = 3
	own := 0
	for text := range h.texts {
		if !other.texts[text] {
			own++
		}
		if own == several {
			return true
		}
	}
	return false
}
