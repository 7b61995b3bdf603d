// Package object reads what all Atlas objects have in common, whichever
// generation or feature candidate their keys follow.
package object

import "github.com/tickshark/tickshark/dissect/atlas/internal/codec"

// Object is a map, with its well-known members picked out. A member that is
// absent, or of the wrong type, is the zero Value.
type Object struct {
	codec.Value
	// TypeMember is parent, parents or type, in that order, since an old entity
	// may have an ordinary attribute called type.
	TypeMember      codec.Value
	Category        codec.Value // objtype or category
	Args            codec.Value // args as a list or a map, or the map arg
	Serialno, Refno codec.Value
}

// Of picks out the members of a map.
func Of(value codec.Value) Object {
	o := Object{Value: value}
	if value.Kind() != codec.Map {
		return o
	}
	var parent, parents, named, objtype, category, args, arg codec.Value
	for member := range value.All {
		switch kind, key := member.Kind(), member.Key(); {
		case kind == codec.String && string(key) == "parent":
			parent = member
		case kind == codec.List && string(key) == "parents" && member.First().Kind() == codec.String:
			parents = member
		case kind == codec.String && string(key) == "type":
			named = member
		case kind == codec.String && string(key) == "objtype":
			objtype = member
		case kind == codec.String && string(key) == "category":
			category = member
		case kind >= codec.List && string(key) == "args":
			args = member
		case kind == codec.Map && string(key) == "arg":
			arg = member
		case kind == codec.Int && string(key) == "serialno":
			o.Serialno = member
		case kind == codec.Int && string(key) == "refno":
			o.Refno = member
		}
	}
	o.TypeMember, o.Category, o.Args = first(parent, parents, named), first(objtype, category), first(args, arg)
	return o
}

func first(values ...codec.Value) codec.Value {
	for _, value := range values {
		if value.Exists() {
			return value
		}
	}
	return codec.Value{}
}

// Type returns the name of an instance's type, or of a definition's base.
func (o Object) Type() []byte {
	if o.TypeMember.Kind() == codec.List {
		return o.TypeMember.First().Text()
	}
	return o.TypeMember.Text()
}

// IsOperation reports whether the object says that it is an operation, or says
// nothing and has the members of one.
func (o Object) IsOperation() bool {
	if o.Category.Exists() {
		return string(o.Category.Text()) == "op" && o.TypeMember.Exists()
	}
	return o.TypeMember.Exists() && first(o.Args, o.Serialno, o.Refno).Exists()
}

// IsDefinition reports whether the object defines a type.
func (o Object) IsDefinition() bool {
	switch string(o.Category.Text()) {
	case "class", "meta", "op_definition", "type", "data_type", "archetype":
		return true
	}
	return false
}

// Arguments yields the arguments that are maps.
func (o Object) Arguments(yield func(codec.Value) bool) {
	if o.Args.Kind() == codec.Map {
		yield(o.Args)
		return
	}
	for item := range o.Args.All {
		if item.Kind() == codec.Map && !yield(item) {
			return
		}
	}
}
