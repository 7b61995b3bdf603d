package run

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// longestFact is where a remembered text is cut, in bytes.
const longestFact = 256

// Memory is a field whose last value the roles of later messages can use.
type Memory struct {
	Index int
	Value *Expression
}

// fact is the value of a memory in one flow. Its kind is None until a message tells.
type fact struct {
	datum
	text string
}

// lesson is a fact of the packet being read. It counts once the packet proves sound.
type lesson struct {
	index int
	datum
}

// Recalled gives a memory of the message's sender, or else of its receiver.
func Recalled(of *Memory, isReceived bool, doubt string) Evaluator {
	return func(m *machine) datum {
		side := m.place.From
		if isReceived {
			side = side.Other()
		} else if i := m.lessonOn(of); i >= 0 {
			return m.lessons[i].datum
		}
		if m.facts == nil || m.facts[side][of.Index].kind == expr.None {
			return m.miss(notYetLearnt, doubt)
		}
		known := &m.facts[side][of.Index]
		if known.kind == expr.Text {
			return m.textOf(known.text)
		}
		return known.datum
	}
}

func (m *machine) lessonOn(of *Memory) int {
	return slices.IndexFunc(m.lessons, func(l lesson) bool { return l.index == of.Index })
}

func (m *machine) learn(of *Memory) {
	m.absence, m.fuel = 0, m.fuel-1-len(m.lessons)
	d := of.Value.Run(m)
	if !m.isPresent(of.Value.Sole) || m.absence&noMember != 0 {
		return
	}
	if i := m.lessonOn(of); i >= 0 {
		m.lessons[i].datum = d
	} else {
		m.lessons = append(m.lessons, lesson{of.Index, d})
	}
}

// remember keeps the lessons of the packet just read.
func (f *flow) remember(from dissect.Side) {
	for _, l := range f.machine.lessons {
		known, text := &f.facts[from][l.index], f.machine.bytes(l.datum)
		known.datum, text = l.datum, text[:min(len(text), longestFact)]
		if known.text != string(text) {
			known.text = string(text)
		}
	}
}
