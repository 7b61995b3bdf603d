package describe

import (
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// evaluator computes a value from what a machine has read.
type evaluator func(*machine) datum

// expression is a compiled expression.
type expression struct {
	tree     *expr.Node
	run      evaluator
	isText   bool
	isSecret bool     // it reads a secret
	fields   []*field // those that it reads
	lists    []*field // those whose current item it depends on
	size     int      // in nodes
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
	if e == nil || e.tree.Op != expr.Literal || e.tree.Value.Kind != expr.Unsigned || e.tree.Value.Bits > 1<<31 {
		return 0, false
	}
	return int(e.tree.Value.Bits), true
}

// field returns the field, if the expression is nothing but its name.
func (e *expression) field() *field {
	if e == nil || e.tree.Op != expr.Name || len(e.fields) == 0 {
		return nil
	}
	return e.fields[0]
}

// tickWidth returns the number of bits at which the value wraps: that of its
// widest field, if it only adds and subtracts. Otherwise it is 0.
func (e *expression) tickWidth() int {
	width := 0
	for _, f := range e.fields {
		if f.form == varintForm || f.form == computedForm && f.width == 0 {
			return 0
		}
		width = max(width, f.width)
	}
	if !isOffset(e.tree) {
		return 0
	}
	return width
}

// isOffset reports whether the node is a name with something added or taken away.
func isOffset(n *expr.Node) bool {
	return n.Op == expr.Name || n.Op == expr.Subtract && isOffset(n.Args[0]) || n.Op == expr.Add && slices.ContainsFunc(n.Args, isOffset)
}

func (c *compiler) numeric(n *yaml.Node, scope *block) *expression {
	e := c.expression(n, scope)
	if e.isText {
		c.failf(n, "%s is text, and this needs a number", n.Value)
	}
	return e
}

func (c *compiler) expression(n *yaml.Node, scope *block) *expression {
	b := builder{compiler: c, expression: &expression{}, at: n, scope: scope}
	tree, err := expr.Parse(c.text(n), func(name string) bool { return scope.lookUp(name) != nil || b.isEnumName(name) })
	if err == nil && c.err == nil {
		b.tree = tree
		b.run, b.isText, err = b.build(tree)
	}
	if mistake, ok := errors.AsType[*expr.Error](err); ok {
		c.suggestf(c.inside(n, mistake.Offset), mistake.Suggestion, "%s", mistake.Reason)
	}
	if !c.spend(n, b.size) {
		return &expression{tree: &expr.Node{}}
	}
	return b.expression
}

// builder compiles one expression.
type builder struct {
	*compiler
	*expression
	at    *yaml.Node
	scope *block
}

func (b builder) isEnumName(name string) bool {
	for scope := b.scope; scope != nil; scope = scope.outer {
		for _, f := range scope.fields {
			if _, ok := f.element().enumValue(name); ok {
				return true
			}
		}
	}
	return false
}

func (f *field) enumValue(name string) (least uint64, ok bool) {
	for value, text := range f.enum {
		if text == name && (!ok || value < least) {
			least, ok = value, true
		}
	}
	return least, ok
}

// fromBits gives a number that was written for the field the sign that it would be read with.
func (f *field) fromBits(n uint64) expr.Value {
	if f.signed {
		return expr.Int(int64(n))
	}
	return expr.Uint(n)
}

func (b builder) constant(v expr.Value) evaluator {
	d := numberOf(v)
	if v.Kind == expr.Text {
		d.bits, b.p.texts = isConstantText|uint64(len(b.p.texts)), append(b.p.texts, v.Data)
	}
	return func(*machine) datum { return d }
}

func (b builder) build(n *expr.Node) (_ evaluator, isText bool, err error) {
	b.size++
	var run evaluator
	switch {
	case n.Op == expr.Literal && n.Value.Kind == expr.Address:
		err = n.Errorf("addresses are for filters only; write a number in hex")
	case n.Op == expr.Literal:
		return b.constant(n.Value), n.Value.Kind == expr.Text, nil
	case n.Op == expr.Name:
		return b.name(n)
	case n.Op == expr.Call:
		run, err = b.call(n)
	case n.Op == expr.In:
		run, err = b.membership(n)
	case n.Op == expr.Matches:
		err = n.Errorf("matches is for filters only; use == or contains")
	case n.Op.IsComparison():
		run, err = b.comparison(n)
	default:
		run, err = b.operator(n)
	}
	return run, false, err
}

func (b builder) name(n *expr.Node) (_ evaluator, isText bool, _ error) {
	f := b.scope.lookUp(n.Name)
	if f == nil {
		run, err := b.builtin(n)
		return run, false, err
	}
	if f = f.element(); f.form == groupForm {
		return nil, false, n.Errorf("%s is a group; name one of its fields, as in %[1]s.x", n.Name)
	}
	b.reads(f)
	index := f.slot
	return func(m *machine) datum {
		if d := m.slots[index].datum; d.kind != expr.None {
			return d
		}
		return natural(0)
	}, f.form == textForm || f.form == bytesForm, nil
}

func (b builder) reads(f *field) {
	b.expression.isSecret = b.expression.isSecret || f.isSecret
	if b.fields = append(b.fields, f); f.list != nil {
		b.lists = append(b.lists, f.list)
	}
}

func (b builder) builtin(n *expr.Node) (evaluator, error) {
	switch n.Name {
	case "rest", "remaining":
		b.needRest(b.at)
		return func(m *machine) datum { return natural((m.limit - m.position) / 8) }, nil
	case "offset":
		return func(m *machine) datum { return natural((m.position - m.origin) / 8) }, nil
	case "udp.srcport", "tcp.srcport":
		return func(m *machine) datum { return natural(int(m.place.Src().Port())) }, nil
	case "udp.dstport", "tcp.dstport":
		return func(m *machine) datum { return natural(int(m.place.Dst().Port())) }, nil
	case "index":
		if b.scope.list == nil {
			return nil, n.Errorf("index counts the items of a list, and this is in none")
		}
		return b.index(b.scope.list), nil
	}
	err := &expr.Error{Offset: n.Offset, Reason: "no field " + strconv.Quote(n.Name) + " has been read by this point"}
	err.Suggestion = expr.Nearest(n.Name, append(b.scope.names(), "rest", "offset", "index"))
	return nil, err
}

func (b builder) index(list *field) evaluator {
	b.lists = append(b.lists, list)
	return func(m *machine) datum { return natural(int(m.slots[list.item.slot].ordinal)) }
}

var functions = map[string]int{"len": 1, "count": 1, "index": 1, "popcount": 1, "min": 2, "max": 2, "if": 3}

func (b builder) call(n *expr.Node) (evaluator, error) {
	if wanted, ok := functions[n.Name]; !ok {
		return nil, n.Unknown("function", n.Name, slices.Sorted(maps.Keys(functions)))
	} else if len(n.Args) != wanted {
		return nil, n.Errorf("%s takes %d values", n.Name, wanted)
	}
	if n.Name == "len" || n.Name == "count" || n.Name == "index" {
		return b.measure(n)
	}
	args, err := b.numbers(n.Args)
	switch n.Name {
	case "popcount":
		return func(m *machine) datum { return natural(bits.OnesCount64(args[0](m).bits)) }, err
	case "if":
		return func(m *machine) datum {
			if m.isTrue(args[0](m)) {
				return args[1](m)
			}
			return args[2](m)
		}, err
	}
	wantsLess := n.Name == "min"
	return func(m *machine) datum {
		x, y := args[0](m), args[1](m)
		if m.compare(expr.Less, x, y) == wantsLess {
			return x
		}
		return y
	}, err
}

func (b builder) measure(n *expr.Node) (evaluator, error) {
	f := b.scope.lookUp(n.Args[0].Source)
	switch {
	case f == nil:
		return nil, n.Args[0].Unknown("field", n.Args[0].Source, b.scope.names())
	case f.form == listForm && n.Name == "index":
		return b.index(f), nil
	case f.form == listForm:
		b.reads(f)
		return func(m *machine) datum { return natural(int(m.slots[f.slot].bits)) }, nil
	case n.Name != "len" || f.form != textForm && f.form != bytesForm:
		return nil, n.Errorf("%s needs a list, and %s is none", n.Name, f.name)
	}
	b.reads(f)
	return func(m *machine) datum { return natural(len(m.bytes(m.slots[f.slot].datum))) }, nil
}

func (b builder) numbers(nodes []*expr.Node) ([]evaluator, error) {
	args := make([]evaluator, len(nodes))
	for i, n := range nodes {
		run, isText, err := b.build(n)
		if err == nil && isText {
			err = n.Errorf("%s is text, and this needs a number", n.Source)
		}
		if args[i] = run; err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (b builder) operator(n *expr.Node) (evaluator, error) {
	args, err := b.numbers(n.Args)
	if err != nil {
		return nil, err
	}
	op, x, y := n.Op, args[0], args[len(args)-1]
	switch op {
	case expr.Not:
		return func(m *machine) datum { return truth(!m.isTrue(x(m))) }, nil
	case expr.And:
		return func(m *machine) datum { return truth(m.isTrue(x(m)) && m.isTrue(y(m))) }, nil
	case expr.Or:
		return func(m *machine) datum { return truth(m.isTrue(x(m)) || m.isTrue(y(m))) }, nil
	case expr.Xor:
		return func(m *machine) datum { return truth(m.isTrue(x(m)) != m.isTrue(y(m))) }, nil
	case expr.Negate, expr.Complement:
		return func(m *machine) datum { return numberOf(expr.Prefix(op, x(m).number())) }, nil
	}
	return func(m *machine) datum { return numberOf(expr.Calculate(op, x(m).number(), y(m).number())) }, nil
}

// against compiles what a value is compared with. Beside a number, a word is
// a name from its enum, and one character in quotes is its code.
func (b builder) against(subject *expr.Node, subjectIsText bool, n *expr.Node) (evaluator, error) {
	word, isQuoted := n.Source, n.Op == expr.Literal && n.Value.Kind == expr.Text
	if isQuoted {
		word = string(n.Value.Data)
	}
	if f := b.scope.lookUp(subject.Source); f != nil && f.element().enum != nil {
		if value, ok := f.element().enumValue(word); ok {
			return b.constant(f.element().fromBits(value)), nil
		}
		if isQuoted && len(word) > 1 || n.Op == expr.Name && b.scope.lookUp(word) == nil {
			return nil, n.Unknown("value of "+f.name+" named", word, slices.Sorted(maps.Values(f.element().enum)))
		}
	}
	if isQuoted && !subjectIsText && len(word) == 1 {
		return b.constant(expr.Uint(uint64(word[0]))), nil
	}
	run, isText, err := b.build(n)
	if err == nil && isText != subjectIsText {
		err = n.Errorf("%s and %s cannot be compared: one is text and the other a number", subject.Source, n.Source)
	}
	return run, err
}

func (b builder) comparison(n *expr.Node) (evaluator, error) {
	left, isText, err := b.build(n.Args[0])
	if err != nil {
		return nil, err
	}
	right, err := b.against(n.Args[0], isText, n.Args[1])
	op, literal := n.Op, n.Args[1].Value
	// Most conditions test a field for a number.
	if f := b.scope.lookUp(n.Args[0].Source); f != nil && f.isWhole() && !f.signed && f.form != computedForm && literal.Kind == expr.Unsigned && op <= expr.NotEqual {
		index, number, isEqual := f.slot, literal.Bits, op == expr.Equal
		return func(m *machine) datum { return truth(m.slots[index].bits == number == isEqual) }, err
	}
	return func(m *machine) datum { return truth(m.compare(op, left(m), right(m))) }, err
}

func (b builder) membership(n *expr.Node) (evaluator, error) {
	subject, isText, err := b.build(n.Args[0])
	var bounds []evaluator // the low and the high end of each item
	for _, item := range n.Args[1:] {
		ends := item.Args
		if item.Op != expr.Range {
			ends = []*expr.Node{item}
		}
		for _, end := range ends {
			if err != nil {
				return nil, err
			}
			var bound evaluator
			bound, err = b.against(n.Args[0], isText, end)
			bounds = append(bounds, bound)
		}
		if b.size++; len(ends) == 1 {
			bounds = append(bounds, nil)
		}
	}
	return func(m *machine) datum {
		v := subject(m)
		for i := 0; i < len(bounds); i += 2 {
			low, high := bounds[i](m), bounds[i+1]
			if high == nil && m.compare(expr.Equal, v, low) || high != nil && m.compare(expr.GreaterOrEqual, v, low) && m.compare(expr.LessOrEqual, v, high(m)) {
				return truth(true)
			}
		}
		return truth(false)
	}, err
}
