package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
)

// describeFirst completes the first difference, and the match's sentences with it.
func (e *explainer) describeFirst(m *desync.Match) {
	d, o := &m.Differences[0], e.Outcome
	if d.Cause == desync.State {
		e.describeState(m.State, d)
		d.LastAgreed = o.LastAgreed
		if o.InputsAgree {
			d.Blame = desync.BlameGame
		}
	}
	if d.Cause == desync.Altered && o.First != nil {
		e.describeSlip(d)
	}
	if d.Cause != desync.Setup && !d.NoTick {
		m.State.Inputs = e.inputsBefore(d.Tick)
	}
	m.Summary, m.Advice = d.Summary, Advice(d, m.State)
}

func (e *explainer) describeState(state *desync.GameState, d *desync.Difference) {
	changes := e.stateChanges(e.withLines(e.Match.At(d.Tick)))
	if len(changes) == 0 {
		return // the file has changed under us
	}
	lead := &changes[0]
	var clause string
	state.Kind, clause = e.kindOf(d.Tick, changes)
	if lead.Part.Class == read.Checksum {
		clause = "they agreed at no earlier tick"
		if e.Outcome.LastAgreed != nil {
			clause = fmt.Sprintf("they last agreed at tick %d", *e.Outcome.LastAgreed)
		}
	}
	if i := slices.IndexFunc(e.Findings.Histories, func(h *walk.History) bool { return h.First.Name() == lead.Name() && h.Tick() < d.Tick }); i >= 0 && lead.Part.Class == read.Field {
		clause = fmt.Sprintf("it first differed at tick %d, before the checksum did", e.Findings.Histories[i].Tick())
	}
	if clause != "" {
		d.Summary = strings.TrimSuffix(d.Summary, ".") + "; " + clause + "."
	}
	if len(changes) == 1 && lead.Part.Class == read.Checksum && len(lead.Path) == 1 {
		return // the lanes say all
	}
	isWholeChecksum := func(c read.Change) bool { return c.Part.Class == read.Checksum && len(c.Path) == 1 }
	if !isWholeChecksum(*lead) {
		changes = slices.DeleteFunc(changes, isWholeChecksum)
	}
	state.FieldCount = len(changes)
	for i := range changes[:min(len(changes), mostChanges)] {
		state.Fields = append(state.Fields, e.fieldChange(&changes[i]))
	}
	// Each group's fields stand together, in the order in which the groups came.
	places := map[string]int{}
	for i, field := range slices.Backward(state.Fields) {
		places[field.Group] = i
	}
	slices.SortStableFunc(state.Fields, func(a, b desync.FieldChange) int { return places[a.Group] - places[b.Group] })
	if !d.NoTick {
		state.Spread = e.spread(d.Tick)
	}
}

// fieldChange parts a change's path behind its entity.
func (e *explainer) fieldChange(c *read.Change) desync.FieldChange {
	end := entityEnd(c.Path)
	field := desync.FieldChange{Group: dissect.Printable(c.Path[:end].String()), Name: dissect.Printable(c.Path[end:].String()), Cells: e.cells(c)}
	if field.Name == "" {
		field.Name = nameOf(c)
	}
	if c.IsReordered {
		field.Note = "another order"
	} else if distance, bits, ok := ulpsOf(c); ok && distance > 0 && distance <= farULPs {
		field.Note = fmt.Sprintf("%s of a float%d", dissect.Counted(int(distance), "ULP"), bits)
	}
	return field
}

// spread counts the fields that differ at the first ticks, and at ever later ones.
func (e *explainer) spread(tick int64) (all []desync.Spread) {
	const inARow, mostRows, mostNamed, mostBytes = 6, 12, 3, 16 << 20
	seen, size := map[string]bool{}, 0
	for step, ok := 1, true; ok && len(all) < mostRows && (size < mostBytes || len(all) < 3); {
		c := e.Match.At(tick)
		row := desync.Spread{Tick: tick}
		for _, change := range e.stateChanges(c) {
			if change.Part.Class == read.Checksum && len(change.Path) == 1 && e.Match.HasFields() {
				continue
			}
			row.Fields++
			if !seen[change.Name()] {
				seen[change.Name()], row.NewCount = true, row.NewCount+1
				if len(row.New) < mostNamed {
					row.New = append(row.New, nameOf(&change))
				}
			}
		}
		size += e.Match.CursorAt(tick).Size()
		if len(c.Compared) > 0 {
			all = append(all, row)
		}
		if len(all) >= inARow {
			step *= 2
		}
		for i := 0; i < step && ok; i++ {
			tick, ok = e.Match.Step(tick, 1)
		}
		ok = ok && tick <= e.Findings.Last
	}
	if len(all) < 2 || len(seen) == 0 {
		return nil
	}
	last := all[len(all)-1]
	all = slices.CompactFunc(all[:len(all)-1], func(a, b desync.Spread) bool { return a.Fields == b.Fields && a.NewCount+b.NewCount == 0 })
	return append(all, last)
}

// inputsBefore lists each player's input at the last ticks up to one.
func (e *explainer) inputsBefore(tick int64) *desync.PeerTable {
	const shown, lookedBack = 4, 256
	m := e.Match
	parts := slices.DeleteFunc(slices.Clone(m.Parts), func(p read.Part) bool { return p.Class != read.Input || p.Name == read.PlayersOrder })
	table := &desync.PeerTable{}
	for _, part := range parts {
		table.Peers = append(table.Peers, strings.TrimPrefix(topName(part), "input of "))
	}
	for n, ok := 0, len(parts) > 0; ok && n < lookedBack && len(table.Rows) < shown; n++ {
		row, versions := desync.PeerRow{Tick: tick}, m.Versions(tick)
		c := m.Compare(versions)
		for _, part := range parts {
			var texts []string
			for _, v := range versions {
				if text := show(v.Get(part).Value, inSentence); text != "" && !slices.Contains(texts, text) && (len(texts) == 0 || !c.Agrees(part)) {
					texts = append(texts, text)
				}
			}
			row.Cells = append(row.Cells, desync.PeerCell{Value: strings.Join(texts, " / "), Odd: len(texts) > 1})
		}
		if slices.ContainsFunc(row.Cells, func(c desync.PeerCell) bool { return c.Value != "" }) {
			table.Rows = slices.Insert(table.Rows, 0, row)
		}
		tick, ok = m.Step(tick, -1)
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return table
}

// peerTable sets every peer's value of a field side by side, around a tick.
func (e *explainer) peerTable(lead *read.Change, tick int64) *desync.PeerTable {
	const rows = 7
	path := []string{topName(lead.Part)}
	for _, step := range lead.Path[1:] {
		path = append(path, dissect.Printable(step.String()))
	}
	table := &desync.PeerTable{}
	for _, moment := range (&trees{e}).History(path, tick, rows) {
		table.Rows = append(table.Rows, moment.PeerRow)
	}
	if len(table.Rows) < 2 {
		return nil
	}
	for peer := range e.Match.Peers {
		table.Peers = append(table.Peers, e.peerName(peer))
	}
	return table
}
