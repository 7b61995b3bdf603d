// Package explain puts a judgement into the words and tables of a Result. It
// decides nothing.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Result words a case. Its sources are in the order of the case's observers.
func Result(c *judge.Case) *desync.Result {
	r := &desync.Result{Verdict: c.Verdict, Sources: sources(c)}
	matches := sorted(c)
	for _, m := range matches {
		r.Matches = append(r.Matches, words{m}.match())
	}
	doubts := doubtsOf(c)
	for _, d := range doubts {
		r.Doubts = append(r.Doubts, d.text)
	}
	having := func(v desync.Verdict) []*judge.Match {
		return sets.Filter(matches, func(m *judge.Match) bool { return m.Verdict == v })
	}
	switch doubted := slices.IndexFunc(matches, (*judge.Match).HasOpenDoubt); {
	case len(matches) == 0:
		r.Summary = "Inconclusive: no match with inputs or checksums was found" + whyUnread(c.Observers) + "."
	case c.Verdict == desync.Desync && len(matches) > 1:
		r.Summary = fmt.Sprintf("%s (%d of %s matches desynced).", strings.TrimSuffix(r.Matches[0].Summary, "."), len(having(desync.Desync)), humanize.Comma(int64(len(matches))))
	case c.Verdict == desync.Desync:
		r.Summary = r.Matches[0].Summary
	case c.Verdict == desync.Agree:
		r.Doubts = passedOver(c, len(matches)-len(having(desync.Agree)))
		r.Summary = agreement(having(desync.Agree), r.Doubts)
	case doubted >= 0:
		r.Summary = r.Matches[doubted].Summary
	case len(doubts) > 0:
		r.Summary = "Inconclusive: " + doubts[0].text + "."
		withhold(r, matches, c, doubts[0])
	default:
		r.Summary = r.Matches[0].Summary
	}
	return r
}

// whyUnread returns a clause on what may have hidden a match in one of some
// captures, or nothing.
func whyUnread(observers []*record.Observer) string {
	observers = slices.Clone(observers)
	slices.SortFunc(observers, func(a, b *record.Observer) int { return cmp.Compare(a.Name, b.Name) })
	if cut := sets.Filter(observers, func(o *record.Observer) bool { return o.SnapLength > 0 }); len(cut) > 0 {
		shortest := slices.MinFunc(cut, func(a, b *record.Observer) int { return a.SnapLength - b.SnapLength })
		return fmt.Sprintf("; a snap length of %d bytes cut the packets of %s, so capture again with -s 0", shortest.SnapLength, shortest.Name)
	}
	for _, o := range observers {
		if reason := o.UnreadReason(); reason != "" {
			return fmt.Sprintf("; in %s, packets could not be read (%s)", o.Name, reason)
		}
	}
	return ""
}

// passedOver says which matches an agreement leaves out.
func passedOver(c *judge.Case, inconclusive int) []string {
	switch {
	case c.Alone > 0:
		return []string{fmt.Sprintf("%s %s in one capture only", dissect.Counted(c.Alone, "match"), english.PluralWord(c.Alone, "is", "are"))}
	case inconclusive > 0:
		return []string{fmt.Sprintf("in %s, nothing could be compared", dissect.Counted(inconclusive, "other match"))}
	}
	return nil
}

// withhold gives the matches the advice that would settle the case. Each may be
// sound in itself, but the question was whether the sources agree with each other.
func withhold(r *desync.Result, matches []*judge.Match, c *judge.Case, doubt limit) {
	for i, m := range matches {
		own := &r.Matches[i]
		if i == 0 || len(m.Observers) == 1 {
			own.Advice = doubt.advice
		}
		if own.Verdict == desync.Agree && len(m.Observers) == 1 && len(c.Observers) > 1 {
			own.Verdict, own.Summary = desync.Inconclusive, "Inconclusive: no other capture holds this match, though its own shows no difference."
		}
	}
}

