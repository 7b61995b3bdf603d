package run

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/value"
)

// cut takes one leaf off the front of a sample's value.
func (l *Leaf) cut(data []byte) (own, rest []byte) {
	size := l.Size
	if size == 0 {
		length, used := binary.Uvarint(data)
		size, length = max(used, 0), min(length, uint64(len(data)))
		if l.Items == nil {
			size += int(length)
		} else {
			for range length {
				item, _ := cutLeaves(l.Items, data[size:])
				size += len(item)
			}
		}
	}
	size = min(size, len(data))
	return data[:size], data[size:]
}

func cutLeaves(leaves []Leaf, data []byte) (own, rest []byte) {
	rest = data
	for i := range leaves {
		_, rest = leaves[i].cut(rest)
	}
	return data[:len(data)-len(rest)], rest
}

// cutItems splits values that follow one another.
func cutItems(leaves []Leaf, data []byte) (items [][]byte) {
	for len(data) > 0 {
		var item []byte
		item, data = cutLeaves(leaves, data)
		items = append(items, item)
	}
	return items
}

// decode reads what cut has taken. Anything but a number gives the bytes after its length.
func (l *Leaf) decode(own []byte) expr.Value {
	if l.Size == 0 {
		_, used := binary.Uvarint(own)
		return expr.Bytes(own[max(used, 0):])
	}
	v := expr.Uint(0)
	for _, b := range own {
		v.Bits = v.Bits<<8 | uint64(b)
	}
	if unused := 64 - 8*l.Size; l.Shown.IsFloat {
		v.Kind = expr.Float
	} else if l.Shown.Signed {
		v = expr.Int(int64(v.Bits) << unused >> unused)
	}
	return v
}

// valueWriter writes the values of one role for people.
type valueWriter struct {
	*Role
	hidesSecrets bool
}

func (r *Role) notation(hidesSecrets bool) dissect.Notation {
	s := valueWriter{r, hidesSecrets}
	switch {
	case r.Kind == dissect.Mismatch:
		return dissect.Notation{}
	case r.Duty == HoldsValue:
		return dissect.Notation{
			Text:  func(data []byte) string { return s.text(r.Leaves, data, len(r.Leaves) == 1 && r.Kind != dissect.Setup) },
			Parts: func(data []byte) []dissect.Part { return s.appendParts(nil, "", r.Leaves, data) },
		}
	}
	return dissect.Notation{
		Text: func(data []byte) string {
			if len(data) == 0 {
				return "no commands"
			}
			return s.listText(r.Leaves, data)
		},
		Parts: func(data []byte) []dissect.Part { return s.appendItemParts(nil, "commands", r.Leaves, data) },
		Items: func(data []byte) int { return len(cutItems(r.Leaves, data)) },
	}
}

func (s valueWriter) text(leaves []Leaf, data []byte, prefersHex bool) (text string) {
	for i := range leaves {
		l := &leaves[i]
		var own []byte
		own, data = l.cut(data)
		if i > 0 {
			text += " "
		}
		if len(leaves) > 1 {
			text += l.Name + "="
		}
		text += s.leafText(l, l.decode(own), prefersHex)
	}
	return text
}

// leafText writes a leaf so that values which differ never read alike, secrets apart.
func (s valueWriter) leafText(l *Leaf, v expr.Value, prefersHex bool) string {
	f := l.Shown
	switch {
	case l.IsSecret && s.hidesSecrets:
		return dissect.SecretMask
	case l.Items != nil:
		return s.listText(l.Items, v.Data)
	case f.Nested != nil:
		document, _ := value.ReadMessagePack(v.Data)
		return s.memberText(f, &document)
	case v.Kind == expr.Text && f.Form == TextForm:
		return strconv.Quote(string(v.Data))
	case v.Kind == expr.Text:
		return "0x" + hex.EncodeToString(v.Data)
	}
	return numberText(f, v, l.Size, prefersHex)
}

func numberText(f *Field, v expr.Value, size int, prefersHex bool) string {
	switch {
	case v.Kind == expr.Float && math.IsNaN(math.Float64frombits(v.Bits)):
		return "NaN:" + strconv.FormatUint(v.Bits, 16)
	case v.Kind == expr.Float || f.Format == DottedFormat:
		return string(f.AppendValue(nil, v))
	case f.Enum[v.Bits] != "" && !prefersHex:
		return strconv.FormatInt(int64(v.Bits), 10) + ":" + f.Enum[v.Bits]
	case f.Signed:
		return strconv.FormatInt(int64(v.Bits), 10)
	case prefersHex || f.Members != nil || f.Format == HexFormat:
		return "0x" + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, v.Bits)[8-size:])
	}
	return strconv.FormatUint(v.Bits, 10)
}

