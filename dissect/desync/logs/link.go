package logs

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/explain"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

const (
	// tellingChanges of an input show that a log writes it as the wire does.
	tellingChanges = 8
	// furthestOffset is how far the ticks of a log may be from the wire's.
	furthestOffset = 16
	// linkedTicks is how many of a log's first ticks are tried.
	linkedTicks = 600
)

// link sets logged inputs against those on the wire.
type link struct {
	logged *match
	wire   *desync.Match
	// offset turns a log's tick into the wire's.
	offset int64
	// players gives the wire's ID by its path, for each logged input that the wire writes alike.
	players map[string]string
}

func isInput(s desync.Series) bool { return s.Kind == dissect.Input }

// onWire returns the wire's number for a log's tick, as far as that is known.
func (l *link) onWire(tick int64) int64 {
	if l == nil {
		return tick
	}
	return tick + l.offset
}

// isBefore reports whether a logged difference explains one on the wire.
func (p pairing) isBefore(logged, wire desync.Difference) bool {
	switch {
	case p.link != nil:
		logged.Tick += p.link.offset
	case !p.sharesTicks:
		return logged.Cause == desync.Setup || wire.Cause == desync.State || wire.Cause != desync.Setup && logged.Blame == desync.BlameGame
	case wire.Cause != desync.State:
		logged.Tick += furthestOffset // it may well be the same, or its consequence, in another numbering
	}
	order := explain.Earlier(logged, wire)
	return order < 0 || order == 0 && logged.Cause == desync.State
}

// linkInputs returns nil unless some player's inputs are written alike in the first log and on the wire.
func linkInputs(logged *match, wire *desync.Match) *link {
	m := logged.Match
	peer := slices.IndexFunc(m.Peers, func(r *run.Run) bool {
		return !r.IsEmpty() && slices.ContainsFunc(r.Log.Lanes, func(lane ticklog.Lane) bool { return lane.Inputs > 0 })
	})
	if peer < 0 {
		return nil
	}
	inputs, last := loggedInputs(m, peer, m.Peers[peer].First(), linkedTicks)
	l := &link{logged: logged, wire: wire, players: map[string]string{}}
	sent := inputsOnWire(wire, last+furthestOffset)
	for step := range int64(2*furthestOffset + 1) {
		l.offset = (step + 1) / 2 * (1 - 2*(step%2)) // 0, -1, 1, -2, ...
		for name, own := range inputs {
			part := own[0].Part
			for _, player := range slices.Sorted(maps.Keys(sent)) {
				if _, isLinked := l.players[name]; (!isLinked || player == part.Name) && l.isWrittenAlike(own, sent[player], m.Style(peer, part)) {
					l.players[name] = player
				}
			}
		}
		if len(l.players) > 0 {
			return l
		}
	}
	return nil
}

// inputsOnWire returns each player's inputs up to a tick, as the first capture has them.
func inputsOnWire(wire *desync.Match, last int64) map[string]map[int64]string {
	sent := map[string]map[int64]string{}
	for _, s := range wire.Series {
		if !isInput(s) || sent[s.Player] != nil {
			continue
		}
		sent[s.Player] = map[int64]string{}
		for v := range s.Values {
			if v.Tick > last {
				break
			}
			if v.Echo != desync.EchoOnly {
				sent[s.Player][v.Tick] = v.Text
			}
		}
	}
	return sent
}

type loggedInput struct {
	tick int64
	path value.Path
	read.PartValue
}

// leaves calls visit for each number or text in an input, which may hold all the players'.
func leaves(path value.Path, v value.Value, visit func(value.Path, value.Value)) {
	const deepest = 4
	if !v.IsBranch() {
		visit(path, v)
	} else if len(path) < deepest && len(v.Items) <= 64 && v.Folded() == "" {
		for _, p := range value.Pair(v) {
			leaves(path.With(p.Step), p.Values[0], visit)
		}
	}
}

// loggedInputs reads so many of a peer's ticks.
func loggedInputs(m *read.Match, peer int, from int64, ticks int) (inputs map[string][]loggedInput, last int64) {
	inputs = map[string][]loggedInput{}
	for tick, ok := m.Peers[peer].Step(from-1, 1); ok && ticks > 0; tick, ok = m.Peers[peer].Step(tick, 1) {
		for _, own := range m.Version(peer, tick).Values {
			if own.Class == read.Input && own.Name != read.PlayersOrder {
				leaves(value.Path{{Name: own.Name}}, own.Value, func(path value.Path, leaf value.Value) {
					inputs[path.String()] = append(inputs[path.String()], loggedInput{tick, path, read.PartValue{Part: own.Part, Value: leaf, Row: own.Row}})
				})
			}
		}
		last, ticks = tick, ticks-1
	}
	return inputs, last
}

