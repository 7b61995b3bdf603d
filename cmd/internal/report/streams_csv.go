package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/export"
)

// An export has the first columns always, and the others where it needs them.
var (
	streamColumns   = []string{"tick", "player", "input", "state", "frame", "time", "parts"}
	optionalColumns = []string{"match", "echo", "notes"}
)

// StreamsHeaders lists the lines with which [StreamsCSV] can begin.
func StreamsHeaders() []string {
	headers := []string{strings.Join(streamColumns, ",")}
	for _, column := range optionalColumns {
		headers = append(headers, mapped(headers, func(header string) string { return header + "," + column })...)
	}
	return mapped(headers, func(header string) string { return header + "\n" })
}

// StreamsCSV writes a row for each tick of each player, in order of ticks, as
// a log that diff can read. The matches come from one capture. If there are
// several, a column numbers them from 1, in the order in which they began.
func StreamsCSV(w io.Writer, matches []desync.Match) error {
	always := len(streamColumns)
	isWanted := []bool{len(matches) > 1, slices.ContainsFunc(matches, hasEchoes), slices.ContainsFunc(matches, func(m desync.Match) bool { return notesOf(m) != "" })}
	out := csv.NewWriter(w)
	write := func(row []string) error {
		kept := row[:always]
		for i, cell := range row[always:] {
			if isWanted[i] {
				kept = append(kept, cell)
			}
		}
		return out.Write(kept)
	}
	if err := write(slices.Concat(streamColumns, optionalColumns)); err != nil {
		return err
	}
	byStart := func(a, b desync.Match) int { return cmp.Compare(firstFrame(a), firstFrame(b)) }
	for i, m := range slices.SortedStableFunc(slices.Values(matches), byStart) {
		notes := notesOf(m)
		for row, echo := range tickRows(slices.DeleteFunc(slices.Clone(m.Series), isSetup)) {
			if err := write(append(row, strconv.Itoa(i+1), string(echo), notes)); err != nil {
				return err
			}
			notes = ""
		}
	}
	out.Flush()
	return out.Error()
}

func isSetup(s desync.Series) bool { return s.Kind == dissect.Setup }

func hasEchoes(m desync.Match) bool {
	return slices.ContainsFunc(m.Series, func(s desync.Series) bool {
		for value := range s.Values {
			return value.Echo != ""
		}
		return false
	})
}

// notesOf writes what a match holds beyond its rows as JSON, or nothing.
func notesOf(m desync.Match) string {
	const mostFindings = 10
	var notes export.Notes
	for _, s := range m.Series {
		if isSetup(s) {
			for value := range s.Values {
				notes.Setup = append(notes.Setup, export.Setup{Player: s.Player, Name: s.Name, Value: value.Text})
			}
		}
	}
	for _, d := range m.Differences {
		if d.HasTick() && d.Cause != desync.State && len(notes.Findings) < mostFindings {
			notes.Findings = append(notes.Findings, export.Finding{Cause: d.Cause, Tick: d.Tick, LastTick: d.LastTick, Count: d.Count, Player: d.Player, Blame: d.Blame, Summary: d.Summary})
		}
	}
	if len(notes.Setup)+len(notes.Findings) == 0 {
		return ""
	}
	text, _ := json.Marshal(notes)                         // it holds only strings and numbers
	return strings.ReplaceAll(string(text), ";", `\u003b`) // at which a spreadsheet could start a formula
}

func firstFrame(m desync.Match) int {
	first := math.MaxInt
	for _, s := range m.Series {
		for value := range s.Values {
			if !isSetup(s) {
				first = min(first, value.Frame)
			}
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
func tickRows(series []desync.Series) iter.Seq2[[]string, desync.Echo] {
	return func(yield func([]string, desync.Echo) bool) {
		var cursors []*cursor
		for _, s := range series {
			next, stop := iter.Pull(s.Values)
			defer stop()
			c := &cursor{Series: s, next: next}
			c.advance()
			cursors = append(cursors, c)
		}
		for {
			cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.ended })
			if len(cursors) == 0 {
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
func takeRow(cursors []*cursor, player string, first desync.Value) (row []string, echo desync.Echo) {
	var input, state, parts string
	for _, c := range cursors {
		if c.Player != player || c.value.Tick != first.Tick {
			continue
		}
		if c.Kind == dissect.State {
			state = c.value.Text
		} else {
			input, parts, echo = c.value.Text, partsText(c.value.Parts()), c.value.Echo
		}
		c.advance()
	}
	return []string{
		strconv.FormatInt(first.Tick, 10), textCell(player), textCell(input), textCell(state),
		strconv.Itoa(first.Frame), first.Time.String(), textCell(parts),
	}, echo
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
