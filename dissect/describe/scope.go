package describe

import "strings"

// wholeDocument names the value of a message that has an encoding. Its members need no prefix.
const wholeDocument = "$"

// lookUp finds a field by its dotted name, from the innermost scope outward.
// A member of the message's document counts only if a .proto file declares it.
func (c *compiler) lookUp(scope *block, name string) *field {
	if f := c.follow(scope, name); f != nil {
		return f
	}
	if f := c.follow(scope, wholeDocument+"."+name); f != nil && f.nested.isTyped {
		return f
	}
	return nil
}

// lookUpMember also takes any other name for a member of the message's document.
func (c *compiler) lookUpMember(scope *block, name string) *field {
	if f := c.follow(scope, name); f != nil || !pathPattern.MatchString(name) {
		return f
	}
	return c.follow(scope, wholeDocument+"."+name)
}

func (c *compiler) follow(scope *block, path string) *field {
	first, rest, hasRest := strings.Cut(path, ".")
	var f *field
	for ; scope != nil && f == nil; scope = scope.outer {
		f = scope.find(first)
	}
	for f != nil && hasRest {
		first, rest, hasRest = strings.Cut(rest, ".")
		switch f = f.element(); {
		case f.nested != nil:
			f = c.member(f, first)
		case f.members != nil:
			f = f.members.find(first)
		default:
			return nil
		}
	}
	if f != nil && f.owner != nil {
		f.owner.fillsParts, f.owner.isPlain = true, false
	}
	return f
}

// names lists what a scope knows, for suggestions.
func (c *compiler) names(scope *block) (names []string) {
	var add func(prefix string, b *block)
	add = func(prefix string, b *block) {
		for _, f := range b.fields {
			names = append(names, prefix+f.name)
			if members := f.element().members; members != nil {
				add(prefix+f.name+".", members)
			}
			for _, info := range schemaFields(c.members[f.element()].schema()) {
				names = append(names, joinPath(prefix+f.name, info.Name))
			}
		}
	}
	for ; scope != nil; scope = scope.outer {
		add("", scope)
	}
	return names
}

func joinPath(parent, name string) string {
	return strings.TrimPrefix(parent+"."+name, wholeDocument+".")
}

// chain returns a scope that looks in first, and then in second.
func chain(first, second *block) *block {
	if first == nil {
		return second
	}
	return &block{fields: first.fields, outer: chain(first.outer, second)}
}

// innerScope sees the field itself, and its members unprefixed.
func innerScope(f *field) *block {
	scope := &block{outer: f.scope, list: f.list}
	if f.members != nil {
		scope.fields = f.members.fields
	}
	return scope
}
