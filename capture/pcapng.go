package capture

import (
	"bytes"
	"iter"
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

const (
	maxBlock      = 16 << 20
	maxInterfaces = 4096 // in one section
	// maxSeconds, in the year 2106, is the latest time that classic pcap can
	// hold. The sum of two such times still fits a Time.
	maxSeconds = math.MaxUint32
)

// The block types of pcapng.
const (
	sectionBlock        = 0x0a0d0d0a
	interfaceBlock      = 1
	obsoletePacketBlock = 2
	simplePacketBlock   = 3
	statisticsBlock     = 5
	packetBlock         = 6
	journalBlock        = 9
	secretsBlock        = 10
	customBlock         = 0xbad
	privateCustomBlock  = 0x40000bad
)

// The options of pcapng, by the block that has them.
const (
	endOption     = 0
	commentOption = 1

	applicationOption = 4 // section

	nameOption       = 2 // interface
	resolutionOption = 9
	offsetOption     = 14

	flagsOption = 2 // packet
	dropsOption = 4

	interfaceDropsOption = 5 // statistics
	systemDropsOption    = 7
)

const (
	byteOrderMagic = 0x1a2b3c4d
	tlsKeyLog      = 0x544c534b // a kind of secrets
	blockFraming   = 12         // the type, and the length at both ends
	sectionFields  = 16         // before the options, in a section block
	packetFields   = 20         // before the data, in a packet block
)

const errShortBlock = badRecord("a block is too short for its type")

type pcapngReader struct {
	in         *window
	order      byteOrder
	interfaces []pcapngInterface
	dropped    *atomic.Int64
	secrets    []byte // for the next packet
	isMerged   bool   // each interface of the section is a peer
}

type pcapngInterface struct {
	link           LinkType
	snapLength     uint32
	unitsPerSecond uint64
	offsetSeconds  int64
	// Drops may be counted with each packet, in running totals, or both.
	dropsByPackets, dropped int64
}

func newPcapngReader(in *window, dropped *atomic.Int64) (format, error) {
	r := &pcapngReader{in: in, dropped: dropped}
	_, body, err := r.peekBlock()
	if err != nil {
		return nil, err
	}
	return r, r.section(body)
}

func (r *pcapngReader) next(p *Packet) error {
	for {
		kind, body, err := r.peekBlock()
		if err != nil {
			return err
		}
		isPacket := false
		switch kind {
		case packetBlock, obsoletePacketBlock:
			isPacket, err = true, r.packet(kind, body, p)
		case simplePacketBlock:
			isPacket, err = true, r.simplePacket(body, p)
		case sectionBlock:
			err = r.section(body)
		case interfaceBlock:
			err = r.addInterface(body)
		case statisticsBlock:
			r.statistics(body)
		case secretsBlock:
			r.addSecrets(body)
		case journalBlock, customBlock, privateCustomBlock:
			p.Frame++ // Wireshark numbers these among the packets
		}
		if err != nil {
			return err
		}
		r.in.skip(len(body) + blockFraming)
		if isPacket {
			p.Frame++
			if r.secrets != nil {
				p.Secrets, r.secrets = r.secrets, nil
			}
			return nil
		}
	}
}

func (r *pcapngReader) peekBlock() (kind uint32, body []byte, err error) {
	header, err := r.in.peek(blockFraming)
	if err != nil {
		return 0, nil, err
	}
	kind = r.order.uint32(header)
	if kind == sectionBlock {
		r.order.isBig = be.Uint32(header[8:]) == byteOrderMagic
		if r.order.uint32(header[8:]) != byteOrderMagic {
			return 0, nil, badRecord("a section header has no byte-order mark")
		}
	}
	claimed := r.order.uint32(header[4:])
	if claimed < blockFraming || claimed > maxBlock {
		return 0, nil, badRecordf("a block claims %d bytes, outside the limits of %d to %d", claimed, blockFraming, maxBlock)
	}
	length := padded(int(claimed))
	block, err := r.in.peek(length)
	if err != nil {
		return 0, nil, err
	}
	if trailer := r.order.uint32(block[length-4:]); trailer != claimed && int(trailer) != length {
		return 0, nil, badRecordf("a block claims %d bytes at its start and %d at its end", claimed, trailer)
	}
	return kind, block[8 : length-4], nil
}

func (r *pcapngReader) section(body []byte) error {
	if len(body) < sectionFields {
		return errShortBlock
	}
	if major := r.order.uint16(body[4:]); major != 1 {
		return badRecordf("a section has pcapng version %d, and only version 1 is known", major)
	}
	r.interfaces, r.isMerged = r.interfaces[:0], false
	for code, value := range r.options(body[sectionFields:]) {
		r.isMerged = r.isMerged || code == applicationOption && string(value) == ofPeers
	}
	return nil
}

func (r *pcapngReader) addInterface(body []byte) error {
	if len(body) < 8 {
		return errShortBlock
	}
	if len(r.interfaces) == maxInterfaces {
		return badRecordf("a section has more than %d interfaces", maxInterfaces)
	}
	added := pcapngInterface{link: LinkType(r.order.uint16(body)), snapLength: r.order.uint32(body[4:]), unitsPerSecond: 1e6}
	for code, value := range r.options(body[8:]) {
		switch {
		case code == resolutionOption && len(value) == 1:
			added.unitsPerSecond = unitsPerSecond(value[0])
		case code == offsetOption && len(value) == 8:
			added.offsetSeconds = min(max(int64(r.order.uint64(value)), -maxSeconds), maxSeconds)
		}
	}
	r.interfaces = append(r.interfaces, added)
	return nil
}

// unitsPerSecond reads a resolution, which is a power of ten or, with the top
// bit set, of two. One too fine for 64 bits gives the finest that fits.
func unitsPerSecond(resolution byte) uint64 {
	if resolution&0x80 != 0 {
		return 1 << min(resolution&0x7f, 63)
	}
	return uint64(math.Pow10(int(min(resolution, 19))))
}

func (i *pcapngInterface) time(units uint64) Time {
	var seconds, nanoseconds uint64
	switch i.unitsPerSecond { // a constant divisor is much faster
	case 1e6:
		seconds, nanoseconds = units/1e6, units%1e6*1e3
	case 1e9:
		seconds, nanoseconds = units/1e9, units%1e9
	default:
		high, low := bits.Mul64(units%i.unitsPerSecond, 1e9)
		seconds = units / i.unitsPerSecond
		nanoseconds, _ = bits.Div64(high, low, i.unitsPerSecond)
	}
	shifted := int64(min(seconds, maxSeconds)) + i.offsetSeconds
	return Time(min(max(shifted, 0), maxSeconds))*Time(time.Second) + Time(nanoseconds)
}

func (r *pcapngReader) packet(kind uint32, body []byte, p *Packet) error {
	if len(body) < packetFields {
		return errShortBlock
	}
	id := r.order.uint32(body)
	if kind == obsoletePacketBlock {
		id = uint32(r.order.uint16(body))
	}
	if id >= uint32(len(r.interfaces)) {
		return badRecordf("a packet is from interface %d, which the file does not describe", id)
	}
	captured, rest := r.order.uint32(body[12:]), body[packetFields:]
	if captured > uint32(len(rest)) {
		return badRecordf("a packet claims %d bytes in a block that has %d", captured, len(rest))
	}
	from := &r.interfaces[id]
	p.Time = from.time(uint64(r.order.uint32(body[4:]))<<32 | uint64(r.order.uint32(body[8:])))
	p.Link = from.link
	if r.isMerged {
		p.Peer = uint16(id)
	} else {
		p.Interface = uint16(id)
	}
	p.Data = rest[:captured:captured]
	p.Length = max(int(r.order.uint32(body[16:])), len(p.Data))
	for code, value := range r.options(rest[padded(len(p.Data)):]) {
		switch {
		case code == flagsOption && len(value) == 4:
			p.Direction = [4]Direction{1: Inbound, 2: Outbound}[r.order.uint32(value)&3]
		case code == dropsOption:
			from.dropsByPackets += r.dropCount(value)
			r.countDrops(from, from.dropsByPackets)
		case code == commentOption && bytes.HasPrefix(value, []byte(RedactedComment)):
			p.IsRedacted = true
		}
	}
	return nil
}

// simplePacket leaves p.Time at that of the packet before, since the block has
// no timestamp.
func (r *pcapngReader) simplePacket(body []byte, p *Packet) error {
	if len(body) < 4 {
		return errShortBlock
	}
	if len(r.interfaces) == 0 {
		return badRecord("a packet comes before any interface is described")
	}
	from, length := &r.interfaces[0], r.order.uint32(body)
	captured := min(length, uint32(len(body)-4))
	if from.snapLength != 0 {
		captured = min(captured, from.snapLength)
	}
	p.Link = from.link
	p.Data = body[4:][:captured:captured]
	p.Length = max(int(length), len(p.Data))
	return nil
}

func (r *pcapngReader) addSecrets(body []byte) {
	if len(body) < 8 || r.order.uint32(body) != tlsKeyLog || len(r.secrets) > maxBlock {
		return
	}
	text := body[8:]
	text = text[:min(r.order.uint32(body[4:]), uint32(len(text)))]
	r.secrets = append(append(r.secrets, text...), '\n')
}

// statistics takes an interface's drop count, which is a running total.
func (r *pcapngReader) statistics(body []byte) {
	if len(body) < 12 || r.order.uint32(body) >= uint32(len(r.interfaces)) {
		return
	}
	var total int64
	for code, value := range r.options(body[12:]) {
		if code == interfaceDropsOption || code == systemDropsOption {
			total += r.dropCount(value)
		}
	}
	r.countDrops(&r.interfaces[r.order.uint32(body)], total)
}

func (r *pcapngReader) dropCount(value []byte) int64 {
	if len(value) != 8 || r.order.uint64(value) > math.MaxUint32 { // all ones means unknown
		return 0
	}
	return int64(r.order.uint64(value))
}

func (r *pcapngReader) countDrops(of *pcapngInterface, total int64) {
	if total > of.dropped {
		r.dropped.Add(total - of.dropped)
		of.dropped = total
	}
}

// options yields each option's code and value, up to the first broken one.
func (r *pcapngReader) options(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= 4 {
			code, length := r.order.uint16(b), int(r.order.uint16(b[2:]))
			if code == endOption || 4+padded(length) > len(b) || !yield(code, b[4:4+length]) {
				return
			}
			b = b[4+padded(length):]
		}
	}
}

func padded(n int) int { return (n + 3) &^ 3 }
