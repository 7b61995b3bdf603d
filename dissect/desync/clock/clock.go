// Package clock relates the clocks of two observers of a tie, and says what the
// timing proves about where they stood. What lies within the clocks' grain is unknown.
package clock

import (
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Relation is a tie with what its timestamps add. Sides are those of run A.
type Relation struct {
	*pair.Tie
	// Pieces bound how far B's clock is ahead, stretch by stretch, since clocks
	// drift and step. There are none if the tie holds no common moment.
	Pieces []Piece
	// Distance is set for a tie of one flow. If it is Apart, A stood nearer to side Near.
	Distance Distance
	Near     dissect.Side
	// Only holds the times of the packets that one run has and the other lacks,
	// by that run, then by sending side, and by its own clock.
	Only [2][2][]capture.Time
	// traffic is by the side that A is taken to be nearer to, then by sending side.
	traffic [2][2]desync.Direction
}

// Distance says whether two observers of a flow stood at different places.
type Distance uint8

// The distances.
const (
	Unknown  Distance = iota // the timestamps are too coarse, or show one direction only
	Together                 // packets of both directions reached them alike
	Apart
)

// Piece bounds the offset over a stretch of A's packets. Neither direction's
// packets arrive before they were sent, so it lies between their lags.
type Piece struct {
	First     int // of A's packets
	Low, High time.Duration
}

// middle is the offset if both directions are equally fast.
func (p Piece) middle() time.Duration { return p.Low + (p.High-p.Low)/2 }

// Offset returns how far B's clock was ahead for most of the time.
func (r *Relation) Offset() (offset time.Duration, ok bool) {
	var middles []time.Duration
	for _, p := range r.Pieces {
		middles = append(middles, p.middle())
	}
	return Quantile(middles, 0.5), len(middles) > 0
}

// Traffic returns what the network did to each side's packets, given the side
// that A stood nearer to. The hosts' names are left empty.
func (r *Relation) Traffic(near dissect.Side) [2]desync.Direction { return r.traffic[near] }

// Relate adds the timing to each tie.
func Relate(ties []*pair.Tie) (relations []*Relation) {
	for _, t := range ties {
		r := &Relation{Tie: t}
		if t.Flow != nil {
			r.measure(Cross(t))
		} else {
			r.boundByMoments()
		}
		relations = append(relations, r)
	}
	return relations
}

func (r *Relation) measure(c *Crossing) {
	grain := Grain(r.A) + Grain(r.B)
	r.Pieces = c.pieces(grain)
	r.Distance, r.Near = c.distance(grain)
	r.Only = c.only()
	for near := range dissect.Side(2) {
		if r.Distance == Unknown || r.Distance == Apart && near == r.Near {
			r.traffic[near] = c.traffic(near, r.Pieces)
		}
	}
}

// boundByMoments times the inputs themselves. Those that one run shows on their
// way to a relay, and the other on their way from it, bound the offset.
func (r *Relation) boundByMoments() {
	lags := map[int][]time.Duration{}
	var all []time.Duration
	for _, m := range r.Moments {
		way := sets.One(m.Streams[1].Relayed) - sets.One(m.Streams[0].Relayed)
		lag := m.Sightings[1].Time.Sub(m.Sightings[0].Time)
		lags[way], all = append(lags[way], lag), append(all, lag)
	}
	switch {
	case len(lags[1]) > 0 && len(lags[-1]) > 0:
		r.Pieces = []Piece{{Low: Quantile(lags[-1], 0.5), High: Quantile(lags[1], 0.5)}}
	case len(all) > 0:
		r.Pieces = []Piece{{Low: Quantile(all, 0.5), High: Quantile(all, 0.5)}}
	}
}

// Grain returns the step of the clock that stamped a run. A clock that gives
// many packets one stamp has its least step; any other, the steps' common divisor.
func Grain(r *record.Run) time.Duration {
	const looked, manyEqual = 1024, 20
	var divisor, least time.Duration
	steps, equal := min(r.Packets.Len(), looked)-1, 0
	for i := range steps {
		step := r.Packets.Time(i + 1).Sub(r.Packets.Time(i))
		if step <= 0 {
			equal += sets.One(step == 0)
			continue
		}
		if least == 0 || step < least {
			least = step
		}
		for step != 0 {
			divisor, step = step, divisor%step
		}
	}
	switch {
	case least == 0:
		return time.Second
	case equal*manyEqual >= steps:
		return least
	}
	return divisor
}

// Quantile reorders its argument. It returns 0 if that is empty.
func Quantile(durations []time.Duration, q float64) time.Duration {
	if len(durations) == 0 {
		return 0
	}
	slices.Sort(durations)
	return durations[int(q*float64(len(durations)-1)+0.5)]
}
