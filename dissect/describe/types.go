package describe

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect/describe/internal/run"
)

func (c *compiler) byteOrder(o options, order run.ByteOrder) run.ByteOrder {
	if o["endian"] != nil {
		order.Little = c.choice(o["endian"], "byte order", "big", "little", "be", "le", "big-endian", "little-endian", "network")%2 == 1
		order.LowBitFirst = order.Little
	}
	if o["bit_order"] != nil {
		order.LowBitFirst = c.choice(o["bit_order"], "bit order", "msb", "lsb") == 1
	}
	return order
}

var namedTypes = map[string]run.Primitive{
	"bool": {Width: 8, IsBool: true}, "bit": {Width: 1, IsBool: true}, "byte": {Width: 8},
	"float": {Form: run.FloatForm, IsFloat: true, Width: 32}, "double": {Form: run.FloatForm, IsFloat: true, Width: 64},
	"varint": {Form: run.VarintForm}, "svarint": {Form: run.VarintForm, Signed: true}, "zigzag": {Form: run.VarintForm, Signed: true},
	"text": {Form: run.TextForm}, "string": {Form: run.TextForm}, "cstring": {Form: run.TextForm, IsTerminated: true},
	"bytes": {Form: run.BytesForm}, "group": {Form: run.GroupForm},
}

var (
	numberType = regexp.MustCompile(`^(u|uint|i|int|s|f|float)([1-9]\d?)(?:_t)?(le|be)?$`)
	arrayType  = regexp.MustCompile(`^\s*([-\w]+)\s*\[(.*)\]$`)
)

func lookUpType(name string) (run.Primitive, bool) {
	name = strings.ToLower(name)
	parts := numberType.FindStringSubmatch(name)
	if parts == nil {
		t, ok := namedTypes[name]
		return t, ok
	}
	width, _ := strconv.Atoi(parts[2])
	if name[0] == 'f' {
		return run.Primitive{Form: run.FloatForm, IsFloat: true, Width: width, Endian: parts[3]}, width == 32 || width == 64
	}
	return run.Primitive{Width: width, Signed: name[0] != 'u', Endian: parts[3]}, width <= 64
}

func isTypeName(name string) bool {
	_, ok := lookUpType(name)
	return ok
}

var fieldKeys = strings.Fields("type fields size repeat until if default is check checksum over from to salt flags enum bits value format endian bit_order align secret help")

// spec returns a field's options, with its shorthand and any named type
// written out, so that its type is a built-in one or absent.
func (c *compiler) spec(n *yaml.Node) options {
	o := options{}
	for range maxNesting {
		inner := options{"type": n}
		if n.Kind != yaml.ScalarNode {
			inner = c.options(n, "key of a field", "{type: u8, repeat: 4}", fieldKeys...)
		}
		c.expandBrackets(inner)
		if o["repeat"] != nil && inner["repeat"] != nil { // a list of lists
			o["fields"] = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(n, "items"), o["type"]}}
			delete(o, "type")
			return o
		}
		delete(o, "type")
		maps.Copy(inner, o)
		o = inner
		if o["type"] == nil {
			return o
		}
		n = c.types[c.text(o["type"])]
		if n == nil {
			return o
		}
	}
	c.failf(n, "this type is defined by itself")
	return options{}
}

// expandBrackets turns u16[count] into a repeat, and text[8] into a size.
func (c *compiler) expandBrackets(o options) {
	n := o["type"]
	parts := arrayType.FindStringSubmatch(c.text(n))
	if parts == nil {
		return
	}
	key := "repeat"
	if t, _ := lookUpType(parts[1]); t.Form == run.TextForm || t.Form == run.BytesForm {
		key = "size"
	}
	if o[key] != nil {
		c.failf(o[key], "the brackets after the type already give the %s", key)
	}
	if parts[2] == "" {
		parts[2] = "rest"
	}
	o["type"], o[key] = scalar(n, parts[1]), scalar(c.inside(n, strings.IndexByte(n.Value, '[')), parts[2])
}

func scalar(at *yaml.Node, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: at.Line, Column: at.Column}
}

func (c *compiler) primitive(at *yaml.Node, o options) run.Primitive {
	n := o["type"]
	switch {
	case n == nil && o["fields"] != nil:
		return run.Primitive{Form: run.GroupForm}
	case n == nil && o["value"] != nil:
		return run.Primitive{}
	case isNull(n):
		c.failf(at, "%s needs a type, such as u8", at.Value)
		return run.Primitive{}
	}
	t, ok := lookUpType(n.Value)
	if e, _ := c.lookUpEncoding(n.Value); !ok && e != nil {
		return run.Primitive{Form: run.DocumentForm}
	}
	if !ok {
		choices := strings.Fields("u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 varint svarint bool bit text cstring bytes")
		c.failUnknown(n, "type", slices.Concat(choices, slices.Sorted(maps.Keys(c.types)), c.encodingNames()))
	}
	return t
}
