package capture

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

var gateway = netip.MustParseAddrPort("198.51.100.1:50000")

func inIP(protocol Transport, header string, inner []byte) []byte {
	return frameOf(gateway, gateway, protocol, piece{}, append([]byte(header), inner...))
}

func inUDP(port uint16, header string, inner []byte) []byte {
	return udpFrame(gateway, netip.AddrPortFrom(gateway.Addr(), port), header+string(inner))
}

func zeros(n int) string { return string(make([]byte, n)) }

const vxlan = "\x08\x00\x00\x00\x00\x00\x2a\x00"

// wrappings returns one datagram in every link and tunnel, by the names of its headers.
func wrappings() map[string]Packet {
	frame := udpFrame(near, far, "game")
	ip, ip6 := frame[ethernetHeader:], udpFrame(near6, far6, "game")[ethernetHeader:]
	on := func(link LinkType, header string, inner []byte) Packet {
		return Packet{Frame: 1, Link: link, Data: append([]byte(header), inner...)}
	}
	wired := func(frame []byte) Packet { return on(linkEthernet, "", frame) }
	const snap = "\xaa\xaa\x03\x00\x00\x00\x08\x00"
	return map[string]Packet{
		"Ethernet, VLAN, PPPoE, IPv4, UDP":                 on(linkEthernet, zeros(12)+"\x81\x00\x00\x07\x88\x64\x11\x00\x00\x01\x00\x22\x00\x21", ip),
		"Ethernet, MPLS, MPLS, IPv6, UDP":                  on(linkEthernet, zeros(12)+"\x88\x47\x00\x01\x00\x40\x00\x02\x01\x40", ip6),
		"Ethernet, MPLS, Ethernet, IPv4, UDP":              on(linkEthernet, zeros(12)+"\x88\x47\x00\x02\x01\x40"+zeros(4), frame),
		"Ethernet, IPv4, IPv4, UDP":                        wired(inIP(ipv4InIP, "", ip)),
		"Ethernet, IPv4, IPv6, UDP":                        wired(inIP(ipv6InIP, "", ip6)),
		"Ethernet, IPv4, UDP":                              wired(frameOf(near, far, authenticationHeader, piece{}, append([]byte("\x11\x01"+zeros(10)), ip[ipv4Header:]...))),
		"Ethernet, IPv4, GRE, IPv4, UDP":                   wired(inIP(greInIP, "\x30\x00\x08\x00"+zeros(8), ip)),
		"Ethernet, IPv4, ERSPAN, Ethernet, IPv4, UDP":      wired(inIP(greInIP, "\x10\x00\x88\xbe"+zeros(12), frame)),
		"Raw, IPv4, ERSPAN, Ethernet, IPv4, UDP":           on(linkRaw, "", inIP(greInIP, "\x00\x00\x22\xeb"+zeros(11)+"\x01"+zeros(8), frame)[ethernetHeader:]),
		"Ethernet, IPv4, VXLAN, Ethernet, IPv4, UDP":       wired(inUDP(portVXLAN, vxlan, frame)),
		"Ethernet, IPv4, Geneve, Ethernet, IPv4, UDP":      wired(inUDP(portGeneve, "\x01\x00\x65\x58"+zeros(8), frame)),
		"Ethernet, IPv4, TZSP, Ethernet, IPv4, UDP":        wired(inUDP(portTZSP, "\x01\x00\x00\x01\x00\x0a\x01\x01\x01", frame)),
		"Ethernet, IPv4, IPv4, VXLAN, Ethernet, IPv4, UDP": wired(inIP(ipv4InIP, "", inUDP(portLinuxVXLAN, vxlan, frame)[ethernetHeader:])),
		"Ethernet, IPv4, GRE, PPP, IPv4, UDP":              wired(inIP(greInIP, "\x30\x81\x88\x0b"+zeros(12)+"\x21", ip)),
		"PPP, IPv4, UDP":                                   on(linkPPP, "\xff\x03\x00\x21", ip),
		"802.11, IPv4, UDP":                                on(linkWiFi, "\x88\x41"+zeros(24)+snap, ip),
		"RadioTap, IPv4, UDP":                              on(linkRadiotap, "\x00\x00\x08\x00"+zeros(4)+"\x88\x01"+zeros(26)+snap, ip),
		"NFLOG, IPv4, UDP":                                 on(linkNFLOG, "\x02\x00\x00\x05"+"\x05\x00\x0a\x00"+zeros(4)+"\x24\x00\x09\x00", ip),
		"NFLOG, IPv6, UDP":                                 on(linkNFLOG, "\x0a\x00\x00\x05"+"\x00\x05\x00\x0a"+zeros(4)+"\x00\x38\x00\x09", ip6),
		"Apple PKTAP, IPv4, UDP":                           on(linkPKTAP, "\x6c\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00"+zeros(96), frame),
		"Mislabelled, IPv4, UDP":                           wired(ip),
		"Mislabelled, IPv6, UDP":                           wired(ip6),
		"Mislabelled, 802.11, IPv4, UDP":                   on(linkEthernet, "\x08\x02"+zeros(22)+snap, ip),
	}
}

