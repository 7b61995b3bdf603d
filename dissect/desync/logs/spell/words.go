package spell

import (
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tickshark/tickshark/dissect/value"
)

// agreeInWords reports whether two texts differ only in how they spell and align
// their numbers, and in the letter case of hex and of true and false.
func agreeInWords(x, y string) bool {
	x, y = plain(x), plain(y)
	for x != "" && y != "" {
		var a, b string
		a, x = cutWord(x)
		b, y = cutWord(y)
		if a != b && !isOneWord(a, b) && (!isSpace(a[0]) || !isSpace(b[0]) || !startsNumber(x)) {
			return false
		}
	}
	return x == y
}

// signs holds what cutWord would take apart.
var signs = strings.NewReplacer("−", "-", "-nan(ind)", "nan", "-nan", "nan")

func plain(text string) string { return signs.Replace(strings.TrimSpace(norm.NFC.String(text))) }

// hexFloat reads what %a writes.
func hexFloat(word string) (f float64, ok bool) {
	if withoutPrefix(word) == word {
		return 0, false
	}
	f, err := strconv.ParseFloat(word, 64)
	return f, err == nil
}

func isOneWord(a, b string) bool {
	if strings.EqualFold(a, b) && (isHex(a) && len(a) > 1 || strings.EqualFold(a, "true") || strings.EqualFold(a, "false")) {
		return true
	}
	if f, ok := hexFloat(a); ok {
		g, ok := hexFloat(b)
		return ok && f == g
	}
	return value.IsNumber(a) && value.IsNumber(b) && value.Equal(number(a), number(b))
}

func isSpace(c byte) bool  { return c == ' ' || c == '\t' }
func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 }

func startsNumber(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return text != "" && isDigit(text[0])
}

// cutWord cuts off a word or a number, a run of spaces, or one other byte.
func cutWord(text string) (word, rest string) {
	first, end := text[0], 1
	for ; end < len(text); end++ {
		c := text[end]
		isSign := (c == '+' || c == '-') && (text[end-1]|0x20 == 'e' || text[end-1]|0x20 == 'p')
		isInNumber := isDigit(first) && (c == '.' || isSign) && end+1 < len(text) && isHex(text[end+1:end+2])
		isInWord := (isLetter(first) || isDigit(first)) && (isLetter(c) || isDigit(c))
		if !isInNumber && !isInWord && (!isSpace(first) || !isSpace(c)) {
			break
		}
	}
	return text[:end], text[end:]
}
