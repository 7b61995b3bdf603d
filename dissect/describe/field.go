package describe

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect"
)

// block is a sequence of fields, and a scope for their names.
type block struct {
	fields    []*field
	outer     *block
	path      string // the prefix of its fields' paths
	list      *field // the innermost list around it
	checksums []*field
}

// field is a compiled field. A repeated one is a list around an item, and both
// have its name.
type field struct {
	primitive
	name, path, help string
	order            byteOrder
	scope            *block // where it stands
	list             *field // the innermost list around it

	// slot holds its value while a packet is read. Those of its members follow,
	// up to slotEnd.
	slot, slotEnd int
	// isPlain marks a number of whole bytes that is always there and only read.
	isPlain    bool
	fillsParts bool // its parts need their slots, since something names them
	cost       int  // of reading it once
	isSecret   bool

	when     *expression
	fallback fallback
	align    int     // in bytes
	length   *length // in bytes, or of a list in items; nil for the default
	until    *expression
	value    *expression // of a computed field, or the default of another
	owner    *field      // of a part
	shift    int         // of a part

	item    *field  // of a list
	kept    int     // from 1, in a list whose items a role reads afterwards
	members *block  // of a group, or the parts of a number
	nested  *nested // of a document or a member
	enum    map[uint64]string
	format  format

	checks
}

// fallback is what a field is when its condition does not hold.
type fallback uint8

const (
	noFallback fallback = iota
	givenValue
	previousItem
	previousTick
)

// format is how a whole number is shown.
type format uint8

const (
	autoFormat format = iota
	hexFormat
	dottedFormat // byte by byte, as a version or an IPv4 address is
)

// length is a size or a count.
type length struct {
	given  *expression
	prefix *field // a number just before the data
	// With neither, it is whatever is left.
}

func (f *field) isWhole() bool {
	return f.form == numberForm || f.form == varintForm || f.form == computedForm || f.form == partForm
}

// isFiller reports whether the field is padding, which no summary or sample holds.
func (f *field) isFiller() bool { return strings.HasPrefix(f.name, "_") }

// element is the item of a list, or else the field itself.
func (f *field) element() *field {
	if f.item != nil {
		return f.item
	}
	return f
}

func (b *block) find(name string) *field {
	if i := slices.IndexFunc(b.fields, func(f *field) bool { return f.name == name }); i >= 0 {
		return b.fields[i]
	}
	return nil
}

// fixedBits returns the block's size, if no packet can change it.
func (b *block) fixedBits() (bits int, ok bool) {
	for _, f := range b.fields {
		size, ok := f.fixedBits()
		if bits += size; !ok || bits > 8*maxMessageSize {
			return 0, false
		}
	}
	return bits, true
}

func (f *field) fixedBits() (bits int, ok bool) {
	switch {
	case f.form == computedForm:
		return 0, true
	case f.when != nil || f.until != nil || f.align > 0:
		return 0, false
	case f.length != nil:
		n, isFixed := f.length.given.fixed()
		if bits, ok = 8, true; f.form == listForm {
			bits, ok = f.item.fixedBits()
		}
		return n * bits, ok && isFixed && n <= maxMessageSize && bits <= 8*maxMessageSize
	case f.form == groupForm:
		return f.members.fixedBits()
	}
	return f.width, f.width > 0
}

func (c *compiler) block(n *yaml.Node, b *block) *block {
	if c.depth++; c.depth > maxNesting && n != nil {
		c.failf(n, "groups are nested more than %d deep; a type cannot hold itself", maxNesting)
	}
	for _, e := range c.entries(n, "count: u8") {
		name := c.fieldName(e.key, b)
		f := &field{name: name, path: b.path + name, scope: b, list: b.list}
		b.fields = append(b.fields, f)
		c.field(f, e.key, c.spec(e.value))
	}
	c.depth--
	return b
}

// fieldName refuses a name that would stand twice in a message's JSON.
func (c *compiler) fieldName(key *yaml.Node, b *block) string {
	name := c.identifier(key)
	if name == "_" {
		return "_" + strconv.Itoa(c.p.slots)
	}
	blocks := []*block{b}
	if b.path == "" {
		blocks = []*block{c.p.packet.header, c.p.message.header, c.p.message.trailer, c.p.packet.trailer}
	}
	if slices.ContainsFunc(blocks, func(other *block) bool { return other != nil && other.find(name) != nil }) {
		c.failf(key, "a header or trailer already has a field %s; choose another name", name)
	}
	return name
}

func (c *compiler) allot(f *field, at *yaml.Node) {
	f.slot, f.slotEnd, f.cost = c.p.slots, c.p.slots+1, 1
	if c.p.slots++; c.p.slots > maxFields {
		c.failf(cmp.Or(at, &yaml.Node{Line: 1, Column: 1}), "with its types written out, the description has more than %d fields", maxFields)
	}
}

