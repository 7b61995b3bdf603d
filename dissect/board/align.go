package board

import (
	"math"
	"time"
)

// Frames have no header, and a board that is shifted by some cells is as valid
// as the true one. After a gap, each clue therefore votes for a phase: the
// place among 512 decoded bytes at which frames begin.
const (
	segmentVote  = 1 // a segment begins or ends there
	pauseVote    = 2 // and the sender had paused
	splitRunVote = 5 // a run ends early and another follows, which only a frame's end explains
	likenessVote = 3 // the board is then most like the last one before the gap

	enoughVotes     = 5
	lastChanceVotes = 2
	senderPause     = 20 * time.Millisecond
)

// ballot holds the votes under one encoding.
type ballot struct {
	votes   [rawSize]int
	inRun   [rawSize]bool // a frame cannot begin there
	offsets [rawSize]int  // of each phase's first byte in the stream's data
	start   []byte        // the first two frames' worth of decoded bytes
}

// realign looks for where frames begin, and skips to the first one.
func (s *stream) realign(isLastChance bool) bool {
	needed := enoughVotes
	if isLastChance {
		needed = lastChanceVotes
	}
	for _, e := range []encoding{raw, runLength} {
		if s.encoding != auto && s.encoding != e || !looksLikeCells(s.data, e) {
			continue
		}
		b := s.poll(e)
		b.voteForLikeness(&s.last)
		phase, ok := b.winner(needed)
		if !ok || phase >= len(b.start) {
			continue
		}
		var first Frame
		if size, _ := first.read(s.data[b.offsets[phase]:], e); size > 0 && takeCensus(&first).isPlausible() {
			s.skip(b.offsets[phase])
			s.encoding, s.isLost = e, false
			return true
		}
	}
	return false
}

func (s *stream) poll(e encoding) *ballot {
	b := &ballot{start: make([]byte, 0, 2*rawSize)}
	b.votes[0] = segmentVote
	decoded, next, afterShortRun := 0, 0, false
	for offset := 0; offset < len(s.data); {
		value, count, size := token(s.data[offset:], e)
		if size == 0 {
			break
		}
		isRun := size == 2
		if isRun && afterShortRun {
			b.votes[decoded%rawSize] += splitRunVote
		}
		afterShortRun = isRun && count < math.MaxUint8
		if decoded < rawSize {
			b.offsets[decoded] = offset
		}
		for i := range count {
			if i > 0 {
				b.inRun[decoded%rawSize] = true
			}
			decoded++
			if decoded <= cap(b.start) {
				b.start = append(b.start, value)
			}
		}
		for offset += size; next < len(s.segments) && s.segments[next].end <= offset; next++ {
			if s.segments[next].end == offset {
				b.votes[decoded%rawSize] += s.votesAfter(next)
			}
		}
	}
	return b
}

// votesAfter weighs the end of a segment as the end of a frame.
func (s *stream) votesAfter(i int) int {
	if i+1 < len(s.segments) && s.segments[i+1].Time.Sub(s.segments[i].Time) >= senderPause {
		return segmentVote + pauseVote
	}
	return segmentVote
}

// token reads what stands for count bytes of one value. Its size is 0 if the
// data ends within it.
func token(data []byte, e encoding) (value byte, count, size int) {
	switch {
	case e == raw || data[0] != 0:
		return data[0], 1, 1
	case len(data) == 1:
		return 0, 0, 0
	}
	return 0, int(data[1]), 2
}

// voteForLikeness votes only for a phase that is far better than every other.
func (b *ballot) voteForLikeness(last *Frame) {
	if *last == (Frame{}) || len(b.start) < 2*rawSize {
		return
	}
	best, fewest, nextFewest := 0, math.MaxInt, math.MaxInt
	for phase := range rawSize {
		changed := 0
		for i := 0; i < cellCount && changed < nextFewest; i++ {
			if c := Cell(b.start[phase+2*i])<<8 | Cell(b.start[phase+2*i+1]); c.Visible() != last[i].Visible() || c.Player() != last[i].Player() {
				changed++
			}
		}
		if changed < fewest {
			best, fewest, nextFewest = phase, changed, fewest
		} else {
			nextFewest = min(nextFewest, changed)
		}
	}
	if 2*fewest < nextFewest {
		b.votes[best] += likenessVote
	}
}

// winner returns the phase that has twice the votes of any other, or the only
// one that the runs leave.
func (b *ballot) winner(needed int) (phase int, ok bool) {
	most, nextMost, possible := -1, 0, 0
	for p, votes := range b.votes {
		if b.inRun[p] {
			continue
		}
		possible++
		if votes > most {
			phase, most, nextMost = p, votes, max(most, 0)
		} else {
			nextMost = max(nextMost, votes)
		}
	}
	return phase, possible == 1 || most >= needed && most >= 2*nextMost
}
