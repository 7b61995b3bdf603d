package explain

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/place"
)

// limit is something that keeps a verdict from going further, and what would settle it.
type limit struct{ text, advice string }

const addOtherPeer = "Add the other peer's capture of the same match."

var oddities = [...]limit{
	judge.Cosmetic:    {text: "differ in a way that is only cosmetic"},
	judge.IgnoredCopy: {text: "came in copies that conflict, and one was skipped; something alters packets"},
	judge.StrayEcho:   {text: "have a wrong echo that was damaged on its way back"},
	judge.TwoVersions: {"were offered in two versions, which is a desync if their sender did that", "Add the sender's own capture, or say where this one was taken with --taken-at."},
	judge.Unsettled:   {"have a wrong copy or echo, and nothing shows whether it was used", "Give each peer's capture, running on past that tick."},
	judge.LostCopy:    {"have a wrong copy, but a capture may have dropped the copy that was used", "Capture again with a larger buffer, or compare the peers' logs of inputs."},
	judge.Unechoed:    {"lack an echo; they were skipped, or a capture dropped the packets that would show it", "Give a capture from each peer that drops no packets there."},
	judge.Overdue:     {"had not come long after they were sent; they were lost, or the receiver's capture lacks them", "Give a capture from the receiver that drops no packets there."},
}

// oddity words the first of a path's oddities of one kind.
func (w words) oddity(p *judge.Path, kind judge.Oddity) limit {
	o := p.Oddities[kind]
	observer := o.Copy.Track.Observer
	file, frame := observer.Pieces.Locate(observer.Name, o.Copy.Frame)
	detail := fmt.Sprintf("tick %d, frame %d of %s", w.gameTick(o.Tick), frame, dissect.Printable(file))
	if o.Against != nil {
		if changes := compare.Changes(o.Against, o.Copy); len(changes) > 0 {
			detail += fmt.Sprintf(", %s %s against %s", changes[0].Name, changes[0].From, changes[0].To)
		}
	}
	return limit{fmt.Sprintf("at %s, the %s %s (first: %s)", dissect.Counted(o.Count, "tick"), w.title(p), oddities[kind].text, detail), oddities[kind].advice}
}

func (w words) warnings() (warnings []string) {
	for _, f := range w.Advisories {
		warnings = append(warnings, words{f.Of}.setupClause(f))
	}
	if f := w.Consequence; f != nil {
		warnings = append(warnings, fmt.Sprintf("the checksums differ too, from tick %d on, which the inputs explain", w.gameTick(f.Tick)))
	}
	for _, p := range w.Paths {
		for kind := range judge.TwoVersions {
			if p.Oddities[kind].Count > 0 {
				warnings = append(warnings, w.oddity(p, kind).text)
			}
		}
	}
	return warnings
}

// openDoubts are those that rule out agreement.
func (w words) openDoubts() (doubts []limit) {
	if w.IsContested {
		doubts = append(doubts, limit{
			"several matches may share one port, and the inputs do not show which of them these flows are of",
			"Say in the description which field tells matches apart (match: FIELD), or give only the captures of one match's players.",
		})
	}
	if f := w.OpenSetup; f != nil {
		doubts = append(doubts, limit{
			words{f.Of}.setupClause(f) + ", but those were stated at different times, and may be of two matches",
			"If they are of one, that is the desync. Captures from both peers with the whole start of the match, on clocks that agree, or their checksums would tell.",
		})
	}
	if w.IsLargelyUnread() {
		doubts = append(doubts, limit{w.unread(), "Mend what keeps them from being read; `tickshark check` lists their alerts."})
	}
	if p := w.Misnamed(); p != nil {
		doubts = append(doubts, limit{
			fmt.Sprintf("the inputs of %s reach no other capture under that name, and may be those that another player's are relayed as", w.who(p)),
			"Add the server's capture, or captures that hold the start of the match.",
		})
	}
	for _, p := range w.Paths {
		for kind := judge.TwoVersions; int(kind) < len(oddities); kind++ {
			if p.Oddities[kind].Count > 0 {
				doubts = append(doubts, w.oddity(p, kind))
			}
		}
	}
	if w.Omitted > 0 {
		doubts = append(doubts, limit{dissect.Counted(w.Omitted, "further conflict") + " went beyond the limit of what is examined", "Compare a shorter stretch of the captures."})
	}
	return doubts
}

func (w words) unread() string {
	return fmt.Sprintf("%s of the match could not be read (%s)", dissect.Counted(w.Compared.Unread, "packet"), w.Compared.Reason)
}

