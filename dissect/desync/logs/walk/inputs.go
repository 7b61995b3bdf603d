package walk

import (
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
)

// CoversInputs reports whether so many logs hold every player's input for each
// tick from one to another. It does not say that those are equal.
func CoversInputs(m *read.Match, from, to int64, logs int) bool {
	isWhole := make([]bool, len(m.Peers))
	for peer, r := range m.Peers {
		isWhole[peer] = len(m.Players) > 0 && r.Spans(from) && r.Spans(to) && r.Log.Damaged.Count+m.Damaged[peer].Count == 0
		for player := range m.Players {
			isWhole[peer] = isWhole[peer] && m.HasPlayer(peer, player)
		}
	}
	if count(isWhole) >= max(logs, 2) && !m.HasCommands {
		findGaps(m, from, to, isWhole)
	}
	return count(isWhole) >= max(logs, 2)
}

func count(flags []bool) (n int) {
	for _, isSet := range flags {
		if isSet {
			n++
		}
	}
	return n
}

// findGaps clears the flag of each peer that skips a tick, or lacks an input that another has.
func findGaps(m *read.Match, from, to int64, isWhole []bool) {
	strides, lasts, players := make([]int64, len(m.Peers)), make([]int64, len(m.Peers)), make([]int, len(m.Peers))
	for peer, r := range m.Peers {
		strides[peer], lasts[peer] = r.Stride(), from-1
	}
	tally := newPlayerTally(m)
	for c := run.NewCursor(m.Peers, from); c.Next() && c.Tick <= to; {
		all := tally.count(m, c, players)
		for peer, own := range players {
			isWhole[peer] = isWhole[peer] && own == all && (own == 0 || c.Tick-lasts[peer] <= strides[peer])
			if own > 0 {
				lasts[peer] = c.Tick
			}
		}
	}
	for peer, last := range lasts {
		isWhole[peer] = isWhole[peer] && last >= from && to-last < strides[peer]
	}
}

// playerTally counts the peers that hold each player's input at a tick.
type playerTally struct {
	holders    []int
	lastHolder []int
	inputs     int // those that two peers or more hold
}

func newPlayerTally(m *read.Match) playerTally {
	return playerTally{holders: make([]int, len(m.Players)), lastHolder: make([]int, len(m.Players))}
}

// count fills in how many players each peer has, and returns how many any has.
func (t *playerTally) count(m *read.Match, c *run.Cursor, players []int) (all int) {
	clear(t.holders)
	clear(players)
	t.inputs = 0
	for peer := 0; peer < len(c.Entries) && len(t.holders) > 0; peer++ {
		for _, entry := range c.Entries[peer] {
			player := m.PlayerOf(peer, entry)
			if player < 0 || t.holders[player] > 0 && t.lastHolder[player] == peer {
				continue
			}
			t.holders[player], t.lastHolder[player], players[peer] = t.holders[player]+1, peer, players[peer]+1
			switch t.holders[player] {
			case 1:
				all++
			case 2:
				t.inputs += int(m.LaneOf(peer, entry).Inputs)
			}
		}
	}
	return all
}
