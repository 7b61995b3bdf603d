// Package retroarch reads RetroArch's netplay protocol, versions 5 to 7. Clients
// talk over TCP to the host alone, which passes inputs on, sends
// checksums, and repairs a client that asks with a savestate.
//
// RetroArch calls a tick a frame. Here a frame is a captured packet.
package retroarch

import (
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	requestAlert = dissect.AlertType{Code: "retroarch.savestate-request", Severity: dissect.Warning, Help: "A client asks for a savestate, since its state does not fit the host's checksum"}
	setupAlert   = dissect.AlertType{Code: "retroarch.setup", Severity: dissect.Warning, Help: "Host and client differ in their core, its version, the content or RetroArch's version"}
	orderAlert   = dissect.AlertType{Code: "retroarch.input-order", Severity: dissect.Warning, Help: "An input is not for its player's next tick, so the receiver does not use it"}
	refusedAlert = dissect.AlertType{Code: "retroarch.refused", Severity: dissect.Warning, Help: "One end turns down the connection, a command or a wish to play"}
	stallAlert   = dissect.AlertType{Code: "retroarch.stall", Severity: dissect.Note, Help: "The host tells a client that runs ahead to wait"}
	loadAlert    = dissect.AlertType{Code: "retroarch.savestate", Severity: dissect.Note, Help: "The host sends its state, for a client that joins or as a repair"}
	gapAlert     = dissect.AlertType{Code: "retroarch.gap", Severity: dissect.Note, Help: "The capture missed some bytes, so it lacks the commands in them"}

	inputLag = dissect.Metric{Name: "input lag", Unit: "ticks"}
)

// Protocol is RetroArch's netplay protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	kinds := []string{kindGreeting}
	for _, g := range grammars {
		kinds = append(kinds, g.kind)
	}
	return dissect.Info{
		Name: "retroarch", Title: "RetroArch netplay",
		Transports: []capture.Transport{capture.TCP},
		Kinds:      append(kinds, unknownGrammar.kind),
		Fields:     fieldInfos,
		Alerts:     []dissect.AlertType{requestAlert, setupAlert, orderAlert, refusedAlert, stallAlert, loadAlert, gapAlert},
		Samples:    true,
		Secrets:    true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	return &dissector{out: out, showSecrets: config.ShowSecrets, sessions: map[netip.AddrPort][]*session{}}, nil
}

type dissector struct {
	out         dissect.Output
	showSecrets bool
	sessions    map[netip.AddrPort][]*session // those with an open connection, by host
	scratch     []byte
}

func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	seen := survey(p.Packets)
	host := seen.likeliestHost(p.Flow)
	return &connection{
		dissector: d, flow: p.Flow, link: d.out.Link(p.Flow), host: host,
		client: seen.sides[host.Other()].client, hostTick: noTick,
	}
}
