// Package record is the first stage of the comparison. It stores what the
// protocols report of each capture, and gives it out as runs that never change.
package record

import (
	"net/netip"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// ShortestMatch is the least time from one match's setup to the next's.
const ShortestMatch = 2 * time.Second

// Session is a protocol's claim that some runs of one observer are one match.
// If Info.Guessed is set, the claim is no proof.
type Session struct {
	Protocol string
	Info     dissect.MatchInfo
	Names    map[string]string // of players
	IsOpen   bool              // more may come
}

// Run is a stretch of one flow in which the observer cannot have missed the
// end of one match and the start of another.
type Run struct {
	Observer *Observer
	Session  *Session
	Flow     *dissect.Flow
	// Follows is the run that was broken off to begin this one, or nil.
	Follows *Run
	Streams []*Stream
	Packets Packets
	Extent
	// Now is how far the observer's time had come when the run was given out.
	Now capture.Time
	// Replies holds how long each side took to answer, for the first answers.
	Replies [2][]time.Duration
	Losses
}

// Extent is the first and the last packet of a run. Time may have stepped
// between them, but frames only rise.
type Extent struct {
	FirstFrame, LastFrame int
	Start, End            capture.Time
	Passed                int // packets, recorded or not
	// ResumedAt is the last frame, up to the first tick, before which the capture
	// may lack a whole match. It is 0 if there is none.
	ResumedAt int
	// flagged has, for each side, a bit for each capture.Direction of its packets.
	flagged [2]uint8
}

// Outbound returns the side whose packets the capture's flags show as leaving, if
// they are consistent.
func (e *Extent) Outbound() (side dissect.Side, ok bool) {
	const in, out = 1 << capture.Inbound, 1 << capture.Outbound
	if e.flagged == [2]uint8{in, out} {
		return 1, true
	}
	return 0, e.flagged == [2]uint8{out, in}
}

// Losses counts the packets of a flow that gave no sightings.
type Losses struct {
	Unread int    // that the protocol could not read
	Reason string // for the first of those
	Cut    int    // by the snap length
}

// Stream is one player's sightings of one kind on one direction of a run.
type Stream struct {
	dissect.StreamInfo
	Run *Run
	Sightings
	Contradictions []Contradiction
	CutOff         *CutOff
}

// Contradiction is a protocol's finding that a player's messages about a tick
// cannot all be true.
type Contradiction struct {
	Tick   int64
	Reason string
}

// CutOff is the last tick before the peers differ by design.
type CutOff struct {
	Last   int64
	Reason string
}

// Origin is the side that the values come from. An echo travels against them.
func (s *Stream) Origin() dissect.Side { return originOf(&s.StreamInfo) }

func originOf(info *dissect.StreamInfo) dissect.Side {
	if info.Kind == dissect.Echo {
		return info.From.Other()
	}
	return info.From
}

// Sender returns the address that the values come from.
func (s *Stream) Sender() netip.AddrPort { return s.Run.Flow.Ends[s.Origin()] }

// Receiver returns the address that the values go to.
func (s *Stream) Receiver() netip.AddrPort { return s.Run.Flow.Ends[s.Origin().Other()] }

// IsOwnInput reports whether a named player's inputs come from its own host.
func (s *Stream) IsOwnInput() bool { return s.Kind == dissect.Input && !s.Relayed && s.Player != "" }

// Span is a range of ticks or frames, with both ends.
type Span struct{ First, Last int64 }

// Shifted returns the span moved by n.
func (s Span) Shifted(n int64) Span { return Span{s.First + n, s.Last + n} }

// MostlyOverlaps reports whether over half of the shorter span lies in the
// other. One that takes over from another repeats only a little of it.
func (s Span) MostlyOverlaps(t Span) bool {
	common := min(s.Last, t.Last) - max(s.First, t.First)
	return common >= 0 && common >= min(s.Last-s.First, t.Last-t.First)/2
}

// Ticks returns the range of the run's ticks, if it has any.
func (r *Run) Ticks() (ticks Span, ok bool) {
	for _, s := range r.Streams {
		switch {
		case s.Kind == dissect.Setup:
		case ok:
			ticks = Span{min(ticks.First, s.Lowest), max(ticks.Last, s.Highest)}
		default:
			ticks, ok = Span{s.Lowest, s.Highest}, true
		}
	}
	return ticks, ok
}

// IsBeside reports whether two runs of one observer went on side by side.
func (r *Run) IsBeside(other *Run) bool {
	frames := func(r *Run) Span { return Span{int64(r.FirstFrame), int64(r.LastFrame)} }
	return r.Observer == other.Observer && frames(r).MostlyOverlaps(frames(other))
}

// SideAt returns the one end that is at an address. Port 0 stands for any.
func (r *Run) SideAt(address netip.AddrPort) (side dissect.Side, ok bool) {
	isAt := func(end netip.AddrPort) bool {
		return end == address || address.Port() == 0 && end.Addr() == address.Addr()
	}
	first, second := isAt(r.Flow.Ends[0]), isAt(r.Flow.Ends[1])
	if second {
		side = 1
	}
	return side, first != second
}

// Hosts is the IP addresses of a flow, in order.
type Hosts [2]netip.Addr

// HostsOf returns the IP addresses of a flow.
func HostsOf(f *dissect.Flow) Hosts {
	low, high := f.Ends[0].Addr(), f.Ends[1].Addr()
	if high.Less(low) {
		return Hosts{high, low}
	}
	return Hosts{low, high}
}
