package run

import "github.com/tickshark/tickshark/dissect"

const (
	// After a gap, packets that follow one another must give this much proof
	// before an offset in mid-segment is believed.
	realignProof = 32
	// maxUnaligned is how much of a stream is searched for a boundary.
	maxUnaligned = 8 << 10
	// patientTries is how often a packet that is still arriving is read again
	// as soon as it might be whole.
	patientTries = 64
)

// stream cuts one direction of a TCP flow into packets.
type stream struct {
	buffer   []byte // the bytes that are no whole packet yet
	needed   int    // the least length at which they could be
	tries    int
	isLost   bool // no boundary is known
	wasExact bool // the last segment was whole packets, and not believed
	skipped  bool // bytes have been passed over since the last sample
}

// feed calls found with each packet that the machine has read, or failed to.
// It reports whether it passed over bytes in search of a boundary.
func (s *stream) feed(m *machine, p *dissect.Packet, found func(data []byte)) (passedOver bool) {
	if p.Gap {
		*s = stream{buffer: s.buffer[:0], isLost: true, skipped: true}
	}
	data := p.Data
	m.channel = p.Channel
	if len(s.buffer) > 0 {
		s.buffer = append(s.buffer, data...)
		data = s.buffer
	}
	if len(data) < s.needed && !p.End {
		return false
	}
	segment := len(data) - len(p.Data)
	for s.needed = 0; len(data) > 0; segment = -1 {
		if s.isLost {
			rest := s.realign(m, p.Place, data, segment)
			passedOver, data = len(rest) < len(data), rest
			if s.isLost {
				break
			}
		}
		if m.read(p.Place, data, true) {
			size := m.position / 8
			found(data[:size])
			data, s.tries = data[size:], 0
			continue
		}
		if m.fault.cause == incomplete {
			s.wait(m, len(data))
			break
		}
		found(data)
		data, s.isLost, s.skipped = nil, true, true
	}
	if len(data) != len(s.buffer) {
		s.buffer = append(s.buffer[:0], data...)
	}
	return passedOver
}

// wait keeps the cost linear when a long packet comes a few bytes at a time.
func (s *stream) wait(m *machine, length int) {
	s.needed = (m.fault.position + m.fault.amount + 7) / 8
	s.tries++
	if s.tries > patientTries && length > 1024 {
		s.needed = max(s.needed, length+length/64)
	}
}

// realign looks for a boundary, and returns the data from there. If it finds
// none, it returns what to search again with the next segment.
func (s *stream) realign(m *machine, at dissect.Place, data []byte, segment int) []byte {
	fuel := baseFuel + fuelPerByte*(len(data)-max(segment, 0))
	if segment >= 0 && segment < len(data) && s.beginsSegment(m, at, data[segment:], &fuel) {
		s.isLost = false
		return data[segment:]
	}
	keep := len(data)
	for offset := max(0, segment-maxUnaligned); offset < len(data) && fuel > 0; offset++ {
		proof, isHopeful, _ := follow(m, at, data[offset:], &fuel)
		if proof >= realignProof {
			s.isLost = false
			return data[offset:]
		}
		if isHopeful && (m.proof+proof > 0 || len(data)-offset < 64) {
			keep = min(keep, offset)
		}
	}
	return data[keep:]
}

// beginsSegment reports whether a segment is whole packets, as a sender that writes
// those makes it. A bare value may be a secret whose name was lost, so it is
// believed only after another such segment.
func (s *stream) beginsSegment(m *machine, at dissect.Place, segment []byte, fuel *int) bool {
	isSure := s.wasExact || m.read(at, segment, true) && !m.isBareValue()
	_, _, isExact := follow(m, at, segment, fuel)
	s.wasExact = isExact && len(segment) > 1 && !isSure
	return isExact && len(segment) > 1 && isSure
}

// follow reads packets for as long as they fit. They are exact if they end
// with the data, and hopeful if nothing speaks against them yet.
func follow(m *machine, at dissect.Place, data []byte, fuel *int) (proof int, isHopeful, isExact bool) {
	for len(data) > 0 && *fuel > 0 {
		ok := m.read(at, data, true)
		*fuel -= 1 + baseFuel + fuelPerByte*len(data) - m.fuel
		if !ok || !m.fits() {
			return proof, m.fault.cause == incomplete && len(m.failures) == 0, false
		}
		proof, data = proof+m.proof, data[m.position/8:]
	}
	return proof, len(data) == 0, len(data) == 0
}
