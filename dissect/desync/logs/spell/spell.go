// Package spell says whether two texts from logs are one value.
package spell

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tickshark/tickshark/dissect/value"
)

// Style is how one log writes one field.
type Style struct {
	IsHex      bool // plain digits are hex
	IsChecksum bool // so only its bits count, and not its sign
	// HasUnknownDigits means that a question mark among hex digits stands for one that is not known.
	HasUnknownDigits bool
	// HasUnknownParts means the same of a question mark in any text.
	HasUnknownParts bool
}

// Outcome is how two values compare.
type Outcome uint8

// The outcomes.
const (
	Same Outcome = iota
	Different

	// These may be one value, and no history could tell.

	Rounded    // one whole number has lost digits
	Encoded    // one text is not UTF-8
	Garbled    // one is the other cut short, or with other output behind it
	Unwritable // one is -0 or not finite, and the other what some writers put for that
	Padded     // one has leading zeros, and nothing shows whether they count
	Quoted     // one stands in quotes, and nothing shows whether it is a text or a number
	Cased      // they differ in letter case, and nothing shows whether they are hex
	Title      // they stand above a table, and may be no state

	// These are differences, unless the two logs differ so all along.

	Shorter // one fraction is the other with fewer digits
	Respelt // one number has another sign, other separators, leading zeros, quotes or letter case
	NaN     // one is NaN, which some tools write for no value
)

// IsUnknown reports whether the values can count neither as equal nor as different.
func (o Outcome) IsUnknown() bool { return o >= Rounded && o <= Title }

// Compare tells two values apart by what they mean. Where it finds two spellings
// the Same, [NeedsHabits] says whether that rests on their writers.
func Compare(a value.Value, styleA Style, b value.Value, styleB Style) Outcome {
	switch {
	case a.IsBranch() || b.IsBranch() || len(a.Items)+len(b.Items) > 0 || !a.Exists() || !b.Exists():
		return sameIf(value.Equal(a, b))
	case a.Kind == value.Null && isNotFinite(b.Text) || b.Kind == value.Null && isNotFinite(a.Text):
		return Unwritable
	case a.Kind == value.Null || b.Kind == value.Null:
		return sameIf(a.String() == b.String())
	case a.Text == b.Text:
		return Same
	}
	if !styleA.IsChecksum && strings.EqualFold(a.Text, b.Text) && (isMixedHex(a.Text) || isMixedHex(b.Text)) {
		return Different
	}
	outcome := compareScalars(a.Text, styleA, b.Text, styleB)
	if outcome == Different && styleA.IsChecksum && (isTorn(a.Text, b.Text) || isTorn(b.Text, a.Text)) {
		return Garbled
	}
	return outcome
}

func compareScalars(x string, styleA Style, y string, styleB Style) Outcome {
	if outcome, ok := compareWholes(x, styleA, y, styleB); ok {
		return outcome
	}
	switch {
	case value.IsNumber(x) && value.IsNumber(y):
		return compareNumbers(x, y)
	case styleA.IsChecksum && len(x) != len(y) && strings.EqualFold(withoutDashes(x), withoutDashes(y)):
		return Same
	case styleA.HasUnknownDigits && strings.Contains(x+y, "?") && agreeWhereKnown(x, y, styleA.HasUnknownParts || styleB.HasUnknownParts):
		return Same
	}
	return compareTexts(x, y)
}

func compareTexts(x, y string) Outcome {
	switch {
	case !utf8.ValidString(x) != !utf8.ValidString(y) && ascii(x) == ascii(y):
		return Encoded
	case isNaN(x) || isNaN(y):
		return NaN
	case isLocalForm(x, y) || isLocalForm(y, x) || agreeInWords(x, y):
		return Same
	case runsOn(x, y) || runsOn(y, x):
		return Garbled
	}
	return Different
}

func sameIf(isSame bool) Outcome {
	if isSame {
		return Same
	}
	return Different
}

func isHex(text string) bool {
	for _, c := range []byte(withoutPrefix(text)) {
		if !isDigit(c) && (c|0x20)-'a' >= 6 {
			return false
		}
	}
	return text != ""
}

// isMixedHex reports whether hex digits come in both letter cases, as Base64's do and no number's.
func isMixedHex(text string) bool {
	digits := withoutPrefix(text)
	return isHex(text) && strings.ContainsAny(digits, "abcdef") && strings.ContainsAny(digits, "ABCDEF")
}

func withoutPrefix(text string) string {
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		return text[2:]
	}
	return text
}

// runsOn reports whether a text is a number with words right behind it, as when two threads write at once.
func runsOn(text, number string) bool {
	const shortestWords = 4
	rest, ok := strings.CutPrefix(text, number)
	isNumber := value.IsNumber(number) || isHex(number) && strings.ContainsAny(number, "0123456789")
	return ok && isNumber && len(rest) >= shortestWords && !isHex(rest) && (isLetter(rest[0]) || rest[0] == '[')
}

// isTorn reports whether a text is other output in the place of a long checksum.
func isTorn(text, checksum string) bool {
	const shortest = 8
	return len(withoutPrefix(checksum)) >= shortest && isHex(checksum) && !checksumLike.MatchString(text)
}

var checksumLike = regexp.MustCompile(`^[-+−]?[[:xdigit:]xX?:,.+ -]+$`)

// withoutDashes joins bytes such as 1B-2A-4E.
func withoutDashes(text string) string {
	if len(text) < 8 || text[2] != '-' {
		return text
	}
	return strings.ReplaceAll(text, "-", "")
}

func ascii(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			return -1
		}
		return r
	}, text)
}

var fixedDigits = regexp.MustCompile(`^[[:xdigit:]xX? :]+$`)

// agreeWhereKnown takes a question mark for a hex digit that is not known.
func agreeWhereKnown(x, y string, hasUnknownParts bool) bool {
	if !fixedDigits.MatchString(x) || !fixedDigits.MatchString(y) {
		return hasUnknownParts
	}
	x, y = strings.ToLower(withoutPrefix(x)), strings.ToLower(withoutPrefix(y))
	if strings.Trim(x, "?") == "" || strings.Trim(y, "?") == "" {
		return true
	}
	width := max(len(x), len(y))
	x, y = strings.Repeat("0", width-len(x))+x, strings.Repeat("0", width-len(y))+y
	for i := range width {
		if x[i] != y[i] && x[i] != '?' && y[i] != '?' {
			return false
		}
	}
	return true
}
