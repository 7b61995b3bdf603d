package infer_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/describe"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/infer"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/fixtures/invented"
)

var (
	games     = flag.Int("games", 30, "how many games to invent")
	firstGame = flag.Uint64("first-game", 0, "the number of the first")
)

func inferFrom(t testing.TB, captures ...prototest.Capture) (*infer.Layout, error) {
	t.Helper()
	var sample infer.Sample
	prototest.Diff(t, analyze.Options{OnlyLayers: true, Observer: analyze.Observer{Unclaimed: sample.Add}}, captures...)
	return sample.Infer("game")
}

func mustInfer(t testing.TB, captures ...prototest.Capture) *infer.Layout {
	t.Helper()
	layout, err := inferFrom(t, captures...)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func described(t testing.TB, layout *infer.Layout) analyze.Options {
	t.Helper()
	protocol, err := describe.Parse("game.yaml", layout.Description)
	if err != nil {
		t.Errorf("%v\n%s", err, layout.Description)
		return analyze.Options{}
	}
	return analyze.Options{Protocols: []dissect.Protocol{protocol}}
}

// outcome is a verdict with its cause and tick, as in "altered at 407".
func outcome(result *desync.Result) string {
	if result.Verdict != desync.Desync {
		return string(result.Verdict)
	}
	first := result.Matches[0].Differences[0]
	return fmt.Sprintf("%s at %d", first.Cause, first.Tick)
}

func capturesOf(m invented.Match) (captures []prototest.Capture) {
	for i, packets := range m.Captures {
		captures = append(captures, prototest.Capture{Name: fmt.Sprintf("%c.pcap", 'a'+i), Packets: packets})
	}
	return captures
}

func truthOf(m invented.Match) string {
	if m.Fault == invented.None {
		return string(desync.Agree)
	}
	return fmt.Sprintf("%s at %d", m.Fault, m.Tick)
}

// TestInventedGames infers each game from all its captures, or for every fourth from one.
func TestInventedGames(t *testing.T) {
	right := 0
	for i := range uint64(*games) {
		game := invented.NewGame(*firstGame + i)
		match := game.Play(900, []invented.Fault{invented.None, invented.Altered, invented.State}[game.Seed%3])
		captures := capturesOf(match)
		from := captures
		if game.Seed%4 == 3 {
			from = captures[1:2]
		}
		layout := mustInfer(t, from...)
		result := prototest.Diff(t, described(t, layout), captures...)
		got, want := outcome(result), truthOf(match)
		if got == want {
			right++
			continue
		}
		t.Logf("game %d: got %s, want %s: %.150s", game.Seed, got, want, result.Summary)
		if *games == 1 {
			t.Logf("%+v\n%s", game, layout.Description)
		}
		if match.Fault == invented.None && result.Verdict == desync.Desync {
			t.Errorf("game %d: a desync in a sound match", game.Seed)
		}
	}
	if t.Logf("%d of %d are right", right, *games); 10*right < 9**games {
		t.Error("that is under nine in ten")
	}
}

func TestALongMatchIsSampled(t *testing.T) {
	game := invented.NewGame(1)
	game.Players, game.IsStream, game.SendEvery = 2, false, 1
	match := game.Play(24_000, invented.Altered)
	captures := capturesOf(match)
	layout := mustInfer(t, captures[0])
	if packets := len(captures[0].Packets); layout.Messages > packets/3 {
		t.Errorf("%d messages of %d were kept", layout.Messages, packets)
	}
	if got := outcome(prototest.Diff(t, described(t, layout), captures...)); got != truthOf(match) {
		t.Errorf("got %s, want %s\n%s", got, truthOf(match), layout.Description)
	}
}
