// Package evidence merges the peers' captures into one pcapng file for
// Wireshark: an interface for each peer, one clock, and the findings as packet
// comments.
package evidence

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/redact"
)

const (
	// maxAlerts bounds the alerts of each code that become comments.
	maxAlerts   = 10_000
	maxComments = 16 // of one packet
	// signature begins the file's first comment.
	signature = "tickshark diff: "
)

// IsEvidence reports whether a file was written by [Notes.Write].
func IsEvidence(content *io.SectionReader) bool {
	return strings.HasPrefix(capture.FirstComment(content), signature)
}

// packetKey names a packet as a desync.View does.
type packetKey struct {
	source string
	frame  int
}

// note is an alert as a comment.
type note struct{ code, text string }

// Notes gathers, while a job runs, what is needed to write its evidence.
type Notes struct {
	job *job.Job
	// allPackets keeps the packets that belong to no match, too.
	allPackets bool
	peers      []*peer
	named      map[string]*peer
	alerts     map[packetKey][]note
	counts     map[string]int
}

// New returns the Notes of a job that has not yet run.
func New(j *job.Job, allPackets bool) *Notes {
	return &Notes{job: j, allPackets: allPackets, named: map[string]*peer{}, alerts: map[packetKey][]note{}, counts: map[string]int{}}
}

func (n *Notes) peer(source string) *peer {
	p := n.named[source]
	if p == nil {
		guarded := n.job.Protocols()
		if n.job.Options.ShowSecrets {
			guarded = nil
		}
		p = &peer{name: dissect.Printable(source), redactor: redact.New(guarded), wanted: map[capture.Route]bool{}}
		n.named[source] = p
	}
	return p
}

// Forget gives up what is noted of a capture's frames before one, which the
// evidence will not hold.
func (n *Notes) Forget(source string, frame int) {
	p := n.peer(source)
	p.redactor.Forget(frame)
	for key, notes := range n.alerts {
		if key.source != p.name || key.frame >= frame {
			continue
		}
		delete(n.alerts, key)
		for _, note := range notes {
			n.counts[note.code] = min(n.counts[note.code], maxAlerts) - 1
		}
	}
}

// Observer returns what the job must be run with.
func (n *Notes) Observer() analyze.Observer {
	return analyze.Observer{
		Packet:  func(source string, p *capture.Packet) { n.peer(source).redactor.Packet(p) },
		Message: func(m *dissect.Message) { n.peer(m.Flow.Source).redactor.Message(m) },
		Alert:   n.alert,
	}
}

