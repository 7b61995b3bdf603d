package lobby

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	maxHosts       = 1024
	maxSockets     = 4 * maxHosts
	keptRequests   = 32  // of each host
	keptRoundTrips = 255 // the median is that of the latest
	// enoughRoundTrips keeps one slow answer, such as the one that waited for
	// ARP, from raising an alert.
	enoughRoundTrips = 3
	// longestDelay is how long the network may hold back a packet. A signum
	// that is further behind comes from a clock that was set back.
	longestDelay = 10 * time.Second
)

// host is an entry of the roster.
type host struct {
	entry   dissect.Host
	version Version
	clock   clock

	// status is the last command that set the state, and statusTime when it came.
	status      Command
	statusTime  capture.Time
	lastSignum  uint32         // the newest of its own clock
	groupSocket netip.AddrPort // from which it has spoken to the group, if it has

	requests     [keptRequests]request
	requestCount int

	roundTrips [keptRoundTrips]time.Duration
	answers    int
	answered   [keptRequests]request // so that a duplicate is not timed again
	lastAnswer dissect.Place
	toldTooFar bool
}

// request is a ping that may be answered.
type request struct {
	asker  *host
	signum uint32
	time   capture.Time
}

// clock relates a host's signa to capture time.
type clock struct {
	lead    uint32 // a signum less the capture's milliseconds
	isKnown bool
}

// observe keeps the reading that was delayed least, until the clock jumps.
func (c *clock) observe(signum uint32, at capture.Time) (changed bool) {
	reading := clock{signum - uint32(at/capture.Time(time.Millisecond)), true}
	if ahead := reading.aheadOf(*c); c.isKnown && ahead <= 0 && ahead > -longestDelay {
		return false
	}
	*c = reading
	return true
}

func (c clock) aheadOf(other clock) time.Duration { return signumGap(c.lead, other.lead) }

// signumGap returns how far signum a is ahead of b, across a wrap.
func signumGap(a, b uint32) time.Duration { return time.Duration(int32(a-b)) * time.Millisecond }

// host returns the packet's sender, or nil if the roster has no room for it. A
// host may answer from a socket of its own, but has only one for the group.
func (d *dissector) host(p *dissect.Packet, name []byte) *host {
	h, isToGroup := d.byAddress[p.Src()], isGroup(p.Dst().Addr())
	maySpeak := func(h *host) bool { return !isToGroup || !h.groupSocket.IsValid() || h.groupSocket == p.Src() }
	machine := p.Src().Addr()
	if h == nil && len(d.byAddress) < maxSockets {
		neighbours := d.byMachine[machine]
		if i := slices.IndexFunc(neighbours, func(h *host) bool {
			return h.entry.Name == string(name) && h != d.byAddress[p.Dst()] && maySpeak(h)
		}); i >= 0 {
			h = neighbours[i]
			d.byAddress[p.Src()] = h
		}
	}
	switch {
	case h != nil && (maySpeak(h) || h.entry.Address == p.Src()):
	case len(d.hosts) < maxHosts:
		h = &host{entry: dissect.Host{Address: p.Src()}}
		d.hosts, d.byAddress[p.Src()] = append(d.hosts, h), h
		d.byMachine[machine] = append(d.byMachine[machine], h)
	case !d.isFull:
		d.isFull = true
		d.out.Alert(p.Place, fullAlert, fmt.Sprintf("the roster holds %d hosts; further ones are decoded, but not listed or timed", maxHosts))
	}
	if h != nil && isToGroup {
		h.groupSocket = p.Src()
	}
	return h
}

// requestOf returns the ping that the packet answers, if any.
func (d *dissector) requestOf(p *dissect.Packet, parsed packet) *request {
	if asker := d.byAddress[p.Dst()]; asker != nil && parsed.command == Ping {
		return asker.findRequest(parsed.signum, p.Time)
	}
	return nil
}

func (h *host) findRequest(signum uint32, now capture.Time) *request {
	for i := range min(h.requestCount, keptRequests) {
		if r := &h.requests[i]; r.signum == signum && now.Sub(r.time).Abs() <= longestDelay {
			return r
		}
	}
	return nil
}

// timeAnswer returns the round trip that the packet completes, or 0.
func (h *host) timeAnswer(p *dissect.Packet, r *request) time.Duration {
	if h == nil || r == nil || p.Time <= r.time || slices.Contains(h.answered[:], *r) {
		return 0
	}
	roundTrip := p.Time.Sub(r.time)
	h.roundTrips[h.answers%keptRoundTrips], h.answered[h.answers%keptRequests] = roundTrip, *r
	h.answers++
	h.lastAnswer = p.Place
	return roundTrip
}

