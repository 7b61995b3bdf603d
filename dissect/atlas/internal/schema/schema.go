// Package schema holds Atlas type definitions, and checks objects against them.
package schema

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
)

// maxAncestors bounds the types that one type inherits from.
const maxAncestors = 64

// Schema is the base types and what has been loaded on top of them.
type Schema struct {
	types map[string]*definition
	// Flaws are what is wrong with the definitions themselves. The rest of
	// them is usable all the same.
	Flaws []Finding
}

// definition is a type of object, or of value.
type definition struct {
	name       string
	origin     string // file and line; empty for a base type
	parents    []string
	attributes map[string]shape

	isDeprecated         bool
	deprecatedAttributes map[string]bool

	elementType string // of a list
	listLength  int

	ancestors  []*definition // nearest first
	state      resolution
	isTooDeep  bool
	valueShape shape // what an attribute of this name must be; zero unless it is a value type
}

// shape is what a value must be. Zero fields allow anything.
type shape struct {
	kind, element codec.Kind
	length        int
}

type resolution uint8

const (
	unresolved resolution = iota
	resolving
	resolved
)

// Finding is something that is wrong with an object or a definition.
type Finding struct {
	Fault Fault
	Text  string
}

// Fault is a kind of Finding.
type Fault uint8

// The faults.
const (
	UnknownType Fault = iota
	WrongType
	Deprecated
	Cycle // or inheritance beyond the limit
)

func (s *Schema) define(name string) *definition {
	if s.types[name] == nil {
		s.types[name] = &definition{name: name, attributes: map[string]shape{}, deprecatedAttributes: map[string]bool{}}
	}
	return s.types[name]
}

func (d *definition) String() string {
	if d.origin == "" {
		return fmt.Sprintf("%.64q", d.name)
	}
	return fmt.Sprintf("%.64q (%s)", d.name, d.origin)
}

// lineage yields the type and then its ancestors. A nil type has none.
func (d *definition) lineage(yield func(*definition) bool) {
	if d == nil || !yield(d) {
		return
	}
	for _, ancestor := range d.ancestors {
		if !yield(ancestor) {
			return
		}
	}
}

// IsA reports whether a type is the ancestor or inherits from it.
func (s *Schema) IsA(name string, ancestor string) bool {
	for d := range s.types[name].lineage {
		if d.name == ancestor {
			return true
		}
	}
	return false
}

// resolve works out inheritance, once every file has been read.
func (s *Schema) resolve() {
	for _, name := range slices.Sorted(maps.Keys(s.types)) {
		s.findAncestors(s.types[name], nil)
	}
	for _, d := range s.types {
		if primitives[d.name] == codec.Missing {
			d.valueShape = s.shapeOf(d)
		}
	}
}

// findAncestors takes the path of descendants by which d was reached.
func (s *Schema) findAncestors(d *definition, path []*definition) {
	if d.state != unresolved {
		return
	}
	d.state, path = resolving, append(path, d)
	for _, name := range d.parents {
		switch parent := s.types[name]; {
		case parent == nil:
			s.flaw(UnknownType, "%s inherits from %.64q, which is not defined", d, name)
		case parent.state == resolving:
			s.flaw(Cycle, "the definitions form a cycle, %s; it is cut at %s", cycleText(path, parent), d)
		default:
			s.findAncestors(parent, path)
			s.inherit(d, parent)
		}
	}
	d.state = resolved
}

// cycleText names the end of a path that leads back to start.
func cycleText(path []*definition, start *definition) string {
	const maxLinks = 8
	text := fmt.Sprintf("%.64s", start.name)
	for _, link := range slices.Backward(path[max(0, len(path)-maxLinks):]) {
		text = fmt.Sprintf("%.64s -> %s", link.name, text)
		if link == start {
			return text
		}
	}
	return "... -> " + text
}

func (s *Schema) inherit(d, parent *definition) {
	d.isTooDeep = d.isTooDeep || parent.isTooDeep
	for ancestor := range parent.lineage {
		switch {
		case slices.Contains(d.ancestors, ancestor):
		case len(d.ancestors) < maxAncestors:
			d.ancestors = append(d.ancestors, ancestor)
		case !d.isTooDeep:
			d.isTooDeep = true
			s.flaw(Cycle, "%s inherits from more than the limit of %d types; the furthest are ignored", d, maxAncestors)
		}
	}
}

func (s *Schema) flaw(fault Fault, format string, args ...any) {
	s.Flaws = append(s.Flaws, Finding{fault, fmt.Sprintf(format, args...)})
}

// kindOf returns the primitive from which a value type descends.
func kindOf(d *definition) codec.Kind {
	for ancestor := range d.lineage {
		if kind, ok := primitives[ancestor.name]; ok {
			return kind
		}
	}
	return codec.Missing
}

func (s *Schema) shapeOf(d *definition) shape {
	want := shape{kind: kindOf(d)}
	for ancestor := range d.lineage {
		if want.element == codec.Missing {
			want.element = kindOf(s.types[ancestor.elementType])
		}
		if want.length == 0 {
			want.length = ancestor.listLength
		}
	}
	return want
}