func isSame(logged value.Value, style spell.Style, wire string) bool {
	style.HasUnknownParts = true
	return spell.Compare(logged, style, value.OfString(wire), style) == spell.Same
}

// isWrittenAlike reports whether a log agrees with the wire where an input changes:
// nearly always, or for a long time at first.
func (l *link) isWrittenAlike(logged []loggedInput, wire map[int64]string, style spell.Style) bool {
	var agreed, conflicts int
	var before [2]string
	for _, own := range logged {
		text, isSent := wire[own.tick+l.offset]
		if now := [2]string{own.Value.Text, text}; isSent && now != before {
			before = now
			if isSame(own.Value, style, text) {
				agreed++
			} else {
				conflicts++
			}
		}
		if conflicts == 0 && agreed >= 2*tellingChanges || conflicts > tellingChanges+agreed {
			break
		}
	}
	return agreed >= tellingChanges && agreed >= 9*conflicts
}

// arrived returns an input as each capture has it, if so many have it and all alike.
func (l *link) arrived(path value.Path, captures int) map[int64][]desync.View {
	views := map[int64][]desync.View{}
	for _, s := range l.wire.Series {
		if player, isLinked := l.players[path.String()]; isInput(s) && isLinked && s.Player == player {
			for v := range s.Values {
				if v.Echo == desync.EchoOnly {
					continue
				}
				views[v.Tick-l.offset] = append(views[v.Tick-l.offset], desync.View{Source: s.Source, Frame: v.Frame, Time: v.Time, Role: desync.Seen, Value: v.Text})
			}
		}
	}
	maps.DeleteFunc(views, func(_ int64, own []desync.View) bool {
		return len(own) < max(captures, 2) || slices.ContainsFunc(own, func(v desync.View) bool { return v.Value != own[0].Value })
	})
	return views
}

// blame finds the logs that ran another input than every capture shows.
func (l *link) blame(d *desync.Difference) {
	first := l.logged.Outcome.First
	if first == nil || first.Tick() != d.Tick {
		return
	}
	views := l.arrived(first.First.Path, len(first.First.Holders))[d.Tick]
	var wrong []int
	for i, h := range first.First.Holders {
		if views != nil && !isSame(h.Value, l.logged.Match.Style(h.Peer, first.First.Part), views[0].Value) {
			wrong = append(wrong, i)
		}
	}
	if len(wrong) > 0 && len(wrong) < len(d.Views) {
		h := first.First.Holders[wrong[0]]
		ran := d.Views[wrong[0]]
		ran.Value = dissect.Printable(h.Value.String())
		l.accuse(d, first.First.Path, h.Peer, ran, views)
	}
}

func (l *link) accuse(d *desync.Difference, path value.Path, peer int, ran desync.View, arrived []desync.View) {
	m, part := l.logged.Match, read.Part{Class: read.Input, Name: path[0].Name}
	isLate := false
	if next, ok := m.Peers[peer].Step(d.Tick, 1); ok {
		then := m.Version(peer, next).Get(part).Value.At(path[1:])
		after := l.arrived(path, 2)[next]
		isLate = isSame(then, m.Style(peer, part), arrived[0].Value) && (after == nil || after[0].Value != arrived[0].Value)
	}
	d.Blame, d.Views = desync.BlameGame, slices.Concat(arrived, d.Views)
	d.Summary = explain.RanOther(d.Tick, l.players[path.String()], ran, arrived[0], isLate)
}

// differences sets a log that has no other beside it against the wire.
func (l *link) differences() (all []desync.Difference) {
	m, r := l.logged.Match, l.logged.Match.Peers[0]
	inputs, _ := loggedInputs(m, 0, r.First(), math.MaxInt)
	for name, logged := range inputs {
		part, path := logged[0].Part, logged[0].path
		arrived := l.arrived(path, len(l.wire.Players))
		i := slices.IndexFunc(logged, func(own loggedInput) bool {
			isSettled := own.tick < r.Last()-r.Reach
			return isSettled && arrived[own.tick] != nil && !isSame(own.Value, m.Style(0, part), arrived[own.tick][0].Value)
		})
		if i >= 0 {
			own := logged[i]
			ran := desync.View{Source: r.Log.Name, Frame: own.Row, Role: desync.Reported, Value: dissect.Printable(own.Value.Text)}
			d := desync.Difference{Cause: desync.Altered, Tick: own.tick, LastTick: own.tick, Count: 1, Player: l.players[name], Lane: -1, Views: []desync.View{ran}}
			d.Changes = []desync.Change{{Name: "value", From: arrived[own.tick][0].Value, To: ran.Value}}
			l.accuse(&d, path, 0, ran, arrived[own.tick])
			all = append(all, d)
		}
	}
	slices.SortFunc(all, func(a, b desync.Difference) int {
		return cmp.Or(cmp.Compare(a.Tick, b.Tick), cmp.Compare(a.Player, b.Player))
	})
	return all
}
