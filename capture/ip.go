package capture

import (
	"errors"
	"net/netip"
)

const (
	ipv4Header = 20
	ipv6Header = 40
	udpHeader  = 8
	tcpHeader  = 20
)

// The extension headers of IPv6.
const (
	hopByHopHeader       = 0
	routingHeader        = 43
	fragmentHeader       = 44
	authenticationHeader = 51
	destinationHeader    = 60
)

// These errors hold no figures, so that a caller can report each kind once.
var (
	errBadIPv4 = errors.New("an IPv4 header has an impossible version or length")
	errBadIPv6 = errors.New("an IPv6 header has an impossible version or length")
	errBadUDP  = errors.New("a UDP header's length does not fit its IP packet")
	errBadTCP  = errors.New("a TCP header's length does not fit its IP packet")
)

// ipPacket is what the decoder needs of the headers up to UDP or TCP.
type ipPacket struct {
	src, dst netip.Addr
	protocol Transport // 0 if the frame holds no IP
	payload  []byte    // as much as was captured
	length   int       // of the payload on the wire

	isMislabelled bool // the file says Ethernet, and the frame is none

	isFragment bool
	hasMore    bool
	id         uint32 // 0 in IPv6, except for a fragment
	offset     int

	// What tells a capture's copies of a packet.
	hosts    uint64 // a hash of both addresses
	hopLimit uint8
	peer     uint16

	hostSum uint64 // both addresses' share of the checksum

	// These are known once the packet is whole.
	srcPort, dstPort uint16
	claimedSum       uint16
	digest           uint64 // of the identifier and the transport's bytes
}

// parse reads the headers in place. This is the path of every packet, and
// gopacket's DecodingLayerParser alone would cost more than all the rest.
func (ip *ipPacket) parse(p *Packet) (err error) {
	if p.Link == linkEthernet && wordAt(p.Data, 12) == etherIPv4 { // the usual case, three calls sooner
		ip.protocol, ip.peer, ip.isMislabelled = 0, p.Peer, false
		err = ip.parseV4(p.Data[ethernetHeader:], max(p.Length, len(p.Data))-ethernetHeader)
	} else {
		err = ip.parseOuter(p)
	}
	if err == nil && ip.mayBeTunnel() {
		ip.unwrap()
	}
	return err
}

// parseOuter opens no tunnel.
func (ip *ipPacket) parseOuter(p *Packet) error {
	ip.protocol, ip.peer = 0, p.Peer
	at, etherType, err := linkHeader(p.Link, p.Data)
	if err != nil {
		return err
	}
	ip.isMislabelled = p.Link == linkEthernet && at != ethernetHeader
	return ip.parseFrom(etherType, p.Data[at:], max(p.Length, len(p.Data))-at)
}

func (ip *ipPacket) parseFrom(etherType uint16, b []byte, onWire int) error {
	for {
		switch etherType {
		case etherIPv4:
			return ip.parseV4(b, onWire)
		case etherIPv6:
			return ip.parseV6(b, onWire)
		}
		w := shim(etherType, b)
		if w.name == "" {
			return nil
		}
		if len(b) < w.size {
			return errHeadersCut
		}
		etherType, b, onWire = w.next, b[w.size:], onWire-w.size
	}
}

func (ip *ipPacket) parseV4(b []byte, onWire int) error {
	if len(b) < ipv4Header {
		return errHeadersCut
	}
	size, total := int(b[0]&0xf)*4, int(be.Uint16(b[2:]))
	if total == 0 { // left for the network card to fill in
		total = onWire
	}
	if b[0]>>4 != 4 || size < ipv4Header || total < size {
		return errBadIPv4
	}
	if len(b) < size {
		return errHeadersCut
	}
	ip.src, ip.dst = netip.AddrFrom4([4]byte(b[12:])), netip.AddrFrom4([4]byte(b[16:]))
	ip.hosts, ip.hostSum = le.Uint64(b[12:]), le.Uint64(b[12:]) // as setHosts would
	ip.protocol, ip.hopLimit, ip.id = Transport(b[9]), b[8], uint32(be.Uint16(b[4:]))
	ip.payload, ip.length = b[size:min(total, len(b))], total-size
	fragment := be.Uint16(b[6:])
	if ip.isFragment = fragment&0x3fff != 0; ip.isFragment {
		ip.offset, ip.hasMore = int(fragment&0x1fff)*8, fragment&0x2000 != 0
	}
	if ip.protocol == authenticationHeader {
		return ip.skipExtensions()
	}
	return nil
}

