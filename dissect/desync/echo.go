package desync

import (
	"fmt"
	"math"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// echoLane compares the inputs that a player offered with those that the other
// peer echoed, which are the ones that it took. Opposite is the views of that
// peer's inputs.
func echoLane(offers edge, echoes, opposite []*view) *lane {
	first, last, p := offers[0], echoes[len(echoes)-1], offers[0].player
	l := &lane{
		Lane: Lane{
			Title: fmt.Sprintf("inputs of %s to %s", p.label, first.to.label()), Player: p.ID, Kind: dissect.Input,
			Left: heading(Sent, first), Right: heading(Received, last),
		},
		views:    slices.Concat(offers, echoes),
		lastTick: math.MaxInt64,
		newJudge: func(z *zipper) judge {
			j := &echoJudge{z: z, offers: len(offers), arrivals: -1, answers: -1, opposite: opposite}
			if offers[len(offers)-1].position == atReceiver {
				j.arrivals = len(offers) - 1
			}
			if last.position == atReceiver {
				j.answers = len(z.tracks) - 1
			}
			return j
		},
	}
	l.subject = "the " + l.Title
	switch {
	case first.position == atReceiver:
		l.unseen = fmt.Sprintf("%s were seen only as received, in %s; a capture taken at %s would check them", l.subject, first.source, p.label)
	case first.position == onTheWay && first.spot == last.spot:
		l.unseen = fmt.Sprintf("%s equal their echoes, which proves nothing if %s was taken at %s; the other peer's capture would check them", l.subject, first.source, first.to.label())
	case last.position != atReceiver:
		l.unseen = fmt.Sprintf("%s were checked only against their echoes; a capture taken at %s would show whether it skipped any", l.subject, first.to.label())
	}
	return l
}

// echoJudge has tracks of offers, and after them tracks of echoes.
type echoJudge struct {
	z      *zipper
	offers int
	// The tracks of offers and of echoes in the receiver's own capture, or -1.
	arrivals, answers int
	opposite          []*view
	drops             *dropEvidence
}

func (j *echoJudge) holds(i int) bool { return i >= 0 && len(j.z.copies[i]) > 0 }

// isElsewhere reports whether track i holds the tick, at another spot than sent.
func (j *echoJudge) isElsewhere(i, sent int) bool {
	return j.holds(i) && j.z.tracks[i].view.spot != j.z.tracks[sent].view.spot
}

func (j *echoJudge) judge(f *finding) {
	z := j.z
	sent, _ := z.holders(0, j.offers)
	_, echoed := z.holders(j.offers, len(z.tracks))
	if sent < 0 {
		f.sides[1], f.oneEnd = z.tracks[echoed].cell(&z.copies[echoed][0], Received), true
		return
	}
	f.sides[0] = z.tracks[sent].cell(&z.copies[sent][0], Sent)
	switch {
	case z.contradiction(sent, Sent, true, f):
	case j.isElsewhere(j.answers, sent):
		j.byReceiver(sent, f)
	case echoed >= 0:
		j.byEchoes(sent, f)
	case j.isElsewhere(j.arrivals, sent):
		j.byArrival(sent, f)
	default:
		f.oneEnd = true
		j.judgeMissing(sent, f)
	}
	if offers := z.copies[sent]; len(offers) > 1 && f.Status != Differs && z.tracks[sent].view.position == onTheWay && z.differingCopy(sent, &offers[0]) != nil {
		f.Status, f.counts, f.doubt = Unchecked, false, twoVersions
	}
}

// sort returns a right and a wrong echo among the tracks from..to-1. A cell
// that was not found has frame 0.
func (j *echoJudge) sort(sent, from, to int) (right, wrong cell) {
	z := j.z
	for i := to - 1; i >= from; i-- {
		for k := range z.copies[i] {
			found := &right
			if _, _, status := closest(z.tracks[sent], z.copies[sent], z.tracks[i], z.copies[i][k:k+1]); status == Differs {
				found = &wrong
			}
			if found.frame == 0 {
				*found = z.tracks[i].cell(&z.copies[i][k], Received)
			}
		}
	}
	return right, wrong
}

// byReceiver has the receiver's own word for what it took.
func (j *echoJudge) byReceiver(sent int, f *finding) {
	right, wrong := j.sort(sent, j.answers, j.answers+1)
	f.counts = true
	if wrong.frame != 0 {
		f.alter(wrong)
		return
	}
	f.sides[1], f.Status = right, Equal
}

func (f *finding) alter(wrong cell) {
	f.sides[1], f.Status, f.cause = wrong, Differs, Altered
	f.trail, f.hop = []cell{f.sides[0], wrong}, [2]*view{f.sides[0].view, wrong.view}
}

// byEchoes has only echoes that may have been damaged on their way back.
func (j *echoJudge) byEchoes(sent int, f *finding) {
	z := j.z
	offered := z.tracks[sent].view
	right, wrong := j.sort(sent, j.offers, len(z.tracks))
	if right.frame != 0 {
		if f.sides[1] = right; offered.position != atReceiver {
			f.Status, f.counts = Equal, true
		}
		if wrong.frame != 0 {
			f.doubt = strayEcho
		}
		return
	}
	f.sides[1], f.doubt = wrong, unsettled
	if j.isElsewhere(j.arrivals, sent) {
		if _, damaged := j.sort(sent, j.arrivals, j.arrivals+1); damaged.frame == 0 {
			return
		}
	}
	if offered.position == atReceiver && offered.spot != wrong.view.spot {
		return
	}
	if wentOn := len(z.rest[sent]) > 0; wentOn || wrong.view.isComplete || wrong.view.now.Sub(wrong.time) >= wrong.view.patience() {
		f.counts, f.doubt = true, noDoubt
		f.alter(wrong)
	}
}

// byArrival has the input at both ends, and nothing to say that it was taken.
func (j *echoJudge) byArrival(sent int, f *finding) {
	right, wrong := j.sort(sent, j.arrivals, j.arrivals+1)
	if wrong.frame != 0 {
		f.sides[1], f.doubt = wrong, unsettled
		return
	}
	f.sides[1], f.Status, f.counts = right, Equal, true
}
