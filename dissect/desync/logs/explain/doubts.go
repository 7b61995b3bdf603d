package explain

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/logs/judge"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/desync/logs/tie"
	"github.com/tickshark/tickshark/dissect/desync/logs/walk"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

func (e *explainer) subject(h *walk.History) string {
	if part := h.First.Part; part.Class == read.Input && part.Name == read.AllPlayers {
		return "the input" + dissect.Printable(h.First.Path[1:].String())
	} else if part.Class == read.Input {
		return "the input of " + playerLabel(part.Name)
	}
	return nameOf(&h.First)
}

// doubt words a doubt as a clause.
func (e *explainer) doubt(d judge.Doubt) string {
	h, name := d.History, dissect.Printable(d.Part.Name)
	if d.Kind == judge.Unknown && h.First.Outcome == spell.Title {
		return fmt.Sprintf("a line above the table's header is %s, and may be a title or part of the state", e.versus(apart(h.First), "in"))
	}
	switch d.Kind {
	case judge.SetAside:
		return fmt.Sprintf("%s %s (%s at tick %d), %s", e.subject(h), e.habit(h), e.versus(&h.First, "in"), h.Tick(), e.reading(d))
	case judge.Unknown:
		return fmt.Sprintf("%s at tick %d is %s, %s", e.subject(h), h.Tick(), e.versus(apart(h.First), "in"), spellingOf(h.First.Outcome))
	case judge.Uncovered:
		return fmt.Sprintf("%s differs from tick %d on (%s), and the checksum does not cover it", e.subject(h), h.Tick(), e.versus(&h.First, "in"))
	case judge.Stub:
		return fmt.Sprintf("the %s never changes, so it proves nothing", name)
	case judge.Unshared:
		return "only one log has the " + topName(d.Part)
	case judge.Blank:
		return e.blank(d)
	case judge.Lossy:
		return fmt.Sprintf("the values of %s have been rounded, as in %s, and the lost digits may differ", name, dissect.Printable(e.Match.Facts[d.Part].Lossy))
	case judge.Unreadable:
		damaged := e.Match.Peers[d.Peer].Log.Damaged
		if own := e.Match.Damaged[d.Peer]; damaged.Count == 0 {
			damaged = own
		} else {
			damaged.Count += own.Count
		}
		return fmt.Sprintf("%s of %s could not be read", rows(damaged), e.peerName(d.Peer))
	case judge.Absent:
		return fmt.Sprintf("%s has nothing at tick %d, where another log has, so it lost that or its game differs", e.peerName(d.Peer), d.Tick)
	case judge.Wrapper:
		return fmt.Sprintf("%s, which belongs to no tick, is %s", e.subject(h), e.versus(&h.First, "in"))
	case judge.OtherText:
		return fmt.Sprintf("the text that was left out, as no record stands there, is alike at first and differs from just before tick %d on", d.Tick)
	case judge.Replaced:
		return fmt.Sprintf("tick %d has several rows of one sort, and the logs differ in the earlier ones, which may be events or predictions", d.Tick)
	case judge.Disjoint:
		return fmt.Sprintf("at tick %d the logs have no field of the same player or name, so their games may differ", d.Tick)
	case judge.Replayed:
		return e.peerName(d.Peer) + " goes far back, as after loading a state, and only its last pass counts"
	case judge.Uncompared:
		return e.uncompared(d.Peer)
	case judge.Cut:
		return fmt.Sprintf("%s ends sooner within tick %d, so it may be cut short, or lack the last items", e.peerName(d.Peer), d.Tick)
	case judge.Predicted:
		return fmt.Sprintf("the last ticks of %s differ from tick %d on, and may be predictions, as it rolls back by up to %s", e.peerName(d.Peer), d.Tick, dissect.Counted(int(e.Match.Peers[d.Peer].Reach), "tick"))
	case judge.Unfinished:
		return fmt.Sprintf("the logs differ from tick %d on, but %s then goes back and ends, which may be a line sent again or the start of a rollback", d.Tick, e.peerName(d.Peer))
	case judge.Uncorrected:
		return fmt.Sprintf("ticks %d to %d differ, and may be predictions of %s that a loaded state overtook, as the peers agree again at once", d.Tick, d.Until-1, e.peerName(d.Peer))
	case judge.BeforeJoin:
		return fmt.Sprintf("%s differs at tick %d, and counts only from tick %d, where it seems to have joined or started anew", e.peerName(d.Peer), d.Tick, d.Until)
	case judge.Superseded:
		return fmt.Sprintf("%s differs from tick %d on (%s), and then one log goes back; a reload may have mended a desync, or those ticks were predictions or another match's",
			e.subject(h), h.Tick(), e.versus(&h.First, "in"))
	case judge.TiedByOrder:
		return fmt.Sprintf("%s differ almost from the start, and nothing shows that they are of one match", series(e.runNames()))
	}
	for _, other := range e.Outcome.Doubts {
		if other.Kind == judge.Stub {
			return e.doubt(other)
		}
	}
	return "the logs share no value that changes from tick to tick"
}