func (ip *ipPacket) parseV6(b []byte, onWire int) error {
	if len(b) < ipv6Header {
		return errHeadersCut
	}
	if b[0]>>4 != 6 {
		return errBadIPv6
	}
	ip.length = int(be.Uint16(b[4:]))
	if ip.length == 0 { // offloaded, or a jumbogram
		ip.length = onWire - ipv6Header
	}
	ip.src, ip.dst = netip.AddrFrom16([16]byte(b[8:])), netip.AddrFrom16([16]byte(b[24:]))
	ip.setHosts(b[8:40])
	ip.protocol, ip.hopLimit, ip.id = Transport(b[6]), b[7], 0
	ip.payload = b[ipv6Header:min(ipv6Header+ip.length, len(b))]
	ip.isFragment = false
	return ip.skipExtensions()
}

// setHosts takes the source's address followed by the destination's.
func (ip *ipPacket) setHosts(addresses []byte) {
	ip.hosts = le.Uint64(addresses)
	ip.hostSum = ip.hosts
	for at := 8; at < len(addresses); at += 8 {
		word := le.Uint64(addresses[at:])
		ip.hosts, ip.hostSum = mix(ip.hosts, word), addWord(ip.hostSum, word)
	}
}

// parseTransport checks the UDP or TCP header of a whole packet, and leaves out
// what follows a datagram.
func (ip *ipPacket) parseTransport() error {
	b, size, bad := ip.payload, udpHeader, errBadUDP
	if ip.protocol == TCP {
		size, bad = tcpHeader, errBadTCP
	}
	if ip.length < size {
		return bad
	}
	if len(b) < size {
		return errHeadersCut
	}
	ip.srcPort, ip.dstPort = be.Uint16(b), be.Uint16(b[2:])
	claimed := int(be.Uint16(b[4:]))
	if ip.protocol == TCP {
		claimed = int(b[12]>>4) * 4
	} else if claimed == 0 { // offloaded, or a jumbogram
		claimed = ip.length
	}
	if claimed < size || claimed > ip.length {
		return bad
	}
	if ip.protocol == UDP && claimed < ip.length {
		ip.payload, ip.length = b[:min(claimed, len(b))], claimed
	}
	return nil
}

func (ip *ipPacket) source() netip.AddrPort      { return netip.AddrPortFrom(ip.src, ip.srcPort) }
func (ip *ipPacket) destination() netip.AddrPort { return netip.AddrPortFrom(ip.dst, ip.dstPort) }

func (ip *ipPacket) readdress(src, dst netip.AddrPort) {
	ip.src, ip.srcPort, ip.dst, ip.dstPort = src.Addr(), src.Port(), dst.Addr(), dst.Port()
}

// skipExtensions goes on to the transport's header, or to a fragment's data.
func (ip *ipPacket) skipExtensions() error {
	for !ip.isFragment && isExtension(ip.protocol) {
		b, size := ip.payload, 8
		if len(b) < size {
			return errHeadersCut
		}
		switch ip.protocol {
		case fragmentHeader:
			field := be.Uint16(b[2:])
			ip.id, ip.offset, ip.hasMore = be.Uint32(b[4:]), int(field&^7), field&1 != 0
			ip.isFragment = ip.offset > 0 || ip.hasMore
		case authenticationHeader:
			size += int(b[1]) * 4
		default:
			size += int(b[1]) * 8
		}
		if len(b) < size {
			return errHeadersCut
		}
		ip.protocol, ip.payload, ip.length = Transport(b[0]), b[size:], ip.length-size
	}
	return nil
}

func isExtension(protocol Transport) bool {
	switch protocol {
	case hopByHopHeader, routingHeader, fragmentHeader, authenticationHeader, destinationHeader:
		return true
	}
	return false
}

func (ip *ipPacket) hasTransport() bool { return ip.protocol == UDP || ip.protocol == TCP }

// mayLeadToTransport reports whether a fragment is worth putting together.
func (ip *ipPacket) mayLeadToTransport() bool {
	return ip.hasTransport() || isTunnel(ip.protocol) || ip.protocol != 0 && isExtension(ip.protocol)
}

// ports returns zeros if the packet does not show them.
func (ip *ipPacket) ports() (src, dst uint16) {
	if !ip.hasTransport() || len(ip.payload) < 4 || ip.isFragment && ip.offset > 0 {
		return 0, 0
	}
	return be.Uint16(ip.payload), be.Uint16(ip.payload[2:])
}
