package retroarch

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

var fieldInfos = []dissect.FieldInfo{
	{Name: "retroarch.signature", Type: dissect.TextField, Help: "RANP, unless the host turns the client away"},
	{Name: "retroarch.platform", Type: dissect.NumberField, Help: "The sender's byte order, and its sizes of size_t and long"},
	{Name: "retroarch.compression", Type: dissect.NumberField, Help: "1 if the sender offers zlib"},
	{Name: "retroarch.salt", Type: dissect.NumberField, Help: "0, unless the host wants a password"},
	{Name: "retroarch.highest_version", Type: dissect.NumberField, Help: "The client's highest protocol version"},
	{Name: "retroarch.version", Type: dissect.NumberField, Help: "The client's lowest protocol version, or the one that the host chose"},
	{Name: "retroarch.program_hash", Type: dissect.NumberField, Help: "A hash of RetroArch's version"},
	{Name: "retroarch.code", Type: dissect.NumberField, Help: "The command"},
	{Name: "retroarch.size", Type: dissect.NumberField, Help: "The bytes of its payload"},
	{Name: "retroarch.tick", Type: dissect.NumberField, Help: "The tick that the command is about"},
	{Name: "retroarch.client", Type: dissect.NumberField, Help: "The client that it is about; the host is 0"},
	{Name: "retroarch.words", Type: dissect.NumberField, Help: "The words of an input, lowest port first"},
	{Name: "retroarch.nick", Type: dissect.TextField, Help: "A player's name"},
	{Name: "retroarch.password", Type: dissect.TextField, Help: "The salted hash of the password; masked without --show-secrets"},
	{Name: "retroarch.content_crc", Type: dissect.NumberField, Help: "The CRC of the game that is loaded"},
	{Name: "retroarch.core", Type: dissect.TextField, Help: "The emulator's name"},
	{Name: "retroarch.core_version", Type: dissect.TextField, Help: "The emulator's version"},
	{Name: "retroarch.paused", Type: dissect.BoolField, Help: "The game is paused as the client joins"},
	{Name: "retroarch.devices", Type: dissect.NumberField, Help: "The type of device at each port: 1 is a pad, 5 an analog one"},
	{Name: "retroarch.sharing", Type: dissect.BytesField, Help: "How each port merges the inputs of several clients"},
	{Name: "retroarch.holders", Type: dissect.NumberField, Help: "For each port, a mask of the clients that hold it"},
	{Name: "retroarch.wishes", Type: dissect.NumberField, Help: "The ports and sharing that a client asks for"},
	{Name: "retroarch.you", Type: dissect.BoolField, Help: "The change of mode is the recipient's own"},
	{Name: "retroarch.playing", Type: dissect.BoolField, Help: "The client plays from this tick, and does not only watch"},
	{Name: "retroarch.slave", Type: dissect.BoolField, Help: "The host chooses the ticks of the client's inputs"},
	{Name: "retroarch.ports", Type: dissect.NumberField, Help: "A mask of the ports that the client holds"},
	{Name: "retroarch.reason", Type: dissect.NumberField, Help: "Why the host does not let a client play"},
	{Name: "retroarch.crc", Type: dissect.NumberField, Help: "The CRC-32 of the host's state before the tick"},
	{Name: "retroarch.state_size", Type: dissect.NumberField, Help: "The bytes of a savestate, uncompressed"},
	{Name: "retroarch.data", Type: dissect.BytesField, Help: "The start of a savestate, of battery RAM or of another payload"},
	{Name: "retroarch.ticks", Type: dissect.NumberField, Help: "How long a client is to wait"},
	{Name: "retroarch.text", Type: dissect.TextField, Help: "Chat"},
	{Name: "retroarch.allowed", Type: dissect.NumberField, Help: "1 if clients may pause the game"},
	{Name: "retroarch.least_delay", Type: dissect.NumberField, Help: "The fewest ticks of input delay that the host allows"},
	{Name: "retroarch.most_delay", Type: dissect.NumberField, Help: "The most ticks of input delay that the host allows"},
}

