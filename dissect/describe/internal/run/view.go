package run

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// tracer is told what a machine reads.
type tracer interface {
	leaf(*machine, *Field)
	open(*machine, *Field)
	close(*machine, *Field)
	secret(*machine, *Field)
	unread(*machine) // up to its limit
	failed(*Field, rule)
	verified(f *Field, isRight bool)
}

// A message's Memo holds its kind and its channel, and where it and the packet's
// trailer begin in Data. Data is the whole packet if that has a header or a trailer.
const (
	memoStart   = 23 // the shifts of the parts, of which the trailer's place comes first
	memoKind    = 2 * memoStart
	memoChannel = memoKind + 8
	memoSound   = 1 << 63 // the packet passed its checks

	maxPacketSize = 1<<memoStart - 1
)

func memo(kind, start, trailerAt int) uint64 {
	return uint64(kind)<<memoKind | uint64(start)<<memoStart | uint64(trailerAt)
}

// view shows a protocol's messages.
type view struct {
	*Protocol
	hidesSecrets bool
	original     []byte // of one message, whose Data is masked
	contents     []span // of its secrets
}

// trace reads a message again.
func (v *view) trace(m *machine, message *dissect.Message, t tracer) {
	p, data := v.Protocol, message.Data
	if v.original != nil {
		data = v.original
	}
	k, start, trailerAt := p.Kinds[uint8(message.Memo>>memoKind)], int(message.Memo>>memoStart&maxPacketSize), int(message.Memo&maxPacketSize)
	m.reset(message.Place, data, false)
	m.tracer, m.isSound, m.hidesSecrets = t, message.Memo&memoSound != 0, v.hidesSecrets
	m.channel = uint8(message.Memo >> memoChannel)
	var outer, inner window
	if p.Packet.IsEmpty() || m.enter(&p.Packet, &outer) {
		m.position = 8 * start
		if m.enter(&p.Message, &inner) && m.block(p.Shared) && m.block(k.Fields) && m.leave(&p.Message, &inner, k.Fields) && trailerAt > 0 {
			m.position, m.limit = 8*trailerAt, 8*trailerAt
			m.leave(&p.Packet, &outer, nil)
		}
	}
}

func (v *view) borrow() *machine {
	if m, ok := v.machines.Get().(*machine); ok {
		return m
	}
	return newMachine(v.Protocol)
}

func (v *view) release(m *machine) {
	m.data, m.tracer = nil, nil
	v.machines.Put(m)
}

// ChannelName is the field that holds a layer's channel.
const ChannelName = "channel"

// Fields implements dissect.View.
func (v *view) Fields(message *dissect.Message) []dissect.Field {
	t := treeBuilder{stack: make([]dissect.Field, 1, 4)}
	t.stack[0].Children = make([]dissect.Field, 0, 8)
	m := v.borrow()
	v.trace(m, message, &t)
	v.release(m)
	fields := t.stack[0].Children
	isTaken := slices.ContainsFunc(fields, func(f dissect.Field) bool { return f.Name == ChannelName })
	if message.Flow != nil && message.Flow.Over != "" && message.Flow.Over != dissect.TLS && !isTaken {
		fields = slices.Insert(fields, 0, dissect.Field{Name: ChannelName, Value: message.Memo >> memoChannel & 0xff})
	}
	return fields
}

// treeBuilder holds the root and the unfinished groups and lists.
type treeBuilder struct{ stack []dissect.Field }

func (t *treeBuilder) add(f dissect.Field) {
	parent := &t.stack[len(t.stack)-1]
	if parent.Form == dissect.List {
		f.Name = ""
	}
	parent.Children = append(parent.Children, f)
}

func (t *treeBuilder) leaf(m *machine, f *Field) {
	if f.Nested != nil {
		t.document(m, f)
		return
	}
	s := &m.slots[f.Slot]
	node := f.node(m.value(s.datum))
	node.Offset, node.Bits = int(s.start), int(s.end-s.start)
	if f.Form == NumberForm && f.Order.LowBitFirst && (node.Offset|node.Bits)&7 != 0 {
		node.Offset, node.Bits = lowFirstRange(node.Offset, node.Bits)
		node.Width = f.Width
	}
	if f.Members != nil {
		node.Note = string(f.appendParts(nil, s.bits))
		node.Children = make([]dissect.Field, len(f.Members.Fields))
		for i, part := range f.Members.Fields {
			child := part.node(part.extend(s.bits >> part.Shift).number())
			switch {
			case f.Form != NumberForm:
			case (int(s.start)|f.Width)&7 != 0 && f.Order.LowBitFirst, (int(s.start)|f.Width)&7 == 0 && f.Order.Little:
				child.Offset, child.Bits = lowFirstRange(int(s.start)+part.Shift, part.Width)
				child.Width = part.Width
			default:
				child.Offset, child.Bits = int(s.end)-part.Shift-part.Width, part.Width
			}
			node.Children[i] = child
		}
	}
	t.add(node)
}

// document adds a field of nested data. The members of a whole message stand beside its header.
func (t *treeBuilder) document(m *machine, f *Field) {
	d := &m.documents[m.slots[f.Slot].bits]
	node := documentWriter{Encoding: f.Nested.Encoding, hidesSecrets: m.hidesSecrets}.node(&d.Value, d.origin)
	node.Name = f.Name
	if f.Name != WholeDocument || node.Form != dissect.Group {
		t.add(node)
		return
	}
	for _, member := range node.Children {
		t.add(member)
	}
}

