package desync

import (
	"net/netip"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const maxReplyTimes = 64 // kept for each side of a link

// link is the record behind a dissect.Link.
type link struct {
	source  *Recorder
	match   *localMatch
	flow    *dissect.Flow
	streams []*stream
	latest  dissect.Place
	packets [2]packetLog
	// sentHere and cameHere count each side's packets by the direction that
	// the capture recorded for them.
	sentHere, cameHere [2]int
	replies            [2][]time.Duration
}

func (l *link) Packet(p *dissect.Packet, identity []byte) {
	l.latest = p.Place
	if l.match != nil && l.match.watch.suspect {
		l.match.watch.touch(l.source, p.Place)
	}
	switch p.Direction {
	case capture.Outbound:
		l.sentHere[p.From]++
	case capture.Inbound:
		l.cameHere[p.From]++
	}
	if l.source.options.SeveralCaptures {
		l.packets[p.From].add(p.Time, uint32(xxhash.Sum64(identity)))
	}
}

func (l *link) Reply(p *dissect.Packet, delay time.Duration) {
	if len(l.replies[p.From]) < maxReplyTimes {
		l.replies[p.From] = append(l.replies[p.From], delay)
	}
}

// inputs returns the streams of inputs that a side has sent.
func (l *link) inputs(from dissect.Side) []*stream {
	return slices.DeleteFunc(slices.Clone(l.streams), func(s *stream) bool {
		return s.From != from || s.Kind != dissect.Input || s.samples.total == 0
	})
}

func (l *link) namedInputs(from dissect.Side) []*stream {
	return slices.DeleteFunc(l.inputs(from), func(s *stream) bool { return s.Player == "" })
}

// carriesRelayed reports whether a side of the link passes on others' inputs.
func (l *link) carriesRelayed(from dissect.Side) bool {
	return slices.ContainsFunc(l.inputs(from), func(s *stream) bool { return s.Relayed })
}

// sideAt returns the one end that is at an address. Port 0 stands for any.
func (l *link) sideAt(address netip.AddrPort) (side dissect.Side, ok bool) {
	isAt := func(end netip.AddrPort) bool {
		return end == address || address.Port() == 0 && end.Addr() == address.Addr()
	}
	first, second := isAt(l.flow.Ends[0]), isAt(l.flow.Ends[1])
	if second {
		side = 1
	}
	return side, first != second
}
