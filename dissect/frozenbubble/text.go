package frozenbubble

import (
	"bytes"

	"github.com/tickshark/tickshark/dissect"
)

// span is a part of a line that knows where it lies, so that it can become a field.
type span struct {
	data   []byte
	offset int
}

func (s span) is(text string) bool { return string(s.data) == text }

func (s span) isEmpty() bool { return len(s.data) == 0 }

func (s span) String() string { return string(s.data) }

func (s span) from(i int) span { return span{s.data[i:], s.offset + i} }

func (s span) upTo(i int) span { return span{s.data[:i], s.offset} }

// cut splits at the first separator. Without one, after is empty.
func (s span) cut(separator byte) (before, after span) {
	i := bytes.IndexByte(s.data, separator)
	if i < 0 {
		return s, s.from(len(s.data))
	}
	return s.upTo(i), s.from(i + 1)
}

func (s span) cutPrefix(prefix string) (rest span, found bool) {
	if len(s.data) < len(prefix) || string(s.data[:len(prefix)]) != prefix {
		return s, false
	}
	return s.from(len(prefix)), true
}

// digits returns the length of the run of digits that the span starts with.
func (s span) digits() int {
	for i, b := range s.data {
		if !isDigit(b) {
			return i
		}
	}
	return len(s.data)
}

func (s span) number() (n int, ok bool) {
	const maxDigits = 9
	if s.isEmpty() || len(s.data) > maxDigits || s.digits() < len(s.data) {
		return 0, false
	}
	for _, b := range s.data {
		n = 10*n + int(b-'0')
	}
	return n, true
}

func (s span) field(name string, value any) dissect.Field {
	return dissect.Field{Name: name, Value: value, Offset: 8 * s.offset, Bits: 8 * len(s.data)}
}

func (s span) textField(name string) dissect.Field { return s.field(name, s.String()) }

// numberField falls back on text, so that nothing on the wire is hidden.
func (s span) numberField(name string) dissect.Field {
	if n, ok := s.number(); ok {
		return s.field(name, int64(n))
	}
	return s.textField(name)
}

func (s span) parent(name string, form dissect.Form, children ...dissect.Field) dissect.Field {
	f := s.field(name, nil)
	f.Form, f.Children = form, children
	return f
}

// list makes a field of each item between separators, skipping empty ones.
func (s span) list(name string, separator byte, item func(span) dissect.Field) dissect.Field {
	list := s.parent(name, dissect.List)
	for !s.isEmpty() {
		var next span
		next, s = s.cut(separator)
		if !next.isEmpty() {
			list.Children = append(list.Children, item(next))
		}
	}
	return list
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// lineOf returns a message without its line feed.
func lineOf(data []byte) span { return span{data: bytes.TrimSuffix(data, []byte{'\n'})} }

// maxLine is the longest line that a server accepts, with its line feed.
const maxLine = 16383

// splitter cuts one direction of a connection into lines.
type splitter struct {
	partial  []byte
	skipping bool // the rest of a line that is too long
}

// next takes the next line, with its line feed, off the front of data. It
// returns nil when it needs more. The line is valid until the next call.
func (s *splitter) next(data *[]byte) (line []byte, tooLong bool) {
	end := bytes.IndexByte(*data, '\n') + 1
	complete := end > 0
	if !complete {
		end = len(*data)
	}
	line, *data = (*data)[:end], (*data)[end:]
	switch {
	case s.skipping:
		s.skipping = !complete
		return nil, false
	case len(s.partial)+len(line) > maxLine:
		s.partial, s.skipping = s.partial[:0], !complete
		return nil, true
	case !complete:
		s.partial = append(s.partial, line...)
		return nil, false
	case len(s.partial) > 0:
		s.partial = append(s.partial, line...)
		line, s.partial = s.partial, s.partial[:0]
	}
	return line, false
}

func (s *splitter) reset() { s.partial, s.skipping = s.partial[:0], false }
