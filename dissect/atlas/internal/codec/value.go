package codec

import "math"

// Kind is the type of a Value.
type Kind uint8

// The kinds. Missing is that of the zero Value.
const (
	Missing Kind = iota
	None
	Int
	Float
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"missing", "none", "int", "float", "string", "list", "map"}[k]
}

// span is a range of bytes: in the message, or from inText on in tree.text.
type span struct{ start, end int32 }

const inText = 1 << 30

func spanOf(start, end int) span { return span{int32(start), int32(end)} }

type node struct {
	kind        Kind
	isMasked    bool
	first, next int32 // its first child and next sibling; 0 for none
	place       span  // in the message, with its key
	key, text   span
	number      uint64 // the bits of an Int or a Float
}

// tree holds the values of one message, the root first. It is not a value.Value,
// which would cost a string for each key and scalar and a slice for each branch,
// and cannot tell the float 2 from the int.
type tree struct {
	nodes []node
	data  []byte // the message, from its first byte
	text  []byte // the keys and strings that were not skimmed, unescaped
}

func (t *tree) root() Value { return Value{t, &t.nodes[0]} }

func (t *tree) bytes(s span) []byte {
	if s.start >= inText {
		return t.text[s.start-inText : s.end-inText : s.end-inText]
	}
	return t.data[s.start:s.end:s.end]
}

// Value is a value of a message. Every method may be called on a value of any
// kind, the zero Value included, and gives a zero result where it does not apply.
type Value struct {
	tree *tree
	node *node
}

// Exists reports whether v is not the zero Value.
func (v Value) Exists() bool { return v.node != nil }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v.node == nil {
		return Missing
	}
	return v.node.kind
}

// IsMasked reports whether the value is the String that stands for a password.
func (v Value) IsMasked() bool { return v.node != nil && v.node.isMasked }

// Key returns the value's name in its map.
func (v Value) Key() []byte {
	if v.node == nil {
		return nil
	}
	return v.tree.bytes(v.node.key)
}

// Text returns a String's bytes.
func (v Value) Text() []byte {
	if v.Kind() != String {
		return nil
	}
	return v.tree.bytes(v.node.text)
}

// Int returns an Int's number.
func (v Value) Int() int64 {
	if v.Kind() != Int {
		return 0
	}
	return int64(v.node.number)
}

// Float returns a Float's number.
func (v Value) Float() float64 {
	if v.Kind() != Float {
		return 0
	}
	return math.Float64frombits(v.node.number)
}

// Scalar returns an int64, a float64, a string or nil.
func (v Value) Scalar() any {
	switch v.Kind() {
	case Int:
		return v.Int()
	case Float:
		return v.Float()
	case String:
		return string(v.Text())
	}
	return nil
}

// Range returns where the value stands in its message, with its key.
func (v Value) Range() (start, end int) {
	if v.node == nil {
		return 0, 0
	}
	return int(v.node.place.start), int(v.node.place.end)
}

// First returns the first item of a List or member of a Map.
func (v Value) First() Value {
	if v.node == nil || v.node.first == 0 {
		return Value{}
	}
	return Value{v.tree, &v.tree.nodes[v.node.first]}
}

// Next returns the item or member after v.
func (v Value) Next() Value {
	if v.node == nil || v.node.next == 0 {
		return Value{}
	}
	return Value{v.tree, &v.tree.nodes[v.node.next]}
}

// All yields the items of a List or the members of a Map. Of members with the
// same key only the first counts, as in the C++ library.
func (v Value) All(yield func(Value) bool) {
	for child := v.First(); child.Exists(); child = child.Next() {
		if !yield(child) {
			return
		}
	}
}

// Len counts what All yields.
func (v Value) Len() (n int) {
	for range v.All {
		n++
	}
	return n
}

// Get returns a Map's member.
func (v Value) Get(key string) Value {
	if v.Kind() == Map {
		for member := range v.All {
			if string(member.Key()) == key {
				return member
			}
		}
	}
	return Value{}
}
