package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

// NotOnTheWire is the doubt of logs that agree beside captures that give no verdict.
const NotOnTheWire = "the captures alone prove nothing"

// NotOfTheCaptures is the doubt of logs that belong to no match on the wire.
const NotOfTheCaptures = "some logs are not of a match in the captures, and were compared apart"

// TakenAsOneMatch is the warning for logs that no value ties to the captures.
const TakenAsOneMatch = "the logs are taken to be of the captures' match, though they share no value that proves it"

// Unread is the doubt of files that could not be read.
func Unread(names []string) string {
	return dissect.Printable(series(names)) + " could not be read as a capture or a log"
}

// NoMatchIn is the doubt of logs beside captures in which no match was found.
func NoMatchIn(captures []desync.Source) string {
	var names []string
	for _, s := range captures {
		names = append(names, s.Name)
	}
	return "no match was found in " + series(names)
}

// Counts says what a match of captures and logs agrees on.
func Counts(m *desync.Match) string {
	var what []string
	if m.Inputs > 0 {
		what = append(what, dissect.Counted(m.Inputs, "input"))
	}
	if m.States > 0 {
		what = append(what, dissect.Counted(m.States, "checksum"))
	}
	if len(what) == 0 {
		what = append(what, "state of the "+dissect.Counted(m.ComparedTicks, "tick"))
	}
	return "The peers agree on the " + strings.Join(what, " and ") + " that could be compared" + coverageClause(m) + "."
}

// coverageClause says how few ticks were compared, unless most were.
func coverageClause(m *desync.Match) string {
	const most = 0.9
	if m.Coverage() >= most || m.ComparedTicks == 0 {
		return ""
	}
	return fmt.Sprintf(", in only %s of %s", strings.Fields(dissect.Counted(m.ComparedTicks, "tick"))[0], dissect.Counted(m.HeldTicks, "tick"))
}

// Agreement sums up matches that all agree.
func Agreement(matches []desync.Match) string {
	if len(matches) == 1 {
		return matches[0].Summary
	}
	var sum desync.Match
	for _, m := range matches {
		sum.Inputs, sum.States, sum.Doubts = sum.Inputs+m.Inputs, sum.States+m.States, append(sum.Doubts, m.Doubts...)
		sum.ComparedTicks, sum.HeldTicks = sum.ComparedTicks+m.ComparedTicks, sum.HeldTicks+m.HeldTicks
	}
	return Narrowed(fmt.Sprintf("In all %d matches, t%s", len(matches), Counts(&sum)[1:]), sum.Doubts)
}

// stateUnchecked begins what the wire and the logs say when they hold no state.
const stateUnchecked = "the game's state was not compared"

// StillUnchecked lists what neither the wire nor the logs have checked.
func StillUnchecked(wire, logs *desync.Match) []string {
	isOfState := func(text string) bool { return strings.HasPrefix(text, stateUnchecked) }
	own := slices.DeleteFunc(slices.Clone(logs.Unchecked), isOfState)
	if logs.ComparedTicks > 0 && len(own) == len(logs.Unchecked) {
		return append(slices.DeleteFunc(slices.Clone(wire.Unchecked), isOfState), own...)
	}
	return slices.Concat(wire.Unchecked, own)
}

// RanOther says that a peer's log has another input than the one that arrived.
func RanOther(tick int64, player string, ran, arrived desync.View, isLate bool) string {
	text := fmt.Sprintf("Desync at tick %d: the input of %s arrived as %s, but %s ran %s", tick, playerLabel(player), arrived.Value, ran.Source, cmp.Or(ran.Value, "none"))
	if isLate {
		text += ", and that input a tick late"
	}
	return text + "."
}

// DifferAfterDisconnect narrows an agreement whose logs run on past a disconnect.
const DifferAfterDisconnect = "the logs differ only after a disconnect, as they do by design"
