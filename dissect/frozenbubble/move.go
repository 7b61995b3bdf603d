package frozenbubble

import (
	"github.com/tickshark/tickshark/dissect/wire"
)

// form is how a value of a game message is written.
type form uint8

const (
	numberForm  form = iota
	digitForm        // a number of one digit, with no separator after it
	colourForm       // a digit up to 7
	ceilingForm      // eight colours with spaces between
	angleForm        // digits, a point, digits
	keyForm          // l, r, c or nothing
	nickForm         // up to a colon
	textForm         // the rest of the line
)

var formNames = [...]string{
	numberForm: "a number", digitForm: "a digit", colourForm: "a digit from 0 to 7",
	ceilingForm: "eight digits from 0 to 7 with spaces between", angleForm: "a number such as 1.571",
}

// slot is a value of a game message.
type slot struct {
	before   string // the separator
	name     string
	form     form
	cosmetic bool
	optional bool
}

// grammar is one kind of game message.
type grammar struct {
	kind     string
	slots    []slot
	cosmetic bool // losing or changing it leaves the boards and the result alone
}

const maxSlots = 5

// grammars is indexed by the letter that follows the id.
var grammars = [256]*grammar{
	'b': {kind: "bubble", slots: []slot{{before: "|", name: "column"}, {before: "|", name: "row", form: digitForm}, {name: "colour", form: colourForm}}},
	'N': {kind: "first-colour", slots: []slot{{name: "colour", form: colourForm}}},
	'T': {kind: "second-colour", slots: []slot{{name: "colour", form: colourForm}}},
	'n': {kind: "ready"},
	'!': {kind: "go"},
	'p': {kind: "keep-alive", cosmetic: true},
	'r': {kind: "rotate", cosmetic: true, slots: []slot{{name: "key", form: keyForm}}},
	'a': {kind: "aim", cosmetic: true, slots: []slot{{name: "angle", form: angleForm}}},
	'f': {kind: "fire", slots: []slot{{name: "angle", form: angleForm, cosmetic: true}, {before: ":", name: "colour", form: colourForm}}},
	's': {kind: "stick", slots: []slot{
		{name: "column"}, {before: ":", name: "row"}, {before: ":", name: "colour", form: colourForm}, {before: ":", name: "ceiling", form: ceilingForm},
	}},
	'g': {kind: "attack", slots: []slot{{name: "nick", form: nickForm}, {before: ":", name: "count"}}},
	'm': {kind: "penalty", slots: []slot{
		{name: "colour", form: colourForm}, {before: ":", name: "column"}, {before: ":", name: "start_row"}, {before: ":", name: "row"},
	}},
	'M': {kind: "penalty-stick", slots: []slot{{name: "column"}, {before: ":", name: "row"}}},
	'A': {kind: "target", cosmetic: true, slots: []slot{{name: "nick", form: textForm}}},
	't': {kind: "chat", cosmetic: true, slots: []slot{{name: "text", form: textForm}}},
	'F': {kind: "finish", slots: []slot{{name: "nick", form: textForm}}},
	'l': {kind: "leave"},
	'S': {kind: "statistics", cosmetic: true, slots: []slot{
		{name: "fired"}, {before: ":", name: "popped"}, {before: ":", name: "sent"}, {before: ":", name: "received"}, {before: ":", name: "kills", optional: true},
	}},
}

// move is a game message without its id.
type move struct {
	code    byte
	grammar *grammar // nil for an unknown code
	payload span
	count   int // of the slots that are filled
	spans   [maxSlots]span
	numbers [maxSlots]int
}

// parse reads a message from its code on; body must not be empty.
func (m *move) parse(body span) error {
	m.code, m.payload, m.count = body.data[0], body.from(1), 0
	m.grammar = grammars[m.code]
	if m.grammar == nil {
		return wire.Errorf(body.offset, "%q is no kind of game message", body.data[:1])
	}
	rest := m.payload
	for i := range m.grammar.slots {
		s := &m.grammar.slots[i]
		if s.optional && rest.isEmpty() {
			break
		}
		var found bool
		rest, found = rest.cutPrefix(s.before)
		if !found {
			return wire.Errorf(rest.offset, "%q should come before the %s of a %s message", s.before, s.name, m.grammar.kind)
		}
		size, ok := s.form.measure(rest)
		if !ok {
			return wire.Errorf(rest.offset, "the %s of a %s message should be %s", s.name, m.grammar.kind, formNames[s.form])
		}
		m.spans[i], rest = rest.upTo(size), rest.from(size)
		m.numbers[i], _ = m.spans[i].number()
		m.count++
	}
	if !rest.isEmpty() {
		return wire.Errorf(rest.offset, "%d bytes follow the end of a %s message", len(rest.data), m.grammar.kind)
	}
	return nil
}

// measure returns the length of the value that s starts with.
func (f form) measure(s span) (size int, ok bool) {
	switch f {
	case numberForm:
		size = s.digits()
		_, ok = s.upTo(size).number()
		return size, ok
	case digitForm:
		return 1, s.digits() > 0
	case colourForm:
		return 1, !s.isEmpty() && isColour(s.data[0])
	case ceilingForm:
		return 2*columns - 1, isCeiling(s.data)
	case angleForm:
		whole := s.digits()
		fraction, hasPoint := s.from(whole).cutPrefix(".")
		return whole + 1 + fraction.digits(), whole == 1 && hasPoint && fraction.digits() > 0
	case keyForm:
		if s.is("l") || s.is("r") || s.is("c") {
			return 1, true
		}
		return 0, true
	case nickForm:
		nick, _ := s.cut(':')
		return len(nick.data), true
	}
	return len(s.data), true
}

func isColour(b byte) bool { return b-'0' < byte(len(colours)) }

func isCeiling(b []byte) bool {
	if len(b) < 2*columns-1 {
		return false
	}
	for i := range columns {
		if !isColour(b[2*i]) || i > 0 && b[2*i-1] != ' ' {
			return false
		}
	}
	return true
}

func (m *move) kind() string {
	if m.grammar == nil {
		return kindUnknown
	}
	return m.grammar.kind
}

// isKeepAlive reports whether the server keeps the message to itself.
func (m *move) isKeepAlive() bool { return m.code == 'p' && m.payload.isEmpty() }
