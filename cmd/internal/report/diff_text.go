package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// What the text shows at most. JSON has the rest.
const (
	maxMatchesInFull  = 10
	maxAgreeingInFull = 3  // unless there are graver matches, of which each takes one's place
	maxMatchesInText  = 30 // those that are not shown in full get a sentence
	maxRangesInText   = 100
	maxItemsInText    = 20 // of any other list of a match
)

// diffPage lays out a comparison: the answer first, and then ever less urgent
// detail.
type diffPage struct {
	page
	summaries []analyze.Summary
	short     func(string) string // drops the folders that the sources share
	// lastAdvice keeps a run of matches that agree from all repeating it.
	lastAdvice string
}

// DiffText writes the comparison for people. The summaries are those of the
// sources that are captures.
func DiffText(w io.Writer, palette Palette, result *desync.Result, summaries []analyze.Summary) error {
	result = inFiles(result, summaries)
	names := fileNames(result, summaries)
	p := &diffPage{page: page{Palette: palette}, summaries: summaries, short: shortener(names).Replace}
	p.verdict(result.Verdict, result.Summary)
	if len(result.Matches) == 1 {
		m := &result.Matches[0]
		if m.Summary != result.Summary {
			p.verdict(m.Verdict, m.Summary)
		}
		p.match(m, result.Doubts)
	} else {
		p.notes("Doubts", result.Doubts)
		p.matches(result.Matches)
	}
	p.unknown(result)
	p.sources(result.Sources)
	p.captureAlerts()
	return p.writeTo(w)
}

func (p *diffPage) matches(matches []desync.Match) {
	if len(matches) == 0 {
		return
	}
	chosen, rest := gravestMatches(matches, maxMatchesInText)
	var others []string
	for n, i := range chosen {
		m := &matches[i]
		if n >= maxMatchesInFull || n >= maxAgreeingInFull && m.Verdict == desync.Agree {
			others = append(others, fmt.Sprintf("match %d: %s", i+1, p.short(m.Summary)))
			continue
		}
		p.gap()
		p.line(p.paint(faint, ruler(fmt.Sprintf("match %d of %s", i+1, grouped(len(matches))))))
		p.verdict(m.Verdict, m.Summary)
		p.match(m, nil)
	}
	p.gap()
	p.line(p.paint(faint, ruler("all matches")))
	if rest != "" {
		others = append(others, "and more, which --format json lists: "+rest)
	}
	p.list("Other matches", others)
}

// notes lists sentences of the comparison.
func (p *diffPage) notes(heading string, notes []string) {
	shown, more := firstOf(notes, maxItemsInText)
	items := mapped(shown, p.short)
	if more > 0 {
		items = append(items, andMore(more))
	}
	p.list(heading, items)
}

func andMore(n int) string { return fmt.Sprintf("and %s more, which --format json lists", grouped(n)) }

func ruler(title string) string {
	return "-- " + title + " " + strings.Repeat("-", pageWidth-len(title)-4)
}

func verdictTint(verdict desync.Verdict) tint {
	switch verdict {
	case desync.Agree:
		return green
	case desync.Inconclusive:
		return yellow
	default:
		return red
	}
}

func (p *diffPage) verdict(verdict desync.Verdict, summary string) {
	p.gap()
	for _, line := range wrap(p.short(summary), pageWidth) {
		p.line(p.paint(verdictTint(verdict), line))
	}
}

// match takes the doubts that belong to no match too, if it is the only one.
func (p *diffPage) match(m *desync.Match, doubts []string) {
	var standing table
	for _, fact := range m.Standing() {
		standing.add(unbroken(fact.Label+":"), p.short(fact.Text))
	}
	p.table(standing)
	p.notes("Doubts", slices.Concat(doubts, m.Doubts))
	if len(m.Differences) > 0 {
		first := &m.Differences[0]
		p.gameState(m.State)
		if first.Peers != nil {
			p.peerTable(first)
		}
		// A lane of checksums would only repeat two of the peers.
		if first.Lane >= 0 && first.Lane < len(m.Lanes) && (first.Peers == nil || m.Lanes[first.Lane].Kind != dissect.State) {
			p.ticksAround(&m.Lanes[first.Lane], first.Tick)
		}
		p.evidence(first)
	}
	if m.Advice != "" && (m.Verdict == desync.Desync || m.Advice != p.lastAdvice) {
		p.lastAdvice = m.Advice
		p.heading("What to do next")
		p.paragraph(p.short(m.Advice))
	}
	p.ranges(m)
	p.heading("Compared")
	p.paragraph(p.short(comparedText(m)))
	p.notes("Set aside", setAsideTexts(m.State))
	p.notes("Not checked", m.Unchecked)
	p.notes("Warnings", m.Warnings)
	p.network(m.Directions)
}

func comparedText(m *desync.Match) string {
	text := dissect.Counted(m.Inputs, "input")
	if m.States > 0 {
		text += " and " + dissect.Counted(m.States, "checksum")
	}
	if m.Inputs+m.States == 0 && m.State != nil {
		text = dissect.Counted(m.ComparedTicks, "tick")
	} else if m.Inputs == 0 && m.States > 0 {
		text = dissect.Counted(m.States, "checksum")
	}
	text += " (" + m.Protocol + ")"
	players := mapped(m.Players, func(player desync.Player) string {
		if player.Name == player.ID {
			return player.ID
		}
		return player.Name + glue + "(" + player.ID + ")"
	})
	if len(players) > 0 {
		text += "; players: " + strings.Join(players, ", ")
	}
	return text
}