func (e *explainer) blank(d judge.Doubt) string {
	subject := e.subject(&walk.History{First: read.Change{Part: d.Part, Path: value.Path{{Name: d.Part.Name}}}})
	text := fmt.Sprintf("%s is blank in %s at tick %d and filled in another log, so it was not compared", subject, e.peerName(d.Peer), d.Tick)
	if more := e.Findings.BlankTicks - 1; more > 0 {
		text += ", nor were blank inputs at " + dissect.Counted(more, "more tick")
	}
	return text
}

func (e *explainer) runNames() (names []string) {
	for _, r := range e.Match.Peers {
		names = append(names, r.Name())
	}
	return names
}

// apart puts each holder in a group of its own.
func apart(c read.Change) *read.Change {
	c.Holders = slices.Clone(c.Holders)
	for i := range c.Holders {
		c.Holders[i].Group = i
	}
	return &c
}

func rows(t ticklog.Tally) string {
	if t.Count == 1 {
		return fmt.Sprintf("row %d", t.FirstRow)
	}
	return fmt.Sprintf("row %d and %d more", t.FirstRow, t.Count-1)
}

func (e *explainer) habit(h *walk.History) string {
	switch e.Outcome.Asides[h] {
	case judge.ComesAndGoes:
		return "differs now and then"
	case judge.OwnName:
		return "differs, and looks like a value that each peer has for itself"
	case judge.Unordered:
		return "differs only in its order"
	case judge.Address:
		return "differs only in an address"
	case judge.StrayLine:
		return "is a line that differs just once"
	case judge.NoEffect:
		return "is in one log only"
	case judge.Respelt:
		return "is written in two ways"
	}
	return "differs from the start"
}

func (e *explainer) reading(d judge.Doubt) string {
	switch {
	case e.Outcome.Asides[d.History] == judge.Respelt:
		return spellingOf(d.History.First.Outcome)
	case !d.IsOpen:
		return "with no effect on the checksums"
	case e.Outcome.Asides[d.History] == judge.Unordered:
		return "which a hash table may have chosen"
	case e.Outcome.Asides[d.History] == judge.Address:
		return "which may be where each process keeps one object"
	}
	return "which may be by design or a desync"
}

func spellingOf(outcome spell.Outcome) string {
	switch outcome {
	case spell.Encoded:
		return "which may be one text in two encodings"
	case spell.Respelt:
		return "which may be one value in two spellings"
	case spell.Garbled:
		return "so one line may be cut short, or mixed with other output"
	case spell.Unwritable:
		return "and one log may have no way to write the other's value"
	case spell.Padded:
		return "and nothing shows whether the leading zeros count"
	case spell.Quoted:
		return "and nothing shows whether what stands in quotes is a text or a number"
	case spell.Cased:
		return "and nothing shows whether the letter case counts"
	case spell.NaN:
		return "where NaN may stand for no value"
	}
	return "so one log may have rounded it"
}

