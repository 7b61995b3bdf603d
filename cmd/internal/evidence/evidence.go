// Package evidence merges the peers' captures into one pcapng file for
// Wireshark: an interface for each peer, one clock, and the findings as packet
// comments.
package evidence

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	// maxAlerts bounds the alerts of each code that become comments.
	maxAlerts   = 10_000
	maxComments = 16 // of one packet
)

// packetKey names a packet as a desync.View does.
type packetKey struct {
	source string
	frame  int
}

// Notes gathers what is to be said about packets. The zero Notes is empty.
type Notes struct {
	alerts map[packetKey][]string
	counts map[string]int
}

// Alert notes an alert. It fits [analyze.Observer].
func (n *Notes) Alert(a dissect.Alert) {
	if n.alerts == nil {
		n.alerts, n.counts = map[packetKey][]string{}, map[string]int{}
	}
	if n.counts[a.Code]++; n.counts[a.Code] <= maxAlerts {
		key := packetKey{dissect.Printable(a.Flow.Source), a.Frame}
		n.alerts[key] = append(n.alerts[key], fmt.Sprintf("%s %s: %s", a.Severity, a.Code, a.Text))
	}
}

// proofs returns a comment for each frame that shows a difference.
func proofs(result *desync.Result) map[packetKey][]string {
	comments := map[packetKey][]string{}
	for _, m := range result.Matches {
		for i, d := range m.Differences {
			label := "later"
			if i == 0 {
				label = "first"
			}
			for _, v := range d.Views {
				key := packetKey{v.Source, v.Frame}
				comments[key] = append(comments[key], fmt.Sprintf("%s desync, %s %s here: %s", label, v.Role, v.Value, d.Summary))
			}
		}
	}
	return comments
}

// peer is a capture that is being merged.
type peer struct {
	name    string
	label   string // of its interface
	source  capture.Source
	offset  time.Duration
	secrets *secrets
	next    capture.Packet
	ended   bool
}

func (p *peer) advance() error {
	err := p.source.Next(&p.next)
	if _, damaged := errors.AsType[*capture.DamageError](err); damaged || errors.Is(err, io.EOF) {
		p.ended = true
		return nil
	}
	if p.next.Time != 0 { // 0 is a packet with no timestamp
		p.next.Time = max(0, p.next.Time.Add(-p.offset))
	}
	return err
}

// Write merges the captures of a job that has run, and warns through the job
// of what its user should know before passing the file on.
func (n *Notes) Write(w io.Writer, j *job.Job, result *desync.Result, summaries []analyze.Summary) error {
	var peers []*peer
	for i, c := range j.Captures {
		hidden, err := secretsOf(j, &summaries[i])
		if err != nil {
			return err
		}
		source, err := c.Reopen()
		if err != nil {
			return err
		}
		defer source.Close()
		p := &peer{name: dissect.Printable(c.Name), source: source, offset: result.Sources[i].ClockOffset, secrets: hidden}
		p.label = report.Shortener(result)(c.Name)
		if err := p.advance(); err != nil {
			return err
		}
		peers = append(peers, p)
	}
	if err := n.merge(capture.NewWriter(w), peers, result); err != nil {
		return err
	}
	for i, p := range peers {
		if i > 0 && !result.Sources[i].ClockKnown {
			j.Warn(fmt.Sprintf("the clock of %s cannot be aligned with that of %s, so the evidence keeps its times", p.name, peers[0].name))
		}
		if p.secrets.cut > 0 {
			j.Warn(fmt.Sprintf("the evidence has only the headers of %d packets of %s, which may hold passwords; --show-secrets keeps them whole", p.secrets.cut, p.name))
		}
		if other := summaries[i].OtherFlows; other > 0 {
			j.Warn(fmt.Sprintf("the evidence includes what else %s holds (unrecognised flows: %d); look at it before you pass it on", p.name, other))
		}
	}
	for code, count := range n.counts {
		if count > maxAlerts {
			j.Warn(fmt.Sprintf("the evidence has comments for the first %d of %d %s alerts", maxAlerts, count, code))
		}
	}
	return nil
}

func (n *Notes) merge(out *capture.Writer, peers []*peer, result *desync.Result) error {
	for _, p := range peers { // so that the interfaces are numbered as the files were given
		if !p.ended {
			if err := out.Declare(p.label, p.next.Link); err != nil {
				return err
			}
		}
	}
	proofs, short := proofs(result), report.Shortener(result)
	comments := []string{short(verdictComment(peers, result))}
	for ; ; comments = comments[:0] {
		var earliest *peer
		for _, p := range peers {
			if !p.ended && (earliest == nil || p.next.Time < earliest.next.Time) {
				earliest = p
			}
		}
		if earliest == nil {
			return out.Close()
		}
		packet := earliest.next
		key := packetKey{earliest.name, packet.Frame}
		for _, said := range [][]string{proofs[key], n.alerts[key]} {
			for _, text := range said[:min(len(said), maxComments-len(comments))] {
				// Merging renumbers the frames, and the findings cite the old numbers.
				comments = append(comments, short(fmt.Sprintf("%s [%s frame %d]", text, key.source, key.frame)))
			}
		}
		earliest.secrets.remove(&packet)
		if err := out.WriteFrom(earliest.label, &packet, comments...); err != nil {
			return err
		}
		if err := earliest.advance(); err != nil {
			return err
		}
	}
}

func verdictComment(peers []*peer, result *desync.Result) string {
	var text strings.Builder
	fmt.Fprintf(&text, "tickshark diff: %s", result.Summary)
	for _, p := range peers {
		if p.offset != 0 {
			fmt.Fprintf(&text, " The times of %s are moved by %+.6f s.", p.name, -p.offset.Seconds())
		}
	}
	return text.String()
}
