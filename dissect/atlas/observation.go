package atlas

import (
	"fmt"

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
