package retroarch_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/redact"
	"github.com/tickshark/tickshark/dissect/retroarch"
)

const (
	client = 0
	host   = 1
)

var (
	ends = [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.20:40000"), netip.MustParseAddrPort("192.0.2.10:4000")}
	own  = analyze.Options{Protocols: []dissect.Protocol{retroarch.Protocol{}}}
)

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = binary.BigEndian.AppendUint32(data, value)
	}
	return data
}

func command(code uint32, payload ...[]byte) []byte {
	joined := slices.Concat(payload...)
	return append(words(code, uint32(len(joined))), joined...)
}

func name(text string) []byte { return append([]byte(text), make([]byte, 32-len(text))...) }

func input(tick, client uint32, pad ...uint32) []byte {
	return command(0x03, words(tick, client), words(pad...))
}

// talk is a TCP connection that is being made up.
type talk struct {
	prototest.Capture
	segmentSize int // 0 for one segment a write
	sent        [2]uint32
	now         time.Duration
}

func (k *talk) segment(from int, flags byte, payload []byte) {
	const rawIP = 101
	src, dst := ends[from], ends[1-from]
	data := slices.Concat(words(0x45<<24|uint32(40+len(payload)), 0, 64<<24|6<<16), src.Addr().AsSlice(), dst.Addr().AsSlice(),
		words(uint32(src.Port())<<16|uint32(dst.Port()), k.sent[from], k.sent[1-from], 5<<28|uint32(flags)<<16|0xffff, 0), payload)
	k.now += time.Millisecond
	k.Packets = append(k.Packets, capture.Packet{Time: prototest.Epoch.Add(k.now), Link: rawIP, Length: len(data), Data: data})
	k.sent[from] += uint32(len(payload))
}

func (k *talk) write(from int, commands ...[]byte) {
	data := slices.Concat(commands...)
	size := len(data)
	if k.segmentSize > 0 {
		size = k.segmentSize
	}
	for piece := range slices.Chunk(data, max(size, 1)) {
		k.segment(from, 0x18, piece)
	}
}

// miss sends bytes that the capture lacks.
func (k *talk) miss(data []byte) { k.sent[host] += uint32(len(data)) }

// join has bob join at tick 100, with an analog pad.
func (k *talk) join(digest string) *talk {
	for from, flags := range []byte{0x02, 0x12} {
		k.segment(from, flags, nil)
		k.sent[from]++
	}
	info := command(0x22, words(7), name("chase"), name("1.0"))
	k.write(client, []byte("RANP"), words(0x40008, 1, 6, 5, 0x469))
	k.write(host, []byte("RANP"), words(0x40008, 1, uint32(len(digest))<<20, 6, 0x469))
	k.write(client, command(0x20, name("bob")))
	k.write(host, command(0x20, name("alice")))
	if digest != "" {
		k.write(client, command(0x21, []byte(digest)))
	}
	k.write(host, info)
	k.write(client, info)
	k.write(host, command(0x23, words(100, 1, 1, 5), make([]byte, 14*4+16), words(1), make([]byte, 15*4), name("bob")))
	k.write(host, command(0x26, words(100, 3<<30|1, 2), make([]byte, 16), name("bob")))
	return k
}

// play sends both players' inputs from tick 100 on.
func (k *talk) play(last uint32) {
	for tick := uint32(100); tick <= last; tick++ {
		k.write(host, input(tick, 0, tick))
		k.write(client, input(tick, 1, 0x110, 0xfffe0003, tick))
	}
}

func summaries(found prototest.Findings) (lines []string) {
	for _, m := range found.Messages {
		lines = append(lines, m.Summary())
	}
	return lines
}

func TestEveryCommandAtAnySegmentSize(t *testing.T) {
	want := []string{
		"greeting, versions 5 to 6", "greeting, version 6", "nick bob", "nick alice",
		"info: core chase 1.0, content 0x00000007", "info: core chase 1.0, content 0x00000007",
		"sync 100: bob is client 1", "mode 100: client 1, bob, plays on ports 0x2",
		"input 100 of client 0: select+down+left", "input 100 of client 1: up+A, left stick 3,-2, right stick 100,0",
		"load-savestate 101: 99999 bytes, sent as 5000", "core-packet, 3 bytes", "unknown command 0x77, 2 bytes",
		"chat from alice: hi", "crc 120: 0x0000abcd", "noinput 101", "input-delay 2", "chat: yo", "ping",
	}
	for _, size := range []int{0, 1, 7, 13, 1448} {
		k := (&talk{segmentSize: size}).join("")
		k.play(100)
		k.write(host, command(0x42, words(101, 99999), make([]byte, 5000)), words(0x48, 3, 0), []byte("abc"), command(0x77, []byte("??")),
			command(0x1000, name("alice"), []byte("hi")), command(0x40, words(120, 0xabcd)), command(0x04, words(101)), command(0x2001, words(2, 4)))
		k.write(client, command(0x1000, []byte("yo")), command(0x1100))
		found := prototest.Run(t, own, k.Capture)
		if got := summaries(found); !slices.Equal(got, want) || !maps.Equal(found.Codes(), map[string]int{"retroarch.savestate": 1}) {
			t.Errorf("in segments of %d: %q and %v", size, got, found.Alerts)
		}
	}
}

