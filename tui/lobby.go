package tui

import (
	"net/netip"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// lobbyPane shows the roster at the cursor: players, or a list of servers.
type lobbyPane struct {
	*scene
	list
	hosts []*dissect.Host
}

func (p *lobbyPane) act(a action) bool {
	if a == open && len(p.hosts) > 0 {
		if host := p.hosts[p.selected]; p.jumpToFrame(host.Flow.Source, host.Frame) {
			p.show(packetsView)
		}
		return true
	}
	return a != toStart && a != toEnd && p.move(a) // the ends are those of time
}

func (p *lobbyPane) hints() []hint {
	return []hint{hintFor("its packet", open), hintFor("select", up, down), p.playHint(), hintFor("end of the capture", toEnd)}
}

// gather merges the captures' rosters, and returns how many hosts have been seen
// by the cursor. The others follow them. Of two entries for one address it takes
// the one that has a round trip.
func (p *lobbyPane) gather() (seen int) {
	p.hosts = p.hosts[:0]
	at := map[netip.AddrPort]int{}
	var later []*dissect.Host
	for _, source := range p.History.Sources {
		hosts, notYet := source.Roster(p.frameAfterCursor(source))
		later = append(later, notYet...)
		for _, host := range hosts {
			if i, ok := at[host.Address]; !ok {
				at[host.Address], p.hosts = len(p.hosts), append(p.hosts, host)
			} else if p.hosts[i].RoundTrip == 0 && host.RoundTrip != 0 {
				p.hosts[i] = host
			}
		}
	}
	seen = len(p.hosts)
	for _, host := range later {
		if _, ok := at[host.Address]; !ok {
			at[host.Address], p.hosts = len(p.hosts), append(p.hosts, host)
		}
	}
	return seen
}

func (p *lobbyPane) draw(a screen.Area) {
	if p.explainNoPackets(a) {
		return
	}
	seen := p.gather()
	if len(p.hosts) == 0 {
		explain(a, "No roster", "No lobby packet or server list has been seen. Start the capture before the players join.")
		return
	}
	lines, detail := a.SplitTop(min(max(a.H-5, a.H/2), len(p.hosts)+1))
	from, to := p.window(len(p.hosts), lines.H-1)
	rows := [][]span{{{"Name", faint}, {"Address", faint}, {"State", faint}, {"Round trip", faint}, {"Version", faint}, {"Protocol", faint}, {}}}
	for i, host := range p.hosts[from:to] {
		if from+i >= seen {
			rows = append(rows, []span{{host.Name, faint}, {host.Address.String(), faint}, {"not seen yet", faint}, {}, {}, {host.Flow.Protocol, faint}, {}})
			continue
		}
		roundTrip := "-"
		if host.RoundTrip != 0 {
			roundTrip = milliseconds(host.RoundTrip)
		}
		rows = append(rows, []span{
			{host.Name, strong}, {host.Address.String(), plain}, {host.State, plain}, {roundTrip, plain}, {host.Version, plain},
			{host.Flow.Protocol, p.protocolStyle(host.Flow.Protocol)}, {host.Detail, faint},
		})
	}
	if isCut := drawTable(lines.Inset(1), rows, 2, 3); isCut { // the selected host's detail stands below
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
		lines.Fill(plain, " ")
		drawTable(lines.Inset(1), rows, 2, 3)
	}
	_, lines = lines.SplitTop(1)
	p.highlight(lines, selected)
	p.onClick(lines, func() {})

	title := dissect.Counted(seen, "host") + " at " + p.clock(p.now()) + " s"
	if seen < len(p.hosts) {
		title += "; " + keyFor(toEnd) + " goes to the end, where there are " + count(len(p.hosts))
	}
	detail = rule(detail, title).Inset(1)
	host := p.hosts[p.selected]
	file, frame := host.InFile()
	drawSpans(detail, 0, 0, span{host.Name, strong}, span{" " + host.Address.String() + ": " + host.State, plain},
		span{" from frame " + count(frame) + " of " + p.sourceName(file), faint})
	detail.Paragraph(1, plain, host.Detail)
}
