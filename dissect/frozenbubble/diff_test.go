package frozenbubble_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func diff(t *testing.T, captures ...prototest.Capture) *desync.Result {
	t.Helper()
	return prototest.Diff(t, analyze.Options{}, captures...)
}

// alertsOf is much faster than run, which builds every message's fields.
func alertsOf(t *testing.T, c prototest.Capture) (alerts []dissect.Alert) {
	t.Helper()
	prototest.Diff(t, analyze.Options{Observer: analyze.Observer{Alert: func(a dissect.Alert) { alerts = append(alerts, a) }}}, c)
	return alerts
}

// outcome words a result as cases.tsv does: verdict, cause and tick.
func outcome(r *desync.Result) string {
	if r.Verdict != desync.Desync {
		return string(r.Verdict)
	}
	first := r.Matches[0].Differences[0]
	return fmt.Sprintf("desync %s %d", first.Cause, first.Tick)
}

// scrambled returns the captures in another order, with unequal clocks.
func scrambled(random *rand.Rand, captures []prototest.Capture) []prototest.Capture {
	captures = slices.Clone(captures)
	random.Shuffle(len(captures), func(i, j int) { captures[i], captures[j] = captures[j], captures[i] })
	for i := range captures {
		captures[i] = captures[i].Shift(time.Duration(random.Int64N(int64(2*time.Hour))) - time.Hour)
	}
	return captures
}

func TestCases(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 2)), 0
	for line := range strings.Lines(string(prototest.File(t, "cases.tsv"))) {
		row := strings.Split(line, "\t")
		folder, isOurs := strings.CutPrefix(row[0], "frozen-bubble/")
		if !isOurs {
			continue
		}
		rows++
		var captures []prototest.Capture
		for name := range strings.FieldsSeq(row[1]) {
			captures = append(captures, sample(t, folder+"/"+name))
		}
		for range 8 {
			if r, want := diff(t, captures...), strings.TrimSpace(strings.Join(row[2:5], " ")); outcome(r) != want || len(r.Matches) != 1 {
				t.Errorf("%s: got %s in %d matches, want %s in one", folder, r.Summary, len(r.Matches), want)
			}
			captures = scrambled(random, captures)
		}
	}
	if rows == 0 {
		t.Error("cases.tsv has no row for this protocol")
	}
}

func TestTheServersCaptureNamesTheHop(t *testing.T) {
	r := diff(t, sample(t, "c-altered-fire/dave.pcap"), sample(t, "c-altered-fire/server.pcap"), sample(t, "c-altered-fire/carol.pcap"))
	first := r.Matches[0].Differences[0]
	var frames []int
	for _, v := range first.Views {
		frames = append(frames, v.Frame)
	}
	if first.Player != "carol" || !slices.Equal(frames, []int{259, 463, 465, 215}) || strings.Contains(first.Hop, "carol") {
		t.Errorf("got player %s, frames %v, hop %q", first.Player, frames, first.Hop)
	}
}

var seeds = flag.Uint64("seeds", 100, "how many sets of damaged captures to compare")

// damaged returns what a capture that began late, ended early or dropped packets would hold.
func damaged(random *rand.Rand, c prototest.Capture) prototest.Capture {
	start, end, dropOneIn := 0, len(c.Packets), []int{0, 0, 10, 100, 500}[random.IntN(5)]
	if random.IntN(2) == 0 {
		start = random.IntN(end * 2 / 3)
	}
	if random.IntN(2) == 0 {
		end -= random.IntN(end - start)
	}
	hole := random.IntN(2 * len(c.Packets))
	holeEnd := hole + random.IntN(len(c.Packets)/3)
	return c.Keep(func(i int) bool {
		return i >= start && i < end && (i < hole || i >= holeEnd) && (dropOneIn == 0 || random.IntN(dropOneIn) > 0)
	})
}

