package fold

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tickshark/tickshark/dissect/desync"
)

func runs(random *rand.Rand, count, longest int) (rows []desync.Row) {
	for range count {
		status := desync.Status(random.IntN(4))
		for range 1 + random.IntN(longest) {
			rows = append(rows, desync.Row{Tick: int64(len(rows)), Status: status})
		}
	}
	return rows
}

func TestFoldsCoverEveryRowAndHideNoChange(t *testing.T) {
	for seed := range uint64(36) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := runs(random, 20, 1<<(seed%12))
		focus := random.IntN(2*len(rows)) - len(rows)
		next := 0
		for _, line := range Lines(slices.Values(rows), focus) {
			covered := rows[line.Index : line.Index+line.Count]
			switch {
			case line.Index != next || line.First.Tick != covered[0].Tick || line.Last.Tick != covered[line.Count-1].Tick:
				t.Fatalf("seed %d: row %d is followed by %+v", seed, next-1, line)
			case line.Count == 1:
			case slices.ContainsFunc(rows[line.Index-context:line.Index+line.Count+context], func(r desync.Row) bool { return r.Status != line.First.Status }):
				t.Fatalf("seed %d: the fold at %d is too near a change", seed, line.Index)
			case focus >= line.Index-window+2 && focus < line.Index+line.Count+window-2 && focus >= 0:
				t.Fatalf("seed %d: the fold at %d is too near the focus %d", seed, line.Index, focus)
			}
			next += line.Count
		}
		if next != len(rows) {
			t.Fatalf("seed %d: %d of %d rows are covered", seed, next, len(rows))
		}
	}
}

func TestLinesAreBounded(t *testing.T) {
	rows := runs(rand.New(rand.NewPCG(1, 0)), 20*maxRuns, 2)
	lines := Lines(slices.Values(rows), len(rows)/2)
	if len(lines) > 3*maxRuns+2*window || !slices.ContainsFunc(lines, func(l Line) bool { return l.IsMixed }) {
		t.Errorf("%d rows make %d lines", len(rows), len(lines))
	}
	if !slices.ContainsFunc(lines, func(l Line) bool { return l.Index == len(rows)/2 && l.Count == 1 }) {
		t.Error("the focus is folded")
	}
}
