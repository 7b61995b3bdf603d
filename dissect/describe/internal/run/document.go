package run

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/value"
)

// Encoding is how a document, a field of nested data, is written.
type Encoding struct {
	Title string
	Read  func(*value.Builder, []byte) (value.Value, error)
	// IsProtobuf means that zeros are left out, and that only a size ends a document.
	IsProtobuf  bool
	IsText      bool // white space may follow
	HasSecrets  bool // some member may be one
	SecretNames []string
}

// SecrecyOf judges the name of a member.
func (e *Encoding) SecrecyOf(name string) dissect.Secrecy {
	if slices.Contains(e.SecretNames, name) {
		return dissect.Secret
	}
	return dissect.SecrecyOf(name)
}

func (e *Encoding) isSecret(v *value.Value) bool {
	return e.SecrecyOf(v.Name).Hides(v) || dissect.NamesOwnSecret(v)
}

// hidesValue reports whether what an expression gave is masked.
func (m *machine) hidesValue(e *Expression, d datum) bool {
	if !m.hidesSecrets || e.IsSecret || !e.MayBeSecret {
		return m.hidesSecrets && e.IsSecret
	}
	if d.kind == expr.Text {
		return dissect.IsCredential(new(value.OfBytes(m.bytes(d))))
	}
	return d.kind == expr.Unsigned && dissect.IsCredential(new(value.OfUint(d.bits)))
}

// Nested is a document, or a member that the description names by its path.
type Nested struct {
	*Encoding
	Parent   *Field          // nil for the document
	Position int             // in its parent, if that is a list; else -1
	Zero     *value.Value    // what it is when it is left out, or nil
	IsTyped  bool            // a .proto file declares it, so its name is no slip
	Cursor   int             // an index into machine.cursors
	Secrecy  dissect.Secrecy // of its name, or one above it
	Doubt    string          // why a role cannot be taken without it
}

// document is the value of a field, whose offsets count from a byte of the packet.
type document struct {
	value.Value
	origin int
}

// cursor is the current item of a list that a role is walking.
type cursor struct {
	item  *value.Value // nil at other times
	index int
}

const whiteSpace = " \t\r\n"

func (m *machine) readDocument(f *Field) (datum, bool) {
	size, ok := m.measure(f)
	m.alignToByte()
	if !ok || size >= 0 && !m.has(f, 8*size) {
		return datum{}, false
	}
	e, origin := f.Nested.Encoding, m.position/8
	data := m.data[origin : m.limit/8]
	if size >= 0 {
		data = data[:size]
	}
	isCut := len(data) > maxMessageSize
	v, err := e.Read(&m.trees, data[:min(len(data), maxMessageSize)])
	isShort := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	m.fuel -= v.End
	if isShort {
		m.fuel -= len(data)
	}
	switch {
	case isCut && (isShort || e.IsProtobuf):
		return datum{}, m.fail(tooLarge, f, 0)
	case isShort && size < 0 && m.isOpen:
		return datum{}, m.fail(incomplete, f, 8*len(data)+8)
	case err != nil:
		m.fail(badDocument, f, 0)
		m.fault.detail = err
		return datum{}, false
	}
	rest := data[v.End:]
	if e.IsText {
		rest = bytes.TrimLeft(rest, whiteSpace)
	}
	m.position += 8 * (len(data) - len(rest))
	if size >= 0 && len(bytes.TrimLeft(rest, "\x00")) > 0 {
		return datum{}, m.fail(leftOver, f, 0)
	}
	if size >= 0 {
		m.position += 8 * len(rest)
	}
	if e.HasSecrets && m.hidesSecrets {
		m.hideMembers(e, &v, origin, false)
	}
	m.documents = append(m.documents, document{v, origin})
	return datum{branchKind, uint64(len(m.documents) - 1)}, true
}

// isBareValue reports whether the packet begins with nested data that is only a text or a number.
func (m *machine) isBareValue() bool {
	return len(m.documents) > 0 && m.documents[0].origin == 0 && !m.documents[0].IsBranch()
}

func (m *machine) hideMembers(e *Encoding, v *value.Value, origin int, isCompared bool) {
	isCompared = isCompared || slices.Contains(m.ComparedMembers, v.Name)
	if !e.isSecret(v) {
		for i := range v.Items {
			m.hideMembers(e, &v.Items[i], origin, isCompared)
		}
		return
	}
	content := span{origin + v.End - len(v.Text), origin + v.End}
	if e.IsText { // it ends in a quote
		content = span{content.start - 1, content.end - 1}
	}
	isVerbatim := (v.Kind == value.String || v.Kind == value.Bytes) && content.start > origin+v.Start &&
		(!e.IsText || bytes.IndexByte(m.data[origin+v.Start:origin+v.End], '\\') < 0) && string(m.data[content.start:content.end]) == v.Text
	if isCompared || !isVerbatim {
		content = span{}
	}
	m.hide(8*(origin+v.Start), 8*(origin+v.End), content)
}

