package lockstep

import (
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// rememberedWords is how far back a late packet can still find its word.
const rememberedWords = 8

var notation = dissect.Word(keyNames...)

// flow decodes the packets between two peers.
type flow struct {
	*dissector
	link   dissect.Link
	health health
	peers  [2]peer
	info   *dissect.Flow
	match  dissect.Match
}

// peer is what is known of the words that one side offers.
type peer struct {
	offers, echoes dissect.Stream // of its words; the other side sends the echoes
	ticks          dissect.Unwrapper
	count          int  // of its words
	hasEchoed      bool // it has taken a word of the other side
	newest         word
	earlier        [rememberedWords]word // by number
}

// word is one offered word and what became of it.
type word struct {
	number            int // from 1; 0 in an unused slot
	frame, wrongFrame int
	time              capture.Time
	signum            uint32

	value, otherValue, wrongValue         uint16
	offered, rightEcho, wrongEcho, warned bool
}

func (p *peer) numbered(n int) *word { return &p.earlier[uint(n)%rememberedWords] }

// find takes a signum other than 0.
func (p *peer) find(signum uint32) *word {
	if p.newest.signum == signum {
		return &p.newest
	}
	for n := p.count - 1; n > max(0, p.count-rememberedWords); n-- {
		if w := p.numbered(n); w.signum == signum {
			return w
		}
	}
	return nil
}

// word returns the word with a signum, which is new if it comes after all that
// the peer has used. It is nil if it is too old to remember.
func (p *peer) word(signum uint32) (w *word, isNew bool) {
	if p.count > 0 && int32(signum-p.newest.signum) <= 0 {
		return p.find(signum), false
	}
	*p.numbered(p.count) = p.newest
	p.count++
	p.newest = word{signum: signum, number: p.count}
	return &p.newest, true
}

func (f *flow) startMatch() {
	f.match = f.out.Match(dissect.MatchInfo{OwnClocks: true, TickPeriod: 1 << 32})
	f.link = f.out.Link(f.info)
	f.health = health{}
	for side := range dissect.Side(2) {
		f.peers[side] = peer{
			offers: f.match.Stream(f.link, dissect.StreamInfo{Kind: dissect.Input, From: side, Notation: notation, Copies: dissect.AnyCopy}),
			echoes: f.match.Stream(f.link, dissect.StreamInfo{Kind: dissect.Echo, From: side.Other(), Notation: notation, Patience: f.stallAfter}),
		}
	}
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	if len(p.Data) != statusSize || !parityHolds(p.Data) {
		f.reject(p)
		return
	}
	s := readStatus(p.Data)
	if s.Signum == 0 {
		f.reject(p)
		return
	}
	sender := &f.peers[p.From]
	if s.EchoSignum == 0 && f.reopens(p, s) {
		f.match.Close()
		f.startMatch()
	}
	// Without its word and parity, a packet is known again after the word was
	// altered. The echo still tells one match from another.
	f.link.Packet(p, p.Data[2:statusSize-1])

	tick := sender.ticks.Unwrap(uint64(s.Signum), 32)
	w, isNew := sender.word(s.Signum)
	if !f.out.Count(p.Flow) {
		f.show(p, w, tick)
	}
	f.offer(p, s, w, tick)
	if s.EchoSignum != 0 {
		sender.hasEchoed = true
		f.echo(p, s)
	}
	if isNew {
		f.wentOn(p, sender)
	}
	f.checkHealth(p, isNew)
}

func (f *flow) show(p *dissect.Packet, w *word, tick int64) {
	m := dissect.Message{Place: p.Place, Kind: "status", Data: p.Data, Tick: tick, HasTick: true, View: statusView{}}
	if w != nil {
		m.Memo = uint64(w.number)
	}
	f.out.Message(m)
}

// reject takes a packet that is no sound status.
func (f *flow) reject(p *dissect.Packet) {
	if dissect.DecodeAll(f, p.Parts(statusSize, isPlausible)) {
		return
	}
	if len(p.Data) != statusSize {
		f.out.Malformed(p.Place, sizeError(p.Data))
		return
	}
	f.out.Message(dissect.Message{Place: p.Place, Kind: "status", Data: p.Data, View: statusView{}})
	if !parityHolds(p.Data) {
		f.out.Alert(p.Place, parityAlert, fmt.Sprintf("parity is 0x%02x and should be 0x%02x; the packet is ignored", p.Data[12], parity(p.Data)))
	} else {
		f.out.Malformed(p.Place, errZeroSignum)
	}
}

// reopens reports whether a packet with no echo opens another match on the same
// ports, as it does from a peer that has echoed before. A delayed copy of the
// first match's opening does not count.
func (f *flow) reopens(p *dissect.Packet, s Status) bool {
	const longestDelay = 2000 // ms
	sender := &f.peers[p.From]
	if !sender.hasEchoed {
		return false
	}
	behind := int32(sender.newest.signum - s.Signum)
	return behind < 0 || behind > longestDelay || p.Time.Sub(f.health.lastPacket) > 2*f.stallAfter && behind > 0
}

// offer records the packet's word. w is nil if the word is too old to remember.
func (f *flow) offer(p *dissect.Packet, s Status, w *word, tick int64) {
	switch {
	case w == nil:
	case !w.offered:
		w.offered, w.value, w.otherValue, w.frame, w.time = true, s.Word, s.Word, p.Frame, p.Time
	case s.Word == w.value || s.Word == w.otherValue:
		return
	default:
		w.otherValue = s.Word
		f.out.Alert(p.Place, twoWordsAlert, fmt.Sprintf("%s offers 0x%04x under signum %d, which was 0x%04x in frame %d", p.Src(), s.Word, s.Signum, w.value, w.frame))
	}
	f.peers[p.From].offers.Add(dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time, Value: p.Data[:2]})
}