func TestLinksAndTunnels(t *testing.T) {
	for layers, p := range wrappings() {
		t.Run(layers, func(t *testing.T) {
			r := newRig(t)
			var names []string
			r.OnMislabelled = func(*Packet) { names = append(names, "Mislabelled") }
			check(t, r.Decode(&p))
			o := Headers(&p)
			if len(r.payloads) != 1 || r.payloads[0].Src != o.Src || o.Dst.Port() != far.Port() || string(p.Data[o.Payload:]) != "game" {
				t.Errorf("%+v from %+v", r.payloads, o)
			}
			r.expect("1:game")
			for _, h := range o.Headers {
				names = append(names, h.Name)
			}
			if got := strings.Join(names, ", "); got != strings.TrimPrefix(layers, "Raw, ") {
				t.Errorf("the headers are %s", got)
			}
			if !newSelector(ListenOptions{Ports: []uint16{far.Port()}}).keeps(&p) {
				t.Error("its port does not select it")
			}
		})
	}
}

func TestAGameMayHaveATunnelsPort(t *testing.T) {
	for _, port := range []uint16{portVXLAN, portGeneve, portTZSP} {
		r := newRig(t)
		r.feed(inUDP(port, alphabet, nil))
		r.expect("1:" + alphabet)
	}
}

// split returns an IPv4 frame in fragments.
func split(frame []byte, id, size int) (frames [][]byte) {
	var ip ipPacket
	_ = ip.parseOuter(ethernet(frame))
	src, dst := ip.ends()
	for at := 0; at < len(ip.payload); at += size {
		end := min(at+size, len(ip.payload))
		frames = append(frames, frameOf(netip.AddrPortFrom(src, 0), netip.AddrPortFrom(dst, 0), ip.protocol, piece{id, at, end < len(ip.payload)}, ip.payload[at:end]))
	}
	return frames
}

// tunnels wrap a frame.
var tunnels = map[string]func(frame []byte) []byte{
	"VXLAN":    func(frame []byte) []byte { return sealOuter(inUDP(portVXLAN, vxlan, frame)) },
	"GRE":      func(frame []byte) []byte { return sealOuter(inIP(greInIP, "\x80\x00\x65\x58"+zeros(4), frame)) },
	"IP in IP": func(frame []byte) []byte { return inIP(ipv4InIP, "", frame[ethernetHeader:]) },
}

func sealOuter(frame []byte) []byte {
	var ip ipPacket
	_ = ip.parseOuter(ethernet(frame))
	le.PutUint16(ip.sumField(), ^ip.sum())
	return frame
}

func TestFragmentsOfATunnelAreDecodedRoutedAndSelected(t *testing.T) {
	long := strings.Repeat(alphabet, 20)
	for name, wrap := range tunnels {
		for _, inner := range [][][]byte{{udpFrame(near, far, long)}, fragmentsOf(near, far, 9, 200, []byte(long))} {
			var frames [][]byte
			for i, frame := range inner {
				frames = append(frames, split(wrap(frame), i+1, 104)...)
			}
			r := newRig(t)
			r.feed(frames...)
			r.expect(fmt.Sprint(len(frames), ":", long))
			var router Router
			wanted, unwanted := newSelector(ListenOptions{Ports: []uint16{far.Port()}, Hosts: []netip.Addr{near.Addr()}}), newSelector(ListenOptions{Ports: []uint16{1}})
			for i, frame := range frames {
				p := &Packet{Frame: i + 1, Link: linkEthernet, Data: frame}
				router.Learn(p)
				if got := router.Route(p); got != (Routed{Route{UDP, near, far}, true}) {
					t.Errorf("%s, frame %d: routed to %v", name, i+1, got)
				}
				if !wanted.keeps(p) || unwanted.keeps(p) {
					t.Errorf("%s, frame %d: wrongly selected", name, i+1)
				}
				if len(p.Transported().Data) == 0 {
					t.Errorf("%s, frame %d: no payload that could be cut", name, i+1)
				}
			}
		}
	}
}

