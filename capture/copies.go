package capture

import "time"

const (
	// passedOnWithin is how long a packet may queue between a host's interfaces.
	passedOnWithin = 200 * time.Millisecond
	// copyWithin bounds a capture's copies at one point. It is shorter than any
	// game's tick, after which the same bytes may be sent again.
	copyWithin = time.Millisecond
	// recentOriginals is about how many packets tell how often a capture
	// records each one.
	recentOriginals = 128
)

// copyFinder finds the packets that a capture recorded more than once: a
// mirror port does, and so does a host that is captured on all its interfaces.
//
// A repeat at another point of the host is such a copy. At the same point it
// may also be the network's duplicate, which is told by being the exception:
// a capture repeats every packet alike.
type copyFinder struct {
	directions    directionTable
	recent        [2048]sighting // by direction and digest
	entered       [256]entry     // by digest
	hasInterfaces bool           // the capture tells them or the packets' directions apart
}

// sighting is a packet at the point where it was first captured.
type sighting struct {
	digest, point uint64
	time          Time // of the latest copy there
	claimedSum    uint16
	flag          Direction
	count         uint32 // at this point
}

// entry is a packet that a NAT in the capturing host may be about to pass on.
type entry struct {
	digest    uint64
	direction *direction
	time      Time
	iface     uint16
	hopLimit  uint8
}

// novelty says whether a packet has been seen before.
type novelty uint8

const (
	original  novelty = iota
	duplicate         // made by the network
	ownCopy           // made by the capture
)

// place returns the packet's direction and novelty. It gives the packet the
// addresses of one side of a NAT, on whichever it was seen.
func (c *copyFinder) place(p *Packet, ip *ipPacket) (*direction, novelty) {
	d := c.directions.of(ip)
	c.hasInterfaces = c.hasInterfaces || p.Interface != 0 || p.Direction != UnknownDirection
	if c.hasInterfaces && d.alias == nil && p.Peer == 0 {
		c.watchForNAT(p, ip, d)
	}
	if d.alias != nil {
		d = d.alias
		ip.readdress(d.src, d.dst)
	}
	d.hasIDs = d.hasIDs || ip.id != d.firstID
	digest := ip.digest ^ d.key
	point := ip.point(p)
	first := &c.recent[digest%uint64(len(c.recent))]
	if first.digest == digest {
		after := p.Time.Sub(first.time).Abs()
		if point != first.point && after <= passedOnWithin {
			d.isForwarded = d.isForwarded || p.Direction != first.flag
			return d, ownCopy
		}
		if ip.claimedSum == first.claimedSum && after <= copyWithin {
			first.count, first.time = first.count+1, p.Time
			if isSameInstant := after == 0 && d.hasIDs; d.isDuplicate(int(first.count)) && !isSameInstant {
				return d, duplicate
			}
			return d, ownCopy
		}
	}
	// A struct literal would be copied through the stack, which stalls.
	first.digest, first.point, first.time = digest, point, p.Time
	first.claimedSum, first.flag, first.count = ip.claimedSum, p.Direction, 1
	if d.originals++; d.originals > recentOriginals {
		d.originals, d.repeated, d.repeats = d.originals/2, d.repeated/2, d.repeats/2
	}
	return d, original
}

// isDuplicate counts the nth sighting of a packet, and reports whether that is
// one beyond what the capture makes of every packet.
func (d *direction) isDuplicate(n int) bool {
	if d.repeats++; n == 2 {
		d.repeated++
	}
	if isRule := 4*d.repeated >= 3*d.originals; !isRule { // a capture may drop some of its copies
		return true
	}
	usual := 1 + (2*d.repeats+d.originals)/(2*max(d.originals, 1)) // rounded
	return (n-1)%usual == 0
}

// watchForNAT notices a packet that leaves the host one hop older and with one
// of its ends changed. From then on its flow goes by the addresses that it had
// on entering, in both directions.
func (c *copyFinder) watchForNAT(p *Packet, ip *ipPacket, d *direction) {
	in := &c.entered[ip.digest%uint64(len(c.entered))]
	isLeaving := p.Direction == Outbound || p.Direction == UnknownDirection && p.Interface != in.iface && ip.id != 0
	if isLeaving && in.digest == ip.digest && in.direction != nil && in.direction.alias == nil &&
		in.hopLimit == ip.hopLimit+1 && p.Time.Sub(in.time).Abs() <= passedOnWithin &&
		(in.direction.src == d.src) != (in.direction.dst == d.dst) {
		d.alias = in.direction
		c.directions.opposite(d, ip).alias = c.directions.opposite(in.direction, ip)
	} else if p.Direction != Outbound {
		in.digest, in.direction, in.time, in.iface, in.hopLimit = ip.digest, d, p.Time, p.Interface, ip.hopLimit
	}
}

// point is a hash of where in a host or a network the packet was captured.
func (ip *ipPacket) point(p *Packet) uint64 {
	point := uint64(p.Link)<<32 | uint64(p.Interface)<<16 | uint64(p.Direction)<<8 | uint64(ip.hopLimit)
	switch {
	case p.Link == linkEthernet && !ip.isMislabelled: // the addresses, and a VLAN tag or else the IP version and class
		return point ^ mix(le.Uint64(p.Data), le.Uint64(p.Data[8:]))
	case p.Link == linkSLL2: // the interface; the address is padded with any bytes
		return point ^ mix(uint64(le.Uint32(p.Data[4:])), 0)
	case p.Link == linkPKTAP || p.Link == linkPKTAPOld: // the interface's name
		return point ^ mix(le.Uint64(p.Data[12:]), 0)
	}
	return point
}
