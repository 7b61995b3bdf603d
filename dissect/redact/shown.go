package redact

import (
	"bytes"
	"hash/crc32"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport/websocket"
)

// shown sums up the messages that a frame completed, with their secrets masked
// or, where the protocol can, replaced.
type shown struct {
	size, sum uint32
	patches   []patch
}

// patch is what stands in for a secret.
type patch struct {
	offset int
	data   []byte
}

func (s *shown) add(m *dissect.Message) {
	data := m.Data
	if view, ok := m.View.(dissect.StandInView); ok {
		if standIn := view.StandIn(); standIn != nil {
			data = standIn
		}
	}
	if s.is(data) && !m.Flow.IsStream() { // each of a datagram's messages may show all of it
		return
	}
	for start, end := 0, 0; start < len(data); start = end + 1 {
		for end = start; end < len(data) && data[end] != m.Data[end]; {
			end++
		}
		if end > start {
			s.patches = append(s.patches, patch{int(s.size) + start, bytes.Clone(data[start:end])})
		}
	}
	s.size += uint32(len(data))
	s.sum = crc32.Update(s.sum, crc32.IEEETable, data)
}

func (s *shown) is(data []byte) bool {
	return int(s.size) == len(data) && s.sum == crc32.ChecksumIEEE(data)
}

// patched returns a copy of the messages' bytes without their secrets, or nil if
// they are other bytes or hold a secret that has no stand-in.
func (s *shown) patched(messages []byte) []byte {
	if len(messages) != int(s.size) {
		return nil
	}
	clean := append([]byte{}, messages...)
	for _, p := range s.patches {
		copy(clean[p.offset:], p.data)
	}
	if !s.is(clean) {
		return nil
	}
	return clean
}

// cleaned returns a payload that is its frame's messages and nothing else,
// without their secrets. For any other it returns nil.
func (d *direction) cleaned(f *frame, payload []byte) []byte {
	if d.over != dissect.WebSocket {
		return f.patched(payload)
	}
	messages, offsets, isCompressed, ok := websocket.Messages(payload)
	if ok && isCompressed && f.isNew && f.hasMessage && !f.isSecret && !d.hasWarning {
		return payload
	}
	clean := f.patched(messages)
	if !ok || isCompressed || clean == nil {
		return nil
	}
	payload = bytes.Clone(payload)
	for i, at := range offsets {
		payload[at] ^= messages[i] ^ clean[i] // under the frame's mask
	}
	return payload
}
