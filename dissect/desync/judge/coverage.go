package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// InFlight is how many ticks may be on their way when captures end.
const InFlight = 16

// Coverage is how far the comparison of a match reached.
type Coverage struct {
	// Inputs and States count the values that two vantages hold.
	Inputs, States int
	// Ticks of the Held ones were compared.
	Ticks, Held int
	// IsComplete is as in [desync.Match].
	IsComplete bool
	// isUnbroken means that every player has an input at every tick, so that no
	// packet can hold one that was not seen.
	isUnbroken bool
	record.Losses
	// surplus counts, for each observer, the inputs that only it holds although
	// another observer saw the player.
	surplus map[*record.Observer]int
}

// Reach is how far the comparison of one path reached.
type Reach struct {
	Checked     int
	First, Last int64 // of the checked ticks
	// Before, Between and After count the other ticks that the path holds.
	Before, Between, After int
	// levels has one for each of the series' sets of holders.
	levels []level
}

// level is how well a tick of a path was seen.
type level uint8

const (
	unseen level = iota
	once
	twoVantages
	bothEnds
)

func (m *Match) levelOf(p *Path, holders []*align.Track) level {
	holds := func(t *align.Track) bool { return slices.Contains(holders, t) }
	tracks, own := sets.Filter(p.Tracks(), holds), sets.Filter(slices.Concat(p.Own, p.Echoes), holds)
	best := unseen
	if len(tracks)+len(own) > 0 {
		best = once
	}
	for a, b := range sets.Pairs(tracks, own) {
		from, to := m.Places.Position(a), m.Places.Position(b)
		switch areApart := m.Places.AreApart(a, b); {
		case areApart && m.IsOwnWord(a) && to == place.AtReceiver:
			return bothEnds
		case areApart && a.Route == b.Route && !a.Relayed && from == place.Between && to == place.Between && len(p.Own) == 2:
			return bothEnds // whichever is at which
		case areApart, b.Kind == dissect.Echo && from != place.AtReceiver:
			best = twoVantages
		}
	}
	return best
}

func (p *Path) reach(m *Match) {
	for _, holders := range p.Series.Holders {
		p.levels = append(p.levels, m.levelOf(p, holders))
	}
	for _, s := range p.Series.Stretches {
		switch level := p.levels[s.Holders]; {
		case level == once:
			p.After += int(s.Count)
		case level > once && p.Checked == 0:
			p.Before, p.After = p.After, 0
			p.Checked, p.First, p.Last = int(s.Count), s.First, s.Last
		case level > once:
			p.Between, p.After = p.Between+p.After, 0
			p.Checked, p.Last = p.Checked+int(s.Count), s.Last
		}
	}
}

// isDense reports whether a series has a value at each tick as a rule, so that a
// tick which no track holds is a hole.
func isDense(s *compare.Series) bool { return 4*s.Steps >= 3*(s.Ticks-1) }

// cover sums up the paths and the checksums.
func (m *Match) cover() {
	c := &m.Compared
	c.isUnbroken, c.surplus = len(m.Inputs) > 0, map[*record.Observer]int{}
	var spans [2][2][]record.Span // of inputs and of checksums; not compared and compared
	add := func(kind int, s compare.Stretch, isCompared bool) {
		spans[kind][sets.One(isCompared)] = append(spans[kind][sets.One(isCompared)], s.Span)
		c.Held, c.Ticks = c.Held+int(s.Count), c.Ticks+int(s.Count)*sets.One(isCompared)
	}
	for _, paths := range sets.GroupBy(m.Paths, func(p *Path) *compare.Series { return p.Series }) {
		series := paths[0].Series
		for _, p := range paths {
			p.reach(m)
		}
		c.isUnbroken = c.isUnbroken && series.Steps == series.Ticks-1 && !series.IsRemainder
		for _, s := range series.Stretches {
			isCompared := slices.ContainsFunc(paths, func(p *Path) bool { return p.levels[s.Holders] >= twoVantages })
			c.Inputs += int(s.Count) * sets.One(isCompared)
			if holders := series.Holders[s.Holders]; !isCompared && len(holders) > 0 {
				c.surplus[holders[0].Observer] += int(s.Count)
			}
			add(0, s, isCompared)
		}
	}
	if m.States != nil {
		for _, s := range m.States.Stretches {
			holders := m.States.Holders[s.Holders]
			isCompared := len(holders) > 0 && holders[0].Player != holders[len(holders)-1].Player
			c.States += int(s.Count) * sets.One(isCompared)
			add(1, s, isCompared)
		}
	}
	if scale := int(m.Info.TickScale); !m.Info.OwnClocks && !slices.ContainsFunc(m.Paths, func(p *Path) bool { return p.Own[0].Info.Unnumbered }) {
		// A tick counts if its checksums were compared, or all its inputs.
		open, inputs, checksums := spans[0][0], spans[0][1], spans[1][1]
		c.Held = scale * ticksIn(open, inputs, checksums, spans[1][0])
		c.Ticks = scale * (ticksIn(open, inputs, checksums) - ticksIn(open, checksums) + ticksIn(checksums))
	}
	for _, r := range m.Runs {
		c.Unread, c.Cut, c.Reason = c.Unread+r.Unread, c.Cut+r.Cut, cmp.Or(c.Reason, r.Reason)
	}
}

