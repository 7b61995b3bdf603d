// Package compare holds all sightings of each tick against each other. It finds
// the conflicts, and what was covered, without asking where anyone stood.
package compare

import (
	"math"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// maxHeldCopies bounds the copies that the conflicts of one series hold.
	maxHeldCopies = 1 << 18
	// longestStep keeps the last input of a match apart from the first of the next.
	longestStep = 10 * time.Second
)

// Match is the comparison of a match's series.
type Match struct {
	*align.Match
	Inputs []*Series
	States *Series // nil if there are none
}

// Series is the comparison of one series.
type Series struct {
	*align.Series
	Conflicts []Conflict
	Omitted   int // ticks in conflict beyond maxHeldCopies
	// Stretches say which tracks hold each tick, as an index into Holders.
	Stretches []Stretch
	Holders   [][]*align.Track
	// Ticks counts the ticks, and Steps those that directly follow another.
	Ticks, Steps int
}

// Stretch is ticks in a row that the same tracks hold. Unless each player has its
// own clock, none between First and Last is left out.
type Stretch struct {
	record.Span
	Count, Holders int32
}

// Conflict is ticks in a row that are out of the ordinary in the same way: their
// copies differ, a protocol objects to them, or an input has no echo.
type Conflict struct {
	Tick  // the first
	Last  int64
	Count int
	// Follows means that it comes directly after the conflict before it.
	Follows bool
	// WentOn means that the player soon offered a later input.
	WentOn bool
	// LastAgreed is the latest earlier tick at which all checksums were equal.
	LastAgreed *int64
}

// Compare compares every series of a match.
func Compare(m *align.Match) *Match {
	c := &Match{Match: m}
	for _, s := range m.Inputs {
		c.Inputs = append(c.Inputs, compareSeries(s, m.Info.OwnClocks))
	}
	if m.States != nil {
		c.States = compareSeries(m.States, m.Info.OwnClocks)
	}
	return c
}

// tally builds a Series.
type tally struct {
	*Series
	ownClocks, hasEchoes, hasObjections bool

	holders    []*align.Track
	key        []byte
	byKey      map[string]int32
	copies     int  // in the conflicts
	inConflict bool // the tick before was
	previous   Copy // the first copy of the tick before
	lastAgreed *int64
	agreed     int64
}

func compareSeries(s *align.Series, ownClocks bool) *Series {
	t := &tally{Series: &Series{Series: s}, ownClocks: ownClocks}
	for _, track := range s.Tracks {
		t.hasEchoes = t.hasEchoes || track.Kind == dissect.Echo && !track.Info.Unnumbered
		t.hasObjections = t.hasObjections || len(track.Contradictions) > 0
	}
	for w := newWalker(s.Tracks, math.MinInt64); w.next() && w.tick.Number <= s.LastTick; {
		t.cover(w)
		if s.Player == nil {
			t.checksums(&w.tick)
		} else {
			t.inputs(&w.tick)
		}
	}
	return t.Series
}

// cover adds a tick to the stretches.
func (t *tally) cover(w *walker) {
	t.holders, t.key = t.holders[:0], t.key[:0]
	for i := range w.tick.Copies {
		c := &w.tick.Copies[i]
		if !c.Is(record.Overdue) && !c.isBlank() && (len(t.holders) == 0 || t.holders[len(t.holders)-1] != c.Track) {
			t.holders = append(t.holders, c.Track)
			t.key = append(t.key, byte(w.holders[i]), byte(w.holders[i]>>8), byte(w.holders[i]>>16))
		}
	}
	number := w.tick.Number
	t.Ticks++
	if n := len(t.Stretches); n > 0 {
		last := &t.Stretches[n-1]
		isNext := number == last.Last+1
		if isNext {
			t.Steps++
		}
		if (isNext || t.ownClocks) && slices.Equal(t.Holders[last.Holders], t.holders) {
			last.Last, last.Count = number, last.Count+1
			return
		}
	}
	index, ok := t.byKey[string(t.key)]
	if !ok {
		if t.byKey == nil {
			t.byKey = map[string]int32{}
		}
		index = int32(len(t.Holders))
		t.byKey[string(t.key)], t.Holders = index, append(t.Holders, slices.Clone(t.holders))
	}
	t.Stretches = append(t.Stretches, Stretch{record.Span{First: number, Last: number}, 1, index})
}

// isBlank reports whether the copy tells nothing, not even that no bit has changed.
func (c *Copy) isBlank() bool {
	return c.Unknown != nil && !c.Track.Info.Deltas && !slices.ContainsFunc(c.Unknown, func(b byte) bool { return b != 0xff })
}

