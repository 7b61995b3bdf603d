package describe_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/fixtures"
)

const skirmishPath = "../../fixtures/captures/own-protocol/skirmish.yaml"

func load(t testing.TB, paths ...string) (options analyze.Options) {
	t.Helper()
	for _, path := range paths {
		p, err := describe.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		options.Protocols = append(options.Protocols, p)
	}
	return options
}

func shipped(t testing.TB) analyze.Options {
	return load(t, "../../docs/examples/lockstep.yaml", "../../docs/examples/lobby.yaml")
}

// outcome is the verdict and, for a desync, its cause and tick.
func outcome(r *desync.Result) string {
	if r.Verdict != desync.Desync {
		return string(r.Verdict)
	}
	first := r.Matches[0].Differences[0]
	return fmt.Sprint(first.Cause, " ", first.Tick)
}

func pair(t testing.TB, folder string) []prototest.Capture {
	return []prototest.Capture{prototest.Sample(t, folder+"/a.pcap"), prototest.Sample(t, folder+"/b.pcap")}
}

func TestSkirmish(t *testing.T) {
	for name, want := range map[string]string{"clean": "agree", "altered": "altered 246", "state": "state 390"} {
		captures := pair(t, "own-protocol/skirmish-"+name)
		for range 2 {
			found := prototest.Run(t, load(t, skirmishPath), captures...)
			if got := outcome(found.Result); got != want || len(found.Messages) != len(captures[0].Packets)+len(captures[1].Packets) {
				t.Errorf("%s: %s from %d messages, want %s", name, got, len(found.Messages), want)
			}
			slices.Reverse(captures)
		}
	}
}

func TestCaptureThatStartsAfterTheWrap(t *testing.T) {
	captures := pair(t, "own-protocol/skirmish-clean")
	r := prototest.Diff(t, load(t, skirmishPath), captures[0], captures[1].Keep(func(i int) bool { return i > 700 }))
	if r.Verdict != desync.Agree || r.Matches[0].Inputs < 400 {
		t.Errorf("%s", r.Summary)
	}
}

var lockstepCases = []string{"clean", "altered", "altered-stall", "late-nat", "missing", "ping-pong", "rough-network", "seed"}

func TestExamplesGiveTheBuiltInVerdicts(t *testing.T) {
	for _, name := range lockstepCases {
		captures := pair(t, "core/lockstep-"+name)
		for _, some := range [][]prototest.Capture{captures, captures[:1], captures[1:]} {
			want, got := prototest.Diff(t, analyze.Options{}, some...), prototest.Diff(t, shipped(t), some...)
			if outcome(got) != outcome(want) {
				t.Errorf("%s, %d captures: %s\nwant %s", name, len(some), got.Summary, want.Summary)
			}
		}
	}
}

func TestDatagramsThatOffloadingJoined(t *testing.T) {
	for _, name := range []string{"udp-gro", "udp-gso"} {
		captures := pair(t, "wrapped/"+name)
		want, got := prototest.Run(t, analyze.Options{}, captures...), prototest.Run(t, shipped(t), captures...)
		if got.Result.Verdict != desync.Agree || len(got.Messages) != len(want.Messages) || got.Result.Summary != want.Result.Summary {
			t.Errorf("%s: %s from %d messages; want %s from %d", name, got.Result.Summary, len(got.Messages), want.Result.Summary, len(want.Messages))
		}
	}
}

func TestExamplesGiveTheBuiltInFields(t *testing.T) {
	lines := func(found prototest.Findings) (all []string) {
		for _, m := range found.Messages {
			// The built-in dissectors derive these two from earlier packets.
			fields := slices.DeleteFunc(m.Fields(), func(f dissect.Field) bool { return f.Name == "number" || f.Name == "round_trip_ms" })
			all = append(all, fmt.Sprintf("%6d %s %s %s", m.Frame, m.Flow.Protocol, m.Kind, slices.Sorted(slices.Values(flatten("", fields)))))
		}
		return slices.Sorted(slices.Values(all))
	}
	for _, name := range []string{"lobby-roster", "lockstep-seed", "lockstep-rough-network"} {
		c := prototest.Sample(t, "core/"+name+"/a.pcap")
		want, got := prototest.Run(t, analyze.Options{}, c), prototest.Run(t, shipped(t), c)
		if diff := cmp.Diff(lines(want), lines(got)); diff != "" || len(got.Messages) == 0 {
			t.Errorf("%s (-built-in +described):\n%.2000s", name, diff)
		}
		if got.Codes()["lockstep.parity"] != want.Codes()["lockstep.parity"] {
			t.Errorf("%s: alerts %v, want %v", name, got.Codes(), want.Codes())
		}
	}
}

