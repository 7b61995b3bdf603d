package filter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// comparison holds if any pair of values passes. NotEqual is the exception: it
// needs every pair, so that ip.addr != X leaves X out.
func (c compiler) comparison(op expr.Op, leftNode, rightNode *expr.Node) (test, error) {
	left, right, err := c.operands(leftNode, rightNode)
	if err != nil {
		return nil, err
	}
	if op == expr.Contains && (!fits(left.Type, dissect.TextField) || !fits(right.Type, dissect.TextField)) {
		return nil, leftNode.Errorf("contains needs text or bytes on both sides; == looks for a number, in a list too")
	}
	if (left.Name == severityName || right.Name == severityName) && op != expr.Contains {
		left.read, right.read = mapped(left.read, rank), mapped(right.read, rank)
	}
	return func(s *state) bool {
		pairs, passed := 0, 0
		s.pairs(left.read, right.read, func(a, b expr.Value) {
			pairs++
			if expr.Compare(op, a, b) {
				passed++
			}
		})
		return passed > 0 && (op != expr.NotEqual || passed == pairs)
	}, nil
}

func rank(severity expr.Value) expr.Value {
	return expr.Int(int64(slices.IndexFunc(severities, func(name string) bool { return name == string(severity.Data) })))
}

// operands compiles the two sides of a comparison, each in the light of the other.
func (c compiler) operands(leftNode, rightNode *expr.Node) (left, right operand, err error) {
	if leftNode.Op == expr.Literal && rightNode.Op != expr.Literal {
		right, left, err = c.operands(rightNode, leftNode)
		return left, right, err
	}
	if left, err = c.operand(leftNode); err != nil {
		return left, right, err
	}
	if value, ok := c.constantFor(left, rightNode); ok {
		if left.Name == severityName && !slices.Contains(severities, string(value.Data)) {
			return left, right, rightNode.Unknown("severity", string(value.Data), severities)
		}
		right = constant(rightNode, value)
		if left.Type == dissect.AnyField && left.protocol != "" && value.Kind == expr.Text {
			left.read = left.each(pushText)
		}
	} else if right, err = c.operand(rightNode); err != nil {
		return left, right, err
	}
	if !fits(left.Type, right.Type) {
		err = rightNode.Errorf("%s is %s, and %s is %s", left.Name, describeType(left.Type), right.Name, describeType(right.Type))
	}
	return left, right, err
}

// constantFor reads a node as a constant of the type that a field calls for:
// text without quotes, bytes in hex, an address in quotes.
func (c compiler) constantFor(f operand, n *expr.Node) (expr.Value, bool) {
	isQuoted := n.Op == expr.Literal && strings.ContainsAny(n.Source, `"'`)
	switch {
	case f.Type == addressField && isQuoted:
		if inner, err := expr.Parse(string(n.Value.Data), c.isHyphenated); err == nil && inner.Value.Kind == expr.Address {
			return inner.Value, true
		}
	case isQuoted:
	case f.Type == dissect.BytesField:
		if data, ok := expr.HexBytes(n.Source); ok {
			return expr.Bytes(data), true
		}
	case slices.Contains(f.choices, n.Source),
		f.Type == dissect.TextField && n.Op == expr.Literal && n.Value.Kind != expr.Text,
		fits(f.Type, dissect.TextField) && c.isWord(n, f.choices != nil):
		return expr.Bytes([]byte(n.Source)), true
	}
	return n.Value, n.Op == expr.Literal
}

var wordPattern = regexp.MustCompile(`^\pL[-\pL\pN_.]*$`)

// isWord reports whether a node is text without quotes. A name with a dot is
// more likely a misspelt field.
func (c compiler) isWord(n *expr.Node, mayHaveDots bool) bool {
	_, isField := c.find(n.Source)
	return n.Op != expr.Literal && !isField && wordPattern.MatchString(n.Source) && (mayHaveDots || !strings.Contains(n.Source, "."))
}

func (c compiler) pattern(n *expr.Node) (test, error) {
	subject, err := c.operand(n.Args[0])
	if err != nil {
		return nil, err
	}
	if !fits(subject.Type, dissect.TextField) {
		return nil, n.Errorf("%s is %s, and matches needs text", subject.Name, describeType(subject.Type))
	}
	quoted := n.Args[1]
	if quoted.Value.Kind != expr.Text {
		return nil, quoted.Errorf("matches needs a regular expression in quotes")
	}
	pattern, err := regexp.Compile("(?i)" + string(quoted.Value.Data))
	if err != nil {
		return nil, quoted.Errorf("%s", strings.Replace(err.Error(), "(?i)", "", 1))
	}
	return anyValue(subject.read, func(v expr.Value) bool { return v.Kind == expr.Text && pattern.Match(v.Data) }), nil
}

func (c compiler) membership(n *expr.Node) (test, error) {
	// The subject is compiled for each item, so a set inside it would multiply.
	if holdsSet(n.Args[0]) {
		return nil, n.Errorf("the left side of in cannot hold another in")
	}
	tests := make([]test, len(n.Args)-1)
	for i, item := range n.Args[1:] {
		var err error
		if item.Op == expr.Range {
			tests[i], err = c.between(n.Args[0], item.Args[0], item.Args[1])
		} else {
			tests[i], err = c.comparison(expr.Equal, n.Args[0], item)
		}
		if err != nil {
			return nil, err
		}
	}
	return func(s *state) bool {
		return slices.ContainsFunc(tests, func(holds test) bool { return holds(s) })
	}, nil
}

func holdsSet(n *expr.Node) bool { return n.Op == expr.In || slices.ContainsFunc(n.Args, holdsSet) }

func (c compiler) between(n, low, high *expr.Node) (test, error) {
	var subject operand
	for _, bound := range []*expr.Node{low, high} {
		var err error
		if subject, _, err = c.operands(n, bound); err != nil {
			return nil, err
		}
		if bound.Op != expr.Literal {
			return nil, bound.Errorf("the ends of a range must be plain values")
		}
	}
	return anyValue(subject.read, func(v expr.Value) bool {
		return expr.Compare(expr.GreaterOrEqual, v, low.Value) && expr.Compare(expr.LessOrEqual, v, high.Value)
	}), nil
}

// fits reports whether values of two types can be compared.
func fits(a, b dissect.FieldType) bool {
	family := func(t dissect.FieldType) dissect.FieldType {
		switch t {
		case dissect.BoolField:
			return dissect.NumberField
		case dissect.BytesField:
			return dissect.TextField
		}
		return t
	}
	return a == dissect.AnyField || b == dissect.AnyField || family(a) == family(b)
}

func describeType(t dissect.FieldType) string {
	switch t {
	case dissect.NumberField:
		return "a number"
	case dissect.BoolField:
		return "true or false"
	case addressField:
		return "an address"
	}
	return string(t)
}
