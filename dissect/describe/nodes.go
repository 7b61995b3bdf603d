package describe

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tickshark/tickshark/dissect/internal/expr"
)

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

type entry struct{ key, value *yaml.Node }

// entries returns the pairs of a mapping in order, or of a list of mappings.
func (s *source) entries(n *yaml.Node, example string) []entry {
	var all []entry
	seen := map[string]bool{}
	for _, mapping := range s.items(n) {
		if mapping.Kind != yaml.MappingNode {
			s.failf(mapping, "expected names with values, such as %s", example)
		}
		for i := 0; i+1 < len(mapping.Content) && s.spend(mapping, 1); i += 2 {
			e := entry{resolve(mapping.Content[i]), resolve(mapping.Content[i+1])}
			switch name := s.text(e.key); {
			case seen[name] && name != "_":
				s.failf(e.key, "%s stands here twice", name)
			case strings.Contains(name, ":") && isNull(e.value):
				s.suggestf(e.key, strings.Replace(name, ":", ": ", 1), "a colon needs a space after it")
			}
			seen[e.key.Value], all = true, append(all, e)
		}
	}
	if s.err != nil {
		return nil
	}
	return all
}

// items returns the items of a list. Anything else is a list of itself.
func (s *source) items(n *yaml.Node) []*yaml.Node {
	if isNull(n) || !s.spend(n, len(n.Content)) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = resolve(item)
	}
	return items
}

// options are the values of a mapping, by keyword.
type options map[string]*yaml.Node

// keyword makes letter case, hyphens and underscores alike.
func keyword(text string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(text))
}

func (s *source) options(n *yaml.Node, what, example string, keys ...string) options {
	o := options{}
	for _, e := range s.entries(n, example) {
		key := keyword(e.key.Value)
		if key == "when" && slices.Contains(keys, "if") {
			key = "if"
		} else if key == "if" && slices.Contains(keys, "when") {
			key = "when"
		}
		switch {
		case slices.Contains(keys, key) && o[key] != nil:
			s.failf(e.key, "%s stands here twice", key)
		case slices.Contains(keys, key):
			o[key] = e.value
		case isNull(e.value) && n.Style == yaml.FlowStyle:
			s.failf(e.key, "%q has no value; inside { }, put quotes around an expression that has a comma", e.key.Value)
		case slices.Contains(keys, "fields") && expr.Nearest(key, keys) == "" && synonyms[key] == nil && isTypeName(e.value.Value):
			s.failf(e.key, "there is no %s %q; if it is a field, put it under fields", what, e.key.Value)
		case slices.Contains(keys, "fields") && (key == "tick" || key == "player") && !isTypeName(e.value.Value):
			s.failf(e.key, "%s belongs to a role such as input, which must be indented exactly as far as its message's fields:", key)
		default:
			s.failUnknown(e.key, what, keys)
		}
	}
	return o
}

func (s *source) text(n *yaml.Node) string {
	switch {
	case n == nil:
		return ""
	case n.Kind != yaml.ScalarNode:
		s.failf(n, "expected a single value, not a list or a mapping")
	}
	s.spend(n, len(n.Value)/64)
	return n.Value
}

// choice returns the index of the word, or 0 if there is no node.
func (s *source) choice(n *yaml.Node, what string, words ...string) int {
	if n == nil {
		return 0
	}
	i := slices.IndexFunc(words, func(word string) bool { return keyword(word) == keyword(s.text(n)) })
	if i < 0 {
		s.failUnknown(n, what, words)
	}
	return max(i, 0)
}

func (s *source) boolean(n *yaml.Node) bool {
	return s.choice(n, "truth value", "false", "true", "no", "yes")%2 == 1
}

// literal reads a whole number in any notation that expressions have.
func literal(text string) (uint64, bool) {
	tree, err := expr.Parse(text, func(string) bool { return false })
	if err != nil || tree.Op != expr.Literal {
		return 0, false
	}
	return tree.Value.Bits, tree.Value.IsWhole()
}

// number returns least if there is no node.
func (s *source) number(n *yaml.Node, least, most uint64) uint64 {
	if n == nil {
		return least
	}
	value, ok := literal(s.text(n))
	if !ok || value < least || value > most {
		s.failf(n, "expected a number from %d to %d, not %q", least, most, n.Value)
		return least
	}
	return value
}

var namePattern = regexp.MustCompile(`^[\pL_][\pL\pN_]*(?:-[\pL\pN_]+)*$`)

func (s *source) identifier(n *yaml.Node) string {
	const longest = 64
	name := s.text(n)
	if !namePattern.MatchString(name) || len(name) > longest {
		s.failf(n, "%.80q cannot be a name: use up to %d letters, digits, _ and -, starting with a letter", name, longest)
	}
	return name
}
