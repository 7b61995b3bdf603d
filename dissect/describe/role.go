package describe

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// role says which fields of a message are samples.
type role struct {
	kind   dissect.SampleKind
	at     *yaml.Node
	values []*field
	leaves []leaf
	// lists are those around the value, outermost first.
	lists []*field

	when, tick, player, relayed *expression
	recalled                    *memory // in place of player
	recallsOther                bool    // from the other side's message
	tickBits                    int     // 64 if ticks do not wrap
	// step is how far each item of the innermost list is from the one before,
	// in ticks. It is 0 if the items say so themselves.
	step    int64
	copies  dissect.CopyRule
	mayLack bool // one of its fields is optional
	cost    int

	name   string // of a setup value
	weight dissect.Weight
}

// memory is a field whose last value later messages can use as their player.
type memory struct {
	index int
	field *field
}

// note is something that a message tells about its sender: a memory, or else
// a player's name.
type note struct {
	memory       *memory
	player, name *expression
}

// timing is what the roles say about a protocol's matches as a whole.
type timing struct {
	ownClocks bool
	matchID   *expression
	// narrowest and widest are widths of ticks, in bits.
	narrowest, widest int
	memories          int
	hasTicks          bool // some role is not setup
	hasEchoes         bool
	namesPlayers      bool
	statesRelays      bool // so that they need not be guessed
}

func (c *compiler) roles(k *kind, o options, scope *block) {
	for kind, key := range []string{dissect.Input: "input", dissect.Echo: "echo", dissect.State: "state"} {
		for _, n := range c.items(o[key]) {
			k.roles = append(k.roles, c.role(dissect.SampleKind(kind), n, scope))
		}
	}
	for _, n := range c.items(o["setup"]) {
		entries := []entry{{key: n}}
		if n.Kind == yaml.MappingNode {
			entries = c.entries(n, "{version: warning}")
		}
		for _, e := range entries {
			r := &role{kind: dissect.Setup, at: e.key, name: e.key.Value, weight: dissect.Weight(c.choice(e.value, "weight", "desync", "likely", "warning"))}
			if f := c.findField(e.key, scope); f != nil {
				r.values, r.leaves, r.mayLack = []*field{f}, leavesOf(f, f.path+"."), c.isOptional(f)
			}
			k.roles = append(k.roles, r)
		}
	}
	if n := o["player_name"]; n != nil {
		named := c.options(n, "key of player_name", "{player: id, value: name}", "player", "value")
		if named["player"] == nil || named["value"] == nil {
			c.failf(n, "player_name needs player and value, as in {player: id, value: name}")
			return
		}
		name := c.expression(named["value"], scope)
		if !name.isText {
			c.failf(named["value"], "a name is a field of type text")
		}
		k.notes = append(k.notes, &note{player: c.expression(named["player"], scope), name: name})
	}
	c.p.info.Samples = c.p.info.Samples || len(k.roles) > 0
}

func (c *compiler) findField(n *yaml.Node, scope *block) *field {
	f := scope.lookUp(c.text(n))
	if f == nil {
		if strings.ContainsAny(n.Value, " &|+*<>(") {
			c.failf(n, "this takes the name of a field; give the expression one under fields, as in keys: {value: %q}", n.Value)
		}
		c.failUnknown(n, "field", scope.names())
	}
	return f
}

func (c *compiler) role(kind dissect.SampleKind, n *yaml.Node, scope *block) *role {
	o := c.options(n, "key of a role", "{tick: frame, value: buttons}", "value", "tick", "player", "order", "step", "tick_bits", "if", "relayed", "copies")
	r := &role{kind: kind, at: n}
	c.roleValues(r, o["value"], scope)
	if c.err != nil {
		return r
	}
	// The members of the value's lists need no prefix, unless another field has that name.
	inner := &block{}
	for _, list := range r.lists {
		inner = &block{outer: inner, fields: list.item.inner().fields}
	}
	scope = chain(scope, inner)
	if len(r.lists) > 0 {
		scope.list = r.lists[len(r.lists)-1]
	}
	part := func(key string, compile func(*yaml.Node, *block) *expression) *expression {
		if o[key] == nil {
			return nil
		}
		e := compile(o[key], scope)
		if slices.ContainsFunc(e.lists, func(list *field) bool { return !slices.Contains(r.lists, list) }) {
			c.failf(o[key], "%s is in a list that does not hold the value; put both in one repeated group", o[key].Value)
		}
		r.cost += e.cost()
		return e
	}
	r.when, r.tick, r.relayed = part("if", c.expression), part("tick", c.numeric), part("relayed", c.expression)
	if n := o["player"]; n != nil && scope.lookUp(n.Value) == nil && (strings.HasPrefix(n.Value, "sent.") || strings.HasPrefix(n.Value, "received.")) {
		c.recalls = append(c.recalls, recall{r, n})
	} else {
		r.player = part("player", c.expression)
	}
	r.copies = dissect.CopyRule(c.choice(o["copies"], "rule for copies", "first", "last", "any"))
	if o["copies"] == nil && kind == dissect.Input {
		c.defaultCopies = append(c.defaultCopies, r)
	}
	c.roleTicks(r, o)
	r.mayLack = slices.ContainsFunc(append([]*field{r.tick.field(), r.player.field()}, r.values...), c.isOptional)
	c.p.hasTicks, c.p.hasEchoes = true, c.p.hasEchoes || kind == dissect.Echo
	c.p.namesPlayers = c.p.namesPlayers || o["player"] != nil
	c.p.statesRelays = c.p.statesRelays || r.relayed != nil
	return r
}

