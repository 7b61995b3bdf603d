package doom

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// kind is a message type, numbered as on the wire.
type kind uint16

const (
	kindSyn kind = iota
	kindAck
	kindRejected
	kindKeepalive
	kindWaitingData
	kindGameStart
	kindGameData
	kindGameDataAck
	kindDisconnect
	kindDisconnectAck
	kindReliableAck
	kindResend
	kindConsoleMessage
	kindQuery
	kindQueryResponse
	kindLaunch
	kindHolePunch
	kindCount
)

var kindNames = [kindCount]string{
	"syn", "ack", "rejected", "keepalive", "waiting-data", "gamestart", "gamedata", "gamedata-ack",
	"disconnect", "disconnect-ack", "reliable-ack", "gamedata-resend", "console-message",
	"query", "query-response", "launch", "nat-hole-punch",
}

const reliableBit = 0x8000

// direction is up from a client to the server, or down.
type direction uint8

const (
	up direction = iota
	down
)

func (d direction) other() direction { return d ^ 1 }

// travels reports whether the kind is ever sent in the direction.
func (k kind) travels(d direction) bool {
	switch k {
	case kindGameDataAck, kindQuery:
		return d == up
	case kindRejected, kindWaitingData, kindConsoleMessage, kindQueryResponse:
		return d == down
	}
	return true
}

// reading is what must be known to read a message, and its bytes do not say.
type reading struct {
	direction direction
	lowres    bool // angleturn has one byte
	repeat    bool // of a reliable message
	sender    seat // of the inputs that travel up
	// firstTic is the full number of the first tic that the message carries.
	firstTic uint32
}

// memo packs the reading into a dissect.Message.
func (r reading) memo() uint64 {
	memo := uint64(r.firstTic)<<32 | uint64(uint8(r.sender))<<8 | uint64(r.direction)
	if r.lowres {
		memo |= 2
	}
	if r.repeat {
		memo |= 4
	}
	return memo
}

func readingOf(memo uint64) reading {
	return reading{
		direction: direction(memo & 1), lowres: memo&2 != 0, repeat: memo&4 != 0,
		sender: seat(memo >> 8), firstTic: uint32(memo >> 32),
	}
}

// message is a parsed datagram. Only the members that belong to its kind are
// meaningful, and its byte slices are parts of the datagram.
type message struct {
	kind     kind
	reliable bool
	sequence uint8
	trailing int // bytes after the end, which the game ignores

	text     []byte // rejected, console-message
	number   uint8  // reliable-ack, launch
	hello    hello  // syn, query-response
	lobby    lobby
	settings settings
	tics     tics // gamedata, gamedata-ack, gamedata-resend
}

// parse reads a datagram without building fields.
func (m *message) parse(data []byte, how reading) error {
	r := wire.New(data, wire.BigEndian)
	m.read(&r, how)
	return r.Err()
}

// fits reports whether the datagram parses to its last byte.
func (m *message) fits(data []byte, how reading) bool {
	r := wire.Quiet(data, wire.BigEndian)
	m.read(&r, how)
	return r.Err() == nil && m.trailing == 0
}

func (m *message) read(r *wire.Reader, how reading) {
	m.readHeader(r, how)
	if r.Err() != nil {
		return
	}
	switch m.kind {
	case kindGameData:
		m.tics.readData(r, how)
	case kindGameDataAck:
		m.tics.ack = r.U8("ack")
	case kindResend:
		m.tics.first, m.tics.count = r.U32("first_tic"), int(r.U8("count"))
	case kindSyn:
		m.hello.readSyn(r, how.direction)
	case kindQueryResponse:
		m.hello.readQueryResponse(r)
	case kindWaitingData:
		m.lobby.read(r)
	case kindGameStart:
		m.settings.read(r)
	case kindRejected:
		m.text = r.CString("reason")
	case kindConsoleMessage:
		m.text = r.CString("text")
	case kindReliableAck:
		m.number = r.U8("next_sequence")
	case kindLaunch:
		if how.direction == down {
			m.number = r.U8("num_players")
		}
	}
	m.trailing = r.Remaining()
	if m.trailing > 0 {
		r.Bytes("trailing", m.trailing)
	}
}

func (m *message) readHeader(r *wire.Reader, how reading) {
	header := r.U16("type")
	m.kind, m.reliable = kind(header&^reliableBit), header&reliableBit != 0
	switch {
	case r.Err() != nil:
		return
	case m.kind >= kindCount:
		r.Failf("there is no message type %d", m.kind)
		return
	case !m.kind.travels(how.direction):
		r.Failf("a %s never sends %s", [...]string{up: "client", down: "server"}[how.direction], kindNames[m.kind])
		return
	}
	if r.Tracing() {
		*r.Last() = dissect.Field{Name: "type", Value: uint64(m.kind), Note: kindNames[m.kind], Offset: 1, Bits: 15}
		r.Add(dissect.Field{Name: "reliable", Value: m.reliable, Bits: 1})
		r.Add(dissect.Field{Name: "direction", Value: [...]string{up: "up", down: "down"}[how.direction]})
	}
	if m.reliable {
		m.sequence = r.U8("sequence")
		if r.Tracing() {
			r.Add(dissect.Field{Name: "repeat", Value: how.repeat})
		}
	}
}

// readBool reads a byte that is true unless it is 0.
func readBool(r *wire.Reader, name string) bool {
	value := r.U8(name) != 0
	if r.Tracing() {
		r.Last().Value = value
	}
	return value
}

// readEnum reads a byte, and notes its meaning.
func readEnum(r *wire.Reader, name string, meanings []string) uint8 {
	value := r.U8(name)
	if r.Tracing() && int(value) < len(meanings) {
		r.Last().Note = meanings[value]
	}
	return value
}
