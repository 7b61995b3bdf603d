package explain

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/judge"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// Differences words a match's findings.
func Differences(m *judge.Match) (all []desync.Difference) {
	for _, f := range m.Findings {
		all = append(all, words{m}.difference(f))
	}
	return all
}

func (w words) difference(f *judge.Finding) desync.Difference {
	own := words{f.Of}
	d := desync.Difference{Cause: f.Cause, Blame: f.Blame, Count: f.Count, Player: own.player(f.Player).ID, Lane: -1}
	for i := range f.Trail {
		d.Views = append(d.Views, viewOf(&f.Trail[i]))
	}
	if f.Odd != nil {
		d.OddOneOut = own.source(f.Odd)
	}
	if f.Cause == desync.Setup {
		d.Player = w.playerAtHostOf(d.Player)
		d.Changes = []desync.Change{{Name: dissect.Printable(f.Trail[0].Track.Info.Name), From: d.Views[0].Value, To: d.Views[1].Value}}
		d.Summary = "Desync before the first tick: " + own.setupClause(f) + "."
		if f.Trail[0].Track.Info.Weight == dissect.Likely {
			d.Summary = "Desync in the setup: " + own.setupClause(f) + "; that is the likely cause of any difference in play."
		}
		return d
	}
	d.Tick, d.LastTick = w.gameTick(f.Tick), w.gameTick(f.Last+1)-1
	if f.LastAgreed != nil {
		d.LastAgreed = new(w.gameTick(*f.LastAgreed))
	}
	if f.Hop[0] != nil {
		d.Hop = w.hop(f)
	}
	if first, last := &f.Trail[0], &f.Trail[len(f.Trail)-1]; f.Cause != desync.State && first != last && last.Frame != 0 {
		d.Changes = compare.Changes(&first.Copy, &last.Copy)
	}
	d.Summary = fmt.Sprintf("Desync at tick %d: %s.", d.Tick, w.clause(f, &d))
	return d
}

// playerAtHostOf returns the one player at the IP address of a prelude's player,
// which uses another port; or else the ID as it is.
func (w words) playerAtHostOf(id string) string {
	address, err := netip.ParseAddrPort(id)
	there := sets.Filter(w.Players, func(p *align.Player) bool { return p.Host != nil && w.address(p.Host).Addr() == address.Addr() })
	if err != nil || len(there) != 1 {
		return id
	}
	return w.player(there[0]).ID
}

func (w words) setupClause(f *judge.Finding) string {
	a, b := viewOf(&f.Trail[0]), viewOf(&f.Trail[1])
	name, ours, theirs := dissect.Printable(f.Trail[0].Track.Info.Name), f.Trail[0].Track.Player, f.Trail[1].Track.Player
	if ours == theirs && a.Source != b.Source {
		return fmt.Sprintf("the %s of %s is %s in %s and %s in %s", name, w.who(ours), a.Value, a.Source, b.Value, b.Source)
	}
	return fmt.Sprintf("the %s is %s for %s and %s for %s", name, a.Value, w.who(ours), b.Value, w.who(theirs))
}