func (s valueWriter) listText(leaves []Leaf, data []byte) string {
	var texts []string
	for _, item := range cutItems(leaves, data) {
		text := s.text(leaves, item, false)
		if len(leaves) > 1 {
			text = "{" + text + "}"
		}
		texts = append(texts, text)
	}
	return "[" + strings.Join(texts, " ") + "]"
}

func (s valueWriter) memberText(f *Field, v *value.Value) string {
	if s.hidesSecrets && f.Nested.Secrecy.Hides(v) {
		return dissect.SecretMask
	}
	if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil && v.Kind == value.Number && s.Kind == dissect.State {
		return fmt.Sprintf("0x%08x", n)
	}
	return string(documentWriter{f.Nested.Encoding, s.hidesSecrets, math.MaxInt, math.MaxInt}.append(nil, v))
}

// appendParts names the pieces of a value, or of the item of a list that has a path.
func (s valueWriter) appendParts(parts []dissect.Part, path string, leaves []Leaf, data []byte) []dissect.Part {
	isAlone := len(leaves) == 1
	for i := range leaves {
		l := &leaves[i]
		var own []byte
		own, data = l.cut(data)
		v, name := l.decode(own), l.Name
		if path != "" && isAlone && l.Field.Form != GroupForm && l.Field.Path == l.Name {
			name = path
		} else if path != "" {
			name = path + "." + name
		}
		switch {
		case l.IsSecret && s.hidesSecrets:
			parts = append(parts, dissect.Part{Name: name, Text: maskedText(v)})
		case l.Items != nil:
			parts = s.appendItemParts(parts, name, l.Items, v.Data)
		case l.Shown.Nested != nil:
			document, _ := value.ReadMessagePack(v.Data)
			parts = s.appendMemberParts(parts, name, l.Shown, &document)
		case l.Size == 0 || l.Shown.Members == nil:
			prefersHex := isAlone && path == "" && s.Kind != dissect.Setup && l.Shown.Enum == nil
			parts = append(parts, dissect.Part{Name: name, Text: s.leafText(l, v, prefersHex)})
		case isAlone && path == "":
			parts = appendBitParts(parts, "", l, v.Bits)
		default:
			parts = appendBitParts(parts, name+".", l, v.Bits)
		}
	}
	return parts
}

func (s valueWriter) appendItemParts(parts []dissect.Part, path string, leaves []Leaf, data []byte) []dissect.Part {
	items := cutItems(leaves, data)
	parts = append(parts, dissect.Part{Name: "count(" + path + ")", Text: strconv.Itoa(len(items))})
	for i, item := range items {
		parts = s.appendParts(parts, path+"["+strconv.Itoa(i)+"]", leaves, item)
	}
	return parts
}

func (s valueWriter) appendMemberParts(parts []dissect.Part, path string, f *Field, v *value.Value) []dissect.Part {
	switch {
	case s.hidesSecrets && (f.Nested.isSecret(v) || f.Nested.Secrecy.Hides(v)):
		return append(parts, dissect.Part{Name: path, Text: maskedText(expr.Bytes(v.AppendCanonical(nil)))})
	case v.Kind == value.List:
		parts = append(parts, dissect.Part{Name: "count(" + path + ")", Text: strconv.Itoa(len(v.Items))})
	case len(v.Items) == 0:
		return append(parts, dissect.Part{Name: path, Text: s.memberText(f, v)})
	}
	for i := range v.Items {
		name := JoinPath(path, v.Items[i].Name)
		if v.Kind == value.List {
			name = path + "[" + strconv.Itoa(i) + "]"
		}
		parts = s.appendMemberParts(parts, name, f, &v.Items[i])
	}
	return parts
}

// appendBitParts names the flags and bit fields of a number, and the bits that they leave.
func appendBitParts(parts []dissect.Part, prefix string, l *Leaf, bits uint64) []dissect.Part {
	var named uint64
	for _, f := range l.Shown.Members.Fields {
		text := numberText(f, f.extend(bits>>f.Shift).number(), 0, false)
		parts = append(parts, dissect.Part{Name: prefix + f.Name, Text: text, Flag: f.IsBool})
		named |= (1<<f.Width - 1) << f.Shift
	}
	for bit := range 8 * l.Size {
		if named>>bit&1 == 0 {
			parts = append(parts, dissect.Part{Name: prefix + "bit " + strconv.Itoa(bit), Text: strconv.Itoa(int(bits >> bit & 1)), Flag: true})
		}
	}
	return parts
}
