package transport_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// An input is payloads with a separator between them. The first byte of each
// holds its side, whether the capture lacks it, and the pause before it.
var separator = []byte("\xfe\xed")

const (
	sideBit, lostBit = 1, 2
	pauseUnit        = 10 * time.Millisecond
)

// seed returns the start of a recording as an input.
func seed(r *recording) (input []byte) {
	const payloads = 16
	var first capture.Payload
	count := 0
	d := capture.NewDecoder(func(p *capture.Payload) {
		if count++; count == 1 {
			first = *p
		}
		if side := byte(0); count <= payloads {
			if p.Src != first.Src {
				side = sideBit
			}
			input = slices.Concat(input, []byte{side}, p.Data, separator)
		}
	})
	for i := range r.Packets {
		_ = d.Decode(&r.Packets[i]) // what fails is no payload
	}
	d.Flush()
	return input
}

// fuzzLayer runs each input both as found and with the layer forced.
func fuzzLayer(f *testing.F, rule string, recordings ...string) {
	var keys *keylog.Log
	for _, name := range recordings {
		r := load(f, filepath.Join(tug(f), filepath.Dir(name)), filepath.Base(name))
		f.Add(seed(r))
		if keys == nil {
			keys = r.options.Keys
		}
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var steps []step
		stream, lost := prototest.Connect(), map[int]bool{}
		for piece := range bytes.SplitSeq(input[:min(len(input), 1<<15)], separator) {
			if len(piece) > 0 {
				steps = append(steps, step{piece[0]&sideBit != 0, time.Duration(piece[0]) * pauseUnit, piece[1:]})
				lost[len(stream.Packets)] = piece[0]&lostBit != 0
				stream.Send(int(piece[0]&sideBit), piece[1:])
			}
		}
		c := stream.Keep(func(i int) bool { return !lost[i] })
		if rule[:3] == "udp" {
			c = play(steps...)
		}
		prototest.Run(t, analyze.Options{Keys: keys}, c)
		prototest.Run(t, analyze.Options{Keys: keys, DecodeAs: []string{rule}}, c)
	})
}

func FuzzENet(f *testing.F) {
	fuzzLayer(f, "udp:7000=enet", "enet-plain-bad-duplicate/B", "enet-plain-late-altered/B", "enet-crc-range-fragment-altered/A")
}

func FuzzKCP(f *testing.F) {
	fuzzLayer(f, "udp:7000=kcp", "kcp-message-sound/A", "kcp-stream-late-altered/B")
}

func FuzzWebSocket(f *testing.F) {
	fuzzLayer(f, "tcp:7000=websocket", "ws-json-late-altered/B", "ws-json-deflate-sound/A")
}

func FuzzTLS(f *testing.F) {
	fuzzLayer(f, "tcp:7000=tls", "wss12-msgpack-deflate-sound/A", "wss13-json-altered/B")
}
