package describe

import "strings"

// lookUp finds a field by its dotted name, from the innermost scope outward.
func (b *block) lookUp(name string) *field {
	first, rest, hasRest := strings.Cut(name, ".")
	var f *field
	for ; b != nil && f == nil; b = b.outer {
		f = b.find(first)
	}
	for f != nil && hasRest {
		members := f.element().members
		if members == nil {
			return nil
		}
		first, rest, hasRest = strings.Cut(rest, ".")
		f = members.find(first)
	}
	if f != nil && f.owner != nil {
		f.owner.fillsParts, f.owner.isPlain = true, false
	}
	return f
}

// element is the item of a list, or else the field itself.
func (f *field) element() *field {
	if f.item != nil {
		return f.item
	}
	return f
}

func (b *block) names() (names []string) {
	var add func(prefix string, b *block)
	add = func(prefix string, b *block) {
		for _, f := range b.fields {
			if names = append(names, prefix+f.name); f.element().members != nil {
				add(prefix+f.name+".", f.element().members)
			}
		}
	}
	for ; b != nil; b = b.outer {
		add("", b)
	}
	return names
}
