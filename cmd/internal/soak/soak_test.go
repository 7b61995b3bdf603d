package soak

import (
	"slices"
	"strconv"
	"testing"

	"github.com/tickshark/tickshark/dissect/desync"
)

func TestFoldersComeInOrderAndACrashIsOneError(t *testing.T) {
	var names, got []string
	for i := range 200 {
		names = append(names, strconv.Itoa(i))
	}
	var tally Tally
	for folder := range Compare(names, func(f *Folder) error {
		if f.Name == "77" {
			panic("a fault")
		}
		change := desync.Change{Name: "units[id=" + f.Name + "].x"}
		difference := desync.Difference{Cause: desync.State, Changes: []desync.Change{{Name: "ping", Cosmetic: true}, change}}
		f.Result = &desync.Result{Verdict: desync.Desync, Matches: []desync.Match{{Differences: []desync.Difference{difference}}}}
		return nil
	}) {
		got = append(got, folder.Name)
		tally.Add(folder)
	}
	if !slices.Equal(got, names) || tally.Verdicts[Failed] != 1 {
		t.Errorf("got %v, with the verdicts %v", got, tally.Verdicts)
	}
	if groups := tally.Groups(); len(groups) != 1 || groups[0].Field != "units[].x" || len(groups[0].Folders) != 199 {
		t.Errorf("%d groups, the first of kind %v", len(groups), groups[0].Kind)
	}
}

func TestCoverageLowersOnlyAnAgreement(t *testing.T) {
	for _, c := range []struct {
		verdict  desync.Verdict
		compared int
		want     desync.Verdict
	}{{desync.Agree, 810, desync.Agree}, {desync.Agree, 809, desync.Inconclusive}, {desync.Desync, 49, desync.Desync}} {
		result := &desync.Result{Verdict: c.verdict, Matches: []desync.Match{{Verdict: c.verdict, ComparedTicks: c.compared, HeldTicks: 900}}}
		if got := RequireCoverage(result, 0.9); got.Verdict != c.want || got.Matches[0].Verdict != c.want {
			t.Errorf("%s on %d of 900 ticks became %s, want %s", c.verdict, c.compared, got.Verdict, c.want)
		}
	}
}

func TestSourceNames(t *testing.T) {
	for name, want := range map[string]bool{
		"a.pcap": true, "A.PCAPNG.zst": true, "a.pcap12": true, "a.log.1.gz": true, "a.state.jsonl": true,
		"truth.json": false, "._a.pcap": false, "a.keylog": false, "game.yaml": false, "a.pcap.sha256": false,
	} {
		if got := IsSourceName("soak/" + name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
