package logs

import (
	"maps"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/explain"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
)

// Join returns one result for the captures and the logs. It leaves wire as it is.
func (c *Comparison) Join(wire *desync.Result) *desync.Result {
	result := *wire
	if len(c.matches) > 0 {
		result = *c.join(wire)
	}
	if len(c.Unread) > 0 {
		doubt := explain.Unread(c.Unread)
		result.Doubts = append(slices.Clip(result.Doubts), doubt)
		if result.Verdict == desync.Agree {
			result.Verdict, result.Summary = desync.Inconclusive, "Inconclusive: "+doubt+"; the other sources agree."
		}
	}
	return &result
}

func (c *Comparison) join(wire *desync.Result) *desync.Result {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	result := *wire
	result.Sources, result.Matches = slices.Clone(wire.Sources), slices.Clone(wire.Matches)
	if len(wire.Sources) == 0 {
		result.Doubts = nil
	}
	for _, log := range c.logs {
		result.Sources = append(result.Sources, desync.Source{Name: log.Name})
	}
	isApart := c.pairUp(wire.Matches, &result)
	gravity := map[desync.Verdict]int{desync.Desync: 0, desync.Inconclusive: 1, desync.Agree: 2}
	slices.SortStableFunc(result.Matches, func(a, b desync.Match) int { return min(gravity[a.Verdict], 1) - min(gravity[b.Verdict], 1) })
	gravest := slices.MinFunc(result.Matches, func(a, b desync.Match) int { return gravity[a.Verdict] - gravity[b.Verdict] })
	result.Verdict, result.Summary = gravest.Verdict, gravest.Summary
	narrowing := c.doubts
	if isApart {
		narrowing = append(slices.Clone(narrowing), explain.NotOfTheCaptures)
	}
	if len(wire.Sources) > 0 && len(wire.Matches) == 0 {
		narrowing, result.Doubts = append(slices.Clone(narrowing), explain.NoMatchIn(wire.Sources)), nil
	} else if result.Verdict == desync.Agree && wire.Verdict == desync.Inconclusive && len(result.Doubts) > 0 {
		result.Verdict, result.Summary = wire.Verdict, wire.Summary
	}
	if result.Verdict == desync.Agree {
		result.Summary = explain.Narrowed(explain.Agreement(result.Matches), slices.Concat(narrowing, result.Doubts))
	}
	result.Doubts = slices.Concat(narrowing, result.Doubts)
	return &result
}

// pairUp joins each match of the logs with its own on the wire, or else adds it
// to the result. It reports whether some logs are of none of those played there.
func (c *Comparison) pairUp(wire []desync.Match, result *desync.Result) (isApart bool) {
	onWire := map[int]values{}
	for i := range wire {
		if len(wire[i].Series) > 0 {
			onWire[i] = valuesOnWire(&wire[i])
		}
	}
	played := slices.Sorted(maps.Keys(onWire))
	least := proven
	if len(played) == 1 && len(c.matches) == 1 {
		least = unknown // they were given together
	}
	hasPlay := len(played) > 0
	for _, logged := range c.matches {
		var inLogs values
		if len(played) > 0 {
			inLogs = valuesInLogs(logged.Match)
		}
		var p pairing
		at := slices.IndexFunc(played, func(i int) bool {
			p = pair(&logged, inLogs, &wire[i], onWire[i])
			return p.certainty >= least
		})
		if at < 0 {
			result.Matches, isApart = append(result.Matches, logged.worded), hasPlay
			continue
		}
		result.Matches[played[at]] = joined(wire[played[at]], &logged, p)
		played = slices.Delete(played, at, at+1)
	}
	return isApart
}

