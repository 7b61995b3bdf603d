package doom

import (
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// A client whose start was not captured gets its number after seatAfter
	// samples, by when the capture has shown the server's other connections.
	seatAfter = ticsPerSecond
	// maxBacklog bounds the wait if the capture has nothing from the server.
	maxBacklog = 1024
	// maxCopyAlerts bounds doom.copies-differ for one visit.
	maxCopyAlerts = 16
	// checkDelay is how many wire tics old a consistancy byte is, and lookAhead
	// how many a client makes beyond the one that it runs.
	checkDelay = 128
	lookAhead  = 8
)

var (
	latencyMetric  = dissect.Metric{Name: "reported latency", Unit: "ms"}
	ackDelayMetric = dissect.Metric{Name: "tic acknowledged after", Unit: "ms"}
)

// play is the part of a visit that begins with the game.
type play struct {
	game     *game // nil until then
	seat     seat
	isSeated bool // seat will not change any more
	width    turnWidth
	lastData capture.Time

	own      *track
	backlog  *backlog // of own, until the client is seated
	relayed  [maxPlayers]*track
	streams  [maxPlayers]dissect.Stream // of relayed
	everSent uint8                      // the players that the server has sent, as a mask
	lastSent uint8                      // those of the newest tic

	sent       [2]int64     // by direction: the tic after the newest
	asked      [2]request   // by the direction of the tics: the latest
	acked      int64        // the client has used the tics before this
	timedTic   int64        // the tic after the one whose acknowledgement is awaited
	timedSince capture.Time // 0 if none is
	copyAlerts int
	toldGap    bool
}

// request is tics that were asked for again, by the low byte of the first.
type request struct {
	first uint8
	count int
}

// placeTics gives the message's tics their full numbers, and returns the first.
func (c *connection) placeTics(p *dissect.Packet, m *message, how *reading, shown *dissect.Message) (first int64, ok bool) {
	how.sender = c.seat
	if m.kind == kindGameDataAck {
		how.firstTic = uint32(m.tics.ack)
		if g := c.game; g != nil && g.clock.running {
			how.firstTic = uint32(max(0, g.clock.nearest(m.tics.ack)+g.clock.offset))
		}
	}
	if m.kind != kindGameData || m.tics.count == 0 {
		return 0, false
	}
	if c.game == nil {
		c.join(p.Time, unknownSeat)
		c.list(p.Place, stagePlaying)
	}
	g, low := c.game, uint8(int(m.tics.first)+m.tics.count-1)
	before := g.clock
	newest, outcome := g.clock.place(low, p.Time)
	if outcome == lost {
		g.recount(p)
		newest, outcome = g.clock.place(low, p.Time)
	}
	if g.clock.highest != before.highest || !before.running {
		g.lastNews, g.stalled = p.Time, false
	}
	c.lastData, c.knock = p.Time, nil

	first = newest - int64(m.tics.count) + 1
	if first+g.clock.offset < 0 { // the capture began just after a wrap
		how.firstTic = m.tics.first
	} else {
		how.firstTic = uint32(first + g.clock.offset)
	}
	shown.Tick, shown.HasTick = g.clock.gameTic(newest), newest >= 0
	return first, outcome == placed
}

// takeTics passes a gamedata message to the tracks.
func (c *connection) takeTics(p *dissect.Packet, t *tics, d direction, first int64) {
	if end := first + int64(t.count); end > c.sent[d] {
		c.sent[d] = end
		if int8(uint8(end)-c.asked[d].first) > spread { // before its low byte comes round
			c.asked[d] = request{}
		}
		if d == up {
			c.out.Measure(p.Place, latencyMetric, float64(t.latency))
		} else if c.lastSent = t.masks[t.count-1]; c.timedSince == 0 {
			c.timedTic, c.timedSince = end, p.Time
		}
	}
	for i := range t.diffs {
		diff := &t.diffs[i]
		tic := first + int64(diff.index)
		if tic < 0 {
			continue
		}
		track := c.trackOf(d, diff.player, tic)
		if earlier := track.add(&p.Place, tic, &diff.diff, c.kindOf(d, tic, int(diff.index) == t.count-1)); earlier != nil {
			c.tellCopies(p, diff, earlier, d)
		}
		if track.skipped > 0 && !c.toldGap && track.leftAt == never {
			c.toldGap = true
			c.out.Alert(p.Place, gapAlert, fmt.Sprintf("the capture lacks inputs of %s from before tic %d; after such a gap each field is unknown until it next changes",
				c.game.label(diff.player), c.game.clock.gameTic(tic)))
		}
	}
	if d == down {
		c.takeMasks(p, t.masks, first)
		return
	}
	c.takeAck(p, t.ack)
	if b := c.backlog; b != nil && (len(b.entries) >= seatAfter && c.everSent != 0 || len(b.entries) >= maxBacklog) {
		c.settleSeat(p.Place)
	}
}

func (c *connection) kindOf(d direction, tic int64, isNewest bool) copyKind {
	switch asked := c.asked[d]; {
	case d == down && tic < c.acked:
		return lateCopy
	case isNewest, int(uint8(tic)-asked.first) < asked.count:
		return mainCopy
	}
	return spareCopy
}

