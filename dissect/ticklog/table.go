package ticklog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/tickshark/tickshark/dissect/value"
)

// maxCellLines tells a note of several lines from a quote that is never closed.
const maxCellLines = 16

// table reads rows under a header.
type table struct {
	schema    *schema
	separator byte
	names     []string
	roles     []Role
	tick      int // its column
	// hasPrefix means that a logger has put something before each row.
	hasPrefix bool
	// isIndexed means that the end of a text is only that of an entry.
	isIndexed bool
	// isRegular means that nearly all its first rows have every cell, so one with fewer has lost them.
	isRegular bool
	cells     []span // of the row that was split last
}

// loggerPrefix runs from a time or a bracket to the last space.
var (
	loggerPrefix  = regexp.MustCompile(`^.*(?:\d\d:\d\d|\]|: )(?:.*[ \]])?`)
	bracketPrefix = regexp.MustCompile(`^.*(?:\]|: )`)
)

// tablesUnder returns the tables of which a line could be the header.
func tablesUnder(line []byte, options *Options) (tables []*table) {
	for _, separator := range []byte(",;\t| ") {
		prefix := loggerPrefix
		if separator == ' ' {
			prefix, line = bracketPrefix, bytes.TrimLeft(line, "# ")
		}
		for _, header := range slices.CompactFunc([][]byte{line, prefix.ReplaceAll(line, nil)}, bytes.Equal) {
			names := (&table{separator: separator}).namesIn(header)
			if len(names) < 2 || len(names) > maxColumns {
				continue
			}
			for _, tick := range options.tickChoices(names) {
				t := &table{schema: newSchema(options, tick), separator: separator, names: names, tick: slices.Index(names, tick), hasPrefix: len(header) < len(line)}
				t.assignRoles()
				tables = append(tables, t)
			}
		}
	}
	return tables
}

// unnamedColumn stands before the number of a column whose header is empty.
const unnamedColumn = "column "

func (t *table) namesIn(header []byte) (names []string) {
	t.split(header, byQuotes, maxColumns)
	for i, cell := range t.cells {
		name := bare(header[cell.start:cell.end])
		if i == 0 {
			name = bytes.TrimLeft(name, "# ")
		}
		if len(name) == 0 {
			name = strconv.AppendInt([]byte(unnamedColumn), int64(i+1), 10)
		}
		names = append(names, string(name))
	}
	return names
}

// exportColumns begin the header of what tickshark exports.
var exportColumns = []string{"tick", "player", "input", "state", "frame", "time", "parts"}

func (t *table) isExport() bool {
	return slices.EqualFunc(t.names[:min(len(t.names), len(exportColumns))], exportColumns, func(name, want string) bool { return PlainName(name) == want })
}

func (t *table) assignRoles() {
	if t.isExport() {
		t.schema.fix("state", Checksum)
		for _, name := range exportColumns[4:] {
			t.schema.fix(name, omitted) // they tell of the capture, not of the game
		}
		t.schema.fix("echo", note)
		t.schema.fix("notes", note)
	}
	t.roles = t.roles[:0]
	for _, name := range t.names {
		t.roles = append(t.roles, t.schema.skimRole(name))
	}
}

// learn looks at the first rows.
func (t *table) learn(rows [][]byte) {
	const tellingRows = 16
	short := 0
	for _, row := range rows {
		t.fit(row)
		if len(t.cells) < len(t.names) {
			short++
		}
	}
	t.isRegular = len(rows) >= tellingRows*(1+short)
}

// checkNames fails if it is open which column has a role.
func (t *table) checkNames() error {
	seen := map[string]bool{}
	for i, name := range t.names {
		if t.roles[i] != State && t.roles[i] < omitted && seen[PlainName(name)] {
			return fmt.Errorf("two columns are named %s; keep one", PlainName(name))
		}
		seen[PlainName(name)] = true
	}
	return nil
}

// grouping says what keeps a separator from parting cells.
type grouping uint8

const (
	byNothing grouping = iota
	byQuotes
	byBrackets // and quotes
)

// split finds up to limit+1 cells, and reports whether a quote stays open.
func (t *table) split(line []byte, how grouping, limit int) (isOpen bool) {
	t.cells = t.cells[:0]
	for at := 0; len(t.cells) <= limit; at++ {
		for at < len(line) && line[at] == ' ' {
			at++
		}
		if at >= len(line) && t.separator == ' ' {
			break
		}
		start := at
		if how != byNothing && at < len(line) && line[at] == '"' {
			length := quotedLength(line[at:])
			isOpen, at = isOpen || length == 0, at+length
		}
		for depth := 0; at < len(line) && (line[at] != t.separator || depth > 0); at++ {
			if how == byBrackets {
				depth = max(0, depth+int(nesting[line[at]]))
			}
		}
		t.cells = append(t.cells, span{start, at})
		if at >= len(line) {
			break
		}
	}
	return isOpen
}

var nesting = [256]int8{'(': 1, '[': 1, '{': 1, ')': -1, ']': -1, '}': -1}

// quotedLength measures a cell in quotes, or returns 0 if it is not closed.
func quotedLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			i++
			if i == len(text) || text[i] != '"' {
				return i
			}
		}
	}
	return 0
}

