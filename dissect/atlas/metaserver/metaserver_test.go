package metaserver_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/atlas/internal/atlastest"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var (
	samples = []string{"metaserver", "metaserver-2011", "metaserver-dns-admin"}
	peer    = netip.MustParseAddrPort("192.0.2.20:40000")
	usual   = netip.MustParseAddrPort("192.0.2.1:8453")
	unusual = netip.MustParseAddrPort("192.0.2.1:9999")
)

func sample(t testing.TB, name string) prototest.Capture {
	t.Helper()
	return prototest.Sample(t, "atlas/"+name+"/capture.pcap")
}

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = binary.BigEndian.AppendUint32(data, value)
	}
	return data
}

// exchange sends each datagram the way that its type says.
func exchange(metaserver netip.AddrPort, datagrams ...[]byte) (c prototest.Capture) {
	for i, data := range datagrams {
		src, dst := peer, metaserver
		if len(data) >= 4 && slices.Contains([]byte{3, 8, 26, 33}, data[3]) {
			src, dst = dst, src
		}
		c.UDP(time.Duration(i)*5*time.Millisecond, src, dst, data)
	}
	return c
}

func TestSamplesOnAnyPort(t *testing.T) {
	for _, name := range samples {
		for _, port := range []uint16{8453, 31000} {
			c := sample(t, name)
			for _, p := range c.Packets {
				for _, offset := range []int{34, 36} {
					if binary.BigEndian.Uint16(p.Data[offset:]) == 8453 {
						binary.BigEndian.PutUint16(p.Data[offset:], port)
					}
				}
			}
			found := prototest.Run(t, analyze.Options{}, c)
			var got []atlastest.Record
			for _, m := range found.Messages {
				dir := map[bool]string{true: "c2s", false: "s2c"}[m.Dst().Port() == port]
				got = append(got, atlastest.Record{Dir: dir, Msg: atlastest.Plain(dissect.Field{Form: dissect.Group, Children: m.Fields()})})
			}
			if diff := cmp.Diff(atlastest.Records(t, "atlas/"+name+"/expected.jsonl"), got); diff != "" || len(found.Alerts) > 0 {
				t.Errorf("%s on port %d, alerts %v (-want +got):\n%s", name, port, found.Codes(), diff)
			}
		}
	}
}

func roster(t *testing.T, c prototest.Capture) (lines []string) {
	t.Helper()
	for _, h := range prototest.Run(t, analyze.Options{}, c).Summaries[0].Roster {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(h.Address, " ", h.State, " ", h.Name, " ", h.Detail)), " "))
	}
	return lines
}

func TestRosterSettlesByteOrder(t *testing.T) {
	upTo := func(name string, frame int) prototest.Capture {
		return sample(t, name).Keep(func(i int) bool { return i < frame })
	}
	for _, c := range []struct {
		capture prototest.Capture
		want    []string
	}{
		{upTo("metaserver", 32), []string{"192.0.2.20:6767 listed saltmarsh ruleset deeds", "198.51.100.20:6767 left", "203.0.113.9:6767 left"}},
		{upTo("metaserver-2011", 20), []string{"192.0.2.20:6767 listed", "198.51.100.20:6767 listed"}},
		{sample(t, "metaserver-dns-admin"), []string{"192.0.2.20:6767 left saltmarsh", "203.0.113.10:6767 registered"}},
		{exchange(usual, words(8, 2, 2, 0xc0000214, 0xf00200c0)), []string{"192.0.2.20:6767 listed or 20.2.0.192: the list does not give its byte order", "192.0.2.240:6767 listed"}},
	} {
		if diff := cmp.Diff(c.want, roster(t, c.capture)); diff != "" {
			t.Errorf("roster (-want +got):\n%s", diff)
		}
	}
}

func TestAlerts(t *testing.T) {
	found := prototest.Run(t, analyze.Options{}, exchange(usual,
		words(1), words(3, 77), words(4, 78), // the wrong nonce
		words(1), words(4, 79), // a handshake that the capture missed
		words(8, 5, 5, 1), words(11, 1<<31, 1), words(33, 1, 1<<30), words(99), []byte{0}))
	if diff := cmp.Diff(map[string]int{"metaserver.bad-nonce": 1, "metaserver.malformed": 5}, found.Codes()); diff != "" {
		t.Error(diff)
	}
	if len(found.Measurements) != 1 || found.Measurements[0].Value != 5 {
		t.Errorf("round trips: %v", found.Measurements)
	}
}

func TestPasswordAttributeIsMasked(t *testing.T) {
	c := exchange(usual, append(words(11, 8, 7), "passwordhunter2"...))
	for _, show := range []bool{false, true} {
		m := prototest.Run(t, analyze.Options{ShowSecrets: show}, c).Messages[0]
		if shown := fmt.Sprint(string(m.Data), m.Summary(), m.Fields()); strings.Contains(shown, "hunter2") != show {
			t.Errorf("with ShowSecrets %t: %s", show, shown)
		}
	}
}

func TestCountersAreNotClaimed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := 1; size <= 4; size++ {
		for _, isEchoed := range []bool{false, true} {
			var c prototest.Capture
			for i := range uint32(60) {
				data := words(i, random.Uint32N(3), 0, 0)[:4*size]
				if c.UDP(0, peer, unusual, data); isEchoed {
					c.UDP(0, unusual, peer, data)
				}
			}
			if n := prototest.Run(t, analyze.Options{}, c).Summaries[0].Messages["metaserver"]; n > 0 {
				t.Errorf("%d counters of %d words are claimed", n, size)
			}
		}
	}
}

func FuzzMetaserver(f *testing.F) {
	for _, name := range samples {
		for _, p := range sample(f, name).Packets[:17] {
			f.Add(words(1), p.Data[42:])
		}
	}
	f.Add(words(4, 1, 2, 3), words(8, 2, 2, 2, 5))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		if len(first)+len(second) > 60_000 {
			return
		}
		found := prototest.Run(t, analyze.Options{DecodeAs: []string{"udp:9999=metaserver"}}, exchange(unusual, first, second))
		if n := len(found.Messages) + found.Codes()["metaserver.malformed"]; n != 2 {
			t.Errorf("%d of 2 datagrams are accounted for", n)
		}
	})
}
