package value_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/tickshark/tickshark/dissect/value"
)

func fromHex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const packed = "85 a161 94 c0 c3 d0fe cfffffffffffffffff  07 ca3fc00000  a162 c402beef  a163 d40501  a164 80"

func TestMessagePack(t *testing.T) {
	data := fromHex(t, packed)
	v, err := value.ReadMessagePack(append(data, 1))
	if want := "{a: [null, true, -2, 18446744073709551615], 7: 1.5, b: beef, c: d40501, d: {}}"; err != nil || v.String() != want || v.End != len(data) {
		t.Errorf("got %v up to %d, %v; want %s", v, v.End, err, want)
	}
	if b := v.Get("b"); !bytes.Equal(data[b.Start:b.End], fromHex(t, "c402beef")) {
		t.Errorf("b lies from %d to %d", b.Start, b.End)
	}
	for size := range len(data) {
		if _, err := value.ReadMessagePack(data[:size]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
	for _, bad := range []string{"c1", strings.Repeat("91", 300), "ddffffffff 01"} {
		if _, err := value.ReadMessagePack(fromHex(t, bad)); err == nil {
			t.Errorf("%.20s is taken", bad)
		}
	}
}

func TestCanonicalBytesAreEqualForEqualValues(t *testing.T) {
	canonical := func(text string) string {
		v, err := value.ReadJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return string(v.AppendCanonical(nil))
	}
	base := canonical(`{"a": [100, 0.5], "b": {"x": "1", "y": null}}`)
	for text, isEqual := range map[string]bool{
		`{"b": {"y": null, "x": "\u0031"}, "a": [1e2, 0.50]}`: true,
		`{"a": [0.5, 100], "b": {"x": "1", "y": null}}`:       false,
		`{"a": [100, 0.5], "b": {"x": 1, "y": null}}`:         false,
		`{"a": [100, 0.5], "b": {"x": "1"}}`:                  false,
	} {
		if canonical(text) == base != isEqual {
			t.Errorf("%s: want equal %v", text, isEqual)
		}
	}
}

var schemas = []protoreflect.MessageDescriptor{
	nil,
	new(structpb.Value).ProtoReflect().Descriptor(),              // a oneof, a map, and itself
	new(typepb.Field).ProtoReflect().Descriptor(),                // enums and implicit zeros
	new(descriptorpb.SourceCodeInfo).ProtoReflect().Descriptor(), // proto2, and packed lists
}

func TestProtobuf(t *testing.T) {
	for _, c := range []struct {
		schema     int
		data, want string
	}{
		{0, "1000 0805 1a020801 2203616461 2a0107 0800", "{1: [5, 0], 3: {1: 1}, 4: ada, 5: 07}"},
		{0, "0b 0801 0c", "{1: {1: 1}}"},
		{1, "2001 11000000000000f83f", "{number_value: 1.5}"},
		{1, "2a09 0a07 0a016b 1202 2001 2a05 0a03 0a016a", "{struct_value: {fields: {k: {bool_value: true}, j: {}}}}"},
		{2, "0809 1801 18ffffffffffffffffff01 7801", "{kind: TYPE_STRING, cardinality: CARDINALITY_UNKNOWN, number: -1, name: , type_url: , " +
			"oneof_index: 0, packed: false, options: [], json_name: , default_value: , 15: 1}"},
		{3, "0a06 0a020102 0803", "{location: [{path: [1, 2, 3], span: [], leading_detached_comments: []}]}"},
	} {
		if v, err := new(value.Builder).ReadProtobuf(fromHex(t, c.data), schemas[c.schema]); err != nil || v.String() != c.want {
			t.Errorf("%s gives %v, %v\nwant %s", c.data, v, err, c.want)
		}
	}
	for _, bad := range []string{"00", "08", "0a0501", "0e01", "0c"} {
		if _, err := new(value.Builder).ReadProtobuf(fromHex(t, bad), nil); err == nil {
			t.Errorf("%s is taken", bad)
		}
	}
}

func TestBuilderAllocatesNothingOnceWarm(t *testing.T) {
	var b value.Builder
	text, pack, proto := []byte(`{"a": [1, "\n", {"b": null}], "c": 2.5}`), fromHex(t, packed), fromHex(t, "2a09 0a07 0a016b 1202 2001 2a05 0a03 0a016a")
	var trees [3]value.Value
	read := func() {
		b.Reset()
		trees[0], _ = b.ReadJSON(text)
		trees[1], _ = b.ReadMessagePack(pack)
		trees[2], _ = b.ReadProtobuf(proto, schemas[1])
	}
	for range 8 {
		read()
		if got := trees[0].Get("a").String() + trees[1].Get("7").Text + trees[2].Items[0].Items[0].String(); got != "[1, \n, {b: null}]1.5{k: {bool_value: true}, j: {}}" {
			t.Fatalf("got %q", got)
		}
	}
	if n := testing.AllocsPerRun(100, read); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func checkBounds(t *testing.T, v value.Value, size int) {
	if v.Start < 0 || v.End > size || v.Start > v.End {
		t.Fatalf("%v lies from %d to %d of %d bytes", v, v.Start, v.End, size)
	}
	for _, item := range v.Items {
		checkBounds(t, item, size)
	}
}

func FuzzMessagePack(f *testing.F) {
	f.Add(fromHex(f, packed))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := value.ReadMessagePack(data)
		if err != nil {
			return
		}
		checkBounds(t, v, len(data))
		canonical := v.AppendCanonical(nil)
		if again, err := value.ReadMessagePack(canonical); err != nil || !bytes.Equal(again.AppendCanonical(nil), canonical) {
			t.Errorf("%v comes back as %v, %v", v, again, err)
		}
	})
}

// FuzzProtobuf also holds the reader to take whatever the real library takes.
func FuzzProtobuf(f *testing.F) {
	for i := range schemas {
		f.Add(uint(i), fromHex(f, "0a06 0a020102 0803 2a05 0a03 0a016a"))
	}
	f.Fuzz(func(t *testing.T, which uint, data []byte) {
		schema := schemas[which%uint(len(schemas))]
		v, err := new(value.Builder).ReadProtobuf(data, schema)
		if err == nil {
			checkBounds(t, v, len(data))
		} else if schema != nil && len(data) < value.MaxDepth && proto.Unmarshal(data, dynamicpb.NewMessage(schema)) == nil {
			t.Errorf("refused: %v", err)
		}
	})
}
