package pair_test

import (
	"slices"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/pair"
)

type world = worldtest.World

const none = pair.Proof(99)

func bestProof(a, b world) pair.Proof {
	proofs := []pair.Proof{}
	for _, t := range pair.Ties(append(a.Runs(0), b.Runs(1)...)) {
		proofs = append(proofs, t.Proof)
	}
	if len(proofs) == 0 {
		return none
	}
	return slices.Max(proofs)
}

// changing gives player 0 so many changes, and leaves the others idle.
func changing(changes int64) func(int, int64) byte {
	return func(player int, tick int64) byte { return byte(min(tick/10, changes) * int64(1-min(player, 1))) }
}

// parting gives the players below a number other inputs from a tick on.
func parting(players int, from int64) func(int, int64) byte {
	return func(player int, tick int64) byte {
		if player < players && tick >= from {
			return byte(tick / 7 * 13)
		}
		return byte(tick/3*5 + int64(player))
	}
}

// scripted lets player 0 go round four inputs, and player 1 play by a seed.
func scripted(seed int64) func(int, int64) byte {
	return func(player int, tick int64) byte {
		if player == 0 {
			return byte(tick / 5 % 4)
		}
		return byte(tick / (3 + 4*seed) * 13)
	}
}

func TestWhatProvesATie(t *testing.T) {
	idle, flip := changing(0), worldtest.Flips(0, 1, 200)
	hole := func(_, _ int, _ dissect.SampleKind, tick int64) bool { return tick >= 100 && tick < 150 }
	quiet := func(input func(int, int64) byte) func(int, int64) byte { // player 1 is idle
		return func(player int, tick int64) byte { return input(player, tick) * byte(1-player) }
	}
	wraps := dissect.MatchInfo{TickPeriod: 64}
	for name, test := range map[string]struct {
		a, b world
		want pair.Proof
	}{
		"one match":                           {world{}, world{}, pair.Changes},
		"two matches":                         {world{}, world{Seed: 1}, none},
		"idle players":                        {world{Input: idle}, world{Input: idle}, pair.Packets},
		"idle players and a fault":            {world{Input: idle}, world{Input: idle, Change: flip}, pair.Packets},
		"idle players at an unknown wrap":     {world{Input: idle, Info: wraps}, world{Input: idle, Info: wraps}, pair.Guess},
		"the same with a fault":               {world{Input: idle, Info: wraps}, world{Input: idle, Info: wraps, Change: flip}, none},
		"clients with seven changes":          {world{HasServer: true, Input: changing(7)}, world{HasServer: true, Input: changing(7)}, none},
		"clients with eight changes":          {world{HasServer: true, Input: changing(8)}, world{HasServer: true, Input: changing(8)}, pair.Changes},
		"one player spoilt after a while":     {world{Input: parting(0, 0)}, world{Input: parting(1, 150)}, pair.Opening},
		"the same after a hole":               {world{Input: parting(0, 0)}, world{Input: parting(1, 150), Drops: hole}, pair.Opening},
		"nothing alike after a hole":          {world{Input: quiet(parting(0, 0))}, world{Input: quiet(parting(1, 150)), Drops: hole}, none},
		"both going their own way":            {world{Input: parting(0, 0)}, world{Input: parting(2, 150)}, none},
		"one player alike, the other not":     {world{Input: parting(0, 0)}, world{Input: parting(1, 0)}, pair.Opening},
		"the same, but the first is a script": {world{Input: scripted(0)}, world{Input: scripted(1)}, none},
		"matches with different identity":     {world{Info: dissect.MatchInfo{Identity: "x"}}, world{Info: dissect.MatchInfo{Identity: "y"}}, none},
		"idle clients of an equal roster":     {world{HasServer: true, Input: idle, Info: dissect.MatchInfo{Identity: "x"}}, world{HasServer: true, Input: idle, Info: dissect.MatchInfo{Identity: "x"}}, pair.Packets},
		"idle clients without that roster":    {world{HasServer: true, Input: idle}, world{HasServer: true, Input: idle}, none},
	} {
		if got := bestProof(test.a, test.b); got != test.want {
			t.Errorf("%s: proof %d, want %d", name, got, test.want)
		}
	}
}

