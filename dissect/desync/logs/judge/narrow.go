package judge

import (
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
)

// longestPrelude is how many ticks two games may agree on, and still have been apart.
const longestPrelude = 32

// tellingPrelude is how many are too many to pass over.
const tellingPrelude = 8

// Narrow returns the peers without the ticks in which a desync proves nothing,
// and the doubts that this leaves. There are none if the desync stands.
func Narrow(m *read.Match, f *walk.Findings, o *Outcome) (peers []*run.Run, doubts []Doubt) {
	if o.First == nil || m.Peers[0].Log.IsSnapshot() {
		return nil, nil
	}
	peers = slices.Clone(m.Peers)
	for _, h := range o.First.First.Holders {
		d, ok := unproven(m, o, h)
		if !ok {
			continue
		}
		from := d.Tick
		if d.Kind == BeforeJoin {
			from = math.MinInt64 + 1
		}
		// A wrong prediction shows in the inputs, if they are logged, and the other logs end about then too.
		goesOn := slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return r.Spans(d.Tick + 2*run.DeepestPrediction) })
		d.IsOpen = d.Kind == Unfinished || d.Kind == Predicted && (f.Inputs > 0 && o.Cause == desync.State || goesOn)
		// A game that has run alike for a while may have desynced and been given a state, unless its inputs were its own.
		d.IsOpen = d.IsOpen || d.Kind == BeforeJoin && f.Inputs == 0 && o.First.Opening() >= tellingPrelude
		if fewer := peers[h.Peer].Without(from, d.Until); len(fewer.Entries()) < len(peers[h.Peer].Entries()) {
			peers[h.Peer], doubts = fewer, append(doubts, d)
		}
	}
	return peers, doubts
}

// unproven finds a stretch of a holder's log, around the first difference, that may not be of the match.
func unproven(m *read.Match, o *Outcome, own read.Holder) (d Doubt, ok bool) {
	r, holders := m.Peers[own.Peer], o.First.First.Holders
	d = Doubt{Peer: own.Peer, Tick: o.First.Tick()}
	if r.IsNearEnd(d.Tick) && !o.InputsAgree && (r.Predicts() || correctsChecksums(m, own.Peer, d.Tick)) {
		d.Kind, d.Until = Predicted, math.MaxInt64
		return d, true
	}
	// The last tick that it did again may lack its end.
	if r.MayBeReplaced(d.Tick) || r.MayBeReplaced(d.Tick+1) && o.First.First.IsOneSided() {
		d.Kind, d.Until = Unfinished, math.MaxInt64
		return d, true
	}
	i := slices.IndexFunc(holders, func(other read.Holder) bool { return other.Group != own.Group && other.Peer != own.Peer })
	isEarly, mayBeUncorrected := o.First.Opening() < longestPrelude, r.Predicts() && o.Cause != desync.State
	if i < 0 || !isEarly && !mayBeUncorrected {
		return d, false
	}
	other := m.Peers[holders[i].Peer]
	e := follow(read.New([]*run.Run{r, other}), d.Tick)
	if e.isHealed && isEarly {
		d.Kind = BeforeJoin
		d.Until, ok = jumpBetween(r, e.last, e.healed)
		if ok && e.class != read.Input {
			return d, true
		}
		if _, ok := longJump(other, d.Tick); ok && r.Predicts() {
			return d, false // it is the other that has joined
		}
		d.Until, ok = landingBetween(r, e.last, e.healed)
		if ok {
			return d, true
		}
	}
	// No desync begins in the state and the inputs at once, and then mends itself.
	isStateNew := o.Cause == desync.State || o.Checksum != nil && o.Checksum.IsNew
	if e.isHealed && o.First.IsNew && e.class != read.Input && e.hasInputs && e.inputs < e.healed && isStateNew && isOutnumbered(own, holders) {
		d.Kind, d.Until = BeforeJoin, e.healed
		return d, true
	}
	// A game that ran by itself has inputs of its own too, until it loads the host's state.
	if jump, ok := longJump(r, d.Tick); ok && o.First.IsNew && e.hasInputs && e.inputs < jump && other.Spans(jump) {
		d.Kind, d.Until = BeforeJoin, jump
		return d, true
	}
	// A state that is loaded takes the place of the rollback that was due.
	d.Kind, d.Until = Uncorrected, e.healed
	return d, mayBeUncorrected && e.isHealed && e.class != read.Input && e.healed-d.Tick <= r.Reach
}

