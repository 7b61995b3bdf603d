package wire

// firstTicks is how many of a match's first ticks may be lost or skipped, and
// how far its peers may be apart as it ends.
const firstTicks = 16

// rematchWatch notices ticks that start over. Counted on through a wrap, the
// next match's may fall on those of the last, and prove nothing by differing.
type rematchWatch struct {
	highest int64
	until   int64 // the first tick that cannot be of both matches
}

// see takes a stream's last tick and its next, which is also given as it is on the wire.
func (w *rematchWatch) see(last, next int64, onWire uint64) {
	switch {
	case onWire >= firstTicks || w.highest < firstTicks:
	case next < last:
		w.until = w.highest + firstTicks
	case next == last && onWire <= 1: // or else it is only sent again
		w.until = max(w.until, next+1)
	}
	w.highest = max(w.highest, next)
}

func (w *rematchWatch) mayHaveRepeated(tick int64) bool { return tick < w.until }
