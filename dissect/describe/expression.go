package describe

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// sort is what an expression gives.
type sort uint8

const (
	numberSort sort = iota
	textSort
	anySort // only the message tells
)

// formula is an expression, with what compiling it has shown.
type formula struct {
	*expression
	tree   *expr.Node
	sort   sort
	fields []*field // those that it reads
	lists  []*field // those whose current item it depends on
	// countsItems means that it uses index in a document.
	countsItems bool
	recalls     bool // it reads an earlier message
}

// tickWidth returns the number of bits at which the value wraps: that of its
// widest field, if it only adds and subtracts. Otherwise it is 0.
func (e *formula) tickWidth() int {
	width := 0
	for _, f := range e.fields {
		if f.form == varintForm || f.nested != nil || f.form == computedForm && f.width == 0 {
			return 0
		}
		width = max(width, f.width)
	}
	if e.recalls || !isOffset(e.tree) {
		return 0
	}
	return width
}

// isOffset reports whether the node is a name with something added or taken away.
func isOffset(n *expr.Node) bool {
	return n.Op == expr.Name || n.Op == expr.Subtract && isOffset(n.Args[0]) || n.Op == expr.Add && slices.ContainsFunc(n.Args, isOffset)
}

func (c *compiler) numeric(n *yaml.Node, scope *block) *formula {
	e := c.formula(n, scope)
	if e.sort == textSort {
		c.failf(n, "%s is text, and this needs a number", n.Value)
	}
	return e
}

// expression returns nil if there is no node.
func (c *compiler) expression(n *yaml.Node, scope *block) *expression {
	if n == nil {
		return nil
	}
	return c.formula(n, scope).expression
}

func (c *compiler) formula(n *yaml.Node, scope *block) *formula {
	e := &formula{expression: &expression{source: n.Value}, tree: &expr.Node{}}
	b := builder{compiler: c, e: e, at: n, scope: scope}
	tree, err := expr.Parse(c.text(n), b.isName)
	if err == nil && c.err == nil {
		e.tree = tree
		e.run, e.sort, err = b.build(tree)
	}
	if mistake, ok := errors.AsType[*expr.Error](err); ok {
		c.suggestf(c.inside(n, mistake.Offset), mistake.Suggestion, "%s", mistake.Reason)
	}
	if !c.spend(n, e.size) {
		return e
	}
	if tree.Op == expr.Name && len(e.fields) > 0 {
		e.sole = e.fields[0]
	}
	if v := tree.Value; tree.Op == expr.Literal && v.Kind == expr.Unsigned && v.Bits <= 1<<31 {
		e.isFixed, e.number = true, int(v.Bits)
	}
	return e
}

// builder compiles one expression.
type builder struct {
	*compiler
	e     *formula
	at    *yaml.Node
	scope *block
}

// isName tells a word with hyphens from a subtraction. Where any word may be
// a name, one that ends in a number is a subtraction.
func (b builder) isName(word string) bool {
	endsInNumber := strings.Trim(word[strings.LastIndexByte(word, '-')+1:], "0123456789") == ""
	if f := b.lookUpMember(b.scope, word); f != nil && (f.nested == nil || f.nested.isTyped || !endsInNumber) {
		return true
	}
	if isRecall(word) {
		return !endsInNumber
	}
	for scope := b.scope; scope != nil; scope = scope.outer {
		for _, f := range scope.fields {
			if _, ok := enumValue(f.element(), word); ok {
				return true
			}
		}
	}
	return false
}

func enumValue(f *field, name string) (least uint64, ok bool) {
	for value, text := range f.enum {
		if text == name && (!ok || value < least) {
			least, ok = value, true
		}
	}
	return least, ok
}

// fromBits gives a number that was written for the field the sign that it would be read with.
func fromBits(f *field, n uint64) expr.Value {
	if f.signed {
		return expr.Int(int64(n))
	}
	return expr.Uint(n)
}

