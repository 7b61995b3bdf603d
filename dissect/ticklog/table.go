package ticklog

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// column is something that a row can say.
type column int

const (
	tickColumn column = iota
	playerColumn
	inputColumn
	stateColumn
	matchColumn
	columns
)

func (c column) String() string {
	return [columns]string{"tick", "player", "input", "state", "match"}[c]
}

// headings holds the names of each column. Where a file has several, the
// earliest here counts.
var headings = [columns][]string{
	tickColumn:   {"tick", "tic", "frame", "ticknumber", "framenumber", "frameindex", "turn", "step"},
	playerColumn: {"player", "playerid"},
	inputColumn:  {"input", "inputs"},
	stateColumn:  {"checksum", "statehash", "statechecksum", "crc", "crc32", "hash", "state"}, // a state may be a word such as "paused"
	matchColumn:  {"match"},
}

var exportHeader = []string{"tick", "player", "input", "state", "frame", "time", "parts"}

// plainHeading drops case, spaces and punctuation.
func plainHeading(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// layout holds the index of each column, or -1.
type layout [columns]int

func findColumns(plain []string) (at layout) {
	for c, names := range headings {
		at[c] = -1
		for _, name := range slices.Backward(names) {
			if i := slices.Index(plain, name); i >= 0 {
				at[c] = i
			}
		}
	}
	return at
}

func (at layout) hasValues() bool { return at[inputColumn] >= 0 || at[stateColumn] >= 0 }

// header is the line that names a table's columns.
type header struct {
	line, offset int
	separator    rune
	names        []string
	at           layout
}

func newTableReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = separator, -1, true, true
	r.TrimLeadingSpace = separator != '\t'
	return r
}

func findHeader(content string) (header, error) {
	failure := ErrNotLog
	for _, separator := range ",;\t| " {
		h := header{separator: separator}
		for line := range strings.Lines(content[:min(len(content), headerZone)]) {
			h.line++
			if tickWord.MatchString(line) && !labelledTick.MatchString(line) {
				cells, _ := newTableReader(line, separator).Read()
				h.names = nil
				for _, cell := range cells {
					h.names = append(h.names, plainHeading(cell))
				}
				if h.at = findColumns(h.names); h.at[tickColumn] >= 0 && h.at.hasValues() {
					return h, nil
				}
				if h.at[tickColumn] >= 0 && separator != ' ' && errors.Is(failure, ErrNotLog) {
					failure = fmt.Errorf("row %d: no column is named input, state or checksum; the header is %.200q", h.line, strings.TrimSpace(line))
				}
			}
			h.offset += len(line)
		}
	}
	return header{}, failure
}

// maxCellLines tells a note of several lines from a quote that swallows the file.
const maxCellLines = 16

func (l *Log) parseTable(content string) error {
	h, err := findHeader(content)
	if err != nil {
		return err
	}
	for _, i := range h.at {
		if i >= 0 && slices.Contains(h.names[i+1:], h.names[i]) {
			return fmt.Errorf("row %d: two columns are named %s; keep one", h.line, h.names[i])
		}
	}
	if i := h.at[stateColumn]; slices.Contains(h.names, "state") && h.names[i] != "state" {
		l.warnf("the column %s is compared, and the column state is not", h.names[i])
	}
	l.isExport = len(h.names) >= len(exportHeader) && slices.Equal(h.names[:len(exportHeader)], exportHeader)

	table := newTableReader(content[h.offset:], h.separator)
	for {
		record, err := table.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		line, _ := table.FieldPos(0)
		if err := l.addRecord(&h, h.line+line-1, record); err != nil {
			return err
		}
	}
}

func (l *Log) addRecord(h *header, number int, record []string) error {
	var cells [columns]string
	for c, i := range h.at {
		if i >= 0 && i < len(record) {
			cells[c] = record[i]
		}
	}
	if tick := cells[tickColumn]; strings.HasPrefix(record[0], "#") || tick > "9" && plainHeading(tick) == h.names[h.at[tickColumn]] {
		return nil // a comment, or the header again
	}
	for i, cell := range record {
		if lines := strings.Count(cell, "\n"); lines > maxCellLines || lines > 1 && slices.Contains(h.at[:], i) {
			return fmt.Errorf("row %d: a quote is not closed", number)
		}
	}
	if len(record) > len(h.names) && strings.TrimSpace(strings.Join(record[len(h.names):], "")) != "" {
		l.overfull.add(number)
	}
	return l.add(number, cells)
}
