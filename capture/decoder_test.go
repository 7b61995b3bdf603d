package capture

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestDatagram(t *testing.T) {
	for _, ends := range [][2]netip.AddrPort{{near, far}, {near6, far6}, {near, netip.AddrPortFrom(far.Addr(), 53)}} {
		r := newRig(t)
		r.feed(append(udpFrame(ends[0], ends[1], "hello"), "padding"...))
		if p := r.payloads[0]; p.Src != ends[0] || p.Dst != ends[1] || p.Transport != UDP || p.Time != epoch {
			t.Errorf("got %+v", p)
		}
		r.expect("1:hello")
	}
}

func TestSnapLengthIsMarked(t *testing.T) {
	r := newRig(t)
	frame := udpFrame(near, far, "hello")
	r.feedCut(frame, len(frame)-2)
	r.feedCut(append(frame, "padding"...), len(frame))
	r.expect("1:hel truncated", "2:hello")
	for size := range len(frame) - len("hello") {
		if err := r.Decode(&Packet{Link: linkEthernet, Length: len(frame), Data: frame[:size]}); !errors.Is(err, errHeadersCut) {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
	r.expect()
}

func TestIPv6ExtensionHeaders(t *testing.T) {
	r := newRig(t)
	r.feed(frameOf(near6, far6, hopByHopHeader, piece{}, slices.Concat(
		[]byte{authenticationHeader, 1}, make([]byte, 14),
		[]byte{fragmentHeader, 1}, make([]byte, 10),
		[]byte{byte(UDP), 0}, make([]byte, 6), // a fragment that is the whole
		datagramOf(near6, far6, []byte("hello")))))
	r.expect("1:hello")
}

func TestOffloadedSegmentsHaveNoIPLength(t *testing.T) {
	data := strings.Repeat("x", 70_000)
	v4, v6 := tcpFrame(near, far, 0, 1, 0, data), tcpFrame(near6, far6, 0, 1, 0, data)
	clear(v4[16:18])
	clear(v6[18:20])
	r := newRig(t)
	r.feed(v4, v6)
	r.expect("1:"+data+" gap", "2:"+data+" gap")
}

func TestOtherTrafficIsNoError(t *testing.T) {
	r := newRig(t)
	r.feed(udpFrame(near, far, "first"))
	r.feed(append(make([]byte, 12), 0x08, 0x06, 0, 1), frameOf(near, far, 1, piece{}, udpFrame(far, near, "quoted by ICMP")[ethernetHeader:]))
	r.expect("1:first")
}

func TestBrokenHeaders(t *testing.T) {
	changed := func(frame []byte, at int, to byte) *Packet { return ethernet(slices.Replace(frame, at, at+1, to)) }
	r := newRig(t)
	for p, want := range map[*Packet]error{
		changed(udpFrame(near, far, "x"), 14, 0x44):          errBadIPv4,
		changed(udpFrame(near, far, "x"), 17, 19):            errBadIPv4,
		changed(udpFrame(near6, far6, "x"), 14, 0x40):        errBadIPv6,
		changed(udpFrame(near, far, "x"), 39, 7):             errBadUDP,
		changed(udpFrame(near, far, "x"), 39, 10):            errBadUDP,
		changed(tcpFrame(near, far, 0, 1, 0, "x"), 46, 0x40): errBadTCP,
		changed(tcpFrame(near, far, 0, 1, 0, "x"), 46, 0x60): errBadTCP,

		ethernet(frameOf(near, far, UDP, piece{1, 65528, false}, make([]byte, 8))): errBadFragment,
	} {
		if err := r.Decode(p); !errors.Is(err, want) {
			t.Errorf("%x: got %v, want %v", p.Data, err, want)
		}
	}
	r.expect()
}

func TestUnsupportedLinkTypeIsNamed(t *testing.T) {
	for link, want := range map[LinkType]string{10: "10 (FDDI)", 227: "227 (SocketCAN)", 147: "type 147 is", 999: "type 999 is"} {
		if err := newRig(t).Decode(&Packet{Link: link, Data: make([]byte, 60)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// endless repeats the records of a file after its header.
type endless struct {
	rest, records []byte
}

func (e *endless) Read(b []byte) (int, error) {
	if len(e.rest) == 0 {
		e.rest = e.records
	}
	n := copy(b, e.rest)
	e.rest = e.rest[n:]
	return n, nil
}

// stepper returns a function that takes one datagram from file to callback.
func stepper(t testing.TB, newWriter func(io.Writer) *Writer) func() {
	var file bytes.Buffer
	w, p := newWriter(&file), ethernet(sealed(udpFrame(near, far, "12345678")))
	check(t, errors.Join(w.Write(p), w.Flush()))
	header := file.Len()
	for id := range uint16(5000) {
		be.PutUint16(p.Data[ethernetHeader+4:], id) // so that none is a copy
		check(t, w.Write(p))
	}
	check(t, w.Close())
	source := must(NewReader(&endless{file.Bytes(), file.Bytes()[header:]}))(t)
	decoder := NewDecoder(func(*Payload) {})
	return func() {
		check(t, source.Next(p))
		check(t, decoder.Decode(p))
	}
}

var writers = map[string]func(io.Writer) *Writer{"pcap": NewPcapWriter, "pcapng": NewWriter}

func TestOrdinaryDatagramsAllocateNothing(t *testing.T) {
	for name, newWriter := range writers {
		if n := testing.AllocsPerRun(10_000, stepper(t, newWriter)); n != 0 {
			t.Errorf("%s: %v allocations a packet", name, n)
		}
	}
}

func BenchmarkFileToDatagram(b *testing.B) {
	for name, newWriter := range writers {
		b.Run(name, func(b *testing.B) {
			step := stepper(b, newWriter)
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}

func BenchmarkSegment(b *testing.B) {
	decoder, p := NewDecoder(func(*Payload) {}), ethernet(tcpFrame(near, far, flagACK, 0, 0, "12345678"))
	b.ReportAllocs()
	for seq := uint32(0); b.Loop(); seq += 8 {
		be.PutUint32(p.Data[38:], seq)
		check(b, decoder.Decode(p))
	}
}

// FuzzDecoder takes two packets, so that the second meets the first one's state.
func FuzzDecoder(f *testing.F) {
	for _, path := range samplePaths(f) {
		packets, _ := readBytes(must(os.ReadFile(path))(f))
		f.Add(uint16(packets[0].Link), packets[0].Data, packets[len(packets)/2].Data, uint8(0))
	}
	f.Fuzz(func(t *testing.T, link uint16, first, second []byte, cut uint8) {
		decoder := NewDecoder(func(p *Payload) {
			if !p.Src.IsValid() || !p.Dst.IsValid() || len(p.Data) > len(first)+len(second) {
				t.Fatalf("emitted %+v", p)
			}
		})
		for _, data := range [][]byte{first, second} {
			p := &Packet{Link: LinkType(link), Length: len(data) + int(cut), Data: data}
			_ = decoder.Decode(p)
			newSelector(ListenOptions{Ports: []uint16{1}}).keeps(p)
			checkOutline(t, p)
		}
		decoder.Flush()
	})
}
