// Package spell says whether two texts from logs are one value.
package spell

import (
	"math"
	"math/big"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tickshark/tickshark/dissect/value"
)

// Style is how one log writes one field.
type Style struct {
	IsHex      bool // plain digits are hex
	IsChecksum bool // so only its bits count, and not its sign
	// HasUnknowns means that a question mark in a text stands for a part that is not known.
	HasUnknowns bool
}

// Outcome is how two values compare.
type Outcome uint8

// The outcomes.
const (
	Same Outcome = iota
	Different

	// These may be one value, and no history could tell.

	Rounded // one whole number has lost digits
	Encoded // one text is not UTF-8

	// These are differences, unless the two logs differ so all along.

	Shorter // one fraction is the other with fewer digits
	Respelt // one number has another sign or other separators
	NaN     // one is NaN, which some tools write for no value
)

// IsUnknown reports whether the values can count neither as equal nor as different.
func (o Outcome) IsUnknown() bool { return o == Rounded || o == Encoded }

// Compare tells two values apart by what they mean.
func Compare(a value.Value, styleA Style, b value.Value, styleB Style) Outcome {
	switch {
	case a.IsBranch() || b.IsBranch() || len(a.Items)+len(b.Items) > 0 || !a.Exists() || !b.Exists():
		return sameIf(value.Equal(a, b))
	case a.Kind == value.Null || b.Kind == value.Null:
		return sameIf(a.String() == b.String())
	case a.Text == b.Text:
		return Same
	}
	x, y := a.Text, b.Text
	if styleA.IsChecksum && len(x) != len(y) && strings.EqualFold(withoutDashes(x), withoutDashes(y)) {
		return Same
	}
	if strings.Contains(x+y, "?") && agreeWhereKnown(x, y, styleA.HasUnknowns || styleB.HasUnknowns) {
		return Same
	}
	m, isWholeA := Whole(x, styleA)
	n, isWholeB := Whole(y, styleB)
	switch {
	case isWholeA && isWholeB && m.Cmp(n) == 0:
		return Same
	case isWholeA && isWholeB && (isUnsignedForm(m, n) || isUnsignedForm(n, m)):
		if styleA.IsChecksum {
			return Same
		}
		return Respelt
	case isWholeA && isWholeB && styleA.IsChecksum && isSignExtended(m, n):
		return Same
	case isWholeA && isWholeB && (styleA.IsHex || styleB.IsHex):
		return Different
	case value.IsNumber(x) && value.IsNumber(y):
		return compareNumbers(x, y)
	case !utf8.ValidString(x) != !utf8.ValidString(y) && ascii(x) == ascii(y):
		return Encoded
	case isNaN(x) || isNaN(y):
		return NaN
	}
	return sameIf(tidy(x) == tidy(y) || tidy(withPoint(x)) == tidy(withPoint(y)))
}

// withPoint turns a decimal comma into a point.
func withPoint(text string) string {
	if commaDecimal.MatchString(text) {
		return strings.Replace(text, ",", ".", 1)
	}
	return text
}

// withoutDashes joins bytes such as 1B-2A-4E.
func withoutDashes(text string) string {
	if len(text) < 8 || text[2] != '-' {
		return text
	}
	return strings.ReplaceAll(text, "-", "")
}

func sameIf(isSame bool) Outcome {
	if isSame {
		return Same
	}
	return Different
}

func ascii(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			return -1
		}
		return r
	}, text)
}

func isNaN(text string) bool {
	f, _ := value.Value{Kind: value.Number, Text: text}.Float()
	return math.IsNaN(f)
}

// longestWhole bounds the digits that are turned into a number.
const longestWhole = 256

// Whole reads a whole number in decimal or hex.
func Whole(text string, style Style) (*big.Int, bool) {
	digits, base := text, 10
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		digits, base = text[2:], 16
	} else if style.IsHex {
		base = 16
	}
	if len(digits) > longestWhole {
		return nil, false
	}
	return new(big.Int).SetString(strings.TrimSuffix(digits, ".0"), base)
}

// isUnsignedForm reports whether n is the two's complement of a negative number.
func isUnsignedForm(n, negative *big.Int) bool {
	gap := new(big.Int).Sub(n, negative)
	width := int(gap.TrailingZeroBits())
	return negative.Sign() < 0 && n.Sign() > 0 && gap.BitLen() == width+1 && (width == 32 || width == 64)
}

// isSignExtended reports whether one number is the other's 32 bits, with the sign spread over 64.
func isSignExtended(m, n *big.Int) bool {
	low, high := min(m.Uint64(), n.Uint64()), max(m.Uint64(), n.Uint64())
	return m.IsUint64() && n.IsUint64() && low <= math.MaxUint32 && high == uint64(int64(int32(low)))
}

