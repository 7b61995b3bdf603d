package describe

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
	leaf(*machine, *field)
	open(*machine, *field)
	close(*machine, *field)
	secret(*machine, *field)
	unread(*machine) // up to its limit
	failed(*field, rule)
	verified(f *field, isRight bool)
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
	*protocol
	hidesSecrets bool
	original     []byte // of one message, whose Data is masked
}

// trace reads a message again.
func (v *view) trace(m *machine, message *dissect.Message, t tracer) {
	p, data := v.protocol, message.Data
	if v.original != nil {
		data = v.original
	}
	k, start, trailerAt := p.kinds[uint8(message.Memo>>memoKind)], int(message.Memo>>memoStart&maxPacketSize), int(message.Memo&maxPacketSize)
	m.reset(message.Place, data, false)
	m.tracer, m.isSound, m.hidesSecrets = t, message.Memo&memoSound != 0, v.hidesSecrets
	m.channel = uint8(message.Memo >> memoChannel)
	var outer, inner window
	if p.packet.isEmpty() || m.enter(&p.packet, &outer) {
		m.position = 8 * start
		if m.enter(&p.message, &inner) && m.block(p.shared) && m.block(k.fields) && m.leave(&p.message, &inner, k.fields) && trailerAt > 0 {
			m.position, m.limit = 8*trailerAt, 8*trailerAt
			m.leave(&p.packet, &outer, nil)
		}
	}
}

func (v *view) release(m *machine) {
	m.data, m.tracer = nil, nil
	v.machines.Put(m)
}

const channelName = "channel"

