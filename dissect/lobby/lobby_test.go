package lobby_test

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/lobby"
)

const ms = time.Millisecond

var addresses = map[string]netip.AddrPort{
	"north": netip.MustParseAddrPort("192.0.2.10:4000"),
	"south": netip.MustParseAddrPort("192.0.2.20:4000"),
	"group": netip.MustParseAddrPort("239.1.2.3:4000"),
	"all":   netip.MustParseAddrPort("192.0.2.255:4000"),
}

// event is a packet at so many milliseconds. Value is a ping's signum or a
// STARTGAME's seed; other signa are the time.
type event struct {
	at       int
	from, to string
	command  lobby.Command
	value    uint32
}

func encode(t testing.TB, p lobby.Packet) []byte {
	t.Helper()
	data, err := p.AppendBinary(nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func captureOf(t testing.TB, events ...event) (c prototest.Capture) {
	for _, e := range events {
		p := lobby.Packet{Command: e.command, Version: lobby.Version{Major: 1}, Name: e.from, Signum: uint32(e.at), Seed: e.value}
		if e.command == lobby.Ping {
			p.Signum = e.value
		}
		c.UDP(time.Duration(e.at)*ms, addresses[e.from], addresses[e.to], encode(t, p))
	}
	return c
}

func hostNamed(found prototest.Findings, name string) dissect.Host {
	for _, h := range found.Summaries[0].Roster {
		if h.Name == name {
			return h
		}
	}
	return dissect.Host{}
}

func TestSampleRosterEqualsItsTruth(t *testing.T) {
	var truth struct {
		Messages int
		Hosts    []struct {
			Name, State string
			RoundTrip   float64 `json:"round_trip_ms"`
		}
	}
	if err := json.Unmarshal(prototest.File(t, "core/lobby-roster/truth.json"), &truth); err != nil {
		t.Fatal(err)
	}
	found := prototest.Run(t, analyze.Options{}, prototest.Sample(t, "core/lobby-roster/a.pcap"))
	if len(found.Messages) != truth.Messages || len(found.Summaries[0].Roster) != len(truth.Hosts)+1 {
		t.Errorf("%d messages and %d hosts", len(found.Messages), len(found.Summaries[0].Roster))
	}
	for _, want := range truth.Hosts {
		if got := hostNamed(found, want.Name); got.State != want.State || dissect.Milliseconds(got.RoundTrip) != want.RoundTrip {
			t.Errorf("got %s after %s, want %+v", got.State, got.RoundTrip, want)
		}
	}
	if got := hostNamed(found, "north").State; got != "announced" {
		t.Errorf("the host that pings is %s", got)
	}
	if diff := cmp.Diff(map[string]int{"lobby.too-far": 1}, found.Codes()); diff != "" {
		t.Error(diff)
	}
	for _, m := range found.Messages {
		var p lobby.Packet
		if err := p.UnmarshalBinary(m.Data); err != nil || !bytes.Equal(encode(t, p), m.Data) {
			t.Errorf("frame %d does not encode as it came: %v", m.Frame, err)
		}
		if fields := m.Fields(); prototest.Field(fields, "name").Value != p.Name || prototest.Field(fields, "version").Value != "1.0" {
			t.Errorf("frame %d has the fields %v", m.Frame, fields)
		}
	}
}

func pings(to string, roundTrips ...int) (events []event) {
	for i, roundTrip := range roundTrips {
		at := 1000 * (i + 1)
		events = append(events, event{at, "north", to, lobby.Ping, uint32(at)}, event{at + roundTrip, "south", "north", lobby.Ping, uint32(at)})
	}
	return events
}

func TestRoster(t *testing.T) {
	for _, c := range []struct {
		name      string
		events    []event
		limit     string
		state     string
		roundTrip time.Duration
		tooFar    int
	}{
		{"one slow answer", pings("group", 95, 3, 5), "40ms", "available", 5 * ms, 0},
		{"at the limit", pings("group", 40), "40ms", "available", 40 * ms, 0},
		{"one ping only", pings("group", 41), "40ms", "too-far", 41 * ms, 1},
		{"an even count", pings("group", 50, 60, 70, 80), "40ms", "too-far", 65 * ms, 1},
		{"a higher limit", pings("group", 95, 95, 95), "100ms", "available", 95 * ms, 0},
		{"subnet broadcast", pings("all", 7, 7), "40ms", "available", 7 * ms, 0},
		{"unicast requests", pings("south", 7, 7), "40ms", "available", 7 * ms, 0},
		{"duplicates", append(pings("group", 4), event{1200, "south", "north", lobby.Ping, 1000}), "40ms", "available", 4 * ms, 0},
		{"requests not captured", []event{{5, "south", "north", lobby.Ping, 1}, {1005, "south", "north", lobby.Ping, 1001}}, "40ms", "announced", 0, 0},
		{"back again", append([]event{{9, "south", "group", lobby.Away, 0}}, pings("group", 4)...), "40ms", "available", 4 * ms, 0},
		{"an overtaken answer", []event{
			{1000, "north", "group", lobby.Ping, 1000}, {1010, "south", "group", lobby.EndGame, 0}, {1020, "south", "north", lobby.Ping, 1000},
		}, "40ms", "left", 20 * ms, 0},
		{"playing", append(pings("group", 4), event{2000, "south", "north", lobby.StartGame, 7}), "40ms", "playing", 4 * ms, 0},
	} {
		found := prototest.Run(t, analyze.Options{Settings: map[string]string{"lobby.max-latency": c.limit}}, captureOf(t, c.events...))
		south := hostNamed(found, "south")
		if south.State != c.state || south.RoundTrip != c.roundTrip || len(found.Alerts) != c.tooFar || len(found.Messages) != len(c.events) {
			t.Errorf("%s: %s after %s, %d messages, alerts %v", c.name, south.State, south.RoundTrip, len(found.Messages), found.Codes())
		}
	}
}

func TestSignaAreComparedAcrossAWrap(t *testing.T) {
	found := prototest.Run(t, analyze.Options{}, captureOf(t,
		event{0, "north", "group", lobby.Ping, 500}, event{100, "south", "group", lobby.Ping, 1<<32 - 1400}))
	if got := hostNamed(found, "south").Detail; got != "signa 2s behind north's" {
		t.Error(got)
	}
}

func TestSeeds(t *testing.T) {
	north := func(at int, seed uint32) event { return event{at, "north", "south", lobby.StartGame, seed} }
	south := func(at int, seed uint32) event { return event{at, "south", "north", lobby.StartGame, seed} }
	for _, c := range []struct {
		name     string
		events   []event
		isDesync bool
	}{
		{"equal", []event{north(0, 1), south(5, 1)}, false},
		{"different", []event{north(0, 1), south(5, 2)}, true},
		{"different, and both insist", []event{north(0, 1), south(5, 2), north(200, 1), south(205, 2)}, true},
		{"a slow answer, or the next match's", []event{north(0, 1), south(6000, 2)}, false},
		{"a slow answer to a repeated invitation", []event{north(0, 1), north(1500, 1), north(3000, 1), south(4000, 2)}, true},
		{"a rematch", []event{north(0, 1), south(5, 1), north(900, 2), south(905, 2), south(3000, 3), north(3005, 3)}, false},
		{"a rematch with the old seed", []event{north(0, 1), south(5, 1), north(3000, 2), south(3005, 1)}, true},
		{"the capture begins at an answer", []event{south(5, 1), north(3000, 2), south(3005, 2)}, false},
		{"declined, and invited back", []event{north(0, 1), south(4000, 2), north(4005, 2)}, false},
		{"both open, and one gives in", []event{north(0, 1), south(1, 2), south(6, 1)}, false},
		{"two unanswered invitations", []event{north(0, 1), south(60_000, 2)}, false},
		{"an ENDGAME between", []event{north(0, 1), {100, "north", "south", lobby.EndGame, 0}, south(200, 2)}, false},
	} {
		found := prototest.Run(t, analyze.Options{}, captureOf(t, c.events...))
		isDesync := found.Result.Verdict == desync.Desync
		if isDesync != c.isDesync || found.Result.Verdict == desync.Agree || (found.Codes()["lobby.desync"] == 1) != c.isDesync {
			t.Errorf("%s: %s, alerts %v", c.name, found.Result.Summary, found.Codes())
		}
	}
}

func TestASlowAnswerIsProvenByItsSignumOrBySecondCapture(t *testing.T) {
	invitation := event{0, "north", "south", lobby.StartGame, 1}
	slow := captureOf(t, invitation, event{6000, "south", "north", lobby.StartGame, 2})
	other := slow.Shift(ms)
	other.Name = "other"
	named := captureOf(t, invitation)
	named.UDP(6*time.Second, addresses["south"], addresses["north"], encode(t, lobby.Packet{Command: lobby.StartGame, Version: lobby.Version{Major: 1}, Name: "south", Seed: 2}))
	for _, given := range [][]prototest.Capture{{slow, other}, {named}} {
		if r := prototest.Diff(t, analyze.Options{}, given...); r.Verdict != desync.Desync {
			t.Errorf("%d captures: %s", len(given), r.Summary)
		}
	}
}

func TestALateCopyOfTheLastSeedIsNoDesync(t *testing.T) {
	c := captureOf(t,
		event{0, "north", "south", lobby.StartGame, 1}, event{5, "south", "north", lobby.StartGame, 1},
		event{900, "north", "south", lobby.StartGame, 2})
	late := c.Packets[1]
	late.Time = prototest.Epoch.Add(902 * ms)
	c.Packets = append(c.Packets, late)
	if found := prototest.Run(t, analyze.Options{}, c); len(found.Alerts) > 0 || found.Result.Verdict == desync.Desync {
		t.Errorf("%s, alerts %v", found.Result.Summary, found.Codes())
	}
}

func TestSampleSeedsAreASetupDesync(t *testing.T) {
	a, b := prototest.Sample(t, "core/lockstep-seed/a.pcap"), prototest.Sample(t, "core/lockstep-seed/b.pcap")
	for _, captures := range [][]prototest.Capture{{a, b}, {b, a}, {a}, {b}} {
		result := prototest.Diff(t, analyze.Options{}, captures...)
		if result.Verdict != desync.Desync || len(result.Matches) != 1 {
			t.Fatalf("%d matches: %s", len(result.Matches), result.Summary)
		}
		first := result.Matches[0].Differences[0]
		if first.Cause != desync.Setup || !strings.Contains(first.Summary, "1833301650") || !strings.Contains(first.Summary, "1833301634") {
			t.Errorf("%s: %s", first.Cause, first.Summary)
		}
	}
}

func TestAMatchOnTheLobbysOwnPorts(t *testing.T) {
	const udpHeader = 14 + 20
	c := prototest.Sample(t, "core/lockstep-seed/a.pcap")
	want := prototest.Run(t, analyze.Options{}, c).Summaries[0].Messages
	for _, p := range c.Packets {
		copy(p.Data[udpHeader:], []byte{0x1d, 0x2e, 0x1d, 0x2e})
		clear(p.Data[udpHeader+6:][:2]) // the checksum
	}
	found := prototest.Run(t, analyze.Options{}, c)
	if got := found.Summaries[0].Messages; got["lockstep"] != want["lockstep"] || got["lobby"] < want["lobby"]-1 {
		t.Errorf("the messages are %v; on ports of their own they were %v", got, want)
	}
	if matches := found.Result.Matches; len(matches) != 1 || matches[0].Verdict != desync.Desync || matches[0].Inputs == 0 {
		t.Errorf("%d matches: %s", len(matches), found.Result.Summary)
	}
}

func TestVersionsOnlyWarn(t *testing.T) {
	c := captureOf(t, event{0, "north", "south", lobby.StartGame, 1})
	for range 2 {
		c.UDP(5*ms, addresses["south"], addresses["north"], encode(t, lobby.Packet{Command: lobby.StartGame, Version: lobby.Version{Major: 1, Minor: 2}, Name: "south", Seed: 1}))
	}
	found := prototest.Run(t, analyze.Options{}, c)
	if !cmp.Equal(found.Codes(), map[string]int{"lobby.version-mismatch": 1}) || found.Result.Verdict == desync.Desync {
		t.Errorf("%s, alerts %v", found.Result.Summary, found.Codes())
	}
}

func TestPingsThatPassLockstepParityAreStillPings(t *testing.T) {
	var c prototest.Capture
	for signum := uint32(5000); len(c.Packets) < 40; signum++ {
		data := encode(t, lobby.Packet{Command: lobby.Ping, Version: lobby.Version{Major: 1}, Name: "north", Signum: signum})
		var parity byte
		for _, b := range data {
			parity ^= b
		}
		if parity == 0 {
			c.UDP(time.Duration(signum)*ms, addresses["north"], addresses["south"], data)
		}
	}
	if got := prototest.Run(t, analyze.Options{}, c).Summaries[0].Messages; !cmp.Equal(got, map[string]int{"lobby": 40}) {
		t.Error(got)
	}
}

func TestMalformedPacketsNameTheirFault(t *testing.T) {
	c := captureOf(t, pings("group", 4)...)
	for _, data := range []string{"\x09\x01\x00", "\x01\x01\x00\x00\x00\x00\x01\x09south", "\x02\x01\x00\x00\x00\x00\x01\x01s", "\x01\x01\x00\x00\x00\x00\x01\x01s!!"} {
		c.UDP(2*time.Second, addresses["south"], addresses["north"], []byte(data))
	}
	var got []string
	for _, a := range prototest.Run(t, analyze.Options{}, c).Alerts {
		got = append(got, a.Text)
	}
	want := []string{
		"at offset 0: command 9 is none of 1 to 4",
		"at offset 8: name needs 9 bytes, and 5 are left",
		"at offset 9: seed needs 4 bytes, and 0 are left",
		"at offset 9: 2 bytes follow the end of the message",
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestAnythingSentToAKnownGroupIsRead(t *testing.T) {
	for _, name := range []string{"", "s\xfcd", "\x1b\x07"} {
		c := captureOf(t, event{0, "north", "group", lobby.Ping, 1})
		c.UDP(ms, addresses["south"], addresses["group"], encode(t, lobby.Packet{Command: lobby.Away, Name: name}))
		if found := prototest.Run(t, analyze.Options{}, c); hostNamed(found, name).State != "away" {
			t.Errorf("%q is not on the roster", name)
		}
	}
}

func TestTheRosterIsBounded(t *testing.T) {
	var c prototest.Capture
	data := encode(t, lobby.Packet{Command: lobby.Ping, Name: "crowd"})
	for port := range uint16(1100) {
		c.UDP(0, netip.AddrPortFrom(addresses["north"].Addr(), 1+port), addresses["group"], data)
	}
	found := prototest.Run(t, analyze.Options{}, c)
	if hosts := len(found.Summaries[0].Roster); hosts != 1024 || len(found.Messages) != 1100 || found.Codes()["lobby.roster-full"] != 1 {
		t.Errorf("%d hosts, %d messages, alerts %v", hosts, len(found.Messages), found.Codes())
	}
}

// FuzzLobby takes packets that end with 0xff 0xfe. They go each way in turn,
// and every third one to the group.
func FuzzLobby(f *testing.F) {
	end := []byte{0xff, 0xfe}
	var packets [][]byte
	for i, command := range []lobby.Command{lobby.Ping, lobby.Ping, lobby.Away, lobby.StartGame, lobby.StartGame, lobby.EndGame} {
		packets = append(packets, encode(f, lobby.Packet{Command: command, Signum: uint32(i / 2), Name: "north", Seed: uint32(i)}))
	}
	f.Add(bytes.Join(packets, end), true)
	f.Add(bytes.Join(packets[3:], end), false)
	f.Fuzz(func(t *testing.T, data []byte, isForced bool) {
		var c prototest.Capture
		for i, payload := range bytes.Split(data[:min(len(data), 4096)], end) {
			var p lobby.Packet
			if p.UnmarshalBinary(payload) == nil && !bytes.Equal(encode(t, p), payload) {
				t.Errorf("%x does not encode as it came", payload)
			}
			from, to := addresses["north"], addresses["south"]
			if i%2 == 1 {
				from, to = to, from
			}
			if i%3 == 2 {
				to = addresses["group"]
			}
			c.UDP(time.Duration(i)*300*ms, from, to, payload)
		}
		var options analyze.Options
		if isForced {
			options.DecodeAs = []string{"udp:4000=lobby"}
		}
		prototest.Run(t, options, c)
	})
}

func BenchmarkPingAndAnswer(b *testing.B) {
	roundTrips := make([]int, 1000)
	for i := range roundTrips {
		roundTrips[i] = 3 + i%7
	}
	c := captureOf(b, pings("group", roundTrips...)...)
	analysis, err := analyze.New(analyze.Options{})
	if err != nil {
		b.Fatal(err)
	}
	run, err := analysis.Capture("")
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		run.Packet(&c.Packets[i%len(c.Packets)])
	}
}
