package doom_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func diff(t *testing.T, captures ...prototest.Capture) *desync.Result {
	t.Helper()
	return prototest.Diff(t, analyze.Options{}, captures...)
}

// outcome writes a result as "agree" or "desync altered 600 player 0 forwardmove".
func outcome(r *desync.Result) string {
	if r.Verdict != desync.Desync {
		return string(r.Verdict)
	}
	d := r.Matches[0].Differences[0]
	if d.Cause == desync.Setup {
		return "desync setup"
	}
	text := fmt.Sprintf("desync %s %d player %s", d.Cause, d.Tick, d.Player)
	for _, change := range d.Changes {
		text += " " + change.Name
	}
	return text
}

func expect(t *testing.T, want string, captures ...prototest.Capture) *desync.Result {
	t.Helper()
	r := diff(t, captures...)
	if got := outcome(r); got != want {
		t.Errorf("got %s, want %s\n%s", got, want, r.Summary)
	}
	return r
}

func samples(t *testing.T, folder string, hosts ...string) (captures []prototest.Capture) {
	for _, host := range hosts {
		captures = append(captures, sample(t, folder, host))
	}
	return captures
}

func TestCasesInAnyOrderAndWithAnyClocks(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(3, 4)), 0
	for line := range strings.Lines(string(prototest.File(t, "cases.tsv"))) {
		row := strings.Split(line, "\t")
		folder, ok := strings.CutPrefix(row[0], "doom/")
		if !ok {
			continue
		}
		rows++
		want := strings.TrimSpace(strings.Join(row[2:5], " "))
		captures := samples(t, folder, strings.Fields(strings.ReplaceAll(row[1], ".pcap", ""))...)
		for range 2 * len(captures) {
			if got := outcome(diff(t, captures...)); !strings.HasPrefix(got+" ", want+" ") {
				t.Errorf("%s %s: got %s, want %s", folder, row[1], got, want)
			}
			captures = append(captures[1:], captures[0].Shift(time.Duration(random.Int64N(int64(48*time.Hour)))-24*time.Hour))
			if random.IntN(2) == 0 {
				slices.Reverse(captures)
			}
		}
	}
	if rows == 0 {
		t.Error("cases.tsv has no rows for Doom")
	}
}

func TestRealFaultsAreNamed(t *testing.T) {
	r := expect(t, "desync altered 600 player 0 forwardmove", samples(t, "altered", "alice", "server", "bob")...)
	d := r.Matches[0].Differences
	if c := d[0].Changes[0]; len(d) != 1 || d[0].LastTick != 600 || c.From != "50" || c.To != "41" || !strings.Contains(d[0].Hop, "bob") {
		t.Errorf("the differences are %+v", d)
	}
	expect(t, "desync altered 600 player 0 forwardmove", samples(t, "altered", "server", "bob")...)
	expect(t, "agree", samples(t, "altered", "alice", "server")...)
	expect(t, "inconclusive", samples(t, "dehacked", "bob")...) // which does not show the controller's program
	expect(t, "desync setup", samples(t, "dehacked", "server")...)
	for _, host := range []string{"alice", "bob", "server"} {
		expect(t, "desync contradicted 582 player 1", samples(t, "mixed-longtics", host)...)
	}
}

func TestConsistancyIsNoStateChecksum(t *testing.T) {
	if m := expect(t, "agree", samples(t, "clean", "alice", "bob")...).Matches[0]; m.States != 0 || m.Inputs < 2*880 {
		t.Errorf("%d inputs and %d states were compared", m.Inputs, m.States)
	}
}