func TestDamagedCapturesOfASoundMatch(t *testing.T) {
	attacks, rounds := recorded(t, "f-attacks/gina.pcap"), recorded(t, "a-clean-lan/alice.pcap")
	chop := rand.New(rand.NewPCG(3, 4))
	matches := [][]prototest.Capture{
		{sample(t, "a-clean-lan/alice.pcap"), sample(t, "a-clean-lan/bob.pcap"), sample(t, "a-clean-lan/server.pcap")},
		{sample(t, "f-attacks/gina.pcap"), sample(t, "f-attacks/hugo.pcap")},
		stage{script: withThird(rounds), ids: "\x05, ", options: "CHAINREACTION:1", port: 50000}.play(),
		stage{script: withThird(attacks), ids: "ABC", version: "1.3"}.play(),
		stage{script: attacks, chop: chop}.play(),
	}
	agreed := 0
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(seed, 5))
		captures := scrambled(random, matches[seed%uint64(len(matches))])
		captures = captures[:2+random.IntN(len(captures)-1)]
		for i := range captures {
			captures[i] = damaged(random, captures[i])
		}
		r := diff(t, captures...)
		if r.Verdict == desync.Desync {
			t.Errorf("seed %d: %s", seed, r.Summary)
		}
		if r.Verdict == desync.Agree {
			agreed++
		}
		for _, a := range alertsOf(t, captures[0]) {
			if strings.HasPrefix(a.Code, "frozenbubble.") {
				t.Errorf("seed %d: frame %d of %s: %s: %s", seed, a.Frame, captures[0].Name, a.Code, a.Text)
				break
			}
		}
	}
	t.Logf("%d of %d could be compared", agreed, *seeds)
	if agreed < int(*seeds)/2 {
		t.Errorf("only %d of %d runs could be compared", agreed, *seeds)
	}
}

func TestFaultsAmongThreePlayers(t *testing.T) {
	script := withThird(recorded(t, "f-attacks/gina.pcap"))
	random := rand.New(rand.NewPCG(6, 7))
	flipLast := func(body string) string { return body[:len(body)-1] + string(body[len(body)-1]^1) }
	for name, test := range map[string]struct {
		from, to int
		code     byte
		n        int
		change   func(string) string
		cause    desync.Cause // none for a cosmetic fault
	}{
		"shot removed":       {1, 2, 'f', 7, remove, desync.Missing},
		"landing removed":    {0, 1, 's', 12, remove, desync.Missing},
		"bubble removed":     {0, 2, 'b', 1, remove, desync.Missing},
		"ready removed":      {2, 0, 'n', 1, remove, desync.Missing},
		"attack removed":     {1, 0, 'g', 2, remove, desync.Missing},
		"shot's colour":      {2, 1, 'f', 20, flipLast, desync.Altered},
		"first colour":       {0, 1, 'N', 1, flipLast, desync.Altered},
		"bubble's colour":    {0, 2, 'b', 20, flipLast, desync.Altered},
		"penalty's row":      {1, 2, 'M', 2, flipLast, desync.Altered},
		"attack's count":     {0, 1, 'g', 1, flipLast, desync.Altered},
		"shot becomes aim":   {1, 0, 'f', 4, becomes("a1.54"), desync.Altered},
		"aim becomes attack": {1, 0, 'a', 90, becomes("gada:2"), desync.Altered},
		"aim changed":        {0, 2, 'a', 100, flipLast, ""},
		"aim removed":        {1, 2, 'a', 200, remove, ""},
		"key removed":        {2, 0, 'r', 30, remove, ""},
		"shot's angle":       {1, 0, 'f', 3, replace(".", ".0"), ""},
	} {
		tick := nth(script, test.from, test.code, test.n)
		captures := stage{script: script, ids: "\x07\x05\xe0", port: 4242, tamper: tampering{test.from, test.to, tick, test.change}}.play()
		sender, receiver, bystander, server := captures[test.from], captures[test.to], captures[3-test.from-test.to], captures[3]
		for _, given := range [][]prototest.Capture{captures, captures[:3], {sender, receiver}, {server, receiver}, {server}} {
			r := diff(t, scrambled(random, given)...)
			m := r.Matches[0]
			switch {
			case test.cause == "" && len(given) == 1:
				if r.Verdict == desync.Desync {
					t.Errorf("%s, at the server: %s", name, r.Summary)
				}
			case test.cause == "":
				if r.Verdict != desync.Agree || len(m.Warnings) != 1 {
					t.Errorf("%s, in %d captures: got %s with warnings %q, want agreement and a warning", name, len(given), r.Summary, m.Warnings)
				}
			case r.Verdict != desync.Desync:
				t.Errorf("%s, in %d captures: %s", name, len(given), r.Summary)
			case outcome(r) != fmt.Sprintf("desync %s %d", test.cause, tick) || m.Differences[0].Player != nicks[test.from] || m.Differences[0].Count != 1:
				t.Errorf("%s, in %d captures: got %s (%d ticks), want only %s at %s's tick %d", name, len(given), r.Summary, m.Differences[0].Count, test.cause, nicks[test.from], tick)
			}
		}
		if r := diff(t, sender, bystander); r.Verdict != desync.Agree {
			t.Errorf("%s, without the receiver: %s", name, r.Summary)
		}
	}
}

func TestAMessageRepeatedOnTheWay(t *testing.T) {
	script := recorded(t, "f-attacks/gina.pcap")
	tick := nth(script, 0, 'g', 1)
	captures := stage{script: script, tamper: tampering{0, 1, tick, func(body string) string { return body + "\n\x05" + body }}}.play()
	if r := diff(t, captures[:2]...); r.Verdict != desync.Desync || r.Matches[0].Differences[0].Tick-tick > 1 {
		t.Errorf("got %s, want a desync at tick %d", r.Summary, tick)
	}
}