func TestATunnelsChecksumGuardsADatagramThatHasNone(t *testing.T) {
	for _, name := range []string{"VXLAN", "GRE"} {
		r := newRig(t)
		damaged, overwritten := tunnels[name](udpFrame(near, far, "three")), ethernet(tunnels[name](udpFrame(near, far, "secret")))
		damaged[len(damaged)-1] ^= 4
		overwritten.Overwrite(overwritten.Transported().Offset, []byte("public"))
		r.feed(tunnels[name](udpFrame(near, far, "one")), tunnels[name](udpFrame(near, far, "two")), damaged, overwritten.Data)
		r.expect("1:one", "2:two", "4:public")
		if !slices.Equal(r.damaged, []int{3}) {
			t.Errorf("%s: frames %v are damaged", name, r.damaged)
		}
	}
}

func TestExtensionHeaderBehindAFragmentHeader(t *testing.T) {
	whole := append([]byte("\x11\x00"+zeros(6)), datagramOf(near6, far6, []byte("game"))...)
	r := newRig(t)
	r.feed(frameOf(near6, far6, destinationHeader, piece{1, 0, true}, whole[:16]), frameOf(near6, far6, destinationHeader, piece{1, 16, false}, whole[16:]))
	r.expect("2:game")
}

func TestForeignFilesAreNamed(t *testing.T) {
	crlf := func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) }
	packet := *ethernet(udpFrame(near, far, "one\n"))
	pcap := rewritten(t, NewPcapWriter, []Packet{packet, packet, packet})
	pcapng := rewritten(t, NewWriter, []Packet{packet})
	for i, c := range []struct {
		file []byte
		want string
	}{
		{[]byte("PK\x03\x04" + zeros(30)), "archive"},
		{[]byte("a.pcap" + zeros(251) + "ustar\x00" + zeros(249) + string(pcap)), "archive"},
		{[]byte("GMBU\x00\x02" + zeros(120)), "editcap"},
		{crlf(pcap), "terminal"},
		{crlf(pcapng), "terminal"},
		{append([]byte("tcpdump: listening on eth0\n"), pcap...), "terminal"},
		{append([]byte("Welcome\n"), pcapng...), "terminal"},
		{base64.StdEncoding.AppendEncode(nil, pcap), "base64 -d"},
		{base64.StdEncoding.AppendEncode(nil, pcapng), "base64 -d"},
		{[]byte("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
		{[]byte("17:04:25.283257 IP 192.0.2.1.7000 > 192.0.2.2.7001: UDP, length 12\n"), "printout"},
		{[]byte("17:04:25.283257 eth0  Out IP6 (flowlabel 0x1, hlim 64) ::1.7000 > ::2.7001: UDP\n"), "printout"},
		{[]byte("    1   0.000000    192.0.2.1 → 192.0.2.2    UDP 54 7000 → 7001 Len=12\n"), "printout"},
		{[]byte(`"No.","Time","Source","Destination","Protocol","Length","Info"` + "\r\n"), "printout"},
		{[]byte(`[{"_index": "packets-2026-12-25", "_source": {"frame.encap_type": "1"}}]`), "printout"},
		{[]byte("\xff\xfe" + inUTF16(string(pcap))), "PowerShell"},
		{[]byte("\xff\xfe" + inUTF16(string(pcapng))), "PowerShell"},
		{slices.Concat([]byte("╘├▓í"), pcap[4:]), "PowerShell"},
	} {
		if _, err := readBytes(c.file); !errors.Is(err, errForeign) || errors.Is(err, ErrNotCapture) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("file %d: %v", i, err)
		}
	}
	text := *ethernet(udpFrame(near, far, "one\r\n"))
	if packets, err := readBytes(rewritten(t, NewPcapWriter, []Packet{text, text})); err != nil || len(packets) != 2 {
		t.Errorf("a capture of lines: %d packets, %v", len(packets), err)
	}
}

func FuzzLinksAndTunnels(f *testing.F) {
	for _, p := range wrappings() {
		f.Add(uint16(p.Link), p.Data)
	}
	f.Fuzz(func(t *testing.T, link uint16, data []byte) {
		p := Packet{Link: LinkType(link), Data: slices.Clip(data)}
		r := newRig(t)
		err := r.Decode(&p)
		r.Release()
		o := Headers(&p)
		if o.Payload > len(data) || err == nil && len(r.payloads) == 1 && r.payloads[0].Src != o.Src {
			t.Errorf("%+v from %+v", r.payloads, o)
		}
	})
}