func (c *compiler) field(f *field, key *yaml.Node, o options) {
	c.allot(f, key)
	wasSecret := c.isSecret
	c.isSecret = wasSecret || !listsSecrets(o) && c.boolean(o["secret"]) || o["secret"] == nil && dissect.IsSecretName(f.name)
	// Until the field is read, its own name means an outer field of that name.
	before := *f.scope
	before.fields = before.fields[:len(before.fields)-1]
	if o["if"] != nil {
		f.when, c.optional = c.expression(o["if"], &before), append(c.optional, f)
	}
	if o["align"] != nil {
		f.align = int(c.number(o["align"], 1, 256))
	}
	if o["repeat"] == nil && o["until"] == nil {
		c.content(f, key, o, &before)
	} else {
		f.form = listForm
		if o["repeat"] != nil {
			f.length = c.length(o["repeat"], &before)
		}
		f.item = &field{name: f.name, path: f.path, scope: f.scope, list: f}
		c.allot(f.item, key)
		before.list = f
		c.content(f.item, key, o, &before)
		if o["until"] != nil {
			f.until = c.expression(o["until"], innerScope(f.item))
		}
		f.item.slotEnd, f.item.cost = c.p.slots, f.item.cost+f.until.cost()
	}
	c.fallback(f, o, &before)
	f.isSecret, c.isSecret = f.element().isSecret, wasSecret
	if f.isSecret {
		c.secrets++
	}
	f.isPlain = f.form == numberForm && f.width%8 == 0 && f.when == nil && f.align == 0 && f.allowed == nil && f.condition == nil && !f.isSecret
	f.slotEnd, f.cost = c.p.slots, f.cost+f.when.cost()+f.length.cost()+c.p.slots-f.slot
}

// fallback compiles a field's default.
func (c *compiler) fallback(f *field, o options, before *block) {
	n := o["default"]
	switch word := keyword(c.text(n)); {
	case n == nil:
	case word == "previous_tick":
		f.fallback, c.inheriting = previousTick, append(c.inheriting, f)
	case word == "previous_item" && f.list != nil:
		f.fallback = previousItem
	case word == "previous_item":
		c.failf(n, "%s is in no list; for the value of the tick before, write previous-tick", f.name)
	case word == "previous" && c.lookUp(before, n.Value) == nil || !f.isWhole():
		c.failf(n, "a default is previous-item, previous-tick, or for a whole number an expression")
	default:
		f.fallback, f.value = givenValue, c.numeric(n, before).expression
		f.cost += f.value.cost()
	}
}

// inheritsTick reports whether the field, or one around it, may be as in the tick before.
func (c *compiler) inheritsTick(f *field) bool { return isWithin(f, c.inheriting) }

func isWithin(f *field, outers []*field) bool {
	return f != nil && slices.ContainsFunc(outers, func(outer *field) bool { return outer.slot <= f.slot && f.slot < outer.slotEnd })
}

// content compiles what a field is, apart from whether and how often it comes.
func (c *compiler) content(f *field, key *yaml.Node, o options, before *block) {
	f.primitive, f.order = c.primitive(key, o), c.byteOrder(o, c.order)
	if f.endian != "" {
		f.order.little = f.endian == "le"
	}
	if f.help = dissect.Printable(c.text(o["help"])); f.help == "" {
		f.help = cmp.Or(dissect.Printable(c.text(o["type"])), "group")
	}
	c.refuseMisfits(f, o)
	f.isSecret = c.isSecret
	wasFramed := c.isFramed
	if o["size"] != nil {
		f.length, c.isFramed = c.length(o["size"], before), true
	}
	switch {
	case o["value"] != nil:
		value := c.numeric(o["value"], before)
		f.form, f.value = computedForm, value.expression
		f.isSecret = f.isSecret || f.value.isSecret && o["secret"] == nil
		if o["type"] == nil {
			f.help, f.width = dissect.Printable(o["value"].Value), value.tickWidth()
		} else if _, isConstant := literal(o["value"].Value); isConstant && !f.isBool {
			c.failf(o["value"], "value reads nothing; for a constant in the packet write is: %s, or else leave out the type", o["value"].Value)
		}
	case f.form == documentForm:
		c.isFramed = wasFramed
		c.documentField(f, key, o)
	case f.form == groupForm:
		outerOrder := c.order
		c.order = f.order
		f.members = &block{outer: f.scope, path: f.path + ".", list: f.list}
		c.block(o["fields"], f.members)
		c.order = outerOrder
		c.bindChecksums(f.members, f.members, nil)
	case (f.form == textForm || f.form == bytesForm) && f.length == nil && !f.isTerminated:
		c.implyLength(f, key, o["is"])
	}
	c.isFramed = wasFramed
	f.format = format(c.choice(o["format"], "format", "auto", "hex", "dotted"))
	c.enum(f, o["enum"])
	c.parts(f, o)
	c.checks(f, o)
	f.cost += f.value.cost() + f.length.cost()
}

