package describe

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

func (c *compiler) block(n *yaml.Node, b *run.Block) *run.Block {
	c.depth++
	if c.depth > maxNesting && n != nil {
		c.failf(n, "groups are nested more than %d deep; a type cannot hold itself", maxNesting)
	}
	for _, e := range c.entries(n, "count: u8") {
		name := c.fieldName(e.key, b)
		f := &run.Field{Name: name, Path: b.Path + name, Scope: b, List: b.List}
		b.Fields = append(b.Fields, f)
		c.field(f, e.key, c.spec(e.value))
	}
	c.depth--
	return b
}

// fieldName refuses a name that would stand twice in a message's JSON.
func (c *compiler) fieldName(key *yaml.Node, b *run.Block) string {
	name := c.identifier(key)
	if name == "_" {
		return "_" + strconv.Itoa(c.p.Slots)
	}
	blocks := []*run.Block{b}
	if b.Path == "" {
		blocks = []*run.Block{c.p.Packet.Header, c.p.Message.Header, c.p.Message.Trailer, c.p.Packet.Trailer}
	}
	if slices.ContainsFunc(blocks, func(other *run.Block) bool { return other != nil && other.Find(name) != nil }) {
		c.failf(key, "a header or trailer already has a field %s; choose another name", name)
	}
	return name
}

func (c *compiler) allot(f *run.Field, at *yaml.Node) {
	f.Slot, f.SlotEnd, f.Cost = c.p.Slots, c.p.Slots+1, 1
	c.p.Slots++
	if c.p.Slots > maxFields {
		c.failf(cmp.Or(at, &yaml.Node{Line: 1, Column: 1}), "with its types written out, the description has more than %d fields", maxFields)
	}
}

func (c *compiler) field(f *run.Field, key *yaml.Node, o options) {
	c.allot(f, key)
	wasSecret, mightBeSecret := c.isSecret, c.mayBeSecret
	c.mayBeSecret = o["secret"] == nil && (mightBeSecret || dissect.SecrecyOf(f.Name) == dissect.MaybeSecret)
	c.isSecret = wasSecret || !listsSecrets(o) && c.boolean(o["secret"]) || o["secret"] == nil && dissect.IsSecretName(f.Name)
	// Until the field is read, its own name means an outer field of that name.
	before := *f.Scope
	before.Fields = before.Fields[:len(before.Fields)-1]
	if o["if"] != nil {
		f.When, c.optional = c.expression(o["if"], &before), append(c.optional, f)
	}
	if o["align"] != nil {
		f.Align = int(c.number(o["align"], 1, 256))
	}
	if o["repeat"] == nil && o["until"] == nil {
		c.content(f, key, o, &before)
	} else {
		f.Form = run.ListForm
		if o["repeat"] != nil {
			f.Length = c.length(o["repeat"], &before)
		}
		f.Item = &run.Field{Name: f.Name, Path: f.Path, Scope: f.Scope, List: f}
		c.allot(f.Item, key)
		before.List = f
		c.content(f.Item, key, o, &before)
		if o["until"] != nil {
			f.Until = c.expression(o["until"], innerScope(f.Item))
		}
		f.Item.SlotEnd, f.Item.Cost = c.p.Slots, f.Item.Cost+f.Until.Cost()
	}
	c.fallback(f, o, &before)
	f.IsSecret, c.isSecret, c.mayBeSecret = f.Element().IsSecret, wasSecret, mightBeSecret
	if f.IsSecret {
		c.secrets++
	}
	f.IsPlain = f.Form == run.NumberForm && f.Width%8 == 0 && f.When == nil && f.Align == 0 && f.Allowed == nil && f.Condition == nil && !f.IsSecret
	f.SlotEnd, f.Cost = c.p.Slots, f.Cost+f.When.Cost()+f.Length.Cost()+c.p.Slots-f.Slot
}

