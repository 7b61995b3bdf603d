package ticklog

import (
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// tableRow is a row that was read as a record.
type tableRow struct {
	number int
	cells  []string
}

// tableRows yields the rows of some entries. It ends early if reading fails, which parsing will report.
func (l *Log) tableRows(t *table, from, to int) iter.Seq[tableRow] {
	return func(yield func(tableRow) bool) {
		for entry := from; entry < to; entry++ {
			text, err := l.read(l.offsets.at(entry), l.Size(entry))
			for number := l.Row(entry); err == nil && len(text) > 0; {
				var s skimmed
				var n int
				n, err = t.skim(text, true, &s)
				if s.finding == ticked && !yield(tableRow{number, t.texts(s.text)}) {
					return
				}
				text, number = text[n:], number+s.lines
			}
		}
	}
}

func (t *table) texts(line []byte) []string {
	t.fit(line)
	cells := make([]string, len(t.names))
	for i := range cells {
		cells[i] = string(t.cell(line, i))
	}
	return cells
}

// footers finds the rows that sum up a table, though they have a number where the
// tick stands. They are the last of the file, or above a header that comes again.
// One is chatter if that is sure, and else damaged, which the verdict names.
func (l *Log) footers(t *table) map[int]finding {
	const lookedAt = 24
	found, start := map[int]finding{}, 0
	for _, end := range append(slices.Clone(l.Restarts), l.Len()) {
		from := end
		for size := 0; from > max(start, end-lookedAt) && size < firstBuffer; from-- {
			size += l.Size(from - 1)
		}
		var last []tableRow
		for row := range l.tableRows(t, from, end) {
			last = append(last[max(0, len(last)-lookedAt):], row)
		}
		for i := len(last) - 1; i > 0; i-- {
			own := t.byWords(last[i], last[:i])
			if own == ticked && isTotal(last[i], last[:i], l.tableRows(t, start, end)) {
				own = chatter
			}
			if own == ticked {
				break
			}
			found[last[i].number] = own
		}
		start = end
	}
	return found
}

var (
	footerWord = regexp.MustCompile(`(?i)^[\d ]*(?:rows?|records?|lines|entries|ticks|frames|turns|steps|(?:grand )?totals?|sum|count|average|mean)\b`)
	anyWords   = regexp.MustCompile(`^[\d ]*\pL{3}[\pL .:]*$`)
	noValue    = regexp.MustCompile(`(?i)^(?:none|null|nil|undefined|true|false)$`)
	hexDigits  = regexp.MustCompile(`^(?:0[xX])?[[:xdigit:]]+$`)
)

func isNumeric(cell string) bool {
	return value.IsNumber(strings.Replace(cell, ",", ".", 1)) || hexDigits.MatchString(cell)
}

// byWords judges a row by the words that it has in columns of numbers.
func (t *table) byWords(row tableRow, above []tableRow) finding {
	const tellingRows = 8
	var words, values int
	for i, cell := range row.cells {
		hasText := slices.ContainsFunc(above, func(r tableRow) bool { return r.cells[i] != "" && !isNumeric(r.cells[i]) })
		hasBlanks := slices.ContainsFunc(above, func(r tableRow) bool { return r.cells[i] == "" })
		switch {
		case i == t.tick || cell == "":
		case !hasText && !hasBlanks && footerWord.MatchString(cell):
			return chatter
		case !hasText && !hasBlanks && anyWords.MatchString(cell) && !isNumeric(cell) && !noValue.MatchString(cell):
			words++
		default:
			values++
		}
	}
	if words > 0 && values == 0 && len(above) >= tellingRows {
		return damaged
	}
	return ticked
}

// isTotal reports whether a cell is the sum of its column. All rows are read only
// for one that is far larger than those just above it.
func isTotal(row tableRow, above []tableRow, all iter.Seq[tableRow]) bool {
	const rounding = 1e-5
	amount := func(r tableRow, column int) float64 {
		f, _ := strconv.ParseFloat(strings.Replace(r.cells[column], ",", ".", 1), 64) // text adds nothing
		return f
	}
	sums := map[int]float64{}
	for i := range row.cells {
		var largest float64
		for _, r := range above {
			largest = max(largest, math.Abs(amount(r, i)))
		}
		// Under zeros, it may be one earlier value that comes again.
		if largest > 0 && math.Abs(amount(row, i)) > 2*largest {
			sums[i] = 0
		}
	}
	if len(sums) == 0 {
		return false
	}
	for r := range all {
		if r.number == row.number {
			break
		}
		for i := range sums {
			sums[i] += amount(r, i)
		}
	}
	for i, sum := range sums {
		if math.Abs(sum-amount(row, i)) < rounding*math.Abs(sum) {
			return true
		}
	}
	return false
}
