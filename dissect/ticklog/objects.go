package ticklog

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// objects reads records that stand in braces: JSON, and structs as programs print them.
type objects struct {
	schema *schema
	path   value.Path // to the tick, through maps
	layout layout
	// opener is the start of a record's first line, up to its brace, behind a line end.
	opener []byte
	// wanted is how many names with a role a record may have. A skim stops when
	// it has seen them all.
	wanted int
	// known holds the roles of the first names that were seen. Searching it is
	// quicker than hashing a name.
	known []knownName
}

type knownName struct {
	name string
	role Role
}

// layout is how objects stand in a file.
type layout uint8

const (
	onePerLine layout = iota
	manyLines
	wrapped // as the items of a list inside a document
)

// The classes of bytes in an object.
const (
	plainByte = iota
	opens
	closes
	quotes
	binds
	endsLine
)

var classes = [256]uint8{'{': opens, '[': opens, '(': opens, '}': closes, ']': closes, ')': closes, '"': quotes, '\'': quotes, ':': binds, '=': binds, '\n': endsLine}

func (o *objects) skim(text []byte, atEnd bool, s *skimmed) (int, error) {
	if o.layout == onePerLine {
		line, n := cutLine(text, atEnd, s)
		o.skimLine(line, n > 0 && s.lines == 0, s)
		return n, nil
	}
	start := bytes.IndexAny(text, "{\n")
	switch {
	case start < 0 && atEnd:
		return len(text), nil
	case start < 0:
		return 0, nil
	case text[start] == '\n':
		s.lines++
		if o.layout == manyLines && len(bytes.Trim(text[:start], " \t\r,[]")) > 0 {
			s.finding = chatter
		}
		return start + 1, nil
	}
	length := o.walk(text[start:], s)
	switch {
	case length == 0 && !atEnd:
		return 0, nil
	case length == 0:
		return o.skipDamaged(text, start, s), nil
	case s.finding == ticked:
		s.prefix, s.text = text[:start], text[start:start+length]
	case o.layout == wrapped: // it may hold more records
		*s = skimmed{}
		return start + 1, nil
	default:
		s.finding = chatter
	}
	return start + length, nil
}

// skipDamaged passes over an object that is never closed.
func (o *objects) skipDamaged(text []byte, start int, s *skimmed) int {
	end := len(text)
	if next := bytes.Index(text[start:], o.opener); next >= 0 && len(o.opener) > 0 {
		end = start + next + 1
	}
	*s = skimmed{finding: damaged, lines: bytes.Count(text[:end], []byte("\n"))}
	return end
}

// mostTries is how many braces of a line may belong to a logger's prefix.
const mostTries = 4

func (o *objects) skimLine(line []byte, isCut bool, s *skimmed) {
	lines, whole := s.lines, line
	if len(line) > 0 && (line[0] == '{' || len(bytes.Trim(line, " \t,[]")) > 0) {
		s.finding = chatter
	}
	for range mostTries {
		start := bytes.IndexByte(line, '{')
		if start < 0 {
			return
		}
		*s = skimmed{finding: chatter, lines: lines}
		length := o.walk(line[start:], s)
		if s.finding == ticked {
			s.prefix, s.text = whole[:len(whole)-len(line)+start], line[start:]
			if isCut && !isWhole(s.text) {
				s.finding = damaged
			}
			return
		}
		if length == 0 {
			return
		}
		if start == 0 && len(bytes.Trim(line[length:], ", \t")) == 0 {
			s.finding, s.text = following, line
			return
		}
		line = line[start+length:]
	}
}

func isWhole(text []byte) bool {
	_, err := value.ReadPrinted(string(text))
	return err == nil
}

