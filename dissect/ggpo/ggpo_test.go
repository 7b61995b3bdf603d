package ggpo_test

import (
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// samples lists each match's hosts, and the first and last tick that differ.
var samples = []struct {
	name, hosts string
	from, to    int64
}{
	{"clean", "AB", 0, 0},
	{"lossy", "AB", 0, 0},
	{"altered", "AB", 412, 417},
	{"altered-one-packet", "AB", 233, 236},
	{"altered-ignored-copy", "AB", 0, 0},
	{"state-only-desync", "AB", 0, 0},
	{"three-players-spectator", "ABCD", 0, 0},
	{"disconnect", "AB", 0, 0},
}

func captures(t testing.TB, match, hosts string) (all []prototest.Capture) {
	for _, host := range hosts {
		all = append(all, prototest.Sample(t, fmt.Sprintf("ggpo/%s/%c.pcap", match, host)))
	}
	return all
}

// playedAt returns what a host's game logged, by player and tick.
func playedAt(t *testing.T, match string, host rune) map[string][]string {
	rows, err := csv.NewReader(strings.NewReader(string(prototest.File(t, "ggpo/"+match+"/inputs.csv")))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	column, played := slices.Index(rows[0], string(host)), map[string][]string{}
	for _, row := range rows[1:] {
		played[row[1]] = append(played[row[1]], row[column])
	}
	return played
}

func TestEveryInputEqualsWhatTheGamePlayed(t *testing.T) {
	lastBeforeDisconnect := map[string]int{"0": 241, "1": 240}
	for _, sample := range samples {
		for _, host := range sample.hosts {
			played := playedAt(t, sample.name, host)
			series := prototest.Diff(t, analyze.Options{}, captures(t, sample.name, string(host))...).Matches[0].Series
			if len(series) != len(played) {
				t.Errorf("%s at %c: %d series for %d players", sample.name, host, len(series), len(played))
			}
			for _, s := range series {
				want := played[s.Player]
				if sample.name == "disconnect" {
					want = want[:lastBeforeDisconnect[s.Player]+1]
				}
				var got []string
				for v := range s.Values {
					got = append(got, v.Text)
				}
				if diff := cmp.Diff(want, got[:min(len(got), len(want))]); diff != "" {
					t.Errorf("%s at %c, player %s:\n%s", sample.name, host, s.Player, diff)
				}
			}
		}
	}
}

func TestAlerts(t *testing.T) {
	for capture, want := range map[string]map[string]int{
		"clean/A":                {},
		"altered/B":              {},
		"altered-one-packet/A":   {"ggpo.conflicting-copy": 1, "ggpo.redundant-change": 1},
		"altered-ignored-copy/B": {"ggpo.conflicting-copy": 1},
		"disconnect/A":           {"ggpo.disconnect": 2},
	} {
		got := prototest.Run(t, analyze.Options{}, prototest.Sample(t, "ggpo/"+capture+".pcap")).Codes()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", capture, diff)
		}
	}
}

// damage trims a capture, drops some of its packets and moves its clock.
func damage(random *rand.Rand, c prototest.Capture, dropRate float64) prototest.Capture {
	from, to, n := 0, len(c.Packets), len(c.Packets)
	if random.IntN(3) > 0 {
		from = random.IntN(n / 3)
	}
	if random.IntN(2) > 0 {
		to -= random.IntN(n / 20)
	}
	hole, holeSize := random.IntN(n), 0
	if dropRate > 0 {
		holeSize = random.IntN(100)
	}
	return c.Keep(func(i int) bool {
		return from <= i && i < to && (i < hole || i >= hole+holeSize) && random.Float64() >= dropRate
	}).Shift(time.Duration(random.Int64N(int64(48*time.Hour))) - 24*time.Hour)
}

func TestDamagedCapturesGiveNoFalseVerdict(t *testing.T) {
	for _, sample := range samples {
		whole := captures(t, sample.name, sample.hosts)
		for seed := range uint64(40) {
			random := rand.New(rand.NewPCG(seed, 1))
			dropRate := []float64{0, 0.02, 0.3}[seed%3]
			var damaged []prototest.Capture
			for _, c := range whole {
				damaged = append(damaged, damage(random, c, dropRate))
			}
			result := prototest.Diff(t, analyze.Options{}, damaged...)
			match, label := result.Matches[0], fmt.Sprintf("%s, seed %d: %s", sample.name, seed, result.Summary)
			switch {
			case sample.name == "altered-ignored-copy" && dropRate > 0 && result.Verdict == desync.Inconclusive:
			case sample.to == 0 && result.Verdict != desync.Agree:
				t.Error(label)
			case sample.to == 0:
			case dropRate == 0 && (result.Verdict != desync.Desync || match.Differences[0].Tick != sample.from || match.Differences[0].LastTick != sample.to):
				t.Error(label)
			case result.Verdict == desync.Desync && (match.Differences[0].Tick < sample.from || match.Differences[0].Tick > sample.to+1):
				t.Error(label)
			}
		}
	}
}

func TestASpectatorChecksAPlayerThatItSharesNoFlowWith(t *testing.T) {
	result := prototest.Diff(t, analyze.Options{}, captures(t, "three-players-spectator", "BD")...)
	if result.Verdict != desync.Agree || result.Matches[0].Inputs != 3*480 {
		t.Errorf("%d matches: %s", len(result.Matches), result.Summary)
	}
}

func TestTwoMatchesOnOnePortStayApart(t *testing.T) {
	first, second := captures(t, "clean", "AB"), captures(t, "altered", "AB")
	gap := first[0].Packets[len(first[0].Packets)-1].Time.Sub(second[0].Packets[0].Time) + time.Second
	for i := range first {
		first[i].Packets = append(first[i].Packets, second[i].Shift(gap).Packets...)
	}
	result := prototest.Diff(t, analyze.Options{}, first...)
	if len(result.Matches) != 2 || result.Matches[0].Differences[0].Tick != 412 || result.Matches[1].Verdict != desync.Agree {
		t.Errorf("%d matches: %s", len(result.Matches), result.Summary)
	}
}

const inputMessage = "1cd9100003" + "0a000000" + "06000000" + "feffffff" + "feffffff" + "02000000" + "06000000" + "180004" + "1bec00"

func decodeOne(t testing.TB, payloads ...[]byte) prototest.Findings {
	ends := [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:7000"), netip.MustParseAddrPort("192.0.2.2:7001")}
	c := prototest.Capture{Name: "made"}
	for i, payload := range payloads {
		c.UDP(time.Duration(i)*time.Millisecond, ends[i%2], ends[1-i%2], payload)
	}
	return prototest.Run(t, analyze.Options{DecodeAs: []string{"udp:7000=ggpo"}}, c)
}

func TestFieldsOfAnInput(t *testing.T) {
	payload, _ := hex.DecodeString(inputMessage)
	m := decodeOne(t, payload).Messages[0]
	var got []string
	var walk func(fields []dissect.Field)
	walk = func(fields []dissect.Field) {
		for _, f := range fields {
			if f.Value != nil {
				got = append(got, fmt.Sprintf("%s=%v", f.Name, f.Value))
			}
			walk(f.Children)
		}
	}
	walk(m.Fields())
	want := strings.Fields(`magic=55580 sequence=16 type=3 disconnected=false tick=5 disconnected=false tick=3 disconnected=false tick=-1
		disconnected=false tick=-1 start_frame=2 disconnect_request=false ack=3 num_bits=24 input_size=4 bits=[27 236 0]
		tick=2 index=6 value=1 index=14 value=1 tick=3 tick=4 tick=5`)
	if diff := cmp.Diff(strings.Join(want, " "), strings.Join(got, " ")); diff != "" {
		t.Error(diff)
	}
	if m.Kind != "input" || m.Tick != 5 || m.Summary() != "input 2-5, ack 3" {
		t.Errorf("%s at tick %d: %s", m.Kind, m.Tick, m.Summary())
	}
}

func TestMalformedPacketsNameTheirFault(t *testing.T) {
	for packet, want := range map[string]string{
		"0000100006":                       "at offset 0: the magic is never 0",
		"1cd9100009":                       "at offset 4: type 9 is unknown",
		"1cd910000600":                     "at offset 5: 1 bytes follow the end of the message",
		inputMessage[:len(inputMessage)-2]: "at offset 32: bits needs 3 bytes, and 2 are left",
		inputMessage[:58] + "1400041bec00": "at offset 33: the bit string ends inside a record",
		inputMessage[:58] + "1800011bec00": "at offset 33: a change names bit 14 of an input of 1 bytes",
		inputMessage[:58] + "1800041b6c00": "at offset 33: a change names bit 6 after bit 6",
		inputMessage[:58] + "1800211bec00": "at offset 31: input_size is 33; it must be from 1 to 32",
	} {
		payload, _ := hex.DecodeString(packet)
		alerts := decodeOne(t, payload).Alerts
		if len(alerts) != 1 || alerts[0].Code != "ggpo.malformed" || alerts[0].Text != want {
			t.Errorf("%s: %v, want %s", packet, alerts, want)
		}
	}
}

func TestForks(t *testing.T) {
	for packet, want := range map[string]string{
		"1cd9000001" + "07000000" + "000000" + "0102030405": "sync request, nonce 7",
		"1cd9000002" + "07000000" + "00":                    "sync reply, nonce 7",
		"1cd9000004" + "02" + "09000000" + "28000000":       "quality report, frame advantage 2",
		"1cd9000008" + "020000" + "6869":                    "the game's own data",
		inputMessage[:62] + "abcd" + inputMessage[62:]:      "input 2-5, ack 3",
	} {
		payload, _ := hex.DecodeString(packet)
		if found := decodeOne(t, payload); len(found.Alerts) > 0 || found.Messages[0].Summary() != want {
			t.Errorf("%s: %v, want %s", packet, found.Alerts, want)
		}
	}
}

func TestTheJunkBitOfAnAckIsIgnored(t *testing.T) {
	for word, want := range map[string]int64{"05000080": 5, "ffffff7f": -1} {
		payload, _ := hex.DecodeString("1cd9100007" + word)
		if got := decodeOne(t, payload).Messages[0].Summary(); got != "ack "+strconv.FormatInt(want, 10) {
			t.Errorf("%s: %s", word, got)
		}
	}
}

func FuzzFlow(f *testing.F) {
	const headers = 42 // Ethernet, IPv4 and UDP
	for _, name := range []string{"disconnect/A", "three-players-spectator/D"} {
		var seed []byte
		for _, p := range prototest.Sample(f, "ggpo/"+name+".pcap").Packets[:60] {
			seed = append(append(seed, byte(len(p.Data)-headers)), p.Data[headers:]...)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var payloads [][]byte
		for len(data) > 0 {
			size := min(int(data[0]), len(data)-1)
			payloads, data = append(payloads, data[1:1+size]), data[1+size:]
		}
		if found := decodeOne(t, payloads...); len(found.Messages)+found.Codes()["ggpo.malformed"] < len(payloads) {
			t.Errorf("%d packets gave %d messages and the alerts %v", len(payloads), len(found.Messages), found.Codes())
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	c := prototest.Sample(b, "ggpo/clean/A.pcap")
	b.ReportAllocs()
	for b.Loop() {
		analysis, _ := analyze.New(analyze.Options{})
		run, _ := analysis.Capture(c.Name)
		for i := range c.Packets {
			run.Packet(&c.Packets[i])
		}
		run.Close()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(c.Packets)), "ns/packet")
}
