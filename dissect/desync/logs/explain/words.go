package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize/english"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// The longest values, in characters, in a sentence and elsewhere.
const (
	inSentence = 80
	inTable    = 400
)

// series joins names, of which it gives only the first few.
func series(names []string) string {
	const most = 4
	if len(names) > most {
		names = append(slices.Clone(names[:most-1]), dissect.Counted(len(names)-most+1, "other"))
	}
	return english.WordSeries(names, "and")
}

// show writes a value in one safe line. It is empty for one that is missing.
func show(v value.Value, longest int) string {
	if ticklog.IsHeading(v) {
		v = value.OfString(strings.TrimSpace(v.Text + " (" + dissect.Counted(ticklog.LinesUnder(v), "line") + ")"))
	}
	if v.Exists() && !v.IsBranch() && v.Kind != value.Null && v.Text == "" {
		return `""`
	}
	line := v.Append(nil, 2*longest)
	return ansi.Truncate(dissect.Printable(string(line[:min(len(line), 4*longest+4)])), longest, "...")
}

// contrast writes the holders' values. Of long texts it keeps the part around their first difference.
func contrast(c *read.Change, longest int) []string {
	const context = 24
	first, common := c.Holders[0].Value, 1<<30
	for _, h := range c.Holders {
		if h.Value.Kind != value.String || len(h.Value.Items) > 0 {
			common = 0
		}
		for i := range min(len(first.Text), len(h.Value.Text), common) {
			if first.Text[i] != h.Value.Text[i] {
				common = i
				break
			}
		}
		common = min(common, len(h.Value.Text))
	}
	var texts []string
	for _, h := range c.Holders {
		v := h.Value
		if c.IsReordered {
			v = outOfOrder(c, v)
		}
		if len(first.Text) > longest && common > context {
			v.Text = "..." + strings.ToValidUTF8(v.Text[common-context:], "")
		}
		if v.Kind == value.String && slices.ContainsFunc(c.Holders, func(other read.Holder) bool { return spell.DifferInQuotes(v, other.Value) }) {
			v.Text = `"` + v.Text + `"`
		}
		texts = append(texts, show(v, longest))
	}
	return texts
}

// outOfOrder reduces a list to the stretch in which the holders' orders differ, by IDs if it has any.
func outOfOrder(c *read.Change, list value.Value) value.Value {
	var lists []value.Value
	start := len(list.Items)
	for _, h := range c.Holders {
		lists = append(lists, h.Value)
	}
	id := value.IDName(lists...)
	key := func(item value.Value) value.Value {
		if id != "" {
			return item.Get(id)
		}
		return item
	}
	for _, other := range lists {
		n := 0
		for n < min(start, len(other.Items), len(lists[0].Items)) && value.Equal(key(other.Items[n]), key(lists[0].Items[n])) {
			n++
		}
		start = n
	}
	short := value.Value{Kind: value.List}
	if start > 0 {
		short.Items = append(short.Items, value.OfString("..."))
	}
	for _, item := range list.Items[start:min(len(list.Items), start+inSentence)] {
		short.Items = append(short.Items, key(item))
	}
	return short
}

func (e *explainer) holderName(h read.Holder) string {
	if h.Player != "" {
		return playerLabel(h.Player)
	}
	return e.peerName(h.Peer)
}

func (e *explainer) peerName(peer int) string { return e.Match.Peers[peer].Log.Name }

func playerLabel(player string) string {
	player = dissect.Printable(player)
	if player != "" && player[0] <= '9' {
		return "player " + player
	}
	return player
}

// groupsOf returns the places of the holders that agree, the largest group first.
func groupsOf(c *read.Change) (groups [][]int) {
	for i, h := range c.Holders {
		if h.Group == len(groups) {
			groups = append(groups, nil)
		}
		groups[h.Group] = append(groups[h.Group], i)
	}
	slices.SortStableFunc(groups, func(a, b []int) int { return len(b) - len(a) })
	return groups
}

// majority returns the group that most of three or more holders are in, or -1.
func majority(c *read.Change) int {
	if largest := groupsOf(c)[0]; len(c.Holders) > 2 && 2*len(largest) > len(c.Holders) {
		return c.Holders[largest[0]].Group
	}
	return -1
}

// versus words the values of a change: "200 at ann and cy, and 199 at bob".
func (e *explainer) versus(c *read.Change, preposition string) string {
	const mostGroups = 3
	texts, groups := contrast(c, inSentence), groupsOf(c)
	var clauses []string
	for _, group := range groups[:min(len(groups), mostGroups)] {
		var names []string
		for _, i := range group {
			names = append(names, e.holderName(c.Holders[i]))
		}
		text := texts[group[0]]
		if text == "" {
			text = "absent"
		}
		clauses = append(clauses, fmt.Sprintf("%s %s %s", text, preposition, series(names)))
	}
	if len(groups) > mostGroups {
		clauses = append(clauses, "yet otherwise elsewhere")
	}
	if len(c.Holders) == 2 {
		return strings.Join(clauses, " and ")
	}
	return strings.Join(clauses[:len(clauses)-1], ", ") + ", and " + clauses[len(clauses)-1]
}

// nameOf is a change's path, safe for a terminal.
func nameOf(c *read.Change) string {
	if name := c.Name(); name != "" {
		return dissect.Printable(name)
	}
	return "the text"
}

// cells sets the holders' values under their peers.
func (e *explainer) cells(c *read.Change) []desync.PeerCell {
	cells, most := make([]desync.PeerCell, len(e.Match.Peers)), majority(c)
	for i, text := range contrast(c, inTable) {
		if text == "" {
			text = "(absent)"
		}
		if h := c.Holders[i]; cells[h.Peer].Value != "" {
			cells[h.Peer].Value += " / " + text
		} else {
			cells[h.Peer] = desync.PeerCell{Value: text, Odd: most >= 0 && h.Group != most}
		}
	}
	return cells
}

// flagValue writes the name of a field as --ignore and --role take it.
func flagValue(c *read.Change) string {
	var names []string
	for i, step := range c.Path {
		isOwner := i == 0 && len(c.Path) > 1 && (step.Name == "rows" || strings.HasPrefix(c.Path[1].Name, "["))
		if step.Kind == value.ByName && step.Name != "" && step.Name[0] != '[' && !isOwner {
			name, _, _ := strings.Cut(step.Name, "#")
			names = append(names, name[strings.LastIndex(name, "].")+1:])
		}
	}
	if len(names) == 0 {
		names = []string{c.Part.Name}
	}
	if c.Part.Name == read.Lines && len(names) > 1 {
		names = names[len(names)-1:]
	}
	return ticklog.ShellWord(strings.TrimPrefix(strings.Join(names, "."), "."))
}