func (b builder) build(n *expr.Node) (e evaluator, _ sort, err error) {
	b.e.size++
	switch {
	case n.Op == expr.Literal && n.Value.Kind == expr.Address:
		err = n.Errorf("addresses are for filters only; write a number in hex")
	case n.Op == expr.Literal && n.Value.Kind == expr.Text:
		return constant(b.p, n.Value), textSort, nil
	case n.Op == expr.Literal:
		e = constant(b.p, n.Value)
	case n.Op == expr.Name:
		return b.name(n)
	case n.Op == expr.Call:
		return b.call(n)
	case n.Op == expr.In:
		e, err = b.membership(n)
	case n.Op == expr.Matches:
		err = n.Errorf("matches is for filters only; use == or contains")
	case n.Op.IsComparison():
		e, err = b.comparison(n)
	default:
		var args []evaluator
		if args, err = b.numbers(n.Args); err == nil {
			e = operate(n.Op, args[0], args[len(args)-1])
		}
	}
	return e, numberSort, err
}

func (b builder) name(n *expr.Node) (evaluator, sort, error) {
	f := b.lookUp(b.scope, n.Name)
	if f == nil && isRecall(n.Name) {
		e, err := b.recall(n)
		return e, anySort, err
	}
	if f == nil && b.isBuiltin(n.Name) {
		e, err := b.builtin(n)
		return e, numberSort, err
	}
	if f = b.lookUpMember(b.scope, n.Name); f == nil {
		err := &expr.Error{Offset: n.Offset, Reason: "no field " + strconv.Quote(n.Name) + " has been read by this point"}
		err.Suggestion = expr.Nearest(n.Name, append(b.names(b.scope), "rest", "offset", "index"))
		return nil, 0, err
	}
	if f = f.element(); f.form == groupForm {
		return nil, 0, n.Errorf("%s is a group; name one of its fields, as in %[1]s.x", n.Name)
	}
	b.reads(f)
	switch {
	case f.nested != nil:
		return valueOf(f), b.members[f].sort(), nil
	case f.form == textForm || f.form == bytesForm:
		return valueOf(f), textSort, nil
	}
	return valueOf(f), numberSort, nil
}

func (b builder) reads(f *field) {
	b.e.fields, b.e.isSecret = append(b.e.fields, f), b.e.isSecret || f.isSecret
	if f.list != nil {
		b.e.lists = append(b.e.lists, f.list)
	}
}

var builtins = strings.Fields("rest remaining offset index udp.srcport udp.dstport tcp.srcport tcp.dstport")

func (b builder) isBuiltin(name string) bool {
	return slices.Contains(builtins, name) || name == "channel" && len(b.p.info.Over) > 0
}

func (b builder) builtin(n *expr.Node) (evaluator, error) {
	switch {
	case n.Name == "rest" || n.Name == "remaining":
		b.needRest(b.at)
		return circumstances["rest"], nil
	case n.Name != "index":
		return circumstances[n.Name[strings.IndexByte(n.Name, '.')+1:]], nil
	case b.scope.list != nil:
		b.e.lists = append(b.e.lists, b.scope.list)
	case b.walksDocument:
		b.e.countsItems = true
	default:
		return nil, n.Errorf("index counts the items of a list, and this is in none")
	}
	return indexIn(b.scope.list), nil
}

// functions gives the number of values that each takes; 0 is any.
var functions = map[string]int{"len": 1, "count": 1, "index": 1, "popcount": 1, "min": 2, "max": 2, "if": 3, "has": 1, "first": 0}

func (b builder) call(n *expr.Node) (evaluator, sort, error) {
	if wanted, ok := functions[n.Name]; !ok {
		return nil, 0, n.Unknown("function", n.Name, slices.Sorted(maps.Keys(functions)))
	} else if wanted > 0 && len(n.Args) != wanted {
		return nil, 0, n.Errorf("%s takes %d values", n.Name, wanted)
	}
	switch n.Name {
	case "len", "count", "index":
		e, err := b.measure(n)
		return e, numberSort, err
	case "has":
		if f := b.lookUp(b.scope, n.Args[0].Source); f != nil && (f.form == groupForm || f.form == listForm) {
			b.reads(f)
			return call(n.Name, []evaluator{valueOf(f)}), numberSort, nil
		}
		arg, _, err := b.build(n.Args[0])
		return call(n.Name, []evaluator{arg}), numberSort, err
	case "first":
		args := make([]evaluator, len(n.Args))
		for i := range args {
			var err error
			if args[i], _, err = b.build(n.Args[i]); err != nil {
				return nil, 0, err
			}
		}
		return call(n.Name, args), anySort, nil
	}
	args, err := b.numbers(n.Args)
	return call(n.Name, args), numberSort, err
}

