package metaserver

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const (
	maxServers  = 4096
	defaultPort = 6767 // lists carry no ports
)

// The states of a server in the roster.
const (
	registered = "registered"
	listed     = "listed"
	left       = "left"
)

// server is a game server that has registered or been listed.
type server struct {
	host    dissect.Host
	isKnown bool // it was seen to register, so the order of its address is certain
}

// reading is what an address in a list stands for.
type reading struct {
	address netip.Addr
	other   netip.Addr // valid if the bytes may as well mean this
}

func (r reading) String() string {
	if r.other.IsValid() {
		return fmt.Sprintf("%s or %s", r.address, r.other)
	}
	return r.address.String()
}

// readList settles each address by itself, since one list can hold both orders.
func (d *dissector) readList(addresses []byte) (readings []reading) {
	for raw := range slices.Chunk(addresses, wordSize) {
		forward, reversed := wireAddress(raw).forward(), wireAddress(raw).reversed()
		switch a, b := d.credit(forward), d.credit(reversed); {
		case a > b || forward == reversed:
			readings = append(readings, reading{address: forward})
		case a < b:
			readings = append(readings, reading{address: reversed})
		default:
			readings = append(readings, reading{forward, reversed})
		}
	}
	return readings
}

// credit ranks how surely a server has this address.
func (d *dissector) credit(address netip.Addr) int {
	const firstMulticast = 224
	if s := d.servers[address]; s != nil && s.isKnown {
		return 2
	}
	if network := address.As4()[0]; network == 0 || network >= firstMulticast {
		return 0
	}
	return 1
}

// update changes a server's roster entry. The port counts only for a new one.
func (d *dissector) update(at dissect.Place, address netip.Addr, port uint32, change func(*server)) {
	s := d.servers[address]
	if s == nil && len(d.servers) >= maxServers {
		if !d.isFull {
			d.isFull = true
			d.out.Alert(at, limitAlert, fmt.Sprintf("more than %d servers; further ones are not in the roster", maxServers))
		}
		return
	}
	if s == nil {
		if port == 0 || port > math.MaxUint16 {
			port = defaultPort
		}
		s = &server{host: dissect.Host{Address: netip.AddrPortFrom(address, uint16(port)), State: registered}}
		d.servers[address] = s
	}
	s.host.Place = at
	change(s)
	d.out.Host(s.host)
}

func (d *dissector) register(at dissect.Place, address netip.Addr, port uint32) {
	d.update(at, address, port, func(s *server) {
		if !s.isKnown {
			s.isKnown, s.host.Detail = true, ""
		}
		if s.host.State == left {
			s.host.State = registered
		}
	})
}

func (d *dissector) list(at dissect.Place, entry reading) {
	d.update(at, entry.address, 0, func(s *server) {
		s.host.State = listed
		if entry.other.IsValid() && !s.isKnown {
			s.host.Detail = fmt.Sprintf("or %s: the list does not give its byte order", entry.other)
		}
	})
}

func (d *dissector) leave(at dissect.Place, address netip.Addr) {
	if !address.IsUnspecified() { // that is a client
		d.update(at, address, 0, func(s *server) { s.host.State = left })
	}
}

func (d *dissector) describe(at dissect.Place, address netip.Addr, key, value string) {
	value = fmt.Sprintf("%.100s", value)
	d.update(at, address, 0, func(s *server) {
		s.isKnown = true
		switch key {
		case "name":
			s.host.Name = value
		case "version":
			s.host.Version = value
		case "ruleset":
			s.host.Detail = "ruleset " + dissect.Printable(value)
		}
	})
}