// walk notes the named values at the top of an object, and returns its length.
// That is 0 if it is not closed, or if one line holds it and all was found early.
func (o *objects) walk(text []byte, s *skimmed) int {
	depth, found, hasForm := 0, 0, false
	var quoted span
	for i := 0; i < len(text); i++ {
		switch classes[text[i]] {
		case plainByte:
		case opens:
			depth++
		case closes:
			depth--
			if depth == 0 {
				return i + 1
			}
		case endsLine:
			s.lines++
		case quotes:
			if text[i] == '"' || !inName[text[i-1]] {
				quoted = span{i + 1, endOfQuote(text, i)}
				i = quoted.end
			}
		case binds:
			if depth > len(o.path) {
				continue
			}
			name := nameBefore(text, i, quoted)
			switch role := o.roleOf(name); {
			case role != State && o.note(role, depth, text[i+1:], s):
				found++
			case role == State && !hasForm && depth == len(o.path):
				s.form, hasForm = formOf(name), true
			}
			if found == o.wanted && hasForm && s.finding == ticked && o.layout == onePerLine {
				return 0
			}
		}
	}
	return 0
}

func (o *objects) roleOf(name []byte) Role {
	const mostKnown = 16
	for i := range o.known {
		if o.known[i].name == string(name) {
			return o.known[i].role
		}
	}
	role := o.schema.roleOfBytes(name)
	if len(o.known) < mostKnown {
		o.known = append(o.known, knownName{string(name), role})
	}
	return role
}

// endOfQuote returns where the quote at start closes. A line's end closes it too.
func endOfQuote(text []byte, start int) int {
	quote := text[start]
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case quote:
			return i
		case '\\':
			i++
		case '\n':
			return max(start+1, i-1)
		}
	}
	return len(text)
}

func nameBefore(text []byte, end int, quoted span) []byte {
	for text[end-1] == ' ' || text[end-1] == '\t' {
		end--
	}
	if end == quoted.end+1 {
		return text[quoted.start:quoted.end]
	}
	start := end
	for inName[text[start-1]] {
		start--
	}
	return text[start:end]
}

// note takes in the value at the start of text, and reports whether it was wanted.
func (o *objects) note(role Role, depth int, text []byte, s *skimmed) bool {
	if role == omitted || role == Key || role == Tick && (depth != len(o.path) || s.finding == ticked) {
		return false
	}
	start := 0
	for start < len(text) && (text[start] <= ' ' || text[start] == '>') {
		start++
	}
	end := start
	switch {
	case start == len(text):
	case classes[text[start]] == quotes:
		start, end = start+1, endOfQuote(text, start)
	case classes[text[start]] == opens:
		end++
	default:
		for end < len(text) && text[end] != ',' && text[end] > ' ' && classes[text[end]] != closes {
			end++
		}
	}
	if role != Tick {
		s.note(role, text[start:end])
		return true
	}
	tick, ok := parseTick(text[start:end])
	if ok {
		s.tick, s.finding = tick, ticked
	}
	return ok
}

var errTooManyNames = errors.New("a record has over 65,536 names at its top, which is the limit")

func (o *objects) members(raw []byte) ([]value.Value, error) {
	text := string(raw)
	record, err := value.ReadPrinted(text)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(strings.TrimLeft(text[record.End:], ", \t"), "{") {
		return nil, errors.New("two objects share a line")
	}
	// What stands beside the tick moves to the top.
	members := firstItems(record, maxColumns+1)
	if len(members) > maxColumns {
		return nil, errTooManyNames
	}
	if rest := strings.TrimSpace(text[record.End:]); strings.ContainsAny(rest, "=:") {
		members = append(members, value.OfString(rest).Named("text"))
	}
	for _, step := range o.path[:len(o.path)-1] {
		if i := slices.IndexFunc(members, func(v value.Value) bool { return v.Name == step.Name }); i >= 0 {
			members = slices.Concat(members[:i], members[i].Unfold().Items, members[i+1:])
		}
	}
	return members, nil
}

// learn counts the names with a role in a log's first records.
func (o *objects) learn(names []string) {
	o.known, o.wanted = nil, 0
	for _, name := range names {
		if role := o.schema.skimRole(name); role != State && role != omitted && role != Key {
			o.wanted++
		}
	}
}

// objectsIn returns the ways to read a text as objects, and where each begins.
func objectsIn(text string, options *Options) (choices []choice) {
	const mostObjects = 64
	seen := map[string]bool{}
	for at, count := 0, 0; count < mostObjects; count++ {
		brace := strings.IndexByte(text[at:], '{')
		if brace < 0 {
			break
		}
		at += brace
		root, err := value.ReadPrinted(text[at:])
		isAlone := !strings.Contains(text[at+root.End:], "{")
		for _, c := range objectsLike(text, at, root, isAlone, options) {
			if o := c.format.(*objects); !seen[o.path.String()] {
				seen[o.path.String()] = true
				choices = append(choices, c)
			}
		}
		at += max(1, root.End)
		if err != nil && isAlone {
			break
		}
	}
	return choices
}

