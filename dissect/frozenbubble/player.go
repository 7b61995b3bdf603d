package frozenbubble

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const (
	shotsPerCeiling = 12
	maxRising       = 64 // penalty bubbles on their way; the game starts 7 a shot
	// stepsPerRound spaces the rounds' steps, so that a message lost in one
	// round does not put the boards of later ones out of step.
	stepsPerRound = 1000
)

const (
	doubtPartial   = "the capture lacks part of this round; these bubbles were seen to stick, and may have moved or popped since"
	doubtChain     = "bubbles have fallen with chain reactions on, and those send no message"
	doubtNoOptions = "bubbles have fallen, and the capture lacks the options that say whether they set off chain reactions"
	doubtVariant   = "the room's options change the rules in ways that are not modelled"
	doubtBroken    = "the messages of this round do not add up; see the alerts"
)

// fault is a rule that a message breaks.
type fault struct {
	alert dissect.AlertType
	text  string // a clause that follows the sender's name
	// contradiction means that the sender's messages cannot all be true.
	contradiction bool
}

// phase is how far a player is through a round.
type phase uint8

const (
	playing phase = iota
	dealt         // it has a fresh board, and has not said that it is ready
	ready
	finished
)

// flight says whether a player's shot is in the air.
type flight uint8

const (
	flightUnknown flight = iota
	grounded
	airborne
)

type penalty struct {
	cell
	bubble
}

// player is one player's round, as one client is told of it.
type player struct {
	snapshot
	shown *snapshot // a copy of the above for views; nil after a change
	phase phase
	left  bool

	queue  [2]bubble
	flight flight
	shot   bubble
	shotAt dissect.Place
	rising []penalty

	firstStep               int64 // of the round; 0 if its number is unknown
	fired, landed, punished int

	// attack is what the last shot should send, if attackKnown.
	attack                int
	attackKnown, attacked bool
}

// forget starts afresh, after messages that the capture lacks.
func (p *player) forget() {
	*p = player{snapshot: snapshot{id: p.id, partial: true, doubt: doubtPartial}, left: p.left, rising: p.rising[:0]}
}

func (p *player) startRound(d *deal, firstStep int64, doubt string) {
	p.forget()
	p.snapshot = snapshot{board: d.board, id: p.id, step: firstStep, doubt: doubt}
	p.phase, p.flight, p.queue, p.firstStep = dealt, grounded, d.queue, firstStep
}

func (p *player) distrust(doubt string) {
	if p.doubt == "" {
		p.doubt, p.shown = doubt, nil
	}
}

// changed numbers the board. Counting both shots and landings keeps two
// versions in step when one of them lacks a message.
func (p *player) changed() {
	p.shown, p.step = nil, 0
	if changes := max(p.fired, p.landed) + p.punished; p.firstStep != 0 && changes < stepsPerRound {
		p.step = p.firstStep + int64(changes)
	}
}

func (p *player) fire(queued bubble, at dissect.Place) (f *fault) {
	switch {
	case p.flight == airborne:
		p.distrust(doubtBroken)
		f = &fault{shotOrderAlert, fmt.Sprintf("fires again, but the shot of %s never landed", p.citeShot()), true}
	case p.attackKnown && p.attack > 0 && !p.attacked:
		f = &fault{attackAlert, fmt.Sprintf("sent no attack, but the shot of %s earned %d", p.citeShot(), p.attack), false}
	}
	p.shot, p.queue = p.queue[0], [2]bubble{p.queue[1], queued}
	p.flight, p.shotAt, p.attackKnown = airborne, at, false
	p.fired++
	return f
}

func (p *player) citeShot() string {
	if p.shotAt.Flow == nil {
		return "a packet that the capture lacks"
	}
	return p.shotAt.Cite(p.shotAt.Frame)
}

// stick lands the shot. Like the game, it trusts the queue over the colour in the message.
func (p *player) stick(c cell, claimed bubble, ceiling []byte, r *rules) (f *fault) {
	shot := claimed
	switch {
	case p.flight == grounded:
		p.distrust(doubtBroken)
		p.queue = [2]bubble{}
		f = &fault{shotOrderAlert, "lands a shot in " + c.String() + " that was never fired", true}
	case p.flight == airborne && p.shot != 0 && p.shot != claimed:
		shot = p.shot
		f = &fault{colourAlert, fmt.Sprintf("lands %s in %s, but the queue made the shot of %s %s", claimed, c, p.citeShot(), shot), true}
	}
	p.flight = grounded
	p.landed++
	if taken := p.checkCell(c); f == nil {
		f = taken
	}
	switch {
	case p.partial:
		p.place(c, shot)
	case p.contains(c):
		popped, fallen := p.land(c, shot)
		p.attack, p.attacked = max(0, popped+fallen-minGroup), false
		p.attackKnown = p.doubt == "" && r.countsAttacks()
		if fallen > 0 && r.chainDoubt() != "" {
			p.distrust(r.chainDoubt())
		}
	}
	if !p.partial && p.landed%shotsPerCeiling == 0 {
		p.lower(ceiling)
	}
	p.changed()
	return f
}

// place shows a bubble on a partial board, whose short rows are a guess.
func (p *player) place(c cell, b bubble) {
	if !p.contains(c) && c.column == columns-1 && c.row < maxRows {
		p.board = board{flip: p.flip ^ 1}
	}
	if p.contains(c) {
		*p.at(c) = b
	}
}

// checkCell finds fault with a cell only while the board is beyond doubt.
func (p *player) checkCell(c cell) *fault {
	problem := "is taken"
	switch {
	case p.doubt != "":
		return nil
	case !p.contains(c):
		problem = "is off the board"
	case *p.at(c) == 0:
		return nil
	}
	p.distrust(doubtBroken)
	return &fault{cellAlert, "sticks a bubble in " + c.String() + ", which " + problem, false}
}

// sendAttack checks a count, which may be shared among any number of the opponents.
func (p *player) sendAttack(count, opponents int) *fault {
	p.attacked = true
	if !p.attackKnown {
		return nil
	}
	for among := 1; among <= max(1, opponents); among++ {
		if count == (p.attack+among-1)/among {
			return nil
		}
	}
	return &fault{attackAlert, fmt.Sprintf("attacks with %d, but the shot of %s earned %d", count, p.citeShot(), p.attack), false}
}

func (p *player) raisePenalty(c cell, b bubble) {
	if len(p.rising) == maxRising {
		p.forget()
	}
	p.rising = append(p.rising, penalty{c, b})
}

func (p *player) stickPenalty(c cell) *fault {
	p.punished++
	p.changed()
	i := slices.IndexFunc(p.rising, func(r penalty) bool { return r.cell == c })
	if i < 0 {
		if p.partial {
			return nil
		}
		p.distrust(doubtBroken)
		return &fault{penaltyAlert, "sticks a penalty in " + c.String() + " that never started to rise", true}
	}
	f := p.checkCell(c)
	if p.partial || p.contains(c) {
		p.place(c, p.rising[i].bubble)
	}
	p.rising = slices.Delete(p.rising, i, i+1)
	return f
}
