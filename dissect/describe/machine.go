package describe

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
	*protocol
	slots   []slot
	kept    [][]slot // by field.kept: the slots of each item in turn
	summary summary
	names   map[identity]string
	// isSound means that the packet is known to pass its checks.
	isSound      bool
	tracer       tracer // nil unless someone looks
	hidesSecrets bool
	masked       []byte // the Data of a message with secrets

	cursors       []cursor // by nested.cursor
	innermostItem int      // the index of the latest
	canonical     []byte
	facts         *[2][]fact // of the flow, by side; nil while no flow is being decoded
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

func newMachine(p *protocol) *machine {
	return &machine{protocol: p, slots: make([]slot, p.slots), kept: make([][]slot, p.keptLists+1), cursors: make([]cursor, p.cursorCount), names: map[identity]string{}}
}

func (m *machine) block(b *block) bool {
	for _, f := range b.fields {
		if f.isPlain && m.position&7 == 0 && f.width <= m.limit-m.position {
			m.plain(f)
		} else if !m.field(f) {
			return false
		}
	}
	return true
}

// plain is the short way of field for most fields. Each takes a byte or more,
// so it needs no fuel.
func (m *machine) plain(f *field) {
	s := &m.slots[f.slot]
	s.start = int32(m.position)
	s.datum = f.extend(m.wholeBytes(f))
	if s.end = int32(m.position); m.tracer != nil {
		m.tracer.leaf(m, f)
	}
}

// field reads a field into its slot, or records a fault and returns false.
func (m *machine) field(f *field) bool {
	if f.isSecret && m.hidesSecrets {
		return m.secret(f)
	}
	if m.fuel -= f.cost; m.fuel < 0 {
		return m.fail(tooCostly, f, 0)
	}
	s := &m.slots[f.slot]
	if f.when != nil && !f.when.holds(m) {
		m.absent(f)
		return true
	}
	if f.align > 0 && !m.skip(f, (8*f.align-(m.position-m.origin)%(8*f.align))%(8*f.align)) {
		return false
	}
	start := m.position
	value, ok := m.content(f)
	if !ok {
		return false
	}
	s.datum, s.start, s.end = value, int32(start), int32(m.position)
	m.settle(f)
	if (f.allowed != nil || f.condition != nil) && !m.isSound {
		m.check(f, s)
	}
	return true
}

// settle follows on a field's slot being filled.
func (m *machine) settle(f *field) {
	if f.fillsParts {
		for _, part := range f.members.fields {
			m.slots[part.slot].datum = part.extend(m.slots[f.slot].bits >> part.shift)
		}
	}
	if m.tracer != nil && f.form != groupForm && f.form != listForm {
		m.tracer.leaf(m, f)
	}
}

// absent fills the slots of a field whose condition does not hold.
func (m *machine) absent(f *field) {
	slots := m.slots[f.slot:f.slotEnd]
	if f.fallback != previousItem {
		clear(slots)
	}
	own := &slots[0]
	if f.form != listForm || own.kind == expr.None { // a list may go by its bytes
		own.start, own.end = int32(m.position), int32(m.position)
	}
	switch {
	case f.fallback == previousTick:
		for i := range slots {
			slots[i].ordinal = inheritedOrdinal
		}
	case f.fallback == givenValue:
		own.datum = m.compute(f, f.value)
		m.settle(f)
	case f.fallback == previousItem && own.kind != expr.None:
		m.settle(f)
	case f.fallback == previousItem: // the first item starts from zeros
		own.kind = expr.Unsigned
		if f.isWhole() {
			m.settle(f)
		} else if f.form != groupForm && f.form != listForm {
			own.datum = zeroOf[f.form]
		}
	}
}

var zeroOf = map[form]datum{floatForm: {kind: expr.Float}, textForm: textAt(0, 0), bytesForm: textAt(0, 0)}

// compute cuts an expression's value to the field's width. Text is no value.
func (m *machine) compute(f *field, e *expression) datum {
	d := e.run(m)
	switch v := d.number(); {
	case f.width > 0 && v.IsWhole():
		return f.extend(d.bits)
	case !v.IsNumber():
		return datum{}
	}
	return d
}

func (m *machine) content(f *field) (datum, bool) {
	switch f.form {
	case numberForm, varintForm:
		return m.number(f)
	case floatForm:
		s, ok := m.number(f)
		if s.kind = expr.Float; f.width == 32 {
			s.bits = math.Float64bits(float64(math.Float32frombits(uint32(s.bits))))
		}
		return s, ok
	case computedForm:
		return m.compute(f, f.value), true
	case documentForm:
		return m.readDocument(f)
	case groupForm, listForm:
		return m.composite(f)
	}
	return m.text(f)
}

