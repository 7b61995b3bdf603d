package report

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tickshark/tickshark/dissect"
)

// writeJSON writes one object on one line.
func writeJSON(w io.Writer, object any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// orEmpty keeps a list from being written as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// mapped converts a list, and never returns nil.
func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// rawText is a string that may hold anything, such as a name from the wire.
type rawText string

func (t rawText) MarshalJSON() ([]byte, error) { return appendString(nil, string(t)), nil }

// appendString appends a JSON string. Unlike encoding/json it escapes every
// character that could drive a terminal, such as U+009B. Each byte that is not
// UTF-8 becomes U+FFFD.
func appendString[T string | []byte](b []byte, text T) []byte {
	literal := literalStart(text)
	b = append(append(b, '"'), text[:literal]...)
	for _, r := range string(text[literal:]) {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case ' ' <= r && r <= '~':
			b = append(b, byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case strconv.IsGraphic(r):
			b = utf8.AppendRune(b, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}

// literalStart returns how many bytes at the start of a text JSON takes as they are.
func literalStart[T string | []byte](text T) int {
	for i := range len(text) {
		if !isLiteral[text[i]] {
			return i
		}
	}
	return len(text)
}

var isLiteral = func() (is [256]bool) {
	for c := ' '; c <= '~'; c++ {
		is[c] = c != '"' && c != '\\'
	}
	return is
}()

// appendObject appends fields as a JSON object. Of several with one name, the
// first counts.
func appendObject(b []byte, fields []dissect.Field) []byte {
	b = append(b, '{')
	var few [16]string // searching these is faster than a map
	var more map[string]bool
	seen := few[:0]
	for i := range fields {
		name := fields[i].Name
		if literalStart(name) < len(name) {
			name = string([]rune(name)) // as it will be written
		}
		switch {
		case slices.Contains(seen, name) || more[name]:
			continue
		case len(seen) < len(few):
			seen = append(seen, name)
		case more == nil:
			more = map[string]bool{name: true}
		default:
			more[name] = true
		}
		if i > 0 {
			b = append(b, ',')
		}
		b = appendField(append(appendString(b, name), ':'), &fields[i])
	}
	return append(b, '}')
}

func appendField(b []byte, f *dissect.Field) []byte {
	switch f.Form {
	case dissect.Group, dissect.OpenGroup:
		return appendObject(b, f.Children)
	case dissect.List:
		b = append(b, '[')
		for i := range f.Children {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendField(b, &f.Children[i])
		}
		return append(b, ']')
	default:
		return appendScalar(b, f.Value)
	}
}

func appendScalar(b []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(b, "null"...)
	case bool:
		return strconv.AppendBool(b, v)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case uint64:
		return strconv.AppendUint(b, v, 10)
	case float64:
		return appendFloat(b, v)
	case string:
		return appendString(b, v)
	case []byte:
		return append(hex.AppendEncode(append(b, '"'), v), '"')
	default:
		return appendString(b, fmt.Sprint(v))
	}
}

// appendFloat writes a point or an exponent even in a whole number, so that a
// reader can tell floats from integers.
func appendFloat(b []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(b, `{"$float":"nan"}`...)
	case math.IsInf(v, 1):
		return append(b, `{"$float":"inf"}`...)
	case math.IsInf(v, -1):
		return append(b, `{"$float":"-inf"}`...)
	case size != 0 && size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(b, v, 'e', -1, 64)
	case v == math.Trunc(v):
		return append(strconv.AppendFloat(b, v, 'f', -1, 64), ".0"...)
	default:
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	}
}
