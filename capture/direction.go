package capture

import "slices"

// maxDirections bounds the table of directions, which starts afresh when it is
// full: what it holds is learnt again within a few packets.
const maxDirections = 1 << 15

const cachedDirections = 4096

// direction is what the packets from one socket to another have shown of how
// they were captured.
type direction struct {
	key uint64
	// alias is this direction as it is seen on the other side of a NAT in the
	// capturing host, if that is the side to report.
	alias *direction
	// Of late: its packets, those that came again at the same point, and how often in all.
	originals, repeated, repeats int32

	firstID     uint32
	hasIDs      bool // its packets' IP identifiers differ
	isForwarded bool // the capturing host both received and sent its packets
	mayBeTunnel bool // by its port
	sums        int8 // right checksums over wrong ones
	Path
}

// directionTable finds a packet's direction, through a cache since even a map
// of integers is slow beside the rest of a packet's path.
type directionTable struct {
	byKey map[uint64]*direction
	cache [cachedDirections]*direction
}

func (ip *ipPacket) directionKey() uint64 {
	return directionKey(ip.hosts, ip.peer, ip.protocol, ip.ports)
}

func directionKey(hosts uint64, peer uint16, protocol Transport, ports uint32) uint64 {
	return mix(hosts, uint64(peer)<<40|uint64(protocol)<<32|uint64(ports))
}

// cached returns nil if the direction has to be looked up.
func (t *directionTable) cached(key uint64) *direction {
	if d := t.cache[key%cachedDirections]; d != nil && d.key == key {
		return d
	}
	return nil
}

func (t *directionTable) lookUp(key uint64, ip *ipPacket) *direction {
	d := t.byKey[key]
	if d == nil {
		d = t.add(key, ip.route(), ip.id)
	}
	t.cache[key%cachedDirections] = d
	return d
}

func (t *directionTable) add(key uint64, route Route, id uint32) *direction {
	if t.byKey == nil {
		t.byKey = map[uint64]*direction{}
	} else if len(t.byKey) == maxDirections {
		clear(t.byKey)
		clear(t.cache[:])
	}
	d := &direction{key: key, Path: Path{Route: route}, firstID: id, mayBeTunnel: isTunnelPort(route.Dst.Port())}
	t.byKey[key] = d
	return d
}

// opposite returns the direction in which d's packets are answered.
func (t *directionTable) opposite(d *direction, peer uint16) *direction {
	ip := ipPacket{protocol: d.Transport, peer: peer, ports: portsWord(d.Dst.Port(), d.Src.Port())}
	ip.setAddresses(slices.Concat(d.Dst.Addr().AsSlice(), d.Src.Addr().AsSlice()))
	key := ip.directionKey()
	if known := t.byKey[key]; known != nil {
		return known
	}
	return t.add(key, d.reversed(), 0)
}
