package metaserver

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

const (
	maxMetaservers   = 256
	rememberedNonces = 8
)

// flow decodes what one game server or client exchanges with a metaserver.
type flow struct {
	*dissector
	nonces     [rememberedNonces]uint32
	handshakes int
	keepalives int // since the newest handshake

	awaited    uint32 // the type that answers the newest request; 0 for none
	askedAt    capture.Time
	isRepeated bool // so it is not known which copy an answer is for

	registered netip.Addr // the address that its server gave, if it did
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	m, err := parse(p.Data)
	if err != nil {
		f.out.Malformed(p.Place, err)
		return
	}
	shown := dissect.Message{Place: p.Place, Kind: m.kind, Data: p.Data, View: view{}}
	if f.hide && dissect.SecrecyOf(string(m.key)).Hides(new(value.OfBytes(m.value))) {
		m.value = bytes.Repeat([]byte("*"), len(m.value))
		shown.Data = slices.Concat(p.Data[:len(p.Data)-len(m.value)], m.value)
	}
	var listed []reading
	if len(m.addresses) > 0 {
		listed = f.readList(m.addresses)
		shown.View = view{listed}
	}
	f.out.Message(shown)
	f.time(p.Place, &m)

	switch m.number {
	case serverKeepalive, clientKeepalive:
		f.keepalives++
	case handshake:
		f.nonces[f.handshakes%rememberedNonces] = m.nonce
		f.handshakes, f.keepalives = f.handshakes+1, 0
	case serverShake, clientShake:
		f.shake(p.Place, &m)
	case terminate:
		f.leave(p.Place, f.subject(p.Place, &m))
	case serverAttribute:
		f.describe(p.Place, f.subject(p.Place, &m), string(m.key), string(m.value))
	case adminResponse:
		if m.address != nil {
			f.register(p.Place, m.address.reversed(), m.port)
		}
	}
	for _, entry := range listed {
		f.list(p.Place, entry)
	}
}

// time measures the metaserver's answers, and remembers where it is.
func (f *flow) time(at dissect.Place, m *message) {
	if m.way == fromMetaserver && len(f.metaservers) < maxMetaservers {
		f.metaservers[at.Src()] = true
	}
	switch {
	case m.answer != 0:
		f.awaited, f.askedAt, f.isRepeated = m.answer, at.Time, f.awaited == m.answer
	case f.awaited != 0 && m.number == f.awaited:
		f.awaited = 0
		if !f.isRepeated {
			f.out.Measure(at, dissect.RoundTrip(0), dissect.Milliseconds(max(0, at.Time.Sub(f.askedAt))))
		}
	}
}

func (f *flow) shake(at dissect.Place, m *message) {
	// After a keepalive with no answer here, the capture may lack the handshake.
	if f.handshakes > 0 && f.keepalives == 0 && !slices.Contains(f.nonces[:min(f.handshakes, rememberedNonces)], m.nonce) {
		f.out.Alert(at, nonceAlert, fmt.Sprintf("%s answers with nonce %d, but was given %d", at.Src(), m.nonce, f.nonces[(f.handshakes-1)%rememberedNonces]))
	} else if m.number == serverShake {
		if m.address != nil && !m.address.forward().IsUnspecified() {
			f.registered = m.address.reversed()
		}
		f.register(at, f.subject(at, &message{}), m.port)
	}
}

// subject returns the address of the server that a message is about.
func (f *flow) subject(at dissect.Place, m *message) netip.Addr {
	switch {
	case m.address != nil:
		return m.address.reversed()
	case f.registered.IsValid():
		return f.registered
	}
	return at.Src().Addr()
}

// Close implements dissect.Decoder.
func (*flow) Close(capture.Time) {}