// has reports whether so many bits are left, and records a fault if not.
func (m *machine) has(f *field, bits int) bool {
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

func (m *machine) skip(f *field, bits int) bool {
	if !m.has(f, bits) {
		return false
	}
	m.position += bits
	return true
}

func (m *machine) alignToByte() { m.position = (m.position + 7) &^ 7 }

func (m *machine) number(f *field) (datum, bool) {
	if f.form == varintForm {
		return m.varint(f)
	}
	if !m.has(f, f.width) {
		return datum{}, false
	}
	if (m.position|f.width)&7 != 0 {
		return f.extend(m.bits(f.width, f.order.lowBitFirst)), true
	}
	return f.extend(m.wholeBytes(f)), true
}

func (m *machine) wholeBytes(f *field) (raw uint64) {
	data := m.data[m.position>>3:]
	switch m.position += f.width; f.width {
	case 8:
		return uint64(data[0])
	case 16:
		raw = uint64(binary.BigEndian.Uint16(data))
	case 32:
		raw = uint64(binary.BigEndian.Uint32(data))
	default:
		for _, b := range data[:f.width>>3] {
			raw = raw<<8 | uint64(b)
		}
	}
	if f.order.little {
		return bits.ReverseBytes64(raw) >> ((64 - f.width) & 63)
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

func (m *machine) varint(f *field) (datum, bool) {
	m.alignToByte()
	raw, size := binary.Uvarint(m.data[m.position/8 : m.limit/8])
	switch {
	case size < 0:
		return datum{}, m.fail(longVarint, f, 0)
	case size == 0:
		return datum{}, m.has(f, m.limit-m.position+8)
	}
	if m.position += 8 * size; f.signed {
		raw = raw>>1 ^ -(raw & 1)
	}
	return f.extend(raw), true
}

// measure returns a size or a count, or -1 for whatever is left.
func (m *machine) measure(f *field) (int, bool) {
	switch l := f.length; {
	case l == nil:
		return -1, true
	case l.given != nil:
		return m.asLength(f, l.given.run(m))
	case l.prefix != nil:
		s, ok := m.number(l.prefix)
		if !ok {
			m.fault.field = f
			return 0, false
		}
		return m.asLength(f, s)
	}
	return -1, true
}

func (m *machine) asLength(f *field, d datum) (int, bool) {
	if d.kind != expr.Unsigned {
		return 0, m.fail(badLength, f, int(int32(d.bits)))
	}
	return int(min(d.bits, 1<<27)), true
}

func (m *machine) text(f *field) (datum, bool) {
	size, ok := m.measure(f)
	if !ok {
		return datum{}, false
	}
	m.alignToByte()
	start := m.position / 8
	if size < 0 {
		size, m.tookRest = m.limit/8-start, m.tookRest || !f.isTerminated
		if f.isTerminated {
			if size = bytes.IndexByte(m.data[start:start+size], 0) + 1; size == 0 {
				m.fuel -= (m.limit - m.position) / 256
				return datum{}, m.has(f, m.limit-m.position+8)
			}
		}
	}
	if !m.skip(f, 8*size) {
		return datum{}, false
	}
	if f.form == textForm {
		if end := bytes.IndexByte(m.data[start:start+size], 0); end >= 0 {
			size = end
		}
	}
	return textAt(start, start+size), true
}

func (m *machine) composite(f *field) (s datum, ok bool) {
	if m.tracer != nil {
		m.tracer.open(m, f)
	}
	s.kind = expr.Unsigned
	if f.form == listForm {
		s.bits, ok = m.list(f)
	} else {
		ok = m.group(f)
	}
	if m.tracer != nil {
		m.tracer.close(m, f)
	}
	return s, ok
}

func (m *machine) group(f *field) bool {
	size, ok := m.measure(f)
	if !ok {
		return false
	}
	limit, wasOpen := m.limit, m.isOpen
	if size >= 0 {
		if m.alignToByte(); !m.has(f, 8*size) {
			return false
		}
		m.limit, m.isOpen = m.position+8*size, false
	}
	start := m.position
	if ok = m.block(f.members); ok {
		if f.length != nil {
			m.skipUnread()
		}
		m.verify(f.members, start)
	}
	m.limit, m.isOpen = limit, wasOpen
	return ok
}

// skipUnread passes over what the fields leave of a stated size.
func (m *machine) skipUnread() {
	if m.alignToByte(); m.tracer != nil && m.position < m.limit {
		m.tracer.unread(m)
	}
	m.position = m.limit
}

func (m *machine) list(f *field) (length uint64, _ bool) {
	count, ok := m.measure(f)
	if !ok {
		return 0, false
	}
	item := m.slots[f.item.slot:f.item.slotEnd]
	clear(item)
	m.slots[f.slot].ordinal = int32(len(m.kept[f.kept]))
	toEnd := count < 0 && f.length != nil
	for i := 0; i != count && (!toEnd || m.hasMore(f.item)); i++ {
		start := m.position
		if m.items++; m.items > maxItems {
			return 0, m.fail(tooManyItems, f, 0)
		}
		if item[0].ordinal, m.slots[f.slot].bits = int32(i), length; !m.field(f.item) {
			m.fault.item = max(m.fault.item, i+1)
			return 0, false
		}
		if length++; f.kept > 0 {
			m.kept[f.kept], m.fuel = append(m.kept[f.kept], item...), m.fuel-len(item)
		}
		if f.until != nil && f.until.holds(m) {
			break
		}
		if count < 0 && m.position == start {
			return 0, m.fail(emptyItem, f, 0)
		}
	}
	return length, true
}

// hasMore reports whether another item follows, rather than the padding of a last byte.
func (m *machine) hasMore(item *field) bool {
	left := m.limit - m.position
	if left >= 8 || left == 0 {
		return left > 0
	}
	bits, ok := item.fixedBits()
	return ok && bits <= left
}