// fallback compiles a field's default.
func (c *compiler) fallback(f *run.Field, o options, before *run.Block) {
	n := o["default"]
	switch word := keyword(c.text(n)); {
	case n == nil:
	case word == "previous_tick":
		f.Fallback, c.inheriting = run.PreviousTick, append(c.inheriting, f)
	case word == "previous_item" && f.List != nil:
		f.Fallback = run.PreviousItem
	case word == "previous_item":
		c.failf(n, "%s is in no list; for the value of the tick before, write previous-tick", f.Name)
	case word == "previous" && c.lookUp(before, n.Value) == nil || !f.IsWhole():
		c.failf(n, "a default is previous-item, previous-tick, or for a whole number an expression")
	default:
		f.Fallback, f.Value = run.GivenValue, c.numeric(n, before).Expression
		f.Cost, f.IsSecret = f.Cost+f.Value.Cost(), f.IsSecret || f.Value.IsSecret
	}
}

// inheritsTick reports whether the field, or one around it, may be as in the tick before.
func (c *compiler) inheritsTick(f *run.Field) bool { return isWithin(f, c.inheriting) }

func isWithin(f *run.Field, outers []*run.Field) bool {
	return f != nil && slices.ContainsFunc(outers, func(outer *run.Field) bool { return outer.Slot <= f.Slot && f.Slot < outer.SlotEnd })
}

// content compiles what a field is, apart from whether and how often it comes.
func (c *compiler) content(f *run.Field, key *yaml.Node, o options, before *run.Block) {
	f.Primitive, f.Order = c.primitive(key, o), c.byteOrder(o, c.order)
	if f.Endian != "" {
		f.Order.Little = f.Endian == "le"
	}
	f.Help = dissect.Printable(c.text(o["help"]))
	if f.Help == "" {
		f.Help = cmp.Or(dissect.Printable(c.text(o["type"])), "group")
	}
	c.refuseMisfits(f, o)
	f.IsSecret = c.isSecret || c.mayBeSecret && c.fitsCredential(f, o)
	wasFramed := c.isFramed
	if o["size"] != nil {
		f.Length, c.isFramed = c.length(o["size"], before), true
	}
	switch {
	case o["value"] != nil:
		c.computed(f, o, before)
	case f.Form == run.DocumentForm:
		c.isFramed = wasFramed
		c.documentField(f, key, o)
	case f.Form == run.GroupForm:
		outerOrder := c.order
		c.order = f.Order
		f.Members = &run.Block{Outer: f.Scope, Path: f.Path + ".", List: f.List}
		c.block(o["fields"], f.Members)
		c.order = outerOrder
		c.bindChecksums(f.Members, f.Members, nil)
	case (f.Form == run.TextForm || f.Form == run.BytesForm) && f.Length == nil && !f.IsTerminated:
		c.implyLength(f, key, o["is"])
	}
	c.isFramed = wasFramed
	f.Format = run.Format(c.choice(o["format"], "format", "auto", "hex", "dotted"))
	c.enum(f, o["enum"])
	c.parts(f, o)
	c.checks(f, o)
	f.Cost += f.Value.Cost() + f.Length.Cost()
}

// fitsCredential is [dissect.IsCredential] for a field's type.
func (c *compiler) fitsCredential(f *run.Field, o options) bool {
	isLong := func(length *yaml.Node) bool {
		n, err := strconv.Atoi(c.text(length))
		return err != nil || n >= dissect.MinCredential
	}
	switch {
	case o["is"] != nil || o["value"] != nil:
		return false
	case f.Form == run.TextForm || f.Form == run.BytesForm || f.Form == run.DocumentForm:
		return isLong(o["size"])
	}
	return f.Form == run.NumberForm && (f.Width > 32 || f.Width == 8 && o["repeat"] != nil && isLong(o["repeat"]))
}