func (t *tally) inputs(tick *Tick) {
	first := &tick.Copies[0]
	var last *Conflict
	if t.inConflict && t.Omitted == 0 {
		last = &t.Conflicts[len(t.Conflicts)-1]
		i := slices.IndexFunc(tick.Copies, func(c Copy) bool { return c.Track == t.previous.Track })
		last.WentOn = last.WentOn || i >= 0 && tick.Copies[i].Time.Sub(t.previous.Time).Abs() <= longestStep
	}
	switch {
	case !t.isOdd(tick):
		t.inConflict = false
		return
	case last != nil && last.WentOn && !t.hasObjections && isAlike(&last.Tick, tick):
		last.Last, last.Count = tick.Number, last.Count+1
	default:
		t.add(tick)
	}
	t.inConflict, t.previous = true, *first
}

func (t *tally) isOdd(tick *Tick) bool {
	isEchoed := !t.hasEchoes
	for i := range tick.Copies {
		c := &tick.Copies[i]
		if c.Version != 0 || c.IsVaried || c.Is(record.Inserted) || t.hasObjections && c.Track.Contradictions[tick.Number] != "" {
			return true
		}
		isEchoed = isEchoed || c.Track.Kind == dissect.Echo
	}
	return !isEchoed
}

// isAlike reports whether the same tracks differ in the same way at two ticks.
// Without tick numbers, each difference has a meaning of its own.
func isAlike(a, b *Tick) bool {
	return !a.Copies[0].Track.Info.Unnumbered && slices.EqualFunc(a.Copies, b.Copies, func(c, d Copy) bool {
		return c.Track == d.Track && c.Version == d.Version && c.IsVaried == d.IsVaried && c.Is(record.Unsure) == d.Is(record.Unsure)
	})
}

func (t *tally) add(tick *Tick) {
	t.copies += len(tick.Copies)
	if t.copies > maxHeldCopies {
		t.Omitted++
		return
	}
	c := Conflict{Tick: *tick, Last: tick.Number, Count: 1, Follows: t.inConflict}
	c.Copies = slices.Clone(tick.Copies)
	if t.lastAgreed != nil {
		c.LastAgreed = new(t.agreed)
	}
	t.Conflicts = append(t.Conflicts, c)
}

// checksums finds the ticks at which no version is every peer's. A conflict
// lasts until the peers that were in it agree again.
func (t *tally) checksums(tick *Tick) {
	peers, version := tick.Peers()
	isWhole := !t.inConflict || t.Omitted > 0 || holdsPeersOf(tick, &t.Conflicts[len(t.Conflicts)-1].Tick)
	switch {
	case peers < 2:
	case version.Peers == peers && isWhole:
		t.inConflict, t.agreed, t.lastAgreed = false, tick.Number, &t.agreed
	case version.Peers == peers:
	case t.inConflict && t.Omitted == 0:
		last := &t.Conflicts[len(t.Conflicts)-1]
		last.Last, last.Count = tick.Number, last.Count+1
	default:
		t.add(tick)
		t.inConflict = true
	}
}

// holdsPeersOf reports whether a tick has a checksum from a peer of each of a conflict's versions.
func holdsPeersOf(tick, conflict *Tick) bool {
	if tick.Versions > 1 {
		return true
	}
	seen := map[int]bool{}
	for _, c := range conflict.Copies {
		seen[c.Version] = seen[c.Version] || slices.ContainsFunc(tick.Copies, func(d Copy) bool { return d.Track.Player == c.Track.Player })
	}
	return !slices.ContainsFunc(conflict.Copies, func(c Copy) bool { return !seen[c.Version] })
}

// Majority is the version that most peers have a copy of.
type Majority struct{ Version, Peers int }

// Peers counts the players whose checksums a tick holds. The copies of each
// player stand together.
func (t *Tick) Peers() (peers int, most Majority) {
	counts := make([]int, t.Versions, max(t.Versions, 8))
	first := 0 // of the present player's copies
	for i := range t.Copies {
		c := &t.Copies[i]
		if i == 0 || c.Track.Player != t.Copies[i-1].Track.Player {
			peers, first = peers+1, i
		}
		if !slices.ContainsFunc(t.Copies[first:i], func(d Copy) bool { return d.Version == c.Version }) {
			counts[c.Version]++
		}
	}
	for version, count := range counts {
		if count > most.Peers {
			most = Majority{version, count}
		}
	}
	return peers, most
}
