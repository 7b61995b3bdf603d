package history

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// listView cannot be a map key.
type listView []int

func (listView) AppendSummary(line []byte, _ *dissect.Message) []byte { return line }
func (listView) Fields(*dissect.Message) []dissect.Field              { return nil }

func flowOf(source string) *dissect.Flow {
	return &dissect.Flow{Source: source, Protocol: "game", Ends: [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:1"), netip.MustParseAddrPort("192.0.2.2:2")}}
}

type expectedRow struct {
	Pos
	time capture.Time
	memo uint64 // 0 for a bare packet
}

// fill adds captures with equal and backward times, gaps in their frame
// numbers, and messages that come late. It judges rows as they come.
func fill(h *History, random *rand.Rand) (rows []expectedRow) {
	observe := h.Observer()
	var filterer Filterer
	for i, s := range h.Sources {
		s.Offset = time.Duration(random.IntN(100))
		flow, frame, latest := flowOf(s.Name), 0, capture.Time(1000)
		var late []dissect.Message
		for range 2*chunkPackets + random.IntN(100) {
			frame += 1 + random.IntN(3000)/2999
			stamp := latest + capture.Time(random.IntN(4)-1)
			if s.Packets == 0 || stamp > latest {
				latest = stamp
			}
			observe.Packet(s.Name, &capture.Packet{Frame: frame, Time: stamp, Data: []byte{byte(frame), 1, 2}})
			messages := random.IntN(3)
			for nth := range max(messages, 1) {
				row := expectedRow{Pos{i, frame, nth}, latest.Add(-s.Offset), 0}
				if messages > 0 {
					row.memo = 1 + random.Uint64N(250)
					late = append(late, dissect.Message{Place: dissect.Place{Flow: flow, Frame: frame}, Data: []byte{byte(row.memo)}, Memo: row.memo, View: listView{}})
				}
				rows = append(rows, row)
			}
			if random.IntN(50) == 0 {
				filterer.FilterSome(h)
				for ; len(late) > 0; late = late[1:] {
					observe.Message(&late[0])
				}
			}
		}
		for i := range late {
			observe.Message(&late[i])
		}
	}
	for hasMore := true; hasMore; {
		hasMore = filterer.FilterSome(h)
	}
	slices.SortStableFunc(rows, func(a, b expectedRow) int { return cmp.Compare(a.time, b.time) })
	return rows
}

func TestWalkEqualsASortedList(t *testing.T) {
	for seed, modulus := range []uint64{1, 3, 249} {
		h := New([]string{"a", "b", "c"}, 1<<30)
		if modulus > 1 {
			h.SetFilter(func(r *Row) bool { return r.Message.Memo%modulus == 1 }, 0)
		}
		want := slices.DeleteFunc(fill(h, rand.New(rand.NewPCG(uint64(seed), 0))), func(r expectedRow) bool { return modulus > 1 && r.memo%modulus != 1 })
		for _, d := range []Direction{Forward, Backward} {
			at, ok := h.Seek(want[0].time, d)
			for _, expected := range want {
				row, _ := h.Row(at)
				if !ok || at != expected.Pos || row.Message.Memo != expected.memo || row.Packet.Data[0] != byte(at.Frame) ||
					row.IsMessage() && !bytes.Equal(row.Message.Data, []byte{byte(expected.memo)}) {
					t.Fatalf("seed %d, direction %d: got %+v, want %+v", seed, d, row, expected)
				}
				at, ok = h.Step(at, d)
			}
			if ok {
				t.Fatalf("seed %d, direction %d: %+v is past the end", seed, d, at)
			}
			slices.Reverse(want)
		}
	}
}

func TestLimitLetsPacketsGoAndKeepsAlerts(t *testing.T) {
	const limit, packets = 4 << 20, 40_000
	h := New([]string{"live"}, limit)
	observe, flow, s := h.Observer(), flowOf("live"), h.Sources[0]
	for frame := 1; frame <= packets; frame++ {
		at := dissect.Place{Flow: flow, Frame: frame, Time: capture.Time(frame)}
		observe.Packet("live", &capture.Packet{Frame: frame, Time: at.Time, Data: make([]byte, 500)})
		observe.Message(&dissect.Message{Place: at, View: listView{}})
		observe.Measurement(dissect.Measurement{Place: at, Value: 1})
		if frame == 1 {
			observe.Alert(dissect.Alert{Place: at, Code: "game.desync", Severity: dissect.Error})
			observe.Host(dissect.Host{Place: at, Address: flow.Ends[0], Name: "north"})
		}
	}
	held := 0
	for range s.Snapshot() {
		held++
	}
	if held+s.Forgotten != packets || held*500 > limit+chunkBytes || held < 1000 {
		t.Errorf("%d packets are held and %d let go", held, s.Forgotten)
	}
	if lane := s.Lanes[0]; len(lane.Sent) != held || len(lane.Metrics[0].Values) != held {
		t.Errorf("the lane indexes %d of %d packets", len(lane.Sent), held)
	}
	if extent, _ := h.Extent(); extent != (Extent{1, capture.Time(s.Forgotten + 1), packets}) {
		t.Errorf("the extent is %+v", extent)
	}
	if hosts, _ := s.Roster(packets); len(h.Alerts[0].Alerts) != 1 || len(hosts) != 1 {
		t.Error("the alert or the roster went with the packets")
	}
}

func TestStandstillIsMarkedFromItsStart(t *testing.T) {
	h := New([]string{"a"}, 1<<30)
	observe, flow := h.Observer(), flowOf("a")
	for i, tick := range []int64{1, 2, 2, 3, 3, 3, 3, 3, 4, 4} {
		at := dissect.Place{Flow: flow, Frame: i + 1, Time: capture.Time(i) * capture.Time(standstill) * 2 / 5}
		observe.Packet("a", &capture.Packet{Frame: at.Frame, Time: at.Time})
		observe.Message(&dissect.Message{Place: at, Tick: tick, HasTick: true, View: listView{}})
	}
	if got := h.Sources[0].Lanes[0].Stalled; !slices.Equal(got, Frames{5, 6, 7, 8}) {
		t.Errorf("frames %v are marked", got)
	}
}

func TestTheTimelineRunsOnWhenAClockIsSetBack(t *testing.T) {
	h := New([]string{"a"}, 4<<20)
	for i, c := range []struct{ stamp, want time.Duration }{{60_000, 60_000}, {30_010, 60_000}, {30_020, 60_010}, {60_030, 60_030}} {
		h.Observer().Packet("a", &capture.Packet{Frame: i + 1, Time: capture.Time(c.stamp * time.Millisecond)})
		if got, _ := h.Sources[0].TimeOf(i + 1); got != capture.Time(c.want*time.Millisecond) {
			t.Errorf("frame %d stands at %v", i+1, got)
		}
	}
}
