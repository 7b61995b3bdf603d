package follow

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tickshark/tickshark/cmd/internal/live"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

// totals is what the strides that have left the window came to.
type totals struct {
	counts
	strides   map[live.Kind]int
	hasAgreed bool
	// doubted holds the matches that had an open doubt at the last stride's end,
	// by their first flows. One that lasts to the next is no value in flight.
	doubted map[*dissect.Flow]bool
	doubt   string // the first that lasted
	// hasLostDifference means that one left the window before it was proven or undone.
	hasLostDifference bool
}

type counts struct {
	inputs, states           int
	comparedTicks, heldTicks float64
}

// span is the frames of a source whose ticks are counted.
type span struct{ after, upTo int }

// add counts the stride before the one that the sources are ending. Its ticks
// have had a whole stride in which to arrive everywhere.
func (t *totals) add(result *desync.Result, sources []*source, kind live.Kind) {
	spans := map[string]span{}
	for _, s := range sources {
		spans[s.printable()] = span{s.older.frame, s.newer.frame}
	}
	t.counts.add(result, spans)
	if t.strides == nil {
		t.strides = map[live.Kind]int{}
	}
	t.strides[kind]++
	t.hasAgreed = t.hasAgreed || result.Verdict == desync.Agree
	doubted := map[*dissect.Flow]bool{}
	for _, m := range result.Matches {
		doubt := ""
		switch {
		case isDoubted(m):
			doubt = m.Doubts[0]
		case m.Verdict == desync.Desync:
			doubt = fmt.Sprintf("tick %d differed, in a log that might yet have run it again", m.Differences[0].Tick)
		default:
			continue
		}
		var flow *dissect.Flow
		if len(m.Flows) > 0 {
			flow = m.Flows[0]
		}
		doubted[flow] = true
		if t.doubted[flow] && t.doubt == "" {
			t.doubt = doubt
		}
	}
	t.doubted = doubted
}

func isDoubted(m desync.Match) bool { return m.Verdict == desync.Inconclusive && len(m.Doubts) > 0 }

// add counts each series of a match once, by its best lane. A match's ticks are
// shared out as its rows are.
func (c *counts) add(result *desync.Result, spans map[string]span) {
	for _, m := range result.Matches {
		inputs, states := map[string]int{}, 0
		var part, whole rows
		for _, lane := range m.Lanes {
			before := part.compared
			countRows(&lane, spans, &part, &whole)
			if lane.Kind == dissect.State {
				states = max(states, part.compared-before)
			} else {
				inputs[lane.Player] = max(inputs[lane.Player], part.compared-before)
			}
		}
		for _, n := range inputs {
			c.inputs += n
		}
		c.states += states
		c.comparedTicks += float64(m.ComparedTicks*part.compared) / float64(max(whole.compared, 1))
		c.heldTicks += float64(m.HeldTicks*part.all) / float64(max(whole.all, 1))
	}
}

// ticks returns whole numbers.
func (c *counts) ticks() (compared, held int) {
	held = int(math.Round(c.heldTicks))
	return min(int(math.Round(c.comparedTicks)), held), held
}

type rows struct{ compared, all int }

func (r *rows) add(row desync.Row) {
	r.all++
	if row.Status != desync.Unchecked {
		r.compared++
	}
}

// countRows adds a lane's rows to whole, and those within the spans to part.
// Wording a row is slow, and frames rise with ticks, so a run of rows whose
// ends lie alike is taken as one.
func countRows(lane *desync.Lane, spans map[string]span, part, whole *rows) {
	type place struct {
		source string
		order  int // 0 within its span
	}
	all := slices.Collect(lane.Rows)
	placeOf := func(i int) place {
		v := all[i].Left()
		if v.Frame == 0 {
			v = all[i].Right()
		}
		s := spans[v.Source]
		if v.Frame <= s.after {
			return place{v.Source, -1}
		}
		return place{v.Source, max(cmp.Compare(v.Frame, s.upTo), 0)}
	}
	const run = 64
	for from := 0; from < len(all); from += run {
		to := min(from+run, len(all))
		first := placeOf(from)
		isAlike := first == placeOf(to-1)
		for i := from; i < to; i++ {
			whole.add(all[i])
			if isAlike && first.order == 0 || !isAlike && placeOf(i).order == 0 {
				part.add(all[i])
			}
		}
	}
}

func (t *totals) hasSlid() bool { return t.strides[live.Capture] > 1 || t.strides[live.Log] > 1 }

