package desync

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// host is one machine of a game, under all the addresses that NAT gives it.
type host struct {
	same    *host // the host that it has turned out to be
	address netip.AddrPort
	isOwn   bool   // the address is from the host's own capture
	name    string // from a roster
	plays   *player
	relays  bool
}

func (h *host) root() *host {
	for h.same != nil {
		h = h.same
	}
	return h
}

// isServer reports whether the host only passes inputs on.
func (h *host) isServer() bool { return h.relays && h.plays == nil }

func (h *host) label() string {
	switch {
	case h.plays != nil:
		return h.plays.label
	case h.relays:
		return "the server"
	}
	return cmp.Or(h.name, h.address.String())
}

type player struct {
	Player
	label string // for use in a sentence
}

type hostKey struct {
	source  *Recorder
	address netip.AddrPort
}

// cast is who took part in a game, and every view of what they exchanged.
type cast struct {
	game     *game
	info     dissect.MatchInfo
	vantages map[*link]*vantage
	hosts    map[hostKey]*host
	players  []*player
	byKey    map[any]*player // a protocol's name for it, or its *host
	views    []*view
}

func newCast(g *game, h history) *cast {
	c := &cast{game: g, info: g.info(), vantages: g.locate(), hosts: map[hostKey]*host{}, byKey: map[any]*player{}}
	c.identifyHosts()
	// A part that knows its ticks' high bits sets the numbering, or else the earliest.
	parts := slices.Clone(g.parts)
	slices.SortStableFunc(parts, func(a, b *localMatch) int {
		return cmp.Or(cmp.Compare(a.info.TickPeriod, b.info.TickPeriod), cmp.Compare(g.start(a), g.start(b)))
	})
	var viewsByPart [][]*view
	var periods []int64
	for _, m := range slices.Concat(parts, g.logs) {
		var views []*view
		for _, s := range m.streams {
			if s.samples.total > 0 {
				views = append(views, c.place(s, h))
			}
		}
		viewsByPart, periods = append(viewsByPart, views), append(periods, m.info.TickPeriod)
		c.views = append(c.views, views...)
	}
	c.renumber(viewsByPart, periods)
	slices.SortStableFunc(c.views, func(a, b *view) int {
		return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.source, b.source))
	})
	slices.SortStableFunc(c.players, func(a, b *player) int { return compareIDs(a.ID, b.ID) })
	return c
}

// compareIDs puts "2" before "10".
func compareIDs(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

func (c *cast) hostAt(l *link, side dissect.Side) *host {
	key := hostKey{l.source, l.flow.Ends[side]}
	if c.hosts[key] == nil {
		c.hosts[key] = &host{}
	}
	return c.hosts[key].root()
}

func (c *cast) identifyHosts() {
	for _, p := range c.game.pairs {
		for side := range dissect.Side(2) {
			if a, b := c.hostAt(p.a, side), c.hostAt(p.b, side^p.flip); a != b {
				b.same = a
			}
		}
	}
	for _, m := range c.game.parts {
		for _, l := range m.links {
			for side := range dissect.Side(2) {
				h, address := c.hostAt(l, side), l.flow.Ends[side]
				if isOwn := c.vantages[l].position(side) == atSender; !h.address.IsValid() || isOwn && !h.isOwn {
					h.address, h.isOwn = address, isOwn
				}
				h.name = cmp.Or(h.name, m.source.hostName(address))
				h.relays = h.relays || l.carriesRelayed(side)
			}
		}
	}
}

func (c *cast) place(s *stream, h history) *view {
	v := newView(s, h)
	if s.link == nil {
		v.player = c.named(cmp.Or(s.Player, v.source), s.Player != "")
		return v
	}
	v.Relayed = v.Relayed || c.game.showsRelayed(s)
	from, where := s.valueFrom(), c.vantages[s.link]
	if where == nil { // the link serves another match too
		where = &vantage{spot: v.spot}
	}
	v.from, v.to = c.hostAt(s.link, from), c.hostAt(s.link, from.Other())
	v.position, v.guessed, v.spot = where.position(from), where.byReplies, where.spot
	v.scale, v.ahead = c.info.TickScale, c.game.ahead[s.match]
	if s.Player == "" {
		v.player = c.anonymous(v.from, s.Kind != dissect.Setup)
	} else {
		v.player = c.named(s.Player, true)
	}
	if s.Kind == dissect.Input && !s.Relayed && v.from.plays == nil {
		v.from.plays = v.player
	}
	return v
}

// showsRelayed reports whether another capture of the stream's flow knows that
// its sender only passes the values on, as a server's capture may.
func (g *game) showsRelayed(s *stream) bool {
	return s.match.info.Guessed && slices.ContainsFunc(g.pairs, func(p *linkPair) bool {
		other := p.a
		if other == s.link {
			other = p.b
		}
		return (p.a == s.link || p.b == s.link) && slices.ContainsFunc(other.streams, func(t *stream) bool {
			return t.Relayed && t.Kind == s.Kind && t.Player == s.Player && t.From == s.From^p.flip
		})
	})
}

// named returns the player that a protocol or a log calls id. A log that names
// none stands for its peer.
func (c *cast) named(id string, isPlayer bool) *player {
	if p := c.byKey[id]; p != nil {
		return p
	}
	name := ""
	for _, m := range slices.Concat(c.game.parts, c.game.logs) {
		name = cmp.Or(name, m.names[id])
	}
	shown := dissect.Printable(id)
	p := &player{Player{shown, cmp.Or(name, shown)}, name}
	switch {
	case name == "" && isPlayer:
		p.label = "player " + shown
	case name == "":
		p.label = shown
	case c.info.ByName && !slices.ContainsFunc(c.players, func(q *player) bool { return q.ID == name }):
		p.ID = name
	}
	c.byKey[id] = p
	if isPlayer {
		c.players = append(c.players, p)
	}
	return p
}

// anonymous returns a host as a player. One that only states its setup is not listed.
func (c *cast) anonymous(h *host, plays bool) *player {
	if c.byKey[h] == nil {
		name := cmp.Or(h.name, h.address.String())
		c.byKey[h] = &player{Player{h.address.String(), name}, name}
	}
	if plays && !slices.Contains(c.players, c.byKey[h]) {
		c.players = append(c.players, c.byKey[h])
	}
	return c.byKey[h]
}

// playerAtHostOf returns the one player at the IP address of a prelude's
// player, which uses another port, or else the ID as it is.
func (c *cast) playerAtHostOf(id string) string {
	address, err := netip.ParseAddrPort(id)
	there := slices.DeleteFunc(slices.Clone(c.players), func(p *player) bool {
		own, _ := netip.ParseAddrPort(p.ID)
		return own.Addr() != address.Addr()
	})
	if err != nil || len(there) != 1 {
		return id
	}
	return there[0].ID
}

// viewsOf returns the views of one kind, of the captures or of the logs.
func (c *cast) viewsOf(kind dissect.SampleKind, ofLogs bool) []*view {
	return slices.DeleteFunc(slices.Clone(c.views), func(v *view) bool { return v.Kind != kind || v.isLog != ofLogs })
}

// groupBy splits items by a key, keeping their order.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		i, ok := index[key(item)]
		if !ok {
			i = len(groups)
			index[key(item)], groups = i, append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// byPlayer groups views by player, in the players' order.
func byPlayer(views []*view) [][]*view {
	groups := groupBy(views, func(v *view) *player { return v.player })
	slices.SortStableFunc(groups, func(a, b []*view) int { return compareIDs(a[0].player.ID, b[0].player.ID) })
	return groups
}
