// Package lobby reads the UDP packets with which hosts find each other on a
// LAN, measure their round trips and agree on the seed of a match.
//
// It keeps the roster of each capture, and reports the seeds as the setup of
// the match that follows.
package lobby

import (
	"net/netip"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/lockstep"
)

var (
	maxLatencySetting = dissect.Setting{Name: "lobby.max-latency", Default: "40ms", Help: "The round trip above which a host is too far to play with"}

	tooFarAlert   = dissect.AlertType{Code: "lobby.too-far", Severity: dissect.Warning, Help: "A host's median round trip is above lobby.max-latency"}
	mismatchAlert = dissect.AlertType{Code: "lobby.version-mismatch", Severity: dissect.Warning, Help: "A host's version differs from that of the first host seen"}
	fullAlert     = dissect.AlertType{Code: "lobby.roster-full", Severity: dissect.Warning, Help: "There are more hosts than the roster holds; once a capture"}
)

// Protocol is the lobby protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	return dissect.Info{
		Name: "lobby", Title: "Lobby packets",
		Transports: []capture.Transport{capture.UDP},
		Kinds:      kinds,
		Fields: []dissect.FieldInfo{
			{Name: "lobby.command", Type: dissect.NumberField, Help: "1 ping, 2 start-game, 3 end-game, 4 away"},
			{Name: "lobby.version", Type: dissect.TextField, Help: "The sender's version, such as 1.0"},
			{Name: "lobby.version.major", Type: dissect.NumberField, Help: "The version's first number"},
			{Name: "lobby.version.minor", Type: dissect.NumberField, Help: "The version's second number"},
			{Name: "lobby.signum", Type: dissect.NumberField, Help: "The sender's clock in milliseconds; in an answer, the request's"},
			{Name: "lobby.name_length", Type: dissect.NumberField, Help: "The bytes in the name"},
			{Name: "lobby.name", Type: dissect.TextField, Help: "The sender's name"},
			{Name: "lobby.seed", Type: dissect.NumberField, Help: "The seed of the game's random numbers; start-game only"},
			{Name: "lobby.round_trip_ms", Type: dissect.NumberField, Help: "The time since the ping that this one answers"},
		},
		Settings: []dissect.Setting{maxLatencySetting},
		Alerts:   []dissect.AlertType{tooFarAlert, mismatchAlert, fullAlert},
		Samples:  true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	maxLatency, err := config.Duration(maxLatencySetting)
	if err != nil {
		return nil, err
	}
	return &dissector{out: out, maxLatency: maxLatency, byAddress: map[netip.AddrPort]*host{}, byMachine: map[netip.Addr][]*host{}}, nil
}

// dissector is the roster of one capture. A request and its answers travel on
// different flows, so nearly all state is here.
type dissector struct {
	out        dissect.Output
	maxLatency time.Duration
	hosts      []*host // in order of appearance
	byAddress  map[netip.AddrPort]*host
	byMachine  map[netip.Addr][]*host
	isFull     bool
	reference  *host          // the first whose clock was seen
	group      netip.AddrPort // the latest that a flow was claimed for
}

func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	if to := p.Flow.Ends[1]; to.Addr().IsMulticast() {
		d.group = to
	}
	return &flow{dissector: d, info: p.Flow}
}

// Close judges the hosts that answered too few pings to be judged before.
func (d *dissector) Close() {
	for _, h := range d.hosts {
		d.checkDistance(h)
	}
}

// flow decodes the packets between two hosts, or from one to the group.
type flow struct {
	*dissector
	info     *dissect.Flow
	exchange *exchange // the latest
	previous [2]offer  // of the exchange before it
	hadMatch bool
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	parsed, err := parse(p.Data)
	if err != nil {
		f.out.Malformed(p.Place, err)
		return
	}
	answered := f.requestOf(p, parsed)
	sender := f.host(p, parsed.name)
	roundTrip := sender.timeAnswer(p, answered)
	f.out.Message(dissect.Message{Place: p.Place, Kind: parsed.command.kind(), Data: p.Data, Memo: uint64(roundTrip), View: packetView{}})
	if sender != nil {
		f.update(sender, p, parsed, answered, roundTrip)
	}
	switch {
	case parsed.command == StartGame && !isGroup(p.Dst().Addr()):
		f.startGame(p, parsed)
	case parsed.command == EndGame:
		f.endExchange()
	}
}

// Resigns hands the flow on when the hosts begin to play on it.
func (f *flow) Resigns(p *dissect.Packet) bool {
	if _, err := parse(p.Data); err == nil || isGroup(p.Dst().Addr()) {
		return false
	}
	var status lockstep.Status
	return status.UnmarshalBinary(p.Data) == nil && status.Signum != 0
}

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) { f.endExchange() }

// Facts says how far apart the clocks of two players are.
func (f *flow) Facts() []string {
	a, b := f.byAddress[f.info.Ends[0]], f.byAddress[f.info.Ends[1]]
	if !f.hadMatch || a == nil || b == nil || !a.clock.isKnown || !b.clock.isKnown {
		return nil
	}
	return []string{"signa " + a.clock.aheadOf(b.clock).Abs().String() + " apart"}
}

func isGroup(address netip.Addr) bool {
	return address.IsMulticast() || address == netip.AddrFrom4([4]byte{255, 255, 255, 255})
}
