package describe

import (
	"bytes"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/value"
)

const (
	// longestSummary is about where a summary stops, in bytes.
	longestSummary = 160
	// longestText is where it cuts a text or raw bytes.
	longestText = 32
)

// piece is a part of a summary's template: some text, and then perhaps a field or a value.
type piece struct {
	text  string
	field *field
	value *expression
}

// noField has no slots, so a summary of it alone is empty.
var noField = &field{}

// AppendSummary implements dissect.View.
func (v *view) AppendSummary(line []byte, message *dissect.Message) []byte {
	m := v.machines.Get().(*machine)
	s := &m.summary
	*s = summary{line: line, end: len(line) + longestSummary, isFirst: true}
	template := v.kinds[uint8(message.Memo>>memoKind)].template
	if template != nil {
		s.only = noField
	}
	v.trace(m, message, s)
	for _, p := range template {
		s.line = append(s.line, p.text...)
		if p.field != nil && (p.field.form == groupForm || p.field.form == listForm) {
			s.only, s.isFirst = p.field, true
			v.trace(m, message, s)
		} else {
			s.piece(m, p)
		}
	}
	if len(s.line) == len(line) {
		s.line = append(s.line, "nothing more"...)
	}
	if line = s.line; s.isFull {
		line = append(line, " ..."...)
	}
	if s.bad != nil {
		line = append(append(line, ", bad "...), s.bad.name...)
	}
	s.line = nil
	v.release(m)
	return line
}

// summary writes the fields in one line, without those that are only checked.
type summary struct {
	line    []byte
	end     int
	only    *field // the group or list to write, or nil for all
	isFull  bool
	isFirst bool // in its list or group
	bad     *field
}

func (s *summary) piece(m *machine, p piece) {
	f := p.field
	switch {
	case f == nil && p.value == nil:
	case m.hidesSecrets && (f != nil && f.isSecret || f == nil && p.value.isSecret):
		s.line = append(s.line, dissect.SecretMask...)
	case f == nil:
		s.line = anyValue.appendValue(s.line, m.value(p.value.run(m)))
	case !m.isPresent(f) || f.nested != nil && m.memberOrZero(f) == nil:
		s.line = append(s.line, "none"...)
	default:
		s.value(m, f)
	}
}

// anyValue says how the value of an expression is written.
var anyValue = &field{primitive: primitive{form: textForm}}

func (s *summary) covers(f *field) bool {
	return s.only == nil || s.only.slot <= f.slot && f.slot < s.only.slotEnd
}

func (s *summary) begin(f *field) bool {
	if !s.covers(f) {
		return false
	}
	if s.isFull = s.isFull || len(s.line) > s.end; s.isFull {
		return false
	}
	if !s.isFirst {
		s.line = append(s.line, ' ')
	}
	if s.isFirst = false; f != s.only && f.name != wholeDocument && (f.list == nil || f.list.item != f) {
		s.line = append(append(s.line, f.name...), '=')
	}
	return true
}

func (s *summary) leaf(m *machine, f *field) {
	if len(f.allowed) != 1 && f.checksum == nil && !f.isFiller() && s.begin(f) {
		s.value(m, f)
	}
}

func (s *summary) value(m *machine, f *field) {
	if f.nested != nil {
		w, v := documentWriter{f.nested.encoding, m.hidesSecrets, s.end, longestText}, m.memberOrZero(f)
		if f.name == wholeDocument && v.Kind == value.Map {
			s.line = w.appendItems(s.line, v)
		} else {
			s.line = w.append(s.line, v)
		}
		return
	}
	own := &m.slots[f.slot]
	if own.kind == expr.Unsigned && f.enum == nil && !f.isBool && f.format != dottedFormat {
		s.line = f.appendNumber(s.line, own.bits)
	} else {
		s.line = f.appendValue(s.line, m.value(own.datum))
	}
	if f.members != nil && own.bits != 0 && f.format != dottedFormat && f.list == nil {
		s.line = append(f.appendParts(append(s.line, '('), own.bits), ')')
		s.line = bytes.TrimSuffix(s.line, []byte("()"))
	}
}

func (s *summary) secret(_ *machine, f *field) {
	if s.begin(f) {
		s.line = append(s.line, dissect.SecretMask...)
	}
}

func brackets(f *field) string {
	if f.form == listForm {
		return "[]"
	}
	return "{}"
}

func (s *summary) open(_ *machine, f *field) {
	if s.begin(f) {
		s.line, s.isFirst = append(s.line, brackets(f)[0]), true
	}
}

func (s *summary) close(_ *machine, f *field) {
	if !s.isFull && s.covers(f) {
		s.line, s.isFirst = append(s.line, brackets(f)[1]), false
	}
}

func (*summary) unread(*machine)           {}
func (*summary) verified(*field, bool)     {}
func (s *summary) failed(f *field, _ rule) { s.bad = f }
