package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// mostChanges is how many of a tick's changes a result holds.
const mostChanges = 2000

func (e *explainer) setupDifference() desync.Difference {
	changes := e.Findings.Setup.Changes
	lead := &changes[0]
	d := e.sketch(desync.Setup, lead, changes)
	d.Count, d.Blame = 1, desync.BlameSetup
	d.Summary = fmt.Sprintf("Desync before the first tick: %s is %s.", nameOf(lead), e.versus(lead, "at"))
	return d
}

// sketch fills in what a leading change and the others say of a difference.
func (e *explainer) sketch(cause desync.Cause, lead *read.Change, changes []read.Change) desync.Difference {
	d := desync.Difference{Cause: cause, Lane: -1, Blame: desync.BlameUnknown}
	for i, text := range contrast(lead, inTable) {
		h := lead.Holders[i]
		d.Views = append(d.Views, desync.View{Source: e.peerName(h.Peer), Frame: h.Row, Role: desync.Reported, Value: text})
	}
	groups := groupsOf(lead)
	d.Player = e.holderName(lead.Holders[groups[1][0]])
	if len(groups) == 2 && len(groups[1]) == 1 && len(groups[0]) > 1 {
		d.OddOneOut = d.Player
	}
	for i := range changes[:min(len(changes), mostChanges)] {
		c := &changes[i]
		texts, own := contrast(c, inTable), groupsOf(c)
		d.Changes = append(d.Changes, desync.Change{Name: nameOf(c), From: texts[own[0][0]], To: texts[own[1][0]]})
	}
	return d
}

// stateChanges returns what differs in a tick's state, with the one to name first in front.
func (e *explainer) stateChanges(c *read.Comparison) []read.Change {
	changes := slices.DeleteFunc(slices.Clone(c.Changes), func(change read.Change) bool { return change.Part.Class == read.Input || !e.counts(&change) })
	if len(changes) < 2 {
		return changes
	}
	// The first change in free text is often a side effect, so the entity with the most that is plain leads.
	type rated struct {
		read.Change
		vagueness int
		entity    string
	}
	all, plain := make([]rated, len(changes)), map[string]int{}
	for i, change := range changes {
		all[i] = rated{change, vagueness(&change), change.Path[:entityEnd(change.Path)].String()}
		if all[i].vagueness <= 1 && change.Part.Name == read.Lines {
			plain[all[i].entity]++
		}
	}
	slices.SortStableFunc(all, func(a, b rated) int {
		return cmp.Or(a.vagueness/2-b.vagueness/2, plain[b.entity]-plain[a.entity], a.vagueness-b.vagueness)
	})
	for i := range all {
		changes[i] = all[i].Change
	}
	return changes
}

// entityEnd counts the steps of a path that lead to its entity, or else to its branch.
func entityEnd(path value.Path) int {
	end := slices.IndexFunc(path, func(s value.Step) bool { return s.Kind != value.ByName || strings.ContainsAny(s.Name, "[/") }) + 1
	if end == 0 || end == len(path) {
		return len(path) - 1
	}
	return end
}

// vagueness says how little a change tells of its cause. A hash only sums up
// others, and a line among many of one name is often a side effect.
func vagueness(c *read.Change) (n int) {
	last, first := c.Path[len(c.Path)-1], c.Holders[0].Value
	isHash := ticklog.IsChecksumName(last.Name) || last.Name == "$" || strings.Contains(strings.ToLower(first.Text), "crc") && c.Part.Name == read.Lines
	switch {
	case c.Part.Class == read.Checksum && len(c.Path) == 1:
		return 12
	case c.Part.Class == read.Checksum || isHash:
		return 10
	case c.Part.Name != read.Lines:
		return 0
	}
	if last.Kind == value.ByPosition || strings.Contains(last.Name, "#") || c.IsReordered {
		n += 4
	}
	isHeading := slices.ContainsFunc(c.Holders, func(h read.Holder) bool { return ticklog.IsHeading(h.Value) })
	if c.IsOneSided() && !isHeading || c.IsOfHeading {
		n += 2
	}
	if value.IsNumber(first.Text) || first.Kind == value.Bool { // a word, such as an order's name, tells more
		n++
	}
	return n
}

func (e *explainer) difference(class read.Class, player string, r walk.Range) (d desync.Difference, ok bool) {
	const worded = 200 // later ranges would each cost a parse, and nobody reads them
	e.ranges++
	if e.ranges > worded {
		return d, false
	}
	c := e.Match.At(r.Tick)
	isFirst := e.Outcome.First != nil && r.Tick == e.Outcome.First.Tick()
	if isFirst && class != read.Input {
		c = e.withLines(c)
	}
	changes := e.stateChanges(c)
	if class == read.Input {
		changes = slices.DeleteFunc(slices.Clone(c.Changes), func(change read.Change) bool {
			return change.Part != read.Part{Class: read.Input, Name: player} || !e.counts(&change)
		})
	}
	if len(changes) == 0 && isFirst && class == e.Outcome.First.First.Part.Class {
		changes = []read.Change{e.Outcome.First.First}
	}
	if len(changes) == 0 {
		return d, false
	}
	lead := &changes[0]
	if class == read.Input {
		d = e.inputDifference(r.Tick, changes)
	} else {
		d = e.sketch(desync.State, lead, changes)
		d.Summary = e.stateSentence(r.Tick, lead)
	}
	d.Tick, d.LastTick, d.Count, d.NoTick = r.Tick, r.LastTick, r.To-r.From+1, e.Match.Peers[0].Log.HasNoTicks
	d.Lane = e.laneOf(lead)
	if isFirst && len(lead.Holders) > 2 && !d.NoTick && lead.Holders[0].Player == "" {
		d.Peers = e.peerTable(lead, r.Tick)
	}
	return d, true
}

