package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

// maxFlowsInText bounds the flows that a text report shows one by one.
const maxFlowsInText = 50

// CheckText writes what each capture held.
func CheckText(w io.Writer, palette Palette, summaries []analyze.Summary) error {
	p := &page{Palette: palette}
	for _, s := range summaries {
		p.overview(s)
		p.flows(s)
		p.roster(s.Roster)
		if s.RecognisedFlows == 0 {
			p.nothingRecognised(s)
		} else {
			p.onlyLayers(s)
			p.section("Busiest other flows", busiestTable(s))
		}
		p.alerts(s.Alerts)
	}
	return p.writeTo(w)
}

// Captured says in one line how a live capture went.
func Captured(iface string, packets, dropped int) string {
	return fmt.Sprintf("%s captured on %s, %s dropped by the kernel", dissect.Counted(packets, "packet"), dissect.Printable(iface), grouped(dropped))
}

// Totals writes a capture's counts in a few lines, for the end of a live run.
func Totals(w io.Writer, palette Palette, s analyze.Summary) error {
	p := &page{Palette: palette}
	p.hang("", Captured(s.Source, s.Packets, s.Dropped))
	if len(s.Messages) > 0 {
		p.hang("messages: ", messageCounts(s))
	}
	if len(s.Alerts) > 0 {
		p.hang("alerts: ", strings.Join(mapped(s.Alerts, func(g analyze.AlertGroup) string { return grouped(g.Count) + " " + g.Code }), ", "))
	}
	if s.RecognisedFlows == 0 && s.Packets > 0 {
		p.nothingRecognised(s)
	}
	return p.writeTo(w)
}

// Unrecognised writes what to try on each capture that no protocol claimed.
func Unrecognised(w io.Writer, palette Palette, summaries []analyze.Summary) error {
	p := &page{Palette: palette}
	for _, s := range summaries {
		if s.RecognisedFlows == 0 {
			p.nothingRecognised(s)
		} else {
			p.onlyLayers(s)
		}
	}
	return p.writeTo(w)
}

func messageCounts(s analyze.Summary) string {
	return strings.Join(mapped(slices.Sorted(maps.Keys(s.Messages)), func(protocol string) string {
		return grouped(s.Messages[protocol]) + " " + protocol
	}), ", ")
}

