package pair

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// maxFailures is how many of a run's candidates may come to nothing.
const maxFailures = 8

// contentTies ties runs of different flows, such as two clients' of a server,
// by the inputs and checksums that both hold.
func contentTies(runs []*record.Run, connected *sets.Forest[any]) (ties []*Tie) {
	runs = sets.Filter(runs, func(r *record.Run) bool { return slices.ContainsFunc(r.Streams, isNamed) })
	if !slices.ContainsFunc(runs, func(r *record.Run) bool { return !connected.Same(r, runs[0]) }) {
		return nil
	}
	failures := make([]int, len(runs))
	var spoilt []*Tie
	for _, c := range contentCandidates(runs, connected) {
		a, b := runs[min(c.a, c.b)], runs[max(c.a, c.b)]
		if connected.Same(a, b) || failures[c.a] >= maxFailures {
			continue
		}
		e := weigh(a, b, contentSeries(a, b))
		proof, ok := e.proof()
		if e.showsTwoMatches(a, b) || e.distinct < provingChanges && e.checksums == 0 && e.checksumsDiffer {
			ok = false // the same script, in another game
		}
		t := &Tie{A: a, B: b, Proof: proof, Shifts: e.shifts, Moments: e.moments, Weight: e.agreed}
		switch {
		case !ok:
			failures[c.a]++
		case proof == Opening: // a better tie may yet connect them
			failures[c.a]++
			spoilt = append(spoilt, t)
		default:
			connected.Join(a, b, 0)
			ties = append(ties, t)
		}
	}
	return append(ties, spoilt...)
}

func isNamed(s *record.Stream) bool {
	return s.Player != "" && (s.Kind == dissect.Input || s.Kind == dissect.State)
}

func contentCandidates(runs []*record.Run, connected *sets.Forest[any]) (all []candidate) {
	keys, probes, roots := make([][]uint32, len(runs)), make([][]uint32, len(runs)), make([]any, len(runs))
	for i, r := range runs {
		roots[i] = connected.Root(r)
		for _, s := range sets.Filter(r.Streams, isNamed) {
			first := len(keys[i])
			eachPrint(s, func(p fingerprint) { keys[i] = append(keys[i], p.key&^1) })
			for _, n := range probeAt(len(keys[i]) - first) {
				probes[i] = append(probes[i], keys[i][first+n])
			}
		}
	}
	x := newIndex(probes)
	for i := range runs {
		for _, key := range keys[i] {
			x.add(i, key)
		}
	}
	for i, r := range runs {
		all = append(all, x.candidates(i, func(other int) bool { return roots[other] != roots[i] && mayShareInputs(r, runs[other]) })...)
	}
	// Flows that one observer saw side by side are the surest to be different flows.
	isAcross := func(c candidate) int { return sets.One(runs[c.a].Observer != runs[c.b].Observer) }
	slices.SortFunc(all, func(c, d candidate) int { return cmp.Or(isAcross(c)-isAcross(d), byVotes(c, d)) })
	return all
}

// mayShareInputs reports whether two runs can be different flows of one match.
// Within an observer, only runs that no protocol has placed are in question.
func mayShareInputs(a, b *record.Run) bool {
	isOpen := a.Observer != b.Observer || a.Session.Info.Guessed && b.Session.Info.Guessed && a.IsBeside(b)
	return isOpen && mayBeOneMatch(a, b) && !LookAlike(a, b)
}

// contentSeries pairs each player's inputs, and the checksums of one peer from each
// run: the same peer's if it can, since those stay equal after a desync.
func contentSeries(a, b *record.Run) (all []series) {
	isPaired := map[string]bool{}
	var checksums *series
	for s, t := range sets.Pairs(sets.Filter(a.Streams, isNamed), sets.Filter(b.Streams, isNamed)) {
		switch {
		case s.Kind != t.Kind:
		case s.Kind == dissect.Input && s.Player == t.Player && !isPaired[s.Player]:
			isPaired[s.Player] = true
			all = append(all, series{s, t, s.Player})
		case s.Kind == dissect.State && (checksums == nil || s.Player == t.Player && checksums.a.Player != checksums.b.Player):
			checksums = &series{s, t, ""}
		}
	}
	if checksums != nil {
		all = append(all, *checksums)
	}
	return all
}

// identityTies ties runs in which too little changes to prove anything, if their
// protocol names the match and knows its ticks in full, and no observer holds
// two matches of that name.
func identityTies(runs []*record.Run, connected *sets.Forest[any]) (ties []*Tie) {
	named := sets.Filter(runs, func(r *record.Run) bool { return r.Session.Info.Identity != "" && r.Session.Info.TickPeriod == 0 })
	for _, same := range sets.GroupBy(named, func(r *record.Run) string { return r.Session.Protocol + " " + r.Session.Info.Identity }) {
		sessions := sets.GroupBy(same, func(r *record.Run) *record.Session { return r.Session })
		if len(sessions) > len(sets.GroupBy(same, func(r *record.Run) *record.Observer { return r.Observer })) {
			continue
		}
		for _, others := range sessions[1:] {
			a, b := same[0], others[0]
			if connected.Same(a, b) || LookAlike(a, b) || slices.ContainsFunc(a.Streams, func(s *record.Stream) bool { return s.Unnumbered }) {
				continue
			}
			all := contentSeries(a, b)
			if e := weigh(a, b, all); len(all) > 0 && e.differed <= faultChanges && len(e.conflicting) <= 1 {
				ties = append(ties, &Tie{A: a, B: b, Proof: Packets, Shifts: e.shifts, Moments: e.moments})
			}
		}
	}
	return ties
}

// seatTies ties a relay's flows in which too little changes to prove anything,
// if each player's inputs reach it on one flow only. What it passes on under a
// player's name can then be nobody else's.
func seatTies(runs []*record.Run, connected *sets.Forest[any]) (ties []*Tie) {
	guessed := sets.Filter(runs, func(r *record.Run) bool { return r.Session.Info.Guessed })
	for _, session := range sets.GroupBy(guessed, func(r *record.Run) *record.Session { return r.Session }) {
		seats, isShared := map[string]*record.Run{}, len(session) == 1
		for _, r := range session {
			for _, s := range sets.Filter(r.Streams, (*record.Stream).IsOwnInput) {
				isShared, seats[s.Player] = isShared || seats[s.Player] != nil, r
			}
		}
		for i := 0; i < len(session) && !isShared; i++ {
			for _, s := range session[i].Streams {
				a, b := seats[s.Player], session[i]
				if s.Kind != dissect.Input || a == nil || connected.Same(a, b) || !a.IsBeside(b) {
					continue
				}
				if e := weigh(a, b, contentSeries(a, b)); len(e.spoilt) == 0 && !e.hasAlien && (!e.wrapIsOpen || e.conflicts == 0) {
					connected.Join(a, b, 0)
					ties = append(ties, &Tie{A: a, B: b, Proof: Packets, Shifts: e.shifts})
				}
			}
		}
	}
	return ties
}
