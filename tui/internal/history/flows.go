package history

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/unknown"
)

// maxFlows is how many directions of flows are listed for each capture. Past it
// the half with the fewest messages make room.
const maxFlows = 2048

// Flow is what one side of a flow sent.
type Flow struct {
	Source *Source
	// Place is that of its first message.
	dissect.Place
	Messages, Bytes int
	Frames          Frames // only of a flow that no protocol claimed
}

type flowKey struct {
	flow *dissect.Flow
	from dissect.Side
}

// IsUnknown reports whether no protocol has claimed the flow.
func (f *Flow) IsUnknown() bool { return f.Flow.Protocol == unknown.Name }

func (s *Source) flowOf(at dissect.Place) *Flow {
	key := flowKey{at.Flow, at.From}
	if f := s.flowAt[key]; f != nil {
		return f
	}
	if len(s.Flows) >= maxFlows {
		slices.SortStableFunc(s.Flows, func(a, b *Flow) int { return b.Messages - a.Messages })
		for _, f := range s.Flows[maxFlows/2:] {
			delete(s.flowAt, flowKey{f.Flow, f.From})
		}
		s.Flows = slices.Delete(s.Flows, maxFlows/2, len(s.Flows))
	}
	if s.flowAt == nil {
		s.flowAt = map[flowKey]*Flow{}
	}
	f := &Flow{Source: s, Place: at}
	s.flowAt[key], s.Flows = f, append(s.Flows, f)
	return f
}

func (f *Flow) add(m *dissect.Message) {
	f.Messages++
	f.Bytes += len(m.Data)
	if f.IsUnknown() {
		f.Bytes += unknown.Size(m) - len(m.Data)
		f.Frames.add(m.Frame)
		f.Source.MostUnknown = max(f.Source.MostUnknown, f.Messages)
	}
}

// HasRoster reports whether any host has been named.
func (s *Source) HasRoster() bool { return len(s.roster.hosts) > 0 }
