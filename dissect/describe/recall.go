package describe

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect/describe/internal/run"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// recall is a field of an earlier message that expressions name, as MESSAGE.FIELD.
type recall struct {
	*run.Memory
	at    *yaml.Node // where one first does
	users []*run.Expression
}

func isRecall(name string) bool {
	return (strings.HasPrefix(name, "sent.") || strings.HasPrefix(name, "received.")) && strings.Count(name, ".") > 1
}

func (b builder) recall(n *expr.Node) (run.Evaluator, error) {
	if !b.inRole {
		return nil, n.Errorf("only a role can use an earlier message")
	}
	direction, name, _ := strings.Cut(n.Name, ".")
	i := slices.IndexFunc(b.recalls, func(r *recall) bool { return r.at.Value == name })
	if i < 0 {
		i = len(b.recalls)
		b.recalls = append(b.recalls, &recall{Memory: &run.Memory{Index: i}, at: scalar(b.inside(b.at, n.Offset), name)})
	}
	r := b.recalls[i]
	r.users, b.e.recalls = append(r.users, b.e.Expression), true
	return run.Recalled(r.Memory, direction == "received", "a message whose role needs "+n.Name+" before the capture shows it"), nil
}

// bindRecalls finds the recalled fields, once all the messages are known.
func (c *compiler) bindRecalls() {
	c.p.MemoryCount = len(c.recalls)
	for _, r := range c.recalls {
		kindName, path, _ := strings.Cut(r.at.Value, ".")
		i := slices.Index(c.p.About.Kinds, kindName)
		if i < 0 {
			c.failUnknown(scalar(r.at, kindName), "message", c.p.About.Kinds)
			return
		}
		k := c.p.Kinds[i]
		if f := c.findField(scalar(r.at, path), k.Fields); f != nil && (f.Form == run.GroupForm || f.Form == run.ListForm || f.List != nil) {
			c.failf(r.at, "only one number or text can be remembered, and %s is none", path)
		}
		r.Value, k.Memories = c.expression(scalar(r.at, path), k.Fields), append(k.Memories, r.Memory)
		for _, user := range r.users {
			user.IsSecret, user.MayBeSecret = user.IsSecret || r.Value.IsSecret, user.MayBeSecret || r.Value.MayBeSecret
			c.p.NeedsSecrets = c.p.NeedsSecrets || r.Value.IsSecret
		}
	}
}
