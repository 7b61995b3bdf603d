// Package kcp reads KCP, without the encryption or the error correction that
// some of its libraries put in front.
//
// Nothing on the wire tells stream mode from message mode. In stream mode each
// segment is handed up as a message, which is what the library does too.
package kcp

import (
	"encoding/binary"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
	"github.com/tickshark/tickshark/dissect/wire"
)

const headerSize = 24

// The commands.
const (
	push = 81 + iota
	ack
	askWindow
	tellWindow
)

// Protocol is the KCP layer.
var Protocol = &transport.Protocol{
	Name: dissect.KCP, Title: "KCP", On: capture.UDP,
	Start: func(l *transport.Layer) dissect.Dissector { return dissector{l} },
}

type segment struct {
	conv        uint32
	cmd, frg    uint8
	wnd         uint16
	ts, sn, una uint32
	data        []byte
}

// read parses the segment at an offset, and returns the offset of the next.
func (s *segment) read(datagram []byte, offset int) (next int, err error) {
	b, le := datagram[offset:], binary.LittleEndian
	if len(b) < headerSize {
		return 0, wire.Errorf(offset, "a segment's header needs %d bytes, and %d are left", headerSize, len(b))
	}
	*s = segment{conv: le.Uint32(b), cmd: b[4], frg: b[5], wnd: le.Uint16(b[6:]), ts: le.Uint32(b[8:]), sn: le.Uint32(b[12:]), una: le.Uint32(b[16:])}
	if !isCommand(s.cmd) {
		return 0, wire.Errorf(offset+4, "%d is not a command", s.cmd)
	}
	size := le.Uint32(b[20:])
	if uint64(size) > uint64(len(b)-headerSize) {
		return 0, wire.Errorf(offset+20, "a segment claims %d bytes, and %d are left", size, len(b)-headerSize)
	}
	s.data = b[headerSize : headerSize+size]
	return offset + headerSize + int(size), nil
}

func isCommand(cmd uint8) bool { return cmd >= push && cmd <= tellWindow }

// resembles is a quick test of a datagram's first segment.
func resembles(datagram []byte) bool { return len(datagram) >= headerSize && isCommand(datagram[4]) }
