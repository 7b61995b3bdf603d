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
	// The keys of time: in seconds up to 2023, and in milliseconds since.
	HasSeconds, HasStamp bool
}

// Of picks out the members of a map.
func Of(value codec.Value) Object {
	o := Object{Value: value}
	if value.Kind() != codec.Map {
		return o
	}
	var parent, parents, named, objtype, category, args, arg codec.Value
	for member := value.First(); member.Exists(); member = member.Next() {
		switch string(member.Key()) {
		case "parent":
			parent = only(codec.String, member)
		case "parents":
			if member.First().Kind() == codec.String {
				parents = only(codec.List, member)
			}
		case "type":
			named = only(codec.String, member)
		case "objtype":
			objtype = only(codec.String, member)
		case "category":
			category = only(codec.String, member)
		case "args":
			args = first(only(codec.List, member), only(codec.Map, member))
		case "arg":
			arg = only(codec.Map, member)
		case "serialno":
			o.Serialno = only(codec.Int, member)
		case "refno":
			o.Refno = only(codec.Int, member)
		case "seconds", "future_seconds":
			o.HasSeconds = true
		case "stamp", "future_milliseconds":
			o.HasStamp = true
		}
	}
	o.TypeMember, o.Category, o.Args = first(parent, parents, named), first(objtype, category), first(args, arg)
	return o
}

func only(kind codec.Kind, value codec.Value) codec.Value {
	if value.Kind() != kind {
		return codec.Value{}
	}
	return value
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
