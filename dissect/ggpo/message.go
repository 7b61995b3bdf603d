package ggpo

import "github.com/tickshark/tickshark/dissect/wire"

const (
	slots = 4
	// maxInputSize is above GGPO's own 18 bytes, for forks: an index has 8 bits.
	maxInputSize = 32
	changeBits   = 10
	// forkChecksum is the bytes that ggpo-x has before input_size.
	forkChecksum = 2
)

type kind uint8

const (
	syncRequest kind = 1 + iota
	syncReply
	input
	qualityReport
	qualityReply
	keepAlive
	inputAck
	appData // a fork's own: Flycast's data, or the chat of ggpo-x
)

var kindNames = [...]string{"", "sync-request", "sync-reply", "input", "quality-report", "quality-reply", "keep-alive", "input-ack", "app-data"}

// isExtended marks the types to which forks append fields of their own.
var isExtended = [len(kindNames)]bool{syncRequest: true, syncReply: true, qualityReport: true, appData: true}

// flaggedTick is a word that holds a flag in bit 0 and a signed tick above it.
type flaggedTick uint32

func (w flaggedTick) flag() bool  { return w&1 == 1 }
func (w flaggedTick) tick() int64 { return int64(int32(w) >> 1) }

// message is any of the types. Only its kind's fields are set.
type message struct {
	magic, sequence uint16
	kind            kind

	token     uint32 // the nonce or clock that a reply repeats
	advantage int8

	status            [slots]flaggedTick // disconnected, and the newest tick held
	start, ack        int64
	disconnectRequest bool
	size              int // of one tick's input
	bits              bitString
	bitsOffset        int
	records, changes  int
}

func (m *message) last() int64 { return m.start + int64(m.records) - 1 }

func (m *message) isHandshake() bool { return m.kind <= syncReply }

func (m *message) hasAck() bool { return m.kind == input || m.kind == inputAck }

// parse fills in m from a plain or a tracing reader.
func (m *message) parse(r *wire.Reader) error {
	*m = message{}
	m.magic = r.U16("magic")
	if m.magic == 0 && r.Err() == nil {
		return r.FailAtf(0, "the magic is never 0")
	}
	m.sequence, m.kind = r.U16("sequence"), kind(r.U8("type"))
	if r.Err() == nil && (m.kind < syncRequest || m.kind > appData) {
		return r.FailAtf(4, "type %d is unknown", m.kind)
	}
	if r.Tracing() {
		r.Last().Note = kindNames[m.kind]
	}
	switch m.kind {
	case syncRequest:
		m.token = r.U32("nonce")
		if r.Remaining() > 0 { // older builds end here
			r.Bytes("unused", 3)
		}
	case syncReply:
		m.token = r.U32("nonce")
	case input:
		return m.parseInput(r)
	case qualityReport:
		m.advantage, m.token = int8(r.Int("frame_advantage", 1)), r.U32("clock")
	case qualityReply:
		m.token = r.U32("clock")
	case inputAck:
		m.ack = int64(int32(r.U32("ack")<<1) >> 1) // bit 31 is junk
		if r.Tracing() {
			r.Last().Value = m.ack
		}
	}
	if r.Remaining() > 0 && isExtended[m.kind] {
		r.Bytes("extra", r.Remaining())
	}
	return r.Finish()
}

func (m *message) parseInput(r *wire.Reader) error {
	m.parseStatus(r)
	m.start = r.Int("start_frame", 4)
	word := readFlagged(r, "disconnect_request", "ack")
	m.disconnectRequest, m.ack = word.flag(), word.tick()
	m.bits.length = int(r.U16("num_bits"))
	bytes := (m.bits.length + 7) / 8
	if r.Remaining() == forkChecksum+1+bytes {
		r.U16("checksum")
	}
	m.size = int(r.U8("input_size"))
	m.bitsOffset = r.Offset()
	m.bits.data = r.Bytes("bits", bytes)
	if err := r.Finish(); err != nil {
		return err
	}
	for slot, status := range m.status {
		if status.tick() < -1 {
			return wire.Errorf(5+4*slot, "the status of slot %d has tick %d", slot, status.tick())
		}
	}
	switch {
	case m.start < 0:
		return wire.Errorf(21, "start_frame is %d", m.start)
	case m.ack < -1:
		return wire.Errorf(25, "the ack is %d", m.ack)
	case m.bits.length > 0 && (m.size == 0 || m.size > maxInputSize):
		return wire.Errorf(m.bitsOffset-1, "input_size is %d; it must be from 1 to %d", m.size, maxInputSize)
	}
	return m.checkRecords()
}

func (m *message) checkRecords() error {
	previous := -1
	for b := m.bits; b.more(); {
		at := m.bitsOffset + b.at/8
		c, isChange := b.next()
		switch {
		case !isChange:
			m.records, previous = m.records+1, -1
		case !b.more():
			return wire.Errorf(at, "the bit string ends inside a record")
		case c.index >= 8*m.size:
			return wire.Errorf(at, "a change names bit %d of an input of %d bytes", c.index, m.size)
		case c.index <= previous:
			return wire.Errorf(at, "a change names bit %d after bit %d", c.index, previous)
		default:
			m.changes, previous = m.changes+1, c.index
		}
	}
	return nil
}

// bitString reads the records of an input message, least significant bit first.
type bitString struct {
	data       []byte
	length, at int
}

// change assigns one bit of the input.
type change struct {
	index int
	on    bool
}

func (b *bitString) more() bool { return b.at < b.length }

// next returns a change, or false at the end of a record.
func (b *bitString) next() (c change, isChange bool) {
	if b.data[b.at/8]>>(b.at%8)&1 == 0 {
		b.at++
		return c, false
	}
	var window uint32
	for i, octet := range b.data[b.at/8 : min(b.at/8+3, len(b.data))] {
		window |= uint32(octet) << (8 * i)
	}
	window >>= b.at % 8
	b.at += changeBits
	return change{index: int(window >> 2 & 0xff), on: window&2 != 0}, true
}

// inputBits has a bit for each bit of an input.
type inputBits [maxInputSize]byte

// record is the changes of one tick.
type record struct{ assigned, on inputBits }

// record reads the next one of a string that checkRecords has passed.
func (b *bitString) record() (r record) {
	for c, ok := b.next(); ok; c, ok = b.next() {
		r.assigned[c.index/8] |= 1 << (c.index % 8)
		if c.on {
			r.on[c.index/8] |= 1 << (c.index % 8)
		}
	}
	return r
}
