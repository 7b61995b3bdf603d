// Package redact keeps secrets out of packets that are passed on.
//
// Only a decoder can find a secret, which may be split, escaped, compressed or
// sent again. So in a flow whose protocol can carry one, a packet keeps its
// payload only if the decoded messages show that it holds none.
package redact

import (
	"bytes"
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport/websocket"
)

// reason is why a packet is cut.
type reason string

const (
	nearSecret reason = "it may hold a secret or part of one"
	notDecoded reason = "it was not decoded in full, so a secret in it would go unseen"
)

// Redactor serves one capture. It is told of the capture's packets, messages,
// alerts and flows, with secrets masked, and then redacts its packets.
type Redactor struct {
	router     capture.Router
	guarded    map[string]bool // the protocols that can carry secrets
	isLayer    map[string]bool
	directions map[capture.Route]*direction
	frames     []frame // from forgotten on
	forgotten  int
	isSettled  bool

	cuts     map[reason]int
	replaced int // packets with stand-ins
	// hasCutDeflate means that a compressed WebSocket message was cut, to which later ones may refer.
	hasCutDeflate bool
	hasMasked     bool // an upgrade
}

// direction is what is known of one direction of a flow.
type direction struct {
	isGuarded, isEncrypted bool
	over                   dissect.Layer
	// hasWarning means that some of its bytes may not have been decoded.
	hasWarning  bool
	hasSecret   bool
	first, last int // the frames of its messages
	stream
	datagrams
}

// frame is what is known of a packet.
type frame struct {
	tcp   *direction // nil unless it has a span
	span  span
	isNew bool // no earlier packet has any of the span
	shown
	hasMessage, isSecret bool
}

// New returns a Redactor for an analysis with these protocols. With none, it cuts nothing.
func New(protocols []dissect.Info) *Redactor {
	r := &Redactor{cuts: map[reason]int{}, guarded: map[string]bool{}, isLayer: map[string]bool{}, directions: map[capture.Route]*direction{}}
	for _, info := range protocols {
		r.guarded[info.Name], r.isLayer[info.Name] = info.Secrets, info.Carries
	}
	return r
}

// Packet notes a packet, before its messages.
func (r *Redactor) Packet(p *capture.Packet) {
	r.router.Learn(p)
	routed := r.router.Route(p)
	if routed.Transport != capture.TCP || routed.IsFragment || len(r.guarded) == 0 {
		return
	}
	if t := p.Transported(); len(t.Data) > 0 {
		f := r.frame(p.Frame)
		f.tcp = r.direction(routed.Route)
		f.span, f.isNew = f.tcp.add(t)
	}
}

// Route places a packet that was noted.
func (r *Redactor) Route(p *capture.Packet) capture.Route { return r.router.Route(p).Route }

// frame returns a record that is not kept if the frame is forgotten.
func (r *Redactor) frame(number int) *frame {
	if number < r.forgotten {
		return new(frame)
	}
	if missing := number + 1 - r.forgotten - len(r.frames); missing > 0 {
		r.frames = append(r.frames, make([]frame, missing)...)
	}
	return &r.frames[number-r.forgotten]
}

func (r *Redactor) direction(route capture.Route) *direction {
	if r.directions[route] == nil {
		r.directions[route] = new(direction)
	}
	return r.directions[route]
}

// Flow notes a recognised flow, which need not have had any message.
func (r *Redactor) Flow(flow *dissect.Flow) {
	if r.guards(flow) {
		r.guard(dissect.Place{Flow: flow})
	}
}

func (r *Redactor) guards(flow *dissect.Flow) bool {
	return r.guarded[flow.Protocol] || r.guarded[string(flow.Over)]
}

func routeOf(at dissect.Place) capture.Route {
	return capture.Route{Transport: at.Flow.Transport, Src: at.Src(), Dst: at.Dst()}
}

// guard guards the flow from now on, and returns the place's direction.
func (r *Redactor) guard(at dissect.Place) *direction {
	d := r.direction(routeOf(at))
	if d.isGuarded {
		return d
	}
	over := at.Flow.Over
	if r.isLayer[at.Flow.Protocol] {
		over = dissect.Layer(at.Flow.Protocol)
	}
	for side := range dissect.Side(2) {
		route := routeOf(dissect.Place{Flow: at.Flow, From: side})
		each := r.direction(route)
		each.isGuarded, each.over = true, over
		each.isEncrypted = at.Flow.IsEncrypted || over == dissect.TLS
		each.opensWithMessage = at.Flow.IsWhole && over != dissect.WebSocket
		// A fragment whose datagram lacks its start shows no ports.
		route.Src, route.Dst = netip.AddrPortFrom(route.Src.Addr(), 0), netip.AddrPortFrom(route.Dst.Addr(), 0)
		r.direction(route).isGuarded = true
	}
	return d
}

