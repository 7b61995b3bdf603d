package read

import (
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/run"
)

const (
	// fewestGaps that two logs share show that they leave out ticks on purpose.
	fewestGaps = 3
	// longestAbsence is how many ticks with rows a log may lack in a row. More
	// are a hole in the log.
	longestAbsence = 3
)

// gapVotes compares the ticks at which two logs have something.
type gapVotes struct {
	shared, gaps, oneSided int
	// hasOpening means that they shared enough gaps before anything was one-sided.
	hasOpening bool
	last       map[int]int64 // for each player, the last tick that both had, if nothing was one-sided since
}

func (g *gapVotes) note(player int, tick int64, inA, inB bool) {
	const manyGaps = 8
	last, isClean := g.last[player]
	switch {
	case inA && inB:
		g.shared++
		if isClean && tick > last+1 {
			g.gaps++
		}
		g.last[player] = tick
		g.hasOpening = g.hasOpening || g.oneSided == 0 && (g.gaps >= manyGaps || g.gaps >= fewestGaps && g.gaps+1 >= g.shared-len(g.last))
	case inA || inB:
		g.oneSided++
		delete(g.last, player)
	}
}

func (g *gapVotes) isSparse() bool { return g.hasOpening || g.gaps >= max(fewestGaps, 4*g.oneSided) }

// findGaps finds out whether the logs leave out the ticks at which nothing happens.
func (m *Match) findGaps() {
	const lookedAt = 4096
	a, b := m.longestPair()
	// What an export lacks, its capture may have dropped.
	if a == b || slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return r.Log.IsExport }) {
		return
	}
	peers := []*run.Run{m.Peers[a], m.Peers[b]}
	inputs, rows := gapVotes{last: map[int]int64{}}, gapVotes{last: map[int]int64{}}
	c, end := run.NewCursor(peers, max(peers[0].First(), peers[1].First())), min(peers[0].Last(), peers[1].Last())
	for n := 0; n < lookedAt && c.Next() && c.Tick < end; n++ {
		rows.note(0, c.Tick, len(c.Entries[0]) > 0, len(c.Entries[1]) > 0)
		inA, inB := m.playersIn(a, c.Entries[0]), m.playersIn(b, c.Entries[1])
		both := slices.Concat(inA, inB)
		slices.Sort(both)
		for _, player := range slices.Compact(both) {
			if m.HasPlayer(a, player) && m.HasPlayer(b, player) {
				inputs.note(player, c.Tick, slices.Contains(inA, player), slices.Contains(inB, player))
			}
		}
	}
	m.hasGaps, m.HasCommands = rows.isSparse(), inputs.isSparse()
	for _, lane := range peers[0].Log.Lanes {
		m.HasCommands = m.HasCommands || lane.Inputs > 0 && lane.Follows && 2*inputs.shared < rows.shared
		m.hasGaps = m.hasGaps && lane.Checksums == 0
	}
}

// longestPair returns the two peers with the most entries, those with inputs first.
func (m *Match) longestPair() (a, b int) {
	var order []int
	for peer, r := range m.Peers {
		if !r.IsEmpty() {
			order = append(order, peer)
		}
	}
	if len(order) < 2 {
		return 0, 0
	}
	weight := func(peer int) int {
		if slices.Max(m.lanePlayers[peer]) >= 0 {
			return math.MaxInt32 + len(m.Peers[peer].Entries())
		}
		return len(m.Peers[peer].Entries())
	}
	slices.SortStableFunc(order, func(a, b int) int { return weight(b) - weight(a) })
	return order[0], order[1]
}

func (m *Match) playersIn(peer int, entries []int32) (players []int) {
	for _, entry := range entries {
		if player := m.PlayerOf(peer, entry); player >= 0 {
			players = append(players, player)
		}
	}
	return players
}

// HasPlayer reports whether a peer ever logs a player's input.
func (m *Match) HasPlayer(peer, player int) bool { return slices.Contains(m.lanePlayers[peer], player) }

// MayDifferByAbsence reports whether a tick that some peer lacks can be a difference.
func (m *Match) MayDifferByAbsence() bool {
	for s, isList := range m.lists {
		if isList && s.class == Field {
			return m.hasGaps
		}
	}
	return m.hasGaps && m.HasCommands
}

// hasNone reports whether a peer that lacks a part at a tick is known to have had none.
func (m *Match) hasNone(peer int, v *Version, part Part, isList bool) bool {
	r, facts := m.Peers[peer], m.Facts[part]
	if !r.Spans(v.Tick) || !v.IsHeld && (!m.hasGaps || len(r.At(v.Tick)) > 0 || m.isInHole(peer, v.Tick)) {
		return false
	}
	switch {
	case part.Class == Input && m.namesInputs:
		return m.HasCommands && facts != nil && facts.Held[peer] > 0
	case part.Class == Input:
		player := slices.Index(m.Players, part.Name)
		return m.HasCommands && player >= 0 && m.HasPlayer(peer, player)
	case part.Class == Checksum || facts == nil:
		return false
	}
	return facts.Held[peer] > 0 && (isList && !v.IsHeld || facts.IsOptional && v.IsHeld)
}

// isInHole reports whether a peer lacks a stretch in which another has many ticks.
func (m *Match) isInHole(peer int, tick int64) bool {
	before, _ := m.Peers[peer].Step(tick, -1)
	after, _ := m.Peers[peer].Step(tick, 1)
	for _, other := range m.Peers {
		count := 0
		for next, ok := other.Step(before, 1); ok && next < after; next, ok = other.Step(next, 1) {
			count++
			if count > longestAbsence {
				return true
			}
		}
	}
	return false
}
