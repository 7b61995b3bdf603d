package board_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/board"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

const (
	ms     = time.Millisecond
	period = 500 * ms
)

var (
	server = netip.MustParseAddrPort("192.0.2.1:5000")
	client = netip.MustParseAddrPort("192.0.2.10:6000")
)

// view returns a turn of a game in which every cell of a 4 x 4 block keeps
// changing, as seen through a window around it.
func view(turn, left, right int) *board.Frame {
	var f board.Frame
	random := rand.New(rand.NewPCG(uint64(turn), 0))
	for i := range f {
		row, column := i/board.Size, i%board.Size
		occupied := board.Occupied(1+column%2, 1+random.IntN(64), uint8(random.IntN(16)))
		switch {
		case row < 4 || row > 11 || column < left || column > right:
		case row >= 6 && row < 10 && column >= 6 && column < 10:
			f[i] = occupied
		default:
			f[i] = board.Empty
		}
	}
	return &f
}

func datagram(f *board.Frame) []byte {
	data, _ := f.AppendBinary(nil) // it cannot fail
	return data
}

func overUDP(payloads ...[]byte) (c prototest.Capture) {
	for i, payload := range payloads {
		c.UDP(time.Duration(i)*period, server, client, payload)
	}
	return c
}

func withSetting(name, value string) analyze.Options {
	return analyze.Options{Settings: map[string]string{name: value}}
}

// plain puts a frame's raw bytes together again from the fields that JSON shows.
func plain(m dissect.Message) (data []byte) {
	for _, cell := range prototest.Field(m.Fields(), "cells").Children {
		value := func(name string) any { return prototest.Field(cell.Children, name).Value }
		bits := value("player").(uint64)<<12 | (max(value("troops").(uint64), 1)-1)<<6
		if value("visible").(bool) {
			bits |= 1 << 15
		}
		for _, letter := range value("vectors").(string) {
			bits |= 32 >> strings.IndexRune("nsew", letter)
		}
		data = binary.BigEndian.AppendUint16(data, uint16(bits))
	}
	return data
}

type truth struct {
	Encoding string
	FogLeak  struct{ Board, Row, Column int } `json:"fog_leak"`
	Boards   []string
}

func sample(t *testing.T, name string) (prototest.Capture, truth) {
	t.Helper()
	var want truth
	if err := json.Unmarshal(prototest.File(t, "core/board-"+name+"/truth.json"), &want); err != nil {
		t.Fatal(err)
	}
	return prototest.Sample(t, "core/board-"+name+"/a.pcap"), want
}

func TestSamplesEqualTheirTruth(t *testing.T) {
	for _, name := range []string{"tcp-raw", "tcp-rle", "udp-raw", "udp-rle"} {
		c, want := sample(t, name)
		for _, setting := range []string{"auto", want.Encoding} {
			found := prototest.Run(t, withSetting("board.encoding", setting), c)
			var got []string
			for _, m := range found.Messages {
				got = append(got, hex.EncodeToString(plain(m)))
				if e := prototest.Field(m.Fields(), "encoding").Value; e != want.Encoding {
					t.Errorf("%s: frame %d is %s", name, m.Frame, e)
				}
				var f board.Frame
				if err := f.UnmarshalBinary(m.Data); err != nil || want.Encoding == "rle" && !bytes.Equal(datagram(&f), m.Data) {
					t.Errorf("%s: frame %d does not encode as it came: %v", name, m.Frame, err)
				}
			}
			if !cmp.Equal(want.Boards, got) || len(found.Alerts) != 1 {
				t.Fatalf("%s: %d boards, not all right; alerts %v", name, len(got), found.Codes())
			}
			leak, a := want.FogLeak, found.Alerts[0]
			if a.Code != "board.fog-leak" || a.Frame != found.Messages[leak.Board].Frame || !strings.HasPrefix(a.Text, fmt.Sprintf("row %d, column %d ", leak.Row, leak.Column)) {
				t.Errorf("%s: frame %d: %s", name, a.Frame, a.Text)
			}
		}
	}
}

