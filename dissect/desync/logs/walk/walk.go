// Package walk goes through the ticks of a match, and notes how each field that
// differs behaves. It parses only the ticks that the peers wrote differently.
package walk

import (
	"math"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// A desync is followed for so many differing ticks, or so many bytes of them.
const (
	followedTicks = 10_000
	followedBytes = 16 << 20
	fewestTicks   = 3

	// learntTicks show how the times and pings of a log behave.
	learntTicks = 256

	// settledTicks that agree show that a field which then turns up at one peer is news.
	settledTicks = 8

	maxRanges    = 1000
	maxHistories = 10_000
)

// Findings is what a walk has seen.
type Findings struct {
	Setup *read.Comparison
	// Histories holds the fields that differ, by their first tick. Unknown holds
	// those of which that cannot be told.
	Histories, Unknown []*History

	// Inputs, Checksums and Ticks count what was compared, of HeldTicks.
	Inputs, Checksums, Ticks, HeldTicks int
	// First and Last bound the compared ticks, and LastChecksum is the last with one.
	First, Last, LastChecksum int64
	// PeerTicks counts for each peer the ticks that were compared, and Alone the others.
	PeerTicks, Alone []int
	// Absent is the first tick that a peer lacks though another has it, and has ticks on both sides of.
	Absent *Absence
	// CutPeer is a peer whose log may end within its last tick, or -1.
	CutPeer int
	// StoppedAt is the last tick that was parsed, if the walk had seen enough.
	StoppedAt *int64
}

// Absence is a tick that a peer lacks.
type Absence struct {
	Peer int
	Tick int64
}

// History is how one field differs over a match.
type History struct {
	Name   string // with no entity's ID in it
	First  read.Change
	Ranges []Range
	// Ticks counts those at which it differs, and Episodes their ranges.
	Ticks, Episodes int
	// LongestCalm is the most ticks between two episodes.
	LongestCalm int
	// Respelt counts the ticks at which its values may be one, spelt in two ways.
	Respelt int
	// Vouched counts the ticks at which it differs while the checksums agree.
	Vouched int
	// IsNew means that it differed the first time that it was compared.
	IsNew bool
	// IsSteady means that each peer has kept its value since.
	IsSteady bool

	last Range
}

// Range is a stretch of differing ticks.
type Range struct {
	Tick, LastTick int64
	// From and To count the ticks of the field's class that were compared before those.
	From, To int
}

// Tick returns the first tick at which the field differs.
func (h *History) Tick() int64 { return h.Ranges[0].Tick }

// Opening counts the ticks that were compared before it first differed.
func (h *History) Opening() int { return h.Ranges[0].From }

type walker struct {
	Findings
	match     *read.Match
	histories map[historyID]*History
	related   [][]bool
	hasAgreed map[read.Part]bool
	ordinals  [read.Classes]int
	tally     playerTally
	players   []int // how many each peer has at a tick
}

type historyID struct {
	class     read.Class
	name      string
	isUnknown bool
}

// Walk compares the peers. Now and then it asks whether its findings are enough,
// and if so only counts from there on.
func Walk(m *read.Match, isEnough func(*Findings) bool) *Findings {
	w := &walker{match: m, histories: map[historyID]*History{}, hasAgreed: map[read.Part]bool{}, related: related(m)}
	w.tally, w.players = newPlayerTally(m), make([]int, len(m.Peers))
	w.PeerTicks, w.Alone, w.CutPeer, w.LastChecksum = make([]int, len(m.Peers)), make([]int, len(m.Peers)), -1, math.MinInt64
	w.Setup = m.At(ticklog.SetupTick)
	byAbsence := m.MayDifferByAbsence()
	var ticks, bytes int
	skipsLocals := false
	for c := run.NewCursor(m.Peers, math.MinInt64+1); c.Next() && m.Err == nil; {
		if w.Ticks == learntTicks {
			skipsLocals = w.areLocalsKnown()
		}
		isAlike := skipsLocals && c.IsAlikeButForLocals() || !skipsLocals && c.IsAlike()
		isDifferent := m.HasReports || !isAlike || byAbsence && c.Holders < len(m.Peers)
		if isDifferent && w.StoppedAt == nil && (c.Holders > 1 || byAbsence || m.HasReports) && w.note(m.At(c.Tick)) {
			ticks, bytes = ticks+1, bytes+c.Size()
		}
		w.count(c, byAbsence)
		if ticks >= followedTicks || ticks >= fewestTicks && bytes >= followedBytes {
			if ticks, bytes = 0, 0; isEnough(&w.Findings) {
				w.StoppedAt = new(c.Tick)
			}
		}
	}
	return &w.Findings
}

// areLocalsKnown reports whether fields such as times need no more parsing: a
// checksum decides, or each has differed from the start or again and again.
func (w *walker) areLocalsKnown() bool {
	const often = 8
	return w.match.HasChecksums() || len(w.match.LocalFields) > 0 && !slices.ContainsFunc(w.match.LocalFields, func(name string) bool {
		return !slices.ContainsFunc(w.Histories, func(h *History) bool {
			return (h.Name == name || strings.HasSuffix(h.Name, "."+name)) && (h.IsNew || h.Episodes >= often)
		})
	})
}

// related says for each two peers whether they log anything in common.
func related(m *read.Match) [][]bool {
	all := make([][]bool, len(m.Peers))
	for a := range all {
		all[a] = make([]bool, len(m.Peers))
		for b := range all {
			all[a][b] = a != b && slices.ContainsFunc(m.Parts, func(part read.Part) bool {
				held := m.Facts[part].Held
				return held[a] > 0 && held[b] > 0 && (part.Class != read.Checksum || m.IsLive(part))
			})
		}
	}
	return all
}

func (w *walker) count(c *run.Cursor, byAbsence bool) {
	w.HeldTicks++
	isCompared := false
	for peer, entries := range c.Entries {
		if len(entries) == 0 {
			if w.Absent == nil && !byAbsence && c.Holders == 1 && w.match.Peers[peer].Spans(c.Tick) && w.isRelatedToHolder(peer, c) {
				w.Absent = &Absence{peer, c.Tick}
			}
			continue
		}
		hasPartner := false
		for other := 0; other < len(c.Entries) && !hasPartner; other++ {
			hasPartner = w.related[peer][other] && (len(c.Entries[other]) > 0 || byAbsence && w.match.Peers[other].Spans(c.Tick))
		}
		if isCompared = isCompared || hasPartner; hasPartner {
			w.PeerTicks[peer]++
		} else {
			w.Alone[peer]++
		}
	}
	if !isCompared {
		return
	}
	if w.Ticks++; w.Ticks == 1 {
		w.First = c.Tick
	}
	w.Last = c.Tick
	w.ordinals[read.Field]++
	w.countValues(c)
}

func (w *walker) isRelatedToHolder(peer int, c *run.Cursor) bool {
	return w.related[peer][slices.IndexFunc(c.Entries, func(entries []int32) bool { return len(entries) > 0 })]
}

func (w *walker) countValues(c *run.Cursor) {
	if w.tally.count(w.match, c, w.players) > 0 {
		w.ordinals[read.Input]++
	}
	w.Inputs += w.tally.inputs
	checksums := 0
	for peer := 0; peer < len(c.Entries) && checksums < 2; peer++ {
		if slices.ContainsFunc(c.Entries[peer], func(entry int32) bool { return w.match.LaneOf(peer, entry).Checksums > 0 }) {
			checksums++
		}
	}
	if checksums > 1 {
		w.Checksums, w.LastChecksum = w.Checksums+1, c.Tick
		w.ordinals[read.Checksum]++
	}
}

// note takes in a tick, and reports whether anything differs at it.
func (w *walker) note(c *read.Comparison) bool {
	w.CutPeer = max(w.CutPeer, c.CutPeer)
	for i := range c.Changes {
		w.noteChange(c, &c.Changes[i], false)
	}
	for i := range c.Unknown {
		w.noteChange(c, &c.Unknown[i], true)
	}
	return len(c.Changes) > 0
}

func (w *walker) noteChange(c *read.Comparison, change *read.Change, isUnknown bool) {
	id, ordinal := historyID{change.Part.Class, change.FieldName(), isUnknown}, w.ordinals[change.Part.Class]
	h := w.histories[id]
	switch {
	case h == nil && len(w.histories) >= maxHistories:
		return
	case h == nil:
		h = w.begin(id, c, change)
	case h.last.LastTick == c.Tick:
		return
	}
	if h.Ticks++; change.Outcome != spell.Different {
		h.Respelt++
	}
	if c.Has(read.Checksum) && !c.Differs(read.Checksum) {
		h.Vouched++
	}
	h.IsSteady = h.IsSteady && slices.EqualFunc(h.First.Holders, change.Holders, func(a, b read.Holder) bool { return value.Equal(a.Value, b.Value) })
	if h.Ticks > 1 && ordinal <= h.last.To+1 {
		h.last.LastTick, h.last.To = c.Tick, ordinal
	} else {
		if h.Episodes++; h.Episodes > 1 {
			h.LongestCalm = max(h.LongestCalm, ordinal-h.last.To-1)
		}
		if h.last = (Range{c.Tick, c.Tick, ordinal, ordinal}); h.Episodes <= maxRanges {
			h.Ranges = append(h.Ranges, h.last)
		}
	}
	if h.Episodes <= maxRanges {
		h.Ranges[h.Episodes-1] = h.last
	}
}

func (w *walker) begin(id historyID, c *read.Comparison, change *read.Change) *History {
	h := &History{Name: id.name, First: *change, IsSteady: true, IsNew: w.Ticks == 0}
	if !h.IsNew && !id.isUnknown {
		if _, isKnown := w.hasAgreed[change.Part]; !isKnown && !w.hasDiffered(change.Part, c.Tick) {
			_, w.hasAgreed[change.Part] = w.match.LastAgreed(change.Part, c.Tick)
		}
		// A part that was new in one field may well have agreed in another.
		h.IsNew = !w.hasAgreed[change.Part] && !w.hasDiffered(change.Part, c.Tick) && (!change.IsInRow || w.Ticks < settledTicks)
	}
	if w.histories[id] = h; id.isUnknown {
		w.Unknown = append(w.Unknown, h)
	} else {
		w.Histories = append(w.Histories, h)
	}
	return h
}

func (w *walker) hasDiffered(part read.Part, before int64) bool {
	return slices.ContainsFunc(w.Histories, func(h *History) bool { return h.First.Part == part && h.Tick() < before })
}
