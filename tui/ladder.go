package tui

import (
	"slices"

	"github.com/tickshark/tickshark/tui/internal/history"
	"github.com/tickshark/tickshark/tui/internal/screen"
)

// ladderLane returns the selected lane from the capture that the cursor stands
// in, or else from the one that shows it best.
func (p *timelinePane) ladderLane() *history.Lane {
	l := p.lanes[p.selected]
	if here := l.in(p.History.Sources[p.cursor.Source]); here != nil && p.player.mode == paused && p.cursor.lead == 0 {
		return here
	}
	return l.Lane
}

// rungs returns up to n messages of the selected peer on each side of the
// cursor. The past begins with the newest.
func (p *timelinePane) rungs(n int) (past, future []history.Pos) {
	lane := p.ladderLane()
	source, address := lane.Source, lane.Address
	after := p.frameAfterCursor(source)
	return source.Conversation(address, after-1, history.Backward, n), source.Conversation(address, after, history.Forward, n)
}

// climb moves the cursor to the selected peer's next packet.
func (p *timelinePane) climb(d history.Direction) {
	const enough = 64 // to get past the messages of one packet
	past, future := p.rungs(enough)
	rungs := future
	if d == history.Backward && len(past) > 0 {
		rungs = slices.DeleteFunc(slices.Clone(past), func(at history.Pos) bool { return at.Frame == past[0].Frame })
	} else if d == history.Backward {
		return
	}
	if len(rungs) > 0 {
		p.jumpOnLadder(rungs[0])
	}
}

// jumpOnLadder keeps the selected lane, so that the ladder does not turn round.
func (p *timelinePane) jumpOnLadder(to history.Pos) {
	p.choose(p.selected)
	p.jump(to)
	p.jumps = p.cursor.jumps
}

// drawLadder shows who sent what to whom around the cursor, with the selected peer on the left.
func (p *timelinePane) drawLadder(a screen.Area) {
	lane := p.ladderLane()
	title := "messages of " + p.laneLabel(p.lanes[p.selected])
	if len(p.History.Sources) > 1 {
		title += " in " + p.sourceName(lane.Source.Name)
	}
	a = rule(a, title)
	past, future := p.rungs(a.H)
	past = past[:min(len(past), max(a.H-len(future), a.H/2+1))]
	slices.Reverse(past)
	rungs := slices.Concat(past, future)
	rungs = rungs[:min(len(rungs), a.H)]

	rows, names := make([]history.Row, len(rungs)), make([]string, len(rungs))
	timeWidth, nameWidth := 0, 0
	for i, at := range rungs {
		rows[i], _ = p.History.Row(at)
		other := rows[i].Message.Src()
		if other == lane.Address {
			other = rows[i].Message.Dst()
		}
		names[i] = p.peer(other, lane.Address, a.W > 120)
		timeWidth, nameWidth = max(timeWidth, len(p.clock(rows[i].Time))), max(nameWidth, screen.Width(names[i]))
	}
	nameWidth = min(nameWidth, a.W/5)
	for y := range rows {
		r, line := &rows[y], a.Line(y)
		drawSpans(line, 0, 0, p.markOf(r))
		line.Sub(1, 0, timeWidth, 1).Right(0, faint, p.clock(r.Time))
		rung := line.Sub(timeWidth+2, 0, min(a.W-timeWidth-nameWidth-4, 140), 1)
		p.drawRung(rung, r, r.Message.Src() == lane.Address)
		line.Text(timeWidth+3+rung.W, 0, plain, shorten(names[y], nameWidth))
		line.OnClick(func(int, int) { p.jumpOnLadder(r.Pos) })
	}
	if len(past) > 0 {
		a.Line(len(past) - 1).Paint(selected)
	}
}

func (p *timelinePane) drawRung(a screen.Area, r *history.Row, isSent bool) {
	style := p.protocolStyle(r.Message.Flow.Protocol)
	a.Fill(style, "─")
	text := a.Inset(2)
	if summary := " " + r.Message.Summary() + " "; isSent {
		a.Text(0, 0, style, "├")
		text.Text(0, 0, plain, summary)
		a.Right(0, style, "►│")
	} else {
		a.Text(0, 0, style, "│◄")
		text.Right(0, plain, summary)
		a.Right(0, style, "┤")
	}
}
