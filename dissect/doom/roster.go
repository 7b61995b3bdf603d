package doom

import (
	"fmt"
	"net/netip"

	"github.com/tickshark/tickshark/dissect"
)

// maxRoster bounds the hosts that one capture lists.
const maxRoster = 4096

// stage is how far a client has come.
type stage uint8

const (
	stageJoining stage = iota
	stageLobby
	stagePlaying
	stageLeft
	stageRejected
	stageTimedOut
)

var stageNames = [...]string{"joining", "lobby", "playing", "left", "rejected", "timed out"}

// roster merges what several connections tell of each host.
type roster struct {
	out     dissect.Output
	entries map[netip.AddrPort]*entry
	// searchers are the addresses to which a server has answered a query.
	searchers map[netip.AddrPort]bool
}

type entry struct {
	dissect.Host
	isDirect bool // the capture holds the client's own connection
}

// update changes an entry, and reports it if that made a difference.
func (r *roster) update(at dissect.Place, address netip.AddrPort, change func(*entry)) {
	e := r.entries[address]
	if e == nil {
		e = &entry{Host: dissect.Host{Address: address}}
		if len(r.entries) < maxRoster {
			r.entries[address] = e
		}
	}
	before := e.Host
	change(e)
	if e.Host != before && e.State != "" {
		e.Place = at
		r.out.Host(e.Host)
	}
}

func (r *roster) hasSearched(address netip.AddrPort) bool { return r.searchers[address] }

// answered lists a server that has answered a query.
func (r *roster) answered(at dissect.Place, h *hello) {
	if len(r.searchers) < maxRoster {
		r.searchers[at.Dst()] = true
	}
	r.update(at, at.Src(), func(e *entry) {
		e.Version, e.State = string(h.version), "server"
		e.Detail = fmt.Sprintf("\"%s\", %s with %d of %d players when asked", h.name, nameOf(stateNames, h.state), h.players, h.maxPlayers)
	})
}

// leftLobby marks a player that the lobby has stopped listing.
func (r *roster) leftLobby(at dissect.Place, listedAs string) {
	if address, err := netip.ParseAddrPort(listedAs); err == nil && r.entries[address] != nil && !r.entries[address].isDirect {
		r.update(at, address, func(e *entry) { e.State = stageNames[stageLeft] })
	}
}

// list brings the client's entry up to date, and with it the server's and those
// of the players that the capture knows only from the lobby.
func (c *connection) list(at dissect.Place, s stage) {
	if s < stagePlaying && c.game != nil { // a late copy
		return
	}
	c.roster.update(at, c.clientAddress(), func(e *entry) { c.describe(e, s) })
	if s != stageLobby && s != stagePlaying {
		return
	}
	c.roster.update(at, c.serverAddress(), func(e *entry) {
		if e.State == "" {
			e.State = "server"
		}
		if c.accept != nil {
			e.Version = c.accept.version
		}
	})
	if c.lobby == nil {
		return
	}
	for player := range seat(len(c.lobby.names)) {
		if player != c.lobby.seat {
			c.listOther(at, player, s)
		}
	}
}

func (c *connection) describe(e *entry, s stage) {
	// A switch may flood the first SYN to hosts that see no more of the connection.
	e.isDirect, e.State = s != stageJoining, stageNames[s]
	role, isController := c.seat, false
	if l := c.lobby; l != nil {
		isController = l.isController
		if role == unknownSeat {
			role = l.seat
		}
		if l.seat >= 0 && int(l.seat) < len(l.names) {
			e.Name = l.names[l.seat]
		}
	}
	if i := c.client; i != nil {
		e.Name, e.Version = i.name, i.version
	}
	if role == observer && s == stagePlaying {
		e.State = "watching"
	}
	if role == unknownSeat {
		return
	}
	e.Detail = role.String()
	if isController {
		e.Detail += ", controller"
	}
}

// listOther lists a player under the address that the lobby gives for it.
func (c *connection) listOther(at dissect.Place, player seat, s stage) {
	if c.lobby == nil || int(player) >= len(c.lobby.names) {
		return
	}
	address, detail := c.serverAddress(), player.String()+", and the server"
	if !c.isHost(player) {
		var err error
		if address, err = netip.ParseAddrPort(c.lobby.addresses[player]); err != nil {
			return
		}
		detail = player.String()
	}
	c.roster.update(at, address, func(e *entry) {
		if !e.isDirect {
			e.Name, e.State, e.Detail = c.lobby.names[player], stageNames[s], detail
		}
	})
}
