package run

import "github.com/tickshark/tickshark/dissect/internal/expr"

// datum is an [expr.Value] that fits in two registers, which makes reading a
// packet several times faster. Text is held by its bounds in the packet.
type datum struct {
	kind expr.Kind // None for an absent field
	bits uint64    // a number, a list's length, or the bounds of text
}

// branchKind is the kind of a document, or of a list or a map in one. In a
// document's slot, bits is an index into machine.documents.
const branchKind = expr.Address + 1

const (
	// isConstantText marks text that is an index into Protocol.texts.
	isConstantText = 1 << 63
	// isCopiedText marks text whose bounds are in machine.copied.
	isCopiedText = 1 << 62
)

// inheritedOrdinal marks the slots of an absent field that is as in the tick before.
const inheritedOrdinal = -1

// slot is the value of a field in the packet being read.
type slot struct {
	datum
	start, end int32 // in bits
	ordinal    int32 // of an item, its index; of a kept list, where its items begin
}

func natural(n int) datum { return datum{expr.Unsigned, uint64(n)} }

func truth(holds bool) datum {
	if holds {
		return natural(1)
	}
	return natural(0)
}

func textAt(start, end int) datum { return datum{expr.Text, uint64(start)<<32 | uint64(end)} }

func numberOf(v expr.Value) datum { return datum{v.Kind, v.Bits} }

func (d datum) number() expr.Value { return expr.Value{Kind: d.kind, Bits: d.bits} }

// extend cuts a number to the field's width, and gives it the field's sign.
func (f *Field) extend(raw uint64) datum {
	unused := (64 - f.Width) & 63
	if n := int64(raw<<unused) >> unused; f.Signed && n < 0 {
		return datum{expr.Negative, uint64(n)}
	}
	return datum{expr.Unsigned, raw << unused >> unused}
}

// Cut returns a number as the field would read it.
func (f *Field) Cut(raw uint64) expr.Value { return f.extend(raw).number() }

// bytes returns nil for anything but text.
func (m *machine) bytes(d datum) []byte {
	switch {
	case d.kind != expr.Text:
		return nil
	case d.bits&isConstantText != 0:
		return m.texts[uint32(d.bits)]
	case d.bits&isCopiedText != 0:
		return m.copied[d.bits&^isCopiedText>>32 : uint32(d.bits)]
	}
	return m.data[d.bits>>32 : uint32(d.bits)]
}

// textOf holds text that is not in the packet as it stands.
func (m *machine) textOf(text string) datum {
	start := len(m.copied)
	m.fuel -= len(text)
	if m.fuel >= 0 {
		m.copied = append(m.copied, text...)
	}
	d := textAt(start, len(m.copied))
	d.bits |= isCopiedText
	return d
}

func (m *machine) value(d datum) expr.Value {
	if d.kind == expr.Text {
		return expr.Bytes(m.bytes(d))
	}
	return d.number()
}

func (m *machine) isTrue(d datum) bool {
	if d.kind == expr.Unsigned {
		return d.bits != 0
	}
	return m.value(d).IsTrue()
}

func (m *machine) compare(op expr.Op, a, b datum) bool {
	if a.kind == expr.Unsigned && b.kind == expr.Unsigned && (op == expr.Equal || op == expr.NotEqual) {
		return a.bits == b.bits == (op == expr.Equal)
	}
	return expr.Compare(op, m.value(a), m.value(b))
}
