package align

import (
	"cmp"
	"math"
	"net/netip"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

// fewTicks may all be sent again when a flow goes on from another port.
const fewTicks = 16

// counter is one count of ticks, as a protocol kept it in one observer.
type counter struct {
	session *record.Session
	run     *record.Run // if the session is only a guess
	// player or address says whose it is, if each player has its own.
	player  string
	address netip.AddrPort
}

func sharedCounterOf(r *record.Run) counter {
	if r.Session.Info.Guessed {
		return counter{run: r}
	}
	return counter{session: r.Session}
}

func counterOf(s *record.Stream) counter {
	c := sharedCounterOf(s.Run)
	switch {
	case !s.Run.Session.Info.OwnClocks:
	case s.Player != "":
		c.player = s.Player
	default:
		c.address = s.Sender()
	}
	return c
}

// numbering relates the counters by whole wraps.
type numbering struct{ sets.Forest[counter] }

// overlap reports whether a run from each side of a tie would hold mostly the
// same ticks. Where the tie does not relate their counts, only one flow is
// taken to show that they would not.
func (n *numbering) overlap(a, b *record.Run, t *clock.Relation) bool {
	ours, weHave := a.Ticks()
	theirs, theyHave := b.Ticks()
	if !weHave || !theyHave || !isProven(t) && min(ours.Last-ours.First, theirs.Last-theirs.First) < fewTicks {
		return false
	}
	if a.Session.Info.OwnClocks || len(t.Shifts) == 0 {
		return t.Flow == nil && (isProven(t) || a.IsBeside(b))
	}
	toTie := func(r, tied *record.Run) int64 {
		_, own := n.Find(sharedCounterOf(r))
		_, base := n.Find(sharedCounterOf(tied))
		return own - base
	}
	return ours.Shifted(toTie(a, t.A)).MostlyOverlaps(theirs.Shifted(toTie(b, t.B) + t.Shifts[0].By))
}

// shifts returns what turns each numbered stream's ticks into the match's. Of
// tied counters, the one that knows most of a tick's bits sets the count, and
// of those the one that began first.
func (n *numbering) shifts(runs []*record.Run) map[*record.Stream]int64 {
	type standard struct{ period, lowest, by int64 }
	standards := map[counter]standard{}
	shifts := map[*record.Stream]int64{}
	for _, r := range runs {
		for _, s := range r.Streams {
			if s.Kind == dissect.Setup || s.Unnumbered {
				continue
			}
			root, by := n.Find(counterOf(s))
			shifts[s] = by
			own := standard{cmp.Or(r.Session.Info.TickPeriod, math.MaxInt64), s.Lowest + by, by}
			if best, ok := standards[root]; !ok || own.period > best.period || own.period == best.period && own.lowest < best.lowest {
				standards[root] = own
			}
		}
	}
	for s := range shifts {
		shifts[s] -= standards[n.Root(counterOf(s))].by
	}
	return shifts
}
