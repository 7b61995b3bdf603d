package record

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	maxReplies = 64 // kept for each side of a run
	// A silence may hide the change from one match to the next if it lasts
	// shortestSilence, and silentPackets times the usual step between packets.
	shortestSilence = 500 * time.Millisecond
	silentPackets   = 16
	// packetsPerSample is how many packets a bounded history keeps for each sample.
	packetsPerSample = 4
)

// link is the record behind a dissect.Link.
type link struct {
	observer *Observer
	match    *Match        // nil until a stream names the link
	step     time.Duration // usual between its packets
	lastFrom dissect.Side
	progress
	flow    *dissect.Flow
	streams []*stream
	earlier []piece
}

// progress is what a link holds of its current run, besides the streams.
type progress struct {
	extent Extent
	// lastNews is the frame in which each side last sent a higher tick.
	lastNews [2]int
	// wasSilent holds from a silence until the next tick shows whether play goes on.
	wasSilent bool
	replies   [2][]time.Duration
	breaks    int // before this run
	packets   Packets
	losses    Losses
}

// piece is a run that is still packed.
type piece struct {
	progress
	streams []held // of the link's first so many
}

// Packet implements dissect.Link.
func (l *link) Packet(p *dissect.Packet, identity []byte) {
	l.pass(p.Frame, p.Time)
	l.lastFrom = p.From
	if p.Gap && !l.hasPlayed() {
		l.extent.ResumedAt = p.Frame
	}
	if l.match != nil && l.match.IsSuspect {
		l.match.touch(p.Place)
	}
	options := &l.observer.options
	if !options.KeepPackets {
		return
	}
	l.extent.flagged[p.From] |= 1 << p.Direction
	l.packets.add(ID(xxhash.Sum64(identity))&^1|ID(p.From), p.Time)
	if options.KeepSamples != AllSamples {
		l.packets.keepLatest(options.KeepSamples * packetsPerSample)
	}
}

// Reply implements dissect.Link.
func (l *link) Reply(p *dissect.Packet, delay time.Duration) {
	if len(l.replies[p.From]) < maxReplies {
		l.replies[p.From] = append(l.replies[p.From], delay)
	}
}

// pass notes a frame of the link.
func (l *link) pass(frame int, at capture.Time) {
	if frame <= l.extent.LastFrame {
		return
	}
	if l.extent.Passed == 0 {
		l.extent.FirstFrame, l.extent.Start = frame, at
	} else {
		silence := at.Sub(l.extent.End)
		if silence < 0 || silence >= shortestSilence {
			silence = l.noteSilence(frame, silence.Abs())
		}
		l.step += (silence - l.step) >> 3 // a running mean of about eight
	}
	l.extent.LastFrame, l.extent.End = frame, at
	l.extent.Passed++
}

// noteSilence returns how much of a silence counts towards the usual step.
func (l *link) noteSilence(frame int, silence time.Duration) time.Duration {
	if silence >= ShortestMatch && !l.hasPlayed() && l.flow.Transport != capture.TCP {
		l.extent.ResumedAt = frame
	}
	l.wasSilent = l.wasSilent || silence >= shortestSilence && silence/silentPackets >= l.step
	return min(silence, 2*shortestSilence+silentPackets*l.step)
}

func (l *link) hasPlayed() bool { return l.lastNews[0]|l.lastNews[1] != 0 }

// breakOff begins another run. Streams without tick numbers count on through
// any silence, since their transport is reliable.
func (l *link) breakOff() {
	if slices.ContainsFunc(l.streams, func(s *stream) bool { return s.info.Unnumbered }) {
		return
	}
	l.losses = l.observer.takeLosses(l.flow)
	l.earlier = append(l.earlier, l.piece())
	if l.observer.options.KeepSamples != AllSamples {
		l.earlier = l.earlier[max(0, len(l.earlier)-recentMatches/16):]
	}
	l.progress = progress{breaks: l.breaks + 1}
	for _, s := range l.streams {
		s.held = held{cutOff: s.cutOff}
		l.match.enrol(s)
	}
}

// piece returns the current run as it stands.
func (l *link) piece() piece {
	p := piece{progress: l.progress, streams: make([]held, 0, len(l.streams))}
	if pending := l.observer.losses[keyOf(l.flow)]; pending != nil && !l.match.closed {
		p.losses = *pending
	}
	for _, s := range l.streams {
		p.streams = append(p.streams, s.held)
	}
	return p
}

func (l *link) run(p *piece, session *Session, latest int) *Run {
	r := &Run{Session: session, Packets: p.packets, Extent: p.extent, Replies: p.replies, Losses: p.losses}
	for i := range p.streams {
		h := p.streams[i]
		if latest != AllSamples {
			h.log.keepLatest(latest, true)
		}
		s := h.stream(&l.streams[i].info, session.Info.TickOffset)
		if s.Kind == dissect.Setup {
			s.Sightings = setupBefore(s.Sightings, p.lastNews[s.From])
		}
		if s.Count > 0 {
			s.Run = r
			r.Streams = append(r.Streams, s)
		}
	}
	return r
}

// setupBefore leaves out the setup that came after its sender's last tick,
// since that may be for the next match.
func setupBefore(setup Sightings, lastNews int) Sightings {
	var kept Log
	for _, s := range setup.All() {
		if lastNews == 0 || s.Frame <= lastNews {
			kept.Add(&s)
		}
	}
	return kept.Sightings()
}
