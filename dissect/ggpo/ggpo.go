// Package ggpo reads the UDP protocol of the open-source GGPO rollback
// library, and rebuilds each player's input as its receiver would.
//
// GGPO calls a tick a frame. Here a frame is a captured packet, except in the
// names of the wire's own fields.
package ggpo

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	conflictAlert   = dissect.AlertType{Code: "ggpo.conflicting-copy", Severity: dissect.Warning, Help: "Two copies of a tick differ; the receiver keeps the first"}
	redundantAlert  = dissect.AlertType{Code: "ggpo.redundant-change", Severity: dissect.Warning, Help: "A change gives a bit the value that it has, which no sender writes"}
	disconnectAlert = dissect.AlertType{Code: "ggpo.disconnect", Severity: dissect.Warning, Help: "A host has dropped a player, and plays zero input for it from a cut-off on"}
	magicAlert      = dissect.AlertType{Code: "ggpo.wrong-magic", Severity: dissect.Warning, Help: "A packet lacks its stream's magic, so the receiver drops it"}
	stallAlert      = dissect.AlertType{Code: "ggpo.stall", Severity: dissect.Warning, Help: "A player waits for another's inputs, with no new tick for a second"}
	gapAlert        = dissect.AlertType{Code: "ggpo.gap", Severity: dissect.Note, Help: "The capture missed some ticks, so each bit is unknown until it next changes"}

	frameAdvantage = dissect.Metric{Name: "frame advantage", Unit: "ticks"}
)

// Protocol is the GGPO protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	return dissect.Info{
		Name: "ggpo", Title: "GGPO rollback",
		Transports: []capture.Transport{capture.UDP},
		Kinds:      kindNames[syncRequest:],
		Fields:     fieldInfos,
		Alerts:     []dissect.AlertType{conflictAlert, redundantAlert, disconnectAlert, magicAlert, stallAlert, gapAlert},
		Samples:    true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, _ dissect.Config) (dissect.Dissector, error) {
	return &dissector{out: out}, nil
}

type dissector struct {
	out      dissect.Output
	sessions []*session // those with open flows
}

func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	f := &flow{dissector: d, info: p.Flow}
	f.begin()
	f.takeOver(p.Packets)
	return f
}
