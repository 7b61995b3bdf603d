package ticklog

import (
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

// series is one of the two kinds of values that a log holds.
type series int

const (
	inputs series = iota
	states
)

func (s series) String() string { return [2]string{"input", "state"}[s] }

// isBlank reports whether a cell stands for no value. A dash or "none" can be
// an input: no key was held.
func (s series) isBlank(cell string) bool {
	if len(cell) > len("null") {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "null", "n/a", "#n/a":
		return true
	case "-", "none", "na", "nan":
		return s == states
	}
	return false
}

// A sample's value is a tag, and then a big-endian number or tidied text.
const (
	numberTag = 'n'
	textTag   = 't'
)

// spelling is how a cell is written.
type spelling int

const (
	asText     spelling = iota
	asDigits            // decimal, or hex that happens to have no letter
	asBareHex           // c622f71d
	asPrefixed          // 0x1f
)

// spell also returns the digits of a number. A question mark is a hex digit
// that is not known.
func spell(cell string) (spelling, string) {
	how, digits := asDigits, cell
	if len(cell) > 2 && cell[0] == '0' && cell[1]|' ' == 'x' {
		how, digits = asPrefixed, cell[2:]
	}
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
		case (c|' ')-'a' <= 'f'-'a' || c == '?':
			how = max(how, asBareHex)
		case c == '.' && how == asDigits && i > 0 && slices.Contains([]string{".0", ".00"}, digits[i:]):
			return how, digits[:i]
		default:
			return asText, ""
		}
	}
	if cell == "" {
		return asText, ""
	}
	return how, digits
}

// style is how one log writes one series.
type style struct {
	has    [asPrefixed + 1]bool
	width  int  // of the longest number, in digits
	padded bool // some plain digits start with a zero
	isHex  bool // plain digits are hex
}

func (st *style) note(cell string) {
	how, digits := spell(cell)
	st.has[how], st.width = true, max(st.width, len(digits))
	st.padded = st.padded || how == asDigits && len(digits) > 1 && digits[0] == '0'
}

var (
	hexWord     = regexp.MustCompile(`(?i)\b(?:0x[[:xdigit:]]+|[[:xdigit:]]{2,}|true|false)\b`)
	fixedDigits = regexp.MustCompile(`^[[:xdigit:]x? :]+$`)
	fraction    = regexp.MustCompile(`^-?\d+\.\d+$`)
)

// encode returns the canonical form of a cell, and a mask of its unknown bits.
// The value is nil if there is no telling which part of it is known.
func (st *style) encode(cell string) (value, unknown []byte) {
	how, digits := spell(cell)
	if how == asDigits && !st.isHex {
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return binary.BigEndian.AppendUint64([]byte{numberTag}, n), nil
		}
	} else if how != asText {
		return encodeHex(digits)
	}
	text := hexWord.ReplaceAllStringFunc(strings.Join(strings.Fields(cell), " "), strings.ToLower)
	if fraction.MatchString(text) {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		if how, _ := spell(text); how == asDigits {
			return st.encode(text)
		}
	}
	value = append([]byte{textTag}, text...)
	if !strings.Contains(text, "?") {
		return value, nil
	}
	if !fixedDigits.MatchString(text) {
		return nil, nil
	}
	unknown = make([]byte, len(value))
	for i, c := range value {
		if c == '?' {
			unknown[i] = 0xff
		}
	}
	return value, unknown
}

// encodeHex pads a number to whole 64-bit words.
func encodeHex(digits string) (value, unknown []byte) {
	if strings.Trim(digits, "?") == "" {
		return nil, nil
	}
	digits = strings.Repeat("0", -len(digits)&15) + digits
	value, _ = hex.AppendDecode([]byte{numberTag}, []byte(strings.ReplaceAll(digits, "?", "0")))
	if strings.Contains(digits, "?") {
		unknown = make([]byte, len(value))
		for i := range len(digits) {
			if digits[i] == '?' {
				unknown[1+i/2] |= 0xf0 >> (i % 2 * 4)
			}
		}
	}
	return value, unknown
}

// text writes a value much as its log does.
func (st style) text(value []byte) string {
	if len(value) == 0 {
		return ""
	}
	if value[0] != numberTag {
		return dissect.Printable(string(value[1:]))
	}
	if !st.isHex && !st.has[asPrefixed] && len(value) == 9 {
		return strconv.FormatUint(binary.BigEndian.Uint64(value[1:]), 10)
	}
	digits := hex.EncodeToString(value[1:])
	for len(digits) > max(1, st.width) && digits[0] == '0' {
		digits = digits[1:]
	}
	if st.has[asPrefixed] {
		return "0x" + digits
	}
	return digits
}

// notation names the bits of inputs that are all numbers of one size, and
// takes any other value as a whole.
func (st style) notation(byBits bool) dissect.Notation {
	word := dissect.Word()
	return dissect.Notation{Text: st.text, Parts: func(value []byte) []dissect.Part {
		if byBits && len(value) > 0 {
			return word.Parts(value[1:])
		}
		return []dissect.Part{{Name: "value", Text: st.text(value)}}
	}}
}

// mayBeOneNumber reports whether two cells that differ could be one number,
// written with other separators or with and without a sign.
func mayBeOneNumber(a, b string) bool {
	if isUnsignedForm(a, b) || isUnsignedForm(b, a) {
		return true
	}
	if !looseNumber.MatchString(a) || !looseNumber.MatchString(b) || (a[0] == '-') != (b[0] == '-') {
		return false
	}
	isGrouped := slices.ContainsFunc([]string{a, b}, groupedNumber.MatchString)
	return isGrouped && notDigit.ReplaceAllString(a, "") == notDigit.ReplaceAllString(b, "") ||
		strings.Replace(a, ",", ".", 1) == strings.Replace(b, ",", ".", 1)
}

// isUnsignedForm reports whether a cell is the two's complement of a negative one.
func isUnsignedForm(cell, negative string) bool {
	n, err := strconv.ParseInt(negative, 10, 64)
	_, digits := spell(cell)
	return err == nil && n < 0 && slices.ContainsFunc([]int{10, 16}, func(base int) bool {
		unsigned, err := strconv.ParseUint(digits, base, 64)
		return err == nil && (unsigned == uint64(n) || unsigned == uint64(n)+1<<32)
	})
}

var (
	looseNumber   = regexp.MustCompile(`^-?\d[\d.,'’\pZ]*$`)
	groupedNumber = regexp.MustCompile(`^-?\d{1,3}(?:[.,'’\pZ]\d{3})+$`)
)
