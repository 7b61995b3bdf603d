package describe

import (
	"strings"

	"github.com/tickshark/tickshark/dissect/describe/internal/run"
)

// lookUp finds a field by its dotted name, from the innermost scope outward.
// A member of the message's document counts only if a .proto file declares it.
func (c *compiler) lookUp(scope *run.Block, name string) *run.Field {
	if f := c.follow(scope, name); f != nil {
		return f
	}
	if f := c.follow(scope, run.WholeDocument+"."+name); f != nil && f.Nested.IsTyped {
		return f
	}
	return nil
}

// lookUpMember also takes any other name for a member of the message's document.
func (c *compiler) lookUpMember(scope *run.Block, name string) *run.Field {
	if f := c.follow(scope, name); f != nil || !pathPattern.MatchString(name) {
		return f
	}
	return c.follow(scope, run.WholeDocument+"."+name)
}

func (c *compiler) follow(scope *run.Block, path string) *run.Field {
	first, rest, hasRest := strings.Cut(path, ".")
	var f *run.Field
	for ; scope != nil && f == nil; scope = scope.Outer {
		f = scope.Find(first)
	}
	for f != nil && hasRest {
		first, rest, hasRest = strings.Cut(rest, ".")
		f = f.Element()
		switch {
		case f.Nested != nil:
			f = c.member(f, first)
		case f.Members != nil:
			f = f.Members.Find(first)
		default:
			return nil
		}
	}
	if f != nil && f.Owner != nil {
		f.Owner.FillsParts, f.Owner.IsPlain = true, false
	}
	return f
}

// names lists what a scope knows, for suggestions.
func (c *compiler) names(scope *run.Block) (names []string) {
	var add func(prefix string, b *run.Block)
	add = func(prefix string, b *run.Block) {
		for _, f := range b.Fields {
			names = append(names, prefix+f.Name)
			if members := f.Element().Members; members != nil {
				add(prefix+f.Name+".", members)
			}
			for _, info := range schemaFields(c.members[f.Element()].schema()) {
				names = append(names, run.JoinPath(prefix+f.Name, info.Name))
			}
		}
	}
	for ; scope != nil; scope = scope.Outer {
		add("", scope)
	}
	return names
}

// chain returns a scope that looks in first, and then in second.
func chain(first, second *run.Block) *run.Block {
	if first == nil {
		return second
	}
	return &run.Block{Fields: first.Fields, Outer: chain(first.Outer, second)}
}

// innerScope sees the field itself, and its members unprefixed.
func innerScope(f *run.Field) *run.Block {
	scope := &run.Block{Outer: f.Scope, List: f.List}
	if f.Members != nil {
		scope.Fields = f.Members.Fields
	}
	return scope
}
