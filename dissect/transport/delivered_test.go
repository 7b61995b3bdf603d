package transport_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

var recordings = flag.String("recordings", "", "a `folder` of recordings to check in place of those in fixtures/captures/tug")

// recording is one host's capture, and what its library delivered.
type recording struct {
	prototest.Capture
	options   analyze.Options
	host      string
	hosts     map[netip.Addr]string
	isLate    bool
	isStream  bool
	delivered map[lane][]string
}

// lane is a series of messages whose order is defined.
type lane struct{ from, channel string }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unzip(path string) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))))
}

func tug(t testing.TB) string { return filepath.Join(prototest.Root(t), "fixtures/captures/tug") }

func load(t testing.TB, folder, host string) *recording {
	file := filepath.Join(folder, host)
	r := &recording{
		Capture: prototest.Parse(t, host, unzip(file+".pcap.gz")), host: host,
		hosts: map[netip.Addr]string{}, delivered: map[lane][]string{}, isStream: strings.Contains(folder, "kcp-stream"),
	}
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(folder, "truth"))))) {
		words := strings.Fields(line)
		r.isLate = r.isLate || words[0] == "late" && slices.Contains(words, host)
		for _, word := range words[1:] {
			if name, address, _ := strings.Cut(word, "="); words[0] == "hosts" {
				r.hosts[netip.MustParseAddr(address)] = name
			}
		}
	}
	for line := range strings.Lines(string(unzip(file + ".delivered.tsv.gz"))) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		data := must(hex.DecodeString(cells[3]))
		r.add(r.delivered, cells[0], cells[2], data, true)
	}
	if _, err := os.Stat(file + ".keylog"); err == nil {
		r.options.Keys = new(keylog.Log)
		if err := r.options.Keys.AddFile(file + ".keylog"); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// add files a message under its lane. A stream's lane has an item for each byte.
func (r *recording) add(lanes map[lane][]string, from, channel string, data []byte, lacksLength bool) {
	const cursor = 5 // the game's only unsequenced message
	if channel == "1" && len(data) == 6 && data[0] == cursor {
		channel = "unsequenced"
	}
	key := lane{from, channel}
	if !r.isStream {
		lanes[key] = append(lanes[key], string(data))
		return
	}
	if lacksLength {
		data = append(binary.AppendUvarint(nil, uint64(len(data))), data...)
	}
	for i := range data {
		lanes[key] = append(lanes[key], string(data[i:i+1]))
	}
}

// received returns the messages to the recording's host.
func (r *recording) received(messages []dissect.Message) map[lane][]string {
	lanes := map[lane][]string{}
	for _, m := range messages {
		if r.hosts[m.Dst().Addr()] == r.host {
			fields := m.Fields()
			channel, _ := prototest.Field(fields, "channel").Value.(uint64)
			r.add(lanes, r.hosts[m.Src().Addr()], fmt.Sprint(channel), prototest.Field(fields, "data").Value.([]byte), false)
		}
	}
	return lanes
}

func eachRecording(t *testing.T, test func(*testing.T, *recording)) {
	folder := *recordings
	if folder == "" {
		folder = tug(t)
	}
	files := must(filepath.Glob(filepath.Join(folder, "*", "*.delivered.tsv.gz")))
	if len(files) == 0 {
		t.Fatalf("%s has no recordings", folder)
	}
	for _, file := range files {
		host, _, _ := strings.Cut(filepath.Base(file), ".")
		t.Run(filepath.Base(filepath.Dir(file))+"/"+host, func(t *testing.T) { test(t, load(t, filepath.Dir(file), host)) })
	}
}

func TestWhatIsHandedUpIsWhatTheLibraryDelivered(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		found := prototest.Run(t, r.options, r.Capture)
		got := r.received(found.Messages)
		for key, want := range r.delivered {
			// A late capture may start with resends, between which it lacks messages.
			if size := len(got[key]); r.isLate && size > len(want)/4 && isSubsequence(got[key], want) {
				got[key], want = got[key][8:], want[len(want)-size+8:]
			}
			if !slices.Equal(got[key], want) {
				t.Errorf("%v: got %d, want %d; in the same order: %v", key, len(got[key]), len(want), isSubsequence(got[key], want))
			}
		}
		if len(got) != len(r.delivered) {
			t.Errorf("got %d lanes, want %d", len(got), len(r.delivered))
		}
		if !slices.IsSortedFunc(found.Messages, func(a, b dissect.Message) int { return a.Frame - b.Frame }) {
			t.Error("the messages are not in frame order")
		}
		for _, a := range found.Alerts {
			if a.Code != "enet.checksum" && !strings.HasSuffix(a.Code, ".stall") {
				t.Errorf("frame %d: %s: %s", a.Frame, a.Code, a.Text)
			}
		}
	})
}

func isSubsequence(part, whole []string) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// A capture that lacks packets may lack messages, but never invents one, and
// finds its feet again.
func TestACaptureWithLossesInventsNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		count := len(r.Packets)
		for name, keep := range map[string]func(int) bool{
			"a late start": func(i int) bool { return i > count/3 },
			"a hole":       func(i int) bool { return i < count/3 || i > count/2 },
			"drops":        func(i int) bool { return i < 40 || i%37 != 0 },
		} {
			found := prototest.Run(t, r.options, r.Keep(keep))
			got, codes := r.received(found.Messages), found.Codes()
			isExcused := codes["websocket.unread"]+codes["tls.no-keys"] > 0
			for key, want := range r.delivered {
				// Which unreliable messages came too late depends on the packets that are missing.
				isUnreliable := key.channel == "unsequenced" || key.channel == "1" && len(r.delivered[lane{key.from, "unsequenced"}]) > 0
				if !isUnreliable && !isSubsequence(got[key], want) {
					t.Errorf("%s: %v has a message that was not delivered", name, key)
				}
				if !isExcused && len(got[key]) < len(want)/5 {
					t.Errorf("%s: %v has %d of %d", name, key, len(got[key]), len(want))
				}
			}
		}
	})
}
