package explain

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/judge"
)

func (w words) match() desync.Match {
	c := &w.Compared
	m := desync.Match{
		Protocol: w.Protocol, Verdict: w.Verdict, Inputs: c.Inputs, States: c.States,
		Complete: c.IsComplete, ComparedTicks: c.Ticks, HeldTicks: c.Held,
		Unchecked: w.unchecked(), Warnings: w.warnings(), Differences: Differences(w.Match),
		Directions: w.directions(), Series: w.series(), Flows: flowsOf(w.Match.Match.Match),
	}
	if last := w.LastTick(); last != math.MaxInt64 {
		m.LastTick = new(w.gameTick(last+1) - 1)
	}
	for _, p := range w.Players {
		m.Players = append(m.Players, w.player(p))
	}
	slices.SortStableFunc(m.Players, func(a, b desync.Player) int { return align.CompareIDs(a.ID, b.ID) })
	w.addLanes(&m)
	doubts := w.openDoubts()
	for _, d := range doubts {
		m.Doubts = append(m.Doubts, d.text)
	}
	m.Doubts = append(m.Doubts, w.narrowings()...)
	switch {
	case m.Verdict == desync.Desync:
		m.Differences[0].Peers = w.peerTable(w.Findings[0])
		m.Summary, m.Advice = m.Differences[0].Summary, w.adviceOn(w.Findings[0], &m.Differences[0])
	case m.Verdict == desync.Agree:
		m.Summary, m.Advice = agreement([]*judge.Match{w.Match}, nil), w.adviceOnAgreement()
	case len(doubts) > 0:
		m.Summary, m.Advice = "Inconclusive: "+doubts[0].text+".", doubts[0].advice
	default:
		why := w.whyNothingWasCompared()
		m.Summary, m.Advice = "Inconclusive: "+why.text+".", why.advice
	}
	return m
}

func flowsOf(m *align.Match) (flows []*dissect.Flow) {
	for _, r := range m.Runs {
		if r.Follows == nil || !slices.Contains(m.Runs, r.Follows) {
			flows = append(flows, r.Flow)
		}
	}
	for _, prelude := range m.Preludes {
		flows = append(flows, flowsOf(prelude)...)
	}
	return flows
}

// addLanes also tells each difference which lane shows it.
func (w words) addLanes(m *desync.Match) {
	lanes := map[any]int{}
	for _, p := range w.Paths {
		if !p.Series.IsRemainder || len(p.Findings) > 0 {
			lanes[p], m.Lanes = len(m.Lanes), append(m.Lanes, w.inputLane(p))
		}
	}
	peers := w.checksumPeers()
	for i := 1; i < len(peers); i++ {
		lanes[peers[i]], m.Lanes = len(m.Lanes), append(m.Lanes, w.checksumLane(peers[0], peers[i]))
	}
	for i, f := range w.Findings {
		var keys []any
		if f.Path != nil {
			keys = []any{f.Path}
		} else if f.Peers != nil {
			keys = []any{f.Trail[0].Track.Player, f.Player}
		}
		for _, key := range keys {
			if lane, ok := lanes[key]; ok {
				m.Differences[i].Lane = lane
			}
		}
	}
}

// agreement says in one sentence what some matches agree on, and what narrows that.
func agreement(matches []*judge.Match, narrowings []string) string {
	var sum judge.Coverage
	var own []string
	for _, m := range matches {
		sum.Inputs, sum.States = sum.Inputs+m.Compared.Inputs, sum.States+m.Compared.States
		sum.Ticks, sum.Held = sum.Ticks+m.Compared.Ticks, sum.Held+m.Compared.Held
		if len(own) == 0 {
			own = words{m}.narrowings()
		}
	}
	var what []string
	if sum.Inputs > 0 {
		what = append(what, dissect.Counted(sum.Inputs, "input"))
	}
	if sum.States > 0 {
		what = append(what, dissect.Counted(sum.States, "checksum"))
	}
	text := fmt.Sprintf("The peers agree on the %s that could be compared", strings.Join(what, " and "))
	if len(matches) > 1 {
		text += " in " + dissect.Counted(len(matches), "match")
	}
	if missed := sum.Held - sum.Ticks; missed > judge.InFlight*len(matches) || missed > sum.Held/10 {
		text += fmt.Sprintf(", at %s of %s", dissect.Counted(sum.Ticks, "tick"), humanize.Comma(int64(sum.Held)))
	}
	return strings.Join(slices.Concat([]string{text}, own, narrowings), "; ") + "."
}

func (w words) adviceOnAgreement() string {
	switch {
	case len(w.Paths) == 0:
		return "The checksums agree. If the players saw a desync, it is outside these ticks or in state that the checksum leaves out."
	case w.DeadEnd() != nil, slices.ContainsFunc(w.Paths, func(p *judge.Path) bool { return !p.Series.IsRemainder && (p.Checked == 0 || w.unseen(p) != "") }):
		return "Not every direction was seen at both ends, so a desync is not ruled out. Add what is listed as unchecked."
	case w.Compared.States > 0:
		return "Inputs and checksums agree. If the players saw a desync, it is outside these ticks or in state that the checksum leaves out."
	case !w.Compared.IsComplete || len(w.narrowings()) > 0:
		return "Every direction was seen at both ends, but not at every tick. Unless an unchecked input differed, any desync that the players saw is in the game's simulation."
	case len(w.CutOffs) > 0:
		return "Every direction was seen at both ends, so any desync that the players saw before the disconnect is in the game's simulation. After it the peers differ by design."
	}
	return "Every direction was seen at both ends, so any desync that the players saw is in the game's simulation, not in the network."
}

func (w words) whyNothingWasCompared() limit {
	distance := clock.Together
	for a, b := range sets.Pairs(w.Observers, w.Observers) {
		switch w.Places.Distance(a, b) {
		case clock.Apart:
			return limit{"the sources have no tick of one series in common", "Give a capture from each peer, or a log from each, that cover the same ticks and players."}
		case clock.Unknown:
			distance = clock.Unknown
		}
	}
	switch {
	case !w.HasPlay():
		return limit{"the match never got beyond its setup here, and equal setup proves nothing", "Capture the match itself, at each peer."}
	case len(w.Observers) == 1:
		return limit{w.Observers[0].Name + " holds only one view of each input", addOtherPeer}
	case distance == clock.Together:
		return limit{"the captures were taken at the same place, so they hold only one view of each input", addOtherPeer}
	}
	return limit{
		"the captures hold the same inputs, but their timing does not show that they were taken at different peers",
		"Say where each was taken, as in --taken-at a.pcap=192.0.2.10.",
	}
}
