package ggpo

import (
	"fmt"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

var fieldInfos = []dissect.FieldInfo{
	{Name: "ggpo.magic", Type: dissect.NumberField, Help: "A random number that is fixed for one direction of a link"},
	{Name: "ggpo.sequence", Type: dissect.NumberField, Help: "The datagram's number in its direction"},
	{Name: "ggpo.type", Type: dissect.NumberField, Help: "The message type, 1 to 8"},
	{Name: "ggpo.nonce", Type: dissect.NumberField, Help: "What a sync reply must repeat"},
	{Name: "ggpo.unused", Type: dissect.BytesField, Help: "The bytes that a sync request leaves uninitialised"},
	{Name: "ggpo.extra", Type: dissect.BytesField, Help: "What a fork appends to a message"},
	{Name: "ggpo.frame_advantage", Type: dissect.NumberField, Help: "By how many ticks the sender thinks that it is behind"},
	{Name: "ggpo.clock", Type: dissect.NumberField, Help: "The milliseconds that a quality reply must repeat"},
	{Name: "ggpo.status", Type: dissect.AnyField, Help: "What the sender holds of each of the four slots"},
	{Name: "ggpo.status.disconnected", Type: dissect.BoolField, Help: "The sender has dropped this slot's player"},
	{Name: "ggpo.status.tick", Type: dissect.NumberField, Help: "The newest tick held, or the cut-off; -1 for none"},
	{Name: "ggpo.start_frame", Type: dissect.NumberField, Help: "The tick of the first record"},
	{Name: "ggpo.disconnect_request", Type: dissect.BoolField, Help: "The sender has dropped the recipient"},
	{Name: "ggpo.ack", Type: dissect.NumberField, Help: "The newest tick received from the recipient; -1 for none"},
	{Name: "ggpo.num_bits", Type: dissect.NumberField, Help: "The length of the bit string"},
	{Name: "ggpo.checksum", Type: dissect.NumberField, Help: "The checksum that ggpo-x sends with its inputs; not compared"},
	{Name: "ggpo.input_size", Type: dissect.NumberField, Help: "The bytes of one tick's input"},
	{Name: "ggpo.bits", Type: dissect.BytesField, Help: "The bit string that holds the records"},
	{Name: "ggpo.records", Type: dissect.AnyField, Help: "One record for each tick"},
	{Name: "ggpo.records.tick", Type: dissect.NumberField, Help: "The record's tick"},
	{Name: "ggpo.records.changes", Type: dissect.AnyField, Help: "The bits that differ from the tick before"},
	{Name: "ggpo.records.changes.index", Type: dissect.NumberField, Help: "Which bit of the input changes"},
	{Name: "ggpo.records.changes.value", Type: dissect.NumberField, Help: "Its new value"},
}

func (m *message) parseStatus(r *wire.Reader) {
	r.Begin("status", dissect.List)
	for slot := range m.status {
		r.Begin("", dissect.Group)
		m.status[slot] = readFlagged(r, "disconnected", "tick")
		r.End()
	}
	r.End()
}

// readFlagged reads a flaggedTick as two fields.
func readFlagged(r *wire.Reader, flagName, tickName string) flaggedTick {
	word := flaggedTick(r.U32(flagName))
	if r.Tracing() && r.Err() == nil {
		whole := *r.Last()
		*r.Last() = dissect.Field{Name: flagName, Value: word.flag(), Offset: whole.Offset + 7, Bits: 1}
		whole.Name, whole.Value = tickName, word.tick()
		r.Add(whole)
	}
	return word
}

// view shows a message that has parsed.
type view struct{}

func (view) AppendSummary(line []byte, shown *dissect.Message) []byte {
	var m message
	r := wire.New(shown.Data, wire.LittleEndian)
	_ = m.parse(&r)
	number := func(label string, n int64) { line = strconv.AppendInt(append(line, label...), n, 10) }
	switch m.kind {
	case syncRequest:
		number("sync request, nonce ", int64(m.token))
	case syncReply:
		number("sync reply, nonce ", int64(m.token))
	case qualityReport:
		number("quality report, frame advantage ", int64(m.advantage))
	case qualityReply:
		number("quality reply, clock ", int64(m.token))
	case keepAlive:
		line = append(line, "keep-alive"...)
	case appData:
		line = append(line, "the game's own data"...)
	case inputAck:
		number("ack ", m.ack)
	case input:
		if m.records == 0 {
			line = append(line, "no input"...)
		} else {
			number("input ", m.start)
		}
		if m.records > 1 {
			number("-", m.last())
		}
		number(", ack ", m.ack)
		line = m.appendNewestChanges(line)
		if m.disconnectRequest {
			line = append(line, ", disconnect request"...)
		}
	}
	return line
}

// appendNewestChanges lists the last record's changes, as in "bits +6 -14".
func (m *message) appendNewestChanges(line []byte) []byte {
	label, passed := ", bits", 0
	for b := m.bits; b.more(); {
		c, isChange := b.next()
		if !isChange {
			passed++
		} else if passed == m.records-1 {
			sign := " -"
			if c.on {
				sign = " +"
			}
			line, label = strconv.AppendInt(append(append(line, label...), sign...), int64(c.index), 10), ""
		}
	}
	return line
}

func (view) Fields(shown *dissect.Message) []dissect.Field {
	var m message
	r := wire.Trace(shown.Data, wire.LittleEndian)
	if m.parse(&r) == nil && m.kind == input {
		r.Add(m.recordFields())
	}
	return r.Fields()
}

// covering gives a field the bytes that hold a stretch of the bit string. Its
// bits run from each byte's low end, so they are no single range.
func (m *message) covering(field dissect.Field, from, to int) dissect.Field {
	field.Offset, field.Bits = 8*(m.bitsOffset+from/8), 8*((to+7)/8-from/8)
	return field
}

func (m *message) recordFields() dissect.Field {
	list := m.covering(dissect.Field{Name: "records", Form: dissect.List}, 0, m.bits.length)
	for b, tick := m.bits, m.start; b.more(); tick++ {
		changes, from := dissect.Field{Name: "changes", Form: dissect.List}, b.at
		for c, ok := b.next(); ok; c, ok = b.next() {
			value := uint64(0)
			if c.on {
				value = 1
			}
			changes.Children = append(changes.Children, m.covering(dissect.Field{
				Form: dissect.Group, Note: fmt.Sprintf("bit %d becomes %d", c.index, value),
				Children: []dissect.Field{
					m.covering(dissect.Field{Name: "index", Value: uint64(c.index)}, b.at-8, b.at),
					m.covering(dissect.Field{Name: "value", Value: value}, b.at-9, b.at-8),
				},
			}, b.at-changeBits, b.at))
		}
		list.Children = append(list.Children, m.covering(dissect.Field{
			Form: dissect.Group, Note: fmt.Sprintf("tick %d", tick),
			Children: []dissect.Field{{Name: "tick", Value: tick}, m.covering(changes, from, b.at)},
		}, from, b.at))
	}
	return list
}
