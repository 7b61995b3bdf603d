// Package align says which match each sighting belongs to, and gives every
// match one numbering of its ticks and one list of its hosts and players.
package align

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Match is one game, as all the observers show it.
type Match struct {
	Protocol  string
	Info      dissect.MatchInfo
	Runs      []*record.Run
	Observers []*record.Observer
	// Ties hold the runs together. Flows are those of them that are of one flow.
	Ties, Flows []*clock.Relation
	// HasGuesses means that some runs are in it only because nothing speaks
	// against that. [Match.Proven] leaves those ties out.
	HasGuesses bool
	// IsContested means that its runs could as well be of another match.
	IsContested bool

	Players    []*Player
	Inputs     []*Series // of each player
	States     *Series   // of all peers; nil if there are none
	Mismatches []*Track
	Setups     [][]*Track // by name
	// Preludes are the matches of nothing but setup that led to this one.
	Preludes []*Match
	// CutOffs say from where on the peers differ by design, earliest first.
	CutOffs []CutOff

	hosts map[end]*Host
	ahead map[*record.Observer]time.Duration
}

// end is an address as one observer sees it.
type end struct {
	observer *record.Observer
	address  netip.AddrPort
}

// Host is one socket of a match, under all the addresses that NAT gives it.
type Host struct {
	Name   string // from a roster
	Plays  *Player
	Relays bool
	ends   []end
}

// IsServer reports whether the host only passes inputs on.
func (h *Host) IsServer() bool { return h.Relays && h.Plays == nil }

// Address returns the host's address as an observer sees it, or else as the first does.
func (h *Host) Address(seenBy *record.Observer) netip.AddrPort {
	return h.ends[max(0, slices.IndexFunc(h.ends, func(e end) bool { return e.observer == seenBy }))].address
}

// Player is whose values a track holds. If the protocol names none, it is a host.
type Player struct {
	ID, Name string
	Host     *Host // if there is no ID
}

// Route is the way of one player's values from one host to the next.
type Route struct {
	Player   *Player
	From, To *Host
	Relayed  bool
}

// Track is all that one observer saw of one kind on one route, in the match's ticks.
type Track struct {
	*Route
	record.Sightings
	// Info is that of its first stream. The route has the last word on who sends it.
	Info           *dissect.StreamInfo
	Kind           dissect.SampleKind
	Observer       *record.Observer
	Runs           []*record.Run
	Contradictions map[int64]string
}

// Series is the tracks that must agree tick by tick.
type Series struct {
	Player *Player // nil for checksums
	Tracks []*Track
	// LastTick is the last before the peers differ by design.
	LastTick int64
	// IsRemainder means that its unnumbered sightings fit nowhere in the player's
	// first series, so that its ticks are another count.
	IsRemainder bool
}

// CutOff is the last tick of a player's inputs that counts.
type CutOff struct {
	Player *Player
	record.CutOff
}

// Matches sorts the runs into matches, in the order of their first runs.
func Matches(runs []*record.Run, ties []*clock.Relation) []*Match {
	g := group(runs, ties, nil)
	if contested := g.contested(); len(contested) > 0 {
		g = group(runs, ties, contested)
	}
	g.guess()
	return attachPreludes(g.matches())
}

// Proven returns the parts of the match that its proven ties hold together.
func (m *Match) Proven() []*Match {
	g := group(m.Runs, sets.Filter(m.Ties, isProven), nil)
	for _, r := range g.strays() {
		g.isContested[r] = true
	}
	parts := g.matches()
	parts[0].Preludes = m.Preludes
	return parts
}

// HostAt returns the host at one side of one of the match's runs.
func (m *Match) HostAt(r *record.Run, side dissect.Side) *Host {
	return m.hosts[end{r.Observer, r.Flow.Ends[side]}]
}

// Ahead returns how far an observer's clock is ahead of the match's first observer's.
func (m *Match) Ahead(o *record.Observer) time.Duration { return m.ahead[o] }

// HasPlay reports whether the match got beyond its setup.
func (m *Match) HasPlay() bool { return len(m.Inputs) > 0 || m.States != nil || len(m.Mismatches) > 0 }

// Offsets returns how far each observer's clock is ahead of one's, for those
// that the ties relate to it. The best-measured ties go first.
func Offsets(first *record.Observer, ties []*clock.Relation) map[*record.Observer]time.Duration {
	ties = slices.Clone(ties)
	slices.SortStableFunc(ties, func(a, b *clock.Relation) int {
		return cmp.Or(sets.One(b.Flow != nil)-sets.One(a.Flow != nil), b.Weight-a.Weight)
	})
	var clocks sets.Forest[*record.Observer]
	for _, t := range ties {
		if offset, ok := t.Offset(); ok {
			clocks.Join(t.A.Observer, t.B.Observer, int64(offset))
		}
	}
	root, base := clocks.Find(first)
	ahead := map[*record.Observer]time.Duration{first: 0}
	for _, t := range ties {
		for _, o := range [2]*record.Observer{t.A.Observer, t.B.Observer} {
			if own, by := clocks.Find(o); own == root {
				ahead[o] = time.Duration(by - base)
			}
		}
	}
	return ahead
}
