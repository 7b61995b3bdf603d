package ggrs_test

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/ggrs"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var (
	hostA = netip.MustParseAddrPort("192.0.2.10:7000")
	hostB = netip.MustParseAddrPort("192.0.2.11:7000")

	own    = analyze.Options{Protocols: []dissect.Protocol{ggrs.Protocol{}}}
	forced = analyze.Options{Protocols: own.Protocols, DecodeAs: []string{"udp:7000=ggrs"}}
)

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return data
}

// inputOf is a message of player 0 of 2, whose status of player 1 is the ack.
func inputOf(start, last, ack int, isOtherGone bool, packed string) []byte {
	le, flag := binary.LittleEndian, byte(0)
	if isOtherGone {
		flag = 1
	}
	data := le.AppendUint32(unhex("3412 02000000 0200000000000000 00"), uint32(last))
	data = le.AppendUint32(append(data, flag), uint32(ack))
	data = le.AppendUint32(le.AppendUint32(append(data, 0), uint32(start)), uint32(ack))
	return append(le.AppendUint64(data, uint64(len(unhex(packed)))), unhex(packed)...)
}

func fromA(every time.Duration, payloads ...[]byte) (c prototest.Capture) {
	for i, payload := range payloads {
		c.UDP(time.Duration(i)*every, hostA, hostB, payload)
	}
	return c
}

func TestSummaries(t *testing.T) {
	const clock = "e8030000000000000000000000000000"
	for want, payload := range map[string][]byte{
		"sync request, nonce 258":                    unhex("3412 00000000 02010000"),
		"sync reply, nonce 258":                      unhex("3412 01000000 02010000"),
		"input 5-6, ack 3":                           inputOf(5, 6, 3, false, "02 04 05 02 10 0d 02 04 15"),
		"input 5, ack 3, flips ffff":                 inputOf(5, 5, 3, false, "02 02 05 0b"),
		"input 5-6, ack 3, flips 0300":               inputOf(5, 6, 3, false, "08 1000 1300"),
		"ack -1":                                     unhex("3412 03000000 ffffffff"),
		"quality report, frame advantage -2":         unhex("3412 04000000 feff" + clock),
		"quality report, frame advantage -3":         unhex("3412 04000000 fd" + clock),
		"quality reply, clock 1000":                  unhex("3412 05000000" + clock),
		"checksum 0x00000000000003e8 before tick 10": unhex("3412 06000000" + clock + "0a000000"),
		"keep-alive":                                 unhex("3412 07000000"),
	} {
		found := prototest.Run(t, forced, fromA(0, payload))
		if len(found.Messages) != 1 || found.Messages[0].Summary() != want || len(found.Alerts) > 0 {
			t.Errorf("%s: got %v and %v", want, found.Messages, found.Alerts)
		}
	}
}

func TestFields(t *testing.T) {
	fields := prototest.Run(t, forced, fromA(0, inputOf(5, 6, 3, true, "02 04 05 02 10 0d 02 04 15"))).Messages[0].Fields()
	other := prototest.Field(fields, "status").Children[1].Children
	if other[0].Value != true || other[1].Value != int64(3) || other[1].Offset != 8*20 {
		t.Errorf("the status of player 1 is %v", other)
	}
	first := prototest.Field(fields, "records").Children[0].Children
	if first[0].Value != int64(5) || hex.EncodeToString(first[1].Value.([]byte)) != "10000000" {
		t.Errorf("the first record is %v", first)
	}
}

func TestMalformed(t *testing.T) {
	for want, payload := range map[string][]byte{
		"never 0":                unhex("0000 07000000"),
		"type 8":                 unhex("3412 08000000"),
		"1 bytes follow":         unhex("3412 07000000 00"),
		"cannot have 9 players":  unhex("3412 02000000 0900000000000000 0000000000"),
		"start is -2":            inputOf(-2, 0, 0, false, "05"),
		"1 bytes follow the end": append(inputOf(0, 0, 0, false, "05"), 0),
		"a run needs 2":          inputOf(0, 0, 0, false, "04 01"),
		"no length":              inputOf(0, 0, 0, false, "80"),
		"more than 65536":        inputOf(0, 0, 0, false, "fdffffff7f"),
	} {
		found := prototest.Run(t, forced, fromA(0, payload))
		if len(found.Alerts) != 1 || !strings.Contains(found.Alerts[0].Text, want) {
			t.Errorf("%s: got %v", want, found.Alerts)
		}
	}
}

