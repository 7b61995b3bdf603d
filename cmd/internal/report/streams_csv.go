package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

var streamColumns = []string{"tick", "player", "input", "state", "frame", "time", "parts", "match"}

// StreamsHeaders lists the lines with which [StreamsCSV] can begin.
func StreamsHeaders() []string {
	return []string{strings.Join(streamColumns, ",") + "\n", strings.Join(streamColumns[:len(streamColumns)-1], ",") + "\n"}
}

// StreamsCSV writes a row for each tick of each player, in order of ticks, as
// a log that diff can read. The matches come from one capture. If there are
// several, a last column numbers them from 1, in the order in which they began.
func StreamsCSV(w io.Writer, matches []desync.Match) error {
	out := csv.NewWriter(w)
	columns := streamColumns
	if len(matches) < 2 {
		columns = columns[:len(columns)-1]
	}
	if err := out.Write(columns); err != nil {
		return err
	}
	byStart := func(a, b desync.Match) int { return cmp.Compare(firstFrame(a), firstFrame(b)) }
	for i, m := range slices.SortedStableFunc(slices.Values(matches), byStart) {
		for row := range tickRows(m.Series) {
			if err := out.Write(append(row, strconv.Itoa(i+1))[:len(columns)]); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

func firstFrame(m desync.Match) int {
	first := math.MaxInt
	for _, s := range m.Series {
		for value := range s.Values {
			first = min(first, value.Frame)
			break
		}
	}
	return first
}

// cursor is a place in a series.
type cursor struct {
	desync.Series
	next  func() (desync.Value, bool)
	value desync.Value
	ended bool
}

func (c *cursor) advance() {
	value, ok := c.next()
	c.value, c.ended = value, !ok
}

// tickRows merges the series, and puts a player's input and state at a tick on one row.
func tickRows(series []desync.Series) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var cursors []*cursor
		for _, s := range series {
			next, stop := iter.Pull(s.Values)
			defer stop()
			c := &cursor{Series: s, next: next}
			c.advance()
			cursors = append(cursors, c)
		}
		for {
			if cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.ended }); len(cursors) == 0 {
				return
			}
			first := slices.MinFunc(cursors, func(a, b *cursor) int {
				return cmp.Or(cmp.Compare(a.value.Tick, b.value.Tick), strings.Compare(a.Player, b.Player), cmp.Compare(a.Kind, b.Kind))
			})
			if !yield(takeRow(cursors, first.Player, first.value)) {
				return
			}
		}
	}
}

// takeRow makes the row of a player's first value, and moves the cursors past it.
func takeRow(cursors []*cursor, player string, first desync.Value) []string {
	var input, state, parts string
	for _, c := range cursors {
		if c.Player != player || c.value.Tick != first.Tick {
			continue
		}
		if c.Kind == dissect.State {
			state = c.value.Text
		} else {
			input, parts = c.value.Text, partsText(c.value.Parts())
		}
		c.advance()
	}
	return []string{
		strconv.FormatInt(first.Tick, 10), textCell(player), textCell(input), textCell(state),
		strconv.Itoa(first.Frame), first.Time.String(), textCell(parts),
	}
}

// partsText lists the flags that are set by name, and other parts as name=value.
func partsText(parts []dissect.Part) string {
	var texts []string
	for _, part := range parts {
		switch {
		case part.Flag && part.Text == "0":
		case part.Flag && part.Text == "1":
			texts = append(texts, part.Name)
		default:
			texts = append(texts, part.Name+"="+part.Text)
		}
	}
	return strings.Join(texts, ", ")
}

// textCell keeps a spreadsheet from running text as a formula. A number stays
// as it is. Spreadsheets of many countries split at semicolons whatever the
// file was written with, so what follows one counts as a cell too.
func textCell(text string) string {
	pieces := strings.Split(dissect.Printable(text), ";")
	for i, piece := range pieces {
		start := strings.TrimLeft(piece, ` "`)
		if start == "" || !strings.ContainsAny(start[:1], "=+-@") {
			continue
		}
		if _, err := strconv.ParseFloat(start, 64); err != nil {
			pieces[i] = "'" + piece
		}
	}
	return strings.Join(pieces, ";")
}
