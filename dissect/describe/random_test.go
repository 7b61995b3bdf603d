package describe_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe"
)

// author writes descriptions at random. Far more of them compile than of a
// fuzzer's, so they reach the rare combinations of keys.
type author struct {
	*rand.Rand
	names []string
}

func (a *author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a *author) name() string { return a.pick(append(a.names, "1")...) }

func (a *author) expression() string {
	return `"` + a.pick(a.name(), a.name(), "2", a.name()+a.pick(" - ", " & ", " == ", " / ")+a.name(), "rest", "offset") + `"`
}

// sometimes returns a key with its value once in n times.
func (a *author) sometimes(n int, key string, value func() string) string {
	if a.IntN(n) != 0 {
		return ""
	}
	return key + ": " + value() + ", "
}

func (a *author) condition() string {
	text := a.sometimes(4, "if", a.expression)
	if text != "" {
		text += a.sometimes(3, "default", func() string { return a.pick("previous-item", "previous-tick", "7") })
	}
	return text + a.sometimes(30, "secret", func() string { return "true" })
}

func (a *author) fields(prefix string, depth int) string {
	text := "{"
	for range 1 + a.IntN(3) {
		name := fmt.Sprint("f", a.IntN(1000))
		text += name + ": {" + a.condition() + a.sometimes(20, "align", func() string { return "2" })
		length := func() string { return a.pick(a.expression(), "u8", "u3", "varint") }
		switch sort := a.IntN(10); {
		case sort == 0:
			text += "type: u8, checksum: xor, over: " + a.pick("after", "all") + "}, "
			continue
		case sort <= 2 && depth < 3:
			text += a.sometimes(2, "repeat", length) + a.sometimes(4, "size", length) + "fields: " + a.fields(prefix+name+".", depth+1)
		case sort == 3:
			text += a.sometimes(2, "size", length) + "type: " + a.pick("text", "bytes", "cstring", "msgpack", "protobuf")
		case sort == 4:
			text += "value: " + a.expression()
		default:
			text += a.sometimes(4, "repeat", length) + a.sometimes(8, "flags", func() string { return "[a]" }) + a.sometimes(12, "check", a.expression) +
				"type: " + a.pick("u8", "u8", "i8", "u16", "u3", "bit", "i13", "varint", "u64")
		}
		text, a.names = text+"}, ", append(a.names, prefix+name)
	}
	return text + "}"
}

func (a *author) description() string {
	fields := func() string { return a.fields("", 0) }
	role := func() string {
		return "{" + a.sometimes(2, "player", a.expression) + "tick: " + a.expression() + ", value: " + a.pick(a.name(), "["+a.name()+"]") + "}"
	}
	return "{protocol: game, transport: " + a.pick("udp", "udp", "tcp") + ", endian: " + a.pick("big", "little") + ", " +
		a.sometimes(4, "packet_header", fields) + a.sometimes(8, "packet_size", a.expression) + a.sometimes(3, "repeat", a.expression) +
		a.sometimes(2, "header", fields) + a.sometimes(3, a.pick("size", "body_size"), a.expression) + a.sometimes(6, "match", a.expression) +
		"messages: {one: {" + a.sometimes(2, "when", a.expression) + "fields: " + fields() + ", " + a.sometimes(2, a.pick("input", "echo", "state"), role) +
		a.sometimes(4, "setup", a.name) + a.sometimes(6, a.pick("sequence", "ack"), a.expression) +
		a.sometimes(4, "summary", func() string { return `"{` + a.name() + `}"` }) + "}, two: {fields: " + fields() + "}}, " +
		a.sometimes(4, "trailer", fields) + a.sometimes(6, "packet_trailer", fields) + "}"
}

func TestRandomDescriptionsStayInBounds(t *testing.T) {
	const tries = 3000
	withSamples := 0
	for seed := range uint64(tries) {
		a := author{Rand: rand.New(rand.NewPCG(seed, 0))}
		text := a.description()
		p, err := describe.Parse("random.yaml", []byte(text))
		if err != nil {
			continue
		}
		flow, all := open(t, p), ""
		for i := range 40 {
			packet := make([]byte, a.IntN(24))
			for j := range packet {
				packet[j] = byte(a.IntN([]int{2, 5, 256}[i%3]))
			}
			all += strings.Join(flow.send(dissect.Packet{Data: packet, Gap: i%8 == 7}), "\n")
		}
		if t.Failed() {
			t.Fatal(text)
		}
		if strings.Contains(all, "\n= ") {
			withSamples++
		}
	}
	if withSamples < tries/100 {
		t.Errorf("only %d descriptions gave samples", withSamples)
	}
}