func TestMadeUpFaults(t *testing.T) {
	faults := map[string]func(*command){
		"forwardmove": func(c *command) { c.forward ^= 1 },
		"sidemove":    func(c *command) { c.side ^= 1 },
		"angleturn":   func(c *command) { c.turn ^= 0x4000 },
		"buttons":     func(c *command) { c.buttons ^= 2 },
		"consistancy": func(c *command) { c.consistancy++ },
	}
	fields := []string{"forwardmove", "sidemove", "angleturn", "buttons", "consistancy"}
	for seed := range uint64(2 * *rounds) {
		t.Run(strconv.Itoa(int(seed)), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 7))
			p := plan{
				seed: seed, players: 2 + random.IntN(3), observers: random.IntN(2), ticdup: 1 + random.IntN(3), extratics: random.IntN(3),
				lowres: random.IntN(2) == 0, hosted: random.IntN(4) == 0, port: uint16(1024 + random.IntN(30000)),
			}
			if p.players > 2 && random.IntN(2) == 0 {
				p.leaves = map[int]int{2: 520 + random.IntN(50)}
			}
			hosts := slices.Clone(clientNames[:p.players+p.observers])
			if p.hosted {
				hosts[0] = "server"
			} else if random.IntN(2) == 0 {
				hosts = append(hosts, "server")
			}
			random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
			sound := play(p)
			expect(t, "agree", sound.captures(hosts...)...)
			expect(t, "agree", sound.from(sound.timeOf(200), hosts...)...)

			field := fields[random.IntN(len(fields))]
			c := change{tic: random.IntN(500), player: random.IntN(p.players), to: random.IntN(p.players + p.observers), apply: faults[field]}
			if c.to == c.player || p.hosted && c.to == 0 {
				c.to = toServer
			}
			if p.hosted && c.player == 0 && c.to == toServer {
				c.to = 1
			}
			p.changes = []change{c}
			expect(t, fmt.Sprintf("desync altered %d player %d %s", c.tic*p.ticdup, c.player, field), play(p).captures(hosts...)...)
		})
	}
}

func pushForward(c *command) { c.forward = 99 }

func TestHopIsNamed(t *testing.T) {
	for to, want := range map[int][]string{toServer: {"between ben", "and the server"}, 2: {"between the server", "and cat"}} {
		s := play(plan{players: 3, extratics: 1, changes: []change{{300, 1, to, pushForward}}})
		r := expect(t, "desync altered 300 player 1 forwardmove", s.captures("ann", "ben", "cat", "server")...)
		if hop := r.Matches[0].Differences[0].Hop; !strings.Contains(hop, want[0]) || !strings.Contains(hop, want[1]) {
			t.Errorf("the hop is %q, want one from %s to %s", hop, want[0], want[1])
		}
	}
}

func TestChatOnlyWarns(t *testing.T) {
	s := play(plan{extratics: 1, changes: []change{{300, 0, 1, func(c *command) { c.chat = 'x' }}}})
	if m := expect(t, "agree", s.captures("ann", "ben")...).Matches[0]; len(m.Warnings) != 1 {
		t.Errorf("the warnings are %q, want one", m.Warnings)
	}
}

func TestFineTurnsAreContradictedOnlyAtLowResolution(t *testing.T) {
	expect(t, "agree", play(plan{fineTurner: 2}).captures("ann", "ben")...)
	s := play(plan{players: 3, lowres: true, fineTurner: 3, ticdup: 2, extratics: 1})
	tic := 1
	for turns := s.inputs[2]; turns[tic].turn == turns[tic-1].turn || turns[tic].turn/256 != turns[tic-1].turn/256; {
		tic++
	}
	expect(t, fmt.Sprintf("desync contradicted %d player 2", 2*tic), s.captures("ann", "ben", "cat")...)
}

func TestSetup(t *testing.T) {
	s := play(plan{players: 3, patched: map[int]bool{2: true}})
	expect(t, "desync setup", s.captures("ann", "cat")...)
	expect(t, "agree", s.captures("ann", "ben")...)

	t.Run("a visitor's data does not count", func(t *testing.T) {
		s := play(plan{patched: map[int]bool{5: true}})
		s.up(100*time.Millisecond, 5, s.syn(5), s.syn(5))
		s.down(101*time.Millisecond, 5, s.waitingData(5, 0), s.waitingData(5, 0))
		s.exchange(150*time.Millisecond, 5, s.up, s.down, []byte{0, 8}, []byte{0, 9})
		expect(t, "agree", s.captures("ann", "ben", "server")...)
	})
	t.Run("settings changed on the way", func(t *testing.T) {
		s := play(plan{})
		i := slices.IndexFunc(s.seen["ben"], func(d datagram) bool { return slices.Equal(d.data, s.gameStart(2, 2, 1)) })
		s.seen["ben"][i].data = s.gameStart(2, 2, 1)
		s.seen["ben"][i].data[11]++ // the skill
		expect(t, "desync setup", s.captures("ann", "ben")...)
	})
}

func TestMatchesInARow(t *testing.T) {
	for name, second := range map[string]plan{
		"new client ports":  {clientPort: 41000},
		"same client ports": {},
		"another format":    {lowres: true, ticdup: 2, players: 3},
	} {
		for _, noGoodbye := range []bool{false, true} {
			t.Run(fmt.Sprint(name, noGoodbye), func(t *testing.T) {
				first := plan{tics: 300, extratics: 1, noGoodbye: noGoodbye}
				second.seed, second.startAt, second.extratics, second.changes = 1, 10*time.Second, 1, nil
				for _, hosts := range [][]string{{"ann", "ben"}, {"ann", "ben", "server"}} {
					if r := expect(t, "agree", play(first, second).captures(hosts...)...); len(r.Matches) != 2 {
						t.Errorf("%d matches, want 2", len(r.Matches))
					}
				}
				second.changes = []change{{150, 0, 1, pushForward}}
				want := fmt.Sprintf("desync altered %d player 0 forwardmove", 150*max(1, second.ticdup))
				expect(t, want, play(first, second).captures("ann", "ben")...)
			})
		}
	}
}

