package describe

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// defaultAhead is more ticks than games delay a command by.
const defaultAhead = 64

// roleForm is one of the roles that have ticks.
type roleForm struct {
	key       string
	kind      dissect.SampleKind
	duty      duty
	keys      string // beside tick, player, if and tick_bits
	needsTick bool
}

// roleForms are in the order in which one message's roles take effect.
var roleForms = []roleForm{
	{"input", dissect.Input, holdsValue, "value order step relayed copies", false},
	{"echo", dissect.Echo, holdsValue, "value order step relayed copies", true},
	{"state", dissect.State, holdsValue, "value order step relayed copies", true},
	{"open", dissect.Input, opensTicks, "relayed", true},
	{"command", dissect.Input, holdsCommand, "value relayed", false},
	{"close", dissect.Input, closesTicks, "relayed ahead", true},
	{"mismatch", dissect.Mismatch, holdsValue, "", false},
}

// statedRole is a role, with what the compiler needs until all are known.
type statedRole struct {
	*role
	at            *yaml.Node
	statesCopies  bool
	owner, number *formula // its player and its tick
}

func (c *compiler) roles(k *kind, o options, scope *block) {
	c.inRole = true
	for _, form := range roleForms {
		for _, n := range c.items(o[form.key]) {
			k.roles = append(k.roles, c.role(form, n, scope))
		}
	}
	for _, n := range c.items(o["setup"]) {
		entries := []entry{{key: n}}
		if n.Kind == yaml.MappingNode {
			entries = c.entries(n, "{version: warning}")
		}
		for _, e := range entries {
			k.roles = append(k.roles, c.setup(e, scope))
		}
	}
	if n := o["player_name"]; n != nil {
		k.naming = c.naming(n, scope)
	}
	c.inRole, c.p.info.Samples = false, c.p.info.Samples || len(k.roles) > 0
}

func (c *compiler) setup(e entry, scope *block) *role {
	r := &role{kind: dissect.Setup, name: e.key.Value, weight: dissect.Weight(c.choice(e.value, "weight", "desync", "likely", "warning"))}
	if f := c.findField(e.key, scope); f != nil {
		r.values, r.leaves, r.mayLack, r.hasMembers = []*field{f}, c.leavesOf(f, f.path+"."), c.isOptional(f), f.nested != nil
	}
	c.stated = append(c.stated, &statedRole{role: r, at: e.key})
	return r
}

func (c *compiler) naming(n *yaml.Node, scope *block) *naming {
	o := c.options(n, "key of player_name", "{player: id, value: name}", "player", "value")
	if o["player"] == nil || o["value"] == nil {
		c.failf(n, "player_name needs player and value, as in {player: id, value: name}")
		return nil
	}
	name := c.formula(o["value"], scope)
	if name.sort == numberSort {
		c.failf(o["value"], "a name is a field of type text")
	}
	return &naming{player: c.expression(o["player"], scope), name: name.expression}
}

func (c *compiler) findField(n *yaml.Node, scope *block) *field {
	f := c.lookUpMember(scope, c.text(n))
	if f == nil {
		if strings.ContainsAny(n.Value, " &|+*<>(") {
			c.failf(n, "this takes the name of a field; give the expression one under fields, as in keys: {value: %q}", n.Value)
		}
		c.failUnknown(n, "field", c.names(scope))
	}
	return f
}