func TestThePasswordIsMasked(t *testing.T) {
	digest := strings.Repeat("5ec2e7", 11)[:64]
	for _, show := range []bool{false, true} {
		k, options := (&talk{segmentSize: 20}).join(digest), own
		options.ShowSecrets = show
		var shown strings.Builder
		for _, m := range prototest.Run(t, options, k.Capture).Messages {
			fmt.Fprintf(&shown, "%s %s %v", m.Data, m.Summary(), m.Fields())
		}
		if strings.Contains(shown.String(), "5ec2e7") != show {
			t.Errorf("with ShowSecrets %v: %s", show, &shown)
		}
	}
}

func TestEvidenceHasNoPieceOfThePasswordWhicheverPacketsAreMissing(t *testing.T) {
	k := (&talk{segmentSize: 40}).join(strings.Repeat("e", 64))
	k.play(110)
	for first := range 24 {
		for _, count := range []int{0, 1, 3, -first} {
			c := k.Keep(func(i int) bool { return i < min(first, first+count) || i >= max(first, first+count) })
			found := prototest.Run(t, own, c)
			redactor := redact.New([]dissect.Info{retroarch.Protocol{}.Info()})
			for i, p := range c.Packets {
				p.Frame = i + 1
				redactor.Packet(&p)
			}
			for i := range found.Messages {
				redactor.Message(&found.Messages[i])
			}
			for _, a := range found.Alerts {
				redactor.Alert(a)
			}
			for i, p := range c.Packets {
				p.Frame = i + 1
				if redactor.Redact(&p); bytes.Contains(p.Data, []byte("eeee")) {
					t.Fatalf("without %d packets from %d on, frame %d is %q", count, first, p.Frame, p.Data)
				}
			}
		}
	}
}

func TestAlerts(t *testing.T) {
	for code, write := range map[string]func(*talk){
		"retroarch.refused":     func(k *talk) { k.write(host, command(0x27, words(2))) },
		"retroarch.stall":       func(k *talk) { k.write(host, command(0x45, words(5))) },
		"retroarch.malformed":   func(k *talk) { k.write(host, command(0x40, words(1))) },
		"retroarch.input-order": func(k *talk) { k.write(host, input(150, 0, 0)) },
		"retroarch.gap":         func(k *talk) { k.miss(input(103, 0, 0)); k.write(host, input(104, 0, 0)) },
	} {
		k := new(talk).join("")
		k.play(102)
		write(k)
		if got := prototest.Run(t, own, k.Capture).Codes(); !maps.Equal(got, map[string]int{code: 1}) {
			t.Errorf("got %v, want %s", got, code)
		}
	}
}

func TestWhichChecksumARequestAnswers(t *testing.T) {
	checksum := func(tick uint32) []byte { return command(0x40, words(tick, tick)) }
	for title, c := range map[string]struct {
		between  func(*talk)
		tick     int64
		afterGap bool
	}{
		"the last":               {func(k *talk) { k.write(host, checksum(110)) }, 110, false},
		"one that may be missed": {func(k *talk) { k.miss(checksum(110)) }, 100, true},
		"the last that was due": {func(k *talk) {
			k.write(host, checksum(105))
			k.miss(checksum(110))
			k.write(client, input(113, 1, 0))
		}, 110, true},
		"one behind a hole": {func(k *talk) { k.miss(command(0x1100)); k.write(host, checksum(110)) }, 110, false},
	} {
		k := new(talk).join("")
		k.write(host, checksum(100))
		c.between(k)
		k.write(client, command(0x41))
		k.write(host, checksum(120))
		got := prototest.Report(t, retroarch.Protocol{}, k.Capture).Of(dissect.Mismatch)
		if len(got) != 1 || got[0].Player != "1" || got[0].Samples[0].Tick != c.tick || got[0].Samples[0].AfterGap != c.afterGap {
			t.Errorf("%s: got %+v", title, *got[0])
		}
	}
}

