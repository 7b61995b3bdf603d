package analyze_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

// pong is a protocol whose peers send "P!", a tick and a checksum of their game.
type pong struct{ out dissect.Output }

func isPong(data []byte) bool { return len(data) == 4 && string(data[:2]) == "P!" }

func (pong) Info() dissect.Info {
	return dissect.Info{
		Name: "pong", Transports: []capture.Transport{capture.UDP}, Kinds: []string{"sync"}, Samples: true,
		Fields: []dissect.FieldInfo{{Name: "pong.sum", Type: dissect.NumberField, Help: "The checksum"}},
	}
}

func (pong) New(out dissect.Output, _ dissect.Config) (dissect.Dissector, error) {
	return pong{out}, nil
}

func (pong) Recognize(p dissect.Probe) dissect.Recognition {
	if isPong(p.Packets[0].Data) {
		return dissect.Yes
	}
	return dissect.No
}

func (p pong) Open(probe dissect.Probe) dissect.Decoder {
	f := &pongFlow{out: p.out, match: p.out.Match(dissect.MatchInfo{TickPeriod: 256}), link: p.out.Link(probe.Flow)}
	for side := range dissect.Side(2) {
		f.sums[side] = f.match.Stream(f.link, dissect.StreamInfo{Kind: dissect.State, From: side, Notation: dissect.Word()})
	}
	return f
}

// pongFlow decodes the packets between two peers.
type pongFlow struct {
	out   dissect.Output
	match dissect.Match
	link  dissect.Link
	sums  [2]dissect.Stream
	ticks dissect.Unwrapper
}

func (f *pongFlow) Decode(p *dissect.Packet) {
	if !isPong(p.Data) {
		f.out.Malformed(p.Place, errors.New(`at offset 0: want "P!" and two bytes`))
		return
	}
	tick := f.ticks.Unwrap(uint64(p.Data[2]), 8)
	f.out.Message(dissect.Message{Place: p.Place, Kind: "sync", Data: p.Data, Tick: tick, HasTick: true, View: pongView{}})
	f.link.Packet(p, p.Data)
	f.sums[p.From].Add(dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time, Value: p.Data[3:]})
}

func (f *pongFlow) Close(capture.Time) { f.match.Close() }

// pongView builds text and fields only when someone looks.
type pongView struct{}

func (pongView) AppendSummary(line []byte, m *dissect.Message) []byte {
	return fmt.Appendf(line, "tick %d has sum %d", m.Tick, m.Data[3])
}

func (pongView) Fields(m *dissect.Message) []dissect.Field {
	return []dissect.Field{{Name: "sum", Value: uint64(m.Data[3]), Offset: 24, Bits: 8}}
}

// This example adds a protocol, and gets a verdict on a match of it.
func Example() {
	analysis, err := analyze.New(analyze.Options{
		Protocols:   []dissect.Protocol{pong{}},
		KeepSamples: analyze.AllSamples,
		Observer: analyze.Observer{Message: func(m *dissect.Message) {
			fmt.Println(m.Frame, m.Src(), m.Summary())
		}},
	})
	if err != nil {
		log.Fatal(err)
	}
	run, err := analysis.Capture("match.pcap")
	if err != nil {
		log.Fatal(err)
	}
	// For a file, pass the Source that capture.Open returns to run.Read.
	for i, payload := range []string{"P!\x01\x07", "P!\x01\x07", "P!\x02\x08", "P!\x02\x09"} {
		run.Packet(datagram(i+1, byte(1+i%2), byte(2-i%2), payload))
	}
	run.Close()

	result := analysis.Result()
	first := result.Matches[0].Differences[0]
	fmt.Println(result.Verdict, "at tick", first.Tick, "with cause", first.Cause)
	// Output:
	// 1 192.0.2.1:7000 tick 1 has sum 7
	// 2 192.0.2.2:7000 tick 1 has sum 7
	// 3 192.0.2.1:7000 tick 2 has sum 8
	// 4 192.0.2.2:7000 tick 2 has sum 9
	// desync at tick 2 with cause state
}

// datagram makes a raw IPv4 packet between two hosts of 192.0.2.0/24.
func datagram(frame int, from, to byte, payload string) *capture.Packet {
	const rawIP, port = 101, 7000
	data := []byte{0x45, 0, 0, byte(28 + len(payload)), 0, 0, 0, 0, 64, byte(capture.UDP), 0, 0, 192, 0, 2, from, 192, 0, 2, to}
	for _, word := range []uint16{port, port, uint16(8 + len(payload)), 0} {
		data = binary.BigEndian.AppendUint16(data, word)
	}
	data = append(data, payload...)
	return &capture.Packet{Frame: frame, Time: capture.Time(frame) * capture.Time(time.Millisecond), Link: rawIP, Length: len(data), Data: data}
}
