package describe

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
	sums "github.com/tickshark/tickshark/dissect/internal/checksum"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

func (c *compiler) checks(f *run.Field, o options) {
	var rules []string
	if n := o["is"]; n != nil {
		c.allow(f, n)
		rules = append(rules, "is not "+f.AllowedText)
	}
	if n := o["check"]; n != nil {
		f.Condition = c.expression(n, innerScope(f))
		rules = append(rules, "fails "+n.Value)
	}
	if n := o["checksum"]; n != nil {
		f.Checksum, c.p.NeedsSecrets = &run.Checksum{Algorithm: c.algorithm(n, f)}, true
		c.ranges[f] = o
		if salt := o["salt"]; salt != nil && c.err == nil {
			f.Checksum.Algorithm = f.Checksum.Salted(c.bytesOf(salt, 0))
		}
		f.Scope.Checksums = append(f.Scope.Checksums, f)
		rules = append(rules, "is not the checksum of the bytes that it covers")
	}
	if rules == nil {
		return
	}
	f.Cost += len(f.Allowed) + f.Condition.Cost()
	code := c.p.About.Name + "." + f.Path
	if f.Path == "malformed" || f.Path == "desync" {
		code += "-check"
	}
	f.Alert = dissect.AlertType{Code: code, Severity: dissect.Warning, Help: dissect.Printable("The field " + f.Path + " " + strings.Join(rules, ", or "))}
	if !slices.ContainsFunc(c.p.About.Alerts, func(a dissect.AlertType) bool { return a.Code == code }) {
		c.p.About.Alerts = append(c.p.About.Alerts, f.Alert)
	}
}

func (c *compiler) allow(f *run.Field, n *yaml.Node) {
	var texts []string
	if f.Form == run.TextForm || f.Form == run.BytesForm {
		for _, data := range c.allowedBytes(f, n) {
			f.Allowed = append(f.Allowed, expr.Bytes(data))
			texts = append(texts, string(f.AppendValue(nil, expr.Bytes(data))))
		}
	} else {
		for _, item := range c.items(n) {
			f.Allowed, texts = append(f.Allowed, c.allowedNumber(f, item)), append(texts, item.Value)
		}
	}
	f.AllowedText = strings.Join(texts, " or ")
	if texts == nil {
		c.failf(n, "is needs a value, or a list of them")
	}
}

func (c *compiler) allowedNumber(f *run.Field, n *yaml.Node) expr.Value {
	text := c.text(n)
	if value, ok := enumValue(f, text); ok {
		return fromBits(f, value)
	}
	tree, err := expr.Parse(text, func(string) bool { return false })
	switch {
	case err == nil && tree.Op == expr.Literal && tree.Value.IsNumber():
		if v := tree.Value; f.Form == run.NumberForm && v.Kind == expr.Unsigned && bits.Len64(v.Bits) > f.Width {
			c.failf(n, "%s does not fit in the %d bits of %s", text, f.Width, f.Name)
		} else if f.Form == run.NumberForm && v.IsWhole() {
			return f.Cut(v.Bits)
		}
		return tree.Value
	case len(text) == 1:
		return expr.Uint(uint64(text[0]))
	}
	c.failf(n, "%q is not a number; for letters use type: text, and for a condition use check", text)
	return expr.Value{}
}