func (c *compiler) refuseMisfits(f *field, o options) {
	refuse := func(fits bool, reason string, keys ...string) {
		for _, key := range keys {
			if o[key] != nil && !fits {
				c.failf(o[key], "%s %s", key, reason)
			}
		}
	}
	refuse(f.isWhole(), "needs a whole number, such as type: u16", "flags", "bits", "enum", "checksum", "value", "format")
	refuse(f.form == groupForm, "makes a group, which takes no type", "fields")
	refuse(f.form == documentForm || !listsSecrets(o), "is true or false, unless it lists the members of an encoding", "secret")
	refuse(o["if"] != nil && o["value"] == nil && f.form != documentForm, "is for a field that is read only if a condition holds", "default")
	refuse(f.form != groupForm && f.form != documentForm, "cannot check a group; use check", "is")
	refuse(f.form == textForm || f.form == bytesForm || f.form == groupForm || f.form == documentForm, "is for text, bytes and groups; repeat makes a list of numbers", "size")
	refuse(o["checksum"] != nil, "belongs to a checksum", "over", "from", "to", "salt")
	refuse(o["repeat"] == nil && o["until"] == nil && o["value"] == nil, "cannot be repeated or computed; put it in a group", "checksum")
	refuse(o["bits"] == nil, "and bits cannot stand together; a part of width 1 is a flag", "flags")
}

// implyLength gives text or bytes without a size that of their constant, or
// else the rest.
func (c *compiler) implyLength(f *field, key, is *yaml.Node) {
	if is == nil {
		c.needRest(key)
		f.length = &length{}
		return
	}
	if allowed := c.allowedBytes(f, is); len(allowed) > 0 {
		f.length = &length{given: c.numeric(scalar(is, strconv.Itoa(len(allowed[0]))), f.scope).expression}
	}
}

func (c *compiler) length(n *yaml.Node, scope *block) *length {
	if c.meansRest(n, scope) {
		c.needRest(n)
		return &length{}
	}
	if t, ok := lookUpType(n.Value); ok && c.lookUp(scope, n.Value) == nil {
		prefix := &field{primitive: t, name: "the length", order: c.order}
		if prefix.order.little = t.endian == "le" || t.endian == "" && c.order.little; !prefix.isWhole() {
			c.failf(n, "a length is a whole number, such as u8 or varint")
		}
		return &length{prefix: prefix}
	}
	return &length{given: c.numeric(n, scope).expression}
}

func (l *length) cost() int {
	if l == nil {
		return 0
	}
	return l.given.cost()
}

func (c *compiler) meansRest(n *yaml.Node, scope *block) bool {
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

func (c *compiler) enum(f *field, n *yaml.Node) {
	if n == nil {
		return
	}
	f.enum = map[uint64]string{}
	names := c.numbered(n)
	for _, value := range slices.Sorted(maps.Keys(names)) {
		f.enum[value] = dissect.Printable(c.text(names[value]))
	}
}

// parts compiles flags and bit fields, which count from the least significant bit.
func (c *compiler) parts(f *field, o options) {
	if o["flags"] == nil && o["bits"] == nil {
		return
	}
	f.members = &block{outer: f.scope, path: f.path + ".", list: f.list}
	add := func(key *yaml.Node, shift uint64, t primitive) *field {
		name := c.identifier(key)
		part := &field{primitive: t, name: name, path: f.members.path + name, scope: f.members, list: f.list, shift: int(min(shift, 64))}
		part.form, part.owner, part.help = partForm, f, "Bits of "+f.name
		if width := cmp.Or(f.width, 64); part.shift+t.width > width {
			c.failf(key, "%s does not fit in the %d bits of %s; bits are numbered from 0, and are no masks", name, width, f.name)
		}
		if name != "_" {
			c.allot(part, key)
			f.members.fields, f.cost = append(f.members.fields, part), f.cost+1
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
		shift += t.width
	}
	f.isSecret = f.isSecret || o["secret"] == nil && slices.ContainsFunc(f.members.fields, func(part *field) bool {
		return !part.isBool && dissect.IsSecretName(part.name)
	})
	for _, part := range f.members.fields {
		part.isSecret = f.isSecret
	}
}

func (c *compiler) partType(e entry) (_ primitive, enum *yaml.Node) {
	if _, ok := literal(e.value.Value); ok {
		width := int(c.number(e.value, 1, 64))
		return primitive{width: width, isBool: width == 1}, nil
	}
	o := options{"type": e.value}
	if e.value.Kind != yaml.ScalarNode {
		o = c.options(e.value, "key of a part", "{type: u2, enum: [a, b]}", "type", "enum")
	}
	t := c.primitive(e.key, o)
	if t.form != numberForm {
		c.failf(e.value, "a part is a width in bits, or a type such as u3 or i4")
	}
	return t, o["enum"]
}
