package value

import (
	"math"
	"strconv"
	"strings"
)

// The significant digits that tell any two floats of a width apart.
const (
	float32Digits = 9
	float64Digits = 17
)

// Decimal is a number as 0.Digits times ten to the power of Point. Digits has
// no zero at either end, so that equal numbers have equal Decimals. Zero has a sign.
type Decimal struct {
	Negative bool
	Digits   string
	Point    int
}

// ParseDecimal reads a number such as -12, 0.50 or 1e-07, of any length.
func ParseDecimal(text string) (d Decimal, ok bool) {
	whole, fraction, exponent, ok := splitNumber(text)
	if !ok {
		return d, false
	}
	fraction = strings.TrimRight(fraction, "0")
	digits := strings.TrimLeft(whole+fraction, "0")
	d.Negative, d.Digits = text[0] == '-', strings.TrimRight(digits, "0")
	if d.Digits != "" {
		d.Point = exponent + len(digits) - len(fraction)
	}
	return d, true
}

// splitNumber leaves the like of 0e12 and 12e45678 to be hex, as no program writes a float so.
func splitNumber(text string) (whole, fraction string, exponent int, ok bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	whole, rest := cutDigits(text)
	hasPoint := strings.HasPrefix(rest, ".")
	if hasPoint {
		fraction, rest = cutDigits(rest[1:])
	}
	if whole == "" && fraction == "" || rest != "" && rest[0]|0x20 != 'e' {
		return "", "", 0, false
	}
	if rest == "" {
		return whole, fraction, 0, true
	}
	power, err := strconv.ParseInt(rest[1:], 10, 16)
	isHex := !hasPoint && (len(whole) > 1 || whole == "0") && power != 0 && rest[1]-'0' <= 9
	return whole, fraction, int(power), err == nil && !isHex
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// IsWhole reports whether the number has no fraction.
func (d Decimal) IsWhole() bool { return d.Point >= len(d.Digits) }

// HasLeadingZero reports whether text begins like 007 or -0a, and so may be a bit mask or a name.
func HasLeadingZero(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return len(text) > 1 && text[0] == '0' && (text[1]-'0' <= 9 || (text[1]|0x20)-'a' < 6 && !IsNumber(text))
}

// NotFinite reads what printf and others write for NaN and the infinities.
func NotFinite(text string) (float64, bool) {
	if len(text) > len("-nan(snan)") || len(text) < len("nan") || text[len(text)-1]-'0' <= 9 && !strings.Contains(text, "#") {
		return 0, false
	}
	switch strings.ToLower(strings.TrimRight(strings.TrimLeft(text, "+-"), "0")) {
	case "nan", "nan(ind)", "nan(snan)", "1.#qnan", "1.#ind":
		return math.NaN(), true
	case "inf", "infinity", "1.#inf", "∞":
		if text[0] == '-' {
			return math.Inf(-1), true
		}
		return math.Inf(1), true
	}
	return 0, false
}

// IsNumber reports whether text spells a Number.
func IsNumber(text string) bool {
	if _, _, _, ok := splitNumber(text); ok {
		return true
	}
	_, ok := NotFinite(text)
	return ok
}

// Float returns the float64 nearest to a Number.
func (v Value) Float() (f float64, ok bool) {
	if v.Kind != Number {
		return 0, false
	}
	if f, ok := NotFinite(v.Text); ok {
		return f, true
	}
	f, err := strconv.ParseFloat(v.Text, 64)
	return f, err == nil
}

// identity returns what two spellings of one number share. A fraction that
// %.17g wrote is the same as the shortest spelling of its float64. Leading zeros count.
func identity(text string) Decimal {
	d, ok := ParseDecimal(text)
	if !ok || HasLeadingZero(text) {
		if f, ok := NotFinite(text); ok {
			text = strconv.FormatFloat(f, 'g', -1, 64)
		}
		return Decimal{Digits: text}
	}
	if n := len(d.Digits); n >= float64Digits-1 && n <= float64Digits && (!d.IsWhole() || strings.ContainsAny(text, "eE")) {
		if f, err := strconv.ParseFloat(text, 64); err == nil && f != 0 {
			d, _ = ParseDecimal(strconv.FormatFloat(f, 'e', -1, 64))
		}
	}
	return d
}

// ULPs returns how many floats lie from a to b, and the width of those floats:
// 32 bits if both are spelt as a float32 would be, else 64. It is not ok for
// two whole numbers written without a point, or for what is not finite.
func ULPs(a, b Value) (distance uint64, bits int, ok bool) {
	x, okX := a.Float()
	y, okY := b.Float()
	if !okX || !okY || math.IsNaN(x-y) || math.IsInf(x-y, 0) || !strings.ContainsAny(a.Text+b.Text, ".eE") {
		return 0, 0, false
	}
	bits = 64
	if spellsFloat32(a.Text, x) && spellsFloat32(b.Text, y) {
		bits = 32
	}
	i, j := rank(x, bits), rank(y, bits)
	return uint64(max(i, j)) - uint64(min(i, j)), bits, true
}

// spellsFloat32 reports whether text is a float32 in its shortest form, with
// nine digits, or widened to a float64.
func spellsFloat32(text string, f float64) bool {
	narrow := float64(float32(f))
	d := identity(text)
	return narrow == f ||
		d == identity(strconv.FormatFloat(narrow, 'e', -1, 32)) ||
		d == identity(strconv.FormatFloat(narrow, 'e', float32Digits-1, 32))
}

// rank numbers the floats of a width in order, with both zeros at 0.
func rank(f float64, bits int) int64 {
	n := int64(math.Float64bits(math.Abs(f)))
	if bits == 32 {
		n = int64(math.Float32bits(float32(math.Abs(f))))
	}
	if f < 0 {
		return -n
	}
	return n
}
