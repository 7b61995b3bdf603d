package capture

import "math/bits"

// Where the headers of a usual packet lie.
const (
	usualIP   = ethernetHeader
	usualUDP  = usualIP + ipv4Header
	usualData = usualUDP + udpHeader
)

// decodeUsual is Decode in a third of the steps, for a packet as nearly all of a
// game's are: a whole datagram in IPv4 on Ethernet, of a known direction, with a
// sound checksum, and no copy. For any other it changes nothing and reports false.
func (d *Decoder) decodeUsual(p *Packet) bool {
	if len(p.Data) < usualData || p.Link != linkEthernet || len(d.waiting) > 0 || d.copies.tellsInterfaces(p) {
		return false
	}
	h := (*[usualData]byte)(p.Data) // an array needs no checks of its bounds
	length := usualLength(h)
	if length < udpHeader || length > len(p.Data)-usualUDP {
		return false
	}
	body := addWords(uint64(le.Uint16(h[usualUDP+4:])), p.Data[usualUDP:usualUDP+length], udpHeader)
	hosts, ports := le.Uint64(h[usualIP+12:]), le.Uint32(h[usualUDP:])
	key := directionKey(hosts, p.Peer, UDP, ports)
	way := d.copies.directions.cached(key)
	if way == nil || way.mayBeTunnel {
		return false
	}
	id, claimedSum := uint32(be.Uint16(h[usualIP+4:])), le.Uint16(h[usualUDP+6:])
	digest := digestOf(body, id, length) ^ key
	first := d.copies.sightingOf(digest)
	if first.digest == digest {
		return false
	}
	pseudoHeader := addWord(hosts, uint64(UDP)<<8+uint64(bits.ReverseBytes32(uint32(length))))
	if isSumRight(pseudoHeader, body, ports, claimedSum) {
		way.countSum(sumRight)
	} else if claimedSum != 0 && claimedSum != fold(pseudoHeader) {
		return false
	}
	first.set(digest, pointOf(p, h[usualIP+8])^ethernetPoint((*[16]byte)(h[:])), p, claimedSum)
	way.noteID(id)
	way.countOriginal()

	out := &d.datagram
	out.Frame, out.Time, out.Direction, out.Truncated = p.Frame, p.Time, UnknownDirection, false
	out.Path, out.Data = &way.Path, p.Data[usualData:usualUDP+length]
	if d.OnPacket != nil {
		d.OnPacket(p)
	}
	d.emit(out)
	return true
}

// usualLength returns the length of a datagram that fills an IPv4 packet with no
// options, or else 0.
func usualLength(h *[usualData]byte) int {
	const version4NoOptions = 0x45
	length := int(be.Uint16(h[usualUDP+4:]))
	isIPv4 := be.Uint32(h[usualIP-2:])>>8 == etherIPv4<<8|version4NoOptions
	isWholeUDP := be.Uint32(h[usualIP+6:])&(fragmentBits<<16|0xff) == uint32(UDP)
	if !isIPv4 || !isWholeUDP || int(be.Uint16(h[usualIP+2:])) != ipv4Header+length {
		return 0
	}
	return length
}