// objectsLike returns the formats in which root, or the items of a list in it, are records.
func objectsLike(text string, at int, root value.Value, isAlone bool, options *Options) (choices []choice) {
	record, how := root, onePerLine
	paths := tickPaths(root, options)
	if item, isSeries := firstItemWithTick(root, options); item.Exists() && (len(paths) == 0 && (isSeries || !hasID(item)) || isAlone && isSeries) {
		record, how, paths = item, wrapped, tickPaths(item, options)
	}
	start, end := at+record.Start, at+record.End
	lineStart := strings.LastIndexByte(text[:start], '\n') + 1
	opener := []byte("\n" + text[lineStart:start+1])
	switch {
	case how == wrapped:
	case strings.Contains(text[start:end], "\n"):
		how, start = manyLines, lineStart
	case strings.HasPrefix(strings.TrimLeft(text[end:], ", \t"), "{"):
		how = wrapped
	default:
		start = 0
	}
	if len(opener) > 80 {
		opener = nil
	}
	for _, path := range paths {
		s := newSchema(options, path[len(path)-1].Name)
		choices = append(choices, choice{format: &objects{schema: s, path: path, layout: how, opener: opener}, schema: s, start: start})
	}
	return choices
}

// hasID reports whether an item is an entity, whose frame is rather that of an animation.
func hasID(item value.Value) bool {
	return value.IDName(value.Value{Kind: value.List, Items: []value.Value{item}}) != ""
}

// tickPaths returns the paths to the members that may be an object's tick.
func tickPaths(object value.Value, options *Options) (paths []value.Path) {
	isTick := func(member value.Value) bool {
		_, isNumber := parseTick([]byte(member.Text))
		return isNumber && options.tickRank(member.Name) >= 0
	}
	first := findMember(object, func(_ value.Path, member value.Value) bool {
		return isTick(member) && options.tickRank(member.Name) < len(options.Roles[Tick])
	})
	if first == nil {
		first = findMember(object, func(_ value.Path, member value.Value) bool { return isTick(member) })
	}
	if first == nil {
		return nil
	}
	parent := first[:len(first)-1]
	var names []string
	for _, member := range firstItems(object.At(parent), mostTrialItems) {
		if isTick(member) {
			names = append(names, member.Name)
		}
	}
	for _, name := range options.tickChoices(names) {
		paths = append(paths, parent.With(value.Step{Name: name}))
	}
	return paths
}

// firstItems returns up to so many, without unfolding the rest.
func firstItems(v value.Value, most int) (items []value.Value) {
	if v.Folded() == "" {
		return v.Items[:min(len(v.Items), most)]
	}
	for item := range v.All() {
		items = append(items, item)
		if len(items) == most {
			break
		}
	}
	return items
}

// firstItemWithTick looks for a list of records inside a document. They are a
// series if there are several, and their ticks rise far more often than they fall.
func firstItemWithTick(v value.Value, options *Options) (item value.Value, isSeries bool) {
	const fewest = 3
	v.Items = firstItems(v, mostTrialItems)
	if v.Kind == value.List && len(v.Items) > 0 {
		if paths := tickPaths(v.Items[0], options); len(paths) > 0 {
			ticks := make([]int64, len(v.Items)-1) // the last may be cut
			for i := range ticks {
				ticks[i], _ = parseTick([]byte(v.Items[i].At(paths[0]).Text))
			}
			lead := 0
			for i := 1; i < len(ticks); i++ {
				lead += int(count(ticks[i] > ticks[i-1])) - 2*int(count(ticks[i] < ticks[i-1]))
			}
			return v.Items[0], lead >= fewest-1
		}
	}
	for _, inner := range v.Items {
		item, isSeries = firstItemWithTick(inner, options)
		if item.Exists() {
			return item, isSeries
		}
	}
	return value.Value{}, false
}
