package desync

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// Fact is a short answer that every display gives right under a verdict.
type Fact struct{ Label, Text string }

var blameTexts = map[Blame]string{
	BlameNetwork: "the network",
	BlameRelay:   "the relay",
	BlameGame:    "the game",
	BlameSetup:   "the setup",
	BlameUnknown: "unknown",
}

// Standing gives the first difference's blame and odd one out, and how far the
// verdict reaches.
func (m *Match) Standing() (facts []Fact) {
	if len(m.Differences) > 0 {
		first := &m.Differences[0]
		if text := blameTexts[first.Blame]; text != "" {
			facts = append(facts, Fact{"Blame", text})
		}
		if first.OddOneOut != "" {
			facts = append(facts, Fact{"Odd one out", first.OddOneOut})
		}
	}
	if m.HeldTicks == 0 {
		return facts
	}
	reach := "not complete"
	if m.Complete {
		reach = "complete"
	}
	percent := 100 * m.ComparedTicks / m.HeldTicks // rounded down, so that 100 means all
	text := fmt.Sprintf("%d%% (%s of %s ticks), %s", percent, humanize.Comma(int64(m.ComparedTicks)), humanize.Comma(int64(m.HeldTicks)), reach)
	return append(facts, Fact{"Coverage", text})
}

// Column heads one side of some rows of a Lane.
type Column struct {
	Title string
	// Source holds most of the side's frames. A display names the source of any
	// other frame beside it. It is empty if the side has no frame.
	Source string
}

// Columns heads the left and the right side of some of the lane's rows.
func (l *Lane) Columns(rows []Row) (left, right Column) {
	return columnOf(l.Left, rows, Row.Left), columnOf(l.Right, rows, Row.Right)
}

func columnOf(title string, rows []Row, side func(Row) View) (column Column) {
	column.Title = title
	frames := map[string]int{}
	for _, row := range rows {
		if v := side(row); v.Frame != 0 {
			frames[v.Source]++
			if frames[v.Source] > frames[column.Source] {
				column.Source = v.Source
			}
		}
	}
	return column
}

// Aside returns the source to name beside the title, or nothing if the title is that.
func (c Column) Aside() string {
	if c.Source == c.Title {
		return ""
	}
	return c.Source
}
