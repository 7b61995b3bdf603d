package frozenbubble

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	dealtBubbles = 38 // five rows
	// answerWithin is just short of when the game disconnects.
	answerWithin = 9 * time.Second
)

// rules is what a room's options mean for the boards.
type rules struct {
	known      bool
	noChains   bool
	noAttacks  bool
	unmodelled bool
}

func parseRules(options span) rules {
	r := rules{known: true}
	for !options.isEmpty() {
		var option span
		option, options = options.cut(',')
		key, value := option.cut(':')
		switch isOn := !value.is("0") && !value.isEmpty(); {
		case key.is("CHAINREACTION"):
			r.noChains = value.is("0")
		case key.is("DISABLEMALUS"):
			r.noAttacks = isOn
		case key.is("CLEARMODE"), bytes.HasPrefix(key.data, []byte("NOCOMPRESS")):
			r.unmodelled = r.unmodelled || isOn
		}
	}
	return r
}

func (r *rules) countsAttacks() bool { return r.noChains && !r.noAttacks }

// chainDoubt says why a board is uncertain once bubbles have fallen, if it is.
func (r *rules) chainDoubt() string {
	switch {
	case !r.known:
		return doubtNoOptions
	case r.noChains:
		return ""
	}
	return doubtChain
}

// deal is the start of a round as the leader sends it: 38 bubbles, N and T.
type deal struct {
	board  board
	queue  [2]bubble
	next   int  // the number of the message that should come next, from 0
	whole  bool // the capture has all that was sent of it
	broken bool
}

// dealIndex returns the number of the message that deals a cell.
func dealIndex(c cell) int { return c.row*columns - c.row/2 + c.column }

// barrier is a step that every player must answer with one kind of message.
type barrier struct {
	code     byte // of the answer; 0 when nothing is awaited
	since    capture.Time
	answered idSet
	// thenGo marks the barrier after a deal, which the leader ends with "!".
	thenGo bool
}

// table is the game as one client sees it: its own moves, and those that the
// server passes on to it.
type table struct {
	rules   rules
	players []*player
	deal    deal
	round   int64
	// anyDeal lifts the check of the deal's size, for versions after 1.2.
	anyDeal bool
	// unbroken means that the capture has every message of the game so far.
	unbroken bool
	barrier  barrier

	winner      string
	winnerFrame int // 0 until a player has finished the round
}

func (t *table) find(id byte) *player {
	for _, p := range t.players {
		if p.id == id {
			return p
		}
	}
	return nil
}

func (t *table) seat(id byte) *player {
	p := t.find(id)
	if p == nil {
		p = &player{snapshot: snapshot{id: id}}
		p.forget()
		t.players = append(t.players, p)
	}
	return p
}

// lose notes that the capture lacks messages of the players that pass.
func (t *table) lose(passes func(id byte) bool) {
	for _, p := range t.players {
		if passes(p.id) {
			p.forget()
		}
	}
	t.unbroken, t.deal.whole, t.barrier, t.winnerFrame = false, false, barrier{}, 0
}

// play applies a move that parsed, and reports whether it changed a board.
func (t *table) play(p *player, m *move, at dissect.Place) (changed bool, f *fault) {
	n, now := &m.numbers, at.Time
	switch m.code {
	case 'b', 'N', 'T':
		return m.code == 'T', t.dealOut(m, now)
	case 'n':
		t.sayReady(p, now)
	case '!':
		t.barrier = barrier{}
	case 'F':
		f = t.finish(p, m.payload, at)
	case 'l':
		p.left = true
		t.answer(p, t.barrier.code, now)
	case 'f':
		f = t.inPlay(p).fire(bubbleOf(n[1]), at)
	case 's':
		return true, t.inPlay(p).stick(cell{n[0], n[1]}, bubbleOf(n[2]), m.spans[3].data, &t.rules)
	case 'g':
		f = p.sendAttack(n[1], len(t.players)-1)
	case 'm':
		t.inPlay(p).raisePenalty(cell{n[1], n[3]}, bubbleOf(n[0]))
	case 'M':
		return true, t.inPlay(p).stickPenalty(cell{n[0], n[1]})
	}
	return false, f
}

