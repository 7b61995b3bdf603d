package desync

import (
	"slices"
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
	isComplete     bool         // no more samples will come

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
		StreamInfo: s.StreamInfo, source: r.name, spot: r.name, isLog: r.isLog, now: max(r.now, s.match.end), isComplete: s.match.closed,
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
