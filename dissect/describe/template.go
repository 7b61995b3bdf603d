package describe

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect/describe/internal/run"
)

// template compiles a summary, in which braces hold a field or an expression.
func (c *compiler) template(n *yaml.Node, scope *run.Block) (pieces []run.Piece) {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.ScalarNode {
		c.failf(n, `a summary is text; put it in quotes, as in "{name} joins"`)
	}
	for rest := c.text(n); rest != "" && c.err == nil; {
		text, after, hasBrace := strings.Cut(rest, "{")
		p := run.Piece{Text: text}
		rest = after
		if hasBrace {
			at := c.inside(n, len(n.Value)-len(after))
			inside, after, isClosed := strings.Cut(after, "}")
			if !isClosed {
				c.failf(at, "this { is never closed")
			}
			p.Field, rest = c.lookUp(scope, inside), after
			if p.Field == nil || p.Field.List != nil && p.Field.Form != run.GroupForm {
				p.Value = c.expression(scalar(at, inside), scope)
				p.Field = p.Value.Sole
			}
		}
		pieces = append(pieces, p)
	}
	return pieces
}
