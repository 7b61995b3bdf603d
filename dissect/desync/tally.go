package desync

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// maxRanges is how many differing ranges of a lane are listed.
const maxRanges = 4096

// occurrence is how often something happened in a lane, and where it first did.
type occurrence struct {
	count int
	first row
}

func (o *occurrence) note(f *finding) {
	if o.count++; o.count == 1 {
		o.first = f.row
	}
}

// ranked is a Difference with what it takes to order it.
type ranked struct {
	Difference
	at    capture.Time // by the game's clock
	peers [2]*player   // whose checksums differ
	// isPlayed means that the wrong value reached a player, not only an observer.
	isPlayed bool
}

// laneTally sums up the findings of one lane.
type laneTally struct {
	lane    *lane
	index   int
	checked []int64 // ticks
	ranges  []ranked
	omitted int // ranges past maxRanges
	doubts  [doubts]occurrence
	// before and after count the ticks that only one view holds, outside the
	// compared ones, and between those among them.
	before, between, after int

	inRange    Cause
	lastAgreed *int64
}

func tallyLane(l *lane, index int) *laneTally {
	t := &laneTally{lane: l, index: index}
	var agreed int64
	l.walk(func(f *finding) bool {
		if f.counts {
			if len(t.checked) == 0 {
				t.before, t.after = t.after, 0
			}
			t.checked, t.between, t.after = append(t.checked, f.Tick), t.between+t.after, 0
		}
		t.after += count(f.oneEnd)
		if f.doubt != noDoubt {
			t.doubts[f.doubt].note(f)
		}
		switch {
		case f.Status == Differs:
			t.differ(f)
		case f.Status == Equal:
			agreed, t.lastAgreed, t.inRange = f.Tick, &agreed, ""
		case l.Kind != dissect.State: // a checksum that one side lacks ends no range
			t.inRange = ""
		}
		return true
	})
	return t
}

func (t *laneTally) differ(f *finding) {
	lastTick := f.Tick + t.lane.views[0].scale - 1
	isNew := t.inRange != f.cause
	t.inRange = f.cause
	switch {
	case isNew && len(t.ranges) == maxRanges:
		t.omitted++
	case isNew:
		first := &f.trail[0]
		r := ranked{Difference: describe(f, t.lane), at: first.time.Add(-first.view.ahead)}
		r.LastTick, r.Lane = lastTick, t.index
		if to := f.trail[len(f.trail)-1].view.to; to != nil {
			r.isPlayed = to.plays != nil
		}
		if f.cause == State {
			r.peers = [2]*player{first.view.player, f.trail[1].view.player}
			r.noteAgreement(t.lastAgreed)
		}
		t.ranges = append(t.ranges, r)
	case t.omitted == 0:
		r := &t.ranges[len(t.ranges)-1]
		r.LastTick = lastTick
		r.Count++
	}
}

// countChecked counts each player's tick once, however many lanes checked it.
func countChecked(tallies []*laneTally, kind dissect.SampleKind) (total int) {
	ofKind := slices.DeleteFunc(slices.Clone(tallies), func(t *laneTally) bool { return t.lane.Kind != kind })
	for _, group := range groupBy(ofKind, func(t *laneTally) string {
		if kind == dissect.State {
			return ""
		}
		return t.lane.Player
	}) {
		ticks := group[0].checked
		for _, t := range group[1:] {
			ticks = slices.Concat(ticks, t.checked)
			slices.Sort(ticks)
			ticks = slices.Compact(ticks)
		}
		total += len(ticks)
	}
	return total
}

// mergeRanges orders the lanes' differences and drops those that several show.
// It returns apart the first difference in state that an input explains.
func mergeRanges(tallies []*laneTally, ownClocks bool) (differences []Difference, consequence *Difference) {
	var all []ranked
	for _, t := range tallies {
		all = append(all, t.ranges...)
	}
	causes := []Cause{Contradicted, Altered, Missing, State}
	slices.SortStableFunc(all, func(a, b ranked) int {
		when := cmp.Compare(a.Tick, b.Tick)
		if ownClocks && a.Player != b.Player {
			when = cmp.Compare(a.at, b.at)
		}
		return cmp.Or(when, slices.Index(causes, a.Cause)-slices.Index(causes, b.Cause), compareIDs(a.Player, b.Player),
			count(b.isPlayed)-count(a.isPlayed), len(b.Views)-len(a.Views))
	})
	type identity struct {
		cause       Cause
		tick        int64
		player, hop string
	}
	inputDiffers := false
	for _, same := range groupBy(all, func(r ranked) identity {
		if r.Cause == State {
			return identity{cause: State, tick: r.Tick}
		}
		return identity{r.Cause, r.Tick, r.Player, r.Hop}
	}) {
		d := same[0].Difference
		switch {
		case d.Cause != State:
			inputDiffers, differences = true, append(differences, d)
		case !inputDiffers:
			d.Player = oddOneOut(same).ID
			differences = append(differences, d)
		case consequence == nil:
			consequence = &d
		}
	}
	return differences, consequence
}

// oddOneOut returns the peer whose checksum differs from most others.
func oddOneOut(pairs []ranked) *player {
	odd, involved := pairs[0].peers[1], map[*player]int{}
	for _, r := range pairs {
		involved[r.peers[0]]++
		involved[r.peers[1]]++
	}
	if first := pairs[0].peers[0]; involved[first] > involved[odd] {
		return first
	}
	return odd
}
