package desync

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tickshark/tickshark/dissect"
)

// describe words the first tick of a differing range.
func describe(f *finding, l *lane) Difference {
	d := Difference{Cause: f.cause, Tick: f.Tick, Count: 1, Player: l.Player}
	for i := range f.trail {
		d.Views = append(d.Views, f.trail[i].show())
	}
	first, last := &f.trail[0], &f.trail[len(f.trail)-1]
	who, from, to := first.view.player.label, d.Views[0].Value, d.Views[len(d.Views)-1].Value
	if len(f.trail) > 1 {
		d.Changes = f.Changes()
	}
	var clause string
	switch {
	case f.cause == State:
		clause = fmt.Sprintf("the checksum is %s for %s and %s for %s", from, holderOf(first.view), to, holderOf(last.view))
	case f.cause == Missing:
		clause = fmt.Sprintf("%s sent %s, and %s went on without it", who, from, last.view.to.label())
	case f.reason != "":
		clause = fmt.Sprintf("%s contradicts itself: %s", who, strings.TrimSuffix(f.reason, "."))
	case f.cause == Contradicted:
		clause = fmt.Sprintf("%s sent both %s and %s", who, from, to)
	default:
		clause = alteration(first, last, contrast(from, to, d.Changes))
	}
	if f.hop[0] != nil && !first.view.isLog {
		d.Hop = hopBetween(f.hop[0], f.hop[1])
	}
	d.Summary = fmt.Sprintf("Desync at tick %d: %s.", d.Tick, clause)
	return d
}

// contrast returns two differing values for a sentence. Of long ones it keeps
// the parts that differ.
func contrast(from, to string, changes []Change) [2]string {
	const longest, mostParts = 18, 3
	changes = slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Cosmetic })
	if max(len(from), len(to)) <= longest || len(changes) == 0 || len(changes) > mostParts || len(changes) == 1 && changes[0].From == from ||
		slices.ContainsFunc(changes, func(c Change) bool { return c.From == "" || c.To == "" }) {
		return [2]string{from, to}
	}
	var sides [2][]string
	for _, c := range changes {
		sides[0], sides[1] = append(sides[0], c.Name+" "+c.From), append(sides[1], c.Name+" "+c.To)
	}
	return [2]string{strings.Join(sides[0], ", "), strings.Join(sides[1], ", ")}
}

func alteration(first, last *cell, values [2]string) string {
	who := first.view.player.label
	switch {
	case first.view.isLog:
		return fmt.Sprintf("the input of %s is %s in %s and %s in %s", who, values[0], first.view.source, values[1], last.view.source)
	case first.role == Sent && last.role == Received:
		return fmt.Sprintf("%s sent %s, but %s received %s", who, values[0], last.view.to.label(), values[1])
	case first.role == Sent:
		return fmt.Sprintf("%s sent %s, but %s passed on %s", who, values[0], last.view.from.label(), values[1])
	}
	return fmt.Sprintf("the input of %s was %s at %s and %s at %s", who, values[0], placeOf(first.view), values[1], placeOf(last.view))
}

func placeOf(v *view) string {
	switch v.position {
	case atSender:
		return v.from.label()
	case atReceiver:
		return v.to.label()
	}
	return "the point where " + v.source + " was taken"
}

func hopBetween(a, b *view) string {
	switch {
	case b.Kind == dissect.Echo && a.spot == b.spot && a.position == atReceiver:
		return fmt.Sprintf("inside %s (%s)", placeOf(a), a.source)
	case b.Kind == dissect.Echo && b.position != atReceiver:
		return fmt.Sprintf("between %s and %s", a.from.label(), a.to.label())
	case a.spot == b.spot:
		return fmt.Sprintf("inside %s (%s)", b.from.label(), a.source)
	}
	at := func(v *view) string {
		if v.position == onTheWay {
			return placeOf(v)
		}
		return fmt.Sprintf("%s (%s)", placeOf(v), v.source)
	}
	return fmt.Sprintf("between %s and %s", at(a), at(b))
}

func (d *Difference) noteAgreement(lastAgreed *int64) {
	clause := "they agreed at no earlier tick"
	if lastAgreed != nil {
		d.LastAgreed = new(*lastAgreed)
		clause = fmt.Sprintf("they last agreed at tick %d", *lastAgreed)
	}
	d.Summary = strings.TrimSuffix(d.Summary, ".") + "; " + clause + "."
}

