package describe

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// recall is a field of an earlier message that expressions name, as MESSAGE.FIELD.
type recall struct {
	*memory
	at    *yaml.Node // where one first does
	users []*expression
}

func isRecall(name string) bool {
	return (strings.HasPrefix(name, "sent.") || strings.HasPrefix(name, "received.")) && strings.Count(name, ".") > 1
}

func (b builder) recall(n *expr.Node) (evaluator, error) {
	if !b.inRole {
		return nil, n.Errorf("only a role can use an earlier message")
	}
	direction, name, _ := strings.Cut(n.Name, ".")
	i := slices.IndexFunc(b.recalls, func(r *recall) bool { return r.at.Value == name })
	if i < 0 {
		i = len(b.recalls)
		b.recalls = append(b.recalls, &recall{memory: &memory{index: i}, at: scalar(b.inside(b.at, n.Offset), name)})
	}
	r := b.recalls[i]
	r.users, b.e.recalls = append(r.users, b.e.expression), true
	return recalled(r.memory, direction == "received", "a message whose role needs "+n.Name+" before the capture shows it"), nil
}

// bindRecalls finds the recalled fields, once all the messages are known.
func (c *compiler) bindRecalls() {
	c.p.memoryCount = len(c.recalls)
	for _, r := range c.recalls {
		kindName, path, _ := strings.Cut(r.at.Value, ".")
		i := slices.Index(c.p.info.Kinds, kindName)
		if i < 0 {
			c.failUnknown(scalar(r.at, kindName), "message", c.p.info.Kinds)
			return
		}
		k := c.p.kinds[i]
		if f := c.findField(scalar(r.at, path), k.fields); f != nil && (f.form == groupForm || f.form == listForm || f.list != nil) {
			c.failf(r.at, "only one number or text can be remembered, and %s is none", path)
		}
		r.value, k.memories = c.expression(scalar(r.at, path), k.fields), append(k.memories, r.memory)
		for _, user := range r.users {
			user.isSecret = user.isSecret || r.value.isSecret
		}
	}
}
