package retroarch

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	headerSize   = 8
	nameSize     = 32
	ports        = 16
	maxClients   = 32
	hostClient   = 0
	passwordSize = 64
	infoSize     = 4 + 2*nameSize
	syncSize     = 8 + 4*ports + ports + 4*ports + nameSize
	modeSize     = 12 + ports + nameSize
	// maxInputWords is a keyboard at every port.
	maxInputWords = 5 * ports
	// maxOddSize bounds the commands that hold neither a state nor battery RAM, so
	// that a damaged header does not swallow the connection.
	maxOddSize = 1 << 20
)

type code uint32

const (
	ack              code = 0x00
	nak              code = 0x01
	disconnect       code = 0x02
	input            code = 0x03
	noInput          code = 0x04
	nick             code = 0x20
	password         code = 0x21
	info             code = 0x22
	synchronize      code = 0x23
	spectate         code = 0x24
	play             code = 0x25
	mode             code = 0x26
	modeRefused      code = 0x27
	checksum         code = 0x40
	requestSavestate code = 0x41
	loadSavestate    code = 0x42
	pause            code = 0x43
	resume           code = 0x44
	stall            code = 0x45
	reset            code = 0x46
	corePacket       code = 0x48
	chat             code = 0x1000
	ping             code = 0x1100
	pong             code = 0x1101
	allowPausing     code = 0x2000
	inputDelay       code = 0x2001
)

// sender says which end may send a command.
type sender uint8

const (
	either sender = iota
	onlyHost
	onlyClient
)

// grammar describes one command.
type grammar struct {
	code        code
	kind        string
	from        sender
	least, most uint32 // bytes of payload
	hasTick     bool   // which is the payload's first word
}

// grammars begins with the commonest.
var grammars = []grammar{
	{input, "input", either, 8, 8 + 4*maxInputWords, true},
	{noInput, "noinput", onlyHost, 4, 4, true},
	{checksum, "crc", onlyHost, 8, 8, true},
	{ping, "ping", either, 0, 0, false},
	{pong, "pong", either, 0, 0, false},
	{ack, "ack", either, 0, 0, false},
	{nak, "nak", either, 0, 0, false},
	{disconnect, "disconnect", either, 0, 0, false},
	{nick, "nick", either, nameSize, nameSize, false},
	{password, "password", onlyClient, passwordSize, passwordSize, false},
	{info, "info", either, 0, infoSize, false},
	{synchronize, "sync", onlyHost, syncSize, math.MaxUint32, true},
	{spectate, "spectate", onlyClient, 0, 0, false},
	{play, "play", onlyClient, 0, 4, false},
	{mode, "mode", onlyHost, modeSize, modeSize, true},
	{modeRefused, "mode-refused", onlyHost, 4, 4, false},
	{requestSavestate, "request-savestate", onlyClient, 0, 0, false},
	{loadSavestate, "load-savestate", onlyHost, 8, math.MaxUint32, true},
	{pause, "pause", either, 0, nameSize, false},
	{resume, "resume", either, 0, 0, false},
	{stall, "stall", onlyHost, 4, 4, false},
	{reset, "reset", onlyHost, 4, 4, true},
	{corePacket, "core-packet", either, 0, maxOddSize, false},
	{chat, "chat", either, 0, maxOddSize, false},
	{allowPausing, "allow-pausing", onlyHost, 4, 4, false},
	{inputDelay, "input-delay", onlyHost, 8, 8, false},
}

var unknownGrammar = grammar{code: math.MaxUint32, kind: "unknown", most: maxOddSize}

// header is the start of a command.
type header struct {
	*grammar
	size uint32
}

// readHeader needs headerSize bytes.
func readHeader(data []byte) header {
	h := header{&unknownGrammar, binary.BigEndian.Uint32(data[4:])}
	c := code(binary.BigEndian.Uint32(data))
	for i := range grammars {
		if grammars[i].code == c {
			h.grammar = &grammars[i]
			break
		}
	}
	return h
}

func (h header) isKnown() bool { return h.grammar != &unknownGrammar }

func (h header) isLegal() bool {
	return h.least <= h.size && h.size <= h.most && (h.code != input || h.size%4 == 0)
}

// length is that of the whole command.
func (h header) length() int64 {
	if h.code == corePacket { // whose size leaves out a client number
		return headerSize + 4 + int64(h.size)
	}
	return headerSize + int64(h.size)
}

