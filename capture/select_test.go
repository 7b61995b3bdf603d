package capture

import (
	"net/netip"
	"slices"
	"testing"
)

func TestSelector(t *testing.T) {
	other := netip.MustParseAddrPort("192.0.2.9:9")
	wanted, unwanted := fragmentsOf(near, far, 1, 16, []byte(alphabet)), fragmentsOf(other, other, 2, 16, []byte(alphabet))
	frames := [][]byte{
		0: udpFrame(near, far, ""),
		1: tcpFrame(far6, near6, 0, 0, 0, ""),
		2: slices.Insert(udpFrame(far, other, ""), 12, 0x81, 0, 0, 1),
		3: udpFrame(other, near, ""),
		4: wanted[1], // before its first fragment
		5: wanted[0],
		6: unwanted[0],
		7: unwanted[1],
		8: append(make([]byte, 12), 0x08, 0x06),
	}
	mapped := netip.AddrFrom16(near.Addr().As16())
	for _, c := range []struct {
		options ListenOptions
		want    []int
	}{
		{ListenOptions{}, []int{0, 1, 2, 3, 4, 5, 6, 7, 8}},
		{ListenOptions{Ports: []uint16{far.Port()}}, []int{0, 1, 2, 4, 5}},
		{ListenOptions{Hosts: []netip.Addr{mapped, near6.Addr().WithZone("eth0")}}, []int{0, 1, 3, 4, 5}},
		{ListenOptions{Ports: []uint16{9, 10}, Hosts: []netip.Addr{far.Addr()}}, []int{2, 4}},
	} {
		s := newSelector(c.options)
		var got []int
		for i, frame := range frames {
			if s.keeps(ethernet(frame)) {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v keeps %v, want %v", c.options, got, c.want)
		}
	}
}
