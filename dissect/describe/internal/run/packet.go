package run

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// outcome is what a machine found in one packet.
type outcome struct {
	messages  []found
	failures  []failure
	samples   []sample
	values    []byte // backs the samples
	updates   []update
	counts    []count
	documents []document
	trees     value.Builder // backs them
	copied    []byte        // backs texts that the packet holds in another form, or not at all
	secrets   []secretSpan
	// doubt is why samples that the packet may have held were not taken.
	doubt string
	// fault is why the packet does not parse, or the first of its messages that
	// could be skipped.
	fault     fault
	trailerAt int // in bytes; 0 if the packet's trailer was not reached
	// proof counts the bits of constants and checksums that were right, and
	// hints those of weaker signs.
	proof, hints int
	isChecked    bool // a constant, a checksum or a kind's condition was right
	tookRest     bool // some field took whatever was left, so any length would have fitted
}

// found is a message of the packet.
type found struct {
	kind       int
	start, end int // in bytes
}

// What it shows that a message fits a condition, and that it ends with its datagram.
const (
	whenHint   = 5
	lengthHint = 4
)

const misfitDoubt = "a message that does not fit the description"

// isDamaged reports whether a checksum failed, so that the receiver dropped the packet too.
func (m *machine) isDamaged() bool {
	return slices.ContainsFunc(m.failures, func(f failure) bool { return f.rule == checksumRule })
}

func (m *machine) reset(at dissect.Place, data []byte, isOpen bool) {
	m.place, m.data, m.isOpen = at, data, isOpen
	m.position, m.origin, m.limit = 0, 0, 8*len(data)
	m.fuel, m.items = baseFuel+fuelPerByte*len(data), 0
	m.messages, m.failures, m.samples, m.values = m.messages[:0], m.failures[:0], m.samples[:0], m.values[:0]
	m.fault.cause, m.trailerAt, m.proof, m.hints, m.tookRest = noFault, 0, 0, 0, false
	m.secrets, m.doubt, m.isChecked = m.secrets[:0], "", false
	m.updates, m.counts, m.documents, m.copied = m.updates[:0], m.counts[:0], m.documents[:0], m.copied[:0]
	if m.CursorCount > 0 {
		m.trees.Reset()
	}
	for i := range m.kept {
		m.kept[i] = m.kept[i][:0]
	}
}

// fits reports whether the packet that was read is sound in every way.
func (m *machine) fits() bool { return m.fault.cause == noFault && len(m.failures) == 0 }

// read reads a datagram, or the next packet of a stream, which ends at
// m.position. If it returns false, there is no telling where that ends.
func (m *machine) read(at dissect.Place, data []byte, isStream bool) bool {
	m.reset(at, data, isStream)
	var w window
	if len(data) > maxPacketSize {
		m.doubt = misfitDoubt
		return m.fail(tooLarge, wholeMessage, 0)
	}
	if !m.enter(&m.Packet, &w) {
		m.doubt = misfitDoubt
		return false
	}
	m.alignToByte()
	isSound := len(m.failures) == 0
	ok := m.readMessages()
	skipped, failures := m.fault, len(m.failures)
	if ok && m.Packet.Size == nil && !isStream && m.position < m.limit && m.Packet.TrailerBits > 0 {
		ok = m.fail(leftOver, nil, 0)
	}
	if ok && m.leave(&m.Packet, &w, nil) {
		m.trailerAt, m.fault = int(m.slots[m.Packet.Body.Slot].end)/8, skipped
		if !isStream && m.position < m.limit {
			ok = m.fail(leftOver, nil, 0)
		} else if isStream && m.position == 0 {
			ok = m.fail(emptyItem, nil, 0)
		}
	} else {
		ok, isSound = false, isSound && len(m.Packet.Header.Checksums)+len(m.Packet.Trailer.Checksums) == 0
	}
	if !ok {
		m.hide(8*m.endOfMessages(), 8*len(data), span{})
	}
	if !isSound || len(m.failures) > failures || m.fault.cause == leftOver {
		m.samples, m.updates, m.counts, m.doubt = m.samples[:0], m.updates[:0], m.counts[:0], misfitDoubt
	} else if !ok && (m.Repeats || isStream || m.fault.kind == nil) { // more may have followed
		m.doubt = misfitDoubt
	}
	if ok && !isStream && !m.tookRest {
		m.hints += lengthHint
	}
	return ok
}

