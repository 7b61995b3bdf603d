// Package value is one tree for nested data, whatever it was written in, with
// readers that build it, paths into it, and the differences between trees.
package value

import (
	"encoding/hex"
	"strconv"
)

// MaxDepth is how deep a reader lets values nest.
const MaxDepth = 200

// Kind is the type of a Value.
type Kind uint8

// The kinds. Missing is that of the zero Value.
const (
	Missing Kind = iota
	Null
	Bool
	Number
	String
	Bytes
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"missing", "null", "bool", "number", "string", "bytes", "list", "map"}[k]
}

// Value is a node of a tree. Every method may be called on a value of any
// kind, and gives a zero result where it does not apply.
type Value struct {
	Kind Kind
	// MayBeSet means that the order of a List may say nothing, as where it stood in braces.
	MayBeSet bool
	// Name is the value's key in its Map. Keys may repeat.
	Name string
	// Text is a Bool or a Number as it was spelt, so that no digit is lost, or
	// the content of a String or Bytes. For a List or a Map it is the name of
	// its type, if the notation has one.
	Text string
	// Items are the items of a List or the members of a Map.
	Items []Value
	// Start and End bound the bytes that the value was read from, without its key
	// unless the notation puts that inside them.
	Start, End int
}

// OfBool returns a Bool.
func OfBool(b bool) Value { return Value{Kind: Bool, Text: strconv.FormatBool(b)} }

// OfInt returns a Number.
func OfInt(n int64) Value { return Value{Kind: Number, Text: strconv.FormatInt(n, 10)} }

// OfUint returns a Number.
func OfUint(n uint64) Value { return Value{Kind: Number, Text: strconv.FormatUint(n, 10)} }

// OfString returns a String.
func OfString(text string) Value { return Value{Kind: String, Text: text} }

// OfBytes returns Bytes that hold a copy of data.
func OfBytes(data []byte) Value { return Value{Kind: Bytes, Text: string(data)} }

// Named returns v as the member of that name.
func (v Value) Named(name string) Value {
	v.Name = name
	return v
}

// Exists reports whether v is not Missing.
func (v Value) Exists() bool { return v.Kind != Missing }

// IsBranch reports whether v is a List or a Map.
func (v Value) IsBranch() bool { return v.Kind >= List }

// Get returns a Map's first member of that name.
func (v Value) Get(name string) Value {
	if v.Kind == Map && v.Folded() != "" {
		return v.step(Step{Name: name})
	}
	if v.Kind == Map {
		for i := range v.Items {
			if v.Items[i].Name == name {
				return v.Items[i]
			}
		}
	}
	return Value{}
}

// Scalar returns a bool, int64, uint64, float64, string or []byte, or else nil.
// A Number gets the first of its three types that holds it.
func (v Value) Scalar() any {
	switch v.Kind {
	case Bool:
		return v.Text == "true"
	case String:
		return v.Text
	case Bytes:
		return []byte(v.Text)
	case Number:
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil {
			return n
		}
		f, _ := v.Float()
		return f
	}
	return nil
}

// String writes the value in one line, for people. It escapes nothing.
func (v Value) String() string { return string(v.Append(nil, -1)) }

// Append appends what String returns. Unless limit is negative, it leaves out
// the items that would start after the line has that many bytes.
func (v Value) Append(line []byte, limit int) []byte {
	switch v.Kind {
	case Null:
		return append(line, "null"...)
	case Bytes:
		return hex.AppendEncode(line, []byte(v.Text))
	case List, Map:
		return v.appendItems(line, limit)
	}
	return append(line, v.Text...)
}

func (v Value) appendItems(line []byte, limit int) []byte {
	brackets := "{}"
	switch {
	case v.Kind == List && v.Text != "":
		brackets = "()"
	case v.Kind == List:
		brackets = "[]"
	}
	line = append(append(line, v.Text...), brackets[0])
	separator := ""
	for item := range v.All() {
		line, separator = append(line, separator...), ", "
		if limit >= 0 && len(line) >= limit {
			line = append(line, "..."...)
			break
		}
		if v.Kind == Map {
			line = append(append(line, item.Name...), ": "...)
		}
		line = item.Append(line, limit)
	}
	return append(line, brackets[1])
}
