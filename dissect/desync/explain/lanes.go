package explain

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/place"
)

// sides is a row's two values, kept raw until someone looks.
type sides struct {
	witnesses [2]judge.Witness
	differ    bool
}

func (s *sides) Left() desync.View  { return viewOf(&s.witnesses[0]) }
func (s *sides) Right() desync.View { return viewOf(&s.witnesses[1]) }

func (s *sides) Changes() []desync.Change {
	left, right := &s.witnesses[0], &s.witnesses[1]
	if !s.differ || left.Frame == 0 || right.Frame == 0 || left.Track.Kind == dissect.State {
		return nil
	}
	return compare.Changes(&left.Copy, &right.Copy)
}

// rows yields a row for each tick of some tracks, which fill words.
func (w words) rows(tracks []*align.Track, lastTick int64, fill func(*compare.Tick, *sides) desync.Status) iter.Seq[desync.Row] {
	const batch = 32
	return func(yield func(desync.Row) bool) {
		var spare []sides
		for tick := range compare.Walk(tracks, math.MinInt64) {
			if len(spare) == 0 {
				spare = make([]sides, batch)
			}
			s := &spare[0]
			spare = spare[1:]
			status := fill(tick, s)
			if tick.Number > lastTick {
				status = desync.Unchecked
			}
			s.differ = status == desync.Differs || status == desync.Harmless
			if !yield(desync.Row{Tick: w.gameTick(tick.Number), Status: status, Sides: s}) {
				return
			}
		}
	}
}

func (w words) title(p *judge.Path) string {
	return fmt.Sprintf("inputs of %s to %s", w.who(p.Player), w.host(p.To))
}

// inputLane sets what is nearest to the player against what is nearest to the receiver.
func (w words) inputLane(p *judge.Path) desync.Lane {
	left, right := p.Tracks(), slices.Concat(p.Own, p.Echoes)
	slices.Reverse(right)
	switch role := w.Role(p, left[0]); {
	case len(p.Echoes) > 0:
	case len(left) == 1 && role == desync.Received:
		left = nil
	case len(left) == 1:
		right = nil
	default: // a track stands on one side only
		left = left[:len(left)-1]
		right = slices.DeleteFunc(right, func(t *align.Track) bool { return t == left[0] })
	}
	lane := desync.Lane{Title: w.title(p), Player: w.player(p.Player).ID, Kind: dissect.Input, Left: "sent", Right: "received"}
	if left != nil {
		lane.Left = string(w.Role(p, left[0]))
	}
	if right != nil {
		lane.Right = string(w.Role(p, right[0]))
	}
	lane.Rows = w.rows(slices.Concat(p.Tracks(), p.Echoes), p.Series.LastTick, func(tick *compare.Tick, s *sides) desync.Status {
		return w.inputRow(p, [2][]*align.Track{left, right}, tick, s)
	})
	return lane
}

func (w words) inputRow(p *judge.Path, columns [2][]*align.Track, tick *compare.Tick, s *sides) desync.Status {
	at, isFound := slices.BinarySearchFunc(p.Findings, tick.Number, func(f *judge.Finding, number int64) int { return cmp.Compare(f.Last, number) })
	differs := isFound || at < len(p.Findings) && p.Findings[at].Tick <= tick.Number
	if differs && p.Findings[at].Tick == tick.Number && len(p.Findings[at].Trail) > 1 {
		trail := p.Findings[at].Trail
		s.witnesses = [2]judge.Witness{trail[0], trail[len(trail)-1]}
		return desync.Differs
	}
	left, right := &s.witnesses[0], &s.witnesses[1]
	for _, t := range columns[0] {
		if copies := tick.Of(t); len(copies) > 0 {
			*left = judge.Witness{Copy: w.Used(copies)[0], Role: w.Role(p, t)}
			break
		}
	}
	for _, t := range columns[1] {
		if copies := tick.Of(t); len(copies) > 0 && t != left.Track && (left.Track == nil || t.Kind == dissect.Echo || t.Observer != left.Track.Observer || t.Route != left.Track.Route) {
			i := slices.IndexFunc(copies, func(c compare.Copy) bool { return (c.Version != left.Version) == differs })
			*right = judge.Witness{Copy: copies[max(i, 0)], Role: w.Role(p, t)}
			break
		}
	}
	switch {
	case differs:
		return desync.Differs
	case left.Frame == 0 || right.Track == nil || len(p.Echoes) > 0 && w.Places.Position(left.Track) == place.AtReceiver:
		return desync.Unchecked
	case right.Version == compare.Absent && left.IsCosmetic(&left.Track.Info.Notation), right.Version == left.Version && right.IsVaried != left.IsVaried:
		return desync.Harmless
	case right.Version == left.Version:
		return desync.Equal
	}
	return desync.Unchecked
}

