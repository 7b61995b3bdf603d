package judge

import (
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// judgeInputs sorts each conflict of a path's series.
func (m *Match) judgeInputs(p *Path, paths []*Path) {
	judge := func(c *compare.Conflict) *Finding { return m.judgeCopies(p, c) }
	if len(p.Echoes) > 0 {
		judge = (&echoJudge{m, p, map[[2]*align.Track]float64{}, map[*align.Track]bool{}}).judge
	}
	var running *Finding
	for i := range p.Series.Conflicts {
		c := &p.Series.Conflicts[i]
		f := judge(c)
		if f == nil || f.Cause == desync.Contradicted {
			f = m.judgeObjection(p, c, f)
		}
		switch {
		case f == nil:
		case running != nil && c.Follows && running.Cause == f.Cause:
			running.Last, running.Count = c.Last, running.Count+c.Count
			continue
		case len(p.Findings) == maxRanges:
			m.Omitted++
		default:
			f.Tick, f.Last, f.Count, f.Player, f.Path = c.Number, c.Last, c.Count, p.Player, p
			f.Peers = m.peersAt(paths, &c.Tick)
			f.Odd = oddOneOut(f.Peers)
			p.Findings = append(p.Findings, f)
		}
		running = f
	}
}

// judgeObjection takes a protocol's word that a player contradicts itself, unless
// that comes of an earlier change on the way. Otherwise it returns f.
func (m *Match) judgeObjection(p *Path, c *compare.Conflict, f *Finding) *Finding {
	isFirst := true
	for _, t := range p.Tracks() {
		copies := c.Of(t)
		if reason := t.Contradictions[c.Number]; reason != "" && len(copies) > 0 && (isFirst || len(p.Findings) == 0 && !t.Info.Unnumbered) {
			return m.contradiction(reason, m.witness(p, &copies[0]))
		}
		isFirst = isFirst && len(copies) == 0
	}
	return f
}

func (m *Match) contradiction(reason string, trail ...Witness) *Finding {
	f := &Finding{Cause: desync.Contradicted, Blame: desync.BlameUnknown, Reason: reason, Trail: trail}
	if m.IsOwnWord(trail[0].Track) {
		f.Blame = desync.BlameGame
	}
	return f
}

func (m *Match) witness(p *Path, c *compare.Copy) Witness { return Witness{*c, m.Role(p, c.Track)} }

// Used returns the copies of a track that may have been acted on or passed on.
func (m *Match) Used(copies []compare.Copy) []compare.Copy {
	t := copies[0].Track
	switch position := m.Places.Position(t); {
	case t.Info.Unnumbered:
		return copies[len(copies)-1:] // any before it were inserted
	case position == place.AtSender, t.Info.Copies == dissect.AnyCopy:
		return copies
	case t.Info.Copies == dissect.FirstCopy:
		return copies[:1]
	case position == place.AtReceiver:
		return copies[len(copies)-1:]
	}
	return copies
}

// find returns the first of some copies that is of a version which others have, or nil.
func find(copies, others []compare.Copy) *compare.Copy {
	for i := range copies {
		if slices.ContainsFunc(others, func(c compare.Copy) bool { return c.Version == copies[i].Version }) {
			return &copies[i]
		}
	}
	return nil
}

// findOther returns the first of some copies that is of a version which others lack, or nil.
func findOther(copies, others []compare.Copy) *compare.Copy {
	for i := range copies {
		if find(copies[i:i+1], others) == nil {
			return &copies[i]
		}
	}
	return nil
}

// standard returns the copies of the track that is nearest to the player. Among
// equals it takes one that most others agree with.
func (m *Match) standard(c *compare.Conflict) (best []compare.Copy) {
	bestDistance, bestSupport := 0, 0
	for i := range c.Copies {
		own := &c.Copies[i]
		if own.Track.Kind != dissect.Input || own.Version == compare.Absent {
			continue
		}
		distance := m.distanceDown(own.Track)
		if best != nil && distance > bestDistance {
			continue
		}
		support := 0
		for _, other := range c.Copies {
			support += sets.One(other.Version == own.Version)
		}
		if len(c.Of(own.Track)) > 1 { // of tracks whose order is unknown, this may be the sender's
			support += len(c.Copies)
		}
		if best == nil || distance < bestDistance || support > bestSupport && !own.Track.Info.Unnumbered {
			best, bestDistance, bestSupport = c.Of(own.Track), distance, support
		}
	}
	return best
}

// judgeCopies holds every track of a path against the standard.
func (m *Match) judgeCopies(p *Path, c *compare.Conflict) *Finding {
	standard := m.standard(c)
	holders := sets.Filter(p.Tracks(), func(t *align.Track) bool { return len(c.Of(t)) > 0 })
	if standard == nil || len(holders) == 0 {
		return nil
	}
	if f := m.judgeOffers(p, c, standard); f != nil {
		return f
	}
	sent := m.Used(standard)
	f := &Finding{}
	// The standard goes first, unless the path has the player's own word for the same.
	isRepeated := m.IsOwnWord(holders[0]) && find(m.Used(c.Of(holders[0])), sent) != nil
	if !isRepeated {
		holders = slices.Insert(slices.DeleteFunc(holders, func(t *align.Track) bool { return t == sent[0].Track }), 0, sent[0].Track)
	}
	for _, t := range holders {
		shown, cause := m.judgeTrack(p, c, c.Of(t), standard, f.Cause == "")
		switch {
		case shown == nil:
			continue
		case cause != "" && f.Cause == "":
			f.Cause, f.Hop[1] = cause, t
		case f.Cause == "" && (f.Hop[0] == nil || shown.Unknown == nil):
			f.Hop[0] = t
		}
		if cause != "" || f.Cause == "" {
			f.Trail = append(f.Trail, m.witness(p, shown))
		}
	}
	switch {
	case f.Cause == "" || f.Hop[0] == nil:
		return nil
	case f.Cause == desync.Altered && m.IsOwnWord(f.Hop[1]) && f.Hop[0].Route != f.Hop[1].Route:
		return m.contradiction("", f.Trail[0], f.Trail[slices.IndexFunc(f.Trail, func(w Witness) bool { return w.Track == f.Hop[1] })])
	}
	m.traceBack(p, c, f)
	m.blameHop(f)
	return f
}

// traceBack moves a finding's hop up to the first track that has the wrong
// version too, as when a relay passed on both.
func (m *Match) traceBack(p *Path, c *compare.Conflict, f *Finding) {
	at := slices.IndexFunc(f.Trail, func(w Witness) bool { return w.Track == f.Hop[1] })
	wrong := []compare.Copy{f.Trail[at].Copy}
	for ; at > 1 && !wrong[0].Track.Info.Unnumbered; at-- {
		earlier := find(c.Of(f.Trail[at-1].Track), wrong)
		if earlier == nil {
			return
		}
		f.Trail[at-1], f.Hop = m.witness(p, earlier), [2]*align.Track{f.Trail[at-2].Track, earlier.Track}
	}
}

// judgeOffers looks at a player that may have sent two versions of an input.
func (m *Match) judgeOffers(p *Path, c *compare.Conflict, offers []compare.Copy) *Finding {
	t, other := offers[0].Track, findOther(offers, offers[:1])
	_, basis := m.Places.End(t.Runs[0])
	switch {
	case other == nil || t.Info.Copies == dissect.LastCopy || t.Info.Unnumbered || t.Relayed:
	case other.Is(record.Unsure):
		p.note(LostCopy, c, other, &offers[0])
	case m.IsOwnWord(t):
		return m.contradiction("", m.witness(p, &offers[0]), m.witness(p, other))
	case m.Places.Position(t) == place.AtReceiver && basis != place.Replies: // which a host that polls can fake
	default:
		p.note(TwoVersions, c, other, &offers[0])
	}
	return nil
}

// judgeTrack returns the copy that stands for a track, and the cause if it
// differs from the standard. If isFirst, no track before it has differed.
func (m *Match) judgeTrack(p *Path, c *compare.Conflict, copies, standard []compare.Copy, isFirst bool) (*compare.Copy, desync.Cause) {
	sent, used := m.Used(standard), m.Used(copies)
	notation, isLast := &copies[0].Track.Info.Notation, copies[0].Track == p.Own[len(p.Own)-1]
	note := func(kind Oddity, odd *compare.Copy) {
		if isFirst && (isLast || kind >= TwoVersions) {
			p.note(kind, c, odd, &sent[0])
		}
	}
	for i := range copies {
		if extra := &copies[i]; extra.Is(record.Inserted) && !extra.IsCosmetic(notation) {
			return extra, desync.Altered
		}
	}
	right := find(used, sent)
	switch wrong := &used[0]; {
	case wrong.Is(record.Overdue):
		note(Overdue, &sent[0])
	case wrong.Is(record.Skipped) && sent[0].IsCosmetic(notation):
		note(Cosmetic, &sent[0])
	case wrong.Is(record.Skipped):
		return wrong, desync.Missing
	case right != nil:
		if right.IsVaried != sent[0].IsVaried || copies[0].Is(record.Inserted) {
			note(Cosmetic, right)
		} else if other := findOther(copies, sent); other != nil {
			note(IgnoredCopy, other)
		}
		return right, ""
	case m.isInDoubt(p, &sent[0], wrong, find(copies, standard) != nil):
		note(LostCopy, wrong)
	case notation.Items != nil && notation.Items(wrong.Bytes) < notation.Items(sent[0].Bytes):
		return wrong, desync.Missing
	default:
		return wrong, desync.Altered
	}
	return nil, ""
}

// blameHop says who changed an input between the tracks of a finding's hop.
func (m *Match) blameHop(f *Finding) {
	before, after := f.Hop[0], f.Hop[1]
	f.Blame = desync.BlameUnknown
	switch {
	case before.Route == after.Route && before.Observer != after.Observer:
		f.Via = m.hostBetween(before, after)
		if !f.Via.IsValid() {
			f.Blame = desync.BlameNetwork
		}
	case before.To == after.From && m.Places.Position(before) == place.AtReceiver && m.Places.Position(after) == place.AtSender:
		f.Blame = desync.BlameRelay
	}
}

// hostBetween returns the address that one track's values go to and the other's
// come from. A relay that passes packets on as they are makes two flows look like one.
func (m *Match) hostBetween(before, after *align.Track) (via netip.AddrPort) {
	isBetween := func(a, b *align.Track) bool {
		return a.To.Address(a.Observer) == b.From.Address(b.Observer) && a.From.Address(a.Observer) != b.To.Address(b.Observer) &&
			m.Places.Position(a) != place.AtReceiver
	}
	switch {
	case isBetween(before, after):
		return before.To.Address(before.Observer)
	case isBetween(after, before):
		return after.To.Address(after.Observer)
	}
	return via
}

// peersAt returns the player's host, and each host that takes its inputs, as far
// as they were seen to hold a tick.
func (m *Match) peersAt(paths []*Path, tick *compare.Tick) (peers []Peer) {
	add := func(h *align.Host, t *align.Track) {
		copies := tick.Of(t)
		if len(copies) > 0 && !slices.ContainsFunc(peers, func(p Peer) bool { return p.Host == h }) {
			peers = append(peers, Peer{Host: h, Tracks: []*align.Track{t}, Version: m.Used(copies)[0].Version})
		}
	}
	for _, p := range paths {
		for _, t := range p.Tracks() {
			switch role := m.Role(p, t); {
			case role == desync.Sent:
				add(t.From, t)
			case m.Places.Position(t) == place.AtReceiver && !t.To.IsServer():
				add(t.To, t)
			}
		}
	}
	return peers
}
