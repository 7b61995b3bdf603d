package prototest

import (
	"bytes"
	"net/netip"
	"testing"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
)

// Reported is what a protocol handed to the comparison, as it handed it over.
type Reported struct {
	Matches int
	Streams []*Stream
	Unread  []string // the reasons
}

// Stream is the samples of one [dissect.Stream].
type Stream struct {
	dissect.StreamInfo
	Src, Dst netip.AddrPort
	Samples  []dissect.Sample
	CutOffs  []int64
}

// Report runs a protocol over a capture, and keeps its samples from the comparison.
func Report(t testing.TB, protocol dissect.Protocol, c Capture) *Reported {
	t.Helper()
	reported := new(Reported)
	feed(t, analyze.Options{Protocols: []dissect.Protocol{tapped{protocol, reported}}}, []Capture{c})
	return reported
}

// Of returns the streams of a kind.
func (r *Reported) Of(kind dissect.SampleKind) (streams []*Stream) {
	for _, s := range r.Streams {
		if s.Kind == kind {
			streams = append(streams, s)
		}
	}
	return streams
}

type tapped struct {
	dissect.Protocol
	reported *Reported
}

func (p tapped) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	return p.Protocol.New(tappedOutput{out, p.reported}, config)
}

type tappedOutput struct {
	dissect.Output
	reported *Reported
}

type tappedLink struct {
	dissect.Link
	flow *dissect.Flow
}

type tappedMatch struct {
	dissect.Match
	reported *Reported
}

func (o tappedOutput) Unread(_ dissect.Place, reason string) {
	o.reported.Unread = append(o.reported.Unread, reason)
}

func (o tappedOutput) Link(f *dissect.Flow) dissect.Link { return tappedLink{o.Output.Link(f), f} }

func (o tappedOutput) Match(info dissect.MatchInfo) dissect.Match {
	o.reported.Matches++
	return tappedMatch{o.Output.Match(info), o.reported}
}

func (m tappedMatch) Stream(link dissect.Link, info dissect.StreamInfo) dissect.Stream {
	ends := link.(tappedLink).flow.Ends
	s := &Stream{StreamInfo: info, Src: ends[info.From], Dst: ends[info.From.Other()]}
	m.reported.Streams = append(m.reported.Streams, s)
	return s
}

// Add implements dissect.Stream.
func (s *Stream) Add(sample dissect.Sample) {
	sample.Value, sample.Unknown = bytes.Clone(sample.Value), bytes.Clone(sample.Unknown)
	s.Samples = append(s.Samples, sample)
}

// Contradict implements dissect.Stream.
func (s *Stream) Contradict(dissect.Sample, string) {}

// CutOff implements dissect.Stream.
func (s *Stream) CutOff(last int64, _ string) { s.CutOffs = append(s.CutOffs, last) }
