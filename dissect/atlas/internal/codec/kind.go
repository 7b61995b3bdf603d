package codec

import (
	"strconv"
	"strings"
	"unsafe"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// Kind is a type of Atlas. Ints and floats are both a [value.Number], and a
// float is never spelt with digits alone.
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

var (
	kindNames  = [...]string{"missing", "none", "int", "float", "string", "list", "map"}
	valueKinds = [...]value.Kind{None: value.Null, Int: value.Number, Float: value.Number, String: value.String, List: value.List, Map: value.Map}
	atlasKinds = [...]Kind{value.Null: None, value.Number: Int, value.String: String, value.List: List, value.Map: Map}
)

func (k Kind) String() string { return kindNames[k] }

// KindOf returns the type of a value that a Reader has read.
func KindOf(v *value.Value) Kind {
	if v.Kind == value.Number && strings.ContainsAny(v.Text, ".en") {
		return Float
	}
	return atlasKinds[v.Kind]
}

// IntOf returns an Int's number, or else 0.
func IntOf(v *value.Value) int64 {
	if KindOf(v) != Int {
		return 0
	}
	n, _ := strconv.ParseInt(v.Text, 10, 64) // the parser has checked it
	return n
}

// TextOf returns a String's text, or else "".
func TextOf(v value.Value) string {
	if v.Kind != value.String {
		return ""
	}
	return v.Text
}

// mask is told from a string that reads the same by its address.
var mask = strings.Clone(dissect.SecretMask)

// IsMasked reports whether v is the String that stands for a password.
func IsMasked(v *value.Value) bool { return unsafe.StringData(v.Text) == unsafe.StringData(mask) }
