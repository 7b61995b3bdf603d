package describe

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
)

// source walks the YAML of a description. It keeps the first mistake, and from
// then on finds every mapping and list empty, so callers need not check.
type source struct {
	name  string
	lines []string
	nodes int // visited so far
	err   *Error
}

var (
	yamlError  = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	tightColon = regexp.MustCompile(`^\s*\w+:\S`)
	lineBreak  = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`) // as YAML counts lines
	bareTag    = regexp.MustCompile(`(?:&[-\w]+\s+)?!(?:\s|$)`)

	standardTags = strings.Fields("!!str !!int !!float !!bool !!map !!seq")
)

// parse returns the root of the file's one YAML document.
func (s *source) parse(data []byte) *yaml.Node {
	at := &yaml.Node{Line: 1, Column: 1}
	if len(data) > maxFileSize {
		s.failf(at, "the file is larger than %d KB; is it a description?", maxFileSize>>10)
		return nil
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	s.lines = lineBreak.Split(text, -1)
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			s.failSyntax(err)
			return nil
		}
		if content := document.Content[0]; root == nil && !isNull(content) {
			root = content
		} else if !isNull(content) {
			s.failf(&document, "a line of --- or ... ends the description, so the rest would be lost; remove it, or give each protocol a file of its own")
			return nil
		}
	}
	if root == nil || root.Kind != yaml.MappingNode {
		s.failf(at, "a description starts with a line such as protocol: mygame")
		return nil
	}
	s.refuseTags(root)
	return root
}

// refuseTags finds any ! that YAML has taken off the front of a value. A bare
// one leaves no trace in the tree, but a node's place is that of its tag.
func (s *source) refuseTags(root *yaml.Node) {
	type place struct{ line, column int }
	bare := map[place]bool{}
	for i, line := range s.lines {
		column, counted := 1, 0
		for _, match := range bareTag.FindAllStringIndex(line, -1) {
			column, counted = column+utf8.RuneCountInString(line[counted:match[0]]), match[0]
			bare[place{i + 1, column}] = true
		}
	}
	var visit func(*yaml.Node)
	visit = func(n *yaml.Node) {
		if n.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, n.Tag) || bare[place{n.Line, n.Column}] {
			s.failf(n, "YAML takes a leading ! for a tag; write not, or put the expression in quotes")
		}
		for _, child := range n.Content {
			visit(child)
		}
	}
	visit(root)
}

// failSyntax points at the start of the line, since the YAML parser gives no column.
func (s *source) failSyntax(err error) {
	at, reason := &yaml.Node{Line: 1}, err.Error()
	if parts := yamlError.FindStringSubmatch(reason); parts != nil {
		line, _ := strconv.Atoi(parts[1])
		at.Line, reason = max(1, line), parts[2]
	}
	hint := "check the indentation and brackets from here on, and put quotes around an expression that has ! & * | [ or a comma"
	switch {
	case strings.Contains(reason, "control characters") || strings.Contains(reason, "UTF-8"):
		hint = "a description is a text file in UTF-8"
	case strings.Contains(reason, "<document start>"):
		at.Line++ // the parser names the line before
		hint = "no key may stand left of the first one, or after a line of ... or the last }"
	}
	for _, i := range []int{at.Line, at.Line + 1, at.Line - 1} {
		if strings.HasPrefix(strings.TrimLeft(s.line(i), " "), "\t") {
			at.Line, hint = i, "indent with spaces, not tabs"
			break
		}
		if strings.HasPrefix(s.line(i), "```") {
			at.Line, hint = i, "remove the lines of ``` that came with it"
			break
		}
		if strings.Contains(s.line(i), "\u00a0") {
			at.Line, hint = i, "this line has a no-break space; type a plain one"
			break
		}
		if tightColon.MatchString(s.line(i)) {
			at.Line, hint = i, "a colon needs a space after it"
			break
		}
	}
	at.Column = 1 + len(s.line(at.Line)) - len(strings.TrimLeft(s.line(at.Line), " "))
	s.failf(at, "this is not YAML (%s); %s", reason, hint)
}

func (s *source) line(number int) string {
	if number < 1 || number > len(s.lines) {
		return ""
	}
	return s.lines[number-1]
}

func (s *source) failf(at *yaml.Node, format string, args ...any) {
	s.suggestf(at, "", format, args...)
}

func (s *source) suggestf(at *yaml.Node, suggestion, format string, args ...any) {
	if s.err == nil {
		s.err = &Error{File: s.name, Line: at.Line, Column: at.Column, Reason: dissect.Printable(fmt.Sprintf(format, args...)), Suggestion: suggestion}
	}
}

// failUnknown offers the nearest choice, or else all of them.
func (s *source) failUnknown(at *yaml.Node, what string, choices []string) {
	nearest := expr.Nearest(at.Value, choices)
	for _, meant := range synonyms[keyword(at.Value)] {
		if slices.Contains(choices, meant) {
			nearest = meant
			break
		}
	}
	if nearest != "" {
		s.suggestf(at, nearest, "there is no %s %q", what, at.Value)
	}
	s.failf(at, "there is no %s %q; there are: %s", what, at.Value, strings.Join(choices, ", "))
}

// synonyms are words from other languages that no spelling check would find.
var synonyms = map[string][]string{
	"count": {"repeat"}, "times": {"repeat"}, "multiple": {"repeat"}, "length": {"size"}, "len": {"size"}, "framing": {"size"},
	"const": {"is"}, "constant": {"is"}, "equals": {"is"}, "magic": {"is"}, "contents": {"is"}, "condition": {"if"},
	"crc": {"checksum"}, "parity": {"checksum"}, "values": {"enum", "value"}, "doc": {"help"}, "description": {"help", "title"},
	"name": {"protocol"}, "byte_order": {"endian"}, "endianness": {"endian"}, "footer": {"trailer"}, "frame": {"tick"},
	"checksum": {"state"}, "ack": {"echo"}, "seq": {"sequence"}, "format": {"encoding"}, "tls": {"tcp"}, "ws": {"websocket"}, "wss": {"websocket"},
	"int": {"i32"}, "uint": {"u32"}, "short": {"i16"}, "ushort": {"u16"}, "long": {"i64"}, "ulong": {"u64"}, "char": {"u8"},
}

// inside returns the place of a byte of a scalar's text.
func (s *source) inside(n *yaml.Node, offset int) *yaml.Node {
	at := &yaml.Node{Line: n.Line, Column: n.Column}
	line := []rune(s.line(n.Line))
	rest := string(line[max(0, min(n.Column-1, len(line))):])
	if start := strings.Index(rest, n.Value); start >= 0 {
		at.Column += utf8.RuneCountInString(rest[:start+offset])
	}
	return at
}

// spend counts work, so that aliases and types cannot multiply it without end.
func (s *source) spend(at *yaml.Node, nodes int) bool {
	s.nodes += nodes
	if s.nodes > maxNodes {
		s.failf(at, "with its aliases and types written out, the description has more than %d parts", maxNodes)
	}
	return s.err == nil
}
