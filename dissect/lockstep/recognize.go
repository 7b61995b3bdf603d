package lockstep

import (
	"time"

	"github.com/tickshark/tickshark/dissect"
)

// Parity passes one random packet in 256, and any packet of zeros, so the
// evidence has to come from how the signa of several packets relate.

// evidence is what the held packets of a flow show.
type evidence struct {
	valid, invalid int
	echoes         [2]int // packets that echo a signum that the other side offered
	steps          int    // times that a signum rose about as fast as the capture's clock
	openings       int    // packets that offer a word and echo nothing
}

// Recognize implements dissect.Dissector.
func (*dissector) Recognize(p dissect.Probe) dissect.Recognition {
	if p.Forced {
		return dissect.Yes
	}
	if first := dissect.Split(p.Packets[:1], partsOf)[0]; len(first.Data) != statusSize {
		return dissect.No
	}
	e := weigh(dissect.Split(p.Packets, partsOf))
	switch {
	case e.invalid > 2*e.valid+4:
		return dissect.No
	case e.echoes[0] > 0 && e.echoes[1] > 0 && e.valid >= 3,
		e.steps >= 12 && e.valid > e.invalid,                     // one direction only
		p.Final && e.invalid == 0 && e.echoes[0]+e.echoes[1] > 0, // a very short capture
		p.Final && e.invalid == 0 && e.steps >= 3,
		e.openings >= 8 && e.openings == e.valid && e.invalid <= e.valid/4: // nobody answers
		return dissect.Yes
	}
	return dissect.Maybe
}

// partsOf takes joined datagrams apart.
func partsOf(p *dissect.Packet) []dissect.Packet { return p.Parts(statusSize, isPlausible) }

func weigh(packets []dissect.Packet) evidence {
	var e evidence
	var last [2]*dissect.Packet
	for i := range packets {
		p := &packets[i]
		if !isPlausible(p.Data) {
			e.invalid++
			continue
		}
		e.valid++
		s := readStatus(p.Data)
		if isOffered(s, packets[max(0, i-16):i], p.From.Other()) {
			e.echoes[p.From]++
		}
		if previous := last[p.From]; previous != nil {
			before, elapsed := readStatus(previous.Data), p.Time.Sub(previous.Time)
			if keepsTime(s.Signum-before.Signum, elapsed) && keepsTime(s.EchoSignum-before.EchoSignum, elapsed) {
				e.steps++
			}
		}
		if s.EchoSignum == 0 && s.Signum > 0xff && (last[p.From] == nil || readStatus(last[p.From].Data) == s) {
			e.openings++
		}
		last[p.From] = p
	}
	return e
}

func isPlausible(data []byte) bool {
	if len(data) != statusSize || !parityHolds(data) {
		return false
	}
	s := readStatus(data)
	return s.Signum != 0 && (s.EchoSignum != 0 || s.Echo == 0)
}

// isOffered reports whether one of the packets offers what s echoes. A packet
// that merely bounces back, as from an echo server, does not count.
func isOffered(s Status, packets []dissect.Packet, from dissect.Side) bool {
	for i := range packets {
		if p := &packets[i]; p.From == from && isPlausible(p.Data) {
			if offer := readStatus(p.Data); offer.Signum == s.EchoSignum && offer != s {
				return true
			}
		}
	}
	return false
}

// keepsTime reports whether a signum's rise fits a millisecond clock.
func keepsTime(rise uint32, elapsed time.Duration) bool {
	clock := time.Duration(rise) * time.Millisecond
	return rise > 0 && clock >= elapsed/4 && clock <= 4*elapsed+50*time.Millisecond
}
