package desync

import (
	"time"

	"github.com/tickshark/tickshark/capture"
)

const (
	maxIntervals     = 120
	shortestInterval = 100 * time.Millisecond
)

// traffic measures a crossing whose capture a is the sender's. The offset says
// how far b's clock is ahead at a time of a's, and both is when both ran.
func (c *crossing) traffic(offset func(capture.Time) time.Duration, both span, reliable bool) Direction {
	sent, came := c.packets[0], c.packets[1]
	d := Direction{Reliable: reliable}
	delays := make([]time.Duration, len(sent))
	arrived := make([]bool, len(sent))
	first, last := int32(len(sent)), int32(-1)
	bothAtB := both.moved(offset(both.from))
	for i, partner := range c.partners(offset) {
		switch {
		case partner < 0:
			if bothAtB.holds(came[i].time) && last >= 0 {
				d.Unmatched++
			}
		case arrived[partner]:
			d.Duplicated++
		default:
			arrived[partner] = true
			delays[partner] = max(0, came[i].time.Sub(sent[partner].time)-offset(sent[partner].time))
			if partner < last && sent[partner].id != sent[last].id {
				d.Reordered++
			}
			first, last = min(first, partner), max(last, partner)
		}
	}
	if last < 0 {
		return d
	}
	// Packets after the last arrival were lost only if b ran on for long enough.
	const longestFlight = time.Second
	for int(last+1) < len(sent) && sent[last+1].time.Add(longestFlight) < both.to {
		last++
	}
	d.sum(sent[first:last+1], arrived[first:], delays[first:])
	if reliable {
		d.Lost, d.Duplicated, d.Reordered = 0, 0, 0
	}
	return d
}

func (d *Direction) sum(sent []packet, arrived []bool, delays []time.Duration) {
	start := sent[0].time
	length := max(0, sent[len(sent)-1].time.Sub(start))
	step := max(shortestInterval, length/maxIntervals+1)
	d.Series = make([]Interval, length/step+1)
	arrivals := make([]int, len(d.Series))
	measured := delays[:0] // reuses what the loop has passed
	for i, p := range sent {
		k := min(max(0, int(p.time.Sub(start)/step)), len(d.Series)-1)
		d.Series[k].Sent++
		if arrived[i] {
			arrivals[k]++
			d.Series[k].Delay += delays[i]
			measured = append(measured, delays[i])
		} else if !d.Reliable {
			d.Series[k].Lost++
			d.Lost++
		}
	}
	for k := range d.Series {
		d.Series[k].Start = time.Duration(k) * step
		d.Series[k].Delay /= time.Duration(max(1, arrivals[k]))
	}
	measured = thinned(measured, 4*maxLags)
	d.Sent, d.Delay, d.DelayP95 = len(sent), median(measured), quantile(measured, 0.95)
}
