package describe

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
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
	*run.Expression
	tree   *expr.Node
	sort   sort
	fields []*run.Field // those that it reads
	lists  []*run.Field // those whose current item it depends on
	// countsItems means that it uses index in a document.
	countsItems bool
	recalls     bool // it reads an earlier message
}

// tickWidth returns the number of bits at which the value wraps: that of its
// widest field, if it only adds and subtracts. Otherwise it is 0.
func (c *compiler) tickWidth(e *formula) int {
	width := 0
	for _, f := range e.fields {
		own := cmp.Or(f.Width, c.wraps[f])
		if own == 0 && (f.IsWhole() || f.Nested != nil) {
			return 0
		}
		width = max(width, own)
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

func (c *compiler) numeric(n *yaml.Node, scope *run.Block) *formula {
	e := c.formula(n, scope)
	if e.sort == textSort {
		c.failf(n, "%s is text, and this needs a number", n.Value)
	}
	return e
}

// expression returns nil if there is no node.
func (c *compiler) expression(n *yaml.Node, scope *run.Block) *run.Expression {
	if n == nil {
		return nil
	}
	return c.formula(n, scope).Expression
}

func (c *compiler) formula(n *yaml.Node, scope *run.Block) *formula {
	e := &formula{Expression: &run.Expression{Source: n.Value}, tree: &expr.Node{}}
	b := builder{compiler: c, e: e, at: n, scope: scope}
	tree, err := expr.Parse(c.text(n), b.isName)
	if err == nil && c.err == nil {
		e.tree = tree
		e.Run, e.sort, err = b.build(tree)
	}
	if mistake, ok := errors.AsType[*expr.Error](err); ok {
		c.suggestf(c.inside(n, mistake.Offset), mistake.Suggestion, "%s", mistake.Reason)
	}
	if !c.spend(n, e.Size) {
		return e
	}
	if tree.Op == expr.Name && len(e.fields) > 0 {
		e.Sole = e.fields[0]
	} else if e.IsSecret || e.MayBeSecret {
		c.p.NeedsSecrets = true
	}
	if v := tree.Value; tree.Op == expr.Literal && v.Kind == expr.Unsigned && v.Bits <= 1<<31 {
		e.IsFixed, e.Number = true, int(v.Bits)
	}
	return e
}

// builder compiles one expression.
type builder struct {
	*compiler
	e     *formula
	at    *yaml.Node
	scope *run.Block
}

// isName tells a word with hyphens from a subtraction. Where any word may be
// a name, one that ends in a number is a subtraction.
func (b builder) isName(word string) bool {
	endsInNumber := strings.Trim(word[strings.LastIndexByte(word, '-')+1:], "0123456789") == ""
	if f := b.lookUpMember(b.scope, word); f != nil && (f.Nested == nil || f.Nested.IsTyped || !endsInNumber) {
		return true
	}
	if isRecall(word) {
		return !endsInNumber
	}
	for scope := b.scope; scope != nil; scope = scope.Outer {
		for _, f := range scope.Fields {
			if _, ok := enumValue(f.Element(), word); ok {
				return true
			}
		}
	}
	return false
}

func enumValue(f *run.Field, name string) (least uint64, ok bool) {
	for value, text := range f.Enum {
		if text == name && (!ok || value < least) {
			least, ok = value, true
		}
	}
	return least, ok
}

// fromBits gives a number that was written for the field the sign that it would be read with.
func fromBits(f *run.Field, n uint64) expr.Value {
	if f.Signed {
		return expr.Int(int64(n))
	}
	return expr.Uint(n)
}

func (b builder) build(n *expr.Node) (e run.Evaluator, _ sort, err error) {
	b.e.Size++
	switch {
	case n.Op == expr.Literal && n.Value.Kind == expr.Address:
		err = n.Errorf("addresses are for filters only; write a number in hex")
	case n.Op == expr.Literal && n.Value.Kind == expr.Text:
		return run.Constant(b.p, n.Value), textSort, nil
	case n.Op == expr.Literal:
		e = run.Constant(b.p, n.Value)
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
		var args []run.Evaluator
		if args, err = b.numbers(n.Args); err == nil {
			e = run.Operate(n.Op, args[0], args[len(args)-1])
		}
	}
	return e, numberSort, err
}

func (b builder) name(n *expr.Node) (run.Evaluator, sort, error) {
	f := b.lookUp(b.scope, n.Name)
	if f == nil && isRecall(n.Name) {
		e, err := b.recall(n)
		return e, anySort, err
	}
	if f == nil && b.isBuiltin(n.Name) {
		e, err := b.builtin(n)
		return e, numberSort, err
	}
	f = b.lookUpMember(b.scope, n.Name)
	if f == nil {
		err := &expr.Error{Offset: n.Offset, Reason: "no field " + strconv.Quote(n.Name) + " has been read by this point"}
		err.Suggestion = expr.Nearest(n.Name, append(b.names(b.scope), "rest", "offset", "index"))
		return nil, 0, err
	}
	f = f.Element()
	if f.Form == run.GroupForm {
		return nil, 0, n.Errorf("%s is a group; name one of its fields, as in %[1]s.x", n.Name)
	}
	b.reads(f)
	switch {
	case f.Nested != nil:
		return run.ValueOf(f), b.members[f].sort(), nil
	case f.Form == run.TextForm || f.Form == run.BytesForm:
		return run.ValueOf(f), textSort, nil
	}
	return run.ValueOf(f), numberSort, nil
}

func (b builder) reads(f *run.Field) {
	b.e.fields, b.e.IsSecret = append(b.e.fields, f), b.e.IsSecret || f.IsSecret
	b.e.MayBeSecret = b.e.MayBeSecret || f.Nested != nil && f.Nested.Secrecy == dissect.MaybeSecret
	if f.List != nil {
		b.e.lists = append(b.e.lists, f.List)
	}
}

var builtins = strings.Fields("rest remaining offset index udp.srcport udp.dstport tcp.srcport tcp.dstport")

func (b builder) isBuiltin(name string) bool {
	return slices.Contains(builtins, name) || name == "channel" && len(b.p.About.Over) > 0
}

func (b builder) builtin(n *expr.Node) (run.Evaluator, error) {
	switch {
	case n.Name == "rest" || n.Name == "remaining":
		b.needRest(b.at)
		return run.Circumstances["rest"], nil
	case n.Name != "index":
		return run.Circumstances[n.Name[strings.IndexByte(n.Name, '.')+1:]], nil
	case b.scope.List != nil:
		b.e.lists = append(b.e.lists, b.scope.List)
	case b.walksDocument:
		b.e.countsItems = true
	default:
		return nil, n.Errorf("index counts the items of a list, and this is in none")
	}
	return run.IndexIn(b.scope.List), nil
}

// functions gives the number of values that each takes; 0 is any.
var functions = map[string]int{"len": 1, "count": 1, "index": 1, "popcount": 1, "min": 2, "max": 2, "if": 3, "has": 1, "first": 0}

func (b builder) call(n *expr.Node) (run.Evaluator, sort, error) {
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
		if f := b.lookUp(b.scope, n.Args[0].Source); f != nil && (f.Form == run.GroupForm || f.Form == run.ListForm) {
			b.reads(f)
			return run.Call(n.Name, []run.Evaluator{run.ValueOf(f)}), numberSort, nil
		}
		arg, _, err := b.build(n.Args[0])
		return run.Call(n.Name, []run.Evaluator{arg}), numberSort, err
	case "first":
		args := make([]run.Evaluator, len(n.Args))
		for i := range args {
			var err error
			if args[i], _, err = b.build(n.Args[i]); err != nil {
				return nil, 0, err
			}
		}
		return run.Call(n.Name, args), anySort, nil
	}
	args, err := b.numbers(n.Args)
	return run.Call(n.Name, args), numberSort, err
}

func (b builder) measure(n *expr.Node) (run.Evaluator, error) {
	f := b.lookUpMember(b.scope, n.Args[0].Source)
	switch {
	case f == nil:
		return nil, n.Args[0].Unknown("field", n.Args[0].Source, b.names(b.scope))
	case f.Form == run.ListForm && n.Name == "index":
		b.e.lists = append(b.e.lists, f)
		return run.IndexIn(f), nil
	case f.Nested != nil && n.Name == "index":
		b.reads(f)
		return run.IndexIn(f), nil
	case f.Nested == nil && f.Form != run.ListForm && (n.Name != "len" || f.Form != run.TextForm && f.Form != run.BytesForm):
		return nil, n.Errorf("%s needs a list, and %s is none", n.Name, f.Name)
	}
	b.reads(f)
	return run.LengthOf(f), nil
}

func (b builder) numbers(nodes []*expr.Node) ([]run.Evaluator, error) {
	args := make([]run.Evaluator, len(nodes))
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
func (b builder) against(subject *expr.Node, subjectSort sort, n *expr.Node, isEquality bool) (run.Evaluator, error) {
	word, isQuoted := n.Source, n.Op == expr.Literal && n.Value.Kind == expr.Text
	if isQuoted {
		word = string(n.Value.Data)
	}
	isWord := n.Op == expr.Name && b.lookUp(b.scope, word) == nil && !isRecall(word) && !b.isBuiltin(word)
	f := b.lookUpMember(b.scope, subject.Source)
	if f != nil && f.Element().Enum != nil {
		if value, ok := enumValue(f.Element(), word); ok {
			return run.Constant(b.p, fromBits(f.Element(), value)), nil
		}
		if isQuoted && len(word) > 1 || isWord {
			return nil, n.Unknown("value of "+f.Name+" named", word, slices.Sorted(maps.Values(f.Element().Enum)))
		}
	}
	if names := b.members[f].enumNames(); names != nil && (isQuoted || isWord) && !slices.Contains(names, word) {
		return nil, n.Unknown("value of "+f.Name+" named", word, names)
	}
	if f != nil && f.Nested != nil && subjectSort != numberSort && isEquality && isWord && !strings.Contains(word, ".") {
		return run.Constant(b.p, expr.Bytes([]byte(word))), nil
	}
	if isQuoted && subjectSort == numberSort && len(word) == 1 {
		return run.Constant(b.p, expr.Uint(uint64(word[0]))), nil
	}
	e, of, err := b.build(n)
	if err == nil && of != subjectSort && of != anySort && subjectSort != anySort {
		err = n.Errorf("%s and %s cannot be compared: one is text and the other a number", subject.Source, n.Source)
	}
	return e, err
}

func (b builder) comparison(n *expr.Node) (run.Evaluator, error) {
	left, of, err := b.build(n.Args[0])
	if err != nil {
		return nil, err
	}
	isEquality := n.Op == expr.Equal || n.Op == expr.NotEqual
	right, err := b.against(n.Args[0], of, n.Args[1], isEquality)
	f, literal := b.lookUp(b.scope, n.Args[0].Source), n.Args[1].Value
	if f != nil && f.IsWhole() && !f.Signed && f.Form != run.ComputedForm && literal.Kind == expr.Unsigned && isEquality {
		return run.Equality(f, literal.Bits, n.Op == expr.Equal), err
	}
	return run.Comparison(n.Op, left, right), err
}

func (b builder) membership(n *expr.Node) (run.Evaluator, error) {
	subject, of, err := b.build(n.Args[0])
	set := make([]run.Bounds, len(n.Args)-1)
	for i := 0; i < len(set) && err == nil; i++ {
		b.e.Size++
		item := n.Args[1+i]
		if item.Op != expr.Range {
			set[i].Low, err = b.against(n.Args[0], of, item, true)
		} else if set[i].Low, err = b.against(n.Args[0], of, item.Args[0], false); err == nil {
			set[i].High, err = b.against(n.Args[0], of, item.Args[1], false)
		}
	}
	return run.Membership(subject, set), err
}
