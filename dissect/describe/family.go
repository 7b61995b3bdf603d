package describe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
)

// leavesOf names the leaves of a value by their paths, less a prefix.
func (c *compiler) leavesOf(f *run.Field, prefix string) (leaves []run.Leaf) {
	l := run.Leaf{Field: f, Name: strings.TrimPrefix(f.Path, prefix), Shown: f, IsSecret: f.IsSecret}
	if n := f.Nested; n != nil && n.Parent != nil && n.Position < 0 {
		c.p.ComparedMembers = append(c.p.ComparedMembers, f.Name)
	} else if n != nil || f.IsSecret {
		c.p.NeedsSecrets = true
	}
	switch f.Form {
	case run.GroupForm:
		for _, member := range f.Members.Fields {
			if !member.IsFiller() && member.Checksum == nil {
				leaves = append(leaves, c.leavesOf(member, prefix)...)
			}
		}
		return leaves
	case run.ListForm:
		l.Items = c.leavesOf(f.Item, f.Path+".")
		c.keep(f)
	case run.FloatForm:
		l.Size = 8
	case run.NumberForm, run.VarintForm, run.ComputedForm, run.PartForm:
		l.Size = (cmp.Or(f.Width, 64) + 7) / 8
	}
	return []run.Leaf{l}
}

// keep has a list's items kept until the roles have read them.
func (c *compiler) keep(list *run.Field) {
	if list.Kept == 0 {
		c.p.KeptLists++
		list.Kept = c.p.KeptLists
	}
}

// harmonize makes values that will be compared alike in shape, although two
// messages may hold them in different widths.
func (c *compiler) harmonize() {
	families := map[string][]*statedRole{}
	var names []string
	for _, r := range c.stated {
		if r.Kind == dissect.Input && !r.statesCopies && c.p.HasEchoes { // the echo shows which copy was taken
			r.Copies = dissect.AnyCopy
		}
		if len(r.Values) == 0 {
			continue
		}
		name := []string{dissect.Input: "input", dissect.Echo: "input", dissect.State: "state", dissect.Setup: "setup " + r.Name}[r.Kind]
		if families[name] == nil {
			names = append(names, name)
		}
		families[name] = append(families[name], r)
	}
	for _, name := range names {
		first := families[name][0]
		for _, r := range families[name] {
			if r.Duty != first.Duty {
				c.failf(r.at, "a protocol has commands or inputs, not both; the other is on line %d", first.at.Line)
			}
			if !isAlike(r.Leaves, first.Leaves) {
				c.failf(r.at, "this value will be compared with the one on line %d, so it needs the same number and sort of fields", first.at.Line)
				return
			}
			adopt(first.Leaves, r.Leaves)
		}
		for _, r := range families[name] {
			adopt(r.Leaves, first.Leaves)
		}
	}
	c.bindCommands()
}

func isAlike(a, b []run.Leaf) bool {
	return slices.EqualFunc(a, b, func(a, b run.Leaf) bool {
		isMixed := isFloatBeside(a.Field, b.Field) || isFloatBeside(b.Field, a.Field)
		return (a.Size == 0) == (b.Size == 0) && (a.Field.Nested == nil) == (b.Field.Nested == nil) && !isMixed
	})
}

// isFloatBeside reports whether a is a float and b never is, so that they would always differ.
func isFloatBeside(a, b *run.Field) bool {
	return a.Form == run.FloatForm && b.IsWhole() && b.Form != run.ComputedForm
}

// adopt widens leaves to hold the others too. Lists whose items are not alike
// are compared as their bytes on the wire.
func adopt(leaves, others []run.Leaf) {
	for i := range leaves {
		l, other := &leaves[i], &others[i]
		l.Size, l.IsSecret = max(l.Size, other.Size), l.IsSecret || other.IsSecret
		if l.Shown.Members == nil && l.Shown.Enum == nil && l.Shown.Nested == nil {
			l.Shown = other.Shown
		}
		if isAlike(l.Items, other.Items) {
			adopt(l.Items, other.Items)
			continue
		}
		l.IsSecret = holdsSecret(*l) || holdsSecret(*other)
		l.Items = nil
	}
}

func holdsSecret(l run.Leaf) bool { return l.IsSecret || slices.ContainsFunc(l.Items, holdsSecret) }

// bindCommands gives the roles that open and close ticks the shape of the commands.
func (c *compiler) bindCommands() {
	find := func(wanted run.Duty) int {
		return slices.IndexFunc(c.stated, func(r *statedRole) bool { return r.Duty == wanted })
	}
	command, closer := find(run.HoldsCommand), find(run.ClosesTicks)
	for _, r := range c.stated {
		switch {
		case r.Duty == run.HoldsValue:
		case command < 0 || closer < 0:
			c.failf(r.at, "commands need both roles: command for each one, and close where a message says that a tick has no more")
		case (r.Player == nil) != (c.stated[command].Player == nil) || (r.Relayed == nil) != (c.stated[command].Relayed == nil):
			c.failf(r.at, "this needs player and relayed just as the command on line %d has them", c.stated[command].at.Line)
		case r.Duty != run.HoldsCommand:
			r.Leaves = c.stated[command].Leaves
		}
	}
}
