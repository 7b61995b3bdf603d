package enet

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/tickshark/tickshark/dissect/wire"
)

var be = binary.BigEndian

// The bits of a datagram's first word.
const (
	timeFlag       = 0x8000
	compressedFlag = 0x4000
	addressBits    = 0x3fff // the session and the receiver's slot
	noSlot         = 0x0fff
)

// datagram is a datagram cut into its parts.
type datagram struct {
	header   []byte // without the checksum
	word     uint16
	sentTime uint16
	checksum uint32
	body     []byte
}

// split reports whether the data is long enough. No flag tells of a checksum.
func (d *datagram) split(data []byte, hasChecksum bool) bool {
	if len(data) < 2 {
		return false
	}
	*d = datagram{word: be.Uint16(data)}
	size := 2
	if d.word&timeFlag != 0 {
		size = 4
	}
	bodyAt := size
	if hasChecksum {
		bodyAt += 4
	}
	if len(data) <= bodyAt {
		return false
	}
	d.header, d.body = data[:size], data[bodyAt:]
	if size == 4 {
		d.sentTime = be.Uint16(data[2:])
	}
	if hasChecksum {
		d.checksum = be.Uint32(data[size:])
	}
	return true
}

func (d *datagram) isCompressed() bool { return d.word&compressedFlag != 0 }

func (d *datagram) hasSlot() bool { return d.word&noSlot != noSlot }

// connectID is a connection's id, as its bytes stand in the CONNECT.
type connectID [4]byte

// passes reports whether the checksum is right. The body must be expanded.
func (d *datagram) passes(id connectID) bool {
	if !d.hasSlot() {
		id = connectID{}
	}
	return crc32.Update(^forward(forward(^uint32(0), d.header), id[:]), crc32.IEEETable, d.body) == d.checksum
}

// forward runs the CRC's register over a few bytes.
func forward(register uint32, data []byte) uint32 {
	for _, b := range data {
		register = crc32.IEEETable[byte(register)^b] ^ register>>8
	}
	return register
}

// solve returns the one id with which the checksum is right, by running the
// register backwards from the checksum to where the id stands.
func (d *datagram) solve() (id connectID) {
	register := ^d.checksum
	for i := len(d.body) - 1; i >= -len(id); i-- {
		for range 8 {
			register = register<<1 ^ register>>31*(crc32.IEEE<<1&0xffffffff|1)
		}
		if i >= 0 {
			register ^= uint32(d.body[i])
		}
	}
	binary.LittleEndian.PutUint32(id[:], register^forward(^uint32(0), d.header))
	return id
}

// commandType is the low four bits of a command's code.
type commandType uint8

const (
	acknowledge commandType = 1 + iota
	connect
	verify
	disconnect
	ping
	reliable
	unreliable
	fragment
	unsequenced
	bandwidth
	throttle
	unreliableFragment
)

const (
	ackFlag           = 0x80
	connectionChannel = 255
)

// layouts gives each command's size before its data, where its data's length
// stands, and the flags with which the library sends it.
var layouts = [16]struct {
	size, lengthAt int
	flags          uint8
}{
	acknowledge:        {size: 8},
	connect:            {size: 48, flags: 0x80},
	verify:             {size: 44, flags: 0x80},
	disconnect:         {size: 8, flags: 0x80},
	ping:               {size: 4, flags: 0x80},
	reliable:           {size: 6, lengthAt: 4, flags: 0x80},
	unreliable:         {size: 8, lengthAt: 6},
	fragment:           {size: 24, lengthAt: 6, flags: 0x80},
	unsequenced:        {size: 8, lengthAt: 6, flags: 0x40},
	bandwidth:          {size: 12, flags: 0x80},
	throttle:           {size: 16, flags: 0x80},
	unreliableFragment: {size: 24, lengthAt: 6},
}

// isUsualCode reports whether the library starts any command so.
func isUsualCode(code uint8) bool {
	const disconnectNow = 0x40 | uint8(disconnect)
	layout := &layouts[code&0x0f]
	return layout.size > 0 && code&0xf0 == layout.flags || code == disconnectNow
}

// command is one command of a body.
type command struct {
	head, data []byte
}

// read parses the command at an offset, and returns the offset of the next.
func (c *command) read(body []byte, offset int) (next int, err error) {
	b := body[offset:]
	layout := &layouts[b[0]&0x0f]
	size := layout.size
	if size == 0 {
		return 0, wire.Errorf(offset, "%d is not a command", b[0]&0x0f)
	}
	if len(b) >= size && layout.lengthAt > 0 {
		size += int(be.Uint16(b[layout.lengthAt:]))
	}
	if len(b) < size {
		return 0, wire.Errorf(offset, "a command needs %d bytes, and %d are left", size, len(b))
	}
	c.head, c.data = b[:layout.size], b[layout.size:size]
	return offset + size, nil
}

func (c *command) kind() commandType { return commandType(c.head[0] & 0x0f) }
func (c *command) wantsAck() bool    { return c.head[0]&ackFlag != 0 }
func (c *command) isData() bool      { return layouts[c.kind()].lengthAt > 0 }
func (c *command) channel() uint8    { return c.head[1] }

// number is the reliable number: the command's own, or that of the last before it.
func (c *command) number() uint16 { return be.Uint16(c.head[2:]) }

// second is the number that an ACK names, an unreliable command's own, an
// unsequenced one's group, or that of a fragment's message.
func (c *command) second() uint16 { return be.Uint16(c.head[4:]) }

func (c *command) ackedTime() uint16 { return be.Uint16(c.head[6:]) }

func (c *command) connectID() connectID { return connectID(c.head[40:44]) }

// key names a reliable command among those of its direction.
func (c *command) key(number uint16) uint32 { return uint32(c.channel())<<16 | uint32(number) }
