package run

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// Limits on reading a packet.
const (
	maxMessageSize = 1 << 20
	maxItems       = 1 << 16 // in all the lists of a packet
	maxMessages    = 1024    // in a packet
	// A packet may cost baseFuel steps, and fuelPerByte for each of its bytes.
	baseFuel    = 1 << 14
	fuelPerByte = 64
)

// machine reads packets. It keeps its memory from one to the next.
type machine struct {
	*Protocol
	slots   []slot
	kept    [][]slot // by Field.Kept: the slots of each item in turn
	summary summary
	names   map[identity]string
	// isSound means that the packet is known to pass its checks.
	isSound      bool
	tracer       tracer // nil unless someone looks
	hidesSecrets bool
	masked       []byte // the Data of a message with secrets

	cursors       []cursor // by Nested.Cursor
	hasHeld       []bool   // likewise: some sample had the member
	innermostItem int      // the index of the latest
	canonical     []byte
	memories      *[2][]remembered // of the flow, by side; nil while no flow is being decoded
	absence       absence
	whyAbsent     string

	channel uint8
	place   dissect.Place
	data    []byte
	// These count bits. origin is where the current message began.
	position, limit, origin int
	// isOpen means that limit is only how far a stream has arrived.
	isOpen      bool
	fuel, items int
	outcome
}

func newMachine(p *Protocol) *machine {
	return &machine{
		Protocol: p, slots: make([]slot, p.Slots), kept: make([][]slot, p.KeptLists+1),
		cursors: make([]cursor, p.CursorCount), hasHeld: make([]bool, p.CursorCount), names: map[identity]string{},
	}
}

func (m *machine) block(b *Block) bool {
	for _, f := range b.Fields {
		if f.IsPlain && m.position&7 == 0 && f.Width <= m.limit-m.position {
			m.plain(f)
		} else if !m.field(f) {
			return false
		}
	}
	return true
}

// plain is the short way of field for most fields. Each takes a byte or more,
// so it needs no fuel.
func (m *machine) plain(f *Field) {
	s := &m.slots[f.Slot]
	s.start = int32(m.position)
	s.datum = f.extend(m.wholeBytes(f))
	s.end = int32(m.position)
	if m.tracer != nil {
		m.tracer.leaf(m, f)
	}
}

// field reads a field into its slot, or records a fault and returns false.
func (m *machine) field(f *Field) bool {
	if f.IsSecret && m.hidesSecrets {
		return m.secret(f)
	}
	m.fuel -= f.Cost
	if m.fuel < 0 {
		return m.fail(tooCostly, f, 0)
	}
	s := &m.slots[f.Slot]
	if f.When != nil && !f.When.holds(m) {
		m.absent(f)
		return true
	}
	if f.Align > 0 && !m.skip(f, (8*f.Align-(m.position-m.origin)%(8*f.Align))%(8*f.Align)) {
		return false
	}
	start := m.position
	value, ok := m.content(f)
	if !ok {
		return false
	}
	s.datum, s.start, s.end = value, int32(start), int32(m.position)
	m.settle(f)
	if (f.Allowed != nil || f.Condition != nil) && !m.isSound {
		m.check(f, s)
	}
	return true
}

// settle follows on a field's slot being filled.
func (m *machine) settle(f *Field) {
	if f.FillsParts {
		for _, part := range f.Members.Fields {
			m.slots[part.Slot].datum = part.extend(m.slots[f.Slot].bits >> part.Shift)
		}
	}
	if m.tracer != nil && f.Form != GroupForm && f.Form != ListForm {
		m.tracer.leaf(m, f)
	}
}

// absent fills the slots of a field whose condition does not hold.
func (m *machine) absent(f *Field) {
	slots := m.slots[f.Slot:f.SlotEnd]
	if f.Fallback != PreviousItem {
		clear(slots)
	}
	own := &slots[0]
	if f.Form != ListForm || own.kind == expr.None { // a list may go by its bytes
		own.start, own.end = int32(m.position), int32(m.position)
	}
	switch {
	case f.Fallback == PreviousTick:
		for i := range slots {
			slots[i].ordinal = inheritedOrdinal
		}
	case f.Fallback == GivenValue:
		own.datum = m.compute(f, f.Value)
		m.settle(f)
	case f.Fallback == PreviousItem && own.kind != expr.None:
		m.settle(f)
	case f.Fallback == PreviousItem: // the first item starts from zeros
		own.kind = expr.Unsigned
		if f.IsWhole() {
			m.settle(f)
		} else if f.Form != GroupForm && f.Form != ListForm {
			own.datum = zeroOf[f.Form]
		}
	}
}

