package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxProtobufValues bounds a tree, in which two bytes may stand for a whole
// message of defaults.
const maxProtobufValues = 1 << 19

var (
	errTooDeep  = fmt.Errorf("values nest over %d deep", MaxDepth)
	errTooLarge = fmt.Errorf("the message has over %d values", maxProtobufValues)
)

// ReadProtobuf reads data as one message of Protocol Buffers, and gives the
// values that a program would see: a zero that was left out is there, and an
// enum has its name.
//
// Fields that the schema lacks, which are all if it is nil, are named by their
// numbers. Such a field is left out if it is 0, is a List if it comes twice,
// and is a Map if its bytes parse as a message.
func ReadProtobuf(data []byte, schema protoreflect.MessageDescriptor) (Value, error) {
	r := protoReader{data: data}
	v := Value{Kind: Map, End: len(data)}
	err := r.message(&v, schema, 0)
	return v, err
}

type protoReader struct {
	data   []byte
	values int
}

// record is one field as the wire has it.
type record struct {
	number     protowire.Number
	wireType   protowire.Type
	bits       uint64
	start, end int // of its content
}

// content reads the value of a record whose tag ends at r.start, and returns
// where the next begins.
func (r *record) content(data []byte) (next int, err error) {
	rest, size := data[r.start:], 0
	switch r.wireType {
	case protowire.VarintType:
		r.bits, size = protowire.ConsumeVarint(rest)
	case protowire.Fixed64Type:
		r.bits, size = protowire.ConsumeFixed64(rest)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(rest)
		r.bits = uint64(bits)
	case protowire.BytesType:
		var content []byte
		content, size = protowire.ConsumeBytes(rest)
		r.end = r.start + size
		r.start = r.end - len(content)
		return r.end, protowire.ParseError(size)
	case protowire.StartGroupType:
		var content []byte
		content, size = protowire.ConsumeGroup(r.number, rest)
		r.end = r.start + len(content)
		return r.start + size, protowire.ParseError(size)
	default:
		return 0, fmt.Errorf("field %d has the wire type %d", r.number, r.wireType)
	}
	r.end = r.start + size
	return r.end, protowire.ParseError(size)
}

// message reads the bytes from v.Start to v.End into v, on top of what it holds.
func (r *protoReader) message(v *Value, schema protoreflect.MessageDescriptor, depth int) error {
	if depth == MaxDepth {
		return errTooDeep
	}
	if v.Items == nil && schema != nil {
		v.Items = appendDefaults(make([]Value, 0, min(schema.Fields().Len(), 4)), schema)
		r.values += len(v.Items)
	}
	var unknown []record
	for offset := v.Start; offset < v.End; {
		number, wireType, size := protowire.ConsumeTag(r.data[offset:v.End])
		if size < 0 {
			return protowire.ParseError(size)
		}
		next := record{number: number, wireType: wireType, start: offset + size}
		var err error
		if offset, err = next.content(r.data[:v.End]); err != nil {
			return err
		}
		if r.values++; r.values > maxProtobufValues {
			return errTooLarge
		}
		field := fieldOf(schema, next)
		if field == nil {
			unknown = append(unknown, next)
		} else if err := r.known(v, field, next, depth); err != nil {
			return err
		}
	}
	r.addUnknown(v, unknown, depth)
	return nil
}

// fieldOf returns nil for a record that a program would not know.
func fieldOf(schema protoreflect.MessageDescriptor, r record) protoreflect.FieldDescriptor {
	if schema == nil {
		return nil
	}
	field := schema.Fields().ByNumber(r.number)
	if field == nil || r.wireType != wireTypeOf(field) && (r.wireType != protowire.BytesType || !field.IsList()) {
		return nil
	}
	return field
}

