package infer_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// exchange makes a capture of two hosts that each send a payload 50 times a second.
func exchange(rounds int, payload func(round, side int) []byte) prototest.Capture {
	c := prototest.Capture{Name: "made.pcap"}
	for round := range rounds {
		at := time.Duration(round) * 20 * time.Millisecond
		c.UDP(at, prototest.Client, prototest.Server, payload(round, 0))
		c.UDP(at+3*time.Millisecond, prototest.Server, prototest.Client, payload(round, 1))
	}
	return c
}

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

func dns(t *testing.T, id int, name string, isAnswer bool) []byte {
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	m := dnsmessage.Message{Header: dnsmessage.Header{ID: uint16(id), Response: isAnswer}, Questions: []dnsmessage.Question{question}}
	if isAnswer {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: uint32(300 - id/50%300)}
		m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{192, 0, 2, byte(id / 20)}}}}
	}
	data, err := m.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestOtherTrafficGetsNoRoles(t *testing.T) {
	counted := func(n int) []byte { return binary.BigEndian.AppendUint32([]byte{0x80, 0x60}, uint32(n)) }
	for name, payload := range map[string]func(round, side int) []byte{
		"noise":               func(round, side int) []byte { return noise(2*round+side, 24) },
		"noise of many sizes": func(round, side int) []byte { return noise(2*round+side, 8+round*7%90) },
		"ciphertext":          func(round, side int) []byte { return append(counted(round), noise(2*round+side, 32)...) },
		"an echo":             func(round, _ int) []byte { return append(counted(round), noise(round, 16)...) },
		"an echoed reading":   func(round, _ int) []byte { return append(counted(round), byte(round/10%3*7)) },
		"DNS for few names": func(round, side int) []byte {
			return dns(t, round, []string{"alpha.example.", "gamma.example."}[round/30%2], side == 1)
		},
		"DNS for random names": func(round, side int) []byte {
			return dns(t, round, fmt.Sprintf("%x.example.", noise(round, 4)), side == 1)
		},
		"JSON requests": func(round, side int) []byte {
			return fmt.Appendf(nil, `{"id":%d,"nonce":"%x","ok":%t}`, round, noise(round, 8), side == 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			layout := mustInfer(t, exchange(600, payload))
			if described(t, layout); layout.HasRoles() || len(layout.Doubts) == 0 {
				t.Errorf("want doubts, and no roles:\n%s", layout.Description)
			}
		})
	}
}

// pad changes about every eighth tick.
func pad(tick, side int) byte { return noise(tick/8*2+side, 1)[0] & 0x1f }

// A sum that is only late, or only equal while the players are idle, would give a false desync.
func TestALookalikeOfAChecksumGetsNoRole(t *testing.T) {
	for name, sum := range map[string]func(tick, side int) []byte{
		"one peer's falls behind": func(tick, side int) []byte { return noise(tick-side*min(tick/300, 1), 4) },
		"it comes and goes":       func(tick, side int) []byte { return noise(tick+1000*side*(tick/40%2), 4) },
	} {
		t.Run(name, func(t *testing.T) {
			layout := mustInfer(t, exchange(600, func(tick, side int) []byte {
				return slices.Concat(binary.BigEndian.AppendUint16(nil, uint16(tick)), sum(tick, side), []byte{pad(tick, side), pad(tick+1, side), pad(tick+2, side)})
			}))
			if !layout.HasInputs || layout.HasState {
				t.Errorf("want inputs alone:\n%s", layout.Description)
			}
		})
	}
}

func TestShapesThatNoInventedGameHas(t *testing.T) {
	sum := func(tick, side int) []byte { return noise(tick+1000*side*min(tick/400, 1), 4) }
	tick16 := func(tick int) []byte { return binary.LittleEndian.AppendUint16(nil, uint16(tick)) }
	for name, c := range map[string]struct {
		payload func(tick, side int) []byte
		has     string
	}{
		"a tick of one byte": {func(tick, side int) []byte {
			return slices.Concat([]byte{byte(tick)}, sum(tick, side), []byte{pad(tick, side), pad(tick+1, side)})
		}, "tick: u8"},
		"items with their own ticks": {func(tick, side int) []byte {
			return slices.Concat(tick16(tick), sum(tick, side), []byte{2}, tick16(tick+3), []byte{pad(tick+3, side)}, tick16(tick+4), []byte{pad(tick+4, side)})
		}, "input: {"},
		"a checksum that is mostly 0": {func(tick, side int) []byte {
			return slices.Concat(tick16(tick), []byte{pad(tick, side), pad(tick+1, side)}, [][]byte{sum(tick, side), make([]byte, 4)}[min(tick%10, 1)])
		}, "if: checksum != 0"},
		"a window in JSON": {func(tick, side int) []byte {
			pads := []map[string]byte{{"keys": pad(tick+2, side)}, {"keys": pad(tick+1, side)}, {"keys": pad(tick, side)}}
			data, _ := json.Marshal(map[string]any{"seq": 2*tick + 7*side, "frame": tick + 2, "pads": pads, "hash": fmt.Sprintf("%x", sum(tick+2, side))})
			return data
		}, "input: {tick: frame, value: pads, order: newest-first}"},
	} {
		t.Run(name, func(t *testing.T) {
			capture := exchange(600, c.payload)
			layout := mustInfer(t, capture)
			got := outcome(prototest.Diff(t, described(t, layout), capture))
			if got != "state at 400" || !layout.HasInputs || !strings.Contains(string(layout.Description), c.has) {
				t.Errorf("got %s, want state at 400 and %q:\n%s", got, c.has, layout.Description)
			}
		})
	}
}