func (c *connection) trackOf(d direction, player seat, tic int64) *track {
	fromStart := c.game.clock.fromStart
	if d == down {
		if c.relayed[player] == nil {
			c.streams[player] = c.inputStream(down, player)
			c.relayed[player] = newTrack(c.streams[player], &c.width, tic, fromStart)
		}
		return c.relayed[player]
	}
	switch {
	case c.own != nil:
	case c.isSeated:
		c.own = newTrack(c.inputStream(up, c.seat), &c.width, tic, fromStart)
	default:
		c.backlog = new(backlog)
		c.own = newTrack(c.backlog, &c.width, tic, fromStart)
	}
	return c.own
}

func (c *connection) inputStream(d direction, player seat) dissect.Stream {
	return c.game.match.Stream(c.link, dissect.StreamInfo{
		Kind: dissect.Input, From: c.side(d), Player: player.id(), Relayed: d == down && !c.isHost(player),
		Notation: inputNotation, Copies: dissect.AnyCopy, Sticky: true,
	})
}

// takeMasks ends the stream of a player at the first tic that lacks it.
func (c *connection) takeMasks(p *dissect.Packet, masks []uint8, first int64) {
	for i, mask := range masks {
		c.everSent |= mask
		if mask == c.everSent {
			continue
		}
		tic := first + int64(i)
		for s, t := range c.relayed {
			if t != nil && mask>>s&1 == 0 && tic < t.leftAt {
				t.leftAt = tic
				c.streams[s].CutOff(tic-1, c.game.label(seat(s))+" left the game")
				c.listOther(p.Place, seat(s), stageLeft)
			}
		}
	}
}

func (c *connection) takeAck(p *dissect.Packet, low uint8) {
	if c.game == nil || c.game.clock.isBlind() {
		return
	}
	ack := c.game.clock.nearest(low)
	if ack > c.sent[down] || ack <= c.acked {
		return
	}
	c.acked = ack
	if c.timedSince != 0 && ack >= c.timedTic {
		if delay := p.Time.Sub(c.timedSince); delay >= 0 && delay <= lateAfter {
			c.out.Measure(p.Place, ackDelayMetric, dissect.Milliseconds(delay))
		}
		c.timedSince = 0
	}
}

func (c *connection) tellCopies(p *dissect.Packet, later *playerDiff, earlier *slot, d direction) {
	c.copyAlerts++
	if c.copyAlerts > maxCopyAlerts {
		return
	}
	describe := func(d *diff) []byte {
		if d.flags == 0 {
			return []byte(" no change")
		}
		return d.values.appendFields(nil, d.flags)
	}
	outcome := "either may have been used"
	if d == down && earlier.tic < c.acked {
		outcome = "the client had already used the earlier one"
	}
	if c.copyAlerts == maxCopyAlerts {
		outcome += " (further ones on this connection are not listed)"
	}
	c.out.Alert(p.Place, copiesAlert, fmt.Sprintf("this copy of tic %d of %s has%s, and that in %s had%s; %s",
		c.game.clock.gameTic(earlier.tic), c.game.label(later.player), describe(&later.diff), p.Cite(earlier.frame), describe(&earlier.diff), outcome))
}

// settleSeat fixes the client's number, guessing if it must, and reports what
// had been waiting for that.
func (c *connection) settleSeat(at dissect.Place) {
	if c.isSeated {
		return
	}
	c.isSeated = true
	if c.seat == unknownSeat {
		c.seat = c.seatWithoutStart()
	}
	c.reportSetup()
	if c.backlog != nil {
		stream := c.inputStream(up, c.seat)
		c.backlog.passOn(stream)
		c.own.stream, c.backlog = stream, nil
	}
	if at.Flow != nil {
		c.list(at, stagePlaying)
	}
}

func (c *connection) seatWithoutStart() seat {
	switch {
	case c.lobby != nil && c.lobby.isFinal:
		return c.lobby.seat
	case c.client != nil && c.client.isObserver:
		return observer
	case c.own == nil:
		return unknownSeat
	}
	return c.game.guessSeat(c)
}

// endTracks reports whatever still waits, and forgets the tracks.
func (c *connection) endTracks() {
	c.settleSeat(dissect.Place{})
	for _, t := range append(c.relayed[:], c.own) {
		if t != nil {
			t.flush()
			c.counts.skipped += t.skipped
		}
	}
	c.play = play{game: c.game, seat: c.seat, isSeated: true, width: c.width, lastData: c.lastData}
}

// describeLeaving says no more than the wire shows, which is not why.
func (c *connection) describeLeaving() string {
	clock := &c.game.clock
	if c.own == nil {
		return fmt.Sprintf("%s left at about tic %d", c.label(), clock.gameTic(clock.highest))
	}
	last := c.own.highest
	text := fmt.Sprintf("%s left after its input for tic %d", c.label(), clock.gameTic(last))
	if last+clock.offset < checkDelay+lookAhead {
		return text
	}
	return fmt.Sprintf("%s. The wire does not say whether it quit; if its screen showed a consistency failure, a player's position differed by tic %d",
		text, clock.gameTic(last-checkDelay))
}