func TestFieldsPointAtTheirBits(t *testing.T) {
	f := view(0, 4, 11)
	f[0], f[1] = board.Occupied(3, 64, 0b1001), board.Empty
	m := prototest.Run(t, analyze.Options{}, overUDP(datagram(f))).Messages[0]
	var got []string
	for _, cell := range prototest.Field(m.Fields(), "cells").Children[:3] {
		for _, part := range cell.Children {
			got = append(got, fmt.Sprintf("%v@%d+%d", part.Value, part.Offset, part.Bits))
		}
	}
	// The second cell's low byte begins a run, which also holds the third cell.
	want := "true@0+1 3@1+3 64@4+6 nw@10+4 true@16+1 0@17+3 0@20+20 @24+16 false@24+16 0@24+16 0@24+16 @24+16"
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

func TestVectorsSettingAndGrid(t *testing.T) {
	f := view(0, 4, 11)
	f[0], f[17] = board.Occupied(2, 9, 0b0100), board.Occupied(1, 1, 0)&^board.Empty
	for order, want := range map[string]dissect.Arrows{"nsew": dissect.South, "nesw": dissect.East} {
		m := prototest.Run(t, withSetting("board.vectors", order), overUDP(datagram(f))).Messages[0]
		rows := m.View.(dissect.GridView).Grids(&m)[0].Rows
		if c := rows[0].Cells[0]; c.Arrows != want || c.Symbol != '2' || c.Amount != 9 || c.Hidden || c.Fault {
			t.Errorf("%s: %+v", order, c)
		}
		if c := rows[1].Cells[1]; !c.Hidden || !c.Fault {
			t.Errorf("the leaking cell is %+v", c)
		}
	}
}

func TestUnusualBoardsAreRecognised(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	anyArmy := func() board.Cell { return board.Occupied(1+random.IntN(7), 1+random.IntN(64), uint8(random.IntN(16))) }
	for name, cellAt := range map[string]func(turn, i int) board.Cell{
		"full":             func(int, int) board.Cell { return anyArmy() },
		"full, no zeros":   func(int, int) board.Cell { return anyArmy() | 4 },
		"scattered":        func(int, int) board.Cell { return []board.Cell{0, 0, board.Empty, anyArmy()}[random.IntN(4)] },
		"longer if coded":  func(int, int) board.Cell { return []board.Cell{board.Empty, anyArmy()}[random.IntN(2)] },
		"one cell":         func(turn, i int) board.Cell { return map[int]board.Cell{100: board.Occupied(1, 1+turn, 0)}[i] },
		"never changing":   func(_, i int) board.Cell { return view(0, 4, 11)[i] },
		"fog at the start": func(turn, i int) board.Cell { return view(turn, 4, 11*min(turn/3, 1))[i] },
		"all fog leaks":    func(turn, i int) board.Cell { return max(view(turn, 4, 11)[i], anyArmy()&^board.Empty) },
	} {
		frames := make([]board.Frame, 8)
		for turn := range frames {
			for i := range frames[turn] {
				frames[turn][i] = cellAt(turn, i)
			}
		}
		for way, c := range everyWay(frames) {
			found := prototest.Run(t, analyze.Options{Settings: map[string]string{"board.budget": "2000"}}, c)
			if len(found.Messages) != len(frames) || len(found.Alerts) != found.Codes()["board.fog-leak"] {
				t.Errorf("%s, %s: %d messages, alerts %v", name, way, len(found.Messages), found.Codes())
				continue
			}
			for i, m := range found.Messages {
				if !bytes.Equal(plain(m), frames[i].AppendRaw(nil)) {
					t.Errorf("%s, %s: board %d is wrong", name, way, i)
				}
			}
		}
	}
}

func everyWay(frames []board.Frame) map[string]prototest.Capture {
	var datagrams, raw, coded [][]byte
	for _, f := range frames {
		datagrams, raw, coded = append(datagrams, datagram(&f)), append(raw, f.AppendRaw(nil)), append(coded, f.AppendRunLength(nil))
	}
	return map[string]prototest.Capture{"UDP": overUDP(datagrams...), "raw UDP": overUDP(raw...), "raw TCP": overTCP(200, raw...), "coded TCP": overTCP(200, coded...)}
}

func TestBadDatagrams(t *testing.T) {
	good := datagram(view(0, 4, 11))
	stray := view(1, 4, 11)
	stray[70], stray[71] = board.Empty|1<<6, board.Occupied(1, 1, 0)|1
	c := overUDP(good, good[:len(good)-1], append(bytes.Clone(good), 7), []byte{0, 0}, []byte{0, 255, 0, 255, 0, 3}, make([]byte, 600), datagram(stray))
	c.UDP(10*period, client, server, []byte("orders"))
	var got []string
	for _, a := range prototest.Run(t, analyze.Options{}, c).Alerts {
		got = append(got, a.Code+" "+a.Text)
	}
	want := []string{
		fmt.Sprintf("board.malformed at offset %d: the datagram ends before the rle frame does", len(good)-1),
		fmt.Sprintf("board.malformed at offset %d: 1 bytes follow the end of the rle frame", len(good)),
		"board.malformed at offset 1: a run has a count of 0",
		"board.malformed at offset 5: a run of 3 zeros crosses the end of the frame by 1",
		"board.malformed at offset 512: 88 bytes follow the end of the raw frame",
		"board.stray-bits row 4, column 6 holds 0x8040: it is unoccupied, but has troops or vectors; it is the first of 2 such cells",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	every := func(d time.Duration) func(int) time.Duration {
		return func(i int) time.Duration { return time.Duration(i) * d }
	}
	for _, c := range []struct {
		name, budget   string
		frames, copies int
		timeOf         func(i int) time.Duration
		alerts         int
	}{
		{"exactly at it", "1024", 600, 1, every(period), 0},
		{"jitter", "1024", 600, 1, func(i int) time.Duration { return every(period)(i) + time.Duration(random.IntN(490))*ms }, 0},
		{"duplicates", "1024", 40, 2, every(period), 0},
		{"a burst after a stall", "1024", 60, 1, func(i int) time.Duration {
			if i > 10 && i < 30 {
				return 30*period - ms
			}
			return every(period)(i)
		}, 0},
		{"a burst at the start", "1024", 60, 1, func(i int) time.Duration { return every(period)(max(i, 20)) }, 0},
		{"a quarter more", "1024", 24, 1, every(400 * ms), 1},
		{"five times as much", "1024", 24, 1, every(100 * ms), 1},
		{"too much after a quiet hour", "1024", 100, 1, func(i int) time.Duration { return min(every(time.Hour)(i), time.Hour+every(250*ms)(i)) }, 1},
		{"a higher budget", "5120", 100, 1, every(100 * ms), 0},
		{"a lower budget", "512", 24, 1, every(period), 1},
	} {
		var wire prototest.Capture
		for i := range c.frames {
			for copies := range c.copies {
				wire.UDP(c.timeOf(i)+time.Duration(copies)*ms, server, client, view(i, 4, 11).AppendRaw(nil))
			}
		}
		found := prototest.Run(t, withSetting("board.budget", c.budget), wire)
		if got := found.Codes()["board.over-budget"]; got != c.alerts {
			t.Errorf("%s: %d alerts", c.name, got)
		}
		if last := found.Measurements[len(found.Measurements)-1]; c.name == "duplicates" && last.Value != 1024 {
			t.Errorf("the throughput is %v", last.Value)
		}
	}
}

func TestViewsDiffer(t *testing.T) {
	const shared = 7*board.Size + 7
	other := netip.MustParseAddrPort("192.0.2.20:6000")
	a := prototest.Capture{Name: "a"}
	for turn := range 30 {
		a.UDP(time.Duration(turn)*period, server, client, datagram(view(turn, 2, 8)))
	}
	for _, c := range []struct {
		name   string
		change func(turn int, f *board.Frame)
		alerts int
	}{
		{"sound", func(int, *board.Frame) {}, 0},
		{"a cell that only one can see", func(_ int, f *board.Frame) { f[7*board.Size+9] = board.Empty }, 0},
		{"another game", func(turn int, f *board.Frame) { *f = *view(turn+100, 6, 13) }, 0},
		{"a frame that was held up", func(turn int, f *board.Frame) {
			if turn == 12 {
				*f = *view(9, 6, 13)
			}
		}, 0},
		{"wholly wrong for a while", func(turn int, f *board.Frame) {
			if turn >= 15 && turn < 20 {
				*f = *view(turn+100, 6, 13)
			}
		}, 1},
		{"one frame", func(turn int, f *board.Frame) {
			if turn == 12 {
				f[shared] = board.Occupied(5, 1, 0)
			}
		}, 1},
		{"from then on", func(turn int, f *board.Frame) {
			if turn >= 12 {
				f[shared] = board.Empty
			}
		}, 1},
	} {
		for _, skew := range []time.Duration{0, 260 * ms, period, -3 * time.Hour} {
			b := prototest.Capture{Name: "b"}
			for turn := 3; turn < 35; turn++ {
				f := view(turn, 6, 13)
				if c.change(turn, f); turn%7 != 0 { // the others are lost
					b.UDP(time.Duration(turn)*period+time.Duration(turn%5)*10*ms+skew, server, other, datagram(f))
				}
			}
			for _, found := range []prototest.Findings{run(t, a, b), run(t, b, a)} {
				if len(found.Alerts) != c.alerts || c.alerts > 0 && !strings.Contains(found.Alerts[0].Text, "such cells") && !strings.HasPrefix(found.Alerts[0].Text, "row 7, column 7 ") {
					t.Errorf("%s, skew %s: %v", c.name, skew, found.Alerts)
				}
			}
		}
	}
}

func FuzzDatagram(f *testing.F) {
	f.Add(datagram(view(0, 4, 11)))
	f.Add(view(0, 4, 11).AppendRaw(nil))
	f.Add([]byte{0, 255, 0, 255, 0, 2})
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame, again board.Frame
		err := frame.UnmarshalBinary(data)
		if err == nil && (again.UnmarshalBinary(datagram(&frame)) != nil || again != frame) {
			t.Error("the frame does not survive encoding")
		}
		found := prototest.Run(t, analyze.Options{DecodeAs: []string{"udp:5000=board"}}, overUDP(data[:min(len(data), 2000)]))
		if (len(found.Messages) == 1) != (err == nil) {
			t.Errorf("%d messages, and the error %v", len(found.Messages), err)
		}
	})
}

func BenchmarkDatagram(b *testing.B) {
	c := overUDP(datagram(view(0, 4, 11)))
	analysis, err := analyze.New(analyze.Options{})
	if err != nil {
		b.Fatal(err)
	}
	run, err := analysis.Capture("")
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for p := &c.Packets[0]; b.Loop(); p.Time = p.Time.Add(period) {
		run.Packet(p)
	}
}
