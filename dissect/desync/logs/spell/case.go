package spell

import (
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// shortestHex is how many digits show that a word is a number, as those of a colour do.
const shortestHex = 6

// mayBeName reports whether a word of hex digits could as well be a name, such as a chess piece's b4.
func mayBeName(word string) bool {
	return len(word) < shortestHex && isHex(word) && withoutPrefix(word) == word && !value.IsNumber(word)
}

// RestsOnCase reports whether two texts that [Compare] finds the Same are so only
// if short words in two letter cases are hex.
func RestsOnCase(x string, styleX Style, y string) bool {
	if x == y || styleX.IsChecksum || !strings.EqualFold(x, y) {
		return false
	}
	for x != "" && y != "" {
		var a, b string
		a, x = cutWord(x)
		b, y = cutWord(y)
		if a != b && mayBeName(a) {
			return true
		}
	}
	return false
}

// noteCase takes in the letter case of a text's hex words.
// Within a longer text, one with no digit is rather English, as add is.
func (h *Habit) noteCase(text string) {
	for rest := text; rest != ""; {
		var word string
		word, rest = cutWord(rest)
		if !isHex(word) || value.IsNumber(word) || word != text && !strings.ContainsAny(word, "0123456789") {
			continue
		}
		word = withoutPrefix(word)
		if strings.ContainsAny(word, "abcdef") {
			h.lower++
		}
		if strings.ContainsAny(word, "ABCDEF") {
			h.upper++
		}
	}
}

// ByCase settles such texts as [ByHabits] does: they are the Same only if each
// log keeps to a letter case of its own.
func ByCase(ofX, ofY Habit) Outcome {
	switch {
	case min(ofX.lower, ofY.lower) > 0 || min(ofX.upper, ofY.upper) > 0:
		return Respelt
	case len(ofX.texts) < 2 || ofX.lower+ofX.upper < 2:
		return Cased
	}
	return Same
}