func TestAFaultIsFoundInCapturesThatBeganLate(t *testing.T) {
	carol, dave := sample(t, "c-altered-fire/carol.pcap"), sample(t, "c-altered-fire/dave.pcap")
	late := func(c prototest.Capture) prototest.Capture { return c.Keep(func(i int) bool { return i > 150 }) }
	for name, captures := range map[string][]prototest.Capture{
		"receiver": {carol, late(dave)}, "sender": {late(carol), dave}, "both": {late(carol), late(dave)},
	} {
		r := diff(t, captures...)
		if got := outcome(r); !strings.HasPrefix(got, "desync altered") || name != "both" && got != "desync altered 76" {
			t.Errorf("late %s: %s", name, r.Summary)
		}
	}
}

func TestOtherMatchesAreNotCompared(t *testing.T) {
	first := stage{script: recorded(t, "f-attacks/gina.pcap")}.play()
	rematch := stage{script: recorded(t, "a-clean-lan/alice.pcap"), options: "CHAINREACTION:1"}.play()
	for _, pair := range [][2]int{{0, 1}, {1, 0}, {0, 0}, {0, 2}, {2, 1}, {2, 2}} {
		other := rematch[pair[1]]
		other.Name = "rematch-" + other.Name
		if r := diff(t, first[pair[0]], other); r.Verdict != desync.Inconclusive {
			t.Errorf("%s and %s: %s", first[pair[0]].Name, other.Name, r.Summary)
		}
	}
}

func TestARematchWithTheSameRoster(t *testing.T) {
	script := recorded(t, "f-attacks/gina.pcap")
	tick := nth(script, 1, 'f', 9)
	captures := stage{script: recorded(t, "a-clean-lan/alice.pcap"), options: "CHAINREACTION:1"}.play()
	for i, rematch := range (stage{script: script, firstPort: 9, tamper: tampering{1, 0, tick, remove}}).play() {
		captures[i].Packets = append(captures[i].Packets, rematch.Shift(time.Minute).Packets...)
	}
	for _, given := range [][]prototest.Capture{captures, captures[:2]} {
		r := diff(t, given...)
		if outcome(r) != fmt.Sprint("desync missing ", tick) || len(r.Matches) != 2 || r.Matches[1].Verdict != desync.Agree {
			t.Errorf("%d captures: got %d matches and %s", len(given), len(r.Matches), r.Summary)
		}
	}
}

func TestOfTwoEqualMessagesTheTimesShowWhichWasRemoved(t *testing.T) {
	script := recorded(t, "f-attacks/gina.pcap")
	tick := nth(script, 0, 'g', 1)
	at := slices.IndexFunc(script, func(s said) bool { return s.player == 0 && s.body[0] == 'g' })
	script[at].at -= 5 * time.Millisecond
	script = slices.Insert(script, at+1, said{script[at].at + 5*time.Millisecond, 0, script[at].body})
	for removed := tick; removed <= tick+1; removed++ {
		captures := stage{script: script, tamper: tampering{0, 1, removed, remove}}.play()
		for _, given := range [][]prototest.Capture{captures, {captures[0], captures[1].Shift(time.Hour)}, captures[2:]} {
			if r := diff(t, given...); outcome(r) != fmt.Sprint("desync missing ", removed) {
				t.Errorf("%d captures: got %s, want tick %d", len(given), r.Summary, removed)
			}
		}
	}
}

// A last message that never came may still have been on its way, or be missing
// only from the capture. It is in doubt once its receiver has stayed on for long.
func TestALastMessageThatNeverCame(t *testing.T) {
	script := recorded(t, "f-attacks/gina.pcap")
	last := script[len(script)-1].at + time.Second
	script = append(script, said{last, 0, "Fada"})
	for stays, want := range map[time.Duration]string{
		time.Second:     "; no capture shows the last 1 message of ada reaching bo.",
		3 * time.Second: "Inconclusive: at 1 tick, the inputs of ada to bo had not come long after they were sent",
	} {
		captures := stage{script: append(slices.Clone(script), said{last + stays, 1, "p"}), tamper: tampering{0, 1, nth(script, 0, 'F', 1), remove}}.play()
		for _, given := range [][]prototest.Capture{captures, captures[:2]} {
			if r := diff(t, given...); !strings.Contains(r.Summary, want) || strings.Contains(r.Matches[0].Advice, "ends, so any desync") {
				t.Errorf("%d captures, %s on: %s %s", len(given), stays, r.Summary, r.Matches[0].Advice)
			}
		}
	}
}
