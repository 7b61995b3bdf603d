package capture

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	"github.com/gopacket/gopacket/layers"
)

// The link types that can be decoded.
const (
	linkNull       LinkType = 0
	linkEthernet   LinkType = 1
	linkPPP        LinkType = 9
	linkRawOld     LinkType = 12
	linkRawOpenBSD LinkType = 14
	linkPPPSerial  LinkType = 50
	linkRaw        LinkType = 101
	linkWiFi       LinkType = 105
	linkLoop       LinkType = 108
	linkSLL        LinkType = 113
	linkRadiotap   LinkType = 127
	linkPKTAPOld   LinkType = 149
	linkPPI        LinkType = 192
	linkIPv4       LinkType = 228
	linkIPv6       LinkType = 229
	linkNFLOG      LinkType = 239
	linkPKTAP      LinkType = 258
	linkSLL2       LinkType = 276
)

const (
	ethernetHeader = 14
	loopbackHeader = 4
	sllHeader      = 16
	sll2Header     = 20
	shortestPKTAP  = 108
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

var errEncryptedWiFi = errors.New("Wi-Fi frames are encrypted; capture on the player's own machine, and not in monitor mode")

// linkNames adds to gopacket's names those that people are likely to meet.
var linkNames = map[LinkType]string{
	linkRawOld: "Raw", linkRawOpenBSD: "Raw",
	187: "Bluetooth HCI", 189: "USB", linkPPI: "PPI", 201: "Bluetooth HCI", 227: "SocketCAN",
	linkNFLOG: "NFLOG", 249: "USBPcap", 252: "Wireshark upper PDU", 253: "Netlink", linkPKTAP: "Apple PKTAP",
}

// String returns the link type's number, with its name if that is known.
func (l LinkType) String() string {
	if name := l.name(); name != "" {
		return fmt.Sprintf("%d (%s)", l, name)
	}
	return fmt.Sprintf("%d", l)
}

func (l LinkType) name() string {
	name, ok := linkNames[l]
	if !ok {
		name = layers.LinkType(l).String()
	}
	if name == "UnknownLinkType" {
		return ""
	}
	return name
}

type unsupportedLink LinkType

func (l unsupportedLink) Error() string {
	return fmt.Sprintf("link type %v is not supported; capture on an Ethernet, loopback, raw IP or \"any\" interface", LinkType(l))
}

// linkHeader returns the size of the link's header, and the EtherType of what
// follows it.
func linkHeader(link LinkType, data []byte) (size int, etherType uint16, err error) {
	switch link {
	case linkEthernet:
		size, etherType = ethernetHeader, wordAt(data, 12)
		if etherType != etherIPv4 && etherType != etherIPv6 {
			size, etherType = notEthernet(data, etherType)
		}
	case linkSLL:
		size, etherType = sllHeader, wordAt(data, 14)
	case linkSLL2:
		size, etherType = sll2Header, wordAt(data, 0)
	case linkNull, linkLoop:
		size = loopbackHeader
		if len(data) >= size {
			etherType = loopbackEtherType(data)
		}
	case linkRaw, linkRawOld, linkRawOpenBSD, linkIPv4, linkIPv6:
		etherType = cmp.Or(versionEtherType(byteAt(data, 0)), etherIPv4)
	case linkPPP, linkPPPSerial:
		etherType = etherPPP
	case linkWiFi:
		size, etherType, err = wifiHeader(data, 0)
	case linkRadiotap, linkPPI:
		size, etherType, err = wifiHeader(data, int(bits.ReverseBytes16(wordAt(data, 2))))
	case linkNFLOG:
		size, etherType = nflogHeader(data)
	case linkPKTAP, linkPKTAPOld:
		return pktapHeader(link, data)
	default:
		err = unsupportedLink(link)
	}
	if err == nil && len(data) < size {
		err = errHeadersCut
	}
	return size, etherType, err
}

// notEthernet looks again at a frame that shows no IP, since pktmon labels
// Wi-Fi as Ethernet, and VPN tools do so with raw IP.
func notEthernet(data []byte, etherType uint16) (int, uint16) {
	if size, inner, _ := wifiHeader(data, 0); inner == etherIPv4 || inner == etherIPv6 {
		return size, inner
	}
	switch first := byteAt(data, 0); {
	case first == 0x45 && len(data) >= ipv4Header && (int(wordAt(data, 2)) == len(data) || fold(addWords(0, data[:ipv4Header], 0)) == 0xffff):
		return 0, etherIPv4
	case first>>4 == 6 && int(wordAt(data, 4))+ipv6Header == len(data) && (Transport(data[6]) == UDP || Transport(data[6]) == TCP):
		return 0, etherIPv6
	}
	return ethernetHeader, etherType
}

// wifiHeader reads an 802.11 frame that begins at the given place. Windows
// leaves the mark of encryption on frames that it has decrypted.
func wifiHeader(data []byte, start int) (size int, etherType uint16, err error) {
	const (
		kindMask, dataFrame, hasQoS, hasNoBody = 0x0f, 0x08, 0x80, 0x40
		bothWays, isProtected, hasHTControl    = 0x03, 0x40, 0x80
		snap                                   = "\xaa\xaa\x03\x00\x00\x00"
	)
	kind, flags := byteAt(data, start), byteAt(data, start+1)
	if kind&(kindMask|hasNoBody) != dataFrame {
		return min(start, len(data)), 0, nil
	}
	size = 24
	if flags&bothWays == bothWays {
		size += 6
	}
	if kind&hasQoS != 0 {
		size += 2
		if flags&hasHTControl != 0 {
			size += 4
		}
	}
	for _, at := range []int{start + size, start + padded(size)} { // some drivers pad the header
		if at+len(snap)+2 <= len(data) && string(data[at:][:len(snap)]) == snap {
			return at + len(snap) + 2, wordAt(data, at+len(snap)), nil
		}
	}
	if flags&isProtected != 0 {
		err = errEncryptedWiFi
	}
	return start + size, 0, err
}

// nflogHeader passes over netfilter's attributes, which are in the byte order
// of the capturing host.
func nflogHeader(data []byte) (size int, etherType uint16) {
	const header, payloadAttribute = 4, 9
	order := byteOrder{isBig: byteAt(data, header+2) == 0}
	for size = header; size+header <= len(data); {
		if order.uint16(data[size+2:]) == payloadAttribute {
			return size + header, versionEtherType(byteAt(data, size+header))
		}
		size += max(padded(int(order.uint16(data[size:]))), header)
	}
	return len(data), 0
}

// pktapHeader reads what macOS puts before another link's header.
func pktapHeader(link LinkType, data []byte) (size int, etherType uint16, err error) {
	const packetFollows = 1
	if len(data) < shortestPKTAP {
		return 0, 0, errHeadersCut
	}
	own, inner := le.Uint32(data), LinkType(le.Uint32(data[8:]))
	if own < shortestPKTAP || own > uint32(len(data)) || le.Uint32(data[4:]) != packetFollows || inner == linkPKTAP || inner == linkPKTAPOld {
		return 0, 0, unsupportedLink(link)
	}
	size, etherType, err = linkHeader(inner, data[own:])
	return int(own) + size, etherType, err
}

// versionEtherType takes the first byte of what may be IP.
func versionEtherType(first byte) uint16 {
	return [16]uint16{4: etherIPv4, 6: etherIPv6}[first>>4]
}

func pppEtherType(protocol uint16) uint16 {
	switch protocol {
	case 0x21:
		return etherIPv4
	case 0x57:
		return etherIPv6
	}
	return 0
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

// linkDirection reads the direction from a link header that has one.
func linkDirection(p *Packet) Direction {
	switch {
	case p.Link == linkSLL && len(p.Data) >= sllHeader:
		return linuxDirection(be.Uint16(p.Data[2:]), p.Data[1])
	case p.Link == linkSLL2 && len(p.Data) >= sll2Header:
		return linuxDirection(be.Uint16(p.Data[8:]), p.Data[10])
	case (p.Link == linkPKTAP || p.Link == linkPKTAPOld) && len(p.Data) >= shortestPKTAP:
		return [4]Direction{1: Inbound, 2: Outbound}[p.Data[36]&3]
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