func (b builder) measure(n *expr.Node) (evaluator, error) {
	f := b.lookUpMember(b.scope, n.Args[0].Source)
	switch {
	case f == nil:
		return nil, n.Args[0].Unknown("field", n.Args[0].Source, b.names(b.scope))
	case f.form == listForm && n.Name == "index":
		b.e.lists = append(b.e.lists, f)
		return indexIn(f), nil
	case f.nested != nil && n.Name == "index":
		b.reads(f)
		return indexIn(f), nil
	case f.nested == nil && f.form != listForm && (n.Name != "len" || f.form != textForm && f.form != bytesForm):
		return nil, n.Errorf("%s needs a list, and %s is none", n.Name, f.name)
	}
	b.reads(f)
	return lengthOf(f), nil
}

func (b builder) numbers(nodes []*expr.Node) ([]evaluator, error) {
	args := make([]evaluator, len(nodes))
	for i, n := range nodes {
		arg, of, err := b.build(n)
		if err != nil {
			return nil, err
		}
		if of == textSort {
			return nil, n.Errorf("%s is text, and this needs a number", n.Source)
		}
		args[i] = arg
	}
	return args, nil
}

// against compiles what a value is compared with. Beside a number, a word is
// a name from its enum, and one character in quotes is its code.
func (b builder) against(subject *expr.Node, subjectSort sort, n *expr.Node, isEquality bool) (evaluator, error) {
	word, isQuoted := n.Source, n.Op == expr.Literal && n.Value.Kind == expr.Text
	if isQuoted {
		word = string(n.Value.Data)
	}
	isWord := n.Op == expr.Name && b.lookUp(b.scope, word) == nil && !isRecall(word)
	f := b.lookUpMember(b.scope, subject.Source)
	if f != nil && f.element().enum != nil {
		if value, ok := enumValue(f.element(), word); ok {
			return constant(b.p, fromBits(f.element(), value)), nil
		}
		if isQuoted && len(word) > 1 || isWord {
			return nil, n.Unknown("value of "+f.name+" named", word, slices.Sorted(maps.Values(f.element().enum)))
		}
	}
	if names := b.members[f].enumNames(); names != nil && (isQuoted || isWord) && !slices.Contains(names, word) {
		return nil, n.Unknown("value of "+f.name+" named", word, names)
	}
	if f != nil && f.nested != nil && subjectSort != numberSort && isEquality && isWord && !strings.Contains(word, ".") {
		return constant(b.p, expr.Bytes([]byte(word))), nil
	}
	if isQuoted && subjectSort == numberSort && len(word) == 1 {
		return constant(b.p, expr.Uint(uint64(word[0]))), nil
	}
	e, of, err := b.build(n)
	if err == nil && of != subjectSort && of != anySort && subjectSort != anySort {
		err = n.Errorf("%s and %s cannot be compared: one is text and the other a number", subject.Source, n.Source)
	}
	return e, err
}

func (b builder) comparison(n *expr.Node) (evaluator, error) {
	left, of, err := b.build(n.Args[0])
	if err != nil {
		return nil, err
	}
	isEquality := n.Op == expr.Equal || n.Op == expr.NotEqual
	right, err := b.against(n.Args[0], of, n.Args[1], isEquality)
	f, literal := b.lookUp(b.scope, n.Args[0].Source), n.Args[1].Value
	if f != nil && f.isWhole() && !f.signed && f.form != computedForm && literal.Kind == expr.Unsigned && isEquality {
		return equality(f, literal.Bits, n.Op == expr.Equal), err
	}
	return comparison(n.Op, left, right), err
}

func (b builder) membership(n *expr.Node) (evaluator, error) {
	subject, of, err := b.build(n.Args[0])
	set := make([]bounds, len(n.Args)-1)
	for i := 0; i < len(set) && err == nil; i++ {
		b.e.size++
		item := n.Args[1+i]
		if item.Op != expr.Range {
			set[i].low, err = b.against(n.Args[0], of, item, true)
		} else if set[i].low, err = b.against(n.Args[0], of, item.Args[0], false); err == nil {
			set[i].high, err = b.against(n.Args[0], of, item.Args[1], false)
		}
	}
	return membership(subject, set), err
}
