// Package resend serves protocols whose sender makes one message for each new
// tick, and repeats in it all the ticks that have not been acknowledged.
package resend

// reach is how many ticks a Ledger remembers.
const reach = 256

// Ledger tells whether a capture holds every message from which the receiver
// can have taken a tick. A message that it lacks may have been lost, or only
// dropped by the capture: nothing tells the two apart. The zero value has seen nothing.
type Ledger struct {
	entries [reach]entry
	highest int64 // of any message or ack
}

type entry struct {
	tick             int32
	isSeen, wasAcked bool
}

func (l *Ledger) at(tick int64) *entry {
	e := &l.entries[tick&(reach-1)]
	if e.tick != int32(tick) {
		*e = entry{tick: int32(tick)}
	}
	return e
}

// Saw notes a message by its last tick. One that comes after its ack is not the
// one that the receiver took.
func (l *Ledger) Saw(last int64) {
	e := l.at(last)
	e.isSeen = e.isSeen || !e.wasAcked
	l.highest = max(l.highest, last)
}

// Acked notes the receiver's word that a tick was its newest.
func (l *Ledger) Acked(tick int64) {
	l.at(tick).wasAcked = true
	l.highest = max(l.highest, tick)
}

// MayLack reports whether the receiver may have had a tick from a message that
// the capture lacks. The first ack from that tick on rules out all later messages.
func (l *Ledger) MayLack(tick int64) bool {
	for last := tick; last <= l.highest; last++ {
		e := l.entries[last&(reach-1)]
		if e.tick != int32(last) || !e.isSeen {
			return true
		}
		if e.wasAcked {
			break
		}
	}
	return false
}
