package describe

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// maxFailureAlerts bounds the alerts of one packet.
const maxFailureAlerts = 8

// flow decodes one conversation.
type flow struct {
	*dissector
	info    *dissect.Flow
	streams [2]stream
	// newest holds the highest tick of each message of the packet.
	newest []newestTick
	seat
}

type newestTick struct {
	tick  int64
	isSet bool
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	if f.info.Transport == capture.UDP {
		f.machine.read(p.Place, p.Data, false)
		f.report(p, p.Data)
		return
	}
	s := &f.streams[p.From]
	if s.feed(f.machine, p, func(data []byte) { f.report(p, data) }) {
		f.unread(p, "bytes of a stream in which no message was seen to begin")
	}
	if p.End && len(s.buffer) > 0 && !s.isLost {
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
	if f.link != nil && len(m.messages) > 0 {
		if f.record(p); len(m.failures) == 0 {
			f.link.Packet(p, data)
		}
	}
	for i, found := range m.messages {
		message := dissect.Message{Place: p.Place, Kind: f.kinds[found.kind].name, Tick: f.newest[i].tick, HasTick: f.newest[i].isSet, View: f.view}
		if message.HasTick {
			message.Tick += f.game.info.TickOffset
		}
		offset := 0
		if f.packet.isEmpty() {
			message.Data, message.Memo, offset = data[found.start:found.end], memo(found.kind, 0, 0), found.start
		} else {
			message.Data, message.Memo = data, memo(found.kind, found.start, m.trailerAt)
		}
		if len(m.failures) == 0 {
			message.Memo |= memoSound
		}
		if len(m.secrets) > 0 {
			m.conceal(&message, offset)
		}
		f.out.Message(message)
	}
	for _, failure := range m.failures[:min(len(m.failures), maxFailureAlerts)] {
		f.out.Alert(p.Place, failure.field.alert, m.explainFailure(failure))
	}
	if m.fault.cause != noFault {
		f.out.Malformed(p.Place, m.explainFault())
	}
	if !m.fits() {
		f.streams[p.From].skipped = true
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
func (f *flow) Close(capture.Time) { f.leave() }
