package frozenbubble

import (
	"bytes"
	"iter"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	kindCommand = "command"
	kindReply   = "reply"
	kindPush    = "push"
	kindFatal   = "fatal"
	kindUnknown = "unknown"
)

var errNoTag = wire.Errorf(0, "the line does not start with a tag such as \"FB/1.2 \"")

// isLobbyLine tells the two kinds of line apart. No game message has the kind B.
func isLobbyLine(line []byte) bool { return bytes.HasPrefix(line, []byte("FB/")) }

func cutTag(line span) (version, rest span, err error) {
	b := line.data
	if len(b) < 7 || !isLobbyLine(b) || !isDigit(b[3]) || b[4] != '.' || !isDigit(b[5]) || b[6] != ' ' {
		return version, line, errNoTag
	}
	return line.upTo(6).from(3), line.from(7), nil
}

// lobbyLine is a command, a reply or a push.
type lobbyLine struct {
	kind    string
	version span
	word    span // the command or the event
	rest    span // its arguments, or the result
}

func parseLobbyLine(line span, fromServer bool) (l lobbyLine, err error) {
	if l.version, line, err = cutTag(line); err != nil {
		return l, err
	}
	l.kind = kindCommand
	l.word, l.rest = line.cut(' ')
	if l.word.isEmpty() {
		return l, wire.Errorf(line.offset, "no word follows the tag")
	}
	if !fromServer {
		return l, nil
	}
	if !l.cutColon() {
		return l, wire.Errorf(l.word.offset+len(l.word.data), "a line from the server needs a colon after its first word")
	}
	switch {
	case l.word.is("PUSH"):
		l.kind = kindPush
		l.word, l.rest = l.rest.cut(' ')
		l.cutColon()
		if l.word.isEmpty() {
			return l, wire.Errorf(l.word.offset, "a push needs an event")
		}
	case l.word.is("???"):
		l.kind = kindFatal
	default:
		l.kind = kindReply
	}
	return l, nil
}

func (l *lobbyLine) cutColon() (found bool) {
	l.word.data, found = bytes.CutSuffix(l.word.data, []byte{':'})
	return found
}

// isVersion13 reports whether the line is of version 1.3 or later.
func (l *lobbyLine) isVersion13() bool { return string(l.version.data) >= "1.3" }

func (l *lobbyLine) isError() bool {
	switch string(l.rest.data) {
	case "INVALID_NICK", "NICK_IN_USE", "ALREADY_IN_GAME", "ALREADY_MAX_OPEN_GAMES", "NO_SUCH_GAME", "GAME_FULL",
		"NOT_CREATOR", "NO_SUCH_PLAYER", "ALONE_IN_THE_DARK", "NOT_STARTED", "ALREADY_OK_STARTED", "DENIED",
		"NOT_IN_GAME", "MISSING_ARGUMENTS", "UNKNOWN_COMMAND", "FLOODING", "INVALID_PLATFORM":
		return true
	}
	return l.kind == kindFatal
}

// closingReason returns why the server closes the connection after this line, if it does.
func (l *lobbyLine) closingReason() string {
	if l.kind == kindFatal || l.kind == kindReply && l.rest.is("FLOODING") {
		return l.rest.String()
	}
	switch string(l.word.data) {
	case "SERVER_IS_FULL", "SERVER_IS_OVERLOADED", "YOU_ARE_BLACKLISTED", "NO_ACTIVITY_WITHIN_GRACETIME",
		"NO_LF_WITHIN_TOO_MUCH_DATA", "NUL_BYTE_BEFORE_NEWLINE":
		if l.kind == kindPush {
			return l.word.String()
		}
	}
	return ""
}

// rosterEntries yields each player's id and nick. An id is any one byte, even a comma.
func rosterEntries(roster span) iter.Seq2[span, span] {
	return func(yield func(id, nick span) bool) {
		for !roster.isEmpty() {
			id := roster.upTo(1)
			var nick span
			nick, roster = roster.from(1).cut(',')
			if !yield(id, nick) {
				return
			}
		}
	}
}

// lobbyView shows a lobby line, or one that is not understood.
type lobbyView struct{}

func (lobbyView) AppendSummary(line []byte, m *dissect.Message) []byte {
	l, err := parseLobbyLine(lineOf(m.Data), m.Kind != kindCommand)
	if err != nil {
		return append(append(line, "not understood: "...), lineOf(m.Data).data...)
	}
	line = append(line, l.word.data...)
	if l.kind == kindReply || l.kind == kindFatal {
		line = append(line, ':')
	}
	if l.kind == kindPush && l.word.is("GAME_CAN_START") {
		separator := " "
		for id, nick := range rosterEntries(l.rest) {
			line = append(append(line, separator...), nick.data...)
			line = append(appendNumber(append(line, " (id "...), int(id.data[0])), ')')
			separator = ", "
		}
		return line
	}
	if !l.rest.isEmpty() {
		line = append(append(line, ' '), bytes.TrimLeft(l.rest.data, " ")...)
	}
	return line
}

