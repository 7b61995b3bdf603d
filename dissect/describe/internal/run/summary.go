package run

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

// Piece is a part of a summary's template: some text, and then perhaps a field or a value.
type Piece struct {
	Text  string
	Field *Field
	Value *Expression
}

// noField has no slots, so a summary of it alone is empty.
var noField = &Field{}

// AppendSummary implements dissect.View.
func (v *view) AppendSummary(line []byte, message *dissect.Message) []byte {
	m := v.borrow()
	s := &m.summary
	*s = summary{line: line, end: len(line) + longestSummary, isFirst: true}
	template := v.Kinds[uint8(message.Memo>>memoKind)].Template
	if template != nil {
		s.only = noField
	}
	v.trace(m, message, s)
	for _, p := range template {
		s.line = append(s.line, p.Text...)
		if p.Field != nil && (p.Field.Form == GroupForm || p.Field.Form == ListForm) {
			s.only, s.isFirst = p.Field, true
			v.trace(m, message, s)
		} else {
			s.piece(m, p)
		}
	}
	if len(s.line) == len(line) {
		s.line = append(s.line, "nothing more"...)
	}
	line = s.line
	if s.isFull {
		line = append(line, " ..."...)
	}
	if s.bad != nil {
		line = append(append(line, ", bad "...), s.bad.Name...)
	}
	s.line = nil
	v.release(m)
	return line
}

// summary writes the fields in one line, without those that are only checked.
type summary struct {
	line    []byte
	end     int
	only    *Field // the group or list to write, or nil for all
	isFull  bool
	isFirst bool // in its list or group
	bad     *Field
}

func (s *summary) piece(m *machine, p Piece) {
	f := p.Field
	switch {
	case f == nil && p.Value == nil:
	case f != nil && m.hidesSecrets && f.IsSecret, f == nil && m.hidesValue(p.Value, p.Value.Run(m)):
		s.line = append(s.line, dissect.SecretMask...)
	case f == nil:
		s.line = anyValue.AppendValue(s.line, m.value(p.Value.Run(m)))
	case !m.isPresent(f) || f.Nested != nil && m.memberOrZero(f) == nil:
		s.line = append(s.line, "none"...)
	default:
		s.value(m, f)
	}
}

// anyValue says how the value of an expression is written.
var anyValue = &Field{Primitive: Primitive{Form: TextForm}}

func (s *summary) covers(f *Field) bool {
	return s.only == nil || s.only.Slot <= f.Slot && f.Slot < s.only.SlotEnd
}

func (s *summary) begin(f *Field) bool {
	if !s.covers(f) {
		return false
	}
	s.isFull = s.isFull || len(s.line) > s.end
	if s.isFull {
		return false
	}
	if !s.isFirst {
		s.line = append(s.line, ' ')
	}
	s.isFirst = false
	if f != s.only && f.Name != WholeDocument && (f.List == nil || f.List.Item != f) {
		s.line = append(append(s.line, f.Name...), '=')
	}
	return true
}

func (s *summary) leaf(m *machine, f *Field) {
	if len(f.Allowed) != 1 && f.Checksum == nil && !f.IsFiller() && s.begin(f) {
		s.value(m, f)
	}
}

func (s *summary) value(m *machine, f *Field) {
	if f.Nested != nil {
		w, v := documentWriter{f.Nested.Encoding, m.hidesSecrets, s.end, longestText}, m.memberOrZero(f)
		switch {
		case m.hidesSecrets && f.Nested.Secrecy.Hides(v):
			s.line = append(s.line, dissect.SecretMask...)
		case f.Name == WholeDocument && v.Kind == value.Map && !w.hides(v):
			s.line = w.appendItems(s.line, v)
		default:
			s.line = w.append(s.line, v)
		}
		return
	}
	own := &m.slots[f.Slot]
	if own.kind == expr.Unsigned && f.Enum == nil && !f.IsBool && f.Format != DottedFormat {
		s.line = f.appendNumber(s.line, own.bits)
	} else {
		s.line = f.AppendValue(s.line, m.value(own.datum))
	}
	if f.Members != nil && own.bits != 0 && f.Format != DottedFormat && f.List == nil {
		s.line = append(f.appendParts(append(s.line, '('), own.bits), ')')
		s.line = bytes.TrimSuffix(s.line, []byte("()"))
	}
}

func (s *summary) secret(_ *machine, f *Field) {
	if s.begin(f) {
		s.line = append(s.line, dissect.SecretMask...)
	}
}

func brackets(f *Field) string {
	if f.Form == ListForm {
		return "[]"
	}
	return "{}"
}

func (s *summary) open(_ *machine, f *Field) {
	if s.begin(f) {
		s.line, s.isFirst = append(s.line, brackets(f)[0]), true
	}
}

func (s *summary) close(_ *machine, f *Field) {
	if !s.isFull && s.covers(f) {
		s.line, s.isFirst = append(s.line, brackets(f)[1]), false
	}
}

func (*summary) unread(*machine)           {}
func (*summary) verified(*Field, bool)     {}
func (s *summary) failed(f *Field, _ rule) { s.bad = f }
