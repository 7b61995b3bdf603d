package transport

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var (
	roundTrip = dissect.RoundTrip(0)
	heldBack  = dissect.Metric{Name: "held up by a loss", Unit: "ms"}
)

// remembered is how many of a side's reliable pieces can be matched with their
// resends and acknowledgements.
const remembered = 512

// meter times and counts the reliable pieces that one side sends.
type meter struct {
	recent       *[remembered]sending
	sent, resent int
	isStalled    bool // it has been said, and nothing has got through since
}

// sending is the latest copy of a piece.
type sending struct {
	number, stamp   uint32
	first, latest   capture.Time
	isUsed, isAcked bool
}

func (m *meter) slot(number uint32) *sending {
	if m.recent == nil {
		m.recent = new([remembered]sending)
	}
	return &m.recent[(number+number>>16*61)%remembered]
}

// Sent records a copy of a reliable piece. The stamp is the sender's clock,
// which tells a resend from a copy that the network made.
func (c *Conn) Sent(at dissect.Place, number, stamp uint32) {
	m := &c.meters[at.From]
	s := m.slot(number)
	if !s.isUsed || s.number != number {
		*s = sending{number: number, stamp: stamp, first: at.Time, latest: at.Time, isUsed: true}
		m.sent++
		return
	}
	if s.stamp == stamp {
		return
	}
	m.resent++
	s.stamp, s.latest, s.isAcked = stamp, at.Time, false
	if waited := at.Time.Sub(s.first); waited >= c.stallAfter {
		c.stall(at, resending, waited)
	}
}

// Acked records that at's sender acknowledges the copy with this number and stamp.
func (c *Conn) Acked(at dissect.Place, number, stamp uint32) {
	m := &c.meters[at.From.Other()]
	s := m.slot(number)
	if !s.isUsed || s.number != number || s.stamp != stamp || s.isAcked {
		return
	}
	s.isAcked = true
	if at.Time.Sub(s.first) < c.stallAfter {
		m.isStalled = false
	}
	c.roundTrip(at, at.Time.Sub(s.latest))
}

// roundTrip records how long at's sender took to answer.
func (c *Conn) roundTrip(at dissect.Place, took time.Duration) {
	if took >= 0 {
		c.Out.Measure(at, roundTrip, dissect.Milliseconds(took))
	}
}

// heldUp records how long later data waited for the piece that came at this place.
func (c *Conn) heldUp(at dissect.Place, waited time.Duration) {
	c.Out.Measure(at, heldBack, dissect.Milliseconds(max(waited, 0)))
	if waited >= c.stallAfter {
		c.stall(at, "messages from %s to %s waited %v for a lost one", waited)
	} else {
		c.meters[at.From].isStalled = false
	}
}

// MeasureTCP records how the connection under a layer fares.
func (c *Conn) MeasureTCP(p *dissect.Packet) {
	if c.Flow.Over != "" || len(p.Data) == 0 {
		return
	}
	m := &c.meters[p.From]
	m.sent++
	m.resent += p.Health.Resends
	if p.Health.RoundTrip > 0 {
		answer := p.Place
		answer.From = p.From.Other()
		c.roundTrip(answer, p.Health.RoundTrip)
		m.isStalled = false
	}
	if p.Health.Resending >= c.stallAfter {
		c.stall(p.Place, resending, p.Health.Resending)
	}
	if p.Health.HeldUp > 0 {
		c.heldUp(p.Place, p.Health.HeldUp)
	}
}

const resending = "%s has been resending to %s for %v"

func (c *Conn) stall(at dissect.Place, format string, waited time.Duration) {
	if m := &c.meters[at.From]; !m.isStalled {
		m.isStalled = true
		c.Out.Alert(at, stallAlert(c.name), fmt.Sprintf(format, at.Src(), at.Dst(), waited.Round(time.Millisecond)))
	}
}

// Resends says, as facts, how many of its pieces each side was seen to resend.
func (c *Conn) Resends(pieces string) (facts []string) {
	for side, m := range c.meters {
		if m.sent > 0 {
			facts = append(facts, fmt.Sprintf("%s sent %d %s and %d resends", c.Flow.Ends[side], m.sent, pieces, m.resent))
		}
	}
	return facts
}
