package ggpo_test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// inputOf returns the payload of a sample's packet if it holds records, or nil.
func inputOf(p capture.Packet) []byte {
	const headers = 42 // Ethernet, IPv4 and UDP
	if payload := p.Data[min(headers, len(p.Data)):]; len(payload) > 32 && payload[4] == 3 {
		return payload
	}
	return nil
}

func TestJunkBitsDoNotTellPacketsApart(t *testing.T) {
	both := captures(t, "altered", "AB")
	for _, p := range both[1].Packets {
		if m := inputOf(p); m != nil && m[29]%8 != 0 {
			m[len(m)-1] ^= 0x80
		}
	}
	match := prototest.Diff(t, analyze.Options{}, both...).Matches[0]
	if match.Verdict != desync.Desync || match.Differences[0].Tick != 412 || match.Directions[0].Lost > 50 {
		t.Errorf("%s %+v", match.Summary, match.Directions)
	}
}

func TestWholeSecondTimestampsStillTellTheEnds(t *testing.T) {
	for offset := time.Duration(0); offset < time.Second; offset += 70 * time.Millisecond {
		both := captures(t, "altered", "AB")
		both[1] = both[1].Shift(offset)
		for _, c := range both {
			for i := range c.Packets {
				c.Packets[i].Time -= c.Packets[i].Time % capture.Time(time.Second)
			}
		}
		match := prototest.Diff(t, analyze.Options{}, both...).Matches[0]
		if match.Verdict != desync.Desync || match.Differences[0].Views[0].Source != "A.pcap" {
			t.Errorf("clocks %s apart: %s", offset, match.Summary)
		}
	}
}

func TestDisconnectRequestsAloneNameNoPlayer(t *testing.T) {
	c := prototest.Sample(t, "ggpo/disconnect/A.pcap")
	late := c.Keep(func(i int) bool {
		m := inputOf(c.Packets[i])
		return m != nil && binary.LittleEndian.Uint32(m[25:])&1 == 1
	})
	found := prototest.Run(t, analyze.Options{}, late)
	if len(found.Messages) == 0 || slices.ContainsFunc(found.Result.Matches, func(m desync.Match) bool { return len(m.Players) > 0 }) {
		t.Errorf("%d messages; %s", len(found.Messages), found.Result.Summary)
	}
}

// inputAt returns a message with one record of one byte. If change is 0 or 1,
// the record gives bit 0 that value.
func inputAt(slot, tick, change int) []byte {
	status := [4]int{tick - 1, tick - 1, -1, -1}
	status[slot] = tick
	m := append(binary.LittleEndian.AppendUint16([]byte{0x11, byte(1 + slot)}, uint16(tick)), 3)
	for _, word := range []int{2 * status[0], 2 * status[1], 2 * status[2], 2 * status[3], tick, 2 * (tick - 1)} {
		m = binary.LittleEndian.AppendUint32(m, uint32(word))
	}
	if change < 0 {
		return append(m, 1, 0, 1, 0)
	}
	return append(m, 11, 0, 1, byte(1|change<<1), 0)
}

func TestABitThatIsAlwaysWrongBesideAnIdlePlayer(t *testing.T) {
	ends := [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:7000"), netip.MustParseAddrPort("192.0.2.2:7001")}
	a, b := prototest.Capture{Name: "a"}, prototest.Capture{Name: "b"}
	for tick := range 120 {
		now, sent, came := time.Duration(tick)*16*time.Millisecond, -1, -1
		if tick%3 == 0 {
			sent, came = tick%2, 1-tick%2
		}
		a.UDP(now, ends[0], ends[1], inputAt(0, tick, sent))
		b.UDP(now, ends[1], ends[0], inputAt(1, tick, -1))
		a.UDP(now+5*time.Millisecond, ends[1], ends[0], inputAt(1, tick, -1))
		b.UDP(now+5*time.Millisecond, ends[0], ends[1], inputAt(0, tick, came))
	}
	const want = "Desync at tick 0: player 0 sent 00, but player 1 received 01."
	if got := prototest.Diff(t, analyze.Options{}, a, b).Summary; got != want {
		t.Error(got)
	}
}

func TestAPortThatChangesAtTheFaultLosesNoTick(t *testing.T) {
	const addresses, ports, checksum = 26, 34, 40
	frame := prototest.Diff(t, analyze.Options{}, captures(t, "altered", "AB")...).Matches[0].Differences[0].Views[1].Frame
	for from := frame - 4; from <= frame; from++ {
		both := captures(t, "altered", "AB")
		for _, p := range both[1].Packets[from:] {
			end := int(p.Data[addresses+7]) % 2 // that of host A
			p.Data[ports+2*end] ^= 0x80
			clear(p.Data[checksum : checksum+2])
		}
		const want = "Desync at tick 412: player 0 sent 00000000, but player 1 received 10000000."
		if got := prototest.Diff(t, analyze.Options{}, both...).Summary; got != want {
			t.Errorf("from frame %d: %s", from, got)
		}
	}
}

// Frame 541 brings the copy of tick 250 that B used, and 543 an altered one.
func TestACaptureThatDropsOnlyTheUsedCopyMakesNoDesync(t *testing.T) {
	for _, dropped := range [][]int{{541}, {541, 542}, {539, 540, 541, 542}, {541, 545, 547, 549}} {
		for _, alsoAtSender := range []bool{false, true} {
			both := captures(t, "altered-ignored-copy", "AB")
			used := inputOf(both[1].Packets[540])
			both[1] = both[1].Keep(func(i int) bool { return !slices.Contains(dropped, i+1) })
			both[0] = both[0].Keep(func(i int) bool {
				m := inputOf(both[0].Packets[i])
				return !alsoAtSender || m == nil || !slices.Equal(m[:4], used[:4])
			})
			if r := prototest.Diff(t, analyze.Options{}, both...); r.Verdict != desync.Inconclusive {
				t.Errorf("without %v: %s", dropped, r.Summary)
			}
		}
	}
}

func TestAShortSnapLengthIsNamedWithItsRemedy(t *testing.T) {
	both := captures(t, "altered", "AB")
	for cut, length := range []int{68, 54} {
		for i := range both[cut].Packets {
			p := &both[cut].Packets[i]
			p.Data = p.Data[:min(len(p.Data), length)]
		}
		want := fmt.Sprintf("a snap length of %d bytes cut the packets of %s, so capture again with -s 0.", length, both[cut].Name)
		if r := prototest.Diff(t, analyze.Options{}, both...); r.Verdict != desync.Inconclusive || !strings.HasSuffix(r.Summary, want) {
			t.Error(r.Summary)
		}
	}
}
