package desync

import (
	"math"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// longestStep keeps the last input of a match apart from the first of the next.
	longestStep = 10 * time.Second
	// maxRisk is the highest chance, over a whole lane, that dropped packets
	// alone make one input look missing.
	maxRisk = 0.005
	// Drops come in bursts, so one within nearby inputs voids the evidence.
	nearby = 3
)

// judgeMissing looks at an input that has no echo, and that the receiver's
// capture lacks. A sender must not go on without an echo, so either the input
// was skipped, or both captures dropped every packet that would show it.
func (j *echoJudge) judgeMissing(sent int, f *finding) {
	z := j.z
	if j.arrivals < 0 || z.tracks[j.arrivals].view.spot == z.tracks[sent].view.spot {
		return
	}
	if j.isAtEdge(sent) || j.isAtEdge(j.arrivals) {
		return
	}
	next := &z.rest[sent][0]
	if next.time.Sub(z.copies[sent][0].time) > longestStep {
		return
	}
	if j.drops == nil {
		j.drops = j.weighDrops(sent)
	}
	f.oneEnd = false
	ahead, step := z.tracks[sent].view.ahead, next.time.Sub(z.copies[sent][0].time)
	around := span{z.copies[sent][0].time.Add(-step), next.time.Add(step)}.moved(-ahead)
	isDoubtful := j.drops.risk() > maxRisk || j.drops.isNear(z.tick) || slices.ContainsFunc(j.drops.unrecorded, around.holds)
	if tooSoon := 2*(next.tick-z.tick) < j.drops.shortestStep; isDoubtful && !tooSoon {
		f.doubt = perhapsMissed
		return
	}
	f.sides[1] = cell{view: z.tracks[j.arrivals].view, role: Received}
	f.Status, f.cause, f.counts = Differs, Missing, true
	f.trail = []cell{f.sides[0], f.sides[1]}
}

// isAtEdge reports whether track i lacks an earlier tick, or a later one.
func (j *echoJudge) isAtEdge(i int) bool {
	return len(j.z.rest[i]) == 0 || j.z.tracks[i].entries[0].tick >= j.z.tick
}

// dropEvidence counts the packets that one capture lacks although the other
// proves that they passed there.
type dropEvidence struct {
	// Of the inputs that the receiver's capture shows, how many have no echo in the sender's.
	arrived, echoUnseen int
	// Of those with an echo in the sender's, what the receiver's capture lacks.
	echoed, lacksOffer, lacksEcho, lacksBoth int
	// shortestStep is the least that a tick rose after an echoed input. Where
	// ticks are timestamps, a far smaller rise left no time for an echo.
	shortestStep int64

	ticks   []int64
	dropped []bool // for each of ticks
	// unrecorded holds the times, by the game's clock, at which the receiver's
	// capture lacks an input that the receiver itself provably sent.
	unrecorded []capture.Time
}

func (d *dropEvidence) isNear(tick int64) bool {
	i, _ := slices.BinarySearch(d.ticks, tick)
	return slices.Contains(d.dropped[max(0, i-nearby):min(len(d.dropped), i+nearby+1)], true)
}

func (j *echoJudge) weighDrops(sent int) *dropEvidence {
	d := &dropEvidence{shortestStep: math.MaxInt64, unrecorded: unrecordedInputs(j.opposite)}
	all := echoJudge{z: zip(j.z.tracks...), offers: j.offers}
	z := all.z
	for z.next() {
		firstEcho, _ := z.holders(j.offers, len(z.tracks))
		echoed, arrived, answered := firstEcho >= 0 && firstEcho != j.answers, all.holds(j.arrivals), all.holds(j.answers)
		isWhole, isSkipped := echoed && arrived && answered && all.holds(sent), !echoed && !arrived && !answered
		d.ticks, d.dropped = append(d.ticks, z.tick), append(d.dropped, !isWhole && !isSkipped)
		if all.isAtEdge(sent) || all.isAtEdge(j.arrivals) {
			continue
		}
		if arrived || answered {
			d.arrived++
			d.echoUnseen += count(!echoed)
		}
		if echoed {
			d.echoed++
			d.lacksOffer, d.lacksEcho, d.lacksBoth = d.lacksOffer+count(!arrived), d.lacksEcho+count(!answered), d.lacksBoth+count(!arrived && !answered)
			d.shortestStep = min(d.shortestStep, z.rest[sent][0].tick-z.tick)
		}
	}
	if d.echoed < tellingChanges {
		d.shortestStep = 0
	}
	return d
}

func unrecordedInputs(views []*view) (times []capture.Time) {
	own := slices.IndexFunc(views, func(v *view) bool { return v.Kind == dissect.Input && v.position == atSender })
	for z := zip(loadAll(views)...); own >= 0 && z.next(); {
		if i, _ := z.holders(0, len(views)); len(z.copies[own]) == 0 {
			times = append(times, z.copies[i][0].time.Add(-views[i].ahead))
		}
	}
	return times
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func (d *dropEvidence) risk() float64 {
	if d.echoUnseen+d.lacksOffer+d.lacksEcho == 0 {
		return 0
	}
	// A drop that has not been seen is unlikely, not impossible.
	rate := func(seen, of int) float64 { return (float64(seen) + 0.1) / (float64(of) + 0.1) }
	atReceiver := max(rate(d.lacksOffer, d.echoed)*rate(d.lacksEcho, d.echoed), float64(d.lacksBoth)/float64(max(d.echoed, 1)))
	return float64(max(d.arrived, d.echoed, 1)) * rate(d.echoUnseen, d.arrived) * atReceiver
}