func (c *compiler) computed(f *run.Field, o options, before *run.Block) {
	n := o["value"]
	value := c.numeric(n, before)
	f.Form, f.Value = run.ComputedForm, value.Expression
	f.IsSecret = f.IsSecret || f.Value.IsSecret && o["secret"] == nil
	if o["type"] != nil {
		if _, isConstant := literal(n.Value); isConstant && !f.IsBool {
			c.failf(n, "value reads nothing; for a constant in the packet write is: %s, or else leave out the type", n.Value)
		}
		return
	}
	f.Help, c.wraps[f] = dissect.Printable(n.Value), c.tickWidth(value)
	if op := value.tree.Op; op != expr.Name && op != expr.Negate && !op.IsArithmetic() {
		return
	}
	f.IsFloat = slices.ContainsFunc(value.fields, func(read *run.Field) bool { return read.IsFloat })
	f.Signed = value.tree.Op == expr.Subtract || value.tree.Op == expr.Negate || slices.ContainsFunc(value.fields, func(read *run.Field) bool { return read.Signed })
	if value.Sole != nil && !f.IsFloat {
		f.Width = value.Sole.Width
	}
}

func (c *compiler) refuseMisfits(f *run.Field, o options) {
	refuse := func(fits bool, reason string, keys ...string) {
		for _, key := range keys {
			if o[key] != nil && !fits {
				c.failf(o[key], "%s %s", key, reason)
			}
		}
	}
	refuse(f.IsWhole(), "needs a whole number, such as type: u16", "flags", "bits", "enum", "checksum", "value", "format")
	refuse(f.Form == run.GroupForm, "makes a group, which takes no type", "fields")
	refuse(f.Form == run.DocumentForm || !listsSecrets(o), "is true or false, unless it lists the members of an encoding", "secret")
	refuse(o["if"] != nil && o["value"] == nil && f.Form != run.DocumentForm, "is for a field that is read only if a condition holds", "default")
	refuse(f.Form != run.GroupForm && f.Form != run.DocumentForm, "cannot check a group; use check", "is")
	refuse(f.Form == run.TextForm || f.Form == run.BytesForm || f.Form == run.GroupForm || f.Form == run.DocumentForm, "is for text, bytes and groups; repeat makes a list of numbers", "size")
	refuse(o["checksum"] != nil, "belongs to a checksum", "over", "from", "to", "salt")
	refuse(o["repeat"] == nil && o["until"] == nil && o["value"] == nil, "cannot be repeated or computed; put it in a group", "checksum")
	refuse(o["bits"] == nil, "and bits cannot stand together; a part of width 1 is a flag", "flags")
}

// implyLength gives text or bytes without a size that of their constant, or
// else the rest.
func (c *compiler) implyLength(f *run.Field, key, is *yaml.Node) {
	if is == nil {
		c.needRest(key)
		f.Length = &run.Length{}
		return
	}
	if allowed := c.allowedBytes(f, is); len(allowed) > 0 {
		f.Length = &run.Length{Given: c.numeric(scalar(is, strconv.Itoa(len(allowed[0]))), f.Scope).Expression}
	}
}

func (c *compiler) length(n *yaml.Node, scope *run.Block) *run.Length {
	if c.meansRest(n, scope) {
		c.needRest(n)
		return &run.Length{}
	}
	if t, ok := lookUpType(n.Value); ok && c.lookUp(scope, n.Value) == nil {
		prefix := &run.Field{Primitive: t, Name: "the length", Order: c.order}
		prefix.Order.Little = t.Endian == "le" || t.Endian == "" && c.order.Little
		if !prefix.IsWhole() {
			c.failf(n, "a length is a whole number, such as u8 or varint")
		}
		return &run.Length{Prefix: prefix}
	}
	return &run.Length{Given: c.numeric(n, scope).Expression}
}

func (c *compiler) meansRest(n *yaml.Node, scope *run.Block) bool {
	return slices.Contains([]string{"rest", "remaining", "true"}, keyword(c.text(n))) && c.lookUp(scope, n.Value) == nil
}

