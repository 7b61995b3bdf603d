// Package redact keeps secrets out of packets that are passed on.
//
// Only a decoder can find a password, which may be split, escaped or
// compressed. So in a flow whose protocol can carry one, a packet keeps its
// payload only if the decoded messages show that it holds none.
package redact

import (
	"bytes"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Redactor serves one capture. It is told of the capture's messages, alerts and
// flows, with secrets masked, and then cuts its packets.
type Redactor struct {
	// Cuts counts the packets that Cut has shortened.
	Cuts int

	guarded    map[string]bool // the protocols that can carry secrets
	directions map[capture.Route]*direction
	shown      []shown // by frame
}

// direction is what is known of one direction of a guarded flow.
type direction struct {
	first, last int // the frames of its messages
	// isSuspect means that it held a secret, or bytes that could not be decoded.
	isSuspect bool
}

// shown sums up the bytes of the messages that a frame completed.
type shown struct{ size, sum uint32 }

// New returns a Redactor for an analysis with these protocols.
func New(protocols []dissect.Info) *Redactor {
	r := &Redactor{guarded: map[string]bool{}, directions: map[capture.Route]*direction{}}
	for _, info := range protocols {
		r.guarded[info.Name] = info.Secrets
	}
	return r
}

// Flow notes a recognised flow, which need not have had any message.
func (r *Redactor) Flow(flow *dissect.Flow) { r.directionOf(dissect.Place{Flow: flow}) }

// directionOf returns nil unless the flow is guarded.
func (r *Redactor) directionOf(at dissect.Place) *direction {
	if !r.guarded[at.Flow.Protocol] {
		return nil
	}
	route := capture.Route{Transport: at.Flow.Transport, Src: at.Src(), Dst: at.Dst()}
	if r.directions[route] == nil {
		for _, ends := range [][2]netip.AddrPort{{at.Src(), at.Dst()}, {at.Dst(), at.Src()}} {
			r.directions[capture.Route{Transport: route.Transport, Src: ends[0], Dst: ends[1]}] = &direction{}
			// A fragment whose datagram lacks its start shows no ports.
			r.directions[capture.Route{Transport: route.Transport, Src: hostOf(ends[0]), Dst: hostOf(ends[1])}] = &direction{}
		}
	}
	return r.directions[route]
}

func hostOf(end netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(end.Addr(), 0) }

// Message notes a message.
func (r *Redactor) Message(m *dissect.Message) {
	d := r.directionOf(m.Place)
	if d == nil {
		return
	}
	if d.first == 0 {
		d.first = m.Frame
	}
	d.last = max(d.last, m.Frame)
	d.isSuspect = d.isSuspect || slices.ContainsFunc(m.Fields(), holdsSecret) || strings.Contains(m.Summary(), dissect.SecretMask)
	if missing := m.Frame + 1 - len(r.shown); missing > 0 {
		r.shown = append(r.shown, make([]shown, missing)...)
	}
	s := &r.shown[m.Frame]
	s.size += uint32(len(m.Data))
	s.sum = crc32.Update(s.sum, crc32.IEEETable, m.Data)
}

func holdsSecret(f dissect.Field) bool {
	text, _ := f.Value.(string)
	return dissect.IsSecretName(f.Name) || strings.Contains(text, dissect.SecretMask) || slices.ContainsFunc(f.Children, holdsSecret)
}

// Alert notes an alert. Short of a desync, any warning may mean that bytes were
// passed over.
func (r *Redactor) Alert(a dissect.Alert) {
	if d := r.directionOf(a.Place); d != nil && a.Severity != dissect.Note && !strings.HasSuffix(a.Code, ".desync") {
		d.isSuspect = true
	}
}

// Cut ends a packet that may hold a secret after its headers, as a snap length would.
func (r *Redactor) Cut(p *capture.Packet, routed capture.Routed) {
	d := r.directions[routed.Route]
	if d == nil {
		return
	}
	isWhole := !routed.IsFragment && p.Length <= len(p.Data)
	if isWhole && !d.isSuspect && d.first <= p.Frame && p.Frame <= d.last {
		return
	}
	start := capture.Headers(p).Payload
	if !r.isShown(p.Frame, p.Data[start:]) {
		p.Length, p.Data = max(p.Length, len(p.Data)), p.Data[:start]
		r.Cuts++
	}
}

// isShown reports whether a payload is its frame's masked messages, byte for
// byte, and perhaps the link's padding. Then nothing in it was masked.
func (r *Redactor) isShown(frame int, payload []byte) bool {
	var s shown
	if frame < len(r.shown) {
		s = r.shown[frame]
	}
	size := int(s.size)
	return size <= len(payload) && crc32.ChecksumIEEE(payload[:size]) == s.sum && len(bytes.Trim(payload[size:], "\x00")) == 0
}
