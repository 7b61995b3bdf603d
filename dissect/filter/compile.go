package filter

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// compiler turns a parsed expression into closures.
type compiler struct{ catalog }

// operand is a compiled value: a field, or an unnamed one for anything else.
type operand = field

func computed(n *expr.Node, of dissect.FieldType, read source) operand {
	return common(n.Source, of, "", read)
}

func (c compiler) test(n *expr.Node) (test, error) {
	switch {
	case n.Op == expr.And || n.Op == expr.Or || n.Op == expr.Xor:
		return c.logic(n)
	case n.Op == expr.Not:
		return c.not(n.Args[0])
	case n.Op == expr.In:
		return c.membership(n)
	case n.Op == expr.Matches:
		return c.pattern(n)
	case n.Op.IsComparison():
		return c.comparison(n.Op, n.Args[0], n.Args[1])
	case n.Op == expr.Literal && !n.Value.IsNumber():
		if n.Value.Kind == expr.Address {
			return nil, n.Errorf("an address alone tests nothing; try ip.addr == %s", n.Source)
		}
		return nil, n.Errorf("text alone tests nothing; try summary contains %s", n.Source)
	}
	o, err := c.operand(n)
	if o.protocol != "" {
		return anyValue(o.each(pushTruth), expr.Value.IsTrue), err
	}
	if n.Op == expr.Name {
		return anyValue(o.read, func(expr.Value) bool { return true }), err
	}
	return anyValue(o.read, expr.Value.IsTrue), err
}

func anyValue(from source, passes func(expr.Value) bool) test {
	return func(s *state) bool { return slices.ContainsFunc(s.take(from), passes) }
}

func (c compiler) logic(n *expr.Node) (test, error) {
	left, err := c.test(n.Args[0])
	if err != nil {
		return nil, err
	}
	right, err := c.test(n.Args[1])
	switch n.Op {
	case expr.And:
		return func(s *state) bool { return left(s) && right(s) }, err
	case expr.Or:
		return func(s *state) bool { return left(s) || right(s) }, err
	}
	return func(s *state) bool { return left(s) != right(s) }, err
}

// not asks of a flag that it be there and false, so that !lockstep.parity_ok
// does not bring up every other protocol's messages.
func (c compiler) not(n *expr.Node) (test, error) {
	inner, err := c.test(n)
	if f, ok := c.fields[n.Name]; ok && n.Op == expr.Name && f.Type == dissect.BoolField {
		return func(s *state) bool { return len(s.take(f.read)) > 0 && !inner(s) }, err
	}
	return func(s *state) bool { return !inner(s) }, err
}

func (c compiler) operand(n *expr.Node) (operand, error) {
	switch {
	case n.Op == expr.Literal:
		return constant(n, n.Value), nil
	case n.Op == expr.Name:
		if f, ok := c.find(n.Name); ok {
			return f, nil
		}
		return operand{}, n.Unknown("field", n.Name, c.names())
	case n.Op == expr.Call:
		return c.call(n)
	case n.Op == expr.Negate || n.Op == expr.Complement:
		arg, err := c.number(n.Args[0])
		return computed(n, dissect.NumberField, mapped(arg.read, func(v expr.Value) expr.Value { return expr.Prefix(n.Op, v) })), err
	case n.Op.IsArithmetic():
		return c.arithmetic(n)
	}
	holds, err := c.test(n)
	return computed(n, dissect.BoolField, func(s *state) { s.push(expr.Bool(holds(s))) }), err
}

func constant(n *expr.Node, v expr.Value) operand {
	of := dissect.NumberField
	switch v.Kind {
	case expr.Text:
		of = dissect.TextField
	case expr.Address:
		of = addressField
	}
	return computed(n, of, func(s *state) { s.push(v) })
}

func mapped(from source, change func(expr.Value) expr.Value) source {
	return func(s *state) {
		for _, v := range s.take(from) {
			s.push(change(v))
		}
	}
}

func (c compiler) number(n *expr.Node) (operand, error) {
	o, err := c.operand(n)
	if err == nil && !fits(o.Type, dissect.NumberField) {
		err = n.Errorf("%s is %s, and arithmetic needs a number", o.Name, describeType(o.Type))
	}
	return o, err
}

func (c compiler) arithmetic(n *expr.Node) (operand, error) {
	left, err := c.number(n.Args[0])
	if err != nil {
		return operand{}, err
	}
	right, err := c.number(n.Args[1])
	return computed(n, dissect.NumberField, func(s *state) {
		s.pairs(left.read, right.read, func(a, b expr.Value) {
			if result := expr.Calculate(n.Op, a, b); result.Kind != expr.None {
				s.push(result)
			}
		})
	}), err
}

var functions = []string{"count", "len", "lower", "upper"}

// byteAt compiles data[12]. A negative index counts from the end.
func (c compiler) byteAt(n *expr.Node) (operand, error) {
	whole, err := c.operand(n.Args[0])
	if err != nil {
		return operand{}, err
	}
	if whole.Type != dissect.BytesField && whole.Type != dissect.TextField {
		return operand{}, n.Errorf("[ ] picks a byte, and %s is %s; without it, any item of a list may match", whole.Name, describeType(whole.Type))
	}
	index, err := c.number(n.Args[1])
	return computed(n, dissect.NumberField, func(s *state) {
		s.pairs(whole.read, index.read, func(data, index expr.Value) {
			at := int64(index.Bits)
			if at < 0 {
				at += int64(len(data.Data))
			}
			if at >= 0 && at < int64(len(data.Data)) {
				s.push(expr.Uint(uint64(data.Data[at])))
			}
		})
	}), err
}

func (c compiler) call(n *expr.Node) (operand, error) {
	if n.Name == expr.Subscript {
		return c.byteAt(n)
	}
	if !slices.Contains(functions, n.Name) {
		return operand{}, n.Unknown("function", n.Name, functions)
	}
	if len(n.Args) != 1 {
		return operand{}, n.Errorf("%s takes one field", n.Name)
	}
	arg, err := c.operand(n.Args[0])
	switch {
	case err != nil:
		return operand{}, err
	case n.Name == "count":
		return computed(n, dissect.NumberField, func(s *state) { s.push(expr.Int(int64(len(s.take(arg.read))))) }), nil
	case !fits(arg.Type, dissect.TextField):
		return operand{}, n.Errorf("%s needs text or bytes, and %s is %s; count gives the length of a list", n.Name, arg.Name, describeType(arg.Type))
	case n.Name == "len":
		return computed(n, dissect.NumberField, mapped(arg.read, func(v expr.Value) expr.Value { return expr.Int(int64(len(v.Data))) })), nil
	}
	change := bytes.ToLower
	if n.Name == "upper" {
		change = bytes.ToUpper
	}
	return computed(n, dissect.TextField, mapped(arg.read, func(v expr.Value) expr.Value { return expr.Bytes(change(v.Data)) })), nil
}
