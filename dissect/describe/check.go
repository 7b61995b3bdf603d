package describe

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect"
	sums "github.com/tickshark/tickshark/dissect/internal/checksum"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// okSuffix makes the name of the field that says whether a checksum is right.
const okSuffix = "_ok"

// checks are what a field must satisfy.
type checks struct {
	allowed     []expr.Value // any one of them
	allowedText string
	condition   *expression
	checksum    *checksum
	alert       dissect.AlertType
}

// checksum covers a range of the packet, message or group that holds it.
type checksum struct {
	sums.Algorithm
	options  options // until the range is bound
	from, to edge
}

// edge is one end of a checksum's range.
type edge struct {
	field  *field // its start, or its end if isEnd
	isEnd  bool   // without a field: the end of the whole
	offset int    // in bytes, from there
}

func (c *compiler) checks(f *field, o options) {
	var rules []string
	if n := o["is"]; n != nil {
		c.allow(f, n)
		rules = append(rules, "is not "+f.allowedText)
	}
	if n := o["check"]; n != nil {
		f.condition = c.expression(n, innerScope(f))
		rules = append(rules, "fails "+n.Value)
	}
	if n := o["checksum"]; n != nil {
		f.checksum = &checksum{Algorithm: c.algorithm(n, f), options: o}
		if salt := o["salt"]; salt != nil && c.err == nil {
			f.checksum.Algorithm = f.checksum.Salted(c.bytesOf(salt, 0))
		}
		f.scope.checksums = append(f.scope.checksums, f)
		rules = append(rules, "is not the checksum of the bytes that it covers")
	}
	if rules == nil {
		return
	}
	f.cost += len(f.allowed) + f.condition.cost()
	code := c.p.info.Name + "." + f.path
	if f.path == "malformed" || f.path == "desync" {
		code += "-check"
	}
	f.alert = dissect.AlertType{Code: code, Severity: dissect.Warning, Help: dissect.Printable("The field " + f.path + " " + strings.Join(rules, ", or "))}
	if !slices.ContainsFunc(c.p.info.Alerts, func(a dissect.AlertType) bool { return a.Code == code }) {
		c.p.info.Alerts = append(c.p.info.Alerts, f.alert)
	}
}

func (c *compiler) allow(f *field, n *yaml.Node) {
	var texts []string
	if f.form == textForm || f.form == bytesForm {
		for _, data := range c.allowedBytes(f, n) {
			f.allowed = append(f.allowed, expr.Bytes(data))
			texts = append(texts, string(f.appendValue(nil, expr.Bytes(data))))
		}
	} else {
		for _, item := range c.items(n) {
			f.allowed, texts = append(f.allowed, c.allowedNumber(f, item)), append(texts, item.Value)
		}
	}
	if f.allowedText = strings.Join(texts, " or "); texts == nil {
		c.failf(n, "is needs a value, or a list of them")
	}
}

func (c *compiler) allowedNumber(f *field, n *yaml.Node) expr.Value {
	text := c.text(n)
	if value, ok := enumValue(f, text); ok {
		return fromBits(f, value)
	}
	tree, err := expr.Parse(text, func(string) bool { return false })
	switch {
	case err == nil && tree.Op == expr.Literal && tree.Value.IsNumber():
		if v := tree.Value; f.form == numberForm && v.Kind == expr.Unsigned && bits.Len64(v.Bits) > f.width {
			c.failf(n, "%s does not fit in the %d bits of %s", text, f.width, f.name)
		} else if f.form == numberForm && v.IsWhole() {
			return f.extend(v.Bits).number()
		}
		return tree.Value
	case len(text) == 1:
		return expr.Uint(uint64(text[0]))
	}
	c.failf(n, "%q is not a number; for letters use type: text, and for a condition use check", text)
	return expr.Value{}
}

func (c *compiler) allowedBytes(f *field, n *yaml.Node) (allowed [][]byte) {
	size := 0
	if f.length != nil {
		size, _ = f.length.given.fixed()
	}
	items := c.items(n)
	if f.form == bytesForm && len(items) > 0 && items[0].Tag == "!!int" && size != 1 {
		items = []*yaml.Node{n}
	}
	for _, item := range items {
		var data []byte
		if f.form == bytesForm {
			data = c.bytesOf(item, size)
		} else {
			data = []byte(strings.TrimRight(c.text(item), "\x00"))
		}
		if size > 0 && (len(data) > size || len(data) < size && f.form == bytesForm) {
			c.failf(item, "this has %d bytes, and %s has %d", len(data), f.name, size)
		}
		allowed = append(allowed, data)
	}
	return allowed
}

// bytesOf reads a list of numbers, hex, or else text. Text of just the wanted
// size is never taken for hex.
func (c *compiler) bytesOf(n *yaml.Node, size int) (data []byte) {
	if n.Kind == yaml.SequenceNode {
		for _, item := range c.items(n) {
			data = append(data, byte(c.number(item, 0, 255)))
		}
		return data
	}
	if data, ok := expr.HexBytes(c.text(n)); ok && len(n.Value) != size {
		return data
	}
	return []byte(n.Value)
}

