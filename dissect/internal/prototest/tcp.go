package prototest

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
)

// Two hosts for made-up captures.
var (
	Client = netip.MustParseAddrPort("192.0.2.1:40000")
	Server = netip.MustParseAddrPort("192.0.2.2:7000")
)

// Connection writes a TCP connection from Client, side 0, to Server into a capture.
type Connection struct {
	Capture
	sequence [2]uint32
}

// Connect returns a capture that holds the opening of a connection.
func Connect() *Connection {
	const syn, synAck = 0x02, 0x12
	c := &Connection{Capture: Capture{Name: "tcp"}}
	for side, flags := range []byte{syn, synAck} {
		c.segment(side, flags, nil)
		c.sequence[side]++
	}
	return c
}

// Send appends a side's bytes in segments of the usual size, a millisecond apart.
func (c *Connection) Send(side int, data []byte) {
	const pushAck, size = 0x18, 1448
	for piece := range slices.Chunk(data, size) {
		c.segment(side, pushAck, piece)
	}
}

func (c *Connection) segment(side int, flags byte, payload []byte) {
	be, ends := binary.BigEndian, [2]netip.AddrPort{Client, Server}
	header := append(be.AppendUint32(be.AppendUint32(nil, c.sequence[side]), c.sequence[1-side]), 0x50, flags, 0xff, 0xff, 0, 0, 0, 0)
	c.addIP(time.Duration(len(c.Packets))*time.Millisecond, capture.TCP, ends[side], ends[1-side], header, payload)
	c.sequence[side] += uint32(len(payload))
}
