package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

// What the text and the page show at most of unknown flows. JSON has the rest.
const (
	maxFlowsShown   = 5
	maxChangedShown = 8
	maxRowsShown    = 4 // of one packet's bytes
	bytesInRow      = 16
)

type sharedFlowJSON struct {
	Transport    string          `json:"transport"`
	Ends         [2]string       `json:"ends"`
	Sources      []rawText       `json:"sources"`
	Directions   []directionJSON `json:"directions"`
	Changed      []changedJSON   `json:"changed"`
	ChangedCount int             `json:"changed_count"`
}

type changedJSON struct {
	From    string     `json:"from"`
	To      string     `json:"to"`
	Views   []viewJSON `json:"views"`
	Offsets []int      `json:"offsets"`
}

func newSharedFlowJSON(f desync.Flow) sharedFlowJSON {
	return sharedFlowJSON{
		Transport: f.Transport, Ends: f.Ends, Sources: []rawText{rawText(f.Sources[0]), rawText(f.Sources[1])},
		Directions: mapped(f.Directions, newDirectionJSON), ChangedCount: f.ChangedCount,
		Changed: mapped(f.Changed, func(c desync.ChangedPacket) changedJSON {
			return changedJSON{From: c.From, To: c.To, Views: mapped(c.Views[:], newViewJSON), Offsets: c.Offsets}
		}),
	}
}

type guessJSON struct {
	differenceJSON
	Commands []string `json:"commands"`
}

func newGuessJSON(g *desync.Guess) *guessJSON {
	if g == nil || g.First == nil {
		return nil
	}
	return &guessJSON{newDifferenceJSON(*g.First), g.Commands}
}

func guessBasis(g *desync.Guess) string {
	return "No protocol claimed the traffic, so a layout was inferred, with " + strings.Join(g.Found, " and ") + ". It may be wrong, and changes no verdict. Under it:"
}

func flowTitle(f desync.Flow) string {
	return fmt.Sprintf("Unknown flow: %s %s <> %s", f.Transport, f.Ends[0], f.Ends[1])
}

func changedText(f desync.Flow) string {
	if f.ChangedCount == 0 {
		return "No packet was seen to change on the way."
	}
	return dissect.Counted(f.ChangedCount, "packet") + " changed on the way."
}

// byteRow is some bytes of a changed packet, in both captures.
type byteRow struct {
	Offset int
	Sides  [2][]markedByte
}

type markedByte struct {
	Hex       string // blank past the packet's end
	IsChanged bool
}

// changedRows returns the rows of a packet that hold a change, or nothing if its bytes are withheld.
func changedRows(c desync.ChangedPacket) (rows []byteRow) {
	size := max(len(c.Views[0].Value), len(c.Views[1].Value)) / 2
	for _, offset := range c.Offsets {
		start := offset - offset%bytesInRow
		if size == 0 || len(rows) == maxRowsShown || len(rows) > 0 && rows[len(rows)-1].Offset == start {
			continue
		}
		row := byteRow{Offset: start}
		for side, v := range c.Views {
			for at := start; at < min(start+bytesInRow, size); at++ {
				b := markedByte{"  ", slices.Contains(c.Offsets, at)}
				if 2*at < len(v.Value) {
					b.Hex = v.Value[2*at : 2*at+2]
				}
				row.Sides[side] = append(row.Sides[side], b)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func offsetsText(c desync.ChangedPacket) string {
	const most = 8
	shown, more := firstOf(c.Offsets, most)
	text := "byte " + strings.Join(mapped(shown, grouped), ", ")
	if len(shown) > 1 {
		text = "bytes" + text[len("byte"):]
	}
	if more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if c.Views[0].Value == "" {
		text += " (--show-secrets shows them)"
	}
	return text
}

// unknown writes what is known of the traffic that no protocol claimed.
func (p *diffPage) unknown(result *desync.Result) {
	if g := result.Guess; g != nil {
		p.heading("A guess")
		p.paragraph(guessBasis(g))
		p.line("")
		for _, line := range wrap(p.short(g.Summary), pageWidth-4) {
			p.line("    " + p.paint(bold, line))
		}
		p.line("")
		p.paragraph("To save the layout, check it, and get a verdict:")
		for _, command := range g.Commands {
			p.line("    " + command)
		}
	}
	flows, more := firstOf(result.Flows, maxFlowsShown)
	for _, f := range flows {
		p.flow(f)
	}
	if more > 0 {
		p.list("Other unknown flows", []string{andMore(more)})
	}
}

func (p *diffPage) flow(f desync.Flow) {
	p.heading(flowTitle(f))
	p.paragraph(p.short(fmt.Sprintf("It is in %s and %s. %s", f.Sources[0], f.Sources[1], changedText(f))))
	changed, _ := firstOf(f.Changed, maxChangedShown)
	for _, c := range changed {
		p.line("")
		p.paragraph(p.short(fmt.Sprintf("From %s, frame %d of %s and frame %d of %s differ in %s:",
			c.From, c.Views[0].Frame, c.Views[0].Source, c.Views[1].Frame, c.Views[1].Source, offsetsText(c))))
		for _, row := range changedRows(c) {
			p.byteRow(row, c)
		}
	}
	if more := f.ChangedCount - len(changed); more > 0 {
		p.paragraph(andMore(more))
	}
	p.network(f.Directions)
}

func (p *diffPage) byteRow(row byteRow, c desync.ChangedPacket) {
	for side, bytes := range row.Sides {
		cells := mapped(bytes, func(b markedByte) string { return p.paint(map[bool]tint{true: red}[b.IsChanged], b.Hex) })
		p.line(fmt.Sprintf("    %-8s %5d  %s", c.Views[side].Role, row.Offset, strings.Join(cells, " ")))
	}
	marks := mapped(row.Sides[0], func(b markedByte) string { return map[bool]string{true: "^^", false: "  "}[b.IsChanged] })
	p.line(strings.Repeat(" ", 20) + strings.Join(marks, " "))
}

type htmlFlow struct {
	desync.Flow
	Title, Summary string
	Shown          []htmlChanged
	More           int
	Plots          []networkPlot
}

type htmlChanged struct {
	desync.ChangedPacket
	Where string
	Rows  []byteRow
}

func newHTMLFlow(f desync.Flow) htmlFlow {
	changed, _ := firstOf(f.Changed, maxRangesInPage)
	return htmlFlow{
		Flow: f, Title: flowTitle(f), Summary: changedText(f), More: f.ChangedCount - len(changed), Plots: networkPlots(f.Directions),
		Shown: mapped(changed, func(c desync.ChangedPacket) htmlChanged { return htmlChanged{c, offsetsText(c), changedRows(c)} }),
	}
}
