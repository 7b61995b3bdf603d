package align

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// maxRemainders bounds the rounds in which what fitted nowhere is aligned again.
const maxRemainders = 16

// number gives a series without tick numbers the count of its most upstream
// track. What the others hold beyond that one makes further series.
func (m *Match) number(s *Series) (all []*Series) {
	var sequences []*sequence
	for _, t := range s.Tracks {
		sequences = append(sequences, sequenceOf(t, t.All()))
	}
	slices.SortStableFunc(sequences, func(a, b *sequence) int {
		return cmp.Or(m.downstream(a.track)-m.downstream(b.track), len(b.sightings)-len(a.sightings))
	})
	for len(sequences) > 0 && len(all) <= maxRemainders {
		sent := sequences[0]
		numbered, lead := [][]moved{sent.unmoved()}, int64(0)
		var remainders []*sequence
		for _, got := range sequences[1:] {
			a := aligner{sent: sent, got: got}
			a.run()
			numbered, lead = append(numbered, a.out), max(lead, a.lead)
			if len(a.rest) > 0 {
				remainders = append(remainders, sequenceOf(got.track, a.rest))
			}
		}
		series := &Series{Player: s.Player, LastTick: s.LastTick, IsRemainder: len(all) > 0}
		for i, sightings := range numbered {
			if len(sightings) > 0 {
				series.Tracks = append(series.Tracks, renumbered(sequences[i].track, sightings, lead))
			}
		}
		all, sequences = append(all, series), remainders
	}
	return all
}

// downstream ranks a track by how far along the player's values' way it lies.
func (m *Match) downstream(t *Track) int {
	isFar := slices.ContainsFunc(m.Flows, func(f *clock.Relation) bool {
		near := m.HostAt(f.A, f.Near)
		return f.Distance == clock.Apart && (slices.Contains(t.Runs, f.A) && near == t.To || slices.Contains(t.Runs, f.B) && near == t.From)
	})
	return 2*sets.One(t.Relayed) + sets.One(isFar)
}

// moved is a sighting with the tick that it had in its own track.
type moved struct {
	record.Sighting
	was int64
}

func renumbered(t *Track, sightings []moved, lead int64) *Track {
	numbered := *t
	numbered.Contradictions = map[int64]string{}
	var log record.Log
	for _, s := range sightings {
		s.Tick += lead
		log.Add(&s.Sighting)
		if reason, ok := t.Contradictions[s.was]; ok && s.Frame != 0 {
			numbered.Contradictions[s.Tick] = reason
		}
	}
	numbered.Sightings = log.Sightings()
	return &numbered
}
