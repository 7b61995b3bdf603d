package run

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// longestMemory is where a remembered text is cut, in bytes.
const longestMemory = 256

// Memory is a field whose last value the roles of later messages can use.
type Memory struct {
	Index int
	Value *Expression
}

// remembered is the value of a memory in one flow. Its kind is None until a message tells.
type remembered struct {
	datum
	text string
}

// update is what the packet being read gives a memory. It counts once the packet proves sound.
type update struct {
	index int
	datum
}

// Recalled gives a memory of the message's sender, or else of its receiver.
func Recalled(of *Memory, isReceived bool, doubt string) Evaluator {
	return func(m *machine) datum {
		side := m.place.From
		if isReceived {
			side = side.Other()
		} else if i := m.updateOf(of); i >= 0 {
			return m.updates[i].datum
		}
		if m.memories == nil || m.memories[side][of.Index].kind == expr.None {
			return m.miss(notYetTold, doubt)
		}
		known := &m.memories[side][of.Index]
		if known.kind == expr.Text {
			return m.textOf(known.text)
		}
		return known.datum
	}
}

func (m *machine) updateOf(of *Memory) int {
	return slices.IndexFunc(m.updates, func(l update) bool { return l.index == of.Index })
}

func (m *machine) noteUpdate(of *Memory) {
	m.absence, m.fuel = 0, m.fuel-1-len(m.updates)
	d := of.Value.Run(m)
	if !m.isPresent(of.Value.Sole) || m.absence&noMember != 0 {
		return
	}
	if i := m.updateOf(of); i >= 0 {
		m.updates[i].datum = d
	} else {
		m.updates = append(m.updates, update{of.Index, d})
	}
}

// remember keeps the updates of the packet just read.
func (f *flow) remember(from dissect.Side) {
	for _, l := range f.machine.updates {
		known, text := &f.memories[from][l.index], f.machine.bytes(l.datum)
		known.datum, text = l.datum, text[:min(len(text), longestMemory)]
		if known.text != string(text) {
			known.text = string(text)
		}
	}
}
