package codec

import (
	"bytes"
	"encoding/hex"

	"github.com/tickshark/tickshark/dissect"
)

const (
	packedAtMark = iota
	packedInKey
	packedInScalar
)

var (
	packedMarks    = setOf("[]()$@#")
	packedKeyEnds  = setOf("[]()$@#=")
	packedReserved = setOf("[]()$@#=+")
	packedKinds    = [256]Kind{'[': Map, '(': List, '$': String, '@': Int, '#': Float}
)

// packed takes one step in a message such as [@serialno=2$parent=get].
func (p *parser) packed() status {
	switch p.state {
	case packedInKey:
		if !p.scanTo(packedKeyEnds) {
			return starved
		}
		if p.data[p.pos] != '=' {
			return p.fail("a member of a map has no '=' after its key")
		}
		if p.name(p.data[p.mark:p.pos], unescapePacked) == failed {
			return failed
		}
		p.pos++
		return p.packedBody()
	case packedInScalar:
		if !p.scanTo(packedMarks) {
			return starved
		}
		p.state = packedAtMark
		return p.packedScalar(p.data[p.mark:p.pos])
	}
	for ok := p.maySkim(); ok; {
		ok = p.hasRoom() && p.skimPacked()
	}
	return p.packedMark()
}

func (p *parser) packedMark() status {
	if p.pos == len(p.data) {
		return starved
	}
	mark := p.data[p.pos]
	switch {
	case len(p.open) == 0 && !packedMarks[mark] && (spaces[mark] || !p.wary):
		p.pos++
		return filler
	case len(p.open) == 0 && mark != '[':
		return p.fail("a message must open with '['")
	case !packedMarks[mark]:
		return p.fail("a value must open with one of [ ( $ @ #")
	}
	p.begin(p.pos)
	p.pos++
	p.item.kind = packedKinds[mark]
	switch {
	case mark == ']':
		return p.leave(Map)
	case mark == ')':
		return p.leave(List)
	case p.inside() == Map:
		p.state, p.mark = packedInKey, p.pos
		return going
	}
	return p.packedBody()
}

func (p *parser) packedBody() status {
	if p.item.kind == Map || p.item.kind == List {
		p.state = packedAtMark
		return p.enter(p.item.kind)
	}
	p.state, p.mark = packedInScalar, p.pos
	return going
}

func (p *parser) packedScalar(raw []byte) status {
	switch {
	case p.item.kind == String:
		if password := runOnPassword(raw); p.hide && !p.isSecret() && password != nil {
			p.item.secrecy, raw = dissect.Secret, password
		}
		return p.addString(raw, unescapePacked, p.pos)
	case len(raw) == 0:
		return p.add(None, "", p.pos)
	case isNotFinite(raw):
		p.misreads("drops an inf or nan")
	}
	return p.addNumber(p.item.kind, raw, p.pos)
}

// runOnPassword finds the value of a password that has lost its mark, and so
// runs on in the string before it.
func runOnPassword(raw []byte) []byte {
	for {
		key, rest, ok := bytes.Cut(raw, []byte("="))
		if !ok || dissect.IsSecretName(string(key)) {
			return rest
		}
		raw = rest
	}
}

// unescapePacked leaves a '+' alone unless two hex digits follow.
func unescapePacked(text, raw []byte) []byte {
	for {
		plus := bytes.IndexByte(raw, '+')
		if plus < 0 || plus+3 > len(raw) {
			return append(text, raw...)
		}
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], raw[plus+1:plus+3]); err == nil {
			text, raw = append(append(text, raw[:plus]...), decoded[0]), raw[plus+3:]
		} else {
			text, raw = append(text, raw[:plus+1]...), raw[plus+1:]
		}
	}
}

func appendPackedText(b []byte, text string) []byte {
	for _, c := range []byte(text) {
		if packedReserved[c] {
			b = hex.AppendEncode(append(b, '+'), []byte{c})
		} else {
			b = append(b, c)
		}
	}
	return b
}

func appendPacked(b []byte, m member) []byte {
	kind := kindOf(m.value)
	b = append(b, [...]byte{None: '@', Int: '@', Float: '#', String: '$', List: '(', Map: '['}[kind])
	if m.isNamed {
		b = append(appendPackedText(b, m.key), '=')
	}
	for _, child := range children(m.value) {
		b = appendPacked(b, child)
	}
	switch kind {
	case Map:
		return append(b, ']')
	case List:
		return append(b, ')')
	case String:
		return appendPackedText(b, m.value.(string))
	}
	return appendNumber(b, m.value)
}
