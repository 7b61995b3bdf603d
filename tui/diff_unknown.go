package tui

import (
	"fmt"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

func hasUnknown(r *desync.Result) bool { return r.Guess != nil || len(r.Flows) > 0 }

// unknownNotes are what the comparison says of captures with no recognised game.
func (p *diffPane) unknownNotes() []span {
	notes := []span{verdictLooks[p.Result.Verdict], {p.brief(p.Result.Summary), plain}}
	for _, text := range doubtSentences(p.Result.Doubts) {
		notes = append(notes, span{p.brief(text), warning})
	}
	if g := p.Result.Guess; g != nil {
		notes = append(notes, span{"A guess, under an inferred layout that may be wrong", strong}, span{p.brief(g.Summary), warning},
			span{"To save the layout, check it, and get a verdict:", plain})
		for _, command := range g.Commands {
			notes = append(notes, span{command, strong})
		}
	}
	for _, f := range p.Result.Flows {
		notes = append(notes, span{fmt.Sprintf("Unknown flow: %s %s <> %s", f.Transport, f.Ends[0], f.Ends[1]), strong},
			span{p.brief(fmt.Sprintf("In %s and %s; %s changed on the way.", f.Sources[0], f.Sources[1], dissect.Counted(f.ChangedCount, "packet"))), plain})
		for _, d := range f.Directions {
			notes = append(notes, span{p.brief(directionText(d)), plain})
		}
	}
	return notes
}

func directionText(d desync.Direction) string {
	text := fmt.Sprintf("%s → %s: %s sent", d.From, d.To, count(d.Sent))
	if !d.Reliable {
		text += fmt.Sprintf(", %d lost, %d duplicated, %d reordered", d.Lost, d.Duplicated, d.Reordered)
	}
	return text + ", delay " + milliseconds(d.Delay)
}