func (h *host) medianRoundTrip() time.Duration {
	all := h.roundTrips
	sorted := all[:min(h.answers, keptRoundTrips)]
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// update brings the sender's entry up to date, and reports it if it changed.
func (f *flow) update(h *host, p *dissect.Packet, parsed packet, answered *request, roundTrip time.Duration) {
	before := h.entry
	if string(parsed.name) != h.entry.Name {
		h.entry.Name = string(parsed.name)
	}
	if h.entry.Version == "" || parsed.version != h.version {
		h.version, h.entry.Version = parsed.version, parsed.version.String()
		f.checkVersion(h, p)
	}
	switch {
	case answered != nil:
		// An answer that was overtaken by the host's AWAY does not bring it back.
		if answered.time >= h.statusTime {
			h.status = Ping
		}
		// Only its answer shows that a unicast ping was a request.
		if f.readClock(answered.asker, answered.signum, answered.time) {
			f.out.Host(answered.asker.entry)
		}
	case parsed.command == Ping && !isGroup(p.Dst().Addr()):
		h.ask(p, parsed.signum) // or it answers a ping that the capture lacks
	default:
		f.announce(h, p, parsed)
	}
	if roundTrip > 0 {
		h.entry.RoundTrip = h.medianRoundTrip()
		f.out.Measure(p.Place, dissect.RoundTrip(f.maxLatency), dissect.Milliseconds(roundTrip))
		if h.answers >= enoughRoundTrips {
			f.checkDistance(h)
		}
	}
	h.entry.State = h.state(f.maxLatency)
	if h.entry != before {
		h.entry.Place = p.Place
		f.out.Host(h.entry)
	}
}

func (h *host) ask(p *dissect.Packet, signum uint32) {
	if h.findRequest(signum, p.Time) == nil {
		h.requests[h.requestCount%keptRequests] = request{h, signum, p.Time}
		h.requestCount++
	}
}

// announce takes a packet that answers no ping.
func (f *flow) announce(h *host, p *dissect.Packet, parsed packet) {
	if parsed.command == Ping {
		h.ask(p, parsed.signum)
	}
	// The STARTGAME that answers another may repeat its signum.
	if parsed.command != StartGame || !f.exchange.isRepeatedBy(p.From, parsed.signum) {
		if behind := signumGap(h.lastSignum, parsed.signum); h.lastSignum != 0 && behind > 0 && behind < longestDelay && parsed.command == Ping {
			return // overtaken
		}
		h.lastSignum = parsed.signum
		f.readClock(h, parsed.signum, p.Time)
	}
	h.status = parsed.command
	if h.status != Ping {
		h.statusTime = p.Time
	}
}

// readClock notes a signum of the host's own clock, and reports whether that
// changed its entry.
func (d *dissector) readClock(h *host, signum uint32, at capture.Time) bool {
	if !h.clock.observe(signum, at) {
		return false
	}
	if d.reference == nil {
		d.reference = h
	}
	if h != d.reference {
		d.describeClock(h)
		return true
	}
	for _, other := range d.hosts {
		if other != h && other.clock.isKnown {
			d.describeClock(other)
			d.out.Host(other.entry)
		}
	}
	return false
}

func (d *dissector) describeClock(h *host) {
	relation := "level with"
	if ahead := h.clock.aheadOf(d.reference.clock); ahead > 0 {
		relation = ahead.String() + " ahead of"
	} else if ahead < 0 {
		relation = ahead.Abs().String() + " behind"
	}
	h.entry.Detail = fmt.Sprintf("signa %s %s's", relation, dissect.Printable(d.reference.entry.Name))
}

func (h *host) state(maxLatency time.Duration) string {
	switch {
	case h.status == StartGame:
		return "playing"
	case h.status == EndGame:
		return "left"
	case h.status == Away:
		return "away"
	case h.answers == 0:
		return "announced"
	case h.entry.RoundTrip > maxLatency:
		return "too-far"
	}
	return "available"
}

func (d *dissector) checkDistance(h *host) {
	if h.entry.RoundTrip > d.maxLatency && !h.toldTooFar {
		h.toldTooFar = true
		d.out.Alert(h.lastAnswer, tooFarAlert, fmt.Sprintf("%s (%s) is too far to play with: its median round trip is %s, and the limit is %s",
			h.entry.Name, h.entry.Address, h.entry.RoundTrip.Round(100*time.Microsecond), d.maxLatency))
	}
}

func (d *dissector) checkVersion(h *host, p *dissect.Packet) {
	if first := d.hosts[0]; h.version != first.version {
		d.out.Alert(p.Place, mismatchAlert, fmt.Sprintf("%s (%s) runs version %s, and %s (%s) runs %s",
			h.entry.Name, h.entry.Address, h.version, first.entry.Name, first.entry.Address, first.version))
	}
}
