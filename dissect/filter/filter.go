// Package filter selects messages and alerts with expressions in the manner of
// Wireshark's display filters, such as
//
//	lockstep.word & 4 && ip.src == 192.0.2.10
//
// A message's field tree is built only if the answer depends on it.
package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/unknown"
)

// Subject is what a filter looks at.
type Subject struct {
	Place dissect.Place
	// Message is nil for a packet that no protocol claimed, or a bare alert.
	Message *dissect.Message
	Alerts  []dissect.Alert
}

// Filter is a compiled expression. It is safe for concurrent use. A nil Filter
// matches everything.
type Filter struct {
	text string
	test test
	// reachesUnknown means that it names the bytes of messages, or unknown payloads.
	reachesUnknown bool
	states         sync.Pool
}

// Error is a mistake in a filter.
type Error struct {
	Column     int    // in characters, from 1
	Reason     string // safe for a terminal
	Suggestion string // the name that was probably meant, if any
}

func (e *Error) Error() string {
	return fmt.Sprintf("column %d: %s%s", e.Column, e.Reason, expr.DidYouMean(e.Suggestion))
}

// Compile checks a filter against the protocols' fields. Blank text matches
// everything. Any error is an [*Error].
func Compile(text string, infos []dissect.Info) (*Filter, error) {
	f := &Filter{text: text, states: sync.Pool{New: func() any { return new(state) }}}
	if strings.TrimSpace(text) == "" {
		return f, nil
	}
	names := newCatalog(infos)
	tree, err := expr.Parse(text, names.isHyphenated)
	if err == nil {
		f.test, err = compiler{names}.test(tree)
		f.reachesUnknown = namesUnknown(tree)
	}
	if mistake, ok := errors.AsType[*expr.Error](err); ok {
		return nil, &Error{
			Column:     1 + utf8.RuneCountInString(text[:mistake.Offset]),
			Reason:     dissect.Printable(mistake.Reason),
			Suggestion: mistake.Suggestion,
		}
	}
	return f, err
}

func namesUnknown(n *expr.Node) bool {
	first, _, _ := strings.Cut(n.Name, ".")
	return n.Op == expr.Name && (n.Name == "data" || first == unknown.Name) || slices.ContainsFunc(n.Args, namesUnknown)
}

// ReachesUnknown reports whether the filter asks about payloads that no protocol has claimed.
func (f *Filter) ReachesUnknown() bool { return f != nil && f.reachesUnknown }

// String returns the filter as it was typed.
func (f *Filter) String() string {
	if f == nil {
		return ""
	}
	return f.text
}

// Match reports whether the subject passes.
func (f *Filter) Match(subject Subject) bool {
	if f == nil || f.test == nil {
		return true
	}
	s := f.states.Get().(*state)
	if subject.Place.Flow == nil && subject.Message != nil {
		subject.Place = subject.Message.Place
	}
	s.Subject = subject
	passes := f.test(s)
	*s = state{values: s.values[:0], text: s.text[:0]}
	f.states.Put(s)
	return passes
}

// state is the working memory of one Match.
type state struct {
	Subject
	tree    []dissect.Field
	hasTree bool
	values  []expr.Value // a stack of operands
	text    []byte       // backs the values that are text or addresses
}

// test is a compiled condition.
type test func(*state) bool

// source is a compiled operand. It pushes its values, of which a list has
// many and an absent field none.
type source func(*state)

func (s *state) push(v expr.Value) { s.values = append(s.values, v) }

func (s *state) pushText(text string) {
	start := len(s.text)
	s.text = append(s.text, text...)
	s.push(expr.Bytes(s.text[start:]))
}

// take runs a source and returns its values, which are valid until the next push.
func (s *state) take(from source) []expr.Value {
	start := len(s.values)
	from(s)
	values := s.values[start:]
	s.values = s.values[:start]
	return values
}

// pairs calls visit with the values of two sources. A single value meets every
// item of a list, and two lists meet item by item. visit may push one value.
func (s *state) pairs(left, right source, visit func(a, b expr.Value)) {
	start := len(s.values)
	left(s)
	middle := len(s.values)
	right(s)
	as, bs := s.values[start:middle], s.values[middle:]
	s.values = s.values[:start]
	switch {
	case len(as) == 1:
		a := as[0]
		for _, b := range bs {
			visit(a, b)
		}
	case len(bs) == 1:
		b := bs[0]
		for _, a := range as {
			visit(a, b)
		}
	default:
		for i := range min(len(as), len(bs)) {
			visit(as[i], bs[i])
		}
	}
}
