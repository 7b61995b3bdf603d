package desync

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// comparison is the judged lanes of one game.
type comparison struct {
	*cast
	tallies []*laneTally
	// cutOffs say from where on the peers differ by design.
	cutOffs  []string
	lastTick int64
}

func compare(g *game, h history) *comparison {
	c := &comparison{cast: newCast(g, h), lastTick: math.MaxInt64}
	c.findCutOffs()
	lanes := slices.Concat(c.inputLanes(), c.logLanes(c.lastTick), c.stateLanes(c.lastTick))
	for i, l := range lanes {
		c.tallies = append(c.tallies, tallyLane(l, i))
	}
	return c
}

// compareAlone returns what the end of a match proves in one capture.
func compareAlone(m *localMatch) []Difference {
	c := compare(newGame(m), recent)
	setup, _ := c.compareSetup()
	played, _ := mergeRanges(c.tallies, c.info.OwnClocks)
	return append(setup, played...)
}

func (c *comparison) findCutOffs() {
	cut := slices.DeleteFunc(slices.Clone(c.views), func(v *view) bool { return v.cutOff == nil })
	lastOf := func(v *view) int64 { return (v.cutOff.last+v.shift+1)*v.scale - 1 }
	slices.SortStableFunc(cut, func(a, b *view) int { return cmp.Compare(lastOf(a), lastOf(b)) })
	type subject struct {
		player *player
		reason string
	}
	for _, views := range groupBy(cut, func(v *view) subject { return subject{v.player, v.cutOff.reason} }) {
		v := views[0]
		c.cutOffs = append(c.cutOffs, fmt.Sprintf("the inputs of %s after tick %d are not compared: %s", v.player.label, lastOf(v), v.cutOff.reason))
		if !c.info.OwnClocks {
			c.lastTick = min(c.lastTick, lastOf(v))
		}
	}
}

// match gives the verdict.
func (c *comparison) match() Match {
	m := Match{
		Protocol: c.game.protocol(), Directions: c.directions(), Series: c.series(), Flows: c.game.flows(),
		Inputs: countChecked(c.tallies, dissect.Input), States: countChecked(c.tallies, dissect.State),
	}
	for _, p := range c.players {
		m.Players = append(m.Players, p.Player)
	}
	m.Differences, m.Warnings = c.compareSetup()
	for _, prelude := range c.game.preludes {
		differences, warnings := newCast(prelude, lasting).compareSetup()
		for i := range differences {
			differences[i].Player = c.playerAtHostOf(differences[i].Player)
		}
		m.Differences, m.Warnings = append(m.Differences, differences...), append(m.Warnings, warnings...)
	}
	played, consequence := mergeRanges(c.tallies, c.info.OwnClocks)
	m.Differences = append(m.Differences, played...)
	if consequence != nil {
		m.Warnings = append(m.Warnings, fmt.Sprintf("the checksums differ too, from tick %d on, which the inputs explain", consequence.Tick))
	}
	for _, t := range c.tallies {
		m.Lanes, m.Warnings = append(m.Lanes, t.lane.export()), append(m.Warnings, t.warnings()...)
		if text := t.unchecked(); text != "" && !slices.Contains(m.Unchecked, text) {
			m.Unchecked = append(m.Unchecked, text)
		}
	}
	m.Unchecked = append(m.Unchecked, c.cutOffs...)
	c.conclude(&m)
	return m
}

func (c *comparison) conclude(m *Match) {
	switch {
	case len(m.Differences) > 0:
		first := &m.Differences[0]
		m.Verdict, m.Summary = Desync, first.Summary
		m.Advice = adviceOn(first, first.Cause == State && c.inputsCheckedUpTo(first))
		if first.Cause == Contradicted && c.info.Caveat != "" && contradictedTicks(m.Differences) >= tellingChanges {
			m.Advice += " " + c.info.Caveat
		}
	case slices.ContainsFunc(c.game.parts, func(part *localMatch) bool { return part.isUnplaced }):
		m.Verdict, m.Summary, m.Advice = Inconclusive, crowdSummary, crowdAdvice
		return
	case m.Inputs+m.States > 0:
		m.Verdict, m.Summary, m.Advice = Agree, agreement(m.Inputs, m.States), c.adviceOnAgreement(m)
	default:
		m.Verdict = Inconclusive
		m.Summary, m.Advice = c.whyInconclusive()
		return
	}
	if m.States == 0 {
		m.Unchecked = append(m.Unchecked, "the game's state was not compared; a log of tick and checksum from each peer would check it")
	}
	if m.Inputs == 0 && m.States > 0 && len(m.Lanes) > 0 && m.Lanes[0].Kind == dissect.State {
		m.Unchecked = append(m.Unchecked, "the inputs were not compared; a capture or an input log from each peer would check them")
	}
}

