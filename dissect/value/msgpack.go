package value

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/tinylib/msgp/msgp"
)

// ReadMessagePack is [Builder.ReadMessagePack] for a tree that lives on.
func ReadMessagePack(data []byte) (Value, error) { return new(Builder).ReadMessagePack(data) }

// ReadMessagePack reads the MessagePack value at the start of data. Its End says
// where that stops. A key that is no string is named by its text, and an
// extension is Bytes with its header. Data that ends early gives [io.ErrUnexpectedEOF].
func (b *Builder) ReadMessagePack(data []byte) (Value, error) {
	r, count := packReader{Builder: b, size: len(data), rest: data}, b.count
	err := r.value("")
	if errors.Is(err, msgp.ErrShortBytes) {
		err = io.ErrUnexpectedEOF
	}
	return b.root(count, r.offset()), err
}

type packReader struct {
	*Builder
	size int
	rest []byte
}

func (r *packReader) offset() int { return r.size - len(r.rest) }

func (r *packReader) value(name string) error {
	if len(r.rest) == 0 {
		return io.ErrUnexpectedEOF
	}
	switch msgp.NextType(r.rest) {
	case msgp.MapType:
		return r.branch(Map, name, msgp.ReadMapHeaderBytes)
	case msgp.ArrayType:
		return r.branch(List, name, msgp.ReadArrayHeaderBytes)
	}
	start, text := r.offset(), len(r.Bytes)
	kind, rest, err := r.appendScalar(r.rest)
	if err != nil {
		return err
	}
	r.rest = rest
	r.Add(kind, name, r.TextFrom(text), start, r.offset())
	return nil
}

// appendScalar appends the text of the scalar at the start of data to Bytes.
func (r *packReader) appendScalar(data []byte) (kind Kind, rest []byte, err error) {
	var content []byte
	switch msgp.NextType(data) {
	case msgp.NilType:
		return Null, data[1:], nil
	case msgp.BoolType:
		b, rest, err := msgp.ReadBoolBytes(data)
		r.Bytes = strconv.AppendBool(r.Bytes, b)
		return Bool, rest, err
	case msgp.IntType:
		n, rest, err := msgp.ReadInt64Bytes(data)
		r.Bytes = strconv.AppendInt(r.Bytes, n, 10)
		return Number, rest, err
	case msgp.UintType:
		n, rest, err := msgp.ReadUint64Bytes(data)
		r.Bytes = strconv.AppendUint(r.Bytes, n, 10)
		return Number, rest, err
	case msgp.Float32Type, msgp.Float64Type: // a relay may widen one to the other
		f, rest, err := msgp.ReadFloat64Bytes(data)
		r.Bytes = strconv.AppendFloat(r.Bytes, f, 'g', -1, 64)
		return Number, rest, err
	case msgp.StrType:
		kind = String
		content, rest, err = msgp.ReadStringZC(data)
	case msgp.BinType:
		kind = Bytes
		content, rest, err = msgp.ReadBytesZC(data)
	default:
		rest, err = msgp.Skip(data)
		kind, content = Bytes, data[:len(data)-len(rest)]
	}
	r.Bytes = append(r.Bytes, content...)
	return kind, rest, err
}

func (r *packReader) branch(kind Kind, name string, header func([]byte) (uint32, []byte, error)) error {
	if r.depth == MaxDepth {
		return errTooDeep
	}
	count, rest, err := header(r.rest)
	if err != nil {
		return err
	}
	r.Open(kind, name, r.offset())
	r.rest = rest
	for range count {
		key := ""
		if kind == Map {
			if key, err = r.key(); err != nil {
				return err
			}
		}
		if err := r.value(key); err != nil {
			return err
		}
	}
	r.Close(r.offset())
	return nil
}

// key reads a value, and takes it back out of the open Map.
func (r *packReader) key() (string, error) {
	if err := r.value(""); err != nil {
		return "", err
	}
	key, l := r.Newest(r.depth), &r.levels[r.depth]
	l.values = l.values[:len(l.values)-1]
	if key.Kind == String || key.Kind == Number {
		return key.Text, nil
	}
	return key.String(), nil
}

// AppendCanonical appends v as MessagePack, in bytes that depend neither on the
// order of its keys nor on the spelling of its numbers. Missing is written as Null.
func (v *Value) AppendCanonical(data []byte) []byte {
	switch v.Kind {
	case Bool:
		return msgp.AppendBool(data, v.Text == "true")
	case Number:
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil { // without the cost of an interface
			return msgp.AppendInt64(data, n)
		}
		return appendPackNumber(data, v.Scalar())
	case String:
		return msgp.AppendString(data, v.Text)
	case Bytes:
		return append(msgp.AppendBytesHeader(data, uint32(len(v.Text))), v.Text...)
	case List:
		data = msgp.AppendArrayHeader(data, uint32(len(v.Items)))
		for i := range v.Items {
			data = v.Items[i].AppendCanonical(data)
		}
		return data
	case Map:
		members := make([]*Value, 0, 16)
		for i := range v.Items {
			members = append(members, &v.Items[i])
		}
		slices.SortStableFunc(members, func(a, b *Value) int { return cmp.Compare(a.Name, b.Name) })
		data = msgp.AppendMapHeader(data, uint32(len(members)))
		for _, member := range members {
			data = member.AppendCanonical(msgp.AppendString(data, member.Name))
		}
		return data
	}
	return msgp.AppendNil(data)
}

func appendPackNumber(data []byte, number any) []byte {
	switch n := number.(type) {
	case uint64:
		return msgp.AppendUint64(data, n)
	case float64:
		if n == math.Trunc(n) && math.Abs(n) < 1<<63 {
			return msgp.AppendInt64(data, int64(n))
		}
		return msgp.AppendFloat64(data, n)
	}
	return data
}