// Message notes a message.
func (r *Redactor) Message(m *dissect.Message) {
	// A layer shows what no protocol claims, up to the first name of a secret.
	isCutByLayer := r.isLayer[m.Flow.Protocol] && bytes.HasSuffix(m.Data, []byte(dissect.SecretMask))
	if !isCutByLayer && !r.guards(m.Flow) {
		return
	}
	d, f := r.guard(m.Place), r.frame(m.Frame)
	f.hasMessage, d.first, d.last = true, cmp.Or(d.first, m.Frame), max(d.last, m.Frame)
	f.add(m)
	if bytes.Contains(m.Data, stars) || slices.ContainsFunc(m.Fields(), holdsSecret) || strings.Contains(m.Summary(), dissect.SecretMask) {
		f.isSecret, d.hasSecret = true, true
		if m.Flow.Transport == capture.UDP && d.over != "" {
			d.addSecret(m, !isCutByLayer)
		}
	}
}

// Forget gives up the packets before a frame.
func (r *Redactor) Forget(frame int) {
	r.router.Forget(frame)
	if frame > r.forgotten {
		r.frames, r.forgotten = r.frames[min(frame-r.forgotten, len(r.frames)):], frame
	}
}

// stars are what is left in a message's Data of any but a short secret.
var stars = []byte(dissect.SecretMask[:dissect.MinCredential])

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
		d.hasWarning = true
	}
}

// Redact takes the packets in order, and overwrites their secrets. Where it
// cannot, it ends a packet after its headers, as a snap length would. It returns
// the comments to write with the packet.
func (r *Redactor) Redact(p *capture.Packet) (comments []string) {
	if p.IsRedacted {
		return []string{capture.RedactedComment + string(nearSecret)}
	}
	routed := r.router.Route(p)
	d := r.directions[routed.Route]
	if d == nil || d.isEncrypted {
		return nil
	}
	if !r.isSettled {
		r.isSettled = true
		settleStreams(r.frames)
	}
	t, f := p.Transported(), r.frame(p.Frame)
	payload, place := t.Data, f.span
	if f.tcp != nil {
		masked := d.maskUpgrade(p, t, place)
		r.hasMasked = r.hasMasked || !bytes.Equal(payload[:masked], p.Data[t.Offset:][:masked])
		payload, place.start = payload[masked:], place.start+int64(masked)
	}
	if !d.isGuarded || len(payload) == 0 {
		return nil
	}
	if clean := d.cleaned(f, payload); clean != nil {
		if bytes.Equal(clean, payload) {
			return nil
		}
		p.Overwrite(t.Offset+len(t.Data)-len(payload), clean)
		r.replaced++
		return []string{"tickshark put a made-up value in place of each secret in this packet"}
	}
	why := notDecoded
	switch {
	case routed.IsFragment || p.Length > len(p.Data) || d.hasWarning:
	case f.tcp != nil:
		why = d.reasonFor(place)
	default:
		why = d.reasonForDatagram(p.Frame, f, payload)
	}
	if why == "" {
		return nil
	}
	if f.isSecret {
		why = nearSecret
	}
	if _, _, isCompressed, _ := websocket.Messages(payload); isCompressed && d.over == dissect.WebSocket {
		r.hasCutDeflate = true
	}
	p.Length, p.Data = max(p.Length, len(p.Data)), p.Data[:t.Offset+len(t.Data)-len(payload)]
	r.cuts[why]++
	return []string{capture.RedactedComment + string(why)}
}

// Removed says what Redact has taken out, as in "the file has ...", or returns "".
func (r *Redactor) Removed() string {
	var parts []string
	if r.replaced > 0 {
		parts = append(parts, "made-up values for the secrets in "+dissect.Counted(r.replaced, "packet"))
	}
	if n := r.cuts[nearSecret]; n > 0 {
		parts = append(parts, "only the headers of "+dissect.Counted(n, "packet")+" that may hold passwords or other secrets")
	}
	if n := r.cuts[notDecoded]; n > 0 {
		parts = append(parts, "only the headers of "+dissect.Counted(n, "packet")+" that could not be searched for secrets")
	}
	if r.hasCutDeflate {
		parts = append(parts, "a gap in a WebSocket's compression, which can make its later messages unreadable")
	}
	if r.hasMasked {
		parts = append(parts, "stars for a WebSocket's URL and for headers such as Cookie")
	}
	return strings.Join(parts, ", and ")
}