func TestASlavesOwnTicksAreNoSamples(t *testing.T) {
	k := new(talk).join("")
	k.write(host, command(0x26, words(100, 7<<29|1, 2), make([]byte, 16), name("bob")))
	k.write(client, input(100, 1, 5))
	k.write(host, input(100, 1, 0))
	got := prototest.Report(t, retroarch.Protocol{}, k.Capture).Of(dissect.Input)
	if len(got) != 1 || got[0].Src != ends[host] || got[0].Relayed {
		t.Errorf("got %+v", got)
	}
}

func TestAHostsNextMatchIsAnother(t *testing.T) {
	k := new(talk).join("")
	k.play(130)
	k.now += 2 * time.Second
	first := ends[client]
	defer func() { ends[client] = first }()
	ends[client] = netip.AddrPortFrom(first.Addr(), first.Port()+1)
	k.join("").play(130)
	if n := prototest.Report(t, retroarch.Protocol{}, k.Capture).Matches; n != 2 {
		t.Errorf("%d matches", n)
	}
}

func values(r *prototest.Reported) map[string]string {
	all := map[string]string{}
	for _, s := range r.Streams {
		for _, sample := range s.Samples {
			if !sample.AfterGap {
				all[fmt.Sprint(s.Kind, s.Src, s.Dst, s.Player, s.Relayed, sample.Tick, s.Name)] = string(sample.Value)
			}
		}
	}
	return all
}

func TestLosingPacketsMakesNoWrongValue(t *testing.T) {
	for _, file := range []string{"state/bob", "analog/alice", "host-watches/alice", "host-watches/carol"} {
		whole := prototest.Sample(t, "retroarch/"+file+".pcap")
		want := values(prototest.Report(t, retroarch.Protocol{}, whole))
		for seed := range uint64(6) {
			r := rand.New(rand.NewPCG(seed, 0))
			first := r.IntN(len(whole.Packets)/2) * int(seed%2)
			reported := prototest.Report(t, retroarch.Protocol{}, whole.Keep(func(i int) bool { return i >= first && r.IntN(10) > 0 }))
			got := values(reported)
			for key, value := range got {
				if wanted, ok := want[key]; !ok || value != wanted {
					t.Fatalf("%s, seed %d: %s is %x, want %x", file, seed, key, value, wanted)
				}
			}
			if len(got) < len(want)/3 || reported.Matches != 1 {
				t.Errorf("%s, seed %d: %d values of %d, in %d matches", file, seed, len(got), len(want), reported.Matches)
			}
		}
	}
}

func TestPartsNameButtonsAndAxes(t *testing.T) {
	k := new(talk).join("")
	k.play(100)
	bob := prototest.Report(t, retroarch.Protocol{}, k.Capture).Of(dissect.Input)[1]
	got := map[string]string{}
	for _, part := range bob.Notation.Split(bob.Samples[0].Value) {
		if part.Text != "0" {
			got[part.Name] = part.Text
		}
	}
	if want := map[string]string{"up": "1", "A": "1", "left stick x": "3", "left stick y": "-2", "right stick x": "100"}; !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOtherTCPIsNotClaimed(t *testing.T) {
	for _, data := range [][]byte{[]byte("REPORT /a/calendar HTTP/1.1\r\n\r\n"), make([]byte, 64), input(5, 0, 0)} {
		var k talk
		for range 20 {
			k.write(client, data)
		}
		if n := len(prototest.Run(t, own, k.Capture).Messages); n > 0 {
			t.Errorf("%q gave %d messages", data, n)
		}
	}
}

func FuzzConnection(f *testing.F) {
	f.Add(slices.Concat(input(100, 0, 1), command(0x40, words(100, 1)), command(0x42, words(101, 9), []byte("state")), input(101, 2, 1)),
		slices.Concat(input(100, 1, 1, 2, 3), command(0x41), command(0x21, bytes.Repeat([]byte{'a'}, 64))), uint8(9), uint8(0))
	f.Add(command(0x1000, name("alice"), []byte("hi")), command(0x25, words(0)), uint8(200), uint8(3))
	f.Fuzz(func(t *testing.T, fromHost, fromClient []byte, segmentSize, lossPeriod uint8) {
		k := new(talk).join("")
		opening := len(k.Packets)
		k.segmentSize = int(segmentSize)
		k.write(host, fromHost)
		k.write(client, fromClient)
		found := prototest.Run(t, own, k.Keep(func(i int) bool { return i < opening || lossPeriod == 0 || i%int(lossPeriod) > 0 }))
		if len(found.Messages) < 8 {
			t.Errorf("the opening gave %q", summaries(found))
		}
	})
}
