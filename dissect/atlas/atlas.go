// Package atlas reads WorldForge's Atlas protocol: the TCP connection with its
// negotiation and codecs, and the planar messages of the UDP channel beside it.
package atlas

import (
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	baseSetting    = dissect.Setting{Name: "atlas.base", Default: "auto", Choices: []string{"auto", "10", "2"}, Help: "The base of the exponents in planar messages"}
	timeoutSetting = dissect.Setting{Name: "atlas.reply-timeout", Default: "30s", Help: "How long a request may wait for its answer"}

	edgePointsAlert = dissect.AlertType{Code: "atlas.edge-points", Severity: dissect.Note, Help: "A planar request asks for 16 to 100 edge points"}
	badPlaneAlert   = dissect.AlertType{Code: "atlas.bad-plane", Severity: dissect.Warning, Help: "A model's u and v are not perpendicular unit vectors"}
	unansweredAlert = dissect.AlertType{Code: "atlas.unanswered", Severity: dissect.Warning, Help: "A planar request got no model, or a numbered operation no reply"}
	incompleteAlert = dissect.AlertType{Code: "atlas.incomplete", Severity: dissect.Warning, Help: "Fragments of a model never arrived"}
	limitAlert      = dissect.AlertType{Code: "atlas.limit", Severity: dissect.Warning, Help: "A message is too large or too deep, or too many requests are waiting"}
)

// Protocol is the Atlas protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	return dissect.Info{
		Name: "atlas", Title: "WorldForge Atlas",
		Transports: []capture.Transport{capture.UDP},
		Kinds:      []string{requestKind, modelKind},
		Fields:     planarFields,
		Settings:   []dissect.Setting{baseSetting, timeoutSetting},
		Alerts:     []dissect.AlertType{edgePointsAlert, badPlaneAlert, unansweredAlert, incompleteAlert, limitAlert},
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	timeout, err := config.Duration(timeoutSetting)
	if err != nil {
		return nil, err
	}
	base := map[string]Base{"10": Decimal, "2": Binary}[config.Text(baseSetting)]
	return &dissector{out: out, base: base, timeout: timeout}, nil
}

type dissector struct {
	out     dissect.Output
	base    Base // 0 for auto
	timeout time.Duration
}

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition { return recognizePlanar(p) }

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder { return d.openChannel(p) }
