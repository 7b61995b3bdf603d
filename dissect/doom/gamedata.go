package doom

import (
	"math/bits"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// tics is the body of the messages that carry, acknowledge or ask for tics.
type tics struct {
	ack   uint8  // the low byte of the first tic that the client lacks
	first uint32 // only a resend request has more than its low byte
	count int

	latency int16        // of the last tic, in milliseconds
	masks   []uint8      // down: for each tic, a bit for each player in it
	diffs   []playerDiff // by tic and then by player
	turns   bool         // some diff has an angleturn, so its width matters
}

type playerDiff struct {
	diff
	index  uint8 // of its tic in the message
	player seat
}

func (t *tics) readData(r *wire.Reader, how reading) {
	t.masks, t.diffs, t.turns = t.masks[:0], t.diffs[:0], false
	if how.direction == up {
		t.ack = r.U8("ack")
	}
	t.first, t.count = uint32(r.U8("first_tic")), int(r.U8("count"))
	r.Begin("tics", dissect.List)
	for i := 0; i < t.count && r.Err() == nil; i++ {
		r.Begin("", dissect.Group)
		if r.Tracing() {
			r.Add(dissect.Field{Name: "tic", Value: uint64(how.firstTic) + uint64(i)})
		}
		t.readTic(r, how, uint8(i))
		r.End()
	}
	r.End()
}

func (t *tics) readTic(r *wire.Reader, how reading, index uint8) {
	t.latency = int16(r.Int("latency", 2))
	if how.direction == up {
		r.Begin("inputs", dissect.List)
		t.readDiff(r, how.lowres, index, how.sender)
		r.End()
		return
	}
	mask := r.U8("mask")
	t.masks = append(t.masks, mask)
	r.Begin("inputs", dissect.List)
	for ; mask != 0; mask &= mask - 1 {
		t.readDiff(r, how.lowres, index, seat(bits.TrailingZeros8(mask)))
	}
	r.End()
}

func (t *tics) readDiff(r *wire.Reader, lowres bool, index uint8, player seat) {
	r.Begin("", dissect.Group)
	if r.Tracing() && player >= 0 {
		r.Add(dissect.Field{Name: "player", Value: uint64(player)})
	}
	t.diffs = append(t.diffs, playerDiff{index: index, player: player})
	d := &t.diffs[len(t.diffs)-1].diff
	d.read(r, lowres)
	t.turns = t.turns || d.flags&hasTurn != 0
	r.End()
}

// fieldSet has a bit for each field of an input, as the flag byte of a diff does.
type fieldSet uint8

const (
	hasForward fieldSet = 1 << iota
	hasSide
	hasTurn
	hasButtons
	hasConsistancy
	hasChat
	hasRaven
	hasStrife

	// keptFields last until they are flagged again.
	keptFields = hasForward | hasSide | hasTurn | hasButtons | hasConsistancy
)

var flagNames = []string{"forwardmove", "sidemove", "angleturn", "buttons", "consistancy", "chatchar", "raven", "strife"}

// diff is one player's input for one tic as the wire has it: new values for
// the flagged fields, and zeros in the others.
type diff struct {
	flags  fieldSet
	values input
}

func (d *diff) read(r *wire.Reader, lowres bool) {
	d.flags = fieldSet(r.U8("flags"))
	if r.Tracing() {
		flags := r.Last()
		flags.Children = wire.Flags(flags, uint64(d.flags), wire.BigEndian, flagNames...)
	}
	v := &d.values
	if d.flags&hasForward != 0 {
		v[forwardAt] = byte(r.Int("forwardmove", 1))
	}
	if d.flags&hasSide != 0 {
		v[sideAt] = byte(r.Int("sidemove", 1))
	}
	if d.flags&hasTurn != 0 {
		v.readTurn(r, lowres)
	}
	if d.flags&hasButtons != 0 {
		v[buttonsAt] = r.U8("buttons")
		if r.Tracing() {
			r.Last().Note = string(appendButtonNames(nil, v[buttonsAt]))
		}
	}
	if d.flags&hasConsistancy != 0 {
		v[consistancyAt] = r.U8("consistancy")
	}
	if d.flags&hasChat != 0 {
		v[chatAt] = r.U8("chatchar")
		if r.Tracing() {
			r.Last().Note = chatMeaning(v[chatAt])
		}
	}
	v[extrasAt] = byte(d.flags & (hasRaven | hasStrife))
	if d.flags&hasRaven != 0 {
		v[lookflyAt], v[artifactAt] = r.U8("lookfly"), r.U8("artifact")
	}
	if d.flags&hasStrife != 0 {
		v[buttons2At] = r.U8("buttons2")
		inventory := r.U16("inventory")
		v[inventoryAt], v[inventoryAt+1] = byte(inventory>>8), byte(inventory)
	}
}

func (in *input) readTurn(r *wire.Reader, lowres bool) {
	if !lowres {
		turn := r.Int("angleturn", 2)
		in[turnAt], in[turnAt+1] = byte(turn>>8), byte(turn)
		return
	}
	turn := r.Int("angleturn", 1)
	in[turnAt] = byte(turn)
	if r.Tracing() {
		field := r.Last()
		field.Value, field.Note = turn<<8, "sent in steps of 256"
	}
}

// turnWidth is the size of angleturn. A capture that lacks the settings has to
// tell it from the datagrams that only one size explains.
type turnWidth struct {
	votes  int // above 0 for one byte, below for two
	stated bool
}

// sureVotes is the lead at which a size is as good as stated.
const sureVotes = 4

func (w *turnWidth) lowres() bool { return w.votes > 0 }

func (w *turnWidth) isSure() bool { return w.votes >= sureVotes || w.votes <= -sureVotes }

func (w *turnWidth) lean(votes int) { w.votes = min(max(w.votes+votes, -sureVotes), sureVotes) }

func (w *turnWidth) state(lowres bool) {
	*w = turnWidth{votes: -sureVotes, stated: true}
	if lowres {
		w.votes = sureVotes
	}
}

// parse reads a datagram with the likelier size, and sets that in how. The
// message's inputs may be used only if trusted is set.
func (w *turnWidth) parse(m *message, data []byte, how *reading) (trusted bool, err error) {
	how.lowres = w.lowres()
	err = m.parse(data, *how)
	fits := err == nil && m.trailing == 0
	if w.stated || m.kind != kindGameData || !m.tics.turns || fits && w.isSure() {
		return true, err
	}
	vote := widthVote(m, data, how.direction)
	w.lean(vote)
	how.lowres = w.lowres() || w.votes == 0 && vote > 0
	err = m.parse(data, *how)
	return w.votes != 0 && m.trailing == 0, err
}

// widthVote is 1 if only a one-byte angleturn explains the datagram, -1 if only
// one of two bytes does, and else 0.
func widthVote(scratch *message, data []byte, d direction) (vote int) {
	if scratch.fits(data, reading{direction: d, lowres: true}) {
		vote++
	}
	if scratch.fits(data, reading{direction: d}) {
		vote--
	}
	return vote
}
