// Package frozenbubble reads the network protocol of Frozen Bubble 2, versions
// 1.0 to 1.3: discovery over UDP, and lines of text over TCP for the lobby and
// the game.
//
// The game has no ticks and no checksums. Each player reports what happened on
// its own board and a server passes that on, so a tick here is a message's
// number among its sender's, and the boards are rebuilt from the messages.
//
// Only a message that changes a board or the roster allocates.
package frozenbubble

import (
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const protocolName = "frozenbubble"

func alertType(code string, severity dissect.Severity, help string) dissect.AlertType {
	return dissect.AlertType{Code: protocolName + "." + code, Severity: severity, Help: help}
}

var (
	colourAlert    = alertType("colour", dissect.Error, "A shot lands with another colour than its sender's queue held")
	shotOrderAlert = alertType("shot-order", dissect.Error, "A sender's shots and landings do not alternate")
	penaltyAlert   = alertType("penalty", dissect.Error, "A penalty bubble sticks that never started to rise")
	cellAlert      = alertType("cell", dissect.Error, "A bubble sticks in a cell that is taken, or off the board")
	strangerAlert  = alertType("stranger", dissect.Error, "A message has an id that is not in the roster, or not its sender's")
	dealAlert      = alertType("deal", dissect.Error, "A round's starting bubbles are incomplete or out of order")
	attackAlert    = alertType("attack", dissect.Warning, "An attack does not match the bubbles that the shot removed")
	winnerAlert    = alertType("winner", dissect.Warning, "The players name different winners, which makes the round a draw")
	stallAlert     = alertType("stall", dissect.Warning, "A step between rounds has no answer within 9 s")
	closedAlert    = alertType("closed", dissect.Warning, "The server refuses a client or throws it out")
)

// Protocol is the Frozen Bubble protocol.
type Protocol struct{}

// Info implements dissect.Protocol.
func (Protocol) Info() dissect.Info {
	kinds := []string{kindProbe, kindServerHere, kindRefusal, kindCommand, kindReply, kindPush, kindFatal}
	for _, g := range grammars {
		if g != nil {
			kinds = append(kinds, g.kind)
		}
	}
	return dissect.Info{
		Name: protocolName, Title: "Frozen Bubble 2",
		Transports: []capture.Transport{capture.TCP, capture.UDP},
		Over:       []dissect.Layer{dissect.WebSocket},
		Kinds:      append(kinds, kindUnknown),
		Fields:     fieldInfos(),
		Alerts: []dissect.AlertType{
			colourAlert, shotOrderAlert, penaltyAlert, cellAlert, strangerAlert, dealAlert,
			attackAlert, winnerAlert, stallAlert, closedAlert,
		},
		Samples: true,
	}
}

// New implements dissect.Protocol.
func (Protocol) New(out dissect.Output, _ dissect.Config) (dissect.Dissector, error) {
	return &dissector{out: out, games: map[netip.AddrPort][]*game{}, greeted: map[netip.AddrPort]bool{}}, nil
}

type dissector struct {
	out   dissect.Output
	games map[netip.AddrPort][]*game // those with an open connection, by server
	// greeted is the servers whose names are in the roster, which an answer to a probe lacks.
	greeted map[netip.AddrPort]bool
}

func fieldInfos() []dissect.FieldInfo {
	const number, text, list = dissect.NumberField, dissect.TextField, dissect.AnyField
	fields := []dissect.FieldInfo{
		{Name: "version", Type: text, Help: "The protocol version in a line's tag, such as 1.2"},
		{Name: "port", Type: number, Help: "The TCP port that a server announces"},
		{Name: "command", Type: text, Help: "A lobby command, or the one that a reply answers"},
		{Name: "arguments", Type: text, Help: "What follows a command or a pushed event"},
		{Name: "result", Type: text, Help: "What a reply says"},
		{Name: "ok", Type: dissect.BoolField, Help: "Whether a reply is no error"},
		{Name: "event", Type: text, Help: "What a push announces"},
		{Name: "nick", Type: text, Help: "The player that the message is about"},
		{Name: "room", Type: text, Help: "The room to join, by its creator's nick"},
		{Name: "size", Type: number, Help: "The most players that a new room admits (1.3)"},
		{Name: "location", Type: text, Help: "Latitude and longitude"},
		{Name: "text", Type: text, Help: "Chat, or a line that is not understood"},
		{Name: "team", Type: number, Help: "The team that a player chooses (1.3)"},
		{Name: "platform", Type: text, Help: "Where notifications go: ios or android (1.3)"},
		{Name: "token", Type: text, Help: "The device that notifications go to (1.3)"},
		{Name: "server", Type: text, Help: "The server's name"},
		{Name: "language", Type: text, Help: "The server's language; zz for none"},
		{Name: "level", Type: number, Help: "The lowest minor version in the room"},
		{Name: "options", Type: list, Help: "The room's options"},
		{Name: "options.key", Type: text, Help: "An option's name"},
		{Name: "options.value", Type: text, Help: "An option's value"},
		{Name: "players", Type: list, Help: "The players of a room or a game, or the idle ones in a list"},
		{Name: "players.id", Type: number, Help: "A player's id in the game"},
		{Name: "players.nick", Type: text, Help: "A player's nick"},
		{Name: "players.location", Type: text, Help: "A player's latitude and longitude"},
		{Name: "rooms", Type: text, Help: "The open rooms, each as its players' nicks"},
		{Name: "free", Type: number, Help: "The other connections that are in no game"},
		{Name: "games", Type: number, Help: "The closed or running games"},
		{Name: "playing", Type: number, Help: "The players in those games"},
		{Name: "at", Type: text, Help: "The locations of those players"},
		{Name: "id", Type: number, Help: "The id of the player that a game message comes from"},
		{Name: "player", Type: text, Help: "That player's nick, if the capture has the roster"},
		{Name: "code", Type: text, Help: "The letter that gives a game message's kind"},
		{Name: "column", Type: number, Help: "A cell's column, from 0 on the left"},
		{Name: "row", Type: number, Help: "A cell's row, from 0 at the top"},
		{Name: "start_row", Type: number, Help: "The row from which a penalty bubble rises"},
		{Name: "colour", Type: number, Help: "A bubble's colour, 0 to 7; in a shot, the one that joins the queue"},
		{Name: "ceiling", Type: number, Help: "The eight colours of the sender's next top row"},
		{Name: "angle", Type: number, Help: "The aim in radians; 1.571 is straight up"},
		{Name: "key", Type: text, Help: "The aim key held: l, r, c, or empty for none"},
		{Name: "count", Type: number, Help: "The penalty bubbles of an attack"},
		{Name: "fired", Type: number, Help: "Shots in the round (1.3)"},
		{Name: "popped", Type: number, Help: "Bubbles removed in the round (1.3)"},
		{Name: "sent", Type: number, Help: "Penalty bubbles sent in the round (1.3)"},
		{Name: "received", Type: number, Help: "Penalty bubbles received in the round (1.3)"},
		{Name: "kills", Type: number, Help: "Opponents put out in the round (1.3)"},
	}
	for i := range fields {
		fields[i].Name = protocolName + "." + fields[i].Name
	}
	return fields
}