var zeroOf = map[Form]datum{FloatForm: {kind: expr.Float}, TextForm: textAt(0, 0), BytesForm: textAt(0, 0)}

// compute cuts an expression's value to the field's width, and so drops a fraction. Text is no value.
func (m *machine) compute(f *Field, e *Expression) datum {
	d := e.Run(m)
	switch v := d.number(); {
	case f.Width > 0 && v.IsWhole():
		return f.extend(d.bits)
	case f.Width > 0 && v.Kind == expr.Float:
		return f.extend(uint64(int64(math.Float64frombits(d.bits))))
	case !v.IsNumber():
		return datum{}
	}
	return d
}

func (m *machine) content(f *Field) (datum, bool) {
	switch f.Form {
	case NumberForm, VarintForm:
		return m.number(f)
	case FloatForm:
		s, ok := m.number(f)
		s.kind = expr.Float
		if f.Width == 32 {
			s.bits = math.Float64bits(float64(math.Float32frombits(uint32(s.bits))))
		}
		return s, ok
	case ComputedForm:
		return m.compute(f, f.Value), true
	case DocumentForm:
		return m.readDocument(f)
	case GroupForm, ListForm:
		return m.composite(f)
	}
	return m.text(f)
}

// has reports whether so many bits are left, and records a fault if not.
func (m *machine) has(f *Field, bits int) bool {
	if bits <= m.limit-m.position {
		return true
	}
	if m.position+bits > 8*maxMessageSize {
		return m.fail(tooLarge, f, bits)
	}
	if m.isOpen {
		return m.fail(incomplete, f, bits)
	}
	return m.fail(tooShort, f, bits)
}

func (m *machine) skip(f *Field, bits int) bool {
	if !m.has(f, bits) {
		return false
	}
	m.position += bits
	return true
}

func (m *machine) alignToByte() { m.position = (m.position + 7) &^ 7 }

func (m *machine) number(f *Field) (datum, bool) {
	if f.Form == VarintForm {
		return m.varint(f)
	}
	if !m.has(f, f.Width) {
		return datum{}, false
	}
	if (m.position|f.Width)&7 != 0 {
		return f.extend(m.bits(f.Width, f.Order.LowBitFirst)), true
	}
	return f.extend(m.wholeBytes(f)), true
}

func (m *machine) wholeBytes(f *Field) (raw uint64) {
	data := m.data[m.position>>3:]
	m.position += f.Width
	switch f.Width {
	case 8:
		return uint64(data[0])
	case 16:
		raw = uint64(binary.BigEndian.Uint16(data))
	case 32:
		raw = uint64(binary.BigEndian.Uint32(data))
	default:
		for _, b := range data[:f.Width>>3] {
			raw = raw<<8 | uint64(b)
		}
	}
	if f.Order.Little {
		return bits.ReverseBytes64(raw) >> ((64 - f.Width) & 63)
	}
	return raw
}

// bits reads a number that does not lie on whole bytes.
func (m *machine) bits(width int, lowBitFirst bool) (raw uint64) {
	for done := 0; done < width; {
		used := m.position % 8
		n := min(8-used, width-done)
		b := uint64(m.data[m.position/8])
		if lowBitFirst {
			raw |= b >> used & (1<<n - 1) << done
		} else {
			raw = raw<<n | b>>(8-used-n)&(1<<n-1)
		}
		done, m.position = done+n, m.position+n
	}
	return raw
}

func (m *machine) varint(f *Field) (datum, bool) {
	m.alignToByte()
	raw, size := binary.Uvarint(m.data[m.position/8 : m.limit/8])
	switch {
	case size < 0:
		return datum{}, m.fail(longVarint, f, 0)
	case size == 0:
		return datum{}, m.has(f, m.limit-m.position+8)
	}
	m.position += 8 * size
	if f.Signed {
		raw = raw>>1 ^ -(raw & 1)
	}
	return f.extend(raw), true
}

