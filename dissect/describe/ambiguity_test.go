package describe_test

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func described(t testing.TB, text string) analyze.Options {
	return analyze.Options{Protocols: []dissect.Protocol{parse(t, text)}}
}

// Every packet of sparse comes again after 256 ticks, unless its one key differs.
const sparse = `
protocol: sparse
fields: {magic: {type: u16, is: 0xa7e4}, turn: u8, key: u8}
input: {tick: turn, value: key}
`

// playSparse returns two hosts' captures. The second gets another input at alterAt.
func playSparse(seed uint64, ticks, alterAt int) []prototest.Capture {
	sent, got, random := network{}, network{}, rand.New(rand.NewPCG(seed, 0))
	var keys [2]byte
	for tick := range ticks {
		for seat := range byte(2) {
			if random.IntN(12) == 0 {
				keys[seat] ^= 1
			}
			at, arrived := time.Duration(tick)*tickTime+time.Duration(seat)*3*time.Millisecond, keys[seat]
			if tick == alterAt && seat == 0 {
				arrived ^= 1
			}
			sent.send(at, 1+seat, 2-seat, byte(tick), keys[seat])
			got.send(at+time.Hour, 1+seat, 2-seat, byte(tick), arrived)
		}
	}
	return append(sent.captures(1), got.captures(2)...)
}

func TestPacketsThatRecurWithEachWrap(t *testing.T) {
	options := described(t, sparse)
	for seed := range uint64(12) {
		for alterAt, want := range map[int]string{-1: "agree", 2700: "altered 2700"} {
			captures, late := playSparse(seed, 3000, alterAt), seed%2
			captures[late] = captures[late].Keep(func(i int) bool { return i > 400*int(seed) })
			r := prototest.Diff(t, options, captures...)
			if outcome(r) != want || len(r.Matches) != 1 || (r.Sources[1].ClockOffset-time.Hour).Abs() > time.Millisecond {
				t.Errorf("seed %d: %s with clocks %v apart; want %s", seed, r.Summary, r.Sources[1].ClockOffset, want)
			}
		}
		if r := prototest.Diff(t, options, playSparse(seed, 2000, -1)[0], playSparse(seed+100, 2000, -1)[1]); r.Verdict != desync.Inconclusive {
			t.Errorf("seed %d, different matches: %s", seed, r.Summary)
		}
	}
}

func TestTwoMatchesAtOnceOnOnePort(t *testing.T) {
	for _, text := range []string{arena, strings.Replace(arena, ", relayed: true", "", 1)} {
		for alterAt, want := range map[int]string{0: "agree", 280: "altered 280"} {
			for _, hosts := range [][]byte{{server}, {1, 2, server}, {1, 2, 3, 4, server}} {
				n := network{}
				n.play(round{hosts: []byte{1, 2}, last: 300, viaServer: true, alterAt: alterAt})
				n.play(round{start: 300 * time.Millisecond, hosts: []byte{3, 4}, seed: 1, last: 300, viaServer: true})
				found := prototest.Run(t, described(t, text), n.captures(hosts...)...)
				if r := found.Result; outcome(r) != want || len(r.Matches) != 2 || r.Matches[1].Verdict != desync.Agree {
					t.Errorf("hosts %v: %s in %d matches, want %s in 2", hosts, r.Summary, len(r.Matches), want)
				}
				if codes := found.Codes(); codes["arena.desync"] != min(alterAt, 1) || len(codes) > min(alterAt, 1) {
					t.Errorf("hosts %v: alerts %v", hosts, codes)
				}
			}
		}
	}
}

func TestTwoMatchesOfWhichOnlyTheRelayedInputsShow(t *testing.T) {
	n := network{}
	for tick := range 700 {
		for host := range byte(4) { // idle for four seconds
			n.send(time.Duration(tick)*tickTime, server, 1+host, 2, 0, 0, byte(tick), byte(max(0, tick-250)/40)*(1+host/2))
		}
	}
	if found := prototest.Run(t, described(t, arena), n.captures(server)...); found.Result.Verdict == desync.Desync || found.Codes()["arena.desync"] > 0 {
		t.Errorf("%s %v", found.Result.Summary, found.Codes())
	}
}

func TestMatchesThatCannotBeToldApart(t *testing.T) {
	n := network{}
	for seed := range byte(2) { // the same scripted inputs in both
		n.play(round{hosts: []byte{1 + 2*seed, 2 + 2*seed}, seed: seed, last: 300, viaServer: true})
	}
	r := prototest.Diff(t, described(t, arena), n.captures(1, 2, 3, 4, server)...)
	if r.Verdict != desync.Inconclusive || !strings.Contains(r.Matches[0].Advice, "match: FIELD") {
		t.Errorf("%s %s", r.Summary, r.Matches[0].Advice)
	}
}

func TestTickThatLeaps(t *testing.T) {
	const text = "protocol: leap\nfields: {magic: {type: u16, is: 0xa7e4}, seat: u8, turn: u32, sum: u8}\nstate: {player: seat, tick: turn, value: sum}"
	for leap, want := range map[uint32]string{2e9: "state 2000000150", 3e9: "state 3000000150"} {
		n := network{}
		for tick := range uint32(200) {
			for seat := range byte(2) {
				turn, sum := tick+leap*(tick/100), byte(tick)+seat*byte(tick/150)
				n.send(time.Duration(tick)*tickTime, 1+seat, 2-seat, append(binary.BigEndian.AppendUint32([]byte{seat}, turn), sum)...)
			}
		}
		if r := prototest.Diff(t, described(t, text), n.captures(1, 2)...); outcome(r) != want {
			t.Errorf("%s, want %s", r.Summary, want)
		}
	}
}

func TestEarliestDesyncOfAMeshComesFirst(t *testing.T) {
	n := network{}
	n.play(round{hosts: []byte{1, 2}, last: 300, divergeAt: 270})
	n.play(round{start: tickTime, hosts: []byte{1, 3}, last: 300, divergeAt: 90})
	if r := prototest.Diff(t, described(t, strings.ReplaceAll(arena, "player: seat, ", "")), n.captures(1, 2, 3)...); outcome(r) != "state 99" {
		t.Error(r.Summary)
	}
}
