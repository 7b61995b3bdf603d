package analyze

import "github.com/tickshark/tickshark/dissect"

// watchedMatch tells [Observer.Stream] of a match's ticks.
type watchedMatch struct {
	dissect.Match
	capture *Capture
}

func (m watchedMatch) Stream(link dissect.Link, info dissect.StreamInfo) dissect.Stream {
	stream := m.Match.Stream(link, info)
	if info.Kind == dissect.Setup {
		return stream
	}
	return watchedStream{stream, m.capture.observer.Stream(m.capture.name)}
}

type watchedStream struct {
	dissect.Stream
	note func(tick int64)
}

func (s watchedStream) Add(sample dissect.Sample) {
	s.note(sample.Tick)
	s.Stream.Add(sample)
}
