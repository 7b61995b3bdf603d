package describe

import (
	"math/bits"

	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// evaluator computes a value from what a machine has read.
type evaluator func(*machine) datum

// expression is a compiled expression.
type expression struct {
	run      evaluator
	source   string
	sole     *field // the field, if the expression is nothing but its name
	isFixed  bool   // it is a plain number
	number   int    // that number
	isSecret bool   // it reads a secret
	size     int    // in nodes
}

func (e *expression) cost() int {
	if e == nil {
		return 0
	}
	return e.size
}

// holds is true for no expression.
func (e *expression) holds(m *machine) bool { return e == nil || m.isTrue(e.run(m)) }

// fixed returns the value of an expression that is a plain number.
func (e *expression) fixed() (int, bool) {
	if e == nil {
		return 0, false
	}
	return e.number, e.isFixed
}

// absence says which of the names in an expression had no value, and so counted as 0.
type absence uint8

const (
	unsent       absence = 1 << iota // a field is not in the message
	noMember                         // a member is not, and no rule of its encoding gives it a value
	notYetLearnt                     // the flow has not had the message that would tell
)

// miss notes an absence, and why a role that needs the value cannot be taken.
func (m *machine) miss(what absence, why string) datum {
	m.absence, m.whyAbsent = m.absence|what, why
	return natural(0)
}

func constant(p *protocol, v expr.Value) evaluator {
	d := numberOf(v)
	if v.Kind == expr.Text {
		d.bits, p.texts = isConstantText|uint64(len(p.texts)), append(p.texts, v.Data)
	}
	return func(*machine) datum { return d }
}

func valueOf(f *field) evaluator {
	if f.nested != nil {
		return func(m *machine) datum { return m.memberDatum(f) }
	}
	index := f.slot
	return func(m *machine) datum {
		if d := m.slots[index].datum; d.kind != expr.None {
			return d
		}
		m.absence |= unsent
		return natural(0)
	}
}

// lengthOf counts the items of a list, or the bytes of a text.
func lengthOf(f *field) evaluator {
	switch {
	case f.nested != nil:
		return func(m *machine) datum { return m.memberLength(f) }
	case f.form == listForm:
		return func(m *machine) datum { return natural(int(m.slots[f.slot].bits)) }
	}
	return func(m *machine) datum { return natural(len(m.bytes(m.slots[f.slot].datum))) }
}

// indexIn numbers the current item of a list, or for nil that of the innermost
// list of a document.
func indexIn(list *field) evaluator {
	switch {
	case list == nil:
		return func(m *machine) datum { return natural(m.innermostItem) }
	case list.nested != nil:
		return func(m *machine) datum { return natural(m.cursors[list.nested.cursor].index) }
	}
	return func(m *machine) datum { return natural(int(m.slots[list.item.slot].ordinal)) }
}

// circumstances are the names that say where a machine stands.
var circumstances = map[string]evaluator{
	"rest":    func(m *machine) datum { return natural((m.limit - m.position) / 8) },
	"offset":  func(m *machine) datum { return natural((m.position - m.origin) / 8) },
	"channel": func(m *machine) datum { return natural(int(m.channel)) },
	"srcport": func(m *machine) datum { return natural(int(m.place.Src().Port())) },
	"dstport": func(m *machine) datum { return natural(int(m.place.Dst().Port())) },
}

// call applies a function of values.
func call(name string, args []evaluator) evaluator {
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
func (m *machine) try(e evaluator) (_ datum, isThere bool) {
	before, why := m.absence, m.whyAbsent
	m.absence = 0
	d := e(m)
	isThere = m.absence == 0
	m.absence, m.whyAbsent = before, why
	return d, isThere
}

// operate applies an operator of logic or arithmetic. One of one operand ignores y.
func operate(op expr.Op, x, y evaluator) evaluator {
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

func comparison(op expr.Op, left, right evaluator) evaluator {
	return func(m *machine) datum { return truth(m.compare(op, left(m), right(m))) }
}

// equality is the short way of most conditions: an unsigned field is, or is not, a number.
func equality(f *field, number uint64, isEqual bool) evaluator {
	index := f.slot
	return func(m *machine) datum { return truth(m.slots[index].bits == number == isEqual) }
}

// bounds are an item of a set. high is nil for a single value.
type bounds struct{ low, high evaluator }

func membership(subject evaluator, set []bounds) evaluator {
	return func(m *machine) datum {
		v := subject(m)
		for _, item := range set {
			low := item.low(m)
			if item.high == nil && m.compare(expr.Equal, v, low) ||
				item.high != nil && m.compare(expr.GreaterOrEqual, v, low) && m.compare(expr.LessOrEqual, v, item.high(m)) {
				return truth(true)
			}
		}
		return truth(false)
	}
}