// isOptional reports whether a condition decides on the field or one around it.
func (c *compiler) isOptional(f *field) bool {
	return f != nil && slices.ContainsFunc(c.optional, func(outer *field) bool { return outer.slot <= f.slot && f.slot < outer.slotEnd })
}

// chain returns a scope that looks in first, and then in second.
func chain(first, second *block) *block {
	if first == nil {
		return second
	}
	return &block{fields: first.fields, outer: chain(first.outer, second)}
}

func (c *compiler) roleValues(r *role, n *yaml.Node, scope *block) {
	if isNull(n) {
		c.failf(r.at, "a role needs value: the field to compare")
	}
	for _, item := range c.items(n) {
		f := c.findField(item, scope)
		if f == nil {
			return
		}
		if n.Kind != yaml.SequenceNode { // in brackets, a list is one value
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
		r.values, r.leaves = append(r.values, f), append(r.leaves, leavesOf(f, prefix)...)
		if r.kind == dissect.State && f.isWhole() && f.format == autoFormat {
			f.format = hexFormat
		}
		c.spend(item, len(r.leaves))
	}
	if len(r.leaves) == 0 {
		c.failf(r.at, "the value has no field to compare")
	}
	for _, list := range r.lists {
		if list.kept == 0 {
			c.p.keptLists++
			list.kept = c.p.keptLists
		}
	}
	r.cost = len(r.leaves) + len(r.values)
}

func (c *compiler) roleTicks(r *role, o options) {
	if r.tick == nil {
		if r.kind != dissect.Input || slices.Contains(c.p.info.Transports, capture.UDP) {
			c.failf(r.at, "a role needs tick; only inputs over TCP can do without")
		}
		return
	}
	r.tickBits = cmp.Or(r.tick.tickWidth(), 64)
	if o["tick_bits"] != nil {
		r.tickBits = int(c.number(o["tick_bits"], 2, 64))
	}
	c.p.narrowest, c.p.widest = min(cmp.Or(c.p.narrowest, 64), r.tickBits), max(c.p.widest, r.tickBits)

	isConsecutive := len(r.lists) > 0 && !slices.ContainsFunc([]*expression{r.tick, r.player}, func(e *expression) bool {
		return e != nil && slices.Contains(e.lists, r.lists[len(r.lists)-1])
	})
	if n := cmp.Or(o["order"], o["step"]); n != nil && !isConsecutive {
		c.failf(n, "this is for a list of values whose items have no tick or player of their own")
	}
	if isConsecutive {
		r.step = int64(c.number(o["step"], 1, 1<<16))
		if c.choice(o["order"], "order", "oldest-first", "newest-first", "oldest", "newest")%2 == 1 {
			r.step = -r.step
		}
	}
}

// recall is a player that is to be found in another message.
type recall struct {
	role *role
	at   *yaml.Node
}

// recall resolves such players, once all the messages are known.
func (c *compiler) recall() {
	for _, use := range c.recalls {
		direction, rest, _ := strings.Cut(use.at.Value, ".")
		kindName, path, _ := strings.Cut(rest, ".")
		i := slices.Index(c.p.info.Kinds, kindName)
		if i < 0 {
			c.failUnknown(scalar(use.at, kindName), "message", c.p.info.Kinds)
			return
		}
		k := c.p.kinds[i]
		f := c.findField(scalar(use.at, path), k.fields)
		if f != nil && (f.form == groupForm || f.form == listForm || f.list != nil) {
			c.failf(use.at, "a player is one number or text, and %s is not", path)
		}
		known := slices.IndexFunc(k.notes, func(n *note) bool { return n.memory != nil && n.memory.field == f })
		if known < 0 {
			known, k.notes = len(k.notes), append(k.notes, &note{memory: &memory{c.p.memories, f}})
			c.p.memories++
		}
		use.role.recalled, use.role.recallsOther = k.notes[known].memory, direction == "received"
	}
}

// harmonize makes values that will be compared alike in shape, although two
// messages may hold them in different widths.
func (c *compiler) harmonize() {
	families := map[string][]*role{}
	var names []string
	for _, k := range c.p.kinds {
		for _, r := range k.roles {
			name := []string{dissect.Input: "input", dissect.Echo: "input", dissect.State: "state", dissect.Setup: "setup " + r.name}[r.kind]
			if families[name] == nil {
				names = append(names, name)
			}
			families[name] = append(families[name], r)
		}
	}
	for _, name := range names {
		first := families[name][0]
		for _, r := range families[name] {
			if !slices.EqualFunc(r.leaves, first.leaves, func(a, b leaf) bool { return (a.size == 0) == (b.size == 0) }) {
				c.failf(r.at, "this value will be compared with the one on line %d, so it needs the same number and sort of fields", first.at.Line)
				return
			}
			for i := range r.leaves {
				first.leaves[i].adopt(r.leaves[i])
			}
		}
		for _, r := range families[name] {
			for i := range r.leaves {
				r.leaves[i].adopt(first.leaves[i])
			}
		}
	}
	for _, r := range c.defaultCopies {
		if c.p.hasEchoes { // the echo shows which copy was taken
			r.copies = dissect.AnyCopy
		}
	}
}
