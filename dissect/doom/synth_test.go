package doom_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// This file writes the traffic of made-up matches. It shares no code with the
// decoder.

// command is one player's input for one wire tic.
type command struct {
	forward, side              int8
	turn                       int16
	buttons, consistancy, chat uint8
}

// appendDiff encodes what changed as the game does, which compares whole turns
// even when it sends only their upper byte.
func (c command) appendDiff(b []byte, before command, lowres bool) []byte {
	turn := binary.BigEndian.AppendUint16(nil, uint16(c.turn))
	if lowres {
		turn = []byte{byte(c.turn / 256)}
	}
	flagsAt := len(b)
	b = append(b, 0)
	for bit, field := range []struct {
		changed bool
		value   []byte
	}{
		{c.forward != before.forward, []byte{byte(c.forward)}},
		{c.side != before.side, []byte{byte(c.side)}},
		{c.turn != before.turn, turn},
		{c.buttons != before.buttons, []byte{c.buttons}},
		{c.consistancy != before.consistancy, []byte{c.consistancy}},
		{c.chat != 0, []byte{c.chat}},
	} {
		if field.changed {
			b[flagsAt] |= 1 << bit
			b = append(b, field.value...)
		}
	}
	return b
}

// change alters a player's input at one tic on its way up, or down to one client.
type change struct {
	tic, player int
	to          int // a client, or toServer
	apply       func(*command)
}

const toServer = -1

// plan describes a match. Clients are the players and then the observers.
type plan struct {
	seed               uint64
	players, observers int
	tics               int
	ticdup, extratics  int
	lowres             bool
	hosted             bool // player 0's process is the server
	port               uint16
	clientPort         uint16
	startAt            time.Duration
	leaves             map[int]int // a player's first tic that is never sent
	patched            map[int]bool
	fineTurner         int // from 1: a player that does not round its turns
	changes            []change
	noGoodbye          bool
	script             func(player, tic int) command // in place of random inputs and latencies
}

var clientNames = []string{"ann", "ben", "cat", "dan", "eve", "fay", "gus", "hal", "ivy"}

type datagram struct {
	at       time.Duration
	src, dst netip.AddrPort
	data     []byte
}

// show is the traffic of one or more matches, as each host saw it.
type show struct {
	plan
	random *rand.Rand
	inputs [][]command // by player and tic, of the latest match
	seen   map[string][]datagram
}

func play(plans ...plan) *show {
	s := &show{seen: map[string][]datagram{}}
	for _, p := range plans {
		p.players, p.tics, p.ticdup = cmp.Or(p.players, 2), cmp.Or(p.tics, 600), cmp.Or(p.ticdup, 1)
		p.port, p.clientPort = cmp.Or(p.port, 2342), cmp.Or(p.clientPort, 40000)
		s.plan, s.random = p, rand.New(rand.NewPCG(p.seed, 1))
		s.makeInputs()
		s.lobby()
		s.game()
	}
	return s
}

func (s *show) makeInputs() {
	s.inputs = make([][]command, s.players)
	for player := range s.inputs {
		var c command
		for tic := range s.tics {
			if s.random.IntN(12) == 0 {
				c.forward, c.side = int8(25*s.random.IntN(5)-50), int8(40*s.random.IntN(3)-40)
			}
			if s.random.IntN(4) == 0 {
				c.turn = int16(s.random.IntN(2400) - 1200)
				if s.lowres && s.fineTurner != player+1 {
					c.turn &^= 0xff
				}
			}
			if s.random.IntN(20) == 0 {
				c.buttons = uint8(s.random.IntN(4))
			}
			if tic >= 128 {
				c.consistancy = uint8(s.random.Uint32())
			}
			if s.script != nil {
				c = s.script(player, tic)
			}
			s.inputs[player] = append(s.inputs[player], c)
		}
	}
}

func (s *show) server() netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr("10.9.0.1"), s.port)
}

func (s *show) address(client int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 9, 0, byte(10 + client)}), s.clientPort+uint16(client))
}

