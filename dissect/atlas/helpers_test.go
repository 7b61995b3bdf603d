package atlas_test

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/atlas/internal/atlastest"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

type (
	object = map[string]any
	list   = []any
	counts = map[string]int
)

const (
	client = 0
	server = 1
)

var allCodecs = []codec.Codec{codec.Packed, codec.XML, codec.Bach, codec.BachBeta2, codec.Binary1}

// dialogue makes the capture of a TCP connection over IPv6.
type dialogue struct {
	prototest.Capture
	ends     [2]netip.AddrPort
	sequence [2]uint32
	now      time.Duration
	segment  int // the most bytes in one

	codec codec.Codec
	sent  [2]int // messages
}

// joinLate starts a capture with no handshake.
func joinLate(c codec.Codec) *dialogue {
	return &dialogue{
		ends:  [2]netip.AddrPort{netip.MustParseAddrPort("[2001:db8::20]:50000"), netip.MustParseAddrPort("[2001:db8::1]:4242")},
		codec: c, segment: 1400, sent: [2]int{1, 1},
	}
}

func connect() *dialogue { return connectFrom(50000) }

func connectFrom(port uint16) *dialogue {
	const syn, ack = 0x02, 0x10
	d := joinLate(0)
	d.ends[client] = netip.AddrPortFrom(d.ends[client].Addr(), port)
	d.packet(client, syn, nil)
	d.packet(server, syn|ack, nil)
	d.sequence, d.sent = [2]uint32{1, 1}, [2]int{}
	return d
}

func negotiate(c codec.Codec) *dialogue { return connect().negotiate(c) }

func (d *dialogue) negotiate(c codec.Codec) *dialogue {
	d.codec = c
	d.write(server, "ATLAS test server\n")
	d.write(client, "ATLAS test client\nICAN "+c.String()+"\nICAN Gzip\n\n")
	d.write(server, "IWILL "+c.String()+"\n\n"+c.Header())
	return d.write(client, c.Header())
}

func (d *dialogue) packet(from int, flags byte, payload []byte) {
	const rawIP = 101
	src, dst := d.ends[from], d.ends[1-from]
	data := binary.BigEndian.AppendUint16([]byte{0x60, 0, 0, 0}, uint16(20+len(payload)))
	data = slices.Concat(data, []byte{byte(capture.TCP), 64}, src.Addr().AsSlice(), dst.Addr().AsSlice())
	data = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(data, src.Port()), dst.Port())
	data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(data, d.sequence[from]), d.sequence[1-from])
	data = slices.Concat(data, []byte{5 << 4, flags, 0xff, 0xff, 0, 0, 0, 0}, payload)
	d.Packets = append(d.Packets, capture.Packet{Time: prototest.Epoch.Add(d.now), Link: rawIP, Length: len(data), Data: data})
	d.sequence[from] += uint32(len(payload))
}

// write sends bytes, 10 ms after the previous ones.
func (d *dialogue) write(from int, text string) *dialogue {
	d.now += 10 * time.Millisecond
	for part := range slices.Chunk([]byte(text), d.segment) {
		d.packet(from, 0x10, part)
	}
	return d
}

func (d *dialogue) encode(from int, message object) string {
	text := string(d.codec.Append(nil, message))
	if d.sent[from]++; d.sent[from] > 1 {
		return d.codec.Separator() + text
	}
	return text
}

func (d *dialogue) send(from int, message object) *dialogue {
	return d.write(from, d.encode(from, message))
}

// datagram sends a message over UDP, between the same hosts and ports.
func (d *dialogue) datagram(from int, message object) {
	d.now += 10 * time.Millisecond
	payload := d.codec.Append(nil, message)
	d.packet(from, 0, nil)
	p := &d.Packets[len(d.Packets)-1]
	const nextHeader, afterPorts = 6, 44
	size := binary.BigEndian.AppendUint16(nil, uint16(8+len(payload)))
	p.Data = slices.Concat(p.Data[:4], size, []byte{byte(capture.UDP)}, p.Data[nextHeader+1:afterPorts], size, []byte{0, 0}, payload)
	p.Length = len(p.Data)
}

// lose passes over bytes that the capture misses.
func (d *dialogue) lose(from, size int) { d.sequence[from] += uint32(size) }

func (d *dialogue) run(t *testing.T, settings ...string) prototest.Findings {
	t.Helper()
	return prototest.Run(t, optionsWith(settings...), d.Capture)
}

func optionsWith(settings ...string) analyze.Options {
	options := analyze.Options{Settings: map[string]string{}}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		options.Settings[name] = value
	}
	return options
}

// op makes an operation from its type and pairs of a key and a value.
func op(kind string, pairs ...any) object {
	o := object{"parent": kind, "objtype": "op"}
	for pair := range slices.Chunk(pairs, 2) {
		o[pair[0].(string)] = pair[1]
		if number, ok := pair[1].(int); ok {
			o[pair[0].(string)] = int64(number)
		}
	}
	return o
}

func talk(text string) object { return op("talk", "from", "42", "args", list{object{"say": text}}) }

func operations(found prototest.Findings) []dissect.Message {
	return slices.DeleteFunc(slices.Clone(found.Messages), func(m dissect.Message) bool { return m.Kind == "negotiation" })
}

func objectOf(m dissect.Message) any { return atlastest.Plain(prototest.Field(m.Fields(), "object")) }

func summaries(messages []dissect.Message) (lines []string) {
	for _, m := range messages {
		lines = append(lines, m.Summary())
	}
	return lines
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

func wantAlert(t *testing.T, found prototest.Findings, code, text string) {
	t.Helper()
	var seen []string
	for _, a := range found.Alerts {
		if a.Code == code && strings.Contains(a.Text, text) {
			return
		}
		seen = append(seen, a.Code+": "+a.Text)
	}
	t.Errorf("no %s says %q among:\n%s", code, text, strings.Join(seen, "\n"))
}

func wantFacts(t *testing.T, flow analyze.FlowSummary, facts ...string) {
	t.Helper()
	for _, fact := range facts {
		if !slices.Contains(flow.Facts, fact) {
			t.Errorf("no fact %q among %q", fact, flow.Facts)
		}
	}
}