// lowFirstRange turns bits that count from the least significant of each byte
// into the smallest range that covers them.
func lowFirstRange(start, width int) (offset, bits int) {
	first, last := start/8, (start+width-1)/8
	if first == last {
		return 8*first + 8 - start%8 - width, width
	}
	return 8 * first, 8 * (last - first + 1)
}

func (f *Field) node(v expr.Value) dissect.Field {
	node := dissect.Field{Name: f.Name, Note: f.Enum[v.Bits]}
	switch {
	case f.Form == TextForm:
		node.Value = string(v.Data)
	case f.Form == BytesForm:
		node.Value = bytes.Clone(v.Data)
	case f.Format == DottedFormat:
		node.Value = string(f.AppendValue(nil, v))
	case f.IsBool:
		node.Value = v.Bits != 0
	case v.Kind == expr.Float:
		node.Value = f.float(v)
	case f.Signed || v.Kind == expr.Negative:
		node.Value = int64(v.Bits)
	default:
		node.Value = v.Bits
	}
	return node
}

// float gives an f32 its shortest decimal, so that 0.1 reads and filters as 0.1.
func (f *Field) float(v expr.Value) float64 {
	x := math.Float64frombits(v.Bits)
	if f.Width == 32 {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', -1, 32), 64)
	}
	return x
}

func (t *treeBuilder) open(m *machine, f *Field) {
	node := dissect.Field{Name: f.Name, Form: dissect.Group, Offset: m.position}
	if f.Form == ListForm {
		node.Form = dissect.List
	}
	t.stack = append(t.stack, node)
}

func (t *treeBuilder) close(m *machine, _ *Field) {
	node := t.stack[len(t.stack)-1]
	node.Bits, t.stack = m.position-node.Offset, t.stack[:len(t.stack)-1]
	t.add(node)
}

func (t *treeBuilder) secret(m *machine, f *Field) {
	s := &m.slots[f.Slot]
	t.add(dissect.Field{Name: f.Name, Value: dissect.SecretMask, Offset: int(s.start), Bits: int(s.end - s.start)})
}

func (t *treeBuilder) unread(m *machine) {
	t.add(dissect.Field{Name: "_unread", Value: bytes.Clone(m.data[m.position/8 : m.limit/8]), Offset: m.position, Bits: m.limit - m.position})
}

func (t *treeBuilder) failed(f *Field, broken rule) {
	siblings := t.stack[len(t.stack)-1].Children
	if broken == constantRule {
		siblings[len(siblings)-1].Note = "should be " + f.AllowedText
	}
}

func (t *treeBuilder) verified(f *Field, isRight bool) {
	t.add(dissect.Field{Name: f.Name + OkSuffix, Value: isRight})
}

// AppendValue writes a value for people.
func (f *Field) AppendValue(line []byte, v expr.Value) []byte {
	switch name, isNamed := f.Enum[v.Bits]; {
	case v.Kind == expr.Text:
		return appendText(line, v.Data, f.Form == TextForm, longestText)
	case isNamed:
		return append(line, name...)
	case f.Format == DottedFormat:
		for shift := (max(f.Width, bits.Len64(v.Bits), 1) - 1) &^ 7; shift >= 0; shift -= 8 {
			line = append(strconv.AppendUint(line, v.Bits>>shift&0xff, 10), '.')
		}
		return line[:len(line)-1]
	case f.IsBool:
		return strconv.AppendBool(line, v.Bits != 0)
	case v.Kind == expr.Float:
		return strconv.AppendFloat(line, f.float(v), 'g', -1, 64)
	case v.Kind == expr.Negative:
		return strconv.AppendInt(line, int64(v.Bits), 10)
	}
	return f.appendNumber(line, v.Bits)
}

// appendText writes text in quotes, or else bytes in hex.
func appendText(line, data []byte, isText bool, longest int) []byte {
	shown := data[:min(len(data), longest)]
	if isText {
		line = strconv.AppendQuote(line, string(shown))
	} else {
		line = hex.AppendEncode(line, shown)
	}
	if len(shown) < len(data) {
		line = append(line, "..."...)
	}
	return line
}

// appendNumber writes a number in hex where its bits matter.
func (f *Field) appendNumber(line []byte, n uint64) []byte {
	if f.Members == nil && f.Checksum == nil && (f.Allowed == nil || f.Width <= 8) && f.Format != HexFormat {
		return strconv.AppendUint(line, n, 10)
	}
	line = append(line, '0', 'x')
	for shift := (max(f.Width, bits.Len64(n), 1) - 1) &^ 3; shift >= 0; shift -= 4 {
		line = append(line, "0123456789abcdef"[n>>shift&15])
	}
	return line
}

// appendParts names the flags that are set, and the other parts with their values.
func (f *Field) appendParts(line []byte, bits uint64) []byte {
	start := len(line)
	for _, part := range f.Members.Fields {
		s := part.extend(bits >> part.Shift)
		if part.IsBool && s.bits == 0 {
			continue
		}
		if len(line) > start {
			line = append(line, '+')
		}
		line = append(line, part.Name...)
		if !part.IsBool {
			line = part.AppendValue(append(line, '='), s.number())
		}
	}
	return line
}
