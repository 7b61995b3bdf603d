package codec

import (
	"unsafe"

	"github.com/tickshark/tickshark/dissect"
)

// Nearly all of a text message is ordinary values: a plain key, and a short
// number or a string with no escape. A codec's skimmer takes such a value in
// one step, and copies nothing. It stops before anything else, and before a
// value that is not whole yet, and leaves that to the codec's parser, which
// alone knows of passwords, misreadings and mistakes.

// borrow returns a string that shares the memory of b.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// maySkim reports whether the parser is inside a message that needs no care.
func (p *parser) maySkim() bool {
	return len(p.open) > 0 && !p.wary && p.top().secrecy == dissect.Public
}

// maxSkimmedDigits is how many digits always fit in 64 bits.
const maxSkimmedDigits = 18

// skimNumber reads the start of a number such as -12.5, and returns its text
// and its end. It is a Float if it has a point or must be one, and Missing if
// it is not ordinary.
func (p *parser) skimNumber(start int, isFloat bool) (_ Kind, text string, end int) {
	data, digits := p.data, start
	if start < len(data) && data[start] == '-' {
		digits++
	}
	end = skimDigits(data, digits)
	switch {
	case end == digits || end-digits > maxSkimmedDigits:
		return Missing, "", start
	case end < len(data) && data[end] == '.':
		end = skimDigits(data, end+1)
		return Float, borrow(data[start:end]), end
	case isFloat:
		kept := len(p.tree.Bytes)
		p.tree.Bytes = append(append(p.tree.Bytes, data[start:end]...), ".0"...)
		return Float, p.tree.TextFrom(kept), end
	}
	return Int, borrow(data[start:end]), end
}

func skimDigits(data []byte, pos int) (end int) {
	for pos < len(data) && data[pos]-'0' <= 9 {
		pos++
	}
	return pos
}

var plainKeyBytes = setOf("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")

// skimKey returns the end of the ordinary key at pos that this byte follows, or 0.
func (p *parser) skimKey(pos int, follower byte) int {
	data, end := p.data, pos
	for end < len(data) && plainKeyBytes[data[end]] {
		end++
	}
	if end >= len(data) || data[end] != follower || p.hide && dissect.SecrecyOf(borrow(data[pos:end])) != dissect.Public {
		return 0
	}
	return end
}

// isAt reports whether text stands at pos.
func isAt(data []byte, pos int, text string) bool {
	return len(data)-pos >= len(text) && string(data[pos:pos+len(text)]) == text
}

// put appends a skimmed scalar, which lies between pos and end, and moves past it.
func (p *parser) put(kind Kind, key, text string, end int) {
	p.tree.Add(valueKinds[kind], key, text, p.pos, end)
	p.pos = end
}

// putContainer opens a skimmed map or list, whose opening stops at end.
func (p *parser) putContainer(kind Kind, key string, end int) {
	p.tree.Open(valueKinds[kind], key, p.pos)
	p.open = append(p.open, container{kind: kind})
	p.pos = end
}

// hasRoom reports whether another value of any kind is within the limits.
func (p *parser) hasRoom() bool { return p.tree.Count() < maxValues && len(p.open) < maxDepth }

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
	var key string
	if p.top().kind == Map {
		end := p.skimKey(body, '=')
		if end == 0 {
			return false
		}
		key, body = borrow(data[body:end]), end+1
	}
	switch kind := packedKinds[mark]; kind {
	case Map, List:
		p.putContainer(kind, key, body)
	case String:
		end := scan(data, body, packedReserved)
		if end == len(data) || !packedMarks[data[end]] {
			return false
		}
		p.put(String, key, borrow(data[body:end]), end)
	case Int, Float:
		found, text, end := p.skimNumber(body, kind == Float)
		if found != kind || end == len(data) || !packedMarks[data[end]] {
			return false
		}
		p.put(kind, key, text, end)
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
	var key string
	if p.top().kind == Map {
		if !isAt(data, pos, attribute) {
			return false
		}
		end := p.skimKey(pos+len(attribute), '"')
		if end == 0 {
			return false
		}
		key, pos = borrow(data[pos+len(attribute):end]), end+1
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
		p.put(String, key, borrow(data[body:end]), end+len("</string>"))
	default:
		switch found, text, end := p.skimNumber(body, kind == Float); {
		case kind == Int && found == Int && isAt(data, end, "</int>"):
			p.put(Int, key, text, end+len("</int>"))
		case kind == Float && found == Float && isAt(data, end, "</float>"):
			p.put(Float, key, text, end+len("</float>"))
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
		return p.skimBachValue("", p.pos)
	}
	end := p.skimKey(p.pos, ':')
	return end != 0 && isLetter(p.data[p.pos]) && p.skimBachValue(borrow(p.data[p.pos:end]), end+1)
}

func (p *parser) skimBachValue(key string, pos int) bool {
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
		p.put(String, key, borrow(data[pos+1:end]), end+1)
		p.state = bachAfterValue
	default:
		kind, text, end := p.skimNumber(pos, false)
		if kind == Missing || end == len(data) || !bachSeparators[data[end]] {
			return false
		}
		p.put(kind, key, text, end)
		p.state = bachAfterValue
	}
	return true
}
