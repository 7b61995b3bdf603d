package lockstep

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// slowRun is how far slow round trips must outnumber fast ones, which count
	// double, before jitter is ruled out.
	slowRun = 16
	// A storm is stormFactor times as many packets for each word as the
	// calmest stormWindow words had, and at least stormFloor.
	stormWindow = 16
	stormFactor = 3
	stormFloor  = 8
)

// health watches a match for stalls and storms.
type health struct {
	lastPacket capture.Time

	windowWords, windowPackets int
	calmest, stormTold         int // packets in a window; 0 before the first
}

// pace is how one side gets on with its words and its answers.
type pace struct {
	lastWord, lastPacket capture.Time
	repeats              int // packets since its last new word
	slowness             int
	stalled, slowTold    bool
}

func (f *flow) measure(p *dissect.Packet, own *pace, roundTrip time.Duration) {
	f.link.Reply(p, roundTrip)
	f.out.Measure(p.Place, f.roundTrip, dissect.Milliseconds(roundTrip))
	if roundTrip <= f.maxLatency {
		own.slowness = max(0, own.slowness-2)
		own.slowTold = own.slowTold && own.slowness > 0
		return
	}
	own.slowness = min(own.slowness+1, 4*slowRun)
	if own.slowness >= slowRun && !own.slowTold {
		own.slowTold = true
		f.out.Alert(p.Place, slowAlert, fmt.Sprintf("round trips to %s keep above %s; this one took %s",
			p.Src(), f.maxLatency, roundTrip.Round(100*time.Microsecond)))
	}
}

func (f *flow) checkHealth(p *dissect.Packet, own *pace, isNewWord bool) {
	h := &f.health
	wasStalled := f.peers[0].pace.stalled || f.peers[1].pace.stalled
	// A silence is not packets flowing: it may be a hole in the capture.
	if isNewWord || p.Time.Sub(own.lastPacket) >= f.stallAfter && own.repeats < 2 {
		own.lastWord, own.repeats, own.stalled = p.Time, 0, false
	} else {
		own.repeats++
	}
	own.lastPacket, h.lastPacket = p.Time, p.Time
	if wasStalled { // its resends are no storm
		h.windowWords, h.windowPackets = 0, 0
	}
	h.windowPackets++
	if isNewWord {
		f.countWord(p)
	} else if own.repeats >= 2 && !own.stalled && f.hasStalled(own.lastWord, p.Time) {
		own.stalled = true
		if !wasStalled {
			f.out.Alert(p.Place, stallAlert, fmt.Sprintf("no new word from %s for %s while packets flow: %s",
				p.Src(), p.Time.Sub(own.lastWord).Round(100*time.Millisecond), f.whoWaits(p.Time)))
		}
	}
}

// hasStalled allows for timestamps in whole seconds, in which one tick of the
// clock would pass for a stall.
func (f *flow) hasStalled(since, now capture.Time) bool {
	const second = capture.Time(time.Second)
	waited := now.Sub(since)
	return waited >= f.stallAfter && (now%second != 0 || since%second != 0 || waited >= f.stallAfter+time.Second)
}

func (f *flow) countWord(p *dissect.Packet) {
	h := &f.health
	h.windowWords++
	if h.windowWords < stormWindow {
		return
	}
	packets := h.windowPackets
	h.windowWords, h.windowPackets = 0, 0
	if h.calmest == 0 || packets < h.calmest {
		h.calmest = packets
	}
	if packets >= max(stormFactor*h.calmest, stormFloor*stormWindow, 4*h.stormTold) {
		h.stormTold = packets
		f.out.Alert(p.Place, stormAlert, fmt.Sprintf("each word now takes %.1f packets, up from %.1f: every duplicate draws an answer, and so breeds more",
			float64(packets)/stormWindow, float64(h.calmest)/stormWindow))
	}
}

func (f *flow) whoWaits(now capture.Time) string {
	var text string
	for side := range dissect.Side(2) {
		sender, w := &f.peers[side], &f.peers[side].newest
		self, other := f.info.Ends[side], f.info.Ends[side.Other()]
		var clause string
		switch {
		case w.number == 0 || now.Sub(sender.pace.lastWord) < f.stallAfter/2:
			continue
		case w.rightEcho:
			clause = fmt.Sprintf("%s does not go on, though this capture holds the echo of its word #%d", self, w.number)
		case w.wrongEcho:
			clause = fmt.Sprintf("%s waits for %s to echo 0x%04x (word #%d), and gets 0x%04x", self, other, w.value, w.number, w.wrongValue)
		default:
			clause = fmt.Sprintf("%s waits for %s to echo word #%d", self, other, w.number)
		}
		if text != "" {
			text += "; "
		}
		text += clause
	}
	return text
}
