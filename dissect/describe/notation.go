package describe

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/value"
)

// longestValue is where the text of a list or a document is cut, in bytes.
const longestValue = 200

// cut takes one leaf off the front of a sample's value.
func (l *leaf) cut(data []byte) (own, rest []byte) {
	size := l.size
	if size == 0 {
		length, used := binary.Uvarint(data)
		size, length = max(used, 0), min(length, uint64(len(data)))
		if l.items == nil {
			size += int(length)
		} else {
			for range length {
				item, _ := cutLeaves(l.items, data[size:])
				size += len(item)
			}
		}
	}
	size = min(size, len(data))
	return data[:size], data[size:]
}

func cutLeaves(leaves []leaf, data []byte) (own, rest []byte) {
	rest = data
	for i := range leaves {
		_, rest = leaves[i].cut(rest)
	}
	return data[:len(data)-len(rest)], rest
}

// cutItems splits values that follow one another.
func cutItems(leaves []leaf, data []byte) (items [][]byte) {
	for len(data) > 0 {
		var item []byte
		item, data = cutLeaves(leaves, data)
		items = append(items, item)
	}
	return items
}

// decode reads what cut has taken. Anything but a number gives the bytes after its length.
func (l *leaf) decode(own []byte) expr.Value {
	if l.size == 0 {
		_, used := binary.Uvarint(own)
		return expr.Bytes(own[max(used, 0):])
	}
	v := expr.Uint(0)
	for _, b := range own {
		v.Bits = v.Bits<<8 | uint64(b)
	}
	if unused := 64 - 8*l.size; l.shown.form == floatForm {
		v.Kind = expr.Float
	} else if l.shown.signed {
		v = expr.Int(int64(v.Bits) << unused >> unused)
	}
	return v
}

// scribe writes the values of one role for people.
type scribe struct {
	*role
	hidesSecrets bool
}

func (r *role) notation(hidesSecrets bool) dissect.Notation {
	s := scribe{r, hidesSecrets}
	switch {
	case r.kind == dissect.Mismatch:
		return dissect.Notation{}
	case r.duty == holdsValue:
		return dissect.Notation{
			Text:  func(data []byte) string { return s.text(r.leaves, data, len(r.leaves) == 1 && r.kind != dissect.Setup) },
			Parts: func(data []byte) []dissect.Part { return s.appendParts(nil, "", r.leaves, data) },
		}
	}
	return dissect.Notation{
		Text: func(data []byte) string {
			if len(data) == 0 {
				return "no commands"
			}
			return s.listText(r.leaves, data)
		},
		Parts: func(data []byte) []dissect.Part { return s.appendItemParts(nil, "commands", r.leaves, data) },
		Items: func(data []byte) int { return len(cutItems(r.leaves, data)) },
	}
}

func (s scribe) text(leaves []leaf, data []byte, prefersHex bool) (text string) {
	for i := range leaves {
		l := &leaves[i]
		var own []byte
		if own, data = l.cut(data); i > 0 {
			text += " "
		}
		if len(leaves) > 1 {
			text += l.name + "="
		}
		text += s.leafText(l, l.decode(own), prefersHex)
	}
	return text
}

// leafText writes a leaf so that values which differ never read alike, secrets apart.
func (s scribe) leafText(l *leaf, v expr.Value, prefersHex bool) string {
	f := l.shown
	switch {
	case l.isSecret && s.hidesSecrets:
		return dissect.SecretMask
	case l.items != nil:
		return s.listText(l.items, v.Data)
	case f.nested != nil:
		document, _ := value.ReadMessagePack(v.Data)
		return shorten(s.memberText(f, &document), v.Data)
	case v.Kind == expr.Text && f.form == textForm:
		return strconv.Quote(string(v.Data))
	case v.Kind == expr.Text:
		return "0x" + hex.EncodeToString(v.Data)
	}
	return numberText(f, v, l.size, prefersHex)
}

func numberText(f *field, v expr.Value, size int, prefersHex bool) string {
	switch {
	case v.Kind == expr.Float && math.IsNaN(math.Float64frombits(v.Bits)):
		return "NaN:" + strconv.FormatUint(v.Bits, 16)
	case v.Kind == expr.Float || f.format == dottedFormat:
		return string(f.appendValue(nil, v))
	case f.enum[v.Bits] != "" && !prefersHex:
		return strconv.FormatInt(int64(v.Bits), 10) + ":" + f.enum[v.Bits]
	case f.signed:
		return strconv.FormatInt(int64(v.Bits), 10)
	case prefersHex || f.members != nil || f.format == hexFormat:
		return "0x" + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, v.Bits)[8-size:])
	}
	return strconv.FormatUint(v.Bits, 10)
}

