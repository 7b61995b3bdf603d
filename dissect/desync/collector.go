package desync

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// AllSamples as [Options.KeepSamples] keeps everything.
const AllSamples = -1

const (
	// maxEndedMatches bounds the finished matches that a source keeps when its
	// history is bounded.
	maxEndedMatches = 256
	// maxComparedMatches bounds them when it is not.
	maxComparedMatches = 4096
	maxHostNames       = 4096
)

// Options configure a Collector.
type Options struct {
	// KeepSamples is about how many samples each stream keeps. With 0 it keeps
	// just enough for live alerts, and forgets a match when it ends.
	KeepSamples int
	// SeveralCaptures makes links record their packets, which is what pairs
	// flows across captures.
	SeveralCaptures bool
}

// Collector gathers the samples of all sources. It is not safe for concurrent use.
type Collector struct {
	options Options
	sources []*Recorder
}

// NewCollector returns an empty Collector.
func NewCollector(options Options) *Collector { return &Collector{options: options} }

// Capture adds a capture. If takenAt is valid, it is the host that took it;
// port 0 stands for any. Desyncs that this capture proves by itself are passed
// to alert.
func (c *Collector) Capture(name string, takenAt netip.AddrPort, alert func(dissect.Alert)) *Recorder {
	r := &Recorder{name: dissect.Printable(name), options: c.options, takenAt: takenAt, alert: alert}
	c.sources = append(c.sources, r)
	return r
}

// Log adds a peer's log. Its streams take a nil Link, and are compared with
// those of other logs.
func (c *Collector) Log(name string) dissect.Match {
	r := &Recorder{name: dissect.Printable(name), options: Options{KeepSamples: AllSamples}, isLog: true}
	c.sources = append(c.sources, r)
	return r.Match("log", dissect.MatchInfo{})
}

// Recorder takes the matches of one capture.
type Recorder struct {
	name    string
	options Options
	isLog   bool
	takenAt netip.AddrPort
	alert   func(dissect.Alert)

	matches      []*localMatch
	ended        int
	unread       int
	hasForgotten bool
	hostNames    map[netip.AddrPort]string
	now          capture.Time

	suspects []*localMatch // matches whose samples have just disagreed
	due      bool          // a suspect has new samples
}

// Match starts a match of the named protocol.
func (r *Recorder) Match(protocol string, info dissect.MatchInfo) dissect.Match {
	m := &localMatch{source: r, protocol: protocol, info: info}
	r.matches = append(r.matches, m)
	return m
}

// Link starts a record of a flow's packets.
func (r *Recorder) Link(flow *dissect.Flow) dissect.Link {
	return &link{source: r, flow: flow}
}

// Unread counts a packet of a flow that could not be read.
func (r *Recorder) Unread(dissect.Place, string) { r.unread++ }

// NameHost gives the host at an address a name for people.
func (r *Recorder) NameHost(address netip.AddrPort, name string) {
	if r.hostNames == nil {
		r.hostNames = map[netip.AddrPort]string{}
	}
	if name != "" && len(r.hostNames) < maxHostNames {
		r.hostNames[address] = dissect.Printable(name)
	}
}

// hostName finds the name given to this address, or else the only one given to its IP.
func (r *Recorder) hostName(address netip.AddrPort) string {
	if name, ok := r.hostNames[address]; ok {
		return name
	}
	found := ""
	for other, name := range r.hostNames {
		if other.Addr() != address.Addr() {
			continue
		}
		if found != "" && found != name {
			return ""
		}
		found = name
	}
	return found
}

// forgetEnded drops finished matches beyond what history allows: the oldest,
// or if all samples are wanted, the shortest.
func (r *Recorder) forgetEnded(last *localMatch) {
	allowed := min(r.options.KeepSamples, maxEndedMatches)
	if r.options.KeepSamples == AllSamples {
		allowed = maxComparedMatches
	}
	if r.ended++; r.ended <= allowed+len(r.matches)/8 {
		return
	}
	if r.options.KeepSamples == AllSamples {
		slices.SortStableFunc(r.matches, func(a, b *localMatch) int { return a.samples - b.samples })
		r.warnOfForgetting(last)
	}
	r.matches = slices.DeleteFunc(r.matches, func(m *localMatch) bool {
		forget := m.closed && r.ended > allowed
		if forget {
			r.ended--
		}
		return forget
	})
}

func (r *Recorder) warnOfForgetting(last *localMatch) {
	if r.hasForgotten || r.alert == nil || len(last.links) == 0 {
		return
	}
	r.hasForgotten = true
	at := last.links[0].latest
	at.Flow = last.links[0].flow
	r.alert(dissect.Alert{
		Place: at, Code: "capture.limit", Severity: dissect.Warning,
		Text: fmt.Sprintf("the capture holds more than %d matches; the shortest are not compared", maxComparedMatches),
	})
}

// localMatch is a match as one source shows it.
type localMatch struct {
	source   *Recorder
	protocol string
	info     dissect.MatchInfo
	names    map[string]string
	links    []*link
	streams  []*stream
	closed   bool
	// isUnplaced marks one flow of a crowd, whose fellows cannot be told.
	isUnplaced bool

	start, end capture.Time // of its samples
	samples    int
	watch      watch
}

func (m *localMatch) Stream(l dissect.Link, info dissect.StreamInfo) dissect.Stream {
	s := &stream{StreamInfo: info, match: m}
	s.samples.keep = m.source.options.KeepSamples
	if l != nil {
		s.link = l.(*link)
		if s.link.match == nil {
			s.link.match = m
			m.links, m.watch.lastEnrolled = append(m.links, s.link), m.source.now
		}
		s.link.streams = append(s.link.streams, s)
	}
	m.streams = append(m.streams, s)
	m.watch.enrol(s)
	return s
}

func (m *localMatch) Update(info dissect.MatchInfo) { m.info = info }

func (m *localMatch) Name(player, name string) {
	if m.names == nil {
		m.names = map[string]string{}
	}
	m.names[player] = dissect.Printable(name)
}

func (m *localMatch) Close() {
	if m.closed {
		return
	}
	m.closed = true
	if m.watch.suspect {
		m.check()
		m.watch.suspect = false
	}
	m.watch.end()
	m.source.forgetEnded(m)
}
