// Package worldtest makes up matches that report straight to observers, for the
// tests of the stages.
package worldtest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// The measures of a world, and the number of its server's host.
const (
	Ticks      = 300
	tickLength = 20 * time.Millisecond
	Delay      = 4 * time.Millisecond
	Server     = 99
)

// World is a made-up match. Host n plays player n, and its capture is named "n".
// Without a server the hosts form a mesh. The zero World is a sound duel.
type World struct {
	Players, Ticks int
	HasServer      bool
	HasEchoes      bool
	Anonymous      bool // the wire names no player
	Info           dissect.MatchInfo
	Seed           uint64
	Delay          time.Duration
	// Input replaces the inputs, which change at every third tick.
	Input func(player int, tick int64) byte
	// Change returns what one hop makes of an input, or nil if it is lost.
	Change func(from, to, player int, tick int64, value []byte) []byte
	// Checksum, if set, is sent at every tenth tick.
	Checksum func(player int, tick int64) byte
	// Clock turns the true time into that of a host's capture.
	Clock func(host int, t time.Duration) time.Duration
	// Drops reports whether a host's capture lacks a packet.
	Drops   func(host, from int, kind dissect.SampleKind, tick int64) bool
	Begins  map[int]int64 // the first tick in a host's capture
	TakenAt map[int]netip.AddrPort
	// Flags gives a packet in a host's capture a direction.
	Flags func(host, from int) capture.Direction
}

// Address returns that of a host.
func Address(host int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(10 + host)}), 7000)
}

// Flips changes player 0's input on one hop, at some ticks.
func Flips(onFrom, onTo int, at ...int64) func(from, to, player int, tick int64, value []byte) []byte {
	return func(from, to, player int, tick int64, value []byte) []byte {
		if from == onFrom && to == onTo && player == 0 && slices.Contains(at, tick) {
			value[0] ^= 4
		}
		return value
	}
}

// Diverges is a Checksum that differs for one player from a tick on.
func Diverges(odd int, from int64) func(int, int64) byte {
	return func(player int, tick int64) byte {
		if player == odd && tick >= from {
			tick++
		}
		return byte(tick)
	}
}

// Observers returns the captures of some hosts.
func (w World) Observers(hosts ...int) (observers []*record.Observer) {
	for _, host := range hosts {
		o := record.NewObserver(strconv.Itoa(host), record.Options{KeepSamples: record.AllSamples, KeepPackets: true})
		w.Record(o, host)
		observers = append(observers, o)
	}
	return observers
}

// Runs returns those of the captures of some hosts.
func (w World) Runs(hosts ...int) (runs []*record.Run) {
	for _, o := range w.Observers(hosts...) {
		runs = append(runs, o.Runs()...)
	}
	return runs
}

// event is a packet with one sample.
type event struct {
	at       time.Duration
	from, to int
	info     dissect.StreamInfo
	tick     int64
	value    []byte
}

// Record shows a host's packets to an observer.
func (w World) Record(o *record.Observer, host int) {
	o.TakenAt = w.TakenAt[host]
	match := o.Match("made", w.Info)
	flows, links, streams := map[[2]int]*dissect.Flow{}, map[[2]int]dissect.Link{}, map[string]dissect.Stream{}
	for i, e := range w.events(host) {
		ends := [2]int{min(e.from, e.to), max(e.from, e.to)}
		if flows[ends] == nil {
			flows[ends] = &dissect.Flow{Transport: capture.UDP, Ends: [2]netip.AddrPort{Address(ends[0]), Address(ends[1])}}
			links[ends] = o.Link(flows[ends])
		}
		if e.from > e.to {
			e.info.From = 1
		}
		key := fmt.Sprint(e.from, e.to, e.info.Player, e.info.Kind)
		if streams[key] == nil {
			streams[key] = match.Stream(links[ends], e.info)
		}
		if w.Clock != nil {
			e.at = w.Clock(host, e.at)
		}
		onWire := e.tick
		if period := w.Info.TickPeriod; period > 0 {
			onWire, e.tick = e.tick%period, e.tick-w.Begins[host]/period*period
		}
		at := dissect.Place{Flow: flows[ends], From: e.info.From, Frame: i + 1, Time: capture.Time(1e18).Add(e.at)}
		packet := &dissect.Packet{Place: at}
		if w.Flags != nil {
			packet.Direction = w.Flags(host, e.from)
		}
		links[ends].Packet(packet, fmt.Append(nil, e.info.Player, e.info.Kind, e.info.Relayed, e.from, onWire, e.value))
		streams[key].Add(dissect.Sample{Tick: e.tick, Frame: at.Frame, Time: at.Time, Value: e.value})
	}
	match.Close()
}

// events returns what a host's capture holds, in order.
func (w World) events(host int) (seen []event) {
	delay := cmp.Or(w.Delay, Delay)
	// hop sends a value, and returns what arrives.
	hop := func(e event) []byte {
		arrived := e.value
		if w.Change != nil && e.value != nil && e.info.Kind == dissect.Input {
			player, _ := strconv.Atoi(cmp.Or(e.info.Player, strconv.Itoa(e.from)))
			arrived = w.Change(e.from, e.to, player, e.tick, slices.Clone(e.value))
		}
		if host == e.to {
			e.at, e.value = e.at+delay, arrived
		}
		isDropped := e.tick < w.Begins[host] || w.Drops != nil && w.Drops(host, e.from, e.info.Kind, e.tick)
		if (host == e.from || host == e.to) && e.value != nil && !isDropped {
			seen = append(seen, e)
		}
		return arrived
	}
	for tick := range int64(cmp.Or(w.Ticks, Ticks)) {
		for player := range cmp.Or(w.Players, 2) {
			w.play(player, tick, delay, hop)
		}
	}
	slices.SortStableFunc(seen, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return seen
}

func (w World) play(player int, tick int64, delay time.Duration, hop func(event) []byte) {
	// Players send at moments of their own, as real ones do.
	at := time.Duration(tick)*tickLength + time.Duration(player)*9001*time.Microsecond + time.Duration(tick*tick%97)*time.Microsecond
	e := event{at: at, from: player, tick: tick, value: []byte{byte(rand.New(rand.NewPCG(w.Seed+uint64(player)<<32, uint64(tick/3))).Uint32())}}
	if w.Input != nil {
		e.value[0] = w.Input(player, tick)
	}
	if !w.Anonymous {
		e.info.Player = strconv.Itoa(player)
	}
	if w.HasServer {
		e.to = Server
		e.value = hop(e)
		e.from, e.at, e.info.Relayed = Server, at+delay, true
	}
	for e.to = 0; e.to < cmp.Or(w.Players, 2); e.to++ {
		if e.to == player {
			continue
		}
		if arrived := hop(e); w.HasEchoes {
			hop(event{e.at + delay + 50*time.Microsecond, e.to, e.from, dissect.StreamInfo{Kind: dissect.Echo, Player: e.info.Player}, tick, arrived})
		}
		if sum := e; w.Checksum != nil && tick%10 == 0 {
			sum.info.Kind, sum.value = dissect.State, []byte{w.Checksum(player, tick)}
			hop(sum)
		}
	}
}
