package capture

import "net/netip"

// maxDirections bounds the table of directions, which starts afresh when it is
// full: what it holds is learnt again within a few packets.
const maxDirections = 1 << 15

// direction is what the packets from one socket to another have shown of how
// they were captured.
type direction struct {
	key      uint64
	src, dst netip.AddrPort
	// alias is this direction as it is seen on the other side of a NAT in the
	// capturing host, if that is the side to report.
	alias *direction
	sums  int8 // right checksums over wrong ones

	firstID     uint32
	hasIDs      bool // its packets' IP identifiers differ
	isForwarded bool // the capturing host both received and sent its packets
	// Of late: its packets, those that came again at the same point, and how often in all.
	originals, repeated, repeats int
}

// directionTable finds a packet's direction, through a cache since even a map
// of integers is slow beside the rest of a packet's path.
type directionTable struct {
	byKey map[uint64]*direction
	cache [4096]*direction
}

func (ip *ipPacket) directionKey() uint64 {
	return mix(ip.hosts, uint64(ip.peer)<<40|uint64(ip.protocol)<<32|uint64(ip.srcPort)<<16|uint64(ip.dstPort))
}

func (t *directionTable) of(ip *ipPacket) *direction {
	key := ip.directionKey()
	cached := &t.cache[key%uint64(len(t.cache))]
	if d := *cached; d != nil && d.key == key {
		return d
	}
	*cached = t.lookUp(key, ip)
	return *cached
}

func (t *directionTable) lookUp(key uint64, ip *ipPacket) *direction {
	if d := t.byKey[key]; d != nil {
		return d
	}
	if t.byKey == nil {
		t.byKey = map[uint64]*direction{}
	} else if len(t.byKey) == maxDirections {
		clear(t.byKey)
		clear(t.cache[:])
	}
	d := &direction{key: key, src: ip.source(), dst: ip.destination(), firstID: ip.id}
	t.byKey[key] = d
	return d
}

// opposite returns the direction in which d's packets are answered.
func (t *directionTable) opposite(d *direction, like *ipPacket) *direction {
	ip := ipPacket{protocol: like.protocol, peer: like.peer}
	ip.readdress(d.dst, d.src)
	addresses := append(ip.src.AsSlice(), ip.dst.AsSlice()...)
	ip.setHosts(addresses)
	return t.of(&ip)
}
