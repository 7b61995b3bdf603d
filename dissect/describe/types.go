package describe

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// form is how a field is read.
type form uint8

const (
	numberForm form = iota // width bits
	floatForm
	varintForm
	textForm
	bytesForm
	groupForm
	listForm
	computedForm
	documentForm // nested data in an encoding
	memberForm   // a part of a document
	partForm     // some bits of the number that holds it
)

// byteOrder says in which order bytes, and bits within bytes, come.
type byteOrder struct{ little, lowBitFirst bool }

func (c *compiler) byteOrder(o options, order byteOrder) byteOrder {
	if o["endian"] != nil {
		order.little = c.choice(o["endian"], "byte order", "big", "little", "be", "le", "big-endian", "little-endian", "network")%2 == 1
		order.lowBitFirst = order.little
	}
	if o["bit_order"] != nil {
		order.lowBitFirst = c.choice(o["bit_order"], "bit order", "msb", "lsb") == 1
	}
	return order
}

// primitive is a built-in type.
type primitive struct {
	form         form
	width        int // in bits; 0 if it varies
	signed       bool
	isBool       bool
	isTerminated bool
	endian       string // "le" or "be", if the name says
}

var namedTypes = map[string]primitive{
	"bool": {width: 8, isBool: true}, "bit": {width: 1, isBool: true}, "byte": {width: 8},
	"float": {form: floatForm, width: 32}, "double": {form: floatForm, width: 64},
	"varint": {form: varintForm}, "svarint": {form: varintForm, signed: true}, "zigzag": {form: varintForm, signed: true},
	"text": {form: textForm}, "string": {form: textForm}, "cstring": {form: textForm, isTerminated: true},
	"bytes": {form: bytesForm}, "group": {form: groupForm},
}

var (
	numberType = regexp.MustCompile(`^(u|uint|i|int|s|f|float)([1-9]\d?)(?:_t)?(le|be)?$`)
	arrayType  = regexp.MustCompile(`^\s*([-\w]+)\s*\[(.*)\]$`)
)

func lookUpType(name string) (primitive, bool) {
	name = strings.ToLower(name)
	parts := numberType.FindStringSubmatch(name)
	if parts == nil {
		t, ok := namedTypes[name]
		return t, ok
	}
	width, _ := strconv.Atoi(parts[2])
	if name[0] == 'f' {
		return primitive{form: floatForm, width: width, endian: parts[3]}, width == 32 || width == 64
	}
	return primitive{width: width, signed: name[0] != 'u', endian: parts[3]}, width <= 64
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
		if o = inner; o["type"] == nil {
			return o
		}
		if n = c.types[c.text(o["type"])]; n == nil {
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
	if t, _ := lookUpType(parts[1]); t.form == textForm || t.form == bytesForm {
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

func (c *compiler) primitive(at *yaml.Node, o options) primitive {
	n := o["type"]
	switch {
	case n == nil && o["fields"] != nil:
		return primitive{form: groupForm}
	case n == nil && o["value"] != nil:
		return primitive{}
	case isNull(n):
		c.failf(at, "%s needs a type, such as u8", at.Value)
		return primitive{}
	}
	t, ok := lookUpType(n.Value)
	if e, _ := c.lookUpEncoding(n.Value); !ok && e != nil {
		return primitive{form: documentForm}
	}
	if !ok {
		choices := strings.Fields("u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 varint svarint bool bit text cstring bytes")
		c.failUnknown(n, "type", slices.Concat(choices, slices.Sorted(maps.Keys(c.types)), c.encodingNames()))
	}
	return t
}
