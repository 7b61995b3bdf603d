package pair

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// shortPeriod ticks wrap within seconds, so that even captures that barely
	// overlap may be whole wraps apart.
	shortPeriod = 1024
	// Each possible wrap is tried on trialTicks, and the best few in full.
	trialTicks = 512
	fullTrials = 8
	maxWraps   = 1 << 16
)

// evidence is what all the common series of two runs say.
type evidence struct {
	changes
	afterHole           changes
	opening             int // the longest
	conflicts, distinct int
	// telling is the fault of a series that is no script's and has no conflict, if any.
	telling         string
	sharesAValue    bool // of setup or state
	checksumsDiffer bool
	hasAlien        bool
	checksums       int // the weight of the equal ones
	// spoilt and conflicting list the faults that it would take to explain the series.
	spoilt, conflicting []string
	// restated lists those of the setup that must be equal and is not.
	restated    []string
	astray      int // the series of inputs that are spoilt, or part for good
	playDiffers bool
	// wrapIsOpen means that the changes do not show at which wrap the runs fit.
	wrapIsOpen bool
	agreedBy   map[string]int // fault
	shifts     []Shift
	moments    []Moment
}

func (e *evidence) add(s series, l likeness) {
	note := func(faults []string) []string {
		if slices.Contains(faults, s.fault) {
			return faults
		}
		return append(faults, s.fault)
	}
	e.agreed, e.distinct = e.agreed+l.agreed, max(e.distinct, l.distinct)
	e.moments = append(e.moments, l.moments...)
	e.sharesAValue = e.sharesAValue || l.hasEqual && (s.a.Kind == dissect.State || s.a.Kind == dissect.Setup && s.a.Weight == dissect.Decisive)
	e.opening = max(e.opening, l.opening)
	if l.agreed > 0 && !l.isAlien() {
		if e.agreedBy == nil {
			e.agreedBy = map[string]int{}
		}
		e.agreedBy[s.fault] += l.agreed
	}
	if s.a.Kind == dissect.State {
		e.checksums += l.opening
		e.checksumsDiffer = e.checksumsDiffer || l.conflicts > 0
	}
	if l.distinct >= tellingChanges && l.conflicts == 0 {
		e.telling = s.fault
	}
	if s.a.Kind == dissect.State && (s.a.Player != s.b.Player || s.fault == "") {
		return // two peers' checksums may well differ
	}
	e.differed, e.conflicts = e.differed+l.differed, e.conflicts+l.conflicts
	e.hasAlien = e.hasAlien || l.isAlien()
	if before := l.beforeHole; before != nil && (l.differed == 0 || l.opening-before.agreed <= faultChanges) {
		e.afterHole = changes{e.afterHole.agreed + l.agreed - before.agreed, e.afterHole.differed + l.differed - before.differed}
	}
	if l.isSpoilt() {
		e.spoilt = note(e.spoilt)
	}
	if s.a.Kind == dissect.Input && (l.endsApart || l.isSpoilt()) {
		e.astray++
	}
	if l.conflicts == 0 {
		return
	}
	e.conflicting = note(e.conflicting)
	if s.a.Kind != dissect.Setup {
		e.playDiffers = true
	} else if s.a.Weight != dissect.Advisory {
		e.restated = note(e.restated)
	}
}

// showsTwoMatches reports whether the runs are alike only in part, in a way that one
// fault does not explain: nothing fits after a hole, as if a run went on in the
// next match; or it would take two faults, as if one script was played twice.
func (e *evidence) showsTwoMatches(a, b *record.Run) bool {
	if e.afterHole.differed > faultChanges && e.afterHole.differed > 2*e.afterHole.agreed {
		return true
	}
	isGuessed := a.Session.Info.Guessed || b.Session.Info.Guessed
	return isGuessed && (e.astray > 1 && e.telling == "" || len(e.restated)+sets.One(e.playDiffers) > 1)
}

// proof returns what the changes alone prove. One fault spoils one player's
// series, or one direction's; in two matches that open alike, all go their own way.
// A player who never ran alike is of another match, unless checksums were equal.
func (e *evidence) proof() (proof Proof, ok bool) {
	switch {
	case e.hasAlien && e.checksums < provingChanges || e.wrapIsOpen || len(e.spoilt) > 1 || e.agreed < provingChanges:
		return Guess, false
	case len(e.spoilt) == 0:
		return Changes, e.agreed >= 2*e.differed || e.opening >= provingChanges
	}
	return Opening, e.opening >= provingChanges
}