// member returns the value of a document or a member, or nil if it was not sent.
func (m *machine) member(f *Field) *value.Value {
	n := f.Nested
	if item := m.cursors[n.Cursor].item; item != nil {
		return item
	}
	if n.Parent == nil {
		if d := m.slots[f.Slot].datum; d.kind == branchKind {
			return &m.documents[d.bits].Value
		}
		return nil
	}
	parent := m.member(n.Parent)
	switch {
	case parent == nil:
		return nil
	case parent.Kind == value.List && n.Position < 0:
		m.miss(noMember, n.Doubt)
		return nil
	case parent.Kind == value.List && n.Position < len(parent.Items):
		return &parent.Items[n.Position]
	}
	m.fuel -= len(parent.Items) / 4
	for i := len(parent.Items) - 1; i >= 0 && m.fuel >= 0; i-- { // parsers keep the last of a key
		if parent.Items[i].Name == f.Name {
			return &parent.Items[i]
		}
	}
	return nil
}

// memberOrZero also gives what a member that was left out stands for.
func (m *machine) memberOrZero(f *Field) *value.Value {
	if v := m.member(f); v != nil || f.Nested.Zero == nil {
		return v
	}
	if parent := m.member(f.Nested.Parent); parent == nil || parent.Kind != value.Map {
		return nil
	}
	return f.Nested.Zero
}

func (m *machine) memberDatum(f *Field) datum {
	v := m.member(f)
	if v == nil || v.Kind == value.Null {
		v = m.memberOrZero(f)
		if v == nil || v.Kind == value.Null {
			return m.miss(unsent|noMember, f.Nested.Doubt)
		}
		m.absence |= unsent
		if v.IsBranch() {
			return natural(0)
		}
	}
	switch v.Kind {
	case value.Bool:
		return truth(v.Text == "true")
	case value.Number:
		return numberOf(numberIn(v))
	case value.String, value.Bytes:
		return m.textOf(v.Text)
	}
	return datum{branchKind, 1}
}

// numberIn takes 5.0 for 5, since JavaScript and Lua have only floats.
func numberIn(v *value.Value) expr.Value {
	if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
		return expr.Int(n)
	}
	if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil {
		return expr.Uint(n)
	}
	x, _ := v.Float()
	if x == math.Trunc(x) && math.Abs(x) < 1<<63 {
		return expr.Int(int64(x))
	}
	return expr.Real(x)
}

// memberLength counts a list's items also while it is being walked.
func (m *machine) memberLength(f *Field) datum {
	walked := &m.cursors[f.Nested.Cursor]
	item := walked.item
	walked.item = nil
	v := m.member(f)
	walked.item = item
	switch {
	case v == nil:
		return natural(0)
	case v.IsBranch():
		return natural(len(v.Items))
	}
	return natural(len(v.Text))
}

// doubtUnseen reports each member of a compared value that no message so far
// has held, since its name may be a slip.
func (f *flow) doubtUnseen() {
	for from := range f.sides {
		for _, l := range f.sides[from].lanes {
			for _, v := range l.role.Values {
				if n := v.Nested; n != nil && !n.IsProtobuf && !f.machine.hasHeld[n.Cursor] {
					f.out.Unread(l.began, "a role names "+v.Path+", which no message holds")
					return
				}
			}
		}
	}
}

// documentWriter writes nested data as a summary writes fields.
type documentWriter struct {
	*Encoding
	hidesSecrets bool
	end          int // the length of the line at which it stops
	longest      int // bytes of a text
}

func (w documentWriter) hides(v *value.Value) bool { return w.hidesSecrets && w.isSecret(v) }

func (w documentWriter) append(line []byte, v *value.Value) []byte {
	switch {
	case w.hides(v):
		return append(line, dissect.SecretMask...)
	case v.Kind == value.Map:
		return append(w.appendItems(append(line, '{'), v), '}')
	case v.Kind == value.List:
		return append(w.appendItems(append(line, '['), v), ']')
	case v.Kind == value.String || v.Kind == value.Bytes:
		return appendText(line, []byte(v.Text), v.Kind == value.String, w.longest)
	}
	return v.Append(line, -1)
}

func (w documentWriter) appendItems(line []byte, v *value.Value) []byte {
	for i := range v.Items {
		if i > 0 {
			line = append(line, ' ')
		}
		if len(line) > w.end {
			return append(line, "..."...)
		}
		if v.Kind == value.Map {
			line = append(append(line, v.Items[i].Name...), '=')
		}
		line = w.append(line, &v.Items[i])
	}
	return line
}

// node builds the tree of a value whose offsets count from origin.
func (w documentWriter) node(v *value.Value, origin int) dissect.Field {
	node := dissect.Field{Name: strings.Clone(v.Name), Value: v.Scalar()} // it outlives the tree
	if v.Kind == value.String {
		node.Value = strings.Clone(v.Text)
	}
	if v.End > v.Start {
		node.Offset, node.Bits = 8*(origin+v.Start), 8*(v.End-v.Start)
	}
	switch {
	case w.hides(v):
		node.Value = dissect.SecretMask
		return node
	case v.Kind == value.Map:
		node.Form = dissect.Group
	case v.Kind == value.List:
		node.Form = dissect.List
	}
	for i := range v.Items {
		node.Children = append(node.Children, w.node(&v.Items[i], origin))
	}
	return node
}
