package lockstep

import (
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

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

func (f *flow) startMatch() {
	f.match = f.out.Match(dissect.MatchInfo{OwnClocks: true, TickPeriod: 1 << signumBits})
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
	sender, receiver := &f.peers[0], &f.peers[1]
	if p.From == 1 {
		sender, receiver = receiver, sender
	}
	if s.EchoSignum == 0 && f.reopens(p, s) {
		f.match.Close()
		f.startMatch()
	}
	// Without its word and parity, a packet is known again after the word was
	// altered. The echo still tells one match from another.
	f.link.Packet(p, p.Data[2:statusSize-1])
	if !f.out.Count(p.Flow) {
		f.show(p, s, sender)
	}

	isNew := sender.isAhead(s.Signum)
	if isNew {
		f.checkEchoed(p, sender, receiver)
		sender.goOn(p, s)
		sender.record(sender.offers, p, s.Signum, p.Data[:2])
	} else if s.Signum != sender.newest.signum || s.Word != sender.newest.value {
		f.offerAgain(p, s, sender)
	}
	if s.EchoSignum != 0 && (s.EchoSignum != sender.echoed.signum || s.Echo != sender.echoed.value) {
		f.echo(p, s, sender, receiver)
	}
	f.checkHealth(p, &sender.pace, isNew)
}

func (f *flow) show(p *dissect.Packet, s Status, sender *peer) {
	m := dissect.Message{Place: p.Place, Kind: "status", Data: p.Data, HasTick: true, View: statusView{}}
	m.Tick = sender.ticks.Nearest(uint64(s.Signum), signumBits)
	m.Memo = uint64(sender.numberOf(s.Signum))
	f.out.Message(m)
}

// reject takes a packet that is no sound status.
func (f *flow) reject(p *dissect.Packet) {
	if dissect.DecodeAll(f, partsOf(p)) {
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

// offerAgain takes a word that is late, or that differs from the first under its signum.
func (f *flow) offerAgain(p *dissect.Packet, s Status, sender *peer) {
	if w := sender.find(s.Signum); w != nil {
		if s.Word == w.value || s.Word == w.otherValue {
			return
		}
		w.otherValue = s.Word
		f.out.Alert(p.Place, twoWordsAlert, fmt.Sprintf("%s offers 0x%04x under signum %d, which was 0x%04x in %s", p.Src(), s.Word, s.Signum, w.value, p.Cite(w.frame)))
	}
	sender.record(sender.offers, p, s.Signum, p.Data[:2])
}

// echo takes the sender's echo of a word of the owner's.
func (f *flow) echo(p *dissect.Packet, s Status, sender, owner *peer) {
	sender.hasEchoed = true
	w := owner.find(s.EchoSignum)
	if w != nil && w.rightEcho && s.Echo == w.value {
		return
	}
	owner.record(owner.echoes, p, s.EchoSignum, p.Data[2:4])
	if w == nil {
		return
	}
	if !w.rightEcho && !w.wrongEcho {
		f.measure(p, &sender.pace, p.Time.Sub(w.time))
	}
	if s.Echo == w.value {
		w.rightEcho, sender.echoed = true, w.offer
	} else if !w.wrongEcho {
		w.wrongEcho, w.wrongValue, w.wrongFrame = true, s.Echo, p.Frame
	}
	if w.rightEcho && w.wrongEcho && !w.warned {
		w.warned = true
		f.out.Alert(p.Place, badEchoAlert, fmt.Sprintf("word #%d (0x%04x, signum %d) came back both right and, in %s, as 0x%04x; the network may have changed that echo",
			w.number, w.value, w.signum, p.Cite(w.wrongFrame), w.wrongValue))
	}
}

// checkEchoed looks at the word that the sender is about to leave behind.
func (f *flow) checkEchoed(p *dissect.Packet, sender, receiver *peer) {
	w := &sender.newest
	// The echo of a capture's first word may have passed before it began, and
	// a capture of one direction has no echoes at all.
	if !w.rightEcho && !w.wrongEcho && w.number > 1 && receiver.newest.number > 0 {
		f.out.Alert(p.Place, unechoedAlert, fmt.Sprintf("%s went on from word #%d (0x%04x, signum %d, %s), which has no echo in this capture; the other peer's capture would show whether it arrived",
			p.Src(), w.number, w.value, w.signum, p.Cite(w.frame)))
	}
}

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) {
	f.match.Close()
	f.closed = append(f.closed, f)
}