// memo is a message's Memo: the pads of an input's player, and flags above them.
type memo uint64

const (
	fromHostMemo memo = 1 << (32 + iota)
	maskedMemo
)

func (m memo) pads() pads       { return pads(m) }
func (m memo) isFromHost() bool { return m&fromHostMemo != 0 }
func (m memo) isMasked() bool   { return m&maskedMemo != 0 }

type greetingView struct{}

func (greetingView) AppendSummary(line []byte, shown *dissect.Message) []byte {
	var g greeting
	r := wire.New(shown.Data, wire.BigEndian)
	g.parse(&r, memo(shown.Memo).isFromHost())
	switch {
	case !isGreeting(shown.Data):
		return fmt.Appendf(line, "refusal %q", g.signature)
	case g.salt != 0:
		return fmt.Appendf(line, "greeting, version %d, wants a password", g.version)
	case g.highest > g.version:
		return fmt.Appendf(line, "greeting, versions %d to %d", g.version, g.highest)
	}
	return fmt.Appendf(line, "greeting, version %d", g.version)
}

func (greetingView) Fields(shown *dissect.Message) []dissect.Field {
	r := wire.Trace(shown.Data, wire.BigEndian)
	new(greeting).parse(&r, memo(shown.Memo).isFromHost())
	return r.Fields()
}

// commandView shows a command that has parsed.
type commandView struct{}

func (commandView) AppendSummary(line []byte, shown *dissect.Message) []byte {
	var c command
	r := wire.New(shown.Data, wire.BigEndian)
	_ = c.parse(&r, readHeader(shown.Data), memo(shown.Memo))
	line = append(line, c.kind...)
	if c.hasTick {
		line = strconv.AppendInt(append(line, ' '), c.tick, 10)
	}
	if c.code != input {
		return c.appendDetails(line, shown.Data)
	}
	line = strconv.AppendInt(append(line, " of client "...), int64(c.client), 10)
	separator := ": "
	for i := range len(c.body) / 4 {
		kind := memo(shown.Memo).pads().kind(i, len(c.body)/4)
		line = appendMeaning(append(line, separator...), kind, binary.BigEndian.Uint32(c.body[4*i:]))
		separator = ", "
	}
	return line
}

func (c *command) appendDetails(line, data []byte) []byte {
	switch {
	case !c.isKnown():
		return fmt.Appendf(line, " command 0x%x, %d bytes", binary.BigEndian.Uint32(data), c.size)
	case c.size == 0:
		return line
	case c.code == mode && c.flags&playingFlag == 0:
		return fmt.Appendf(line, ": client %d, %s, watches", c.client, c.name)
	case c.code == chat && c.name == nil:
		return fmt.Appendf(line, ": %s", c.body)
	}
	switch c.code {
	case nick, pause:
		return fmt.Appendf(line, " %s", c.name)
	case info:
		return fmt.Appendf(line, ": core %s %s, content 0x%08x", c.name, c.version, c.number)
	case synchronize:
		return fmt.Appendf(line, ": %s is client %d", c.name, c.client)
	case mode:
		return fmt.Appendf(line, ": client %d, %s, plays on ports 0x%x", c.client, c.name, c.number)
	case checksum:
		return fmt.Appendf(line, ": 0x%08x", c.number)
	case loadSavestate:
		return fmt.Appendf(line, ": %d bytes, sent as %d", c.number, c.size-8)
	case chat:
		return fmt.Appendf(line, " from %s: %s", c.name, c.body)
	case corePacket:
		return fmt.Appendf(line, ", %d bytes", c.size)
	case modeRefused, stall, allowPausing, inputDelay:
		return fmt.Appendf(line, " %d", int32(c.number))
	}
	return line
}

func (commandView) Fields(shown *dissect.Message) []dissect.Field {
	r := wire.Trace(shown.Data, wire.BigEndian)
	_ = new(command).parse(&r, readHeader(shown.Data), memo(shown.Memo))
	return r.Fields()
}
