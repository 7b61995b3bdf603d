package expr

import (
	"maps"
	"slices"
	"strings"
)

// Precedences, from the loosest.
const (
	orLevel = iota + 1
	xorLevel
	andLevel
	comparisonLevel
	bitOrLevel
	bitXorLevel
	bitAndLevel
	shiftLevel
	sumLevel
	productLevel
	prefixLevel
)

type infix struct {
	op    Op
	level int
}

var infixes = map[string]infix{
	"||": {Or, orLevel}, "or": {Or, orLevel},
	"^^": {Xor, xorLevel}, "xor": {Xor, xorLevel},
	"&&": {And, andLevel}, "and": {And, andLevel},
	"==": {Equal, comparisonLevel}, "eq": {Equal, comparisonLevel}, "=": {Equal, comparisonLevel},
	"!=": {NotEqual, comparisonLevel}, "ne": {NotEqual, comparisonLevel},
	"<": {Less, comparisonLevel}, "lt": {Less, comparisonLevel},
	"<=": {LessOrEqual, comparisonLevel}, "le": {LessOrEqual, comparisonLevel},
	">": {Greater, comparisonLevel}, "gt": {Greater, comparisonLevel},
	">=": {GreaterOrEqual, comparisonLevel}, "ge": {GreaterOrEqual, comparisonLevel},
	"matches": {Matches, comparisonLevel}, "~": {Matches, comparisonLevel},
	"contains": {Contains, comparisonLevel},
	"in":       {In, comparisonLevel},
	"|":        {BitOr, bitOrLevel},
	"^":        {BitXor, bitXorLevel},
	"&":        {BitAnd, bitAndLevel},
	"<<":       {ShiftLeft, shiftLevel}, ">>": {ShiftRight, shiftLevel},
	"+": {Add, sumLevel}, "-": {Subtract, sumLevel},
	"*": {Multiply, productLevel}, "/": {Divide, productLevel}, "%": {Remainder, productLevel},
}

var prefixes = map[string]infix{
	"!": {Not, comparisonLevel}, "not": {Not, comparisonLevel},
	"-": {Negate, prefixLevel}, "~": {Complement, prefixLevel},
}

var closers = map[string]string{"{": "}", "[": "]", "(": ")"}

// Parse returns the tree of an expression, or an *Error. It asks isName about
// words with hyphens, which are otherwise subtractions.
func Parse(text string, isName func(string) bool) (*Node, error) {
	if len(text) > maxLength {
		return nil, errorAt(0, "the expression is longer than %d bytes", maxLength)
	}
	tokens, err := lex(text, isName)
	if err != nil {
		return nil, err
	}
	p := parser{text: text, tokens: tokens}
	n, err := p.expression(orLevel)
	if err != nil {
		return nil, err
	}
	return n, p.expect("", "an operator such as == or &&")
}

type parser struct {
	text   string
	tokens []token // those not yet taken; the last is the end
	end    int     // of the last token taken
	depth  int
}

// peek returns the next token as the tables spell it.
func (p *parser) peek() string { return strings.ToLower(p.tokens[0].text) }

func (p *parser) take() {
	t := p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens, p.end = p.tokens[1:], t.offset+len(t.text)
	}
}

func (p *parser) accept(text string) bool {
	if p.peek() != text {
		return false
	}
	p.take()
	return true
}

func (p *parser) expect(text, wanted string) error {
	if p.accept(text) {
		return nil
	}
	return p.unexpected(wanted)
}

func (p *parser) unexpected(wanted string) error {
	t := p.tokens[0]
	if t.text == "" {
		return errorAt(t.offset, "the expression ends where %s should follow", wanted)
	}
	err := &Error{Offset: t.offset, Reason: "expected " + wanted + ", not " + t.text}
	if _, isOperator := infixes[p.peek()]; t.class == wordToken && !isOperator {
		err.Suggestion = Nearest(t.text, slices.Sorted(maps.Keys(infixes)))
	}
	return err
}

