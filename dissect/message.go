package dissect

// Message is one unit of a protocol. It belongs to the frame that completed it.
//
// Data is valid only while the message is being handed over. Whoever keeps a
// message copies Data; everything else in it stays valid.
type Message struct {
	Place
	Kind string
	// Data is the message's bytes, with any password already masked unless
	// the user asked to see secrets.
	Data    []byte
	Tick    int64 // the newest tick that it carries, if HasTick
	HasTick bool
	// Memo carries to the View what the decoder knew and Data does not say.
	Memo uint64
	View View
}

// View shows messages. It must not change after a message has named it, since
// it is called later and from other goroutines.
type View interface {
	// AppendSummary appends one line for a person to read. It need not escape
	// text from the wire.
	AppendSummary(line []byte, m *Message) []byte
	Fields(m *Message) []Field
}

// AppendSummary appends the message's summary, made safe for a terminal.
func (m *Message) AppendSummary(line []byte) []byte {
	start := len(line)
	line = m.View.AppendSummary(line, m)
	if isPlainASCII(line[start:]) {
		return line
	}
	return append(line[:start], Printable(string(line[start:]))...)
}

// Summary returns the message in one line that is safe for a terminal.
func (m *Message) Summary() string { return string(m.AppendSummary(nil)) }

// Fields builds the message's field tree. Messages may share its branches, so it is only to be read.
func (m *Message) Fields() []Field { return m.View.Fields(m) }

// Field is a node of a message's tree. The tree also gives the message's JSON
// and the names that filters use: the protocol's name and the field names from
// the top down, joined by dots. Items of a list add nothing to that path.
type Field struct {
	Name string // empty for the items of a list
	// Value is a bool, int64, uint64, float64, string or []byte. It is nil
	// for a null, a Group or a List.
	Value any
	Note  string // what the value means, such as "left, fire"
	// Offset and Bits locate the field in Message.Data. Bits count from the
	// most significant one of byte 0. A derived field has no Bits.
	Offset, Bits int
	// Width is a number's own bits, if they are scattered over more than that.
	Width int
	Form  Form
	// Children are the members of a Group or the items of a List. Under a
	// Scalar they are its flags or parts, which JSON leaves out.
	Children []Field
}

// Form says what a Field holds.
type Form uint8

// The forms of a field.
const (
	Scalar Form = iota
	Group
	List
	// OpenGroup is a Group whose name a filter may leave out.
	OpenGroup
)

// FieldInfo documents a field.
type FieldInfo struct {
	Name string // its path in a filter, such as "lockstep.word"
	Type FieldType
	Help string
}

// FieldType is what a filter may compare a field with.
type FieldType string

// The types of fields.
const (
	NumberField FieldType = "number"
	BoolField   FieldType = "bool"
	TextField   FieldType = "text"
	BytesField  FieldType = "bytes"
	AnyField    FieldType = "any" // a group, or a field whose type varies
)