func (n *Notes) alert(a dissect.Alert) {
	p := n.peer(a.Flow.Source)
	p.redactor.Alert(a)
	n.counts[a.Code]++
	if n.counts[a.Code] <= maxAlerts {
		key := packetKey{p.name, a.Frame}
		n.alerts[key] = append(n.alerts[key], note{a.Code, fmt.Sprintf("%s %s: %s", a.Severity, a.Code, a.Text)})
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

// Write merges the captures once the job has run, and warns through the job of
// what its user should know before passing the file on.
func (n *Notes) Write(w io.Writer, result *desync.Result, summaries []analyze.Summary) error {
	for _, m := range result.Matches {
		for _, flow := range m.Flows {
			n.peer(flow.Source).want(flow)
		}
	}
	short := report.Shortener(result)
	for i, c := range n.job.Captures {
		p := n.peer(c.Name)
		n.peers, p.pieces = append(n.peers, p), c.Pieces
		for _, flow := range summaries[i].Flows {
			p.redactor.Flow(&flow.Flow)
			if p.wanted[routeOf(&flow.Flow, 0)] {
				p.keyLog += flow.KeyLog
			}
		}
		source, err := c.Reopen()
		if err != nil {
			return err
		}
		defer source.Close()
		p.source, p.label, p.offset, p.keepsAll = source, short(p.name), p.in(result).ClockOffset, n.allPackets
		if err := p.advance(); err != nil {
			return err
		}
	}
	if err := n.merge(w, result); err != nil {
		return err
	}
	n.warn(result)
	return nil
}

func (n *Notes) warn(result *desync.Result) {
	warnf := func(format string, args ...any) { n.job.Warn(fmt.Sprintf(format, args...)) }
	for _, p := range n.peers {
		if p.written == 0 && p.others > 0 {
			warnf("no packet of %s belongs to a match, so the evidence has none of them; --all-packets keeps them", p.name)
			continue
		}
		if first := result.Sources[0].Name; p.name != first && !p.in(result).ClockKnown {
			warnf("the clock of %s cannot be aligned with that of %s, so the evidence keeps its times", p.name, first)
		}
		if removed := p.redactor.Removed(); removed != "" {
			warnf("the evidence of %s has %s; --show-secrets keeps all", p.label, removed)
		}
		if n.allPackets && p.others > 0 {
			warnf("the evidence includes %d packets of %s that belong to no match; look at it before you pass it on", p.others, p.name)
		}
	}
	switch {
	case !slices.ContainsFunc(n.peers, func(p *peer) bool { return p.keyLog != "" }):
	case n.job.Options.ShowSecrets:
		warnf("the evidence holds the TLS keys of the match's connections, with which anyone can read them")
	default:
		warnf("the evidence holds no TLS keys, so its receiver cannot read the match; --show-secrets adds those of the match's connections")
	}
	for _, code := range slices.Sorted(maps.Keys(n.counts)) {
		if count := n.counts[code]; count > maxAlerts {
			warnf("the evidence has comments for the first %d of %d %s alerts", maxAlerts, count, code)
		}
	}
}

func (n *Notes) merge(w io.Writer, result *desync.Result) error {
	proofs, short := proofs(result), report.Shortener(result)
	comments := []string{signature + short(n.verdict(result))}
	out := capture.NewMergedWriter(w, comments[0])
	for _, p := range n.peers { // so that the interfaces are numbered as the files were given
		if !p.ended {
			if err := out.Declare(p.label, p.next.Link); err != nil {
				return err
			}
		}
		if n.job.Options.ShowSecrets {
			if err := out.WriteKeys(p.keyLog); err != nil {
				return err
			}
		}
	}
	for p := n.earliest(); p != nil; p, comments = n.earliest(), comments[:0] {
		key := packetKey{p.name, p.next.Frame}
		// Merging renumbers the frames, and the findings cite the old numbers.
		file, frame := p.pieces.Locate(p.name, key.frame)
		origin := fmt.Sprintf("[%s frame %d]", p.folderless(file), frame)
		before := len(comments)
		said := slices.Clip(proofs[key])
		for _, note := range n.alerts[key] {
			said = append(said, note.text)
		}
		for _, text := range said[:min(len(said), maxComments-len(comments))] {
			comments = append(comments, short(text)+" "+origin)
		}
		if len(comments) == before {
			comments = append(comments, origin)
		}
		comments = append(comments, p.redaction...)
		if err := out.WriteFrom(p.label, &p.next, comments...); err != nil {
			return err
		}
		p.written++
		if err := p.advance(); err != nil {
			return err
		}
	}
	return out.Close()
}

// earliest returns the peer whose packet is next, or nil when all have ended.
func (n *Notes) earliest() (earliest *peer) {
	for _, p := range n.peers {
		if !p.ended && (earliest == nil || p.next.Time < earliest.next.Time) {
			earliest = p
		}
	}
	return earliest
}

func (n *Notes) verdict(result *desync.Result) string {
	var text strings.Builder
	text.WriteString(result.Summary)
	for _, p := range n.peers {
		if p.offset != 0 {
			fmt.Fprintf(&text, " The times of %s are moved by %+.6f s.", p.name, -p.offset.Seconds())
		}
	}
	return text.String()
}
