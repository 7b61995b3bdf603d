package wire_test

import (
	"fmt"
	"log"
	"net/netip"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/wire"
)

// pong is a protocol whose peers send "P!", a tick and a checksum of their game.
var pong = wire.Protocol{Name: "pong", Read: func(m *wire.Message) {
	m.Expect("magic", "P!")
	m.Tick("tick", 1)
	m.State("sum", 1)
}}

var peers = [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:7000"), netip.MustParseAddrPort("192.0.2.2:7000")}

func ExampleProtocol() {
	analysis, err := analyze.New(analyze.Options{
		Protocols:   []dissect.Protocol{pong},
		KeepSamples: analyze.AllSamples,
		Observer:    analyze.Observer{Message: func(m *dissect.Message) { fmt.Println(m.Src(), m.Summary()) }},
	})
	if err != nil {
		log.Fatal(err)
	}
	run, err := analysis.Capture("match.pcap")
	if err != nil {
		log.Fatal(err)
	}
	// For a file, pass the Source that capture.Open returns to run.Read.
	var match prototest.Capture
	for i, payload := range []string{"P!\x01\x07", "P!\x01\x07", "P!\x02\x08", "P!\x02\x09"} {
		match.UDP(time.Duration(i)*10*time.Millisecond, peers[i%2], peers[1-i%2], []byte(payload))
		match.Packets[i].Frame = i + 1
		run.Packet(&match.Packets[i])
	}
	run.Close()

	result := analysis.Result()
	fmt.Println(result.Verdict, "at tick", result.Matches[0].Differences[0].Tick)
	// Output:
	// 192.0.2.1:7000 magic P!, tick 1, sum 7
	// 192.0.2.2:7000 magic P!, tick 1, sum 7
	// 192.0.2.1:7000 magic P!, tick 2, sum 8
	// 192.0.2.2:7000 magic P!, tick 2, sum 9
	// desync at tick 2
}
