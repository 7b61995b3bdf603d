package transport

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// A hole in the numbers is a loss on the network, which a resend will fill, or
// a loss of the capture's, which nothing will.
const (
	// shortWait lets a resend or a packet out of order come, where the hole is
	// likely the capture's: the receiver has acknowledged it, or the capture has
	// just begun.
	shortWait = 500 * time.Millisecond
	// longWait applies otherwise. By then ENet would start to give the peer up.
	longWait = 5 * time.Second

	// MaxWaiting bounds the pieces behind the holes of one channel.
	MaxWaiting    = 8192
	pieceOverhead = 160
)

// Piece is a numbered message or segment.
type Piece struct {
	dissect.Packet
	// First and Last are the reliable numbers that it takes.
	First, Last int64
	// Follower is above 0 for an unreliable piece, which takes no number. It
	// counts those sent since Last, and First equals Last.
	Follower uint16
	// More is KCP's count of the segments that follow in the same message.
	More    uint8
	arrival int
	since   time.Duration // when it began to wait
}

func byOrder(a, b *Piece) int {
	return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Follower, b.Follower))
}

// needs returns the number that must be due for the piece to be taken.
func (p *Piece) needs() int64 {
	if p.Follower > 0 {
		return p.Last + 1
	}
	return p.First
}

// Queue puts one direction of one channel in order, as its receiver does. The
// first copy of a piece counts.
type Queue struct {
	conn *Conn
	take func(*Piece)

	next      int64 // the number that is due, or a nearby one until isStarted
	isStarted bool
	isGap     bool   // numbers have been passed over since the last piece taken
	follower  uint16 // the last one taken since the last reliable piece

	waiting  []*Piece // in order
	release  func()
	arrivals int
	// takenAt is the arrival that let the receiver take the last reliable piece.
	takenAt int

	// Times are readings of the watch, so that a step of the clock gives up no hole.
	watch capture.Stopwatch
	// Until settled, a capture that began in mid-flow has holes from before its start.
	settled time.Duration
	acked   []int64 // numbers from next on that the receiver has
	// The receiver has said, at dueAt, that it has everything before due.
	due    int64
	dueAt  time.Duration
	hasDue bool
}

// NewQueue returns a Queue that calls take with each piece in turn.
func NewQueue(conn *Conn, take func(*Piece)) *Queue { return &Queue{conn: conn, take: take} }

// Start says which number is due, if that is not known yet. It is a gap unless
// that is the connection's first.
func (q *Queue) Start(next int64, isGap bool) {
	if !q.isStarted && (len(q.waiting) == 0 || next <= q.waiting[0].needs()) {
		q.next, q.isStarted, q.isGap = next, true, isGap
		q.drain()
	}
}

// Unwrap returns the number with these low bits that is nearest to the one due.
func (q *Queue) Unwrap(low uint32, bits int) int64 {
	if !q.isStarted && q.arrivals == 0 {
		q.next = int64(low)
	}
	unused := 64 - bits
	return q.next + (int64(low)-q.next)<<unused>>unused
}

// IsPast reports whether the receiver would drop a piece as too late.
func (q *Queue) IsPast(p *Piece) bool {
	needs := p.needs()
	return q.isStarted && (needs < q.next || needs == q.next && p.Follower > 0 && p.Follower <= q.follower)
}

// Add takes a piece, which is valid only during the call.
func (q *Queue) Add(p *Piece) {
	q.arrivals++
	if q.arrivals == 1 && (!q.isStarted || q.isGap) {
		q.settled = q.watch.At(p.Time) + shortWait
	}
	p.arrival = q.arrivals
	switch {
	case q.IsPast(p):
	case q.isStarted && p.needs() == q.next:
		if len(q.waiting) > 0 && p.Follower == 0 && !q.isGap {
			q.conn.heldUp(p.Place, p.Time.Sub(q.waiting[0].Time))
		}
		q.pass(p)
		q.drain()
	default:
		q.hold(p)
	}
}