func (c *compiler) allowedBytes(f *run.Field, n *yaml.Node) (allowed [][]byte) {
	size := 0
	if f.Length != nil {
		size, _ = f.Length.Given.Fixed()
	}
	items := c.items(n)
	if f.Form == run.BytesForm && len(items) > 0 && items[0].Tag == "!!int" && size != 1 {
		items = []*yaml.Node{n}
	}
	for _, item := range items {
		var data []byte
		if f.Form == run.BytesForm {
			data = c.bytesOf(item, size)
		} else {
			data = []byte(strings.TrimRight(c.text(item), "\x00"))
		}
		if size > 0 && (len(data) > size || len(data) < size && f.Form == run.BytesForm) {
			c.failf(item, "this has %d bytes, and %s has %d", len(data), f.Name, size)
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
func (c *compiler) bindChecksums(b, scope *run.Block, body *run.Field) {
	for _, f := range b.Checksums {
		sum, o := f.Checksum, c.ranges[f]
		sum.To = run.Edge{Field: f}
		switch c.choice(o["over"], "range", "before", "after", "all", "body") {
		case 1:
			sum.From, sum.To = run.Edge{Field: f, IsEnd: true}, run.Edge{IsEnd: true}
		case 2:
			sum.To = run.Edge{IsEnd: true}
		case 3:
			sum.From, sum.To = run.Edge{Field: body}, run.Edge{Field: body, IsEnd: true}
		default:
			isFirst := b.Fields[0] == f && (b.Path != "" || b == c.p.Packet.Header || b == c.p.Message.Header)
			if isFirst && o["from"] == nil && o["to"] == nil {
				c.failf(o["checksum"], "nothing comes before %s; say what it covers with over: after or over: all", f.Name)
			}
		}
		if o["from"] != nil {
			sum.From = c.edge(o["from"], scope, body, false)
			if o["over"] == nil && (sum.From.Field == body && body != nil && b != scope || sum.From.Field != nil && sum.From.Field != body && sum.From.Field.Slot > f.Slot) {
				sum.To = run.Edge{IsEnd: true}
			}
		}
		if o["to"] != nil {
			sum.To = c.edge(o["to"], scope, body, true)
		}
	}
}

func (c *compiler) edge(n *yaml.Node, scope *run.Block, body *run.Field, isEnd bool) run.Edge {
	name := c.text(n)
	if f := c.lookUp(scope, name); f != nil && f.Form != run.MemberForm {
		return run.Edge{Field: f, IsEnd: isEnd}
	}
	if offset, err := strconv.ParseInt(name, 0, 24); err == nil {
		return run.Edge{IsEnd: offset < 0, Offset: int(offset)}
	}
	if name == "body" && body != nil {
		return run.Edge{Field: body, IsEnd: isEnd}
	}
	if name != "start" && name != "end" {
		c.failUnknown(n, "field", append(c.names(scope), "start", "end"))
	}
	return run.Edge{IsEnd: name == "end"}
}

func (c *compiler) algorithm(n *yaml.Node, f *run.Field) sums.Algorithm {
	if n.Kind != yaml.ScalarNode {
		return c.customCRC(n, f)
	}
	name := strings.Replace(strings.NewReplacer("_", "-", "/", "-").Replace(keyword(n.Value)), "crc-", "crc", 1)
	a, ok := sums.Named(name, f.Order.Little)
	if name == "crc16" || name == "crc16-ccitt" {
		c.failf(n, "%s is the name of several CRCs; choose crc16-ccitt-false, crc16-xmodem, crc16-kermit, crc16-x25, crc16-arc or crc16-modbus", n.Value)
	} else if !ok {
		c.failUnknown(n, "checksum", sums.Names())
	}
	if f.Form == run.NumberForm && a.Width > f.Width && !strings.HasPrefix(name, "crc32") && name != "fnv1a32" {
		c.failf(n, "%s has %d bits, and %s only %d", name, a.Width, f.Name, f.Width)
	}
	return a
}

func (c *compiler) customCRC(n *yaml.Node, f *run.Field) sums.Algorithm {
	o := c.options(n, "parameter of a CRC", "{poly: 0x1021, init: 0xffff}", "poly", "init", "reflect", "xorout")
	if o["poly"] == nil || f.Width == 0 {
		c.failf(n, "a CRC of your own needs poly, and a field of fixed width")
		return sums.Algorithm{}
	}
	most := uint64(math.MaxUint64) >> (64 - f.Width)
	return sums.CRC{
		Width: f.Width, Poly: c.number(o["poly"], 1, most), Init: c.number(o["init"], 0, most),
		Xor: c.number(o["xorout"], 0, most), Reflected: c.boolean(o["reflect"]),
	}.Algorithm()
}
