package desync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
)

// Result compares everything collected so far. The order in which the sources
// were added changes no verdict.
func (c *Collector) Result() *Result {
	sources := slices.Clone(c.sources)
	slices.SortStableFunc(sources, func(a, b *Recorder) int { return cmp.Compare(a.name, b.name) })
	var captures []*Recorder
	var logs []*localMatch
	for _, r := range sources {
		switch {
		case !r.isLog:
			captures = append(captures, r)
		case r.matches[0].samples > 0:
			logs = append(logs, r.matches[0])
		}
	}
	games := groupMatches(captures)
	orderByTime(games, captures)
	if len(logs) > 0 {
		games = attachLogs(games, logs)
	}

	result := &Result{}
	takenAt := map[*Recorder]string{}
	for _, g := range games {
		result.Matches = append(result.Matches, judgeGame(g, takenAt))
	}
	result.Sources = c.listSources(games, takenAt)
	result.sortMatches()
	result.conclude(games, captures)
	return result
}

// sortMatches puts the gravest verdict first, and of desyncs the one that came
// first, since in a mesh of separate matches it may explain the others.
func (r *Result) sortMatches() {
	began := func(m *Match) capture.Time {
		if len(m.Differences) == 0 || len(m.Differences[0].Views) == 0 {
			return 0
		}
		v := m.Differences[0].Views[0]
		i := slices.IndexFunc(r.Sources, func(s Source) bool { return s.Name == v.Source })
		return v.Time.Add(-r.Sources[max(i, 0)].ClockOffset)
	}
	gravity := []Verdict{Desync, Agree, Inconclusive}
	slices.SortStableFunc(r.Matches, func(a, b Match) int {
		return cmp.Or(slices.Index(gravity, a.Verdict)-slices.Index(gravity, b.Verdict), cmp.Compare(began(&a), began(&b)))
	})
}

func orderByTime(games []*game, captures []*Recorder) {
	if len(captures) == 0 {
		return
	}
	ahead := alignClocks(captures[0], games)
	start := func(g *game) capture.Time { return g.parts[0].start.Add(-ahead[g.parts[0].source]) }
	slices.SortStableFunc(games, func(a, b *game) int { return cmp.Compare(start(a), start(b)) })
}

func judgeGame(g *game, takenAt map[*Recorder]string) Match {
	if len(g.parts) == 0 {
		if why := unrelatedLogs(g.logs); why != "" {
			return Match{
				Protocol: g.protocol(), Verdict: Inconclusive, Summary: "Inconclusive: " + why + ".",
				Advice: "Give each peer's log of one match, with the same tick numbers and the same way of writing inputs.",
			}
		}
	}
	c := compare(g, lasting)
	for _, m := range g.parts {
		for _, l := range m.links {
			if side, ok := c.vantages[l].side(); ok && takenAt[m.source] == "" && !c.vantages[l].byReplies {
				takenAt[m.source] = l.flow.Ends[side].Addr().String()
			}
		}
	}
	return c.match()
}

// listSources measures clocks against the first capture, since a log has none.
func (c *Collector) listSources(games []*game, takenAt map[*Recorder]string) (sources []Source) {
	var ahead map[*Recorder]time.Duration
	for _, r := range c.sources {
		if ahead == nil && !r.isLog {
			ahead = alignClocks(r, games)
		}
		offset, known := ahead[r]
		sources = append(sources, Source{Name: r.name, ClockOffset: offset, ClockKnown: known, TakenAt: takenAt[r]})
	}
	return sources
}

func (r *Result) conclude(games []*game, captures []*Recorder) {
	if len(r.Matches) == 0 {
		r.Verdict, r.Summary = Inconclusive, "Inconclusive: no match with inputs or checksums was found."
		return
	}
	r.Verdict, r.Summary = r.Matches[0].Verdict, r.Matches[0].Summary
	var inputs, states int
	verdicts := map[Verdict]int{}
	for _, m := range r.Matches {
		inputs, states = inputs+m.Inputs, states+m.States
		verdicts[m.Verdict]++
	}
	shared := slices.ContainsFunc(games, func(g *game) bool { return len(g.ties) > 0 || len(g.logs) > 1 })
	apart := len(captures) > 1 && !shared
	switch {
	case apart && r.Verdict == Agree:
		r.keepApart()
	case apart && r.Verdict == Inconclusive:
		r.Summary = noCommonMatch
	case apart:
		r.Matches[0].Warnings = append(r.Matches[0].Warnings, "the captures have no match in common; this desync shows in one of them alone")
	case r.Verdict == Agree && verdicts[Agree] > 1:
		r.Summary = fmt.Sprintf("%s in %d matches.", strings.TrimSuffix(agreement(inputs, states), "."), verdicts[Agree])
	case r.Verdict == Desync && len(r.Matches) > 1:
		r.Summary = fmt.Sprintf("%s (%d of %d matches desynced).", strings.TrimSuffix(r.Summary, "."), verdicts[Desync], len(r.Matches))
	}
}

const noCommonMatch = "Inconclusive: the captures have no match in common; they are of different matches, or do not overlap in time."

// keepApart withholds agreement from captures that share no match. Each may be
// sound in itself, but the question was whether they agree with each other.
func (r *Result) keepApart() {
	r.Verdict, r.Summary = Inconclusive, noCommonMatch
	for i := range r.Matches {
		if m := &r.Matches[i]; m.Verdict == Agree {
			m.Verdict, m.Advice = Inconclusive, "Give each peer's capture of one match. Diff one capture alone to see what it shows by itself."
			m.Summary = "Inconclusive: no other capture holds this match, though its own shows no difference."
		}
	}
}
