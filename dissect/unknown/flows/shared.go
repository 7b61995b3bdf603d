package flows

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/pair"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Comparison is the flows that the captures share. If it NeedsPackets, it must
// be given them once more before it is asked for its Flows.
type Comparison struct {
	shared []*shared
	wanted map[key]*fetch
	open   map[*dissect.Flow]*fetch
}

// shared is one flow in two captures. Runs are 0 for A and 1 for B; sides are A's.
type shared struct {
	*clock.Relation
	crossing *clock.Crossing
	flows    [2]*flow
	// near is the side at which A stood, if isPlaced.
	near     dissect.Side
	isPlaced bool
	suspects []suspect
	fetches  [2]*fetch
}

// Compare pairs the flows that no protocol claimed later on, the busiest first.
func (r *Recorder) Compare() *Comparison {
	var runs []*record.Run
	for _, o := range r.observers {
		runs = append(runs, slices.DeleteFunc(o.Runs(), func(run *record.Run) bool { return run.Flow.Protocol != "" })...)
	}
	ties := slices.DeleteFunc(pair.Ties(runs), func(t *pair.Tie) bool { return t.Flow == nil })
	slices.SortStableFunc(ties, func(a, b *pair.Tie) int { return b.Weight - a.Weight })
	type place struct {
		run   *record.Run
		other *record.Observer
	}
	isTaken := map[place]bool{}
	ties = slices.DeleteFunc(ties, func(t *pair.Tie) bool {
		a, b := place{t.A, t.B.Observer}, place{t.B, t.A.Observer}
		if isTaken[a] || isTaken[b] {
			return true
		}
		isTaken[a], isTaken[b] = true, true
		return false
	})
	c := &Comparison{wanted: map[key]*fetch{}, open: map[*dissect.Flow]*fetch{}}
	for _, relation := range clock.Relate(ties) {
		s := &shared{Relation: relation, crossing: clock.Cross(relation.Tie), flows: [2]*flow{r.flows[relation.A.Flow], r.flows[relation.B.Flow]}}
		s.place()
		s.findSuspects()
		c.want(s)
		c.shared = append(c.shared, s)
	}
	return c
}

func (s *shared) runs() [2]*record.Run { return [2]*record.Run{s.A, s.B} }

func (s *shared) place() {
	s.near, s.isPlaced = s.Near, s.Distance == clock.Apart
	if side, ok := s.A.SideAt(s.A.Observer.TakenAt); ok && s.A.Observer.TakenAt.IsValid() {
		s.near, s.isPlaced = side, true
	} else if side, ok := s.B.SideAt(s.B.Observer.TakenAt); ok && s.B.Observer.TakenAt.IsValid() {
		s.near, s.isPlaced = (side ^ s.Flow.Flip).Other(), true
	}
}

// senderOf returns the run that saw a side's packets first.
func (s *shared) senderOf(side dissect.Side) int {
	if s.isPlaced && side != s.near {
		return 1
	}
	return 0
}

// isGameLike reports whether a flow is a steady stream of small packets, and no
// well-known service's.
func (s *shared) isGameLike() bool {
	const fewest, slowest, largest, highestService = 32, 2, 1000, 1023
	f, info := s.flows[0], s.A.Flow
	isService := min(info.Ends[0].Port(), info.Ends[1].Port()) <= highestService && info.Over != dissect.WebSocket
	return f.packets >= fewest && f.bytes <= largest*f.packets && float64(f.packets) >= slowest*s.A.End.Sub(s.A.Start).Seconds() && !isService
}

// Disclosure says whose bytes may be shown.
type Disclosure uint8

// The disclosures.
const (
	NoBytes   Disclosure = iota
	GameBytes            // of flows that look like a game's, but not of packets that name a password
	AllBytes
)

// Flows returns what the network did to each shared flow.
func (c *Comparison) Flows(disclosure Disclosure) (flows []desync.Flow) {
	for _, s := range c.shared {
		info := s.A.Flow
		f := desync.Flow{
			Transport: cmp.Or(string(info.Over), info.Transport.String()),
			Ends:      [2]string{info.Ends[0].String(), info.Ends[1].String()},
			Sources:   [2]string{s.A.Observer.Name, s.B.Observer.Name},
		}
		changes := s.changes()
		f.Directions, f.ChangedCount = s.directions(changes), len(changes)
		for _, change := range changes[:min(len(changes), maxListed)] {
			isHarmless := s.isGameLike() && !slices.ContainsFunc(change.packets[:], func(p *packet) bool { return dissect.SecretNameEnd(p.data) >= 0 })
			f.Changed = append(f.Changed, s.describe(change, disclosure == AllBytes || disclosure == GameBytes && isHarmless))
		}
		flows = append(flows, f)
	}
	return flows
}

func (s *shared) directions(changes []change) (directions []desync.Direction) {
	if !s.isPlaced {
		return nil
	}
	for i, d := range s.Traffic(s.near) {
		side := dissect.Side(i)
		sender := s.senderOf(side)
		d.From, d.To = s.A.Flow.Ends[side].String(), s.A.Flow.Ends[side.Other()].String()
		d.FromSource, d.ToSource = s.runs()[sender].Observer.Name, s.runs()[1-sender].Observer.Name
		arrived := map[*packet]bool{}
		for _, c := range changes {
			if c.side == side {
				arrived[c.packets[0]] = true
				d.Unmatched = max(0, d.Unmatched-1)
			}
		}
		d.Lost = max(0, d.Lost-len(arrived))
		if d.Sent > 0 {
			directions = append(directions, d)
		}
	}
	return directions
}
