package run

import (
	"bytes"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// maxFailureAlerts bounds the alerts of one packet.
const maxFailureAlerts = 8

// flow decodes one conversation.
type flow struct {
	*dissector
	info     *dissect.Flow
	streams  [2]stream
	memories [2][]remembered // by Memory.Index
	// gaps counts the times at which a side may have sent samples that were not taken.
	gaps      [2]int
	sequences *[2]sequence // nil until a message has a counter
	// newest holds the highest tick of each message of the packet.
	newest []newestTick
	membership
}

type newestTick struct {
	tick  int64
	isSet bool
}

func (n *newestTick) add(tick int64) {
	if !n.isSet || tick > n.tick {
		*n = newestTick{tick, true}
	}
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	m, s := f.machine, &f.streams[p.From]
	m.memories = &f.memories
	if p.Gap {
		s.skipped = true
		f.gaps[p.From]++
	}
	if !f.isStream(f.info) {
		isMessage := !p.End || len(p.Data) > 0
		if isMessage && !dissect.DecodeAll(f, m.readDatagram(p)) {
			f.report(p, p.Data)
		}
		return
	}
	if s.feed(m, p, func(data []byte) { f.report(p, data) }) {
		f.unread(p, "bytes of a stream in which no message was seen to begin")
	}
	if p.End && len(bytes.TrimLeft(s.buffer, whiteSpace)) > 0 && !s.isLost {
		f.out.Malformed(p.Place, wire.Errorf(len(s.buffer), "the connection ends inside a message"))
	}
}

// report passes on what the machine found in a packet.
func (f *flow) report(p *dissect.Packet, data []byte) {
	m := f.machine
	f.newest = f.newest[:0]
	for range m.messages {
		f.newest = append(f.newest, newestTick{})
	}
	isHoled := m.doubt != "" || m.isDamaged()
	if isHoled { // before or after any of the packet's samples
		f.gaps[p.From]++
	}
	f.remember(p.From)
	if len(m.counts) > 0 {
		f.recordCounts(p)
	}
	if f.link != nil && len(m.messages) > 0 {
		f.record(p, data)
	}
	for i, found := range m.messages {
		message := dissect.Message{Place: p.Place, Kind: f.Kinds[found.kind].Name, Tick: f.newest[i].tick, HasTick: f.newest[i].isSet, View: f.view}
		offset := 0
		if f.Packet.IsEmpty() {
			message.Data, message.Memo, offset = data[found.start:found.end], memo(found.kind, 0, 0), found.start
		} else {
			message.Data, message.Memo = data, memo(found.kind, found.start, m.trailerAt)
		}
		message.Memo |= uint64(p.Channel) << memoChannel
		if len(m.failures) == 0 {
			message.Memo |= memoSound
		}
		if len(m.secrets) > 0 {
			m.conceal(&message, offset)
		}
		f.out.Message(message)
	}
	for _, failure := range m.failures[:min(len(m.failures), maxFailureAlerts)] {
		f.out.Alert(p.Place, failure.field.Alert, m.explainFailure(failure))
	}
	if m.fault.cause != noFault {
		f.out.Malformed(p.Place, m.explainFault())
	}
	if !m.fits() {
		f.streams[p.From].skipped = true
	}
	if isHoled {
		f.gaps[p.From]++
	}
	if c := f.sides[p.From.Other()].complaint; c != nil && p.Frame > c.sample.Frame {
		f.settleComplaint(p.From.Other())
	}
	if m.doubt != "" && !m.isDamaged() {
		f.unread(p, m.doubt)
	}
}

// unread reports samples that may have been missed.
func (f *flow) unread(p *dissect.Packet, reason string) {
	if f.link != nil {
		f.out.Unread(p.Place, reason)
	}
}

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) {
	f.carryOn()
	f.doubtUnseen()
	f.leave()
}
