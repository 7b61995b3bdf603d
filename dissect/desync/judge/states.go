package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// judgeChecksums makes a finding of each conflict between the peers' checksums.
// Any copy of a peer's will do to agree, since one may be damaged on the way.
func (m *Match) judgeChecksums() (all []*Finding) {
	if m.States == nil {
		return nil
	}
	m.Omitted += m.States.Omitted + max(0, len(m.States.Conflicts)-maxRanges)
	for i := range min(len(m.States.Conflicts), maxRanges) {
		c := &m.States.Conflicts[i]
		_, most := c.Peers()
		f := &Finding{Cause: desync.State, Tick: c.Number, Last: c.Last, Count: c.Count, LastAgreed: c.LastAgreed}
		var sides [2]*compare.Copy // of the majority, and not
		for _, copies := range sets.GroupBy(c.Copies, func(c compare.Copy) *align.Player { return c.Track.Player }) {
			slices.SortStableFunc(copies, func(a, b compare.Copy) int {
				return cmp.Or(sets.One(b.Version == most.Version)-sets.One(a.Version == most.Version), m.distanceDown(a.Track)-m.distanceDown(b.Track))
			})
			own := &copies[0]
			side := sets.One(own.Version != most.Version)
			sides[side] = cmp.Or(sides[side], own)
			peer := Peer{Player: own.Track.Player, Tracks: m.ChecksumsOf(own.Track.Player), Version: own.Version}
			if !own.Track.Relayed {
				peer.Host = own.Track.From
			}
			f.Peers = append(f.Peers, peer)
		}
		f.Player, f.Odd = sides[1].Track.Player, oddOneOut(f.Peers)
		f.Trail = []Witness{{*sides[0], desync.Reported}, {*sides[1], desync.Reported}}
		all = append(all, m.blameState(f))
	}
	return all
}

// ChecksumsOf returns the tracks of a peer's checksums, the most upstream first.
func (m *Match) ChecksumsOf(p *align.Player) []*align.Track {
	tracks := sets.Filter(m.States.Tracks, func(t *align.Track) bool { return t.Player == p })
	slices.SortStableFunc(tracks, func(a, b *align.Track) int { return m.distanceDown(a) - m.distanceDown(b) })
	return tracks
}

// blameState blames the game only if the inputs are proven equal since the
// checksums last were.
func (m *Match) blameState(f *Finding) *Finding {
	f.Blame = desync.BlameUnknown
	// What a peer was sent is unseen if its checksum was seen only from a relay.
	isAtPeers := !slices.ContainsFunc(f.Trail, func(w Witness) bool { return w.Track.Relayed })
	if isAtPeers && m.inputsAreProven(f.LastAgreed, &f.Tick) && (f.LastAgreed != nil || m.sawStart()) && m.Compared.Unread == 0 && !m.HasOpenDoubt() {
		f.Blame = desync.BlameGame
	}
	return f
}

// sawStart reports whether the captures began before the first input.
func (m *Match) sawStart() bool {
	isLate := func(r *record.Run) bool { return !r.Flow.IsWhole }
	return len(m.Setups) > 0 || len(m.Preludes) > 0 || !slices.ContainsFunc(m.Runs, isLate) || !slices.ContainsFunc(m.Inputs, func(s *compare.Series) bool {
		return len(s.Stretches) == 0 || s.Stretches[0].First > InFlight
	})
}

// judgeMismatches takes each peer's word that its game does not fit a checksum.
// Further from the peer, a later checksum may have passed its word on the way,
// so the lowest tick counts.
func (m *Match) judgeMismatches() (all []*Finding) {
	for _, tracks := range sets.GroupBy(m.Mismatches, func(t *align.Track) *align.Host { return t.From }) {
		isUnsure := func(t *align.Track) int { return sets.One(t.All()[0].Is(record.AfterGap)) }
		t := slices.MinFunc(tracks, func(a, b *align.Track) int {
			return cmp.Or(isUnsure(a)-isUnsure(b), cmp.Compare(a.Lowest, b.Lowest), m.distanceDown(a)-m.distanceDown(b))
		})
		for tick := range compare.Walk([]*align.Track{t}, math.MinInt64) {
			if tick.Number > m.LastTick() || len(all) == maxRanges {
				break
			}
			f := &Finding{Cause: desync.State, Tick: tick.Number, Last: tick.Number, Count: 1, Player: cmp.Or(t.From.Plays, t.Player)}
			f.Trail = append(m.checksumSentTo(t, tick.Number), Witness{tick.Copies[0], desync.Reported})
			all = append(all, m.blameState(f))
		}
	}
	return all
}

// checksumSentTo returns the checksum that a track's word is about, if its observer saw it.
func (m *Match) checksumSentTo(word *align.Track, number int64) []Witness {
	if m.States == nil {
		return nil
	}
	sent := sets.Filter(m.States.Tracks, func(t *align.Track) bool { return t.To == word.From && t.Observer == word.Observer })
	if tick := compare.At(sent, number); len(tick.Copies) > 0 && tick.Number == number {
		return []Witness{{tick.Copies[0], desync.Reported}}
	}
	return nil
}
