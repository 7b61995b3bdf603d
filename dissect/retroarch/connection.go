package retroarch

import (
	"bytes"
	"fmt"
	"math/bits"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const noTick = -1

// connection decodes what passes between the host and one client.
type connection struct {
	*dissector
	flow  *dissect.Flow
	link  dissect.Link
	host  dissect.Side
	sides [2]direction
	// client is the client's number. It is hostClient until it is known.
	client   int
	isSynced bool // the capture has the sync that gave it
	// isAdmitted means that the client is past sending its password.
	isAdmitted bool
	version    uint32

	seats    seats
	pads     [maxClients]pads
	slaves   uint32 // a bit for each client whose inputs the host retimes
	nicks    map[int]string
	hostTick int64
	// resumeAt is the last tick to which a savestate or a change of mode lets a
	// player jump.
	resumeAt int64

	session     *session // nil until a tick has passed
	checkpoints checkpoints
	command     command
}

// direction is one half of a connection.
type direction struct {
	splitter
	isHeard bool
	gaps    int
	setup   []setting
	pingAt  capture.Time // of the ping that has had no pong, or 0
	lanes   []*lane
}

// Decode implements dissect.Decoder.
func (c *connection) Decode(p *dissect.Packet) {
	d, segment := &c.sides[p.From], p.Data
	d.dropped = 0
	mayHoldPassword := p.From != c.host && !c.isAdmitted
	if p.Gap {
		d.lose(segment)
		if d.isHeard {
			c.out.Alert(p.Place, gapAlert, fmt.Sprintf("the capture lacks some bytes from %s", p.Src()))
		}
		c.noteGap(p)
	}
	d.isHeard = true
	if p.From == c.host {
		c.answerRequests(p.Frame)
	}
	for piece, ok := d.next(&segment); ok; piece, ok = d.next(&segment) {
		switch {
		case piece.err != nil:
			c.unreadable(p, piece.err)
			c.noteGap(p)
		case piece.isGreeting:
			c.takeGreeting(p, piece.data)
		default:
			c.takeCommand(p, piece)
		}
	}
	if d.dropped > 0 && mayHoldPassword { // the warning keeps them out of evidence
		c.out.Malformed(p.Place, wire.Errorf(0, "%d bytes are part of a command whose rest the capture lacks", d.dropped))
	}
}

func (c *connection) noteGap(p *dissect.Packet) {
	c.sides[p.From].gaps++
	c.sides[0].pingAt, c.sides[1].pingAt = 0, 0
	if p.From == c.host {
		c.checkpoints.noteGap()
	}
}

func (c *connection) unreadable(p *dissect.Packet, err error) {
	c.out.Malformed(p.Place, err)
	c.out.Unread(p.Place, "a malformed command")
}

func (c *connection) takeGreeting(p *dissect.Packet, data []byte) {
	var g greeting
	r := wire.New(data, wire.BigEndian)
	g.parse(&r, p.From == c.host)
	c.out.Message(dissect.Message{Place: p.Place, Kind: kindGreeting, Data: data, Memo: uint64(c.memoFor(p)), View: greetingView{}})
	if !isGreeting(data) {
		c.out.Alert(p.Place, refusedAlert, fmt.Sprintf("%s greets with %q, so the client is banned or there is no room", p.Src(), g.signature))
		return
	}
	if p.From == c.host {
		c.version = g.version
	}
	c.declare(p, "RetroArch version hash", fmt.Sprintf("0x%x", g.program))
}

func (c *connection) memoFor(p *dissect.Packet) memo {
	if p.From == c.host {
		return fromHostMemo
	}
	return 0
}

func (c *connection) takeCommand(p *dissect.Packet, piece piece) {
	cmd, shown, data := &c.command, c.memoFor(p), piece.data
	if piece.header.code == password && !c.showSecrets {
		data = append(bytes.Clone(data[:headerSize]), bytes.Repeat([]byte{'*'}, passwordSize)...)
		shown |= maskedMemo
	}
	r := wire.New(data, wire.BigEndian)
	if err := cmd.parse(&r, piece.header, shown); err != nil {
		c.unreadable(p, err)
		c.noteGap(p)
		return
	}
	if cmd.code == input {
		shown |= memo(c.pads[cmd.client])
	}
	c.out.Message(dissect.Message{Place: p.Place, Kind: cmd.kind, Data: data, Tick: cmd.tick, HasTick: cmd.hasTick, Memo: uint64(shown), View: commandView{}})
	if p.From == c.host {
		c.fromHost(p, cmd)
	} else {
		c.fromClient(p, cmd)
	}
	c.fromEither(p, cmd)
	if cmd.hasTick && cmd.code != noInput { // the rest is alike in every match
		c.record(p, data)
	}
}

// record adds the client and the direction to a command's identity, since the
// host sends the same bytes to every client, and passes on those that it gets.
func (c *connection) record(p *dissect.Packet, data []byte) {
	route := byte(c.client)
	if p.From == c.host && c.isFirstSpectator() {
		route = hostClient
	}
	if p.From == c.host {
		route |= 0x80
	}
	c.scratch = append(append(c.scratch[:0], route), data...)
	c.link.Packet(p, c.scratch)
}

// isFirstSpectator reports whether the client is the lowest that holds no port. A
// capture that begins late never learns a spectator's number, so that one goes by none.
func (c *connection) isFirstSpectator() bool {
	playing := uint32(1 << hostClient)
	for _, holders := range c.seats.holders {
		playing |= holders
	}
	return c.isSynced && bits.TrailingZeros32(^playing) == c.client
}

func (c *connection) fromHost(p *dissect.Packet, cmd *command) {
	switch cmd.code {
	case input:
		if cmd.client == hostClient {
			c.advance(p, cmd.tick)
		}
		c.takeInput(p, cmd, cmd.client)
	case noInput:
		c.advance(p, cmd.tick)
	case nick:
		c.name(hostClient, cmd.name)
	case synchronize:
		c.client, c.isSynced, c.seats = cmd.client, true, *cmd.seats
		for client := range c.pads {
			c.pads[client] = c.seats.padsOf(client)
		}
		c.name(c.client, cmd.name)
		c.advance(p, cmd.tick)
	case mode:
		c.changeMode(cmd)
	case checksum:
		c.takeChecksum(p, cmd)
	case loadSavestate:
		c.resumeAt = cmd.tick
		c.out.Alert(p.Place, loadAlert, fmt.Sprintf("the host sends %s its state before tick %d", c.clientName(), cmd.tick))
	case reset:
		c.resumeAt = cmd.tick
	case stall:
		c.out.Alert(p.Place, stallAlert, fmt.Sprintf("the host tells %s to wait for %d ticks", c.clientName(), cmd.number))
	case modeRefused:
		c.out.Alert(p.Place, refusedAlert, fmt.Sprintf("the host does not let %s play; its reason is %d", c.clientName(), cmd.number))
	}
}

func (c *connection) fromClient(p *dissect.Packet, cmd *command) {
	c.isAdmitted = c.isAdmitted || cmd.code != nick
	switch cmd.code {
	case input:
		if c.client == hostClient {
			c.client = cmd.client
		}
		if c.client != hostClient { // the host goes by the connection, whatever the command says
			c.takeInput(p, cmd, c.client)
		}
	case requestSavestate:
		c.takeRequest(p)
	}
}

func (c *connection) fromEither(p *dissect.Packet, cmd *command) {
	switch own, other := &c.sides[p.From], &c.sides[p.From.Other()]; cmd.code {
	case info:
		if cmd.size > 0 {
			c.declare(p, "core", string(cmd.name))
			c.declare(p, "core version", string(cmd.version))
			c.declare(p, "content CRC", fmt.Sprintf("0x%08x", cmd.number))
		}
	case nak:
		c.out.Alert(p.Place, refusedAlert, fmt.Sprintf("%s turns down a command, which ends the connection", p.Src()))
	case ping:
		own.pingAt = p.Time
	case pong:
		if delay := p.Time.Sub(other.pingAt); other.pingAt != 0 && delay >= 0 {
			c.link.Reply(p, delay)
			c.out.Measure(p.Place, dissect.RoundTrip(0), dissect.Milliseconds(delay))
		}
		other.pingAt = 0
	}
}

func (c *connection) changeMode(cmd *command) {
	if cmd.flags&youFlag != 0 {
		c.client = cmd.client
	}
	c.slaves &^= 1 << cmd.client
	if cmd.flags&slaveFlag != 0 {
		c.slaves |= 1 << cmd.client
	}
	c.seats.assign(cmd.client, 0)
	if cmd.flags&playingFlag != 0 {
		c.seats.assign(cmd.client, cmd.number)
		c.pads[cmd.client] = c.seats.padsOf(cmd.client)
		c.name(cmd.client, cmd.name)
	}
	c.resumeAt = max(c.resumeAt, cmd.tick)
}

func (c *connection) clientName() string {
	if nick := c.nicks[c.client]; nick != "" && c.client != hostClient {
		return nick
	}
	return c.flow.Ends[c.host.Other()].String()
}

// Close implements dissect.Decoder.
func (c *connection) Close(capture.Time) {
	c.answerRequests(endOfCapture)
	c.leave()
}

// Facts implements dissect.FactFinder.
func (c *connection) Facts() (facts []string) {
	if c.version != 0 {
		facts = append(facts, fmt.Sprintf("version %d", c.version))
	}
	if c.client != hostClient {
		facts = append(facts, fmt.Sprintf("client %d", c.client))
	}
	return facts
}