// narrowings are the doubts that only narrow what agreement claims.
func (w words) narrowings() (texts []string) {
	if w.Compared.Unread > 0 && !w.IsLargelyUnread() {
		texts = append(texts, w.unread())
	}
	// Over a reliable transport, a last message that is lost looks like one in flight.
	if i := slices.IndexFunc(w.Paths, func(p *judge.Path) bool {
		return p.Own[0].Info.Unnumbered && p.Checked > 0 && p.After > 0 && !p.Series.IsRemainder
	}); i >= 0 {
		texts = append(texts, fmt.Sprintf("no capture shows the last %s of %s reaching %s", dissect.Counted(w.Paths[i].After, "message"), w.who(w.Paths[i].Player), w.host(w.Paths[i].To)))
	}
	if w.Compared.Cut > 0 {
		texts = append(texts, fmt.Sprintf("the files hold only the start of %s of the match", dissect.Counted(w.Compared.Cut, "packet")))
	}
	return texts
}

// unchecked says what could not be compared, and what would check it.
func (w words) unchecked() (texts []string) {
	isListed := map[string]bool{"": true}
	add := func(text string) {
		if !isListed[text] {
			texts, isListed[text] = append(texts, text), true
		}
	}
	for _, p := range w.Paths {
		add(w.uncheckedOn(p))
	}
	if end := w.DeadEnd(); end != nil {
		add(fmt.Sprintf("no input was seen to leave %s; if it passes them on, a description needs an input role for those messages", w.host(end)))
	}
	for _, same := range sets.GroupBy(w.CutOffs, func(c align.CutOff) [2]any { return [2]any{c.Player, c.Reason} }) {
		c := same[0]
		add(fmt.Sprintf("the inputs of %s after tick %d are not compared: %s", w.who(c.Player), w.gameTick(c.Last+1)-1, c.Reason))
	}
	if w.Verdict != desync.Inconclusive && w.Compared.States == 0 && len(w.Mismatches) == 0 {
		add("the game's state was not compared; a log of tick and checksum from each peer would check it")
	}
	if w.Verdict != desync.Inconclusive && len(w.Paths) == 0 && w.HasPlay() {
		add("the inputs were not compared; a capture or an input log from each peer would check them")
	}
	return texts
}

func (w words) uncheckedOn(p *judge.Path) string {
	subject := "the " + w.title(p)
	if p.Series.IsRemainder {
		if p.Before+p.Between+p.After <= judge.InFlight {
			return ""
		}
		return fmt.Sprintf("%s are in one source only for %s that fit nowhere in the others", subject, dissect.Counted(p.Before+p.Between+p.After, "message"))
	}
	if text := w.unseen(p); text != "" {
		return subject + " " + text
	}
	if p.Checked == 0 {
		return subject + " share no tick between the sources; ones that cover the same time would check them"
	}
	var stretches []string
	if p.Before > 0 {
		stretches = append(stretches, fmt.Sprintf("%s before tick %d", dissect.Counted(p.Before, "tick"), w.gameTick(p.First)))
	}
	if p.Between > 0 {
		stretches = append(stretches, dissect.Counted(p.Between, "tick")+" in between")
	}
	if p.After > judge.InFlight || p.After > 0 && len(stretches) > 0 {
		stretches = append(stretches, fmt.Sprintf("%s after tick %d", dissect.Counted(p.After, "tick"), w.gameTick(p.Last)))
	}
	if len(stretches) == 0 {
		return ""
	}
	return fmt.Sprintf("%s are in one source only for %s", subject, english.WordSeries(stretches, "and"))
}

// unseen says which end of a path no capture stood at.
func (w words) unseen(p *judge.Path) string {
	tracks := p.Tracks()
	first, last := tracks[0], tracks[len(tracks)-1]
	sender, receiver, source := w.who(p.Player), w.host(p.To), first.Observer.Name
	hasSender := w.IsOwnWord(first)
	hasReceiver := w.Places.Position(last) == place.AtReceiver
	areApart := slices.ContainsFunc(tracks, func(t *align.Track) bool { return w.Places.AreApart(first, t) })
	switch {
	case hasSender && hasReceiver, areApart && !hasSender && !hasReceiver && len(p.Feed) == 0 && !p.Relayed:
		return ""
	case !areApart && hasReceiver:
		return fmt.Sprintf("were seen only as received, in %s; a capture taken at %s would check them", last.Observer.Name, sender)
	case len(p.Echoes) > 0 && hasSender:
		return fmt.Sprintf("were checked only against their echoes; a capture taken at %s would show whether it skipped any", receiver)
	case len(p.Echoes) > 0:
		return fmt.Sprintf("equal their echoes, which proves nothing if %s was taken at %s; the other peer's capture would check them", source, receiver)
	case !areApart && !hasSender && first.Observer != last.Observer:
		return "were seen in captures that may be from one place; the other peer's capture, or --taken-at, would check them"
	case !areApart && !hasSender:
		return fmt.Sprintf("were seen only in %s; the other peer's capture would check them", source)
	case !hasSender && !hasReceiver:
		return "were compared, but where the captures were taken cannot be told; say so with --taken-at"
	case !hasSender:
		return fmt.Sprintf("were not seen as sent; a capture taken at %s would check them", sender)
	}
	return fmt.Sprintf("were not seen as received; a capture taken at %s would check them", receiver)
}
