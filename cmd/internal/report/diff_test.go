package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/cmd/internal/picture"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// drawn returns a result as text, JSON and HTML.
func drawn(t *testing.T, result *desync.Result) (text, json, html string) {
	t.Helper()
	summaries := []analyze.Summary{{Source: "a.pcap"}, {Source: "b.pcap"}}
	var out [3]strings.Builder
	for _, err := range []error{
		DiffText(&out[0], false, result, summaries), DiffJSON(&out[1], result, summaries), DiffHTML(&out[2], result, summaries, &picture.Album{}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return out[0].String(), out[1].String(), out[2].String()
}

func holds(t *testing.T, report string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(report, part) {
			t.Errorf("%q is not in\n%s", part, report)
		}
	}
}

func TestEveryFormatGivesTheStandingAndThePeers(t *testing.T) {
	peers := &desync.PeerTable{Rows: []desync.PeerRow{{Tick: 7}}}
	for i := range 16 {
		peers.Peers = append(peers.Peers, fmt.Sprint("peer", i))
		peers.Rows[0].Cells = append(peers.Rows[0].Cells, desync.PeerCell{Value: "0xaaaaaaaa"})
	}
	peers.Rows[0].Cells[14], peers.Rows[0].Cells[15] = desync.PeerCell{}, desync.PeerCell{Value: "0xbbbbbbbb", Odd: true}
	text, json, html := drawn(t, &desync.Result{Verdict: desync.Desync, Summary: "Desync.", Doubts: []string{"c.pcap joined no match"}, Matches: []desync.Match{{
		Verdict: desync.Desync, Summary: "Desync.", ComparedTicks: 999, HeldTicks: 1000, Doubts: []string{"a packet is unread"},
		Differences: []desync.Difference{{Cause: desync.State, Tick: 7, Blame: desync.BlameGame, OddOneOut: "peer15", Peers: peers, Lane: -1}},
	}}})
	holds(t, text, "Desync.\n  Blame:        the game\n  Odd one out:  peer15\n  Coverage:     99% (999 of 1,000 ticks), not complete\n",
		"joined no match", "is unread", "0xbbbbbbbb *")
	if slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return len(line) > pageWidth }) {
		t.Errorf("a line is too long:\n%s", text)
	}
	holds(t, json, `"blame":"game","odd_one_out":"peer15"`, `"complete":false,"coverage":0.999`, `null,"0xbbbbbbbb"]`, `"doubts":["c.pcap`)
	header, _, _ := strings.Cut(html, "</header>")
	holds(t, header, "<dd>the game", "<dd>peer15", "<dd>99%", "joined no match", "is unread")
	holds(t, html, `majority"><code>0xbbbbbbbb`)
}

type sides [2]desync.View

func (s sides) Left() desync.View      { return s[0] }
func (s sides) Right() desync.View     { return s[1] }
func (sides) Changes() []desync.Change { return nil }

func TestAFrameStandsUnderTheFileThatHoldsIt(t *testing.T) {
	var rows []desync.Row
	for i, holder := range []string{"b.pcap", "b.pcap", "a.pcap"} {
		rows = append(rows, desync.Row{Tick: int64(i), Sides: sides{{Source: "a.pcap", Frame: 10 + i}, {Source: holder, Frame: 20 + i}}})
	}
	text, _, html := drawn(t, &desync.Result{Matches: []desync.Match{{
		Verdict: desync.Desync, Differences: []desync.Difference{{Tick: 2}},
		Lanes: []desync.Lane{{Left: "sent", Right: "received", Rows: slices.Values(rows)}},
	}}})
	for _, report := range []string{text, html} {
		holds(t, report, "sent (a.pcap)", "received (b.pcap)", "22 in a.pcap")
	}
}

func TestManyMatchesMakeAShortReport(t *testing.T) {
	matches := slices.Repeat([]desync.Match{{Verdict: desync.Agree, Summary: "The peers agree."}}, 5000)
	matches[4000] = desync.Match{Verdict: desync.Inconclusive, Summary: "Inconclusive, this one."}
	text, _, html := drawn(t, &desync.Result{Matches: matches})
	holds(t, text, "match 4001 of 5,000", "this one", "4,970 agree")
	holds(t, html, "this one", "4,980 agree")
	if lines := strings.Count(text, "\n"); lines > 100 {
		t.Errorf("the report has %d lines", lines)
	}
}
