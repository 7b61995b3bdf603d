package ggrs_test

import (
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/ggrs"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var matches = flag.Int("matches", 40, "the number of modelled matches in each test")

func randomModel(seed uint64, alterations float64) *model {
	r := rand.New(rand.NewPCG(seed, 2))
	seatings := [][][]int{{{0}, {1}}, {{1}, {0}}, {{0, 2}, {1}}, {{0}, {1}, {2}}, {{2}, {0, 3}, {1, 4}}, {{0}, {1}, nil}}
	links := [][2]time.Duration{{1, 0}, {20, 0}, {35, 30}, {120, 80}}
	link := links[r.IntN(len(links))]
	m := &model{
		seats: seatings[r.IntN(len(seatings))], delay: r.IntN(4), window: 8 + 4*r.IntN(2), isOld: r.IntN(2) == 0,
		latency: link[0] * time.Millisecond, jitter: link[1] * time.Millisecond, loss: 0.1 * float64(r.IntN(3)),
		alterations: alterations, ticks: 250,
	}
	m.play(seed)
	return m
}

// check wants each sample to be what the capture's host used: the value itself,
// or where that is unknown, its change. It returns the number of samples.
func check(t *testing.T, name string, reported *prototest.Reported, used func(player, tick int) []byte) (samples, masked int) {
	t.Helper()
	for _, s := range reported.Of(dissect.Input) {
		player, err := strconv.Atoi(s.Player)
		if err != nil {
			continue
		}
		var mask []byte
		for _, sample := range s.Samples {
			want := used(player, int(sample.Tick))
			if want == nil {
				continue
			}
			samples++
			if sample.Unknown != nil {
				masked++
			}
			if sample.Unknown != nil && sample.AfterGap {
				mask = xor(sample.Value, want)
			}
			if got := xor(sample.Value, mask); !sample.Unsure && !bytes.Equal(got, want) {
				t.Errorf("%s: player %d from %s at tick %d is %x, want %x", name, player, s.Src, sample.Tick, got, want)
				break
			}
		}
	}
	return samples, masked
}

// usedBy leaves out the ticks that the host had not taken when the match ended.
func usedBy(h *host) func(player, tick int) []byte {
	return func(player, tick int) []byte {
		if tick > h.status[player] {
			return nil
		}
		return h.used(player, tick)
	}
}

func TestAWholeCaptureGivesWhatItsHostUsed(t *testing.T) {
	for seed := range uint64(*matches) {
		m := randomModel(seed, 0.01*float64(seed%2))
		for _, h := range m.hosts {
			name := fmt.Sprintf("seed %d (window %d, latency %s) at %s", seed, m.window, m.latency, h.capture.Name)
			reported := prototest.Report(t, ggrs.Protocol{}, h.capture)
			if len(reported.Unread) > 0 && m.alterations > 0 && m.latency > 100*time.Millisecond {
				continue // so far behind, acks may not show whether the receiver still had an altered message's base
			}
			samples, masked := check(t, name, reported, usedBy(h))
			want := 0
			for _, l := range h.links {
				want += (l.newest+1)*len(l.carried()) + (l.ack+1)*len(l.peer.carried())
			}
			if samples < want*9/10 || masked > 0 || reported.Matches != 1 || len(reported.Unread) > 0 {
				t.Errorf("%s: %d samples of %d, %d masked, %d matches, unread %q", name, samples, want, masked, reported.Matches, reported.Unread)
			}
		}
	}
}

func TestLosingPacketsMakesNoWrongValue(t *testing.T) {
	total := 0
	for seed := range uint64(*matches) {
		m, r := randomModel(seed, 0), rand.New(rand.NewPCG(seed, 3))
		for _, h := range m.hosts {
			from, length, share := r.IntN(60), r.IntN(100), 0.15*float64(r.IntN(3))
			damaged := h.capture.Keep(func(i int) bool { return (i < from || i >= from+length) && r.Float64() >= share })
			samples, _ := check(t, fmt.Sprintf("seed %d at %s", seed, h.capture.Name), prototest.Report(t, ggrs.Protocol{}, damaged), usedBy(h))
			total += samples
		}
	}
	if total < 300**matches {
		t.Errorf("only %d samples were left", total)
	}
}

// The capture lacks one message that the receiver used, and a later one is altered.
func TestAnAlteredCopyThatWasNotUsedIsUnsure(t *testing.T) {
	const headers, kindAt = 28, 2
	for seed := range uint64(*matches) {
		m := &model{seats: [][]int{{0}, {1}}, delay: 2, window: 8, isOld: seed%2 == 0, latency: 30 * time.Millisecond, ticks: 120}
		m.play(seed)
		h := m.hosts[1]
		var inputs []int
		for i, p := range h.capture.Packets {
			if p.Data[headers+kindAt] == 2 && p.Data[15] == 10 {
				inputs = append(inputs, i)
			}
		}
		at := 20 + int(seed%60)
		next := h.capture.Packets[inputs[at+1]].Data
		entry := inputSize + 2*int(seed%2)
		next[len(next)-entry-1] ^= 0x40 // the tick that the lacking message brought
		if !m.isOld {
			next[len(next)-1] ^= 0x40
		}
		reported := prototest.Report(t, ggrs.Protocol{}, h.capture.Keep(func(i int) bool { return i != inputs[at] }))
		if samples, _ := check(t, fmt.Sprint("seed ", seed), reported, usedBy(h)); samples < 180 || len(reported.Unread) != 1 {
			t.Errorf("seed %d: %d samples, unread %q", seed, samples, reported.Unread)
		}
	}
}

func TestAStreamGoesOnFromANewPort(t *testing.T) {
	for seed := range uint64(*matches) {
		m := randomModel(seed, 0)
		h := m.hosts[0]
		for _, p := range h.capture.Packets[len(h.capture.Packets)/2:] {
			for end := range 2 {
				if p.Data[15+4*end] == 10+byte(seed%2) {
					p.Data[20+2*end] ^= 0x80
				}
			}
		}
		reported := prototest.Report(t, ggrs.Protocol{}, h.capture)
		if samples, masked := check(t, fmt.Sprint("seed ", seed), reported, usedBy(h)); samples == 0 || masked > 0 || reported.Matches != 1 {
			t.Errorf("seed %d: %d samples, %d masked, %d matches", seed, samples, masked, reported.Matches)
		}
	}
}

func TestRecordingsGiveWhatEachGameLogged(t *testing.T) {
	for _, name := range []string{
		"altered/A", "altered/B", "old-altered/A", "old-altered/B", "two-local/A", "two-local/B",
		"spectator-altered/A", "spectator-altered/C",
	} {
		rows, err := csv.NewReader(bytes.NewReader(prototest.File(t, "ggrs/"+name+".csv"))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		logged := map[string][]byte{}
		for _, row := range rows[1:] {
			logged[row[1]+" "+row[0]], _ = hex.DecodeString(row[2])
		}
		used := func(player, tick int) []byte { return logged[fmt.Sprint(player, tick)] }
		whole := prototest.Sample(t, "ggrs/"+name+".pcap")
		if samples, masked := check(t, name, prototest.Report(t, ggrs.Protocol{}, whole), used); samples < len(logged) || masked > 0 {
			t.Errorf("%s: %d samples of %d, %d masked", name, samples, len(logged), masked)
		}
		late := whole.Keep(func(i int) bool { return i > 400 })
		if samples, masked := check(t, name+", late", prototest.Report(t, ggrs.Protocol{}, late), used); samples < len(logged)/2 || masked != samples {
			t.Errorf("%s, late: %d samples of %d, %d masked", name, samples, len(logged), masked)
		}
	}
}

// firstDifference returns the first tick at which two hosts used different inputs, or -1.
func (m *model) firstDifference() int64 {
	a, b := m.hosts[0], m.hosts[1]
	for tick := range m.ticks {
		for player := range m.players() {
			if tick <= min(a.status[player], b.status[player]) && !bytes.Equal(a.used(player, tick), b.used(player, tick)) {
				return int64(tick)
			}
		}
	}
	return -1
}

// One message is altered, and the captures drop a burst of packets just before it,
// which may hold the copy that was used and every ack of that.
func TestAnAlteredCopyIsADesyncOnlyIfItWasUsed(t *testing.T) {
	found, used := 0, 0
	for seed := range uint64(10 * *matches) {
		r := rand.New(rand.NewPCG(seed, 4))
		m := &model{
			seats: [][]int{{0}, {1}}, delay: 2, window: 8, isOld: r.IntN(2) == 0, ticks: 120, alteredAfter: time.Duration(700+r.IntN(500)) * time.Millisecond,
			latency: time.Duration(5+r.IntN(40)) * time.Millisecond, jitter: time.Duration(30*r.IntN(2)) * time.Millisecond, loss: 0.1 * float64(r.IntN(2)),
		}
		m.play(seed)
		want := m.firstDifference()
		if want >= 0 {
			used++
			if got := prototest.Diff(t, analyze.Options{}, m.hosts[0].capture, m.hosts[1].capture); got.Verdict == desync.Agree {
				t.Errorf("seed %d: %s; want tick %d", seed, got.Summary, want)
			} else if got.Verdict == desync.Desync && got.Matches[0].Differences[0].Tick == want {
				found++
			}
			continue
		}
		var damaged []prototest.Capture
		for _, h := range m.hosts {
			end := h.capture.Packets[0].Time.Add(m.alteredAfter + time.Duration(r.IntN(60))*time.Millisecond)
			start := end.Add(-time.Duration(r.IntN(80)) * time.Millisecond)
			damaged = append(damaged, h.capture.Keep(func(i int) bool { return h.capture.Packets[i].Time < start || h.capture.Packets[i].Time > end }))
		}
		if got := prototest.Diff(t, analyze.Options{}, damaged...); got.Verdict == desync.Desync {
			t.Errorf("seed %d: %s", seed, got.Summary)
		}
	}
	if found < used*4/5 {
		t.Errorf("%d of %d desyncs were found", found, used)
	}
}