func (c *compiler) role(form roleForm, n *yaml.Node, scope *block) *role {
	keys := strings.Fields(form.keys + " tick player if tick_bits")
	o := c.options(n, "key of a role", "{tick: frame, value: buttons}", keys...)
	r := &statedRole{role: &role{kind: form.kind, duty: form.duty}, at: n, statesCopies: o["copies"] != nil}
	if slices.Contains(keys, "value") {
		c.roleValues(r, o["value"], scope)
	}
	if c.err != nil {
		return r.role
	}
	c.roleExpressions(r, o, scope)
	r.copies = dissect.CopyRule(c.choice(o["copies"], "rule for copies", "first", "last", "any"))
	if r.ahead = defaultAhead; o["ahead"] != nil {
		r.ahead = int64(c.number(o["ahead"], 0, 1<<16))
	}
	isReliable := !slices.Contains(c.p.info.Transports, capture.UDP)
	switch {
	case r.duty != holdsValue && !isReliable:
		c.failf(n, "%s needs a transport that loses nothing; over UDP, make a tick's list one input, as in value: [commands]", form.key)
	case r.tick != nil:
		c.roleTicks(r, o)
	case form.needsTick || r.kind == dissect.Input && !isReliable:
		c.failf(n, "a role needs tick; only inputs over TCP or a reliable layer can do without")
	}
	if r.tick != nil {
		r.mayLack = c.isOptional(r.tick.sole)
	}
	r.mayLack = r.mayLack || r.player != nil && c.isOptional(r.player.sole) || slices.ContainsFunc(r.values, c.isOptional)
	c.p.hasTicks, c.p.hasEchoes = true, c.p.hasEchoes || r.kind == dissect.Echo
	c.p.namesPlayers = c.p.namesPlayers || r.player != nil
	c.p.statesRelays = c.p.statesRelays || r.relayed != nil
	c.stated = append(c.stated, r)
	return r.role
}

func (c *compiler) roleExpressions(r *statedRole, o options, scope *block) {
	// The members of the value's lists need no prefix, unless another field has that name.
	inner := &block{}
	for _, list := range r.lists {
		inner = &block{outer: inner, fields: innerScope(list.item).fields}
	}
	scope = chain(scope, inner)
	if len(r.lists) > 0 {
		scope.list = r.lists[len(r.lists)-1]
	}
	part := func(key string, compile func(*yaml.Node, *block) *formula) *formula {
		if o[key] == nil {
			return &formula{}
		}
		e := compile(o[key], scope)
		if slices.ContainsFunc(e.lists, func(list *field) bool { return !slices.Contains(r.lists, list) }) {
			c.failf(o[key], "%s is in a list that does not hold the value; put both in one repeated group", o[key].Value)
		}
		r.cost += e.cost()
		return e
	}
	c.walksDocument = len(r.steps) > 0
	r.when, r.number, r.relayed, r.owner = part("if", c.formula).expression, part("tick", c.numeric), part("relayed", c.formula).expression, part("player", c.formula)
	r.tick, r.player, c.walksDocument = r.number.expression, r.owner.expression, false
}

// isOptional reports whether a condition decides on the field or one around it.
func (c *compiler) isOptional(f *field) bool { return isWithin(f, c.optional) }

func (c *compiler) roleValues(r *statedRole, n *yaml.Node, scope *block) {
	if isNull(n) {
		c.failf(r.at, "a role needs value: the field to compare")
		return
	}
	inBrackets := n.Kind == yaml.SequenceNode // where a list is one value
	for _, item := range c.items(n) {
		f := c.findField(item, scope)
		if f == nil {
			return
		}
		if !inBrackets {
			f = f.element()
		}
		var lists []*field
		for list := f.list; list != nil; list = list.list {
			lists = slices.Insert(lists, 0, list)
		}
		if shared := min(len(lists), len(r.lists)); !slices.Equal(lists[:shared], r.lists[:shared]) {
			c.failf(item, "%s is in another list than the fields before it", item.Value)
		} else if len(lists) > shared {
			r.lists = lists
		}
		prefix := f.scope.path
		if f.form == groupForm && len(n.Content) <= 1 {
			prefix = f.members.path
		}
		r.values, r.leaves = append(r.values, f), append(r.leaves, c.leavesOf(f, prefix)...)
		if r.kind == dissect.State && f.isWhole() && f.format == autoFormat {
			f.format = hexFormat
		}
		r.hasMembers = r.hasMembers || f.nested != nil
		c.spend(item, len(r.leaves))
	}
	if len(r.leaves) == 0 {
		c.failf(r.at, "the value has no field to compare")
	}
	for _, list := range r.lists {
		c.keep(list)
	}
	r.steps, r.cost = stepsTo(r.values, inBrackets), len(r.leaves)+len(r.values)
	r.inherits = slices.ContainsFunc(r.leaves, func(l leaf) bool { return c.inheritsTick(l.field) })
	if c.p.inherits = c.p.inherits || r.inherits; r.inherits && (r.duty != holdsValue || len(r.leaves) > 64) {
		c.failf(r.at, "a default of previous-tick is for a value of up to 64 fields that comes once a tick")
	}
}

