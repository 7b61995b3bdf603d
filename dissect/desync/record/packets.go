package record

import (
	"math"
	"slices"
	"sort"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	packetsPerChunk = 512
	firstPackets    = 8 // for which a run has room at first
)

// ID is a digest of a packet's identity. Its lowest bit is the side that sent it.
type ID uint32

// From returns the side that sent the packet.
func (id ID) From() dissect.Side { return dissect.Side(id & 1) }

// Packets is the packets of a run in the order in which they were captured, at
// eight bytes each. A copy stays as it is when the original grows.
type Packets struct {
	sealed []packetChunk
	open   packetChunk
	// far holds the times that are too far from their chunk's for an int32.
	far       []farTime
	forgotten int // packets before the first
	wraps     [2][]wrap
}

type packetChunk struct {
	micros  int64
	packets []packet
}

type packet struct {
	id     ID
	micros int32 // after the chunk's, or isFar
}

const isFar = math.MinInt32

type farTime struct {
	packet int
	micros int64
}

// wrap is the packet at which a side's ticks entered another period.
type wrap struct {
	packet int
	tick   int64
}

// Len returns the number of packets.
func (p *Packets) Len() int { return len(p.sealed)*packetsPerChunk + len(p.open.packets) }

func (p *Packets) chunkOf(i int) *packetChunk {
	if n := i / packetsPerChunk; n < len(p.sealed) {
		return &p.sealed[n]
	}
	return &p.open
}

// ID returns that of packet i.
func (p *Packets) ID(i int) ID { return p.chunkOf(i).packets[i%packetsPerChunk].id }

// Time returns that of packet i, to the microsecond.
func (p *Packets) Time(i int) capture.Time {
	c := p.chunkOf(i)
	if after := c.packets[i%packetsPerChunk].micros; after != isFar {
		return capture.Time((c.micros + int64(after)) * 1000)
	}
	n := sort.Search(len(p.far), func(n int) bool { return p.far[n].packet >= p.forgotten+i })
	return capture.Time(p.far[n].micros * 1000)
}

// TickAt returns a tick of the period that packet i's sender had reached, if
// the run's ticks wrap and that side sends inputs.
func (p *Packets) TickAt(i int) (tick int64, ok bool) {
	wraps := p.wraps[p.ID(i).From()]
	if len(wraps) == 0 {
		return 0, false
	}
	n := sort.Search(len(wraps), func(n int) bool { return wraps[n].packet > p.forgotten+i })
	return wraps[max(n-1, 0)].tick, true
}

func (p *Packets) add(id ID, at capture.Time) {
	micros := int64(at) / 1000
	if len(p.open.packets) == packetsPerChunk {
		p.sealed = append(p.sealed, p.open)
		p.open.packets = make([]packet, 0, packetsPerChunk)
	}
	if len(p.open.packets) == 0 {
		p.open.micros, p.open.packets = micros, slices.Grow(p.open.packets, firstPackets)
	}
	after := micros - p.open.micros
	if after <= isFar || after > math.MaxInt32 {
		p.far = append(p.far, farTime{p.forgotten + p.Len(), micros})
		after = isFar
	}
	p.open.packets = append(p.open.packets, packet{id, int32(after)})
}

// reach notes a side's new highest tick.
func (p *Packets) reach(from dissect.Side, tick, period int64) {
	wraps := p.wraps[from]
	if len(wraps) == 0 || tick/period > wraps[len(wraps)-1].tick/period {
		p.wraps[from] = append(wraps, wrap{p.forgotten + p.Len(), tick})
	}
}

// keepLatest forgets all but about the latest n packets.
func (p *Packets) keepLatest(n int) {
	if len(p.sealed) <= n/packetsPerChunk+1 {
		return
	}
	p.sealed = p.sealed[1:]
	p.forgotten += packetsPerChunk
	p.far = slices.DeleteFunc(slices.Clone(p.far), func(f farTime) bool { return f.packet < p.forgotten })
	for side := range p.wraps {
		for len(p.wraps[side]) > 1 && p.wraps[side][1].packet <= p.forgotten {
			p.wraps[side] = p.wraps[side][1:]
		}
	}
}
