// Package prototest runs the engine over captures, for the protocols' tests.
package prototest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// Capture is a capture in memory.
type Capture struct {
	Name    string
	Packets []capture.Packet
}

// Root returns the module's folder. It goes up from the test's own, since a
// build with -trimpath does not know where its source is.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// File returns a file of fixtures/captures, such as "ggpo/clean/inputs.csv",
// decompressed.
func File(t testing.TB, name string) []byte {
	t.Helper()
	path := filepath.Join(Root(t), "fixtures/captures", name)
	if data, err := os.ReadFile(path); err == nil {
		return data
	}
	packed, err := os.ReadFile(path + ".gz")
	must(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, err)
	return data
}

// Sample returns a capture of fixtures/captures, such as "ggpo/clean/A.pcap".
func Sample(t testing.TB, name string) Capture {
	t.Helper()
	return Parse(t, filepath.Base(name), File(t, name))
}

// Parse reads a capture file's content.
func Parse(t testing.TB, name string, file []byte) Capture {
	t.Helper()
	source, err := capture.NewReader(bytes.NewReader(file))
	must(t, err)
	c := Capture{Name: name}
	for {
		var p capture.Packet
		err := source.Next(&p)
		if errors.Is(err, io.EOF) {
			return c
		}
		must(t, err)
		p.Data = bytes.Clone(p.Data)
		c.Packets = append(c.Packets, p)
	}
}

// Keep returns the capture with only the packets whose index passes.
func (c Capture) Keep(passes func(index int) bool) Capture {
	kept := Capture{Name: c.Name}
	for i, p := range c.Packets {
		if passes(i) {
			kept.Packets = append(kept.Packets, p)
		}
	}
	return kept
}

// Shift returns the capture as a clock that is ahead by d would have stamped it.
func (c Capture) Shift(d time.Duration) Capture {
	c.Packets = slices.Clone(c.Packets)
	for i := range c.Packets {
		c.Packets[i].Time = c.Packets[i].Time.Add(d)
	}
	return c
}

// Epoch is a time at which made-up captures can start.
const Epoch = capture.Time(1_700_000_000 * time.Second)

// UDP appends a datagram between two IPv4 addresses, at a time after Epoch.
func (c *Capture) UDP(at time.Duration, src, dst netip.AddrPort, payload []byte) {
	be := binary.BigEndian
	c.addIP(at, capture.UDP, src, dst, append(be.AppendUint16(nil, uint16(8+len(payload))), 0, 0), payload)
}

// addIP takes the part of a transport's header that follows the ports.
func (c *Capture) addIP(at time.Duration, transport capture.Transport, src, dst netip.AddrPort, header, payload []byte) {
	const rawIP = 101
	be := binary.BigEndian
	ports := be.AppendUint16(be.AppendUint16(nil, src.Port()), dst.Port())
	data := slices.Concat([]byte{0x45, 0, 0, 0, 0, 0, 0, 0, 64, byte(transport), 0, 0}, src.Addr().AsSlice(), dst.Addr().AsSlice(), ports, header, payload)
	be.PutUint16(data[2:], uint16(len(data)))
	c.Packets = append(c.Packets, capture.Packet{Time: Epoch.Add(at), Link: rawIP, Length: len(data), Data: data})
}

// Findings is everything that a run reported.
type Findings struct {
	Messages     []dissect.Message
	Alerts       []dissect.Alert
	Measurements []dissect.Measurement
	Summaries    []analyze.Summary
	Result       *desync.Result
}

// Run analyses the captures, numbering the frames of each from 1. It also
// builds every message's summary and fields, to see that they stay in bounds.
func Run(t testing.TB, options analyze.Options, captures ...Capture) Findings {
	t.Helper()
	var found Findings
	options.Sources, options.KeepSamples = len(captures), analyze.AllSamples
	options.Observer = analyze.Observer{
		Message: func(m *dissect.Message) {
			kept := *m
			kept.Data = bytes.Clone(m.Data)
			if kept.Summary() == "" {
				t.Errorf("frame %d has no summary", m.Frame)
			}
			checkRanges(t, &kept, kept.Fields())
			found.Messages = append(found.Messages, kept)
		},
		Alert:       func(a dissect.Alert) { found.Alerts = append(found.Alerts, a) },
		Measurement: func(m dissect.Measurement) { found.Measurements = append(found.Measurements, m) },
	}
	found.Summaries, found.Result = feed(t, options, captures)
	return found
}

// Diff is Run for when only the verdict matters. It is much faster.
func Diff(t testing.TB, options analyze.Options, captures ...Capture) *desync.Result {
	t.Helper()
	options.Sources, options.KeepSamples = len(captures), analyze.AllSamples
	_, result := feed(t, options, captures)
	return result
}

func feed(t testing.TB, options analyze.Options, captures []Capture) (summaries []analyze.Summary, _ *desync.Result) {
	t.Helper()
	analysis, err := analyze.New(options)
	must(t, err)
	for _, c := range captures {
		run, err := analysis.Capture(c.Name)
		must(t, err)
		for i, p := range c.Packets {
			p.Frame = i + 1
			run.Packet(&p)
		}
		run.Close()
		summaries = append(summaries, run.Summary())
	}
	return summaries, analysis.Result()
}

func checkRanges(t testing.TB, m *dissect.Message, fields []dissect.Field) {
	for _, f := range fields {
		if f.Offset < 0 || f.Bits < 0 || f.Bits > 0 && f.Offset+f.Bits > 8*len(m.Data) {
			t.Errorf("frame %d: field %q covers bits %d+%d of %d bytes", m.Frame, f.Name, f.Offset, f.Bits, len(m.Data))
		}
		checkRanges(t, m, f.Children)
	}
}

// Codes counts the alerts by code.
func (f Findings) Codes() map[string]int {
	counts := map[string]int{}
	for _, a := range f.Alerts {
		counts[a.Code]++
	}
	return counts
}

// Field returns the first field with this name, or the zero Field.
func Field(fields []dissect.Field, name string) dissect.Field {
	for _, f := range fields {
		if f.Name == name {
			return f
		}
	}
	return dissect.Field{}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