func (c *compiler) needRest(at *yaml.Node) {
	if !c.isFramed {
		c.failf(at, "over TCP there is no telling where the rest ends; give this a size, or give messages one with size or body_size at the top")
	}
}

// numbered reads names that stand for numbers: a list from 0 up, or a mapping
// either way round.
func (c *compiler) numbered(n *yaml.Node) map[uint64]*yaml.Node {
	names := map[uint64]*yaml.Node{}
	if n.Kind == yaml.SequenceNode {
		for i, item := range c.items(n) {
			if !isNull(item) && c.text(item) != "_" {
				names[uint64(i)] = item
			}
		}
		return names
	}
	for _, e := range c.entries(n, "{1: ping, 2: pong}") {
		number, name := e.key, e.value
		if _, ok := literal(number.Value); !ok {
			number, name = name, number
		}
		names[c.number(number, 0, math.MaxUint64)] = name
	}
	return names
}

func (c *compiler) enum(f *run.Field, n *yaml.Node) {
	if n == nil {
		return
	}
	f.Enum = map[uint64]string{}
	names := c.numbered(n)
	for _, value := range slices.Sorted(maps.Keys(names)) {
		f.Enum[value] = dissect.Printable(c.text(names[value]))
	}
}

// parts compiles flags and bit fields, which count from the least significant bit.
func (c *compiler) parts(f *run.Field, o options) {
	if o["flags"] == nil && o["bits"] == nil {
		return
	}
	f.Members = &run.Block{Outer: f.Scope, Path: f.Path + ".", List: f.List}
	add := func(key *yaml.Node, shift uint64, t run.Primitive) *run.Field {
		name := c.identifier(key)
		part := &run.Field{Primitive: t, Name: name, Path: f.Members.Path + name, Scope: f.Members, List: f.List, Shift: int(min(shift, 64))}
		part.Form, part.Owner, part.Help = run.PartForm, f, "Bits of "+f.Name
		if width := cmp.Or(f.Width, 64); part.Shift+t.Width > width {
			c.failf(key, "%s does not fit in the %d bits of %s; bits are numbered from 0, and are no masks", name, width, f.Name)
		}
		if name != "_" {
			c.allot(part, key)
			f.Members.Fields, f.Cost = append(f.Members.Fields, part), f.Cost+1
		}
		return part
	}
	if o["flags"] != nil {
		names := c.numbered(o["flags"])
		for _, bit := range slices.Sorted(maps.Keys(names)) {
			add(names[bit], bit, namedTypes["bit"])
		}
	}
	shift := 0
	for _, e := range c.entries(o["bits"], "{team: 2, speed: 6}") {
		t, enum := c.partType(e)
		c.enum(add(e.key, uint64(shift), t), enum)
		shift += t.Width
	}
	f.IsSecret = f.IsSecret || o["secret"] == nil && slices.ContainsFunc(f.Members.Fields, func(part *run.Field) bool {
		return !part.IsBool && dissect.IsSecretName(part.Name)
	})
	for _, part := range f.Members.Fields {
		part.IsSecret = f.IsSecret
	}
}

func (c *compiler) partType(e entry) (_ run.Primitive, enum *yaml.Node) {
	if _, ok := literal(e.value.Value); ok {
		width := int(c.number(e.value, 1, 64))
		return run.Primitive{Width: width, IsBool: width == 1}, nil
	}
	o := options{"type": e.value}
	if e.value.Kind != yaml.ScalarNode {
		o = c.options(e.value, "key of a part", "{type: u2, enum: [a, b]}", "type", "enum")
	}
	t := c.primitive(e.key, o)
	if t.Form != run.NumberForm {
		c.failf(e.value, "a part is a width in bits, or a type such as u3 or i4")
	}
	return t, o["enum"]
}
