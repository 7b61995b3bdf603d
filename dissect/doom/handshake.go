package doom

import (
	"bytes"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	magic = 0x56abe18c
	// oldMagic opens the SYN of a client before 3.0, whose layout differs.
	oldMagic     = 0xccd974d4
	protocolName = "CHOCOLATE_DOOM_"
	digestSize   = 20

	missionHexen  = 7
	missionStrife = 8
)

var (
	modeNames    = []string{"shareware", "registered", "commercial", "retail", "unknown"}
	missionNames = []string{"Doom", "Doom II", "TNT", "Plutonia", "Chex", "Hacx", "Heretic", "Hexen", "Strife", "French Doom II"}
	classNames   = []string{"fighter", "cleric", "mage"}
	stateNames   = []string{"lobby", "launched", "in game"}
	styleNames   = []string{"co-operative", "deathmatch", "alternative deathmatch"}
)

// seat is a player number from 0, or one of the values below.
type seat int8

const (
	observer    seat = -1
	unknownSeat seat = -2
)

func readSeat(r *wire.Reader, players int) seat {
	s := seat(r.Int("player", 1))
	if s < observer || int(s) >= players {
		r.Failf("player %d is not one of %d players", s, players)
	}
	if r.Tracing() && s == observer {
		r.Last().Note = "observer"
	}
	return s
}

func readPlayerCount(r *wire.Reader) int {
	count := int(r.U8("num_players"))
	if count > maxPlayers {
		r.Failf("%d players are more than the game's %d", count, maxPlayers)
		return 0
	}
	return count
}

// digests identify the game data that a client has loaded.
type digests struct {
	wad, dehacked [digestSize]byte
}

func (d *digests) read(r *wire.Reader) {
	copy(d.wad[:], r.Bytes("wad_digest", digestSize))
	copy(d.dehacked[:], r.Bytes("dehacked_digest", digestSize))
}

// hello is how a client or a server introduces itself.
type hello struct {
	version, name []byte
	speaksDoom    bool // it names this protocol
	isOld         bool // a client before 3.0, which tells only its version
	isObserver    bool
	digests       digests

	mission, state, players, maxPlayers uint8
}

func (h *hello) readSyn(r *wire.Reader, d direction) {
	*h = hello{}
	if d == down {
		h.version = r.CString("version")
		h.speaksDoom = bytes.HasPrefix(r.CString("protocol"), []byte(protocolName))
		return
	}
	number := r.U32("magic")
	if number != magic && number != oldMagic {
		r.Failf("the magic number is 0x%08x, not 0x%08x", number, magic)
	}
	h.version = r.CString("version")
	h.isOld = number == oldMagic
	if h.isOld {
		r.Bytes("old_layout", r.Remaining())
		return
	}
	h.readProtocols(r)
	h.readGame(r)
	readBool(r, "lowres_turn")
	h.isObserver = readBool(r, "observer")
	h.maxPlayers = r.U8("max_players")
	readBool(r, "freedoom")
	h.digests.read(r)
	r.U8("player_class")
	h.name = r.CString("name")
}

func (h *hello) readQueryResponse(r *wire.Reader) {
	*h = hello{version: r.CString("version")}
	h.state = readEnum(r, "state", stateNames)
	h.players, h.maxPlayers = r.U8("num_players"), r.U8("max_players")
	h.readGame(r)
	h.name = r.CString("name")
	if r.Remaining() > 0 { // servers before 3.0 list none
		h.readProtocols(r)
	}
}

func (h *hello) readGame(r *wire.Reader) {
	readEnum(r, "game_mode", modeNames)
	h.mission = readEnum(r, "mission", missionNames)
}

func (h *hello) readProtocols(r *wire.Reader) {
	count := r.U8("num_protocols")
	r.Begin("protocols", dissect.List)
	for ; count > 0 && r.Err() == nil; count-- {
		if bytes.HasPrefix(r.CString(""), []byte(protocolName)) {
			h.speaksDoom = true
		}
	}
	r.End()
}

// lobby is the body of a waiting-data message.
type lobby struct {
	count, observers, ready, limit int
	isController                   bool // the recipient is
	seat                           seat // the recipient's
	names, addresses               [maxPlayers][]byte
	controllers                    digests
}

func (l *lobby) read(r *wire.Reader) {
	l.count = readPlayerCount(r)
	l.observers, l.ready, l.limit = int(r.U8("num_observers")), int(r.U8("num_ready")), int(r.U8("max_players"))
	l.isController = readBool(r, "controller")
	l.seat = readSeat(r, max(1, l.count))
	r.Begin("players", dissect.List)
	for i := range l.count {
		r.Begin("", dissect.Group)
		l.names[i], l.addresses[i] = r.CString("name"), r.CString("address")
		r.End()
	}
	r.End()
	l.controllers.read(r)
	readBool(r, "freedoom")
}

// settings is the body of a gamestart message. It holds no part of the datagram.
type settings struct {
	rules       rules
	gameVersion uint8
	seat        seat // the recipient's
	// Only Strife sets random, and only Hexen the classes. Elsewhere they are junk.
	random  uint8
	classes [maxPlayers]uint8
}

// rules are the settings that every client must take over from the server.
type rules struct {
	ticdup, style, episode, level     uint8
	noMonsters, fast, respawn, lowres bool
	skill, savedGame                  int8
	timeLimit                         uint32
	players                           int
}

func (s *settings) read(r *wire.Reader) {
	g := &s.rules
	g.ticdup = r.U8("ticdup")
	if g.ticdup == 0 {
		r.Failf("ticdup is never 0")
	}
	r.U8("extratics")
	g.style = readEnum(r, "deathmatch", styleNames)
	g.noMonsters, g.fast, g.respawn = readBool(r, "no_monsters"), readBool(r, "fast_monsters"), readBool(r, "respawn_monsters")
	g.episode, g.level, g.skill = r.U8("episode"), r.U8("map"), int8(r.Int("skill", 1))
	s.gameVersion = r.U8("game_version")
	g.lowres = readBool(r, "lowres_turn")
	readBool(r, "new_sync")
	g.timeLimit, g.savedGame = r.U32("time_limit"), int8(r.Int("load_game", 1))
	s.random = r.U8("random")
	g.players = readPlayerCount(r)
	s.seat = readSeat(r, g.players)
	r.Begin("player_classes", dissect.List)
	for i := range g.players {
		s.classes[i] = r.U8("")
	}
	r.End()
}
