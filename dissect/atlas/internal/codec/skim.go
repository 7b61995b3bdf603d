package codec

import (
	"math"

	"github.com/tickshark/tickshark/dissect"
)

// Nearly all of a text message is ordinary values: a plain key, and a short
// number or a string with no escape. A codec's skimmer takes such a value in
// one step, and copies nothing. It stops before anything else, and before a
// value that is not whole yet, and leaves that to the codec's parser, which
// alone knows of passwords, misreadings and mistakes.

// maySkim reports whether the parser is inside a message that needs no care.
func (p *parser) maySkim() bool { return len(p.open) > 0 && !p.wary && !p.top().isSecret }

// maxExactDigits is how many digits a float64 holds exactly. Dividing such a
// number by an exact power of ten rounds as strconv does.
const maxExactDigits = 15

var powersOfTen = [maxExactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// skimNumber reads the start of a number such as -12.5, and returns its bits
// and its end. It is a Float if it has a point or must be one, and Missing if
// it is not ordinary.
func skimNumber(data []byte, pos int, isFloat bool) (_ Kind, bits uint64, end int) {
	isNegative := pos < len(data) && data[pos] == '-'
	if isNegative {
		pos++
	}
	bits, end = skimDigits(data, pos, 0)
	digits, decimals := end-pos, 0
	if point := end; point < len(data) && data[point] == '.' {
		bits, end = skimDigits(data, point+1, bits)
		isFloat, decimals = true, end-point-1
	}
	switch {
	case digits == 0 || digits+decimals > maxExactDigits:
		return Missing, 0, pos
	case isFloat && isNegative:
		return Float, math.Float64bits(-(float64(int64(bits)) / powersOfTen[decimals])), end
	case isFloat:
		return Float, math.Float64bits(float64(int64(bits)) / powersOfTen[decimals]), end
	case isNegative:
		return Int, -bits, end
	}
	return Int, bits, end
}

func skimDigits(data []byte, pos int, number uint64) (_ uint64, end int) {
	for ; pos < len(data) && data[pos]-'0' <= 9; pos++ {
		number = 10*number + uint64(data[pos]-'0')
	}
	return number, pos
}

var plainKeyBytes = setOf("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")

// skimKey returns the end of the ordinary key at pos that this byte follows, or 0.
func (p *parser) skimKey(pos int, follower byte) int {
	data, end := p.data, pos
	for end < len(data) && plainKeyBytes[data[end]] {
		end++
	}
	if end >= len(data) || data[end] != follower || p.hide && dissect.IsSecretName(string(data[pos:end])) {
		return 0
	}
	return end
}

// isAt reports whether text stands at pos.
func isAt(data []byte, pos int, text string) bool {
	return len(data)-pos >= len(text) && string(data[pos:pos+len(text)]) == text
}

// put appends a skimmed value, which lies between pos and end, and moves past it.
func (p *parser) put(kind Kind, key span, end int) *node {
	index, parent := int32(len(p.nodes)), p.top()
	p.nodes = append(p.nodes, node{})
	if parent.last == 0 {
		p.nodes[parent.index].first = index
	} else {
		p.nodes[parent.last].next = index
	}
	n := &p.nodes[index]
	n.kind, n.key, n.place = kind, key, spanOf(p.pos, end)
	parent.last, p.pos = index, end
	return n
}

// putContainer opens a skimmed map or list, whose opening stops at end.
func (p *parser) putContainer(kind Kind, key span, end int) {
	p.put(kind, key, end)
	p.open = append(p.open, container{})
	p.top().index, p.top().kind = int32(len(p.nodes)-1), kind
}

// hasRoom reports whether another value of any kind is within the limits.
func (p *parser) hasRoom() bool { return len(p.nodes) < maxValues && len(p.open) < maxDepth }

// skimEnd closes a map or list at end, unless it is the message or is not open.
func (p *parser) skimEnd(kind Kind, end int) bool {
	if len(p.open) == 1 || p.top().kind != kind {
		return false
	}
	p.pos = end
	p.leave(kind)
	return true
}

// skimPacked takes one ordinary value, or the end of one.
func (p *parser) skimPacked() bool {
	data, pos := p.data, p.pos
	if pos >= len(data) {
		return false
	}
	mark, body := data[pos], pos+1
	switch mark {
	case ']':
		return p.skimEnd(Map, body)
	case ')':
		return p.skimEnd(List, body)
	}
	var key span
	if p.top().kind == Map {
		end := p.skimKey(body, '=')
		if end == 0 {
			return false
		}
		key, body = spanOf(body, end), end+1
	}
	switch kind := packedKinds[mark]; kind {
	case Map, List:
		p.putContainer(kind, key, body)
	case String:
		end := scan(data, body, packedReserved)
		if end == len(data) || !packedMarks[data[end]] {
			return false
		}
		p.put(String, key, end).text = spanOf(body, end)
	case Int, Float:
		found, bits, end := skimNumber(data, body, kind == Float)
		if found != kind || end == len(data) || !packedMarks[data[end]] {
			return false
		}
		p.put(kind, key, end).number = bits
	default:
		return false
	}
	return true
}

var xmlStringStops = setOf(`<&"`)

// skimXML takes one ordinary value, or the end of one.
func (p *parser) skimXML() bool {
	data, pos := p.data, p.pos
	switch {
	case isAt(data, pos, "<int"):
		return p.skimXMLValue(Int, pos+len("<int"))
	case isAt(data, pos, "<float"):
		return p.skimXMLValue(Float, pos+len("<float"))
	case isAt(data, pos, "<string"):
		return p.skimXMLValue(String, pos+len("<string"))
	case isAt(data, pos, "<list"):
		return p.skimXMLValue(List, pos+len("<list"))
	case isAt(data, pos, "<map"):
		return p.skimXMLValue(Map, pos+len("<map"))
	case isAt(data, pos, "</list>"):
		return p.skimEnd(List, pos+len("</list>"))
	}
	return isAt(data, pos, "</map>") && p.skimEnd(Map, pos+len("</map>"))
}

// skimXMLValue goes on at pos, after the name of an element.
func (p *parser) skimXMLValue(kind Kind, pos int) bool {
	const attribute = ` name="`
	data := p.data
	var key span
	if p.top().kind == Map {
		if !isAt(data, pos, attribute) {
			return false
		}
		end := p.skimKey(pos+len(attribute), '"')
		if end == 0 {
			return false
		}
		key, pos = spanOf(pos+len(attribute), end), end+1
	}
	if !isAt(data, pos, ">") {
		return false
	}
	switch body := pos + 1; kind {
	case Map, List:
		p.putContainer(kind, key, body)
	case String:
		end := scan(data, body, xmlStringStops)
		if !isAt(data, end, "</string>") {
			return false
		}
		p.put(String, key, end+len("</string>")).text = spanOf(body, end)
	default:
		switch found, bits, end := skimNumber(data, body, kind == Float); {
		case kind == Int && found == Int && isAt(data, end, "</int>"):
			p.put(Int, key, end+len("</int>")).number = bits
		case kind == Float && found == Float && isAt(data, end, "</float>"):
			p.put(Float, key, end+len("</float>")).number = bits
		default:
			return false
		}
	}
	return true
}

var (
	bachOrdinaryStops = setOf("\"\\\r")
	bachSeparators    = setOf(",]}")
)

// skimBach takes one ordinary value with the comma before it, or the end of one.
func (p *parser) skimBach() bool {
	if p.state == bachAfterValue {
		switch {
		case isAt(p.data, p.pos, "]"):
			return p.skimEnd(List, p.pos+1)
		case isAt(p.data, p.pos, "}"):
			return p.skimEnd(Map, p.pos+1)
		case !isAt(p.data, p.pos, ","):
			return false
		}
		p.pos, p.state = p.pos+1, bachAtValue
		if p.top().kind == Map {
			p.state = bachAtKey
		}
	}
	if p.top().kind == List {
		return p.skimBachValue(span{}, p.pos)
	}
	end := p.skimKey(p.pos, ':')
	return end != 0 && isLetter(p.data[p.pos]) && p.skimBachValue(spanOf(p.pos, end), end+1)
}

func (p *parser) skimBachValue(key span, pos int) bool {
	data := p.data
	if pos >= len(data) {
		return false
	}
	switch data[pos] {
	case '{':
		p.putContainer(Map, key, pos+1)
		p.state = bachAtKey
	case '[':
		p.putContainer(List, key, pos+1)
		p.state = bachAtFirstItem
	case '"':
		end := scan(data, pos+1, bachOrdinaryStops)
		if !isAt(data, end, `"`) {
			return false
		}
		p.put(String, key, end+1).text = spanOf(pos+1, end)
		p.state = bachAfterValue
	default:
		kind, bits, end := skimNumber(data, pos, false)
		if kind == Missing || end == len(data) || !bachSeparators[data[end]] {
			return false
		}
		p.put(kind, key, end).number = bits
		p.state = bachAfterValue
	}
	return true
}
