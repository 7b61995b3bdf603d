package describe_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// These describe the same stream, with and without using its length prefix.
const (
	framed = `
protocol: game
transport: tcp
header: {magic: {type: u16, is: 0xa55a}, length: varint}
body_size: length
trailer: {sum: {type: u8, checksum: xor}}
fields: {turn: u16, name: cstring, pads: {type: u8, repeat: u8}}
input: {tick: turn, value: pads}
`
	unframed = `
protocol: game
transport: tcp
header: {magic: {type: u16, is: 0xa55a}, length: varint}
trailer: {sum: {type: u8, checksum: xor}}
fields: {turn: u16, name: cstring, pads: {type: u8, repeat: u8}}
input: {tick: turn, value: pads}
`
)

func streamOf(random *rand.Rand, messages int) (data []byte) {
	for turn := range messages {
		body := fmt.Appendf(binary.BigEndian.AppendUint16(nil, uint16(turn)), "n%d\x00", turn)
		count := random.IntN(200)
		body = append(body, byte(count))
		for range count {
			body = append(body, byte(random.Uint32()))
		}
		message := append(binary.AppendUvarint([]byte{0xa5, 0x5a}, uint64(len(body))), body...)
		var sum byte
		for _, b := range message {
			sum ^= b
		}
		data = append(append(data, message...), sum)
	}
	return data
}

func sendInPieces(flow *transcript, random *rand.Rand, data []byte, longest int, afterGap bool) (lines []string) {
	for len(data) > 0 {
		size := min(len(data), 1+random.IntN(longest))
		lines = append(lines, flow.send(dissect.Packet{Data: data[:size], Gap: afterGap})...)
		data, afterGap = data[size:], false
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line[0] == '=' || line[0] == '?' })
}

func TestStreamMayBeCutAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	data := streamOf(random, 40)
	want := sendInPieces(open(t, parse(t, framed)), random, data, 1<<30, false)
	if len(want) != 40 || strings.Contains(strings.Join(want, ""), "!") {
		t.Fatalf("the whole stream gives %q", want)
	}
	for _, description := range []string{framed, unframed} {
		for _, longest := range []int{1, 7, 300, 1460} {
			got := sendInPieces(open(t, parse(t, description)), random, data, longest, false)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("in pieces of up to %d (-want +got):\n%s", longest, diff)
			}
			// After a gap, only the message that it cuts is lost, and perhaps the next.
			late := sendInPieces(open(t, parse(t, description)), random, data[1+random.IntN(4):], longest, true)
			if len(late) < 38 || !slices.Equal(late, want[len(want)-len(late):]) {
				t.Errorf("after a gap, pieces of up to %d give %d messages: %.200q", longest, len(late), late)
			}
		}
	}
}

func TestStreamThatEndsInsideAMessage(t *testing.T) {
	got := open(t, parse(t, framed)).send(dissect.Packet{Data: []byte{0xa5, 0x5a, 9, 0}, End: true})
	if want := []string{"! game.malformed: at offset 4: the connection ends inside a message"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// overTCP turns a capture's datagrams into TCP segments, each cut in two.
func overTCP(c prototest.Capture) prototest.Capture {
	const ack, headers = 0x10, 28
	stream, sent := prototest.Capture{Name: c.Name}, map[[2]byte]uint32{}
	for _, p := range c.Packets {
		from, to, payload := p.Data[15], p.Data[19], p.Data[headers:]
		for _, piece := range [][]byte{payload[:3], payload[3:]} {
			stream.UDP(p.Time.Sub(prototest.Epoch), address(from), address(to), append([]byte{0, 0, 0, 1, 5 << 4, ack, 0xff, 0xff, 0, 0, 0, 0}, piece...))
			segment := stream.Packets[len(stream.Packets)-1].Data
			segment[9] = byte(capture.TCP)
			binary.BigEndian.PutUint32(segment[24:], sent[[2]byte{from, to}])
			sent[[2]byte{from, to}] += uint32(len(piece))
		}
	}
	return stream
}

func TestVerdictsOverTCP(t *testing.T) {
	options := analyze.Options{Protocols: []dissect.Protocol{parse(t, arena+"transport: tcp")}}
	for want, r := range map[string]round{"agree": {}, "altered 150": {alterAt: 150}, "state 219": {divergeAt: 200}} {
		n := network{}
		r.hosts, r.last, r.viaServer = []byte{1, 2}, 300, true
		n.play(r)
		var captures []prototest.Capture
		for _, c := range n.captures(1, 2, server) {
			captures = append(captures, overTCP(c))
		}
		// One capture starts inside a message, and another drops a segment.
		captures[0] = captures[0].Keep(func(i int) bool { return i > 100 })
		captures[1] = captures[1].Keep(func(i int) bool { return i != 201 })
		if result := prototest.Diff(t, options, captures...); outcome(result) != want {
			t.Errorf("%s; want %s", result.Summary, want)
		}
	}
}
