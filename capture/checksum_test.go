package capture

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

// summed returns a datagram whose checksum is right (r), wrong (w), partial (p)
// or absent (0). Its length and bytes depend on n.
func summed(src, dst netip.AddrPort, kind rune, n int) []byte {
	frame := udpFrame(src, dst, strings.Repeat(fmt.Sprint(n%10), 1+7*n))
	switch kind {
	case 'r':
		sealed(frame)
	case 'w':
		sealed(frame)[len(frame)-1] ^= 4
	case 'p':
		sum := int(UDP) + udpHeader + 1 + 7*n
		for word := range slices.Chunk(slices.Concat(src.Addr().AsSlice(), dst.Addr().AsSlice()), 2) {
			sum += int(be.Uint16(word))
		}
		be.PutUint16(frame[len(frame)-(1+7*n)-2:], uint16(sum%0xffff))
	}
	return frame
}

func TestWrongChecksumsCountWhereOthersAreRight(t *testing.T) {
	for sums, want := range map[string][]int{
		"rrwrr":       {3},
		"rw":          {2},
		"wr":          {1},
		"wwrrr":       {1, 2},
		"rrrrwwwr":    {5, 6, 7},
		"w":           nil,
		"wwwww":       nil,
		"wwwwrww":     nil,
		"rpprp0r":     nil,
		"pppppprwp":   {8},
		"rrrrrrrrrrr": nil,
	} {
		for _, ends := range [][2]netip.AddrPort{{near, far}, {near6, far6}} {
			r := newRig(t)
			for n, kind := range sums {
				r.feed(summed(ends[0], ends[1], kind, n))
			}
			r.Flush()
			if !slices.Equal(r.damaged, want) || len(r.payloads) != len(sums)-len(want) {
				t.Errorf("%s from %v: damaged %v, and %d payloads", sums, ends[0], r.damaged, len(r.payloads))
			}
		}
	}
}

func TestPacketsKeepTheirOrderBehindAnUnjudgedChecksum(t *testing.T) {
	r := newRig(t)
	var seen []int
	r.OnPacket = func(p *Packet) { seen = append(seen, p.Frame) }
	r.feed(summed(near, far, 'w', 0), summed(far, near, 'r', 1))
	r.pass(sumWait)
	if r.expect(); len(seen) > 0 {
		t.Errorf("frames %v did not wait", seen)
	}
	r.pass(time.Millisecond)
	if r.expect("1:4", "2:11111111"); !slices.Equal(seen, []int{1, 2}) {
		t.Errorf("saw frames %v", seen)
	}
}

func TestSnappedPacketIsNotDamaged(t *testing.T) {
	r := newRig(t)
	frame := sealed(udpFrame(near, far, "abcd"))
	r.feed(sealed(udpFrame(near, far, "x")))
	r.feedCut(frame, len(frame)-2)
	r.expect("1:x", "2:ab truncated")
}

func TestDamagedSegmentStaysOutOfTheStream(t *testing.T) {
	r := newRig(t)
	bad := sealed(push(1, "ab"))
	bad[len(bad)-1] = '?'
	r.feed(sealed(syn(0)), bad, bad, bad, sealed(push(1, "ab")))
	r.expect("5:ab start")
}

func TestSegmentsThatACardJoinedAreUsed(t *testing.T) {
	for size, want := range map[int][]int{maxUnjoined - tcpHeader: {2}, maxUnjoined: nil} {
		r := newRig(t)
		joined := sealed(push(1, strings.Repeat("x", size)))
		joined[len(joined)-1] = '?'
		if r.feed(sealed(syn(0)), joined); !slices.Equal(r.damaged, want) {
			t.Errorf("%d bytes: damaged %v", size, r.damaged)
		}
	}
}

func TestFragmentsOfTwoDatagramsAreDamage(t *testing.T) {
	whole := func(text string) []byte { return sealed(udpFrame(near, far, text))[ethernetHeader+ipv4Header:] }
	r := newRig(t)
	r.feed(sealed(udpFrame(near, far, "x")))
	r.feed(frameOf(near, far, UDP, piece{1, 16, false}, whole("old-old-OLD")[16:]))
	r.feed(frameOf(near, far, UDP, piece{1, 0, true}, whole("new-new-NEW")[:16]))
	if r.expect("1:x"); !slices.Equal(r.damaged, []int{3}) {
		t.Errorf("damaged %v", r.damaged)
	}
}
