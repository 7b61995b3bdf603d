package codec

import (
	"encoding/binary"
	"math"

	"github.com/tickshark/tickshark/dissect"
)

// The tags of Binary1. A float's tag says which of its mantissa and exponent
// are negative.
const (
	tagInt          = 1
	tagNegativeInt  = 2
	tagFloat        = 3
	tagSpecialFloat = 7
	tagString       = 8
	tagList         = 9
	tagMap          = 10
	// toPartial, added to one of the last three, marks a piece that is not the last.
	toPartial = 3

	negativeExponent = 1
	negativeMantissa = 2
)

const (
	binaryAtValue = iota
	binaryInString
)

var specialFloats = [...]float64{math.NaN(), math.Inf(1), math.Inf(-1)}

// cursor reads ahead of a parser, which moves only once a whole token is there.
// Trying again costs a few varints, however long the token is.
type cursor struct {
	p      *parser
	pos    int
	status status
}

func (c *cursor) varint() uint64 {
	if c.status != going {
		return 0
	}
	value, size := binary.Uvarint(c.p.data[c.pos:])
	switch {
	case size == 0:
		c.status = starved
	case size < 0:
		c.status = c.p.fail("a number has more than 64 bits")
	default:
		c.pos += size
	}
	return value
}

// counted reads a length, and that many bytes.
func (c *cursor) counted(limit uint64) []byte {
	switch size := c.varint(); {
	case c.status != going:
	case size > limit:
		c.status = c.p.exceed(tooLarge)
	case int(size) > len(c.p.data)-c.pos:
		c.status = starved
	default:
		c.pos += int(size)
		return c.p.data[c.pos-int(size) : c.pos]
	}
	return nil
}

// binary takes one step in a message such as 0a 01 01 01 69 03.
func (p *parser) binary() status {
	isPieceOver := len(p.open) > 0 && p.top().left == 0
	if isPieceOver && !p.top().isPartial && p.state == binaryAtValue {
		return p.leave(p.inside())
	}
	c := cursor{p: p, pos: p.pos}
	tag := c.varint()
	isPartial := tag > tagMap && tag <= tagMap+toPartial
	if isPartial {
		tag -= toPartial
	}
	switch {
	case c.status != going:
		return c.status
	case tag == 0 || tag > tagMap:
		return p.fail("an unknown tag")
	case len(p.open) == 0 && tag != tagMap:
		return p.fail("a message must be a map")
	case p.state == binaryInString || isPieceOver:
		return p.binaryPiece(&c, tag, isPartial)
	}
	return p.binaryValue(&c, tag, isPartial)
}

func (p *parser) binaryValue(c *cursor, tag uint64, isPartial bool) status {
	const likelyKey = 64
	var key, text []byte
	var first, second uint64
	if p.wary && len(p.open) == 1 {
		key = c.counted(likelyKey)
	} else if p.inside() == Map {
		key = c.counted(MaxSize)
	}
	body := c.pos
	switch {
	case tag == tagString:
		text = c.counted(MaxSize)
	case tag >= tagFloat && tag < tagSpecialFloat:
		first, second = c.varint(), c.varint()
	default:
		first = c.varint()
	}
	if c.status != going {
		return c.status
	}

	p.begin(p.pos)
	if p.inside() == Map && p.name(key, verbatim) == failed {
		return failed
	}
	if len(p.open) > 0 {
		p.top().left--
	}
	p.pos = c.pos
	switch tag {
	case tagString:
		if isPartial {
			p.state, p.mark = binaryInString, len(p.tree.Bytes)
			if p.item.secrecy == dissect.MaybeSecret { // its length is not known yet
				p.item.secrecy = dissect.Secret
			}
		}
		return p.addString(text, verbatim, p.pos)
	case tagList, tagMap:
		if p.enter(List+Kind(tag-tagList)) == failed {
			return failed
		}
		p.top().left, p.top().isPartial = first, isPartial
		return going
	}
	s := p.binaryNumber(tag, first, second)
	p.concealVarints(p.data[body:p.pos])
	return s
}

func (p *parser) binaryNumber(tag, first, second uint64) status {
	var value float64
	switch {
	case tag == tagInt && first <= math.MaxInt64:
		return p.addInt(int64(first), p.pos)
	case tag == tagNegativeInt && first <= -math.MinInt64:
		return p.addInt(int64(-first), p.pos)
	case tag < tagFloat:
		return p.fail("what ends here is no integer of 64 bits")
	case tag < tagSpecialFloat:
		exponent := int(min(second, math.MaxInt16))
		if (tag-tagFloat)&negativeExponent != 0 {
			exponent = -exponent
		}
		value = math.Ldexp(float64(first), exponent)
		if (tag-tagFloat)&negativeMantissa != 0 {
			value = -value
		}
	case first < uint64(len(specialFloats)):
		value = specialFloats[first]
	default:
		return p.fail("an unknown special float")
	}
	return p.addFloat(value, p.pos)
}

// binaryPiece takes a further piece of a string, list or map.
func (p *parser) binaryPiece(c *cursor, tag uint64, isPartial bool) status {
	want := uint64(tagString)
	if p.state != binaryInString {
		want = tagList + uint64(p.inside()-List)
	}
	if tag != want {
		return p.fail("a partial value goes on with a piece of another type")
	}
	if tag != tagString {
		if left := c.varint(); c.status == going {
			p.pos, p.top().left, p.top().isPartial = c.pos, left, isPartial
		}
		return c.status
	}
	raw := c.counted(MaxSize)
	if c.status != going {
		return c.status
	}
	p.pos = c.pos
	if !isPartial {
		p.state = binaryAtValue
	}
	joined := p.tree.Newest(len(p.open))
	joined.End = p.pos
	if !p.isSecret() {
		p.tree.Bytes = append(p.tree.Bytes, raw...)
		joined.Text = p.tree.TextFrom(p.mark)
	}
	p.conceal(raw, '*')
	return going
}

func appendCounted(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// appendBinary writes a none, which Binary1 lacks, as an empty list.
func appendBinary(b []byte, m member) []byte {
	tagAt := len(b)
	b = append(b, tagList)
	if m.isNamed {
		b = appendCounted(b, m.key)
	}
	switch value := m.value.(type) {
	case string:
		b[tagAt] = tagString
		return appendCounted(b, value)
	case int64:
		b[tagAt] = tagInt
		if value < 0 {
			b[tagAt], value = tagNegativeInt, -value
		}
		return binary.AppendUvarint(b, uint64(value))
	case float64:
		return appendBinaryFloat(b, tagAt, value)
	case map[string]any:
		b[tagAt] = tagMap
	}
	items := children(m.value)
	b = binary.AppendUvarint(b, uint64(len(items)))
	for _, item := range items {
		b = appendBinary(b, item)
	}
	return b
}

func appendBinaryFloat(b []byte, tagAt int, value float64) []byte {
	for i, special := range specialFloats {
		if value == special || math.IsNaN(value) {
			b[tagAt] = tagSpecialFloat
			return append(b, byte(i))
		}
	}
	const mantissaBits = 53
	fraction, exponent := math.Frexp(math.Abs(value))
	b[tagAt], exponent = tagFloat, exponent-mantissaBits
	if exponent < 0 {
		b[tagAt], exponent = tagFloat+negativeExponent, -exponent
	}
	if math.Signbit(value) {
		b[tagAt] += negativeMantissa
	}
	return binary.AppendUvarint(binary.AppendUvarint(b, uint64(math.Ldexp(fraction, mantissaBits))), uint64(exponent))
}