func (f *flow) echo(p *dissect.Packet, s Status) {
	owner := &f.peers[p.From.Other()]
	w := owner.find(s.EchoSignum)
	if w != nil && w.rightEcho && s.Echo == w.value {
		return
	}
	tick := owner.ticks.Unwrap(uint64(s.EchoSignum), 32)
	owner.echoes.Add(dissect.Sample{Tick: tick, Frame: p.Frame, Time: p.Time, Value: p.Data[2:4]})
	if w == nil {
		return
	}
	if !w.rightEcho && !w.wrongEcho {
		f.measure(p, p.Time.Sub(w.time))
	}
	if s.Echo == w.value {
		w.rightEcho = true
	} else if !w.wrongEcho {
		w.wrongEcho, w.wrongValue, w.wrongFrame = true, s.Echo, p.Frame
	}
	if w.rightEcho && w.wrongEcho && !w.warned {
		w.warned = true
		f.out.Alert(p.Place, badEchoAlert, fmt.Sprintf("word #%d (0x%04x, signum %d) came back both right and, in frame %d, as 0x%04x; the network may have changed that echo",
			w.number, w.value, w.signum, w.wrongFrame, w.wrongValue))
	}
}

// wentOn looks at the word that the sender has just left behind.
func (f *flow) wentOn(p *dissect.Packet, sender *peer) {
	// The echo of a capture's first word may have passed before it began, and
	// a capture of one direction has no echoes at all.
	if sender.count <= 2 || f.peers[p.From.Other()].count == 0 {
		return
	}
	if w := sender.numbered(sender.count - 1); !w.rightEcho && !w.wrongEcho {
		f.out.Alert(p.Place, unechoedAlert, fmt.Sprintf("%s went on from word #%d (0x%04x, signum %d, frame %d), which has no echo in this capture; the other peer's capture would show whether it arrived",
			p.Src(), w.number, w.value, w.signum, w.frame))
	}
}

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) {
	f.match.Close()
	f.closed = append(f.closed, f)
}
