package wire

import "github.com/tickshark/tickshark/dissect"

// firstTicks is how many of a match's first ticks may be lost or skipped, and
// how far its peers may be apart as it ends.
const firstTicks = 16

// rematchWatch notices ticks that start over. Counted on through a wrap, the
// next match's may fall on those of the last, and prove nothing by differing.
type rematchWatch struct {
	latest  [2]int64 // by side
	highest int64
	until   int64 // the first tick that cannot be of both matches
}

// see takes a message's tick, unwrapped and as it is on the wire.
func (w *rematchWatch) see(from dissect.Side, tick int64, onWire uint64) {
	if tick <= w.latest[from] && onWire < firstTicks && w.highest >= firstTicks {
		w.until = w.highest + firstTicks
	}
	w.latest[from], w.highest = tick, max(w.highest, tick)
}

func (w *rematchWatch) mayHaveRepeated(tick int64) bool { return tick < w.until }
