// Package walk goes through the ticks of a match, and notes how each field that
// differs behaves. It parses only the ticks that the peers wrote differently.
package walk

import (
	"cmp"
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
	// Surroundings holds what differs around the records of documents.
	Surroundings []*History
	OtherText    OtherText
	// Disjoint is the first tick at which the peers have state, but none under the same name.
	Disjoint *int64
	// Replaced is the first tick at which rows differ that may be events, or passes that do not count.
	Replaced *int64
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
	// Blank is the first input that a peer has left blank, and BlankTicks counts the ticks with one.
	Blank      *read.Blank
	BlankTicks int
	// CutPeer is a peer whose log may end within its last tick, or -1.
	CutPeer int
	// StoppedAt is the last tick that was parsed, if the walk had seen enough.
	StoppedAt *int64
}

// OtherText is how the text between the records compares.
type OtherText struct {
	Alike, Unlike int // ticks
	// Streak counts the last ticks, if they all differ, and Since is the first of them.
	Streak int
	Since  int64
}

func (o *OtherText) add(c *run.Cursor) {
	switch isHeld, isAlike := c.OtherText(); {
	case !isHeld:
	case isAlike:
		o.Alike, o.Streak = o.Alike+1, 0
	case o.Streak == 0:
		o.Unlike, o.Streak, o.Since = o.Unlike+1, 1, c.Tick
	default:
		o.Unlike, o.Streak = o.Unlike+1, o.Streak+1
	}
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

	shortcuts shortcuts

	byAbsence    bool // a tick that a peer lacks can be a difference
	skipsLocals  bool
	hasOtherText bool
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
	for _, change := range m.Surroundings() {
		w.Surroundings = append(w.Surroundings, &History{Name: change.FieldName(), First: change, IsSteady: true})
	}
	w.byAbsence = m.MayDifferByAbsence()
	w.hasOtherText = slices.ContainsFunc(m.Peers, func(r *run.Run) bool { return r.Log.HasOtherText })
	w.shortcuts = shortcuts{match: m, pairs: map[[2]int]*spell.Shortcut{}}
	var ticks, bytes int
	for c := run.NewCursor(m.Peers, math.MinInt64+1); c.Next() && m.Err == nil; {
		if w.Ticks == learntTicks {
			w.skipsLocals = w.areLocalsKnown()
		}
		if w.StoppedAt == nil && w.compare(c) {
			ticks, bytes = ticks+1, bytes+c.Size()
		}
		w.count(c)
		if ticks >= followedTicks || ticks >= fewestTicks && bytes >= followedBytes {
			ticks, bytes = 0, 0
			if isEnough(&w.Findings) {
				w.StoppedAt = new(c.Tick)
			}
		}
	}
	return &w.Findings
}

// compare parses a tick unless it is known to be equal, and reports whether anything differs.
func (w *walker) compare(c *run.Cursor) bool {
	switch {
	case w.match.HasReports || w.byAbsence && c.Holders < len(w.match.Peers):
		return w.note(w.match.At(c.Tick))
	case c.Holders < 2 || w.skipsLocals && c.IsAlikeButForLocals() || !w.skipsLocals && c.IsAlike():
		return false
	}
	isLoaded := w.shortcuts.load(c)
	if isLoaded && (w.skipsLocals || c.AreLocalsAlike()) && w.shortcuts.areEqual() {
		return false
	}
	compared := w.match.At(c.Tick)
	if isLoaded {
		w.shortcuts.learn(compared)
	}
	return w.note(compared)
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

func (w *walker) count(c *run.Cursor) {
	w.HeldTicks++
	isCompared := false
	for peer, entries := range c.Entries {
		if len(entries) == 0 {
			if w.Absent == nil && !w.byAbsence && c.Holders == 1 && w.match.Peers[peer].Spans(c.Tick) && w.isRelatedToHolder(peer, c) {
				w.Absent = &Absence{peer, c.Tick}
			}
			continue
		}
		hasPartner := false
		for other := 0; other < len(c.Entries) && !hasPartner; other++ {
			hasPartner = w.related[peer][other] && (len(c.Entries[other]) > 0 || w.byAbsence && w.match.Peers[other].Spans(c.Tick))
		}
		isCompared = isCompared || hasPartner
		if hasPartner {
			w.PeerTicks[peer]++
		} else {
			w.Alone[peer]++
		}
	}
	if !isCompared {
		return
	}
	w.Ticks++
	if w.Ticks == 1 {
		w.First = c.Tick
	}
	w.Last = c.Tick
	w.ordinals[read.Field]++
	w.countValues(c)
	if w.hasOtherText {
		w.OtherText.add(c)
	}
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
	if c.Blank != nil {
		w.Blank, w.BlankTicks = cmp.Or(w.Blank, c.Blank), w.BlankTicks+1
	}
	if c.HasReplaced && w.Replaced == nil {
		w.Replaced = &c.Tick
	}
	if c.IsDisjoint && w.Disjoint == nil {
		w.Disjoint = &c.Tick
	}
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
	h.Ticks++
	if change.Outcome != spell.Different {
		h.Respelt++
	}
	if c.Has(read.Checksum) && !c.Differs(read.Checksum) {
		h.Vouched++
	}
	h.IsSteady = h.IsSteady && slices.EqualFunc(h.First.Holders, change.Holders, func(a, b read.Holder) bool { return value.Equal(a.Value, b.Value) })
	if h.Ticks > 1 && ordinal <= h.last.To+1 {
		h.last.LastTick, h.last.To = c.Tick, ordinal
	} else {
		h.Episodes++
		if h.Episodes > 1 {
			h.LongestCalm = max(h.LongestCalm, ordinal-h.last.To-1)
		}
		h.last = (Range{c.Tick, c.Tick, ordinal, ordinal})
		if h.Episodes <= maxRanges {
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
	w.histories[id] = h
	if id.isUnknown {
		w.Unknown = append(w.Unknown, h)
	} else {
		w.Histories = append(w.Histories, h)
	}
	return h
}

func (w *walker) hasDiffered(part read.Part, before int64) bool {
	return slices.ContainsFunc(w.Histories, func(h *History) bool { return h.First.Part == part && h.Tick() < before })
}
