package describe

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
)

// defaultAhead is more ticks than games delay a command by.
const defaultAhead = 64

// roleForm is one of the roles that have ticks.
type roleForm struct {
	key       string
	kind      dissect.SampleKind
	duty      run.Duty
	keys      string // beside tick, player, if and tick_bits
	needsTick bool
}

// roleForms are in the order in which one message's roles take effect.
var roleForms = []roleForm{
	{"input", dissect.Input, run.HoldsValue, "value order step relayed copies", false},
	{"echo", dissect.Echo, run.HoldsValue, "value order step relayed copies", true},
	{"state", dissect.State, run.HoldsValue, "value order step relayed copies", true},
	{"open", dissect.Input, run.OpensTicks, "relayed", true},
	{"command", dissect.Input, run.HoldsCommand, "value relayed", false},
	{"close", dissect.Input, run.ClosesTicks, "relayed ahead", true},
	{"mismatch", dissect.Mismatch, run.HoldsValue, "", false},
}

// statedRole is a role, with what the compiler needs until all are known.
type statedRole struct {
	*run.Role
	at            *yaml.Node
	statesCopies  bool
	owner, number *formula // its player and its tick
}

func (c *compiler) roles(k *run.Kind, o options, scope *run.Block) {
	c.inRole = true
	for _, form := range roleForms {
		nodes := c.items(o[form.key])
		if n := o[form.key]; form.kind == dissect.Mismatch && n != nil && (isNull(n) || n.Value == "true") { // it needs no key
			nodes = []*yaml.Node{{Kind: yaml.MappingNode, Line: n.Line, Column: n.Column}}
		}
		for _, n := range nodes {
			k.Roles = append(k.Roles, c.role(form, n, scope))
		}
	}
	for _, n := range c.items(o["setup"]) {
		entries := []entry{{key: n}}
		if n.Kind == yaml.MappingNode {
			entries = c.entries(n, "{version: warning}")
		}
		for _, e := range entries {
			k.Roles = append(k.Roles, c.setup(e, scope))
		}
	}
	if n := o["player_name"]; n != nil {
		k.Naming = c.naming(n, scope)
	}
	c.inRole, c.p.About.Samples = false, c.p.About.Samples || len(k.Roles) > 0
}

func (c *compiler) setup(e entry, scope *run.Block) *run.Role {
	r := &run.Role{Kind: dissect.Setup, Name: e.key.Value, Weight: dissect.Weight(c.choice(e.value, "weight", "desync", "likely", "warning"))}
	if f := c.findField(e.key, scope); f != nil {
		r.Values, r.Leaves, r.MayLack, r.HasMembers = []*run.Field{f}, c.leavesOf(f, f.Path+"."), c.isOptional(f), f.Nested != nil
	}
	c.stated = append(c.stated, &statedRole{Role: r, at: e.key})
	return r
}

func (c *compiler) naming(n *yaml.Node, scope *run.Block) *run.Naming {
	o := c.options(n, "key of player_name", "{player: id, value: name}", "player", "value")
	if o["value"] == nil {
		c.failf(n, "player_name needs value, as in {player: id, value: name}")
		return nil
	}
	name := c.formula(o["value"], scope)
	if name.sort == numberSort {
		c.failf(o["value"], "a name is a field of type text")
	}
	return &run.Naming{Player: c.expression(o["player"], scope), Name: name.Expression}
}

func (c *compiler) findField(n *yaml.Node, scope *run.Block) *run.Field {
	f := c.lookUpMember(scope, c.text(n))
	if f == nil {
		if strings.ContainsAny(n.Value, " &|+*<>(") {
			c.failf(n, "this takes the name of a field; give the expression one under fields, as in keys: {value: %q}", n.Value)
		}
		c.failUnknown(n, "field", c.names(scope))
	}
	return f
}