// ticksIn counts the ticks that lie in any of some spans.
func ticksIn(lists ...[]record.Span) (count int) {
	spans := slices.Concat(lists...)
	slices.SortFunc(spans, func(a, b record.Span) int { return cmp.Compare(a.First, b.First) })
	reached := int64(math.MinInt64)
	for _, s := range spans {
		if s.Last > reached {
			count += int(s.Last - max(s.First-1, reached))
			reached = s.Last
		}
	}
	return count
}

// inputsAreProven reports whether every input from one tick to another was seen
// at both ends. Nil stands for the first tick, and for the last but those in flight.
func (m *Match) inputsAreProven(from, to *int64) bool {
	if m.Info.OwnClocks { // no tick means the same for every player
		from = nil
	}
	return len(m.Paths) > 0 && m.DeadEnd() == nil && !slices.ContainsFunc(m.Paths, func(p *Path) bool {
		if m.Info.OwnClocks && (len(p.Findings) == 0 || to == nil || p.Findings[0].Tick != *to) {
			return !p.isProven(nil, nil)
		}
		return !p.isProven(from, to)
	})
}

// DeadEnd returns the host at which the inputs of several players all end, though
// it plays nobody; or nil. How they reach the other players was then not seen.
func (m *Match) DeadEnd() *align.Host {
	if len(m.Paths) == 0 {
		return nil
	}
	first := m.Paths[0]
	goesElsewhere := func(p *Path) bool { return p.To != first.To || p.Relayed }
	isFromAnother := func(p *Path) bool { return p.From != first.From && p.Player != first.Player }
	if first.To.Plays != nil || slices.ContainsFunc(m.Paths, goesElsewhere) || !slices.ContainsFunc(m.Paths, isFromAnother) {
		return nil
	}
	return first.To
}

func (p *Path) isProven(from, to *int64) bool {
	s := p.Series
	if p.Checked == 0 {
		return s.IsRemainder && s.Ticks <= InFlight
	}
	first, last := s.Stretches[0].First, p.Last
	if from != nil {
		first = *from
	}
	if to != nil { // the tick itself counts, unless the game stopped before it or this input is what differs
		isOpen := *to <= s.Stretches[len(s.Stretches)-1].Last && (len(p.Findings) == 0 || p.Findings[0].Tick != *to)
		last = min(*to-1+int64(sets.One(isOpen)), s.LastTick)
	} else if p.After > InFlight {
		return false
	}
	// A host that joins late is owed nothing before, and then no track of its route has those ticks.
	if joined := slices.MinFunc(p.Own, func(a, b *align.Track) int { return cmp.Compare(a.Lowest, b.Lowest) }).Lowest; len(p.Own) > 1 && from == nil {
		first = max(first, joined)
	}
	next := first
	for _, stretch := range s.Stretches {
		if stretch.Last < first || stretch.First > last {
			continue
		}
		if p.levels[stretch.Holders] != bothEnds || isDense(s) && stretch.First > next {
			return false
		}
		next = stretch.Last + 1
	}
	return next > last || !isDense(s)
}

// Misnamed returns a player whose inputs one observer saw only as sent, while
// another saw some player's only as relayed; or nil. They may be the same inputs.
func (m *Match) Misnamed() *align.Player {
	unseen := sets.Filter(m.Paths, func(p *Path) bool {
		return !p.Relayed && p.After > InFlight && len(p.Series.Tracks) == 1 && !p.Own[0].Info.Unnumbered
	})
	for own, relayed := range sets.Pairs(unseen, m.Paths) {
		sent, came := own.Own[0], relayed.Own[0]
		if relayed.Relayed && relayed.Player != own.Player && m.Places.AreApart(sent, came) && relayed.Before+relayed.Between+relayed.After >= own.After/2 {
			return own.Player
		}
	}
	return nil
}
