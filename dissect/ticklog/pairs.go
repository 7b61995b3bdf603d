package ticklog

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// pairs reads lines that name their values: tick=73, tick: 73, or frame 73.
type pairs struct {
	schema *schema
	found  []pair // in the line that was split last
}

// pair is a name with its value, or a value alone.
type pair struct {
	name, value span
	sign        byte // = or :, or else 0
}

func (p pair) isNamed() bool { return p.name.end > 0 }

// maxPairs bounds the work on a line. What lies beyond is one last value.
const maxPairs = maxColumns

func (p *pairs) split(line []byte) {
	p.found = p.found[:0]
	for at := 0; at < len(line); {
		switch c := line[at]; {
		case len(p.found) == maxPairs:
			p.found = append(p.found, pair{value: span{at, len(line)}})
			return
		case isLetter(c):
			next := p.pairAt(line, at)
			p.found, at = append(p.found, next), next.value.end
		case strings.IndexByte("<>+*^~!?@$%&/", c) >= 0 && (at+1 == len(line) || line[at+1] == ' ') && at > 0 && line[at-1] == ' ':
			p.found, at = append(p.found, pair{value: span{at, at + 1}}), at+1
		case c == '{' || inName[c] || c == '-' || c == '.' && at+1 < len(line) && line[at+1]-'0' <= 9:
			end := max(at+1, endOfValue(line, at))
			p.found, at = append(p.found, pair{value: span{at, end}}), end
		default:
			at++
		}
	}
}

// pairAt reads the word at start, and its value if it has one.
func (p *pairs) pairAt(line []byte, start int) pair {
	end := start
	for end < len(line) && (inName[line[end]] || (line[end] == '.' || line[end] == '-') && end+1 < len(line) && isLetter(line[end+1])) {
		end++
	}
	word, found := pair{value: span{start, end}}, pair{name: span{start, end}}
	at := skipSpaces(line, end)
	switch {
	case bytes.HasPrefix(line[at:], []byte("::")):
		return word
	case bytes.HasPrefix(line[at:], []byte("is ")):
		at += len("is")
	case at < len(line) && (line[at] == '=' || line[at] == ':'):
		found.sign = line[at]
		at++
	}
	if isEmpty := found.sign == '=' && at == end+1 && (at == len(line) || line[at] == ' '); !isEmpty {
		at = skipSpaces(line, at)
	}
	if at+1 < len(line) && (line[at] == '#' || line[at] == '(' && at == end && p.isRoleName(string(line[start:end]))) {
		at++
	}
	found.value = span{at, endOfValue(line, at)}
	if found.sign != '=' && !p.takes(line, found) {
		return word
	}
	if found.value.end < len(line) && p.schema.roleOfBytes(line[start:end]) == Checksum {
		found.value.end = endOfHexWords(line, found.value)
	}
	return found
}

// endOfHexWords returns where a checksum ends that goes on in words of its width:
// several bytes, or hex that can be no count or time.
func endOfHexWords(line []byte, first span) int {
	const fewestBytes = 4
	end, width := first.end, first.end-first.start
	for width > 1 && end+width < len(line) && line[end] == ' ' && endOfValue(line, end+1) == end+1+width {
		if !hexDigits.Match(line[first.start:first.end]) || !hexDigits.Match(line[end+1:end+1+width]) {
			break
		}
		end += 1 + width
	}
	if width == 2 && end-first.start >= 3*fewestBytes-1 || width > 4 && bytes.ContainsAny(line[first.end:end], "abcdefABCDEFxX") {
		return end
	}
	return first.end
}

