package codec

import (
	"bytes"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

const (
	bachOutside = iota
	bachAtKey
	bachInBareKey
	bachInQuotedKey
	bachAtColon
	bachAtFirstItem
	bachAtValue
	bachInString
	bachInBareValue
	bachAfterValue
)

var (
	bachStringStops = setOf(`"\`)
	bachBareEnds    = setOf(",]}:#")
)

// bach takes one step in a message such as {serialno:1,parent:"get"}.
func (p *parser) bach() status {
	switch p.state {
	case bachOutside:
		return p.bachOutside()
	case bachInBareKey:
		if !p.scanPast(":") {
			return starved
		}
		return p.bachBareKey()
	case bachInQuotedKey, bachInString:
		return p.bachQuoted()
	case bachInBareValue:
		if !p.scanTo(bachBareEnds) {
			return starved
		}
		return p.bachBareValue()
	}
	isBetweenValues := !p.inComment && (p.state == bachAtKey || p.state == bachAfterValue || p.inside() == List)
	for ok := isBetweenValues && p.maySkim(); ok; {
		ok = p.hasRoom() && p.skimBach()
	}
	if !p.skipBachLayout() {
		return starved
	}
	switch next := p.data[p.pos]; p.state {
	case bachAtKey:
		return p.bachKey(next)
	case bachAtColon:
		if next != ':' {
			return p.fail("a key has no ':' after it")
		}
		p.pos++
		p.state = bachAtValue
		return going
	case bachAfterValue:
		return p.bachSeparator(next)
	default:
		return p.bachValue(next)
	}
}

// skipBachLayout passes spaces and comments, and reports whether a byte follows.
func (p *parser) skipBachLayout() bool {
	for {
		if p.inComment && !p.scanPast("\n") {
			return false
		}
		p.inComment = false
		if !p.skipSpaces() {
			return false
		}
		if p.data[p.pos] != '#' {
			return true
		}
		p.inComment = true
	}
}

// bachOutside passes the brackets and commas of the list that a stream is.
func (p *parser) bachOutside() status {
	if len(p.data) == 0 {
		return starved
	}
	switch first := p.data[0]; {
	case first == '{':
		p.pos, p.state = 1, bachAtKey
		return p.enter(Map)
	case spaces[first] || first == ',' || first == '[' || first == ']':
		p.pos++
		return filler
	case first != '#' || p.wary: // after a gap, a '#' is more likely part of a string
		return p.fail("a message must open with '{'")
	case !p.scanPast("\n"):
		return starved
	}
	return filler
}

func (p *parser) bachKey(next byte) status {
	p.begin(p.pos)
	switch next {
	case '}':
		return p.bachSeparator(next)
	case '"':
		p.pos++
		p.state = bachInQuotedKey
	default:
		p.state = bachInBareKey
	}
	p.mark = p.pos
	return going
}

// bachBareKey takes the key whose colon is just before pos.
func (p *parser) bachBareKey() status {
	key := bytes.TrimRight(p.data[p.mark:p.pos-1], spaceBytes)
	p.state = bachAtValue
	s := p.name(key, verbatim)
	if !isPlainKey(p.item.key) || !isLetter(key[0]) {
		if dissect.SecrecyOf(p.item.key) != dissect.Public && bytes.ContainsAny(key, `",`) { // the password itself is in the key
			return p.fail("a key has no ':' after it")
		}
		p.misreads("keeps only letters, digits and '_' in a key, from its first letter on")
	}
	return s
}

