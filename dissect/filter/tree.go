package filter

import (
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

func treeField(protocol string, info dissect.FieldInfo) field {
	f := field{FieldInfo: info, protocol: protocol, path: strings.TrimPrefix(info.Name, protocol+".")}
	f.read = f.each(pushValue)
	return f
}

// each returns a source that visits every occurrence of a field of the tree.
func (f field) each(visit func(*state, *dissect.Field)) source {
	return func(s *state) {
		if s.Message == nil || s.Place.Flow == nil || s.Place.Flow.Protocol != f.protocol {
			return
		}
		if !s.hasTree {
			s.tree, s.hasTree = s.Message.Fields(), true
		}
		s.walk(s.tree, f.path, visit)
	}
}

func (s *state) walk(fields []dissect.Field, path string, visit func(*state, *dissect.Field)) {
	for i := range fields {
		f := &fields[i]
		rest, isOnPath := strings.CutPrefix(path, f.Name)
		switch {
		case isOnPath && rest == "":
			s.items(f, visit)
		case isOnPath && rest[0] == '.':
			s.walk(f.Children, rest[1:], visit)
		case f.Name == "" || f.Form == dissect.OpenGroup:
			s.walk(f.Children, path, visit)
		}
	}
}

func (s *state) items(f *dissect.Field, visit func(*state, *dissect.Field)) {
	if f.Form != dissect.List {
		visit(s, f)
		return
	}
	for i := range f.Children {
		s.items(&f.Children[i], visit)
	}
}

func pushValue(s *state, f *dissect.Field) {
	switch v := f.Value.(type) {
	case bool:
		s.push(expr.Bool(v))
	case int64:
		s.push(expr.Int(v))
	case uint64:
		s.push(expr.Uint(v))
	case float64:
		s.push(expr.Real(v))
	case string:
		s.pushText(v)
	case []byte:
		s.push(expr.Bytes(v))
	default:
		s.push(expr.Value{})
	}
}

// pushText reads a number as what it stands for, such as its name in an enum.
func pushText(s *state, f *dissect.Field) {
	switch f.Value.(type) {
	case int64, uint64:
		s.pushText(f.Note)
	default:
		pushValue(s, f)
	}
}

// pushTruth makes any field that is there true, unless it is a false flag.
func pushTruth(s *state, f *dissect.Field) { s.push(expr.Bool(f.Value != false)) }
