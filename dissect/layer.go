package dissect

import "github.com/tickshark/tickshark/capture"

// Layer names a transport that lies between a protocol and UDP or TCP. It is
// the name of the protocol that reads it.
type Layer string

// The built-in layers.
const (
	ENet      Layer = "enet"
	KCP       Layer = "kcp"
	WebSocket Layer = "websocket"
	// TLS carries any protocol that runs over TCP, which need not ask for it.
	TLS Layer = "tls"
)

// IsStream reports whether the flow's packets are pieces of a byte stream.
// If not, each is a whole datagram or message.
func (f *Flow) IsStream() bool {
	return f.Transport == capture.TCP && (f.Over == "" || f.Over == TLS)
}

// Delivery is what a layer promised for a message.
type Delivery uint8

// Only ENet has other messages than reliable ones.
const (
	Reliable    Delivery = iota // once, and in order on its channel
	Unreliable                  // at most once, and never after a later one
	Unsequenced                 // at most once, in any order
)

func (d Delivery) String() string {
	return [...]string{"reliable", "unreliable", "unsequenced"}[d]
}

// Carrier is the Decoder of a layer. It hands up what the receiver's library
// handed the game, and nothing that the library dropped. The engine has those
// messages recognised and decoded as a flow of their own.
type Carrier interface {
	Decoder
	// Carry is called once, before Decode. The Carrier then calls deliver with
	// each message, placed at the packet that brought its last bytes.
	Carry(deliver func(*Packet))
	// Show reports a delivered message that no protocol has claimed.
	Show(*Packet)
}