func (c *compiler) role(form roleForm, n *yaml.Node, scope *run.Block) *run.Role {
	keys := strings.Fields(form.keys + " tick player if tick_bits")
	o := c.options(n, "key of a role", "{tick: frame, value: buttons}", keys...)
	r := &statedRole{Role: &run.Role{Kind: form.kind, Duty: form.duty}, at: n, statesCopies: o["copies"] != nil}
	if slices.Contains(keys, "value") {
		c.roleValues(r, o["value"], scope)
	}
	if c.err != nil {
		return r.Role
	}
	c.roleExpressions(r, o, scope)
	r.Copies = dissect.CopyRule(c.choice(o["copies"], "rule for copies", "first", "last", "any"))
	r.Ahead = defaultAhead
	if o["ahead"] != nil {
		r.Ahead = int64(c.number(o["ahead"], 0, 1<<16))
	}
	isReliable := !slices.Contains(c.p.About.Transports, capture.UDP)
	switch {
	case r.Duty != run.HoldsValue && !isReliable:
		c.failf(n, "%s needs a transport that loses nothing; over UDP, make a tick's list one input, as in value: [commands]", form.key)
	case r.Tick != nil:
		c.roleTicks(r, o)
	case form.needsTick || r.Kind == dissect.Input && !isReliable:
		c.failf(n, "a role needs tick; only inputs over TCP or a reliable layer can do without")
	}
	if r.Tick != nil {
		r.MayLack = c.isOptional(r.Tick.Sole)
	}
	r.MayLack = r.MayLack || r.Player != nil && c.isOptional(r.Player.Sole) || slices.ContainsFunc(r.Values, c.isOptional)
	c.p.HasTicks, c.p.HasEchoes = true, c.p.HasEchoes || r.Kind == dissect.Echo
	c.p.NamesPlayers = c.p.NamesPlayers || r.Player != nil
	c.p.StatesRelays = c.p.StatesRelays || r.Relayed != nil
	c.stated = append(c.stated, r)
	return r.Role
}

func (c *compiler) roleExpressions(r *statedRole, o options, scope *run.Block) {
	// The members of the value's lists need no prefix, unless another field has that name.
	inner := &run.Block{}
	for _, list := range r.Lists {
		inner = &run.Block{Outer: inner, Fields: innerScope(list.Item).Fields}
	}
	scope = chain(scope, inner)
	if len(r.Lists) > 0 {
		scope.List = r.Lists[len(r.Lists)-1]
	}
	part := func(key string, compile func(*yaml.Node, *run.Block) *formula) *formula {
		if o[key] == nil {
			return &formula{}
		}
		e := compile(o[key], scope)
		if slices.ContainsFunc(e.lists, func(list *run.Field) bool { return !slices.Contains(r.Lists, list) }) {
			c.failf(o[key], "%s is in a list that does not hold the value; put both in one repeated group", o[key].Value)
		}
		r.Cost += e.Cost()
		return e
	}
	c.walksDocument = len(r.Steps) > 0
	r.When, r.number, r.Relayed, r.owner = part("if", c.formula).Expression, part("tick", c.numeric), part("relayed", c.formula).Expression, part("player", c.formula)
	r.Tick, r.Player, c.walksDocument = r.number.Expression, r.owner.Expression, false
}

// isOptional reports whether a condition decides on the field or one around it.
func (c *compiler) isOptional(f *run.Field) bool { return isWithin(f, c.optional) }

