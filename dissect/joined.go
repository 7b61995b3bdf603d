package dissect

import (
	"slices"

	"github.com/tickshark/tickshark/capture"
)

// maxJoined is the most datagrams that Linux sends or receives as one.
const maxJoined = 128

// Parts takes apart a datagram that is several. Segmentation offload shows them
// as one to a capture on the sending or the receiving host. They have one size,
// but for a shorter last one, and the capture does not say which.
//
// It returns nil unless there are several parts and all fit. So that no other
// message is mistaken for such parts, fits must ask for more than a length: for
// a magic number, say, or a checksum.
func (p *Packet) Parts(size int, fits func(data []byte) bool) (parts []Packet) {
	if size <= 0 || len(p.Data) <= size || len(p.Data) > maxJoined*size || p.Flow.Transport != capture.UDP || p.Flow.Over != "" {
		return nil
	}
	part := *p
	for part.Data = range slices.Chunk(p.Data, size) {
		if !fits(part.Data) {
			return nil
		}
		parts = append(parts, part)
	}
	return parts
}

// Split replaces each packet by its parts, if it has any.
func Split(packets []Packet, partsOf func(*Packet) []Packet) []Packet {
	for i := 0; i < len(packets); i++ {
		if parts := partsOf(&packets[i]); parts != nil {
			packets = slices.Concat(packets[:i], parts, packets[i+1:])
			i += len(parts) - 1
		}
	}
	return packets
}

// DecodeAll gives each packet to the decoder, and reports whether there were any.
func DecodeAll(d Decoder, packets []Packet) bool {
	for i := range packets {
		d.Decode(&packets[i])
	}
	return len(packets) > 0
}
