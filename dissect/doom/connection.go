package doom

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// connection decodes the flow between one client and a server.
type connection struct {
	*dissector
	flow       *dissect.Flow
	server     *server
	serverSide dissect.Side
	lastPacket capture.Time
	counts     counts
	visit
}

// visit is a client's stay at a server, from its SYN to its DISCONNECT.
type visit struct {
	link      dissect.Link
	exchanges [2]exchanges // by the direction of the question
	lastHeard [2]capture.Time
	timedOut  bool
	hasLeft   bool

	introductions
	sawLobby    bool
	lastInLobby capture.Time
	// knock is a SYN that came during play: a late copy, or the next visit's.
	knock *introduction

	play
}

// counts are the facts of a flow.
type counts struct {
	resends, repeats int
	skipped          int64
}

func (c *connection) side(d direction) dissect.Side {
	if d == down {
		return c.serverSide
	}
	return c.serverSide.Other()
}

func (c *connection) clientAddress() netip.AddrPort { return c.flow.Ends[c.side(up)] }

func (c *connection) serverAddress() netip.AddrPort { return c.flow.Ends[c.serverSide] }

// label names the client for an alert.
func (c *connection) label() string {
	switch {
	case c.client != nil && c.client.name != "":
		return fmt.Sprintf("%s (%s)", c.client.name, c.clientAddress())
	case c.seat >= 0:
		return fmt.Sprintf("%s (%s)", c.seat, c.clientAddress())
	}
	return c.clientAddress().String()
}

func (c *connection) senderLabel(d direction) string {
	if d == down {
		return "the server"
	}
	return c.label()
}

// restart ends the visit, if there is one, and begins the next.
func (c *connection) restart() {
	if c.game != nil {
		c.game.leave(c)
	}
	client := c.knock
	c.visit = visit{link: c.out.Link(c.flow), play: play{seat: unknownSeat}}
	c.client = client
}

// partsOf takes joined datagrams apart, of which the first has this size.
func partsOf(p *dissect.Packet, size int, how reading) []dissect.Packet {
	var scratch message
	return p.Parts(size, func(data []byte) bool { return scratch.fits(data, how) })
}

// Decode implements dissect.Decoder.
func (c *connection) Decode(p *dissect.Packet) {
	m, how := &c.message, reading{direction: up}
	if p.From == c.serverSide {
		how.direction = down
	}
	trusted, err := c.width.parse(m, p.Data, &how)
	if err != nil {
		c.link.Packet(p, p.Data)
		c.out.Malformed(p.Place, err)
		return
	}
	if m.trailing > 0 && dissect.DecodeAll(c, partsOf(p, len(p.Data)-m.trailing, how)) {
		return
	}
	if c.opensVisit(p, m, how.direction) {
		c.restart()
	}
	if c.game != nil {
		c.game.clock.hear(p.Time, c.lastPacket, m.kind == kindKeepalive)
	}
	c.lastPacket = p.Time
	how.repeat = m.reliable && c.exchanges[how.direction].isRepeat(m.sequence)
	shown := dissect.Message{Place: p.Place, Kind: kindNames[m.kind], Data: p.Data, View: view{}}
	first, isPlaced := c.placeTics(p, m, &how, &shown)
	shown.Memo = how.memo()
	c.out.Message(shown)
	c.link.Packet(p, p.Data)
	if m.trailing > 0 {
		c.out.Malformed(p.Place, wire.Errorf(len(p.Data)-m.trailing, "%d bytes follow the end of the message; the game ignores them", m.trailing))
	}

	c.timeExchanges(p, m, how)
	switch {
	case m.kind == kindGameData && isPlaced && trusted:
		c.takeTics(p, &m.tics, how.direction, first)
	case !how.repeat:
		c.follow(p, m, how.direction)
	}
	c.watchSilence(p, how.direction)
}