func compareNumbers(x, y string) Outcome {
	if value.Equal(value.Value{Kind: value.Number, Text: x}, value.Value{Kind: value.Number, Text: y}) {
		return Same
	}
	if isNaN(x) || isNaN(y) {
		return NaN
	}
	a, okA := value.ParseDecimal(x)
	b, okB := value.ParseDecimal(y)
	if len(a.Digits) > len(b.Digits) {
		a, b, x, y = b, a, y, x
	}
	switch {
	case !okA || !okB:
		return Different
	case a.Digits == b.Digits && a.Negative == b.Negative && (pointGroups.MatchString(x) || pointGroups.MatchString(y)):
		return Respelt
	case len(a.Digits) == len(b.Digits) || b.IsWhole() && !HasLostDigits(x) || !isNear(a, b):
		return Different
	case HasLostDigits(x):
		return Rounded
	}
	return Shorter
}

var pointGroups = regexp.MustCompile(`^-?\d{1,3}(?:\.\d{3})+$`)

// isNear reports whether short lies within one of its last digit of long.
func isNear(short, long value.Decimal) bool {
	exact := func(d value.Decimal) *big.Rat {
		r, _ := new(big.Rat).SetString("0." + d.Digits + "0e" + strconv.Itoa(d.Point-short.Point))
		if d.Negative {
			r.Neg(r)
		}
		return r
	}
	if len(long.Digits) > longestWhole || long.Point > short.Point+1 {
		return false
	}
	const digitsOfDouble = 16 // the last that JavaScript writes may be off by more
	unit := exact(value.Decimal{Digits: "1", Point: short.Point - min(len(short.Digits), digitsOfDouble-1) + 1})
	gap := new(big.Rat).Sub(exact(short), exact(long))
	return gap.Abs(gap).Cmp(unit) < 0
}

// HasLostDigits reports whether a whole number ends in zeros that stand for
// digits: it has an exponent, or more digits than a float64 holds.
func HasLostDigits(text string) bool {
	const digitsOfSpreadsheet, digitsOfDouble = 15, 17
	d, ok := value.ParseDecimal(text)
	if !ok || d.Point <= len(d.Digits) || len(d.Digits) > digitsOfDouble {
		return false
	}
	return strings.ContainsAny(text, "eE") || d.Point > digitsOfSpreadsheet
}

// FitsDouble reports whether a number too long for a float64 is yet exactly one, as if it had been through one.
func FitsDouble(text string) bool {
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "-"), 10, 64)
	return err == nil && n >= 1<<58 && bits.Len64(n)-bits.TrailingZeros64(n) <= 53
}

var fixedDigits = regexp.MustCompile(`^[[:xdigit:]xX? :]+$`)

// agreeWhereKnown takes a question mark for a hex digit that is not known.
func agreeWhereKnown(x, y string, hasUnknownParts bool) bool {
	if !fixedDigits.MatchString(x) || !fixedDigits.MatchString(y) {
		return hasUnknownParts
	}
	x, y = strings.TrimPrefix(strings.ToLower(x), "0x"), strings.TrimPrefix(strings.ToLower(y), "0x")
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

var (
	hexWord      = regexp.MustCompile(`(?i)\b(?:0x[[:xdigit:]]+|[[:xdigit:]]{2,}|true|false)\b`)
	fraction     = regexp.MustCompile(`\b\d+(?:\.\d+(?:e[+-]?\d+)?|e[+-]\d+)\b`)
	groupedWhole = regexp.MustCompile(`^-?[1-9]\d{0,2}(?:[,'’\x{a0}\x{202f}]\d{3})+$`)
	commaDecimal = regexp.MustCompile(`^-?\d+,\d+$`)
	groupMark    = regexp.MustCompile(`[^\d-]`)
)

// tidy gives one spelling to the spaces, the numbers and the hex in a text.
func tidy(text string) string {
	if groupedWhole.MatchString(text) {
		return groupMark.ReplaceAllString(text, "")
	}
	text = hexWord.ReplaceAllStringFunc(strings.Join(strings.Fields(norm.NFC.String(text)), " "), strings.ToLower)
	return fraction.ReplaceAllStringFunc(text, func(number string) string {
		const digitsOfDouble = 17
		f, err := strconv.ParseFloat(number, 64)
		if d, _ := value.ParseDecimal(number); err != nil || len(d.Digits) > digitsOfDouble {
			return number
		}
		return strconv.FormatFloat(f, 'f', -1, 64)
	})
}
