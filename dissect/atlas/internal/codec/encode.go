package codec

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"
)

// Header returns what a stream has before its first message.
func (c Codec) Header() string {
	return map[Codec]string{XML: "<atlas>", Bach: "[", BachBeta2: "[\n\t"}[c]
}

// Separator returns what a stream has between two messages.
func (c Codec) Separator() string { return map[Codec]string{Bach: ",", BachBeta2: ",\n\t"}[c] }

// Append appends a message. Its values are int64, float64, string, []any and
// map[string]any; anything else is a none, which Bach loses in a list. Floats
// keep all their digits.
func (c Codec) Append(b []byte, message map[string]any) []byte {
	root := member{value: message}
	switch c {
	case XML:
		return appendXML(b, root)
	case Bach:
		return appendBach(b, root, "")
	case BachBeta2:
		return appendBach(b, root, "\n\t")
	case Binary1:
		return appendBinary(b, root)
	}
	return appendPacked(b, root)
}

// member is a value to write, with its key if it stands in a map.
type member struct {
	key     string
	isNamed bool
	value   any
}

func kindOf(value any) Kind {
	switch value.(type) {
	case int64:
		return Int
	case float64:
		return Float
	case string:
		return String
	case []any:
		return List
	case map[string]any:
		return Map
	}
	return None
}

func children(value any) (members []member) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			members = append(members, member{value: item})
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			members = append(members, member{key, true, value[key]})
		}
	}
	return members
}

// appendNumber appends nothing for a value that is no number.
func appendNumber(b []byte, value any) []byte {
	switch value := value.(type) {
	case int64:
		return strconv.AppendInt(b, value, 10)
	case float64:
		return appendFloat(b, value)
	}
	return b
}

// appendFloat writes a float so that it looks like one, which is how Bach and
// [KindOf] tell.
func appendFloat(b []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(b, "nan"...)
	case math.IsInf(f, 1):
		return append(b, "inf"...)
	case math.IsInf(f, -1):
		return append(b, "-inf"...)
	}
	start := len(b)
	b = strconv.AppendFloat(b, f, 'g', -1, 64)
	if !bytes.ContainsAny(b[start:], ".e") {
		b = append(b, ".0"...)
	}
	return b
}
