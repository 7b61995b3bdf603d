package clock

import (
	"sort"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	maxIntervals     = 120
	shortestInterval = 100 * time.Millisecond
	maxDelays        = 4096 // that a median is taken over
	// longestFlight is how long a receiver must run on to show that a packet was lost.
	longestFlight = time.Second
)

// traffic measures both directions, given the side that A stood nearer to.
func (c *Crossing) traffic(near dissect.Side, pieces []Piece) (ways [2]desync.Direction) {
	if len(pieces) > 0 {
		ways[near] = c.direction(0, near, pieces)
		ways[near.Other()] = c.direction(1, near.Other(), pieces)
	}
	return ways
}

// direction measures one side's packets, of which a run saw the sending.
func (c *Crossing) direction(run int, side dissect.Side, pieces []Piece) desync.Direction {
	d := desync.Direction{Reliable: c.reliable}
	first, last := c.arrivals(1-run, side, &d)
	if last < 0 {
		return d
	}
	sent, came := c.packets[run], c.packets[1-run]
	ranOn := came.Time(came.Len() - 1).Sub(came.Time(int(c.Partners[run][last])))
	for at := sent.Time(last); last+1 < sent.Len() && sent.Time(last+1).Sub(at).Abs()+longestFlight < ranOn; {
		last++
	}
	meter := NewMeter(sent.Time(first), sent.Time(last), (last-first)/2)
	piece := 0
	for i := first; i <= last; i++ {
		switch partner := int(c.Partners[run][i]); {
		case c.ID(run, i).From() != side:
		case partner < 0:
			meter.Lost(sent.Time(i), !c.reliable)
		default:
			inA, sign := [2]int{i, partner}[run], time.Duration(1-2*run)
			if inA < pieces[piece].First || piece+1 < len(pieces) && inA >= pieces[piece+1].First {
				piece = max(0, sort.Search(len(pieces), func(n int) bool { return pieces[n].First > inA })-1)
			}
			meter.Arrived(sent.Time(i), came.Time(partner).Sub(sent.Time(i))-sign*pieces[piece].middle())
		}
	}
	meter.Finish(&d)
	return d
}

// arrivals counts what the receiver's run shows. It returns the first and the
// last of the sender's packets that came, or -1 for the last.
func (c *Crossing) arrivals(run int, side dissect.Side, d *desync.Direction) (first, last int) {
	first, last = c.packets[1-run].Len(), -1
	for j := int(c.Overlap[run].First); j <= int(c.Overlap[run].Last); j++ {
		switch i := int(c.Partners[run][j]); {
		case c.ID(run, j).From() != side:
		case i >= 0:
			if i < last && !c.reliable && c.ID(1-run, i) != c.ID(1-run, last) {
				d.Reordered++
			}
			first, last = min(first, i), max(last, i)
		case c.IsOnly(run, j):
			d.Unmatched++
		case !c.reliable:
			d.Duplicated++
		}
	}
	return first, last
}

// Meter sums up the packets of one direction.
type Meter struct {
	start    capture.Time
	step     time.Duration
	series   []desync.Interval
	arrivals []int
	delays   []time.Duration
	// Each stride-th delay is kept.
	stride, count int
}

// NewMeter takes the times of the first and the last packet, and about how many there are.
func NewMeter(start, end capture.Time, packets int) *Meter {
	length := max(0, end.Sub(start))
	step := max(shortestInterval, length/maxIntervals+1)
	intervals := int(length/step) + 1
	return &Meter{start: start, step: step, series: make([]desync.Interval, intervals), arrivals: make([]int, intervals), stride: 1 + packets/maxDelays}
}

func (m *Meter) send(at capture.Time) (interval int) {
	interval = min(max(0, int(at.Sub(m.start)/m.step)), len(m.series)-1)
	m.series[interval].Sent++
	return interval
}

// Lost takes a packet that the receiver's capture lacks, and whether that shows a loss.
func (m *Meter) Lost(sentAt capture.Time, counts bool) {
	if interval := m.send(sentAt); counts {
		m.series[interval].Lost++
	}
}

// Arrived takes a packet that came.
func (m *Meter) Arrived(sentAt capture.Time, delay time.Duration) {
	interval := m.send(sentAt)
	m.arrivals[interval]++
	m.series[interval].Delay += max(0, delay)
	if m.count%m.stride == 0 {
		m.delays = append(m.delays, max(0, delay))
	}
	m.count++
}

// Finish fills in a direction's counts, delays and series.
func (m *Meter) Finish(d *desync.Direction) {
	for i := range m.series {
		interval := &m.series[i]
		interval.Start = time.Duration(i) * m.step
		interval.Delay /= time.Duration(max(1, m.arrivals[i]))
		d.Sent += interval.Sent
		d.Lost += interval.Lost
	}
	d.Series, d.Delay, d.DelayP95 = m.series, Quantile(m.delays, 0.5), Quantile(m.delays, 0.95)
}