// Flags in the second word of mode.
const (
	youFlag     = 1 << 31
	playingFlag = 1 << 30
	slaveFlag   = 1 << 29
)

// command is any command. Only its own fields are set.
type command struct {
	header
	tick   int64
	client int
	flags  uint32
	// number is the one number that the command has besides: a CRC, a mask of
	// ports, a size, a reason or a count.
	number        uint32
	name, version []byte // of a player, or of the core
	body          []byte // the input words, or the text of a chat
	seats         *seats
}

// parse reads a command with a legal header, from a plain or a tracing reader.
// The end of a long one may be missing.
func (c *command) parse(r *wire.Reader, h header, shown memo) error {
	*c = command{header: h}
	r.U32("code")
	if r.Tracing() {
		r.Last().Note = h.kind
	}
	r.U32("size")
	if h.hasTick {
		c.tick = int64(r.U32("tick"))
	}
	switch {
	case !h.isKnown():
		r.Bytes("data", r.Remaining())
	case h.code == input:
		c.client = readClient(r, &c.flags)
		c.body = readWords(r, shown.pads())
	case h.code == synchronize:
		c.parseSync(r)
	case h.code == mode:
		c.client = readClient(r, &c.flags, "you", "playing", "slave")
		c.number = r.U32("ports")
		r.Bytes("sharing", ports)
		c.name = readName(r, "nick")
	case h.size > 0 || h.code == corePacket:
		c.parsePlain(r, shown)
	}
	return r.Finish()
}

func (c *command) parsePlain(r *wire.Reader, shown memo) {
	switch c.code {
	case nick, pause:
		c.name = readName(r, "nick")
	case password:
		r.Text("password", passwordSize)
		if r.Tracing() && shown.isMasked() {
			r.Last().Value = dissect.SecretMask
		}
	case info:
		c.number = r.U32("content_crc")
		c.name = readName(r, "core")
		c.version = readName(r, "core_version")
	case play:
		c.number = r.U32("wishes")
	case modeRefused:
		c.number = r.U32("reason")
	case checksum:
		c.number = r.U32("crc")
	case loadSavestate:
		c.number = r.U32("state_size")
		r.Bytes("data", r.Remaining())
	case stall:
		c.number = r.U32("ticks")
	case corePacket:
		c.number = r.U32("client")
		r.Bytes("data", r.Remaining())
	case chat:
		if shown.isFromHost() {
			c.name = readName(r, "nick")
		}
		c.body = r.Text("text", r.Remaining())
	case allowPausing:
		c.number = r.U32("allowed")
	case inputDelay:
		c.number = uint32(r.Int("least_delay", 4))
		r.Int("most_delay", 4)
	}
}

func (c *command) parseSync(r *wire.Reader) {
	c.client = readClient(r, &c.flags, "paused")
	c.seats = &seats{devices: readTable(r, "devices")}
	r.Bytes("sharing", ports)
	c.seats.holders = readTable(r, "holders")
	c.name = readName(r, "nick")
	if r.Remaining() > 0 {
		r.Bytes("data", r.Remaining())
	}
}

// readClient reads a word whose low half is a client's number, and whose top
// bits are the named flags.
func readClient(r *wire.Reader, flags *uint32, names ...string) int {
	*flags = r.U32("client")
	client := int(uint16(*flags))
	if client >= maxClients {
		r.Failf("client %d is beyond the last, %d", client, maxClients-1)
	}
	if r.Tracing() && r.Err() == nil {
		word := r.Last()
		offset := word.Offset
		word.Value, word.Offset, word.Bits = uint64(client), offset+16, 16
		for i, name := range names {
			r.Add(dissect.Field{Name: name, Value: *flags<<i>>31 == 1, Offset: offset + i, Bits: 1})
		}
	}
	return client
}

func readName(r *wire.Reader, field string) []byte {
	name, _, _ := bytes.Cut(r.Bytes(field, nameSize), []byte{0})
	if r.Tracing() {
		r.Last().Value = string(name)
	}
	return name
}

// readTable reads a word for each port.
func readTable(r *wire.Reader, name string) (table [ports]uint32) {
	r.Begin(name, dissect.List)
	for port := range table {
		table[port] = r.U32("")
	}
	r.End()
	return table
}
