package report

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// fixedView shows every message with the same fields.
type fixedView []dissect.Field

func (fixedView) AppendSummary(line []byte, m *dissect.Message) []byte {
	return append(line, m.Data...)
}

func (v fixedView) Fields(*dissect.Message) []dissect.Field { return v }

func testMessage(fields ...dissect.Field) *dissect.Message {
	flow := &dissect.Flow{Source: "a.pcap", Protocol: "game", Ends: [2]netip.AddrPort{
		netip.MustParseAddrPort("192.0.2.1:1"), netip.MustParseAddrPort("[2001:db8::2]:2"),
	}}
	place := dissect.Place{Flow: flow, From: 1, Frame: 9, Time: 1_000_000_000_000_012_345}
	return &dissect.Message{Place: place, Kind: "move", Data: []byte("north"), View: fixedView(fields)}
}

func TestLines(t *testing.T) {
	m := testMessage(dissect.Field{Name: "x", Value: true})
	alert := dissect.Alert{Place: m.Place, Code: "game.desync", Severity: dissect.Error, Text: "oh", Evidence: []int{3, 9}}
	var out bytes.Buffer
	for _, stream := range []*Stream{NewTextStream(&out, false, []string{"a.pcap", "long.pcap"}), NewJSONStream(&out)} {
		stream.Message(m)
		stream.Alert(alert)
		if err := stream.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	const place = `"source":"a.pcap","frame":9,"time":"2001-09-09T01:46:40.000012345Z","src":"[2001:db8::2]:2","dst":"192.0.2.1:1","protocol":"game"`
	want := `a.pcap         9 01:46:40.000012 [2001:db8::2]:2 > 192.0.2.1:1 game move: north
a.pcap         9 01:46:40.000012 [2001:db8::2]:2 > 192.0.2.1:1 ! error game.desync: oh
{"type":"message",` + place + `,"kind":"move","summary":"north","fields":{"x":true}}
{"type":"alert",` + place + `,"severity":"error","code":"game.desync","text":"oh","evidence":[3,9]}
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestKindIsSaidOnce(t *testing.T) {
	for summary, want := range map[string]string{
		"sync reply, nonce 7": "sync reply, nonce 7", "sync-reply": "sync-reply",
		"sync": "sync-reply: sync", "sync replying": "sync-reply: sync replying",
	} {
		m := testMessage()
		m.Kind, m.Data = "sync-reply", []byte(summary)
		if line := NewTextStream(nil, false, nil).format.appendMessage(nil, m); !strings.HasSuffix(string(line), " game "+want) {
			t.Errorf("got %q, want it to end in %q", line, want)
		}
	}
}

func TestFieldsAsJSON(t *testing.T) {
	scalar := func(value any) dissect.Field { return dissect.Field{Value: value} }
	deep := scalar(nil)
	for range 500 {
		deep = dissect.Field{Form: dissect.List, Children: []dissect.Field{deep}}
	}
	for want, field := range map[string]dissect.Field{
		`null`:                 scalar(nil),
		`"00ff"`:               scalar([]byte{0, 255}),
		`18446744073709551615`: scalar(uint64(math.MaxUint64)),
		`-9223372036854775808`: scalar(int64(math.MinInt64)),
		`3.0`:                  scalar(3.0),
		`-0.0`:                 scalar(math.Copysign(0, -1)),
		`0.1`:                  scalar(0.1),
		`1e+300`:               scalar(1e300),
		`5e-324`:               scalar(math.SmallestNonzeroFloat64),
		`{"$float":"inf"}`:     scalar(math.Inf(1)),
		`{"$float":"-inf"}`:    scalar(math.Inf(-1)),
		`{"$float":"nan"}`:     scalar(math.NaN()),
		`"ü�\u009b\u001b\"\n"`: scalar("ü\xff\u009b\x1b\"\n"),
		`"\udb40\udc01"`:       scalar("\U000e0001"),
		`7`:                    {Value: int64(7), Children: []dissect.Field{{Name: "flag", Value: true}}},
		`[]`:                   {Form: dissect.List},
		`{}`:                   {Form: dissect.Group},
		`{"a":1,"�":3}`: {Form: dissect.OpenGroup, Children: []dissect.Field{
			{Name: "a", Value: int64(1)}, {Name: "a", Value: int64(2)}, {Name: "\xfe", Value: int64(3)}, {Name: "\xff", Value: int64(4)},
		}},
		strings.Repeat("[", 500) + "null" + strings.Repeat("]", 500): deep,
	} {
		if got := appendField(nil, &field); string(got) != want || !json.Valid(got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzString(f *testing.F) {
	f.Add("plain")
	f.Add("東京\x1b[2J\xff\u202e\U000e0001\\\"")
	f.Fuzz(func(t *testing.T, text string) {
		encoded := appendString(nil, text)
		var decoded string
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != string([]rune(text)) {
			t.Errorf("%q came back as %q, %v", text, decoded, err)
		}
		if !utf8.Valid(encoded) || bytes.ContainsFunc(encoded, unicode.IsControl) {
			t.Errorf("%q is not safe for a terminal", encoded)
		}
	})
}

func TestClockAgreesWithTheCalendar(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c := clock{layout: "2006-01-02T15:04:05.", unit: time.Nanosecond}
	for _, now := range []capture.Time{0, 1_700_000_000e9, -5e9} {
		for range 1000 {
			if got := string(c.append(nil, now)) + "Z"; got != now.String() {
				t.Fatalf("got %s, want %s", got, now)
			}
			now += capture.Time(random.Int64N(9e8) - 4e8)
		}
	}
}

func TestTextAllocatesNothing(t *testing.T) {
	stream, m := NewTextStream(io.Discard, true, []string{"a.pcap", "b.pcap"}), testMessage()
	writeMany := func() {
		for range 5000 {
			m.Time += 1e6
			stream.Message(m)
		}
	}
	if allocations := testing.AllocsPerRun(2, writeMany); allocations != 0 {
		t.Errorf("%v allocations for 5000 messages", allocations)
	}
}

func BenchmarkTextLine(b *testing.B) {
	stream, m := NewTextStream(io.Discard, false, nil), testMessage()
	b.ReportAllocs()
	for b.Loop() {
		m.Frame++
		m.Time += 1e5
		stream.Message(m)
	}
}
