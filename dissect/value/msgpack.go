package value

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// ReadMessagePack reads the MessagePack value at the start of data. Its End says
// where that stops. A key that is no string is named by its text, and an
// extension is Bytes with its header. Data that ends early gives [io.ErrUnexpectedEOF].
func ReadMessagePack(data []byte) (Value, error) {
	r := packReader{size: len(data), rest: data}
	v, err := r.value(0)
	if errors.Is(err, msgp.ErrShortBytes) {
		err = io.ErrUnexpectedEOF
	}
	return v, err
}

type packReader struct {
	size int
	rest []byte
	open []Value // the items of the branches that are being read
}

func (r *packReader) value(depth int) (v Value, err error) {
	if len(r.rest) == 0 {
		return v, io.ErrUnexpectedEOF
	}
	start := r.size - len(r.rest)
	switch kind := msgp.NextType(r.rest); kind {
	case msgp.MapType:
		v, err = r.branch(Map, msgp.ReadMapHeaderBytes, depth)
	case msgp.ArrayType:
		v, err = r.branch(List, msgp.ReadArrayHeaderBytes, depth)
	default:
		v, r.rest, err = readPackScalar(kind, r.rest)
	}
	v.Start, v.End = start, r.size-len(r.rest)
	return v, err
}

func readPackScalar(kind msgp.Type, data []byte) (Value, []byte, error) {
	switch kind {
	case msgp.NilType:
		return Value{Kind: Null}, data[1:], nil
	case msgp.BoolType:
		b, rest, err := msgp.ReadBoolBytes(data)
		return OfBool(b), rest, err
	case msgp.IntType:
		n, rest, err := msgp.ReadInt64Bytes(data)
		return OfInt(n), rest, err
	case msgp.UintType:
		n, rest, err := msgp.ReadUint64Bytes(data)
		return OfUint(n), rest, err
	case msgp.Float32Type, msgp.Float64Type: // a relay may widen one to the other
		f, rest, err := msgp.ReadFloat64Bytes(data)
		return OfFloat(f, 64), rest, err
	case msgp.StrType:
		text, rest, err := msgp.ReadStringBytes(data)
		return OfString(text), rest, err
	case msgp.BinType:
		content, rest, err := msgp.ReadBytesZC(data)
		return OfBytes(content), rest, err
	}
	rest, err := msgp.Skip(data)
	return OfBytes(data[:len(data)-len(rest)]), rest, err
}

func (r *packReader) branch(kind Kind, header func([]byte) (uint32, []byte, error), depth int) (Value, error) {
	if depth == MaxDepth {
		return Value{}, errTooDeep
	}
	count, rest, err := header(r.rest)
	if err != nil {
		return Value{}, err
	}
	r.rest = rest
	first := len(r.open)
	for range count {
		var key Value
		if kind == Map {
			if key, err = r.value(depth + 1); err != nil {
				return Value{}, err
			}
		}
		item, err := r.value(depth + 1)
		if err != nil {
			return Value{}, err
		}
		if item.Name = key.Text; key.Exists() && key.Kind != String {
			item.Name = key.String()
		}
		r.open = append(r.open, item)
	}
	items := slices.Clone(r.open[first:])
	r.open = r.open[:first]
	return Value{Kind: kind, Items: items}, nil
}

// AppendCanonical appends v as MessagePack, in bytes that depend neither on the
// order of its keys nor on the spelling of its numbers. Missing is written as Null.
func (v *Value) AppendCanonical(data []byte) []byte {
	switch v.Kind {
	case Bool:
		return msgp.AppendBool(data, v.Text == "true")
	case Number:
		return appendPackNumber(data, v.Scalar())
	case String:
		return msgp.AppendString(data, v.Text)
	case Bytes:
		return msgp.AppendBytes(data, []byte(v.Text))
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
	case int64:
		return msgp.AppendInt64(data, n)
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
