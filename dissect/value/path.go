package value

import (
	"slices"
	"strconv"
	"strings"
)

// Step leads from a branch to one of its items.
type Step struct {
	Kind StepKind
	// Name is a member's key, or the name of the member that holds an item's ID.
	Name string
	ID   string
	// Index is an item's position, or how many members of that name came before.
	Index int
}

// StepKind says how a Step picks its item.
type StepKind uint8

// The kinds of steps.
const (
	ByName     StepKind = iota // .pos
	ByID                       // [id=7]
	ByPosition                 // [3]
)

func (s Step) String() string {
	switch {
	case s.Kind == ByID:
		return "[" + s.Name + "=" + s.ID + "]"
	case s.Kind == ByPosition:
		return "[" + strconv.Itoa(s.Index) + "]"
	case s.Index > 0:
		return s.Name + "#" + strconv.Itoa(s.Index+1)
	}
	return s.Name
}

// isMember is false for a name in brackets, which stands for an item's ID.
func (s Step) isMember() bool { return s.Kind == ByName && !strings.HasPrefix(s.Name, "[") }

// Path leads from a root to a value. It is written as units[id=7].pos.x.
type Path []Step

func (p Path) String() string { return p.write(Step.String) }

// General writes the path without saying which items it passes: units[].pos.x.
func (p Path) General() string {
	return p.write(func(s Step) string {
		if s.isMember() {
			return s.Name
		}
		return "[]"
	})
}

func (p Path) write(step func(Step) string) string {
	var b strings.Builder
	for _, s := range p {
		if s.isMember() && b.Len() > 0 {
			b.WriteByte('.')
		}
		b.WriteString(step(s))
	}
	return b.String()
}

// With returns a new path that is one step longer.
func (p Path) With(s Step) Path { return append(slices.Clip(p), s) }

// At returns the value that the path leads to.
func (v Value) At(path Path) Value {
	for _, s := range path {
		v = v.step(s)
	}
	return v
}

func (v Value) step(s Step) Value {
	skip := s.Index
	for item := range v.All() {
		if s.Kind == ByName && (v.Kind != Map || item.Name != s.Name) || s.Kind == ByID && IDText(item.Get(s.Name)) != s.ID {
			continue
		}
		if skip == 0 {
			return item
		}
		skip--
	}
	return Value{}
}
