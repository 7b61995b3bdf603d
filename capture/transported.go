package capture

import "math/bits"

// Transported is what one packet holds above UDP or TCP.
type Transported struct {
	// Data is part of the packet's, without the link's padding. Of a later IP
	// fragment it is all that follows the IP header.
	Data     []byte
	Offset   int    // of Data in the packet's
	Checksum int    // the offset of the UDP or TCP checksum
	Sequence uint32 // of the first byte of TCP's data
}

// Transported looks at a packet by itself, with no reassembly.
func (p *Packet) Transported() (t Transported) {
	var ip ipPacket
	if ip.parse(p) != nil || !ip.hasTransport() {
		return t
	}
	b, size := ip.payload, 0
	switch {
	case ip.isFragment && ip.offset > 0:
	case ip.protocol == UDP:
		size, t.Checksum = udpHeader, 6
	case len(b) < tcpHeader:
		size = tcpHeader
	default:
		size, t.Checksum, t.Sequence = max(tcpHeader, int(b[12]>>4)*4), 16, be.Uint32(b[4:])
		if b[13]&flagSYN != 0 {
			t.Sequence++
		}
	}
	size = min(size, len(b))
	header := cap(p.Data) - cap(b)
	t.Data, t.Offset, t.Checksum = b[size:], header+size, header+t.Checksum
	return t
}

// TransportSum returns the Internet checksum's sum over a whole UDP or TCP
// packet, which is 0xffff if its checksum is right.
func (p *Packet) TransportSum() uint16 {
	var ip ipPacket
	if ip.parse(p) != nil || len(ip.payload) < udpHeader {
		return 0
	}
	pseudoHeader, _ := ip.pseudoHeader()
	return bits.ReverseBytes16(fold(addWords(pseudoHeader, ip.payload, 0)))
}

// RedactedComment begins the comment of a packet that was cut to hide secrets.
const RedactedComment = "tickshark cut this packet: "
