package record_test

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/internal/worldtest"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

func TestACursorYieldsEveryCopyInOrder(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log record.Log
		var want []record.Sighting
		for i := range random.IntN(2000) {
			s := record.Sighting{Tick: int64(i/2 - random.IntN(1+int(seed)*8)), Frame: i + 1, Value: record.Value{Bytes: []byte{byte(random.IntN(3))}}}
			log.Add(&s)
			want = append(want, s)
		}
		from := int64(random.IntN(500) - 100)
		want = slices.DeleteFunc(want, func(s record.Sighting) bool { return s.Tick < from })
		slices.SortStableFunc(want, func(a, b record.Sighting) int { return cmp.Compare(a.Tick, b.Tick) })
		var got []record.Sighting
		cursor := log.Sightings().StartAt(from)
		for copies := cursor.Next(); len(copies) > 0; copies = cursor.Next() {
			if len(got) > 0 && got[len(got)-1].Tick == copies[0].Tick {
				t.Fatalf("seed %d: the copies of tick %d come apart", seed, copies[0].Tick)
			}
			got = append(got, copies...)
		}
		if !slices.EqualFunc(got, want, func(a, b record.Sighting) bool {
			return a.Frame == b.Frame && a.Tick == b.Tick && a.Bytes[0] == b.Bytes[0]
		}) {
			t.Errorf("seed %d: %d sightings, want %d in order", seed, len(got), len(want))
		}
	}
}

// feed is one flow with one stream of inputs.
type feed struct {
	*record.Observer
	match  dissect.Match
	flow   *dissect.Flow
	link   dissect.Link
	inputs dissect.Stream
	frame  int
	now    capture.Time
}

func newFeed(keep int, info dissect.MatchInfo) *feed {
	f := &feed{Observer: record.NewObserver("a", record.Options{KeepSamples: keep, KeepPackets: true}), now: 1e18}
	f.flow = &dissect.Flow{Ends: [2]netip.AddrPort{worldtest.Address(0), worldtest.Address(1)}}
	f.match, f.link = f.Match("made", info), f.Link(f.flow)
	f.inputs = f.match.Stream(f.link, dissect.StreamInfo{Player: "0"})
	return f
}

func (f *feed) play(from, to int64, step time.Duration) {
	for tick := from; tick < to; tick++ {
		f.frame, f.now = f.frame+1, f.now.Add(step)
		f.inputs.Add(dissect.Sample{Tick: tick, Frame: f.frame, Time: f.now, Value: []byte{byte(f.frame)}})
		f.link.Packet(&dissect.Packet{Place: dissect.Place{Frame: f.frame, Time: f.now}}, []byte{byte(tick)})
	}
}

func TestWhatEndsARun(t *testing.T) {
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		isGuessed     bool
		step, silence time.Duration
		next          int64
		runs          int
	}{
		"a short hole":                         {true, 10 * ms, 490 * ms, 450, 1},
		"a hole":                               {true, 10 * ms, 500 * ms, 402, 2},
		"a pause":                              {true, 10 * ms, time.Hour, 401, 1},
		"a hole in which the clock steps back": {true, 10 * ms, -time.Hour, 450, 2},
		"a hole where the match is told":       {false, 10 * ms, time.Hour, 450, 1},
		"a slow game's short hole":             {true, 100 * ms, 1500 * ms, 450, 1},
		"a slow game's hole":                   {true, 100 * ms, 1700 * ms, 450, 2},
		"a deep resend":                        {false, 10 * ms, 10 * ms, 271, 1},
		"ticks that fall further":              {false, 10 * ms, 10 * ms, 270, 2},
	} {
		f := newFeed(record.AllSamples, dissect.MatchInfo{Guessed: test.isGuessed})
		f.play(0, 400, test.step)
		f.play(test.next, test.next+1, test.silence)
		if runs := f.Runs(); len(runs) != test.runs || runs[len(runs)-1].LastFrame != 401 {
			t.Errorf("%s: %d runs, want %d", name, len(runs), test.runs)
		}
	}
}

func TestAShortMatchThatStartsOverAtOnce(t *testing.T) {
	for ticks, want := range map[int64]int{3: 1, 4: 2} {
		f := newFeed(record.AllSamples, dissect.MatchInfo{Guessed: true})
		f.play(0, ticks, time.Millisecond)
		f.play(0, ticks, time.Millisecond)
		if runs := f.Runs(); len(runs) != want {
			t.Errorf("%d ticks: %d runs, want %d", ticks, len(runs), want)
		}
	}
}

func TestSetupAfterTheLastTickIsLeftOut(t *testing.T) {
	f := newFeed(record.AllSamples, dissect.MatchInfo{})
	seed := f.match.Stream(f.link, dissect.StreamInfo{Kind: dissect.Setup})
	seed.Add(dissect.Sample{Frame: 1, Time: f.now, Value: []byte{1}})
	f.play(0, 10, time.Millisecond)
	seed.Add(dissect.Sample{Frame: 11, Time: f.now, Value: []byte{2}})
	if seeds := f.Runs()[0].Streams[1].All(); len(seeds) != 1 || seeds[0].Bytes[0] != 1 {
		t.Errorf("the seeds are %+v", seeds)
	}
}

func TestRunsStayAsTheyAreWhileABoundedObserverGoesOn(t *testing.T) {
	f := newFeed(500, dissect.MatchInfo{})
	f.play(0, 5000, time.Millisecond)
	run := f.Runs()[0]
	f.play(5000, 10000, time.Millisecond)
	held := run.Streams[0].All()
	if len(held) < 500 || len(held) > 1000 || held[len(held)-1].Tick != 4999 || held[0].Frame != int(held[0].Tick)+1 {
		t.Errorf("%d sightings, from %+v", len(held), held[0])
	}
	if n := f.Runs()[0].Packets.Len(); n < 2000 || n > 3100 {
		t.Errorf("%d packets are kept", n)
	}
}

func TestPacketsKeepTheirTimesThroughAStepOfTheClock(t *testing.T) {
	f := newFeed(record.AllSamples, dissect.MatchInfo{})
	f.play(0, 5, time.Millisecond)
	f.play(5, 6, -48*time.Hour)
	if packets := f.Runs()[0].Packets; packets.Time(5) != f.now || packets.Time(4) != f.now.Add(48*time.Hour) {
		t.Errorf("the times are %v and %v", packets.Time(4), packets.Time(5))
	}
}

func TestLossesBelongToTheFlowsRun(t *testing.T) {
	f := newFeed(record.AllSamples, dissect.MatchInfo{})
	f.Unread(f.flow, "a cipher")
	f.play(0, 5, time.Millisecond)
	f.Cut(f.flow)
	f.Unread(&dissect.Flow{}, "another flow")
	f.match.Close()
	if got := f.Runs()[0].Losses; got != (record.Losses{Unread: 1, Reason: "a cipher", Cut: 1}) {
		t.Errorf("%+v", got)
	}
}
