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
	body, afterSum := uint64(le.Uint16(b[4:6])), udpHeader
	if ip.protocol == TCP {
		body, afterSum = addWord(le.Uint64(b[4:]), uint64(le.Uint32(b[12:]))), 18
	}
	body = addWords(body, b, afterSum)
	ip.digest = digestOf(body, ip.id, ip.length)
	if len(b) < ip.length {
		return sumUnknown
	}
	pseudoHeader, withoutLength := ip.pseudoHeader()
	switch {
	case isSumRight(pseudoHeader, body, ip.ports, ip.claimedSum):
		return sumRight
	case ip.claimedSum == fold(pseudoHeader), ip.claimedSum == fold(withoutLength):
		return sumOffloaded
	case ip.claimedSum == 0:
		return ip.tunnelSum
	case ip.protocol == TCP && ip.length > maxUnjoined:
		return sumUnknown
	}
	return sumWrong
}

func isSumRight(pseudoHeader, body uint64, ports uint32, claimedSum uint16) bool {
	sum, carry := bits.Add64(pseudoHeader, body, 0)
	return fold(addWord(sum, uint64(ports)+uint64(claimedSum)+carry)) == 0xffff
}

func digestOf(body uint64, id uint32, length int) uint64 {
	return mix(body, uint64(id)<<32|uint64(length))
}

// pseudoHeader returns the IP header's share of a UDP or TCP checksum.
func (ip *ipPacket) pseudoHeader() (sum, withoutLength uint64) {
	withoutLength = addWord(ip.hostSum, uint64(ip.protocol)<<8)
	return addWord(withoutLength, uint64(bits.ReverseBytes32(uint32(ip.length)))), withoutLength
}

// sumField returns the two bytes of a UDP, TCP or GRE checksum, or nil.
func (ip *ipPacket) sumField() []byte {
	var at int
	switch {
	case ip.isFragment:
		return nil
	case ip.protocol == UDP:
		at = 6
	case ip.protocol == TCP:
		at = 16
	case ip.protocol == greInIP && wordAt(ip.payload, 0)&greHasSum != 0:
		at = 4
	default:
		return nil
	}
	if len(ip.payload) < max(at+2, udpHeader) {
		return nil
	}
	return ip.payload[at : at+2]
}

// sum returns 0xffff if the checksum is right, for a packet that has a sumField.
func (ip *ipPacket) sum() uint16 {
	var pseudoHeader uint64
	if ip.hasTransport() {
		pseudoHeader, _ = ip.pseudoHeader()
	}
	return fold(addWords(pseudoHeader, ip.payload, 0))
}

func (d *direction) countSum(sum checksum) {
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

// addWords adds the bytes from an offset on to a one's complement sum. There
// must be eight bytes in all.
func addWords(sum uint64, b []byte, at int) uint64 {
	for ; at <= len(b)-32; at += 32 {
		words := (*[32]byte)(b[at:])
		var carry uint64
		sum, carry = bits.Add64(sum, le.Uint64(words[:]), 0)
		sum, carry = bits.Add64(sum, le.Uint64(words[8:]), carry)
		sum, carry = bits.Add64(sum, le.Uint64(words[16:]), carry)
		sum, carry = bits.Add64(sum, le.Uint64(words[24:]), carry)
		sum = addWord(sum, carry)
	}
	for ; at <= len(b)-8; at += 8 {
		sum = addWord(sum, le.Uint64(b[at:at+8:len(b)]))
	}
	added := 8 - (len(b) - at) // of the last eight bytes
	return addWord(sum, le.Uint64(b[len(b)-8:len(b):len(b)])>>(8*uint(added)))
}

func addWord(sum, word uint64) uint64 {
	sum, carry := bits.Add64(sum, word, 0)
	sum, _ = bits.Add64(sum, 0, carry)
	return sum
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
