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
// values that a program would see, in the order of the schema: a zero that was
// left out is there, and an enum has its name.
//
// Fields that the schema lacks, which are all if it is nil, are named by their
// numbers. Such a field is left out if it is 0, is a List if it comes twice,
// and is a Map if its bytes parse as a message.
func (b *Builder) ReadProtobuf(data []byte, schema protoreflect.MessageDescriptor) (Value, error) {
	r, count := protoReader{Builder: b, data: data, most: b.count + maxProtobufValues}, b.count
	b.records = append(b.records[:0], record{end: len(data)})
	err := r.message("", b.records, schema)
	return b.root(count, len(data)), err
}

// ProtobufDefault returns what a program reads in a field that was not sent.
func ProtobufDefault(field protoreflect.FieldDescriptor) Value {
	r := protoReader{Builder: new(Builder), most: maxProtobufValues}
	_ = r.field(string(field.Name()), nil, field) // nothing is read
	return r.root(0, 0)
}

type protoReader struct {
	*Builder
	data []byte
	most int // values in the Builder
}

// record is one field as the wire has it.
type record struct {
	number     protowire.Number
	wireType   protowire.Type
	bits       uint64
	start, end int // of its content
	// place is the index of its field in the schema or, if a program would not
	// know it, unknownPlace more than its number.
	place int
}

const unknownPlace = 1 << 30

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

// split pushes the records of a message that came in these parts, and returns
// them by their places.
func (r *protoReader) split(parts []record, schema protoreflect.MessageDescriptor) ([]record, error) {
	base := len(r.records)
	for _, part := range parts {
		for offset := part.start; offset < part.end; {
			number, wireType, size := protowire.ConsumeTag(r.data[offset:part.end])
			if size < 0 {
				return nil, protowire.ParseError(size)
			}
			next := record{number: number, wireType: wireType, start: offset + size}
			var err error
			if offset, err = next.content(r.data[:part.end]); err != nil {
				return nil, err
			}
			next.place = placeOf(&next, schema)
			r.records = append(r.records, next)
		}
	}
	own := r.records[base:]
	slices.SortStableFunc(own, func(a, b record) int { return a.place - b.place })
	return own, nil
}

func placeOf(r *record, schema protoreflect.MessageDescriptor) int {
	if schema != nil {
		field := schema.Fields().ByNumber(r.number)
		if field != nil && (r.wireType == wireTypeOf(field) || r.wireType == protowire.BytesType && field.IsList()) {
			return field.Index()
		}
	}
	return unknownPlace + int(r.number)
}

// cutPlace takes the records of one place off the front.
func cutPlace(records []record, place int) (own, rest []record) {
	n := 0
	for n < len(records) && records[n].place == place {
		n++
	}
	return records[:n], records[n:]
}

// bounds returns where some records begin and end; 0 for none.
func bounds(records []record) (start, end int) {
	if len(records) == 0 {
		return 0, 0
	}
	return records[0].start, records[len(records)-1].end
}

// message adds a message. One that comes several times is merged.
func (r *protoReader) message(name string, parts []record, schema protoreflect.MessageDescriptor) error {
	switch {
	case r.depth >= MaxDepth:
		return errTooDeep
	case r.count > r.most:
		return errTooLarge
	}
	base := len(r.records)
	defer func() { r.records = r.records[:base] }()
	records, err := r.split(parts, schema)
	if err != nil {
		return err
	}
	start, end := bounds(parts)
	r.Open(Map, name, start)
	if schema != nil {
		if records, err = r.declared(records, schema.Fields()); err != nil {
			return err
		}
	}
	r.unknown(records)
	r.Close(end)
	return nil
}

