package judge

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

func doubtsOf(m *read.Match, f *walk.Findings, asides map[*walk.History]Aside) (doubts []Doubt) {
	hasChecksums := m.HasChecksums()
	// Beside a checksum that is sound, no other field can hide a desync.
	decides := func(part read.Part) bool { return part.Class == read.Checksum || !hasChecksums }
	for _, h := range f.Histories {
		switch aside := asides[h]; {
		case aside == None:
		case aside == NoEffect || h.First.Part.Class == read.Input && hasChecksums:
			doubts = append(doubts, Doubt{Kind: SetAside, History: h})
		case decides(h.First.Part) && (!IsByDesign(h, aside) || h.First.Part.Class == read.Checksum):
			doubts = append(doubts, Doubt{Kind: SetAside, History: h, IsOpen: true})
		}
	}
	for _, h := range f.Unknown {
		doubts = append(doubts, Doubt{Kind: Unknown, History: h, IsOpen: decides(h.First.Part)})
	}
	for _, part := range m.Parts {
		switch facts := m.Facts[part]; {
		case !facts.IsShared():
			if part.Class == read.Input && part.Name != read.PlayersOrder && !hasChecksums && !m.HasFields() && len(m.Peers) > 1 {
				doubts = append(doubts, Doubt{Kind: Unshared, Part: part})
			}
		case facts.Lossy != "" && part.Class != read.Input && decides(part):
			doubts = append(doubts, Doubt{Kind: Lossy, Part: part, IsOpen: true})
		case part.Class == read.Checksum && !hasChecksums:
			doubts = append(doubts, Doubt{Kind: Stub, Part: part})
		}
	}
	if b := f.Blank; b != nil {
		doubts = append(doubts, Doubt{Kind: Blank, Part: b.Part, Peer: b.Peer, Tick: b.Tick})
	}
	doubts = append(doubts, doubtsOfPeers(m, f)...)
	if a := f.Absent; a != nil && !hasChecksums && !m.Peers[a.Peer].Log.IsExport {
		// A log that goes on at its usual step has lost nothing there.
		r := m.Peers[a.Peer]
		before, _ := r.Step(a.Tick, -1)
		after, _ := r.Step(a.Tick, 1)
		isUsual := after-before <= r.Stride() && f.Ticks > slices.Max(f.Alone)
		doubts = append(doubts, Doubt{Kind: Absent, Peer: a.Peer, Tick: a.Tick, IsOpen: isUsual})
	}
	doubts = append(doubts, doubtsBesideRecords(m, f)...)
	if !hasEvidence(m, f, asides) {
		doubts = append(doubts, Doubt{Kind: NothingAgrees, IsOpen: true})
	}
	return doubts
}

// doubtsBesideRecords finds the differences that no history of a field covers.
func doubtsBesideRecords(m *read.Match, f *walk.Findings) (doubts []Doubt) {
	hasChecksums := m.HasChecksums()
	// What sums up a match differs anyway if the logs end at different ticks.
	endAlike := !slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return r.IsEmpty() || r.Last() != f.Last })
	if i := slices.IndexFunc(f.Surroundings, func(h *walk.History) bool { return !isOfRecording(h) }); i >= 0 {
		isOpen := endAlike && slices.ContainsFunc(f.Surroundings, func(h *walk.History) bool {
			return !isOfRecording(h) && (!hasChecksums || ticklog.IsChecksumName(h.Name))
		})
		doubts = append(doubts, Doubt{Kind: Wrapper, History: f.Surroundings[i], IsOpen: isOpen})
	}
	if hasChecksums {
		return doubts
	}
	// A logger's own text differs now and then. State that was not read agrees, and then no more.
	if o := f.OtherText; o.Streak >= fewestEpisodes && o.Alike >= fewestTicks*(1+o.Unlike-o.Streak) {
		doubts = append(doubts, Doubt{Kind: OtherText, Tick: o.Since, IsOpen: true})
	}
	if f.Replaced != nil {
		doubts = append(doubts, Doubt{Kind: Replaced, Tick: *f.Replaced, IsOpen: true})
	}
	if f.Disjoint != nil {
		doubts = append(doubts, Doubt{Kind: Disjoint, Tick: *f.Disjoint, IsOpen: true})
	}
	return doubts
}

