package describe

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/bits"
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

// A message's Memo holds its kind, and where it and the packet's trailer begin
// in Data. Data is the whole packet if that has a header or a trailer.
const (
	memoBits  = 24
	memoMask  = 1<<memoBits - 1
	memoSound = 1 << 63 // the packet passed its checks
)

func memo(kind, start, trailerAt int) uint64 {
	return uint64(kind)<<(2*memoBits) | uint64(start)<<memoBits | uint64(trailerAt)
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
	k, start, trailerAt := p.kinds[uint8(message.Memo>>(2*memoBits))], int(message.Memo>>memoBits&memoMask), int(message.Memo&memoMask)
	m.reset(message.Place, data, false)
	m.tracer, m.isSound, m.hidesSecrets = t, message.Memo&memoSound != 0, v.hidesSecrets
	var outer, inner window
	if p.packet.isEmpty() || m.enter(&p.packet, &outer) {
		m.position = 8 * start
		if m.enter(&p.message, &inner) && m.block(k.fields) && m.leave(&p.message, &inner, k.fields) && trailerAt > 0 {
			m.position, m.limit = 8*trailerAt, 8*trailerAt
			m.leave(&p.packet, &outer, nil)
		}
	}
	m.data, m.tracer = nil, nil
}

// Fields implements dissect.View.
func (v *view) Fields(message *dissect.Message) []dissect.Field {
	t := treeBuilder{stack: make([]dissect.Field, 1, 4)}
	t.stack[0].Children = make([]dissect.Field, 0, 8)
	m := v.machines.Get().(*machine)
	v.trace(m, message, &t)
	v.machines.Put(m)
	return t.stack[0].Children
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

// longestSummary is about where a summary stops, in bytes.
const longestSummary = 160

// AppendSummary implements dissect.View.
func (v *view) AppendSummary(line []byte, message *dissect.Message) []byte {
	m := v.machines.Get().(*machine)
	s := &m.summary
	s.line, s.end, s.isFirst, s.isFull, s.bad = line, len(line)+longestSummary, true, false, nil
	if v.trace(m, message, s); len(s.line) == len(line) {
		s.line = append(s.line, "nothing more"...)
	}
	if line = s.line; s.isFull {
		line = append(line, " ..."...)
	}
	if s.bad != nil {
		line = append(append(line, ", bad "...), s.bad.name...)
	}
	s.line = nil
	v.machines.Put(m)
	return line
}

// summary writes the fields in one line, without those that are only checked.
type summary struct {
	line    []byte
	end     int
	isFull  bool
	isFirst bool // in its list or group
	bad     *field
}

func (s *summary) begin(f *field) bool {
	if s.isFull = s.isFull || len(s.line) > s.end; s.isFull {
		return false
	}
	if !s.isFirst {
		s.line = append(s.line, ' ')
	}
	if s.isFirst = false; f.list == nil || f.list.item != f {
		s.line = append(append(s.line, f.name...), '=')
	}
	return true
}

func (s *summary) leaf(m *machine, f *field) {
	if len(f.allowed) == 1 || f.checksum != nil || f.isFiller() || !s.begin(f) {
		return
	}
	value := &m.slots[f.slot]
	if value.kind == expr.Unsigned && f.enum == nil && !f.isBool && f.format != dottedFormat {
		s.line = f.appendNumber(s.line, value.bits)
	} else {
		s.line = f.appendValue(s.line, m.value(value.datum))
	}
	if f.members != nil && value.bits != 0 && f.format != dottedFormat && f.list == nil {
		s.line = append(f.appendParts(append(s.line, '('), value.bits), ')')
		s.line = bytes.TrimSuffix(s.line, []byte("()"))
	}
}

func (s *summary) secret(_ *machine, f *field) {
	if s.begin(f) {
		s.line = append(s.line, dissect.SecretMask...)
	}
}

func brackets(f *field) string {
	if f.form == listForm {
		return "[]"
	}
	return "{}"
}

func (s *summary) open(_ *machine, f *field) {
	if s.begin(f) {
		s.line, s.isFirst = append(s.line, brackets(f)[0]), true
	}
}

func (s *summary) close(_ *machine, f *field) {
	if !s.isFull {
		s.line, s.isFirst = append(s.line, brackets(f)[1]), false
	}
}

func (*summary) unread(*machine)           {}
func (*summary) verified(*field, bool)     {}
func (s *summary) failed(f *field, _ rule) { s.bad = f }

// appendValue writes a value for people.
func (f *field) appendValue(line []byte, v expr.Value) []byte {
	const longest = 32 // bytes of text or data
	switch name, isNamed := f.enum[v.Bits]; {
	case v.Kind == expr.Text:
		data := v.Data[:min(len(v.Data), longest)]
		if f.form == textForm {
			line = strconv.AppendQuote(line, string(data))
		} else {
			line = hex.AppendEncode(line, data)
		}
		if len(data) < len(v.Data) {
			line = append(line, "..."...)
		}
		return line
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
