// Package checksum holds the sums and CRCs that guard packets, by the names
// that descriptions give them.
package checksum

import (
	"maps"
	"math"
	"math/bits"
	"slices"
)

// Algorithm is a checksum that takes its data in pieces.
type Algorithm struct {
	Width  int // of its result, in bits; 0 if it fits any field
	init   uint64
	update func(state uint64, data []byte) uint64
	finish func(state uint64) uint64 // may be nil
}

// Names lists the algorithms that [Named] knows.
func Names() []string {
	return slices.Concat(slices.Sorted(maps.Keys(plainSums)), slices.Sorted(maps.Keys(crcs)))
}

// Named returns an algorithm, for a field in the given byte order.
func Named(name string, little bool) (Algorithm, bool) {
	if parameters, ok := crcs[name]; ok {
		return parameters.Algorithm(), true
	}
	if name == "internet" {
		return internetSum(little), true
	}
	a, ok := plainSums[name]
	return a, ok
}

// Salted returns the algorithm with these bytes summed before any data.
func (a Algorithm) Salted(salt []byte) Algorithm {
	a.init = a.update(a.init, salt)
	return a
}

// Sum returns the checksum of the data, with zeros in place of data[holeStart:holeEnd],
// which is at most 16 bytes.
func (a *Algorithm) Sum(data []byte, holeStart, holeEnd int) uint64 {
	sum := a.update(a.init, data[:holeStart])
	if holeStart < len(data) {
		sum = a.update(a.update(sum, zeros[:holeEnd-holeStart]), data[holeEnd:])
	}
	if a.finish != nil {
		return a.finish(sum)
	}
	return sum
}

var zeros [16]byte

func bytewise(step func(state uint64, b byte) uint64) func(uint64, []byte) uint64 {
	return func(state uint64, data []byte) uint64 {
		for _, b := range data {
			state = step(state, b)
		}
		return state
	}
}

func xorBytes(state uint64, data []byte) uint64 {
	for _, b := range data {
		state ^= uint64(b)
	}
	return state
}

var addBytes = bytewise(func(sum uint64, b byte) uint64 { return sum + uint64(b) })

// twoSums is Fletcher's and Adler's checksum.
func twoSums(width int, init, modulus uint64) Algorithm {
	half := width / 2
	return Algorithm{Width: width, init: init, update: bytewise(func(state uint64, b byte) uint64 {
		low := (state&(1<<half-1) + uint64(b)) % modulus
		return (state>>half+low)%modulus<<half | low
	})}
}

// internetSum keeps in its top bit whether it has had an odd number of bytes.
func internetSum(little bool) Algorithm {
	const odd = 1 << 63
	return Algorithm{
		Width: 16,
		update: bytewise(func(state uint64, b byte) uint64 {
			if (state&odd != 0) == little {
				return state ^ odd + uint64(b)<<8
			}
			return state ^ odd + uint64(b)
		}),
		finish: func(state uint64) uint64 {
			for state &^= odd; state > 0xffff; {
				state = state&0xffff + state>>16
			}
			return state ^ 0xffff
		},
	}
}

// CRC holds the usual parameters of a CRC. The polynomial is written most
// significant bit first, whether or not the CRC is reflected.
type CRC struct {
	Width           int
	Poly, Init, Xor uint64
	Reflected       bool
}

// Algorithm builds the CRC's table.
func (c CRC) Algorithm() Algorithm {
	unused := 64 - c.Width
	var table [256]uint64
	for i := range table {
		entry := uint64(i) << 56
		for range 8 {
			entry = entry<<1 ^ entry>>63*(c.Poly<<unused)
		}
		table[i] = entry
	}
	return Algorithm{
		Width: c.Width,
		init:  c.Init << unused,
		update: func(state uint64, data []byte) uint64 {
			for _, b := range data {
				if c.Reflected {
					b = bits.Reverse8(b)
				}
				state = state<<8 ^ table[byte(state>>56)^b]
			}
			return state
		},
		finish: func(state uint64) uint64 {
			if c.Reflected {
				return bits.Reverse64(state) ^ c.Xor
			}
			return state>>unused ^ c.Xor
		},
	}
}

var crcs = map[string]CRC{
	"crc8":              {Width: 8, Poly: 0x07},
	"crc8-maxim":        {Width: 8, Poly: 0x31, Reflected: true},
	"crc16-arc":         {Width: 16, Poly: 0x8005, Reflected: true},
	"crc16-modbus":      {Width: 16, Poly: 0x8005, Init: 0xffff, Reflected: true},
	"crc16-ccitt-false": {Width: 16, Poly: 0x1021, Init: 0xffff},
	"crc16-xmodem":      {Width: 16, Poly: 0x1021},
	"crc16-kermit":      {Width: 16, Poly: 0x1021, Reflected: true},
	"crc16-x25":         {Width: 16, Poly: 0x1021, Init: 0xffff, Xor: 0xffff, Reflected: true},
	"crc32":             {Width: 32, Poly: 0x04c11db7, Init: math.MaxUint32, Xor: math.MaxUint32, Reflected: true},
	"crc32c":            {Width: 32, Poly: 0x1edc6f41, Init: math.MaxUint32, Xor: math.MaxUint32, Reflected: true},
}

var plainSums = map[string]Algorithm{
	"xor":          {update: xorBytes},
	"sum":          {update: addBytes},
	"sum-negated":  {update: addBytes, finish: func(sum uint64) uint64 { return -sum }},
	"sum-inverted": {update: addBytes, finish: func(sum uint64) uint64 { return ^sum }},
	"internet":     internetSum(false),
	"fletcher16":   twoSums(16, 0, 255),
	"adler32":      twoSums(32, 1, 65521),
	"fnv1a32": {Width: 32, init: 2166136261, update: bytewise(func(hash uint64, b byte) uint64 {
		return uint64((uint32(hash) ^ uint32(b)) * 16777619)
	})},
}