// measure returns a size or a count, or -1 for whatever is left.
func (m *machine) measure(f *Field) (int, bool) {
	l := f.Length
	switch {
	case l == nil || *l == Length{}:
		return -1, true
	case l.Given != nil:
		return m.asLength(f, l.Given.Run(m))
	}
	prefix, ok := m.number(l.Prefix)
	if !ok {
		m.fault.field = f
		return 0, false
	}
	return m.asLength(f, prefix)
}

func (m *machine) asLength(f *Field, d datum) (int, bool) {
	if d.kind != expr.Unsigned {
		return 0, m.fail(badLength, f, int(int32(d.bits)))
	}
	return int(min(d.bits, 1<<27)), true
}

func (m *machine) text(f *Field) (datum, bool) {
	size, ok := m.measure(f)
	if !ok {
		return datum{}, false
	}
	m.alignToByte()
	start := m.position / 8
	if size < 0 {
		size, m.tookRest = m.limit/8-start, m.tookRest || !f.IsTerminated
		if f.IsTerminated {
			size = bytes.IndexByte(m.data[start:start+size], 0) + 1
			if size == 0 {
				m.fuel -= (m.limit - m.position) / 256
				return datum{}, m.has(f, m.limit-m.position+8)
			}
		}
	}
	if !m.skip(f, 8*size) {
		return datum{}, false
	}
	if f.Form == TextForm {
		if end := bytes.IndexByte(m.data[start:start+size], 0); end >= 0 {
			size = end
		}
	}
	return textAt(start, start+size), true
}

func (m *machine) composite(f *Field) (s datum, ok bool) {
	if m.tracer != nil {
		m.tracer.open(m, f)
	}
	s.kind = expr.Unsigned
	if f.Form == ListForm {
		s.bits, ok = m.list(f)
	} else {
		ok = m.group(f)
	}
	if m.tracer != nil {
		m.tracer.close(m, f)
	}
	return s, ok
}

func (m *machine) group(f *Field) bool {
	size, ok := m.measure(f)
	if !ok {
		return false
	}
	limit, wasOpen := m.limit, m.isOpen
	if size >= 0 {
		m.alignToByte()
		if !m.has(f, 8*size) {
			return false
		}
		m.limit, m.isOpen = m.position+8*size, false
	}
	start := m.position
	ok = m.block(f.Members)
	if ok {
		if f.Length != nil {
			m.skipUnread()
		}
		m.verify(f.Members, start)
	}
	m.limit, m.isOpen = limit, wasOpen
	return ok
}

// skipUnread passes over what the fields leave of a stated size.
func (m *machine) skipUnread() {
	m.alignToByte()
	if m.tracer != nil && m.position < m.limit {
		m.tracer.unread(m)
	}
	m.position = m.limit
}

func (m *machine) list(f *Field) (length uint64, _ bool) {
	count, ok := m.measure(f)
	if !ok {
		return 0, false
	}
	item := m.slots[f.Item.Slot:f.Item.SlotEnd]
	clear(item)
	m.slots[f.Slot].ordinal = int32(len(m.kept[f.Kept]))
	toEnd := count < 0 && f.Length != nil
	for i := 0; i != count && (!toEnd || m.hasMore(f.Item)); i++ {
		start := m.position
		m.items++
		if m.items > maxItems {
			return 0, m.fail(tooManyItems, f, 0)
		}
		item[0].ordinal, m.slots[f.Slot].bits = int32(i), length
		if !m.field(f.Item) {
			m.fault.item = max(m.fault.item, i+1)
			return 0, false
		}
		length++
		if f.Kept > 0 {
			m.kept[f.Kept], m.fuel = append(m.kept[f.Kept], item...), m.fuel-len(item)
		}
		if f.Until != nil && f.Until.holds(m) {
			break
		}
		if count < 0 && m.position == start {
			return 0, m.fail(emptyItem, f, 0)
		}
	}
	return length, true
}

// hasMore reports whether another item follows, rather than the padding of a last byte.
func (m *machine) hasMore(item *Field) bool {
	left := m.limit - m.position
	if left >= 8 || left == 0 {
		return left > 0
	}
	bits, ok := item.fixedBits()
	return ok && bits <= left
}
