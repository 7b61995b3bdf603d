package transport_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/transport"
	"github.com/tickshark/tickshark/dissect/wire"
)

var be, le = binary.BigEndian, binary.LittleEndian

// step is a datagram, and the pause before it.
type step struct {
	isReply bool
	pause   time.Duration
	data    []byte
}

func (s step) reply() step { s.isReply = true; return s }

func (s step) after(pause time.Duration) step { s.pause = pause; return s }

func play(steps ...step) (c prototest.Capture) {
	var now time.Duration
	for _, s := range steps {
		ends := []netip.AddrPort{prototest.Client, prototest.Server}
		if s.isReply {
			slices.Reverse(ends)
		}
		now += s.pause + 5*time.Millisecond
		c.UDP(now, ends[0], ends[1], s.data)
	}
	return c
}

func enet(code, channel byte, data string, words ...uint16) step {
	datagram := []byte{0x80, 0, 0, 1, code, channel}
	for _, word := range words {
		datagram = be.AppendUint16(datagram, word)
	}
	return step{data: append(datagram, data...)}
}

func connect(id byte) step {
	s := enet(0x82, 255, strings.Repeat(string(id), 44), 1)
	s.data[0], s.data[1] = 0x8f, 0xff
	return s
}

func acked(channel byte, number uint16) step { return enet(0x01, channel, "", number, number, 1) }

func reliable(number uint16, data string) step {
	return enet(0x86, 0, data, number, uint16(len(data)))
}

func unreliable(after, number uint16, data string) step {
	return enet(0x07, 0, data, after, number, uint16(len(data)))
}

func unsequenced(group uint16, data string) step {
	return enet(0x49, 0, data, 0, group, uint16(len(data)))
}

// half is one of the two one-byte fragments of a reliable message.
func half(start, index uint16, data string) step {
	return enet(0x88, 0, data, start+index, start, 1, 0, 2, 0, index, 0, 2, 0, index)
}

func connected(steps ...step) []step { return append([]step{connect(1), acked(255, 1)}, steps...) }

func segment(cmd, more byte, number, due uint32, data string) step {
	header := le.AppendUint16(append(le.AppendUint32(nil, 7), cmd, more), 4)
	for _, word := range []uint32{1, number, due, uint32(len(data))} {
		header = le.AppendUint32(header, word)
	}
	return step{data: append(header, data...)}
}

func push(number uint32, more byte, data string) step { return segment(81, more, number, 0, data) }

func due(number uint32) step { return segment(82, 0, number-1, number, "").reply() }

