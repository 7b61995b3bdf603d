package report

import (
	"cmp"
	"io"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

type diffJSON struct {
	Verdict desync.Verdict   `json:"verdict"`
	Summary string           `json:"summary"`
	Doubts  []string         `json:"doubts"`
	Sources []sourceJSON     `json:"sources"`
	Matches []matchJSON      `json:"matches"`
	Flows   []sharedFlowJSON `json:"flows"`
	Guess   *guessJSON       `json:"guess"`
}

type sourceJSON struct {
	Name        rawText        `json:"name"`
	Files       []rawText      `json:"files,omitempty"` // of a rotated capture
	ClockOffset float64        `json:"clock_offset_s"`
	ClockKnown  bool           `json:"clock_known"`
	TakenAt     string         `json:"taken_at,omitempty"`
	Basis       string         `json:"basis,omitempty"`
	Alerts      map[string]int `json:"alerts"`
}

type matchJSON struct {
	Protocol    string           `json:"protocol"`
	Verdict     desync.Verdict   `json:"verdict"`
	Summary     string           `json:"summary"`
	Advice      string           `json:"advice"`
	Players     []playerJSON     `json:"players"`
	Compared    comparedJSON     `json:"compared"`
	Complete    bool             `json:"complete"`
	Coverage    float64          `json:"coverage"`
	Ticks       ticksJSON        `json:"ticks"`
	Doubts      []string         `json:"doubts"`
	Unchecked   []string         `json:"unchecked"`
	Warnings    []string         `json:"warnings"`
	First       *differenceJSON  `json:"first"`
	Differences []differenceJSON `json:"differences"`
	Directions  []directionJSON  `json:"directions"`
	State       *stateJSON       `json:"state,omitempty"`
}

type playerJSON struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type comparedJSON struct {
	Inputs int `json:"inputs"`
	States int `json:"states"`
}

type ticksJSON struct {
	Compared int `json:"compared"`
	Held     int `json:"held"`
}

type peersJSON struct {
	Names []string      `json:"names"`
	Rows  []peerRowJSON `json:"rows"`
}

type peerRowJSON struct {
	Tick   int64     `json:"tick"`
	Values []*string `json:"values"`
	Odd    []bool    `json:"odd"`
}

type differenceJSON struct {
	Tick       *int64       `json:"tick"`
	LastTick   *int64       `json:"last_tick"`
	Count      int          `json:"count"`
	Player     string       `json:"player"`
	Cause      desync.Cause `json:"cause"`
	Summary    string       `json:"summary"`
	Blame      desync.Blame `json:"blame"`
	OddOneOut  *rawText     `json:"odd_one_out"`
	Peers      *peersJSON   `json:"peers,omitempty"`
	Views      []viewJSON   `json:"views"`
	Changes    []changeJSON `json:"changes"`
	Hop        string       `json:"hop,omitempty"`
	LastAgreed *int64       `json:"last_agreed_tick,omitempty"`
}

type viewJSON struct {
	Source rawText     `json:"source"`
	Frame  *int        `json:"frame"`
	Time   *string     `json:"time"`
	Role   desync.Role `json:"role"`
	Value  string      `json:"value"`
}

type changeJSON struct {
	Name     string `json:"name"`
	From     string `json:"from"`
	To       string `json:"to"`
	Cosmetic bool   `json:"cosmetic"`
}

type directionJSON struct {
	From       string  `json:"from"`
	To         string  `json:"to"`
	FromSource rawText `json:"from_source"`
	ToSource   rawText `json:"to_source"`
	Reliable   bool    `json:"reliable"`
	Sent       int     `json:"sent"`
	Lost       int     `json:"lost"`
	Duplicated int     `json:"duplicated"`
	Reordered  int     `json:"reordered"`
	Unmatched  int     `json:"unmatched"`
	Delay      float64 `json:"delay_ms"`
	DelayP95   float64 `json:"delay_p95_ms"`
}

// DiffJSON writes the comparison as one object. The summaries are those of the
// sources that are captures.
func DiffJSON(w io.Writer, result *desync.Result, summaries []analyze.Summary) error {
	return writeJSON(w, newDiffJSON(result, summaries))
}

func newDiffJSON(result *desync.Result, summaries []analyze.Summary) diffJSON {
	result = inFiles(result, summaries)
	return diffJSON{
		Verdict: result.Verdict, Summary: result.Summary, Doubts: orEmpty(result.Doubts),
		Sources: mapped(result.Sources, func(s desync.Source) sourceJSON {
			summary, _ := summaryOf(summaries, s.Name)
			return sourceJSON{
				Name: rawText(s.Name), Files: filesJSON(summary.Pieces), ClockOffset: s.ClockOffset.Seconds(), ClockKnown: s.ClockKnown,
				TakenAt: s.TakenAt, Basis: s.Basis, Alerts: alertCounts(summary.Alerts),
			}
		}),
		Matches: mapped(result.Matches, newMatchJSON),
		Flows:   mapped(result.Flows, newSharedFlowJSON), Guess: newGuessJSON(result.Guess),
	}
}

// summaryOf takes any file of a capture, and reports false for a log.
func summaryOf(summaries []analyze.Summary, source string) (analyze.Summary, bool) {
	for _, s := range summaries {
		if slices.Contains(mapped(s.Pieces.Names(s.Source), dissect.Printable), dissect.Printable(source)) {
			return s, true
		}
	}
	return analyze.Summary{}, false
}

func newMatchJSON(m desync.Match) matchJSON {
	match := matchJSON{
		Protocol: m.Protocol, Verdict: m.Verdict, Summary: m.Summary, Advice: m.Advice,
		Players:  mapped(m.Players, func(p desync.Player) playerJSON { return playerJSON{ID: p.ID, Name: p.Name} }),
		Compared: comparedJSON{Inputs: m.Inputs, States: m.States},
		Complete: m.Complete, Coverage: m.Coverage(), Ticks: ticksJSON{Compared: m.ComparedTicks, Held: m.HeldTicks},
		Doubts: orEmpty(m.Doubts), Unchecked: orEmpty(m.Unchecked), Warnings: orEmpty(m.Warnings),
		Differences: mapped(m.Differences, newDifferenceJSON),
		Directions:  mapped(m.Directions, newDirectionJSON),
		State:       newStateJSON(m.State),
	}
	if len(match.Differences) > 0 {
		match.First = &match.Differences[0]
	}
	return match
}

func newDifferenceJSON(d desync.Difference) differenceJSON {
	difference := differenceJSON{
		Count: d.Count, Player: d.Player, Cause: d.Cause, Summary: d.Summary, Hop: d.Hop, LastAgreed: d.LastAgreed,
		Blame: cmp.Or(d.Blame, desync.BlameUnknown),
		Views: mapped(d.Views, newViewJSON),
		Changes: mapped(d.Changes, func(c desync.Change) changeJSON {
			return changeJSON{Name: c.Name, From: c.From, To: c.To, Cosmetic: c.Cosmetic}
		}),
	}
	if d.HasTick() {
		difference.Tick, difference.LastTick = &d.Tick, &d.LastTick
	}
	if d.OddOneOut != "" {
		difference.OddOneOut = new(rawText(d.OddOneOut))
	}
	if d.Peers != nil {
		difference.Peers = &peersJSON{Names: d.Peers.Peers, Rows: mapped(d.Peers.Rows, newPeerRowJSON)}
	}
	return difference
}

func newPeerRowJSON(r desync.PeerRow) peerRowJSON {
	row := peerRowJSON{Tick: r.Tick, Values: make([]*string, len(r.Cells)), Odd: make([]bool, len(r.Cells))}
	for i, cell := range r.Cells {
		row.Odd[i] = cell.Odd
		if cell.Value != "" {
			row.Values[i] = &cell.Value
		}
	}
	return row
}

func newViewJSON(v desync.View) viewJSON {
	view := viewJSON{Source: rawText(v.Source), Time: timeOrNull(v.Time), Role: v.Role, Value: v.Value}
	if v.Frame != 0 {
		view.Frame = &v.Frame
	}
	return view
}

func newDirectionJSON(d desync.Direction) directionJSON {
	return directionJSON{
		From: d.From, To: d.To, FromSource: rawText(d.FromSource), ToSource: rawText(d.ToSource), Reliable: d.Reliable,
		Sent: d.Sent, Lost: d.Lost, Duplicated: d.Duplicated, Reordered: d.Reordered, Unmatched: d.Unmatched,
		Delay: dissect.Milliseconds(d.Delay), DelayP95: dissect.Milliseconds(d.DelayP95),
	}
}
