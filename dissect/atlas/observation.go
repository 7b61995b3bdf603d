package atlas

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
)

// isObservation reports whether a datagram surely holds operations.
func isObservation(data []byte) bool { return codec.Opening(data) != 0 && holdsOperation(data) }

// isCoded reports whether a datagram of a known channel is in a codec. The first
// bytes do not settle that, since a planar message opens with any id.
func isCoded(data []byte) bool {
	return codec.Opening(data) != 0 && !planar(data).isPlausible()
}

// observe reports the operations of a datagram, as a connection does its own.
func (c *channel) observe(packet *dissect.Packet) {
	if c.observations == nil {
		c.observations = &connection{dissector: c.dissector, info: c.info, hosts: c.hosts}
		c.hosts.open(c.observations)
		c.tellFlaws(packet.Place)
	}
	r := codec.NewReader(codec.Opening(packet.Data), c.hide)
	defer r.Close()
	r.Feed(packet.Data)
	for {
		switch r.Next() {
		case codec.Found:
			data, root := r.Message()
			c.observations.report(message{Place: packet.Place, codec: r.Codec(), data: data, misreading: r.Misreading()}, root)
		case codec.Failed:
			err := r.Err()
			c.out.Malformed(packet.Place, fmt.Errorf("%s message, %w", r.Codec(), &err))
			return
		default:
			if r.Unread() > 0 {
				c.out.Alert(packet.Place, incompleteAlert, fmt.Sprintf("the datagram ends %d bytes into a message", r.Unread()))
			}
			return
		}
	}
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
