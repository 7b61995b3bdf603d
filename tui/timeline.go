package tui

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

const (
	// A window that holds no more than ladderMessages of the selected lane is
	// zoomed in to single packets.
	ladderMessages = 12
	glanceFrom     = 110 // columns from which a board stands beside the lanes
)

// timelinePane shows a lane for each peer over time, with plots and a ladder.
type timelinePane struct {
	*scene
	board *boardPane
	list
	lanes []peerLane
	// folded are the lanes without ticks, where they would crowd those that have some.
	folded     []peerLane
	isUnfolded bool
	choice     laneName
	jumps      int // of the cursor, when the choice last followed it

	axis     axis
	zoom     time.Duration // the width of the window; 0 for everything
	isLadder bool
}

type laneName struct {
	address  netip.AddrPort
	protocol string
}

// peerLane is a peer's lane from the capture that shows it best.
type peerLane struct {
	*history.Lane
	versions []*history.Lane // in every capture
}

func (l peerLane) name() laneName { return laneName{l.Address, l.Protocol} }

func (l peerLane) has(name laneName) bool {
	return slices.ContainsFunc(l.versions, func(v *history.Lane) bool { return name == laneName{v.Address, v.Protocol} })
}

// in returns the lane as one capture shows it, or nil.
func (l peerLane) in(source *history.Source) *history.Lane {
	if i := slices.IndexFunc(l.versions, func(v *history.Lane) bool { return v.Source == source }); i >= 0 {
		return l.versions[i]
	}
	return nil
}

func (p *timelinePane) hints() []hint {
	if p.isLadder {
		return []hint{hintFor("zoom out", zoomOut), hintFor("message", up, down), hintFor("fields", open), hintFor("lane", previousItem, nextItem), p.playHint()}
	}
	return []hint{p.playHint(), hintFor("move", left, right), hintFor("zoom", zoomIn, zoomOut), hintFor("lane", up, down), hintFor("next alert", nextMark), hintFor("packets", open)}
}

func (p *timelinePane) act(a action) bool {
	if !p.hasPackets {
		return false
	}
	if d, ok := map[action]history.Direction{left: history.Backward, up: history.Backward, right: history.Forward, down: history.Forward}[a]; ok && p.isLadder {
		p.climb(d)
		return true
	}
	switch a {
	case left:
		p.scrub(p.now().Add(-p.axis.step))
	case right:
		p.scrub(p.now().Add(p.axis.step))
	case pageUp:
		p.scrub(p.now().Add(-p.axis.span() / 2))
	case pageDown:
		p.scrub(p.now().Add(p.axis.span() / 2))
	case up, previousItem:
		p.choose(p.selected - 1)
	case down, nextItem:
		p.choose(p.selected + 1)
	case zoomIn:
		if !p.isLadder {
			p.setZoom(max(p.axis.span()/3, time.Microsecond))
		}
	case zoomOut:
		p.setZoom(p.zoom * 3)
	case zoomFit:
		p.setZoom(0)
	case toggleFolds:
		p.isUnfolded = !p.isUnfolded
	case open:
		p.show(packetsView)
	default:
		return false
	}
	return true
}

func (p *timelinePane) choose(i int) {
	if len(p.lanes) > 0 {
		p.choice = p.lanes[clamp(i, 0, len(p.lanes)-1)].name()
	}
}

func (p *timelinePane) setZoom(span time.Duration) {
	p.zoom = span
	if span > p.axis.span() && span >= p.extent.Last.Sub(p.extent.First)*9/10 {
		p.zoom = 0
	}
	p.axis.start = p.now().Add(-span / 2)
}

// gather lists the peers, those with ticks first. Each comes from the capture
// taken at its own end, if there is one.
func (p *timelinePane) gather() {
	p.lanes = p.lanes[:0]
	at := map[laneName]int{}
	byName := map[[2]string]int{} // NAT gives one player several addresses
	for _, source := range p.History.Sources {
		takenAt := p.takenAt(source)
		for _, lane := range source.Lanes {
			l, name := peerLane{Lane: lane}, [2]string{p.History.NameOf(lane.Address), lane.Protocol}
			i, isKnown := at[l.name()]
			if k, ok := byName[name]; !isKnown && ok && name[0] != "" && p.lanes[k].in(source) == nil {
				i, isKnown = k, true
			}
			if !isKnown {
				i, p.lanes = len(p.lanes), append(p.lanes, l)
			} else if takenAt == lane.Address.Addr() {
				p.lanes[i].Lane = lane
			}
			at[l.name()], byName[name], p.lanes[i].versions = i, i, append(p.lanes[i].versions, lane)
		}
	}
	rank := func(l peerLane) int {
		if l.HasTicks {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(p.lanes, func(a, b peerLane) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Protocol, b.Protocol)) })
	p.fold()
	if row, ok := p.History.Row(p.cursor.Pos); ok && row.IsMessage() && p.jumps != p.cursor.jumps {
		p.choice = laneName{row.Message.Src(), row.Message.Flow.Protocol}
	}
	p.jumps = p.cursor.jumps
	p.selected = max(slices.IndexFunc(p.lanes, func(l peerLane) bool { return l.has(p.choice) }), 0)
}

func (p *timelinePane) fold() {
	const mostBeside = 3
	p.folded = nil
	if i := slices.IndexFunc(p.lanes, func(l peerLane) bool { return !l.HasTicks }); i > 0 && len(p.lanes)-i > mostBeside && !p.isUnfolded {
		p.lanes, p.folded = p.lanes[:i], slices.Clone(p.lanes[i:])
	}
}

