package judge

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/place"
)

// Path is the way of one player's inputs to one host.
type Path struct {
	*align.Route // the last hop
	Series       *compare.Series
	// Feed is the tracks before that hop or nearer to the player, and Own those
	// of the hop. Each has the most upstream first.
	Feed, Own, Echoes []*align.Track
	// isHosted means that no capture shows the inputs going to a relay, so that
	// the player may play at the relay.
	isHosted bool
	Findings []*Finding
	Oddities [oddities]Occurrence
	Reach
	faults map[fault][]byte // the bits that have differed
}

// Oddity is something about a tick that falls short of a desync.
type Oddity uint8

// Those from TwoVersions on are doubts: each may be a desync.
const (
	Cosmetic    Oddity = iota // the sides differ in parts that do not change the game
	IgnoredCopy               // a copy that was not used differs
	StrayEcho                 // a wrong echo was damaged on its way back
	TwoVersions               // were offered, in a capture that may be the sender's
	Unsettled                 // a wrong value that the receiver may not have used
	LostCopy                  // the copy that decides may be one that a capture dropped
	Unechoed                  // the player went on, but captures may have dropped the echo
	Overdue                   // a last input had not come when the receiver's capture ended
	oddities
)

// Occurrence is how often an oddity came, and where it first did.
type Occurrence struct {
	Count int
	Tick  int64
	// Copy is the odd one, and Against what it differs from, if anything.
	Copy, Against *compare.Copy
	latest        *compare.Conflict
}

// hasDoubt reports whether some tick of the path may be a desync.
func (p *Path) hasDoubt() bool {
	return slices.ContainsFunc(p.Oddities[TwoVersions:], func(o Occurrence) bool { return o.Count > 0 })
}

func (p *Path) note(kind Oddity, c *compare.Conflict, odd, against *compare.Copy) {
	o := &p.Oddities[kind]
	if o.Count == 0 {
		*o = Occurrence{Tick: c.Number, Copy: odd, Against: against}
	}
	if o.latest != c { // which several tracks may show
		o.Count, o.latest = o.Count+c.Count, c
	}
}

// Tracks returns those of the inputs, the most upstream first.
func (p *Path) Tracks() []*align.Track { return slices.Concat(p.Feed, p.Own) }

// distanceDown ranks a track by how far it is from the player.
func (m *Match) distanceDown(t *align.Track) int {
	return 3*sets.One(t.Relayed) + int(m.Places.Position(t))
}

func (m *Match) pathsOf(s *compare.Series) (paths []*Path) {
	tracks := slices.Clone(s.Tracks)
	slices.SortStableFunc(tracks, func(a, b *align.Track) int { return m.distanceDown(a) - m.distanceDown(b) })
	inputs := sets.Filter(tracks, func(t *align.Track) bool { return t.Kind == dissect.Input })
	routes := sets.GroupBy(inputs, func(t *align.Track) *align.Route { return t.Route })
	hasRelay := slices.ContainsFunc(inputs, func(t *align.Track) bool { return t.Relayed })
	for _, own := range routes {
		p := &Path{Route: own[0].Route, Series: s, Own: own, isHosted: inputs[0].Relayed}
		if !own[0].Info.Unnumbered {
			p.Echoes = sets.Filter(tracks, func(t *align.Track) bool { return t.Kind == dissect.Echo && t.Route == p.Route })
		}
		if len(own) == 1 && len(p.Echoes) == 0 && !p.Relayed && p.To.IsServer() && hasRelay {
			continue // the paths from the server show all that it has
		}
		feed := slices.IndexFunc(routes, func(other []*align.Track) bool { return p.Relayed && !other[0].Relayed && other[0].To == p.From })
		switch best := routes[0]; {
		case feed >= 0:
			p.Feed = routes[feed]
		case best[0] != own[0] && (p.Relayed && !p.isHosted || m.Places.Position(own[0]) != place.AtSender):
			p.Feed = sets.Filter(best, func(t *align.Track) bool { return m.distanceDown(t) == m.distanceDown(best[0]) })
		}
		paths = append(paths, p)
	}
	return paths
}

// IsOwnWord reports whether a track shows a player's values as it sent them.
func (m *Match) IsOwnWord(t *align.Track) bool { return m.distanceDown(t) == 0 }

// Role says what a track of a path shows.
func (m *Match) Role(p *Path, t *align.Track) desync.Role {
	position := m.Places.Position(t)
	switch {
	case t.Kind == dissect.Echo:
		return desync.Received
	case m.IsOwnWord(t), position == place.AtSender && p.isHosted, position == place.Between && len(p.Echoes) > 0:
		return desync.Sent
	case position == place.Between:
		return desync.Seen
	case position == place.AtReceiver && (t.Route == p.Route || !t.To.Relays):
		return desync.Received
	}
	return desync.Relayed
}
