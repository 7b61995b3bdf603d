package capture

import (
	"cmp"
	"maps"
	"net/netip"
	"time"
)

// fragmentLife is how far apart in time the fragments of one datagram can be.
const fragmentLife = 30 * time.Second

// Route is one direction of a flow.
type Route struct {
	Transport Transport
	Src, Dst  netip.AddrPort
}

func (r Route) reversed() Route { return Route{r.Transport, r.Dst, r.Src} }

// Routed is where a packet belongs.
type Routed struct {
	// Route is that inside any tunnel. It is zero for a whole packet that is neither
	// UDP nor TCP, and has no ports for a fragment of a datagram whose start is missing.
	Route
	IsFragment bool
}

// Router tells to which flow each packet of one capture belongs. Only a
// datagram's first fragment shows its ports, and that may come last, so a
// Router learns every packet before it is asked. The zero Router is ready.
type Router struct {
	datagrams map[datagramKey]*fragmented
	byFrame   map[int]*fragmented
}

type fragmented struct {
	began Time
	route Route
	inner *fragmented // if it is a tunnel's, and carries a fragment
}

// Learn takes the capture's next packet.
func (r *Router) Learn(p *Packet) {
	var ip ipPacket
	if ip.parse(p) != nil || !ip.isFragment || !ip.mayLeadToTransport() {
		return
	}
	if r.datagrams == nil {
		r.datagrams, r.byFrame = map[datagramKey]*fragmented{}, map[int]*fragmented{}
	}
	r.byFrame[p.Frame] = r.learn(&ip, p.Time, maxTunnels)
}

// learn takes a fragment, and looks into so many tunnels that it may begin.
func (r *Router) learn(ip *ipPacket, now Time, tunnels int) *fragmented {
	key, isStart := ip.datagramKey(), ip.offset == 0
	if isStart && ip.openStart() == nil {
		ip.unwrap()
	}
	route, d := ip.route(), r.datagrams[key]
	if d == nil || now.Sub(d.began).Abs() > fragmentLife || isStart && d.route.Dst.Port() != 0 && d.route != route {
		d = &fragmented{began: now, route: route}
		r.datagrams[key] = d
	}
	if isStart {
		d.route, d.inner = route, nil
		if ip.isFragment && tunnels > 0 {
			d.inner = r.learn(ip, now, tunnels-1)
		}
	}
	return d
}

// Forget gives up the packets before a frame.
func (r *Router) Forget(frame int) {
	maps.DeleteFunc(r.byFrame, func(learnt int, _ *fragmented) bool { return learnt < frame })
}

// Route places a packet that was learnt.
func (r *Router) Route(p *Packet) Routed {
	if d := r.byFrame[p.Frame]; d != nil {
		for range maxTunnels {
			d = cmp.Or(d.inner, d)
		}
		return Routed{d.route, true}
	}
	var ip ipPacket
	if ip.parse(p) != nil || !ip.hasTransport() {
		return Routed{}
	}
	return Routed{Route: ip.route()}
}

func (ip *ipPacket) route() Route {
	src, dst := ip.ends()
	srcPort, dstPort := ip.shownPorts()
	return Route{ip.protocol, netip.AddrPortFrom(src, srcPort), netip.AddrPortFrom(dst, dstPort)}
}
