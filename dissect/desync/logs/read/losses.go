package read

import (
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/tree"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// mayHaveLost reports whether a holder may differ only because its file lost something.
func (m *Match) mayHaveLost(h Holder, v *Version, change *tree.Change, side int, hasFewerRows bool) bool {
	r := m.Peers[h.Peer]
	if v.Tick == ticklog.SetupTick {
		return !h.Value.Exists()
	}
	isLast, isLacking := v.Tick == r.Last(), !h.Value.Exists()
	goesOn := slices.ContainsFunc(m.Peers, func(other *run.Run) bool { return other.Spans(v.Tick + 1) })
	switch {
	case isLast && v.IsCut && change.IsAtEnd[side] && slices.ContainsFunc(change.Values, func(other value.Value) bool { return isStartOf(h.Value, other) }):
		return true
	case r.Log.IsSnapshot():
		return false
	case isLast && isLacking && (change.IsAtEnd[side] || change.IsRow && goesOn):
		return true
	case v.Tick == r.First() && slices.ContainsFunc(m.Peers, func(other *run.Run) bool { return other.Spans(v.Tick - 1) }):
		// The file may begin within the tick, which moves every row of a list.
		return hasFewerRows && (isLacking || len(change.Path) > 1 && change.Path[1].Kind != value.ByName) || isLacking && len(change.Path) == 1
	}
	return isLacking && change.IsRow && change.Path[1].Kind == value.ByName && m.hasOnBothSides(h.Peer, v.Tick, change.Path)
}

func isShorter(own value.Value, all []value.Value) bool {
	return slices.ContainsFunc(all, func(other value.Value) bool { return len(other.Items) > len(own.Items) })
}

// isStartOf reports whether a value could be what a cut has left of another.
func isStartOf(cut, whole value.Value) bool {
	if !whole.Exists() {
		return cut.Exists() // a line that has lost its shape
	}
	if whole.IsBranch() {
		return !cut.IsBranch()
	}
	return len(cut.Text) < len(whole.Text) && strings.EqualFold(whole.Text[:len(cut.Text)], cut.Text)
}

// hasOnBothSides reports whether a peer has a keyed row in the ticks before and after one.
func (m *Match) hasOnBothSides(peer int, tick int64, path value.Path) bool {
	for _, by := range []int{-1, 1} {
		near, ok := m.Peers[peer].Step(tick, by)
		if !ok {
			return false
		}
		i := slices.IndexFunc(m.neighbours, func(n neighbour) bool { return n.peer == peer && n.Tick == near })
		if i < 0 {
			m.neighbours = append(m.neighbours[max(0, len(m.neighbours)-2*len(m.Peers)):], neighbour{m.Version(peer, near), peer})
			i = len(m.neighbours) - 1
		}
		if !slices.ContainsFunc(m.neighbours[i].Values, func(v PartValue) bool { return v.Name == path[0].Name && v.Value.At(path[1:]).Exists() }) {
			return false
		}
	}
	return true
}

type neighbour struct {
	*Version
	peer int
}

// isValue is false for a checksum of 0 in a series that has that wherever it has none.
func (m *Match) isValue(own PartValue) bool {
	facts := m.Facts[own.Part]
	return own.Value.Exists() && (facts == nil || !facts.HasBlanks || !isZero(own.Value))
}

// isBlank reports whether an input that a peer lacks at a tick is one that it logs. What an
// export lacks, its capture did not show.
func (m *Match) isBlank(peer int, v *Version, part Part) bool {
	if part.Class != Input || part.Name == PlayersOrder || !v.IsHeld || v.IsCut || v.Tick == ticklog.SetupTick || m.Peers[peer].Log.IsExport {
		return false
	}
	r, facts := m.Peers[peer], m.Facts[part]
	return slices.Contains(v.blanks, part) || facts != nil && facts.Held[peer] > 0 && v.Tick > r.First() && v.Tick < r.Last()
}

func isZero(v value.Value) bool { return !v.IsBranch() && strings.Trim(v.Text, "0x") == "" }

// lacksInRow reports whether a peer lacks a field, though it has others of the row in which another has it.
func (m *Match) lacksInRow(versions []*Version, peer int, part Part) bool {
	if part.Class != Field || part.Name == Lines || !versions[peer].IsHeld {
		return false
	}
	if facts := m.Facts[part]; facts != nil && facts.isFromStart && facts.Held[peer] == 0 {
		return false // this peer does not log it
	}
	if m.Peers[peer].Log.IsSnapshot() && !m.Peers[peer].Log.LinesCount {
		return false // its values are those that patterns found
	}
	return !m.Peers[peer].Log.LacksColumn(part.Name[strings.LastIndexByte(part.Name, '.')+1:]) && slices.ContainsFunc(versions, func(v *Version) bool {
		own := v.Get(part)
		return own.Value.Exists() && !tree.IsRows(own.Value) && slices.ContainsFunc(v.Values, func(beside PartValue) bool {
			return beside.Class == Field && beside.Row == own.Row && !ticklog.IsLocalName(beside.Name) && beside.Value.Kind != value.Null &&
				value.Equal(versions[peer].Get(beside.Part).Value, beside.Value)
		})
	})
}

// isOverwritten reports whether a log's last checksum runs on into other text, as after a crash.
func (m *Match) isOverwritten(h Holder, part Part, tick int64) bool {
	r := m.Peers[h.Peer]
	if part.Class != Checksum || r.IsEmpty() || tick != r.Last() || h.Value.Kind != value.String {
		return false
	}
	before, ok := r.Step(tick, -1)
	isHash := func(v value.Value) bool { return ticklog.LooksLikeHash(v.Text) || value.IsNumber(v.Text) }
	return ok && !isHash(h.Value) && len(h.Value.Text) > 6 && isHash(m.Version(h.Peer, before).Get(part).Value)
}