// Fields implements dissect.View.
func (v *view) Fields(message *dissect.Message) []dissect.Field {
	t := treeBuilder{stack: make([]dissect.Field, 1, 4)}
	t.stack[0].Children = make([]dissect.Field, 0, 8)
	m := v.machines.Get().(*machine)
	v.trace(m, message, &t)
	v.release(m)
	fields := t.stack[0].Children
	isTaken := slices.ContainsFunc(fields, func(f dissect.Field) bool { return f.Name == channelName })
	if message.Flow != nil && message.Flow.Over != "" && message.Flow.Over != dissect.TLS && !isTaken {
		fields = slices.Insert(fields, 0, dissect.Field{Name: channelName, Value: message.Memo >> memoChannel & 0xff})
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

func (t *treeBuilder) leaf(m *machine, f *field) {
	if f.nested != nil {
		t.document(m, f)
		return
	}
	s := &m.slots[f.slot]
	node := f.node(m.value(s.datum))
	node.Offset, node.Bits = int(s.start), int(s.end-s.start)
	if f.form == numberForm && f.order.lowBitFirst && (node.Offset|node.Bits)&7 != 0 {
		node.Offset, node.Bits = lowFirstRange(node.Offset, node.Bits)
	}
	if f.members != nil {
		node.Note = string(f.appendParts(nil, s.bits))
		node.Children = make([]dissect.Field, len(f.members.fields))
		for i, part := range f.members.fields {
			child := part.node(part.extend(s.bits >> part.shift).number())
			switch {
			case f.form != numberForm:
			case (int(s.start)|f.width)&7 != 0 && f.order.lowBitFirst, (int(s.start)|f.width)&7 == 0 && f.order.little:
				child.Offset, child.Bits = lowFirstRange(int(s.start)+part.shift, part.width)
			default:
				child.Offset, child.Bits = int(s.end)-part.shift-part.width, part.width
			}
			node.Children[i] = child
		}
	}
	t.add(node)
}

// document adds a field of nested data. The members of a whole message stand beside its header.
func (t *treeBuilder) document(m *machine, f *field) {
	d := &m.documents[m.slots[f.slot].bits]
	node := documentWriter{encoding: f.nested.encoding, hidesSecrets: m.hidesSecrets}.node(&d.Value, d.origin)
	if node.Name = f.name; f.name != wholeDocument || node.Form != dissect.Group {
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

func (f *field) node(v expr.Value) dissect.Field {
	node := dissect.Field{Name: f.name, Note: f.enum[v.Bits]}
	switch {
	case f.form == textForm:
		node.Value = string(v.Data)
	case f.form == bytesForm:
		node.Value = bytes.Clone(v.Data)
	case f.format == dottedFormat:
		node.Value = string(f.appendValue(nil, v))
	case f.isBool:
		node.Value = v.Bits != 0
	case v.Kind == expr.Float:
		node.Value = f.float(v)
	case f.signed || v.Kind == expr.Negative:
		node.Value = int64(v.Bits)
	default:
		node.Value = v.Bits
	}
	return node
}

// float gives an f32 its shortest decimal, so that 0.1 reads and filters as 0.1.
func (f *field) float(v expr.Value) float64 {
	x := math.Float64frombits(v.Bits)
	if f.width == 32 {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', -1, 32), 64)
	}
	return x
}

func (t *treeBuilder) open(m *machine, f *field) {
	node := dissect.Field{Name: f.name, Form: dissect.Group, Offset: m.position}
	if f.form == listForm {
		node.Form = dissect.List
	}
	t.stack = append(t.stack, node)
}

func (t *treeBuilder) close(m *machine, _ *field) {
	node := t.stack[len(t.stack)-1]
	node.Bits, t.stack = m.position-node.Offset, t.stack[:len(t.stack)-1]
	t.add(node)
}

func (t *treeBuilder) secret(m *machine, f *field) {
	s := &m.slots[f.slot]
	t.add(dissect.Field{Name: f.name, Value: dissect.SecretMask, Offset: int(s.start), Bits: int(s.end - s.start)})
}

func (t *treeBuilder) unread(m *machine) {
	t.add(dissect.Field{Name: "_unread", Value: bytes.Clone(m.data[m.position/8 : m.limit/8]), Offset: m.position, Bits: m.limit - m.position})
}

func (t *treeBuilder) failed(f *field, broken rule) {
	siblings := t.stack[len(t.stack)-1].Children
	if broken == constantRule {
		siblings[len(siblings)-1].Note = "should be " + f.allowedText
	}
}

func (t *treeBuilder) verified(f *field, isRight bool) {
	t.add(dissect.Field{Name: f.name + okSuffix, Value: isRight})
}

// appendValue writes a value for people.
func (f *field) appendValue(line []byte, v expr.Value) []byte {
	switch name, isNamed := f.enum[v.Bits]; {
	case v.Kind == expr.Text:
		return appendText(line, v.Data, f.form == textForm, longestText)
	case isNamed:
		return append(line, name...)
	case f.format == dottedFormat:
		for shift := (max(f.width, bits.Len64(v.Bits), 1) - 1) &^ 7; shift >= 0; shift -= 8 {
			line = append(strconv.AppendUint(line, v.Bits>>shift&0xff, 10), '.')
		}
		return line[:len(line)-1]
	case f.isBool:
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
func (f *field) appendNumber(line []byte, n uint64) []byte {
	if f.members == nil && f.checksum == nil && (f.allowed == nil || f.width <= 8) && f.format != hexFormat {
		return strconv.AppendUint(line, n, 10)
	}
	line = append(line, '0', 'x')
	for shift := (max(f.width, bits.Len64(n), 1) - 1) &^ 3; shift >= 0; shift -= 4 {
		line = append(line, "0123456789abcdef"[n>>shift&15])
	}
	return line
}

// appendParts names the flags that are set, and the other parts with their values.
func (f *field) appendParts(line []byte, bits uint64) []byte {
	start := len(line)
	for _, part := range f.members.fields {
		s := part.extend(bits >> part.shift)
		if part.isBool && s.bits == 0 {
			continue
		}
		if len(line) > start {
			line = append(line, '+')
		}
		if line = append(line, part.name...); !part.isBool {
			line = part.appendValue(append(line, '='), s.number())
		}
	}
	return line
}
