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

// tlsHandshake begins the first record of each direction of TLS.
const tlsHandshake = "\x16\x03"

// Redactor serves one capture. It is told of the capture's messages, alerts and
// flows, with secrets masked, and then cuts its packets.
type Redactor struct {
	// Cuts counts the packets that Cut has shortened.
	Cuts int

	guarded    map[string]bool // the protocols that can carry secrets
	isLayer    map[string]bool
	directions map[capture.Route]*direction
	shown      []shown // by frame, from forgotten on
	forgotten  int
}

// direction is what is known of one direction of a guarded flow.
type direction struct {
	first, last int // the frames of its messages
	// isSuspect means that it held a secret, or bytes that could not be decoded.
	isSuspect bool
	// These are for Cut.
	hasBegun, isEncrypted bool
}

// shown sums up the bytes of the messages that a frame completed.
type shown struct{ size, sum uint32 }

// New returns a Redactor for an analysis with these protocols.
func New(protocols []dissect.Info) *Redactor {
	r := &Redactor{guarded: map[string]bool{}, isLayer: map[string]bool{}, directions: map[capture.Route]*direction{}}
	for _, info := range protocols {
		r.guarded[info.Name], r.isLayer[info.Name] = info.Secrets, info.Carries
	}
	return r
}

// Flow notes a recognised flow, which need not have had any message.
func (r *Redactor) Flow(flow *dissect.Flow) {
	if r.guards(flow) {
		r.directionOf(dissect.Place{Flow: flow})
	}
}

func (r *Redactor) guards(flow *dissect.Flow) bool {
	return r.guarded[flow.Protocol] || r.guarded[string(flow.Over)]
}

func routeOf(at dissect.Place) capture.Route {
	return capture.Route{Transport: at.Flow.Transport, Src: at.Src(), Dst: at.Dst()}
}

// directionOf guards the flow from now on.
func (r *Redactor) directionOf(at dissect.Place) *direction {
	route := routeOf(at)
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
	// A layer shows what no protocol claims, and masks what looks like a password in it.
	isMaskedByLayer := r.isLayer[m.Flow.Protocol] && bytes.HasSuffix(m.Data, []byte(dissect.SecretMask))
	if !isMaskedByLayer && !r.guards(m.Flow) {
		return
	}
	d := r.directionOf(m.Place)
	d.isSuspect = d.isSuspect || isMaskedByLayer
	if d.first == 0 {
		d.first = m.Frame
	}
	d.last = max(d.last, m.Frame)
	d.isSuspect = d.isSuspect || slices.ContainsFunc(m.Fields(), holdsSecret) || strings.Contains(m.Summary(), dissect.SecretMask)
	if m.Frame < r.forgotten {
		return
	}
	if missing := m.Frame + 1 - r.forgotten - len(r.shown); missing > 0 {
		r.shown = append(r.shown, make([]shown, missing)...)
	}
	s := &r.shown[m.Frame-r.forgotten]
	s.size += uint32(len(m.Data))
	s.sum = crc32.Update(s.sum, crc32.IEEETable, m.Data)
}

// Forget gives up the packets before a frame.
func (r *Redactor) Forget(frame int) {
	if frame > r.forgotten {
		r.shown, r.forgotten = r.shown[min(frame-r.forgotten, len(r.shown)):], frame
	}
}

func holdsSecret(f dissect.Field) bool {
	text, _ := f.Value.(string)
	return dissect.IsSecretName(f.Name) || strings.Contains(text, dissect.SecretMask) || slices.ContainsFunc(f.Children, holdsSecret)
}

// Alert notes an alert. Short of a desync or a stall, any warning may mean that
// bytes were passed over.
func (r *Redactor) Alert(a dissect.Alert) {
	r.Flow(a.Flow)
	isHarmless := a.Severity == dissect.Note || strings.HasSuffix(a.Code, ".desync") || strings.HasSuffix(a.Code, ".stall")
	if d := r.directions[routeOf(a.Place)]; d != nil && !isHarmless {
		d.isSuspect = true
	}
}

// Cut ends a packet that may hold a secret after its headers, as a snap length
// would. It takes the packets in order. It masks a WebSocket's upgrade instead,
// without which the rest could not be read.
func (r *Redactor) Cut(p *capture.Packet, routed capture.Routed) {
	d := r.directions[routed.Route]
	if d == nil || d.isEncrypted {
		return
	}
	isWhole := !routed.IsFragment && p.Length <= len(p.Data)
	// The frame of the last message may also hold the start of one that never ended.
	isClear := func() bool { return isWhole && !d.isSuspect && d.first <= p.Frame && p.Frame < d.last }
	if d.hasBegun && isClear() && !bytes.Contains(p.Data, []byte("HTTP/1.1")) { // an upgrade may be sent again
		return
	}
	o := capture.Headers(p)
	payload := p.Data[o.Payload:]
	if isPadding(payload) {
		return
	}
	isFirst := !d.hasBegun
	d.hasBegun = true
	if routed.Transport == capture.TCP && isWhole {
		if isFirst && bytes.HasPrefix(payload, []byte(tlsHandshake)) {
			d.isEncrypted = true // and evidence holds no keys
			return
		}
		if upgrade := maskedUpgrade(payload); upgrade != nil {
			overwrite(p, &o, upgrade)
			d.first = min(d.first, p.Frame) // no message began before the capture
			if len(upgrade) == len(payload) {
				return
			}
		}
	}
	if !isClear() && !r.isShown(p.Frame, payload) {
		p.Length, p.Data = max(p.Length, len(p.Data)), p.Data[:o.Payload]
		r.Cuts++
	}
}

func isPadding(b []byte) bool { return len(bytes.Trim(b, "\x00")) == 0 }

// isShown reports whether a payload is its frame's masked messages, byte for
// byte, and perhaps the link's padding. Then nothing in it was masked.
func (r *Redactor) isShown(frame int, payload []byte) bool {
	var s shown
	if at := frame - r.forgotten; at >= 0 && at < len(r.shown) {
		s = r.shown[at]
	}
	size := int(s.size)
	return size <= len(payload) && crc32.ChecksumIEEE(payload[:size]) == s.sum && isPadding(payload[size:])
}
