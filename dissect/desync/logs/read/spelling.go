package read

import (
	"slices"

	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// Style returns how a peer writes a part.
func (m *Match) Style(peer int, part Part) spell.Style {
	isHex := m.isHex[part.column()]
	return spell.Style{
		IsHex: isHex != nil && isHex[peer], IsChecksum: part.Class == Checksum,
		HasUnknownDigits: part.Class != Field, HasUnknownParts: m.Peers[peer].Log.IsExport,
	}
}

// column returns the part that stands for all which one writer spells alike: the players' inputs are one.
func (p Part) column() Part {
	if p.Class == Input {
		p.Name = ""
	}
	return p
}

// compareValues tells two holders apart by what their values mean.
func (m *Match) compareValues(part Part, a, b *Holder) spell.Outcome {
	styleA, styleB := m.Style(a.Peer, part), m.Style(b.Peer, part)
	outcome := spell.Compare(a.Value, styleA, b.Value, styleB)
	if x, y := a.Value.Text, b.Value.Text; outcome == spell.Same && x != y && part.Class != Checksum && spell.RestsOnCase(x, y) {
		return spell.ByCase(x, m.habit(part, a), y, m.habit(part, b))
	}
	if outcome == spell.Same && spell.RestsOnQuotes(a.Value, styleA, b.Value, styleB) {
		outcome = spell.ByQuotes(a.Value, m.habit(part, a), b.Value, m.habit(part, b))
	}
	if outcome != spell.Same || !spell.NeedsHabits(a.Value.Text, styleA, b.Value.Text, styleB) {
		return outcome
	}
	return spell.ByHabits(a.Value.Text, m.habit(part, a), b.Value.Text, m.habit(part, b))
}

// IsOfAddresses reports whether the values that a change's holders have differ
// only in where each process keeps an object.
func (m *Match) IsOfAddresses(c *Change) bool {
	holders := slices.DeleteFunc(slices.Clone(c.Holders), func(h Holder) bool { return !h.Value.Exists() })
	for i := range holders {
		first, own := &holders[0], &holders[i]
		if own.Value.IsBranch() || !spell.DifferInAddresses(first.Value.Text, own.Value.Text) {
			return false
		}
		if i > 0 && spell.ShareAddress(m.habit(c.Part, first), m.habit(c.Part, own)) {
			return false
		}
	}
	return len(holders) > 0
}

// habitID names the values of one name within a part, in whichever entity they stand.
type habitID struct {
	peer int
	part Part
	name string
}

// habit reads the surveyed ticks again when it is first called, as few matches need it.
func (m *Match) habit(part Part, h *Holder) spell.Habit {
	if m.habits == nil {
		m.habits = map[habitID]spell.Habit{}
		for _, tick := range SampleTicks(m.Peers) {
			for peer, v := range m.Versions(tick) {
				for _, own := range v.Values {
					m.noteHabits(peer, own.column(), own.Value)
				}
			}
		}
	}
	return m.habits[habitID{h.Peer, part.column(), h.Value.Name}]
}

func (m *Match) noteHabits(peer int, part Part, v value.Value) {
	const mostHabits = 1 << 16
	if v.IsBranch() {
		for item := range ticklog.Unfold(v).All() {
			m.noteHabits(peer, part, item)
		}
		return
	}
	id := habitID{peer, part, v.Name}
	if habit, isKnown := m.habits[id]; isKnown || len(m.habits) < mostHabits {
		habit.Note(v)
		m.habits[id] = habit
	}
}
