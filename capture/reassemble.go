package capture

import (
	"bytes"
	"container/list"
	"fmt"
	"slices"
	"sort"
	"time"
)

const (
	// holeWait allows for several retransmissions of a lost segment.
	holeWait = 10 * time.Second
	// ackedHoleWait applies once the receiver has acknowledged the hole. Then
	// only the capture lacks the bytes, or has them out of order.
	ackedHoleWait = time.Second
	// reconnectAfter tells a late copy of a SYN from a new connection with the
	// same ports and the same first sequence number.
	reconnectAfter = time.Second
	// A stream that has been silent for activeFor is forgotten without notice.
	activeFor = 2 * time.Minute

	maxStreams      = 32768 // each is one direction of a connection
	maxHeldSegments = 4096  // behind the holes of one stream
	maxHeldBytes    = 16 << 20
	heldOverhead    = 96 // counted for each held segment
	// maxJump is the furthest that a sequence number can be from the expected
	// one and still be of the same connection.
	maxJump = 64 << 20
)

const (
	flagFIN = 0x01
	flagSYN = 0x02
	flagRST = 0x04
	flagPSH = 0x08
	flagACK = 0x10
	flagURG = 0x20
)

var (
	tooManyStreams = fmt.Sprintf("more than %d TCP directions were open at once; the quietest were forgotten", maxStreams)
	tooMuchHeld    = fmt.Sprintf("more than %d TCP segments of one stream, or %d MiB in all, were waiting for earlier ones; those were given up", maxHeldSegments, maxHeldBytes>>20)
)

// reassembler puts TCP segments in order. gopacket's assemblers hold data back
// when the SYN was missed, know nothing of the snap length or of frames, and
// cannot bound their table of connections.
type reassembler struct {
	byKey     map[Route]*stream
	byUse     list.List // of *stream, quietest first
	waiting   list.List // of the streams that hold segments
	heldBytes int
	watch     Stopwatch
	payload   Payload
	emit      func(*Payload)
	onLimit   func(string)
}

// sequence is a TCP sequence number, which wraps.
type sequence uint32

func (s sequence) minus(t sequence) int { return int(int32(s - t)) }

type stream struct {
	path        *Path
	use, wait   *list.Element
	lastUsed    Time
	first, next sequence // of the first byte seen, and of the one to deliver next
	acked       sequence
	held        []segment // by sequence number, all beyond next
	length      int64     // from first to next
	hasSYN      bool
	gauge       gauge
	// offer is a SYN that came while the connection was open. The receiver
	// ignores it, unless it has lost the connection and answers in kind.
	offer *segment

	// What the next payload has to say.
	isStart, isGap bool
	hasEnded       bool
}

type segment struct {
	origin
	start, end sequence
	data       []byte // short of end if the snap length cut it
	urgent     int    // the place in data of the urgent byte, from 1
	isOpening  bool
	isFinal    bool
	heldSince  time.Duration
}

func (r *reassembler) add(ip *ipPacket, path *Path, from origin) {
	b := ip.payload
	size, flags := int(b[12]>>4)*4, b[13]
	key, reverse := path.Route, path.reversed()
	seg := segment{origin: from, start: sequence(be.Uint32(b[4:])), data: b[min(size, len(b)):], isFinal: flags&flagFIN != 0}
	if flags&flagRST != 0 {
		if s := r.byKey[key]; s == nil || s.heedsReset(seg.start) {
			r.finish(s, from)
			r.finish(r.byKey[reverse], origin{frame: from.frame, time: from.time})
		}
		return
	}
	if flags&flagACK != 0 {
		r.acknowledge(reverse, sequence(be.Uint32(b[8:])), flags&flagSYN != 0, from.time)
	}
	if flags&flagSYN != 0 {
		seg.start++
		seg.isOpening = true
	}
	if flags&flagURG != 0 {
		seg.urgent = int(be.Uint16(b[18:]))
	}
	seg.end = seg.start + sequence(min(ip.length-size, maxJump))
	if !seg.isOpening && !seg.isFinal && seg.end == seg.start {
		return
	}
	s := r.byKey[key]
	switch {
	case s == nil && flags&(flagSYN|flagFIN|flagPSH) == 0 && string(seg.data) == "\x00" && seg.end == seg.start+1:
		return // a keep-alive, whose byte is not the stream's
	case s == nil:
	case flags&(flagSYN|flagACK) == flagSYN && !s.hasEnded && !s.owns(&seg):
		offer := seg
		offer.data = bytes.Clone(seg.data[:min(len(seg.data), maxUnjoined)])
		s.offer = &offer
		return
	case s.offer != nil && seg.start == s.offer.end && seg.start != s.next:
		s = r.reconnect(s)
	}
	r.accept(r.streamFor(s, path, &seg), seg)
}