func (w words) clause(f *judge.Finding, d *desync.Difference) string {
	first, last := &f.Trail[0], &f.Trail[len(f.Trail)-1]
	who, from, to := w.who(f.Player), d.Views[0].Value, d.Views[len(d.Views)-1].Value
	values := contrast(from, to, d.Changes)
	switch {
	case last.Track.Kind == dissect.Mismatch && last.Is(record.AfterGap):
		return fmt.Sprintf("%s reports that its game does not fit a checksum; the capture may lack which, and this tick is the nearest that it shows", who)
	case last.Track.Kind == dissect.Mismatch && first != last:
		return fmt.Sprintf("%s reports that its game does not fit the checksum %s of %s", who, from, w.who(first.Track.Player))
	case last.Track.Kind == dissect.Mismatch:
		return fmt.Sprintf("%s reports that its game does not fit the checksum that it was sent", who)
	case f.Cause == desync.State && d.LastAgreed != nil:
		return fmt.Sprintf("%s; they last agreed at tick %d", w.checksums(f, from, to), *d.LastAgreed)
	case f.Cause == desync.State:
		return w.checksums(f, from, to) + "; they agreed at no earlier tick"
	case f.Reason != "":
		return fmt.Sprintf("%s contradicts itself: %s", who, strings.TrimSuffix(f.Reason, "."))
	case f.Cause == desync.Contradicted:
		return fmt.Sprintf("%s sent both %s and %s", who, from, to)
	case f.Cause == desync.Missing && last.Frame == 0:
		return fmt.Sprintf("%s sent %s, and %s went on without it", who, from, w.host(last.Track.To))
	case first.Role == desync.Sent && last.Role == desync.Received:
		return fmt.Sprintf("%s sent %s, but %s received %s", who, values[0], w.host(last.Track.To), values[1])
	case first.Role == desync.Sent && w.where(last.Track) != "":
		return fmt.Sprintf("%s sent %s, but %s passed on %s", who, values[0], w.where(last.Track), values[1])
	case w.where(first.Track) != "" && w.where(last.Track) != "" && w.where(first.Track) != w.where(last.Track):
		return fmt.Sprintf("the input of %s was %s at %s and %s at %s", who, values[0], w.where(first.Track), values[1], w.where(last.Track))
	case first.Track.Observer == last.Track.Observer:
		return fmt.Sprintf("the input of %s went to %s as %s and to %s as %s", who, w.host(first.Track.To), values[0], w.host(last.Track.To), values[1])
	}
	return fmt.Sprintf("for the input of %s, %s has %s and %s has %s", who, d.Views[0].Source, values[0], last.Track.Observer.Name, values[1])
}

func (w words) checksums(f *judge.Finding, from, to string) string {
	holders := w.who(f.Trail[0].Track.Player)
	if agreeing := len(sets.Filter(f.Peers, func(p judge.Peer) bool { return p.Version == f.Trail[0].Version })); agreeing > 1 {
		holders += " and " + dissect.Counted(agreeing-1, "other")
		to = ", and " + to
	} else {
		to = " and " + to
	}
	return fmt.Sprintf("the checksum is %s for %s%s for %s", from, holders, to, w.who(f.Player))
}

// hop says where an input changed.
func (w words) hop(f *judge.Finding) string {
	before, after := f.Hop[0], f.Hop[1]
	isEcho := after.Kind == dissect.Echo
	switch {
	case isEcho && before.Observer == after.Observer && w.Places.Position(before) == place.AtReceiver, f.Blame == desync.BlameRelay:
		return fmt.Sprintf("inside %s (%s)", w.host(before.To), before.Observer.Name)
	case isEcho && w.Places.Position(after) != place.AtReceiver:
		return fmt.Sprintf("between %s and %s", w.host(before.From), w.host(before.To))
	}
	at := func(t *align.Track) string {
		if host := w.where(t); host != "" {
			return fmt.Sprintf("%s (%s)", host, t.Observer.Name)
		}
		return "the point where " + t.Observer.Name + " was taken"
	}
	return fmt.Sprintf("between %s and %s", at(before), at(after))
}

// adviceOn says what to do about a match's first difference.
func (w words) adviceOn(f *judge.Finding, d *desync.Difference) string {
	isKnown := f.Blame != desync.BlameUnknown
	switch {
	case f.Cause == desync.Setup:
		return fmt.Sprintf("The peers differed in their %s before any input was played. Make them agree on it, and the game refuse to start otherwise.", d.Changes[0].Name)
	case f.Cause == desync.Contradicted:
		return w.adviceOnContradiction(isKnown)
	case f.Cause == desync.State && !isKnown:
		return w.whyInputsAreOpen() + ", so the network may still be at fault. A capture or an input log from each peer, from the last tick that agreed, would tell."
	case f.Cause == desync.State && d.LastAgreed != nil:
		return fmt.Sprintf("The inputs agree, so the game's simulation is at fault, not the network. Dump each peer's state from tick %d to %d and compare.", *d.LastAgreed, d.Tick)
	case f.Cause == desync.State:
		return fmt.Sprintf("The inputs agree, so the game's simulation is at fault, not the network. Dump each peer's state from the start to tick %d and compare.", d.Tick)
	case f.Hop[0] == nil:
		return "The input never reached the receiver, and the game went on regardless. Look at why it was neither waited for nor sent again."
	}
	happened := "The input changed " + d.Hop
	if f.Cause == desync.Missing {
		happened = "The input was lost " + d.Hop
	}
	switch f.Blame {
	case desync.BlameRelay:
		return happened + ", so the network is not at fault. Look at the code that takes it in and passes it on."
	case desync.BlameNetwork:
		return happened + ". Look at what handles packets there, and guard them with a checksum that would catch this."
	}
	return fmt.Sprintf("%s. A capture taken at %s would tell whether the network or a host is at fault.", happened, w.missingVantage(f))
}