func wireTypeOf(field protoreflect.FieldDescriptor) protowire.Type {
	switch field.Kind() {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

// appendDefaults adds the fields whose absence means their default.
func appendDefaults(members []Value, schema protoreflect.MessageDescriptor) []Value {
	fields := schema.Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !field.HasPresence() {
			members = append(members, ProtobufDefault(field))
		}
	}
	return members
}

// ProtobufDefault returns what a program reads in a field that was not sent.
func ProtobufDefault(field protoreflect.FieldDescriptor) Value {
	var v Value
	switch {
	case field.IsMap():
		v.Kind = Map
	case field.IsList():
		v.Kind = List
	case field.Message() != nil:
		v = Value{Kind: Map, Items: appendDefaults(nil, field.Message())}
	case field.Kind() == protoreflect.EnumKind:
		v = scalar(field, uint64(field.Default().Enum()), nil)
	case field.Kind() == protoreflect.BytesKind:
		v = OfBytes(field.Default().Bytes())
	case field.HasDefault():
		v = Value{Kind: scalar(field, 0, nil).Kind, Text: field.Default().String()}
	default:
		v = scalar(field, 0, nil)
	}
	return v.Named(string(field.Name()))
}

func (r *protoReader) known(parent *Value, field protoreflect.FieldDescriptor, next record, depth int) error {
	member := memberFor(parent, field)
	if !field.IsList() && !field.IsMap() {
		return r.single(member, field, next, depth)
	}
	if member.End = next.end; len(member.Items) == 0 {
		member.Start = next.start
	}
	if next.wireType != wireTypeOf(field) {
		return r.packed(member, field, next)
	}
	var item Value
	if err := r.single(&item, field, next, depth); err != nil {
		return err
	}
	if field.IsMap() {
		item = entryOf(item, field)
	}
	member.Items = append(member.Items, item)
	return nil
}

// memberFor finds or adds a field's member. It takes the place of any other of its oneof.
func memberFor(parent *Value, field protoreflect.FieldDescriptor) *Value {
	name, oneof := string(field.Name()), field.ContainingOneof()
	for i := range parent.Items {
		member := &parent.Items[i]
		if member.Name == name {
			return member
		}
		if oneof != nil && oneof.Fields().ByName(protoreflect.Name(member.Name)) != nil {
			*member = Value{Name: name}
			return member
		}
	}
	parent.Items = append(parent.Items, Value{Name: name})
	return &parent.Items[len(parent.Items)-1]
}

// entryOf turns a map's entry into a member.
func entryOf(entry Value, field protoreflect.FieldDescriptor) Value {
	key, member := entry.Get("key"), entry.Get("value")
	if !key.Exists() {
		key = ProtobufDefault(field.MapKey())
	}
	if !member.Exists() {
		member = ProtobufDefault(field.MapValue())
	}
	return member.Named(key.Text)
}

// single reads a scalar in place of v, or merges a message into it.
func (r *protoReader) single(v *Value, field protoreflect.FieldDescriptor, next record, depth int) error {
	v.Start, v.End = next.start, next.end
	if schema := field.Message(); schema != nil {
		v.Kind = Map
		return r.message(v, schema, depth+1)
	}
	read := scalar(field, next.bits, r.data[next.start:next.end])
	v.Kind, v.Text = read.Kind, read.Text
	return nil
}

func (r *protoReader) packed(list *Value, field protoreflect.FieldDescriptor, all record) error {
	if field.Message() != nil {
		return fmt.Errorf("the group %s is sent as bytes", field.Name())
	}
	for offset := all.start; offset < all.end; r.values++ {
		next := record{wireType: wireTypeOf(field), start: offset}
		var err error
		if offset, err = next.content(r.data[:all.end]); err != nil {
			return err
		}
		item := scalar(field, next.bits, nil)
		item.Start, item.End = next.start, next.end
		list.Items = append(list.Items, item)
	}
	return nil
}

func scalar(field protoreflect.FieldDescriptor, bits uint64, content []byte) Value {
	switch field.Kind() {
	case protoreflect.BoolKind:
		return OfBool(bits != 0)
	case protoreflect.EnumKind:
		if named := field.Enum().Values().ByNumber(protoreflect.EnumNumber(bits)); named != nil {
			return OfString(string(named.Name()))
		}
		return OfInt(int64(int32(bits)))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return OfInt(int64(int32(bits)))
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return OfInt(int64(bits))
	case protoreflect.Sint32Kind:
		return OfInt(protowire.DecodeZigZag(bits & math.MaxUint32))
	case protoreflect.Sint64Kind:
		return OfInt(protowire.DecodeZigZag(bits))
	case protoreflect.Uint32Kind:
		return OfUint(bits & math.MaxUint32)
	case protoreflect.FloatKind:
		return OfFloat(float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		return OfFloat(math.Float64frombits(bits), 64)
	case protoreflect.StringKind:
		return OfString(string(content))
	case protoreflect.BytesKind:
		return OfBytes(content)
	}
	return OfUint(bits)
}

func (r *protoReader) addUnknown(v *Value, records []record, depth int) {
	slices.SortStableFunc(records, func(a, b record) int { return int(a.number - b.number) })
	for len(records) > 0 {
		count := 1
		for count < len(records) && records[count].number == records[0].number {
			count++
		}
		member := Value{Kind: List, Start: records[0].start, End: records[count-1].end}
		for _, next := range records[:count] {
			member.Items = append(member.Items, r.guess(next, depth))
		}
		if count == 1 {
			member = member.Items[0]
		}
		if member.Kind != Number || member.Text != "0" {
			v.Items = append(v.Items, member.Named(strconv.Itoa(int(records[0].number))))
		}
		records = records[count:]
	}
}

// guess reads a record of no known type.
func (r *protoReader) guess(next record, depth int) Value {
	v := Value{Kind: Map, Start: next.start, End: next.end}
	content := r.data[next.start:next.end]
	switch {
	case next.wireType != protowire.BytesType && next.wireType != protowire.StartGroupType:
		v.Kind, v.Text = Number, strconv.FormatUint(next.bits, 10)
	case r.message(&v, nil, depth+1) == nil:
	case utf8.Valid(content) && !slices.ContainsFunc(content, func(b byte) bool { return b < ' ' }):
		v.Kind, v.Text = String, string(content)
	default:
		v.Kind, v.Text = Bytes, string(content)
	}
	return v
}
