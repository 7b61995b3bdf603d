package capture

import (
	"bytes"
	"cmp"
	"slices"
)

// Transported is what one packet holds above UDP or TCP.
type Transported struct {
	// Data is part of the packet's, without the link's padding. Of a later IP
	// fragment, or one of a tunnel without UDP, it is all that follows the IP header.
	Data     []byte
	Offset   int    // of Data in the packet's
	Sequence uint32 // of the first byte of TCP's data
}

// Transported looks at a packet by itself, with no reassembly.
func (p *Packet) Transported() (t Transported) {
	var ip ipPacket
	if ip.parse(p) != nil || !ip.hasTransport() && !ip.isFragment {
		return t
	}
	b, size := ip.payload, 0
	switch {
	case ip.isFragment && ip.offset > 0, !ip.hasTransport():
	case ip.protocol == UDP:
		size = udpHeader
	case len(b) < tcpHeader:
		size = tcpHeader
	default:
		size, t.Sequence = max(tcpHeader, int(b[12]>>4)*4), be.Uint32(b[4:])
		if b[13]&flagSYN != 0 {
			t.Sequence++
		}
	}
	size = min(size, len(b))
	t.Data, t.Offset = b[size:], cap(p.Data)-cap(b)+size
	return t
}

// Overwrite gives the packet a copy of its data with other bytes at an offset.
// Each checksum that was right stays so, a tunnel's too. Any other stays as it
// is, since it may be what offloading left there.
func (p *Packet) Overwrite(offset int, with []byte) {
	p.Data = bytes.Clone(p.Data)
	var ip ipPacket
	var summed []ipPacket
	for depth, isOpen := 0, ip.parseOuter(p) == nil; isOpen; depth++ {
		if ip.sumField() != nil && ip.sum() == 0xffff {
			summed = append(summed, ip)
		}
		isOpen = depth < maxTunnels && ip.enter().name != ""
	}
	copy(p.Data[offset:], with)
	for _, layer := range slices.Backward(summed) {
		field := layer.sumField()
		clear(field)
		le.PutUint16(field, cmp.Or(^layer.sum(), 0xffff)) // to UDP, 0 means none
	}
}

// RedactedComment begins the comment of a packet that was cut to hide secrets.
const RedactedComment = "tickshark cut this packet: "