// checksumPeers returns the peers that send checksums. The first is the one that
// the others are set against.
func (w words) checksumPeers() (peers []*align.Player) {
	if w.States == nil {
		return nil
	}
	for _, own := range sets.GroupBy(w.States.Tracks, func(t *align.Track) *align.Player { return t.Player }) {
		peers = append(peers, own[0].Player)
	}
	if i := slices.IndexFunc(w.Findings, func(f *judge.Finding) bool { return f.Cause == desync.State && f.Peers != nil }); i >= 0 {
		first := slices.Index(peers, w.Findings[i].Trail[0].Track.Player)
		peers[0], peers[first] = peers[first], peers[0]
	}
	return peers
}

func (w words) checksumLane(a, b *align.Player) desync.Lane {
	columns := [2][]*align.Track{w.ChecksumsOf(a), w.ChecksumsOf(b)}
	lane := desync.Lane{Title: fmt.Sprintf("checksums of %s and %s", w.who(a), w.who(b)), Player: w.player(b).ID, Kind: dissect.State, Left: w.who(a), Right: w.who(b)}
	lane.Rows = w.rows(slices.Concat(columns[0], columns[1]), w.States.LastTick, func(tick *compare.Tick, s *sides) desync.Status {
		peers, most := tick.Peers()
		for _, c := range slices.Backward(tick.Copies) {
			if own := &s.witnesses[sets.One(c.Track.Player == b)]; own.Track == nil || most.Peers < peers || c.Version == most.Version {
				*own = judge.Witness{Copy: c, Role: desync.Reported}
			}
		}
		return [...]desync.Status{desync.Unchecked, desync.Differs, desync.Equal}[(peers-1)*most.Peers]
	})
	return lane
}

// series returns what each observer shows of each player, for export.
func (w words) series() (all []desync.Series) {
	for _, s := range append(slices.Clone(w.Inputs), w.States) {
		if s == nil || s.IsRemainder {
			continue
		}
		tracks := slices.Clone(s.Tracks)
		slices.SortStableFunc(tracks, func(a, b *align.Track) int {
			return sets.One(a.Kind == dissect.Echo) - sets.One(b.Kind == dissect.Echo)
		})
		for _, own := range sets.GroupBy(tracks, func(t *align.Track) [2]any { return [2]any{t.Observer, t.Player} }) {
			if t := own[0]; t.Kind != dissect.Echo {
				all = append(all, desync.Series{Source: t.Observer.Name, Player: w.player(t.Player).ID, Kind: t.Kind, Values: w.values(own, s.LastTick)})
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	return append(all, w.setupSeries()...)
}

// setupSeries returns the values that the peers must share, where each has stated one.
func (w words) setupSeries() (all []desync.Series) {
	tracks := slices.Concat(w.Setups...)
	for _, prelude := range w.Preludes {
		tracks = append(tracks, slices.Concat(prelude.Setups...)...)
	}
	for _, t := range tracks {
		tick := compare.At([]*align.Track{t}, math.MinInt64)
		if len(tick.Copies) == 0 || tick.Versions > 1 || t.Info.Weight == dissect.Advisory || t.Runs[0].Session.Info.Guessed {
			continue
		}
		c := tick.Copies[0]
		values := []desync.Value{{Frame: c.Frame, Time: c.Time, Text: essence(c.Value, &t.Info.Notation)}}
		all = append(all, desync.Series{Source: t.Observer.Name, Player: w.player(t.Player).ID, Kind: dissect.Setup, Name: dissect.Printable(t.Info.Name), Values: slices.Values(values)})
	}
	return all
}

func (w words) values(tracks []*align.Track, lastTick int64) iter.Seq[desync.Value] {
	return func(yield func(desync.Value) bool) {
		for tick := range compare.Walk(tracks, math.MinInt64) {
			copies, last := tick.Of(tick.Copies[0].Track), tick.Copies[len(tick.Copies)-1]
			c := w.Used(copies)[0]
			if i := slices.IndexFunc(copies, func(c compare.Copy) bool { return c.Version == last.Version }); i >= 0 && last.Track.Kind == dissect.Echo {
				c = copies[i]
			}
			if c.Frame == 0 || tick.Number > lastTick {
				continue
			}
			notation := &c.Track.Info.Notation
			value := desync.Value{Frame: c.Frame, Time: c.Time, Text: essence(c.Value, notation), Parts: func() []dissect.Part { return partsOf(c.Value, notation) }}
			switch {
			case c.Track.Kind == dissect.Echo:
				value.Text, value.Parts, value.Echo = "", func() []dissect.Part { return nil }, desync.EchoOnly
			case last.Track.Kind == dissect.Echo:
				value.Echo = desync.Echoed
			case tracks[len(tracks)-1].Kind == dissect.Echo:
				value.Echo = desync.Unechoed
			}
			for value.Tick = w.gameTick(tick.Number); value.Tick < w.gameTick(tick.Number+1); value.Tick++ {
				if !yield(value) {
					return
				}
			}
		}
	}
}
