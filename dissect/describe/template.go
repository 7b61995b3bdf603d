package describe

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// template compiles a summary, in which braces hold a field or an expression.
func (c *compiler) template(n *yaml.Node, scope *block) (pieces []piece) {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.ScalarNode {
		c.failf(n, `a summary is text; put it in quotes, as in "{name} joins"`)
	}
	for rest := c.text(n); rest != "" && c.err == nil; {
		text, after, hasBrace := strings.Cut(rest, "{")
		p := piece{text: text}
		if rest = after; hasBrace {
			at := c.inside(n, len(n.Value)-len(after))
			inside, after, isClosed := strings.Cut(after, "}")
			if !isClosed {
				c.failf(at, "this { is never closed")
			}
			if p.field, rest = c.lookUp(scope, inside), after; p.field == nil || p.field.list != nil && p.field.form != groupForm {
				p.value = c.expression(scalar(at, inside), scope)
				p.field = p.value.sole
			}
		}
		pieces = append(pieces, p)
	}
	return pieces
}
