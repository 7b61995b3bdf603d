package codec

import (
	"bytes"
	"regexp"
	"strings"
)

// Atlas writes control bytes raw and keeps carriage returns, which a conforming
// XML parser would refuse or change. Hence this one.

const (
	xmlBetweenTags = iota
	xmlInTag
	xmlInComment
	xmlInText
)

var xmlEndTags = [...]string{None: "</none>", Int: "</int>", Float: "</float>", String: "</string>"}

// xmlEmptyValues is what an element with no content stands for.
var xmlEmptyValues = [...]string{Int: "0", Float: "0.0"}

// leadingNumbers is as much of an int or a float as the C++ library reads.
var leadingNumbers = map[Kind]*regexp.Regexp{
	Int:   regexp.MustCompile(`^[-+]?[0-9]+`),
	Float: regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?`),
}

// xmlEntities has each reserved byte, followed by its entity.
var xmlEntities = []string{"&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;"}

// xml takes one step in a message such as <map><int name="a">1</int></map>.
func (p *parser) xml() status {
	switch p.state {
	case xmlInTag:
		if !p.scanPast(">") {
			return starved
		}
		p.state = xmlBetweenTags
		return p.xmlTag(p.data[p.mark+1 : p.pos-1])
	case xmlInComment:
		if !p.scanPast("-->") {
			return starved
		}
		p.state = xmlBetweenTags
		return p.xmlIgnore()
	case xmlInText:
		end := xmlEndTags[p.item.kind]
		if !p.scanPast(end) {
			return starved
		}
		p.state = xmlBetweenTags
		return p.xmlScalar(p.data[p.mark : p.pos-len(end)])
	}
	for ok := p.maySkim(); ok; {
		ok = p.hasRoom() && p.skimXML()
	}
	hasMore := p.skipSpaces()
	switch {
	case len(p.open) == 0 && p.pos > 0:
		return filler
	case !hasMore:
		return starved
	case p.data[p.pos] != '<' && p.isLenient && len(p.open) > 0:
		p.pos++
		return going
	case p.data[p.pos] != '<':
		return p.fail("text stands outside any value")
	}
	p.state, p.mark = xmlInTag, p.pos
	return going
}

// xmlIgnore goes on after markup that holds no value.
func (p *parser) xmlIgnore() status {
	if len(p.open) == 0 {
		return filler
	}
	return going
}

// xmlTag takes what stands between '<' and '>'. Comments and declarations are
// never on the wire, but definition files have them.
func (p *parser) xmlTag(tag []byte) status {
	if bytes.HasPrefix(tag, []byte("!--")) {
		p.state, p.pos = xmlInComment, p.mark+len("<!--")
		return going
	}
	tag, isEnd := bytes.CutPrefix(tag, []byte("/"))
	tag, isEmpty := bytes.CutSuffix(tag, []byte("/"))
	element, attributes := tag, []byte(nil)
	if space := bytes.IndexAny(tag, spaceBytes); space >= 0 {
		element, attributes = tag[:space], tag[space:]
	}
	kind := xmlKind(element)
	switch {
	case len(p.open) == 0 && (string(element) == "atlas" || string(element) == "?xml" || string(element) == "!DOCTYPE"):
		return filler
	case kind == Missing && p.isLenient && len(p.open) > 0:
		return going
	case kind == Missing:
		return p.fail("a tag that is not map, list, int, float, string or none")
	case isEnd && kind != Map && kind != List:
		return p.fail("the end tag of a value that is not open")
	case isEnd:
		return p.leave(kind)
	case len(p.open) == 0 && (kind != Map || p.wary && attributes != nil):
		return p.fail("a message must be a <map>")
	}
	p.begin(p.mark)
	p.item.kind = kind
	if p.inside() == Map && p.xmlName(attributes) == failed {
		return failed
	}
	return p.xmlBody(isEmpty)
}

func xmlKind(element []byte) Kind {
	for kind := Map; kind > Missing; kind-- {
		if string(element) == kind.String() {
			return kind
		}
	}
	return Missing
}

func (p *parser) xmlName(attributes []byte) status {
	before, value, _ := bytes.Cut(attributes, []byte("="))
	value = bytes.TrimSpace(value)
	if string(bytes.TrimSpace(before)) != "name" || len(value) < 2 || value[0] != '"' && value[0] != '\'' {
		return p.fail(`a member of a map has no name="..."`)
	}
	key, _, isClosed := bytes.Cut(value[1:], value[:1])
	if !isClosed {
		return p.fail("a name has no closing quote")
	}
	s := p.name(key, unescapeXML)
	if bytes.IndexByte(key, '/') >= 0 {
		p.misreads("empties a key that holds '/'")
	}
	return s
}

func (p *parser) xmlBody(isEmpty bool) status {
	switch kind := p.item.kind; {
	case kind == Map || kind == List:
		if s := p.enter(kind); s == failed || !isEmpty {
			return s
		}
		return p.leave(kind)
	case isEmpty:
		return p.xmlScalar(nil)
	}
	p.state, p.mark = xmlInText, p.pos
	return going
}

func (p *parser) xmlScalar(raw []byte) status {
	if p.item.kind == String {
		// Libraries before 0.6.3 escape nothing, so a '<' alone is let through.
		if bytes.Contains(raw, []byte("<string")) || bytes.Contains(raw, []byte(` name="`)) {
			return p.fail("a string has no end tag")
		}
		return p.addString(raw, unescapeXML, p.pos)
	}
	raw = bytes.TrimSpace(raw)
	if p.isLenient && p.item.kind != None {
		raw = leadingNumbers[p.item.kind].Find(raw)
	}
	switch {
	case len(raw) == 0:
		return p.add(p.item.kind, xmlEmptyValues[p.item.kind], p.pos)
	case p.item.kind == None:
		return p.fail("a none has content")
	}
	return p.addNumber(p.item.kind, raw, p.pos)
}

// unescapeXML knows the five named entities, and leaves any other '&' alone.
func unescapeXML(text, raw []byte) []byte {
	for {
		amp := bytes.IndexByte(raw, '&')
		if amp < 0 {
			return append(text, raw...)
		}
		text, raw = append(text, raw[:amp]...), raw[amp:]
		plain, size := "&", 1
		for i := 0; i < len(xmlEntities); i += 2 {
			if entity := xmlEntities[i+1]; bytes.HasPrefix(raw, []byte(entity)) {
				plain, size = xmlEntities[i], len(entity)
			}
		}
		text, raw = append(text, plain...), raw[size:]
	}
}

var xmlEscaper = strings.NewReplacer(xmlEntities...)

func appendXML(b []byte, m member) []byte {
	element := kindOf(m.value).String()
	b = append(b, "<"+element...)
	if m.isNamed {
		b = append(b, ` name="`+xmlEscaper.Replace(m.key)+`"`...)
	}
	b = appendNumber(append(b, '>'), m.value)
	if text, ok := m.value.(string); ok {
		b = append(b, xmlEscaper.Replace(text)...)
	}
	for _, child := range children(m.value) {
		b = appendXML(b, child)
	}
	return append(b, "</"+element+">"...)
}
