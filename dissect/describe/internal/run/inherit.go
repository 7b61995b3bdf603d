package run

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// ticksKept is how many of a lane's latest values later ones can inherit from.
const ticksKept = 128

// pastValue is a sample's value, with a 1 in unknown for each bit that the capture does not tell.
type pastValue struct {
	tick           int64
	value, unknown []byte
}

// inherit fills in the leaves that are as in the tick before, and keeps the
// result for the next. A number stays unknown if the capture lacks that tick;
// for any other leaf there is then no sample.
func (l *lane) inherit(s *sample, whole *dissect.Sample) bool {
	if l.past == nil {
		l.past = make([]pastValue, ticksKept+1)
	}
	stride := max(s.role.Stride, -s.role.Stride, 1)
	place := func(tick int64) *pastValue { return &l.past[uint64(tick/stride)%ticksKept] }
	before, next := *place(whole.Tick - stride), &l.past[ticksKept]
	hasBefore := before.value != nil && before.tick == whole.Tick-stride
	next.tick, next.value, next.unknown = whole.Tick, next.value[:0], next.unknown[:0]
	rest := s.value
	for i := range s.role.Leaves {
		var own, old, unknown []byte
		own, rest = s.role.Leaves[i].cut(rest)
		if hasBefore {
			old, before.value = s.role.Leaves[i].cut(before.value)
			unknown, before.unknown = before.unknown[:len(old)], before.unknown[len(old):]
		}
		switch {
		case s.inherited>>i&1 == 0:
			next.unknown = append(next.unknown, make([]byte, len(own))...)
		case hasBefore:
			own, next.unknown = old, append(next.unknown, unknown...)
		case s.role.Leaves[i].Size == 0:
			return false
		default:
			next.unknown = append(next.unknown, bytes.Repeat([]byte{0xff}, len(own))...)
		}
		next.value = append(next.value, own...)
	}
	whole.Value = next.value
	if slices.Contains(next.unknown, 0xff) {
		whole.Unknown = next.unknown
	}
	// The receiver goes on from the copy that it took, which is the first unless the role says otherwise.
	kept := place(whole.Tick)
	if kept.value == nil || kept.tick != whole.Tick || s.role.Copies == dissect.LastCopy || slices.Contains(kept.unknown, 0xff) && whole.Unknown == nil {
		*kept, *next = *next, *kept
	}
	return true
}