func TestOtherTrafficIsLeftAlone(t *testing.T) {
	options := load(t, skirmishPath, "../../docs/examples/lockstep.yaml", "../../docs/examples/lobby.yaml")
	noise, random := prototest.Capture{Name: "noise"}, rand.NewChaCha8([32]byte{})
	for i := range 20_000 {
		payload := make([]byte, []int{13, 10, 13, 4 + i%40}[i%4])
		if i%4 != 2 {
			_, _ = random.Read(payload)
		}
		noise.UDP(time.Duration(i)*time.Millisecond, netip.AddrPortFrom(north.Addr(), uint16(1000+i%400)), south, payload)
	}
	for _, c := range []prototest.Capture{noise, prototest.Sample(t, "ggpo/clean/A.pcap"), prototest.Sample(t, "doom/clean/alice.pcap"), prototest.Sample(t, "core/board-udp-rle/a.pcap")} {
		for _, m := range prototest.Run(t, options, c).Messages {
			if slices.Contains([]string{"skirmish", "lockstep", "lobby"}, m.Flow.Protocol) {
				t.Fatalf("%s: frame %d is taken for %s", c.Name, m.Frame, m.Flow.Protocol)
			}
		}
	}
}

func TestLooseDescriptionsLeaveOtherTrafficAlone(t *testing.T) {
	options := analyze.Options{Protocols: []dissect.Protocol{
		parse(t, "protocol: loose\nheader: {kind: u8}\nmessages: {move: {when: kind == 99, fields: {x: u8}}, other: {fields: {rest: bytes}}}"),
		parse(t, "protocol: loose-tcp\ntransport: tcp\nsize: 24\nfields: {turn: u32}"),
	}}
	for _, name := range []string{"core/lockstep-clean/a.pcap", "atlas/packed/capture.pcap", "frozen-bubble/e-lobby-vocabulary/script.pcap"} {
		if counts := prototest.Run(t, options, prototest.Sample(t, name)).Summaries[0].Messages; counts["loose"]+counts["loose-tcp"] > 0 {
			t.Errorf("%s: %v", name, counts)
		}
	}
}

func TestExampleFindsWhatTheSimulatorPlants(t *testing.T) {
	for seed := range uint64(20) {
		var files [2]bytes.Buffer
		truth, err := fixtures.Scenario{
			Seed: seed, Duration: 4 * time.Second, PingPong: seed%2 == 0, Lobby: true,
			Network: fixtures.Network{Delay: 5 * time.Millisecond, Jitter: 4 * time.Millisecond, Loss: 0.05, Duplication: 0.01, Reordering: 0.03, Corruption: 0.02, NAT: seed%3 == 0},
			Fault:   fixtures.Fault{Cause: []desync.Cause{"", desync.Altered, desync.Missing, desync.Contradicted, desync.Setup}[seed%5], At: 2 * time.Second},
		}.Write(t.Context(), fixtures.Pair{North: &files[0], South: &files[1]}, fixtures.Pair{})
		if err != nil {
			t.Fatal(err)
		}
		want := "agree"
		if truth.Cause != "" {
			want = fmt.Sprint(truth.Cause, " ", truth.Tick)
		}
		r := prototest.Diff(t, shipped(t), prototest.Parse(t, "north", files[0].Bytes()), prototest.Parse(t, "south", files[1].Bytes()))
		if wrapped := fmt.Sprint(truth.Cause, " ", truth.Tick+1<<32); outcome(r) != want && outcome(r) != wrapped {
			t.Errorf("seed %d: %s; want %s", seed, r.Summary, want)
		}
	}
}

func TestHoleLongerThanTheTicksWrap(t *testing.T) {
	n := network{}
	n.play(round{hosts: []byte{1, 2}, last: 900})
	captures := n.captures(1, 2)
	captures[1] = captures[1].Keep(func(i int) bool { return i < 600 || i > 1100 })
	found := prototest.Run(t, analyze.Options{Protocols: []dissect.Protocol{parse(t, arena)}}, captures...)
	if found.Result.Verdict != desync.Agree || len(found.Alerts) > 0 {
		t.Errorf("%s %v", found.Result.Summary, found.Codes())
	}
}

// arena has a one-byte tick for inputs and a full one for checksums.
const arena = `
protocol: arena
header: {magic: {type: u16, is: 0xa7e4}, kind: u8, room: u8, seat: u8}
messages:
  hello: {when: kind == 0, fields: {seed: u8}, setup: seed}
  pad: {when: kind == 1, fields: {turn: u8, keys: u8}, input: {player: seat, tick: turn, value: keys}}
  relay: {when: kind == 2, fields: {turn: u8, keys: u8}, input: {player: seat, tick: turn, value: keys, relayed: true}}
  sum: {when: kind == 3, fields: {turn: u32, sum: u8}, state: {player: seat, tick: turn, value: sum}}
`

// network holds the capture of each host, by the last byte of its address.
type network map[byte]*prototest.Capture

const server = 100

func address(host byte) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, host}), 7000)
}

func (n network) send(at time.Duration, from, to byte, body ...byte) {
	for i, host := range []byte{from, to} {
		if n[host] == nil {
			n[host] = &prototest.Capture{Name: fmt.Sprint("host", host)}
		}
		n[host].UDP(at+time.Duration(i)*time.Millisecond, address(from), address(to), append([]byte{0xa7, 0xe4}, body...))
	}
}

