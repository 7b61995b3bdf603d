package align

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

func newMatch(runs []*record.Run, ties []*clock.Relation, n *numbering) *Match {
	m := &Match{Protocol: runs[0].Session.Protocol, Runs: runs, Ties: ties}
	m.Flows = sets.Filter(ties, func(t *clock.Relation) bool { return t.Flow != nil })
	for _, own := range sets.GroupBy(runs, func(r *record.Run) *record.Observer { return r.Observer }) {
		m.Observers = append(m.Observers, own[0].Observer)
	}
	m.ahead = Offsets(m.Observers[0], ties)
	m.combineInfo()
	m.identifyHosts()
	m.sortTracks(m.tracks(n.shifts(runs)))
	return m
}

func (m *Match) combineInfo() {
	info := &m.Info
	info.TickScale = 1
	for _, r := range m.Runs {
		own := &r.Session.Info
		info.Caveat, info.TickScale = cmp.Or(info.Caveat, own.Caveat), max(info.TickScale, own.TickScale)
		info.OwnClocks, info.ByName, info.Prelude = info.OwnClocks || own.OwnClocks, info.ByName || own.ByName, own.Prelude
	}
}

// identifyHosts takes two ends for one host if they are the same end of one
// flow, or if a player's own inputs come from both, as after a change of port.
func (m *Match) identifyHosts() {
	var same sets.Forest[end]
	endOf := func(r *record.Run, side dissect.Side) end { return end{r.Observer, r.Flow.Ends[side]} }
	for _, t := range m.Flows {
		for side := range dissect.Side(2) {
			same.Join(endOf(t.A, side), endOf(t.B, side^t.Flow.Flip), 0)
		}
	}
	type seat struct {
		observer *record.Observer
		ip       netip.Addr
		player   string
	}
	seats := map[seat]*record.Stream{}
	for _, r := range m.Runs {
		for _, s := range sets.Filter(r.Streams, (*record.Stream).IsOwnInput) {
			key := seat{r.Observer, s.Sender().Addr(), s.Player}
			if before := seats[key]; before != nil && !before.Run.IsBeside(r) {
				same.Join(endOf(before.Run, before.From), endOf(r, s.From), 0)
			}
			seats[key] = s
		}
	}
	m.hosts = map[end]*Host{}
	for _, r := range m.Runs {
		for side := range dissect.Side(2) {
			e := endOf(r, side)
			root := same.Root(e)
			h := cmp.Or(m.hosts[root], &Host{})
			m.hosts[root], m.hosts[e] = h, h
			if !slices.Contains(h.ends, e) {
				h.ends = append(h.ends, e)
				h.Name = cmp.Or(h.Name, r.Observer.HostName(e.address))
			}
		}
	}
}

// tracks merges the streams of each observer, route and kind.
func (m *Match) tracks(shifts map[*record.Stream]int64) (all []*Track) {
	type trackKey struct {
		route    *Route
		observer *record.Observer
		kind     dissect.SampleKind
		name     string
	}
	players, routes, tracks := map[Player]*Player{}, map[Route]*Route{}, map[trackKey]*Track{}
	for _, r := range m.Runs {
		for _, s := range r.Streams {
			way := Route{From: m.HostAt(r, s.Origin()), To: m.HostAt(r, s.Origin().Other())}
			way.Player = m.playerOf(s, way.From, players)
			route := cmp.Or(routes[way], new(way))
			routes[way] = route
			route.Relayed = route.Relayed || s.Relayed
			key := trackKey{route, r.Observer, s.Kind, s.Name}
			if tracks[key] == nil {
				tracks[key] = &Track{Info: &s.StreamInfo, Kind: s.Kind, Route: route, Observer: r.Observer}
				all = append(all, tracks[key])
			}
			m.extend(tracks[key], s, shifts[s])
		}
	}
	return all
}

func (m *Match) playerOf(s *record.Stream, from *Host, players map[Player]*Player) *Player {
	key := Player{ID: s.Player}
	if s.Player == "" {
		key.Host = from
	}
	p := cmp.Or(players[key], new(key))
	players[key] = p
	return p
}

func (m *Match) extend(t *Track, s *record.Stream, shift int64) {
	if s.Unnumbered && t.Count > 0 { // its count starts over
		shift = t.Highest + 1 - s.Lowest
	}
	t.Sightings, t.Runs = t.With(s.Sightings, shift), append(t.Runs, s.Run)
	for _, c := range s.Contradictions {
		if t.Contradictions == nil {
			t.Contradictions = map[int64]string{}
		}
		t.Contradictions[c.Tick+shift] = cmp.Or(t.Contradictions[c.Tick+shift], c.Reason)
	}
	if s.CutOff != nil {
		m.CutOffs = append(m.CutOffs, CutOff{t.Player, record.CutOff{Last: s.CutOff.Last + shift, Reason: s.CutOff.Reason}})
	}
}

// sortTracks fills in the players, what the hosts do, and the series.
func (m *Match) sortTracks(tracks []*Track) {
	slices.SortStableFunc(tracks, func(a, b *Track) int {
		return cmp.Or(CompareIDs(a.Player.ID, b.Player.ID), sets.One(a.Relayed)-sets.One(b.Relayed))
	})
	slices.SortStableFunc(m.CutOffs, func(a, b CutOff) int { return cmp.Compare(a.Last, b.Last) })
	ofKind := func(kinds ...dissect.SampleKind) []*Track {
		return sets.Filter(tracks, func(t *Track) bool { return slices.Contains(kinds, t.Kind) })
	}
	byPlayer := func(t *Track) *Player { return t.Player }
	for _, t := range ofKind(dissect.Input) {
		t.From.Relays = t.From.Relays || t.Relayed
		if !t.Relayed {
			t.From.Plays = cmp.Or(t.From.Plays, t.Player)
		}
	}
	for _, own := range sets.GroupBy(tracks, byPlayer) {
		p := own[0].Player
		for _, r := range m.Runs {
			p.Name = cmp.Or(p.Name, r.Session.Names[p.ID])
		}
		if p.ID != "" || slices.ContainsFunc(own, func(t *Track) bool { return t.Kind != dissect.Setup && t.Kind != dissect.Mismatch }) {
			m.Players = append(m.Players, p)
		}
	}
	for _, own := range sets.GroupBy(ofKind(dissect.Input, dissect.Echo), byPlayer) {
		s := &Series{Player: own[0].Player, Tracks: own}
		s.LastTick = m.lastTick(func(c CutOff) bool { return c.Player == s.Player })
		if slices.ContainsFunc(own, func(t *Track) bool { return t.Info.Unnumbered }) {
			m.Inputs = append(m.Inputs, m.number(s)...)
		} else {
			m.Inputs = append(m.Inputs, s)
		}
	}
	if states := sets.GroupBy(ofKind(dissect.State), byPlayer); len(states) > 0 {
		m.States = &Series{Tracks: slices.Concat(states...), LastTick: m.LastTick()}
	}
	m.Mismatches = ofKind(dissect.Mismatch)
	m.Setups = sets.GroupBy(ofKind(dissect.Setup), func(t *Track) string { return t.Info.Name })
}

// LastTick returns the last tick before the peers' games differ by design.
func (m *Match) LastTick() int64 { return m.lastTick(func(CutOff) bool { return !m.Info.OwnClocks }) }

func (m *Match) lastTick(applies func(CutOff) bool) int64 {
	if i := slices.IndexFunc(m.CutOffs, applies); i >= 0 {
		return m.CutOffs[i].Last
	}
	return math.MaxInt64
}

// CompareIDs puts "2" before "10".
func CompareIDs(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }
