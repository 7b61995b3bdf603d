package doom

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// hostAddress stands in a lobby for the player whose process is the server.
const hostAddress = "local client"

// origin is the packet that a remembered message came in.
type origin struct {
	frame int
	time  capture.Time
}

// introductions are what the two sides said before the game. Each is nil if the
// capture lacks it.
type introductions struct {
	client, accept *introduction
	lobby          *lobbyState // the latest
	proposal       *startState // the client's gamestart
	start          *startState // the server's
	toldData       bool
}

type introduction struct {
	origin
	name, version     string
	isObserver, isOld bool
	digests           digests
	mission           uint8
}

type lobbyState struct {
	origin
	names, addresses []string
	seat             seat
	isController     bool
	isFinal          bool // the game has been launched, so nobody can join
	controllers      digests
}

type startState struct {
	origin
	settings
	sequence uint8
}

// followLobby acts on the messages that lead up to a game.
func (c *connection) followLobby(p *dissect.Packet, m *message, d direction) {
	at := origin{p.Frame, p.Time}
	if c.game == nil {
		c.sawLobby, c.lastInLobby = true, p.Time
	}
	switch {
	case m.kind == kindSyn:
		h := &m.hello
		c.introduce(p, d, &introduction{at, string(h.name), string(h.version), h.isObserver, h.isOld, h.digests, h.mission})
	case m.kind == kindWaitingData && !c.isSeated:
		c.takeLobby(p, &m.lobby)
	case m.kind == kindGameStart && d == up:
		c.proposal = &startState{at, m.settings, m.sequence}
	case m.kind == kindGameStart:
		c.start = &startState{at, m.settings, m.sequence}
		c.begin(p)
	}
}

func (c *connection) introduce(p *dissect.Packet, d direction, i *introduction) {
	switch {
	case d == down:
		c.accept = i
		c.list(p.Place, stageLobby)
	case c.game != nil:
		c.knock = i
	case c.client == nil:
		c.client = i
		c.list(p.Place, stageJoining)
	}
}

func (c *connection) takeLobby(p *dissect.Packet, l *lobby) {
	isFinal := l.ready > 0
	if c.lobby != nil && c.lobby.isFinal && !isFinal && p.Time.Sub(c.lobby.time) < longestQuiet/2 {
		return // overtaken on its way
	}
	var earlier []string
	if c.lobby != nil {
		earlier = c.lobby.addresses
	}
	c.lobby = &lobbyState{origin: origin{p.Frame, p.Time}, seat: l.seat, isController: l.isController, isFinal: isFinal, controllers: l.controllers}
	for i := range l.count {
		c.lobby.names, c.lobby.addresses = append(c.lobby.names, string(l.names[i])), append(c.lobby.addresses, string(l.addresses[i]))
	}
	c.list(p.Place, stageLobby)
	for _, address := range earlier {
		if !slices.Contains(c.lobby.addresses, address) {
			c.roster.leftLobby(p.Place, address)
		}
	}

	if c.client == nil || c.client.isOld || c.toldData || l.count == 0 || c.client.digests == l.controllers {
		return
	}
	c.toldData = true
	text := "%s has other WAD files than the controller; the server allows that, and the game is likely to desync"
	if c.client.digests.wad == l.controllers.wad {
		text = "%s has another dehacked digest than the controller: another patch, which is likely to desync the game, or only another port"
	}
	c.out.Alert(p.Place, dataAlert, fmt.Sprintf(text, c.label()))
}

// begin acts on the server's gamestart.
func (c *connection) begin(p *dissect.Packet) {
	if c.game == nil {
		c.join(p.Time, c.start.seat)
	}
	if c.lobby != nil && len(c.lobby.names) != c.start.rules.players { // the capture missed a later one
		c.lobby = nil
	}
	g := c.game
	g.clock.ticdup = int64(c.start.rules.ticdup)
	if !g.clock.hasOffset && g.clock.highest < 2*spread {
		g.clock.fromStart = true
	}
	g.match.Update(g.info())
	c.width.state(c.start.rules.lowres)
	if !c.isSeated {
		c.seat = c.start.seat
		c.settleSeat(p.Place)
	}
}

