// Package ticklog reads the logs that games write of their own ticks, as CSV
// or JSON Lines, and turns them into samples for package desync.
//
// It takes files as people save them, and compares values by what they mean.
// Where the spelling leaves that open, it fails and names the cause.
package ticklog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickshark/tickshark/dissect"
)

const (
	maxSize    = 256 << 20
	maxRows    = 4_000_000
	maxLabels  = 256      // players, and matches
	maxValue   = 4096     // bytes of one cell
	headerZone = 64 << 10 // the header must stand in so many first bytes
)

// ErrNotLog means that a file has no header or object that names a tick.
var ErrNotLog = errors.New("not a log: it has no column named tick, frame or tic; write a table under a header such as tick,checksum, or a flat JSON object on each line")

// Log is the parsed log of one peer.
type Log struct {
	name     string
	rows     []row
	matches  []string // the labels in its match column, in order
	players  []string
	isExport bool // written by tickshark, so a state is what its player reported
	isCut    bool // its last line has no end
	warnings []string
	skipped  tally
	overfull tally
}

// row is a line of a log that holds a value.
type row struct {
	tick          int64
	number        int32
	player, match uint8     // indexes into the log's lists
	values        [2]string // by series; empty where there is none
}

// tally counts the rows that share a fault.
type tally struct{ count, first int }

func (t *tally) add(number int) {
	if t.count++; t.count == 1 {
		t.first = number
	}
}

func (t tally) String() string {
	if t.count == 1 {
		return fmt.Sprintf("row %d", t.first)
	}
	return fmt.Sprintf("row %d and %d more", t.first, t.count-1)
}

// Read is [Parse] and [Record] for a single log. Logs that will be compared
// are better recorded together.
func Read(name string, r io.Reader, match dissect.Match) (warnings []string, err error) {
	log, err := Parse(name, r)
	if err != nil {
		return nil, err
	}
	return Record(func(string) dissect.Match { return match }, log)
}

// Parse reads a log. Its errors begin with the name, and wrap [ErrNotLog] if
// the file is something else.
func Parse(name string, r io.Reader) (*Log, error) {
	l := &Log{name: dissect.Printable(name)}
	if err := l.parse(r); err != nil {
		return nil, fmt.Errorf("%s: %w", l.name, err)
	}
	if l.skipped.count > 0 {
		l.warnf("skipped %s, where no tick can be read", l.skipped)
	}
	if l.overfull.count > 0 {
		l.warnf("there are more cells than the header has in %s; a value that holds the separator needs quotes", l.overfull)
	}
	return l, nil
}

func (l *Log) parse(r io.Reader) error {
	file := bufio.NewReader(r)
	if r = file; isGzipped(file) {
		unzipped, err := gzip.NewReader(file)
		if err != nil {
			return err
		}
		r = unzipped
	}
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headerZone)
	start, err := text.Peek(headerZone)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if bytes.IndexByte(start[:min(len(start), 16)], 0) >= 0 || !tickWord.Match(start) {
		return ErrNotLog
	}
	data, err := io.ReadAll(io.LimitReader(text, maxSize+1))
	if err != nil {
		return err
	}
	if len(data) > maxSize {
		return fmt.Errorf("the log is larger than %d MB", maxSize>>20)
	}
	content := strings.TrimRight(string(data), "\x00\x1a")
	if strings.ContainsAny(content, "\r\x1b") {
		content = colourCode.ReplaceAllString(strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(content), "")
	}
	l.isCut = !strings.HasSuffix(content, "\n")
	if jsonStart.MatchString(content[:min(len(content), headerZone)]) {
		return l.parseJSON(content)
	}
	return l.parseTable(content)
}

func isGzipped(file *bufio.Reader) bool {
	magic, _ := file.Peek(2)
	return string(magic) == "\x1f\x8b"
}

func (l *Log) warnf(format string, args ...any) {
	l.warnings = append(l.warnings, l.name+": "+fmt.Sprintf(format, args...))
}

