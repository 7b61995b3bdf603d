package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
)

const (
	formatsFolder = "../fixtures/captures/formats/"
	epoch         = Time(1_700_000_000 * time.Second)
)

var (
	near  = netip.MustParseAddrPort("192.0.2.1:1000")
	far   = netip.MustParseAddrPort("192.0.2.2:2000")
	near6 = netip.MustParseAddrPort("[2001:db8::1]:1000")
	far6  = netip.MustParseAddrPort("[2001:db8::2]:2000")
)

// piece places a fragment; the zero value is a whole packet.
type piece struct {
	id, offset int
	hasMore    bool
}

// frameOf builds an Ethernet frame. It has no checksums.
func frameOf(src, dst netip.AddrPort, protocol Transport, at piece, payload []byte) []byte {
	b, more := make([]byte, 12), 0
	if at.hasMore {
		more = 1
	}
	if src.Addr().Is4() {
		b = be.AppendUint16(append(be.AppendUint16(b, etherIPv4), 0x45, 0), uint16(ipv4Header+len(payload)))
		b = be.AppendUint16(be.AppendUint16(b, uint16(at.id)), uint16(more<<13|at.offset/8))
		b = append(b, 64, byte(protocol), 0xba, 0xad)
	} else {
		if at != (piece{}) {
			header := be.AppendUint16([]byte{byte(protocol), 0}, uint16(at.offset|more))
			protocol, payload = fragmentHeader, append(be.AppendUint32(header, uint32(at.id)), payload...)
		}
		b = be.AppendUint16(append(be.AppendUint16(b, etherIPv6), 0x60, 0, 0, 0), uint16(len(payload)))
		b = append(b, byte(protocol), 64)
	}
	return slices.Concat(b, src.Addr().AsSlice(), dst.Addr().AsSlice(), payload)
}

func datagramOf(src, dst netip.AddrPort, data []byte) []byte {
	b := be.AppendUint16(be.AppendUint16(nil, src.Port()), dst.Port())
	return append(append(be.AppendUint16(b, uint16(udpHeader+len(data))), 0, 0), data...)
}

func udpFrame(src, dst netip.AddrPort, data string) []byte {
	return frameOf(src, dst, UDP, piece{}, datagramOf(src, dst, []byte(data)))
}

func tcpFrame(src, dst netip.AddrPort, flags byte, seq, ack uint32, data string) []byte {
	b := be.AppendUint16(be.AppendUint16(nil, src.Port()), dst.Port())
	b = append(be.AppendUint32(be.AppendUint32(b, seq), ack), 5<<4, flags, 0xff, 0xff, 0, 0, 0, 0)
	return frameOf(src, dst, TCP, piece{}, append(b, data...))
}

// sealed gives a whole packet its right checksum.
func sealed(frame []byte) []byte {
	var ip ipPacket
	_ = ip.parse(ethernet(frame))
	covered := slices.Concat(ip.addresses, []byte{0, byte(ip.protocol)}, be.AppendUint16(nil, uint16(ip.length)), ip.payload)
	sum := 0
	for i, b := range covered {
		sum += int(b) << (8 * (1 - i%2))
	}
	be.PutUint16(ip.payload[map[Transport]int{UDP: 6, TCP: 16}[ip.protocol]:], uint16(0xffff-sum%0xffff))
	return frame
}

// withID gives an IPv4 packet an identifier.
func withID(id uint16, frame []byte) []byte {
	be.PutUint16(frame[ethernetHeader+4:], id)
	return frame
}

func fragmentsOf(src, dst netip.AddrPort, id, size int, data []byte) (frames [][]byte) {
	whole := datagramOf(src, dst, data)
	for at := 0; at < len(whole); at += size {
		end := min(at+size, len(whole))
		frames = append(frames, frameOf(src, dst, UDP, piece{id, at, end < len(whole)}, whole[at:end]))
	}
	return frames
}

func ethernet(data []byte) *Packet {
	return &Packet{Time: epoch, Link: linkEthernet, Length: len(data), Data: data}
}

// rig feeds a Decoder and keeps what comes out.
type rig struct {
	*Decoder
	t        testing.TB
	frame    int
	now      Time
	payloads []Payload
	damaged  []int // frames
	limits   map[string]int
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, now: epoch, limits: map[string]int{}}
	r.Decoder = NewDecoder(func(p *Payload) {
		kept := *p
		kept.Data = bytes.Clone(p.Data)
		r.payloads = append(r.payloads, kept)
	})
	r.OnDamaged = func(p *Payload) { r.damaged = append(r.damaged, p.Frame) }
	r.OnLimit = func(text string) { r.limits[text]++ }
	return r
}

func (r *rig) feed(frames ...[]byte) {
	for _, data := range frames {
		r.feedCut(data, len(data))
	}
}

func (r *rig) feedCut(data []byte, snap int) {
	r.frame++
	scratch := bytes.Clone(data[:snap])
	if err := r.Decode(&Packet{Frame: r.frame, Time: r.now, Link: linkEthernet, Length: len(data), Data: scratch}); err != nil {
		r.t.Fatalf("frame %d: %v", r.frame, err)
	}
	clear(scratch) // as a Source would reuse it
}

func (r *rig) pass(d time.Duration) {
	for ; d > 0; d -= maxLeap {
		r.leap(min(d, maxLeap))
	}
}

// leap changes the time at once, as a step of the clock does.
func (r *rig) leap(d time.Duration) {
	r.now = r.now.Add(d)
	if r.CatchUp(r.now) {
		r.Advance(r.now)
	}
}

// expect compares the payloads since the last call, each as "frame:data flags".
func (r *rig) expect(want ...string) {
	r.t.Helper()
	var got []string
	for _, p := range r.payloads {
		text := fmt.Sprintf("%d:%s", p.Frame, p.Data)
		for i, isSet := range []bool{p.Start, p.Gap, p.Truncated, p.Incomplete, p.End} {
			if isSet {
				text += []string{" start", " gap", " truncated", " incomplete", " end"}[i]
			}
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got %q, want %q", got, want)
	}
	r.payloads = nil
}

// readAll returns a nil error for a clean end.
func readAll(source Source) (packets []Packet, err error) {
	for {
		var p Packet
		switch err := source.Next(&p); {
		case errors.Is(err, io.EOF):
			return packets, nil
		case err != nil:
			return packets, err
		}
		p.Data = bytes.Clone(p.Data)
		packets = append(packets, p)
	}
}

func readBytes(file []byte) ([]Packet, error) {
	source, err := NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return readAll(source)
}

func sample(t testing.TB, name string) []byte {
	t.Helper()
	return must(os.ReadFile(formatsFolder + name))(t)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func memory() runtime.MemStats {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}
