// Package place finds the host at which each observer stood. An end is unknown
// unless something proves it.
package place

import (
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Basis is what proves where an observer stood.
type Basis uint8

// The bases, in the order in which they are asked.
const (
	Unproven  Basis = iota
	Told            // by the user
	Timing          // of the packets that two observers share
	Flows           // all its flows have this host, or its one flow is a relay's client's
	Echoes          // a receiver echoes what reached it
	Replies         // the nearer host answers sooner
	Exclusion       // another observer, elsewhere, stood at the flow's other end
)

// Position is where an observer stood on a route.
type Position uint8

// The positions, from upstream down.
const (
	AtSender Position = iota
	Between           // or at an end that cannot be told
	AtReceiver
)

// Places is where the observers of one match stood.
type Places struct {
	match *compare.Match
	homes map[home]Basis
	// distances is for observers that share a flow.
	distances map[[2]*record.Observer]clock.Distance
	flows     map[*record.Observer]map[[2]*align.Host]bool // both ways round
}

type home struct {
	observer *record.Observer
	host     *align.Host
}

// Find places the observers of a match.
func Find(m *compare.Match) *Places {
	p := &Places{match: m, homes: map[home]Basis{}, distances: map[[2]*record.Observer]clock.Distance{}, flows: map[*record.Observer]map[[2]*align.Host]bool{}}
	for _, r := range m.Runs {
		if p.flows[r.Observer] == nil {
			p.flows[r.Observer] = map[[2]*align.Host]bool{}
		}
		for side := range dissect.Side(2) {
			p.flows[r.Observer][[2]*align.Host{m.HostAt(r, side), m.HostAt(r, side.Other())}] = true
		}
	}
	p.byRun(Told, func(r *record.Run) (dissect.Side, bool) { return r.SideAt(r.Observer.TakenAt) })
	p.byTiming()
	p.byRun(Flows, p.endByFlows)
	p.byEchoes()
	p.byExclusion()
	p.byRun(Replies, p.undisputed(endByReplies))
	p.byExclusion()
	return p
}

// Position returns where a track's observer stood on its route.
func (p *Places) Position(t *align.Track) Position {
	switch from, to := p.IsAt(t.Observer, t.From), p.IsAt(t.Observer, t.To); {
	case from == to:
		return Between
	case from:
		return AtSender
	}
	return AtReceiver
}

// IsAt reports whether an observer provably stood at a host's end.
func (p *Places) IsAt(o *record.Observer, h *align.Host) bool { return p.homes[home{o, h}] != Unproven }

// End returns the side of a run at which its observer stood, and what proves that.
func (p *Places) End(r *record.Run) (dissect.Side, Basis) {
	first, second := p.homes[home{r.Observer, p.match.HostAt(r, 0)}], p.homes[home{r.Observer, p.match.HostAt(r, 1)}]
	switch {
	case first != Unproven && second != Unproven:
		return 0, Unproven
	case second != Unproven:
		return 1, second
	}
	return 0, first
}

// Distance says whether two observers provably stood at different places. Short
// of timing, they did if each holds a flow of the match that the other lacks.
func (p *Places) Distance(a, b *record.Observer) clock.Distance {
	if a == b {
		return clock.Together
	}
	key := [2]*record.Observer{a, b}
	if p.distances[key] == clock.Unknown && p.holdsMore(a, b) && p.holdsMore(b, a) {
		return clock.Apart
	}
	return p.distances[key]
}

func (p *Places) holdsMore(a, b *record.Observer) bool {
	for flow := range p.flows[a] {
		if !p.flows[b][flow] {
			return true
		}
	}
	return false
}

// AreApart reports whether two tracks provably are different vantages.
func (p *Places) AreApart(a, b *align.Track) bool {
	return p.Distance(a.Observer, b.Observer) == clock.Apart
}

func (p *Places) setDistance(a, b *record.Observer, d clock.Distance) {
	d = max(d, p.distances[[2]*record.Observer{a, b}])
	p.distances[[2]*record.Observer{a, b}], p.distances[[2]*record.Observer{b, a}] = d, d
}

func (p *Places) isPlaced(r *record.Run) bool {
	return p.IsAt(r.Observer, p.match.HostAt(r, 0)) || p.IsAt(r.Observer, p.match.HostAt(r, 1))
}

func (p *Places) settle(r *record.Run, side dissect.Side, basis Basis) {
	if key := (home{r.Observer, p.match.HostAt(r, side)}); p.homes[key] == Unproven {
		p.homes[key] = basis
	}
}

// byRun places the runs that are still open by what each shows alone.
func (p *Places) byRun(basis Basis, endOf func(*record.Run) (dissect.Side, bool)) {
	for _, r := range p.match.Runs {
		if p.isPlaced(r) {
			continue
		}
		if side, ok := endOf(r); ok {
			p.settle(r, side, basis)
		}
	}
}

func (p *Places) byTiming() {
	var timed []*clock.Relation
	for _, f := range p.match.Flows {
		distance := f.Distance
		ours, ourBasis := p.End(f.A)
		theirs, theirBasis := p.End(f.B)
		switch {
		case ourBasis == Told && theirBasis == Told && ours == theirs^f.Flow.Flip:
			distance = clock.Together
		case ourBasis == Told && theirBasis == Told:
			distance = clock.Apart
		case ourBasis != Told && theirBasis != Told && distance == clock.Apart:
			timed = append(timed, f)
		case distance == clock.Unknown && areFlaggedApart(f):
			distance = clock.Apart
		}
		p.setDistance(f.A.Observer, f.B.Observer, distance)
	}
	for _, f := range timed {
		p.settle(f.A, f.Near, Timing)
		p.settle(f.B, f.Near.Other()^f.Flow.Flip, Timing)
	}
}

// areFlaggedApart reports whether the packets that left one observer came in at
// the other. That does not say which stood at which end, since the host's side of
// a veth or a tap mirrors the flags.
func areFlaggedApart(f *clock.Relation) bool {
	ours, weHave := f.A.Outbound()
	theirs, theyHave := f.B.Outbound()
	return weHave && theyHave && ours != theirs^f.Flow.Flip
}

// byExclusion places the other observer of each flow that has one placed.
func (p *Places) byExclusion() {
	for _, f := range p.match.Flows {
		distance := p.Distance(f.A.Observer, f.B.Observer)
		for _, runs := range [2][2]*record.Run{{f.A, f.B}, {f.B, f.A}} {
			side, basis := p.End(runs[0])
			if basis == Unproven || distance == clock.Unknown || p.isPlaced(runs[1]) {
				continue
			}
			if distance == clock.Apart {
				side, basis = side.Other(), Exclusion
			}
			p.settle(runs[1], side^f.Flow.Flip, basis)
		}
	}
}

// endByFlows finds the one host that all of an observer's several flows share.
// A lone flow from a relay is a client's, since the relay's capture would hold
// the other observers' flows too.
func (p *Places) endByFlows(r *record.Run) (dissect.Side, bool) {
	flows := p.flows[r.Observer]
	isAlone := len(flows) == 2 && len(p.match.Observers) > 1 && !slices.ContainsFunc(p.match.Flows, func(f *clock.Relation) bool { return f.A == r || f.B == r })
	var fits [2]bool
	for side := range dissect.Side(2) {
		host := p.match.HostAt(r, side)
		fits[side] = len(flows) > 2 && slices.ContainsFunc(p.match.Runs, func(other *record.Run) bool { return other != r && other.IsBeside(r) })
		for flow := range flows {
			fits[side] = fits[side] && slices.Contains(flow[:], host)
		}
		if isAlone {
			fits[side] = slices.ContainsFunc(r.Streams, func(s *record.Stream) bool { return s.Relayed && s.Kind == dissect.Input && s.From != side })
		}
	}
	return dissect.Side(sets.One(fits[1])), fits[0] != fits[1]
}

// byEchoes uses conflicts. Observers that saw one packet differently stood
// apart, and if only one saw what the receiver echoed, it was the nearer to it.
func (p *Places) byEchoes() {
	for _, s := range p.match.Inputs {
		for i := range s.Conflicts {
			c := &s.Conflicts[i]
			if c.Versions < 2 || len(p.match.Flows) == 0 {
				continue
			}
			only := sets.Filter(c.Copies, func(own compare.Copy) bool { return own.Track.Kind == dissect.Input && len(c.Of(own.Track)) == 1 })
			for a, b := range sets.Pairs(only, only) {
				if a.Track.Route == b.Track.Route && a.Version != b.Version && p.Distance(a.Track.Observer, b.Track.Observer) != clock.Apart {
					p.setDistance(a.Track.Observer, b.Track.Observer, clock.Apart)
				}
				if a.Track.Route == b.Track.Route && isEchoed(c, b) && !isEchoed(c, a) && !p.isPlaced(a.Track.Runs[0]) && !p.isPlaced(b.Track.Runs[0]) {
					p.homes[home{a.Track.Observer, a.Track.From}], p.homes[home{b.Track.Observer, b.Track.To}] = Echoes, Echoes
				}
			}
		}
	}
}

func isEchoed(c *compare.Conflict, offer compare.Copy) bool {
	return slices.ContainsFunc(c.Copies, func(echo compare.Copy) bool { return echo.Track.Kind == dissect.Echo && echo.Version == offer.Version })
}

// undisputed refuses an end that another observer of the flow claims too, unless
// the two stood together.
func (p *Places) undisputed(endOf func(*record.Run) (dissect.Side, bool)) func(*record.Run) (dissect.Side, bool) {
	return func(r *record.Run) (dissect.Side, bool) {
		side, ok := endOf(r)
		return side, ok && !slices.ContainsFunc(p.match.Flows, func(f *clock.Relation) bool {
			if f.A != r && f.B != r || f.Distance == clock.Together {
				return false
			}
			ours, weClaim := endOf(f.A)
			theirs, theyClaim := endOf(f.B)
			return weClaim && theyClaim && ours == theirs^f.Flow.Flip
		})
	}
}

// endByReplies finds the host that clearly answers sooner: the other's answers
// have to cross the network twice.
func endByReplies(r *record.Run) (dissect.Side, bool) {
	const leastReplies, prompt = 3, 0.25
	if min(len(r.Replies[0]), len(r.Replies[1])) < leastReplies {
		return 0, false
	}
	var delays [2]time.Duration
	for side, replies := range r.Replies {
		delays[side] = clock.Quantile(slices.Clone(replies), prompt)
	}
	near := dissect.Side(sets.One(delays[1] < delays[0]))
	// An answer that takes no time at all shows only that the clock is coarse.
	return near, delays[near] > 0 && 3*delays[near] <= 2*delays[near.Other()]
}