func (w words) adviceOnContradiction(isSenders bool) string {
	const manyTicks = 16
	advice := "Either the sender's game is at fault, or something changed its messages on the way. The sender's own capture would tell which."
	if isSenders {
		advice = "The sender's game is at fault, not the network. Look at how it turns this tick's input into packets."
	}
	ticks := 0
	for _, f := range w.Findings {
		ticks += f.Count * sets.One(f.Cause == desync.Contradicted)
	}
	if ticks >= manyTicks && w.Info.Caveat != "" {
		advice += " " + w.Info.Caveat
	}
	return advice
}

func (w words) whyInputsAreOpen() string {
	if w.Compared.Unread > 0 {
		return dissect.Counted(w.Compared.Unread, "packet") + " could not be read"
	}
	if w.Compared.IsComplete {
		return "The captures may lack earlier inputs"
	}
	return "The inputs were not all checked"
}

// missingVantage names the host whose capture would narrow a finding's hop.
func (w words) missingVantage(f *judge.Finding) string {
	if f.Via.IsValid() {
		return f.Via.String()
	}
	hosts := []*align.Host{f.Hop[1].From, f.Hop[1].To, f.Hop[0].From}
	i := slices.IndexFunc(hosts, func(h *align.Host) bool { return w.observerAt(h) == nil })
	if i < 0 {
		return w.host(hosts[0]) + " that holds this tick"
	}
	return w.host(hosts[i])
}

// peerTable shows each peer's value at the ticks around a finding.
func (w words) peerTable(f *judge.Finding) *desync.PeerTable {
	const before, after, leastPeers = 3, 4, 3
	if len(f.Peers) < leastPeers {
		return nil
	}
	table, series := &desync.PeerTable{}, w.States
	var tracks []*align.Track
	for i := range f.Peers {
		table.Peers, tracks = append(table.Peers, w.peer(&f.Peers[i])), append(tracks, f.Peers[i].Tracks...)
	}
	if f.Path != nil {
		series = f.Path.Series
	}
	later := 0
	for tick := range compare.Walk(tracks, startBefore(series, f.Tick, before)) {
		later += sets.One(tick.Number > f.Tick)
		if later > after {
			break
		}
		table.Rows = append(table.Rows, w.peerRow(f, tick))
		if tick.Number < f.Tick && len(table.Rows) > before {
			table.Rows = table.Rows[1:]
		}
	}
	return table
}

// startBefore returns a tick from which a series holds at least n before another, if it can.
func startBefore(s *compare.Series, tick int64, n int32) int64 {
	start := tick
	for _, stretch := range slices.Backward(s.Stretches) {
		if stretch.First >= tick {
			continue
		}
		start = stretch.First
		n -= int32(min(int64(stretch.Count), tick-stretch.First))
		if n <= 0 {
			break
		}
	}
	return start
}

func (w words) peerRow(f *judge.Finding, tick *compare.Tick) desync.PeerRow {
	row := desync.PeerRow{Tick: w.gameTick(tick.Number), Cells: make([]desync.PeerCell, len(f.Peers))}
	versions, counts, held := make([]int, len(f.Peers)), map[int]int{}, 0
	for i, p := range f.Peers {
		if t := slices.IndexFunc(p.Tracks, func(t *align.Track) bool { return len(tick.Of(t)) > 0 }); t >= 0 {
			own := w.Used(tick.Of(p.Tracks[t]))[0]
			row.Cells[i].Value = cmp.Or(viewOf(&judge.Witness{Copy: own}).Value, "none")
			versions[i], held = own.Version, held+1
			counts[own.Version]++
		}
	}
	hasMajority := slices.ContainsFunc(versions, func(v int) bool { return 2*counts[v] > held })
	for i := range row.Cells {
		row.Cells[i].Odd = hasMajority && row.Cells[i].Value != "" && 2*counts[versions[i]] <= held
	}
	return row
}
