package lobby

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Nothing on the wire says which STARTGAME answers which. A seed that differs
// from the other side's may be a wrong answer, or may open a new match after
// an invitation that was declined or whose answer the capture lacks.
const (
	// answerWindow is how long after a STARTGAME another seed can be its answer.
	answerWindow = 10 * time.Second
	// settleTime is how long the hosts then have to come to one seed.
	settleTime = time.Second
)

// notation shows a value that has one part.
func notation(name string, text func(value []byte) string) dissect.Notation {
	return dissect.Notation{Text: text, Parts: func(value []byte) []dissect.Part { return []dissect.Part{{Name: name, Text: text(value)}} }}
}

func seedText(value []byte) string { return fmt.Sprint(binary.BigEndian.Uint32(value)) }

func versionText(value []byte) string { return Version{value[0], value[1]}.String() }

// exchange is the STARTGAME packets that open one match.
type exchange struct {
	match  dissect.Match
	link   dissect.Link
	offers [2]offer
	last   capture.Time
	// doubted is a seed that differs from the other side's, while it waits
	// for settleTime. release ends the hold on the output meanwhile.
	doubted *offer
	release func()
}

// offer is one side's STARTGAME.
type offer struct {
	dissect.Packet // with its own copy of Data, which is nil if there was none
	signum, seed   uint32
	version        Version
}

func (o *offer) exists() bool { return o.Data != nil }

func (e *exchange) isRepeatedBy(side dissect.Side, signum uint32) bool {
	return e != nil && e.offers[side.Other()].exists() && e.offers[side.Other()].signum == signum
}

func (f *flow) startGame(p *dissect.Packet, parsed packet) {
	if string(p.Data) == string(f.previous[p.From].Data) && p.Time.Sub(f.previous[p.From].Time) <= longestDelay {
		return // a late copy
	}
	o := offer{Packet: *p, signum: parsed.signum, seed: parsed.seed, version: parsed.version}
	o.Data = append([]byte(nil), p.Data...)
	if f.exchange != nil && f.exchange.doubted != nil && f.resolveDoubt(o) {
		return
	}
	e := f.exchange
	if e == nil {
		f.openExchange(o)
		return
	}
	own, other := &e.offers[p.From], &e.offers[p.From.Other()]
	isRecent := p.Time.Sub(e.last) <= answerWindow
	switch {
	case own.exists() && own.seed == o.seed && (isRecent || !other.exists()):
		e.last = p.Time
		e.link.Packet(p, p.Data)
	case own.exists():
		f.openExchange(o)
	case other.seed == o.seed:
		e.add(o)
	case other.signum == o.signum: // which shows that they are of one match, however far apart
		e.match.Update(dissect.MatchInfo{Prelude: true, Identity: fmt.Sprint(o.signum)})
		e.add(o)
	case isRecent:
		e.doubted, e.release = &o, f.out.Hold(p.Place)
	default:
		f.openExchange(o)
	}
}

// resolveDoubt takes a STARTGAME that follows a doubted one, and reports
// whether nothing more is to be done with it.
func (f *flow) resolveDoubt(o offer) (done bool) {
	e := f.exchange
	doubted := *e.doubted
	firstSeed := e.offers[doubted.From.Other()].seed
	switch isDoubtedSide := o.From == doubted.From; {
	case isDoubtedSide && o.seed == doubted.seed, !isDoubtedSide && o.seed == firstSeed:
		return true // each insists
	case isDoubtedSide && o.seed == firstSeed: // it gives in
		e.dropDoubt()
	case !isDoubtedSide && o.seed == doubted.seed: // it was an invitation, and this is its answer
		e.dropDoubt()
		f.openExchange(doubted)
	default:
		e.confirmDoubt()
	}
	return false
}

func (e *exchange) dropDoubt() {
	e.release()
	e.doubted = nil
}

func (e *exchange) confirmDoubt() {
	e.add(*e.doubted)
	e.dropDoubt()
}

// Advance implements dissect.Timer.
func (f *flow) Advance(now capture.Time) {
	if e := f.exchange; e != nil && e.doubted != nil && now.Sub(e.doubted.Time) >= settleTime {
		e.confirmDoubt()
	}
}

func (f *flow) openExchange(first offer) {
	f.endExchange()
	f.exchange = &exchange{match: f.out.Match(dissect.MatchInfo{Prelude: true}), link: f.out.Link(f.info)}
	f.exchange.add(first)
	f.hadMatch = true
}

func (f *flow) endExchange() {
	e := f.exchange
	if e == nil {
		return
	}
	if e.doubted != nil {
		e.confirmDoubt()
	}
	e.match.Close()
	f.exchange, f.previous = nil, e.offers
}

func (e *exchange) add(o offer) {
	e.offers[o.From], e.last = o, o.Time
	e.link.Packet(&o.Packet, o.Data)
	report := func(name string, weight dissect.Weight, text func([]byte) string, value []byte) {
		info := dissect.StreamInfo{Kind: dissect.Setup, From: o.From, Name: name, Weight: weight, Notation: notation(name, text)}
		e.match.Stream(e.link, info).Add(dissect.Sample{Frame: o.Frame, Time: o.Time, Value: value})
	}
	report("seed", dissect.Decisive, seedText, binary.BigEndian.AppendUint32(nil, o.seed))
	report("version", dissect.Advisory, versionText, []byte{o.version.Major, o.version.Minor})
}
