package spell

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tickshark/tickshark/dissect/value"
)

// agreeInWords reports whether two texts differ only in how they spell and align
// their numbers, and in the letter case of hex and of true and false.
func agreeInWords(x, y string) bool {
	x, y = strings.TrimSpace(norm.NFC.String(x)), strings.TrimSpace(norm.NFC.String(y))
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

func isOneWord(a, b string) bool {
	if strings.EqualFold(a, b) && (isHex(a) && len(a) > 1 || strings.EqualFold(a, "true") || strings.EqualFold(a, "false")) {
		return true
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
		isSign := (c == '+' || c == '-') && text[end-1]|0x20 == 'e'
		isInNumber := isDigit(first) && (c == '.' || isSign) && end+1 < len(text) && isDigit(text[end+1])
		isInWord := (isLetter(first) || isDigit(first)) && (isLetter(c) || isDigit(c))
		if !isInNumber && !isInWord && (!isSpace(first) || !isSpace(c)) {
			break
		}
	}
	return text[:end], text[end:]
}
