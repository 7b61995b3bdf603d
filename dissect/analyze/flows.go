package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	maxClaimedFlows = 4096
	maxOtherFlows   = 16384
	idleUDP         = 10 * time.Minute
	idleTCP         = 4 * time.Hour
	idleSweepEvery  = time.Minute
)

// flow is the engine's state of one conversation. What every packet needs
// stands first, here and in a layer, so that it shares few lines of the cache.
type flow struct {
	// paths remember the flow, by side, since hashing two addresses costs more
	// than decoding a packet.
	paths    [2]*capture.Path
	resigner dissect.Resigner // its decoder, if it is one
	// isRecognised means that a game's protocol has claimed it, or that a layer
	// has shown its messages. TLS with no keys is other traffic.
	isRecognised   bool
	hasData, ended [2]bool
	isClosed       bool

	last            capture.Time
	usedAt          time.Duration // a reading of Capture.trafficWatch
	payloads, bytes int
	series          [2][]series // by side

	layer      // the lowest
	firstFrame int
	unread     []unread
}

// flowKey has no padding, and so is hashed in one step.
type flowKey struct {
	low, high netip.Addr
	rest      uint64 // the transport and the ports
}

func keyOf(transport capture.Transport, a, b netip.AddrPort) flowKey {
	if a.Compare(b) > 0 {
		a, b = b, a
	}
	return flowKey{a.Addr(), b.Addr(), uint64(transport)<<32 | uint64(a.Port())<<16 | uint64(b.Port())}
}

// flowTable finds a payload's flow.
type flowTable struct {
	all        map[flowKey]*flow
	claimed    map[*dissect.Flow]*layer
	recognised int
}

// find returns nil for a new flow.
func (t *flowTable) find(p *capture.Path) (f *flow, from dissect.Side) {
	f, isKnown := p.Memo.(*flow)
	if !isKnown {
		return t.lookUp(p)
	}
	if p == f.paths[1] {
		from = 1
	}
	return f, from
}

func (t *flowTable) lookUp(p *capture.Path) (f *flow, from dissect.Side) {
	f = t.all[keyOf(p.Transport, p.Src, p.Dst)]
	if f == nil {
		return nil, 0
	}
	if p.Src != f.info.Ends[0] {
		from = 1
	}
	f.forgetPath(from)
	p.Memo, f.paths[from] = f, p
	return f, from
}

func (f *flow) forgetPath(side dissect.Side) {
	if path := f.paths[side]; path != nil {
		path.Memo, f.paths[side] = nil, nil
	}
}

func (t *flowTable) sorted(order func(a, b *flow) int) []*flow {
	return slices.SortedFunc(maps.Values(t.all), order)
}

func byFirstFrame(a, b *flow) int { return cmp.Compare(a.firstFrame, b.firstFrame) }

// lastUse lets flows be sorted without a look at each, which would miss the cache.
type lastUse struct {
	at         time.Duration
	firstFrame int
	flow       *flow
}

// payload takes each datagram or run of TCP bytes from the decoder.
func (c *Capture) payload(p *capture.Payload) {
	f, from := c.flows.find(p.Path)
	if p.Incomplete {
		c.incomplete(f, from, p)
		return
	}
	if f != nil && p.Start && f.hasData[from] { // the ports serve a new connection
		c.closeFlow(f)
		f, from = nil, 0
	}
	if f != nil && f.resigner != nil && !p.Truncated {
		c.setPacket(f, from, p)
		if f.resigner.Resigns(&c.packet) {
			c.closeFlow(f)
			f, from = nil, 0
		}
	}
	if f == nil {
		if p.End && len(p.Data) == 0 {
			return
		}
		f = c.openFlow(p)
	}
	f.last, f.usedAt, f.hasData[from] = p.Time, c.traffic, true
	f.payloads++
	f.bytes += len(p.Data)
	if p.Truncated {
		c.tally.truncated++
		c.recorder.Cut(&f.info)
		c.notice(truncatedAlert, c.tally.whyTruncated())
		if p.Transport == capture.UDP {
			return
		}
	}

	c.setPacket(f, from, p)
	c.take(&f.layer, &c.packet)
	if c.held > maxHeldBytes {
		c.makeRoom()
	}
	if p.End {
		f.ended[from] = true
		if f.ended[from.Other()] {
			c.closeFlow(f)
		}
	}
}

func (c *Capture) setPacket(f *flow, from dissect.Side, p *capture.Payload) {
	to := &c.packet
	to.Flow, to.From, to.Frame, to.Time = &f.info, from, p.Frame, p.Time
	to.Data, to.Direction, to.Gap, to.End = p.Data, p.Direction, p.Gap, p.End
	to.Health = p.Health
}

