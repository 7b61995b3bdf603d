package capture

import (
	"bytes"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"testing"
	"time"
)

func TestCopiesAreDroppedAndDuplicatesKept(t *testing.T) {
	for name, c := range map[string]struct {
		apart       time.Duration
		hasIDs      bool
		times, want []int // how often each datagram is captured, and emitted
	}{
		"mirror port":           {20 * time.Microsecond, true, []int{3, 3, 3, 3}, []int{1, 1, 1, 1}},
		"mirror without ids":    {20 * time.Microsecond, false, []int{2, 2, 2, 2}, []int{1, 1, 1, 1}},
		"mirror that drops one": {20 * time.Microsecond, true, []int{2, 2, 1, 2, 2}, []int{1, 1, 1, 1, 1}},
		"many duplicates":       {20 * time.Microsecond, false, []int{1, 2, 1, 9, 9}, []int{1, 2, 1, 9, 9}},
		"duplicate":             {20 * time.Microsecond, true, []int{1, 1, 2, 1, 2}, []int{1, 1, 2, 1, 2}},
		"mirrored duplicate":    {20 * time.Microsecond, true, []int{2, 2, 2, 2, 2, 2, 4}, []int{1, 1, 1, 1, 1, 1, 2}},
		"at the same instant":   {0, true, []int{1, 1, 2, 1}, []int{1, 1, 1, 1}},
		"sent again each tick":  {2 * copyWithin, false, []int{3, 3, 3}, []int{3, 3, 3}},
		"late duplicates":       {2 * copyWithin, true, []int{2, 2, 2}, []int{2, 2, 2}},
	} {
		r := newRig(t)
		var got []int
		for n, times := range c.times {
			frame := udpFrame(near, far, fmt.Sprint(n))
			if c.hasIDs {
				withID(uint16(n), frame)
			}
			for range times {
				r.feed(frame)
				r.pass(c.apart)
			}
			got, r.payloads = append(got, len(r.payloads)), nil
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

// crossing feeds a datagram as "tcpdump -i any" shows it on one interface.
func (r *rig) crossing(iface byte, direction Direction, hopLimit byte, src, dst netip.AddrPort, data string) {
	ip := udpFrame(src, dst, data)[ethernetHeader:]
	ip[8] = hopLimit
	header := make([]byte, sll2Header)
	header[0], header[7] = etherIPv4>>8, iface
	r.frame++
	r.now = r.now.Add(3 * time.Millisecond)
	check(r.t, r.Decode(&Packet{Frame: r.frame, Time: r.now, Link: linkSLL2, Direction: direction, Data: append(header, ip...)}))
}

func TestNATInTheCapturingHostLeavesOneFlow(t *testing.T) {
	inner := netip.MustParseAddrPort("172.17.0.2:7000")
	r := newRig(t)
	for range 2 {
		r.crossing(1, Inbound, 64, far, near, "ping")
		r.crossing(2, Outbound, 63, far, inner, "ping")
		r.crossing(3, Outbound, 63, far, inner, "ping")
		r.crossing(3, Inbound, 64, inner, far, "pong")
		r.crossing(2, Inbound, 64, inner, far, "pong")
		r.crossing(1, Outbound, 63, near, far, "pong")
	}
	for _, p := range r.payloads {
		if p.Src == inner || p.Dst == inner {
			t.Errorf("frame %d goes from %v to %v", p.Frame, p.Src, p.Dst)
		}
	}
	r.expect("1:ping", "4:pong", "7:ping", "10:pong")
}

func TestEqualBytesInOtherFlowsAreNoCopies(t *testing.T) {
	third := netip.MustParseAddrPort("192.0.2.3:3000")
	r := newRig(t)
	r.crossing(1, Inbound, 65, far, near, "relayed")
	r.crossing(1, Outbound, 64, near, third, "relayed")
	r.crossing(1, Outbound, 64, near, far, "to all")
	r.crossing(2, Outbound, 63, near, third, "to all")
	r.crossing(1, Inbound, 60, far, near, "from all")
	r.crossing(2, Inbound, 59, third, near, "from all")
	r.expect("1:relayed", "2:relayed", "3:to all", "4:to all", "5:from all", "6:from all")
}

func TestEvidenceKeepsEachPeersCopyAndASniffedFileOnlyOne(t *testing.T) {
	readBack := func(newWriter func(io.Writer) *Writer) *rig {
		var file bytes.Buffer
		w := newWriter(&file)
		for _, name := range []string{"a", "b"} {
			check(t, w.WriteFrom(name, ethernet(udpFrame(near, far, "x"))))
		}
		check(t, w.Close())
		r := newRig(t)
		for _, p := range must(readBytes(file.Bytes()))(t) {
			check(t, r.Decode(&p))
		}
		return r
	}
	readBack(NewWriter).expect("1:x")
	r := readBack(func(w io.Writer) *Writer { return NewMergedWriter(w, "") })
	r.expect("1:x", "2:x")
}