func (c *compiler) roleValues(r *statedRole, n *yaml.Node, scope *run.Block) {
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
			f = f.Element()
		}
		var lists []*run.Field
		for list := f.List; list != nil; list = list.List {
			lists = slices.Insert(lists, 0, list)
		}
		if shared := min(len(lists), len(r.Lists)); !slices.Equal(lists[:shared], r.Lists[:shared]) {
			c.failf(item, "%s is in another list than the fields before it", item.Value)
		} else if len(lists) > shared {
			r.Lists = lists
		}
		prefix := f.Scope.Path
		if f.Form == run.GroupForm && len(n.Content) <= 1 {
			prefix = f.Members.Path
		}
		r.Values, r.Leaves = append(r.Values, f), append(r.Leaves, c.leavesOf(f, prefix)...)
		if r.Kind == dissect.State && f.IsWhole() && f.Format == run.AutoFormat {
			f.Format = run.HexFormat
		}
		r.HasMembers = r.HasMembers || f.Nested != nil
		c.spend(item, len(r.Leaves))
	}
	if len(r.Leaves) == 0 {
		c.failf(r.at, "the value has no field to compare")
	}
	for _, list := range r.Lists {
		c.keep(list)
	}
	r.Steps, r.Cost = stepsTo(r.Values, inBrackets), len(r.Leaves)+len(r.Values)
	r.Inherits = slices.ContainsFunc(r.Leaves, func(l run.Leaf) bool { return c.inheritsTick(l.Field) })
	c.p.Inherits = c.p.Inherits || r.Inherits
	if r.Inherits && (r.Duty != run.HoldsValue || len(r.Leaves) > 64) {
		c.failf(r.at, "a default of previous-tick is for a value of up to 64 fields that comes once a tick")
	}
}

// stepsTo returns the members that may turn out to be lists of these values:
// those that lie above all of them, and a single value itself unless it is in brackets.
func stepsTo(values []*run.Field, inBrackets bool) (steps []run.Step) {
	var shared []*run.Field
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
		isIndexed := slices.ContainsFunc(values, func(v *run.Field) bool {
			return slices.ContainsFunc(lineage(v), func(below *run.Field) bool { return below.Nested.Parent == f && below.Nested.Position >= 0 })
		})
		if !isIndexed && (!inBrackets || !slices.Contains(values, f)) {
			steps = append(steps, run.Step{Member: f})
		}
	}
	return steps
}

func (c *compiler) roleTicks(r *statedRole, o options) {
	r.TickBits = cmp.Or(c.tickWidth(r.number), 64)
	if o["tick_bits"] != nil {
		r.TickBits = int(c.number(o["tick_bits"], 2, 64))
	}
	c.p.Narrowest, c.p.Widest = min(cmp.Or(c.p.Narrowest, 64), r.TickBits), max(c.p.Widest, r.TickBits)
	if r.Duty != run.HoldsValue {
		return
	}

	// The items of a list are consecutive ticks, unless they have a tick or a player of their own.
	stride := int64(c.number(o["step"], 1, 1<<16))
	if c.choice(o["order"], "order", "oldest-first", "newest-first", "oldest", "newest")%2 == 1 {
		stride = -stride
	}
	if len(r.Lists) == 0 && r.Inherits || len(r.Lists) > 0 && !slices.Contains(slices.Concat(r.number.lists, r.owner.lists), r.Lists[len(r.Lists)-1]) {
		r.Stride = stride
	}
	for i, s := range r.Steps {
		isInside := func(f *run.Field) bool { return slices.Contains(lineage(f), s.Member) }
		if !r.number.countsItems && !r.owner.countsItems && !slices.ContainsFunc(slices.Concat(r.number.fields, r.owner.fields), isInside) {
			r.Steps[i].Stride = stride
		}
	}
	isConsecutive := r.Stride != 0 || slices.ContainsFunc(r.Steps, func(s run.Step) bool { return s.Stride != 0 })
	if n := cmp.Or(o["order"], o["step"]); n != nil && !isConsecutive {
		c.failf(n, "this is for a list of values whose items have no tick or player of their own")
	}
}

// counter compiles sequence or ack.
func (c *compiler) counter(n *yaml.Node, scope *run.Block, isAck bool) run.Counter {
	o := options{"value": n}
	if n.Kind != yaml.ScalarNode {
		o = c.options(n, "key of sequence or ack", "{value: ack, if: has_ack}", "value", "if", "bits")
	}
	if o["value"] == nil {
		c.failf(n, "this needs value: the number in the packet")
		return run.Counter{}
	}
	value := c.numeric(o["value"], scope)
	bits := cmp.Or(c.tickWidth(value), 64)
	if o["bits"] != nil {
		bits = int(c.number(o["bits"], 2, 64))
	}
	return run.Counter{Value: value.Expression, When: c.expression(o["if"], scope), Bits: bits, IsAck: isAck}
}
