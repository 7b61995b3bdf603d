package capture

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"
)

// marginPackets is how much of a file's start and end is looked at.
const marginPackets = 256

// margin is the first or the last packets of a file.
type margin struct {
	first, last Time
	longPause   time.Duration  // the longest but one
	packets     int            // UDP and TCP
	directions  map[uint64]int // their packets, by key
	// points holds each direction with each way in which it was captured.
	points map[[2]uint64]bool
	// once holds the time of each packet whose bytes came only once in its direction.
	once map[marginPacket]Time
}

type marginPacket struct{ direction, bytes uint64 }

func newMargin(packets []Packet) *margin {
	m := &margin{
		first: packets[0].Time, last: packets[len(packets)-1].Time,
		directions: map[uint64]int{}, points: map[[2]uint64]bool{}, once: map[marginPacket]Time{},
	}
	firstSeen := map[marginPacket]Time{}
	var longestPause time.Duration
	for i := range packets {
		p := &packets[i]
		pause := p.Time.Sub(packets[max(i-1, 0)].Time)
		m.longPause, longestPause = max(m.longPause, min(pause, longestPause)), max(pause, longestPause)
		var ip ipPacket
		if ip.parse(p) != nil || !ip.hasTransport() || ip.isFragment && ip.offset > 0 {
			continue
		}
		ip.srcPort, ip.dstPort = ip.ports()
		direction, point := ip.directionKey(), ip.point(p)
		m.packets++
		m.directions[direction]++
		ip.id = 0 // a proxy gives the same bytes another
		if !ip.isFragment && ip.parseTransport() == nil {
			if ip.sumTransport() == sumOffloaded {
				point = ^point
			}
			key := marginPacket{direction, ip.digest}
			if at, isRepeat := firstSeen[key]; !isRepeat {
				firstSeen[key], m.once[key] = p.Time, p.Time
			} else if p.Time.Sub(at).Abs() > copyWithin {
				delete(m.once, key)
			}
		}
		m.points[[2]uint64{direction, point}] = true
	}
	return m
}

// readMargin reads up to limit packets, and returns the last of them, with the
// frame number of the very last. It returns nil for a file that is empty or fails.
func readMargin(source Source, limit int) (m *margin, frames int) {
	ring := make([]Packet, marginPackets)
	var p Packet
	n := 0
	for ; n < limit; n++ {
		err := source.Next(&p)
		if _, isDamaged := errors.AsType[*DamageError](err); errors.Is(err, io.EOF) || isDamaged && limit == marginPackets {
			break
		} else if err != nil {
			return nil, 0
		}
		slot := &ring[n%marginPackets]
		data := append(slot.Data[:0], p.Data...)
		*slot, frames = p, p.Frame
		slot.Data = data
	}
	if n == 0 {
		return nil, 0
	}
	oldest := n % marginPackets
	return newMargin(slices.Concat(ring[oldest:min(n, marginPackets)], ring[:oldest])), frames
}

// isLike reports whether two margins hold largely the same packets, under
// whatever addresses. They are then two views of the same moment.
func (m *margin) isLike(other *margin) bool {
	const fewest = 8 // which no two moments of a game share by chance
	own, theirs := m.rareBytes(), other.rareBytes()
	shared := 0
	for bytes := range own {
		if theirs[bytes] {
			shared++
		}
	}
	return shared >= max(fewest, min(len(own), len(theirs))/4)
}

func (m *margin) rareBytes() map[uint64]bool {
	set := map[uint64]bool{}
	for p := range m.once {
		set[p.bytes] = true
	}
	return set
}

// isCapturedAs reports whether the margins have flows in common, most of them
// with the same link headers, hop limits and offloading.
func (m *margin) isCapturedAs(other *margin) bool {
	alike := map[uint64]bool{}
	for point := range m.points {
		if other.points[point] {
			alike[point[0]] = true
		}
	}
	shared := 0
	for direction := range m.directions {
		if other.directions[direction] > 0 {
			shared++
		}
	}
	return 2*len(alike) > shared
}

// missingFrom returns the share of m's packets whose directions the other lacks.
func (m *margin) missingFrom(other *margin) float64 {
	if other.packets < marginPackets/8 { // too short to lack anything
		return 0
	}
	missing := 0
	for direction, packets := range m.directions {
		if other.directions[direction] == 0 {
			missing += packets
		}
	}
	return float64(missing) / float64(max(m.packets, 1))
}

// leads says, for each direction in which it is beyond chance, whether m stamps
// the packets that both hold earlier than the other does.
func (m *margin) leads(other *margin) map[uint64]bool {
	type votes struct{ lead, all int }
	byDirection := map[uint64]votes{}
	for p, own := range m.once {
		if theirs, ok := other.once[p]; ok && own != theirs {
			v := byDirection[p.direction]
			byDirection[p.direction] = votes{v.lead + cmp.Compare(theirs, own), v.all + 1}
		}
	}
	const deviations = 3
	leads := map[uint64]bool{}
	for direction, v := range byDirection {
		if v.lead*v.lead >= deviations*deviations*v.all {
			leads[direction] = v.lead > 0
		}
	}
	return leads
}
