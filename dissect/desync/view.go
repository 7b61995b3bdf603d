package desync

import (
	"slices"
	"sort"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// position is where a capture was taken, on the way of a stream's values.
type position uint8

const (
	atSender position = iota
	onTheWay          // or at an end that cannot be told
	atReceiver
)

// history says how much of a stream a view holds.
type history uint8

const (
	borrowed history = iota // all of it, until the next sample is added
	lasting                 // all of it, for a Result
	recent                  // borrowed, and only the end, for live alerts
)

// recentChunks is the open chunk of a sampleLog and the two before it.
const recentChunks = 3

// view is a stream as it stood when a comparison began.
type view struct {
	dissect.StreamInfo
	source         string
	isLog          bool
	chunks         [][]byte
	trimmed        bool
	contradictions []contradiction
	cutOff         *cutOff
	now            capture.Time // how far its capture has come

	// The rest is set once the view has its place in a game.
	player   *player
	from, to *host // the way of the values, which an echo travels against
	position position
	guessed  bool          // the position rests on reply times
	spot     string        // equal for captures that were taken at one place
	scale    int64         // game ticks in a sample
	shift    int64         // turns its ticks into the game's
	ahead    time.Duration // of the game's clock
}

func newView(s *stream, h history) *view {
	r := s.match.source
	v := &view{
		StreamInfo: s.StreamInfo, source: r.name, spot: r.name, isLog: r.isLog, now: max(r.now, s.match.end),
		chunks: s.samples.snapshot(h == lasting), trimmed: s.samples.trimmed,
		contradictions: slices.Clip(s.contradictions), cutOff: s.cutOff, position: onTheWay, scale: 1, shift: s.match.info.TickOffset,
	}
	if h == recent && len(v.chunks) > recentChunks {
		v.chunks, v.trimmed = v.chunks[len(v.chunks)-recentChunks:], true
	}
	return v
}

// isOwnWord reports whether the view shows a player's values as it sent them.
func (v *view) isOwnWord() bool { return v.position == atSender && !v.Relayed && !v.isLog }

func (v *view) patience() time.Duration { return patienceOf(&v.StreamInfo) }

func (v *view) reasonAt(tick int64) string {
	for _, c := range v.contradictions {
		if c.Tick+v.shift == tick {
			return c.reason
		}
	}
	return ""
}

// firstOf returns a chunk's first sample.
func firstOf(chunk []byte) (first dissect.Sample) {
	readChunk(chunk, func(s *dissect.Sample) bool {
		first = *s
		return false
	})
	return first
}

// tickAt returns the tick of the first sample from a time on, or
// else of the last one before it.
func (v *view) tickAt(t capture.Time) (tick int64) {
	after := sort.Search(len(v.chunks), func(i int) bool { return firstOf(v.chunks[i]).Time > t })
	found := false
	for _, chunk := range v.chunks[max(after-1, 0):min(after+1, len(v.chunks))] {
		readChunk(chunk, func(s *dissect.Sample) bool {
			if !found {
				tick, found = s.Tick+v.shift, s.Time >= t
			}
			return !found
		})
	}
	return tick
}

// shiftTo returns the multiple of the period that turns b's ticks
// into a's, given how far b's clock is ahead.
func shiftTo(a, b *view, bAhead time.Duration, period int64) int64 {
	if period <= 0 {
		return 0
	}
	bothRun := max(firstOf(a.chunks[0]).Time, firstOf(b.chunks[0]).Time.Add(-bAhead))
	apart := a.tickAt(bothRun) - b.tickAt(bothRun.Add(bAhead)) + period/2
	return apart - (apart%period+period)%period
}