func (e *explainer) uncompared(peer int) string {
	r := e.Match.Peers[peer]
	switch {
	case r.IsEmpty():
		return "no row of " + r.Name() + " has a tick and a value"
	case len(e.Match.Peers) == 1:
		return "no other log holds the match of " + r.Name()
	case !slices.ContainsFunc(e.Match.Parts, func(p read.Part) bool { return e.Match.Facts[p].Held[peer] > 0 && e.Match.Facts[p].IsShared() }):
		return fmt.Sprintf("%s has no field in common with another log; it has %s", r.Name(), series(e.partsOf(peer, false)))
	case !slices.ContainsFunc(e.Match.Parts, func(p read.Part) bool { return p.Class != read.Checksum || e.Match.IsLive(p) }):
		return "the checksum never changes, so it proves nothing"
	}
	return fmt.Sprintf("%s holds ticks %d to %d, and shares too few of them with another log", r.Name(), r.First(), r.Last())
}

// partsOf names what a peer logs, or only what no other does.
func (e *explainer) partsOf(peer int, onlyOwn bool) (names []string) {
	for _, part := range e.Match.Parts {
		if facts := e.Match.Facts[part]; facts.Held[peer] > 0 && part.Name != read.PlayersOrder && (!onlyOwn || !facts.IsShared()) {
			if part.Class == read.Input {
				names = append(names, "the input of "+playerLabel(part.Name))
			} else {
				names = append(names, dissect.Printable(partName(part)))
			}
		}
	}
	return names
}

func partName(part read.Part) string {
	if part.Name == read.Lines {
		return "text"
	}
	return part.Name
}

func (e *explainer) adviceOnDoubt(d judge.Doubt) string {
	switch {
	case d.Kind == judge.SetAside && e.Outcome.Asides[d.History] == judge.Unordered:
		return "If the game goes through them in that order, this is the desync. If it does not, sort them before you write them."
	case d.Kind == judge.SetAside && e.Outcome.Asides[d.History] == judge.Address:
		return fmt.Sprintf("Write the object's ID or its fields in place of its address, or give --ignore %s.", flagValue(&d.History.First))
	case d.Kind == judge.Unknown && d.History.First.Outcome == spell.Cased:
		return "If it is a name, such as a piece's, the peers differ in it. If it is hex, write it with 0x, or in one letter case."
	case d.Kind == judge.SetAside && e.Outcome.Asides[d.History] != judge.Respelt && d.History.First.Part.Class != read.Input:
		name := flagValue(&d.History.First)
		return fmt.Sprintf("If it differs by design, give --ignore %s. If it is part of the game, the desync began at or before that tick: log from an earlier one, or give --role checksum=%s.", name, name)
	case d.Kind == judge.Unknown && d.History.First.Outcome == spell.Title:
		return "If it is a title, delete it, or give --ignore with a word of it. If it is state, write it as name: value."
	case d.Kind == judge.Unknown && d.History.First.Outcome == spell.Quoted:
		return fmt.Sprintf("If it is a text, such as a version, the peers differ in it. If it is a number, write it without quotes in every log, or give --ignore %s.", flagValue(&d.History.First))
	case d.Kind == judge.SetAside || d.Kind == judge.Unknown || d.Kind == judge.Lossy:
		return "Write both logs alike, in UTF-8 and with every digit: a hash in hex or as text, and a float with %.9g or %.17g."
	case d.Kind == judge.Wrapper:
		return fmt.Sprintf("If it differs by design, give --ignore %s. If it is part of the game, log it at every tick, or give --snapshot to compare the documents whole.", flagValue(&d.History.First))
	case d.Kind == judge.OtherText:
		return "If that text is part of the game, read it: a --pattern that holds only {tick} makes all lines the state. If not, give --ignore with a word of those lines."
	case d.Kind == judge.Replaced:
		return "If they are events, this is the desync; number them within the tick, and give --role key=FIELD. If they are predictions, log a checksum too."
	case d.Kind == judge.Disjoint:
		return "Look at that tick in each log. If the player's column is part of the state, as whose turn it is, give it another name."
	case d.Kind == judge.Absent:
		return "If these rows are commands, say so with --role input=FIELD. Else log a checksum at every tick."
	case d.Kind == judge.Unreadable:
		return "Mend those rows: each must be whole, and a value that holds the separator needs quotes."
	case d.Kind == judge.Predicted:
		return "Let the games run on for longer, or log only the ticks that are confirmed."
	case d.Kind == judge.Unfinished:
		return "If the game does not roll back, this is the desync: delete the log's last lines, and compare again. Else let it run on for longer."
	case d.Kind == judge.Cut:
		return "If the file is whole, give --snapshot, which counts every difference."
	case d.Kind == judge.Superseded:
		return "If that peer reloaded or rejoined, this is the desync: cut its log before it goes back, and compare again. Else delete the earlier run."
	case d.Kind == judge.BeforeJoin:
		return "If that peer was already in the match, this is the desync: cut its log before it jumps, and compare again. Else delete its earlier ticks."
	case d.Kind == judge.TiedByOrder:
		return "Keep one match in each log, or give each a column named match."
	}
	return "Give a log from each peer, for the same ticks of one match, with a checksum or the state under the same names. --role says which field is which."
}