func TestAlerts(t *testing.T) {
	const idle = "02 01 09" // one chained entry of a zero byte
	stuck, other := inputOf(9, 9, 2, false, idle), inputOf(9, 9, 2, false, idle)
	other[0] ^= 1
	for code, c := range map[string]prototest.Capture{
		"ggrs.stall":            fromA(200*time.Millisecond, slices.Repeat([][]byte{stuck}, 12)...),
		"ggrs.wrong-magic":      fromA(time.Millisecond, stuck, other, stuck),
		"ggrs.disconnect":       fromA(time.Millisecond, inputOf(8, 8, 2, true, idle), inputOf(9, 9, 2, true, idle)),
		"ggrs.conflicting-copy": fromA(time.Millisecond, stuck, inputOf(9, 9, 2, false, "06 010001")),
		"ggrs.gap":              fromA(time.Millisecond, stuck, inputOf(20, 20, 2, false, idle), inputOf(21, 21, 2, false, idle)),
		"":                      fromA(time.Millisecond, inputOf(8, 8, 2, true, idle), stuck), // one flag may be damage
	} {
		want := map[string]int{code: 1}
		delete(want, "")
		if got := prototest.Run(t, forced, c).Codes(); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestInputsOfVaryingLength(t *testing.T) {
	streams := prototest.Report(t, ggrs.Protocol{}, fromA(time.Millisecond,
		inputOf(0, 0, -1, false, "06 0100 11"),
		inputOf(0, 2, -1, false, "16 0100 11 0300 012233 0100 03"),
	)).Streams
	var got []string
	for _, sample := range streams[0].Samples {
		got = append(got, hex.EncodeToString(sample.Value))
	}
	if want := []string{"11", "102233", "13"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestADisconnectCutsThePlayerOff(t *testing.T) {
	const idle = "02 01 09"
	c := fromA(time.Millisecond, inputOf(8, 8, 2, true, idle), inputOf(9, 9, 2, true, idle))
	c.UDP(2*time.Millisecond, hostB, hostA, unhex("7856 02000000 0200000000000000 0003000000 0005000000 00 05000000 03000000 0300000000000000"+idle))
	cutOffs := map[string][]int64{}
	for _, s := range prototest.Report(t, ggrs.Protocol{}, c).Streams {
		cutOffs[s.Player] = s.CutOffs
	}
	if cutOffs["0"] != nil || !slices.Equal(cutOffs["1"], []int64{2}) {
		t.Errorf("got %v", cutOffs)
	}
}

func TestASoundRecordingHasNoAlertAndARoundTrip(t *testing.T) {
	found := prototest.Run(t, own, prototest.Sample(t, "ggrs/two-local/A.pcap"))
	var longest float64
	for _, m := range found.Measurements {
		if m.Name == "round trip" {
			longest = max(longest, m.Value)
		}
	}
	if len(found.Alerts) > 0 || longest < 70 || longest > 500 {
		t.Errorf("the longest round trip is %v ms, and the alerts are %v", longest, found.Alerts)
	}
}

func TestARematchOnTheSamePortsIsAnotherMatch(t *testing.T) {
	var c prototest.Capture
	for seed := range uint64(2) {
		m := &model{seats: [][]int{{0}, {1}, {2}}, window: 8, latency: 20 * time.Millisecond, ticks: 100}
		m.play(seed)
		c.Packets = append(c.Packets, m.hosts[0].capture.Shift(time.Duration(seed)*2*time.Second).Packets...)
	}
	if reported := prototest.Report(t, ggrs.Protocol{}, c); reported.Matches != 2 || len(reported.Streams) != 8 {
		t.Errorf("%d matches with %d streams", reported.Matches, len(reported.Streams))
	}
}

func TestOtherTrafficIsNotClaimed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var counters, noise [][]byte
	for i := range 100 {
		counters = append(counters, binary.LittleEndian.AppendUint32(unhex("3412 00000000"), uint32(i)))
		noise = append(noise, binary.LittleEndian.AppendUint64(unhex("3412"), r.Uint64()))
	}
	for _, c := range []prototest.Capture{fromA(time.Millisecond, counters...), fromA(time.Millisecond, noise...), prototest.Sample(t, "ggpo/disconnect/A.pcap")} {
		if n := prototest.Run(t, own, c).Summaries[0].Messages["ggrs"]; n > 0 {
			t.Errorf("%d messages", n)
		}
	}
}

func FuzzFlow(f *testing.F) {
	const headers = 42 // Ethernet, IPv4 and UDP
	for _, name := range []string{"altered/A", "old-altered/A"} {
		var seed []byte
		for _, p := range prototest.Sample(f, "ggrs/"+name+".pcap").Packets[10:90] {
			seed = append(append(seed, byte(len(p.Data)-headers)<<1|p.Data[29]&1), p.Data[headers:]...)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var c prototest.Capture
		for ends := [2]netip.AddrPort{hostA, hostB}; len(data) > 0; {
			size, from := min(int(data[0]>>1), len(data)-1), data[0]&1
			c.UDP(time.Duration(len(c.Packets))*10*time.Millisecond, ends[from], ends[from^1], data[1:1+size])
			data = data[1+size:]
		}
		if found := prototest.Run(t, forced, c); len(found.Messages)+found.Codes()["ggrs.malformed"] < len(c.Packets) {
			t.Errorf("%d packets gave %d messages and the alerts %v", len(c.Packets), len(found.Messages), found.Codes())
		}
	})
}
