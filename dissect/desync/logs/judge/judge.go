// Package judge gives the verdict on the logs of one match.
//
//   - A desync needs a difference in a value that is part of the game. A checksum
//     overrules the other fields.
//   - Agreement needs two logs with something in common, and no open doubt.
//   - What a log has lost, or may only have predicted, is never a difference.
package judge

import (
	"cmp"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/tie"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
)

// Outcome is a verdict with its grounds.
type Outcome struct {
	Verdict desync.Verdict
	Cause   desync.Cause
	// First is the field that shows a desync first. It is nil for cause Setup.
	First *walk.History
	// Checksum is the first that differs, if any does.
	Checksum *walk.History
	// LastAgreed is the last tick at which the state was equal, for cause State.
	LastAgreed *int64
	// InputsAgree means that they are proven equal from LastAgreed on.
	InputsAgree bool
	// Asides says why the fields that do not count were set aside.
	Asides map[*walk.History]Aside
	Doubts []Doubt
}

// Doubt is something that limits a verdict.
type Doubt struct {
	Kind DoubtKind
	// IsOpen means that it leaves no agreement. Else it narrows what that claims.
	IsOpen  bool
	History *walk.History
	Part    read.Part
	Peer    int
	// Tick and Until are the first tick that was left out, and the first that counts again.
	Tick, Until int64
}

// DoubtKind is a sort of Doubt.
type DoubtKind uint8

// The kinds of doubts.
const (
	SetAside      DoubtKind = iota // History may not differ by design
	Unknown                        // History may be no difference
	Uncovered                      // History differs, and the checksums do not
	Stub                           // Part is a checksum that never changes
	Unshared                       // Part is a player's input that only one log has
	Blank                          // Peer has no value for the input Part at Tick, and another has
	Lossy                          // Part has lost digits
	Unreadable                     // Peer has damaged records
	Absent                         // Peer lacks a tick in its midst, and no checksum speaks for it
	Wrapper                        // History stands around the documents' records, and differs
	OtherText                      // what is no record was alike, and differs from Tick on
	Disjoint                       // the peers have no field in common at Tick
	Replaced                       // rows differ at Tick that may be events, or passes that do not count
	Replayed                       // Peer goes back further than a rollback would
	Uncompared                     // Peer has nothing in common with another
	Cut                            // Peer may end within a tick
	Predicted                      // Peer ends on what may be predictions
	Unfinished                     // Peer differs from Tick on, and ends just after going back to before that
	Uncorrected                    // Peer has predictions that a loaded state has overtaken
	BeforeJoin                     // Peer begins with ticks of another game
	TiedByOrder                    // only their order says that the runs are of one match
	Superseded                     // History differs in a run that its log then goes back on
	NothingAgrees                  // nothing that changes was compared
)

// Judge weighs the findings.
func Judge(m *read.Match, f *walk.Findings, basis tie.Basis) *Outcome {
	o := &Outcome{Verdict: desync.Desync, Asides: setAside(m, f)}
	o.Doubts = doubtsOf(m, f, o.Asides)
	input, field := o.firstOf(f, read.Input), o.firstOf(f, read.Field)
	o.Checksum = o.firstOf(f, read.Checksum)
	state := o.firstState(m, f, field)
	switch {
	case len(f.Setup.Changes) > 0:
		o.Cause = desync.Setup
	case basis != tie.ByValues && (input != nil || state != nil):
		kind := map[tie.Basis]DoubtKind{tie.ByOrder: TiedByOrder, tie.ByOpening: Superseded}[basis]
		o.Doubts = append(o.Doubts, Doubt{Kind: kind, History: cmp.Or(state, input), IsOpen: true})
		o.Verdict = desync.Inconclusive
	case input != nil && (state == nil || input.Tick() <= state.Tick()):
		o.First, o.Cause = input, desync.Altered
		if lacksInput(&input.First) {
			o.Cause = desync.Missing
		}
	case state != nil:
		o.First, o.Cause = state, desync.State
		o.proveInputs(m, f)
	default:
		if field != nil {
			o.Doubts = append(o.Doubts, Doubt{Kind: Uncovered, History: field})
		}
		o.Verdict = desync.Agree
		if slices.ContainsFunc(o.Doubts, func(d Doubt) bool { return d.IsOpen }) {
			o.Verdict = desync.Inconclusive
		}
	}
	return o
}

// lacksInput reports whether a peer has none of a tick's commands.
func lacksInput(c *read.Change) bool { return c.IsOneSided() && len(c.Path) == 1 }

// Counts reports whether a field's differences are the game's.
func (o *Outcome) Counts(h *walk.History) bool { return o.Asides[h] == None }

func (o *Outcome) firstOf(f *walk.Findings, class read.Class) *walk.History {
	for _, h := range f.Histories {
		if h.First.Part.Class == class && o.Counts(h) {
			return h
		}
	}
	return nil
}

// firstState lets a field decide where no checksum speaks for its tick.
func (o *Outcome) firstState(m *read.Match, f *walk.Findings, field *walk.History) *walk.History {
	if field == nil || !m.HasChecksums() {
		return cmp.Or(o.Checksum, field)
	}
	since := f.LastChecksum
	if o.Checksum != nil {
		agreed, ok := m.LastAgreed(o.Checksum.First.Part, o.Checksum.Tick())
		since = agreed
		if !ok {
			return o.Checksum
		}
	}
	for _, h := range f.Histories {
		if h.First.Part.Class == read.Field && o.Counts(h) && h.Tick() > since && (o.Checksum == nil || h.Tick() < o.Checksum.Tick()) {
			return h
		}
	}
	return o.Checksum
}

func (o *Outcome) proveInputs(m *read.Match, f *walk.Findings) {
	tick, from := o.First.Tick(), f.First
	if o.First.First.Part.Class == read.Checksum {
		if agreed, ok := m.LastAgreed(o.First.First.Part, tick); ok {
			o.LastAgreed = &agreed
		}
	} else if agreed, ok := m.LastCompared(o.First.First.Part, tick); ok {
		o.LastAgreed = &agreed
	}
	if o.LastAgreed != nil {
		from = *o.LastAgreed
	}
	isDoubted := func(h *walk.History) bool {
		return h.First.Part.Class == read.Input && h.Tick() <= tick && h.First.Part.Name != read.PlayersOrder
	}
	o.InputsAgree = o.LastAgreed != nil && walk.CoversInputs(m, from, tick, len(o.First.First.Holders)) &&
		!slices.ContainsFunc(f.Histories, isDoubted) && !slices.ContainsFunc(f.Unknown, isDoubted)
}
