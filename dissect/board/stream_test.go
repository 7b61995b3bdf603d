package board_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/board"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// overTCP returns a SYN and then the server's writes, one each period, in
// segments of at most this size.
func overTCP(segmentSize int, writes ...[]byte) (c prototest.Capture) {
	const syn, ack = 0x02, 0x10
	seq := uint32(0)
	add := func(at time.Duration, flags byte, data []byte) {
		// The IP header and the ports are those of a datagram with as many bytes.
		c.UDP(at, server, client, slices.Concat([]byte{0, 0, 0, 1, 5 << 4, flags, 0xff, 0xff, 0, 0, 0, 0}, data))
		packet := c.Packets[len(c.Packets)-1].Data
		packet[9] = byte(capture.TCP)
		binary.BigEndian.PutUint32(packet[24:], seq)
		seq += uint32(max(len(data), 1))
	}
	add(0, syn|ack, nil)
	for i, write := range writes {
		for segment := range slices.Chunk(write, segmentSize) {
			add(time.Duration(i+1)*period, ack, segment)
		}
	}
	return c
}

func game(turns int, encoding string) (frames [][]byte, boards []string) {
	for turn := range turns {
		f := view(turn, 4, 11)
		boards = append(boards, hex.EncodeToString(f.AppendRaw(nil)))
		if encoding == "raw" {
			frames = append(frames, f.AppendRaw(nil))
		} else {
			frames = append(frames, f.AppendRunLength(nil))
		}
	}
	return frames, boards
}

// run is prototest.Run without building the fields, which other tests cover.
func run(t *testing.T, captures ...prototest.Capture) (found prototest.Findings) {
	t.Helper()
	prototest.Diff(t, analyze.Options{Observer: analyze.Observer{
		Alert: func(a dissect.Alert) { found.Alerts = append(found.Alerts, a) },
		Message: func(m *dissect.Message) {
			found.Messages = append(found.Messages, dissect.Message{Place: m.Place, Data: bytes.Clone(m.Data)})
		},
	}}, captures...)
	return found
}

// expectBoards fails unless the messages are true boards, in order, with at
// most so many left out.
func expectBoards(t *testing.T, found prototest.Findings, boards []string, mayLack int) {
	t.Helper()
	rest := boards
	for _, m := range found.Messages {
		var f board.Frame
		err := f.UnmarshalBinary(m.Data)
		i := slices.Index(rest, hex.EncodeToString(f.AppendRaw(nil)))
		if err != nil || i < 0 {
			t.Fatalf("frame %d shows a board that was not sent", m.Frame)
		}
		rest = rest[i+1:]
	}
	if len(found.Messages) < len(boards)-mayLack {
		t.Fatalf("%d boards of %d; alerts %v", len(found.Messages), len(boards), found.Codes())
	}
	if codes := found.Codes(); codes["board.fog-leak"] > 1 || codes["board.stray-bits"]+codes["board.over-budget"] > 0 {
		t.Fatalf("alerts %v", codes)
	}
}

func TestAnySegmentSize(t *testing.T) {
	for _, encoding := range []string{"raw", "rle"} {
		frames, boards := game(6, encoding)
		for _, size := range []int{1, 2, 7, 511, 1460} {
			expectBoards(t, run(t, overTCP(size, frames...)), boards, 0)
			expectBoards(t, run(t, overTCP(size, slices.Concat(frames...))), boards, 0)
		}
	}
}

func TestSamplesSurviveAnyGapOrLateStart(t *testing.T) {
	for _, name := range []string{"tcp-raw", "tcp-rle"} {
		c, want := sample(t, name)
		for cut := range len(c.Packets) - 12 {
			t.Run(fmt.Sprint(name, " packet ", cut), func(t *testing.T) {
				expectBoards(t, run(t, c.Keep(func(i int) bool { return i != cut })), want.Boards, 1)
				expectBoards(t, run(t, c.Keep(func(i int) bool { return i >= cut })), want.Boards, cut/3+1)
			})
		}
	}
}

func TestAGapWhereSegmentsIgnoreFrames(t *testing.T) {
	for encoding, size := range map[string]int{"raw": 700, "rle": 333} {
		frames, boards := game(20, encoding)
		c := overTCP(size, slices.Concat(frames...))
		found := run(t, c.Keep(func(i int) bool { return i != 4 }))
		expectBoards(t, found, boards, 3)
		if found.Codes()["board.skipped"] == 0 {
			t.Errorf("%s: nothing says that bytes were skipped", encoding)
		}
	}
}

func TestAStreamRecoversFromABadRun(t *testing.T) {
	frames, boards := game(10, "rle")
	frames[4] = append(bytes.Clone(frames[4][:20]), 0, 0, 9, 9)
	found := run(t, overTCP(1460, frames...))
	expectBoards(t, found, boards, 1)
	if found.Codes()["board.malformed"] != 1 {
		t.Errorf("alerts %v", found.Codes())
	}
}

func FuzzStream(f *testing.F) {
	for _, encoding := range []string{"raw", "rle"} {
		frames, _ := game(4, encoding)
		f.Add(slices.Concat(frames...), uint8(100), uint8(3), true)
		f.Add(slices.Concat(frames...), uint8(200), uint8(0), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, size, dropped uint8, isForced bool) {
		data = data[:min(len(data), 4096)]
		c := overTCP(1+int(size), slices.Collect(slices.Chunk(data, 512))...).Keep(func(i int) bool { return i != int(dropped) })
		var options analyze.Options
		if isForced {
			options.DecodeAs = []string{"tcp:5000=board"}
		}
		decoded := 0
		options.Observer.Message = func(m *dissect.Message) {
			if decoded += len(m.Data); m.Summary() == "" {
				t.Errorf("frame %d has no summary", m.Frame)
			}
		}
		prototest.Diff(t, options, c) // FuzzDatagram covers the fields, which are slow to build
		if decoded > len(data) {
			t.Errorf("%d bytes came out of %d", decoded, len(data))
		}
	})
}
