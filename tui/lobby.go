package tui

import (
	"slices"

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
	return []hint{hintFor("its last packet", open), hintFor("select", up, down), p.playHint(), hintFor("end of the capture", toEnd)}
}

// gather merges the captures' rosters. Of two entries for one address it takes
// the one that has a round trip.
func (p *lobbyPane) gather() (later int) {
	p.hosts = p.hosts[:0]
	for i, source := range p.History.Sources {
		hosts, notYet := source.Roster(p.frameAfterCursor(source))
		later = max(later, notYet)
		if i == 0 {
			p.hosts = append(p.hosts, hosts...)
			continue
		}
		for _, host := range hosts {
			if at := slices.IndexFunc(p.hosts, func(known *dissect.Host) bool { return known.Address == host.Address }); at < 0 {
				p.hosts = append(p.hosts, host)
			} else if p.hosts[at].RoundTrip == 0 && host.RoundTrip != 0 {
				p.hosts[at] = host
			}
		}
	}
	return later
}

func (p *lobbyPane) draw(a screen.Area) {
	later := p.gather()
	switch {
	case p.explainNoPackets(a):
		return
	case len(p.hosts) == 0 && later > 0:
		explain(a, "Nobody yet", "The roster is empty at the cursor, and gets "+counted(later, "host")+" later. Press "+
			keyFor(toEnd)+" for the end of the capture, or "+keyFor(togglePlay)+" to play.")
		return
	case len(p.hosts) == 0:
		explain(a, "No roster", "No lobby packet or server list has been seen. Start the capture before the players join.")
		return
	}
	lines, detail := a.SplitTop(min(max(a.H-5, a.H/2), len(p.hosts)+1))
	from, to := p.window(len(p.hosts), lines.H-1)
	rows := [][]span{{{"Name", faint}, {"Address", faint}, {"State", faint}, {"Round trip", faint}, {"Version", faint}, {"Protocol", faint}, {}}}
	for _, host := range p.hosts[from:to] {
		roundTrip := "-"
		if host.RoundTrip != 0 {
			roundTrip = milliseconds(host.RoundTrip)
		}
		rows = append(rows, []span{
			{host.Name, strong}, {host.Address.String(), plain}, {host.State, plain}, {roundTrip, plain}, {host.Version, plain},
			{host.Flow.Protocol, p.protocolStyle(host.Flow.Protocol)}, {host.Detail, faint},
		})
	}
	drawTable(lines.Inset(1), rows, 2, 3)
	_, lines = lines.SplitTop(1)
	p.highlight(lines, selected)
	p.onClick(lines, func() {})

	title := counted(len(p.hosts), "host") + " at " + p.clock(p.now()) + " s"
	if later > 0 {
		title += ", " + count(later) + " more later"
	}
	detail = rule(detail, title).Inset(1)
	host := p.hosts[p.selected]
	drawSpans(detail, 0, 0, span{host.Name, strong}, span{" " + host.Address.String() + " is " + host.State, plain},
		span{", as of frame " + count(host.Frame) + " of " + p.sourceName(host.Flow.Source), faint})
	detail.Paragraph(1, plain, host.Detail)
}