// readDatagram reads a datagram or a layer's message. If offloading has joined
// several, it returns those instead, and what the machine holds means nothing.
func (m *machine) readDatagram(p *dissect.Packet) (parts []dissect.Packet) {
	m.channel = p.Channel
	m.read(p.Place, p.Data, false)
	if m.fault.cause != leftOver {
		return nil
	}
	isWhole := func(data []byte) bool { return m.read(p.Place, data, false) && m.fits() && m.isChecked }
	size := m.fault.position / 8
	for _, trailers := range slices.Compact([]int{0, (m.Message.TrailerBits + m.Packet.TrailerBits) / 8}) { // which may be still to come
		if parts := p.Parts(size+trailers, isWhole); parts != nil {
			return parts
		}
	}
	m.read(p.Place, p.Data, false)
	return nil
}

// endOfMessages is where the last message that was read ends, in bytes.
func (m *machine) endOfMessages() int {
	if len(m.messages) == 0 {
		return 0
	}
	return m.messages[len(m.messages)-1].end
}

func (m *machine) readMessages() bool {
	count := 1
	if m.Count != nil {
		var ok bool
		count, ok = m.asLength(messageCount, m.Count.Run(m))
		if !ok {
			return false
		}
	}
	toEnd := m.Repeats && m.Count == nil && !m.isOpen
	var skipped fault
	for i := 0; toEnd && m.position < m.limit || !toEnd && i < count; i++ {
		start := m.position
		if i == maxMessages {
			return m.fail(tooManyMessages, nil, 0)
		}
		if end, ok := m.readMessage(); !ok {
			if end == 0 {
				return false
			}
			m.hide(start, end, span{})
			skipped, m.position = cmp.Or(skipped, m.fault), end
		}
		if m.position == start && m.Repeats {
			return m.fail(emptyItem, nil, 0)
		}
	}
	m.fault = skipped
	return true
}

// window is the bounds of an envelope that is being read, and those around it.
type window struct {
	start, end   int // end is 0 unless the size is stated
	outerLimit   int
	outerWasOpen bool
}

// enter reads an envelope's header, and limits the machine to its body.
func (m *machine) enter(e *Envelope, w *window) bool {
	*w = window{start: m.position, outerLimit: m.limit, outerWasOpen: m.isOpen}
	m.origin = m.position
	if !m.block(e.Header) {
		return false
	}
	m.slots[e.Body.Slot].start = int32(m.position)
	if e.Size != nil {
		m.fuel -= e.Size.Cost()
		size, ok := m.asLength(wholeMessage, e.Size.Run(m))
		if !ok {
			return false
		}
		end := w.start + 8*size
		if e.SizeIsBody {
			end = (m.position+7)&^7 + 8*size + e.TrailerBits
		}
		if end < m.position+e.TrailerBits {
			return m.fail(badLength, wholeMessage, size)
		}
		if !m.has(wholeMessage, end-m.position) {
			return false
		}
		if _, isFixed := e.Size.Fixed(); !isFixed && !m.isOpen && end == m.limit {
			m.hints += lengthHint
		}
		w.end, m.limit, m.isOpen = end, end, false
	}
	if !m.isOpen {
		m.limit = max((m.position+7)&^7, m.limit-e.TrailerBits)
	}
	return true
}

