// Package explain words the verdict on the logs of one match.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/judge"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// protocol is that of a match which only logs show.
const protocol = "log"

// Case is what the stages have found of one match.
type Case struct {
	Match    *read.Match
	Findings *walk.Findings
	Outcome  *judge.Outcome
}

type explainer struct {
	Case
	// isNoise holds the fields that are left out of what is shown, by class and name.
	isNoise   map[read.Part]bool
	laneParts []*lane // one for each of the match's lanes
	// mutex guards the Match once the result has been handed out.
	mutex  *sync.Mutex
	ranges int // how many have been worded
}

// Match words a case. Its lanes and trees read the logs later, and hold the mutex while they do.
func Match(c Case, mutex *sync.Mutex) desync.Match {
	e := &explainer{Case: c, mutex: mutex, isNoise: map[read.Part]bool{}}
	f, o := c.Findings, c.Outcome
	for h := range o.Asides {
		// A field that begins to differ with the desync belongs to it, whatever it does later.
		if o.First == nil || h.Tick() < o.First.Tick() || judge.IsByDesign(h, o.Asides[h]) && ticklog.IsLocalName(h.Name) {
			e.isNoise[read.Part{Class: h.First.Part.Class, Name: h.Name}] = true
		}
	}
	m := desync.Match{Protocol: protocol, Verdict: o.Verdict, Inputs: f.Inputs, ComparedTicks: f.Ticks, HeldTicks: f.HeldTicks}
	if c.Match.HasChecksums() {
		m.States = f.Checksums
	}
	for _, part := range c.Match.Parts {
		if name := dissect.Printable(part.Name); part.Class == read.Input && name != read.PlayersOrder {
			m.Players = append(m.Players, desync.Player{ID: name, Name: name})
		}
	}
	m.State = e.gameState()
	m.Lanes = e.lanes()
	m.Unchecked, m.Warnings = e.unchecked(), e.warnings()
	for _, d := range o.Doubts {
		m.Doubts = append(m.Doubts, e.doubt(d))
	}
	last := f.Last
	switch o.Verdict {
	case desync.Desync:
		m.Differences = e.differences()
		e.describeFirst(&m)
		if !m.Differences[0].NoTick && o.First != nil {
			last = o.First.Tick()
		}
	case desync.Agree:
		m.Summary, m.Advice = e.agreement(&m), e.adviceOnAgreement()
	default:
		d := o.Doubts[slices.IndexFunc(o.Doubts, func(d judge.Doubt) bool { return d.IsOpen })]
		m.Summary, m.Advice = "Inconclusive: "+e.doubt(d)+".", e.adviceOnDoubt(d)
	}
	m.Complete = f.Ticks > 0 && walk.CoversInputs(c.Match, f.First, last, e.peerCount())
	return m
}

// peerCount allows for a peer that gives its inputs in one log and its state in another.
func (e *explainer) peerCount() (most int) {
	for _, facts := range e.Match.Facts {
		most = max(most, len(slices.DeleteFunc(slices.Clone(facts.Held), func(n int) bool { return n == 0 })))
	}
	return most
}

func (e *explainer) counts(c *read.Change) bool {
	return !e.isNoise[read.Part{Class: c.Part.Class, Name: c.FieldName()}]
}

func (e *explainer) agreement(m *desync.Match) string {
	text := Counts(m)
	switch {
	case m.State.NoTicks:
		text = "The peers' states agree."
	case m.ComparedTicks == 0:
		text = "The peers agree on their setup, which is all that could be compared."
	case m.States == 0 && m.Inputs > 0 && e.Match.HasFields():
		text = fmt.Sprintf("The peers agree on the inputs and the state of the %s that could be compared%s.", dissect.Counted(m.ComparedTicks, "tick"), coverageClause(m))
	}
	return Narrowed(text, m.Doubts)
}

