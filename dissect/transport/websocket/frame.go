package websocket

import (
	"encoding/binary"
	"math/bits"

	"github.com/tickshark/tickshark/dissect/wire"
)

type opcode uint8

const (
	continuation opcode = 0
	text         opcode = 1
	binaryData   opcode = 2
	closing      opcode = 8
	ping         opcode = 9
	pong         opcode = 10
)

const (
	maxHeader  = 14
	maxControl = 125
	deflateBit = 0x40
	otherBits  = 0x30
)

// header is what comes before a frame's payload.
type header struct {
	isFinal, isMasked bool
	reserved          uint8
	opcode            opcode
	key               uint32 // little-endian
	length            uint64
}

func (h *header) isControl() bool { return h.opcode >= closing }

// read parses a header, and returns its size, or 0 if more bytes are needed.
func (h *header) read(b []byte) (size int, err error) {
	if len(b) < 2 {
		return 0, nil
	}
	*h = header{isFinal: b[0]&0x80 != 0, reserved: b[0] & 0x70, opcode: opcode(b[0] & 0x0f), isMasked: b[1]&0x80 != 0, length: uint64(b[1] & 0x7f)}
	if h.opcode > binaryData && h.opcode < closing || h.opcode > pong {
		return 0, errOpcode
	}
	if h.isControl() && (!h.isFinal || h.length > maxControl) {
		return 0, errControl
	}
	lengthEnd := 2
	switch h.length {
	case 126:
		lengthEnd = 4
	case 127:
		lengthEnd = 10
	}
	size = lengthEnd
	if h.isMasked {
		size += 4
	}
	if len(b) < size {
		return 0, nil
	}
	switch h.length {
	case 126:
		h.length = uint64(binary.BigEndian.Uint16(b[2:]))
	case 127:
		h.length = binary.BigEndian.Uint64(b[2:])
	}
	if h.isMasked {
		h.key = binary.LittleEndian.Uint32(b[lengthEnd:])
	}
	return size, nil
}

var (
	errOpcode       = wire.Errorf(0, "a frame has an opcode that does not exist")
	errControl      = wire.Errorf(0, "a control frame is in pieces, or longer than %d bytes", maxControl)
	errContinuation = wire.Errorf(0, "a frame continues no message")
	errUnfinished   = wire.Errorf(0, "a message starts before the last one has ended")
	errEnd          = wire.Errorf(0, "the connection ends inside a message")
)

// unmask takes the mask off the next bytes of the payload.
func (h *header) unmask(data []byte) {
	if h.key == 0 {
		return
	}
	for wide := uint64(h.key)<<32 | uint64(h.key); len(data) >= 8; data = data[8:] {
		binary.LittleEndian.PutUint64(data, binary.LittleEndian.Uint64(data)^wide)
	}
	for i := range data {
		data[i] ^= byte(h.key)
		h.key = bits.RotateLeft32(h.key, -8)
	}
}
