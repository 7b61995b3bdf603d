package desync

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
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

// directions returns what the network did to each flow, between its outermost captures.
func (c *comparison) directions() (all []Direction) {
	for _, p := range c.game.pairs {
		_, aAtEnd := c.vantages[p.a].side()
		_, bAtEnd := c.vantages[p.b].side()
		for side, d := range p.traffic {
			from := dissect.Side(side)
			d.From, d.To = c.hostAt(p.a, from).label(), c.hostAt(p.a, from.Other()).label()
			if d.FromSource, d.ToSource = p.a.source.name, p.b.source.name; from != p.aNear {
				d.FromSource, d.ToSource = d.ToSource, d.FromSource
			}
			if d.Sent > 0 && aAtEnd && bAtEnd {
				all = append(all, d)
			}
		}
	}
	if len(all) == 0 {
		all = c.endToEnd()
	}
	slices.SortStableFunc(all, func(a, b Direction) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return all
}

// endToEnd times the inputs themselves, for captures that share no flow.
func (c *comparison) endToEnd() (all []Direction) {
	for _, t := range c.tallies {
		first, last := t.lane.views[0], t.lane.views[len(t.lane.views)-1]
		if t.lane.Kind != dissect.Input || first.isLog || t.lane.unseen != "" {
			continue
		}
		var sent []packet
		var delays []time.Duration
		t.lane.walk(func(f *finding) bool {
			if left, right := &f.sides[0], &f.sides[1]; f.counts && right.frame != 0 {
				sent = append(sent, packet{time: left.time})
				delays = append(delays, max(0, right.time.Sub(left.time)-right.view.ahead+left.view.ahead))
			}
			return true
		})
		if len(sent) > 0 {
			d := Direction{From: first.from.label(), To: last.to.label(), FromSource: first.source, ToSource: last.source, Reliable: true}
			d.sum(sent, slices.Repeat([]bool{true}, len(sent)), delays)
			all = append(all, d)
		}
	}
	return all
}
