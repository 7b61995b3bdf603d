package tui

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/unknown"
	"github.com/tickshark/tickshark/tui/internal/history"
)

// undecidedFor is the longest that the engine waits before it claims a flow.
const undecidedFor = 30 * time.Second

func hasHeader(o *capture.Outline, name string) bool {
	return slices.ContainsFunc(o.Headers, func(h capture.Header) bool { return h.Name == name })
}

// placeOf locates a row. For a packet that no protocol claimed it makes up a flow.
func placeOf(r *history.Row, source string) dissect.Place {
	if r.IsMessage() {
		return r.Message.Place
	}
	o := capture.Headers(&r.Packet)
	flow := &dissect.Flow{Source: source, Ends: [2]netip.AddrPort{o.Src, o.Dst}}
	if hasHeader(&o, "TCP") {
		flow.Transport = capture.TCP
	} else if hasHeader(&o, "UDP") {
		flow.Transport = capture.UDP
	}
	return dissect.Place{Flow: flow, Frame: r.Frame, Time: r.Packet.Time}
}

// isUndecided reports whether a protocol may yet claim the row's flow.
func (s *scene) isUndecided(r *history.Row) bool {
	return !s.IsDone && s.extent.Last.Sub(r.Since) < undecidedFor
}

// rowToShow leaves out the bytes of an unknown payload while its flow is undecided.
func (s *scene) rowToShow(at history.Pos) (history.Row, bool) {
	r, ok := s.History.Row(at)
	if r.IsMessage() && r.Message.Flow.Protocol == unknown.Name && !s.config.Analysis.ShowSecrets && s.isUndecided(&r) {
		r.Message.Data = nil
	}
	return r, ok
}

// whyHidden returns why a packet's raw payload may not be shown, or nothing if
// it may. Only a protocol's decoder can mask a secret, so raw bytes are
// hidden unless they are known not to belong to a protocol that has any.
func (s *scene) whyHidden(r *history.Row, o *capture.Outline) string {
	hasSecrets := func(protocol string) bool {
		return slices.ContainsFunc(s.Protocols, func(info dissect.Info) bool { return info.Secrets && (protocol == "" || info.Name == protocol) })
	}
	flow := new(dissect.Flow)
	if r.IsMessage() && r.Message.Flow.Protocol != unknown.Name {
		flow = r.Message.Flow
	} else if i := slices.IndexFunc(r.Alerts, func(a dissect.Alert) bool { return a.Src() == o.Src && a.Dst() == o.Dst && o.Src.IsValid() }); i >= 0 {
		flow = r.Alerts[i].Flow
	}
	const mayHold = "The raw payload may hold a secret. --show-secrets shows it."
	switch payload := r.Packet.Data[o.Payload:]; {
	case s.config.Analysis.ShowSecrets || len(payload) == 0:
		return ""
	case dissect.SecretNameEnd(payload) >= 0 || flow.Over != "" && hasSecrets(string(flow.Over)):
		return mayHold
	case !hasSecrets(flow.Protocol):
		return ""
	case flow.Protocol != "" || !hasHeader(o, "UDP"): // a stream joined halfway may never be recognised
		return mayHold
	case s.isUndecided(r):
		return "The payload is hidden for 30 s of the capture, until it is sure to be of no protocol with secrets. --show-secrets shows it now."
	}
	return ""
}
