package atlas

import (
	"math"
	"strings"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
	"github.com/tickshark/tickshark/dissect/value"
)

var operationFields = []dissect.FieldInfo{
	{Name: "atlas.type", Type: dissect.AnyField, Help: "The operation's type, from parent, parents or type"},
	{Name: "atlas.category", Type: dissect.AnyField, Help: "op, obj, class and so on, from objtype or category"},
	{Name: "atlas.codec", Type: dissect.TextField, Help: "The codec in which the message is written"},
	{Name: "atlas.request_frame", Type: dissect.NumberField, Help: "On a reply, the frame of its request"},
	{Name: "atlas.latency_ms", Type: dissect.NumberField, Help: "On a reply, the time since its request"},
	{Name: "atlas.object", Type: dissect.AnyField, Help: "The map as sent. A filter reaches any key in it, with or without this name"},
	{Name: "atlas.serialno", Type: dissect.AnyField, Help: "The number of a request"},
	{Name: "atlas.refno", Type: dissect.AnyField, Help: "The serialno that is being answered"},
	{Name: "atlas.from", Type: dissect.AnyField, Help: "The id of the sender"},
	{Name: "atlas.to", Type: dissect.AnyField, Help: "The id of the recipient"},
	{Name: "atlas.args", Type: dissect.AnyField, Help: "The arguments, whether a list or a map"},
	{Name: "atlas.args.id", Type: dissect.AnyField, Help: "An argument's id"},
	{Name: "atlas.args.name", Type: dissect.AnyField, Help: "An argument's name"},
	{Name: "atlas.args.say", Type: dissect.AnyField, Help: "What a talk says"},
	{Name: "atlas.args.message", Type: dissect.AnyField, Help: "The reason for an error"},
}

// memo is what an operation's bytes do not say.
type memo struct {
	codec        codec.Codec
	isMasked     bool
	requestFrame int // 0 unless it is a reply
	latency      time.Duration
}

// A Memo holds, from the lowest bit up: the codec in 3 bits, isMasked, the
// latency in microseconds in 28, and the request's frame in 32.
const (
	maskedBit    = 1 << 3
	latencyShift = 4
	longLatency  = 1<<28 - 1 // or more; not shown
	frameShift   = 32
)

func (m memo) pack() uint64 {
	packed := uint64(m.codec) | uint64(min(max(0, m.latency.Microseconds()), longLatency))<<latencyShift
	if m.isMasked {
		packed |= maskedBit
	}
	if frame := uint64(m.requestFrame); frame <= math.MaxUint32 {
		packed |= frame << frameShift
	}
	return packed
}

func (m memo) hasLatency() bool {
	return m.requestFrame != 0 && m.latency.Microseconds() < longLatency
}

// reread parses a message again, which cannot fail, since it did not the first time.
// The object lives until the reader is closed.
func reread(m *dissect.Message) (object.Object, memo, *codec.Reader) {
	notes := memo{
		codec: codec.Codec(m.Memo % maskedBit), isMasked: m.Memo&maskedBit != 0,
		requestFrame: int(m.Memo >> frameShift), latency: time.Duration(m.Memo>>latencyShift&longLatency) * time.Microsecond,
	}
	r := codec.NewReader(notes.codec, notes.isMasked)
	root, _ := r.Parse(m.Data)
	return object.Of(root), notes, r
}

// operationView shows any message of a connection after its negotiation.
type operationView struct{}

func (operationView) Fields(m *dissect.Message) []dissect.Field {
	o, notes, r := reread(m)
	defer r.Close()
	var fields []dissect.Field
	if o.TypeMember.Exists() {
		fields = append(fields, placedField("type", o.Type(), o.TypeMember))
	}
	if o.Category.Exists() {
		fields = append(fields, placedField("category", o.Category.Text, o.Category))
	}
	fields = append(fields, dissect.Field{Name: "codec", Value: notes.codec.String()})
	if notes.requestFrame != 0 {
		fields = append(fields, dissect.Field{Name: "request_frame", Value: int64(notes.requestFrame)})
	}
	if notes.hasLatency() {
		fields = append(fields, dissect.Field{Name: "latency_ms", Value: dissect.Milliseconds(notes.latency)})
	}
	root := valueField(o.Value)
	root.Name, root.Form = "object", dissect.OpenGroup
	return append(fields, root)
}

func placedField(name, text string, place *value.Value) dissect.Field {
	return byteField(name, strings.Clone(text), place.Start, place.End-place.Start)
}

// valueField returns a field that outlives the tree.
func valueField(v *value.Value) dissect.Field {
	field := byteField(strings.Clone(v.Name), nil, v.Start, v.End-v.Start)
	switch codec.KindOf(v) {
	case codec.Int:
		field.Value = codec.IntOf(v)
	case codec.Float:
		field.Value, _ = v.Float()
	case codec.String:
		field.Value = strings.Clone(v.Text)
	case codec.Map:
		field.Form = dissect.Group
	case codec.List:
		field.Form = dissect.List
	}
	if codec.IsMasked(v) {
		field.Note = "masked; --show-secrets shows it"
	}
	if v.IsBranch() {
		field.Children = make([]dissect.Field, len(v.Items))
		for i := range v.Items {
			field.Children[i] = valueField(&v.Items[i])
		}
	}
	return field
}