func (p *diffPage) evidence(d *desync.Difference) {
	var t table
	heading := "Rows to look at"
	for _, v := range d.Views {
		t.add(p.short(dissect.Printable(v.Source)), unbroken(p.location(v)), string(v.Role), valueCell(v, fullWord))
		if p.unitOf(v.Source) == "frame" {
			heading = "Frames to open"
		}
	}
	p.section(heading, t)
}

func (p *diffPage) location(v desync.View) string {
	if v.Frame == 0 {
		return "not there"
	}
	return fmt.Sprintf("%s %d", p.unitOf(v.Source), v.Frame)
}

// unitOf returns what a source's frame numbers count.
func (p *diffPage) unitOf(source string) string {
	if _, isCapture := summaryOf(p.summaries, source); isCapture || source == "" && len(p.summaries) > 0 {
		return "frame"
	}
	return "row"
}

func (p *diffPage) ranges(m *desync.Match) {
	if len(m.Differences) == 1 && m.Differences[0].Count <= 1 {
		p.heading("Every difference")
		p.paragraph("This one alone, of cause " + string(m.Differences[0].Cause) + ".")
		return
	}
	t := table{headings: []string{"ticks", "count", "cause", "player", "at the first tick"}, right: []int{1}}
	for _, d := range m.Differences[:min(len(m.Differences), maxRangesInText)] {
		ticks, count := fmt.Sprint(d.Tick), grouped(d.Count)
		switch {
		case !d.HasTick():
			ticks, count = "-", "-"
		case d.LastTick != d.Tick:
			ticks = fmt.Sprintf("%d to %d", d.Tick, d.LastTick)
		}
		t.add(ticks, count, string(d.Cause), p.short(playerName(m, d.Player)), differenceText(d))
	}
	p.section("Every difference", t)
	if more := len(m.Differences) - maxRangesInText; more > 0 {
		p.paragraph(andMore(more))
	}
}

func playerName(m *desync.Match, id string) string {
	for _, player := range m.Players {
		if player.ID == id {
			return player.Name
		}
	}
	return id
}

func differenceText(d desync.Difference) string {
	switch {
	case d.Cause == desync.Setup && len(d.Changes) > 0:
		return d.Changes[0].Name
	case d.Cause == desync.Altered && len(d.Changes) > 0:
		return changesText(d.Changes)
	default:
		return strings.Join(mapped(d.Views, func(v desync.View) string { return valueCell(v, halfWord) }), " / ")
	}
}

func (p *diffPage) network(directions []desync.Direction) {
	t := table{
		headings: []string{"direction", "sent", "lost", "twice", "reordered", "delay", "95%"},
		right:    []int{1, 2, 3, 4, 5, 6},
	}
	if len(directions) == 0 && len(p.summaries) > 1 {
		p.heading("Network")
		p.paragraph("Loss and delay are not known: no flow was captured at both of its ends.")
	}
	var notes []string
	directions, more := firstOf(directions, maxItemsInText)
	for _, d := range directions {
		name := d.From + " to " + d.To
		lost, twice, reordered := share(d.Lost, d.Sent), grouped(d.Duplicated), grouped(d.Reordered)
		if d.Reliable {
			lost, twice, reordered = "-", "-", "-"
		}
		t.add(name, grouped(d.Sent), unbroken(lost), twice, reordered, unbroken(millis(d.Delay)), unbroken(millis(d.DelayP95)))
		if d.Unmatched > 0 {
			notes = append(notes, fmt.Sprintf("%s holds %s from %s that %s lacks: changed on the way (and then also counted as lost), or missed by that capture.",
				dissect.Printable(d.ToSource), dissect.Counted(d.Unmatched, "packet"), d.From, dissect.Printable(d.FromSource)))
		}
	}
	p.section("Network", t)
	if more > 0 {
		p.paragraph(andMore(more))
	}
	for _, note := range notes {
		p.paragraph(p.short(note))
	}
}

func (p *diffPage) sources(sources []desync.Source) {
	if len(sources) > 0 {
		p.heading("Sources")
	}
	for i, s := range sources {
		facts := []string{"a log"}
		if summary, isCapture := summaryOf(p.summaries, s.Name); isCapture {
			facts[0] = packetsIn(&summary)
		}
		if s.TakenAt != "" {
			facts = append(facts, "taken at "+takenAt(s))
		}
		if i > 0 && s.ClockKnown {
			way := "ahead of"
			if s.ClockOffset < 0 {
				way = "behind"
			}
			facts = append(facts, fmt.Sprintf("clock %s %s %s", span(s.ClockOffset.Abs()), way, p.short(dissect.Printable(sources[0].Name))))
		}
		name, details := dissect.Printable(s.Name), strings.Join(facts, "; ")
		if line := "  " + name + ": " + details; ansi.StringWidth(line) <= pageWidth {
			p.line(line)
			continue
		}
		p.line("  " + name + ":")
		p.hang("    ", details)
	}
}

func takenAt(s desync.Source) string {
	if s.Basis == "" {
		return s.TakenAt
	}
	return s.TakenAt + " (" + s.Basis + ")"
}

// captureAlerts shows what the captures raised by themselves, apart from the
// desyncs that the verdict has covered.
func (p *diffPage) captureAlerts() {
	headed := false
	for _, s := range p.summaries {
		for _, g := range s.Alerts {
			if g.Severity == dissect.Note || strings.HasSuffix(g.Code, ".desync") {
				continue
			}
			if !headed {
				p.heading("Other alerts, with the first of each")
				headed = true
			}
			p.alertGroup(" in "+p.short(dissect.Printable(s.Source)), g, 1)
		}
	}
}
