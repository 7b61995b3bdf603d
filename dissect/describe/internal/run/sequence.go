package run

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// numbersKept is how many of a side's latest packets wait for an ack, or to come late.
	numbersKept = 256
	// longestLoss is the leap past which numbers are taken to have started anew.
	longestLoss = 4096
	lossEvery   = time.Second
)

var lossMetric = dissect.Metric{Name: "loss", Unit: "%"}

// Counter is a sequence number, or the acknowledgement of one.
type Counter struct {
	Value, When *Expression
	Bits        int // at which it wraps
	IsAck       bool
}

// count is the value of a counter in a sound message.
type count struct {
	*Counter
	number uint64
}

func (m *machine) takeCount(c *Counter) {
	m.fuel -= c.Value.Cost() + c.When.Cost()
	if !m.isPresent(c.Value.Sole) || !c.When.holds(m) {
		return
	}
	m.absence = 0
	if d := c.Value.Run(m); d.number().IsWhole() && m.absence&noMember == 0 {
		m.counts = append(m.counts, count{c, d.bits})
	}
}

// sequence follows the numbers that one side gives its packets.
type sequence struct {
	highest, lowest int64
	recent          [numbersKept]numbered
	// expected counts the numbers that were used, and came those that were seen.
	expected, came, late int
	// These are as they stood when the loss was last measured.
	measuredAt                     capture.Time
	measuredExpected, measuredCame int
}

type numbered struct {
	number  int64
	frame   int
	time    capture.Time
	isSeen  bool
	isTimed bool // an ack of it would tell nothing more, or could be of either copy
}

func (q *sequence) nearest(c count) int64 {
	return q.highest + lead(int64(c.number), q.highest, c.Bits)
}

func (q *sequence) slot(number int64) *numbered { return &q.recent[uint64(number)%numbersKept] }

func (q *sequence) add(p *dissect.Packet, c count) {
	number := q.nearest(c)
	if leap := number - q.highest; q.expected == 0 || leap > longestLoss || leap <= -numbersKept {
		number, q.recent = int64(c.number), [numbersKept]numbered{}
		q.lowest, q.highest = number, number-1
	}
	switch old := q.slot(number); {
	case number > q.highest:
		q.expected, q.highest = q.expected+int(number-q.highest), number
	case old.isSeen && old.number == number:
		old.isTimed = old.isTimed || old.frame != p.Frame
		return
	case number < q.lowest:
		return
	default:
		q.late++
	}
	q.came++
	*q.slot(number) = numbered{number: number, frame: p.Frame, time: p.Time, isSeen: true}
}

// recordCounts measures loss and round trips from the packet just read.
func (f *flow) recordCounts(p *dissect.Packet) {
	if f.sequences == nil {
		f.sequences = new([2]sequence)
	}
	own, other := &f.sequences[p.From], &f.sequences[p.From.Other()]
	for _, c := range f.machine.counts {
		if !c.IsAck {
			own.add(p, c)
		} else if sent := other.slot(other.nearest(c)); sent.isSeen && !sent.isTimed && sent.number == other.nearest(c) {
			sent.isTimed = true
			f.out.Measure(p.Place, roundTrip, dissect.Milliseconds(max(p.Time.Sub(sent.time), 0)))
		}
	}
	if own.measuredAt == 0 {
		own.measuredAt = p.Time
	}
	if expected := own.expected - own.measuredExpected; expected > 0 && p.Time.Sub(own.measuredAt).Abs() >= lossEvery {
		lost := max(expected-(own.came-own.measuredCame), 0)
		f.out.Measure(p.Place, lossMetric, 100*float64(lost)/float64(expected))
		own.measuredAt, own.measuredExpected, own.measuredCame = p.Time, own.expected, own.came
	}
}

// Facts implements dissect.FactFinder.
func (f *flow) Facts() (facts []string) {
	if f.sequences == nil {
		return nil
	}
	for side := range f.sequences {
		if q := &f.sequences[side]; q.expected > 0 {
			facts = append(facts, fmt.Sprintf("from %s %d of %d packets lost and %d out of order", f.info.Ends[side], q.expected-q.came, q.expected, q.late))
		}
	}
	return facts
}