// incomplete passes on a datagram that lacks fragments. Without the first one
// it has no ports, and goes to the latest flow between its hosts that cares.
func (c *Capture) incomplete(f *flow, from dissect.Side, p *capture.Payload) {
	c.tally.incomplete++
	if p.Src.Port() == 0 && p.Dst.Port() == 0 {
		f, from = c.latestBetween(p.Src.Addr(), p.Dst.Addr())
	}
	if f == nil {
		return
	}
	c.setPacket(f, from, p)
	if watcher, ok := f.decoder.(dissect.FragmentWatcher); ok {
		c.current = &f.layer
		watcher.Incomplete(&c.packet)
	} else if f.probe != nil && len(f.probe.incomplete) < maxHeldDatagrams {
		f.probe.incomplete = append(f.probe.incomplete, c.copyPacket(&f.layer, &c.packet))
	}
}

func (c *Capture) latestBetween(src, dst netip.Addr) (latest *flow, from dissect.Side) {
	const maxLooks = 256
	for _, list := range [][]*layer{c.timers, c.waiting} {
		for _, l := range list[max(0, len(list)-maxLooks):] {
			f := l.flow
			_, cares := f.decoder.(dissect.FragmentWatcher)
			if f.info.Transport != capture.UDP || !cares && f.probe == nil || latest != nil && f.last < latest.last {
				continue
			}
			for side := range dissect.Side(2) {
				if f.info.Ends[side].Addr() == src && f.info.Ends[side.Other()].Addr() == dst {
					latest, from = f, side
				}
			}
		}
	}
	return latest, from
}

func (c *Capture) openFlow(p *capture.Payload) *flow {
	t := &c.flows
	if t.all == nil {
		t.all, t.claimed = map[flowKey]*flow{}, map[*dissect.Flow]*layer{}
	}
	if t.recognised >= maxClaimedFlows {
		c.closeLeastUsed(true, maxClaimedFlows)
	}
	if len(t.all)-t.recognised >= maxOtherFlows {
		c.closeLeastUsed(false, maxOtherFlows)
	}
	f := &flow{firstFrame: p.Frame}
	f.layer = layer{flow: f, info: dissect.Flow{Source: c.name, Pieces: c.self.Pieces, Transport: p.Transport, Ends: [2]netip.AddrPort{p.Src, p.Dst}, IsWhole: p.Start}}
	t.all[keyOf(p.Transport, p.Src, p.Dst)] = f
	return f
}

func (t *flowTable) recognise(f *flow) {
	if !f.isRecognised {
		f.isRecognised = true
		t.recognised++
	}
}

// closeLeastUsed makes room by closing half of the claimed or the other flows.
func (c *Capture) closeLeastUsed(claimed bool, limit int) {
	kind := map[bool]string{true: "recognised", false: "unrecognised"}[claimed]
	c.notice(limitAlert, fmt.Sprintf("more than %d %s flows are open at once; those idle for longest are closed", limit, kind))
	uses := make([]lastUse, 0, limit)
	for _, f := range c.flows.all {
		if f.isRecognised == claimed {
			uses = append(uses, lastUse{f.usedAt, f.firstFrame, f})
		}
	}
	slices.SortFunc(uses, func(a, b lastUse) int { return cmp.Or(cmp.Compare(a.at, b.at), a.firstFrame-b.firstFrame) })
	for _, use := range uses[:len(uses)/2] {
		c.closeFlow(use.flow)
	}
}

func (c *Capture) closeIdleFlows() {
	if (c.traffic - c.sweptAt).Abs() < idleSweepEvery {
		return
	}
	c.sweptAt = c.traffic
	var idle []*flow
	for _, f := range c.flows.all {
		if silence := c.traffic - f.usedAt; silence > idleTCP || silence > idleUDP && f.info.Transport == capture.UDP {
			idle = append(idle, f)
		}
	}
	slices.SortFunc(idle, byFirstFrame)
	for _, f := range idle {
		c.closeFlow(f)
	}
}

// closeFlow ends the layers from the bottom, since a Carrier may still deliver.
func (c *Capture) closeFlow(f *flow) {
	var facts []string
	var keyLog string
	for l := range f.layers() {
		c.lastChance(l)
		if l.decoder == nil {
			break
		}
		c.current = l
		l.decoder.Close(c.now)
		if finder, ok := l.decoder.(dissect.FactFinder); ok {
			facts = append(facts, finder.Facts()...)
		}
		if holder, ok := l.decoder.(dissect.KeyHolder); ok {
			keyLog += holder.KeyLog()
		}
	}
	c.flushUnread(f)
	c.tally.flow(f, facts, keyLog)
	for l := range f.layers() {
		delete(c.flows.claimed, &l.info)
		l.decoder = nil
	}
	if f.isRecognised {
		c.flows.recognised--
	}
	delete(c.flows.all, keyOf(f.info.Transport, f.info.Ends[0], f.info.Ends[1]))
	f.forgetPath(0)
	f.forgetPath(1)
	f.resigner, f.series, f.isClosed = nil, [2][]series{}, true
}
