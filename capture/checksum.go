package capture

import "math/bits"

// checksum is what a UDP or TCP checksum says of its packet.
type checksum uint8

const (
	sumUnknown   checksum = iota // absent, or of bytes that were not captured
	sumOffloaded                 // what a system hands to its network card, to be finished
	sumRight
	sumWrong
)

// The bounds of a direction's tally of right checksums over wrong ones. They
// make the tally follow a direction that changes, and outlast a burst of damage.
const (
	mostRight = 16
	mostWrong = -3
)

// maxUnjoined is the most that an Ethernet frame carries behind the IP header.
// A longer TCP segment may have been joined by a network card, which checks
// the parts and leaves any sum on the whole.
const maxUnjoined = 1480

// sumTransport checks the checksum, and sets the digest, which leaves out what
// a NAT changes. Words are added in the processor's byte order, to which the
// sum is indifferent.
func (ip *ipPacket) sumTransport() checksum {
	b := ip.payload
	var body uint64
	if ip.protocol == UDP {
		ip.claimedSum = le.Uint16(b[6:])
		body = addWords(uint64(le.Uint16(b[4:])), b[udpHeader:])
	} else {
		ip.claimedSum = le.Uint16(b[16:])
		body = addWords(addWord(le.Uint64(b[4:]), uint64(le.Uint32(b[12:]))), b[18:])
	}
	ip.digest = mix(body, uint64(ip.id)<<32|uint64(ip.length))
	if len(b) < ip.length {
		return sumUnknown
	}
	withoutLength := addWord(ip.hostSum, uint64(ip.protocol)<<8)
	pseudoHeader := addWord(withoutLength, uint64(bits.ReverseBytes32(uint32(ip.length))))
	portsAndSum := uint64(le.Uint32(b)) + uint64(ip.claimedSum)
	switch {
	case fold(addWord(addWord(pseudoHeader, body), portsAndSum)) == 0xffff:
		return sumRight
	case ip.claimedSum == fold(pseudoHeader), ip.claimedSum == fold(withoutLength):
		return sumOffloaded
	case ip.claimedSum == 0, ip.protocol == TCP && ip.length > maxUnjoined:
		return sumUnknown
	}
	return sumWrong
}

func (d *direction) count(sum checksum) {
	switch sum {
	case sumRight:
		d.sums = min(d.sums+1, mostRight)
	case sumWrong:
		d.sums = max(d.sums-1, mostWrong)
	}
}

// fateOfWrong judges a packet whose wrong checksum has been counted.
func (d *direction) fateOfWrong() fate {
	switch {
	case d.sums >= 0:
		return damaged
	case d.sums == mostWrong:
		return used
	}
	return undecided
}

// addWords adds bytes to a one's complement sum.
func addWords(sum uint64, b []byte) uint64 {
	for ; len(b) >= 32; b = b[32:] {
		var carry uint64
		sum, carry = bits.Add64(sum, le.Uint64(b), 0)
		sum, carry = bits.Add64(sum, le.Uint64(b[8:]), carry)
		sum, carry = bits.Add64(sum, le.Uint64(b[16:]), carry)
		sum, carry = bits.Add64(sum, le.Uint64(b[24:]), carry)
		sum = addWord(sum, carry)
	}
	for ; len(b) >= 8; b = b[8:] {
		sum = addWord(sum, le.Uint64(b))
	}
	var tail uint64
	if len(b) >= 4 {
		tail, b = uint64(le.Uint32(b)), b[4:]
	}
	if len(b) >= 2 {
		tail, b = tail|uint64(le.Uint16(b))<<32, b[2:]
	}
	if len(b) == 1 {
		tail |= uint64(b[0]) << 48
	}
	return addWord(sum, tail)
}

func addWord(sum, word uint64) uint64 {
	sum, carry := bits.Add64(sum, word, 0)
	return sum + carry
}

func fold(sum uint64) uint16 {
	half := uint32((sum + bits.RotateLeft64(sum, 32)) >> 32)
	return uint16((half + bits.RotateLeft32(half, 16)) >> 16)
}

// mix hashes two words. It has no seed, so that every run drops the same packets.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return high ^ low
}
