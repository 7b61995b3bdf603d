package desync

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
)

// A protocol that names no match can only guess that the flows of one port
// are one. They may be a crowd: several matches at once, which must not be
// compared with each other. The inputs tell them apart.
const (
	// rivalOverlap is longer than a host sends from two ports when it changes its own.
	rivalOverlap = 500 * time.Millisecond
	// crowdPatience is how long a new flow takes to show which match it is of.
	crowdPatience = 3 * time.Second
	crowdChunks   = 16 // of each stream are looked at
	crowdChanges  = 64
	fewestApart   = 3  // differing changes; one altered input makes two
	smallestCrowd = 4  // links, unless two claim one player
	maxTablesHeld = 64 // the newest, that a link is held against
)

const (
	crowdSummary = "Inconclusive: one port serves several matches at once, and the inputs do not show which of them this flow is of."
	crowdAdvice  = "Say in the description which field tells matches apart (match: FIELD), or give only the players' captures."
	crowdAlert   = "one port serves several matches at once, so they raise no live alerts; use diff, or add match: FIELD to the description"
)

// guest is a link, with the opening of each named player's inputs on it.
type guest struct {
	*link
	inputs map[string]*track
}

func newGuest(l *link) guest {
	g := guest{l, map[string]*track{}}
	for _, s := range slices.Concat(l.namedInputs(0), l.namedInputs(1)) {
		if known := g.inputs[s.Player]; known == nil || known.view.Relayed && !s.Relayed {
			v := newView(s, borrowed)
			v.chunks = v.chunks[:min(len(v.chunks), crowdChunks)]
			g.inputs[s.Player] = v.load()
		}
	}
	return g
}

// kinship counts the changes on which two links agree. They are apart if they
// have no player in common, or if some player's inputs are unrelated.
func (g guest) kinship(other guest) (agreed int, isApart bool) {
	isApart = true
	for player, ours := range g.inputs {
		if theirs := other.inputs[player]; theirs != nil {
			l := resemble(ours, theirs, 0, crowdChanges).likeness
			if l.differed >= fewestApart && 2*l.differed > l.agreed && !l.isClose() {
				return 0, true
			}
			agreed, isApart = agreed+l.agreed, false
		}
	}
	return agreed, isApart
}

// hasRivals reports whether two hosts play as the same player at the same time
// and place.
func hasRivals(links []*link) bool {
	type seat struct {
		player string
		at     netip.AddrPort
	}
	taken := map[seat]span{}
	for _, l := range links {
		for side := range dissect.Side(2) {
			for _, s := range slices.DeleteFunc(l.namedInputs(side), func(s *stream) bool { return s.Relayed }) {
				key, own := seat{s.Player, l.flow.Ends[side.Other()]}, span{firstOf(s.samples.snapshot(false)[0]).Time, l.latest.Time}
				if both := own.within(taken[key]); both.to.Sub(both.from) > rivalOverlap {
					return true
				}
				if own.to > taken[key].to {
					taken[key] = own
				}
			}
		}
	}
	return false
}

// tables sorts a crowd's links by match. It returns nil if m is one match.
func (m *localMatch) tables() (tables [][]*link) {
	if !m.info.Guessed {
		return nil
	}
	isContested := hasRivals(m.links)
	if !isContested && len(m.links) < smallestCrowd {
		return nil
	}
	var firsts []guest
	for _, l := range m.links {
		g, best, most := newGuest(l), -1, -1
		if isContested {
			most = tellingOpening - 1
		}
		for i := max(0, len(firsts)-maxTablesHeld); i < len(firsts); i++ {
			if agreed, isApart := g.kinship(firsts[i]); !isApart && agreed > most {
				best, most = i, agreed
			}
		}
		if best < 0 {
			best, firsts, tables = len(firsts), append(firsts, g), append(tables, nil)
		}
		tables[best] = append(tables[best], l)
	}
	shared := slices.DeleteFunc(slices.Clone(tables), func(links []*link) bool { return len(links) < 2 })
	if !isContested && len(shared) < 2 {
		return nil
	}
	return tables
}

// separate returns the matches that m stands for. A link that cannot be placed
// is one by itself.
func (m *localMatch) separate() (matches []*localMatch) {
	tables := m.tables()
	if tables == nil {
		return []*localMatch{m}
	}
	for _, links := range tables {
		if len(links) > 1 && !hasRivals(links) {
			matches = append(matches, m.part(links))
			continue
		}
		for _, l := range links {
			alone := m.part([]*link{l})
			alone.isUnplaced, matches = true, append(matches, alone)
		}
	}
	return matches
}

// part returns a copy of m that has only some links. It leaves out the players'
// names, which may be another match's.
func (m *localMatch) part(links []*link) *localMatch {
	part := &localMatch{source: m.source, protocol: m.protocol, info: m.info, closed: m.closed, start: m.start, end: m.end}
	for _, original := range links {
		l := *original
		l.match, l.streams = part, nil
		for _, whole := range original.streams {
			s := *whole
			s.match, s.link = part, &l
			s.samples.lent, whole.samples.lent = true, true
			l.streams, part.samples = append(l.streams, &s), part.samples+s.samples.total
		}
		part.links, part.streams = append(part.links, &l), append(part.streams, l.streams...)
	}
	return part
}

func (l *link) onlyRelays() bool {
	return !slices.ContainsFunc(l.streams, func(s *stream) bool { return s.Kind == dissect.Input && !s.Relayed })
}

// holdsBack reports whether a difference must raise no live alert, because the
// match is a crowd or may yet turn out to be one.
func (m *localMatch) holdsBack() bool {
	w, now := &m.watch, m.source.now
	if !m.info.Guessed || len(m.links) < 2 {
		return false
	}
	if w.isCrowd = m.tables() != nil; w.isCrowd {
		m.source.alert(dissect.Alert{Place: w.latest, Code: "capture.limit", Severity: dissect.Warning, Text: crowdAlert})
		return true
	}
	// Where links show only relayed inputs, a crowd's first difference looks like a fault.
	if !w.hasDiffered && len(m.links) >= smallestCrowd && slices.ContainsFunc(m.links, (*link).onlyRelays) {
		w.lastEnrolled = now
	}
	if w.hasDiffered = true; m.closed || now >= w.lastEnrolled.Add(crowdPatience) && w.hasInputs {
		return false
	}
	w.until = max(w.until, now.Add(checkInterval))
	return true
}
