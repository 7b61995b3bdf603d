package explain

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/export"
)

// AddExported adds what exported streams show beyond their inputs and checksums.
func AddExported(m *desync.Match, e export.Evidence) {
	var found []desync.Difference
	if e.Setups != nil {
		found = append(found, exportedSetup(e.Setups[0], e.Setups[1]))
	}
	for _, f := range e.Findings {
		d := desync.Difference{Cause: f.Cause, Tick: f.Tick, LastTick: f.LastTick, Count: f.Count, Lane: -1, Views: []desync.View{viewAt(f.Place, string(f.Cause))}}
		d.Player, d.Summary, d.Blame = dissect.Printable(f.Player), dissect.Printable(f.Summary), desync.Blame(dissect.Printable(string(f.Blame)))
		found = append(found, d)
	}
	for _, s := range e.Skipped {
		clause := fmt.Sprintf("%s sent %s, which has no echo in %s and is not in %s", playerLabel(s.Player), dissect.Printable(s.Value), s.Sent.Source, s.Lacking)
		if !s.IsProven {
			addOpenDoubt(m, fmt.Sprintf("at tick %d %s; it was skipped, or the captures dropped the packets that would show it", s.Tick, clause))
			continue
		}
		found = append(found, desync.Difference{
			Cause: desync.Missing, Tick: s.Tick, LastTick: s.Tick, Count: 1, Player: dissect.Printable(s.Player), Blame: desync.BlameGame, Lane: -1,
			Summary: fmt.Sprintf("Desync at tick %d: %s, so the game went on without it.", s.Tick, clause),
			Views:   []desync.View{viewAt(s.Sent, s.Value), {Source: s.Lacking, Role: desync.Reported}},
		})
	}
	found = slices.DeleteFunc(found, func(d desync.Difference) bool {
		return slices.ContainsFunc(m.Differences, func(known desync.Difference) bool { return known.Cause == d.Cause && known.Tick == d.Tick })
	})
	if len(found) == 0 {
		return
	}
	all := slices.SortedStableFunc(slices.Values(slices.Concat(found, m.Differences)), Earlier)
	m.Differences = slices.CompactFunc(all, func(a, b desync.Difference) bool {
		return a.Cause == b.Cause && a.Tick == b.Tick && a.Player == b.Player
	})
	if first := &m.Differences[0]; first.Summary != m.Summary {
		m.Verdict, m.Summary, m.Advice = desync.Desync, first.Summary, "The captures that were exported would show the packets, and where this began."
		if first.Cause == desync.Setup {
			m.Advice = Advice(first, m.State)
		}
	}
}

func addOpenDoubt(m *desync.Match, doubt string) {
	m.Doubts = append(m.Doubts, doubt)
	if m.Verdict == desync.Agree {
		m.Verdict, m.Summary, m.Advice = desync.Inconclusive, "Inconclusive: "+doubt+".", "Give diff the captures themselves, which hold more."
	}
}

func viewAt(place export.Place, text string) desync.View {
	return desync.View{Source: place.Source, Frame: place.Row, Role: desync.Reported, Value: dissect.Printable(text)}
}

func exportedSetup(a, b export.Setup) desync.Difference {
	d := desync.Difference{Cause: desync.Setup, Count: 1, Player: dissect.Printable(b.Player), Blame: desync.BlameSetup, Lane: -1}
	d.Views = []desync.View{viewAt(a.Place, a.Value), viewAt(b.Place, b.Value)}
	d.Changes = []desync.Change{{Name: dissect.Printable(a.Name), From: d.Views[0].Value, To: d.Views[1].Value}}
	holders := [2]string{playerLabel(a.Player), playerLabel(b.Player)}
	if a.Player == b.Player {
		holders = [2]string{a.Source, b.Source}
	}
	d.Summary = fmt.Sprintf("Desync before the first tick: the %s is %s for %s and %s for %s.", d.Changes[0].Name, d.Views[0].Value, holders[0], d.Views[1].Value, holders[1])
	return d
}
