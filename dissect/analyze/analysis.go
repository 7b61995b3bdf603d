// Package analyze is the engine. It finds the flows of each capture, lets the
// protocols claim and decode them, and feeds their samples to package desync.
//
// Only the packets' own timestamps drive its timers, so alerts do not depend on
// when or how fast a capture is read. Nothing here is safe for concurrent use.
package analyze

import (
	"fmt"
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs"
	"github.com/tickshark/tickshark/dissect/desync/record"
	"github.com/tickshark/tickshark/dissect/desync/stages"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// AllSamples as [Options.KeepSamples] keeps everything, as a verdict needs.
const AllSamples = record.AllSamples

// Options configure an Analysis. The zero value is usable.
type Options struct {
	// Protocols are tried before the built-in ones, and replace those of the
	// same name.
	Protocols []dissect.Protocol
	Settings  map[string]string // by full name, such as "board.encoding"
	// DecodeAs forces a protocol on a port, as in "udp:7471=lockstep".
	DecodeAs    []string
	ShowSecrets bool
	// Keys opens TLS in every capture. Those in a pcapng file serve that file.
	Keys *keylog.Log
	// OnlyLayers leaves out the built-in protocols that are not layers.
	OnlyLayers bool
	// ShowUnknown makes each packet that no protocol claims a message of the
	// protocol "unknown". Nothing in it is masked.
	ShowUnknown bool

	// Sources is the number of captures that will be added. Comparing
	// captures needs records that are kept only when it is above 1.
	Sources int
	// KeepSamples is about how many ticks of each player [Analysis.Result]
	// covers. With 0, memory stays small and desyncs come only as alerts.
	KeepSamples int
	// TakenAt names, by capture, the host that took it. Port 0 stands for any.
	TakenAt map[string]netip.AddrPort

	// Pieces holds the files of each capture that was rotated.
	Pieces map[string]capture.Pieces

	Observer Observer
}

// Observer is told what the analysis finds. Any of its functions may be nil.
type Observer struct {
	// Packet sees every packet before it is decoded.
	Packet func(source string, p *capture.Packet)
	// Message and Alert are called in frame order. They wait at most two
	// seconds of capture time for a flow that is still undecided; what is
	// decided later comes out of order. The message is valid only during the call.
	Message     func(*dissect.Message)
	Alert       func(dissect.Alert)
	Host        func(dissect.Host)
	Measurement func(dissect.Measurement)
	// Unclaimed sees each payload, and each message of a layer, that no protocol
	// wants. They come in order within a flow, and are valid only during the call.
	Unclaimed func(*dissect.Packet)
	// Stream is called for each new series of inputs or checksums. What it
	// returns is told the tick of each sample, repeats included.
	Stream func(source string) func(tick int64)
	// Idle is called by [Capture.Read] when its source has nothing for now.
	Idle func()
}

// Analysis is a run over one or more captures and logs.
type Analysis struct {
	options   Options
	protocols []dissect.Protocol
	infos     []dissect.Info
	ranks     []protocolSet // in the order in which they are asked
	forced    map[port]int  // to an index into protocols
	logs      *logs.Comparison
	observers []*record.Observer
	ended     []*Capture
}

// New checks the options and returns an Analysis with no sources.
func New(options Options) (*Analysis, error) {
	a := &Analysis{options: options}
	if err := a.listProtocols(); err != nil {
		return nil, err
	}
	if err := a.checkSettings(); err != nil {
		return nil, err
	}
	for _, rule := range options.DecodeAs {
		if err := a.force(rule); err != nil {
			return nil, fmt.Errorf("decode-as %q: %w", rule, err)
		}
	}
	return a, nil
}

// Protocols describes the protocols in use, in the order in which they are
// tried, with the alerts that the engine adds to them.
func (a *Analysis) Protocols() []dissect.Info { return a.infos }

// SetLogs makes what the peers' logs show part of the Result, in place of any earlier.
func (a *Analysis) SetLogs(compared *logs.Comparison) { a.logs = compared }

// Result compares the peers' samples so far. It is complete once every capture
// has been closed.
func (a *Analysis) Result() *desync.Result {
	wire := stages.Result(a.observers)
	if a.logs == nil {
		return wire
	}
	return a.logs.Join(wire)
}

// crossCheck lets the protocols compare a capture that has just ended with
// those that ended before it.
func (a *Analysis) crossCheck(c *Capture) {
	for _, earlier := range a.ended {
		for i, d := range c.dissectors {
			if checker, ok := d.(dissect.CrossChecker); ok {
				checker.CrossCheck(earlier.dissectors[i])
			}
		}
	}
	a.ended = append(a.ended, c)
}
