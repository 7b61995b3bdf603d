package doom_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func TestDifferentMatchesAreNotCompared(t *testing.T) {
	for _, a := range []string{"clean", "altered", "hosted"} {
		for _, b := range []string{"clean", "lossy", "features"} {
			if a == b {
				continue
			}
			for _, skipped := range []int{0, 30, 400} {
				rest := func(i int) bool { return i >= skipped }
				expect(t, "inconclusive", sample(t, a, "alice").Keep(rest), sample(t, b, "bob").Keep(rest))
			}
		}
	}
}

func TestDamagedCapturesNeverGiveAFalseDesync(t *testing.T) {
	for _, real := range realMatches[:5] {
		whole, agreed := samples(t, real.folder, real.hosts...), 0
		for seed := range uint64(2 * *rounds) {
			random := rand.New(rand.NewPCG(seed, 5))
			var captures []prototest.Capture
			for _, i := range random.Perm(len(whole))[:2+random.IntN(len(whole)-1)] {
				captures = append(captures, damage(random, whole[i]))
			}
			switch r := diff(t, captures...); r.Verdict {
			case desync.Desync:
				t.Errorf("%s, seed %d: %s", real.folder, seed, r.Summary)
			case desync.Agree:
				agreed++
			}
		}
		if agreed < *rounds/2 {
			t.Errorf("%s: only %d damaged sets agree", real.folder, agreed)
		}
	}
}

func TestDamagedCapturesKeepTheExactTic(t *testing.T) {
	const alteredFrame = 1221 // in the clients' captures; the server's has twice as many
	whole := samples(t, "altered", "alice", "bob", "server")
	for seed := range uint64(3 * *rounds) {
		random := rand.New(rand.NewPCG(seed, 6))
		var captures []prototest.Capture
		hasStart := false
		for i, c := range whole[:2+random.IntN(2)] {
			scale, from := 1+i/2, random.IntN(2)*(100+random.IntN(900))
			to, drops := alteredFrame+20+random.IntN(300), 0.1*float64(random.IntN(2))
			hasStart = hasStart || from == 0
			captures = append(captures, c.Keep(func(n int) bool {
				n /= scale
				isSpared := n < 40 || n > alteredFrame-150 && n < alteredFrame+20
				return n >= from && n < to && (isSpared || random.Float64() >= drops)
			}).Shift(time.Duration(random.Int64N(int64(time.Hour)))))
		}
		r := diff(t, captures...)
		if r.Verdict != desync.Desync {
			t.Errorf("seed %d: %s", seed, r.Summary)
			continue
		}
		if d := r.Matches[0].Differences[0]; d.Cause != desync.Altered || d.Player != "0" || d.Tick != 600 && (hasStart || d.Tick%256 != 600%256) {
			t.Errorf("seed %d: %s", seed, r.Summary)
		}
	}
}

func TestIdlePlayersAWrapApartAreNoDesync(t *testing.T) {
	s := play(plan{tics: 800, extratics: 1, script: func(player, tic int) (c command) {
		if player == 0 && tic%256 == 60 {
			c.turn = int16(tic)
		}
		return c
	}})
	if r := diff(t, s.between("ben", s.timeOf(260), s.timeOf(400)), s.between("server", s.timeOf(516), s.timeOf(656))); r.Verdict == desync.Desync {
		t.Error(r.Summary)
	}
}

func TestHoleWhereTheOtherCaptureBegins(t *testing.T) {
	s := play(plan{tics: 900, extratics: 1, changes: []change{{700, 0, 1, pushForward}}})
	ann := s.between("ann", 0, s.timeOf(130))
	ann.Packets = append(ann.Packets, s.between("ann", s.timeOf(340), 0).Packets...)
	expect(t, "desync altered 700 player 0 forwardmove", ann, s.between("ben", s.timeOf(160), 0))
}

// A field that a capture never sees set is unknown, but known not to change.
func TestChangeToAFieldThatIsStillUnknown(t *testing.T) {
	steady := func(player, tic int) command {
		return command{forward: 50, turn: int16(tic / 3 * 40), consistancy: uint8(tic*tic/7 + tic/256*player)}
	}
	for name, c := range map[string]struct {
		to           int
		firstTics    map[string]int
		summary, hop string
	}{
		"the receiver knows it": {1, map[string]int{"ann": 100, "ben": -35}, "sent forwardmove 50, but ben received forwardmove 99", ""},
		"the sender knows it":   {1, map[string]int{"ann": -35, "ben": 100}, "sent forwardmove 50, but ben received forwardmove 99", ""},
		"nobody knows it":       {1, map[string]int{"ann": 100, "ben": 120}, "sent forwardmove unchanged, but player 1 received forwardmove changed to 99", ""},
		"on the way down":       {1, map[string]int{"ann": 100, "ben": -35, "server": -35}, "forwardmove 99", "between the server"},
		"on the way up":         {toServer, map[string]int{"ann": 100, "ben": -35, "server": -35}, "forwardmove 99", "and the server"},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(plan{extratics: 1, script: steady, changes: []change{{300, 0, c.to, pushForward}}})
			var captures []prototest.Capture
			for host, tic := range c.firstTics {
				captures = append(captures, s.between(host, s.timeOf(tic), 0))
			}
			r := expect(t, "desync altered 300 player 0 forwardmove", captures...)
			if t.Failed() {
				return
			}
			if d := r.Matches[0].Differences; len(d) != 1 || d[0].Count != 1 || !strings.Contains(d[0].Summary, c.summary) || !strings.Contains(d[0].Hop, c.hop) {
				t.Errorf("the differences are %+v", d)
			}
		})
	}
}

// Only a capture that has the lobby can tell that the server is a player too.
func TestHostedGameWithOneLateCapture(t *testing.T) {
	for _, players := range []int{2, 3} {
		for _, firstTics := range [][2]int{{-35, 200}, {200, -35}, {200, 210}} {
			for want, c := range map[string]change{
				"agree": {},
				"desync altered 250 player 0 forwardmove": {250, 0, 1, pushForward},
				"desync altered 250 player 1 forwardmove": {250, 1, toServer, pushForward},
			} {
				p := plan{players: players, hosted: true, extratics: 1}
				if c.apply != nil {
					p.changes = []change{c}
				}
				s := play(p)
				r := expect(t, want, s.between("server", s.timeOf(firstTics[0]), 0), s.between("ben", s.timeOf(firstTics[1]), 0))
				if inputs := r.Matches[0].Inputs; inputs < players*380 {
					t.Errorf("%d players from tics %v: only %d inputs were compared", players, firstTics, inputs)
				}
			}
		}
	}
}
