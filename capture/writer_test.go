package capture

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/gopacket/gopacket/pcapgo"
)

func rewritten(t *testing.T, newWriter func(io.Writer) *Writer, packets []Packet) []byte {
	var file bytes.Buffer
	w := newWriter(&file)
	for i := range packets {
		check(t, w.Write(&packets[i]))
	}
	check(t, w.Close())
	return file.Bytes()
}

func TestWrittenPacketsReadBack(t *testing.T) {
	for format, names := range map[string][]string{
		"pcapng": {"mixed-links.pcapng", "nano.pcap", "snap96.pcap"},
		"pcap":   {"any-sll2.pcap", "nano.pcap", "snap96.pcap"},
	} {
		for _, name := range names {
			want := must(readBytes(sample(t, name)))(t)
			if diff := cmp.Diff(want, must(readBytes(rewritten(t, writers[format], want)))(t), cmpopts.IgnoreFields(Packet{}, "Interface", "Peer")); diff != "" {
				t.Errorf("%s as %s:\n%s", name, format, diff)
			}
		}
		if packets, err := readBytes(rewritten(t, writers[format], nil)); err != nil || len(packets) != 0 {
			t.Errorf("empty %s: %d packets, %v", format, len(packets), err)
		}
	}
}

func TestGopacketReadsOurPcap(t *testing.T) {
	want := must(readBytes(sample(t, "nano.pcap")))(t)
	reader := must(pcapgo.NewReader(bytes.NewReader(rewritten(t, NewPcapWriter, want))))(t)
	for _, p := range want {
		data, info, err := reader.ReadPacketData()
		if err != nil || !bytes.Equal(data, p.Data) || !info.Timestamp.Equal(p.Time.UTC()) {
			t.Fatalf("frame %d: %+v, %v", p.Frame, info, err)
		}
	}
}

func TestNamesCommentsDirectionsAndDrops(t *testing.T) {
	var file bytes.Buffer
	w := NewWriter(&file)
	sent, raw := ethernet(udpFrame(near, far, "x")), udpFrame(far, near, "y")[ethernetHeader:]
	sent.Direction = Outbound
	check(t, w.Declare("b.pcap", linkRaw))
	check(t, w.WriteFrom("a.pcap", sent, "first", "and second"))
	check(t, w.WriteFrom("b.pcap", &Packet{Time: epoch + 1, Link: linkRaw, Data: raw}))
	w.SetDropped(17)
	check(t, w.Close())

	source := must(NewReader(bytes.NewReader(file.Bytes())))(t)
	if packets := must(readAll(source))(t); packets[0].Direction != Outbound || packets[1].Direction != UnknownDirection || source.Status().Dropped != 17 {
		t.Errorf("read back %+v with %+v", packets, source.Status())
	}
	got := tshark(t, file.Bytes(), "-e", "frame.interface_id", "-e", "frame.interface_name", "-e", "frame.time_epoch", "-e", "frame.packet_flags_direction", "-e", "frame.comment", "-e", "ip.src")
	want := []string{"1\ta.pcap\t1700000000.000000000\t0x00000002\tfirst,and second\t192.0.2.1", "0\tb.pcap\t1700000000.000000001\t\t\t192.0.2.2"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOverlongCommentLeavesASoundFile(t *testing.T) {
	var file bytes.Buffer
	w := NewWriter(&file)
	check(t, errors.Join(w.WriteFrom("", ethernet(udpFrame(near, far, "x")), strings.Repeat("é", 40_000)), w.Close()))
	if packets := must(readBytes(file.Bytes()))(t); len(packets) != 1 {
		t.Errorf("%d packets", len(packets))
	}
}

func TestPcapRefusesASecondLinkType(t *testing.T) {
	w := NewPcapWriter(io.Discard)
	check(t, w.Write(&Packet{Link: linkEthernet}))
	if err := w.Write(&Packet{Link: linkSLL2}); err == nil || !strings.Contains(err.Error(), "use pcapng") {
		t.Errorf("got %v", err)
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	for format, newWriter := range writers {
		r, pipe := io.Pipe()
		check(t, r.Close())
		w := newWriter(pipe)
		for i, err := range []error{errors.Join(w.Write(&Packet{}), w.Flush()), w.Write(&Packet{}), w.Close()} {
			if !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("%s, call %d: %v", format, i, err)
			}
		}
	}
}