func (n network) captures(hosts ...byte) (captures []prototest.Capture) {
	for _, host := range hosts {
		slices.SortStableFunc(n[host].Packets, func(a, b capture.Packet) int { return int(a.Time - b.Time) })
		captures = append(captures, *n[host])
	}
	return captures
}

// round is a match of arena.
type round struct {
	start       time.Duration
	hosts       []byte
	room, seed  byte
	first, last int // ticks
	viaServer   bool
	alterAt     int // the server changes player 0's input for the last player
	divergeAt   int // the last player's checksums differ from here on
}

const tickTime = 16 * time.Millisecond

func (n network) play(r round) {
	for seat, host := range r.hosts {
		targets := slices.Delete(slices.Clone(r.hosts), seat, seat+1)
		if r.viaServer {
			targets = []byte{server}
		}
		for _, target := range targets {
			r.speak(n, byte(seat), host, target)
		}
	}
}

func (r round) speak(n network, seat, host, target byte) {
	n.send(r.start, host, target, 0, r.room, seat, r.seed)
	random := rand.New(rand.NewPCG(uint64(r.start)+uint64(r.room), uint64(seat)))
	last := r.hosts[len(r.hosts)-1]
	for tick := r.first; tick <= r.last; tick++ {
		at, keys := r.start+time.Duration(1+tick-r.first)*tickTime+time.Duration(seat)*100*time.Microsecond, byte(random.Uint32())
		n.send(at, host, target, 1, r.room, seat, byte(tick), keys)
		for _, other := range r.hosts {
			if r.viaServer && other != host {
				passed := keys
				if tick > 0 && tick == r.alterAt && seat == 0 && other == last {
					passed++
				}
				n.send(at+2*time.Millisecond, server, other, 2, r.room, seat, byte(tick), passed)
			}
		}
		if sum := byte(tick) ^ r.seed; tick%20 == 19 {
			if r.divergeAt > 0 && tick >= r.divergeAt && host == last {
				sum++
			}
			n.send(at+5*time.Millisecond, host, target, append(binary.BigEndian.AppendUint32([]byte{3, r.room, seat}, uint32(tick)), sum)...)
		}
	}
}

func TestMatches(t *testing.T) {
	two, three := []byte{1, 2}, []byte{1, 2, 3}
	const justAfter, later = 302 * tickTime, time.Minute
	for _, c := range []struct {
		name, extra string
		rounds      []round
		hosts       []byte
		want        string
		matches     int
	}{
		{"a mesh", "", []round{{hosts: three, last: 300}}, three, "agree", 1},
		{"a mesh that diverges", "", []round{{hosts: three, last: 300, divergeAt: 270}}, three, "state 279", 1},
		{"full ticks from narrow ones", "", []round{{hosts: two, first: 1000, last: 1300, divergeAt: 1200}}, two, "state 1219", 1},
		{"a relay", "", []round{{hosts: three, last: 300, viaServer: true}}, []byte{1, 2, 3, server}, "agree", 1},
		{"a relay that alters, from the clients", "", []round{{hosts: two, last: 300, viaServer: true, alterAt: 280}}, two, "altered 280", 1},
		{"a relay that alters, from the server", "", []round{{hosts: three, last: 300, viaServer: true, alterAt: 280}}, []byte{server}, "altered 280", 1},
		{"a rematch at once", "", []round{{hosts: two, last: 300}, {start: justAfter, hosts: two, seed: 1, last: 300}}, two, "agree", 2},
		{"a rematch with the same seed", "", []round{{hosts: two, last: 300}, {start: later, hosts: two, last: 300}}, two, "agree", 2},
		{"a rematch that diverges", "", []round{{hosts: two, last: 300}, {start: later, hosts: two, seed: 1, last: 300, divergeAt: 50}}, two, "state 59", 2},
		{"the server's next match", "", []round{{hosts: two, last: 300, viaServer: true}, {start: justAfter, hosts: []byte{3, 4}, seed: 1, last: 300, viaServer: true}}, []byte{server}, "agree", 2},
		{"two rooms at once", "match: room", []round{{hosts: two, last: 300, viaServer: true}, {room: 1, hosts: []byte{3, 4}, seed: 1, last: 300, viaServer: true}}, []byte{server}, "agree", 2},
	} {
		n := network{}
		for _, r := range c.rounds {
			n.play(r)
		}
		found := prototest.Run(t, analyze.Options{Protocols: []dissect.Protocol{parse(t, arena+c.extra)}}, n.captures(c.hosts...)...)
		if got := outcome(found.Result); got != c.want || len(found.Result.Matches) != c.matches {
			t.Errorf("%s: %s in %d matches, want %s in %d: %s", c.name, got, len(found.Result.Matches), c.want, c.matches, found.Result.Summary)
		}
		if strings.HasPrefix(c.want, "agree") && len(found.Alerts) > 0 {
			t.Errorf("%s: %s", c.name, found.Alerts[0].Text)
		}
	}
}
