package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	rowsBefore = 3
	rowsAfter  = 4
	// A long value, such as a digest, is broken at fullWord, or at halfWord
	// where two stand side by side.
	fullWord = 40
	halfWord = 20

	longestValue     = 120
	maxChangesInText = 8
)

// ticksAround shows both sides of a lane around a tick.
func (p *diffPage) ticksAround(lane *desync.Lane, tick int64) {
	rows := window(lane, tick)
	left, right := lane.Columns(rows)
	t := table{
		headings: []string{"tick", p.short(columnTitle(left)), p.unitOf(left.Source), p.short(columnTitle(right)), p.unitOf(right.Source)},
		right:    []int{0, 2, 4},
	}
	lastChanges := ""
	for _, r := range rows {
		row := tableRow{cells: []string{
			strconv.FormatInt(r.Tick, 10),
			valueCell(r.Left(), halfWord), p.frameCell(r.Left(), left), valueCell(r.Right(), halfWord), p.frameCell(r.Right(), right),
		}}
		changes := ""
		switch r.Status {
		case desync.Differs:
			row.mark, row.tint = true, red
			if lane.Kind != dissect.State { // which bits of a checksum differ says nothing
				changes = changesText(r.Changes())
			}
		case desync.Harmless:
			changes = "harmless: " + cmp.Or(changesText(r.Changes()), "it does not change the game")
		case desync.Unchecked:
			row.tint = faint
		}
		if changes != "" && changes != lastChanges {
			row.note = "^ " + changes
		}
		lastChanges = changes
		t.rows = append(t.rows, row)
	}
	p.section(capitalised(p.short(lane.Title)), t)
}

func window(lane *desync.Lane, tick int64) []desync.Row {
	var rows []desync.Row
	after := 0
	for r := range lane.Rows {
		if r.Tick > tick {
			after++
			if after > rowsAfter {
				break
			}
		} else if len(rows) > rowsBefore {
			rows = append(rows[:0], rows[1:]...)
		}
		rows = append(rows, r)
	}
	return rows
}

// clipped cuts a value that would bury the report, such as a list of all units.
func clipped(value string) string { return ansi.Truncate(value, longestValue, "...") }

func valueCell(v desync.View, longestWord int) string {
	words := strings.Fields(clipped(cmp.Or(v.Value, "-")))
	return strings.Join(mapped(words, func(word string) string {
		return strings.ReplaceAll(ansi.Hardwrap(word, longestWord, false), "\n", " ")
	}), " ")
}

func columnTitle(c desync.Column) string {
	if c.Aside() == "" {
		return c.Title
	}
	return c.Title + " (" + c.Aside() + ")"
}

func (p *diffPage) frameCell(v desync.View, column desync.Column) string {
	switch {
	case v.Frame == 0:
		return "-"
	case v.Source != column.Source:
		return unbroken(fmt.Sprintf("%d in %s", v.Frame, p.short(dissect.Printable(v.Source))))
	}
	return strconv.Itoa(v.Frame)
}

func changesText(changes []desync.Change) string {
	texts := mapped(changes[:min(len(changes), maxChangesInText)], func(c desync.Change) string {
		text := fmt.Sprintf("%s %s -> %s", c.Name, clipped(c.From), clipped(c.To))
		if len(text) <= halfWord {
			text = unbroken(text)
		}
		return text
	})
	if more := len(changes) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, ", ")
}

// capitalised raises a first letter of ASCII, as a title's first word is ours.
func capitalised(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
