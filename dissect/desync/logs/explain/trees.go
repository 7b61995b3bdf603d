package explain

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/tree"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

func (e *explainer) gameState() *desync.GameState {
	state := &desync.GameState{Tick: e.Findings.First, NoTicks: e.Match.Peers[0].Log.HasNoTicks, Trees: &trees{e}}
	if e.Outcome.First != nil {
		state.Tick = e.Outcome.First.Tick()
	} else if tick, ok := e.Match.Step(ticklog.SetupTick, 1); ok && e.Findings.Ticks == 0 {
		state.Tick = tick
	}
	for peer := range e.Match.Peers {
		state.Peers = append(state.Peers, e.peerName(peer))
	}
	for _, h := range e.Findings.Histories {
		if e.isNoise[read.Part{Class: h.First.Part.Class, Name: h.Name}] {
			name := dissect.Printable(h.Name)
			if h.First.Part.Class == read.Input {
				name = e.subject(h)
			}
			state.SetAside = append(state.SetAside, desync.SetAside{Name: name, Reason: e.habit(h)})
		}
	}
	return state
}

// trees reads the peers' states when someone looks.
type trees struct{ *explainer }

// searchedBytes bounds what one search parses.
const searchedBytes = 256 << 20

func topName(part read.Part) string {
	switch {
	case part.Class != read.Input:
		return dissect.Printable(partName(part))
	case part.Name == read.AllPlayers:
		return "input"
	case part.Name == read.PlayersOrder:
		return part.Name
	}
	return "input of " + playerLabel(part.Name)
}

// place is a node before it is worded.
type place struct {
	names   []string
	depth   int // the steps from its part down
	values  []value.Value
	changes []*read.Change // at or below it
}

func (t *trees) tops(tick int64) (tops []place) {
	versions := t.Match.Versions(tick)
	c := t.Match.Compare(versions)
	for _, part := range read.PartsOf(versions) {
		p := place{names: []string{topName(part)}, depth: 1}
		for _, v := range versions {
			p.values = append(p.values, v.Get(part).Value)
		}
		for i := range c.Changes {
			if c.Changes[i].Part == part {
				p.changes = append(p.changes, &c.Changes[i])
			}
		}
		tops = append(tops, p)
	}
	return tops
}

func (p place) children() (all []place) {
	if !slices.ContainsFunc(p.values, value.Value.IsBranch) {
		return nil
	}
	below := map[string][]*read.Change{}
	for _, c := range p.changes {
		if len(c.Path) > p.depth {
			name := c.Path[p.depth].String()
			below[name] = append(below[name], c)
		}
	}
	pairings, _ := tree.Pair(p.values)
	for _, own := range pairings {
		name := own.Step.String()
		all = append(all, place{append(slices.Clip(p.names), dissect.Printable(name)), p.depth + 1, own.Values, below[name]})
	}
	return all
}

func (t *trees) nodes(places []place) []desync.Node {
	nodes := make([]desync.Node, len(places))
	for i, p := range places {
		n := desync.Node{Path: p.names, Cells: t.cellsOf(p), Differs: slices.ContainsFunc(p.changes, t.counts)}
		n.IsSetAside = len(p.changes) > 0 && !n.Differs
		if slices.ContainsFunc(p.values, func(v value.Value) bool { return v.IsBranch() && len(v.Items) > 0 }) {
			n.Children = func() []desync.Node { return t.nodes(p.children()) }
		}
		nodes[i] = n
	}
	return nodes
}

func (t *trees) cellsOf(p place) []desync.PeerCell {
	if i := slices.IndexFunc(p.changes, func(c *read.Change) bool { return len(c.Path) == p.depth }); i >= 0 {
		return t.cells(p.changes[i])
	}
	cells := make([]desync.PeerCell, len(p.values))
	for peer, v := range p.values {
		cells[peer].Value = show(v, inSentence)
	}
	return cells
}

func (t *trees) At(tick int64) []desync.Node {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	tops := t.tops(tick)
	if i := slices.IndexFunc(tops, func(p place) bool { return slices.ContainsFunc(p.values, ticklog.IsHeading) }); i >= 0 && len(tops) == 1 {
		if lines := tops[i].children(); len(lines) > 0 && !slices.ContainsFunc(tops[i].changes, func(c *read.Change) bool { return len(c.Path) == 1 }) {
			tops = lines
		}
	}
	return t.nodes(tops)
}

func (t *trees) Step(tick int64, by int) (int64, bool) { return t.Match.Step(tick, by) }

func (t *trees) NextDifference(tick int64, by int) (int64, bool) {
	return t.search(tick, by, func(tick int64) bool {
		return slices.ContainsFunc(t.Match.At(tick).Changes, func(c read.Change) bool { return t.counts(&c) })
	})
}

func (t *trees) FirstDifference(path []string) (int64, bool) {
	if len(t.Findings.Histories) == 0 {
		return 0, false
	}
	return t.search(t.Findings.Histories[0].Tick()-1, 1, func(tick int64) bool {
		p := t.find(tick, path)
		return slices.ContainsFunc(p.changes, t.counts) || len(p.changes) > 0 && !slices.ContainsFunc(p.values, value.Value.IsBranch)
	})
}

// search tries the ticks that the peers did not write alike.
func (t *trees) search(tick int64, by int, isFound func(int64) bool) (int64, bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	const perTick = 256 // what a small tick costs, in bytes
	tick, ok := t.Match.Step(tick, by)
	for size := 0; ok && size < searchedBytes; tick, ok = t.Match.Step(tick, by) {
		if c := t.Match.CursorAt(tick); !c.IsAlike() || c.Holders < len(t.Match.Peers) || t.Match.HasReports {
			size += c.Size() + perTick
			if isFound(tick) {
				return tick, true
			}
		}
	}
	return 0, false
}

// find returns the place of a path at a tick. It has no values if no peer has it.
func (t *trees) find(tick int64, path []string) (p place) {
	places := t.tops(tick)
	for depth, name := range path {
		i := slices.IndexFunc(places, func(p place) bool { return p.names[depth] == name })
		if i < 0 {
			return place{}
		}
		p = places[i]
		if depth+1 < len(path) {
			places = p.children()
		}
	}
	return p
}

func (t *trees) History(path []string, tick int64, n int) []desync.Moment {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	const mostBytes = 4 << 20
	n = min(n, max(1, mostBytes/(t.Match.CursorAt(tick).Size()+1)))
	for range n / 2 {
		if before, ok := t.Match.Step(tick, -1); ok {
			tick = before
		}
	}
	var rows []desync.Moment
	for ok := true; ok && n > 0; n-- {
		if p := t.find(tick, path); p.values != nil {
			rows = append(rows, desync.Moment{PeerRow: desync.PeerRow{Tick: tick, Cells: t.cellsOf(p)}, Differs: len(p.changes) > 0})
		}
		tick, ok = t.Match.Step(tick, 1)
	}
	return rows
}