// leave reads an envelope's trailer, and checks its checksums and its body's.
func (m *machine) leave(e *Envelope, w *window, body *Block) bool {
	if w.end > 0 && (e.TrailerBits > 0 || len(e.Trailer.Fields) == 0) {
		m.skipUnread()
	}
	m.alignToByte()
	m.slots[e.Body.Slot].end = int32(m.position)
	m.limit = cmp.Or(w.end, w.outerLimit)
	if !m.block(e.Trailer) {
		return false
	}
	m.alignToByte()
	if w.end > 0 {
		m.skipUnread()
	}
	m.verify(e.Header, w.start)
	if body != nil {
		m.verify(body, w.start)
	}
	m.verify(e.Trailer, w.start)
	m.limit, m.isOpen = w.outerLimit, w.outerWasOpen
	return true
}

// readMessage reads a message. If it fails, end is where the next begins, or 0
// if that is unknown.
func (m *machine) readMessage() (end int, ok bool) {
	var w window
	failures := len(m.failures)
	if !m.enter(&m.Message, &w) {
		return 0, false
	}
	hasSoundHeader := len(m.failures) == failures
	index := -1
	if m.block(m.Shared) {
		index, ok = m.chooseKind(&w)
	}
	if isSound := ok && len(m.failures) == failures; !isSound && (!hasSoundHeader || index < 0 || m.Kinds[index].hasRoles()) {
		m.doubt = misfitDoubt
	}
	if !ok {
		m.limit, m.isOpen = w.outerLimit, w.outerWasOpen
		return w.end, false
	}
	m.messages = append(m.messages, found{kind: index, start: w.start / 8, end: m.position / 8})
	if len(m.failures) == failures && !m.collect(m.Kinds[index]) {
		m.doubt = misfitDoubt
		return 0, false
	}
	return 0, true
}

// chooseKind reads the body as the first kind whose condition holds. A kind
// without one is tried, and passed over if its layout or constants do not fit.
// The index is -1 if it is of no kind.
func (m *machine) chooseKind(w *window) (index int, ok bool) {
	position, limit, isOpen, failures, proof, hints := m.position, m.limit, m.isOpen, len(m.failures), m.proof, m.hints
	secrets := len(m.secrets)
	rewind := func() {
		m.secrets = m.secrets[:secrets]
		m.position, m.limit, m.isOpen, m.failures, m.proof, m.hints = position, limit, isOpen, m.failures[:failures], proof, hints
	}
	likeliest := -1
	for i, k := range m.Kinds {
		if k.When != nil {
			m.fuel -= k.When.Cost()
			if k.When.holds(m) {
				m.hints, m.isChecked = m.hints+whenHint, true
				return i, m.readKind(k, w)
			}
			continue
		}
		if likeliest >= 0 && k.TakesAll() {
			if m.Kinds[likeliest].HasSecrets && m.hidesSecrets {
				break
			}
			if m.Kinds[likeliest].hasRoles() {
				m.doubt = misfitDoubt
			}
		}
		ok := m.readKind(k, w)
		isOther := slices.ContainsFunc(m.failures[failures:], func(f failure) bool { return f.rule != checksumRule })
		if len(m.Kinds) == 1 || !isOther && (ok || m.fault.cause == incomplete) {
			return i, ok
		}
		if !isOther && likeliest < 0 || m.proof > proof {
			likeliest = i
		}
		rewind()
	}
	if likeliest >= 0 {
		return likeliest, m.readKind(m.Kinds[likeliest], w)
	}
	return -1, m.fail(noKind, nil, 0)
}

func (m *machine) readKind(k *Kind, w *window) bool {
	m.fault.cause = noFault
	ok := m.block(k.Fields)
	mustFill := w.end == 0 && !m.Repeats && !m.isOpen && m.Packet.Size == nil && (m.Message.TrailerBits > 0 || len(m.Message.Trailer.Fields) == 0)
	if ok && mustFill && m.limit-m.position >= 8 && (m.Packet.TrailerBits > 0 || len(m.Packet.Trailer.Fields) == 0) {
		m.alignToByte()
		ok = m.fail(leftOver, nil, 0)
	}
	ok = ok && m.leave(&m.Message, w, k.Fields)
	if !ok {
		m.fault.kind = k
	}
	return ok
}
