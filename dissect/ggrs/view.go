package ggrs

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

var fieldInfos = []dissect.FieldInfo{
	{Name: "ggrs.magic", Type: dissect.NumberField, Help: "A random number that is fixed for one direction of a link"},
	{Name: "ggrs.type", Type: dissect.NumberField, Help: "The message type, 0 to 7"},
	{Name: "ggrs.nonce", Type: dissect.NumberField, Help: "What a sync reply must repeat"},
	{Name: "ggrs.frame_advantage", Type: dissect.NumberField, Help: "By how many ticks the sender thinks that it is behind"},
	{Name: "ggrs.clock", Type: dissect.NumberField, Help: "The Unix milliseconds that a quality reply must repeat"},
	{Name: "ggrs.checksum", Type: dissect.TextField, Help: "The checksum of the sender's state before a tick, in hex"},
	{Name: "ggrs.tick", Type: dissect.NumberField, Help: "The tick of a checksum"},
	{Name: "ggrs.players", Type: dissect.NumberField, Help: "The number of players in the match"},
	{Name: "ggrs.status", Type: dissect.AnyField, Help: "What the sender holds of each player"},
	{Name: "ggrs.status.disconnected", Type: dissect.BoolField, Help: "The sender has dropped this player"},
	{Name: "ggrs.status.tick", Type: dissect.NumberField, Help: "The newest tick held; -1 for none"},
	{Name: "ggrs.disconnect_request", Type: dissect.BoolField, Help: "The sender is leaving"},
	{Name: "ggrs.start", Type: dissect.NumberField, Help: "The tick of the first record"},
	{Name: "ggrs.ack", Type: dissect.NumberField, Help: "The newest tick received from the recipient; -1 for none"},
	{Name: "ggrs.size", Type: dissect.NumberField, Help: "The number of packed bytes"},
	{Name: "ggrs.packed", Type: dissect.BytesField, Help: "The records, run-length coded"},
	{Name: "ggrs.records", Type: dissect.AnyField, Help: "One record for each tick"},
	{Name: "ggrs.records.tick", Type: dissect.NumberField, Help: "The record's tick"},
	{Name: "ggrs.records.flips", Type: dissect.BytesField, Help: "The record XOR that of the tick before"},
}

// explain turns the field that holds the list's bytes into a list.
func (l statusList) explain(list *dissect.Field) {
	list.Value, list.Form = nil, dissect.List
	for player := range l.players() {
		offset := list.Offset + 8*statusSize*player
		list.Children = append(list.Children, dissect.Field{
			Form: dissect.Group, Note: fmt.Sprintf("player %d", player), Offset: offset, Bits: 8 * statusSize,
			Children: []dissect.Field{
				{Name: "disconnected", Value: l.isGone(player), Offset: offset, Bits: 8},
				{Name: "tick", Value: l.tick(player), Offset: offset + 8, Bits: 32},
			},
		})
	}
}

// flips calls yield with each record XOR the one before, which is all that one
// message tells. The bytes are valid during the call.
func (m *message) flips(p packing, yield func(tick int64, flips []byte)) {
	entries, _ := m.unpack(make([]byte, 0, 256))
	var before []byte
	for i := range p.count(entries) {
		var entry []byte
		entry, entries = p.cut(entries)
		if p == chained {
			yield(m.start+int64(i), entry)
			continue
		}
		yield(m.start+int64(i), chained.decode(before, nil, entry))
		before = entry
	}
}

// view shows a message that has parsed. Its Memo is the stream's packing.
type view struct{}

func (view) AppendSummary(line []byte, shown *dissect.Message) []byte {
	var m message
	r := wire.New(shown.Data, wire.LittleEndian)
	_ = m.parse(&r)
	switch m.kind {
	case syncRequest:
		return appendNumber(line, "sync request, nonce ", int64(m.token))
	case syncReply:
		return appendNumber(line, "sync reply, nonce ", int64(m.token))
	case inputAck:
		return appendNumber(line, "ack ", m.ack)
	case qualityReport:
		return appendNumber(line, "quality report, frame advantage ", m.advantage)
	case qualityReply:
		return appendNumber(line, "quality reply, clock ", int64(m.token))
	case checksumReport:
		line = append(append(line, "checksum "...), checksumText(m.checksum[:])...)
		return appendNumber(line, " before tick ", m.tick)
	case input:
		return m.appendInput(line, shown)
	}
	return append(line, "keep-alive"...)
}

func (m *message) appendInput(line []byte, shown *dissect.Message) []byte {
	line = appendNumber(line, "input ", m.start)
	if shown.Tick > m.start {
		line = appendNumber(line, "-", shown.Tick)
	}
	line = appendNumber(line, ", ack ", m.ack)
	m.flips(packing(shown.Memo), func(tick int64, flips []byte) {
		if tick == shown.Tick && slices.Max(flips) != 0 {
			line = hex.AppendEncode(append(line, ", flips "...), flips)
		}
	})
	if m.quit {
		line = append(line, ", disconnect request"...)
	}
	return line
}

func appendNumber(line []byte, label string, n int64) []byte {
	return strconv.AppendInt(append(line, label...), n, 10)
}

func (view) Fields(shown *dissect.Message) []dissect.Field {
	var m message
	r := wire.Trace(shown.Data, wire.LittleEndian)
	if m.parse(&r) != nil || m.kind != input {
		return r.Fields()
	}
	// Runs cross the records, so a record has no bytes of its own.
	packed := r.Last()
	list := dissect.Field{Name: "records", Form: dissect.List, Offset: packed.Offset, Bits: packed.Bits}
	m.flips(packing(shown.Memo), func(tick int64, flips []byte) {
		list.Children = append(list.Children, dissect.Field{
			Form: dissect.Group, Note: fmt.Sprintf("tick %d", tick), Offset: list.Offset, Bits: list.Bits,
			Children: []dissect.Field{{Name: "tick", Value: tick}, {Name: "flips", Value: slices.Clone(flips)}},
		})
	})
	r.Add(list)
	return r.Fields()
}
