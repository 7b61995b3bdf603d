// Package lockstep reads status words: 13-byte UDP packets in which two peers
// offer their next input and echo the other's.
//
// Peers may take a word on arrival or only from a coherent packet. The decoder
// models neither, and judges only by what is on the wire.
package lockstep

import (
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	maxLatencySetting = dissect.Setting{Name: "lockstep.max-latency", Default: "40ms", Help: "The round trip above which play suffers"}
	stallAfterSetting = dissect.Setting{Name: "lockstep.stall-after", Default: "1s", Help: "How long packets may flow with no new word"}

	parityAlert   = dissect.AlertType{Code: "lockstep.parity", Severity: dissect.Warning, Help: "A packet has bad parity, and is otherwise ignored"}
	badEchoAlert  = dissect.AlertType{Code: "lockstep.bad-echo", Severity: dissect.Warning, Help: "A word comes back both right and wrong"}
	unechoedAlert = dissect.AlertType{Code: "lockstep.unechoed", Severity: dissect.Warning, Help: "A peer went on from a word that has no echo in this capture"}
	twoWordsAlert = dissect.AlertType{Code: "lockstep.two-words", Severity: dissect.Warning, Help: "Two packets offer different words under one signum"}
	slowAlert     = dissect.AlertType{Code: "lockstep.slow", Severity: dissect.Warning, Help: "Answers take longer than lockstep.max-latency, time after time"}
	stallAlert    = dissect.AlertType{Code: "lockstep.stall", Severity: dissect.Error, Help: "Packets flow, but no new word comes for lockstep.stall-after"}
	stormAlert    = dissect.AlertType{Code: "lockstep.storm", Severity: dissect.Warning, Help: "The packets for each word keep rising, because every duplicate is answered"}
)

// Protocol is the lockstep protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	fields := []dissect.FieldInfo{
		{Name: "lockstep.word", Type: dissect.NumberField, Help: "The sender's current input"},
		{Name: "lockstep.echo", Type: dissect.NumberField, Help: "The other peer's word that the sender used last"},
		{Name: "lockstep.signum", Type: dissect.NumberField, Help: "The timestamp that identifies the word; its tick"},
		{Name: "lockstep.echo_signum", Type: dissect.NumberField, Help: "The signum of the echo; 0 for none yet"},
		{Name: "lockstep.parity", Type: dissect.NumberField, Help: "The XOR of the other twelve bytes"},
		{Name: "lockstep.parity_ok", Type: dissect.BoolField, Help: "Whether the parity is right"},
		{Name: "lockstep.number", Type: dissect.NumberField, Help: "The word's number among its sender's in this capture, from 1"},
	}
	for _, word := range []string{"word", "echo"} {
		for _, key := range keyNames {
			fields = append(fields, dissect.FieldInfo{Name: "lockstep." + word + "." + key, Type: dissect.BoolField, Help: "That key's bit of the " + word})
		}
	}
	return dissect.Info{
		Name: "lockstep", Title: "Lockstep status words",
		Transports: []capture.Transport{capture.UDP},
		Kinds:      []string{"status"},
		Fields:     fields,
		Settings:   []dissect.Setting{maxLatencySetting, stallAfterSetting},
		Alerts:     []dissect.AlertType{parityAlert, badEchoAlert, unechoedAlert, twoWordsAlert, slowAlert, stallAlert, stormAlert},
		Samples:    true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	maxLatency, err := config.Duration(maxLatencySetting)
	if err != nil {
		return nil, err
	}
	stallAfter, err := config.Duration(stallAfterSetting)
	if err != nil {
		return nil, err
	}
	return &dissector{out: out, maxLatency: maxLatency, stallAfter: stallAfter, roundTrip: dissect.RoundTrip(maxLatency)}, nil
}

type dissector struct {
	out                    dissect.Output
	maxLatency, stallAfter time.Duration
	roundTrip              dissect.Metric
	closed                 []*flow // for reuse, since a flow is larger than the records of a short match
}

func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	if len(d.closed) == 0 {
		d.closed = append(d.closed, &flow{dissector: d})
	}
	f := d.closed[len(d.closed)-1]
	d.closed, f.info = d.closed[:len(d.closed)-1], p.Flow
	f.startMatch()
	return f
}
