package ggpo_test

import (
	"encoding/binary"
	"slices"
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