// heedsReset reports whether the receiver takes a reset with this number: one
// from before the bytes that were sent is left over from another connection.
func (s *stream) heedsReset(at sequence) bool {
	ahead := at.minus(s.next)
	return ahead >= 0 && ahead < maxJump
}

// acknowledge takes the number that a stream's receiver awaits.
func (r *reassembler) acknowledge(key Route, ack sequence, isOpening bool, at Time) {
	s := r.byKey[key]
	if s == nil {
		return
	}
	if isOpening && s.offer != nil && (ack == s.offer.start || ack == s.offer.end) {
		s = r.reconnect(s)
	}
	if ack.minus(s.acked) > 0 {
		s.acked = ack
		s.gauge.acknowledged(ack, at)
	}
}

// reconnect replaces a stream by the one that was offered in its place.
func (r *reassembler) reconnect(old *stream) *stream {
	s := r.streamFor(old, old.path, old.offer)
	r.accept(s, *old.offer)
	return s
}

// streamFor returns the segment's stream: s, which is nil or has the same route,
// or one that it begins. Without a SYN a stream begins at the first bytes seen,
// so that they are not delayed.
func (r *reassembler) streamFor(s *stream, path *Path, seg *segment) *stream {
	isSYN := seg.isOpening
	if s != nil && s.owns(seg) {
		r.byUse.MoveToBack(s.use)
		s.lastUsed = seg.time
		return s
	}
	if s != nil {
		if isSYN {
			r.finish(s, seg.origin)
		}
		r.remove(s)
	}
	if len(r.byKey) == maxStreams {
		quietest := r.byUse.Front().Value.(*stream)
		if !quietest.hasEnded && seg.time.Sub(quietest.lastUsed) < activeFor {
			r.onLimit(tooManyStreams)
		}
		r.remove(quietest)
	}
	s = &stream{path: path, lastUsed: seg.time, first: seg.start, next: seg.start, acked: seg.start, hasSYN: isSYN, isStart: isSYN, isGap: !isSYN}
	s.use = r.byUse.PushBack(s)
	r.byKey[path.Route] = s
	return s
}

// owns tells a segment of this connection from one of a later connection
// between the same ports.
func (s *stream) owns(seg *segment) bool {
	if seg.isOpening {
		return seg.start == s.first && (!s.hasEnded || seg.time.Sub(s.lastUsed) < reconnectAfter)
	}
	ahead := seg.end.minus(s.next)
	if isBeforeFirst := int64(-ahead) > s.length; isBeforeFirst && (s.hasSYN || s.hasEnded) {
		return false
	}
	return ahead > -maxJump && ahead < maxJump && (!s.hasEnded || ahead <= 0)
}

func (r *reassembler) accept(s *stream, seg segment) {
	s.gauge.sent(s, &seg)
	if seg.start.minus(s.next) > 0 {
		r.hold(s, seg)
		return
	}
	r.deliver(s, &seg)
	r.release(s, seg.origin)
}

