package wire_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/wire"
)

func with(p wire.Protocol) analyze.Options { return analyze.Options{Protocols: []dissect.Protocol{p}} }

var tug = wire.Protocol{Name: "tug", Over: []dissect.Layer{dissect.ENet}, Order: wire.LittleEndian, Read: func(m *wire.Message) {
	kind := m.U8("kind")
	m.U8("player")
	switch kind {
	case 1:
		m.Kind("hello")
		m.Setup("seed", 4)
		m.Text("name", int(m.U8("length")))
	case 3:
		m.Kind("input")
		m.Tick("tick", 4)
		m.Input("buttons", 1)
		m.Input("aim", 2)
		for range m.U16("count") {
			m.Input("unit", 2)
		}
	case 4:
		m.Kind("sync")
		m.Tick("tick", 4)
		m.State("checksum", 4)
	default:
		m.Bytes("rest", m.Remaining())
	}
}}

func TestOneFunctionOverENetFindsTheAlteredFragment(t *testing.T) {
	const folder = "tug/enet-crc-range-fragment-altered/"
	found := prototest.Run(t, with(tug), prototest.Sample(t, folder+"A.pcap"), prototest.Sample(t, folder+"B.pcap"))
	if counts := found.Summaries[0].Messages; len(counts) != 1 || counts["tug"] < 800 {
		t.Fatalf("got the messages %v", counts)
	}
	if first := found.Result.Matches[0].Differences[0]; first.Tick != 195 || first.Cause != "altered" {
		t.Errorf("got cause %s at tick %d", first.Cause, first.Tick)
	}
}

var login = wire.Protocol{Name: "login", Transports: []capture.Transport{capture.TCP}, Secrets: true, Read: func(m *wire.Message) {
	m.Expect("magic", "LOG")
	m.CString("user")
	m.Text("password", int(m.U8("length")))
}}

func TestAStreamIsFramedHoweverItIsCut(t *testing.T) {
	stream := []byte(strings.Repeat("LOGada\x00\x03abc", 5))
	for size := 1; size <= len(stream); size++ {
		c := prototest.Connect()
		for piece := range slices.Chunk(stream, size) {
			c.Send(0, piece)
		}
		found := prototest.Run(t, with(login), c.Capture)
		if len(found.Messages) != 5 || found.Messages[4].Summary() != "magic LOG, user ada, length 3, password ***" {
			t.Fatalf("in pieces of %d: %d messages, and %v", size, len(found.Messages), found.Codes())
		}
	}
}

func TestThePartsOfASampleAreJoinedWithoutWaste(t *testing.T) {
	const units, mostBytes = 30_000, 500 << 20 // copying each part's forerunners takes over 10 GB
	army := wire.Protocol{Name: "army", Port: peers[0].Port(), Order: wire.LittleEndian, Read: func(m *wire.Message) {
		m.Tick("tick", 1)
		for range m.U16("count") {
			m.Input("order", 1)
			m.State("health", 1)
		}
	}}
	var c prototest.Capture
	c.UDP(0, peers[0], peers[1], []byte("\x00\xff\xff"))
	for i, health := range []byte{7, 7, 8, 9} {
		packet := append([]byte{byte(1 + i/2), units & 0xff, units >> 8}, make([]byte, 2*units)...)
		packet[4] = health
		c.UDP(time.Duration(1+i)*10*time.Millisecond, peers[i%2], peers[1-i%2], packet)
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found := prototest.Run(t, with(army), c)
	runtime.ReadMemStats(&after)

	if used := after.TotalAlloc - before.TotalAlloc; used > mostBytes {
		t.Errorf("allocated %d bytes", used)
	}
	if got := found.Result.Matches[0].Differences; len(got) != 1 || got[0].Tick != 2 || got[0].Cause != "state" {
		t.Errorf("got the differences %v: %s", got, found.Result.Summary)
	}
}

func FuzzProtocol(f *testing.F) {
	f.Add([]byte("LOGada\x00\x03abc\nLOG\nb\x00\x00"))
	f.Add([]byte("\x03\x00\x01\x00\x00\x00\x02\x00\x00\x01\x00\x07\x00"))
	f.Add([]byte("\x03\x00\x01\x00\x00\x00\x02\x00\x00\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, bare := prototest.Connect(), tug
		bare.Over = nil
		for i, piece := range strings.Split(string(data[:min(len(data), 2000)]), "\n") {
			c.Send(i/3%2, []byte(piece))
			c.UDP(time.Duration(len(c.Packets))*time.Millisecond, peers[i%2], peers[1-i%2], []byte(piece))
		}
		prototest.Run(t, analyze.Options{Protocols: []dissect.Protocol{login, bare}, DecodeAs: []string{"tcp:7000=login", "udp:7000=tug"}}, c.Capture)
	})
}
