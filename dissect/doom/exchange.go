package doom

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

var roundTripMetric = dissect.RoundTrip(0)

// question is a message that the other side answers at once.
type question struct {
	time   capture.Time // of its first copy
	copies int          // 0 once it is answered
}

func (q *question) ask(now capture.Time) {
	q.copies++
	if q.copies == 1 {
		q.time = now
	}
}

// exchanges follows the questions of one direction.
type exchanges struct {
	syn, query, disconnect question

	// One reliable message is in flight at a time.
	reliable    question
	sequence    uint8 // of the newest
	hasSequence bool
	wasTold     bool
}

func (e *exchanges) isRepeat(sequence uint8) bool {
	return e.hasSequence && int8(sequence-e.sequence) <= 0
}

// timeExchanges follows the reliable layer, and measures round trips.
func (c *connection) timeExchanges(p *dissect.Packet, m *message, how reading) {
	own, other := &c.exchanges[how.direction], &c.exchanges[how.direction.other()]
	if m.reliable {
		c.sendReliable(p, m, how)
	}
	switch m.kind {
	case kindSyn, kindRejected:
		if how.direction == up {
			own.syn.ask(p.Time)
		} else {
			c.answer(p, &other.syn)
		}
	case kindQuery:
		own.query.ask(p.Time)
	case kindQueryResponse:
		c.answer(p, &other.query)
	case kindDisconnect:
		own.disconnect.ask(p.Time)
	case kindDisconnectAck:
		c.answer(p, &other.disconnect)
	case kindReliableAck:
		if m.number == other.sequence+1 {
			c.answer(p, &other.reliable)
		}
	}
}

func (c *connection) sendReliable(p *dissect.Packet, m *message, how reading) {
	e := &c.exchanges[how.direction]
	if !how.repeat {
		e.sequence, e.hasSequence, e.wasTold = m.sequence, true, false
		e.reliable = question{time: p.Time, copies: 1}
		return
	}
	c.counts.repeats++
	if m.sequence != e.sequence {
		return
	}
	if e.reliable.copies > 0 {
		e.reliable.copies++
	}
	if waited := p.Time.Sub(e.reliable.time); waited >= lateAfter && !e.wasTold {
		e.wasTold = true
		c.out.Alert(p.Place, unackedAlert, fmt.Sprintf("%s has been repeating its %s (reliable #%d) for %s: no acknowledgement from %s has reached it",
			c.senderLabel(how.direction), kindNames[m.kind], m.sequence, waited.Round(100*time.Millisecond), c.senderLabel(how.direction.other())))
	}
}

// answer measures a round trip, unless it is unclear which copy was answered.
func (c *connection) answer(p *dissect.Packet, q *question) {
	delay, copies := p.Time.Sub(q.time), q.copies
	q.copies = 0
	if copies != 1 || delay < 0 || delay > lateAfter {
		return
	}
	c.link.Reply(p, delay)
	c.out.Measure(p.Place, roundTripMetric, dissect.Milliseconds(delay))
	c.roster.update(p.Place, p.Src(), func(e *entry) {
		// A client that is loading answers late, so the least is the truest.
		if e.RoundTrip == 0 || delay < e.RoundTrip {
			e.RoundTrip = delay
		}
	})
}