func contradictedTicks(differences []Difference) (ticks int) {
	for _, d := range differences {
		if d.Cause == Contradicted {
			ticks += d.Count
		}
	}
	return ticks
}

// everyInput reports whether the captures' lanes of inputs all pass a test, or
// the logs' do.
func (c *comparison) everyInput(passes func(*laneTally) bool) bool {
	inputs := slices.DeleteFunc(slices.Clone(c.tallies), func(t *laneTally) bool { return t.lane.Kind != dissect.Input })
	for _, group := range groupBy(inputs, func(t *laneTally) bool { return t.lane.views[0].isLog }) {
		if !slices.ContainsFunc(group, func(t *laneTally) bool { return t.lane.unseen != "" || len(t.checked) == 0 || !passes(t) }) {
			return true
		}
	}
	return false
}

// inputsCheckedUpTo reports whether every input since the checksums last agreed
// was seen at both ends.
func (c *comparison) inputsCheckedUpTo(d *Difference) bool {
	return c.everyInput(func(t *laneTally) bool {
		if d.LastAgreed == nil {
			return t.before+t.between == 0 && t.checked[len(t.checked)-1] >= d.Tick-1
		}
		from, _ := slices.BinarySearch(t.checked, *d.LastAgreed+1)
		to, _ := slices.BinarySearch(t.checked, d.Tick+1)
		covered := t.checked[0] <= *d.LastAgreed+1 && t.checked[len(t.checked)-1] >= d.Tick
		return covered && (t.between == 0 || int64(to-from)*t.lane.views[0].scale >= d.Tick-*d.LastAgreed)
	})
}

func (c *comparison) adviceOnAgreement(m *Match) string {
	switch {
	case !slices.ContainsFunc(m.Lanes, func(l Lane) bool { return l.Kind == dissect.Input }):
		return "The checksums agree. If the players saw a desync, it is outside these ticks or in state that the checksum leaves out."
	case !c.everyInput(func(*laneTally) bool { return true }):
		return "Not every direction was seen at both ends, so a desync is not ruled out. Add what is listed as unchecked."
	case m.States > 0:
		return "Inputs and checksums agree. If the players saw a desync, it is outside these ticks or in state that the checksum leaves out."
	case !c.everyInput(func(t *laneTally) bool { return t.unchecked() == "" }):
		return "Every direction was seen at both ends, but not at every tick. Unless an unchecked input differed, any desync that the players saw is in the game's simulation."
	case len(c.cutOffs) > 0:
		return "Every direction was seen at both ends, so any desync that the players saw before the disconnect is in the game's simulation. After it the peers differ by design."
	}
	return "Every direction was seen at both ends, so any desync that the players saw is in the game's simulation, not in the network."
}

func (c *comparison) whyInconclusive() (summary, advice string) {
	sources := groupBy(c.views, func(v *view) string { return v.source })
	spots := groupBy(c.views, func(v *view) string { return v.spot })
	switch {
	case len(c.tallies) == 0 && len(c.game.logs) == 0:
		return "Inconclusive: the match never got beyond its setup here, and equal setup proves nothing.", "Capture the match itself, at each peer."
	case len(sources) == 1 && len(c.game.logs) > 0:
		return fmt.Sprintf("Inconclusive: %s is one peer's log, with nothing to compare it to.", c.views[0].source), "Add the other peer's log of the same match."
	case len(sources) == 1:
		return fmt.Sprintf("Inconclusive: %s holds only one view of each input.", c.views[0].source), "Add the other peer's capture of the same match."
	case len(spots) == 1:
		return "Inconclusive: the captures were taken at the same place, so they hold only one view of each input.", "Add the other peer's capture of the same match."
	}
	return "Inconclusive: the sources have no tick of one series in common.", "Give a capture from each peer, or a log from each, that cover the same ticks and players."
}

func (g *game) flows() (flows []*dissect.Flow) {
	for _, m := range g.parts {
		for _, l := range m.links {
			flows = append(flows, l.flow)
		}
	}
	for _, prelude := range g.preludes {
		flows = append(flows, prelude.flows()...)
	}
	return flows
}
