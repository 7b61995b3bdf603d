package desync

import (
	"encoding/binary"
	"time"

	"github.com/tickshark/tickshark/capture"
)

const packetChunkSize = 4096

// packetLog stores when each packet of one direction passed, and a digest of
// its identity.
type packetLog struct {
	sealed [][]byte
	open   []byte
	count  int
	last   capture.Time
}

type packet struct {
	time capture.Time
	id   uint32
}

func (l *packetLog) add(at capture.Time, id uint32) {
	if len(l.open) > packetChunkSize-binary.MaxVarintLen64-4 {
		l.sealed = append(l.sealed, l.open)
		l.open = make([]byte, 0, packetChunkSize)
	}
	l.open = binary.AppendVarint(l.open, int64(at-l.last))
	l.open = binary.LittleEndian.AppendUint32(l.open, id)
	l.last = at
	l.count++
}

func (l *packetLog) each(visit func(packet)) {
	var at capture.Time
	read := func(chunk []byte) {
		for len(chunk) > 0 {
			step, size := binary.Varint(chunk)
			at += capture.Time(step)
			visit(packet{at, binary.LittleEndian.Uint32(chunk[size:])})
			chunk = chunk[size+4:]
		}
	}
	for _, chunk := range l.sealed {
		read(chunk)
	}
	read(l.open)
}

// read returns the packets. If the capture holds nearly every one twice, as
// from a bridge or a mirror port, the second copies are left out: they are not
// the network's doing.
func (l *packetLog) read() []packet {
	const twinWindow = time.Millisecond
	all := make([]packet, 0, l.count)
	l.each(func(p packet) { all = append(all, p) })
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
