package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/wire"
)

// fault says why a packet does not parse. It is put into words only when needed.
type fault struct {
	cause          cause
	field          *Field
	kind           *Kind
	item           int // from 1, in a list
	position, left int // in bits
	amount         int
	detail         error // of a document
}

type cause uint8

const (
	noFault cause = iota
	incomplete
	tooShort
	tooLarge
	tooCostly
	tooManyItems
	tooManyMessages
	longVarint
	badLength
	emptyItem
	leftOver
	noKind
	badDocument
)

// These stand in a fault for lengths that belong to no field.
var wholeMessage, messageCount = &Field{Path: "the stated size"}, &Field{Path: "repeat"}

func (m *machine) fail(cause cause, f *Field, amount int) bool {
	m.fault = fault{cause: cause, field: f, position: m.position, left: m.limit - m.position, amount: amount}
	return false
}

func (f fault) err() error {
	name := ""
	if f.field != nil {
		name = strings.Replace(f.field.Path, WholeDocument, "the body", 1)
	}
	if f.item > 0 {
		name += fmt.Sprintf(" (item %d)", f.item)
	}
	if f.kind != nil {
		name += " of " + f.kind.Name
	}
	reason := map[cause]string{
		tooLarge:        fmt.Sprintf("%s would make the message larger than %d MB", name, maxMessageSize>>20),
		tooCostly:       name + " takes more steps than a packet of this size may",
		tooManyItems:    fmt.Sprintf("%s makes more than %d items in one packet", name, maxItems),
		tooManyMessages: fmt.Sprintf("the packet has more than %d messages", maxMessages),
		longVarint:      name + " does not fit in 64 bits",
		badLength:       fmt.Sprintf("%s comes to a length of %d, which cannot be", name, f.amount),
		emptyItem:       cmp.Or(name, "a message") + " takes no bytes, so it would repeat for ever",
		leftOver:        cmp.Or(strings.TrimPrefix(name, " of "), "the packet") + " has " + amount(f.left) + " after its last field",
		noKind:          "none of the messages fits",
	}[f.cause]
	if f.cause == badDocument {
		reason = fmt.Sprintf("%s is not %s (%v)", name, f.field.Nested.Title, f.detail)
	}
	if reason == "" {
		reason = fmt.Sprintf("%s needs %s, and there is room for %s", name, amount(f.amount), amount(f.left))
	}
	return wire.Errorf(f.position/8, "%s", reason)
}

func amount(bits int) string {
	if bits%8 == 0 {
		return dissect.Counted(bits/8, "byte")
	}
	return dissect.Counted(bits, "bit")
}

// explainFault adds the numbers that were read on the way to the fault, since
// one of them is usually wrong already.
func (m *machine) explainFault() error {
	const most = 8
	fields := m.Message.Header.Fields
	if k := m.fault.kind; k != nil {
		fields = slices.Concat(fields, k.Fields.Fields)
	}
	var read []string
	for _, f := range fields {
		if culprit := m.fault.field; m.Repeats || culprit != nil && culprit != wholeMessage && f.Slot >= culprit.Slot {
			break // its slot is another message's
		}
		if s := &m.slots[f.Slot]; f.IsWhole() && s.kind != expr.None && f.Allowed == nil && !f.IsFiller() {
			read = append(read, f.Name+"="+m.show(f, s.number()))
		}
	}
	if len(read) == 0 || m.fault.field == wholeMessage && !m.Packet.IsEmpty() {
		return m.fault.err()
	}
	return fmt.Errorf("%w (read so far: %s)", m.fault.err(), strings.Join(read[max(0, len(read)-most):], " "))
}
