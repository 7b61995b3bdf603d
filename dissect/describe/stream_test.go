package describe_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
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
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "=") })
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
