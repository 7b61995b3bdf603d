package ggrs

import (
	"crypto/subtle"
	"encoding/binary"
	"slices"

	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	maxUnpacked   = 64 << 10
	maxRecordSize = 1024
	// maxRecords is twice what GGRS lets go unacknowledged.
	maxRecords = 255
)

// unpack undoes the run lengths of an input message, into buffer.
func (m *message) unpack(buffer []byte) (entries []byte, err error) {
	entries = buffer[:0]
	for rest := m.packed; len(rest) > 0; {
		at := m.packedAt + len(m.packed) - len(rest)
		header, size := binary.Uvarint(rest)
		if size <= 0 {
			return nil, wire.Errorf(at, "a run has no length")
		}
		rest = rest[size:]
		isRepeat, length := header&1 == 1, header>>1
		if isRepeat {
			length >>= 1
		}
		switch {
		case length > uint64(maxUnpacked-len(entries)):
			return nil, wire.Errorf(at, "the inputs unpack to more than %d bytes", maxUnpacked)
		case isRepeat:
			fill := byte(header>>1&1) * 0xff
			for range length {
				entries = append(entries, fill)
			}
		case length > uint64(len(rest)):
			return nil, wire.Errorf(at, "a run needs %d bytes, and %d are left", length, len(rest))
		default:
			entries = append(entries, rest[:length]...)
			rest = rest[length:]
		}
	}
	return entries, nil
}

// packing says how unpacked bytes divide into entries, one for each tick. Above
// 0 it is the size of every entry, as up to release 0.11: an entry is then its
// record XOR the base, which is the record before the message's first.
type packing int

const (
	unknownPacking packing = 0
	// chained entries, from release 0.12, each follow their length, and are their
	// record XOR the one before.
	chained packing = -1
)

// cut takes the first entry off. It returns none if no legal one is there.
func (p packing) cut(entries []byte) (entry, rest []byte) {
	size := int(p)
	if p == chained && len(entries) >= 2 {
		size, entries = int(binary.LittleEndian.Uint16(entries)), entries[2:]
	}
	if size <= 0 || size > min(len(entries), maxRecordSize) {
		return nil, nil
	}
	return entries[:size], entries[size:]
}

// count returns the number of entries, or 0 if the bytes do not divide into them.
func (p packing) count(entries []byte) (count int) {
	for len(entries) > 0 {
		var entry []byte
		entry, entries = p.cut(entries)
		count++
		if entry == nil || count > maxRecords {
			return 0
		}
	}
	return count
}

// decode turns record, which holds the record before, into that of the entry.
// What an entry has beyond the record that it refers to is taken as it is.
func (p packing) decode(record, base, entry []byte) []byte {
	if p != chained {
		record = append(record[:0], base...)
	}
	shared := min(len(record), len(entry))
	subtle.XORBytes(record[:shared], record[:shared], entry)
	return append(record[:shared], entry[shared:]...)
}

// packingVotes is the evidence for a stream's packing, which the wire does not name.
type packingVotes struct {
	messages, chained int
	// sizes counts, for each size of entry, the messages in which it puts the last
	// record at the newest tick that the sender holds.
	sizes map[packing]int
}

func (v *packingVotes) add(m *message, entries []byte) {
	v.messages++
	if chained.count(entries) > 0 {
		v.chained++
		if v.chained == v.messages {
			return
		}
	}
	if v.sizes == nil {
		v.sizes = map[packing]int{}
	}
	for _, last := range m.possibleLastTicks() {
		if count := int(last - m.start + 1); count > 0 && len(entries)%count == 0 {
			v.sizes[packing(len(entries)/count)]++
		}
	}
}

// leader returns unknownPacking for a tie.
func (v *packingVotes) leader() packing {
	if isNearlyAll(v.chained, v.messages) {
		return chained
	}
	leader, most := unknownPacking, 0
	for size, votes := range v.sizes {
		switch {
		case votes > most:
			leader, most = size, votes
		case votes == most:
			leader = unknownPacking
		}
	}
	return leader
}

// isNearlyAll leaves room for a few damaged packets.
func isNearlyAll(count, total int) bool { return count > 0 && 8*count >= 7*total }

// possibleLastTicks lists the ticks at which the status lets an input message end.
func (m *message) possibleLastTicks() []int64 {
	var ticks []int64
	for player := range m.status.players() {
		if !m.status.isGone(player) {
			ticks = append(ticks, m.status.tick(player))
		}
	}
	slices.Sort(ticks)
	if m.isForSpectator() { // which gets the ticks that the host has of everyone
		return ticks[:min(len(ticks), 1)]
	}
	if recipient := slices.Index(ticks, m.ack); recipient >= 0 {
		ticks = slices.Delete(ticks, recipient, recipient+1)
	}
	return slices.Compact(ticks)
}

// isForSpectator reports whether the sender has inputs of every player, and yet
// none from the recipient.
func (m *message) isForSpectator() bool {
	for player := range m.status.players() {
		if m.status.tick(player) < m.start && !m.status.isGone(player) {
			return false
		}
	}
	return m.ack == noTick
}
