package explain

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
)

// lane is two peers' versions of a player's inputs or of a checksum.
type lane struct {
	*explainer
	part   read.Part
	peers  [2]int
	ranges []walk.Range // in which some peers differ
}

// lanes sets each peer against the first, or against one of the majority.
func (e *explainer) lanes() (all []desync.Lane) {
	m := e.Match
	for _, part := range m.Parts {
		if part.Class == read.Field || part.Name == read.PlayersOrder || m.Peers[0].Log.HasNoTicks {
			continue
		}
		var ranges []walk.Range
		for _, h := range e.Findings.Histories {
			if h.First.Part == part && e.Outcome.Counts(h) {
				ranges = append(ranges, h.Ranges...)
			}
		}
		ranges = merged(ranges)
		held := m.Facts[part].Held
		first := slices.IndexFunc(held, func(n int) bool { return n > 0 })
		if h := e.Outcome.First; h != nil && h.First.Part == part {
			a, _ := sidesOf(&h.First)
			first = a.Peer
		}
		for peer, n := range held {
			if n > 0 && peer != first {
				l := &lane{e, part, [2]int{first, peer}, ranges}
				all, e.laneParts = append(all, l.describe()), append(e.laneParts, l)
			}
		}
	}
	return all
}

func (l *lane) describe() desync.Lane {
	left, right := l.peerName(l.peers[0]), l.peerName(l.peers[1])
	lane := desync.Lane{Kind: dissect.State, Left: left, Right: right, Rows: l.rows, Title: fmt.Sprintf("checksums of %s and %s", left, right)}
	switch {
	case l.part.Class == read.Input && l.part.Name == read.AllPlayers:
		lane.Kind, lane.Player, lane.Title = dissect.Input, l.part.Name, "logged inputs"
	case l.part.Class == read.Input:
		lane.Kind, lane.Player, lane.Title = dissect.Input, dissect.Printable(l.part.Name), "logged inputs of "+playerLabel(l.part.Name)
	case l.checksumSeries() > 1:
		lane.Title += " (" + dissect.Printable(l.part.Name) + ")"
	}
	return lane
}

// laneOf returns the index of the lane that shows a change, or -1.
func (e *explainer) laneOf(change *read.Change) int {
	if len(change.Path) > 1 && change.Part.Class != read.Input {
		return -1
	}
	groupOf := func(peer int) int {
		if i := slices.IndexFunc(change.Holders, func(h read.Holder) bool { return h.Peer == peer }); i >= 0 {
			return change.Holders[i].Group
		}
		return -1
	}
	return slices.IndexFunc(e.laneParts, func(l *lane) bool {
		a, b := groupOf(l.peers[0]), groupOf(l.peers[1])
		return l.part == change.Part && a != b && min(a, b) >= 0
	})
}

// rows goes by the index, and parses only where some peers are known to differ.
func (l *lane) rows(yield func(desync.Row) bool) {
	m, player := l.Match, slices.Index(l.Match.Players, l.part.Name)
	c := run.NewCursor([]*run.Run{m.Peers[l.peers[0]], m.Peers[l.peers[1]]}, math.MinInt64+1)
	for c.Next() {
		sides := 0
		for side, entries := range c.Entries {
			if slices.ContainsFunc(entries, func(entry int32) bool {
				own := m.LaneOf(l.peers[side], entry)
				return l.part.Class == read.Checksum && own.Checksums > 0 || l.part.Class == read.Input && own.Inputs > 0 && (player < 0 || m.PlayerOf(l.peers[side], entry) == player)
			}) {
				sides++
			}
		}
		if sides > 0 && !yield(desync.Row{Tick: c.Tick, Status: l.status(c, sides), Sides: row{l, c.Tick}}) {
			return
		}
	}
}

func (l *lane) status(c *run.Cursor, sides int) desync.Status {
	i := sort.Search(len(l.ranges), func(i int) bool { return l.ranges[i].LastTick >= c.Tick })
	isAlike := sides == 2 && c.IsAlike()
	switch stop := l.Findings.StoppedAt; {
	case isAlike:
		return desync.Equal
	case i < len(l.ranges) && l.ranges[i].Tick <= c.Tick && (len(l.Match.Peers) == 2 || len(row{l, c.Tick}.changes()) > 0):
		return desync.Differs
	case sides < 2 || stop != nil && c.Tick > *stop:
		return desync.Unchecked
	}
	return desync.Equal
}

type row struct {
	*lane
	tick int64
}

func (r row) Left() desync.View  { return r.view(r.peers[0]) }
func (r row) Right() desync.View { return r.view(r.peers[1]) }

func (r row) view(peer int) desync.View {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	own := r.Match.Version(peer, r.tick).Get(r.part)
	return desync.View{Source: r.peerName(peer), Frame: own.Row, Role: desync.Reported, Value: show(own.Value, inTable)}
}

func (r row) changes() []read.Change {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	versions := make([]*read.Version, len(r.Match.Peers))
	for peer := range versions {
		versions[peer] = new(read.Version)
		if slices.Contains(r.peers[:], peer) {
			versions[peer] = r.Match.Version(peer, r.tick)
		}
	}
	return slices.DeleteFunc(r.Match.Compare(versions).Changes, func(c read.Change) bool { return c.Part != r.part || !r.counts(&c) })
}

func (r row) Changes() (all []desync.Change) {
	if r.part.Class != read.Input {
		return nil
	}
	for _, c := range r.changes() {
		if bits := r.bitsOf(&c); bits != nil {
			return bits
		}
		texts := contrast(&c, inSentence)
		all = append(all, desync.Change{Name: inputPartName(&c), From: texts[0], To: texts[len(texts)-1]})
	}
	return all
}