// deliver emits what is new in a segment that starts at or before s.next.
func (r *reassembler) deliver(s *stream, seg *segment) {
	fresh := seg.end.minus(s.next)
	if s.hasEnded || fresh < 0 || fresh == 0 && !seg.isFinal {
		return
	}
	old := min(s.next.minus(seg.start), len(seg.data))
	data := seg.data[old:]
	isCut := len(data) < fresh
	if old < seg.urgent && seg.urgent <= len(seg.data) { // a socket keeps it out of the stream
		data = slices.Concat(seg.data[old:seg.urgent-1], seg.data[seg.urgent:])
	}
	s.length += int64(fresh)
	r.payload = Payload{
		Path: s.path, Frame: seg.frame, Time: seg.time, Direction: seg.direction,
		Data: data, Truncated: isCut, Start: s.isStart, Gap: s.isGap, End: seg.isFinal, Health: s.gauge.read(),
	}
	s.next, s.isStart, s.isGap, s.hasEnded = seg.end, false, isCut, seg.isFinal
	r.emit(&r.payload)
}

func (r *reassembler) hold(s *stream, seg segment) {
	at := sort.Search(len(s.held), func(i int) bool { return s.held[i].start.minus(seg.start) > 0 })
	if at > 0 && s.held[at-1].end.minus(seg.end) >= 0 && !seg.isFinal {
		return // a duplicate
	}
	seg.data, seg.heldSince = bytes.Clone(seg.data), r.watch.At(seg.time)
	s.held = slices.Insert(s.held, at, seg)
	r.heldBytes += len(seg.data) + heldOverhead
	if s.wait == nil {
		s.wait = r.waiting.PushBack(s)
	}
	if len(s.held) > maxHeldSegments {
		r.onLimit(tooMuchHeld)
		r.skipHole(s)
	}
	for r.heldBytes > maxHeldBytes {
		r.onLimit(tooMuchHeld)
		r.skipHole(r.waiting.Front().Value.(*stream))
	}
}

// release delivers the held segments that no hole precedes any more. Each is
// completed by the latest frame among those before it and its own.
func (r *reassembler) release(s *stream, completedBy origin) {
	for len(s.held) > 0 && s.held[0].start.minus(s.next) <= 0 {
		seg := s.held[0]
		s.held[0] = segment{}
		s.held = s.held[1:]
		r.heldBytes -= len(seg.data) + heldOverhead
		if seg.frame > completedBy.frame {
			completedBy = seg.origin
		}
		seg.origin = completedBy
		r.deliver(s, &seg)
	}
	if len(s.held) == 0 && s.wait != nil {
		r.waiting.Remove(s.wait)
		s.held, s.wait = nil, nil
	}
}

// skipHole gives up on the bytes before the first held segment.
func (r *reassembler) skipHole(s *stream) {
	s.length += int64(s.held[0].start.minus(s.next))
	s.next, s.isStart, s.isGap = s.held[0].start, false, true
	r.release(s, s.held[0].origin)
}

func (r *reassembler) skipAllHoles(s *stream) {
	for len(s.held) > 0 {
		r.skipHole(s)
	}
}

// finish ends a stream, which may be nil, otherwise than by its FIN.
func (r *reassembler) finish(s *stream, by origin) {
	if s == nil {
		return
	}
	r.skipAllHoles(s)
	r.deliver(s, &segment{origin: by, start: s.next, end: s.next, isFinal: true})
}

func (r *reassembler) remove(s *stream) {
	r.skipAllHoles(s)
	r.byUse.Remove(s.use)
	delete(r.byKey, s.path.Route)
}

func (s *stream) isOverdue(now time.Duration) bool {
	waited := now - s.held[0].heldSince
	return waited > holeWait || waited >= ackedHoleWait && s.acked.minus(s.next) > 0
}

func (r *reassembler) expire(now Time) {
	reading := r.watch.At(now)
	for e := r.waiting.Front(); e != nil; {
		s := e.Value.(*stream)
		e = e.Next()
		for len(s.held) > 0 && s.isOverdue(reading) {
			r.skipHole(s)
		}
	}
}

func (r *reassembler) flush() {
	for r.waiting.Len() > 0 {
		r.skipHole(r.waiting.Front().Value.(*stream))
	}
}
