package frozenbubble

import (
	"encoding/binary"
	"errors"
)

const (
	maxHandshake     = 8192
	handshakeEnd     = "\r\n\r\n"
	lastDataOpcode   = 2 // after continuation and text
	firstControlCode = 8
	lastControlCode  = 10
)

var (
	errHandshake = errors.New("the WebSocket handshake is longer than 8192 bytes")
	errFrame     = errors.New("not a WebSocket frame, or a compressed one; the rest of the segment is skipped")
)

// unframer takes one direction of a WebSocket (RFC 6455) back to the lines it carries.
type unframer struct {
	masked bool // as the client's frames are

	handshake int // bytes of it seen
	matched   int // bytes of handshakeEnd just seen; all of them once it is over

	header    [14]byte
	headerLen int
	left      uint64 // of the frame's payload
	isData    bool
	key       [4]byte
	keyAt     int
	// lost means that frames' edges are unknown. The next segment is tried as one.
	lost bool

	out []byte
}

// unwrap returns the payload in the next bytes. It is valid until the next call.
func (u *unframer) unwrap(data []byte, afterGap bool) ([]byte, error) {
	u.out = u.out[:0]
	if afterGap {
		u.matched, u.left, u.headerLen, u.lost = len(handshakeEnd), 0, 0, true
	}
	for _, b := range data {
		var err error
		switch {
		case u.matched < len(handshakeEnd):
			err = u.readHandshake(b)
		case u.left == 0:
			err = u.readHeader(b)
		default:
			if u.isData {
				u.out = append(u.out, b^u.key[u.keyAt&3])
			}
			u.left--
			u.keyAt++
		}
		if err != nil {
			if u.lost {
				err = nil // it has been said
			}
			u.matched, u.headerLen, u.lost = len(handshakeEnd), 0, true
			return u.out, err
		}
	}
	return u.out, nil
}

func (u *unframer) readHandshake(b byte) error {
	switch b {
	case handshakeEnd[u.matched]:
		u.matched++
	case handshakeEnd[0]:
		u.matched = 1
	default:
		u.matched = 0
	}
	if u.handshake++; u.handshake > maxHandshake {
		return errHandshake
	}
	return nil
}

func (u *unframer) readHeader(b byte) error {
	u.header[u.headerLen] = b
	if u.headerLen++; u.headerLen < 2 {
		return nil
	}
	opcode, length := u.header[0]&0x7f, uint64(u.header[1]&0x7f) // a reserved bit spoils the opcode
	isKnown := opcode <= lastDataOpcode || opcode >= firstControlCode && opcode <= lastControlCode
	if !isKnown || u.header[1]>>7 == 1 != u.masked || u.lost && u.header[0]>>7 == 0 {
		return errFrame
	}
	lengthEnd := 2
	switch length {
	case 126:
		lengthEnd, length = 4, uint64(binary.BigEndian.Uint16(u.header[2:]))
	case 127:
		lengthEnd, length = 10, binary.BigEndian.Uint64(u.header[2:])
	}
	if u.headerLen < lengthEnd || u.masked && u.headerLen < lengthEnd+len(u.key) {
		return nil
	}
	if u.masked {
		copy(u.key[:], u.header[lengthEnd:])
	}
	u.left, u.isData, u.keyAt, u.headerLen, u.lost = length, opcode <= lastDataOpcode, 0, 0, false
	return nil
}