func (s scribe) listText(leaves []leaf, data []byte) string {
	text := "["
	for i, item := range cutItems(leaves, data) {
		if len(text) > longestValue {
			break
		}
		if i > 0 {
			text += " "
		}
		if len(leaves) > 1 {
			text += "{" + s.text(leaves, item, false) + "}"
		} else {
			text += s.text(leaves, item, false)
		}
	}
	return shorten(text+"]", data)
}

func (s scribe) memberText(f *field, v *value.Value) string {
	if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil && v.Kind == value.Number && s.kind == dissect.State {
		return fmt.Sprintf("0x%08x", n)
	}
	return string(documentWriter{f.nested.encoding, s.hidesSecrets, longestValue, math.MaxInt}.append(nil, v))
}

// shorten ends a text that is cut with a digest of the whole value.
func shorten(text string, data []byte) string {
	if len(text) <= longestValue {
		return text
	}
	return fmt.Sprintf("%.*s... (#%08x)", longestValue/2, text, uint32(xxhash.Sum64(data)))
}

// appendParts names the pieces of a value, or of the item of a list that has a path.
func (s scribe) appendParts(parts []dissect.Part, path string, leaves []leaf, data []byte) []dissect.Part {
	isAlone := len(leaves) == 1
	for i := range leaves {
		l := &leaves[i]
		var own []byte
		own, data = l.cut(data)
		v, name := l.decode(own), l.name
		if path != "" && isAlone && l.field.form != groupForm && l.field.path == l.name {
			name = path
		} else if path != "" {
			name = path + "." + name
		}
		switch {
		case l.isSecret && s.hidesSecrets:
			parts = append(parts, dissect.Part{Name: name, Text: maskedText(v)})
		case l.items != nil:
			parts = s.appendItemParts(parts, name, l.items, v.Data)
		case l.shown.nested != nil:
			document, _ := value.ReadMessagePack(v.Data)
			parts = s.appendMemberParts(parts, name, l.shown, &document)
		case l.size == 0 || l.shown.members == nil:
			prefersHex := isAlone && path == "" && s.kind != dissect.Setup && l.shown.enum == nil
			parts = append(parts, dissect.Part{Name: name, Text: s.leafText(l, v, prefersHex)})
		case isAlone && path == "":
			parts = appendBitParts(parts, "", l, v.Bits)
		default:
			parts = appendBitParts(parts, name+".", l, v.Bits)
		}
	}
	return parts
}

func (s scribe) appendItemParts(parts []dissect.Part, path string, leaves []leaf, data []byte) []dissect.Part {
	items := cutItems(leaves, data)
	parts = append(parts, dissect.Part{Name: "count(" + path + ")", Text: strconv.Itoa(len(items))})
	for i, item := range items {
		parts = s.appendParts(parts, path+"["+strconv.Itoa(i)+"]", leaves, item)
	}
	return parts
}

func (s scribe) appendMemberParts(parts []dissect.Part, path string, f *field, v *value.Value) []dissect.Part {
	switch {
	case s.hidesSecrets && f.nested.isSecret(v.Name):
		return append(parts, dissect.Part{Name: path, Text: maskedText(expr.Bytes(v.AppendCanonical(nil)))})
	case v.Kind == value.List:
		parts = append(parts, dissect.Part{Name: "count(" + path + ")", Text: strconv.Itoa(len(v.Items))})
	case len(v.Items) == 0:
		return append(parts, dissect.Part{Name: path, Text: s.memberText(f, v)})
	}
	for i := range v.Items {
		name := joinPath(path, v.Items[i].Name)
		if v.Kind == value.List {
			name = path + "[" + strconv.Itoa(i) + "]"
		}
		parts = s.appendMemberParts(parts, name, f, &v.Items[i])
	}
	return parts
}

// appendBitParts names the flags and bit fields of a number, and the bits that they leave.
func appendBitParts(parts []dissect.Part, prefix string, l *leaf, bits uint64) []dissect.Part {
	var named uint64
	for _, f := range l.shown.members.fields {
		text := numberText(f, f.extend(bits>>f.shift).number(), 0, false)
		parts = append(parts, dissect.Part{Name: prefix + f.name, Text: text, Flag: f.isBool})
		named |= (1<<f.width - 1) << f.shift
	}
	for bit := range 8 * l.size {
		if named>>bit&1 == 0 {
			parts = append(parts, dissect.Part{Name: prefix + "bit " + strconv.Itoa(bit), Text: strconv.Itoa(int(bits >> bit & 1)), Flag: true})
		}
	}
	return parts
}