func TestARelaysListOfInputsIsFollowed(t *testing.T) {
	const seats, alteredAt = 3, 223
	c := prototest.Capture{Name: "server.pcap"}
	for tick := range 400 {
		client := func(seat int) netip.AddrPort { return netip.AddrPortFrom(prototest.Client.Addr(), uint16(5000+seat)) }
		at, pads := time.Duration(tick)*20*time.Millisecond, []int{}
		for seat := range seats {
			pads = append(pads, int(pad(tick+100*seat, seat)))
			c.UDP(at, client(seat), prototest.Server, fmt.Appendf(nil, `{"type":"in","seat":%d,"t":%d,"keys":%d}`, seat+1, tick, pads[seat]))
		}
		for seat := range seats {
			if tick == alteredAt && seat == seats-1 {
				pads[0] ^= 1
			}
			turn, _ := json.Marshal(map[string]any{"type": "turn", "t": tick, "pads": pads})
			c.UDP(at+time.Millisecond, prototest.Server, client(seat), turn)
		}
	}
	layout := mustInfer(t, c)
	if got := outcome(prototest.Diff(t, described(t, layout), c)); got != fmt.Sprint("altered at ", alteredAt) {
		t.Errorf("got %s:\n%s", got, layout.Description)
	}
}

func TestAStreamThatIsCutAnywhere(t *testing.T) {
	var streams [2][]byte
	c, random := prototest.Connect(), rand.New(rand.NewPCG(1, 2))
	for tick := range 600 {
		for side := range streams {
			streams[side] = append(binary.BigEndian.AppendUint16(append(streams[side], 0, 4, 1), uint16(tick)), pad(tick, side))
			if tick%10 == 0 {
				streams[side] = append(binary.BigEndian.AppendUint16(append(streams[side], 0, 7, 2), uint16(tick)), noise(tick+1000*side*(tick/400), 4)...)
			}
			if n := random.IntN(len(streams[side]) + 1); n > 0 {
				c.Send(side, streams[side][:n])
				streams[side] = streams[side][n:]
			}
		}
	}
	layout := mustInfer(t, c.Capture)
	if got := outcome(prototest.Diff(t, described(t, layout), c.Capture)); got != "state at 400" || !layout.HasInputs {
		t.Errorf("got %s:\n%s", got, layout.Description)
	}
}

func TestTextFromTheWireStaysOutOfTheDescription(t *testing.T) {
	layout := mustInfer(t, exchange(100, func(round, _ int) []byte {
		kind := []string{"a\\nport: 1", "login", "other", "x'\\\"y"}[round%4]
		return fmt.Appendf(nil, `{"type":"%s","password":"hunter%d","a: b":1,"n%d":1}`, kind, round%4, round%4)
	}))
	if described(t, layout); strings.Contains(string(layout.Description), "hunter") || strings.Contains(string(layout.Description), "port: 1") {
		t.Errorf("%s", layout.Description)
	}
}

// checkPlan lets each byte of the plan say what a byte of the messages does.
// Whatever they are, their description must load.
func checkPlan(t *testing.T, plan []byte, isStream bool) {
	payload := func(tick, side int) (data []byte) {
		for i, b := range plan[:min(len(plan), 40)] {
			n := int(b / 8)
			switch b % 8 {
			case 5:
				if data = append(data, byte(min(tick%(n+2), 1))); tick%(n+2) == 0 && i > 3 {
					return data
				}
			case 6:
				data = append(append(data, byte(side)), slices.Repeat([]byte{pad(tick, side)}, tick%(n%5+1))...)
			default:
				data = append(data, []byte{byte(n), byte(tick + n), byte((tick + n) >> 8), noise(tick, 40)[i], pad(tick+n, side), 0, 0, noise(tick+side<<12, 40)[i]}[b%8])
			}
		}
		return data
	}
	c := exchange(300, payload)
	if isStream {
		connection := prototest.Connect()
		for i := range 600 {
			data := payload(i/2, i%2)
			connection.Send(i%2, append([]byte{byte(len(data))}, data...))
		}
		c = connection.Capture
	}
	if layout, err := inferFrom(t, c); err == nil {
		described(t, layout)
	}
}

func TestAnyLayoutLoads(t *testing.T) {
	for seed := range 2 * *games {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkPlan(t, noise(seed, 2+seed%23), seed%4 == 0) })
	}
}

func FuzzInfer(f *testing.F) {
	f.Add([]byte{0, 8, 1, 2, 3, 3, 3, 3, 4, 12, 20}, false)
	f.Add([]byte{7, 5, 1, 2, 4, 12, 6, 3, 3}, true)
	f.Fuzz(checkPlan)
}
