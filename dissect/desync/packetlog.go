package desync

import (
	"math"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
)

const (
	wordsPerChunk = 512
	// farStep in place of a step means that the next word is the whole time.
	farStep = math.MaxUint32
)

// packetLog stores when each packet of one direction passed, and a digest of
// its identity. A word holds the digest above the nanoseconds since the packet
// before.
type packetLog struct {
	sealed [][]uint64
	open   []uint64
	count  int
	last   capture.Time
}

type packet struct {
	time capture.Time
	id   uint32
}

func (l *packetLog) add(at capture.Time, id uint32) {
	if len(l.open) >= wordsPerChunk-1 {
		l.sealed = append(l.sealed, l.open)
		l.open = make([]uint64, 0, wordsPerChunk)
	}
	step := min(uint64(at-l.last), farStep)
	if l.open = append(l.open, uint64(id)<<32|step); step == farStep {
		l.open = append(l.open, uint64(at))
	}
	l.last = at
	l.count++
}

// appendTo appends all the packets.
func (l *packetLog) appendTo(packets []packet) []packet {
	packets = slices.Grow(packets, l.count)
	var at capture.Time
	for _, chunk := range append(slices.Clip(l.sealed), l.open) {
		for i := 0; i < len(chunk); i++ {
			id, step := uint32(chunk[i]>>32), uint32(chunk[i])
			if at += capture.Time(step); step == farStep {
				i++
				at = capture.Time(chunk[i])
			}
			packets = append(packets, packet{at, id})
		}
	}
	return packets
}

// read returns the packets. If the capture holds nearly every one twice, as
// from a bridge or a mirror port, the second copies are left out: they are not
// the network's doing.
func (l *packetLog) read() []packet {
	const twinWindow = time.Millisecond
	all := l.appendTo(nil)
	isTwin := func(i int) bool {
		return i+1 < len(all) && all[i].id == all[i+1].id && all[i+1].time.Sub(all[i].time) <= twinWindow
	}
	twins := 0
	for i := 0; i < len(all); i++ {
		if isTwin(i) {
			twins++
			i++
		}
	}
	if 2*twins*10 < len(all)*8 {
		return all
	}
	single := all[:0]
	for i := 0; i < len(all); i++ {
		twin := isTwin(i)
		single = append(single, all[i])
		if twin {
			i++
		}
	}
	return single
}