func doubtsOfPeers(m *read.Match, f *walk.Findings) (doubts []Doubt) {
	for peer, r := range m.Peers {
		if r.Log.Damaged.Count+m.Damaged[peer].Count > 0 {
			// A crash leaves one such record. Several with no sound one behind them may hold a desync.
			endsUnread := m.Damaged[peer].Count > 1 && m.LastDamaged >= f.Last
			doubts = append(doubts, Doubt{Kind: Unreadable, Peer: peer, IsOpen: endsUnread || mayHideDesync(m, r)})
		}
		if r.LastNumber() > r.Number {
			doubts = append(doubts, Doubt{Kind: Replayed, Peer: peer})
		}
		// The pieces of one rotated log may share the tick at which it was cut.
		isPiece := f.Ticks < len(m.Peers) && f.Alone[peer] > 1 && !slices.Contains(f.Alone, 0)
		if f.PeerTicks[peer] == 0 && len(f.Setup.Compared) == 0 || isPiece {
			doubts = append(doubts, Doubt{Kind: Uncompared, Peer: peer, IsOpen: isPiece || !continuesAnother(m, f, peer)})
		}
	}
	// A log that ends before another's last tick is no news.
	if peer := f.CutPeer; peer >= 0 && !slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return r.Spans(m.Peers[peer].Last() + 1) }) {
		doubts = append(doubts, Doubt{Kind: Cut, Peer: peer, Tick: m.Peers[peer].Last(), IsOpen: f.Ticks == 1})
	}
	return doubts
}

// mayHideDesync reports whether a table has damaged rows within a run that another log has otherwise.
func mayHideDesync(m *read.Match, r *run.Run) bool {
	damaged, entries := r.Log.Damaged, r.Entries()
	if r.IsEmpty() || r.Log.DamagedHash == 0 {
		return false
	}
	isWithin := damaged.FirstRow > r.Log.Row(int(entries[0])) && damaged.FirstRow < r.Log.Row(int(entries[len(entries)-1]))
	return (isWithin || damaged.Count > 1) && slices.ContainsFunc(m.Peers, func(other *run.Run) bool { return other.Log.DamagedHash != r.Log.DamagedHash })
}

// continuesAnother reports whether a log begins where another ends, or the
// other way round, as the pieces of a rotated one do.
func continuesAnother(m *read.Match, f *walk.Findings, peer int) bool {
	r := m.Peers[peer]
	adjoins := func(first, next *run.Run) bool {
		return next.First() >= first.Last() && next.First()-first.Last() <= first.Stride()
	}
	return f.Ticks > 0 && len(r.Entries()) > 1 && slices.ContainsFunc(m.Peers, func(other *run.Run) bool {
		return other != r && !other.IsEmpty() && (adjoins(other, r) || adjoins(r, other))
	})
}

// hasEvidence reports whether anything was compared that a desync would have changed.
func hasEvidence(m *read.Match, f *walk.Findings, asides map[*walk.History]Aside) bool {
	return len(f.Setup.Compared) > 0 || f.Ticks > 0 && slices.ContainsFunc(m.Parts, func(part read.Part) bool {
		facts := m.Facts[part]
		isAside := slices.ContainsFunc(f.Histories, func(h *walk.History) bool { return h.Name == part.Name && h.First.Part == part && asides[h] != None })
		return facts.IsShared() && !isAside && (part.Class == read.Input || slices.Contains(facts.Varies, true) || slices.Max(facts.Held) < fewestTicks)
	})
}
