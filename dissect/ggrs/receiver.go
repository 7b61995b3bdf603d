package ggrs

import (
	"bytes"
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/resend"
)

const (
	// defaultKept is twice GGRS's default prediction window.
	defaultKept = 16
	// quietTicks without a conflict end one fault's run of them.
	quietTicks = 64
)

// receiver follows the host that takes a stream. It decodes each message on its
// own record of the base and keeps a tick's first copy, so one altered copy
// spoils later ticks too.
//
// A record becomes a sample once the sender has moved past it, since later copies
// and acks decide what it is worth.
type receiver struct {
	stream  *stream
	records []record // a ring, by tick
	ledger  resend.Ledger
	acked   int64
	// kept is how far before its newest record the receiver has a base. Acks show
	// where a game keeps more than the default.
	kept int64

	// A run is ticks that hang together by their bases.
	isRunning    bool
	base, newest int64 // the tick before the run's first, and its last
	taken        int64 // the newest tick that is not of an ignored message
	// isMasked means that the records are right only up to an XOR with a constant.
	isMasked bool
	strays   int // messages in a row whose base lies beyond the run

	next     int64 // the tick that is to become a sample next
	afterGap bool
	size     int   // of the last sample
	sureFrom int64 // the tick after the last unsure sample, or 0
	fault    fault
}

// fault is the latest run of conflicts, which one altered record causes.
type fault struct {
	// That record is of a tick from oldest to first, where the conflicts begin.
	oldest, first, end int64
	// isUnsure means that the receiver may not have used it.
	isUnsure bool
}

// standing says whether the receiver used the copy that a record is from.
type standing uint8

const (
	used standing = iota
	// ignored is for a message whose base the receiver should lack, until an ack
	// shows otherwise.
	ignored
	// doubtful means that the receiver may have used a copy that the capture lacks.
	doubtful
)

type record struct {
	value []byte
	origin
	isConfirmed bool // another message agrees
	isContested bool // another message differs
}

// origin is the message that a record is from.
type origin struct {
	frame       int
	time        capture.Time
	start, last int64
	standing    standing
}

func (r *receiver) at(tick int64) *record { return &r.records[tick&maxRecords] }

// take reads an input message that has at least one entry.
func (r *receiver) take(at dissect.Place, start int64, entries []byte) {
	packing, d := r.stream.layout.packing, r.stream.flow.dissector
	from := origin{frame: at.Frame, time: at.Time, start: start, last: start + int64(packing.count(entries)) - 1}
	if !r.admit(at, &from) {
		return
	}
	r.ledger.Saw(from.last)
	r.releaseUpTo(from.last - maxRecords)
	if !r.isRunning {
		return
	}
	base := r.at(start - 1)
	d.record = append(d.record[:0], base.value...)
	for tick := start; tick <= from.last; tick++ {
		var entry []byte
		entry, entries = packing.cut(entries)
		d.record = packing.decode(d.record, base.value, entry)
		if !r.takeCopy(tick, d.record, &from) {
			r.conflict(at, tick, start)
		}
	}
	if from.standing != ignored {
		r.taken = max(r.taken, from.last)
	}
	r.releaseUpTo(start - 1)
}

// admit reports whether the capture has a message's base, and sets its standing.
func (r *receiver) admit(at dissect.Place, from *origin) bool {
	base := from.start - 1
	if r.isRunning && base > r.newest {
		// A sender's base has been acknowledged, so the capture has a gap. Or the
		// start is damaged, which one message cannot rule out.
		r.strays++
		if base > r.acked && r.strays < 2 {
			return false
		}
		r.stream.flow.out.Alert(at, gapAlert, fmt.Sprintf("the capture lacks ticks %d to %d from %s", r.newest+1, base, at.Src()))
		r.flush()
	}
	r.strays = 0
	switch {
	case !r.isRunning:
		r.beginRun(at, from)
	case base < max(r.base, r.newest-maxRecords):
		return false
	case base < r.taken-r.kept, base == r.base && base != noTick && !r.isMasked: // an input delay leaves it no such record
		from.standing = ignored
	}
	return true
}

func (r *receiver) beginRun(at dissect.Place, from *origin) {
	s := r.stream
	r.isMasked = r.next > 0 || !s.beginsAt(from.start)
	r.isRunning, r.afterGap = true, r.isMasked
	r.base, r.newest, r.taken = from.start-1, from.start-1, from.start-1
	r.next = max(r.next, from.start)
	*r.at(r.base) = record{}
	if r.isMasked {
		from.standing = doubtful
	} else {
		s.addDelay(at, from.start)
	}
}

