package desync

import (
	"cmp"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// game is one match, as all the sources show it.
type game struct {
	parts []*localMatch
	pairs []*linkPair
	// ahead is how far each part's clock is ahead of the game's.
	ahead map[*localMatch]time.Duration
	// ties are the reasons to think that the parts belong together.
	ties     []tie
	preludes []*game
	logs     []*localMatch
}

// tie says that two captures show one match, and how their clocks relate.
type tie struct {
	a, b   *localMatch
	offset time.Duration // how far b's clock is ahead
	weight int           // the packets behind the offset; 0 if it is only rough
}

func newGame(m *localMatch) *game {
	return &game{parts: []*localMatch{m}, ahead: map[*localMatch]time.Duration{m: 0}}
}

func (g *game) protocol() string {
	if len(g.parts) == 0 {
		return "log"
	}
	return g.parts[0].protocol
}

func (g *game) isPrelude() bool { return g.parts[0].info.Prelude }

// info combines what the parts know of the match.
func (g *game) info() (info dissect.MatchInfo) {
	for _, m := range g.parts {
		info.Identity, info.Caveat = cmp.Or(info.Identity, m.info.Identity), cmp.Or(info.Caveat, m.info.Caveat)
		info.TickPeriod, info.TickScale = max(info.TickPeriod, m.info.TickPeriod), max(info.TickScale, m.info.TickScale)
		info.OwnClocks, info.ByName = info.OwnClocks || m.info.OwnClocks, info.ByName || m.info.ByName
	}
	info.TickScale = max(info.TickScale, 1)
	return info
}

// start is when a part began, by the game's clock.
func (g *game) start(m *localMatch) capture.Time { return m.start.Add(-g.ahead[m]) }

// grouping sorts the captures' matches into games.
type grouping struct {
	games  []*game
	gameOf map[*localMatch]*game
}

// groupMatches takes the captures in an order that does not depend on the user's.
func groupMatches(captures []*Recorder) []*game {
	gr := grouping{gameOf: map[*localMatch]*game{}}
	var links []*link
	for _, r := range captures {
		for _, whole := range r.matches {
			for _, m := range whole.separate() {
				if m.samples > 0 {
					gr.gameOf[m] = newGame(m)
					gr.games = append(gr.games, gr.gameOf[m])
					links = append(links, m.links...)
				}
			}
		}
	}
	if len(captures) > 1 {
		for _, p := range pairLinks(links) {
			t := tie{p.a.match, p.b.match, p.offset, p.shared}
			if p.traffic == nil && !p.oneSpot {
				t.weight = 0
			}
			g := gr.join(t)
			g.pairs = append(g.pairs, p)
		}
		gr.joinByContent()
	}
	gr.attachPreludes()
	return gr.remaining()
}

func (gr *grouping) remaining() []*game {
	return slices.DeleteFunc(slices.Clone(gr.games), func(g *game) bool { return gr.gameOf[g.parts[0]] != g })
}

func (gr *grouping) join(t tie) *game {
	g, other := gr.gameOf[t.a], gr.gameOf[t.b]
	g.ties = append(g.ties, t)
	if other == g {
		return g
	}
	move := g.ahead[t.a] + t.offset - other.ahead[t.b]
	for _, m := range other.parts {
		gr.gameOf[m], g.ahead[m] = g, other.ahead[m]+move
	}
	g.parts = append(g.parts, other.parts...)
	g.pairs, g.ties = append(g.pairs, other.pairs...), append(g.ties, other.ties...)
	return g
}

// attachPreludes gives each prelude to the next game between the same hosts,
// unless another prelude comes between them.
func (gr *grouping) attachPreludes() {
	type hosts struct {
		source    *Recorder
		low, high [16]byte
	}
	const overlap = time.Second // the last of a prelude may trail the first tick
	type event struct {
		match *localMatch
		at    capture.Time
	}
	var events []event
	for _, g := range gr.remaining() {
		for _, m := range g.parts {
			at := m.start
			if !m.info.Prelude {
				at = min(at.Add(overlap), m.end)
			}
			events = append(events, event{m, at})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	waiting := map[hosts]*game{}
	for _, e := range events {
		for _, l := range e.match.links {
			low, high := l.flow.Ends[0].Addr(), l.flow.Ends[1].Addr()
			if high.Less(low) {
				low, high = high, low
			}
			key, g := hosts{e.match.source, low.As16(), high.As16()}, gr.gameOf[e.match]
			if e.match.info.Prelude {
				waiting[key] = g
				continue
			}
			if prelude := waiting[key]; prelude != nil && gr.gameOf[prelude.parts[0]] == prelude && prelude.isPrelude() {
				g.preludes = append(g.preludes, prelude)
				gr.gameOf[prelude.parts[0]] = g
			}
			delete(waiting, key)
		}
	}
}

// alignClocks returns how far each capture's clock is ahead of the first's,
// for those that the games tie to it. Well-measured ties go first.
func alignClocks(first *Recorder, games []*game) map[*Recorder]time.Duration {
	var ties []tie
	for _, g := range games {
		ties = append(ties, g.ties...)
		for _, prelude := range g.preludes {
			ties = append(ties, prelude.ties...)
		}
	}
	slices.SortStableFunc(ties, func(a, b tie) int { return b.weight - a.weight })
	ahead := map[*Recorder]time.Duration{first: 0}
	for i := 0; i < len(ties); i++ {
		t := ties[i]
		a, aKnown := ahead[t.a.source]
		b, bKnown := ahead[t.b.source]
		switch {
		case aKnown && !bKnown:
			ahead[t.b.source], i = a+t.offset, -1
		case bKnown && !aKnown:
			ahead[t.a.source], i = b-t.offset, -1
		}
	}
	return ahead
}