func (p *parser) node(op Op, start int, args ...*Node) *Node {
	return &Node{Op: op, Offset: start, Source: p.text[start:p.end], Args: args}
}

// expression parses operators that bind at least as tightly as level.
func (p *parser) expression(level int) (*Node, error) {
	start := p.tokens[0].offset
	left, err := p.operand()
	for compared := false; err == nil; {
		negated := p.peek() == "not" && strings.EqualFold(p.tokens[1].text, "in")
		next := infixes[p.peek()]
		if negated {
			next = infixes["in"]
		}
		if next.level < level {
			return left, nil
		}
		if compared && next.level == comparisonLevel {
			return nil, errorAt(p.tokens[0].offset, "comparisons do not chain; join them with &&")
		}
		compared = next.level == comparisonLevel
		p.take()
		if next.op == In {
			left, err = p.membership(start, left, negated)
			continue
		}
		var right *Node
		right, err = p.expression(next.level + 1)
		left = p.node(next.op, start, left, right)
	}
	return nil, err
}

func (p *parser) operand() (*Node, error) {
	t := p.tokens[0]
	p.depth++
	if p.depth > maxDepth {
		return nil, errorAt(t.offset, "the expression is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()

	if prefix, ok := prefixes[p.peek()]; ok {
		p.take()
		arg, err := p.expression(prefix.level)
		if err != nil {
			return nil, err
		}
		n := p.node(prefix.op, t.offset, arg)
		if n.Op != Not && arg.Op == Literal && arg.Value.IsNumber() {
			n.Op, n.Value, n.Args = Literal, Prefix(n.Op, arg.Value), nil
		}
		return n, nil
	}
	if p.accept("(") {
		inner, err := p.expression(orLevel)
		if err != nil {
			return nil, err
		}
		return inner, p.expect(")", "a closing )")
	}
	word := p.peek()
	if t.class == symbolToken {
		return nil, p.unexpected("a field or a value")
	}
	p.take()
	n := p.node(Literal, t.offset)
	switch {
	case t.class == literalToken:
		n.Value = t.value
	case word == "true" || word == "false":
		n.Value = Bool(word == "true")
	case p.accept("("):
		return p.call(t)
	default:
		n.Op, n.Name = Name, t.text
		if p.tokens[0].offset == p.end && p.accept("[") {
			return p.subscript(n)
		}
	}
	return n, nil
}

// subscript parses what follows the bracket of name[index], as a call of Subscript.
func (p *parser) subscript(name *Node) (*Node, error) {
	index, err := p.expression(bitOrLevel)
	if err != nil {
		return nil, err
	}
	err = p.expect("]", "a closing ]")
	n := p.node(Call, name.Offset, name, index)
	n.Name = Subscript
	return n, err
}

func (p *parser) call(function token) (*Node, error) {
	var args []*Node
	for more := true; more; more = p.accept(",") {
		arg, err := p.expression(orLevel)
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	err := p.expect(")", "a closing )")
	n := p.node(Call, function.offset, args...)
	n.Name = function.text
	return n, err
}

// membership parses what follows the first word of "in" or "not in".
func (p *parser) membership(start int, left *Node, negated bool) (*Node, error) {
	if negated {
		p.take()
	}
	closer, ok := closers[p.peek()]
	if !ok {
		return nil, p.unexpected("a set such as {1, 2, 5..9}")
	}
	p.take()
	args := []*Node{left}
	for len(args) == 1 || !p.accept(closer) {
		if p.peek() == "" {
			return nil, p.unexpected("a closing " + closer)
		}
		item, err := p.item()
		if err != nil {
			return nil, err
		}
		args = append(args, item)
		p.accept(",")
	}
	if negated {
		return p.node(Not, start, p.node(In, start, args...)), nil
	}
	return p.node(In, start, args...), nil
}

func (p *parser) item() (*Node, error) {
	start := p.tokens[0].offset
	low, err := p.expression(bitOrLevel)
	if err != nil || !p.accept("..") {
		return low, err
	}
	high, err := p.expression(bitOrLevel)
	return p.node(Range, start, low, high), err
}