// stepsTo returns the members that may turn out to be lists of these values:
// those that lie above all of them, and a single value itself unless it is in brackets.
func stepsTo(values []*field, inBrackets bool) (steps []step) {
	var shared []*field
	for _, f := range values {
		path := lineage(f)
		if len(path) == 0 {
			continue
		}
		if shared == nil {
			shared = path
		}
		n := 0
		for n < min(len(path), len(shared)) && path[n] == shared[n] {
			n++
		}
		shared = shared[:n]
	}
	for _, f := range shared {
		isIndexed := slices.ContainsFunc(values, func(v *field) bool {
			return slices.ContainsFunc(lineage(v), func(below *field) bool { return below.nested.parent == f && below.nested.position >= 0 })
		})
		if !isIndexed && (!inBrackets || !slices.Contains(values, f)) {
			steps = append(steps, step{member: f})
		}
	}
	return steps
}

func (c *compiler) roleTicks(r *statedRole, o options) {
	r.tickBits = cmp.Or(r.number.tickWidth(), 64)
	if o["tick_bits"] != nil {
		r.tickBits = int(c.number(o["tick_bits"], 2, 64))
	}
	c.p.narrowest, c.p.widest = min(cmp.Or(c.p.narrowest, 64), r.tickBits), max(c.p.widest, r.tickBits)
	if r.duty != holdsValue {
		return
	}

	// The items of a list are consecutive ticks, unless they have a tick or a player of their own.
	stride := int64(c.number(o["step"], 1, 1<<16))
	if c.choice(o["order"], "order", "oldest-first", "newest-first", "oldest", "newest")%2 == 1 {
		stride = -stride
	}
	if len(r.lists) > 0 && !slices.Contains(slices.Concat(r.number.lists, r.owner.lists), r.lists[len(r.lists)-1]) {
		r.stride = stride
	}
	for i, s := range r.steps {
		isInside := func(f *field) bool { return slices.Contains(lineage(f), s.member) }
		if !r.number.countsItems && !r.owner.countsItems && !slices.ContainsFunc(slices.Concat(r.number.fields, r.owner.fields), isInside) {
			r.steps[i].stride = stride
		}
	}
	isConsecutive := r.stride != 0 || slices.ContainsFunc(r.steps, func(s step) bool { return s.stride != 0 })
	if n := cmp.Or(o["order"], o["step"]); n != nil && !isConsecutive {
		c.failf(n, "this is for a list of values whose items have no tick or player of their own")
	}
}

// counter compiles sequence or ack.
func (c *compiler) counter(n *yaml.Node, scope *block, isAck bool) counter {
	o := options{"value": n}
	if n.Kind != yaml.ScalarNode {
		o = c.options(n, "key of sequence or ack", "{value: ack, if: has_ack}", "value", "if", "bits")
	}
	if o["value"] == nil {
		c.failf(n, "this needs value: the number in the packet")
		return counter{}
	}
	value := c.numeric(o["value"], scope)
	bits := cmp.Or(value.tickWidth(), 64)
	if o["bits"] != nil {
		bits = int(c.number(o["bits"], 2, 64))
	}
	return counter{value: value.expression, when: c.expression(o["if"], scope), bits: bits, isAck: isAck}
}