func (p *timelinePane) drawFolded(line screen.Area) {
	var protocols []string
	for _, l := range p.folded {
		protocols = append(protocols, l.Protocol)
	}
	line.Fill(plain, " ")
	line.Text(1, 0, faint, keyFor(toggleFolds)+" shows "+dissect.Counted(len(p.folded), "lane")+" without ticks: "+strings.Join(slices.Compact(protocols), ", "))
	line.OnClick(func(int, int) { p.isUnfolded = true })
}

func (s *scene) takenAt(source *history.Source) netip.Addr {
	if s.Result == nil {
		return netip.Addr{}
	}
	i := slices.IndexFunc(s.Result.Sources, func(other desync.Source) bool { return other.Name == source.Name })
	if i < 0 {
		return netip.Addr{}
	}
	if address, err := netip.ParseAddrPort(s.Result.Sources[i].TakenAt); err == nil {
		return address.Addr()
	}
	address, _ := netip.ParseAddr(s.Result.Sources[i].TakenAt)
	return address
}

func (p *timelinePane) draw(a screen.Area) {
	if p.explainNoPackets(a) {
		return
	}
	p.gather()
	if len(p.lanes) == 0 {
		explain(a, "No game traffic recognised", "Press "+keyFor(showFlows)+" to see the flows and their bytes. Name a port's protocol with --decode-as, "+
			"or have `tickshark infer` write a description of your own for --describe.")
		return
	}
	if p.welcome != "" && a.H >= 16 {
		_, a = a.SplitTop(min(a.Inset(1).Paragraph(0, plain, p.welcome)+1, a.H/3))
	}
	if first := p.firstDesync(); first != nil {
		banner := a.Sub(1, 0, a.W-2, min(2, a.H/8))
		banner.OnClick(func(int, int) { p.showFirstDesync() })
		_, a = a.SplitTop(min(banner.Paragraph(0, bad, first.text), banner.H))
	}
	if a.W >= glanceFrom && slices.ContainsFunc(p.History.Sources, hasBoards) {
		var side screen.Area
		a, side = divide(a, a.W-3-16*min(a.W/55, 3))
		p.board.drawGlance(side.Inset(1))
	}
	a, legend := a.SplitTop(a.H - 1)
	p.drawLegend(legend.Inset(1))
	p.drawCharts(a)
}

func hasBoards(s *history.Source) bool {
	return slices.ContainsFunc(s.Pictures, func(p *history.Pictures) bool { return !p.IsTerrain })
}

// drawCharts shares out the height: lanes first, then plots, then the ladder.
func (p *timelinePane) drawCharts(a screen.Area) {
	const leastPlot, leastLadder = 3, 4
	gutter := p.gutterWidth(a.W)
	p.placeAxis(a.W - gutter - 1)
	lane := p.lanes[p.selected]
	p.isLadder = p.zoom > 0 && lane.Sent.Count(p.axis.frame(lane.Source, 0), p.axis.frame(lane.Source, p.axis.columns)) <= ladderMessages

	metrics := p.metrics()
	room := a.H - 1 - leastPlot*min(len(metrics), 2)
	if p.isLadder {
		metrics, room = nil, min(a.H/4, 4)
	}
	withTicks := 0
	for _, l := range p.lanes {
		if l.HasTicks {
			withTicks++
		}
	}
	laneRows := clamp(len(p.lanes), 1, room)
	hasTickRows := len(p.lanes)+withTicks <= room
	if hasTickRows {
		laneRows += withTicks
	}
	if column := p.axis.column(p.now()); column >= 0 { // the cursor's line, behind the charts
		a.Sub(gutter+column, 0, 1, a.H).Fill(plain, "│")
	}
	p.drawAxis(a.Line(0), gutter)
	p.drawLanes(a.Sub(0, 1, a.W, laneRows), gutter, hasTickRows)

	if len(p.folded) > 0 && !p.isLadder {
		laneRows++
		defer p.drawFolded(a.Line(laneRows)) // over the cursor's line
	}

	y, spare := 1+laneRows, a.H-1-laneRows
	metrics = metrics[:clamp(max(min(spare/leastPlot, 2), (spare-leastLadder)/leastPlot), 0, len(metrics))]
	for _, metric := range metrics {
		height := clamp(spare/(2*len(metrics)), leastPlot, 7)
		if spare-height*len(metrics) < leastLadder {
			height = spare / len(metrics)
		}
		p.drawPlot(a.Sub(0, y, a.W, height), gutter, metric)
		y += height
	}
	p.drawCursor(a.Sub(gutter, 0, p.axis.columns, y))
	_, rest := a.SplitTop(y)
	rest.Fill(plain, " ")
	if rest.H >= 3 {
		p.drawLadder(rest)
	}
}

func (p *timelinePane) drawLegend(line screen.Area) {
	legend := []span{{"▂▅", accent}, {" messages  ", faint}, {"░", warning}, {" tick stands still  ", faint}}
	for _, m := range slices.Backward(marks[:]) {
		legend = append(legend, span{m.symbol, m.style}, span{" " + m.word + "  ", faint})
	}
	if slices.ContainsFunc(p.History.Sources, func(s *history.Source) bool { return s.Overflowed }) {
		legend = []span{{"! There are more peers or boards than can be listed. The Packets view has them all.", warning}}
	}
	x := drawSpans(line, 0, 0, legend...)
	if scale := "a column is " + roughly(p.axis.step); x+len(scale) < line.W {
		line.Right(0, faint, scale)
	}
}

func roughly(d time.Duration) string {
	if d >= time.Second {
		return amount(d.Seconds()) + " s"
	}
	return milliseconds(d)
}
