package spell

import (
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

const (
	// shortestHex is how many digits show that a word is a number, as those of a colour do.
	shortestHex = 6
	// tellingWords in another letter case show that a writer has it so.
	tellingWords = 3
)

// mayBeName reports whether a word of hex digits could as well be a name, such as a chess piece's b4.
func mayBeName(word string) bool {
	return len(word) < shortestHex && word[0] != '0' && isHex(word) && !value.IsNumber(word)
}

// RestsOnCase reports whether two texts that [Compare] finds the Same are so only if
// a word or two in another letter case are hex, which nothing in the texts shows.
func RestsOnCase(x, y string) bool {
	names := 0
	for x, y = plain(x), plain(y); x != "" && y != ""; {
		var a, b string
		a, x = cutWord(x)
		b, y = cutWord(y)
		switch {
		case a == b || !isHex(a) || !strings.EqualFold(a, b):
		case mayBeName(a):
			names++
		default:
			return false
		}
	}
	return names > 0 && names < tellingWords
}

// ByCase settles such texts as [ByQuotes] does: they are the Same only if the two
// logs write the field differently throughout.
func ByCase(x string, ofX Habit, y string, ofY Habit) Outcome {
	switch {
	case ofX.texts[y] || ofY.texts[x]:
		return Respelt
	case ofX.hasOwnTexts(ofY) && ofY.hasOwnTexts(ofX):
		return Same
	}
	return Cased
}
