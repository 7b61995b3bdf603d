package desync

import (
	"bytes"
	"net/netip"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
)

const maxContradictions = 4096 // kept for one stream

// stream is the record behind a dissect.Stream.
type stream struct {
	dissect.StreamInfo
	match   *localMatch
	link    *link // nil in a log
	samples sampleLog

	contradictions []contradiction
	cutOff         *cutOff

	recent     *recentValues
	recentBit  uint64 // marks this stream in recent
	skew       int64  // turns an Unnumbered stream's ticks into those of recent
	lastTick   int64
	lastDigest uint64
}

type contradiction struct {
	dissect.Sample
	reason string
}

type cutOff struct {
	last   int64
	reason string
}

func (s *stream) Add(sample dissect.Sample) {
	digest := digestOf(sample.Value)
	if sample.Unknown != nil {
		digest += xxhash.Sum64(sample.Unknown)
	}
	if sample.Tick == s.lastTick && digest == s.lastDigest && s.samples.total > 0 {
		return
	}
	var repeat, conflict bool
	if s.Unnumbered {
		conflict = s.noteUnnumbered(sample.Tick, digest)
	} else if repeat, conflict = s.recent.note(sample.Tick, digest, s.recentBit); repeat {
		return
	}
	s.lastTick, s.lastDigest = sample.Tick, digest
	s.samples.add(&sample)

	m := s.match
	if m.samples == 0 {
		m.start = sample.Time
	}
	m.samples++
	m.end = sample.Time
	if conflict || m.watch.suspect {
		m.suspect(s, &sample, conflict)
	}
}

// digestOf is exact for the short values that most protocols have.
func digestOf(value []byte) uint64 {
	if len(value) > 7 {
		return xxhash.Sum64(value)
	}
	digest := uint64(len(value))
	for _, b := range value {
		digest = digest<<8 | uint64(b)
	}
	return digest
}

func (s *stream) Contradict(sample dissect.Sample, reason string) {
	if len(s.contradictions) >= maxContradictions {
		return
	}
	sample.Value, sample.Unknown = bytes.Clone(sample.Value), bytes.Clone(sample.Unknown)
	s.contradictions = append(s.contradictions, contradiction{sample, dissect.Printable(reason)})
	s.match.suspect(s, &sample, true)
}

func (s *stream) CutOff(last int64, reason string) {
	if s.cutOff == nil || last < s.cutOff.last {
		s.cutOff = &cutOff{last, dissect.Printable(reason)}
	}
}

// valueFrom is the side of the link that the values come from. An echo travels
// against them.
func (s *stream) valueFrom() dissect.Side {
	if s.Kind == dissect.Echo {
		return s.From.Other()
	}
	return s.From
}

// playerAddress identifies a player that the protocol does not name.
func (s *stream) playerAddress() netip.AddrPort {
	if s.Player != "" || s.link == nil {
		return netip.AddrPort{}
	}
	return s.link.flow.Ends[s.valueFrom()]
}

func patienceOf(info *dissect.StreamInfo) time.Duration {
	if info.Patience == 0 {
		return time.Second
	}
	return info.Patience
}
