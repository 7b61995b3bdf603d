package history

import (
	"net/netip"
	"slices"
	"sort"

	"github.com/tickshark/tickshark/dissect"
)

// roster is every state that each host has had. The engine bounds the hosts.
type roster struct {
	hosts  [][]dissect.Host // each by frame
	hostAt map[netip.AddrPort]int
	names  map[netip.Addr]string // empty where one machine has several
}

func (h *History) addHost(host dissect.Host) {
	h.Lock()
	defer h.Unlock()
	s, c := h.locate(host.Place)
	if c == nil {
		return
	}
	r := &s.roster
	if r.hostAt == nil {
		r.hostAt, r.names = map[netip.AddrPort]int{}, map[netip.Addr]string{}
	}
	i, ok := r.hostAt[host.Address]
	if !ok {
		i, r.hostAt[host.Address] = len(r.hosts), len(r.hosts)
		r.hosts = append(r.hosts, nil)
	}
	states := r.hosts[i]
	if known, ok := r.names[host.Address.Addr()]; host.Name != "" && (!ok || len(states) > 0 && known == states[len(states)-1].Name) {
		r.names[host.Address.Addr()] = host.Name
	} else if host.Name != "" && known != host.Name {
		r.names[host.Address.Addr()] = ""
	}
	r.hosts[i] = slices.Insert(states, statesBefore(states, host.Frame+1), host)
	c.indexed += hostCost
}

func statesBefore(states []dissect.Host, frame int) int {
	return sort.Search(len(states), func(i int) bool { return states[i].Frame >= frame })
}

// trim keeps the state in which each host was at the first frame.
func (r *roster) trim(first int) {
	for i, states := range r.hosts {
		r.hosts[i] = states[max(statesBefore(states, first)-1, 0):]
	}
}

// Roster returns the hosts as they stood before a frame, and the first state of
// those that come later.
func (s *Source) Roster(before int) (hosts, later []*dissect.Host) {
	for _, states := range s.roster.hosts {
		if n := statesBefore(states, before); n > 0 {
			hosts = append(hosts, &states[n-1])
		} else {
			later = append(later, &states[0])
		}
	}
	return hosts, later
}

// NameOf returns the name that a roster gives to an address. Failing that it
// returns the name of the only host on the same machine, or nothing.
func (h *History) NameOf(address netip.AddrPort) string {
	for _, s := range h.Sources {
		if i, ok := s.roster.hostAt[address]; ok {
			if states := s.roster.hosts[i]; states[len(states)-1].Name != "" {
				return states[len(states)-1].Name
			}
		}
	}
	if ip := address.Addr(); ip == netip.IPv6Loopback() || ip == netip.AddrFrom4([4]byte{127, 0, 0, 1}) { // which every program shares
		return ""
	}
	for _, s := range h.Sources {
		if name := s.roster.names[address.Addr()]; name != "" {
			return name
		}
	}
	return ""
}