func (p *parser) bachQuoted() status {
	for p.scanTo(bachStringStops) && p.data[p.pos] == '\\' && p.pos+1 < len(p.data) {
		p.pos += 2
	}
	if p.pos == len(p.data) || p.data[p.pos] != '"' {
		return starved
	}
	raw := p.data[p.mark:p.pos]
	p.pos++
	if p.state == bachInQuotedKey {
		p.state = bachAtColon
		return p.name(raw, unescapeBach)
	}
	if bytes.Contains(raw, []byte(`\\\`)) {
		p.misreads("loses a backslash that stands before another or before a quote")
	} else if bytes.IndexByte(raw, '\r') >= 0 {
		p.misreads("drops carriage returns from a string")
	}
	p.state = bachAfterValue
	return p.addString(raw, unescapeBach, p.pos)
}

func (p *parser) bachValue(next byte) status {
	if next == ']' && p.state == bachAtFirstItem {
		return p.bachSeparator(next)
	}
	if p.inside() == List {
		p.begin(p.pos)
	}
	switch next {
	case '{':
		p.pos++
		p.state = bachAtKey
		return p.enter(Map)
	case '[':
		p.pos++
		p.state = bachAtFirstItem
		return p.enter(List)
	case '"':
		p.pos++
		p.state = bachInString
	default:
		p.state = bachInBareValue
	}
	p.mark = p.pos
	return going
}

// bachBareValue takes a number, or the nothing that stands for none.
func (p *parser) bachBareValue() status {
	raw := bytes.TrimRight(p.data[p.mark:p.pos], spaceBytes)
	p.state = bachAfterValue
	const swallows = "gives a key whose value is none, inf or nan the value of a later member, and loses those between"
	switch {
	case p.data[p.pos] == ':' && p.inside() == Map: // C++ writes no comma after a leading none: {a:b:7}
		if bytes.ContainsAny(raw, `"{[`) {
			return p.fail("what ends here is no number")
		}
		p.misreads(swallows)
		if p.add(None, "", p.mark) == failed {
			return failed
		}
		p.begin(p.mark)
		p.pos++
		return p.bachBareKey()
	case len(raw) > 0 && !isNotFinite(raw):
	case p.inside() == Map:
		p.misreads(swallows)
	default:
		p.misreads("drops a none, inf or nan from a list")
	}
	end := p.mark + len(raw)
	switch {
	case len(raw) == 0 && p.inside() == List: // at a list's edge it leaves no trace, so it never counts
		return going
	case len(raw) == 0:
		return p.add(None, "", end)
	case bytes.IndexByte(raw, '.') >= 0 || isNotFinite(raw):
		return p.addNumber(Float, raw, end)
	case bytes.ContainsAny(raw, "eE"):
		p.misreads("reads a number such as 1e+06, with an exponent and no point, as the integer before the 'e'")
		return p.addNumber(Float, raw, end)
	}
	return p.addNumber(Int, raw, end)
}

func (p *parser) bachSeparator(next byte) status {
	if next != '}' && next != ']' && next != ',' {
		return p.fail("a value has no ',' or closing bracket after it")
	}
	p.pos++
	p.state = bachAfterValue
	switch {
	case next == '}':
		return p.leave(Map)
	case next == ']':
		return p.leave(List)
	case p.inside() == Map:
		p.state = bachAtKey
	default:
		p.state = bachAtValue
	}
	return going
}

// unescapeBach takes the byte after a backslash as it is, even an n.
func unescapeBach(text, raw []byte) []byte {
	for {
		before, after, _ := bytes.Cut(raw, []byte(`\`))
		text = append(text, before...)
		if len(after) == 0 {
			return text
		}
		text, raw = append(text, after[0]), after[1:]
	}
}

var bachEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendBach puts layout after each opening bracket, colon and comma.
func appendBach(b []byte, m member, layout string) []byte {
	if m.isNamed && isPlainKey(m.key) {
		b = append(b, m.key+":"+layout...)
	} else if m.isNamed {
		b = append(b, `"`+bachEscaper.Replace(m.key)+`":`+layout...)
	}
	brackets := "[]"
	switch kindOf(m.value) {
	case String:
		return append(b, `"`+bachEscaper.Replace(m.value.(string))+`"`...)
	case None, Int, Float:
		return appendNumber(b, m.value)
	case Map:
		brackets = "{}"
	}
	b = append(append(b, brackets[0]), layout...)
	for i, child := range children(m.value) {
		if i > 0 {
			b = append(b, ","+layout...)
		}
		b = appendBach(b, child, layout)
	}
	return append(b, brackets[1])
}
