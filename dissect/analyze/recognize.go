package analyze

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/tickshark/tickshark/dissect"
)

// Limits on what is held while the protocols make up their minds.
const (
	maxHeldDatagrams = 128
	maxHeldSegments  = 4096 // a TCP peer may write a byte at a time
	maxHeldPerFlow   = 256 << 10
	maxHeldBytes     = 16 << 20
	maxUndecided     = 30 * time.Second
	packetOverhead   = 96 // what holding a packet costs beyond its data
	maxSparePackets  = 8
)

// A rejected flow is tried again, since a game may follow other traffic: from
// its very next payload at first, and then after passing over some.
const (
	eagerRetries = 16
	retrySkip    = 64
)

// protocolSet has a bit for each index into Analysis.protocols.
type protocolSet uint64

func (s protocolSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// probe is a flow's attempt at being recognised.
type probe struct {
	packets    []dissect.Packet
	incomplete []dissect.Packet
	bytes      int
	candidates protocolSet
	forced     protocolSet // at most one
	hold       *hold
	began      time.Duration // a reading of Capture.watch
	askedAgain bool          // once its hold ran out
}

// consider takes a payload of a flow that no protocol has claimed.
func (c *Capture) consider(l *layer, p *dissect.Packet) {
	if l.skip > 0 {
		l.skip--
		c.passOver(l, p)
		return
	}
	if l.probe == nil {
		l.probe = &probe{packets: c.sparePackets, hold: c.order.hold(p.Place), began: c.watch.At(c.now)}
		c.sparePackets = nil
		l.probe.candidates, l.probe.forced = c.analysis.candidates(&l.info)
	}
	held := c.copyPacket(l, p)
	isFirstOfSide := !slices.ContainsFunc(l.probe.packets, func(q dissect.Packet) bool { return q.From == p.From })
	if l.rejections > 0 && isFirstOfSide && (l.info.IsStream() || l.below != nil) {
		held.Gap = true
	}
	l.probe.packets = append(l.probe.packets, held)

	count, limit := len(l.probe.packets), maxHeldDatagrams
	if l.info.IsStream() {
		limit = maxHeldSegments
	}
	full := count >= limit || l.probe.bytes >= maxHeldPerFlow+count*packetOverhead
	// Each question reads every held packet, so they thin out as the pile grows.
	if full || count%(1+count/32) == 0 {
		c.ask(l, full)
	}
	if count == 1 && l.probe != nil {
		c.waiting = append(c.waiting, l)
	}
}

func (c *Capture) copyPacket(l *layer, p *dissect.Packet) dissect.Packet {
	l.probe.bytes += len(p.Data) + packetOverhead
	c.held += len(p.Data) + packetOverhead
	held := *p
	held.Data = bytes.Clone(p.Data)
	return held
}

// candidates returns the protocols to ask about a flow. Where the user named
// one, they are the layers that may lie under it, and forced takes the flow if
// none of those does.
func (a *Analysis) candidates(f *dissect.Flow) (set, forced protocolSet) {
	for _, end := range f.Ends {
		target, isNamed := a.forced[port{f.Transport, end.Port()}]
		if !isNamed {
			continue
		}
		route := a.route(f, target)
		if route == 0 { // the named protocol is a layer below
			break
		}
		forced = route & (1 << target)
		if forced == 0 {
			forced = 1 << (bits.Len64(uint64(route)) - 1)
		}
		return route &^ forced, forced
	}
	for i := range a.infos {
		if runsOn(&a.infos[i], f) {
			set |= 1 << i
		}
	}
	return set, 0
}

// ask puts the held packets to the remaining candidates, rank by rank. While
// one is undecided, those of a lower rank wait.
func (c *Capture) ask(l *layer, final bool) {
	p := l.probe
	question := dissect.Probe{Flow: &l.info, Packets: p.packets, Final: final}
	for _, rank := range c.analysis.ranks {
		for left := p.candidates & rank; left != 0; left &= left - 1 {
			i := left.first()
			switch answer := c.dissectors[i].Recognize(question); {
			case answer == dissect.Yes:
				c.claim(l, i, question)
				return
			case answer == dissect.No || final:
				p.candidates &^= 1 << i
			}
		}
		if p.candidates&rank != 0 {
			return
		}
	}
	if p.forced == 0 {
		c.reject(l)
		return
	}
	question.Forced = true
	if i := p.forced.first(); c.dissectors[i].Recognize(question) != dissect.Maybe || final {
		c.claim(l, i, question)
	}
}

func (c *Capture) claim(l *layer, protocol int, question dissect.Probe) {
	l.info.Protocol = c.analysis.infos[protocol].Name
	c.flows.claimed[&l.info] = l
	c.current = l
	l.decoder = c.dissectors[protocol].Open(question)
	if _, ok := l.decoder.(dissect.Timer); ok {
		c.timers = append(c.timers, l)
	}
	carrier, carries := l.decoder.(dissect.Carrier)
	if carries {
		c.stack(l, carrier)
	} else {
		c.flows.recognise(l.flow)
		c.flushUnread(l.flow)
	}
	if l.below == nil && (carries || !question.Forced) {
		l.flow.resigner, _ = l.decoder.(dissect.Resigner)
	}
	watcher, _ := l.decoder.(dissect.FragmentWatcher)
	incomplete := l.probe.incomplete
	reportIncomplete := func(beforeFrame int) {
		for ; watcher != nil && len(incomplete) > 0 && incomplete[0].Frame < beforeFrame; incomplete = incomplete[1:] {
			watcher.Incomplete(&incomplete[0])
		}
	}
	for i := range l.probe.packets {
		reportIncomplete(l.probe.packets[i].Frame)
		c.take(l, &l.probe.packets[i])
	}
	reportIncomplete(math.MaxInt)
	c.endProbe(l)
}

func (c *Capture) reject(l *layer) {
	l.rejections++
	switch first := l.probe.packets[0]; {
	case l.info.IsStream() && !first.Gap: // seen from its start, so it is something else
		l.skip = math.MaxInt
	case l.rejections > eagerRetries:
		l.skip = retrySkip
	}
	for i := range l.probe.packets {
		c.passOver(l, &l.probe.packets[i])
	}
	c.endProbe(l)
}

func (c *Capture) endProbe(l *layer) {
	l.probe.hold.release()
	c.held -= l.probe.bytes
	if cap(l.probe.packets) <= maxSparePackets {
		clear(l.probe.packets)
		c.sparePackets = l.probe.packets[:0]
	}
	l.probe = nil
}

func (c *Capture) lastChance(l *layer) {
	if l.probe != nil {
		c.ask(l, true)
	}
}

// reviewWaiting asks again about flows that have gone quiet: what the
// protocols have learnt from other flows may have settled them.
func (c *Capture) reviewWaiting() {
	reading := c.watch.At(c.now)
	for _, l := range c.waiting { // an answer may have the layer above added
		if l.probe == nil {
			continue
		}
		switch {
		case reading-l.probe.began >= maxUndecided:
			c.ask(l, true)
		case c.now.Sub(l.probe.packets[0].Time).Abs() >= maxHold-timerStep && !l.probe.askedAgain:
			l.probe.askedAgain = true
			c.ask(l, false)
		}
	}
	c.waiting = slices.DeleteFunc(c.waiting, func(l *layer) bool { return l.probe == nil })
}

func (c *Capture) makeRoom() {
	c.notice(limitAlert, fmt.Sprintf("more than %d MB of unrecognised packets are waiting; the oldest are given up", maxHeldBytes>>20))
	for len(c.waiting) > 0 && c.held > maxHeldBytes/2 {
		oldest := c.waiting[0]
		c.waiting = c.waiting[1:]
		c.lastChance(oldest)
	}
}
