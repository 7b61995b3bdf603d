package ggpo

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// takeOver lets a new flow go on where another left off, if its first packets
// show that only one host's address has changed, as when a NAT rebinds.
func (f *flow) takeOver(first []dissect.Packet) {
	for _, session := range f.sessions {
		for _, old := range session.flows {
			if turn, ok := f.info.Meets(old.info); ok && old.goesOnIn(first, turn) {
				f.inherit(old, turn)
				return
			}
		}
	}
}

// goesOnIn asks for more than the magics, which games that never seed their
// generator have in common.
func (f *flow) goesOnIn(packets []dissect.Packet, turn dissect.Side) bool {
	if f.lastFrame > packets[0].Frame {
		return false
	}
	return !slices.ContainsFunc(packets, func(p dissect.Packet) bool {
		var m message
		r, s := wire.New(p.Data, wire.LittleEndian), &f.streams[p.From^turn]
		return m.parse(&r) != nil || m.isHandshake() || m.magic != s.magic || m.sequence-s.accepted+window > 3*window
	})
}

func (f *flow) inherit(old *flow, turn dissect.Side) {
	session := old.session
	f.session, f.cutOffs = session, old.cutOffs
	session.flows[slices.Index(session.flows, old)] = f
	for side := range dissect.Side(2) {
		s := &f.streams[side]
		*s = old.streams[side^turn]
		s.flow, s.from = f, side
		players := len(s.identity.outputs)
		s.identity.outputs = nil
		for player := range players {
			if s.identity.slot == unknownSlot {
				s.open(player, true, nil)
			} else {
				s.open(s.identity.slot, false, nil)
			}
		}
	}
	old.streams = [2]stream{}
	old.begin()
}
