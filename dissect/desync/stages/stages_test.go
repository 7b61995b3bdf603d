package stages_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/record"
	"github.com/tickshark/tickshark/dissect/desync/stages"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

type world = worldtest.World

func TestDifferentMatchesAreInconclusive(t *testing.T) {
	for _, hasServer := range []bool{false, true} {
		for seed := range uint64(20) {
			w := world{HasServer: hasServer, Info: dissect.MatchInfo{TickPeriod: 64}, Seed: seed}
			other := w
			other.Seed += 100
			if r := stages.Result(append(w.Observers(0), other.Observers(1)...)); r.Verdict != desync.Inconclusive || !strings.Contains(r.Summary, "no match in common") {
				t.Errorf("server %t, seed %d: %s", hasServer, seed, r.Summary)
			}
		}
	}
}

// Idle players prove nothing, so the checksums may be those of two matches.
func TestAConflictAcrossAGuessIsNoDesync(t *testing.T) {
	w := world{Players: 3, Info: dissect.MatchInfo{Guessed: true}, Input: func(int, int64) byte { return 0 }}
	w.Checksum = func(int, int64) byte { return 0 }
	w.Drops = func(_, from int, _ dissect.SampleKind, _ int64) bool { return from == 0 }
	if r := stages.Result(w.Observers(0)); r.Verdict != desync.Agree || len(r.Matches) != 1 {
		t.Errorf("equal checksums: %s", r.Summary)
	}
	w.Checksum = func(player int, _ int64) byte { return byte(player) }
	if r := stages.Result(w.Observers(0)); r.Verdict != desync.Inconclusive || !strings.Contains(r.Matches[0].Advice, "match: FIELD") {
		t.Errorf("different checksums: %s", r.Summary)
	}
}

// Worlds of every shape lose evidence in every way. A sound one never desyncs,
// and a fault is found at its tick or not at all.
func TestLosingEvidenceMakesNoDesync(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		heads := func() bool { return random.IntN(2) == 0 }
		w := world{Players: 2 + random.IntN(2), Seed: seed, Ticks: 150, HasServer: heads(), Info: dissect.MatchInfo{Guessed: heads(), TickPeriod: int64(64 * random.IntN(2))}}
		w.HasEchoes, w.Checksum = !w.HasServer && heads(), worldtest.Diverges(-1, 0)
		fault := int64(-1)
		if heads() {
			fault = int64(random.IntN(150))
			w.Change = worldtest.Flips(map[bool]int{true: worldtest.Server}[w.HasServer], 1, fault)
		}
		share, hole, grain := random.Float64()*0.4, int64(random.IntN(200)), time.Duration(1+15624*random.IntN(2))*time.Microsecond
		w.Drops = func(host, _ int, _ dissect.SampleKind, tick int64) bool {
			return random.Float64() < share || tick > hole+int64(10*host) && tick < hole+40
		}
		w.Begins = map[int]int64{random.IntN(3): int64(random.IntN(100))}
		w.Clock = func(host int, t time.Duration) time.Duration {
			return t.Truncate(grain) + time.Duration(host)*time.Hour
		}
		for _, m := range stages.Result(w.Observers([]int{0, 1, worldtest.Server}[:2+random.IntN(2)]...)).Matches {
			for _, d := range m.Differences {
				if fault < 0 || d.Cause != desync.Altered || (d.Tick-fault)%64 != 0 {
					t.Errorf("seed %d, fault at %d: %s", seed, fault, d.Summary)
				}
			}
		}
	}
}

func TestALiveAlertComesOnceForAChecksumThatGoesOnDiffering(t *testing.T) {
	var alerts []dissect.Alert
	o := record.NewObserver("live", record.Options{})
	stages.NewAlerter(o, func(a dissect.Alert) { alerts = append(alerts, a) })
	world{Players: 3, Checksum: worldtest.Diverges(2, 100)}.Record(o, 0)
	if len(alerts) != 1 || alerts[0].Code != "made.desync" || !strings.HasPrefix(alerts[0].Text, "Desync at tick 100:") || len(alerts[0].Evidence) != 2 {
		t.Errorf("%+v", alerts)
	}
}

// A description need not say which host relays, and a relay may pass packets on as
// they are. Its two flows then look like one in the clients' captures.
func TestARelayThatNothingNames(t *testing.T) {
	isFirst := func(p part) bool { return p.match == 0 }
	e := evening{hasServer: true, greeters: 2, relayAlters: 50}
	clients, server := []prototest.Capture{e.capture(0, isFirst), e.capture(1, isFirst)}, e.serversCapture(isFirst)
	for blame, given := range map[desync.Blame][]prototest.Capture{desync.BlameUnknown: clients, desync.BlameRelay: append(clients, server)} {
		r := diffDuel(t, given...)
		if r.Verdict != desync.Desync || len(r.Matches) != 1 {
			t.Fatalf("%d matches: %s", len(r.Matches), r.Summary)
		}
		d, advice := r.Matches[0].Differences[0], r.Matches[0].Advice
		if d.Tick != 50 || d.Blame != blame || blame == desync.BlameUnknown && !strings.Contains(advice, worldtest.Address(worldtest.Server).String()) {
			t.Errorf("%d captures: blame %s: %s %s", len(given), d.Blame, r.Summary, advice)
		}
	}
}

func TestIdleClientsAreTiedByOnePeersChecksums(t *testing.T) {
	w := world{HasServer: true, Info: dissect.MatchInfo{Guessed: true}, Input: func(int, int64) byte { return 0 }}
	w.Checksum, w.Change = worldtest.Diverges(1, 20), worldtest.Flips(worldtest.Server, 1, 15)
	if r := stages.Result(w.Observers(0, 1)); len(r.Matches) != 1 || !strings.HasPrefix(r.Summary, "Desync at tick 15:") {
		t.Errorf("%d matches: %s", len(r.Matches), r.Summary)
	}
}
