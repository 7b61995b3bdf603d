package capture

import (
	"errors"
	"fmt"

	"github.com/google/gopacket/layers"
)

// The link types that can be decoded. gopacket keeps a link type in 8 bits,
// which leaves out that of "tcpdump -i any".
const (
	linkNull       LinkType = 0
	linkEthernet   LinkType = 1
	linkRawOld     LinkType = 12
	linkRawOpenBSD LinkType = 14
	linkRaw        LinkType = 101
	linkLoop       LinkType = 108
	linkSLL        LinkType = 113
	linkIPv4       LinkType = 228
	linkIPv6       LinkType = 229
	linkSLL2       LinkType = 276
)

const (
	ethernetHeader = 14
	loopbackHeader = 4
	sllHeader      = 16
	sll2Header     = 20
	vlanTag        = 4
)

const (
	etherIPv4    = 0x0800
	etherIPv6    = 0x86dd
	etherVLAN    = 0x8100
	etherQinQ    = 0x88a8
	etherQinQOld = 0x9100
)

// What a Linux cooked header says of the device and of the packet.
const (
	deviceLoopback = 772

	packetMulticast = 2 // below it: to this host, and broadcast
	packetOutgoing  = 4
)

var errHeadersCut = errors.New("a packet ends inside its headers; if the snap length cut it, capture again with a larger one")

// linkNames adds to gopacket's names those that people are likely to meet.
var linkNames = map[LinkType]string{
	linkRawOld: "Raw", linkRawOpenBSD: "Raw", linkSLL2: "Linux SLL2",
	187: "Bluetooth HCI", 189: "USB", 192: "PPI", 201: "Bluetooth HCI", 220: "USB", 227: "SocketCAN",
	239: "NFLOG", 249: "USBPcap", 252: "Wireshark upper PDU", 253: "Netlink", 258: "Apple PKTAP",
}

// String returns the link type's number, with its name if that is known.
func (l LinkType) String() string {
	name, ok := linkNames[l]
	if !ok && l <= 0xff {
		name = layers.LinkType(l).String()
	}
	if name == "" || name == "UnknownLinkType" {
		return fmt.Sprintf("%d", l)
	}
	return fmt.Sprintf("%d (%s)", l, name)
}

type unsupportedLink LinkType

func (l unsupportedLink) Error() string {
	return fmt.Sprintf("link type %v is not supported; capture on an Ethernet, loopback, raw IP or \"any\" interface", LinkType(l))
}

// linkHeader returns the size of the link's header, and the EtherType of what
// follows it.
func linkHeader(link LinkType, data []byte) (size int, etherType uint16, err error) {
	var typeAt int
	switch link {
	case linkEthernet:
		size, typeAt = ethernetHeader, 12
	case linkSLL:
		size, typeAt = sllHeader, 14
	case linkSLL2:
		size, typeAt = sll2Header, 0
	case linkNull, linkLoop:
		if len(data) < loopbackHeader {
			return 0, 0, errHeadersCut
		}
		return loopbackHeader, loopbackEtherType(data), nil
	case linkRaw, linkRawOld, linkRawOpenBSD, linkIPv4, linkIPv6:
		if len(data) > 0 && data[0]>>4 == 6 {
			return 0, etherIPv6, nil
		}
		return 0, etherIPv4, nil
	default:
		return 0, 0, unsupportedLink(link)
	}
	if len(data) < size {
		return 0, 0, errHeadersCut
	}
	return size, be.Uint16(data[typeAt:]), nil
}

// loopbackEtherType reads an address family, which is in the byte order and
// the numbering of the system that captured it.
func loopbackEtherType(header []byte) uint16 {
	switch min(le.Uint32(header), be.Uint32(header)) {
	case 2:
		return etherIPv4
	case 10, 23, 24, 28, 30:
		return etherIPv6
	}
	return 0
}

func isVLAN(etherType uint16) bool {
	return etherType == etherVLAN || etherType == etherQinQ || etherType == etherQinQOld
}

func cookedDirection(p *Packet) Direction {
	switch {
	case p.Link == linkSLL && len(p.Data) >= sllHeader:
		return linuxDirection(be.Uint16(p.Data[2:]), p.Data[1])
	case p.Link == linkSLL2 && len(p.Data) >= sll2Header:
		return linuxDirection(be.Uint16(p.Data[8:]), p.Data[10])
	}
	return UnknownDirection
}

// linuxDirection gives no direction on loopback, where the host both sent and
// received each packet, nor for a packet between two other hosts.
func linuxDirection(device uint16, packetType uint8) Direction {
	switch {
	case device == deviceLoopback:
	case packetType <= packetMulticast:
		return Inbound
	case packetType == packetOutgoing:
		return Outbound
	}
	return UnknownDirection
}
