package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/place"
)

// directions returns what the network did to each flow that was seen at both ends.
func (w words) directions() (all []desync.Direction) {
	for _, f := range w.Flows {
		near, ourBasis := w.Places.End(f.A)
		far, theirBasis := w.Places.End(f.B)
		if ourBasis == place.Unproven || theirBasis == place.Unproven || near == far^f.Flow.Flip {
			continue
		}
		for side, d := range f.Traffic(near) {
			from := dissect.Side(side)
			d.From, d.To = w.host(w.HostAt(f.A, from)), w.host(w.HostAt(f.A, from.Other()))
			d.FromSource, d.ToSource = f.A.Observer.Name, f.B.Observer.Name
			if from != near {
				d.FromSource, d.ToSource = d.ToSource, d.FromSource
			}
			if d.Sent > 0 {
				all = append(all, d)
			}
		}
	}
	if len(w.Flows) == 0 {
		for _, p := range w.Paths {
			if d, ok := w.endToEnd(p); ok {
				all = append(all, d)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b desync.Direction) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return all
}

// endToEnd times the inputs themselves, for captures that share no flow.
func (w words) endToEnd(p *judge.Path) (d desync.Direction, ok bool) {
	first, last := p.Tracks()[0], p.Own[len(p.Own)-1]
	if p.Checked == 0 || p.Series.IsRemainder || w.Role(p, first) != desync.Sent || w.Role(p, last) != desync.Received {
		return d, false
	}
	offset := w.Ahead(last.Observer) - w.Ahead(first.Observer)
	meter := clock.NewMeter(first.Runs[0].Start, first.Runs[len(first.Runs)-1].End, p.Checked)
	for tick := range compare.Walk([]*align.Track{first, last}, math.MinInt64) {
		if sent, came := tick.Of(first), tick.Of(last); len(sent) > 0 && len(came) > 0 && came[0].Frame != 0 {
			meter.Arrived(sent[0].Time, came[0].Time.Sub(sent[0].Time)-offset)
		}
	}
	d = desync.Direction{From: w.host(first.From), To: w.host(last.To), FromSource: first.Observer.Name, ToSource: last.Observer.Name, Reliable: true}
	meter.Finish(&d)
	return d, true
}