func isHexWords(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEFxX ") == "" }

// takes reports whether a word with a colon, or with nothing, names what follows.
func (p *pairs) takes(line []byte, found pair) bool {
	text := line[found.value.start:found.value.end]
	switch {
	case len(text) == 0:
		return false
	case text[0]-'0' <= 9 || text[0] == '-' && len(text) > 1 && text[1]-'0' <= 9:
		return true
	case found.sign == 0:
		return p.schema.roleOfBytes(line[found.name.start:found.name.end]) == Checksum && len(bytes.Trim(text, "0123456789abcdefABCDEF")) == 0
	case !isLetter(text[0]):
		return true
	}
	isName := bytes.ContainsAny(text, "=:") || found.value.end < len(line) && line[found.value.end] == ':'
	return !isName && !p.isRoleName(string(text))
}

func (p *pairs) isRoleName(word string) bool {
	return p.schema.options.tickRank(word) >= 0 || IsChecksumName(word)
}

func skipSpaces(line []byte, at int) int {
	for at < len(line) && (line[at] == ' ' || line[at] == '\t') {
		at++
	}
	return at
}

// endOfValue returns where a word, a quote or a bracket ends.
func endOfValue(line []byte, start int) int {
	if start < len(line) && classes[line[start]] == quotes {
		return min(len(line), endOfQuote(line, start)+1)
	}
	end := start
	for depth := 0; end < len(line); end++ {
		c := line[end]
		depth += int(nesting[c])
		if depth < 0 {
			break
		}
		isList := c == ',' && end+1 < len(line) && (line[end+1]-'0' <= 9 || line[end+1] == '-')
		if depth == 0 && (c <= ' ' || c == ';' || c == '|' || c == '"' || c == ',' && !isList) {
			break
		}
	}
	for end > start && (line[end-1] == ':' || line[end-1] == '.') {
		end--
	}
	return end
}

func (p *pairs) skim(text []byte, atEnd bool, s *skimmed) (int, error) {
	line, n := cutLine(text, atEnd, s)
	if len(line) == 0 {
		return n, nil
	}
	s.finding = chatter
	p.split(line)
	start, ticks := len(line), 0
	var checksum []byte // the name of the first
	isOthers := false
	for _, found := range p.found {
		name, cell := line[found.name.start:found.name.end], bare(line[found.value.start:found.value.end])
		role := p.schema.roleOfBytes(name)
		if role == Tick && ticks == 0 {
			if tick, ok := parseTick(cell); ok {
				s.tick, ticks, start = tick, 1, min(start, found.name.start)
			} else if hexTick.Match(cell) {
				return n, fmt.Errorf("the tick %s is in hex; read it with a --pattern that holds '%s {tick:hex}'", cell, name)
			}
			continue
		}
		// A checksum that has come from a peer, or stands twice, is not this one's own.
		isOthers = isOthers || role == Checksum && bytes.Equal(name, checksum) || !found.isNamed() && isHeardWord(cell)
		if role == Checksum && checksum == nil {
			checksum = name
		}
		// Before the tick stands a logger's prefix, in which only = binds a value.
		if found.isNamed() && (ticks > 0 || role != State && role != local || found.sign == '=') {
			start = min(start, found.name.start)
			s.note(role, cell)
			s.form = uint32(uint8(s.form*31 + formOf(name)))
		} else if ticks > 0 && len(cell) > 0 && cell[0] == '{' {
			s.hasValues = true
		}
	}
	if ticks > 0 && s.hasValues && (checksum == nil || !isOthers) {
		if checksum == nil && s.inputs == 0 {
			start = startOfMessage(line, start)
		}
		s.finding, s.prefix, s.text = ticked, line[:start], line[start:]
	}
	return n, nil
}

// startOfMessage goes back over the words before a line's first value, up to what a logger would write.
func startOfMessage(line []byte, first int) int {
	for start := first; ; {
		before := bytes.TrimRight(line[:start], " ")
		word := before[bytes.LastIndexByte(before, ' ')+1:]
		if !isWord(string(word)) || bytes.Equal(word, bytes.ToUpper(word)) {
			return start
		}
		start = len(before) - len(word)
	}
}

var hexTick = regexp.MustCompile(`^\d[[:xdigit:]]{2,}$`)

func isHeardWord(word []byte) bool {
	return slices.ContainsFunc([]string{"received", "recv", "remote", "expected"}, func(heard string) bool { return bytes.EqualFold(word, []byte(heard)) })
}

func (p *pairs) members(line []byte) (members []value.Value, err error) {
	p.split(line)
	var words []string
	secret := -1 // the member whose value may go on in bare words, as after Bearer
	for _, found := range p.found {
		name, text := string(line[found.name.start:found.name.end]), string(bare(line[found.value.start:found.value.end]))
		if secret >= 0 && !found.isNamed() {
			members[secret].Text += " " + text
			continue
		}
		isBare := found.isNamed() && text != "" && classes[line[found.value.start]] != quotes
		if secrecy := dissect.SecrecyOf(name); isBare && (secrecy == dissect.Secret || secrecy != dissect.Public && strings.EqualFold(text, "Bearer")) {
			secret = len(members)
		} else if found.sign != 0 {
			secret = -1
		}
		switch {
		case isBare && strings.Contains(text, " ") && p.schema.roleOf(name) == Checksum && isHexWords(text):
			// The later words may be something else, which a series of their own shows by how it behaves.
			first, rest, _ := strings.Cut(text, " ")
			members = append(members, value.OfString(first).Named(name), value.OfString(rest).Named("rest of "+name))
		case found.isNamed() && text != "":
			members = append(members, value.OfString(text).Named(name))
		case strings.HasPrefix(text, "{"):
			members = append(members, value.OfString(text).Named("state"))
		case text != "":
			words = append(words, text)
		}
	}
	if len(words) > 0 {
		members = append(members, value.OfString(strings.Join(words, " ")).Named("text"))
	}
	return members, nil
}

// pairsIn returns the ways to read some lines as pairs.
func pairsIn(lines [][]byte, options *Options) (choices []choice) {
	p := pairs{schema: newSchema(options, "")}
	var names []string
	seen := map[string]bool{}
	for _, line := range lines {
		p.split(line)
		for _, found := range p.found {
			if name := line[found.name.start:found.name.end]; found.isNamed() && !seen[string(name)] {
				seen[string(name)] = true
				names = append(names, string(name))
			}
		}
	}
	for _, tick := range options.tickChoices(names) {
		s := newSchema(options, tick)
		choices = append(choices, choice{format: &pairs{schema: s}, schema: s})
	}
	return choices
}
