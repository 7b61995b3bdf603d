package schema

import (
	"fmt"

	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
	"github.com/tickshark/tickshark/dissect/value"
)

// Check reports what is wrong with one object, leaving its arguments aside. An
// object that names no known type is held to what all entities or operations
// share. Findings quote names, never values.
func (s *Schema) Check(o object.Object, report func(Finding)) {
	if o.IsDefinition() {
		return
	}
	d := s.types[o.Type()]
	switch {
	case d == nil && o.Type() != "":
		report(Finding{UnknownType, fmt.Sprintf("no definition has the type %.64q", o.Type())})
	case d != nil && d.isDeprecated:
		report(Finding{Deprecated, fmt.Sprintf("the type %s is deprecated", d)})
	}
	if d == nil && o.IsOperation() {
		d = s.types["root_operation"]
	} else if d == nil {
		d = s.types["root_entity"]
	}
	for i := range o.Items {
		s.checkAttribute(d, &o.Items[i], report)
	}
}

func (s *Schema) checkAttribute(d *definition, member *value.Value, report func(Finding)) {
	key := member.Name
	var want shape
	var source, deprecator *definition
	for ancestor := range d.lineage {
		if declared, ok := ancestor.attributes[key]; ok && source == nil {
			want, source = declared, ancestor
		}
		if ancestor.deprecatedAttributes[key] && deprecator == nil {
			deprecator = ancestor
		}
	}
	if valueType := s.types[key]; valueType != nil && valueType.valueShape.kind != codec.Missing {
		if source == nil || want.kind == valueType.valueShape.kind {
			want, source = valueType.valueShape, valueType
		}
		if valueType.isDeprecated && deprecator == nil {
			deprecator = valueType
		}
	}
	if deprecator != nil {
		report(Finding{Deprecated, fmt.Sprintf("the attribute %.64q is deprecated by the definition of %s", key, deprecator)})
	}
	if key == "args" && member.Kind == value.Map { // feature candidate 002
		return
	}
	if problem := want.mismatch(member); problem != "" {
		report(Finding{WrongType, fmt.Sprintf("the attribute %.64q %s, by the definition of %s", key, problem, source)})
	}
}

// mismatch returns "" if the value has the shape.
func (want shape) mismatch(v *value.Value) string {
	switch {
	case !fits(v, want.kind):
		return fmt.Sprintf("has type %s and should have %s", codec.KindOf(v), want.kind)
	case want.kind != codec.List || codec.KindOf(v) != codec.List:
		return ""
	case want.length > 0 && len(v.Items) != want.length:
		return fmt.Sprintf("has %d items and should have %d", len(v.Items), want.length)
	}
	for i := range v.Items {
		if item := &v.Items[i]; !fits(item, want.element) {
			return fmt.Sprintf("holds an item of type %s and should hold %ss", codec.KindOf(item), want.element)
		}
	}
	return ""
}

// fits lets an int stand for a float, since Bach writes whole floats as ints.
func fits(v *value.Value, want codec.Kind) bool {
	kind := codec.KindOf(v)
	return kind == want || want == codec.Missing || kind == codec.None || codec.IsMasked(v) || kind == codec.Int && want == codec.Float
}
