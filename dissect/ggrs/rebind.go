package ggrs

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// takeOver lets a new flow go on where another left off, if its first packet
// shows that only one host's address has changed, as when a NAT rebinds.
func (f *flow) takeOver(first *dissect.Packet) {
	var m message
	if r := wire.New(first.Data, wire.LittleEndian); m.parse(&r) != nil || m.isHandshake() {
		return
	}
	for old := range f.neighbours {
		turn, _ := f.info.Meets(old.info)
		if old.streams[first.From^turn].magic == m.magic && old.lastFrame < first.Frame {
			f.inherit(old, turn)
			return
		}
	}
}

func (f *flow) inherit(old *flow, turn dissect.Side) {
	f.session, f.gone, f.opening = old.session, old.gone, old.opening
	for side := range dissect.Side(2) {
		s := &f.streams[side]
		*s, f.opening.firsts[side] = old.streams[side^turn], old.opening.firsts[side^turn]
		s.flow, s.from, s.receiver.stream, s.states = f, side, s, nil
		if s.inputs != nil {
			s.openInputs()
		}
	}
	old.streams = [2]stream{}
	old.beginMatch()
}