var (
	tickWord = regexp.MustCompile(`(?i)tic|frame|turn|step`)
	// labelledTick marks a sentence such as "frame 12: checksum 3f", which is no header.
	labelledTick = regexp.MustCompile(`(?i)\b(?:tick?|frame|turn|step)[ :=]+\d`)
	jsonStart    = regexp.MustCompile(`(?m)^\s*(?:\[\s*)?\{\s*"`)
	colourCode   = regexp.MustCompile("\x1b\\[[0-9;]*m")
	sheetError   = regexp.MustCompile(`^#[A-Z/0]+[!?]$|^##+$`)
	// rounded is how a spreadsheet saves a long number, or hex such as 12e45678.
	rounded      = regexp.MustCompile(`^-?\d(?:[.,]\d{1,14})?E\+\d+$`)
	groupedTick  = regexp.MustCompile(`^\d{1,3}(?:[,'’\pZ]\d{3})+$`)
	notDigit     = regexp.MustCompile(`\D`)
	numberLike   = regexp.MustCompile(`^-?\d[\d.,eE+]*$`)
	zeroFraction = regexp.MustCompile(`[.,]0{1,2}$`)
)

// add takes the cells of a row, by column.
func (l *Log) add(number int, cells [columns]string) error {
	for c := range cells {
		cell := unguard(strings.TrimSpace(cells[c]))
		if len(cell) > maxValue {
			return fmt.Errorf("row %d: the %s is longer than %d bytes", number, column(c), maxValue)
		}
		if strings.Contains(cell, "E+") && rounded.MatchString(cell) {
			return fmt.Errorf("row %d: a spreadsheet has rounded the %s to %s; use the file that the game wrote, or import that column as text", number, column(c), cell)
		}
		if strings.IndexByte(cell, 0) >= 0 || strings.HasPrefix(cell, "#") && sheetError.MatchString(cell) {
			return fmt.Errorf("row %d: the %s %.40q is damaged; use the file that the game wrote, or delete the row", number, column(c), cell)
		}
		cells[c] = cell
	}
	tick, ok := parseTick(cells[tickColumn])
	if !ok {
		if numberLike.MatchString(cells[tickColumn]) {
			return fmt.Errorf("row %d: the tick %.40s is not a whole number of at most 18 digits; write it without a point", number, cells[tickColumn])
		}
		if cells != [columns]string{} {
			l.skipped.add(number)
		}
		return nil
	}
	r := row{number: int32(number), tick: tick}
	for s, cell := range [2]string{cells[inputColumn], cells[stateColumn]} {
		if !series(s).isBlank(cell) {
			r.values[s] = cell
		}
	}
	if r.values == [2]string{} {
		return nil
	}
	var playerFits, matchFits bool
	r.player, playerFits = enrol(&l.players, cells[playerColumn])
	r.match, matchFits = enrol(&l.matches, cells[matchColumn])
	if l.rows = append(l.rows, r); !playerFits || !matchFits || len(l.rows) > maxRows {
		return fmt.Errorf("row %d: a log may have %d rows, %d players and as many matches", number, maxRows, maxLabels)
	}
	return nil
}

// enrol returns the index of a player or a match, which may be new.
func enrol(labels *[]string, cell string) (index uint8, fits bool) {
	if how, digits := spell(cell); how == asDigits {
		cell = digits
	}
	i := slices.Index(*labels, cell)
	if i < 0 {
		i, *labels = len(*labels), append(*labels, cell)
	}
	return uint8(i), i < maxLabels
}

// unguard removes what keeps a spreadsheet from taking a cell for a formula or
// a number: 'text or ="text".
func unguard(cell string) string {
	if inner, ok := strings.CutPrefix(cell, `="`); ok {
		return strings.TrimSuffix(inner, `"`)
	}
	if inner, ok := strings.CutPrefix(cell, "'"); ok && inner != "" {
		return strings.TrimSuffix(inner, "'")
	}
	return cell
}

func parseTick(cell string) (int64, bool) {
	const bits = 61 // so that differences of ticks cannot overflow
	tick, err := strconv.ParseInt(cell, 10, bits)
	switch {
	case err == nil:
	case strings.HasPrefix(strings.ToLower(cell), "0x"):
		tick, err = strconv.ParseInt(cell[2:], 16, bits)
	case groupedTick.MatchString(cell):
		tick, err = strconv.ParseInt(notDigit.ReplaceAllString(cell, ""), 10, bits)
	default:
		tick, err = strconv.ParseInt(zeroFraction.ReplaceAllString(cell, ""), 10, bits)
	}
	return tick, err == nil
}
