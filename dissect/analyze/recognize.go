package analyze

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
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
)

// A rejected flow is tried again, since a game may follow other traffic: from
// its very next payload at first, and then after passing over some.
const (
	eagerRetries = 16
	retrySkip    = 64
)

// protocolSet has a bit for each index into Analysis.protocols.
type protocolSet uint64

// probe is a flow's attempt at being recognised.
type probe struct {
	packets    []dissect.Packet
	incomplete []dissect.Packet
	bytes      int
	candidates protocolSet
	forced     bool
	hold       *hold
	askedAgain bool // once its hold ran out
}

// consider takes a payload of a flow that no protocol has claimed.
func (c *Capture) consider(f *flow, p *dissect.Packet) {
	if f.skip > 0 {
		f.skip--
		return
	}
	if f.probe == nil {
		f.probe = &probe{hold: c.order.hold(p.Place)}
		f.probe.candidates, f.probe.forced = c.analysis.candidates(&f.info)
	}
	held := c.copyPacket(f, p)
	isFirstOfSide := !slices.ContainsFunc(f.probe.packets, func(q dissect.Packet) bool { return q.From == p.From })
	if f.rejections > 0 && isFirstOfSide && f.info.Transport == capture.TCP {
		held.Gap = true
	}
	f.probe.packets = append(f.probe.packets, held)

	count, limit := len(f.probe.packets), maxHeldDatagrams
	if f.info.Transport == capture.TCP {
		limit = maxHeldSegments
	}
	full := count >= limit || f.probe.bytes >= maxHeldPerFlow+count*packetOverhead
	// Each question reads every held packet, so they thin out as the pile grows.
	if full || count%(1+count/32) == 0 {
		c.ask(f, full)
	}
	if count == 1 && f.probe != nil {
		c.waiting = append(c.waiting, f)
	}
	if c.held > maxHeldBytes {
		c.makeRoom()
	}
}

func (c *Capture) copyPacket(f *flow, p *dissect.Packet) dissect.Packet {
	f.probe.bytes += len(p.Data) + packetOverhead
	c.held += len(p.Data) + packetOverhead
	held := *p
	held.Data = bytes.Clone(p.Data)
	return held
}

func (a *Analysis) candidates(f *dissect.Flow) (set protocolSet, forced bool) {
	for _, end := range f.Ends {
		if index, ok := a.forced[port{f.Transport, end.Port()}]; ok {
			return 1 << index, true
		}
	}
	for i := range a.infos {
		if slices.Contains(a.infos[i].Transports, f.Transport) {
			set |= 1 << i
		}
	}
	return set, false
}

// ask puts the held packets to the remaining candidates. While one of the
// user's protocols is undecided, the built-in ones wait.
func (c *Capture) ask(f *flow, final bool) {
	p := f.probe
	question := dissect.Probe{Flow: &f.info, Packets: p.packets, Final: final, Forced: p.forced}
	usersOwn := protocolSet(1)<<len(c.analysis.options.Protocols) - 1
	for left := p.candidates; left != 0; left &= left - 1 {
		i := bits.TrailingZeros64(uint64(left))
		if left&usersOwn == 0 && p.candidates&usersOwn != 0 {
			break
		}
		switch answer := c.dissectors[i].Recognize(question); {
		case answer == dissect.Maybe && !final:
		case answer == dissect.Yes || p.forced:
			c.claim(f, i, question)
			return
		default:
			p.candidates &^= 1 << i
		}
	}
	if p.candidates == 0 {
		c.reject(f)
	}
}

func (c *Capture) claim(f *flow, protocol int, question dissect.Probe) {
	f.info.Protocol = c.analysis.infos[protocol].Name
	c.flows.claimed[&f.info] = f
	c.current = f
	f.decoder = c.dissectors[protocol].Open(question)
	if _, ok := f.decoder.(dissect.Timer); ok {
		c.timers = append(c.timers, f)
	}
	if !question.Forced {
		f.resigner, _ = f.decoder.(dissect.Resigner)
	}
	watcher, _ := f.decoder.(dissect.FragmentWatcher)
	incomplete := f.probe.incomplete
	reportIncomplete := func(beforeFrame int) {
		for ; watcher != nil && len(incomplete) > 0 && incomplete[0].Frame < beforeFrame; incomplete = incomplete[1:] {
			watcher.Incomplete(&incomplete[0])
		}
	}
	for i := range f.probe.packets {
		reportIncomplete(f.probe.packets[i].Frame)
		f.decoder.Decode(&f.probe.packets[i])
	}
	reportIncomplete(math.MaxInt)
	c.endProbe(f)
}

func (c *Capture) reject(f *flow) {
	f.rejections++
	switch first := f.probe.packets[0]; {
	case f.info.Transport == capture.TCP && !first.Gap: // seen from its start, so it is something else
		f.skip = math.MaxInt
	case f.rejections > eagerRetries:
		f.skip = retrySkip
	}
	c.endProbe(f)
}

func (c *Capture) endProbe(f *flow) {
	f.probe.hold.release()
	c.held -= f.probe.bytes
	f.probe = nil
}

func (c *Capture) lastChance(f *flow) {
	if f.probe != nil {
		c.ask(f, true)
	}
}

// reviewWaiting asks again about flows that have gone quiet: what the
// protocols have learnt from other flows may have settled them.
func (c *Capture) reviewWaiting() {
	c.waiting = slices.DeleteFunc(c.waiting, func(f *flow) bool {
		if f.probe == nil {
			return true
		}
		switch age := c.now.Sub(f.probe.packets[0].Time); {
		case age >= maxUndecided:
			c.ask(f, true)
		case age >= maxHold-timerStep && !f.probe.askedAgain:
			f.probe.askedAgain = true
			c.ask(f, false)
		}
		return f.probe == nil
	})
}

func (c *Capture) makeRoom() {
	c.notice(limitAlert, fmt.Sprintf("more than %d MB of unrecognised packets are waiting; the oldest are given up", maxHeldBytes>>20))
	for len(c.waiting) > 0 && c.held > maxHeldBytes/2 {
		c.lastChance(c.waiting[0])
		c.waiting = c.waiting[1:]
	}
}