func (e *explainer) unchecked() (all []string) {
	m, f := e.Match, e.Findings
	if len(m.Peers) < 2 {
		return nil
	}
	if !m.HasChecksums() && !e.Match.HasFields() {
		all = append(all, stateUnchecked+"; a checksum or the state in each peer's log would check it")
	}
	for peer, r := range m.Peers {
		if own := e.partsOf(peer, true); len(own) > 0 {
			all = append(all, fmt.Sprintf("only %s has %s", r.Log.Name, series(own)))
		}
		if f.Alone[peer] > 0 && f.PeerTicks[peer] > 0 {
			all = append(all, fmt.Sprintf("no other log has %s of %s, which holds ticks %d to %d", dissect.Counted(f.Alone[peer], "tick"), r.Name(), r.First(), r.Last()))
		}
	}
	return all
}

func (e *explainer) warnings() (all []string) {
	for _, r := range e.Match.Peers {
		if r.Log.IsKeyed {
			all = append(all, "the keys of "+r.Log.Name+" are taken for ticks; if they are entities, give --snapshot")
		}
		if r.Log.IsCut {
			all = append(all, r.Log.Name+" is compressed and cut short; it is read up to the cut")
		}
		if skipped := r.Log.Skipped; skipped.Count > 0 && r.Log.IsSnapshot() {
			all = append(all, fmt.Sprintf("%s of %s left out, for not being text or having no number", dissect.Counted(skipped.Count, "file"), r.Log.Name))
		} else if skipped.Count > 0 && r.Number == 1 {
			all = append(all, fmt.Sprintf("%s of %s left out, from row %d on, as no record stands there", dissect.Counted(skipped.Count, "line"), r.Log.Name, skipped.FirstRow))
		}
	}
	if slices.ContainsFunc(e.Match.Peers, func(r *run.Run) bool { return r.Count > 1 }) {
		all = append(all, "the ticks start over within a log; this match is "+series(e.runNames()))
	}
	if stop := e.Findings.StoppedAt; stop != nil && *stop < e.Findings.Last {
		all = append(all, fmt.Sprintf("the differences were followed up to tick %d", *stop))
	}
	return all
}

// Apart says why a group's only run is not of another's match.
func Apart(g *tie.Group) string {
	a, b, l := g.Stranger.Name(), g.Runs[0].Name(), g.Likeness
	if l.Shift != 0 {
		what := [read.Classes]string{"inputs", "checksums", "states"}[l.Shifted]
		return fmt.Sprintf("the %s in %s at each tick t are those in %s at t%+d, so the logs number their ticks differently", what, a, b, l.Shift)
	}
	return fmt.Sprintf("the inputs in %s and %s differ at %d of the %d ticks where one changes, from the start on, so the logs are of different matches, or number their ticks or write their inputs differently",
		a, b, l.Conflicts, l.Changes)
}
