package walk

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
)

// CoversInputs reports whether so many logs hold every player's input for each
// tick from one to another. It does not say that those are equal.
func CoversInputs(m *read.Match, from, to int64, logs int) bool {
	var peers []int
	for peer, r := range m.Peers {
		isWhole := r.Spans(from) && r.Spans(to) && r.Log.Damaged.Count+m.Damaged[peer].Count == 0
		for player := range m.Players {
			isWhole = isWhole && m.HasPlayer(peer, player)
		}
		if isWhole && len(m.Players) > 0 && (m.HasCommands || hasEveryTick(m, peer, from, to)) {
			peers = append(peers, peer)
		}
	}
	return len(peers) >= max(logs, 2)
}

// hasEveryTick reports whether a peer lacks no input of a player that is in the game.
func hasEveryTick(m *read.Match, peer int, from, to int64) bool {
	r := m.Peers[peer]
	stride, last := r.Stride(), from-1
	for c := run.NewCursor(m.Peers, from); c.Next() && c.Tick <= to; {
		has := func(peer, player int) bool {
			return slices.ContainsFunc(c.Entries[peer], func(entry int32) bool { return m.PlayerOf(peer, entry) == player })
		}
		hasAny := false
		for player := range m.Players {
			for other := range m.Peers {
				if has(other, player) && !has(peer, player) {
					return false
				}
			}
			hasAny = hasAny || has(peer, player)
		}
		if hasAny && c.Tick-last > stride {
			return false
		} else if hasAny {
			last = c.Tick
		}
	}
	return last >= from && to-last < stride
}