// inPlay makes sure that a move is not applied to the board of another round.
// Around a gap, one direction of the connection can run ahead of the other.
func (t *table) inPlay(p *player) *player {
	if p.phase == finished || p.phase == dealt && !t.unbroken {
		p.forget()
	}
	p.phase = playing
	return p
}

func (t *table) dealOut(m *move, now capture.Time) (f *fault) {
	d := &t.deal
	c := cell{m.numbers[0], m.numbers[1]}
	index := dealIndex(c)
	switch m.code {
	case 'N':
		index = dealtBubbles
	case 'T':
		index = dealtBubbles + 1
	}
	if index == 0 && (d.next == 0 || !d.whole) {
		*d = deal{whole: true}
	}
	fits := index == d.next && (m.code != 'b' || d.board.contains(c))
	if !fits && d.whole && !d.broken && !t.anyDeal {
		d.broken = true
		f = &fault{dealAlert, fmt.Sprintf("deals out of order: message %d of the round's %d should come now", d.next+1, dealtBubbles+2), false}
	}
	d.next = index + 1
	switch m.code {
	case 'b':
		if d.board.contains(c) {
			*d.board.at(c) = bubbleOf(m.numbers[2])
		}
	case 'N':
		d.queue[0] = bubbleOf(m.numbers[0])
	case 'T':
		d.queue[1] = bubbleOf(m.numbers[0])
		t.startRound(now)
	}
	return f
}

func (t *table) startRound(now capture.Time) {
	t.round++
	var firstStep int64
	if t.unbroken {
		firstStep = t.round * stepsPerRound
	}
	doubt := ""
	switch {
	case t.deal.broken:
		doubt = doubtBroken
	case t.rules.unmodelled:
		doubt = doubtVariant
	}
	t.players = slices.DeleteFunc(t.players, func(p *player) bool { return p.left })
	for _, p := range t.players {
		if t.deal.whole {
			p.startRound(&t.deal, firstStep, doubt)
		} else {
			p.forget()
		}
	}
	t.deal, t.winnerFrame = deal{whole: t.deal.whole}, 0
	t.barrier = barrier{code: 'n', since: now, thenGo: true}
}

func (t *table) sayReady(p *player, now capture.Time) {
	switch p.phase {
	case dealt:
		p.phase = ready
	case finished:
		if t.barrier.code == 0 {
			t.barrier = barrier{code: 'n', since: now}
		}
	case playing:
		p.phase = finished
	}
	t.answer(p, 'n', now)
}

func (t *table) finish(p *player, winner span, at dissect.Place) (f *fault) {
	p.phase = finished
	if t.winnerFrame == 0 {
		t.winner, t.winnerFrame = winner.String(), at.Frame
		t.barrier = barrier{code: 'F', since: at.Time}
	} else if !winner.is(t.winner) {
		f = &fault{winnerAlert, fmt.Sprintf("names %q as the winner, but %s named %q; the game calls that a draw", winner.data, at.Cite(t.winnerFrame), t.winner), false}
	}
	t.answer(p, 'F', at.Time)
	return f
}

func (t *table) answer(p *player, code byte, now capture.Time) {
	if code != t.barrier.code || code == '!' {
		return
	}
	t.barrier.answered.add(p.id)
	switch {
	case slices.ContainsFunc(t.players, t.isAwaited):
	case t.barrier.thenGo:
		t.barrier = barrier{code: '!', since: now}
	default:
		t.barrier = barrier{}
	}
}

func (t *table) isAwaited(p *player) bool { return !p.left && !t.barrier.answered.has(p.id) }

// snapshots returns the boards as they stand. Nothing changes them afterwards.
func (t *table) snapshots() []*snapshot {
	boards := make([]*snapshot, len(t.players))
	for i, p := range t.players {
		if p.shown == nil {
			p.shown = new(p.snapshot)
		}
		boards[i] = p.shown
	}
	return boards
}
