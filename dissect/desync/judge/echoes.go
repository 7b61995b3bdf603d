package judge

import (
	"slices"
	"sort"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/align"
	"github.com/tickshark/tickshark/dissect/desync/clock"
	"github.com/tickshark/tickshark/dissect/desync/compare"
	"github.com/tickshark/tickshark/dissect/desync/internal/sets"
	"github.com/tickshark/tickshark/dissect/desync/place"
	"github.com/tickshark/tickshark/dissect/desync/record"
)

const (
	// maxRisk is the highest chance, over a whole path, that dropped packets
	// alone make one input look missing.
	maxRisk = 0.005
	// A drop within nearbyInputs of one voids the evidence, since drops come in bursts.
	nearbyInputs = 3
)

// echoJudge judges a path whose receiver repeats back the inputs that it took.
type echoJudge struct {
	*Match
	path  *Path
	risks map[[2]*align.Track]float64
	drops map[*align.Track]bool
}

// copiesOf returns those of the first of some tracks that holds the tick and passes a test.
func copiesOf(c *compare.Conflict, tracks []*align.Track, passes func(*align.Track) bool) []compare.Copy {
	for _, t := range tracks {
		if copies := c.Of(t); len(copies) > 0 && passes(t) {
			return copies
		}
	}
	return nil
}

func (j *echoJudge) judge(c *compare.Conflict) *Finding {
	p := j.path
	var echoes []compare.Copy
	for _, t := range slices.Backward(p.Echoes) {
		echoes = append(echoes, c.Of(t)...)
	}
	offers := copiesOf(c, p.Own, func(*align.Track) bool { return true })
	if offers == nil {
		return nil
	}
	// Of tracks whose order is unknown, one with more to explain is taken for the earlier.
	isEarlier := func(t *align.Track) bool {
		return j.distanceDown(t) == j.distanceDown(offers[0].Track) && (findOther(echoes, c.Of(t)) != nil || len(c.Of(t)) > 1)
	}
	if earlier := copiesOf(c, p.Own, isEarlier); earlier != nil {
		offers = earlier
	}
	sender := offers[0].Track
	if f := j.judgeOffers(p, c, offers); f != nil {
		return f
	}
	isReceivers := func(t *align.Track) bool {
		return j.Places.Position(t) == place.AtReceiver && j.Places.AreApart(t, sender)
	}
	arrivals, answers := copiesOf(c, p.Own, isReceivers), copiesOf(c, p.Echoes, isReceivers)
	wrong := findOther(echoes, offers)
	switch {
	case findOther(answers, offers) != nil: // the receiver's own word for what it took
		return j.altered(&offers[0], findOther(answers, offers), arrivals)
	case wrong != nil && (find(echoes, offers) != nil || arrivals != nil && findOther(arrivals, offers) == nil):
		p.note(StrayEcho, c, wrong, &offers[0])
	case wrong != nil && j.isSettled(c, sender, wrong):
		return j.altered(&offers[0], wrong, arrivals)
	case wrong != nil:
		p.note(Unsettled, c, wrong, &offers[0])
	case findOther(arrivals, offers) != nil && (echoes == nil || find(arrivals, offers) == nil):
		p.note(Unsettled, c, findOther(arrivals, offers), &offers[0])
	case findOther(arrivals, offers) != nil:
		p.note(IgnoredCopy, c, findOther(arrivals, offers), &offers[0])
	case echoes == nil && c.WentOn && !slices.ContainsFunc(p.Own, func(t *align.Track) bool { return len(c.Of(t)) > 0 && j.Places.AreApart(t, sender) }):
		return j.judgeUnechoed(c, &offers[0])
	}
	return nil
}

// isSettled reports whether a wrong echo can no longer be put right.
func (j *echoJudge) isSettled(c *compare.Conflict, offers *align.Track, wrong *compare.Copy) bool {
	if j.Places.Position(offers) == place.AtReceiver && offers.Observer != wrong.Track.Observer {
		return false // the return trip may have spoilt the echo
	}
	run := wrong.Track.Runs[len(wrong.Track.Runs)-1]
	return offers.Highest > c.Number || !run.Session.IsOpen || run.Now.Sub(wrong.Time) >= record.Patience(wrong.Track.Info)
}

func (j *echoJudge) altered(offer, echo *compare.Copy, arrivals []compare.Copy) *Finding {
	f := &Finding{Cause: desync.Altered, Blame: desync.BlameUnknown, Hop: [2]*align.Track{offer.Track, echo.Track}}
	f.Trail = []Witness{{*offer, desync.Sent}, {*echo, desync.Received}}
	switch came := find(arrivals, []compare.Copy{*echo}); {
	case came != nil:
		f.Blame = desync.BlameNetwork
	case arrivals != nil: // it came right, and was taken wrong
		f.Hop[0] = arrivals[0].Track
	}
	return f
}

