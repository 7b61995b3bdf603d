package capture

import (
	"errors"
	"math/bits"
	"net/netip"
)

const (
	ipv4Header = 20
	ipv6Header = 40
	udpHeader  = 8
	tcpHeader  = 20
)

// The bits of an IPv4 header's fourth word that mark a fragment.
const (
	moreFragments = 0x2000
	fragmentBits  = 0x3fff // with the offset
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
	addresses []byte    // the source's and then the destination's; nil without IP
	protocol  Transport // 0 if the frame holds no IP
	payload   []byte    // as much as was captured
	length    int       // of the payload on the wire

	isMislabelled bool // the file says Ethernet, and the frame is none

	isFragment bool
	hasMore    bool
	id         uint32 // 0 in IPv6, except for a fragment
	offset     int

	// What tells a capture's copies of a packet.
	hosts    uint64 // a hash of both addresses
	hopLimit uint8
	peer     uint16

	tunnelSum checksum // what the tunnels around it say
	hostSum   uint64   // both addresses' share of the checksum

	// These are known once the packet is whole.
	ports      uint32 // both, read as one little-endian word
	claimedSum uint16
	digest     uint64 // of the identifier and the transport's bytes
}

// parse reads the headers in place, down to the innermost IP header.
func (ip *ipPacket) parse(p *Packet) error {
	err := ip.parseOuter(p)
	if err == nil {
		ip.unwrap()
	}
	return err
}

// parseOuter opens no tunnel.
func (ip *ipPacket) parseOuter(p *Packet) error {
	ip.protocol, ip.peer, ip.tunnelSum = 0, p.Peer, sumUnknown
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
	ip.setAddresses(b[12:20])
	ip.protocol, ip.hopLimit, ip.id = Transport(b[9]), b[8], uint32(be.Uint16(b[4:]))
	ip.payload, ip.length = b[size:min(total, len(b))], total-size
	fragment := be.Uint16(b[6:]) & fragmentBits
	ip.isFragment, ip.offset, ip.hasMore = fragment != 0, int(fragment&^moreFragments)*8, fragment&moreFragments != 0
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
	ip.setAddresses(b[8:40])
	ip.protocol, ip.hopLimit, ip.id = Transport(b[6]), b[7], 0
	ip.payload = b[ipv6Header:min(ipv6Header+ip.length, len(b))]
	ip.isFragment = false
	return ip.skipExtensions()
}

func (ip *ipPacket) setAddresses(addresses []byte) {
	first := le.Uint64(addresses)
	ip.addresses, ip.hosts, ip.hostSum = addresses, first, first
	for rest := addresses[8:]; len(rest) >= 8; rest = rest[8:] {
		word := le.Uint64(rest)
		ip.hosts, ip.hostSum = mix(ip.hosts, word), addWord(ip.hostSum, word)
	}
}

// ends returns invalid addresses if the frame holds no IP.
func (ip *ipPacket) ends() (src, dst netip.Addr) {
	half := len(ip.addresses) / 2
	src, _ = netip.AddrFromSlice(ip.addresses[:half])
	dst, _ = netip.AddrFromSlice(ip.addresses[half:])
	return src, dst
}

// parseTransport checks the UDP or TCP header of a whole packet, and leaves out
// what follows a datagram.
func (ip *ipPacket) parseTransport() error {
	if ip.protocol == TCP {
		return ip.parseTCP()
	}
	if len(ip.payload) < udpHeader {
		return ip.lacksHeader(udpHeader, errBadUDP)
	}
	h := (*[udpHeader]byte)(ip.payload)
	ip.ports, ip.claimedSum = le.Uint32(h[:]), le.Uint16(h[6:])
	switch claimed := int(be.Uint16(h[4:])); {
	case claimed == ip.length, claimed == 0: // 0 is offloaded, or a jumbogram
	case claimed < udpHeader, claimed > ip.length:
		return errBadUDP
	default:
		ip.payload, ip.length = ip.payload[:min(claimed, len(ip.payload))], claimed
	}
	return nil
}

func (ip *ipPacket) parseTCP() error {
	b := ip.payload
	if len(b) < tcpHeader {
		return ip.lacksHeader(tcpHeader, errBadTCP)
	}
	ip.ports, ip.claimedSum = le.Uint32(b), le.Uint16(b[16:])
	if size := int(b[12]>>4) * 4; size < tcpHeader || size > ip.length {
		return errBadTCP
	}
	return nil
}

// lacksHeader says why less than a header was captured.
func (ip *ipPacket) lacksHeader(size int, tooShort error) error {
	if ip.length < size {
		return tooShort
	}
	return errHeadersCut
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

// openStart takes a first fragment for its datagram, to read the headers that follow.
func (ip *ipPacket) openStart() error {
	ip.isFragment = false
	return ip.skipExtensions()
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

func portsWord(src, dst uint16) uint32 { return bits.ReverseBytes32(uint32(src)<<16 | uint32(dst)) }

// shownPorts returns zeros if the packet does not show them.
func (ip *ipPacket) shownPorts() (src, dst uint16) {
	if !ip.hasTransport() || len(ip.payload) < 4 || ip.isFragment && ip.offset > 0 {
		return 0, 0
	}
	return be.Uint16(ip.payload), be.Uint16(ip.payload[2:])
}
