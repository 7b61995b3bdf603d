package atlas

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Nothing on the wire ties a planar channel to its connection, so flows between
// the same two hosts are shown together.
const (
	maxHostPairs = 4096
	maxPartners  = 4 // of each transport, the newest
)

type hostKey [2]netip.Addr

// hostPair is the Atlas flows between two hosts.
type hostPair struct {
	ends map[capture.Transport][][2]netip.AddrPort
	live []*connection // the newest that carry operations, over either transport
}

func (d *dissector) join(flow *dissect.Flow) *hostPair {
	key := hostKey{flow.Ends[0].Addr(), flow.Ends[1].Addr()}
	slices.SortFunc(key[:], netip.Addr.Compare)
	if d.pairs[key] == nil {
		if len(d.pairs) >= maxHostPairs {
			clear(d.pairs)
		}
		d.pairs[key] = &hostPair{ends: map[capture.Transport][][2]netip.AddrPort{}}
	}
	pair := d.pairs[key]
	ends := pair.ends[flow.Transport]
	ends = append(ends, flow.Ends)
	pair.ends[flow.Transport] = ends[max(0, len(ends)-maxPartners):]
	return pair
}

func (p *hostPair) list(label string, transport capture.Transport) (facts []string) {
	for _, ends := range p.ends[transport] {
		facts = append(facts, fmt.Sprintf("%s %s %s <-> %s", label, transport, ends[0], ends[1]))
	}
	return facts
}

func (p *hostPair) open(c *connection) {
	p.live = append(p.live, c)
	p.live = slices.Delete(p.live, 0, max(0, len(p.live)-2*maxPartners))
}

func (p *hostPair) close(c *connection) {
	p.live = slices.DeleteFunc(p.live, func(other *connection) bool { return other == c })
}

// requestBeside finds the request that a reply answers over the other transport:
// an observation may answer a look on the connection. The request must be the
// only such one between the two hosts.
func (c *connection) requestBeside(reply dissect.Place, refno int64) (asker *connection, asked *request[call]) {
	for _, other := range c.hosts.live {
		if other.info.Transport == c.info.Transport {
			continue
		}
		for side := range dissect.Side(2) {
			r := other.calls.find(call{side, refno})
			if r == nil || r.excused || r.Src().Addr() != reply.Dst().Addr() {
				continue
			}
			if asked != nil {
				return nil, nil
			}
			asker, asked = other, r
		}
	}
	return asker, asked
}
