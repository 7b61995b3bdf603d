package analyze

import (
	"iter"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// maxUnread bounds the unread places that wait for a flow's protocol to be known.
const maxUnread = 256

// layer is one level of a flow. The lowest takes the flow's payloads, and each
// other one takes what the Carrier below it delivers.
type layer struct {
	flow         *flow
	decoder      dissect.Decoder // nil until it is claimed, and after it is closed
	messages     int
	below, above *layer
	info         dissect.Flow
	probe        *probe // nil unless packets are held
	// skip is the number of packets to pass over before the next attempt at
	// recognition, and rejections the number of failed attempts.
	skip, rejections int
	// A message that waited for an earlier one is listed at the packet that
	// released it, and not at the one that brought it. latest holds that packet
	// by side and channel, and released by side, for the last one delivered.
	latest   [2][]dissect.Place
	released [2]dissect.Place
	unknown  *dissect.Flow // under which its unclaimed packets are shown
}

// unread is a call of Output.Unread.
type unread struct {
	at     dissect.Place
	reason string
}

// layers goes through the flow from the bottom, with any that are added meanwhile.
func (f *flow) layers() iter.Seq[*layer] {
	return func(yield func(*layer) bool) {
		for l := &f.layer; l != nil; l = l.above {
			if !yield(l) {
				return
			}
		}
	}
}

// top returns the highest layer that has been claimed, or else the lowest.
func (f *flow) top() *layer {
	l := &f.layer
	for l.above != nil && l.above.decoder != nil {
		l = l.above
	}
	return l
}

// take passes a packet to the layer's protocol, or looks for one.
func (c *Capture) take(l *layer, p *dissect.Packet) {
	if l.decoder == nil {
		c.consider(l, p)
		return
	}
	c.current = l
	if l.below != nil {
		l.release(p)
	}
	l.decoder.Decode(p)
}

func (l *layer) release(p *dissect.Packet) {
	l.released[p.From] = p.Place
	if p.Delivery == dissect.Unsequenced {
		return
	}
	for len(l.latest[p.From]) <= int(p.Channel) {
		l.latest[p.From] = append(l.latest[p.From], dissect.Place{})
	}
	if latest := &l.latest[p.From][p.Channel]; p.Frame > latest.Frame {
		*latest = p.Place
	} else {
		l.released[p.From] = *latest
	}
}

// listed returns the place at which a message of this layer is listed.
func (l *layer) listed(at dissect.Place) dissect.Place {
	if released := &l.released[at.From]; at.Frame < released.Frame {
		at.Frame, at.Time = released.Frame, released.Time
	}
	return at
}

// stack puts a layer on one that a Carrier has claimed.
func (c *Capture) stack(l *layer, carrier dissect.Carrier) {
	above := &layer{info: l.info, flow: l.flow, below: l}
	above.info.Protocol, above.info.Over = "", dissect.Layer(l.info.Protocol)
	above.info.IsEncrypted = l.info.IsEncrypted || above.info.Over == dissect.TLS
	l.above = above
	carrier.Carry(func(p *dissect.Packet) {
		p.Flow = &above.info
		c.take(above, p)
		c.current = l
	})
}

// passOver gives up a packet that no protocol wants. One that a Carrier
// delivered goes back to it.
func (c *Capture) passOver(l *layer, p *dissect.Packet) {
	if p.End && len(p.Data) == 0 {
		return
	}
	if c.observer.Unclaimed != nil {
		c.observer.Unclaimed(p)
	}
	if l.below == nil {
		c.showUnknown(l, p)
		return
	}
	l.release(p)
	p.Place = l.listed(p.Place)
	p.Flow = &l.below.info
	c.current = l.below
	l.below.decoder.(dissect.Carrier).Show(p)
}

// unread passes a doubt to the comparison under the flow of the game's
// protocol. A Carrier's doubts therefore wait until that is known.
func (c *Capture) unread(f *flow, at dissect.Place, reason string) {
	if len(f.unread) < maxUnread {
		f.unread = append(f.unread, unread{at, reason})
	}
	if f.top().above == nil {
		c.flushUnread(f)
	}
}

func (c *Capture) flushUnread(f *flow) {
	for _, u := range f.unread {
		c.recorder.Unread(&f.info, u.reason)
	}
	f.unread = f.unread[:0]
}

// runsOn reports whether a protocol can take the packets of a flow.
func runsOn(info *dissect.Info, f *dissect.Flow) bool {
	if f.Over == "" || f.Over == dissect.TLS {
		return slices.Contains(info.Transports, f.Transport) && info.Name != string(f.Over)
	}
	return slices.Contains(info.Over, f.Over)
}

// leadsTo reports whether a protocol is a layer on which the target can run,
// directly or through another.
func (a *Analysis) leadsTo(from, target int, transport capture.Transport) bool {
	if !a.infos[from].Carries || from == target {
		return false
	}
	above := dissect.Flow{Transport: transport, Over: dissect.Layer(a.infos[from].Name)}
	for i := range a.infos {
		if runsOn(&a.infos[i], &above) && (i == target || a.leadsTo(i, target, transport)) {
			return true
		}
	}
	return false
}

// route returns the protocols that can take a flow on the way to the target.
func (a *Analysis) route(f *dissect.Flow, target int) (set protocolSet) {
	for i := range a.infos {
		if runsOn(&a.infos[i], f) && (i == target || a.leadsTo(i, target, f.Transport)) {
			set |= 1 << i
		}
	}
	return set
}