// A capture that lacks just a whole match goes on at the same tick of the next.
func TestSeveralPlayersOfOneDirectionDoNotGoAstrayTogether(t *testing.T) {
	besideAnIdleClient := func(from int64) world {
		return world{Players: 3, HasServer: true, Info: dissect.MatchInfo{Guessed: true}, Input: func(player int, tick int64) byte {
			return parting(3, from)(player, tick) * byte(player)
		}}
	}
	for _, tie := range pair.Ties(append(besideAnIdleClient(150).Runs(0), besideAnIdleClient(worldtest.Ticks).Runs(worldtest.Server)...)) {
		if tie.A.Observer != tie.B.Observer {
			t.Errorf("proof %d", tie.Proof)
		}
	}
}

// Without changes to go by, a difference is believed only if nearly all packets are equal.
func TestTheShareOfPacketsThatProvesATie(t *testing.T) {
	for altered, want := range map[int64]pair.Proof{50: pair.Packets, 70: none} {
		change := func(from, _, _ int, tick int64, value []byte) []byte {
			if from == 0 && tick >= 100 && tick < 100+altered {
				value[0]++
			}
			return value
		}
		if got := bestProof(world{Input: changing(0)}, world{Input: changing(0), Change: change}); got != want {
			t.Errorf("%d of 300 packets differ: proof %d, want %d", altered, got, want)
		}
	}
}

func TestIdlePacketsProveLittleWhereNothingNamesTheMatch(t *testing.T) {
	for _, test := range []struct {
		ticks   int
		altered []int64
		want    pair.Proof
	}{{100, nil, pair.Guess}, {100, []int64{50}, pair.Packets}, {100, []int64{50, 51, 52}, none}, {140, []int64{50, 51, 52}, pair.Packets}} {
		w := world{Ticks: test.ticks, Input: changing(0), Info: dissect.MatchInfo{Guessed: true}, Change: worldtest.Flips(0, 1, test.altered...)}
		if got := bestProof(w, w); got != test.want {
			t.Errorf("%+v: proof %d", test, got)
		}
	}
}

func TestARelayPassesOnOnlyWhatItsOneSeatSent(t *testing.T) {
	w := world{HasServer: true, Input: changing(0), Info: dissect.MatchInfo{Guessed: true}}
	if ties := pair.Ties(w.Runs(worldtest.Server)); len(ties) != 1 || ties[0].Proof != pair.Packets {
		t.Errorf("%+v", ties)
	}
}

func TestTheWrapIsFoundFromTheChanges(t *testing.T) {
	for _, hasServer := range []bool{false, true} {
		w := world{HasServer: hasServer, Info: dissect.MatchInfo{TickPeriod: 64}, Begins: map[int]int64{1: 140}}
		ties := pair.Ties(w.Runs(0, 1))
		if len(ties) != 1 || ties[0].Shifts[0].By != 128 || (ties[0].Flow == nil) != hasServer {
			t.Errorf("server %t: %+v", hasServer, ties)
		}
	}
}

func TestAHostThatSendsAllTheSameBytesHasAFlowWithEach(t *testing.T) {
	const players = 20
	hosts := make([]int, players)
	for i := range hosts {
		hosts[i] = i
	}
	ties := pair.Ties(world{Players: players, Ticks: 30, Anonymous: true}.Runs(hosts...))
	for _, tie := range ties {
		if tie.A.Flow.Ends != tie.B.Flow.Ends {
			t.Fatalf("%v is tied to %v", tie.A.Flow.Ends, tie.B.Flow.Ends)
		}
	}
	if len(ties) != players*(players-1)/2 {
		t.Errorf("%d ties", len(ties))
	}
}