// Narrowed adds the first doubts to a sentence of agreement.
func Narrowed(sentence string, doubts []string) string {
	const most = 2
	if len(doubts) == 0 {
		return sentence
	}
	text := strings.TrimSuffix(sentence, ".") + "; but " + strings.Join(doubts[:min(len(doubts), most)], "; and ")
	if len(doubts) > most {
		text += "; with " + dissect.Counted(len(doubts)-most, "more doubt")
	}
	return text + "."
}

func (e *explainer) adviceOnAgreement() string {
	if !e.Match.HasChecksums() && !e.Match.HasFields() {
		return "The peers ran the same inputs. If their games still differ, have each log a checksum or its state at every tick."
	}
	return "If the games still differ, it is in something that these logs leave out, or after they end."
}

// differences lists the ranges of each player's inputs and of the state.
func (e *explainer) differences() (all []desync.Difference) {
	if e.Outcome.Cause == desync.Setup {
		all = append(all, e.setupDifference())
	}
	type owner struct {
		class  read.Class
		player string
	}
	var owners []owner
	ranges := map[owner][]walk.Range{}
	for _, h := range e.Findings.Histories {
		own := owner{class: h.First.Part.Class}
		if own.class == read.Input {
			own.player = h.First.Part.Name
		}
		if !e.Outcome.Counts(h) || own.class == read.Field && !e.fieldsDecide() || own.class == read.Checksum && e.fieldsDecide() {
			continue
		}
		if ranges[own] == nil {
			owners = append(owners, own)
		}
		ranges[own] = append(ranges[own], h.Ranges...)
	}
	// The first difference is worded first, however many ranges there are.
	if first := e.Outcome.First; first != nil {
		isFirst := func(own owner) bool {
			return own.class == first.First.Part.Class && (own.class != read.Input || own.player == first.First.Part.Name)
		}
		i := slices.IndexFunc(owners, isFirst)
		owners[0], owners[i] = owners[i], owners[0]
	}
	for _, own := range owners {
		for _, r := range merged(ranges[own]) {
			r, isProven := e.proven(r)
			if !isProven {
				continue
			}
			if d, ok := e.difference(own.class, own.player, r); ok {
				all = append(all, d)
			}
		}
	}
	slices.SortStableFunc(all, Earlier)
	return all
}

// proven trims a range to what follows the first difference, and is no prediction.
func (e *explainer) proven(r walk.Range) (_ walk.Range, ok bool) {
	first := e.Outcome.First
	switch {
	case first == nil || r.Tick == first.Tick():
		return r, true
	case r.Tick < first.Tick():
		r.From, r.Tick = first.Opening(), first.Tick()
		return r, r.Tick <= r.LastTick
	}
	return r, !slices.ContainsFunc(e.Match.Peers, func(peer *run.Run) bool { return peer.Spans(r.Tick) && peer.Predicts() && peer.IsNearEnd(r.Tick) })
}

// Earlier orders differences: the setup first, then by tick, and inputs before the state.
func Earlier(a, b desync.Difference) int {
	rank := func(d desync.Difference, cause desync.Cause) int {
		if d.Cause == cause {
			return 1
		}
		return 0
	}
	return cmp.Or(rank(b, desync.Setup)-rank(a, desync.Setup), cmp.Compare(a.Tick, b.Tick), rank(a, desync.State)-rank(b, desync.State))
}

// fieldsDecide reports whether the ranges of the state are those of its fields.
func (e *explainer) fieldsDecide() bool {
	o := e.Outcome
	return o.First != nil && o.First.First.Part.Class == read.Field || o.Checksum == nil && !e.Match.HasChecksums()
}

func merged(ranges []walk.Range) (all []walk.Range) {
	slices.SortFunc(ranges, func(a, b walk.Range) int { return cmp.Compare(a.Tick, b.Tick) })
	for _, r := range ranges {
		if n := len(all); n > 0 && r.From <= all[n-1].To+1 {
			all[n-1].LastTick, all[n-1].To = max(all[n-1].LastTick, r.LastTick), max(all[n-1].To, r.To)
		} else {
			all = append(all, r)
		}
	}
	return all
}
