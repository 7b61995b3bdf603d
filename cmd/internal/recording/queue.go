package recording

import (
	"io"
	"sync"
	"unsafe"

	"github.com/tickshark/tickshark/capture"
)

// maxBacklog is how many bytes of packets may wait for the display: twice what
// the kernel keeps for a program that does not save.
const maxBacklog = 64 << 20

const (
	batchBytes  = 256 << 10
	packetBytes = int(unsafe.Sizeof(capture.Packet{}))
)

// queue passes packets from a writer that never waits to one reader.
type queue struct {
	mutex   sync.Mutex
	changed sync.Cond
	room    int // in bytes
	waiting []*batch
	spare   *batch
	idleAt  capture.Time // 0 unless the source has gone idle since its last packet
	isEnded bool

	// These are the reader's.
	reading *batch
	at      int
}

type batch struct {
	packets []capture.Packet
	data    []byte // never grown, since the packets point into it
	cost    int
}

func newQueue(room int) *queue {
	q := &queue{room: room, reading: &batch{}}
	q.changed.L = &q.mutex
	return q
}

// put copies a packet, and reports false if there is no room for it.
func (q *queue) put(p *capture.Packet) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	cost := len(p.Data) + packetBytes
	if cost > q.room {
		return false
	}
	b := q.batchFor(len(p.Data))
	kept := *p
	b.data = append(b.data, p.Data...)
	kept.Data = b.data[len(b.data)-len(p.Data):]
	b.packets = append(b.packets, kept)
	b.cost += cost
	q.room -= cost
	q.idleAt = 0
	q.changed.Signal()
	return true
}

func (q *queue) batchFor(size int) *batch {
	fits := func(b *batch) bool { return b != nil && len(b.data)+size <= cap(b.data) }
	if n := len(q.waiting); n > 0 && fits(q.waiting[n-1]) {
		return q.waiting[n-1]
	}
	b := q.spare
	q.spare = nil
	if !fits(b) {
		b = &batch{data: make([]byte, 0, max(size, batchBytes))}
	}
	q.waiting = append(q.waiting, b)
	return b
}

// advance says how far time has come with no packet.
func (q *queue) advance(now capture.Time) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.idleAt = now
	q.changed.Signal()
}

func (q *queue) end() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.isEnded = true
	q.changed.Signal()
}

// take works as [capture.Source.Next] does.
func (q *queue) take(p *capture.Packet) error {
	if q.at == len(q.reading.packets) {
		if err := q.refill(p); err != nil {
			return err
		}
	}
	*p = q.reading.packets[q.at]
	q.at++
	return nil
}

func (q *queue) refill(p *capture.Packet) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for len(q.waiting) == 0 {
		if q.isEnded {
			return io.EOF
		}
		if q.idleAt != 0 {
			*p, q.idleAt = capture.Packet{Time: q.idleAt}, 0
			return capture.ErrIdle
		}
		q.changed.Wait()
	}
	read := q.reading
	*read = batch{packets: read.packets[:0], data: read.data[:0]}
	q.spare, q.reading, q.at = read, q.waiting[0], 0
	q.waiting[0] = nil
	q.waiting = q.waiting[1:]
	q.room += q.reading.cost
	return nil
}