func (lobbyView) Fields(m *dissect.Message) []dissect.Field {
	l, err := parseLobbyLine(lineOf(m.Data), m.Kind != kindCommand)
	if err != nil {
		return []dissect.Field{lineOf(m.Data).textField("text")}
	}
	fields := []dissect.Field{l.version.textField("version")}
	switch l.kind {
	case kindCommand:
		fields = append(fields, l.word.textField("command"))
	case kindPush:
		fields = append(fields, l.word.textField("event"))
	case kindFatal:
		return append(fields, l.rest.textField("result"), dissect.Field{Name: "ok", Value: false})
	case kindReply:
		fields = append(fields, l.word.textField("command"), l.rest.textField("result"), dissect.Field{Name: "ok", Value: !l.isError()})
		return append(fields, l.resultFields()...)
	}
	if l.rest.isEmpty() {
		return fields
	}
	return append(append(fields, l.rest.textField("arguments")), l.argumentFields()...)
}

func (l *lobbyLine) argumentFields() []dissect.Field {
	first, second := l.rest.cut(' ')
	switch l.word.String() {
	case "NICK", "KICK", "JOINED", "PARTED", "KICKED":
		return []dissect.Field{l.rest.textField("nick")}
	case "CREATE":
		if second.isEmpty() {
			return []dissect.Field{first.textField("nick")}
		}
		return []dissect.Field{first.textField("nick"), second.numberField("size")}
	case "JOIN":
		return []dissect.Field{first.textField("room"), second.textField("nick")}
	case "GEOLOC":
		return []dissect.Field{l.rest.textField("location")}
	case "TALK":
		return l.chatFields()
	case "SETOPTIONS", "OPTIONS":
		return []dissect.Field{l.rest.list("options", ',', func(option span) dissect.Field {
			key, value := option.cut(':')
			return option.parent("", dissect.Group, key.textField("key"), value.textField("value"))
		})}
	case "NOTIFYREG":
		return []dissect.Field{first.textField("platform"), second.textField("token")}
	case "NOTIFYUNREG":
		return []dissect.Field{l.rest.textField("token")}
	case "SERVER_READY":
		return []dissect.Field{first.textField("server"), second.textField("language")}
	case "GAME_CAN_START":
		players := l.rest.parent("players", dissect.List)
		for id, nick := range rosterEntries(l.rest) {
			entry := id.parent("", dissect.Group, id.field("id", int64(id.data[0])), nick.textField("nick"))
			entry.Bits += 8 * len(nick.data)
			players.Children = append(players.Children, entry)
		}
		return []dissect.Field{players}
	}
	return nil
}

// chatFields gives a nick only where the server vouches for it, from 1.3 on.
func (l *lobbyLine) chatFields() (fields []dissect.Field) {
	text := l.rest
	if !l.isVersion13() {
		return []dissect.Field{text.textField("text")}
	}
	nick, after := text.cut(':')
	if after, hasNick := after.cutPrefix(" "); hasNick && l.kind == kindPush {
		fields, text = append(fields, nick.textField("nick")), after
	}
	fields = append(fields, text.textField("text"))
	if choice, isTeam := text.cutPrefix("!team:"); isTeam {
		_, team := choice.cut(':')
		fields = append(fields, team.numberField("team"))
	}
	return fields
}

func (l *lobbyLine) resultFields() []dissect.Field {
	if l.isError() {
		return nil
	}
	switch l.word.String() {
	case "STATUS", "STATUSGEO":
		return []dissect.Field{l.rest.list("players", ',', playerField)}
	case "PROTOCOL_LEVEL":
		return []dissect.Field{l.rest.numberField("level")}
	case "LIST":
		return listFields(l.rest)
	}
	return nil
}

func playerField(entry span) dissect.Field {
	nick, location := entry.cut(':')
	player := entry.parent("", dissect.Group, nick.textField("nick"))
	if !location.isEmpty() {
		player.Children = append(player.Children, location.textField("location"))
	}
	return player
}

func listFields(result span) []dissect.Field {
	item := func(s span) dissect.Field { return s.textField("") }
	idle, result := result.cut(' ')
	rooms, result := result.cut(' ')
	fields := []dissect.Field{
		idle.list("players", ',', playerField),
		rooms.list("rooms", ']', func(room span) dissect.Field {
			room, _ = room.cutPrefix("[")
			return item(room)
		}),
	}
	for _, name := range []string{"free", "games", "playing"} {
		var count span
		count, result = result.cut(' ')
		if count, ok := count.cutPrefix(name + ":"); ok {
			fields = append(fields, count.numberField(name))
		}
	}
	if places, ok := result.cutPrefix("at:"); ok {
		fields = append(fields, places.list("at", ',', item))
	}
	return fields
}
