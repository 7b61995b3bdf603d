package capture

import (
	"cmp"
	"math"
	"time"
)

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
	hasInterfaces bool
}

// sighting is a packet at the point where it was first captured.
type sighting struct {
	digest, point uint64
	time          Time // of the latest copy there
	claimedSum    uint16
	flag          Direction
	count         int32 // at this point
}

// entry is a packet that a NAT in the capturing host may be about to pass on.
type entry struct {
	digest    uint64
	direction *direction
	time      Time
	iface     uint16
	hopLimit  uint8
}

// judge returns a whole packet's direction and fate. The direction is that of
// one side of a NAT, on whichever the packet was seen.
func (c *copyFinder) judge(p *Packet, ip *ipPacket) (*direction, fate) {
	key := ip.directionKey()
	d := c.directions.cached(key)
	if d == nil {
		d = c.directions.lookUp(key, ip)
	}
	sum := ip.sumTransport()
	if c.tellsInterfaces(p) {
		d = c.acrossNAT(p, ip, d)
		key = d.key
	}
	d.noteID(ip.id)
	digest, point := ip.digest^key, ip.point(p)
	first := c.sightingOf(digest)
	seen := original
	if first.digest == digest {
		seen = first.repeat(p, ip, d, point)
	}
	if seen == original {
		first.set(digest, point, p, ip.claimedSum)
		d.countOriginal()
		d.countSum(sum)
	}
	switch {
	case seen == ownCopy:
		return d, unused
	case sum == sumWrong:
		return d, d.fateOfWrong()
	}
	return d, used
}

// tellsInterfaces reports whether the capture tells its interfaces or the
// packets' directions apart.
func (c *copyFinder) tellsInterfaces(p *Packet) bool {
	return c.hasInterfaces || p.Interface != 0 || p.Direction != UnknownDirection
}

// sightingOf returns the place of a packet's sighting, which may hold another's.
func (c *copyFinder) sightingOf(digest uint64) *sighting {
	return &c.recent[digest%uint64(len(c.recent))]
}

// set uses no struct literal, which would be copied through the stack and stall.
func (s *sighting) set(digest, point uint64, p *Packet, claimedSum uint16) {
	s.digest, s.point, s.time = digest, point, p.Time
	s.claimedSum, s.flag, s.count = claimedSum, p.Direction, 1
}

// novelty says whether a packet has been seen before.
type novelty uint8

const (
	original  novelty = iota
	duplicate         // made by the network
	ownCopy           // made by the capture
)

// repeat takes a packet with the sighting's digest.
func (s *sighting) repeat(p *Packet, ip *ipPacket, d *direction, point uint64) novelty {
	after := p.Time.Sub(s.time).Abs()
	if point != s.point && after <= passedOnWithin {
		d.isForwarded = d.isForwarded || p.Direction != s.flag
		return ownCopy
	}
	if ip.claimedSum != s.claimedSum || after > copyWithin {
		return original
	}
	s.count, s.time = s.count+1, p.Time
	isSameInstant := after == 0 && d.hasIDs
	if d.isDuplicate(s.count) && !isSameInstant {
		return duplicate
	}
	return ownCopy
}

func (d *direction) noteID(id uint32) {
	if id != d.firstID {
		d.hasIDs = true
	}
}

func (d *direction) countOriginal() {
	d.originals++
	if d.originals > recentOriginals {
		d.originals, d.repeated, d.repeats = d.originals/2, d.repeated/2, d.repeats/2
	}
}

// isDuplicate counts the nth sighting of a packet, and reports whether that is
// one beyond what the capture makes of every packet.
func (d *direction) isDuplicate(n int32) bool {
	d.repeats = min(d.repeats+1, math.MaxInt32/4)
	if n == 2 {
		d.repeated++
	}
	if isRule := 4*d.repeated >= 3*d.originals; !isRule { // a capture may drop some of its copies
		return true
	}
	usual := 1 + (2*d.repeats+d.originals)/(2*max(d.originals, 1)) // rounded
	return (n-1)%usual == 0
}

// acrossNAT returns the direction to report, in a capture that tellsInterfaces.
func (c *copyFinder) acrossNAT(p *Packet, ip *ipPacket, d *direction) *direction {
	c.hasInterfaces = true
	if d.alias == nil && p.Peer == 0 {
		c.watchForNAT(p, ip, d)
	}
	return cmp.Or(d.alias, d)
}

// watchForNAT notices a packet that leaves the host one hop older and with one
// of its ends changed. From then on its flow goes by the addresses that it had
// on entering, in both directions.
func (c *copyFinder) watchForNAT(p *Packet, ip *ipPacket, d *direction) {
	in := &c.entered[ip.digest%uint64(len(c.entered))]
	isLeaving := p.Direction == Outbound || p.Direction == UnknownDirection && p.Interface != in.iface && ip.id != 0
	if isLeaving && in.digest == ip.digest && in.direction != nil && in.direction.alias == nil &&
		in.hopLimit == ip.hopLimit+1 && p.Time.Sub(in.time).Abs() <= passedOnWithin &&
		(in.direction.Src == d.Src) != (in.direction.Dst == d.Dst) {
		d.alias = in.direction
		c.directions.opposite(d, ip.peer).alias = c.directions.opposite(in.direction, ip.peer)
	} else if p.Direction != Outbound {
		in.digest, in.direction, in.time, in.iface, in.hopLimit = ip.digest, d, p.Time, p.Interface, ip.hopLimit
	}
}

// point is a hash of where in a host or a network the packet was captured.
func (ip *ipPacket) point(p *Packet) uint64 {
	point := pointOf(p, ip.hopLimit)
	switch {
	case p.Link == linkEthernet && !ip.isMislabelled:
		return point ^ ethernetPoint((*[16]byte)(p.Data))
	case p.Link == linkSLL2: // the interface; the address is padded with any bytes
		return point ^ mix(uint64(le.Uint32(p.Data[4:])), 0)
	case p.Link == linkPKTAP || p.Link == linkPKTAPOld: // the interface's name
		return point ^ mix(le.Uint64(p.Data[12:]), 0)
	}
	return point
}

func pointOf(p *Packet, hopLimit uint8) uint64 {
	return uint64(p.Link)<<32 | uint64(p.Interface)<<16 | uint64(p.Direction)<<8 | uint64(hopLimit)
}

// ethernetPoint hashes the addresses, and a VLAN tag or else the IP version and class.
func ethernetPoint(h *[16]byte) uint64 { return mix(le.Uint64(h[:8]), le.Uint64(h[8:])) }
