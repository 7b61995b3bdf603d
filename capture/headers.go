package capture

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/gopacket/gopacket/layers"
)

// maxShownShims bounds the VLAN tags and the like that get a Header each.
const maxShownShims = 8

// Outline describes a packet's headers, for a person to read.
type Outline struct {
	Headers  []Header       // outermost first, as far as they can be read
	Src, Dst netip.AddrPort // invalid without IP; the ports are 0 if the packet shows none
	Payload  int            // the offset in Packet.Data of what follows the headers
}

// Header is one layer of a packet.
type Header struct {
	Name       string // such as "IPv4"
	Summary    string
	Start, End int // in Packet.Data
	Fields     []HeaderField
}

// HeaderField is one value in a Header.
type HeaderField struct {
	Name, Value string
	Start, End  int // in Packet.Data
}

// Headers describes the link, IP and transport headers of one packet.
func Headers(p *Packet) Outline {
	o := outliner{data: p.Data}
	size, etherType, err := linkHeader(p.Link, p.Data)
	if err != nil {
		return o.Outline
	}
	var ip ipPacket
	err = ip.parseOuter(p)
	o.link(p.Link, size, etherType, ip.isMislabelled)
	o.shims(etherType)
	if err != nil || ip.addresses == nil {
		return o.Outline
	}
	o.ip(&ip)
	for range maxTunnels {
		w := ip.enter()
		if w.name == "" {
			break
		}
		if w.size > 0 {
			o.add(w.name, "tunnel", w.size)
		}
		o.shims(w.next)
		o.ip(&ip)
	}
	route := ip.route()
	o.Src, o.Dst = route.Src, route.Dst
	if !ip.isFragment || ip.offset == 0 {
		o.transport(ip.protocol, ip.payload)
	}
	return o.Outline
}

type outliner struct {
	Outline
	data []byte
}

func (o *outliner) rest() []byte { return o.data[o.Payload:] }

// add appends the next header. The fields' offsets count from its start.
func (o *outliner) add(name, summary string, size int, fields ...HeaderField) {
	for i := range fields {
		fields[i].Start += o.Payload
		fields[i].End += o.Payload
	}
	o.Headers = append(o.Headers, Header{name, summary, o.Payload, o.Payload + size, fields})
	o.Payload += size
}

func (o *outliner) shims(etherType uint16) {
	for n := 0; ; n++ {
		b := o.rest()
		w := shim(etherType, b)
		switch {
		case w.name == "" || len(b) < w.size:
			return
		case n >= maxShownShims:
			o.Payload += w.size
		case w.name == "VLAN":
			id := strconv.Itoa(int(be.Uint16(b) & 0xfff))
			o.add(w.name, id, w.size, HeaderField{"id", id, 0, 2}, etherTypeField(w.next, 2))
		case etherType == etherBridged:
			o.link(linkEthernet, w.size, w.next, false)
		default:
			o.add(w.name, etherTypeName(w.next), w.size)
		}
		etherType = w.next
	}
}

func (o *outliner) link(link LinkType, size int, etherType uint16, isMislabelled bool) {
	b := o.rest()
	if size == 0 {
		return
	}
	if isMislabelled {
		link = linkWiFi
	}
	switch link {
	case linkEthernet:
		dst, src := net.HardwareAddr(b[:6]).String(), net.HardwareAddr(b[6:12]).String()
		o.add("Ethernet", src+" > "+dst, size, HeaderField{"destination", dst, 0, 6}, HeaderField{"source", src, 6, 12}, etherTypeField(etherType, 12))
	case linkSLL:
		kind := cookedKind(b[1])
		o.add("Linux SLL", kind, size, HeaderField{"packet type", kind, 0, 2}, etherTypeField(etherType, 14))
	case linkSLL2:
		kind := cookedKind(b[10])
		o.add("Linux SLL2", kind, size, etherTypeField(etherType, 0), numberField("interface", b, 4, 8), HeaderField{"packet type", kind, 10, 11})
	case linkNull, linkLoop:
		family := etherTypeName(etherType)
		o.add("Loopback", family, size, HeaderField{"family", family, 0, size})
	default:
		o.add(cmp.Or(link.name(), "Link"), etherTypeName(etherType), size)
	}
}

func (o *outliner) ip(ip *ipPacket) {
	b := o.rest()
	size := cap(b) - cap(ip.payload) // with options and extension headers
	from, to := ip.ends()
	src, dst := from.String(), to.String()
	summary, protocol := src+" > "+dst, protocolName(ip.protocol)
	if ip.isFragment {
		summary += fmt.Sprintf(", fragment at byte %d of datagram %d", ip.offset, ip.id)
	}
	if from.Is4() {
		o.add("IPv4", summary, size, numberField("length", b, 2, 4), numberField("id", b, 4, 6), numberField("time to live", b, 8, 9),
			HeaderField{"protocol", protocol, 9, 10}, HeaderField{"source", src, 12, 16}, HeaderField{"destination", dst, 16, 20})
		return
	}
	o.add("IPv6", summary, size, numberField("payload length", b, 4, 6), HeaderField{"next header", protocolName(Transport(b[6])), 6, 7},
		numberField("hop limit", b, 7, 8), HeaderField{"source", src, 8, 24}, HeaderField{"destination", dst, 24, 40})
}

func (o *outliner) transport(protocol Transport, b []byte) {
	ports := fmt.Sprintf("%d > %d", o.Src.Port(), o.Dst.Port())
	switch {
	case protocol == UDP && len(b) >= udpHeader:
		o.add("UDP", ports, udpHeader, numberField("source port", b, 0, 2), numberField("destination port", b, 2, 4), numberField("length", b, 4, 6))
	case protocol == TCP && len(b) >= tcpHeader:
		flags := tcpFlags(b[13])
		o.add("TCP", ports+", "+flags, min(max(int(b[12]>>4)*4, tcpHeader), len(b)),
			numberField("source port", b, 0, 2), numberField("destination port", b, 2, 4), numberField("sequence", b, 4, 8),
			numberField("acknowledged", b, 8, 12), HeaderField{"flags", flags, 13, 14}, numberField("window", b, 14, 16))
	}
}

func numberField(name string, header []byte, start, end int) HeaderField {
	var n uint64
	for _, b := range header[start:end] {
		n = n<<8 | uint64(b)
	}
	return HeaderField{name, strconv.FormatUint(n, 10), start, end}
}

func etherTypeField(etherType uint16, at int) HeaderField {
	return HeaderField{"type", etherTypeName(etherType), at, at + 2}
}

func etherTypeName(etherType uint16) string {
	return knownOr(layers.EthernetType(etherType).String(), fmt.Sprintf("0x%04x", etherType))
}

func protocolName(protocol Transport) string {
	return knownOr(layers.IPProtocol(protocol).String(), strconv.Itoa(int(protocol)))
}

func knownOr(name, number string) string {
	if strings.HasPrefix(name, "Unknown") {
		return number
	}
	return name
}

func cookedKind(packetType byte) string {
	return strings.ToLower(layers.LinuxSLLPacketType(packetType).String())
}

func tcpFlags(flags byte) string {
	var set []string
	for bit, name := range []string{"FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR"} {
		if flags&(1<<bit) != 0 {
			set = append(set, name)
		}
	}
	return strings.Join(set, " ")
}
