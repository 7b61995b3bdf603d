package doom

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// maxSummarizedInputs bounds the changes that one summary lists.
const maxSummarizedInputs = 4

// view shows every message. Its Memo is a packed reading.
type view struct{}

var spareMessages = sync.Pool{New: func() any { return new(message) }}

func (view) Fields(m *dissect.Message) []dissect.Field {
	r := wire.Trace(m.Data, wire.BigEndian)
	new(message).read(&r, readingOf(m.Memo))
	return r.Fields()
}

func (view) AppendSummary(line []byte, shown *dissect.Message) []byte {
	m, how := spareMessages.Get().(*message), readingOf(shown.Memo)
	defer spareMessages.Put(m)
	if err := m.parse(shown.Data, how); err != nil {
		return append(line, err.Error()...)
	}
	line = m.appendSummary(line, how)
	if m.reliable {
		line = fmt.Appendf(line, " [reliable #%d", m.sequence)
		if how.repeat {
			line = append(line, ", repeated"...)
		}
		line = append(line, ']')
	}
	return line
}

var fixedSummaries = [kindCount]string{
	kindAck:           "obsolete acknowledgement",
	kindKeepalive:     "still here",
	kindDisconnect:    "disconnects",
	kindDisconnectAck: "disconnect acknowledged",
	kindQuery:         "looks for servers",
	kindLaunch:        "asks to launch the game",
	kindHolePunch:     "opens a way through NAT",
}

func (m *message) appendSummary(line []byte, how reading) []byte {
	switch h := &m.hello; m.kind {
	case kindGameData:
		return m.tics.appendSummary(line, how)
	case kindGameDataAck:
		return strconv.AppendInt(append(line, "has the tics before "...), int64(how.firstTic), 10)
	case kindResend:
		return appendTicRange(append(line, "asks again for "...), int64(m.tics.first), m.tics.count)
	case kindSyn:
		return h.appendSynSummary(line, how.direction)
	case kindQueryResponse:
		return fmt.Appendf(line, "server \"%s\" (%s), %s, %d of %d players", h.name, h.version, nameOf(stateNames, h.state), h.players, h.maxPlayers)
	case kindWaitingData:
		return m.lobby.appendSummary(line)
	case kindGameStart:
		if how.direction == up {
			return fmt.Appendf(line, "is ready, and proposes %s", m.settings.rules)
		}
		return fmt.Appendf(line, "starts %s, for %s, with the recipient as %s", m.settings.rules, dissect.Counted(m.settings.rules.players, "player"), m.settings.seat)
	case kindRejected:
		return fmt.Appendf(line, "rejected: %s", m.text)
	case kindConsoleMessage:
		return fmt.Appendf(line, "console: %s", m.text)
	case kindReliableAck:
		return fmt.Appendf(line, "has reliable #%d", m.number-1)
	case kindLaunch:
		if how.direction == down {
			return fmt.Appendf(line, "launches the game for %s", dissect.Counted(int(m.number), "player"))
		}
	}
	return append(line, fixedSummaries[m.kind]...)
}

func (h *hello) appendSynSummary(line []byte, d direction) []byte {
	switch {
	case d == down:
		return fmt.Appendf(line, "accepted by %s", h.version)
	case h.isOld:
		return fmt.Appendf(line, "%s asks to join, in the protocol before 3.0", h.version)
	case h.isObserver:
		return fmt.Appendf(line, "%s asks to watch %s (%s)", h.name, nameOf(missionNames, h.mission), h.version)
	}
	return fmt.Appendf(line, "%s asks to play %s (%s)", h.name, nameOf(missionNames, h.mission), h.version)
}

func (l *lobby) appendSummary(line []byte) []byte {
	line = fmt.Appendf(line, "lobby of %s", dissect.Counted(l.count, "player"))
	separator := ": "
	for _, name := range l.names[:l.count] {
		line, separator = append(append(line, separator...), name...), ", "
	}
	if l.observers > 0 {
		line = fmt.Appendf(line, "; %s", dissect.Counted(l.observers, "observer"))
	}
	if l.ready > 0 {
		line = fmt.Appendf(line, "; %d ready", l.ready)
	}
	return line
}

// appendSummary lists what the last tic changes.
func (t *tics) appendSummary(line []byte, how reading) []byte {
	line = appendTicRange(line, int64(how.firstTic), t.count)
	if how.direction == down && t.count > 0 && t.masks[t.count-1] == 0 {
		return append(line, ", no other player"...)
	}
	listed := 0
	for i := range t.diffs {
		d := &t.diffs[i]
		if int(d.index) != t.count-1 || d.flags == 0 {
			continue
		}
		listed++
		if listed > maxSummarizedInputs {
			return append(line, ", ..."...)
		}
		line = append(line, ',')
		if d.player >= 0 {
			line = append(append(line, " player "...), '0'+byte(d.player))
		}
		line = d.values.appendFields(line, d.flags)
	}
	if listed == 0 {
		line = append(line, ", no change"...)
	}
	return line
}

func appendTicRange(line []byte, first int64, count int) []byte {
	switch count {
	case 0:
		return append(line, "no tics"...)
	case 1:
		return strconv.AppendInt(append(line, "tic "...), first, 10)
	}
	line = strconv.AppendInt(append(line, "tics "...), first, 10)
	return strconv.AppendInt(append(line, '-'), first+int64(count)-1, 10)
}

func (s seat) String() string {
	switch s {
	case observer:
		return "observer"
	case unknownSeat:
		return "client"
	}
	return "player " + s.id()
}

// id is the player's name in samples; it is empty for a client with no number.
func (s seat) id() string {
	if s < 0 {
		return ""
	}
	return strconv.Itoa(int(s))
}

// String leaves out the player count, which a client's proposal does not know.
func (r rules) String() string {
	text := fmt.Sprintf("episode %d map %d, skill %d, %s", r.episode, r.level, r.skill, nameOf(styleNames, r.style))
	for _, option := range []struct {
		isOn bool
		text string
	}{
		{r.noMonsters, "no monsters"},
		{r.fast, "fast monsters"},
		{r.respawn, "respawning monsters"},
		{r.timeLimit > 0, fmt.Sprintf("%d min", r.timeLimit)},
		{r.savedGame >= 0, fmt.Sprintf("saved game %d", r.savedGame)},
		{r.ticdup > 1, fmt.Sprintf("ticdup %d", r.ticdup)},
		{r.lowres, "low-resolution turning"},
	} {
		if option.isOn {
			text += ", " + option.text
		}
	}
	return text
}

func nameOf(names []string, value uint8) string {
	if int(value) < len(names) {
		return names[value]
	}
	return "#" + strconv.Itoa(int(value))
}
