package stages_test

import (
	"cmp"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var evenings = flag.Uint64("evenings", 150, "the number of made-up series of matches in each test")

// duel says nothing on the wire of which match a packet is of.
const duel = `
protocol: duel
transport: udp
endian: little
header: {magic: {type: u16, is: 0x4c44}, kind: u8, player: u8}
messages:
  hello: {when: kind == 1, fields: {seed: u32}, setup: [seed]}
  input: {when: kind == 2, fields: {tick: u16, pad: u16}, input: {player: player, tick: tick, value: pad}}
  sync: {when: kind == 3, fields: {tick: u16, crc: u32}, state: {player: player, tick: tick, value: crc}}
`

const (
	duelTicks = 120
	duelStep  = 20 * time.Millisecond
)

// evening is matches between two players, one after another on the same ports.
type evening struct {
	hasServer, hasChecksums bool
	greeters                int           // the players below this number say hello
	scripted                int           // the ticks that are alike in every match
	lobby, pause            time.Duration // between the hellos, and between the matches
	oddSeed                 uint32        // added to that of player 1
	relayAlters             int           // it passes on a wrong copy of player 0's input at this tick first, unless that is 0
}

func randomEvening(r *rand.Rand) evening {
	return evening{
		hasServer: r.IntN(3) == 0, hasChecksums: r.IntN(2) == 0, greeters: 1 + min(1, r.IntN(4)), scripted: []int{0, 0, 60, 110, duelTicks}[r.IntN(5)],
		lobby: []time.Duration{0, 0, 5 * time.Second}[r.IntN(3)], pause: time.Duration(1+r.IntN(6)) * time.Second,
	}
}

// part is what a capture may lack of a match: a player's hello, or a half of the play.
type part struct{ match, n int }

// capture returns the parts of two matches that a player's host holds.
func (e evening) capture(host int, holds func(part) bool) prototest.Capture {
	c := prototest.Capture{Name: fmt.Sprint("host", host)}
	send := func(p part, at time.Duration, player int, kind byte, fields ...any) {
		data := []byte{0x44, 0x4c, kind, byte(player)}
		for _, field := range fields {
			data, _ = binary.Append(data, binary.LittleEndian, field)
		}
		from, to := worldtest.Address(host), worldtest.Address(1-host)
		if e.hasServer {
			to = worldtest.Address(worldtest.Server)
		}
		if player != host {
			from, to, at = to, from, at+worldtest.Delay
		}
		if holds(p) {
			c.UDP(at+time.Duration(player)*9*time.Millisecond, from, to, data)
		}
	}
	for match := range 2 {
		start := time.Duration(match) * (e.lobby + (duelTicks+1)*duelStep + e.pause)
		seeds := [2]uint32{uint32(100 + match), uint32(100+match) + e.oddSeed}
		for player := range e.greeters {
			send(part{match, player}, start+time.Duration(player)*e.lobby, player, 1, seeds[player])
		}
		for n := range 2 * duelTicks {
			tick, player := n/2, n%2
			p, at := part{match, 2 + 2*tick/duelTicks}, start+e.lobby+time.Duration(1+tick)*duelStep
			script := uint64(player)
			if tick >= e.scripted {
				script += 2 * uint64(match)
			}
			pad := uint16(rand.New(rand.NewPCG(script, uint64(tick/3))).Uint32())
			if tick == e.relayAlters && tick > 0 && player == 0 && host == 1 {
				send(p, at, player, 2, uint16(tick), pad+1)
			}
			send(p, at+time.Millisecond, player, 2, uint16(tick), pad)
			if e.hasChecksums && tick%10 == 9 {
				send(p, at, player, 3, uint16(tick), seeds[player]*uint32(tick)*0x9e3779b1)
			}
		}
	}
	return c
}

// serversCapture holds both players' packets, half way.
func (e evening) serversCapture(holds func(part) bool) prototest.Capture {
	const lastOfSource = 15
	c := prototest.Capture{Name: "server", Packets: slices.Concat(e.capture(0, holds).Packets, e.capture(1, holds).Packets)}
	for i, p := range c.Packets {
		way := worldtest.Delay/2 - 100*time.Microsecond
		if p.Data[lastOfSource] == worldtest.Address(worldtest.Server).Addr().As4()[3] {
			way = -way
		}
		c.Packets[i].Time = p.Time.Add(way)
	}
	slices.SortStableFunc(c.Packets, func(a, b capture.Packet) int { return cmp.Compare(a.Time, b.Time) })
	return c
}

func diffDuel(t *testing.T, captures ...prototest.Capture) *desync.Result {
	protocol, err := describe.Parse("duel.yaml", []byte(duel))
	if err != nil {
		t.Fatal(err)
	}
	return prototest.Diff(t, analyze.Options{Protocols: []dissect.Protocol{protocol}}, captures...)
}

// lacksAMatch reports whether two captures both hold a hello of each match, with
// no play between. That is just what a long wait in a lobby looks like.
func lacksAMatch(a, b []part) bool {
	both := slices.DeleteFunc(slices.Clone(a), func(p part) bool { return !slices.Contains(b, p) })
	hasHellos := slices.ContainsFunc(both, func(p part) bool { return p.match == 0 && p.n < 2 && slices.Contains(both, part{1, 1 - p.n}) })
	return hasHellos && !slices.ContainsFunc(slices.Concat(a, b), func(p part) bool { return p.match == 0 && p.n >= 2 })
}

func TestNoPartsOfSoundMatchesMakeADesync(t *testing.T) {
	for seed := range *evenings {
		r := rand.New(rand.NewPCG(seed, 5))
		e := randomEvening(r)
		var held [2][]part
		var captures []prototest.Capture
		for host := range held {
			isStretch, first, length := r.IntN(2) == 0, r.IntN(8), 1+r.IntN(8)
			for n := range 8 {
				if isStretch && (n-first+8)%8 < length || !isStretch && r.IntN(2) == 0 {
					held[host] = append(held[host], part{n / 4, n % 4})
				}
			}
			captures = append(captures, e.capture(host, func(p part) bool { return slices.Contains(held[host], p) }))
		}
		sets := [][]prototest.Capture{captures[:1], captures}
		if lacksAMatch(held[0], held[1]) {
			sets = sets[:1]
		}
		for _, given := range sets {
			if result := diffDuel(t, given...); result.Verdict == desync.Desync {
				t.Errorf("seed %d, %d captures of %+v with %v: %s", seed, len(given), e, held, result.Summary)
			}
		}
	}
}

func TestReplayedScriptsAreNotOneMatch(t *testing.T) {
	for seed := range *evenings {
		e := randomEvening(rand.New(rand.NewPCG(seed, 6)))
		first, second := e.capture(0, func(p part) bool { return p.match == 0 }), e.capture(1, func(p part) bool { return p.match == 1 })
		seconds := []prototest.Capture{second}
		if e.greeters == 2 { // even if the clocks put them at one time
			seconds = append(seconds, second.Shift(first.Packets[0].Time.Sub(second.Packets[0].Time)))
		}
		for _, second := range seconds {
			if result := diffDuel(t, first, second); result.Verdict != desync.Inconclusive {
				t.Errorf("%+v: %s", e, result.Summary)
			}
		}
	}
}

func TestSeedsOfOneMatchThatDifferAreADesync(t *testing.T) {
	for seed := range *evenings {
		e := randomEvening(rand.New(rand.NewPCG(seed, 7)))
		e.greeters, e.oddSeed = 2, 1000
		isFirst := func(p part) bool { return p.match == 0 }
		sets := [][]prototest.Capture{{e.capture(0, isFirst), e.capture(1, isFirst).Shift(time.Hour)}}
		if e.lobby == 0 || e.hasChecksums { // or else one capture may lack a whole match between the hellos
			sets = append(sets, sets[0][:1])
		}
		for _, given := range sets {
			if result := diffDuel(t, given...); result.Verdict != desync.Desync || result.Matches[0].Differences[0].Cause != desync.Setup {
				t.Errorf("%d captures of %+v: %s", len(given), e, result.Summary)
			}
		}
	}
}
