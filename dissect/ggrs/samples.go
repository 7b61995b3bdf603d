package ggrs

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// maxInputDelay is the delay up to which the ticks before the first are filled in.
const maxInputDelay = 255

var (
	allUnknown = bytes.Repeat([]byte{0xff}, maxRecordSize)
	allZero    = make([]byte, maxRecordSize)

	checksumNotation = dissect.Notation{
		Text: checksumText,
		Parts: func(value []byte) []dissect.Part {
			return []dissect.Part{{Name: "checksum", Text: checksumText(value)}}
		},
	}
)

// openInputs starts the samples of a stream whose layout has settled. If its
// players cannot be told, the sending host stands for them.
func (s *stream) openInputs() {
	f, l := s.flow, &s.layout
	s.join()
	s.inputs = nil
	info := dissect.StreamInfo{Kind: dissect.Input, From: s.from, Relayed: l.isRelayed, Deltas: true}
	for _, player := range l.seated {
		info.Player = strconv.Itoa(player)
		s.inputs = append(s.inputs, f.session.open(f.link, info, player))
	}
	if l.seated == nil && !l.isRelayed {
		s.inputs = append(s.inputs, f.session.match.Stream(f.link, info))
	}
}

func (s *stream) act(e *event) {
	switch {
	case e.kind == checksumReport:
		s.addChecksum(e)
	case s.inputs == nil && e.kind == input:
		s.flow.out.Unread(e.at, "a stream whose ticks and players cannot be told apart")
	case s.inputs == nil:
	case e.kind == inputAck:
		s.receiver.acknowledge(e.tick)
	case s.layout.packing.count(e.data) > 0:
		s.receiver.take(e.at, e.tick, e.data)
	case len(e.data) > 0:
		s.flow.out.Malformed(e.at, wire.Errorf(0, "%d unpacked bytes do not divide into 1 to %d records as this stream packs them", len(e.data), maxRecords))
		s.flow.out.Unread(e.at, "a malformed input message")
	}
}

// addChecksum credits a host's checksum to its first player.
func (s *stream) addChecksum(e *event) {
	if s.states == nil {
		s.join()
		info := dissect.StreamInfo{Kind: dissect.State, From: s.from, Notation: checksumNotation}
		if s.layout.seated != nil {
			info.Player = strconv.Itoa(s.layout.seated[0])
		}
		s.states = s.flow.session.match.Stream(s.flow.link, info)
	}
	copy(s.checksum[:], e.data)
	s.states.Add(dissect.Sample{Tick: e.tick, Frame: e.at.Frame, Time: e.at.Time, Value: s.checksum[:]})
}

// addInputs shares a record out among its players.
func (s *stream) addInputs(sample dissect.Sample, isMasked bool) {
	record := sample.Value
	size := len(record) / len(s.inputs)
	if size*len(s.inputs) != len(record) {
		s.flow.out.Unread(s.place(sample.Frame, sample.Time), fmt.Sprintf("a record that %d players cannot share equally", len(s.inputs)))
		return
	}
	if isMasked {
		sample.Unknown = allUnknown[:size]
	}
	for i, out := range s.inputs {
		sample.Value = record[i*size : (i+1)*size]
		out.Add(sample)
	}
	s.flow.session.tick, s.flow.session.time = sample.Tick, sample.Time
}

// addDelay reports the zeros that every host plays before a stream's first tick.
func (s *stream) addDelay(at dissect.Place, first int64) {
	if first > maxInputDelay {
		return
	}
	for tick := range first {
		s.addInputs(dissect.Sample{Tick: tick, Frame: at.Frame, Time: at.Time, Value: allZero[:s.layout.size]}, false)
	}
}