// periodOf returns the modulus up to which two runs' ticks can be trusted, or 0.
func periodOf(a, b *record.Run) int64 {
	ours, theirs := a.Session.Info.TickPeriod, b.Session.Info.TickPeriod
	return cmp.Or(min(ours, theirs), ours, theirs)
}

// weigh finds the wrap at which the series fit, and sums up what they say there.
func weigh(a, b *record.Run, all []series) (e evidence) {
	ownClocks := a.Session.Info.OwnClocks || b.Session.Info.OwnClocks
	type clock struct {
		isNumbered bool
		player     string
		side       dissect.Side
	}
	for _, group := range sets.GroupBy(all, func(s series) clock {
		switch {
		case s.a.Kind == dissect.Setup || s.a.Unnumbered:
			return clock{}
		case !ownClocks:
			return clock{isNumbered: true}
		case s.a.Player != "":
			return clock{isNumbered: true, player: s.a.Player}
		}
		return clock{isNumbered: true, side: s.a.Origin()}
	}) {
		if first := group[0].a; first.Kind == dissect.Setup || first.Unnumbered {
			e.addAll(group, trial{})
		} else {
			e.fit(group, periodOf(a, b))
		}
	}
	return e
}

func (e *evidence) addAll(group []series, t trial) {
	for _, s := range group {
		e.add(s, s.likeness(t))
	}
}

// fit adds series that share a clock.
func (e *evidence) fit(group []series, period int64) {
	shifts := overlappingShifts(group, period)
	if len(shifts) == 0 {
		return
	}
	t := trial{shift: shifts[0], exact: len(shifts) > 1 || 0 < period && period <= shortPeriod}
	if t.exact {
		var isProven bool
		t.shift, isProven = provenShift(group, shifts)
		e.wrapIsOpen = e.wrapIsOpen || !isProven
	}
	e.addAll(group, t)
	e.shifts = append(e.shifts, Shift{group[0].a, group[0].b, t.shift})
}

// overlappingShifts lists the multiples of the period under which the series
// overlap, the widest overlap first.
func overlappingShifts(group []series, period int64) (shifts []int64) {
	if period <= 0 {
		return []int64{0}
	}
	a, b := record.Span{First: group[0].a.Lowest, Last: group[0].a.Highest}, record.Span{First: group[0].b.Lowest, Last: group[0].b.Highest}
	for _, s := range group[1:] {
		a = record.Span{First: min(a.First, s.a.Lowest), Last: max(a.Last, s.a.Highest)}
		b = record.Span{First: min(b.First, s.b.Lowest), Last: max(b.Last, s.b.Highest)}
	}
	overlap := func(shift int64) int64 { return min(a.Last, b.Last+shift) - max(a.First, b.First+shift) }
	first, last := (a.First-b.Last)/period, (a.Last-b.First)/period
	for wraps := first; wraps <= last && wraps-first < maxWraps; wraps++ {
		if overlap(wraps*period) >= 0 {
			shifts = append(shifts, wraps*period)
		}
	}
	slices.SortStableFunc(shifts, func(s, t int64) int { return cmp.Compare(overlap(t), overlap(s)) })
	return shifts
}

// provenShift returns the one shift at which the changes fit, or else the first.
// Scripted inputs fit at several, which matters only if the best has a conflict.
func provenShift(group []series, shifts []int64) (shift int64, isProven bool) {
	type fit struct {
		shift int64
		evidence
	}
	try := func(shift int64, limit int) fit {
		f := fit{shift: shift}
		f.addAll(group, trial{shift: shift, exact: true, limit: limit})
		f.moments = nil
		return f
	}
	var fits []fit
	for _, shift := range shifts {
		if f := try(shift, trialTicks); !f.hasAlien {
			fits = append(fits, f)
		}
	}
	slices.SortStableFunc(fits, func(a, b fit) int {
		return sets.One(b.agreed > b.differed) - sets.One(a.agreed > a.differed)
	})
	var proven []fit
	for _, f := range fits[:min(len(fits), fullTrials)] {
		f = try(f.shift, 0)
		if _, ok := f.proof(); ok {
			proven = append(proven, f)
		}
	}
	if len(proven) == 0 {
		return shifts[0], false
	}
	slices.SortStableFunc(proven, func(a, b fit) int { return (b.agreed - b.differed) - (a.agreed - a.differed) })
	best := proven[0]
	hasRival := slices.ContainsFunc(proven[1:], func(f fit) bool { return len(f.conflicting) == 0 && 2*f.agreed > best.agreed })
	return best.shift, len(best.conflicting) == 0 || !hasRival
}