func TestTheReceiversRules(t *testing.T) {
	var wrapping []step
	for _, number := range []uint16{65533, 65534, 65535, 1, 0, 2, 3, 4} {
		wrapping = append(wrapping, reliable(number, fmt.Sprint(int16(number))))
	}
	foreign := step{data: []byte("\xc0\x00\x00\x01\x78\x9c\x01\x02\x03\x04")}
	for name, c := range map[string]struct {
		steps        []step
		want, alerts string
	}{
		"the first copy counts":            {connected(reliable(2, "b"), reliable(2, "x"), reliable(1, "a"), reliable(1, "y")), "a b", ""},
		"fragments come in any order":      {connected(reliable(3, "c"), half(1, 1, "b"), half(1, 1, "x"), half(1, 0, "a")), "ab c", ""},
		"a late unreliable one is dropped": {connected(unreliable(0, 2, "b"), unreliable(0, 1, "x"), reliable(1, "c"), unreliable(0, 3, "y")), "b c", ""},
		"an unreliable one waits":          {connected(unreliable(1, 1, "b"), reliable(1, "a")), "a b", ""},
		"or is jumped over":                {connected(unreliable(1, 1, "x"), reliable(2, "b"), unreliable(2, 1, "c"), reliable(1, "a")), "a b c", ""},
		"unsequenced ones come once":       {connected(unsequenced(2, "a"), unsequenced(1, "b"), unsequenced(2, "x"), unsequenced(1024, "c"), unsequenced(3, "y")), "a b c", ""},
		"data before the handshake's end":  {[]step{connect(1), reliable(1, "x"), acked(255, 1), reliable(1, "a")}, "a", ""},
		"a hole that the receiver has too": {connected(reliable(1, "a"), reliable(3, "x")), "a", ""},
		"a hole of the capture's":          {connected(reliable(1, "a"), acked(0, 2).reply(), reliable(3, "c")), "a c", ""},
		"numbers wrap":                     {wrapping, "-3 -2 -1 0 1 2 3 4", ""},
		"a step of the clock":              {connected(reliable(2, "b"), reliable(1, "a").after(-30*time.Second)), "a b", ""},
		"a new connection on the ports":    {connected(reliable(1, "a"), connect(1), connect(2), acked(255, 1), reliable(1, "b")), "a b", ""},
		"an unknown compressor":            {connected(reliable(1, "a"), foreign, foreign), "a", "enet.unread"},
		"a wait of under a second":         {connected(reliable(2, "b"), reliable(1, "a").after(990*time.Millisecond)), "a b", ""},
		"a stall":                          {connected(reliable(2, "b"), reliable(1, "a").after(time.Second)), "a b", "enet.stall"},
		"a fragment of a huge message":     {connected(reliable(1, "a"), enet(0x88, 0, "x", 2, 2, 1, 0, 2, 0, 0, 0x4000, 0, 0, 0)), "a", "enet.unread"},
		"a secret":                         {connected(reliable(1, `{"Password":"hush"}`), reliable(2, "passwd=hush")), `{"Password******** passwd********`, ""},

		"KCP joins segments":             {[]step{push(1, 0, "b"), push(0, 1, "a"), push(1, 0, "x"), push(2, 0, "c"), due(3)}, "ab c", ""},
		"KCP never hands up a tail":      {[]step{push(5, 0, "x"), push(6, 0, "a"), due(7)}, "a", ""},
		"KCP drops past its window":      {[]step{push(0, 0, "a"), due(1), push(5, 0, "x"), push(1, 0, "b"), push(2, 0, "c"), push(3, 0, "d"), push(4, 0, "e"), push(5, 0, "f")}, "a b c d e f", ""},
		"KCP waits while its peer does":  {[]step{push(0, 0, "a"), push(2, 0, "x"), due(1), due(1).after(4 * time.Second), due(1).after(4 * time.Second)}, "a", ""},
		"KCP starts again after a pause": {[]step{push(0, 0, "a"), due(1), push(0, 0, "x"), push(0, 0, "b").after(3 * time.Second), due(1)}, "a b", ""},
	} {
		found := prototest.Run(t, analyze.Options{}, play(c.steps...))
		var alerts []string
		for _, a := range found.Alerts {
			alerts = append(alerts, a.Code)
		}
		if got := string(bytes.Join(sentBy(found, true), []byte(" "))); got != c.want || strings.Join(alerts, " ") != c.alerts {
			t.Errorf("%s: got %q and %v, want %q and [%s]", name, got, alerts, c.want, c.alerts)
		}
	}
}

func TestAChannelHoldsOnlySoManyMessages(t *testing.T) {
	for extra, want := range []int{0, transport.MaxWaiting + 1} {
		c := play(connected()...)
		for i := range transport.MaxWaiting + extra {
			c.UDP(time.Second, prototest.Client, prototest.Server, reliable(uint16(2+i), "a").data)
		}
		if got := len(prototest.Run(t, analyze.Options{}, c).Messages); got != want {
			t.Errorf("got %d messages, want %d", got, want)
		}
	}
}

func upgraded() *prototest.Connection {
	c := prototest.Connect()
	c.Send(0, []byte("GET / HTTP/1.1\r\nupgrade: WebSocket\r\n\r\n"))
	c.Send(1, []byte("HTTP/1.1 101 OK\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n"))
	return c
}

func TestAMessageThatInflatesTooFarIsADoubt(t *testing.T) {
	var packed bytes.Buffer
	w := must(flate.NewWriter(&packed, flate.BestSpeed))
	must(w.Write(make([]byte, transport.MaxMessage+1)))
	must(0, w.Flush())
	c := upgraded()
	c.Send(1, append(be.AppendUint64([]byte{0xc2, 127}, uint64(packed.Len()-4)), packed.Bytes()[:packed.Len()-4]...))
	c.Send(1, []byte("\x81\x02ok"))
	found := prototest.Run(t, analyze.Options{}, c.Capture)
	if len(found.Messages) != 1 || found.Codes()["websocket.unread"] != 1 {
		t.Errorf("got %d messages and %v", len(found.Messages), found.Codes())
	}
}