// isHost reports whether the player is the server's own process.
func (c *connection) isHost(player seat) bool {
	l := c.lobby
	return l != nil && player >= 0 && int(player) < len(l.addresses) && l.addresses[player] == hostAddress
}

// identity returns the players' addresses, whose random ports tell a match from
// any other. It is empty unless the list is final and whole: newer servers hide
// addresses from public clients.
func (l *lobbyState) identity() string {
	if !l.isFinal {
		return ""
	}
	for _, text := range l.addresses {
		if _, err := netip.ParseAddrPort(text); err != nil && text != hostAddress {
			return ""
		}
	}
	return strings.Join(l.addresses, " ")
}

var textNotation = dissect.Notation{Text: func(value []byte) string { return string(value) }}

// reportSetup tells the match what the client began with. Only a client that
// plays or watches gets here: one that merely visited the lobby changes nothing.
func (c *connection) reportSetup() {
	g := c.game
	report := func(d direction, player seat, at origin, name string, weight dissect.Weight, value string) {
		g.match.Stream(c.link, dissect.StreamInfo{
			Kind: dissect.Setup, From: c.side(d), Player: player.id(), Relayed: d == down && player >= 0,
			Name: name, Weight: weight, Notation: textNotation,
		}).Add(dissect.Sample{Frame: at.frame, Time: at.time, Value: []byte(value)})
	}
	reportDigests := func(d direction, player seat, at origin, data digests) {
		report(d, player, at, "WAD digest", dissect.Likely, fmt.Sprintf("%x", data.wad))
		report(d, player, at, "dehacked digest", dissect.Advisory, fmt.Sprintf("%x", data.dehacked))
	}

	if l := c.lobby; l != nil && len(l.names) > 0 && (l.isFinal || c.start != nil) {
		for s, name := range l.names {
			g.name(seat(s), name)
		}
		if identity := l.identity(); identity != "" {
			g.identity = identity
			g.match.Update(g.info())
		}
		if l.isFinal && (!l.isController || c.client == nil) {
			reportDigests(down, c.controller(), l.origin, l.controllers)
		}
	}
	if i := c.client; i != nil && !i.isOld {
		g.name(c.seat, i.name)
		reportDigests(up, c.seat, i.origin, i.digests)
		// The digest covers a port's own tables, so only equal programs must agree on it.
		report(up, c.seat, i.origin, "dehacked digest in "+i.version, dissect.Likely, fmt.Sprintf("%x", i.digests.dehacked))
		report(up, c.seat, i.origin, "version", dissect.Advisory, i.version)
	}
	if i := c.accept; i != nil {
		report(down, unknownSeat, i.origin, "version", dissect.Advisory, i.version)
	}
	if s := c.proposal; s != nil {
		report(up, c.seat, s.origin, "emulated game version", dissect.Advisory, strconv.Itoa(int(s.gameVersion)))
	}
	if s := c.start; s != nil {
		report(down, c.seat, s.origin, "game settings", dissect.Decisive, s.rules.String()+", "+dissect.Counted(s.rules.players, "player"))
		if name, value := s.ownSetting(c.client); name != "" {
			report(down, c.seat, s.origin, name, dissect.Decisive, value)
		}
	}
}

// ownSetting returns the setting that only the client's game has, if any.
func (s *settings) ownSetting(client *introduction) (name, value string) {
	switch {
	case client == nil:
	case client.mission == missionStrife:
		return "random-items flag", strconv.Itoa(int(s.random))
	case client.mission == missionHexen:
		var classes []string
		for _, class := range s.classes[:s.rules.players] {
			classes = append(classes, nameOf(classNames, class))
		}
		return "list of player classes", strings.Join(classes, ", ")
	}
	return "", ""
}

// controller returns the player who has been connected longest. The lobby says
// only whether that is the recipient. Otherwise it is the lowest number, unless
// a newcomer took the place of a player who left the lobby.
func (c *connection) controller() seat {
	if c.lobby.isController {
		return c.seat
	}
	for _, other := range c.game.connections {
		if other.lobby != nil && other.lobby.isController && other.seat >= 0 {
			return other.seat
		}
	}
	if c.seat == 0 {
		return 1
	}
	return 0
}