// doubtsOf returns those that belong to no one match.
func doubtsOf(c *judge.Case) (doubts []limit) {
	if c.Forgotten > 0 {
		doubts = append(doubts, limit{
			fmt.Sprintf("%s beyond the limit of %s a capture were not compared", dissect.Counted(c.Forgotten, "match"), humanize.Comma(record.MaxMatches)),
			"Cut the captures into stretches of time, and compare each.",
		})
	}
	var loose limit
	switch names := namesOf(c.Outsiders); {
	case len(c.Matches) == 0:
		return doubts
	case len(c.Outsiders) == len(c.Observers):
		loose = limit{
			"the captures show no match in common" + cmp.Or(whyUnread(c.Outsiders), "; they may be of different matches or times, or hold too little play to tell"),
			"Give each peer's capture of one match. Diff one capture alone to see what it shows by itself.",
		}
	case len(names) > 0:
		loose = limit{
			fmt.Sprintf("%s %s no match with the other captures%s", english.WordSeries(names, "and"), english.PluralWord(len(names), "shares", "share"), whyUnread(c.Outsiders)),
			"Leave out what is of another match, or give its peers' captures too.",
		}
	case len(c.Unmatched) > 0:
		loose = limit{
			english.WordSeries(namesOf(c.Unmatched), "and") + " each hold play that could not be tied to the other's" + whyUnread(c.Unmatched),
			"If they cover the same time, compare the peers' logs. If not, cut the captures down to the time that all of them cover.",
		}
	default:
		return doubts
	}
	if slices.ContainsFunc(slices.Concat(c.Outsiders, c.Unmatched), func(o *record.Observer) bool { return o.SnapLength > 0 }) {
		loose.advice = "Capture whole packets, as with tcpdump -s 0. " + loose.advice
	}
	return append(doubts, loose)
}

func namesOf(observers []*record.Observer) (names []string) {
	const most = 5
	for _, o := range observers {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	if len(names) > most {
		return append(names[:most-1], dissect.Counted(len(names)-most+1, "other"))
	}
	return names
}

func offsets(c *judge.Case, first *record.Observer) map[*record.Observer]time.Duration {
	var ties []*clock.Relation
	for _, m := range c.Matches {
		ties = append(ties, m.Ties...)
		for _, prelude := range m.Preludes {
			ties = append(ties, prelude.Ties...)
		}
	}
	return align.Offsets(first, ties)
}

// sorted puts the gravest verdict first, and then goes by time. In a mesh of
// separate matches, the desync that came first may explain the others.
func sorted(c *judge.Case) []*judge.Match {
	if len(c.Matches) < 2 {
		return c.Matches
	}
	ahead := offsets(c, c.Matches[0].Observers[0])
	began := func(m *judge.Match) capture.Time {
		if len(m.Findings) > 0 {
			first := &m.Findings[0].Trail[0]
			return first.Time.Add(-ahead[first.Track.Observer])
		}
		return m.Runs[0].Start.Add(-ahead[m.Runs[0].Observer])
	}
	gravity := func(m *judge.Match) int {
		return slices.Index([]bool{m.Verdict == desync.Desync, m.HasOpenDoubt(), m.Verdict == desync.Agree, true}, true)
	}
	matches := slices.Clone(c.Matches)
	slices.SortStableFunc(matches, func(a, b *judge.Match) int { return cmp.Or(gravity(a)-gravity(b), cmp.Compare(began(a), began(b))) })
	return matches
}

func sources(c *judge.Case) (all []desync.Source) {
	if len(c.Observers) == 0 {
		return nil
	}
	ahead, index := offsets(c, c.Observers[0]), map[*record.Observer]int{}
	for i, o := range c.Observers {
		offset, isKnown := ahead[o]
		all, index[o] = append(all, desync.Source{Name: o.Name, ClockOffset: offset, ClockKnown: isKnown}), i
	}
	for _, m := range c.Matches {
		for _, r := range m.Runs {
			if source := &all[index[r.Observer]]; source.TakenAt == "" {
				if side, basis := m.Places.End(r); basis != place.Unproven {
					source.TakenAt, source.Basis = r.Flow.Ends[side].Addr().String(), basisTexts[basis]
				}
			}
		}
	}
	return all
}
