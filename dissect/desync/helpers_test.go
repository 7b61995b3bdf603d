package desync_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	ticks      = 300
	tickLength = 20 * time.Millisecond
	delay      = 4 * time.Millisecond
	server     = 9
)

// world is a made-up match that reports straight to a Collector. Host n plays
// player n, and its capture is named "n". Without a server the hosts form a mesh.
type world struct {
	players   int
	hasServer bool
	period    int64 // of tick numbers; 0 for none
	seed      uint64
	anonymous bool // the wire names no player
	// change returns what one hop makes of an input, or nil if it is lost.
	change func(from, to, player int, tick int64, value []byte) []byte
	// checksum, if set, is sent at every tenth tick.
	checksum func(player int, tick int64) byte
	// clock turns the true time into that of a host's capture.
	clock func(host int, t time.Duration) time.Duration
	// begins is the first tick in each host's capture.
	begins  map[int]int64
	takenAt map[int]netip.AddrPort
}

func address(host int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(10 + host)}), 7000)
}

func (w world) input(player int, tick int64) []byte {
	return []byte{byte(rand.New(rand.NewPCG(w.seed+uint64(player)<<32, uint64(tick/3))).Uint32())}
}

// tap is one host's capture.
type tap struct {
	world
	host     int
	recorder *desync.Recorder
	match    dissect.Match
	flows    map[[2]int]*dissect.Flow
	links    map[[2]int]dissect.Link
	streams  map[string]dissect.Stream
	frame    int
}

func (c *tap) see(from, to int, info dissect.StreamInfo, tick int64, sent time.Duration, value []byte) {
	if c.host != from && c.host != to || tick < c.begins[c.host] || value == nil {
		return
	}
	if c.host == to {
		sent += delay
	}
	if c.clock != nil {
		sent = c.clock(c.host, sent)
	}
	ends := [2]int{min(from, to), max(from, to)}
	if c.flows[ends] == nil {
		c.flows[ends] = &dissect.Flow{Transport: capture.UDP, Ends: [2]netip.AddrPort{address(ends[0]), address(ends[1])}}
		c.links[ends] = c.recorder.Link(c.flows[ends])
	}
	if from > to {
		info.From = 1
	}
	key := fmt.Sprint(from, to, info.Player, info.Kind)
	if c.streams[key] == nil {
		c.streams[key] = c.match.Stream(c.links[ends], info)
	}
	c.frame++
	at := dissect.Place{Flow: c.flows[ends], From: info.From, Frame: c.frame, Time: capture.Time(1e18).Add(sent)}
	c.links[ends].Packet(&dissect.Packet{Place: at}, fmt.Append(nil, key, tick, value))
	if c.period > 0 {
		tick -= c.begins[c.host] / c.period * c.period
	}
	c.streams[key].Add(dissect.Sample{Tick: tick, Frame: at.Frame, Time: at.Time, Value: value})
}

// record adds the captures of these hosts.
func (w world) record(collector *desync.Collector, hosts ...int) {
	for _, host := range hosts {
		c := &tap{
			world: w, host: host, recorder: collector.Capture(strconv.Itoa(host), w.takenAt[host], nil),
			flows: map[[2]int]*dissect.Flow{}, links: map[[2]int]dissect.Link{}, streams: map[string]dissect.Stream{},
		}
		c.match = c.recorder.Match("made", dissect.MatchInfo{TickPeriod: w.period})
		for tick := range int64(ticks) {
			for player := range w.players {
				c.play(player, tick)
			}
		}
		c.match.Close()
	}
}

func (c *tap) play(player int, tick int64) {
	now, info := time.Duration(tick)*tickLength, dissect.StreamInfo{Player: strconv.Itoa(player)}
	if c.anonymous {
		info.Player = ""
	}
	hop := func(from, to int, value []byte) []byte {
		arrived := value
		if c.change != nil && value != nil {
			arrived = c.change(from, to, player, tick, slices.Clone(value))
		}
		if c.host == to {
			value = arrived
		}
		c.see(from, to, info, tick, now, value)
		return arrived
	}
	from, value := player, c.input(player, tick)
	if c.hasServer {
		value = hop(player, server, value)
		from, now, info.Relayed = server, now+delay, true
	}
	for to := range c.players {
		if to == player {
			continue
		}
		hop(from, to, value)
		if c.checksum != nil && tick%10 == 0 {
			c.see(from, to, dissect.StreamInfo{Kind: dissect.State, Player: info.Player, Relayed: info.Relayed}, tick, now, []byte{c.checksum(player, tick)})
		}
	}
}

func newCollector() *desync.Collector {
	return desync.NewCollector(desync.Options{KeepSamples: desync.AllSamples, SeveralCaptures: true})
}

func (w world) diff(hosts ...int) *desync.Result {
	collector := newCollector()
	w.record(collector, hosts...)
	return collector.Result()
}

// flips changes player 0's input on one hop, at these ticks.
func flips(onFrom, onTo int, at ...int64) func(from, to, player int, tick int64, value []byte) []byte {
	return func(from, to, player int, tick int64, value []byte) []byte {
		if from == onFrom && to == onTo && player == 0 && slices.Contains(at, tick) {
			value[0] ^= 4
		}
		return value
	}
}

// outline is a Result in brief: its verdict, and each difference.
func outline(r *desync.Result) string {
	text := string(r.Verdict)
	for _, m := range r.Matches {
		for _, d := range m.Differences {
			text += fmt.Sprintf("; %s %d-%d by %s", d.Cause, d.Tick, d.LastTick, d.Player)
			for _, v := range d.Views {
				text += fmt.Sprintf(" %s@%s", v.Role, v.Source)
			}
			if d.Hop != "" {
				text += ", " + d.Hop
			}
		}
	}
	return text
}