// joined makes one match of what the wire and the logs show.
func joined(wire desync.Match, logged *match, p pairing) desync.Match {
	if p.certainty == unknown && wire.Verdict != desync.Desync {
		wire.Complete = false // for all that is known, it is another match's
	}
	m, logs, l := wire, logged.worded, p.link
	isAlone := len(logged.Match.Peers) == 1
	m.State, m.Lanes = logs.State, slices.Concat(wire.Lanes, logs.Lanes)
	m.Inputs, m.States = wire.Inputs+logs.Inputs, wire.States+logs.States
	m.Warnings, m.Complete = slices.Concat(wire.Warnings, logs.Warnings), wire.Complete || logs.Complete
	if p.certainty < proven {
		m.Warnings = append(m.Warnings, explain.TakenAsOneMatch)
	}
	m.Unchecked = explain.StillUnchecked(&wire, &logs)
	if logs.Coverage() > wire.Coverage() {
		m.ComparedTicks, m.HeldTicks = logs.ComparedTicks, logs.HeldTicks
	}
	own := slices.DeleteFunc(slices.Clone(logs.Differences), func(d desync.Difference) bool {
		return wire.LastTick != nil && d.HasTick() && l.onWire(d.Tick) > *wire.LastTick
	})
	if len(own) == 0 && logs.Verdict == desync.Desync {
		logs.Verdict, logs.Advice, logs.Doubts = desync.Agree, wire.Advice, []string{explain.DifferAfterDisconnect}
		m.Inputs, m.States, m.State = wire.Inputs, wire.States, nil
	}
	for i := range own {
		if own[i].Lane >= 0 {
			own[i].Lane += len(wire.Lanes)
		}
	}
	if isAlone && l != nil {
		own, logs.Verdict, logs.Doubts = l.differences(), desync.Agree, nil
	}
	m.Doubts = slices.Concat(wire.Doubts, logs.Doubts)
	m.Differences = slices.Concat(wire.Differences, own)
	switch {
	case len(own) > 0 && (len(wire.Differences) == 0 || p.isBefore(own[0], wire.Differences[0])):
		m.Differences = slices.Concat(own[:1], slices.SortedStableFunc(slices.Values(slices.Concat(wire.Differences, own[1:])), explain.Earlier))
		first := &m.Differences[0]
		blameGame(first, &wire, l)
		m.Verdict, m.Summary, m.Advice = desync.Desync, first.Summary, explain.Advice(first, logs.State)
	case len(wire.Differences) > 0:
		slices.SortStableFunc(m.Differences[1:], explain.Earlier)
		if first := &m.Differences[0]; first.Cause == desync.State && first.Blame != desync.BlameGame && provesInputs(logged, first, l) {
			first.Blame = desync.BlameGame
			m.Advice = explain.Advice(first, &desync.GameState{})
		}
	case logs.Verdict == desync.Inconclusive && (wire.Verdict == desync.Agree || !isAlone):
		m.Verdict, m.Summary, m.Advice = logs.Verdict, logs.Summary, logs.Advice
	case wire.Verdict == desync.Agree || !isAlone:
		if wire.Verdict != desync.Agree {
			m.Doubts = slices.Insert(m.Doubts, 0, explain.NotOnTheWire)
		}
		m.Verdict = desync.Agree
		if !isAlone {
			m.Advice = logs.Advice
		}
		m.Summary = explain.Narrowed(explain.Counts(&m), m.Doubts)
	}
	return m
}

// blameGame blames the game for a logged difference that the wire shows not to be the network's.
func blameGame(d *desync.Difference, wire *desync.Match, l *link) {
	switch {
	case d.Blame != desync.BlameUnknown:
	case d.Cause == desync.State && wire.Complete && d.LastAgreed != nil && spans(wire, l.onWire(*d.LastAgreed), l.onWire(d.Tick)):
		d.Blame = desync.BlameGame
	case d.Cause != desync.State && l != nil:
		l.blame(d)
	}
}

// spans reports whether every series of inputs on the wire covers some ticks.
func spans(wire *desync.Match, from, to int64) bool {
	hasInputs := false
	for _, s := range wire.Series {
		if !isInput(s) {
			continue
		}
		hasStart, hasEnd := false, false
		for v := range s.Values {
			hasStart, hasEnd = hasStart || v.Tick <= from, v.Tick >= to
			if hasEnd || !hasStart {
				break
			}
		}
		hasInputs = true
		if !hasStart || !hasEnd {
			return false
		}
	}
	return hasInputs
}

// provesInputs reports whether the logs hold equal inputs for the ticks of a difference on the wire.
func provesInputs(logged *match, d *desync.Difference, l *link) bool {
	return l != nil && d.LastAgreed != nil && logged.worded.Verdict == desync.Agree && len(logged.worded.Doubts) == 0 &&
		walk.CoversInputs(logged.Match, *d.LastAgreed-l.offset, d.Tick-l.offset, len(d.Views))
}
