package capture

import (
	"fmt"
	"slices"
	"testing"
)

// checkOutline verifies that headers adjoin, and lie with their fields inside
// the packet.
func checkOutline(t *testing.T, p *Packet) Outline {
	o, at := Headers(p), 0
	for _, h := range o.Headers {
		if h.Start < at || h.End < h.Start || h.End > o.Payload {
			t.Fatalf("%+v, after byte %d and with the payload at %d", h, at, o.Payload)
		}
		for _, f := range h.Fields {
			if f.Start < h.Start || f.End > h.End {
				t.Fatalf("%s lies outside %+v", f.Name, h)
			}
		}
		at = h.End
	}
	if o.Payload > len(p.Data) {
		t.Fatalf("the payload is at %d of %d bytes", o.Payload, len(p.Data))
	}
	return o
}

func TestHeaders(t *testing.T) {
	const macs = "Ethernet 0-14 00:00:00:00:00:00 > 00:00:00:00:00:00"
	tagged := slices.Insert(udpFrame(near, far, "x"), 12, 0x81, 0, 0, 42)
	for p, want := range map[*Packet][]string{
		ethernet(tagged): {macs, "VLAN 14-18 42", "IPv4 18-38 192.0.2.1 > 192.0.2.2", "UDP 38-46 1000 > 2000"},
		ethernet(tcpFrame(near6, far6, flagSYN|flagACK, 1, 2, "")): {macs, "IPv6 14-54 2001:db8::1 > 2001:db8::2", "TCP 54-74 1000 > 2000, SYN ACK"},
		ethernet(fragmentsOf(near6, far6, 7, 8, []byte("x"))[1]):   {macs, "IPv6 14-62 2001:db8::1 > 2001:db8::2, fragment at byte 8 of datagram 7"},
		ethernet(tagged[:20]):     {macs, "VLAN 14-18 42"},
		{Link: 999, Data: tagged}: nil,
	} {
		var got []string
		for _, h := range checkOutline(t, p).Headers {
			got = append(got, fmt.Sprintf("%s %d-%d %s", h.Name, h.Start, h.End, h.Summary))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if o := Headers(ethernet(tagged)); o.Src != near || o.Dst != far || string(tagged[o.Payload:]) != "x" {
		t.Errorf("got %+v", o)
	}
}
