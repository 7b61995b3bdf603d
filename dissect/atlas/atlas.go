// Package atlas reads WorldForge's Atlas protocol: the TCP connection with its
// negotiation, codecs and operations, and the planar messages of the UDP
// channel beside it. It also writes planar messages.
package atlas

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/schema"
)

var (
	baseSetting        = dissect.Setting{Name: "atlas.base", Default: "auto", Choices: []string{"auto", "10", "2"}, Help: "The base of the exponents in planar messages"}
	timeoutSetting     = dissect.Setting{Name: "atlas.reply-timeout", Default: "30s", Help: "How long a request may wait for its answer"}
	definitionsSetting = dissect.Setting{Name: "atlas.definitions", Help: "Files or folders of type definitions to check objects against, separated by commas"}

	edgePointsAlert = dissect.AlertType{Code: "atlas.edge-points", Severity: dissect.Note, Help: "A planar request asks for 16 to 100 edge points"}
	badPlaneAlert   = dissect.AlertType{Code: "atlas.bad-plane", Severity: dissect.Warning, Help: "A model's u and v are not perpendicular unit vectors"}
	unansweredAlert = dissect.AlertType{Code: "atlas.unanswered", Severity: dissect.Warning, Help: "A planar request got no model, or a numbered operation no reply"}
	incompleteAlert = dissect.AlertType{Code: "atlas.incomplete", Severity: dissect.Warning, Help: "Fragments of a model, or the rest of a message, never arrived"}
	limitAlert      = dissect.AlertType{Code: "atlas.limit", Severity: dissect.Warning, Help: "A message is too large or too deep, or a table is full"}

	noCodecAlert     = dissect.AlertType{Code: "atlas.no-common-codec", Severity: dissect.Error, Help: "The server accepts none of the codecs that the client offers"}
	wrongCodecAlert  = dissect.AlertType{Code: "atlas.codec-mismatch", Severity: dissect.Error, Help: "A peer writes Packed, though another codec was chosen"}
	unsupportedAlert = dissect.AlertType{Code: "atlas.unsupported-codec", Severity: dissect.Warning, Help: "The chosen codec is one that tickshark cannot read"}
	resyncAlert      = dissect.AlertType{Code: "atlas.resync", Severity: dissect.Note, Help: "Reading picks up again after a gap, a late start or a bad message"}
	misreadAlert     = dissect.AlertType{Code: "atlas.misread", Severity: dissect.Warning, Help: "The C++ library would read a message differently from what it says"}
	errorAlert       = dissect.AlertType{Code: "atlas.error", Severity: dissect.Warning, Help: "A peer sent an error operation"}

	schemaAlerts = [...]dissect.AlertType{
		schema.UnknownType: {Code: "atlas.unknown-type", Severity: dissect.Warning, Help: "A type is not among atlas.definitions or the base types"},
		schema.WrongType:   {Code: "atlas.attribute-type", Severity: dissect.Warning, Help: "An attribute does not have the type that atlas.definitions give it"},
		schema.Deprecated:  {Code: "atlas.deprecated", Severity: dissect.Warning, Help: "A type or attribute that atlas.definitions mark as deprecated is in use"},
		schema.Cycle:       {Code: "atlas.definition-cycle", Severity: dissect.Error, Help: "A definition inherits from itself, or from too many types"},
	}
)

// Protocol is the Atlas protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	return dissect.Info{
		Name: "atlas", Title: "WorldForge Atlas",
		Transports: []capture.Transport{capture.TCP, capture.UDP},
		Kinds:      []string{negotiationKind, "get", "info", "error", "login", "create", "look", "sight", "move", "set", "talk", "sound", "logout", untypedKind, requestKind, modelKind},
		Fields:     slices.Concat(operationFields, negotiationFields, planarFields),
		Settings:   []dissect.Setting{baseSetting, definitionsSetting, timeoutSetting},
		Alerts: append([]dissect.AlertType{
			edgePointsAlert, badPlaneAlert, unansweredAlert, incompleteAlert, limitAlert,
			noCodecAlert, wrongCodecAlert, unsupportedAlert, resyncAlert, misreadAlert, errorAlert,
		}, schemaAlerts[:]...),
		Secrets: true, OpenFields: true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	timeout, err := config.Duration(timeoutSetting)
	if err != nil {
		return nil, err
	}
	types, err := schema.Load(config.Text(definitionsSetting))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", definitionsSetting.Name, err)
	}
	return &dissector{
		out: out, timeout: timeout, hide: !config.ShowSecrets,
		base:  map[string]Base{"10": Decimal, "2": Binary}[config.Text(baseSetting)],
		types: types, checksTypes: config.Text(definitionsSetting) != "",
		kinds: map[string]operationKind{}, pairs: map[hostKey]*hostPair{}, told: map[string]bool{},
	}, nil
}

type dissector struct {
	out         dissect.Output
	base        Base // 0 for auto
	timeout     time.Duration
	hide        bool // mask passwords
	types       *schema.Schema
	checksTypes bool

	kinds  map[string]operationKind // by the type's name
	pairs  map[hostKey]*hostPair
	told   map[string]bool // the findings about types so far
	memory int             // that all connections hold
	joined []byte          // scratch for recognition
}

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition {
	switch {
	case p.Forced:
		return dissect.Yes
	case p.Flow.Transport == capture.TCP:
		return d.recognizeConnection(p)
	}
	return recognizePlanar(p)
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	if p.Flow.Transport == capture.TCP {
		return d.openConnection(p)
	}
	return d.openChannel(p)
}
