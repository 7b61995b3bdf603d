package capture

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const matchPackets = 1200

// watched returns a match as one of its two peers captured it, with a packet
// every 10 ms that takes 2 ms to arrive.
func watched(peer int) (packets []Packet) {
	for n := range matchPackets {
		p := ethernet(udpFrame(near, far, fmt.Sprint("tick ", n)))
		if n%2 == 1 {
			p = ethernet(udpFrame(far, near, fmt.Sprint("tick ", n)))
		}
		p.Time = epoch.Add(time.Duration(10*n+2*(n%2^peer)) * time.Millisecond)
		packets = append(packets, *p)
	}
	return packets
}

func shifted(packets []Packet, by time.Duration) []Packet {
	packets = slices.Clone(packets)
	for i := range packets {
		packets[i].Time = packets[i].Time.Add(by)
	}
	return packets
}

func fileOf(t *testing.T, name string, packets []Packet) File {
	data := rewritten(t, NewPcapWriter, packets)
	return File{Name: name, Open: func() (Source, error) { return NewReader(bytes.NewReader(data)) }}
}

func TestPiecesAreFoundByContent(t *testing.T) {
	a, b := watched(0), watched(1)
	const length = matchPackets * 10 * time.Millisecond
	routed := watched(1)
	for _, p := range routed {
		p.Data[ethernetHeader+8]--
	}
	for name, c := range map[string]struct {
		files map[string][]Packet
		want  []string
	}{
		"one peer's":                    {map[string][]Packet{"z": a[:400], "y": a[400:1198], "x": a[1198:], "b": b}, []string{"z y x"}},
		"both peers' at one moment":     {map[string][]Packet{"a1": a[:600], "a2": a[600:], "b1": b[:600], "b2": b[600:]}, []string{"a1 a2", "b1 b2"}},
		"both at nearly one moment":     {map[string][]Packet{"a1": a[:600], "a2": a[600:], "b1": b[:603], "b2": b[603:]}, []string{"a1 a2", "b1 b2"}},
		"a piece is missing":            {map[string][]Packet{"a1": a[:400], "a3": a[800:]}, nil},
		"a short pause":                 {map[string][]Packet{"a1": a[:400], "a2": shifted(a[400:], shortPause/2)}, []string{"a1 a2"}},
		"a long pause":                  {map[string][]Packet{"a1": a[:400], "a2": shifted(a[400:], shortPause)}, nil},
		"a step within a piece":         {map[string][]Packet{"a1": slices.Concat(shifted(a[:300], time.Hour), a[300:400]), "a2": a[400:]}, []string{"a1 a2"}},
		"a peer begins at the cut":      {map[string][]Packet{"a1": a[:600], "a2": a[600:], "b": b[600:]}, nil},
		"a routed peer begins at it":    {map[string][]Packet{"a1": a[:600], "a2": a[600:], "b": routed[600:]}, []string{"a1 a2"}},
		"a clock is a whole match fast": {map[string][]Packet{"a": a, "b": shifted(b, length)}, nil},
		"and the other peer began late": {map[string][]Packet{"a": a[500:], "b": shifted(b[:900], length)}, nil},
	} {
		var files []File
		for name, packets := range c.files {
			files = append(files, fileOf(t, name, packets))
		}
		for range 4 {
			rand.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
			var got []string
			for _, r := range FindRotations(files) {
				got = append(got, strings.Join(r.Pieces.Names(r.Pieces[0].Name), " "))
			}
			if slices.Sort(got); !slices.Equal(got, c.want) {
				t.Errorf("%s: %q, want %q", name, got, c.want)
			}
		}
	}
}

func TestFramesRunOnThroughThePieces(t *testing.T) {
	a := watched(0)
	r := FindRotations([]File{fileOf(t, "late", a[500:]), fileOf(t, "early", a[:500])})[0]
	source := must(r.Open())(t)
	for i, p := range must(readAll(source))(t) {
		if p.Frame != i+1 || p.Time != a[i].Time {
			t.Fatalf("packet %d is %+v", i, p)
		}
	}
	if status := source.Status(); status.Read != status.Size || status.Size == 0 {
		t.Errorf("at the end: %+v", status)
	}
	for frame, want := range map[int]string{1: "frame 1 of early", 500: "frame 500 of early", 501: "frame 1 of late"} {
		if got := r.Pieces.Cite(frame); got != want {
			t.Errorf("frame %d is %s", frame, got)
		}
	}
}