func (q *Queue) hold(p *Piece) {
	at, isCopy := slices.BinarySearchFunc(q.waiting, p, byOrder)
	if isCopy {
		return
	}
	if !q.conn.Reserve(len(p.Data) + pieceOverhead) {
		q.conn.Unread(p.Place, TooLarge)
		return
	}
	if len(q.waiting) == 0 {
		q.release = q.conn.Out.Hold(p.Place)
	}
	kept := *p
	kept.Data, kept.since = bytes.Clone(p.Data), q.watch.At(p.Time)
	q.waiting = slices.Insert(q.waiting, at, &kept)
	if len(q.waiting) > MaxWaiting {
		q.skipHole()
	}
}

func (q *Queue) pass(p *Piece) {
	q.follower = p.Follower
	if p.Follower == 0 {
		q.next, q.takenAt = p.Last+1, max(q.takenAt, p.arrival)
		p.Gap, q.isGap = q.isGap, false
	}
	q.take(p)
}

// drain takes the waiting pieces up to the next hole.
func (q *Queue) drain() {
	if len(q.waiting) == 0 {
		q.acked = q.acked[:0]
		return
	}
	for len(q.waiting) > 0 && q.waiting[0].needs() <= q.next {
		p := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		q.conn.Free(len(p.Data) + pieceOverhead)
		if !q.IsPast(p) && !q.isOvertaken(p) {
			q.pass(p)
		}
	}
	if len(q.waiting) == 0 {
		q.release()
	}
}

// isOvertaken reports whether the reliable piece after an unreliable one was
// there before the receiver could take that, and so made it too late.
func (q *Queue) isOvertaken(p *Piece) bool {
	if p.Follower == 0 {
		return false
	}
	at, found := slices.BinarySearchFunc(q.waiting, &Piece{First: q.next}, byOrder)
	return found && q.waiting[at].arrival < max(p.arrival, q.takenAt)
}

// Acked records that the receiver has a number.
func (q *Queue) Acked(number int64) {
	if q.isStarted && number >= q.next && len(q.acked) < MaxWaiting {
		q.acked = append(q.acked, number)
	}
}

// Due records that the receiver has every number before this one, and not this.
func (q *Queue) Due(number int64, now capture.Time) {
	if number >= q.due || !q.hasDue {
		q.due, q.dueAt, q.hasDue = number, q.watch.At(now), true
	}
}

// Ahead returns how far a number is past the one that the receiver waits for,
// or 0 if it has not said so lately.
func (q *Queue) Ahead(number int64, now capture.Time) int64 {
	if !q.hasDue || q.watch.At(now)-q.dueAt > shortWait {
		return 0
	}
	return number - max(q.next, q.due)
}

// Advance gives up the holes that have had their time.
func (q *Queue) Advance(now capture.Time) {
	for len(q.waiting) > 0 {
		patience := longWait
		if q.isCapturesHole() {
			patience = shortWait
		}
		if q.holeAge(now) < patience {
			return
		}
		q.skipHole()
	}
}

// holeAge counts from when the receiver was last known to lack the first hole.
func (q *Queue) holeAge(now capture.Time) time.Duration {
	head := q.waiting[0]
	if q.hasDue && q.due < head.needs() {
		return q.watch.At(now) - max(head.since, q.dueAt)
	}
	return q.watch.At(now) - head.since
}

func (q *Queue) isCapturesHole() bool {
	head := q.waiting[0]
	if !q.isStarted || q.hasDue && q.due >= head.needs() || head.since < q.settled && q.settled != 0 {
		return true
	}
	q.acked = slices.DeleteFunc(q.acked, func(number int64) bool { return number < q.next })
	return slices.ContainsFunc(q.acked, func(number int64) bool { return number < head.needs() })
}

func (q *Queue) skipHole() {
	q.next, q.isStarted, q.isGap, q.follower = q.waiting[0].needs(), true, true, 0
	q.drain()
}

// Close takes what waits behind the capture's own holes, given the time of the
// flow's last packet. The receiver was still waiting for the others.
func (q *Queue) Close(last capture.Time) {
	for len(q.waiting) > 0 && (q.isCapturesHole() || q.holeAge(last) >= shortWait) {
		q.skipHole()
	}
	for _, p := range q.waiting {
		q.conn.Free(len(p.Data) + pieceOverhead)
	}
	if len(q.waiting) > 0 {
		q.release()
	}
	q.waiting = nil
}
