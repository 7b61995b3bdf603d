package analyze

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// What a Summary lists; beyond these it only counts.
const (
	maxListedFlows  = 4096
	maxBusiestFlows = 10
	maxExamples     = 5
	maxRoster       = 4096
)

// Summary is what one capture held.
type Summary struct {
	Source              string
	Pieces              capture.Pieces // its files, if it was rotated
	Packets             int
	Bytes               int64
	FirstTime, LastTime capture.Time // 0 if no packet has a timestamp
	Dropped             int          // by the kernel
	Truncated           int          // payloads cut by the snap length
	Incomplete          int          // datagrams that lack fragments
	Undecodable         int          // packets with an unknown link type or broken headers

	Messages map[string]int // by protocol
	Alerts   []AlertGroup   // the gravest first
	Roster   []dissect.Host

	// Flows lists the first 4096 recognised flows that have ended, and
	// RecognisedFlows counts them all.
	Flows           []FlowSummary
	RecognisedFlows int
	// OtherFlows and OtherPayloads count the traffic that no protocol claimed,
	// and Busiest lists the ten largest such flows. One whose layer delivered
	// nothing, such as TLS with no keys, has its Protocol and Facts.
	OtherFlows, OtherPayloads int
	Busiest                   []FlowSummary
	// Added describes the protocols of [Options.Protocols].
	Added []dissect.Info
}

// FlowSummary is what one flow carried.
type FlowSummary struct {
	dissect.Flow
	FirstFrame int
	Payloads   int // datagrams, or TCP segments with data
	Bytes      int
	Messages   int
	Facts      []string // safe for a terminal
	Series     []Series
	KeyLog     string // the TLS keys that opened it, which are secrets
	// IsLayer means that Protocol is a layer, whose messages no protocol has claimed.
	IsLayer bool
}

// AlertGroup is all the alerts of one code.
type AlertGroup struct {
	Code     string
	Severity dissect.Severity
	Count    int
	Examples []dissect.Alert // the first five
}

// tally gathers a Summary.
type tally struct {
	packets                                     int
	bytes                                       int64
	first, last                                 capture.Time
	dropped, truncated, incomplete, undecodable int
	isRedacted                                  bool // the last packet that was cut short

	messages map[string]int
	alerts   []AlertGroup
	roster   []dissect.Host
	onRoster map[netip.AddrPort]int

	flows, busiest                        []FlowSummary
	recognised, otherFlows, otherPayloads int
}

// Summary sums up the capture so far. It counts a flow once that has ended, so
// it is complete only after Close.
func (c *Capture) Summary() Summary {
	t := &c.tally
	s := Summary{
		Source: c.name, Pieces: c.recorder.Pieces, Packets: t.packets, Bytes: t.bytes, FirstTime: t.first, LastTime: t.last,
		Dropped: t.dropped, Truncated: t.truncated, Incomplete: t.incomplete, Undecodable: t.undecodable,
		Messages: map[string]int{}, Alerts: slices.Clone(t.alerts), Roster: slices.Clone(t.roster),
		Flows: slices.Clone(t.flows), RecognisedFlows: t.recognised,
		OtherFlows: t.otherFlows, OtherPayloads: t.otherPayloads, Busiest: slices.Clone(t.busiest),
		Added: slices.Clone(c.analysis.infos[:len(c.analysis.options.Protocols)]),
	}
	maps.Copy(s.Messages, t.messages)
	for _, l := range c.flows.claimed {
		if l.isCounted() {
			s.Messages[l.info.Protocol] += l.messages
		}
	}
	gravity := []dissect.Severity{dissect.Error, dissect.Warning, dissect.Note}
	slices.SortStableFunc(s.Alerts, func(a, b AlertGroup) int {
		return slices.Index(gravity, a.Severity) - slices.Index(gravity, b.Severity)
	})
	slices.SortFunc(s.Flows, func(a, b FlowSummary) int { return a.FirstFrame - b.FirstFrame })
	return s
}

func (t *tally) whyTruncated() string {
	if t.isRedacted {
		return "tickshark cut packets that may hold secrets when it wrote this file, so they cannot be decoded; whoever has the captures can write it again with --show-secrets"
	}
	return "the snap length cut packets short, so they cannot be decoded in full; capture again with -s 0"
}

func (t *tally) packet(p *capture.Packet) {
	if len(p.Data) < p.Length {
		t.isRedacted = p.IsRedacted
	}
	if t.first == 0 {
		t.first = p.Time
	}
	if p.Time != 0 {
		t.last = p.Time
	}
	t.packets++
	t.bytes += int64(p.Length)
}

func (t *tally) countMessages(protocol string, count int) {
	if t.messages == nil {
		t.messages = map[string]int{}
	}
	t.messages[protocol] += count
}

func (t *tally) alert(a dissect.Alert) {
	i := slices.IndexFunc(t.alerts, func(g AlertGroup) bool { return g.Code == a.Code })
	if i < 0 {
		i = len(t.alerts)
		t.alerts = append(t.alerts, AlertGroup{Code: a.Code, Severity: a.Severity})
	}
	group := &t.alerts[i]
	group.Count++
	if group.Count <= maxExamples {
		group.Examples = append(group.Examples, a)
	}
}

// host reports whether the roster had room.
func (t *tally) host(h dissect.Host) bool {
	if i, ok := t.onRoster[h.Address]; ok {
		t.roster[i] = h
		return true
	}
	if len(t.roster) >= maxRoster {
		return false
	}
	if t.onRoster == nil {
		t.onRoster = map[netip.AddrPort]int{}
	}
	t.onRoster[h.Address] = len(t.roster)
	t.roster = append(t.roster, h)
	return true
}

// isCounted leaves out a Carrier that has only handed its messages up.
func (l *layer) isCounted() bool { return l.decoder != nil && (l.above == nil || l.messages > 0) }

// flow counts a flow that has ended.
func (t *tally) flow(f *flow, facts []string, keyLog string) {
	s := FlowSummary{Flow: f.top().info, FirstFrame: f.firstFrame, Payloads: f.payloads, Bytes: f.bytes, IsLayer: f.top().above != nil}
	s.KeyLog = keyLog
	for _, fact := range facts {
		s.Facts = append(s.Facts, dissect.Printable(fact))
	}
	if !f.isRecognised {
		t.otherFlows++
		t.otherPayloads += f.payloads
		at, _ := slices.BinarySearchFunc(t.busiest, s, func(a, b FlowSummary) int {
			return cmp.Or(b.Payloads-a.Payloads, a.FirstFrame-b.FirstFrame)
		})
		if at < maxBusiestFlows {
			t.busiest = slices.Insert(t.busiest[:min(len(t.busiest), maxBusiestFlows-1)], at, s)
		}
		return
	}
	for l := range f.layers() {
		if l.isCounted() {
			s.Messages += l.messages
			t.countMessages(l.info.Protocol, l.messages)
		}
	}
	t.recognised++
	if t.recognised > maxListedFlows {
		return
	}
	for side, all := range f.series {
		for _, series := range all {
			s.Series = append(s.Series, series.summary(f.info.Ends[side]))
		}
	}
	slices.SortStableFunc(s.Series, func(a, b Series) int { return cmp.Compare(a.Name, b.Name) })
	t.flows = append(t.flows, s)
}
