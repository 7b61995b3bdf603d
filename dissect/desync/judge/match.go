package judge

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// maxRanges is how many differing ranges of a path are listed.
const maxRanges = 4096

// Match is the judgement on one match.
type Match struct {
	*compare.Match
	Places  *place.Places
	Verdict desync.Verdict
	// Findings are the proven differences, earliest first.
	Findings []*Finding
	// Consequence is the first difference in state that an earlier one of input explains.
	Consequence *Finding
	// Advisories are differences in setup that are only warnings.
	Advisories []*Finding
	// OpenSetup is a difference in setup whose values may be of two matches.
	OpenSetup *Finding
	Paths     []*Path
	Compared  Coverage
	// Omitted counts the conflicts and ranges beyond the limits.
	Omitted int
}

// Finding is a range of ticks over which peers provably differ.
type Finding struct {
	Cause      desync.Cause
	Blame      desync.Blame
	Tick, Last int64
	Count      int
	Player     *align.Player
	// Trail is the values at Tick in the order in which they travelled. The first
	// and the last are those that differ.
	Trail []Witness
	// Hop is the tracks between which an input changed.
	Hop [2]*align.Track
	// Via, if valid, is a host on that hop at which no capture was taken.
	Via netip.AddrPort
	// Reason is a protocol's word for a contradiction.
	Reason     string
	LastAgreed *int64
	// Peers has each peer that holds the tick, and Odd the one that differs from a majority.
	Peers []Peer
	Odd   *Peer
	Path  *Path // for an input
	// Of is the match that the tracks belong to, which for a seed may be a prelude.
	Of *Match
}

// Witness is a copy, with what it shows. Its Frame is 0 if the track lacks the value.
type Witness struct {
	compare.Copy
	Role desync.Role
}

// Peer is a host's own version of a tick.
type Peer struct {
	Host    *align.Host
	Player  *align.Player // for checksums
	Tracks  []*align.Track
	Version int
}

// One judges a match, given the judgements on its preludes.
func One(c *compare.Match, places *place.Places, preludes []*Match) *Match {
	m := &Match{Match: c, Places: places}
	var played []*Finding
	for _, s := range c.Inputs {
		paths := m.pathsOf(s)
		m.Paths, m.Omitted = append(m.Paths, paths...), m.Omitted+s.Omitted
		for _, p := range paths {
			m.judgeInputs(p, paths)
			played = append(played, p.Findings...)
		}
	}
	m.cover()
	played = slices.Concat(played, m.judgeChecksums(), m.judgeMismatches())
	m.judgeSetup()
	for _, p := range preludes {
		m.Findings, m.Advisories = append(m.Findings, p.Findings...), append(m.Advisories, p.Advisories...)
		m.OpenSetup = cmp.Or(m.OpenSetup, p.OpenSetup)
	}
	m.rank(played)
	m.Compared.IsComplete = m.inputsAreProven(nil, m.firstTick()) && m.Compared.Unread+m.Compared.Cut == 0 && !m.HasOpenDoubt()
	m.Verdict = m.verdict()
	return m
}

// firstTick returns that of the first difference in play, or nil.
func (m *Match) firstTick() *int64 {
	if i := slices.IndexFunc(m.Findings, func(f *Finding) bool { return f.Cause != desync.Setup }); i >= 0 {
		return &m.Findings[i].Tick
	}
	return nil
}

// timeOf returns when a copy passed, by the clock of the match's first observer.
func (m *Match) timeOf(c *compare.Copy) capture.Time { return c.Time.Add(-m.Ahead(c.Track.Observer)) }

// rank lists the findings in order, each once however many paths show it.
func (m *Match) rank(played []*Finding) {
	causes := []desync.Cause{desync.Contradicted, desync.Altered, desync.Missing, desync.State}
	reachesAPlayer := func(f *Finding) int { return sets.One(f.Trail[len(f.Trail)-1].Track.To.Plays != nil) }
	// A peer's word of a mismatch may be about a later checksum than its capture shows.
	isVague := func(f *Finding) int {
		word := &f.Trail[len(f.Trail)-1]
		return sets.One(word.Track.Kind == dissect.Mismatch && word.Is(record.AfterGap))
	}
	for _, f := range played {
		f.Of = m
	}
	slices.SortStableFunc(played, func(a, b *Finding) int {
		when := cmp.Compare(a.Tick, b.Tick)
		if m.Info.OwnClocks && a.Player != b.Player {
			when = cmp.Compare(m.timeOf(&a.Trail[0].Copy), m.timeOf(&b.Trail[0].Copy))
		}
		return cmp.Or(isVague(a)-isVague(b), when, slices.Index(causes, a.Cause)-slices.Index(causes, b.Cause), align.CompareIDs(a.Player.ID, b.Player.ID),
			reachesAPlayer(b)-reachesAPlayer(a), len(b.Trail)-len(a.Trail))
	})
	type identity struct {
		cause  desync.Cause
		tick   int64
		player *align.Player
		hop    *align.Track
	}
	inputDiffers := false
	for _, same := range sets.GroupBy(played, func(f *Finding) identity { return identity{f.Cause, f.Tick, f.Player, f.Hop[1]} }) {
		switch f := same[0]; {
		case f.Cause != desync.State:
			inputDiffers, m.Findings = true, append(m.Findings, f)
		case !inputDiffers:
			m.Findings = append(m.Findings, f)
		case m.Consequence == nil:
			m.Consequence = f
		}
	}
}

// oddOneOut returns the only one of three or more peers that differs from all the rest.
func oddOneOut(peers []Peer) *Peer {
	versions := sets.GroupBy(peers, func(p Peer) int { return p.Version })
	if len(peers) < 3 || len(versions) != 2 {
		return nil
	}
	if few := slices.MinFunc(versions, func(a, b []Peer) int { return len(a) - len(b) }); len(few) == 1 {
		return &few[0]
	}
	return nil
}
