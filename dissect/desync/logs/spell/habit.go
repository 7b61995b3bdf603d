package spell

import (
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// Habit is what one log has been seen to write in one field.
type Habit struct {
	texts   map[string]bool
	numbers int
	// The lengths of its shortest number, and of its longest in digits with a leading zero.
	shortest, longestPadded int
	// quoted and bare count the numbers, truth values and nulls with and without quotes.
	quoted, bare int
}

// Note takes in a value.
func (h *Habit) Note(v value.Value) {
	const mostTexts, longestText = 1024, 64
	text := v.Text
	if isLiteral(v) && isQuoted(v) {
		h.quoted++
	} else if isLiteral(v) {
		h.bare++
	}
	if h.texts == nil {
		h.texts = map[string]bool{}
	}
	if len(h.texts) < mostTexts && len(text) <= longestText {
		h.texts[strings.Clone(text)] = true
	}
	if !value.IsNumber(text) && !isHex(text) {
		return
	}
	if h.numbers == 0 || len(text) < h.shortest {
		h.shortest = len(text)
	}
	h.numbers++
	if value.HasLeadingZero(text) && value.IsNumber(text) {
		h.longestPadded = max(h.longestPadded, len(text))
	}
}

// NeedsHabits reports whether two spellings that [Compare] finds the Same could
// as well be two values: 0010 and 10 may be bit masks, and 1,234 a list.
func NeedsHabits(x string, styleX Style, y string, styleY Style) bool {
	_, baseX := digitsOf(x, styleX)
	_, baseY := digitsOf(y, styleY)
	switch {
	case x == y || styleX.IsChecksum || baseX != baseY || len(withoutPrefix(x)) < len(x) || len(withoutPrefix(y)) < len(y):
		return false
	case value.HasLeadingZero(x) || value.HasLeadingZero(y):
		return true
	}
	return !value.IsNumber(x) || !value.IsNumber(y)
}

// ByHabits settles such spellings. A program writes one value in one way, so
// they are the Same only if the two logs spell the field differently throughout.
func ByHabits(x string, ofX Habit, y string, ofY Habit) Outcome {
	if len(x) < len(y) {
		x, ofX, y, ofY = y, ofY, x, ofX
	}
	switch {
	case ofX.texts[y] || ofY.texts[x]:
		return Respelt
	case len(x) == len(y) || !value.HasLeadingZero(x):
		return Same
	case ofX.numbers < 2:
		return Padded
	case ofX.shortest < len(x) || ofY.longestPadded >= len(x):
		return Respelt
	}
	return Same
}