// takeCopy keeps the first copy of a tick, and reports whether a later one fits it.
func (r *receiver) takeCopy(tick int64, value []byte, from *origin) bool {
	held := r.at(tick)
	replacesIgnored := held.standing == ignored && from.standing == used
	switch {
	case tick > r.newest:
		r.newest = tick
		*held = record{value: append(held.value[:0], value...), origin: *from}
		if tick <= r.acked {
			held.standing = doubtful
		}
	case bytes.Equal(held.value, value):
		held.isConfirmed = held.isConfirmed || held.start != from.start || held.last != from.last
		if replacesIgnored {
			held.start, held.last, held.standing = from.start, from.last, used
		}
	case replacesIgnored:
		*held = record{value: append(held.value[:0], value...), origin: *from}
		return false
	default:
		return false
	}
	return true
}

func (r *receiver) conflict(at dissect.Place, tick, start int64) {
	held, base := r.at(tick), r.at(start-1)
	held.isContested = true
	if base.standing != used && !base.isConfirmed { // the base may be what is wrong
		held.standing = doubtful
	}
	if tick >= r.fault.end {
		r.fault = fault{oldest: max(0, min(start, held.start)-1), first: max(tick, r.next)}
		r.stream.flow.out.Alert(at, conflictAlert, fmt.Sprintf("two copies of tick %d from %s differ, so a message was altered; the receiver uses the one in %s",
			tick, at.Src(), at.Cite(held.frame)))
	}
	r.fault.end = max(r.fault.end, tick+quietTicks)
}

// acknowledge takes the receiver's word for its newest tick. It sends one for
// each message that it decodes, so an ack that ends none of the capture's
// messages is of one that the capture lacks.
func (r *receiver) acknowledge(ack int64) {
	first := max(r.acked+1, r.next)
	if ack <= r.acked {
		return
	}
	r.acked = ack
	r.ledger.Acked(ack)
	if !r.isRunning || ack < first {
		return
	}
	cutThrough := r.at(ack).origin
	if ack <= r.newest && cutThrough.standing == ignored && cutThrough.last == ack {
		r.kept = max(r.kept, r.taken-(cutThrough.start-1))
	}
	r.taken = max(r.taken, min(ack, r.newest))
	for tick := first; tick <= r.newest; tick++ {
		switch held := r.at(tick); {
		case held.standing == ignored && held.last == ack:
			held.standing = used
		case held.standing == ignored && tick <= ack, ack < held.last && held.frame == cutThrough.frame && ack <= r.newest:
			held.standing = doubtful
		}
	}
}

// flush ends the run.
func (r *receiver) flush() {
	r.releaseUpTo(r.newest)
	r.isRunning = false
}

// releaseUpTo turns records into samples.
func (r *receiver) releaseUpTo(last int64) {
	for ; r.isRunning && r.next <= min(last, r.newest); r.next++ {
		held := r.at(r.next)
		isLone := held.isContested || !held.isConfirmed // copies that all agree stand for those that the capture lacks
		isUnsure := isLone && held.standing != used
		mayLack := isLone && r.ledger.MayLack(r.next)
		if isUnsure || mayLack {
			r.sureFrom = r.next + 1
		}
		if r.next == r.fault.first {
			r.fault.isUnsure = r.sureFrom > r.fault.oldest
		}
		isResized := r.isMasked && len(held.value) != r.size // which changes the mask
		r.stream.addInputs(dissect.Sample{
			Tick: r.next, Frame: held.frame, Time: held.time, Value: held.value, AfterGap: r.afterGap || isResized,
			Unsure: isUnsure || mayLack || r.fault.isUnsure && r.next < r.fault.end,
		}, r.isMasked)
		// If an unsure record is wrong and no copy contests it, what follows is wrong alike.
		r.isMasked, r.afterGap, r.size = r.isMasked || isUnsure, isUnsure, len(held.value)
		if isUnsure && held.isContested {
			r.stream.flow.out.Unread(r.stream.place(held.frame, held.time), "copies of an input that differ, where the capture may lack the one that was used")
			r.isRunning = false
		}
	}
}

func (s *stream) place(frame int, time capture.Time) dissect.Place {
	return dissect.Place{Flow: s.flow.info, From: s.from, Frame: frame, Time: time}
}
