// Package ggrs reads the UDP protocol of the GGRS rollback library, and
// rebuilds each player's input as its receiver would.
//
// GGRS calls a tick a frame. Here a frame is a captured packet.
package ggrs

import (
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	conflictAlert   = dissect.AlertType{Code: "ggrs.conflicting-copy", Severity: dissect.Warning, Help: "Two copies of a tick differ; the receiver keeps the first"}
	disconnectAlert = dissect.AlertType{Code: "ggrs.disconnect", Severity: dissect.Warning, Help: "A host has dropped a player"}
	magicAlert      = dissect.AlertType{Code: "ggrs.wrong-magic", Severity: dissect.Warning, Help: "A packet lacks its direction's magic, so the receiver drops it"}
	stallAlert      = dissect.AlertType{Code: "ggrs.stall", Severity: dissect.Warning, Help: "A host waits for another's inputs, with no new tick for a second"}
	gapAlert        = dissect.AlertType{Code: "ggrs.gap", Severity: dissect.Note, Help: "The capture missed some ticks, so from there only the changes of an input are known"}

	frameAdvantage = dissect.Metric{Name: "frame advantage", Unit: "ticks"}
)

// Protocol is the GGRS protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	return dissect.Info{
		Name: "ggrs", Title: "GGRS rollback",
		Transports: []capture.Transport{capture.UDP},
		Kinds:      kindNames[:],
		Fields:     fieldInfos,
		Alerts:     []dissect.AlertType{conflictAlert, disconnectAlert, magicAlert, stallAlert, gapAlert},
		Samples:    true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, _ dissect.Config) (dissect.Dissector, error) {
	return &dissector{out: out, flowsAt: map[netip.AddrPort][]*flow{}}, nil
}

type dissector struct {
	out dissect.Output
	// flowsAt lists the open flows of each address. A host uses one socket for a
	// whole match.
	flowsAt map[netip.AddrPort][]*flow
	// Room for one message at a time.
	entries, record []byte
}

func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	f := &flow{dissector: d, info: p.Flow}
	for _, end := range f.info.Ends {
		d.flowsAt[end] = append(d.flowsAt[end], f)
	}
	f.beginMatch()
	f.takeOver(&p.Packets[0])
	return f
}
