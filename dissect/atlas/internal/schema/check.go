package schema

import (
	"fmt"

	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
)

// Check reports what is wrong with one object, leaving its arguments aside. An
// object that names no known type is held to what all entities or operations
// share. Findings quote names, never values.
func (s *Schema) Check(o object.Object, report func(Finding)) {
	if o.IsDefinition() {
		return
	}
	d := s.types[string(o.Type())]
	switch {
	case d == nil && len(o.Type()) > 0:
		report(Finding{UnknownType, fmt.Sprintf("no definition has the type %.64q", o.Type())})
	case d != nil && d.isDeprecated:
		report(Finding{Deprecated, fmt.Sprintf("the type %s is deprecated", d)})
	}
	if d == nil && o.IsOperation() {
		d = s.types["root_operation"]
	} else if d == nil {
		d = s.types["root_entity"]
	}
	for member := range o.All {
		s.checkAttribute(d, member, report)
	}
}

func (s *Schema) checkAttribute(d *definition, member codec.Value, report func(Finding)) {
	key := member.Key()
	var want shape
	var source, deprecator *definition
	for ancestor := range d.lineage {
		if declared, ok := ancestor.attributes[string(key)]; ok && source == nil {
			want, source = declared, ancestor
		}
		if ancestor.deprecatedAttributes[string(key)] && deprecator == nil {
			deprecator = ancestor
		}
	}
	if valueType := s.types[string(key)]; valueType != nil && valueType.valueShape.kind != codec.Missing {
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
	if string(key) == "args" && member.Kind() == codec.Map { // feature candidate 002
		return
	}
	if problem := want.mismatch(member); problem != "" {
		report(Finding{WrongType, fmt.Sprintf("the attribute %.64q %s, by the definition of %s", key, problem, source)})
	}
}

// mismatch returns "" if the value has the shape.
func (want shape) mismatch(value codec.Value) string {
	switch {
	case !fits(value, want.kind):
		return fmt.Sprintf("has type %s and should have %s", value.Kind(), want.kind)
	case want.kind != codec.List || value.Kind() != codec.List:
		return ""
	case want.length > 0 && value.Len() != want.length:
		return fmt.Sprintf("has %d items and should have %d", value.Len(), want.length)
	}
	for item := range value.All {
		if !fits(item, want.element) {
			return fmt.Sprintf("holds an item of type %s and should hold %ss", item.Kind(), want.element)
		}
	}
	return ""
}

// fits lets an int stand for a float, since Bach writes whole floats as ints.
func fits(value codec.Value, want codec.Kind) bool {
	kind := value.Kind()
	return kind == want || want == codec.Missing || kind == codec.None || value.IsMasked() || kind == codec.Int && want == codec.Float
}
