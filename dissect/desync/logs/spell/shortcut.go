package spell

import (
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect/value"
)

// Shortcut spares the parsing of two logs that spell their values differently. From
// records that were found equal it learns how the words at each place correspond.
// A place is the last name, and the count of words since. The zero value is ready.
type Shortcut struct {
	// readings holds for each place those under which its words have always been equal.
	readings map[uint64]readings
}

// readings is a set of ways in which two words can be one.
type readings uint8

const (
	asDecimals readings = 1 << iota
	asHex
	asDecimalAndHex
	asHexAndDecimal
	inAnyCase
	withoutSpaces
)

// Learn takes the texts of records that are equal.
func (s *Shortcut) Learn(a, b string) {
	const mostPlaces = 1 << 16
	if s.readings == nil {
		s.readings = map[uint64]readings{}
	}
	eachUnlike(a, b, func(place uint64, own readings) bool {
		if known, isKnown := s.readings[place]; isKnown {
			s.readings[place] = known & own
		} else if len(s.readings) < mostPlaces {
			s.readings[place] = own
		}
		return own != 0
	})
}

// AreEqual reports whether two texts are equal under every reading that is still possible.
// If not, only parsing them can tell.
func (s *Shortcut) AreEqual(a, b string) bool {
	return eachUnlike(a, b, func(place uint64, own readings) bool {
		known := s.readings[place]
		return known != 0 && known&own == known
	})
}

// eachUnlike visits the words that differ, and reports whether all passed and the texts end together.
func eachUnlike(a, b string, passes func(place uint64, own readings) bool) bool {
	var place uint64
	for ; a != "" && b != ""; place++ {
		var x, y string
		x, a = cutRun(a)
		y, b = cutRun(b)
		switch {
		case x != y && !passes(place, readingsOf(x, y)):
			return false
		case x == y && isLetter(x[0]) && !isHex(x):
			place = xxhash.Sum64String(x)
		}
	}
	return a == b
}

func isInValue(c byte) bool { return isLetter(c) || isDigit(c) || c == '.' || c == '-' || c == '+' }

// cutRun cuts off the bytes that may make up a value, or those between two.
func cutRun(text string) (run, rest string) {
	end := 1
	for first := isInValue(text[0]); end < len(text) && isInValue(text[end]) == first; {
		end++
	}
	return text[:end], text[end:]
}

func readingsOf(x, y string) (all readings) {
	add := func(r readings, holds bool) {
		if holds {
			all |= r
		}
	}
	if !isInValue(x[0]) {
		add(withoutSpaces, strings.ReplaceAll(x, " ", "") == strings.ReplaceAll(y, " ", ""))
		return all
	}
	add(inAnyCase, strings.EqualFold(x, y))
	add(asDecimals, value.IsNumber(x) && value.IsNumber(y) && compareNumbers(x, y) == Same)
	decimalX, isDecimalX := bitsOf(x, 10)
	decimalY, isDecimalY := bitsOf(y, 10)
	hexX, isHexX := bitsOf(withoutPrefix(x), 16)
	hexY, isHexY := bitsOf(withoutPrefix(y), 16)
	add(asHex, isHexX && isHexY && hexX == hexY)
	add(asDecimalAndHex, isDecimalX && isHexY && decimalX == hexY)
	add(asHexAndDecimal, isHexX && isDecimalY && hexX == decimalY)
	return all
}

// bitsOf reads a whole number with no sign.
func bitsOf(digits string, base int) (n uint64, ok bool) {
	if !isHex(digits) { // an error would cost more than the rest
		return 0, false
	}
	n, err := strconv.ParseUint(digits, base, 64)
	return n, err == nil
}