// withLines adds the free text that stands beside a checksum, less the lines
// that also differ where the checksums agree.
func (e *explainer) withLines(c *read.Comparison) *read.Comparison {
	const lookedBack, lookedAtBytes = 64, 4 << 20
	m := e.Match
	isKeyed := slices.ContainsFunc(c.Changes, func(change read.Change) bool { return change.Part.Class == read.Checksum && len(change.Path) > 1 })
	if m.Peers[0].Log.LinesCount || !m.HasChecksums() || isKeyed {
		return c
	}
	m.ShowsLines = true
	defer func() { m.ShowsLines = false }()
	tick, ok := m.Step(c.Tick, -1)
	for n, size := 0, 0; ok && n < lookedBack && size < lookedAtBytes; tick, ok = m.Step(tick, -1) {
		n, size = n+1, size+m.CursorAt(tick).Size()
		for _, change := range m.At(tick).Changes {
			if change.Part.Name == read.Lines && change.Part.Class == read.Field {
				e.isNoise[read.Part{Class: read.Field, Name: change.FieldName()}] = true
			}
		}
	}
	with := *m.At(c.Tick)
	// A line that one log lacks is more likely chatter than state.
	with.Changes = slices.DeleteFunc(slices.Clone(with.Changes), func(change read.Change) bool {
		return change.Part.Name == read.Lines && len(change.Path) <= 2 && !slices.ContainsFunc(change.Holders, func(h read.Holder) bool { return h.Value.IsBranch() }) &&
			(change.IsOneSided() || change.Holders[0].Value.Name == "")
	})
	return &with
}

func (e *explainer) stateSentence(tick int64, lead *read.Change) string {
	start := fmt.Sprintf("Desync at tick %d: ", tick)
	if e.Match.Peers[0].Log.HasNoTicks {
		start = "Desync: "
	}
	name := nameOf(lead)
	if len(lead.Context) > 0 {
		name += " (" + dissect.Printable(strings.Join(lead.Context, ", ")) + ")"
	}
	switch {
	case lead.IsReordered:
		return start + fmt.Sprintf("%s has the same items in another order: %s.", name, e.versus(lead, "at"))
	case lead.Part.Class != read.Checksum:
		return start + fmt.Sprintf("%s is %s.", name, e.versus(lead, "at"))
	case len(lead.Path) == 1 && e.checksumSeries() == 1:
		name = "the checksum"
	}
	return start + fmt.Sprintf("%s is %s.", name, e.versus(lead, "for"))
}

func (e *explainer) checksumSeries() (n int) {
	for _, part := range e.Match.Parts {
		if part.Class == read.Checksum {
			n++
		}
	}
	return n
}

func (e *explainer) inputDifference(tick int64, changes []read.Change) desync.Difference {
	lead := &changes[0]
	whole := *lead
	whole.Holders = slices.Clone(lead.Holders)
	for i, h := range whole.Holders {
		if !lead.IsReordered {
			whole.Holders[i].Value = e.Match.Version(h.Peer, tick).Get(lead.Part).Value
		}
	}
	d := e.sketch(desync.Altered, &whole, changes)
	d.Player = dissect.Printable(lead.Part.Name)
	for i := range d.Changes {
		d.Changes[i].Name = inputPartName(&changes[i])
	}
	if bits := e.bitsOf(lead); bits != nil {
		d.Changes = bits
	}
	what := "the input of " + playerLabel(lead.Part.Name)
	switch {
	case lead.Part.Name == read.AllPlayers:
		what = "the input"
	case lead.Part.Name == read.PlayersOrder:
		what, d.Player = "the "+read.PlayersOrder, read.AllPlayers
	case lead.IsReordered:
		what = "the order of the commands of " + playerLabel(lead.Part.Name)
	}
	if len(changes) == 1 && len(lead.Path) > 1 && lead.Path[1].Kind == value.ByName {
		what, whole = inputPartName(lead)+" in "+what, *lead
	}
	if lead.IsOneSided() && len(lead.Path) == 1 {
		d.Cause = desync.Missing
	}
	d.Summary = fmt.Sprintf("Desync at tick %d: %s is %s.", tick, what, e.versus(&whole, "in"))
	return d
}

func inputPartName(c *read.Change) string {
	if len(c.Path) == 1 {
		return "value"
	}
	return dissect.Printable(c.Path[1:].String())
}

// bitsOf names the bits in which two inputs differ, if they are whole numbers.
func (e *explainer) bitsOf(c *read.Change) (changes []desync.Change) {
	groups := groupsOf(c)
	a, b := c.Holders[groups[0][0]], c.Holders[groups[1][0]]
	x, okA := spell.Whole(a.Value.Text, e.Match.Style(a.Peer, c.Part))
	y, okB := spell.Whole(b.Value.Text, e.Match.Style(b.Peer, c.Part))
	if !okA || !okB || !x.IsUint64() || !y.IsUint64() || len(c.Path) > 1 {
		return nil
	}
	for i := range 64 {
		if x.Bit(i) != y.Bit(i) {
			changes = append(changes, desync.Change{Name: "bit " + strconv.Itoa(i), From: strconv.Itoa(int(x.Bit(i))), To: strconv.Itoa(int(y.Bit(i)))})
		}
	}
	return changes
}