// declared adds the fields of a schema, and returns the records that are left.
func (r *protoReader) declared(all []record, fields protoreflect.FieldDescriptors) (rest []record, _ error) {
	rest = all
	for i := range fields.Len() {
		field := fields.Get(i)
		var own []record
		own, rest = cutPlace(rest, i)
		if len(own) > 0 && len(own) < len(all) {
			own = outlasting(own, all, field)
		}
		if len(own) == 0 && field.HasPresence() {
			continue
		}
		if err := r.field(string(field.Name()), own, field); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

// outlasting returns the records of a field that no other of its oneof follows.
func outlasting(own, all []record, field protoreflect.FieldDescriptor) []record {
	oneof := field.ContainingOneof()
	for i := 0; oneof != nil && i < oneof.Fields().Len(); i++ {
		place := oneof.Fields().Get(i).Index()
		after, _ := slices.BinarySearchFunc(all, place+1, func(r record, place int) int { return r.place - place })
		if after == 0 || all[after-1].place != place || place == field.Index() {
			continue
		}
		for len(own) > 0 && own[0].start < all[after-1].start {
			own = own[1:]
		}
	}
	return own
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

// field adds a field from its records, or with none its default.
func (r *protoReader) field(name string, records []record, field protoreflect.FieldDescriptor) error {
	kind := List
	switch {
	case field.IsMap():
		kind = Map
	case !field.IsList():
		return r.single(name, records, field)
	}
	start, end := bounds(records)
	r.Open(kind, name, start)
	for i := range records {
		if err := r.item(records[i:i+1], field); err != nil {
			return err
		}
	}
	r.Close(end)
	return nil
}

func (r *protoReader) single(name string, records []record, field protoreflect.FieldDescriptor) error {
	if schema := field.Message(); schema != nil {
		return r.message(name, records, schema)
	}
	kind, text, last := r.lastScalar(records, field)
	r.Add(kind, name, text, last.start, last.end)
	return nil
}

// item adds the items of a list or a map that one record holds.
func (r *protoReader) item(one []record, field protoreflect.FieldDescriptor) error {
	packed, wireType := one[0], wireTypeOf(field)
	switch {
	case field.IsMap():
		return r.entry(one, field)
	case packed.wireType == wireType:
		return r.single("", one, field)
	case field.Message() != nil:
		return fmt.Errorf("the group %s is sent as bytes", field.Name())
	}
	for offset := packed.start; offset < packed.end; {
		next := record{wireType: wireType, start: offset}
		var err error
		if offset, err = next.content(r.data[:packed.end]); err != nil {
			return err
		}
		kind, text := r.scalar(field, next.bits, nil)
		r.Add(kind, "", text, next.start, next.end)
	}
	return nil
}

// entry adds the member of a map that one record holds.
func (r *protoReader) entry(one []record, field protoreflect.FieldDescriptor) error {
	base := len(r.records)
	defer func() { r.records = r.records[:base] }()
	records, err := r.split(one, field.Message())
	if err != nil {
		return err
	}
	keys, rest := cutPlace(records, field.MapKey().Index())
	values, _ := cutPlace(rest, field.MapValue().Index())
	_, key, _ := r.lastScalar(keys, field.MapKey())
	return r.single(key, values, field.MapValue())
}

// lastScalar reads the record that counts, or with none the field's default.
func (r *protoReader) lastScalar(records []record, field protoreflect.FieldDescriptor) (kind Kind, text string, last record) {
	if len(records) > 0 {
		last = records[len(records)-1]
		kind, text = r.scalar(field, last.bits, r.data[last.start:last.end])
		return kind, text, last
	}
	switch {
	case field.Kind() == protoreflect.EnumKind:
		kind, text = r.scalar(field, uint64(field.Default().Enum()), nil)
	case !field.HasDefault():
		kind, text = r.scalar(field, 0, nil)
	case field.Kind() == protoreflect.BytesKind:
		kind, text = Bytes, string(field.Default().Bytes())
	default:
		kind, _ = r.scalar(field, 0, nil)
		text = field.Default().String()
	}
	return kind, text, last
}

func (r *protoReader) scalar(field protoreflect.FieldDescriptor, bits uint64, content []byte) (_ Kind, text string) {
	start := len(r.Bytes)
	switch field.Kind() {
	case protoreflect.BoolKind:
		return Bool, strconv.FormatBool(bits != 0)
	case protoreflect.StringKind:
		return String, r.keep(content)
	case protoreflect.BytesKind:
		return Bytes, r.keep(content)
	case protoreflect.EnumKind:
		if named := field.Enum().Values().ByNumber(protoreflect.EnumNumber(bits)); named != nil {
			return String, string(named.Name())
		}
		fallthrough
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		r.Bytes = strconv.AppendInt(r.Bytes, int64(int32(bits)), 10)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		r.Bytes = strconv.AppendInt(r.Bytes, int64(bits), 10)
	case protoreflect.Sint32Kind:
		r.Bytes = strconv.AppendInt(r.Bytes, protowire.DecodeZigZag(bits&math.MaxUint32), 10)
	case protoreflect.Sint64Kind:
		r.Bytes = strconv.AppendInt(r.Bytes, protowire.DecodeZigZag(bits), 10)
	case protoreflect.Uint32Kind:
		r.Bytes = strconv.AppendUint(r.Bytes, bits&math.MaxUint32, 10)
	case protoreflect.FloatKind:
		r.Bytes = strconv.AppendFloat(r.Bytes, float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case protoreflect.DoubleKind:
		r.Bytes = strconv.AppendFloat(r.Bytes, math.Float64frombits(bits), 'g', -1, 64)
	default:
		r.Bytes = strconv.AppendUint(r.Bytes, bits, 10)
	}
	return Number, r.TextFrom(start)
}

// unknown adds the fields that no schema names.
func (r *protoReader) unknown(records []record) {
	for len(records) > 0 {
		var own []record
		own, records = cutPlace(records, records[0].place)
		name := strconv.Itoa(int(own[0].number))
		switch {
		case len(own) > 1:
			start, end := bounds(own)
			r.Open(List, name, start)
			for i := range own {
				r.guess("", own[i:i+1])
			}
			r.Close(end)
		case !own[0].isNumber() || own[0].bits != 0:
			r.guess(name, own)
		}
	}
}

func (r *record) isNumber() bool {
	return r.wireType != protowire.BytesType && r.wireType != protowire.StartGroupType
}

// guess adds one record of no known type.
func (r *protoReader) guess(name string, one []record) {
	next := &one[0]
	kind, content, start := Bytes, r.data[next.start:next.end], len(r.Bytes)
	switch {
	case next.isNumber():
		r.Bytes = strconv.AppendUint(r.Bytes, next.bits, 10)
		r.Add(Number, name, r.TextFrom(start), next.start, next.end)
		return
	case r.message(name, one, nil) == nil: // with no schema, it adds nothing if it fails
		return
	case utf8.Valid(content) && !slices.ContainsFunc(content, func(b byte) bool { return b < ' ' }):
		kind = String
	}
	r.Add(kind, name, r.keep(content), next.start, next.end)
}