// apply makes the result on the window speak for the whole run.
func (t *totals) apply(window *desync.Result, sources []*source) *desync.Result {
	if !t.hasSlid() {
		return window
	}
	spans, whole := map[string]span{}, t.counts
	for _, s := range sources {
		spans[s.printable()] = span{s.older.frame, math.MaxInt}
	}
	whole.add(window, spans)
	result := *window
	result.Matches = slices.Clone(window.Matches)
	switch hasDoubt := slices.ContainsFunc(window.Matches, isDoubted); {
	case window.Verdict == desync.Desync:
		if t.hasLostDifference {
			result.Doubts = append(slices.Clone(window.Doubts), "the logs also differed at earlier ticks, which were not kept")
		}
	case t.doubt != "":
		result.Verdict, result.Summary = desync.Inconclusive, "Inconclusive: earlier in the run, "+t.doubt+"."
		result.Doubts = append(slices.Clone(window.Doubts), "earlier in the run, "+t.doubt)
	case !hasDoubt && (window.Verdict == desync.Agree || t.hasAgreed):
		result.Verdict, result.Summary = desync.Agree, whole.agreement(window)
	}
	for i := range result.Matches {
		m := &result.Matches[i]
		if len(result.Matches) > 1 {
			m.Warnings = append(slices.Clone(m.Warnings), "its counts are of its latest ticks only")
			continue
		}
		m.Inputs, m.States = whole.inputs, whole.states
		m.ComparedTicks, m.HeldTicks = whole.ticks()
		m.Complete = m.Complete && m.HeldTicks-m.ComparedTicks <= inFlight
		m.Verdict, m.Summary = result.Verdict, result.Summary
	}
	return &result
}

// inFlight is how many of a match's ticks may be on their way when it is last compared.
const inFlight = 16

func (c *counts) agreement(window *desync.Result) string {
	var what []string
	if c.inputs > 0 {
		what = append(what, dissect.Counted(c.inputs, "input"))
	}
	if c.states > 0 {
		what = append(what, dissect.Counted(c.states, "checksum"))
	}
	text := "The peers agree on the " + strings.Join(what, " and ") + " that could be compared"
	if compared, held := c.ticks(); held-compared > inFlight*len(window.Matches) {
		text += fmt.Sprintf(", at %s of %s", dissect.Counted(compared, "tick"), humanize.Comma(int64(held)))
	}
	narrowings := window.Doubts
	if at := slices.IndexFunc(window.Matches, func(m desync.Match) bool { return len(m.Doubts) > 0 }); at >= 0 {
		narrowings = slices.Concat(window.Matches[at].Doubts, narrowings)
	}
	return strings.Join(append([]string{text}, narrowings...), "; ") + "."
}

// conclude returns the result on the whole run. A source from which nothing
// came is never passed over in an agreement.
func (f *Follower) conclude() *desync.Result {
	result := *f.totals.apply(f.result, f.sources)
	result.Sources, result.Doubts = slices.Clone(result.Sources), slices.Clone(result.Doubts)
	for _, s := range f.sources {
		switch name := s.printable(); {
		case s.now.frame == 0:
			doubt := "no packet or tick came from " + name
			result.Doubts = append(result.Doubts, doubt)
			if result.Verdict != desync.Desync {
				result.Verdict, result.Summary = desync.Inconclusive, "Inconclusive: "+doubt+"."
			}
		case result.Verdict == desync.Desync:
			if f.isBehind(s, &result.Matches[0].Differences[0]) {
				result.Doubts = append(result.Doubts, name+" had not come this far, and may hold an earlier cause")
			}
		case !s.hasEnded:
			doubt := name + " had more that was not read yet"
			result.Doubts, result.Summary = append(result.Doubts, doubt), strings.TrimSuffix(result.Summary, ".")+"; "+doubt+"."
		}
	}
	return &result
}

func (f *Follower) progress() (p desync.Progress) {
	for _, s := range f.sources {
		lag := desync.Lag{Name: s.printable(), HeardAt: s.heardAt, HasEnded: s.hasEnded}
		for _, other := range f.sources {
			if other.Kind() != s.Kind() || s.now.frame == 0 || other.now.frame == 0 {
				continue
			}
			if behind := other.aligned(other.now) - s.aligned(s.now); s.log != nil {
				lag.Ticks = max(lag.Ticks, behind%matchSpan)
			} else {
				lag.Time = max(lag.Time, time.Duration(behind))
			}
		}
		p.Sources = append(p.Sources, lag)
	}
	if len(f.result.Matches) > 0 {
		p.LastAgreed = lastAgreed(&f.result.Matches[0])
	}
	return p
}

// lastAgreed returns the latest tick that every compared lane has reached with no difference.
func lastAgreed(m *desync.Match) (last *int64) {
	for _, lane := range m.Lanes {
		tick, isCompared := int64(0), false
		for row := range lane.Rows {
			if row.Status == desync.Differs {
				break
			}
			if row.Status != desync.Unchecked {
				tick, isCompared = row.Tick, true
			}
		}
		if isCompared && (last == nil || tick < *last) {
			last = &tick
		}
	}
	return last
}
