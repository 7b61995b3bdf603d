package atlas

import (
	"fmt"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
)

// isObservation reports whether a datagram holds operations, not a planar message.
func isObservation(data []byte) bool { return codec.Opening(data) != 0 && holdsOperation(data) }

// observe reports the operations of a datagram, as a connection does its own.
func (c *channel) observe(packet *dissect.Packet) {
	if c.observations == nil {
		c.observations = &connection{dissector: c.dissector}
		c.tellFlaws(packet.Place)
	}
	r := codec.NewReader(codec.Opening(packet.Data), c.hide)
	r.Feed(packet.Data)
	for {
		switch r.Next() {
		case codec.Found:
			data, value := r.Message()
			c.observations.report(message{Place: packet.Place, codec: r.Codec(), data: data, misreading: r.Misreading()}, value)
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
