package spell

import (
	"math"
	"math/big"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

const (
	// longestWhole bounds the digits that are turned into a number.
	longestWhole = 256
	// The digits that a spreadsheet keeps, and that tell any two float64s apart.
	digitsOfSpreadsheet, digitsOfDouble = 15, 17
)

func number(text string) value.Value { return value.Value{Kind: value.Number, Text: text} }

func isNaN(text string) bool {
	f, _ := value.NotFinite(text)
	return math.IsNaN(f)
}

func isNotFinite(text string) bool {
	_, is := value.NotFinite(text)
	return is
}

// digitsOf returns the digits of what may be a whole number, and their base.
func digitsOf(text string, style Style) (digits string, base int) {
	digits = withoutPrefix(text)
	if style.IsHex || len(digits) < len(text) {
		return strings.TrimSuffix(digits, ".0"), 16
	}
	return strings.TrimSuffix(digits, ".0"), 10
}

// Whole reads a whole number in decimal or hex.
func Whole(text string, style Style) (*big.Int, bool) {
	digits, base := digitsOf(text, style)
	if len(digits) > longestWhole || !isHex(strings.TrimLeft(digits, "+-")) {
		return nil, false
	}
	if n, err := strconv.ParseUint(digits, base, 64); err == nil {
		return new(big.Int).SetUint64(n), true
	}
	return new(big.Int).SetString(digits, base)
}

// compareWholes is not ok for texts that are no whole numbers, or may be floats.
func compareWholes(x string, styleX Style, y string, styleY Style) (_ Outcome, ok bool) {
	m, ok := Whole(x, styleX)
	if !ok {
		return Different, false
	}
	n, ok := Whole(y, styleY)
	if !ok {
		return Different, false
	}
	isEqual := m.Cmp(n) == 0
	switch {
	case isEqual && m.Sign() == 0 && (x[0] == '-') != (y[0] == '-'):
		return Different, false
	case isEqual:
		return Same, true
	case styleX.IsChecksum && (isUnsignedForm(m, n) || isUnsignedForm(n, m) || isSignExtended(m, n)):
		return Same, true
	case isUnsignedForm(m, n) || isUnsignedForm(n, m):
		return Respelt, true
	case styleX.IsChecksum && (isCutOf(x, y) || isCutOf(y, x)):
		return Garbled, true
	}
	return Different, styleX.IsHex || styleY.IsHex
}

// isCutOf reports whether a checksum begins with too much of another for that to be chance.
func isCutOf(cut, whole string) bool {
	const tellingDigits = 5
	return len(withoutPrefix(cut)) >= tellingDigits && strings.HasPrefix(whole, cut) && strings.Trim(whole[len(cut):], "0") != ""
}

// isUnsignedForm reports whether n is the two's complement of a negative number.
func isUnsignedForm(n, negative *big.Int) bool {
	if negative.Sign() >= 0 || n.Sign() <= 0 {
		return false
	}
	gap := new(big.Int).Sub(n, negative)
	width := int(gap.TrailingZeroBits())
	return gap.BitLen() == width+1 && (width == 32 || width == 64)
}

// isSignExtended reports whether one number is the other's 32 bits, with the sign spread over 64.
func isSignExtended(m, n *big.Int) bool {
	low, high := min(m.Uint64(), n.Uint64()), max(m.Uint64(), n.Uint64())
	return m.IsUint64() && n.IsUint64() && low <= math.MaxUint32 && high == uint64(int64(int32(low)))
}

func compareNumbers(x, y string) Outcome {
	a, okA := value.ParseDecimal(x)
	b, okB := value.ParseDecimal(y)
	switch {
	case okA && okB && a == b, value.Equal(number(x), number(y)):
		return Same
	case isNaN(x) || isNaN(y):
		return NaN
	case !okA || !okB:
		return Different
	case a.Digits == "" && b.Digits == "":
		return compareZeros(x, y)
	}
	if len(a.Digits) > len(b.Digits) {
		a, b, x, y = b, a, y, x
	}
	switch {
	case a.Digits == b.Digits && a.Negative == b.Negative && (pointGroups.MatchString(x) || pointGroups.MatchString(y)):
		return Respelt
	case len(a.Digits) == len(b.Digits) || b.IsWhole() && !HasLostDigits(x) || !isNear(a, b):
		return Different
	case HasLostDigits(x):
		return Rounded
	}
	return Shorter
}

// compareZeros takes two with different signs. JavaScript and older C# write -0 as 0,
// so the sign counts only if nothing else shows two writers.
func compareZeros(x, y string) Outcome {
	if strings.TrimLeft(x, "+-") == strings.TrimLeft(y, "+-") {
		return Different
	}
	return Unwritable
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
	// The digits that JavaScript writes behind those of a spreadsheet may be off by more.
	unit := exact(value.Decimal{Digits: "1", Point: short.Point - min(len(short.Digits), digitsOfSpreadsheet) + 1})
	gap := new(big.Rat).Sub(exact(short), exact(long))
	return gap.Abs(gap).Cmp(unit) < 0
}

// HasLostDigits reports whether a whole number ends in zeros that stand for
// digits: it has an exponent, or more digits than a float64 holds.
func HasLostDigits(text string) bool {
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

// localForms are how numbers are written with a decimal point, and with a decimal comma.
var localForms = [...]struct {
	shape *regexp.Regexp
	plain *strings.Replacer
}{
	{regexp.MustCompile(`^-?[1-9]\d{0,2}(?:[,'’\x{a0}\x{202f}]\d{3})+(?:\.\d+)?$`), strings.NewReplacer(",", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")},
	{regexp.MustCompile(`^-?\d+(?:[. \x{a0}\x{202f}]\d{3})*,\d+(?:[eE][+-]?\d+)?$`), strings.NewReplacer(",", ".", ".", "", " ", "", "\u00a0", "", "\u202f", "")},
}

// isLocalForm reports whether a text is a plain number in groups of three, or with a decimal comma.
func isLocalForm(text, other string) bool {
	for _, form := range localForms {
		if !form.shape.MatchString(text) {
			continue
		}
		if form.shape.MatchString(other) && strings.ContainsAny(text, ". \u00a0\u202f") { // else both may be lists, as 1,5 and 1,50
			other = form.plain.Replace(other)
		}
		if value.IsNumber(other) && compareNumbers(form.plain.Replace(text), other) == Same {
			return true
		}
	}
	return false
}