func TestRepeatedGameStartIsNoNewMatch(t *testing.T) {
	s := play(plan{extratics: 1})
	for _, tic := range []int{35, 70} {
		s.inject(s.timeOf(tic), 1, s.gameStart(2, 2, 1))
	}
	if r := expect(t, "agree", s.captures("ann", "ben")...); len(r.Matches) != 1 || r.Matches[0].Inputs != 2*s.tics {
		t.Errorf("%d matches; %s", len(r.Matches), r.Summary)
	}
}

func TestGameDataBeforeGameStart(t *testing.T) {
	s := play(plan{lowres: true, extratics: 1, changes: []change{{300, 0, 1, pushForward}}})
	i := slices.IndexFunc(s.seen["ben"], func(d datagram) bool { return slices.Equal(d.data, s.gameStart(2, 2, 1)) })
	s.seen["ben"][i].at = s.timeOf(8)
	expect(t, "desync altered 300 player 0 forwardmove", s.captures("ann", "ben")...)
}

func TestClientsThatCannotBeNumberedAreNoDesync(t *testing.T) {
	s := play(plan{players: 4, extratics: 1, leaves: map[int]int{0: 100}})
	if r := diff(t, s.from(s.timeOf(200), "ben", "cat", "dan")...); r.Verdict == desync.Desync {
		t.Error(r.Summary)
	}
	expect(t, "agree", append(s.from(s.timeOf(200), "ben", "cat"), s.captures("ann", "server")...)...)
}

func TestCopiesThatDiffer(t *testing.T) {
	sound := play(plan{extratics: 1})
	spoilt := play(plan{extratics: 1, changes: []change{{300, 0, 1, pushForward}}})
	const ms = time.Millisecond
	ack := func(s *show, at time.Duration) { s.up(at, 1, []byte{0, 7, 301 % 256}, []byte{0, 7, 301 % 256}) }
	for name, c := range map[string]struct {
		arrange func(*show)
		want    string
	}{
		"the wrong one comes too late": {func(s *show) {
			ack(s, s.timeOf(300)+5*ms)
			s.inject(s.timeOf(300)+6*ms, 1, spoilt.downData(1, 300, 0, 1))
		}, "agree"},
		"either may have been used": {func(s *show) {
			s.inject(s.timeOf(300)+ms, 1, spoilt.downData(1, 300, 0, 1))
		}, "agree"},
		"the wrong one was used": {func(s *show) {
			s.inject(s.timeOf(300)+ms/2, 1, spoilt.downData(1, 300, 0, 1))
			ack(s, s.timeOf(300)+ms)
		}, "desync altered 300 player 0 forwardmove"},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(sound.plan)
			c.arrange(s)
			expect(t, c.want, s.captures("ann", "ben")...)
			if found := run(t, s.capture("ben")); found.Codes()["doom.copies-differ"] == 0 || found.Codes()["doom.desync"] > 0 {
				t.Errorf("alerts are %v", found.Codes())
			}
		})
	}
}

// Ben's capture lacks the message that ends in tic 300, and the next one's spare
// copy of that tic is altered. Only a request for the tic shows that Ben lacked it too.
func TestASpareCopyMayNotHaveBeenUsed(t *testing.T) {
	spoilt := play(plan{extratics: 1, changes: []change{{300, 0, 1, pushForward}}})
	for want, asks := range map[string]bool{"inconclusive": false, "desync altered 300 player 0 forwardmove": true} {
		s := play(plan{extratics: 1})
		s.seen["ben"] = slices.DeleteFunc(s.seen["ben"], func(d datagram) bool { return d.src == s.server() && d.at > s.timeOf(300) && d.at < s.timeOf(302) })
		if request := []byte{0, 11, 0, 0, 300 / 256, 300 % 256, 1}; asks {
			s.up(s.timeOf(301), 1, request, request)
		}
		s.inject(s.timeOf(301)+3*time.Millisecond, 1, spoilt.downData(1, 301, 0, 1))
		expect(t, want, s.captures("ann", "ben")...)
	}
}
