package run

import (
	"bytes"
	"container/list"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// A flow is judged by the bits of evidence in its packets that fit.
const (
	enoughEvidence = 40
	// Less suffices, if all fits, for a flow that has nothing more to show, or
	// whose host is known to speak the protocol.
	enoughAtLast     = 12
	enoughIfFamiliar = 8
	// signature is the proof that shows a packet to be the protocol's although
	// it does not fit, as when its kind is not described.
	signature = 16
	// maxHosts bounds the hosts that are remembered to speak it.
	maxHosts = 4096
)

// dissector holds what is known of one capture.
type dissector struct {
	*Protocol
	out     dissect.Output
	machine *machine
	view    *view
	hosts   map[netip.AddrPort]bool
	games   list.List // those that are open, newest first
	serial  int       // of the newest
	// notations holds those of the roles that have had a stream.
	notations map[*Role]dissect.Notation
}

// survey is what the held packets of a flow show.
type survey struct {
	fits, misfits int
	// These do not fit either, but have the protocol's signature or its layout.
	signed, nearMisses int
	evidence           int
}

func (s *survey) add(m *machine) {
	switch {
	case !m.fits() && m.proof >= signature:
		s.signed++
	case !m.fits() && m.fault.cause == noFault && !slices.ContainsFunc(m.failures, isConstant):
		s.nearMisses++
	case !m.fits():
		s.misfits++
	case slices.ContainsFunc(m.data[:m.position/8], func(b byte) bool { return b != 0 }):
		s.fits, s.evidence = s.fits+1, s.evidence+m.proof+m.hints+m.textHints()
	}
}

func (s *survey) addDatagram(m *machine, p *dissect.Packet) {
	parts := m.readDatagram(p)
	if parts == nil {
		s.add(m)
	}
	for i := range parts {
		s.addDatagram(m, &parts[i])
	}
}

// textHints counts the printable characters of the last message's texts.
func (m *machine) textHints() (hints int) {
	const most = 8
	if len(m.messages) == 0 {
		return 0
	}
	for _, fields := range [][]*Field{m.Message.Header.Fields, m.Kinds[m.messages[len(m.messages)-1].kind].Fields.Fields} {
		for _, f := range fields {
			if f.Form != TextForm || f.Allowed != nil {
				continue
			}
			if text := string(m.bytes(m.slots[f.Slot].datum)); dissect.Printable(text) == text {
				hints += len(text)
			}
		}
	}
	return min(hints, most)
}

func isConstant(f failure) bool { return f.rule == constantRule }

func (d *dissector) survey(p dissect.Probe) (s survey) {
	d.machine.memories = nil
	if d.isStream(p.Flow) {
		var streams [2]stream
		for i := range p.Packets {
			stream, fits := &streams[p.Packets[i].From], s.fits
			stream.feed(d.machine, &p.Packets[i], func([]byte) { s.add(d.machine) })
			// A segment that ends with a message is like a datagram that fits.
			if s.fits > fits && len(stream.buffer) == 0 {
				s.evidence += lengthHint
			} else if s.fits > fits {
				s.evidence -= lengthHint / 2
			}
		}
		return s
	}
	for i := range p.Packets {
		if p.Packets[i].End && len(p.Packets[i].Data) == 0 {
			continue
		}
		// Copies of one packet are no more evidence than two.
		if packet := &p.Packets[i]; i < 2 || p.Final || !bytes.Equal(packet.Data, p.Packets[i-1].Data) || !bytes.Equal(packet.Data, p.Packets[i-2].Data) {
			s.addDatagram(d.machine, packet)
		}
	}
	return s
}

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if p.Forced || slices.Contains(d.Ports, p.Flow.Ends[0].Port()) || slices.Contains(d.Ports, p.Flow.Ends[1].Port()) {
		return dissect.Yes
	}
	if len(d.Ports) > 0 {
		return dissect.No
	}
	s := d.survey(p)
	failed := s.misfits + s.nearMisses
	isFamiliar := d.hosts[p.Flow.Ends[0]] || d.hosts[p.Flow.Ends[1]]
	switch {
	case s.evidence >= enoughEvidence && s.fits > 2*s.misfits && 8*s.fits > failed,
		(p.Final && s.evidence >= enoughAtLast || isFamiliar && s.evidence >= enoughIfFamiliar) && s.misfits == 0 && s.fits > s.nearMisses:
		return dissect.Yes
	case s.misfits > 2*(s.fits+s.signed)+s.nearMisses, failed > 8*(s.fits+s.signed)+8:
		return dissect.No
	}
	return dissect.Maybe
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	f := &flow{dissector: d, info: p.Flow}
	f.memories = [2][]remembered{make([]remembered, d.MemoryCount), make([]remembered, d.MemoryCount)}
	if len(d.hosts) < maxHosts {
		d.hosts[p.Flow.Ends[0]], d.hosts[p.Flow.Ends[1]] = true, true
	}
	if d.About.Samples {
		f.link = d.out.Link(p.Flow)
	}
	return f
}