func anything(name string) wire.Protocol {
	return wire.Protocol{Name: name, Read: func(m *wire.Message) { m.Bytes("all", m.Remaining()) }}
}

func TestAProtocolIsReachedThroughItsLayers(t *testing.T) {
	r := load(t, tug(t)+"/wss13-json-altered", "B")
	port := prototest.Run(t, r.options, r.Capture).Summaries[0].Flows[0].Ends[1].Port()
	overTCP, overWebSocket := anything("game"), anything("game")
	overTCP.Transports, overTCP.Port = []capture.Transport{capture.TCP}, port
	overWebSocket.Over, overWebSocket.Port = []dissect.Layer{dissect.WebSocket}, 1
	for over, options := range map[dissect.Layer]analyze.Options{
		dissect.TLS:       {Protocols: []dissect.Protocol{overTCP}},
		dissect.WebSocket: {Protocols: []dissect.Protocol{overWebSocket}, DecodeAs: []string{fmt.Sprintf("tcp:%d=game", port)}},
	} {
		options.Keys = r.options.Keys
		s := prototest.Run(t, options, r.Capture).Summaries[0]
		if f := s.Flows[0]; f.Protocol != "game" || f.Over != over || len(s.Messages) != 1 || f.Messages < 800 {
			t.Errorf("over %s: got %s over %s, with %v", over, f.Protocol, f.Over, s.Messages)
		}
	}
}

func TestTLS13IsOpenedWithoutItsHandshake(t *testing.T) {
	r := load(t, tug(t)+"/wss13-json-altered", "B")
	late := r.Keep(func(i int) bool { return i > len(r.Packets)/2 })
	if got := len(prototest.Run(t, r.options, late).Messages); got < 400 {
		t.Errorf("got %d messages", got)
	}
}

func TestAnOrdinaryPacketAllocatesNothing(t *testing.T) {
	for _, name := range []string{"enet-crc-range-fragment-altered/B", "kcp-message-sound/A", "ws-json-sound/A", "wss12-msgpack-deflate-sound/A"} {
		folder, host, _ := strings.Cut(name, "/")
		r := load(t, tug(t)+"/"+folder, host)
		run, next := must(must(analyze.New(r.options)).Capture(host)), 0
		feed := func() {
			r.Packets[next].Frame = next + 1
			run.Packet(&r.Packets[next])
			next++
		}
		for next < 100 {
			feed()
		}
		// The mean is rounded down, which passes over fragments and losses.
		if allocations := testing.AllocsPerRun(500, feed); allocations > 0 {
			t.Errorf("%s: %v allocations a packet", name, allocations)
		}
	}
}

func TestAnEmptyMessageOrAFinalBlockKeepsTheHistory(t *testing.T) {
	const greeting = "hello, hello again"
	var packed bytes.Buffer
	c, w := upgraded(), must(flate.NewWriter(&packed, flate.BestCompression))
	want := [][]byte{[]byte(greeting), {}, []byte(greeting), []byte(greeting), []byte(greeting)}
	for i, message := range want {
		must(w.Write(message))
		must(0, w.Flush())
		if i == 3 {
			must(0, w.Close())
			packed.Write([]byte{0, 0, 0, 0xff, 0xff})
			w = must(flate.NewWriterDict(&packed, flate.BestCompression, message))
		}
		payload := packed.Next(packed.Len())
		c.Send(1, append([]byte{0xc1, byte(len(payload) - 4)}, payload[:len(payload)-4]...))
	}
	expectMessages(t, sentBy(prototest.Run(t, analyze.Options{}, c.Capture), false), want)
}

func TestENetIsKnownByItsACKsWhenAllDataIsCompressedOtherwise(t *testing.T) {
	var steps []step
	for i := range byte(8) {
		answer := acked(0, uint16(i))
		answer.data[len(answer.data)-2] = i
		steps = append(steps, step{data: []byte{0xc0, 0, i, 1, 0x78, 0x9c, i}}, answer.reply())
	}
	if found := prototest.Run(t, analyze.Options{}, play(steps...)); found.Codes()["enet.unread"] != 1 {
		t.Errorf("got %v", found.Codes())
	}
}
