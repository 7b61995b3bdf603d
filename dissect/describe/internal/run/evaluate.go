package run

import (
	"math/bits"

	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// Evaluator computes a value from what a machine has read.
type Evaluator func(*machine) datum

// Expression is a compiled expression.
type Expression struct {
	Run      Evaluator
	Source   string
	Sole     *Field // the field, if the expression is nothing but its name
	IsFixed  bool   // it is a plain number
	Number   int    // that number
	IsSecret bool   // it reads a secret
	// MayBeSecret means that it reads a member that is one if its value is large enough.
	MayBeSecret bool
	Size        int // in nodes
}

// Cost is the steps that it takes; none for no expression.
func (e *Expression) Cost() int {
	if e == nil {
		return 0
	}
	return e.Size
}

// holds is true for no expression.
func (e *Expression) holds(m *machine) bool { return e == nil || m.isTrue(e.Run(m)) }

// Fixed returns the value of an expression that is a plain number.
func (e *Expression) Fixed() (int, bool) {
	if e == nil {
		return 0, false
	}
	return e.Number, e.IsFixed
}

// absence says which of the names in an expression had no value, and so counted as 0.
type absence uint8

const (
	unsent     absence = 1 << iota // a field is not in the message
	noMember                       // a member is not, and no rule of its encoding gives it a value
	notYetTold                     // the flow has not had the message that would tell
)

// miss notes an absence, and why a role that needs the value cannot be taken.
func (m *machine) miss(what absence, why string) datum {
	m.absence, m.whyAbsent = m.absence|what, why
	return natural(0)
}

// Constant gives a literal of the protocol's description.
func Constant(p *Protocol, v expr.Value) Evaluator {
	d := numberOf(v)
	if v.Kind == expr.Text {
		d.bits, p.texts = isConstantText|uint64(len(p.texts)), append(p.texts, v.Data)
	}
	return func(*machine) datum { return d }
}

// ValueOf gives a field's value, or 0 if it is absent.
func ValueOf(f *Field) Evaluator {
	if f.Nested != nil {
		return func(m *machine) datum { return m.memberDatum(f) }
	}
	index := f.Slot
	return func(m *machine) datum {
		if d := m.slots[index].datum; d.kind != expr.None {
			return d
		}
		m.absence |= unsent
		return natural(0)
	}
}

// LengthOf counts the items of a list, or the bytes of a text.
func LengthOf(f *Field) Evaluator {
	switch {
	case f.Nested != nil:
		return func(m *machine) datum { return m.memberLength(f) }
	case f.Form == ListForm:
		return func(m *machine) datum { return natural(int(m.slots[f.Slot].bits)) }
	}
	return func(m *machine) datum { return natural(len(m.bytes(m.slots[f.Slot].datum))) }
}

// IndexIn numbers the current item of a list, or for nil that of the innermost
// list of a document.
func IndexIn(list *Field) Evaluator {
	switch {
	case list == nil:
		return func(m *machine) datum { return natural(m.innermostItem) }
	case list.Nested != nil:
		return func(m *machine) datum { return natural(m.cursors[list.Nested.Cursor].index) }
	}
	return func(m *machine) datum { return natural(int(m.slots[list.Item.Slot].ordinal)) }
}

// Circumstances are the names that say where a machine stands.
var Circumstances = map[string]Evaluator{
	"rest":    func(m *machine) datum { return natural((m.limit - m.position) / 8) },
	"offset":  func(m *machine) datum { return natural((m.position - m.origin) / 8) },
	"channel": func(m *machine) datum { return natural(int(m.channel)) },
	"srcport": func(m *machine) datum { return natural(int(m.place.Src().Port())) },
	"dstport": func(m *machine) datum { return natural(int(m.place.Dst().Port())) },
}

// Call applies a function of values.
func Call(name string, args []Evaluator) Evaluator {
	switch name {
	case "popcount":
		return func(m *machine) datum { return natural(bits.OnesCount64(args[0](m).bits)) }
	case "if":
		return func(m *machine) datum {
			if m.isTrue(args[0](m)) {
				return args[1](m)
			}
			return args[2](m)
		}
	case "has":
		return func(m *machine) datum {
			_, isThere := m.try(args[0])
			return truth(isThere)
		}
	case "first":
		return func(m *machine) datum {
			for _, arg := range args[:len(args)-1] {
				if d, isThere := m.try(arg); isThere {
					return d
				}
			}
			return args[len(args)-1](m)
		}
	}
	wantsLess := name == "min"
	return func(m *machine) datum {
		x, y := args[0](m), args[1](m)
		if m.compare(expr.Less, x, y) == wantsLess {
			return x
		}
		return y
	}
}

// try evaluates, and reports whether every name had a value.
func (m *machine) try(e Evaluator) (_ datum, isThere bool) {
	before, why := m.absence, m.whyAbsent
	m.absence = 0
	d := e(m)
	isThere = m.absence == 0
	m.absence, m.whyAbsent = before, why
	return d, isThere
}

// Operate applies an operator of logic or arithmetic. One of one operand ignores y.
func Operate(op expr.Op, x, y Evaluator) Evaluator {
	switch op {
	case expr.Not:
		return func(m *machine) datum { return truth(!m.isTrue(x(m))) }
	case expr.And:
		return func(m *machine) datum { return truth(m.isTrue(x(m)) && m.isTrue(y(m))) }
	case expr.Or:
		return func(m *machine) datum { return truth(m.isTrue(x(m)) || m.isTrue(y(m))) }
	case expr.Xor:
		return func(m *machine) datum { return truth(m.isTrue(x(m)) != m.isTrue(y(m))) }
	case expr.Negate, expr.Complement:
		return func(m *machine) datum { return numberOf(expr.Prefix(op, x(m).number())) }
	}
	return func(m *machine) datum { return numberOf(expr.Calculate(op, x(m).number(), y(m).number())) }
}

// Comparison gives 1 or 0.
func Comparison(op expr.Op, left, right Evaluator) Evaluator {
	return func(m *machine) datum { return truth(m.compare(op, left(m), right(m))) }
}

// Equality is the short way of most conditions: an unsigned field is, or is not, a number.
func Equality(f *Field, number uint64, isEqual bool) Evaluator {
	index := f.Slot
	return func(m *machine) datum { return truth(m.slots[index].bits == number == isEqual) }
}

// Bounds are an item of a set. High is nil for a single value.
type Bounds struct{ Low, High Evaluator }

// Membership gives 1 if the subject is in the set, else 0.
func Membership(subject Evaluator, set []Bounds) Evaluator {
	return func(m *machine) datum {
		v := subject(m)
		for _, item := range set {
			low := item.Low(m)
			if item.High == nil && m.compare(expr.Equal, v, low) ||
				item.High != nil && m.compare(expr.GreaterOrEqual, v, low) && m.compare(expr.LessOrEqual, v, item.High(m)) {
				return truth(true)
			}
		}
		return truth(false)
	}
}
