package describe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

// leavesOf names the leaves of a value by their paths, less a prefix.
func (c *compiler) leavesOf(f *field, prefix string) (leaves []leaf) {
	l := leaf{field: f, name: strings.TrimPrefix(f.path, prefix), shown: f, isSecret: f.isSecret}
	switch f.form {
	case groupForm:
		for _, member := range f.members.fields {
			if !member.isFiller() && member.checksum == nil {
				leaves = append(leaves, c.leavesOf(member, prefix)...)
			}
		}
		return leaves
	case listForm:
		l.items = c.leavesOf(f.item, f.path+".")
		c.keep(f)
	case floatForm:
		l.size = 8
	case numberForm, varintForm, computedForm, partForm:
		l.size = (cmp.Or(f.width, 64) + 7) / 8
	}
	return []leaf{l}
}

// keep has a list's items kept until the roles have read them.
func (c *compiler) keep(list *field) {
	if list.kept == 0 {
		c.p.keptLists++
		list.kept = c.p.keptLists
	}
}

// harmonize makes values that will be compared alike in shape, although two
// messages may hold them in different widths.
func (c *compiler) harmonize() {
	families := map[string][]*statedRole{}
	var names []string
	for _, r := range c.stated {
		if r.kind == dissect.Input && !r.statesCopies && c.p.hasEchoes { // the echo shows which copy was taken
			r.copies = dissect.AnyCopy
		}
		if len(r.values) == 0 {
			continue
		}
		name := []string{dissect.Input: "input", dissect.Echo: "input", dissect.State: "state", dissect.Setup: "setup " + r.name}[r.kind]
		if families[name] == nil {
			names = append(names, name)
		}
		families[name] = append(families[name], r)
	}
	for _, name := range names {
		first := families[name][0]
		for _, r := range families[name] {
			if r.duty != first.duty {
				c.failf(r.at, "a protocol has commands or inputs, not both; the other is on line %d", first.at.Line)
			}
			if !isAlike(r.leaves, first.leaves) {
				c.failf(r.at, "this value will be compared with the one on line %d, so it needs the same number and sort of fields", first.at.Line)
				return
			}
			adopt(first.leaves, r.leaves)
		}
		for _, r := range families[name] {
			adopt(r.leaves, first.leaves)
		}
	}
	c.bindCommands()
}

func isAlike(a, b []leaf) bool {
	return slices.EqualFunc(a, b, func(a, b leaf) bool {
		return (a.size == 0) == (b.size == 0) && (a.field.nested == nil) == (b.field.nested == nil)
	})
}

// adopt widens leaves to hold the others too. Lists whose items are not alike
// are compared as their bytes on the wire.
func adopt(leaves, others []leaf) {
	for i := range leaves {
		l, other := &leaves[i], &others[i]
		l.size, l.isSecret = max(l.size, other.size), l.isSecret || other.isSecret
		if l.shown.members == nil && l.shown.enum == nil && l.shown.nested == nil {
			l.shown = other.shown
		}
		if isAlike(l.items, other.items) {
			adopt(l.items, other.items)
			continue
		}
		l.isSecret = holdsSecret(*l) || holdsSecret(*other)
		l.items = nil
	}
}

func holdsSecret(l leaf) bool { return l.isSecret || slices.ContainsFunc(l.items, holdsSecret) }

// bindCommands gives the roles that open and close ticks the shape of the commands.
func (c *compiler) bindCommands() {
	find := func(wanted duty) int {
		return slices.IndexFunc(c.stated, func(r *statedRole) bool { return r.duty == wanted })
	}
	command, closer := find(holdsCommand), find(closesTicks)
	for _, r := range c.stated {
		switch {
		case r.duty == holdsValue:
		case command < 0 || closer < 0:
			c.failf(r.at, "commands need both roles: command for each one, and close where a message says that a tick has no more")
		case (r.player == nil) != (c.stated[command].player == nil) || (r.relayed == nil) != (c.stated[command].relayed == nil):
			c.failf(r.at, "this needs player and relayed just as the command on line %d has them", c.stated[command].at.Line)
		case r.duty != holdsCommand:
			r.leaves = c.stated[command].leaves
		}
	}
}