// opensVisit reports whether the message belongs to a later visit from the
// same address. Late copies of the messages that opened this one do not.
func (c *connection) opensVisit(p *dissect.Packet, m *message, d direction) bool {
	isIdle := c.game != nil && c.game.clock.highest > spread && p.Time.Sub(c.lastData) > lateAfter
	switch m.kind {
	case kindSyn:
		return c.hasLeft || isIdle || c.knock != nil && d == down
	case kindWaitingData:
		return c.game != nil && (c.hasLeft || c.knock != nil) || isIdle
	case kindLaunch:
		return c.game != nil && c.hasLeft || isIdle
	case kindGameStart:
		return isIdle || d == down && c.start != nil && m.sequence != c.start.sequence
	}
	return false
}

// follow acts on every message but gamedata.
func (c *connection) follow(p *dissect.Packet, m *message, d direction) {
	switch m.kind {
	case kindSyn, kindWaitingData, kindLaunch, kindGameStart:
		c.followLobby(p, m, d)
	case kindQueryResponse:
		c.roster.answered(p.Place, &m.hello)
	case kindRejected:
		c.hasLeft = true
		c.out.Alert(p.Place, rejectedAlert, fmt.Sprintf("the server rejected %s: %s", c.label(), m.text))
		c.list(p.Place, stageRejected)
	case kindConsoleMessage:
		c.out.Alert(p.Place, consoleAlert, fmt.Sprintf("the server tells %s: %s", c.label(), m.text))
	case kindGameDataAck:
		c.takeAck(p, m.tics.ack)
	case kindResend:
		c.counts.resends++
		c.asked[d.other()] = request{uint8(m.tics.first), m.tics.count}
		if g := c.game; g != nil && g.clock.learn(m.tics.first) {
			g.match.Update(g.info())
		}
	case kindDisconnect, kindDisconnectAck:
		c.disconnect(p, (m.kind == kindDisconnect) == (d == up))
	}
}

func (c *connection) disconnect(p *dissect.Packet, byClient bool) {
	if c.hasLeft {
		return
	}
	if c.game != nil && c.game.clock.running {
		c.settleSeat(p.Place)
		if byClient {
			c.out.Alert(p.Place, leftAlert, c.describeLeaving())
		}
	}
	c.hasLeft = true
	c.list(p.Place, stageLeft)
	for player := range seat(maxPlayers) {
		if !byClient && c.isHost(player) {
			c.listOther(p.Place, player, stageLeft)
		}
	}
}

// watchSilence notices a side that has gone quiet while the other goes on.
func (c *connection) watchSilence(p *dissect.Packet, d direction) {
	const lastWarning = dropAfter - 2*longestQuiet // the sender gives up soon after
	if c.hasLeft {
		return
	}
	if watchesNobody := c.own == nil && c.lastSent == 0; c.game != nil && !watchesNobody {
		c.game.watchStall(p, c.stallAfter)
	}
	other := &c.lastHeard[d.other()]
	if *other != 0 && p.Time.Sub(c.lastHeard[d]) > lateAfter { // the capture may have missed both sides
		*other = p.Time
	}
	c.lastHeard[d] = p.Time
	if silence := p.Time.Sub(*other); *other != 0 && silence >= lastWarning && !c.timedOut {
		c.timedOut = true
		c.out.Alert(p.Place, timeoutAlert, fmt.Sprintf("nothing has come from %s for %s; %s drops the connection at %s",
			c.senderLabel(d.other()), silence.Round(time.Second), c.senderLabel(d), dropAfter))
		c.list(p.Place, stageTimedOut)
	}
}

// Close implements dissect.Decoder.
func (c *connection) Close(capture.Time) {
	if c.game != nil {
		c.game.leave(c)
	}
}

// Facts implements dissect.FactFinder.
func (c *connection) Facts() []string {
	var facts []string
	if c.game != nil {
		facts = append(facts, c.seat.String())
		if c.start != nil {
			facts = append(facts, c.start.rules.String())
		} else {
			facts = append(facts, "start not captured")
		}
	}
	if c.counts.resends > 0 {
		facts = append(facts, dissect.Counted(c.counts.resends, "resend request"))
	}
	if c.counts.repeats > 0 {
		facts = append(facts, dissect.Counted(c.counts.repeats, "repeated reliable message"))
	}
	if c.counts.skipped > 0 {
		facts = append(facts, dissect.Counted(int(c.counts.skipped), "input")+" not captured")
	}
	return facts
}
