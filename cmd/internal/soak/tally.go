package soak

import (
	"regexp"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
)

// Tally sums up the folders. The zero Tally is empty.
type Tally struct {
	Folders  int
	Verdicts map[desync.Verdict]int
	groups   []*Group
	byKind   map[Kind]*Group
}

// Kind is what the desyncs of one bug tend to have in common.
type Kind struct {
	Cause desync.Cause
	// Field is the first that differs, with nothing between its brackets, since
	// a bug hits another unit each time. It is empty if none is known.
	Field string
}

// Group is the folders whose first differences are of one kind.
type Group struct {
	Kind
	Folders []string
	Blames  []desync.Blame // each once
	// Earliest is the folder that desyncs at the lowest tick, and so the
	// quickest to play again.
	Earliest            string
	FirstTick, LastTick int64 // the lowest and the highest of the folders'
	HasTicks            bool
}

var itemKey = regexp.MustCompile(`\[[^]]*]`)

// kindOf returns the kind of a difference.
func kindOf(d *desync.Difference) Kind {
	kind := Kind{Cause: d.Cause}
	if at := slices.IndexFunc(d.Changes, func(c desync.Change) bool { return !c.Cosmetic }); at >= 0 {
		kind.Field = itemKey.ReplaceAllString(d.Changes[at].Name, "[]")
	}
	return kind
}

// First returns the folder's first difference, or nil.
func (f *Folder) First() *desync.Difference {
	if f.Verdict() != desync.Desync || len(f.Result.Matches) == 0 || len(f.Result.Matches[0].Differences) == 0 {
		return nil
	}
	return &f.Result.Matches[0].Differences[0]
}

// Add counts a folder, and keeps nothing of it but its name.
func (t *Tally) Add(f *Folder) {
	if t.Verdicts == nil {
		t.Verdicts, t.byKind = map[desync.Verdict]int{}, map[Kind]*Group{}
	}
	t.Folders++
	t.Verdicts[f.Verdict()]++
	first := f.First()
	if first == nil {
		return
	}
	kind := kindOf(first)
	g := t.byKind[kind]
	if g == nil {
		g = &Group{Kind: kind, HasTicks: first.HasTick(), Earliest: f.Name, FirstTick: first.Tick, LastTick: first.Tick}
		t.byKind[kind], t.groups = g, append(t.groups, g)
	}
	if first.Tick < g.FirstTick {
		g.Earliest, g.FirstTick = f.Name, first.Tick
	}
	g.Folders, g.LastTick = append(g.Folders, f.Name), max(g.LastTick, first.Tick)
	if first.Blame != "" && !slices.Contains(g.Blames, first.Blame) {
		g.Blames = append(g.Blames, first.Blame)
	}
}

// Groups returns the desyncs by kind, the largest group first.
func (t *Tally) Groups() []*Group {
	return slices.SortedStableFunc(slices.Values(t.groups), func(a, b *Group) int { return len(b.Folders) - len(a.Folders) })
}

// Verdict is the gravest of the folders'.
func (t *Tally) Verdict() desync.Verdict {
	for _, verdict := range []desync.Verdict{desync.Desync, Failed, desync.Inconclusive} {
		if t.Verdicts[verdict] > 0 {
			return verdict
		}
	}
	return desync.Agree
}
