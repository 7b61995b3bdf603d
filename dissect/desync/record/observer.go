package record

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// AllSamples as [Options.KeepSamples] keeps everything.
const AllSamples = -1

const (
	// MaxMatches bounds the finished matches of an observer that keeps everything.
	MaxMatches = 4096
	// recentMatches bounds them when its history is bounded.
	recentMatches = 256
	// maxNotes bounds each table of what an observer knows of hosts and flows.
	maxNotes = 1 << 16
)

// Options say how much an Observer keeps.
type Options struct {
	// KeepSamples is about how many samples each stream keeps. With 0 it keeps
	// just enough for live alerts, and forgets a match when it ends.
	KeepSamples int
	// KeepPackets records the packets too, which is what pairs flows across captures.
	KeepPackets bool
}

// Observer takes the matches of one capture. It is not safe for concurrent use.
type Observer struct {
	Name    string
	TakenAt netip.AddrPort // by the user's word, if valid; port 0 stands for any
	Pieces  capture.Pieces // its files, if it was rotated
	// Forgotten counts the matches that were given up for MaxMatches.
	Forgotten int
	// SnapLength is the most that the capture kept of a packet that it cut, or 0.
	SnapLength int
	// OnSuspect, if set, is called when a match's values stop being identical.
	OnSuspect func(*Match)
	// OnClose, if set, is called when a match ends.
	OnClose func(*Match)

	unreadReason string
	isLent       bool // runs that were given out refer to its logs
	options      Options
	now          capture.Time
	matches      []*Match
	ended        int
	hostNames    map[netip.AddrPort]string
	ipNames      map[netip.Addr]string // empty where its ports have different names
	losses       map[flowKey]*Losses
	plays        map[Hosts][2]capture.Time // when the last two matches between two hosts began
	newPlays     []play                    // not yet in plays, which few protocols ask for
}

type play struct {
	hosts Hosts
	began capture.Time
}

type flowKey struct {
	transport capture.Transport
	low, high netip.AddrPort
}

func keyOf(f *dissect.Flow) flowKey {
	if f.Ends[1].Compare(f.Ends[0]) < 0 {
		return flowKey{f.Transport, f.Ends[1], f.Ends[0]}
	}
	return flowKey{f.Transport, f.Ends[0], f.Ends[1]}
}

// NewObserver returns an Observer that has seen nothing.
func NewObserver(name string, options Options) *Observer {
	return &Observer{
		Name: dissect.Printable(name), options: options,
		hostNames: map[netip.AddrPort]string{}, ipNames: map[netip.Addr]string{},
		losses: map[flowKey]*Losses{}, plays: map[Hosts][2]capture.Time{},
	}
}

// Advance tells how far the capture's time has come.
func (o *Observer) Advance(now capture.Time) { o.now = now }

// Match starts a match of the named protocol.
func (o *Observer) Match(protocol string, info dissect.MatchInfo) *Match {
	m := &Match{observer: o, Protocol: protocol, info: info}
	o.matches = append(o.matches, m)
	return m
}

// Link starts a record of a flow's packets.
func (o *Observer) Link(flow *dissect.Flow) dissect.Link { return &link{observer: o, flow: flow} }

// Unread counts a packet of a flow that could not be read.
func (o *Observer) Unread(flow *dissect.Flow, reason string) {
	l := o.lossesOf(flow)
	if l.Unread == 0 {
		l.Reason = dissect.Printable(reason)
	}
	l.Unread++
	o.unreadReason = cmp.Or(o.unreadReason, l.Reason)
}

// UnreadReason says why the first packet of any flow could not be read, if one could not.
func (o *Observer) UnreadReason() string { return o.unreadReason }

// Cut counts a packet of a flow that the snap length cut.
func (o *Observer) Cut(flow *dissect.Flow) { o.lossesOf(flow).Cut++ }

// lossesOf returns the count for a flow's current run, or its next one.
func (o *Observer) lossesOf(flow *dissect.Flow) *Losses {
	key := keyOf(flow)
	if o.losses[key] == nil {
		if len(o.losses) >= maxNotes {
			clear(o.losses)
		}
		o.losses[key] = &Losses{}
	}
	return o.losses[key]
}

// takeLosses returns what a flow has lost since this was last asked.
func (o *Observer) takeLosses(flow *dissect.Flow) Losses {
	l := o.losses[keyOf(flow)]
	if l == nil {
		return Losses{}
	}
	delete(o.losses, keyOf(flow))
	return *l
}

// NameHost gives the host at an address a name for people.
func (o *Observer) NameHost(address netip.AddrPort, name string) {
	if name == "" || len(o.hostNames) >= maxNotes {
		return
	}
	name = dissect.Printable(name)
	before, isRenamed := o.hostNames[address]
	o.hostNames[address] = name
	if known, ok := o.ipNames[address.Addr()]; ok && known != name && (!isRenamed || known != before) {
		name = ""
	}
	o.ipNames[address.Addr()] = name
}

// HostName returns the name given to an address, or else the only one given to its IP.
func (o *Observer) HostName(address netip.AddrPort) string {
	if name, ok := o.hostNames[address]; ok {
		return name
	}
	return o.ipNames[address.Addr()]
}

// Runs returns all that the observer holds now. They stay valid as it goes on.
func (o *Observer) Runs() (runs []*Run) {
	o.isLent = true
	for _, m := range o.matches {
		runs = append(runs, m.Runs(AllSamples)...)
	}
	return runs
}

func (o *Observer) notePlay(flow *dissect.Flow, at capture.Time) {
	if len(o.newPlays) >= maxNotes {
		o.newPlays = slices.Delete(o.newPlays, 0, maxNotes/2)
	}
	o.newPlays = append(o.newPlays, play{HostsOf(flow), at})
}

// playBegan reports whether a match between a flow's hosts began in a stretch of time.
func (o *Observer) playBegan(flow *dissect.Flow, from, to capture.Time) bool {
	if len(o.plays) >= maxNotes {
		clear(o.plays)
	}
	for _, p := range o.newPlays {
		o.plays[p.hosts] = [2]capture.Time{p.began, o.plays[p.hosts][0]}
	}
	o.newPlays = o.newPlays[:0]
	starts := o.plays[HostsOf(flow)]
	return slices.ContainsFunc(starts[:], func(at capture.Time) bool { return from < at && at < to })
}

// forgetEnded drops finished matches beyond what history allows: the oldest,
// or if all samples are wanted, the shortest that showed no conflict.
func (o *Observer) forgetEnded() {
	o.ended++
	keepsAll, allowed := o.options.KeepSamples == AllSamples, min(o.options.KeepSamples, recentMatches)
	if keepsAll {
		allowed = MaxMatches
	}
	if o.ended <= allowed+len(o.matches)/4 { // so that forgetting is rare
		return
	}
	limit := math.MaxInt
	if keepsAll {
		worths := make([]int, 0, o.ended)
		for _, m := range o.matches {
			if m.closed {
				worths = append(worths, m.worth())
			}
		}
		slices.Sort(worths)
		limit = worths[o.ended-allowed-1]
	}
	o.matches = slices.DeleteFunc(o.matches, func(m *Match) bool {
		if !m.closed || o.ended <= allowed || m.worth() > limit {
			return false
		}
		o.ended--
		if keepsAll && m.samples > 0 {
			o.Forgotten++
		}
		return true
	})
}