func (p *page) overview(s analyze.Summary) {
	p.heading(dissect.Printable(s.Source))
	if s.Pieces != nil {
		p.paragraph("rotated: " + strings.Join(shortNames(s.Pieces.Names(s.Source)), ", "))
	}
	size := dissect.Counted(s.Packets, "packet") + ", " + byteSize(s.Bytes)
	if s.LastTime < s.FirstTime {
		size += ", from " + s.FirstTime.UTC().Format("2006-01-02 15:04:05 UTC") + ", by a clock that was then set back"
	} else if s.FirstTime != 0 {
		size += fmt.Sprintf(", over %s from %s", span(s.LastTime.Sub(s.FirstTime)), s.FirstTime.UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	p.paragraph(size)
	if len(s.Messages) > 0 {
		p.hang("  messages: ", messageCounts(s))
	}
	if s.OtherFlows > 0 {
		p.hang("  other traffic: ", dissect.Counted(s.OtherPayloads, "packet")+" in "+dissect.Counted(s.OtherFlows, "flow"))
	}
	for _, loss := range []struct {
		count int
		how   string
	}{
		{s.Dropped, "dropped by the kernel"},
		{s.Truncated, "cut short"},
		{s.Incomplete, "with IP fragments missing"},
		{s.Undecodable, "with an unsupported link type or broken headers"},
	} {
		if loss.count > 0 {
			p.paragraph(dissect.Counted(loss.count, "packet") + " " + loss.how)
		}
	}
}

func flowEnds(f dissect.Flow) string {
	return fmt.Sprintf("%s %s <> %s", f.Transport, f.Ends[0], f.Ends[1])
}

func (p *page) flows(s analyze.Summary) {
	listed := s.Flows[:min(len(s.Flows), maxFlowsInText)]
	if len(listed) > 0 {
		p.heading("Flows")
	}
	for _, f := range listed {
		p.hang("  "+p.paint(cyan, f.Protocol)+" ", flowEnds(f.Flow))
		facts := []string{fmt.Sprintf("%s, %s, from %s", dissect.Counted(f.Messages, "message"), byteSize(int64(f.Bytes)), cited(f.Pieces, f.FirstFrame))}
		p.hang("    ", strings.Join(append(facts, f.Facts...), "; "))
		if len(f.Series) > 0 {
			p.table(seriesTable(f.Series))
		}
	}
	if more := s.RecognisedFlows - len(listed); more > 0 {
		p.paragraph(fmt.Sprintf("and %s more; --format json lists %s", grouped(more), dissect.Counted(len(s.Flows), "flow")))
	}
}

func seriesTable(series []analyze.Series) table {
	t := table{headings: []string{"", "", "of", "median", "95%", "max", "limit"}, right: []int{3, 4, 5, 6}}
	for _, s := range series {
		name, limit := s.Name, "-"
		if s.Unit != "" {
			name += " (" + s.Unit + ")"
		}
		if s.Limit != 0 {
			limit = rounded(s.Limit)
		}
		t.add("", name, s.Peer.String(), rounded(s.Median), rounded(s.P95), rounded(s.Max), limit)
	}
	return t
}

func (p *page) roster(hosts []dissect.Host) {
	t := table{headings: []string{"name", "address", "version", "state", "round trip"}, right: []int{4}}
	for _, h := range hosts {
		roundTrip := "-"
		if h.RoundTrip != 0 {
			roundTrip = millis(h.RoundTrip)
		}
		cells := mapped([]string{h.Name, h.Address.String(), h.Version, h.State, roundTrip}, dissect.Printable)
		t.rows = append(t.rows, tableRow{cells: cells, note: dissect.Printable(h.Detail)})
	}
	p.section("Roster", t)
}

func (p *page) alerts(groups []analyze.AlertGroup) {
	p.heading("Alerts")
	if len(groups) == 0 {
		p.paragraph("none")
	}
	for _, g := range groups {
		p.alertGroup("", g, len(g.Examples))
	}
}

func (p *page) alertGroup(where string, g analyze.AlertGroup, examples int) {
	p.hang("  "+p.paint(severityTint(g.Severity), string(g.Severity))+" ", g.Code+", "+times(g.Count)+where)
	for _, a := range g.Examples[:min(examples, len(g.Examples))] {
		p.hang("    ", cited(a.Flow.Pieces, a.Frame)+": "+a.Text)
	}
}

func cited(pieces capture.Pieces, frame int) string { return dissect.Printable(pieces.Cite(frame)) }

func busiestTable(s analyze.Summary) table {
	t := table{headings: []string{"flow", "packets", "payload"}, right: []int{1, 2}}
	for _, f := range s.Busiest {
		row := tableRow{cells: []string{flowEnds(f.Flow), grouped(f.Payloads), byteSize(int64(f.Bytes))}}
		if len(f.Facts) > 0 {
			row.note = f.Facts[0]
		}
		t.rows = append(t.rows, row)
	}
	return t
}

// misfit says how to find out why no description took a flow.
func (p *page) misfit(described []dissect.Info, f analyze.FlowSummary) {
	transport := transportToDescribe(f)
	i := slices.IndexFunc(described, func(info dissect.Info) bool { return slices.Contains(transportsOf(info), transport) })
	if i < 0 {
		p.paragraph(fmt.Sprintf("If the first is your game's, its description needs transport: %s.", transport))
		return
	}
	p.paragraph("None fits the description. To see which field fails, run check with the game's port:")
	p.line(fmt.Sprintf("    --decode-as %s:%d=%s", f.Transport, serverPort(f), described[i].Name))
}

func serverPort(f analyze.FlowSummary) uint16 { return min(f.Ends[0].Port(), f.Ends[1].Port()) }

// transportToDescribe returns what a description of the flow gives as its transport.
func transportToDescribe(f analyze.FlowSummary) string {
	if f.IsLayer && dissect.Layer(f.Protocol) != dissect.TLS {
		return f.Protocol
	}
	return f.Transport.String()
}

// onlyLayers says how to go on from a capture in which only transports were read.
func (p *page) onlyLayers(s analyze.Summary) {
	if len(s.Flows) == 0 || slices.ContainsFunc(s.Flows, func(f analyze.FlowSummary) bool { return !f.IsLayer }) {
		return
	}
	p.heading("No game was recognised inside " + s.Flows[0].Protocol + " in " + dissect.Printable(s.Source))
	if len(s.Added) > 0 {
		p.misfit(s.Added, s.Flows[0])
		return
	}
	p.paragraph(fmt.Sprintf("`tickshark replay` shows the messages. To name their fields and compare them, describe them with transport: %s, and give that with --describe. For a first description:", transportToDescribe(s.Flows[0])))
	p.line("    tickshark infer FILE... -o game.yaml")
}

func (p *page) nothingRecognised(s analyze.Summary) {
	p.heading("No game traffic was recognised in " + dissect.Printable(s.Source))
	switch {
	case s.Packets == 0:
		p.paragraph("It holds no packets.")
	case len(s.Busiest) == 0:
		p.paragraph("It holds no UDP or TCP data that could be read.")
	default:
		p.paragraph("Its busiest flows are:")
		p.table(busiestTable(s))
		busiest := s.Busiest[0]
		p.line("")
		if dissect.Layer(busiest.Protocol) == dissect.TLS {
			p.paragraph("The first is TLS, and could not be decrypted. Run the game or its server with SSLKEYLOGFILE=keys.log, capture from before it connects, and give:")
			p.line("    --keylog keys.log")
			return
		}
		if len(s.Added) > 0 {
			p.misfit(s.Added, busiest)
			return
		}
		p.paragraph("For a protocol that `tickshark protocols` lists, name its port:")
		p.line(fmt.Sprintf("    --decode-as %s:%d=PROTOCOL", busiest.Transport, serverPort(busiest)))
		p.paragraph("For a game of your own, have its layout inferred, and give that with --describe:")
		p.line("    tickshark infer FILE... -o game.yaml")
		p.paragraph("`tickshark replay --unknown` prints the packets as they are.")
	}
}
