package flows_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/unknown/flows"
	"github.com/tickshark/tickshark/fixtures/invented"
)

func compare(t *testing.T, disclosure flows.Disclosure, captures ...prototest.Capture) []desync.Flow {
	t.Helper()
	recorder := flows.NewRecorder(nil)
	prototest.Diff(t, analyze.Options{Observer: analyze.Observer{Unclaimed: recorder.Add}}, captures...)
	comparison := recorder.Compare()
	prototest.Diff(t, analyze.Options{Observer: analyze.Observer{Unclaimed: comparison.Add}}, captures...)
	return comparison.Flows(disclosure)
}

// ends makes both hosts' captures of 100 rounds. Round 20 is lost on its way
// to the server, the client's capture misses round 30, and round 50 changes.
func ends(port uint16, text string) []prototest.Capture {
	const delay = 5 * time.Millisecond
	client, server := prototest.Client, netip.AddrPortFrom(prototest.Server.Addr(), port)
	a, b := prototest.Capture{Name: "a"}, prototest.Capture{Name: "b"}
	for round := range 100 {
		at := time.Duration(round) * 20 * time.Millisecond
		sent := fmt.Appendf(nil, "%03d %s", round, text)
		if round != 30 {
			a.UDP(at, client, server, sent)
		}
		if round == 50 {
			sent[len(sent)-1]++
		}
		if round != 20 {
			b.UDP(at+delay, client, server, sent)
		}
		answer := fmt.Appendf(nil, "%03d ok", round)
		b.UDP(at+delay+time.Millisecond, server, client, answer)
		a.UDP(at+2*delay+time.Millisecond, server, client, answer)
	}
	return []prototest.Capture{a, b.Shift(time.Hour)}
}

func TestAChangeIsToldFromALossAndAMiss(t *testing.T) {
	captures := ends(7000, "left")
	for range 2 {
		found := compare(t, flows.GameBytes, captures...)
		if len(found) != 1 || len(found[0].Changed) != 1 || len(found[0].Directions) != 2 {
			t.Fatalf("got %+v", found)
		}
		changed := found[0].Changed[0]
		if sent := changed.Views[0]; sent.Source != "a" || sent.Role != desync.Sent || sent.Value != "303530206c656674" || !slices.Equal(changed.Offsets, []int{7}) {
			t.Errorf("got %+v", changed)
		}
		up := found[0].Directions[slices.IndexFunc(found[0].Directions, func(d desync.Direction) bool { return d.FromSource == "a" })]
		if up.Lost != 1 || up.Unmatched != 1 || up.Delay.Round(time.Millisecond) != 5*time.Millisecond {
			t.Errorf("got %d lost, %d unmatched and a delay of %s", up.Lost, up.Unmatched, up.Delay)
		}
		slices.Reverse(captures)
	}
}

func TestOnlyAGamesBytesAreShown(t *testing.T) {
	for name, c := range map[string]struct {
		captures   []prototest.Capture
		disclosure flows.Disclosure
		isShown    bool
	}{
		"a service":       {ends(161, "public"), flows.GameBytes, false},
		"a password":      {ends(7000, "password=x"), flows.GameBytes, false},
		"beside the game": {ends(7000, "left"), flows.NoBytes, false},
		"asked for":       {ends(161, "password=x"), flows.AllBytes, true},
	} {
		changed := compare(t, c.disclosure, c.captures...)[0].Changed[0]
		if isShown := changed.Views[0].Value+changed.Views[1].Value != ""; isShown != c.isShown || len(changed.Offsets) != 1 {
			t.Errorf("%s: got %+v", name, changed)
		}
	}
}

func TestEveryCopyOfAnAlteredInputIsFound(t *testing.T) {
	for _, isStream := range []bool{false, true} {
		game := invented.NewGame(1)
		game.Players, game.IsStream, game.Loss, game.Length, game.Window, game.SendEvery = 2, isStream, 0, "fixed", 4, 1
		for fault, want := range map[invented.Fault]int{invented.Altered: game.Window, invented.State: 0} {
			match := game.Play(300, fault)
			found := compare(t, flows.GameBytes, prototest.Capture{Name: "a", Packets: match.Captures[0]}, prototest.Capture{Name: "b", Packets: match.Captures[1]})
			if len(found) != 1 || found[0].ChangedCount != want {
				t.Errorf("over TCP %t, with fault %q: want %d changed, got %+v", isStream, fault, want, found)
			}
		}
	}
}
