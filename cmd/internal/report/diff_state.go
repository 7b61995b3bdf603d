package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

// What the text shows at most of the fields that differ.
const (
	maxFieldsInText  = 60
	maxFieldsOfGroup = 8
	maxColumnsInText = 3
)

// peerColumn stands for the peers that have the same value in every field.
type peerColumn struct {
	peer  int
	names []string
}

func peerColumnsOf(state *desync.GameState) (columns []peerColumn) {
	for peer, name := range state.Peers {
		if !slices.ContainsFunc(state.Fields, func(f desync.FieldChange) bool { return f.Cells[peer].Value != "" }) {
			continue
		}
		i := slices.IndexFunc(columns, func(c peerColumn) bool {
			return !slices.ContainsFunc(state.Fields, func(f desync.FieldChange) bool {
				// Two masks may hide different values.
				return f.Cells[peer] != f.Cells[c.peer] || strings.Contains(f.Cells[peer].Value, dissect.SecretMask)
			})
		})
		if i < 0 {
			i, columns = len(columns), append(columns, peerColumn{peer: peer})
		}
		columns[i].names = append(columns[i].names, name)
	}
	return columns
}

func fieldsTitle(state *desync.GameState) string {
	title := dissect.Counted(state.FieldCount, "field") + " that differ"
	if state.FieldCount == 1 {
		title = "The field that differs"
	}
	if state.NoTicks {
		return title
	}
	return fmt.Sprintf("%s at tick %d", title, state.Tick)
}

func broken(text string, longestWord int) string {
	return valueCell(desync.View{Value: text}, longestWord)
}

// pathCell indents a field's name under its group, and breaks it behind its dots.
func pathCell(f desync.FieldChange, width int) string {
	indent := ""
	if f.Group != "" {
		indent, width = glue+glue, width-2
	}
	lines := []string{""}
	for _, piece := range strings.SplitAfter(unbroken(f.Name), ".") {
		if last := &lines[len(lines)-1]; *last == "" || ansi.StringWidth(*last+piece) <= width {
			*last += piece
		} else {
			lines = append(lines, piece)
		}
	}
	return indent + strings.ReplaceAll(broken(strings.Join(lines, " "), width), " ", " "+indent)
}

// fields draws the branches that differ, with the peers' values side by side.
func (p *diffPage) fields(state *desync.GameState) {
	columns, moreColumns := firstOf(peerColumnsOf(state), maxColumnsInText)
	longestWord := (pageWidth-2)/(len(columns)+1) - 2*len(columnGap)
	t := table{headings: []string{""}}
	for _, c := range columns {
		t.headings = append(t.headings, broken(p.short(strings.Join(c.names, ", ")), longestWord))
	}
	shown, inGroup := 0, 0
	for i, f := range state.Fields {
		inGroup++
		if i == 0 || f.Group != state.Fields[i-1].Group {
			inGroup = 1
			if f.Group != "" && shown < maxFieldsInText {
				t.rows = append(t.rows, tableRow{heading: f.Group})
			}
		}
		if shown == maxFieldsInText || inGroup > maxFieldsOfGroup && f.Group != "" {
			continue
		}
		row := tableRow{cells: []string{pathCell(f, longestWord+2*len(columnGap))}}
		for _, c := range columns {
			row.cells = append(row.cells, broken(clipped(f.Cells[c.peer].Value), longestWord))
		}
		if f.Note != "" {
			row.note = "^ " + f.Note
		}
		t.rows, shown = append(t.rows, row), shown+1
	}
	p.section(fieldsTitle(state), t)
	if more := state.FieldCount - shown; more > 0 || moreColumns > 0 {
		p.paragraph("and more, which --format tui and --format html show")
	}
}

func (p *diffPage) spread(state *desync.GameState) {
	t := table{headings: []string{"tick", "fields", "that differ for the first time"}, right: []int{0, 1}}
	for _, s := range state.Spread {
		t.add(strconv.FormatInt(s.Tick, 10), grouped(s.Fields), newFieldsText(s))
	}
	p.section("How it spread", t)
}

func newFieldsText(s desync.Spread) string {
	text := strings.Join(mapped(s.New, func(name string) string { return broken(unbroken(name), 3*halfWord) }), ", ")
	if more := s.NewCount - len(s.New); more > 0 {
		text += " and " + grouped(more) + " more"
	}
	return text
}

func (p *diffPage) inputsBefore(inputs *desync.PeerTable) {
	const mostPlayers = 4
	players, _ := firstOf(inputs.Peers, mostPlayers)
	longestWord := min(fullWord, (pageWidth-14)/len(players)-len(columnGap))
	t := table{headings: append([]string{"tick"}, mapped(players, func(name string) string { return broken(name, longestWord) })...), right: []int{0}}
	for _, row := range inputs.Rows {
		t.add(append([]string{strconv.FormatInt(row.Tick, 10)}, mapped(row.Cells[:len(players)], func(c desync.PeerCell) string { return broken(c.Value, longestWord) })...)...)
	}
	p.section("The inputs just before", t)
}

// gameState shows what the logs hold of the first difference.
func (p *diffPage) gameState(state *desync.GameState) {
	if state == nil || len(state.Fields) == 0 {
		return
	}
	p.fields(state)
	p.spread(state)
	if state.Inputs != nil {
		p.inputsBefore(state.Inputs)
	}
}

func setAsideTexts(state *desync.GameState) []string {
	if state == nil {
		return nil
	}
	return mapped(state.SetAside, func(s desync.SetAside) string { return s.Name + " " + s.Reason })
}

type stateJSON struct {
	Peers    []string              `json:"peers"`
	Kind     desync.DifferenceKind `json:"kind,omitempty"`
	Fields   []fieldChangeJSON     `json:"fields"`
	Spread   []spreadJSON          `json:"spread"`
	SetAside []setAsideJSON        `json:"set_aside"`
}

type fieldChangeJSON struct {
	Group  string   `json:"group"`
	Name   string   `json:"name"`
	Values []string `json:"values"`
	Note   string   `json:"note,omitempty"`
}

type spreadJSON struct {
	Tick   int64    `json:"tick"`
	Fields int      `json:"fields"`
	New    []string `json:"new"`
}

type setAsideJSON struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

func newStateJSON(state *desync.GameState) *stateJSON {
	if state == nil {
		return nil
	}
	return &stateJSON{
		Peers: state.Peers, Kind: state.Kind,
		Fields: mapped(state.Fields, func(f desync.FieldChange) fieldChangeJSON {
			return fieldChangeJSON{f.Group, f.Name, mapped(f.Cells, func(c desync.PeerCell) string { return c.Value }), f.Note}
		}),
		Spread:   mapped(state.Spread, func(s desync.Spread) spreadJSON { return spreadJSON{s.Tick, s.Fields, orEmpty(s.New)} }),
		SetAside: mapped(state.SetAside, func(s desync.SetAside) setAsideJSON { return setAsideJSON(s) }),
	}
}
