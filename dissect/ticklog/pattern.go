package ticklog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// maxPatterns is how many patterns a lane's form has bits for.
const maxPatterns = 32

// Pattern picks named values out of a line of free text.
type Pattern struct {
	regex *regexp.Regexp
	// literal stands in every line that matches.
	literal []byte
	holes   []hole // one for each group of regex
	// title is the word before its checksum, which tells that from another pattern's.
	title string
}

// hole is a {name} of a pattern.
type hole struct {
	name   string
	isHex  bool
	isRest bool
	before string // the pattern's text, which may name a secret
}

var holeMark = regexp.MustCompile(`\{([\pL_][\pL\d_]*)(:\w*)?(\.\.\.)?\}`)

// AddPattern takes a pattern such as "frame {tick}: crc {checksum}".
func (o *Options) AddPattern(text string) error {
	if len(o.Patterns) == maxPatterns {
		return fmt.Errorf("there may be %d patterns", maxPatterns)
	}
	p, err := compilePattern(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%q: %w", text, err)
	}
	o.Patterns = append(o.Patterns, p)
	return nil
}

func compilePattern(text string) (*Pattern, error) {
	marks := holeMark.FindAllStringSubmatch(text, -1)
	if len(marks) == 0 {
		return nil, errors.New("it picks out nothing; write {tick}, {checksum} or another {name} where a value stands")
	}
	p, literals := &Pattern{}, holeMark.Split(text, -1)
	var source strings.Builder
	if text[0] < 0x80 && inName[text[0]] {
		source.WriteString(`\b`)
	}
	for i, mark := range marks {
		h := hole{name: mark[1], isHex: mark[2] != "", isRest: mark[3] != "", before: literals[i]}
		switch {
		case h.isHex && mark[2] != ":hex":
			return nil, fmt.Errorf("%s is unknown; write {name}, {name:hex} or {name...}", mark[2])
		case h.isRest && (i+1 < len(marks) || literals[i+1] != ""):
			return nil, fmt.Errorf("%s takes the rest of the line, so it must stand last", mark[0])
		case i > 0 && literals[i] == "":
			return nil, fmt.Errorf("some text must stand between %s and %s", marks[i-1][0], mark[0])
		}
		if words := strings.Fields(literals[i]); h.name == Checksum.String() && len(words) > 0 {
			p.title = strings.Trim(strings.Join(words, " "), `:=,;"'([ `)
		}
		source.WriteString(literalSource(literals[i]) + h.source(i == 0 && literals[i] == "", i+1 == len(marks) && literals[i+1] == ""))
		p.holes = append(p.holes, h)
	}
	source.WriteString(literalSource(literals[len(marks)]))
	for word := range strings.FieldsSeq(strings.Join(literals, " ")) {
		if len(word) > len(p.literal) {
			p.literal = []byte(word)
		}
	}
	var err error
	p.regex, err = regexp.Compile(source.String())
	return p, err
}

var spaces = regexp.MustCompile(`[ \t]+`)

func literalSource(text string) string {
	return spaces.ReplaceAllLiteralString(regexp.QuoteMeta(text), `[ \t]+`)
}

func (h hole) source(isFirst, isLast bool) string {
	start := `[ \t]*`
	if isFirst {
		start = `(?:^|[^\w.:-])` // not the end of another number, or of a time
	}
	switch {
	case h.isHex:
		return start + `(?:0[xX])?([[:xdigit:]]+)\b`
	case h.name == Tick.String():
		return start + `(0[xX][[:xdigit:]]+|-?\d+)`
	case h.isRest:
		return `[ \t]*(\S.*)`
	case isLast:
		return `[ \t]*"?([^\s"]+)`
	}
	return `(.+?)`
}

// patterns reads the lines that some patterns match.
type patterns struct {
	schema *schema
	all    []*Pattern
	// hasTicks is false if the matches are to be numbered.
	hasTicks bool
	// linesCount means that the lines between matches are the state. Else they
	// explain it if linesExplain, or are left out.
	linesCount, linesExplain bool
	isTitled                 bool // several patterns have a checksum
}