func plural(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

func agreement(inputs, states int) string {
	var what []string
	if inputs > 0 {
		what = append(what, plural(inputs, "input"))
	}
	if states > 0 {
		what = append(what, plural(states, "checksum"))
	}
	return fmt.Sprintf("The peers agree on the %s that could be compared.", strings.Join(what, " and "))
}

// adviceOn says what to do about a difference. inputsChecked means that every
// direction was seen at both ends up to it.
func adviceOn(d *Difference, inputsChecked bool) string {
	switch {
	case d.Cause == Setup:
		return fmt.Sprintf("The peers differed in their %s before any input was played. Make them agree on it, and the game refuse to start otherwise.", d.Changes[0].Name)
	case d.Cause == Contradicted && d.Views[0].Role != Sent:
		return "Either the sender's game is at fault, or something changed its messages on the way. The sender's own capture would tell which."
	case d.Cause == Contradicted:
		return "The sender's game is at fault, not the network. Look at how it turns this tick's input into packets."
	case d.Cause == Missing:
		return "The input never reached the receiver, and the game went on regardless. Look at why it was neither waited for nor sent again."
	case d.Cause == State && !inputsChecked:
		return "The inputs were not all checked, so the network may still be at fault. A capture or an input log from each peer would tell."
	case d.Cause == State && d.LastAgreed != nil:
		return fmt.Sprintf("The inputs agree, so the game's simulation is at fault, not the network. Dump each peer's state from tick %d to %d and compare.", *d.LastAgreed, d.Tick)
	case d.Cause == State:
		return "The inputs agree, so the game's simulation is at fault, not the network. Compare the state that the peers start from."
	case d.Hop == "":
		return "The peers ran different inputs. A capture from each would show whether the input changed on the wire or inside a game."
	case strings.HasPrefix(d.Hop, "inside"):
		return fmt.Sprintf("The input changed %s, so the network is not at fault. Look at the code that takes it in and passes it on.", d.Hop)
	}
	return fmt.Sprintf("The input changed %s. Look at what handles packets there, and guard them with a checksum that would catch this.", d.Hop)
}

func (t *laneTally) warnings() (warnings []string) {
	for kind, o := range t.doubts {
		if o.count == 0 {
			continue
		}
		text := [...]string{
			cosmetic:      "differ in a way that is only cosmetic",
			ignoredCopy:   "came in copies that conflict, and one was skipped; something alters packets",
			twoVersions:   "were offered in two versions, which is a desync if the capture was taken at their sender; say where with --taken-at",
			strayEcho:     "have a wrong echo beside a right one; it may have been damaged on its way back",
			unsettled:     "have a wrong copy or echo, and nothing shows whether it was used",
			perhapsMissed: "lack an echo and are not in the receiver's capture; both captures drop packets, so that proves nothing",
		}[kind]
		where := o.first.Right()
		if where.Frame == 0 {
			where = o.first.Left()
		}
		detail := fmt.Sprintf("tick %d, %s frame %d", o.first.Tick, where.Source, where.Frame)
		if changes := o.first.Changes(); len(changes) > 0 {
			detail += fmt.Sprintf(", %s %s against %s", changes[0].Name, changes[0].From, changes[0].To)
		}
		warnings = append(warnings, fmt.Sprintf("at %s, %s %s (first: %s)", plural(o.count, "tick"), t.lane.subject, text, detail))
	}
	if t.omitted > 0 {
		warnings = append(warnings, fmt.Sprintf("%s differ in %s beyond the %d listed", t.lane.subject, plural(t.omitted, "range"), maxRanges))
	}
	return warnings
}

// unchecked says what the lane could not compare. A few ticks are always in
// flight when captures end.
func (t *laneTally) unchecked() string {
	const inFlight = 16
	l := t.lane
	switch {
	case l.unseen != "":
		return l.unseen
	case len(t.checked) == 0:
		return fmt.Sprintf("%s share no tick between the sources; ones that cover the same time would check them", l.subject)
	}
	var stretches []string
	if t.before > 0 {
		stretches = append(stretches, fmt.Sprintf("%s before tick %d", plural(t.before, "tick"), t.checked[0]))
	}
	if t.between > 0 {
		stretches = append(stretches, plural(t.between, "tick")+" in between")
	}
	if t.after > inFlight || t.after > 0 && (len(stretches) > 0 || l.views[0].isLog) {
		stretches = append(stretches, fmt.Sprintf("%s after tick %d", plural(t.after, "tick"), t.checked[len(t.checked)-1]))
	}
	if len(stretches) == 0 {
		return ""
	}
	return fmt.Sprintf("%s are in one source only for %s", l.subject, english.WordSeries(stretches, "and"))
}
