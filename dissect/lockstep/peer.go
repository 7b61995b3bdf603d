package lockstep

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// rememberedWords is how far back a late packet can still find its word.
const rememberedWords = 8

// peer is what is known of the words that one side offers.
type peer struct {
	offers, echoes dissect.Stream // of its words; the other side sends the echoes
	ticks          dissect.Unwrapper
	pace           pace
	hasEchoed      bool  // it has taken a word of the other side
	echoed         offer // the last of those that it echoed right
	newest         word
	earlier        [rememberedWords]word // by number
}

// offer is a word as a status has it.
type offer struct {
	signum uint32
	value  uint16
}

// word is one offered word and what became of it.
type word struct {
	offer
	otherValue, wrongValue       uint16
	rightEcho, wrongEcho, warned bool

	number            int // from 1; 0 in an unused slot
	frame, wrongFrame int
	time              capture.Time
}

func (e *peer) numbered(n int) *word { return &e.earlier[uint(n)%rememberedWords] }

// isAhead reports whether a signum comes after all that the peer has used.
func (e *peer) isAhead(signum uint32) bool {
	return int32(signum-e.newest.signum) > 0 || e.newest.number == 0
}

// find takes a signum other than 0. It returns nil if the word is too old to remember.
func (e *peer) find(signum uint32) *word {
	if e.newest.signum == signum {
		return &e.newest
	}
	for n := e.newest.number - 1; n > max(0, e.newest.number-rememberedWords); n-- {
		if w := e.numbered(n); w.signum == signum {
			return w
		}
	}
	return nil
}

// numberOf returns the number that a word has or is about to get, or else 0.
func (e *peer) numberOf(signum uint32) int {
	if e.isAhead(signum) {
		return e.newest.number + 1
	}
	if w := e.find(signum); w != nil {
		return w.number
	}
	return 0
}

// goOn makes the packet's word the newest.
func (e *peer) goOn(p *dissect.Packet, s Status) {
	w := &e.newest
	*e.numbered(w.number) = *w
	w.signum, w.value, w.otherValue = s.Signum, s.Word, s.Word
	w.rightEcho, w.wrongEcho, w.warned = false, false, false
	w.number, w.frame, w.time = w.number+1, p.Frame, p.Time
}

// record adds one of the peer's words, or an echo of one, to a stream.
func (e *peer) record(to dissect.Stream, p *dissect.Packet, signum uint32, value []byte) {
	tick := e.ticks.Unwrap(uint64(signum), signumBits)
	to.Add(dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time, Value: value})
}
