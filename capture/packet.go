// Package capture reads packets from files, pipes and live interfaces, and
// turns them into UDP datagrams and ordered TCP bytes.
//
// A [Source] yields packets and a [Decoder] yields their payloads. Neither
// allocates for an ordinary datagram, so the bytes that they hand out are
// valid only until the next call.
package capture

import (
	"errors"
	"time"
)

// Time is a capture timestamp, in nanoseconds since the Unix epoch.
type Time int64

// Add returns the time d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns the duration from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// UTC converts t to a calendar time.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }

// String formats t as RFC 3339 in UTC, with all nine fractional digits.
func (t Time) String() string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

// LinkType is a link-layer header type, numbered as in pcap files.
type LinkType uint16

// Direction says whether the capturing host sent or received a packet.
type Direction uint8

// Most link types record no direction; Linux cooked captures and pcapng may.
const (
	UnknownDirection Direction = iota
	Inbound
	Outbound
)

// Packet is one captured frame.
type Packet struct {
	Frame      int // from 1, as in Wireshark
	Time       Time
	Link       LinkType
	Direction  Direction
	IsRedacted bool   // tickshark cut it short, to hide a secret
	Length     int    // on the wire; above len(Data) if the snap length cut it
	Data       []byte // valid until the next call of Source.Next
	// Secrets is the text of the TLS key logs that a pcapng file holds just
	// before this packet, if any.
	Secrets []byte

	// Interface numbers the interfaces of a pcapng file. Peer does so in its
	// stead in a file that tickshark merged, where each is another host.
	Interface, Peer uint16
}

// ErrIdle is returned by [Source.Next] when a live interface or a pipe has
// been silent for a moment. Only the packet's Time is set: it is how far
// capture time has come. The caller should flush its output and call again.
var ErrIdle = errors.New("no packet yet")

// Source is a capture that is being read.
type Source interface {
	// Next fills in the next packet. It returns io.EOF at a clean end, and
	// ErrIdle instead of blocking for long.
	Next(*Packet) error
	// Status may be called from any goroutine.
	Status() Status
	Close() error
}

// Status says how a Source is getting on.
type Status struct {
	Live    bool  // packets come from an interface
	Dropped int   // packets that the kernel or the capturing program reported lost
	Read    int64 // bytes of the file consumed, before decompression
	Size    int64 // of the file; 0 for a pipe or an interface
}

// Transport is UDP or TCP.
type Transport uint8

// The transports, with their IP protocol numbers.
const (
	TCP Transport = 6
	UDP Transport = 17
)

// String returns "tcp" or "udp".
func (t Transport) String() string {
	if t == TCP {
		return "tcp"
	}
	return "udp"
}

// Path is a Route as a Decoder remembers it. Its payloads mostly share one.
type Path struct {
	// Memo is the caller's, for whatever it looked up by the Route.
	Memo any
	Route
}

// Payload is one UDP datagram, or the next bytes of one direction of a TCP
// connection.
type Payload struct {
	*Path
	Frame     int // the packet that completed it
	Time      Time
	Direction Direction
	Data      []byte // valid only during the callback

	// Truncated marks a payload whose end the snap length cut off. On TCP the
	// next payload then has Gap set.
	Truncated bool
	// Incomplete marks a datagram some of whose IP fragments never came. Data
	// is its unbroken start. Without the first fragment, Data is empty and
	// both ports are 0.
	Incomplete bool
	// Start marks the first bytes of a TCP direction whose SYN was seen.
	Start bool
	// Gap means that the TCP bytes just before Data are not in the capture,
	// because they were dropped or because the capture began later.
	Gap bool
	// End marks the FIN or reset that ends a TCP direction. Data may be empty.
	End bool

	Health Health // of a TCP direction, since its last payload
}