// clients lists those whose connections reach the wire.
func (s *show) clients() (list []int) {
	for client := range s.players + s.observers {
		if client > 0 || !s.hosted {
			list = append(list, client)
		}
	}
	return list
}

func (s *show) seatOf(client int) byte {
	if client >= s.players {
		return 0xff
	}
	return byte(client)
}

func (s *show) delay() time.Duration {
	return 300*time.Microsecond + time.Duration(s.random.IntN(200))*time.Microsecond
}

func (s *show) up(at time.Duration, client int, sent, arrived []byte) {
	at += s.startAt
	s.seen[clientNames[client]] = append(s.seen[clientNames[client]], datagram{at, s.address(client), s.server(), sent})
	s.seen["server"] = append(s.seen["server"], datagram{at + s.delay(), s.address(client), s.server(), arrived})
}

func (s *show) down(at time.Duration, client int, sent, arrived []byte) {
	at += s.startAt
	s.seen["server"] = append(s.seen["server"], datagram{at, s.server(), s.address(client), sent})
	s.seen[clientNames[client]] = append(s.seen[clientNames[client]], datagram{at + s.delay(), s.server(), s.address(client), arrived})
}

// exchange sends a message and, as soon as it has arrived, its answer.
func (s *show) exchange(at time.Duration, client int, ask, answer func(time.Duration, int, []byte, []byte), question, reply []byte) {
	ask(at, client, question, question)
	answer(at+550*time.Microsecond, client, reply, reply)
}

func flagByte(isSet bool) byte {
	if isSet {
		return 1
	}
	return 0
}

func (s *show) digests(client int) []byte {
	return append(bytes.Repeat([]byte{0xaa}, 20), bytes.Repeat([]byte{0xb0 + flagByte(s.patched[client])}, 20)...)
}

const (
	version  = "Chocolate Doom 3.1.0\x00"
	protocol = "CHOCOLATE_DOOM_0\x00"
)

func (s *show) syn(client int) []byte {
	return slices.Concat([]byte("\x00\x00\x56\xab\xe1\x8c"+version+"\x01"+protocol),
		[]byte{3, 0, flagByte(s.lowres), flagByte(client >= s.players), 8, 1}, s.digests(client), []byte("\x00"+clientNames[client]+"\x00"))
}

func (s *show) waitingData(client, ready int) []byte {
	b := []byte{0, 4, byte(s.players), byte(s.observers), byte(ready), 8, flagByte(client == 0), s.seatOf(client)}
	for player := range s.players {
		address := s.address(player).String()
		if player == 0 && s.hosted {
			address = "local client"
		}
		b = fmt.Appendf(b, "%s\x00%s\x00", clientNames[player], address)
	}
	return append(append(b, s.digests(0)...), 1)
}

func (s *show) gameStart(sequence byte, players int, seat byte) []byte {
	b := []byte{0x80, 5, sequence, byte(s.ticdup), byte(s.extratics), 0, 0, 0, 0, 1, 1, 2, 6, flagByte(s.lowres), 1, 0, 0, 0, 0, 0xff, 0x40, byte(players), seat}
	return append(b, make([]byte, players)...)
}

func (s *show) lobby() {
	const ms = time.Millisecond
	for _, client := range s.clients() {
		at := time.Duration(client) * 10 * ms
		s.exchange(at, client, s.up, s.down, s.syn(client), []byte("\x80\x00\x00"+version+protocol))
		s.up(at+1100*time.Microsecond, client, []byte{0, 10, 1}, []byte{0, 10, 1})
		s.down(at+200*ms, client, s.waitingData(client, 0), s.waitingData(client, 0))
		s.exchange(at+400*ms, client, s.down, s.up, []byte{0x80, 15, 1, byte(s.players)}, []byte{0, 10, 2})
		s.exchange(at+600*ms, client, s.up, s.down, s.gameStart(0, 1, 0), []byte{0, 10, 1})
		s.down(at+700*ms, client, s.waitingData(client, s.players), s.waitingData(client, s.players))
		s.exchange(900*ms, client, s.down, s.up, s.gameStart(2, s.players, s.seatOf(client)), []byte{0, 10, 3})
	}
}

