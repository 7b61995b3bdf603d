package describe

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// algorithm is a checksum that takes its data in pieces.
type algorithm struct {
	width  int // of its result; 0 if it fits any field
	init   uint64
	update func(state uint64, data []byte) uint64
	finish func(state uint64) uint64 // may be nil
}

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
func twoSums(width int, init, modulus uint64) algorithm {
	half := width / 2
	return algorithm{width: width, init: init, update: bytewise(func(state uint64, b byte) uint64 {
		low := (state&(1<<half-1) + uint64(b)) % modulus
		return (state>>half+low)%modulus<<half | low
	})}
}

// internetSum keeps in its top bit whether it has had an odd number of bytes.
func internetSum(little bool) algorithm {
	const odd = 1 << 63
	return algorithm{
		width: 16,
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

// crc holds the usual parameters of a CRC. The polynomial is written most
// significant bit first, whether or not the CRC is reflected.
type crc struct {
	width           int
	poly, init, xor uint64
	reflected       bool
}

func (c crc) algorithm() algorithm {
	unused := 64 - c.width
	var table [256]uint64
	for i := range table {
		entry := uint64(i) << 56
		for range 8 {
			entry = entry<<1 ^ entry>>63*(c.poly<<unused)
		}
		table[i] = entry
	}
	return algorithm{
		width: c.width,
		init:  c.init << unused,
		update: func(state uint64, data []byte) uint64 {
			for _, b := range data {
				if c.reflected {
					b = bits.Reverse8(b)
				}
				state = state<<8 ^ table[byte(state>>56)^b]
			}
			return state
		},
		finish: func(state uint64) uint64 {
			if c.reflected {
				return bits.Reverse64(state) ^ c.xor
			}
			return state>>unused ^ c.xor
		},
	}
}

var crcs = map[string]crc{
	"crc8":              {width: 8, poly: 0x07},
	"crc8-maxim":        {width: 8, poly: 0x31, reflected: true},
	"crc16-arc":         {width: 16, poly: 0x8005, reflected: true},
	"crc16-modbus":      {width: 16, poly: 0x8005, init: 0xffff, reflected: true},
	"crc16-ccitt-false": {width: 16, poly: 0x1021, init: 0xffff},
	"crc16-xmodem":      {width: 16, poly: 0x1021},
	"crc16-kermit":      {width: 16, poly: 0x1021, reflected: true},
	"crc16-x25":         {width: 16, poly: 0x1021, init: 0xffff, xor: 0xffff, reflected: true},
	"crc32":             {width: 32, poly: 0x04c11db7, init: math.MaxUint32, xor: math.MaxUint32, reflected: true},
	"crc32c":            {width: 32, poly: 0x1edc6f41, init: math.MaxUint32, xor: math.MaxUint32, reflected: true},
}

var plainSums = map[string]algorithm{
	"xor":          {update: xorBytes},
	"sum":          {update: addBytes},
	"sum-negated":  {update: addBytes, finish: func(sum uint64) uint64 { return -sum }},
	"sum-inverted": {update: addBytes, finish: func(sum uint64) uint64 { return ^sum }},
	"internet":     internetSum(false),
	"fletcher16":   twoSums(16, 0, 255),
	"adler32":      twoSums(32, 1, 65521),
	"fnv1a32": {width: 32, init: 2166136261, update: bytewise(func(hash uint64, b byte) uint64 {
		return uint64((uint32(hash) ^ uint32(b)) * 16777619)
	})},
}

func (c *compiler) algorithm(n *yaml.Node, f *field) algorithm {
	if n.Kind != yaml.ScalarNode {
		return c.customCRC(n, f)
	}
	names := slices.Concat(slices.Sorted(maps.Keys(plainSums)), slices.Sorted(maps.Keys(crcs)))
	name := strings.Replace(strings.NewReplacer("_", "-", "/", "-").Replace(keyword(n.Value)), "crc-", "crc", 1)
	a, ok := plainSums[name]
	if parameters, isCRC := crcs[name]; isCRC {
		a = parameters.algorithm()
	} else if name == "crc16" || name == "crc16-ccitt" {
		c.failf(n, "%s is the name of several CRCs; choose crc16-ccitt-false, crc16-xmodem, crc16-kermit, crc16-x25, crc16-arc or crc16-modbus", n.Value)
	} else if !ok {
		c.failUnknown(n, "checksum", names)
	}
	if name == "internet" {
		a = internetSum(f.order.little)
	}
	if f.form == numberForm && a.width > f.width && !strings.HasPrefix(name, "crc32") && name != "fnv1a32" {
		c.failf(n, "%s has %d bits, and %s only %d", name, a.width, f.name, f.width)
	}
	return a
}

func (c *compiler) customCRC(n *yaml.Node, f *field) algorithm {
	o := c.options(n, "parameter of a CRC", "{poly: 0x1021, init: 0xffff}", "poly", "init", "reflect", "xorout")
	if o["poly"] == nil || f.width == 0 {
		c.failf(n, "a CRC of your own needs poly, and a field of fixed width")
		return algorithm{}
	}
	most := uint64(math.MaxUint64) >> (64 - f.width)
	return crc{
		width: f.width, poly: c.number(o["poly"], 1, most), init: c.number(o["init"], 0, most),
		xor: c.number(o["xorout"], 0, most), reflected: c.boolean(o["reflect"]),
	}.algorithm()
}
