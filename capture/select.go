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
	ip    ipPacket
	// unwanted holds the latest datagrams whose first fragment had other ports.
	unwanted [64]datagramKey
	oldest   int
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
	s.ip = ipPacket{}
	if s.ip.parseOuter(p) != nil {
		return false
	}
	for tunnels := 0; !s.matches(); tunnels++ {
		if tunnels == maxTunnels || s.ip.enter().name == "" {
			return false
		}
	}
	return true
}

func (s *selector) matches() bool {
	return (len(s.hosts) == 0 || s.hasHost()) && (len(s.ports) == 0 || s.ip.hasTransport() && s.hasPort())
}

func (s *selector) hasHost() bool {
	src, dst := s.ip.ends()
	return slices.Contains(s.hosts, src) || slices.Contains(s.hosts, dst)
}

// hasPort keeps a later fragment, which shows no ports, unless its first
// fragment was seen and turned away.
func (s *selector) hasPort() bool {
	if s.ip.isFragment && s.ip.offset > 0 {
		return !slices.Contains(s.unwanted[:], s.ip.datagramKey())
	}
	src, dst := s.ip.shownPorts()
	isWanted := slices.Contains(s.ports, src) || slices.Contains(s.ports, dst)
	if s.ip.isFragment {
		key := s.ip.datagramKey()
		if earlier := slices.Index(s.unwanted[:], key); earlier >= 0 {
			s.unwanted[earlier] = datagramKey{}
		}
		if !isWanted {
			s.unwanted[s.oldest] = key
			s.oldest = (s.oldest + 1) % len(s.unwanted)
		}
	}
	return isWanted
}
