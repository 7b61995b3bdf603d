// Package object reads what all Atlas objects have in common, whichever
// generation or feature candidate their keys follow.
package object

import (
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/value"
)

// Object is a map, with its well-known members picked out. A member that is
// absent, or of the wrong type, points to the zero Value.
type Object struct {
	*value.Value
	// TypeMember is parent, parents or type, in that order, since an old entity
	// may have an ordinary attribute called type.
	TypeMember      *value.Value
	Category        *value.Value // objtype or category
	Args            *value.Value // args as a list or a map, or the map arg
	Serialno, Refno int64
	// The keys of time: in seconds up to 2023, and in milliseconds since.
	HasSeconds, HasStamp bool
	isNumbered           bool
}

var absent = new(value.Value)

// Of picks out the members of a map.
func Of(v *value.Value) Object {
	o := Object{Value: v, TypeMember: absent, Category: absent, Args: absent}
	for i := range v.Items {
		switch member := &v.Items[i]; member.Kind {
		case value.String:
			o.pickText(member)
		case value.List, value.Map:
			o.pickBranch(member)
		case value.Number:
			o.pickNumber(member)
		}
	}
	return o
}

func (o *Object) pickText(member *value.Value) {
	switch name := member.Name; {
	case name == "parent", name == "type" && o.TypeMember == absent:
		o.TypeMember = member
	case name == "objtype", name == "category" && o.Category == absent:
		o.Category = member
	}
}

func (o *Object) pickBranch(member *value.Value) {
	switch name := member.Name; {
	case name == "args", name == "arg" && member.Kind == value.Map && o.Args == absent:
		o.Args = member
	case name == "parents" && member.Kind == value.List && o.TypeMember.Name != "parent":
		if len(member.Items) > 0 && member.Items[0].Kind == value.String {
			o.TypeMember = member
		}
	}
}

func (o *Object) pickNumber(member *value.Value) {
	switch member.Name {
	case "serialno":
		o.Serialno, o.isNumbered = codec.IntOf(member), true
	case "refno":
		o.Refno, o.isNumbered = codec.IntOf(member), true
	case "seconds", "future_seconds":
		o.HasSeconds = true
	case "stamp", "future_milliseconds":
		o.HasStamp = true
	}
}

// Type returns the name of an instance's type, or of a definition's base.
func (o Object) Type() string {
	if o.TypeMember.Kind == value.List {
		return o.TypeMember.Items[0].Text
	}
	return o.TypeMember.Text
}

// IsOperation reports whether the object says that it is an operation, or says
// nothing and has the members of one.
func (o Object) IsOperation() bool {
	if o.Category != absent {
		return o.Category.Text == "op" && o.TypeMember != absent
	}
	return o.TypeMember != absent && (o.Args != absent || o.isNumbered)
}

// IsDefinition reports whether the object defines a type.
func (o Object) IsDefinition() bool {
	switch o.Category.Text {
	case "class", "meta", "op_definition", "type", "data_type", "archetype":
		return true
	}
	return false
}

// Arguments yields the arguments that are maps.
func (o Object) Arguments(yield func(Object) bool) {
	if o.Args.Kind == value.Map {
		yield(Of(o.Args))
		return
	}
	for i := range o.Args.Items {
		if item := &o.Args.Items[i]; item.Kind == value.Map && !yield(Of(item)) {
			return
		}
	}
}