// timeOf is when the players make their inputs for a tic.
func (s *show) timeOf(tic int) time.Duration {
	return time.Second + time.Duration(tic*s.ticdup)*time.Second/35
}

func (s *show) lastOf(client int) int { return cmp.Or(s.leaves[client], s.tics) - 1 }

// appendInput encodes an input as it is after the hops named.
func (s *show) appendInput(b []byte, player, tic int, hops ...int) []byte {
	input := func(tic int) (c command) {
		if tic >= 0 {
			c = s.inputs[player][tic]
		}
		for _, change := range s.changes {
			if change.tic == tic && change.player == player && slices.Contains(hops, change.to) {
				change.apply(&c)
			}
		}
		return c
	}
	return input(tic).appendDiff(b, input(tic-1), s.lowres)
}

func (s *show) upData(player, newest int, latency byte, hops ...int) []byte {
	first := max(0, newest-s.extratics)
	b := []byte{0, 6, byte(newest), byte(first), byte(newest - first + 1)}
	for tic := first; tic <= newest; tic++ {
		b = s.appendInput(append(b, 0, latency), player, tic, hops...)
	}
	return b
}

func (s *show) downData(client, newest int, latency byte, hops ...int) []byte {
	first := max(0, newest-s.extratics)
	b := []byte{0, 6, byte(first), byte(newest - first + 1)}
	for tic := first; tic <= newest; tic++ {
		b = append(b, 0, latency, 0)
		maskAt := len(b) - 1
		for player := range s.players {
			if player != client && tic <= s.lastOf(player) {
				b[maskAt] |= 1 << player
				b = s.appendInput(b, player, tic, hops...)
			}
		}
	}
	return b
}

func (s *show) game() {
	for _, client := range s.clients() {
		for tic := range s.lastOf(client) + 1 {
			at, latency := s.timeOf(tic), byte(s.random.IntN(6))
			if s.script != nil {
				latency = 0
			}
			if client < s.players {
				s.up(at, client, s.upData(client, tic, latency), s.upData(client, tic, latency, toServer))
			} else if tic%7 == 0 {
				s.up(at, client, []byte{0, 7, byte(tic)}, []byte{0, 7, byte(tic)})
			}
			s.down(at+2*time.Millisecond, client, s.downData(client, tic, latency, toServer), s.downData(client, tic, latency, toServer, client))
		}
		if !s.noGoodbye {
			s.exchange(s.timeOf(s.lastOf(client))+5*time.Millisecond, client, s.up, s.down, []byte{0, 8}, []byte{0, 9})
		}
	}
}

// between returns what a host saw from one time to another; 0 stands for the end.
func (s *show) between(host string, from, to time.Duration) prototest.Capture {
	c := prototest.Capture{Name: host + ".pcap"}
	slices.SortStableFunc(s.seen[host], func(a, b datagram) int { return cmp.Compare(a.at, b.at) })
	for _, d := range s.seen[host] {
		if d.at >= from && (to == 0 || d.at < to) {
			c.UDP(d.at, d.src, d.dst, d.data)
		}
	}
	return c
}

// from returns the hosts' captures, begun at a time.
func (s *show) from(at time.Duration, hosts ...string) (captures []prototest.Capture) {
	for _, host := range hosts {
		captures = append(captures, s.between(host, at, 0))
	}
	return captures
}

func (s *show) captures(hosts ...string) []prototest.Capture { return s.from(0, hosts...) }

func (s *show) capture(host string) prototest.Capture { return s.captures(host)[0] }

// inject adds a datagram from the server to what a client saw.
func (s *show) inject(at time.Duration, client int, data []byte) {
	s.seen[clientNames[client]] = append(s.seen[clientNames[client]], datagram{at, s.server(), s.address(client), data})
}
