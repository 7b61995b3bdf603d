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

// moment covers the resending of a packet, and is too short for a tick counter
// to come round.
const moment = time.Second

// margin is the first or the last packets of a file.
type margin struct {
	first, last Time
	longPause   time.Duration  // the longest but one
	packets     int            // UDP and TCP
	directions  map[uint64]int // their packets, by key
	// points holds each direction with each way in which it was captured.
	points map[[2]uint64]bool
	moments[marginPacket]
	rare map[uint64]bool // the digests that came once in some direction
}

type marginPacket struct{ direction, bytes uint64 }

func newMargin(packets []Packet) *margin {
	m := &margin{
		first: packets[0].Time, last: packets[len(packets)-1].Time,
		directions: map[uint64]int{}, points: map[[2]uint64]bool{}, rare: map[uint64]bool{},
	}
	var longestPause time.Duration
	for i := range packets {
		p := &packets[i]
		pause := p.Time.Sub(packets[max(i-1, 0)].Time)
		m.longPause, longestPause = max(m.longPause, min(pause, longestPause)), max(pause, longestPause)
		var ip ipPacket
		if ip.parse(p) != nil || !ip.hasTransport() || ip.isFragment && ip.offset > 0 {
			continue
		}
		ip.ports = portsWord(ip.shownPorts())
		direction, point := ip.directionKey(), ip.point(p)
		m.packets++
		m.directions[direction]++
		if len(p.Data) < p.Length {
			point++
		}
		if sum, ok := ip.sumBytes(); ok {
			m.add(marginPacket{direction, ip.digest}, p.Time)
			if sum == sumOffloaded {
				point = ^point
			}
		}
		m.points[[2]uint64{direction, point}] = true
	}
	for p := range m.once {
		m.rare[p.bytes] = true
	}
	return m
}

// sumBytes gives a whole packet a digest without its IP identifier, which a
// proxy changes.
func (ip *ipPacket) sumBytes() (sum checksum, ok bool) {
	if ip.isFragment || ip.parseTransport() != nil {
		return sumUnknown, false
	}
	ip.id = 0
	return ip.sumTransport(), true
}

// moments finds the things that were seen at one moment only.
type moments[K comparable] struct{ first, once map[K]Time }

func (m *moments[K]) add(key K, at Time) {
	if m.first == nil {
		m.first, m.once = map[K]Time{}, map[K]Time{}
	}
	if first, isRepeat := m.first[key]; !isRepeat {
		m.first[key], m.once[key] = at, at
	} else if at.Sub(first).Abs() > moment {
		delete(m.once, key)
	}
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
		buffer := slot.Data[:0]
		*slot, frames = p, p.Frame
		buffer = append(buffer, p.Data...)
		slot.Data = buffer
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
	shared := 0
	for bytes := range m.rare {
		if other.rare[bytes] {
			shared++
		}
	}
	return isBeyondChance(shared, min(len(m.rare), len(other.rare)))
}

// isBeyondChance reports whether another moment of a game cannot share so many
// packets of a margin. Two captures of one moment share more, even if each drops some.
func isBeyondChance(shared, of int) bool { return shared >= max(8, of/4) }

// isCapturedAs reports whether the margins have flows in common, most of them
// with the same link headers, hop limits, snap length and offloading.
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
