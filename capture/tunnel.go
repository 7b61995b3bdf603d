package capture

// maxTunnels bounds the tunnels within tunnels that are opened.
const maxTunnels = 4

const (
	etherBridged     = 0x6558 // an Ethernet frame
	etherPPP         = 0x880b
	etherMPLS        = 0x8847
	etherMPLSGroup   = 0x8848
	etherPPPoE       = 0x8864
	etherERSPAN      = 0x88be // types I and II
	etherERSPANThree = 0x22eb
)

// The IP protocols and UDP ports of tunnels.
const (
	ipv4InIP = 4
	ipv6InIP = 41
	greInIP  = 47

	portVXLAN      = 4789
	portLinuxVXLAN = 8472
	portGeneve     = 6081
	portTZSP       = 37008
)

const greHasSum = 0x8000

// wrapper is a header that only leads to another.
type wrapper struct {
	name string // empty if there is none
	size int    // which may be more than was captured
	next uint16 // an EtherType
}

// shim reads a header that stands between a link's and IP's.
func shim(etherType uint16, b []byte) wrapper {
	switch etherType {
	case etherVLAN, etherQinQ, etherQinQOld:
		return wrapper{"VLAN", vlanTag, wordAt(b, 2)}
	case etherBridged:
		return wrapper{"Ethernet", ethernetHeader, wordAt(b, 12)}
	case etherPPPoE:
		return wrapper{"PPPoE", 8, pppEtherType(wordAt(b, 6))}
	case etherPPP:
		return pppHeader(b)
	case etherMPLS, etherMPLSGroup:
		switch isLastLabel := byteAt(b, 2)&1 != 0; {
		case !isLastLabel:
			return wrapper{"MPLS", 4, etherMPLS}
		case byteAt(b, 4)>>4 == 0: // a pseudowire's control word
			return wrapper{"MPLS", 8, etherBridged}
		}
		return wrapper{"MPLS", 4, versionEtherType(byteAt(b, 4))}
	}
	return wrapper{}
}

func pppHeader(b []byte) wrapper {
	const addressAndControl = 0xff03
	at := 0
	if wordAt(b, 0) == addressAndControl {
		at = 2
	}
	if isShortened := byteAt(b, at)&1 != 0; isShortened {
		return wrapper{"PPP", at + 1, pppEtherType(uint16(b[at]))}
	}
	return wrapper{"PPP", at + 2, pppEtherType(wordAt(b, at))}
}

func isTunnel(protocol Transport) bool {
	return protocol == ipv4InIP || protocol == ipv6InIP || protocol == greInIP
}

func isTunnelPort(port uint16) bool {
	return port == portVXLAN || port == portLinuxVXLAN || port == portGeneve || port == portTZSP
}

func (ip *ipPacket) mayBeTunnel() bool {
	return isTunnel(ip.protocol) || ip.protocol == UDP && isTunnelPort(wordAt(ip.payload, 2))
}

// unwrap makes ip the innermost packet.
func (ip *ipPacket) unwrap() {
	for range maxTunnels {
		if ip.enter().name == "" {
			return
		}
	}
}

// enter makes ip the packet that it carries, and returns the tunnel's header,
// with any UDP header. A game may have a tunnel's port, so only what holds a
// sound IP header is one.
func (ip *ipPacket) enter() wrapper {
	if ip.isFragment || !ip.mayBeTunnel() {
		return wrapper{}
	}
	w := tunnelHeader(ip.protocol, ip.payload)
	inner := ipPacket{peer: ip.peer, isMislabelled: ip.isMislabelled}
	if w.name == "" || w.size > len(ip.payload) || inner.parseFrom(w.next, ip.payload[w.size:], ip.length-w.size) != nil || inner.addresses == nil {
		return wrapper{}
	}
	inner.tunnelSum = max(ip.tunnelSum, ip.sumTunnel())
	*ip = inner
	return w
}

// sumTunnel checks the checksum of UDP or GRE around another packet.
func (ip *ipPacket) sumTunnel() checksum {
	outer := *ip
	switch {
	case ip.sumField() == nil || len(ip.payload) < ip.length:
		return sumUnknown
	case ip.protocol == UDP && outer.parseTransport() == nil:
		return outer.sumTransport()
	case ip.sum() == 0xffff:
		return sumRight
	}
	return sumWrong
}

func tunnelHeader(protocol Transport, b []byte) wrapper {
	switch protocol {
	case ipv4InIP:
		return wrapper{"IP in IP", 0, etherIPv4}
	case ipv6InIP:
		return wrapper{"IP in IP", 0, etherIPv6}
	case greInIP:
		return greHeader(b)
	}
	switch first := byteAt(b, udpHeader); wordAt(b, 2) {
	case portGeneve:
		return wrapper{"Geneve", udpHeader + 8 + 4*int(first&0x3f), wordAt(b, udpHeader+2)}
	case portTZSP:
		return tzspHeader(b)
	}
	return wrapper{"VXLAN", udpHeader + 8, etherBridged}
}

func greHeader(b []byte) wrapper {
	const hasRoute, hasKey, hasSequence, hasAck = 0x4000, 0x2000, 0x1000, 0x0080
	flags, next, size := wordAt(b, 0), wordAt(b, 2), 4
	if flags&hasRoute != 0 {
		return wrapper{}
	}
	for _, field := range []uint16{greHasSum, hasKey, hasSequence, hasAck} {
		if flags&field != 0 {
			size += 4
		}
	}
	switch {
	case next == etherERSPANThree:
		return wrapper{"ERSPAN", size + 12 + 8*int(byteAt(b, size+11)&1), etherBridged}
	case next == etherERSPAN && flags&hasSequence != 0:
		return wrapper{"ERSPAN", size + 8, etherBridged}
	case next == etherERSPAN:
		return wrapper{"ERSPAN", size, etherBridged}
	}
	return wrapper{"GRE", size, next}
}

// tzspHeader reads what a router puts before each Ethernet frame that it mirrors.
func tzspHeader(b []byte) wrapper {
	const version, ethernet, paddingTag, endTag = 1, 1, 0, 1
	if byteAt(b, udpHeader) != version || wordAt(b, udpHeader+2) != ethernet {
		return wrapper{}
	}
	for at := udpHeader + 4; at < len(b); {
		switch b[at] {
		case endTag:
			return wrapper{"TZSP", at + 1, etherBridged}
		case paddingTag:
			at++
		default:
			at += 2 + int(byteAt(b, at+1))
		}
	}
	return wrapper{}
}

// byteAt and wordAt read zeros beyond the end.
func byteAt(b []byte, at int) byte {
	if at < len(b) {
		return b[at]
	}
	return 0
}

func wordAt(b []byte, at int) uint16 {
	if at+2 <= len(b) {
		return be.Uint16(b[at:])
	}
	return 0
}
