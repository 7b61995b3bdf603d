package run

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	sums "github.com/tickshark/tickshark/dissect/internal/checksum"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// OkSuffix makes the name of the field that says whether a checksum is right.
const OkSuffix = "_ok"

// Checks are what a field must satisfy.
type Checks struct {
	Allowed     []expr.Value // any one of them
	AllowedText string
	Condition   *Expression
	Checksum    *Checksum
	Alert       dissect.AlertType
}

// Checksum covers a range of the packet, message or group that holds it.
type Checksum struct {
	sums.Algorithm
	From, To Edge
}

// Edge is one end of a checksum's range.
type Edge struct {
	Field  *Field // its start, or its end if isEnd
	IsEnd  bool   // without a field: the end of the whole
	Offset int    // in bytes, from there
}

// failure is a check that a packet did not pass.
type failure struct {
	field *Field
	rule  rule
	got   slot
	want  uint64 // of a checksum
}

type rule uint8

const (
	constantRule rule = iota
	conditionRule
	checksumRule
)

func (m *machine) check(f *Field, s *slot) {
	if f.Allowed != nil {
		if m.isAllowed(f, s.datum) {
			m.credit(cmp.Or(8*len(m.bytes(s.datum)), f.Width, 8)-bits.Len(uint(len(f.Allowed)-1)), m.isTrue(s.datum))
		} else {
			m.failCheck(failure{field: f, rule: constantRule, got: *s})
		}
	}
	if !f.Condition.holds(m) {
		m.failCheck(failure{field: f, rule: conditionRule, got: *s})
	}
}

func (m *machine) isAllowed(f *Field, d datum) bool {
	if first := &f.Allowed[0]; d.kind == expr.Unsigned && first.Kind == d.kind && first.Bits == d.bits {
		return true
	}
	return slices.ContainsFunc(f.Allowed, func(allowed expr.Value) bool { return expr.Compare(expr.Equal, m.value(d), allowed) })
}

// credit counts a check of so many bits that has passed. Zeros abound in any
// traffic, so they prove little.
func (m *machine) credit(bits int, isTelling bool) {
	m.isChecked = true
	if isTelling {
		m.proof += bits
	} else {
		m.hints++
	}
}

func (m *machine) failCheck(f failure) {
	m.failures = append(m.failures, f)
	if m.tracer != nil {
		m.tracer.failed(f.field, f.rule)
	}
}

// verify checks a block's checksums. The whole that they belong to began at
// start, and has just ended.
func (m *machine) verify(b *Block, start int) {
	for _, f := range b.Checksums {
		m.verifySum(f, start)
	}
}

func (m *machine) verifySum(f *Field, start int) {
	own := &m.slots[f.Slot]
	if own.kind == expr.None {
		return
	}
	if m.isSound {
		if m.tracer != nil {
			m.tracer.verified(f, true)
		}
		return
	}
	from, to := m.locate(f.Checksum.From, start), m.locate(f.Checksum.To, start)
	to = max(from, to)
	// The field itself counts as zeros.
	holeStart, holeEnd := min(max(int(own.start)/8, from), to), min(max(int(own.end+7)/8, from), to)
	m.fuel -= (to - from) / 4
	sum := f.Checksum.Sum(m.data[from:to], holeStart-from, holeEnd-from)
	want := f.extend(sum).bits
	if own.bits == want {
		m.credit(cmp.Or(f.Width, 8), want != 0)
	} else {
		m.failCheck(failure{field: f, rule: checksumRule, got: *own, want: want})
	}
	if m.tracer != nil {
		m.tracer.verified(f, own.bits == want)
	}
}

// locate returns an edge as an index into the data.
func (m *machine) locate(e Edge, start int) int {
	bit := start
	switch {
	case e.Field != nil && e.IsEnd:
		bit = int(m.slots[e.Field.Slot].end)
	case e.Field != nil:
		bit = int(m.slots[e.Field.Slot].start)
	case e.IsEnd:
		bit = m.position
	}
	return min(max((bit+7)/8+e.Offset, 0), len(m.data))
}

func (m *machine) explainFailure(f failure) string {
	got := string(f.field.AppendValue(nil, m.value(f.got.datum)))
	if f.field.IsSecret && m.hidesSecrets { // what it should be is one too
		return fmt.Sprintf("at offset %d: %s is wrong; the message is not compared", f.got.start/8, f.field.Path)
	}
	switch f.rule {
	case constantRule:
		got += " and should be " + f.field.AllowedText
	case checksumRule:
		got += " and should be " + string(f.field.AppendValue(nil, expr.Uint(f.want)))
	case conditionRule:
		got += ", which fails " + f.field.Condition.Source
	}
	return dissect.Printable(fmt.Sprintf("at offset %d: %s is %s; the message is not compared", f.got.start/8, f.field.Path, got))
}
