package desync

import (
	"fmt"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// edge is every view of one player's inputs on their way from one host to the
// next, the most upstream first.
type edge []*view

func (e edge) isOrigin() bool { return !e[0].Relayed }

// inputLanes returns a lane for each host that each player's inputs reach.
func (c *cast) inputLanes() (lanes []*lane) {
	type way struct {
		from, to *host
		relayed  bool
	}
	inputs, echoes := c.viewsOf(dissect.Input, false), c.viewsOf(dissect.Echo, false)
	for _, views := range byPlayer(inputs) {
		var edges []edge
		for _, e := range groupBy(views, func(v *view) way { return way{v.from, v.to, v.Relayed} }) {
			edges = append(edges, e)
		}
		for _, e := range edges {
			back := slices.DeleteFunc(slices.Clone(echoes), func(v *view) bool {
				return v.player != e[0].player || v.from != e[0].from || v.to != e[0].to
			})
			switch {
			case len(back) > 0 && !e[0].Unnumbered:
				opposite := slices.DeleteFunc(slices.Concat(inputs, echoes), func(v *view) bool { return v.from != e[0].to || v.to != e[0].from })
				lanes = append(lanes, echoLane(e, back, opposite))
			case !e.onlyFeeds(edges):
				lanes = append(lanes, pathLane(e, edges))
			}
		}
	}
	return lanes
}

// onlyFeeds reports whether the edge merely leads to a server, so that the
// lanes to the other peers show all that it has.
func (e edge) onlyFeeds(all []edge) bool {
	return len(e) == 1 && e.isOrigin() && e[0].to.isServer() && slices.ContainsFunc(all, func(other edge) bool { return !other.isOrigin() })
}

// upstream returns the views of what the edge's sender was given: all of the
// edge that feeds it, or else the one view nearest to the player.
func (e edge) upstream(all []edge) []*view {
	best := all[0]
	for _, other := range all {
		if !e.isOrigin() && other.isOrigin() && other[0].to == e[0].from {
			return other
		}
		if other.isOrigin() && !best.isOrigin() {
			best = other
		}
	}
	if best[0] == e[0] || e.isOrigin() && e[0].to.isServer() {
		return nil
	}
	return best[:1]
}

func pathLane(e edge, all []edge) *lane {
	views := slices.Concat(e.upstream(all), e)
	roles := rolesAlong(views, !slices.ContainsFunc(all, edge.isOrigin))
	first, last, p := views[0], views[len(views)-1], e[0].player
	l := &lane{
		Lane:     Lane{Title: fmt.Sprintf("inputs of %s to %s", p.label, last.to.label()), Player: p.ID, Kind: dissect.Input},
		views:    views,
		lastTick: math.MaxInt64,
		newJudge: func(z *zipper) judge { return &pathJudge{z: z, roles: roles} },
	}
	l.subject = "the " + l.Title
	left := 0
	for left < len(views)-2 && views[left+1].isOwnWord() {
		left++
	}
	l.Left, l.Right = heading(roles[left], views[left]), heading(roles[len(roles)-1], last)
	switch {
	case len(views) == 1 && roles[0] == Received:
		l.Left = heading(Sent, nil)
	case len(views) == 1:
		l.Right = heading(Received, nil)
	}

	atOneSpot := !slices.ContainsFunc(views, func(v *view) bool { return v.spot != first.spot })
	lacksSender, lacksReceiver := roles[0] != Sent || first.position != atSender, last.position != atReceiver
	switch {
	case atOneSpot && (lacksSender == lacksReceiver || first.guessed):
		l.unseen = fmt.Sprintf("%s were seen only in %s; the other peer's capture would check them", l.subject, first.source)
	case atOneSpot && lacksSender:
		l.unseen = fmt.Sprintf("%s were seen only as received, in %s; a capture taken at %s would check them", l.subject, last.source, p.label)
	case lacksSender && lacksReceiver:
		l.unseen = fmt.Sprintf("%s were compared, but where the captures were taken cannot be told; say so with --taken-at", l.subject)
	case lacksSender:
		l.unseen = fmt.Sprintf("%s were not seen as sent; a capture taken at %s would check them", l.subject, p.label)
	case lacksReceiver:
		l.unseen = fmt.Sprintf("%s were not seen as received; a capture taken at %s would check them", l.subject, last.to.label())
	}
	return l
}

// rolesAlong names what each view of a path shows. If hosted is set, no capture
// shows the player's inputs going to a relay, so it may play at the relay.
func rolesAlong(views []*view, hosted bool) []Role {
	roles := make([]Role, len(views))
	for i, v := range views {
		isFirst, isLast := i == 0, i == len(views)-1
		switch {
		case v.isOwnWord(), isFirst && hosted && v.position == atSender, isFirst && !v.Relayed && v.position == onTheWay:
			roles[i] = Sent
		case isLast && v.position != atSender, v.position == atReceiver && !v.to.relays:
			roles[i] = Received
		default:
			roles[i] = Relayed
		}
	}
	return roles
}

// pathJudge compares the first and the last view that hold a tick.
type pathJudge struct {
	z      *zipper
	roles  []Role
	deltas deltaFiller
	sticky stickyFiller
}

func (j *pathJudge) cell(i int, e *entry) cell { return j.z.tracks[i].cell(e, j.roles[i]) }

func (j *pathJudge) judge(f *finding) {
	z := j.z
	first, last := z.holders(0, len(z.tracks))
	if first == last {
		side := 0
		if j.roles[first] == Received || first > 0 && first == len(z.tracks)-1 {
			side = 1
		}
		f.sides[side], f.oneEnd = j.cell(first, &z.used(first)[0]), true
	} else {
		first = j.lastOwnWord(first, last, f)
	}
	if f.Status != Differs && first != last {
		j.compare(first, last, f)
	}
	if f.cause != Contradicted && z.contradiction(first, j.roles[first], !z.tracks[first].view.guessed, f) {
		return
	}
	if len(z.copies[last]) > 1 && f.Status != Differs && !z.tracks[last].view.isLog && z.differingCopy(last, &z.used(last)[0]) != nil {
		f.doubt = ignoredCopy
	}
}

// lastOwnWord skips what the player sent to other peers, after seeing that it
// told them all the same.
func (j *pathJudge) lastOwnWord(first, last int, f *finding) int {
	z := j.z
	next, _ := z.holders(first+1, last+1)
	a, b := z.tracks[first], z.tracks[next]
	if !a.view.isOwnWord() || !b.view.isOwnWord() {
		return first
	}
	ea, eb, status := closest(a, z.copies[first], b, z.copies[next])
	if status == Differs && !eb.is(neverCame|neverSent) {
		f.contradict(a.cell(ea, Sent), b.cell(eb, Sent))
	} else if next == last {
		f.sides[0], f.oneEnd = b.cell(eb, Sent), true
	}
	return next
}

func (j *pathJudge) compare(first, last int, f *finding) {
	z := j.z
	a, b := z.tracks[first], z.tracks[last]
	notation := &a.view.Notation
	ea, eb, status := &z.copies[first][0], &z.copies[last][0], Differs
	cause := Altered
	switch {
	case eb.is(neverCame):
		if cause = Missing; a.value(ea).isCosmetic(notation) {
			status = Harmless
		}
	case eb.is(neverSent):
		ea, eb, status = j.compareWithExtras(first, last)
	default:
		ea, eb, status = closest(a, z.stated(first), b, z.used(last))
	}
	f.sides = [2]cell{j.cell(first, ea), j.cell(last, eb)}
	if a.view.Deltas && b.view.Deltas && j.deltas.fill(z.tick, first, last, ea.is(followsGap) || eb.is(followsGap), &f.sides) {
		status = j.deltas.status(&f.sides)
	}
	trace := j.trace
	if a.view.Sticky && b.view.Sticky && len(z.copies[first]) == 1 && len(z.copies[last]) == 1 &&
		j.sticky.differs(z.tick, first, last, ea.is(followsGap) || eb.is(followsGap), &f.sides) {
		status, trace = Differs, j.traceSticky
	}
	f.Status, f.counts = status, status != Unchecked && a.view.spot != b.view.spot
	switch status {
	case Harmless:
		f.doubt = cosmetic
	case Differs:
		f.cause = cause
		trace(first, last, f)
	}
}

// compareWithExtras judges a tick before which the receiver got samples that
// were never sent.
func (j *pathJudge) compareWithExtras(first, last int) (sent, got *entry, status Status) {
	a, b, copies := j.z.tracks[first], j.z.tracks[last], j.z.copies[last]
	sent = &j.z.copies[first][0]
	for i := range copies {
		got = &copies[i]
		if got.is(neverSent) && !b.value(got).isCosmetic(&b.view.Notation) ||
			!got.is(neverSent|neverCame) && a.value(sent).compare(b.value(got), &a.view.Notation) == Differs {
			return sent, got, Differs
		}
	}
	return sent, &copies[0], Harmless
}

// trace follows a differing value through the views between, to find its hop.
func (j *pathJudge) trace(first, last int, f *finding) {
	z := j.z
	f.trail, f.hop = []cell{f.sides[0]}, [2]*view{z.tracks[first].view, z.tracks[last].view}
	found := false
	for i := first + 1; i < last; i++ {
		if len(z.copies[i]) == 0 {
			continue
		}
		_, e, status := closest(z.tracks[first], z.stated(first), z.tracks[i], z.used(i))
		f.trail = append(f.trail, j.cell(i, e))
		switch {
		case found:
		case status == Differs || e.is(neverCame|neverSent):
			f.hop[1], found = z.tracks[i].view, true
		case !e.is(partlyUnknown) && status != Unchecked:
			f.hop[0] = z.tracks[i].view
		}
	}
	f.trail = append(f.trail, f.sides[1])
}