// correctsChecksums reports whether a peer gave several of its last ticks a second,
// other checksum, as a game does that confirms each tick a while after predicting it.
func correctsChecksums(m *read.Match, peer int, before int64) bool {
	const lookedAt, fewest = 256, 3
	corrected := 0
	for n, tick, ok := 0, before, true; n < lookedAt && ok && corrected < fewest; n++ {
		texts := map[[2]string]string{}
		for _, r := range m.Records(peer, tick) {
			for _, checksum := range r.Checksums {
				whose := [2]string{r.Player, checksum.Name}
				if earlier, isKnown := texts[whose]; isKnown && earlier != checksum.Text && len(r.Keys) == 0 {
					corrected++
				}
				texts[whose] = checksum.Text
			}
		}
		tick, ok = m.Peers[peer].Step(tick, -1)
	}
	return corrected >= fewest
}

// isOutnumbered reports whether a holder stands against one other, or alone against peers that agree.
func isOutnumbered(own read.Holder, holders []read.Holder) bool {
	others := slices.DeleteFunc(slices.Clone(holders), func(h read.Holder) bool { return h.Group == own.Group })
	return len(others) == len(holders)-1 && !slices.ContainsFunc(others, func(h read.Holder) bool { return h.Group != others[0].Group })
}

// episode is how two peers go on from a difference.
type episode struct {
	class read.Class // of the best values that they share
	// last is the last tick that differs, and healed the first that agrees again.
	last, healed int64
	isHealed     bool
	// inputs is the first tick at which those differ.
	inputs    int64
	hasInputs bool
}

func follow(pair *read.Match, from int64) (e episode) {
	const furthest, mostBytes, lasting = 20_000, 16 << 20, 3
	if pair.HasChecksums() {
		e.class = read.Checksum
	} else if pair.HasFields() {
		e.class = read.Field
	}
	hasDiffered, calm, size := false, 0, 0
	c := run.NewCursor(pair.Peers, from)
	for n := 0; n < furthest && calm < lasting && size < mostBytes && (hasDiffered || n < longestPrelude) && c.NextShared(); n++ {
		size += c.Size()
		at := pair.At(c.Tick)
		if !e.hasInputs && at.Differs(read.Input) {
			e.inputs, e.hasInputs = c.Tick, true
		}
		if at.Differs(e.class) || hasDiffered && calm == 0 && at.Differs(read.Input) {
			e.last, hasDiffered, calm = c.Tick, true, 0
		} else if hasDiffered && at.Has(e.class) {
			calm++
			if calm == 1 {
				e.healed = c.Tick
			}
		}
	}
	e.isHealed = calm > 0
	return e
}

// jumpBetween returns a tick after one and up to another to which a run jumps ahead.
func jumpBetween(r *run.Run, after, upTo int64) (tick int64, ok bool) {
	for last, stride := after, r.Stride(); ; last = tick {
		tick, ok = r.Step(last, 1)
		if !ok || tick > upTo {
			return 0, false
		}
		if tick-last > stride {
			return tick, true
		}
	}
}

// landingBetween is jumpBetween for a tick to which it falls back.
func landingBetween(r *run.Run, after, upTo int64) (tick int64, ok bool) {
	if i, _ := slices.BinarySearch(r.Landings, after+1); i < len(r.Landings) && r.Landings[i] <= upTo {
		return r.Landings[i], true
	}
	return 0, false
}

// longJump returns the tick to which a run jumps, soon after one, further than any rollback reaches.
func longJump(r *run.Run, from int64) (tick int64, ok bool) {
	for n, stride := 0, r.Stride(); n < longestPrelude; n, from = n+1, tick {
		tick, ok = r.Step(from, 1)
		if !ok || tick-from > stride*run.DeepestPrediction {
			return tick, ok
		}
	}
	return 0, false
}

// Add puts the doubts that Narrow has left in front of the outcome's own.
func (o *Outcome) Add(doubts []Doubt) {
	var kept []Doubt
	for _, d := range doubts {
		if !slices.ContainsFunc(kept, func(other Doubt) bool { return other.Kind == d.Kind && d.Kind != BeforeJoin && other.Tick == d.Tick }) {
			kept = append(kept, d)
		}
		if d.IsOpen && o.Verdict == desync.Agree {
			o.Verdict = desync.Inconclusive
		}
	}
	o.Doubts = append(kept, o.Doubts...)
}