// fit splits a row into the header's columns, and reports whether they hold it.
func (t *table) fit(line []byte) (fits, isOpen bool) {
	const spareCells = 64 // for a prefix, or the empty ones that a spreadsheet adds
	want := len(t.names)
	isOpen = t.split(line, byQuotes, want+spareCells)
	switch {
	case t.hasPrefix:
		return t.dropPrefix(line), isOpen
	case len(t.cells) == want:
		return true, isOpen
	case len(t.cells) < want:
		return t.separator != ' ', isOpen
	}
	if len(bytes.Trim(line[t.cells[want].start:], ` "`+string(t.separator))) == 0 {
		t.cells = t.cells[:want]
		return true, isOpen
	}
	t.split(line, byBrackets, want)
	if len(t.cells) < want {
		t.split(line, byQuotes, want)
	}
	fits = len(t.cells) == want || t.roles[want-1] == Input
	t.cells = t.cells[:want]
	t.cells[want-1].end = len(line)
	return fits, isOpen
}

func (t *table) dropPrefix(line []byte) (fits bool) {
	extra := len(t.cells) - len(t.names)
	if extra < 0 {
		return false
	}
	t.cells = slices.Delete(t.cells, 0, extra)
	first := &t.cells[0]
	first.start += bytes.LastIndexAny(bytes.TrimRight(line[first.start:first.end], " "), " ]") + 1
	return true
}

func (t *table) cell(line []byte, column int) []byte {
	if column >= len(t.cells) {
		return nil
	}
	return bare(line[t.cells[column].start:t.cells[column].end])
}

func (t *table) skim(text []byte, atEnd bool, s *skimmed) (int, error) {
	line, n := cutLine(text, atEnd, s)
	if len(line) == 0 {
		return n, nil
	}
	fits, isOpen := t.fit(line)
	if isOpen {
		whole, length := t.closeQuote(text, n, atEnd, s)
		if length != n {
			line, n = whole, length
		}
		fits, isOpen = t.fit(line)
		if isOpen && atEnd && !t.isIndexed && bytes.IndexByte(text[n:], '\n') < 0 {
			s.finding = damaged // the file ends within the quote
			return n, nil
		}
	}
	tick, ok := parseTick(t.cell(line, t.tick))
	switch {
	case n == 0:
	case !ok || line[0] == '#':
		return n, t.skimOther(line, fits, s)
	case !fits && len(t.cells) < len(t.names):
		s.finding = chatter
	case !fits || bytes.IndexByte(line, 0) >= 0 || t.isRegular && s.lines > 0 && len(t.cells) > 1 && len(t.cells) < len(t.names):
		s.finding, s.text = damaged, line
	default:
		for i := range t.cells {
			s.note(t.roles[i], t.cell(line, i))
		}
		s.tick, s.text = tick, line[t.cells[0].start:]
		if s.hasValues {
			s.finding = ticked
		}
	}
	return n, nil
}

// closeQuote extends a row of n bytes to the line on which its quote closes. A
// quote that would swallow a row is a stray one, and stands for itself.
func (t *table) closeQuote(text []byte, n int, atEnd bool, s *skimmed) (row []byte, length int) {
	var passed skimmed
	for end := n; passed.lines < maxCellLines && (end < len(text) || !atEnd); {
		next, more := cutLine(text[end:], atEnd, &passed)
		if more == 0 {
			return nil, 0
		}
		t.split(next, byNothing, len(t.names))
		if _, isRow := parseTick(t.cell(next, t.tick)); isRow && len(t.cells) >= len(t.names) {
			break
		}
		end += more
		row = bytes.TrimRight(text[:end], "\r\n")
		if !t.split(row, byQuotes, len(t.names)) {
			s.lines += passed.lines
			return row, end
		}
	}
	return nil, n
}

// skimOther looks at a line that has no tick.
func (t *table) skimOther(line []byte, fits bool, s *skimmed) error {
	tick := t.cell(line, t.tick)
	isLong := len(t.cells) > 1
	switch {
	case isLong && fits && t.isHeader(line):
		s.finding = heading
	case line[0] == '#' || len(bytes.Trim(line, ` "`+string(t.separator))) == 0:
	case isLong && t.separator != ' ' && t.isOtherHeader(line):
		return errors.New("a header with other columns begins; split the log there")
	case isLong && fits && t.separator != ' ' && checkTick(tick) != nil:
		return checkTick(tick)
	default:
		s.finding = chatter
	}
	return nil
}

func (t *table) isHeader(line []byte) bool {
	for i, name := range t.names {
		if cell := t.cell(line, i); len(cell) > 0 && PlainName(string(cell)) != PlainName(name) {
			return false
		}
	}
	return len(t.cell(line, t.tick)) > 0
}

// isOtherHeader reports whether a line names the tick and another column, but
// is not this table's header.
func (t *table) isOtherHeader(line []byte) bool {
	var hasTick, hasOther bool
	for i := range t.cells {
		name := string(t.cell(line, i))
		isTick := PlainName(name) == t.schema.tick
		hasTick, hasOther = hasTick || isTick, hasOther || !isTick && slices.Contains(t.names, name)
	}
	return hasTick && hasOther
}

func (t *table) members(line []byte) ([]value.Value, error) {
	t.fit(line)
	members := make([]value.Value, len(t.names))
	for i, name := range t.names {
		members[i].Name = name
		if cell := t.cell(line, i); len(cell) > 0 && i != t.tick {
			members[i].Kind, members[i].Text = value.String, string(cell)
		}
	}
	return members, nil
}