// judgeUnechoed looks at an input that the player went on from, with no echo and
// at no other vantage. Either it was skipped, or the captures dropped every
// packet that would show it.
func (j *echoJudge) judgeUnechoed(c *compare.Conflict, offer *compare.Copy) *Finding {
	p, sender := j.path, offer.Track
	spans := func(t *align.Track) bool { return t.Lowest < c.Number && c.Last < t.Highest }
	if !spans(sender) {
		return nil // its echo may have passed before the capture began
	}
	i := slices.IndexFunc(p.Own, func(t *align.Track) bool {
		return t != sender && spans(t) && j.Places.Position(t) != place.AtSender && j.Places.Distance(t.Observer, sender.Observer) != clock.Together
	})
	switch {
	case j.Places.Position(sender) == place.AtReceiver, i < 0 && j.dropsOffers(sender):
		return nil
	case i < 0:
		p.note(Unechoed, c, offer, nil)
		return nil
	}
	receiver := p.Own[i]
	if j.risk(sender, receiver) > maxRisk || j.dropsAround(c, sender, receiver) || j.onlyNear(offer, receiver.Observer, p.To) > 0 {
		p.note(Unechoed, c, offer, nil)
		return nil
	}
	lack := Witness{compare.Copy{Track: receiver, Version: compare.Absent}, desync.Received}
	return &Finding{Cause: desync.Missing, Blame: desync.BlameGame, Trail: []Witness{{*offer, desync.Sent}, lack}}
}

// passage is which of the four packets of one input the captures hold.
type passage struct{ offered, arrived, answered, echoed bool }

var wholePassage = passage{true, true, true, true}

func (j *echoJudge) passageOf(s compare.Stretch, sender, receiver *align.Track) (p passage) {
	for _, t := range j.path.Series.Holders[s.Holders] {
		isEcho := slices.Contains(j.path.Echoes, t)
		p.offered, p.arrived = p.offered || t == sender, p.arrived || t == receiver
		p.answered = p.answered || isEcho && t.Observer == receiver.Observer
		p.echoed = p.echoed || isEcho && t.Observer == sender.Observer
	}
	return p
}

// dropsOffers reports whether the sender's capture has echoes of inputs that it
// lacks. It will then lack some echoes too, which leaves those inputs unchecked.
func (j *echoJudge) dropsOffers(sender *align.Track) bool {
	if _, ok := j.drops[sender]; !ok {
		j.drops[sender] = slices.ContainsFunc(j.path.Series.Stretches, func(s compare.Stretch) bool {
			p := j.passageOf(s, sender, sender)
			return p.echoed && !p.offered && s.First > sender.Lowest && s.Last < sender.Highest
		})
	}
	return j.drops[sender]
}

// dropsAround reports whether a capture lacks a packet of the inputs around a conflict.
func (j *echoJudge) dropsAround(c *compare.Conflict, sender, receiver *align.Track) bool {
	stretches := j.path.Series.Stretches
	first := sort.Search(len(stretches), func(i int) bool { return stretches[i].Last >= c.Number })
	for _, step := range [2]int{-1, 1} {
		for i, inputs := first+step, int32(0); i >= 0 && i < len(stretches) && inputs < nearbyInputs; i += step {
			p := j.passageOf(stretches[i], sender, receiver)
			if p == (passage{offered: true}) {
				continue
			}
			inputs += stretches[i].Count
			if p != wholePassage {
				return true
			}
		}
	}
	return false
}

// risk is the chance that drops alone leave some input with only its offer. It
// counts the packets that one capture lacks although the other proves that they passed.
func (j *echoJudge) risk(sender, receiver *align.Track) float64 {
	if risk, ok := j.risks[[2]*align.Track{sender, receiver}]; ok {
		return risk
	}
	var arrived, echoUnseen, echoed, lacksOffer, lacksAnswer, lacksBoth float64
	for _, s := range j.path.Series.Stretches {
		if s.Last <= max(sender.Lowest, receiver.Lowest) || s.First >= min(sender.Highest, receiver.Highest) {
			continue
		}
		p := j.passageOf(s, sender, receiver)
		if p != wholePassage && s.Count > 2*nearbyInputs {
			continue // a hole, which cannot leave one input alone among whole ones
		}
		count := func(yes bool) float64 { return float64(s.Count) * float64(sets.One(yes)) }
		arrived += count(p.arrived || p.answered)
		echoUnseen += count((p.arrived || p.answered) && !p.echoed)
		echoed += count(p.echoed)
		lacksOffer += count(p.echoed && !p.arrived)
		lacksAnswer += count(p.echoed && !p.answered)
		lacksBoth += count(p.echoed && !p.arrived && !p.answered)
	}
	// A drop that has not been seen is unlikely, not impossible.
	rate := func(seen, of float64) float64 { return (seen + 0.1) / (of + 0.1) }
	atReceiver := max(rate(lacksOffer, echoed)*rate(lacksAnswer, echoed), lacksBoth/max(echoed, 1))
	risk := max(arrived, echoed, 1) * rate(echoUnseen, arrived) * atReceiver
	j.risks[[2]*align.Track{sender, receiver}] = risk
	return risk
}
