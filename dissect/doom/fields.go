package doom

import "github.com/tickshark/tickshark/dissect"

func fieldInfos() []dissect.FieldInfo {
	var infos []dissect.FieldInfo
	of := func(fieldType dissect.FieldType) func(name, help string) {
		return func(name, help string) {
			infos = append(infos, dissect.FieldInfo{Name: "doom." + name, Type: fieldType, Help: help})
		}
	}
	number, flag, text := of(dissect.NumberField), of(dissect.BoolField), of(dissect.TextField)
	raw, group := of(dissect.BytesField), of(dissect.AnyField)

	number("type", "The message type")
	flag("reliable", "Whether the message is repeated until it is acknowledged")
	text("direction", "up to the server, or down from it")
	number("sequence", "The number of a reliable message")
	flag("repeat", "Whether this reliable message came before")
	number("next_sequence", "reliable-ack: the number expected next")
	raw("trailing", "Bytes after the end of the message")

	number("magic", "syn: 0x56abe18c, or 0xccd974d4 before version 3.0")
	text("version", "syn, query-response: the sender's program and version")
	raw("old_layout", "syn: the rest of the message of a client before 3.0")
	number("num_protocols", "syn, query-response: the length of protocols")
	text("protocols", "syn, query-response: the protocols offered")
	text("protocol", "syn: the protocol that the server chose")
	text("name", "syn, query-response: the player's or the server's name")
	number("state", "query-response: 0 lobby, 1 launched, 2 in game")
	number("game_mode", "0 shareware, 1 registered, 2 commercial, 3 retail, 4 unknown")
	number("mission", "The game: 0 Doom, 1 Doom II, 6 Heretic, 7 Hexen, 8 Strife, and others")
	flag("lowres_turn", "Whether angleturn is sent in one byte; in a syn, the client's wish")
	flag("observer", "syn: whether the client only watches")
	number("max_players", "The most players that the game allows")
	flag("freedoom", "Whether the client, or in waiting-data the controller, uses Freedoom")
	raw("wad_digest", "SHA-1 of the WAD directory; in waiting-data, the controller's")
	raw("dehacked_digest", "SHA-1 of the patchable tables; in waiting-data, the controller's")
	number("player_class", "syn: the Hexen class")
	text("reason", "rejected: why")
	text("text", "console-message: the text")

	number("num_players", "The number of players")
	number("num_observers", "waiting-data: the number of observers")
	number("num_ready", "waiting-data: the players that are ready to start")
	flag("controller", "waiting-data: whether the recipient chooses the settings")
	number("player", "waiting-data, gamestart: the recipient's number; -1 for an observer")
	group("players", "waiting-data: the players, in order")
	text("players.name", "A player's name")
	text("players.address", "A player's address, as the server shows it")

	number("ticdup", "gamestart: the game tics that one wire tic lasts")
	number("extratics", "gamestart: the earlier tics that each gamedata repeats")
	number("deathmatch", "gamestart: 0 co-operative, 1 deathmatch, 2 alternative deathmatch")
	flag("no_monsters", "gamestart: no monsters")
	flag("fast_monsters", "gamestart: fast monsters")
	flag("respawn_monsters", "gamestart: monsters respawn")
	number("episode", "gamestart: the episode")
	number("map", "gamestart: the map")
	number("skill", "gamestart: the skill, from 0")
	number("game_version", "gamestart: the emulated version; its numbering differs between builds")
	flag("new_sync", "gamestart: the newer way of keeping clocks in step")
	number("time_limit", "gamestart: minutes, or 0")
	number("load_game", "gamestart: the saved game to load, or -1")
	number("random", "gamestart: Strife's random items; arbitrary in the other games")
	number("player_classes", "gamestart: each player's Hexen class")

	number("ack", "The low byte of the first tic that the client lacks")
	number("first_tic", "The first tic: its low byte in gamedata, in full in gamedata-resend")
	number("count", "The number of tics carried or asked for")
	group("tics", "gamedata: the tics")
	number("tics.tic", "The wire tic's full number")
	number("tics.latency", "The latency that the sender reports, in milliseconds")
	number("tics.mask", "Down: a bit for each player in the tic")
	group("tics.inputs", "What changed in each player's input")
	number("tics.inputs.player", "Whose input it is, if the capture has shown that")
	number("tics.inputs.flags", "The fields that follow")
	for _, name := range flagNames {
		flag("tics.inputs.flags."+name, "Whether the input sets "+name)
	}
	number("tics.inputs.forwardmove", "Forward speed; negative is back")
	number("tics.inputs.sidemove", "Sideways speed; positive is right")
	number("tics.inputs.angleturn", "The turn, of 65536 to a circle at either width; positive is left")
	number("tics.inputs.buttons", "1 fire, 2 use, 4 change weapon; 0x81 pause, 0x82 save")
	number("tics.inputs.consistancy", "The low byte of the player's own x, 128 wire tics earlier")
	number("tics.inputs.chatchar", "One byte of chat")
	number("tics.inputs.lookfly", "Heretic, Hexen: looking and flying")
	number("tics.inputs.artifact", "Heretic, Hexen: the artifact used")
	number("tics.inputs.buttons2", "Strife: more buttons")
	number("tics.inputs.inventory", "Strife: the item used")
	return infos
}
