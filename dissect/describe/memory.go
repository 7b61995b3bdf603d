package describe

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// longestFact is where a remembered text is cut, in bytes.
const longestFact = 256

// memory is a field whose last value the roles of later messages can use.
type memory struct {
	index int
	value *expression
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

// recalled gives a memory of the message's sender, or else of its receiver.
func recalled(of *memory, isReceived bool, doubt string) evaluator {
	return func(m *machine) datum {
		side := m.place.From
		if isReceived {
			side = side.Other()
		} else if i := m.lessonOn(of); i >= 0 {
			return m.lessons[i].datum
		}
		if m.facts == nil || m.facts[side][of.index].kind == expr.None {
			return m.miss(notYetLearnt, doubt)
		}
		known := &m.facts[side][of.index]
		if known.kind == expr.Text {
			return m.textOf(known.text)
		}
		return known.datum
	}
}

func (m *machine) lessonOn(of *memory) int {
	return slices.IndexFunc(m.lessons, func(l lesson) bool { return l.index == of.index })
}

func (m *machine) learn(of *memory) {
	m.absence, m.fuel = 0, m.fuel-1-len(m.lessons)
	d := of.value.run(m)
	if !m.isPresent(of.value.sole) || m.absence&noMember != 0 {
		return
	}
	if i := m.lessonOn(of); i >= 0 {
		m.lessons[i].datum = d
	} else {
		m.lessons = append(m.lessons, lesson{of.index, d})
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