// bindChecksums settles the ranges of a block's checksums, once all the fields
// that they can name are known. body is nil in a group.
func (c *compiler) bindChecksums(b, scope *block, body *field) {
	for _, f := range b.checksums {
		sum, o := f.checksum, f.checksum.options
		sum.options, sum.to = nil, edge{field: f}
		switch c.choice(o["over"], "range", "before", "after", "all", "body") {
		case 1:
			sum.from, sum.to = edge{field: f, isEnd: true}, edge{isEnd: true}
		case 2:
			sum.to = edge{isEnd: true}
		case 3:
			sum.from, sum.to = edge{field: body}, edge{field: body, isEnd: true}
		default:
			isFirst := b.fields[0] == f && (b.path != "" || b == c.p.packet.header || b == c.p.message.header)
			if isFirst && o["from"] == nil && o["to"] == nil {
				c.failf(o["checksum"], "nothing comes before %s; say what it covers with over: after or over: all", f.name)
			}
		}
		if o["from"] != nil {
			sum.from = c.edge(o["from"], scope, body, false)
			if o["over"] == nil && (sum.from.field == body && body != nil && b != scope || sum.from.field != nil && sum.from.field != body && sum.from.field.slot > f.slot) {
				sum.to = edge{isEnd: true}
			}
		}
		if o["to"] != nil {
			sum.to = c.edge(o["to"], scope, body, true)
		}
	}
}

func (c *compiler) edge(n *yaml.Node, scope *block, body *field, isEnd bool) edge {
	name := c.text(n)
	if f := c.lookUp(scope, name); f != nil && f.form != memberForm {
		return edge{field: f, isEnd: isEnd}
	}
	if offset, err := strconv.ParseInt(name, 0, 24); err == nil {
		return edge{isEnd: offset < 0, offset: int(offset)}
	}
	if name == "body" && body != nil {
		return edge{field: body, isEnd: isEnd}
	}
	if name != "start" && name != "end" {
		c.failUnknown(n, "field", append(c.names(scope), "start", "end"))
	}
	return edge{isEnd: name == "end"}
}

// failure is a check that a packet did not pass.
type failure struct {
	field *field
	rule  rule
	got   slot
	want  uint64 // of a checksum
}

type rule uint8

const (
	constantRule rule = iota
	conditionRule
	checksumRule
)

func (m *machine) check(f *field, s *slot) {
	if f.allowed != nil {
		if m.isAllowed(f, s.datum) {
			m.credit(cmp.Or(8*len(m.bytes(s.datum)), f.width, 8)-bits.Len(uint(len(f.allowed)-1)), m.isTrue(s.datum))
		} else {
			m.failCheck(failure{field: f, rule: constantRule, got: *s})
		}
	}
	if !f.condition.holds(m) {
		m.failCheck(failure{field: f, rule: conditionRule, got: *s})
	}
}

func (m *machine) isAllowed(f *field, d datum) bool {
	if first := &f.allowed[0]; d.kind == expr.Unsigned && first.Kind == d.kind && first.Bits == d.bits {
		return true
	}
	return slices.ContainsFunc(f.allowed, func(allowed expr.Value) bool { return expr.Compare(expr.Equal, m.value(d), allowed) })
}

// credit counts a check of so many bits that has passed. Zeros abound in any
// traffic, so they prove little.
func (m *machine) credit(bits int, isTelling bool) {
	if isTelling {
		m.proof += bits
	} else {
		m.hints++
	}
}

func (m *machine) failCheck(f failure) {
	m.failures = append(m.failures, f)
	if m.tracer != nil {
		m.tracer.failed(f.field, f.rule)
	}
}

// verify checks a block's checksums. The whole that they belong to began at
// start, and has just ended.
func (m *machine) verify(b *block, start int) {
	for _, f := range b.checksums {
		m.verifySum(f, start)
	}
}

func (m *machine) verifySum(f *field, start int) {
	own := &m.slots[f.slot]
	if own.kind == expr.None {
		return
	}
	if m.isSound {
		if m.tracer != nil {
			m.tracer.verified(f, true)
		}
		return
	}
	from, to := m.locate(f.checksum.from, start), m.locate(f.checksum.to, start)
	to = max(from, to)
	// The field itself counts as zeros.
	holeStart, holeEnd := min(max(int(own.start)/8, from), to), min(max(int(own.end+7)/8, from), to)
	m.fuel -= (to - from) / 4
	sum := f.checksum.Sum(m.data[from:to], holeStart-from, holeEnd-from)
	want := f.extend(sum).bits
	if own.bits == want {
		m.credit(cmp.Or(f.width, 8), want != 0)
	} else {
		m.failCheck(failure{field: f, rule: checksumRule, got: *own, want: want})
	}
	if m.tracer != nil {
		m.tracer.verified(f, own.bits == want)
	}
}

// locate returns an edge as an index into the data.
func (m *machine) locate(e edge, start int) int {
	bit := start
	switch {
	case e.field != nil && e.isEnd:
		bit = int(m.slots[e.field.slot].end)
	case e.field != nil:
		bit = int(m.slots[e.field.slot].start)
	case e.isEnd:
		bit = m.position
	}
	return min(max((bit+7)/8+e.offset, 0), len(m.data))
}

func (m *machine) explainFailure(f failure) string {
	got := string(f.field.appendValue(nil, m.value(f.got.datum)))
	if f.field.isSecret && m.hidesSecrets { // what it should be is one too
		return fmt.Sprintf("at offset %d: %s is wrong; the message is not compared", f.got.start/8, f.field.path)
	}
	switch f.rule {
	case constantRule:
		got += " and should be " + f.field.allowedText
	case checksumRule:
		got += " and should be " + string(f.field.appendValue(nil, expr.Uint(f.want)))
	case conditionRule:
		got += ", which fails " + f.field.condition.source
	}
	return dissect.Printable(fmt.Sprintf("at offset %d: %s is %s; the message is not compared", f.got.start/8, f.field.path, got))
}