func newPatterns(options *Options) *patterns {
	p := &patterns{schema: newSchema(options, Tick.String()), all: options.Patterns}
	p.schema.fix(Key.String(), Key)
	var values, checksums int
	for _, pattern := range p.all {
		for _, h := range pattern.holes {
			role := p.schema.roleOf(h.name)
			p.hasTicks = p.hasTicks || role == Tick
			if role != Tick && h.name != "_" {
				values++
			}
			if role == Checksum {
				checksums++
			}
		}
	}
	p.linesCount, p.linesExplain, p.isTitled = values == 0, checksums > 0, checksums > 1
	return p
}

// match calls found for each value in a line. Of matches that overlap, the
// earliest counts. It returns a bit for each pattern used, and the range of text.
func (p *patterns) match(line []byte, found func(*Pattern, hole, []byte)) (used uint32, covered span) {
	type hit struct {
		pattern int
		places  []int
	}
	var hits []hit
	for i, pattern := range p.all {
		if bytes.Contains(line, pattern.literal) {
			if places := pattern.regex.FindSubmatchIndex(line); places != nil {
				hits = append(hits, hit{i, places})
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return a.places[0] - b.places[0] })
	for _, h := range hits {
		if used == 0 {
			covered.start = h.places[0]
		} else if h.places[0] < covered.end {
			continue
		}
		used, covered.end = used|1<<h.pattern, h.places[1]
		for i, hole := range p.all[h.pattern].holes {
			if hole.name != "_" {
				found(p.all[h.pattern], hole, bare(line[h.places[2*i+2]:h.places[2*i+3]]))
			}
		}
	}
	return used, covered
}

func (p *patterns) skim(text []byte, atEnd bool, s *skimmed) (n int, err error) {
	line, n := cutLine(text, atEnd, s)
	if len(line) == 0 {
		return n, nil
	}
	s.finding = following
	used, covered := p.match(line, func(_ *Pattern, h hole, cell []byte) {
		role := p.schema.roleOf(h.name)
		s.note(role, cell)
		if role != Tick {
			return
		}
		tick, ok := parseTick(cell)
		if h.isHex {
			tick, ok = parseOtherTick("0x" + string(cell))
		}
		s.tick, s.finding = tick, ticked
		if !ok {
			err = fmt.Errorf("the tick %.40s has over %d digits", cell, tickDigits)
		}
	})
	switch {
	case used != 0:
		s.form, s.text = used, line[covered.start:]
	case p.linesCount || p.linesExplain:
		s.finding, s.text = freeText, line
	default:
		s.finding = chatter
	}
	return n, err
}

func (p *patterns) members(line []byte) (members []value.Value, err error) {
	p.match(line, func(pattern *Pattern, h hole, cell []byte) {
		member := value.OfString(string(cell)).Named(h.name)
		if h.isHex {
			member.Text = "0x" + member.Text
		}
		if p.isTitled && h.name == Checksum.String() {
			member.Name = p.titleOf(pattern)
		}
		if !p.schema.options.ShowSecrets && p.schema.roleOf(h.name) == State && dissect.SecretNameEnd(h.before+member.Text) >= 0 {
			member = masked(member, dissect.SecretMask)
		}
		members = append(members, member)
	})
	return members, nil
}

// titleOf names the series of a pattern's checksums.
func (p *patterns) titleOf(pattern *Pattern) string {
	title := pattern.title
	if title == "" || slices.ContainsFunc(p.all, func(other *Pattern) bool { return other != pattern && other.title == title }) {
		title = "checksum " + strconv.Itoa(slices.Index(p.all, pattern)+1)
	}
	if p.schema.roleOf(title) == State {
		p.schema.fix(PlainName(title), Checksum)
	}
	return title
}

// rest returns what follows the matches in a line, which is free text too.
func (p *patterns) rest(line []byte) []byte {
	_, covered := p.match(line, func(*Pattern, hole, []byte) {})
	rest := bytes.TrimLeft(line[covered.end:], " \t,;:])")
	if !bytes.ContainsFunc(rest, func(r rune) bool { return r > 0x7f || inName[r] || r == '{' || r == '[' }) {
		return nil
	}
	if name, text := splitLine(string(rest)); name != "" && text != "" { // a value of the tick, and no heading of its lines
		return append([]byte(deepestIndent), rest...)
	}
	return rest
}

const deepestIndent = "                                "
