package capture

import (
	"net/netip"
	"slices"
)

// selector applies ListenOptions. It uses the decoder's own parser, so it
// sees through the same tags and extension headers on every system.
type selector struct {
	ports []uint16
	hosts []netip.Addr
	// starts holds what became of the latest first fragments.
	starts [64]fragmentStart
	oldest int
}

type fragmentStart struct {
	key      datagramKey
	isWanted bool
}

func newSelector(options ListenOptions) *selector {
	s := &selector{ports: slices.Clone(options.Ports)}
	for _, host := range options.Hosts {
		s.hosts = append(s.hosts, host.Unmap().WithZone(""))
	}
	return s
}

func (s *selector) keeps(p *Packet) bool {
	if len(s.ports) == 0 && len(s.hosts) == 0 {
		return true
	}
	var ip ipPacket
	return ip.parseOuter(p) == nil && s.wants(&ip, maxTunnels)
}

// wants looks into so many tunnels.
func (s *selector) wants(ip *ipPacket, tunnels int) bool {
	switch {
	case ip.isFragment:
		return s.wantsFragment(ip, tunnels)
	case s.fitsHosts(ip) && s.fitsPorts(ip):
		return true
	}
	return tunnels > 0 && ip.enter().name != "" && s.wants(ip, tunnels-1)
}

// wantsFragment lets a later fragment, which shows no ports, share the fate of
// its first. If that was not seen, it may yet come.
func (s *selector) wantsFragment(ip *ipPacket, tunnels int) bool {
	key := ip.datagramKey()
	at := slices.IndexFunc(s.starts[:], func(start fragmentStart) bool { return start.key == key })
	switch {
	case ip.offset > 0 && at >= 0:
		return s.starts[at].isWanted
	case ip.offset > 0:
		return s.fitsHosts(ip) && (len(s.ports) == 0 || ip.mayLeadToTransport())
	case at < 0:
		at, s.oldest = s.oldest, (s.oldest+1)%len(s.starts)
	}
	isWanted := ip.openStart() == nil && s.wants(ip, tunnels)
	s.starts[at] = fragmentStart{key, isWanted}
	return isWanted
}

func (s *selector) fitsHosts(ip *ipPacket) bool {
	src, dst := ip.ends()
	return len(s.hosts) == 0 || slices.Contains(s.hosts, src) || slices.Contains(s.hosts, dst)
}

func (s *selector) fitsPorts(ip *ipPacket) bool {
	src, dst := ip.shownPorts()
	return len(s.ports) == 0 || ip.hasTransport() && (slices.Contains(s.ports, src) || slices.Contains(s.ports, dst))
}
