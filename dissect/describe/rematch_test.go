package describe_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var evenings = flag.Int("evenings", 40, "how many series of matches TestRematches plays")

// evening is up to three matches of arena, one after the other, of which one may desync.
type evening struct {
	description string
	captures    []prototest.Capture
	want        string
}

func playEvening(random *rand.Rand) evening {
	e, n := evening{description: arena, want: "agree"}, network{}
	hasSums := random.IntN(3) > 0
	if !hasSums {
		e.description = strings.Replace(e.description, ", state: {player: seat, tick: turn, value: sum}", "", 1)
	}
	if random.IntN(2) == 0 {
		e.description = strings.Replace(e.description, ", setup: seed", "", 1)
	}
	r := round{hosts: []byte{1, 2, 3}[:2+random.IntN(2)], viaServer: random.IntN(2) == 0}
	observers, count := r.hosts, 2+random.IntN(2)
	faulty := random.IntN(2 * count)
	for i := range count {
		r.seed, r.last, r.alterAt, r.divergeAt = byte(random.IntN(2)*i), 100+random.IntN(500), 0, 0
		switch {
		case i == faulty && r.viaServer:
			r.alterAt = 20 + random.IntN(r.last-30)
			e.want = fmt.Sprint("altered ", r.alterAt)
		case i == faulty && hasSums:
			r.divergeAt = 20*random.IntN(r.last/20) + 19
			e.want = fmt.Sprint("state ", r.divergeAt)
		}
		n.play(r)
		r.start += time.Duration(r.last)*tickTime + []time.Duration{3 * tickTime, 700 * time.Millisecond, 3 * time.Second, time.Minute}[random.IntN(4)]
		if r.viaServer && random.IntN(3) == 0 {
			r.hosts, observers = []byte{byte(11 + 10*i), byte(12 + 10*i)}, []byte{server}
		}
	}
	e.captures = n.captures(observers...)
	return e
}

func TestRematches(t *testing.T) {
	undecided := 0
	for seed := range uint64(*evenings) {
		e := playEvening(rand.New(rand.NewPCG(seed, 7)))
		r := prototest.Diff(t, described(t, e.description), e.captures...)
		if r.Verdict == desync.Inconclusive {
			undecided++
		} else if outcome(r) != e.want {
			t.Errorf("seed %d: %s; want %s", seed, r.Summary, e.want)
		}
	}
	t.Logf("%d of %d are inconclusive", undecided, *evenings)
	if undecided > *evenings/8 {
		t.Fail()
	}
}

func TestRematchWhereverTheTicksStood(t *testing.T) {
	text := strings.Replace(arena, ", setup: seed", "", 1)
	for last, want := range map[int]string{
		200: "agree", 248: "agree", 255: "agree", 280: "agree", 400: "agree",
		260: "inconclusive", // its first ticks pass for resends
	} {
		n := network{}
		n.play(round{hosts: []byte{1, 2}, last: last})
		n.play(round{start: time.Duration(last+3) * tickTime, hosts: []byte{1, 2}, seed: 1, last: 300})
		found := prototest.Run(t, described(t, text), n.captures(1, 2)...)
		if r := found.Result; outcome(r) != want || len(r.Matches) != 2 || found.Codes()["arena.desync"] > 0 {
			t.Errorf("after %d ticks: %s in %d matches, %v; want %s in 2", last, r.Summary, len(r.Matches), found.Codes(), want)
		}
	}
}

func TestResendsAtAWrapAreNoRematch(t *testing.T) {
	sent, got := network{}, network{}
	for tick := range 900 {
		copies := []int{tick}
		if behind := tick % 256; tick > 256 && behind < 40 && behind%10 == 9 { // all since the wrap, in a burst
			for old := range behind {
				copies = slices.Insert(copies, old, tick-behind+old)
			}
		}
		for i, number := range copies {
			for seat := range byte(2) {
				at, key := time.Duration(tick)*tickTime+time.Duration(i)*time.Microsecond, byte(number/7)+seat
				sent.send(at, 1+seat, 2-seat, byte(number), key)
				if number == 850 && seat == 0 {
					key++
				}
				got.send(at, 1+seat, 2-seat, byte(number), key)
			}
		}
	}
	r := prototest.Diff(t, described(t, sparse), append(sent.captures(1), got.captures(2)...)...)
	if outcome(r) != "altered 850" || len(r.Matches) != 1 {
		t.Errorf("%s in %d matches", r.Summary, len(r.Matches))
	}
}

func TestPeerThatFollowsToTheNextMatchLate(t *testing.T) {
	for _, last := range []int{180, 230, 300, 440} {
		n := network{}
		for seat := range byte(2) {
			r := round{hosts: []byte{1, 2}, last: last + 40*int(seat)}
			r.speak(n, seat, 1+seat, 2-seat)
			r.start, r.seed, r.last, r.divergeAt = time.Duration(r.last+3)*tickTime, 1, 300, 270
			r.speak(n, seat, 1+seat, 2-seat)
		}
		if r := prototest.Diff(t, described(t, arena), n.captures(1, 2)...); outcome(r) != "state 279" || len(r.Matches) != 2 {
			t.Errorf("after %d ticks: %s in %d matches", last, r.Summary, len(r.Matches))
		}
	}
}

func TestAPauseSplitsNoMatch(t *testing.T) {
	sent, got := network{}, network{}
	for tick := range 900 {
		at := time.Duration(tick) * tickTime
		if tick > 300 {
			at += 3 * time.Second
		}
		for seat := range byte(2) {
			key := byte(tick/7) + seat
			sent.send(at, 1+seat, 2-seat, byte(tick), key)
			if tick == 820 && seat == 0 {
				key++
			}
			got.send(at, 1+seat, 2-seat, byte(tick), key)
		}
	}
	r := prototest.Diff(t, described(t, sparse), append(sent.captures(1), got.captures(2)...)...)
	if outcome(r) != "altered 820" || len(r.Matches) != 1 {
		t.Errorf("%s, in %d matches", r.Summary, len(r.Matches))
	}
}

func TestAQuickRematchNearAWrapInACaptureThatLacksTheFirstSeed(t *testing.T) {
	for last := 760; last < 790; last += 3 {
		n := network{}
		n.play(round{hosts: []byte{1, 2}, last: last})
		n.play(round{start: time.Duration(last+25) * tickTime, hosts: []byte{1, 2}, seed: 1, last: 300})
		captures := n.captures(1, 2)
		captures[1] = captures[1].Keep(func(i int) bool { return i > 500 })
		if r := prototest.Diff(t, described(t, strings.Replace(arena, ", state: {player: seat, tick: turn, value: sum}", "", 1)), captures...); outcome(r) != "agree" || len(r.Matches) != 2 {
			t.Errorf("after %d ticks: %s, in %d matches", last, r.Summary, len(r.Matches))
		}
	}
}

func TestInputsThatEndAtTheServerClearNoNetwork(t *testing.T) {
	n := network{}
	n.play(round{hosts: []byte{1, 2}, last: 300, viaServer: true, divergeAt: 200})
	text := strings.Replace(arena, ", input: {player: seat, tick: turn, value: keys, relayed: true}", "", 1)
	r := prototest.Diff(t, described(t, text), n.captures(1, 2, server)...)
	if m := r.Matches[0]; outcome(r) != "state 219" || m.Complete || m.Differences[0].Blame != desync.BlameUnknown {
		t.Errorf("%s: complete %v, blame %s", r.Summary, m.Complete, m.Differences[0].Blame)
	}
}
