package wire

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const defaultKind = "message"

// Message is what a [Protocol]'s function reads. Besides a Reader's methods it
// has those that say what a field means to the game. Nothing is reported of a
// message whose reading fails.
type Message struct {
	Reader
	Channel uint8 // as in dissect.Packet

	kind     string
	expected int // bytes that Expect has matched
	// tick is the one that samples are of, as the wire's low bits.
	tick     uint64
	tickBits int
	samples  []sample
	places   map[sampleID]int // the index of each in samples
}

// sample is one value for the comparison.
type sample struct {
	sampleID
	name  string
	value []byte
}

type sampleID struct {
	kind dissect.SampleKind
	tick uint64
}

func (m *Message) reset(r Reader, channel uint8) {
	// Unlike clear, this does not take longer once one message has made the map large.
	for _, s := range m.samples {
		delete(m.places, s.sampleID)
	}
	*m = Message{Reader: r, Channel: channel, kind: defaultKind, samples: m.samples[:0], places: m.places}
}

// Kind names the message. Without a call it is "message".
func (m *Message) Kind(name string) { m.kind = name }

// Expect reads bytes that are always the same, and fails if they are not.
func (m *Message) Expect(name, want string) {
	at := m.offset
	if got := m.Text(name, len(want)); m.err == nil && string(got) != want {
		m.err = Errorf(at, "%s is %q, not %q", name, got, want)
	}
	m.expected += len(want)
}

// Tick reads the number, of 1 to 8 bytes, of the tick that the following
// inputs and states are of. It may wrap.
func (m *Message) Tick(name string, size int) {
	m.tick, m.tickBits = m.Uint(name, size), 8*size
}

// Advance moves by so many ticks, for a message that holds those of several.
func (m *Message) Advance(ticks int) { m.tick += uint64(ticks) }

// Input reads a number that is what the sender's player did at the tick, or
// the next part of that.
func (m *Message) Input(name string, size int) uint64 { return m.sample(dissect.Input, name, size) }

// State reads a checksum of the sender's game at the tick, or its next part.
func (m *Message) State(name string, size int) uint64 { return m.sample(dissect.State, name, size) }

// Setup reads a number that both peers must begin with, such as a seed.
func (m *Message) Setup(name string, size int) uint64 { return m.sample(dissect.Setup, name, size) }

func (m *Message) sample(kind dissect.SampleKind, name string, size int) uint64 {
	if m.tickBits == 0 && kind != dissect.Setup {
		m.Failf("%s is read before its Tick", name)
	}
	number := m.Uint(name, size)
	if m.err != nil {
		return number
	}
	s := m.sampleFor(sampleID{kind, m.tick}, name)
	for i := size - 1; i >= 0; i-- {
		s.value = append(s.value, byte(number>>(8*i)))
	}
	return number
}

// sampleFor returns the sample that a field is the next part of. Each value of the setup stands alone.
func (m *Message) sampleFor(id sampleID, name string) *sample {
	if place, known := m.places[id]; known && id.kind != dissect.Setup {
		return &m.samples[place]
	}
	if m.places == nil {
		m.places = map[sampleID]int{}
	}
	place := len(m.samples)
	m.places[id] = place
	m.samples = slices.Grow(m.samples, 1)[:place+1]
	m.samples[place] = sample{id, name, m.samples[place].value[:0]}
	return &m.samples[place]
}

// mask puts stars for the texts and bytes at or below the name of a secret.
func mask(data []byte, fields []dissect.Field, outer dissect.Secrecy) {
	for _, f := range fields {
		secrecy := max(outer, dissect.SecrecyOf(f.Name))
		size := 0
		switch value := f.Value.(type) {
		case string:
			size = len(value)
		case []byte:
			size = len(value)
		}
		isSecret := secrecy == dissect.Secret || secrecy == dissect.MaybeSecret && size >= dissect.MinCredential
		if isSecret && f.Bits >= 8*size {
			copy(data[f.Offset/8:], bytes.Repeat([]byte{'*'}, size))
		}
		mask(data, f.Children, secrecy)
	}
}

// view shows a message by reading it again, with a tracing Reader.
type view Protocol

func (v *view) Fields(shown *dissect.Message) []dissect.Field {
	var m Message
	m.reset(Trace(shown.Data, v.Order), uint8(shown.Memo))
	v.Read(&m)
	return m.Fields()
}

func (v *view) AppendSummary(line []byte, shown *dissect.Message) []byte {
	start := len(line)
	for _, f := range v.Fields(shown) {
		if len(line) > start {
			line = append(line, ", "...)
		}
		switch value := f.Value.(type) {
		case nil:
			line = fmt.Appendf(line, "%s of %d", f.Name, len(f.Children))
		case []byte:
			line = fmt.Appendf(line, "%s %.16x", f.Name, value)
		default:
			line = fmt.Appendf(line, "%s %v", f.Name, value)
		}
	}
	if len(line) == start {
		return append(line, shown.Kind...)
	}
	return line
}
