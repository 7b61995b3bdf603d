package tui

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/dissect/desync"
)

// desyncCases opens each set of sample captures that holds a desync, as diff does.
func desyncCases(t *testing.T, test func(t *testing.T, u user)) {
	const folder = "../fixtures/captures"
	table, err := os.ReadFile(filepath.Join(folder, "cases.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for row := range strings.Lines(string(table)) {
		cells := strings.Split(row, "\t")
		var names []string
		for file := range strings.FieldsSeq(cells[1]) {
			if name, ok := strings.CutSuffix(file, ".pcap"); ok {
				names = append(names, cells[0]+"/"+name)
			}
		}
		if cells[2] != "desync" || len(names) != len(strings.Fields(cells[1])) {
			continue
		}
		t.Run(cells[0], func(t *testing.T) {
			config := samples(t, names...)
			config.OpenDiff = true
			if strings.HasPrefix(cells[0], "own-protocol/") {
				protocol, err := describe.Load(filepath.Join(folder, "own-protocol", "skirmish.yaml"))
				if err != nil {
					t.Fatal(err)
				}
				config.Analysis.Protocols = []dissect.Protocol{protocol}
			}
			if u := explore(t, config); u.Result.Verdict == desync.Desync {
				test(t, u)
			}
		})
	}
}

func TestDiffOpensOnTheDesyncWithAllItsAdvice(t *testing.T) {
	desyncCases(t, func(t *testing.T, u user) {
		m, p := &u.Result.Matches[0], u.panes[diffView].(*diffPane)
		first := &m.Differences[0]
		if !strings.Contains(strings.Join(strings.Fields(u.text()), " "), u.brief(m.Advice)) {
			t.Errorf("the advice is cut:\n%s", u.text())
		}
		switch l := p.lanes[p.chosen]; {
		case l.index != pageOf(first):
			t.Errorf("it opens on the %s\n%s", l.title(), u.text())
		case l.lane != nil && p.lines[p.selected].First.Tick != first.Tick:
			t.Errorf("tick %d is selected\n%s", p.lines[p.selected].First.Tick, u.text())
		}
		if row, ok := u.place(u.firstDesync()); ok && row.Pos != u.cursor.Pos {
			t.Errorf("the cursor is at %v, and the desync at %v", u.cursor.Pos, row.Pos)
		}
		if marks := len(u.desyncs()); len(u.Result.Matches) == 1 && marks != len(m.Differences) {
			t.Errorf("%d marks for %d differences", marks, len(m.Differences))
		}
	})
}

func TestEvidenceSelectsNoGuard(t *testing.T) {
	desyncCases(t, func(t *testing.T, u user) {
		u.resize(400, 60)
		u.keys("e")
		first := &u.Result.Matches[0].Differences[0]
		for _, d := range u.panes[evidenceView].(*evidencePane).details {
			if len(d.lines) == 0 {
				continue
			}
			line := &d.lines[d.selected]
			if first.Cause == desync.Altered && isGuard(line.name) || len(d.marked) > 0 && !d.isMarked(line) {
				t.Errorf("%s is selected, and %v marked", line.path, d.marked)
			}
		}
	})
}

func TestPeersAreShownSideBySide(t *testing.T) {
	u := explore(t, samples(t, relayed...))
	m := &u.Result.Matches[0]
	first := &m.Differences[0]
	first.Blame, first.OddOneOut, m.ComparedTicks, m.HeldTicks = desync.BlameRelay, "zed", 999, 1000
	first.Peers = &desync.PeerTable{Rows: []desync.PeerRow{{Tick: first.Tick}}}
	for _, name := range slices.Concat(strings.Split("abcdefghijklmno", ""), []string{"zed"}) {
		first.Peers.Peers = append(first.Peers.Peers, name)
		first.Peers.Rows[0].Cells = append(first.Peers.Rows[0].Cells, desync.PeerCell{Value: "0x1234" + name, Odd: name == "zed"})
	}
	u.keys("5").sees("Blame: the relay. Odd one out: zed. Coverage: 99%", "ticks by peers", "of 16 fit", "≠ 0x1234zed")
}

func TestDiffShowsTheGuessAndTheFlowsOfAnUnknownGame(t *testing.T) {
	config := samples(t, "unknown/game-2/a", "unknown/game-2/b")
	config.OpenDiff = true
	config.Complete = func(_ context.Context, r *desync.Result) error {
		r.Guess = &desync.Guess{Summary: "Tick 7 differs.", Commands: []string{"tickshark infer -o game.yaml"}}
		r.Flows = []desync.Flow{{Transport: "udp", ChangedCount: 2, Directions: []desync.Direction{{Sent: 90, Lost: 3}}}}
		return nil
	}
	text := explore(t, config).text()
	for _, want := range []string{"INCONCLUSIVE", "Tick 7 differs.", "tickshark infer -o game.yaml", "2 packets changed", "90 sent, 3 lost"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
